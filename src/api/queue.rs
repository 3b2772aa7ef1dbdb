//! Prompts that wait for their turn, as the socket shows them and as a session's file keeps them.
//!
//! The companion rewrites the file on every change, so it is whole however the session ends. Unlike the log, it holds
//! whole texts, and only its owner can read it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::sys::paths::{Paths, write_atomically};

/// The note with which a `send` fails when its prompt is taken out of the queue.
pub const CANCELLED: &str = "cancelled";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    /// The id of the write that sent it.
    pub id: String,
    pub text: Arc<str>,
}

/// Why a queue waits for the person's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Held {
    Interrupted,
    TurnFailed,
    Refused,
    #[serde(other)]
    LeftOver,
}

impl Held {
    pub fn words(self) -> &'static str {
        match self {
            Self::Interrupted => "the turn was interrupted",
            Self::TurnFailed => "the turn failed",
            Self::Refused => "Claude Code refused a prompt",
            Self::LeftOver => "its session had ended",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct QueueFile {
    pub session_id: String,
    pub cwd: String,
    pub prompts: Vec<Queued>,
}

impl QueueFile {
    pub fn path(paths: &Paths, session_id: &str) -> PathBuf {
        let name = session_id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        paths.queues().join(format!("{name}.json"))
    }

    /// A missing file is an empty queue.
    pub fn read(path: &Path) -> io::Result<Self> {
        match std::fs::read(path) {
            Ok(bytes) => Ok(serde_json::from_slice(&bytes)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(error),
        }
    }

    /// An empty queue leaves no file.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        if !self.prompts.is_empty() {
            return write_atomically(path, &serde_json::to_vec_pretty(self)?);
        }
        match std::fs::remove_file(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }
}
