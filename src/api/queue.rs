//! Prompts that wait for their turn, as the socket shows them and as the store keeps them.
//!
//! The companion stores its queue on every change, so it is whole however the session ends. A session can be open in
//! several Claude Codes, and each prompt belongs to one of them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::store::{Error, Record, Store};
use crate::sys::process::ProcessId;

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
pub struct StoredQueue {
    pub session_id: String,
    pub cwd: String,
    pub prompts: Vec<Queued>,
    /// The Claude Code whose companion sends them. `None` once that has left the session.
    #[serde(default)]
    pub host: Option<ProcessId>,
}

impl Record for StoredQueue {
    const KIND: &'static str = "queue";
}

fn key_of(host: &ProcessId) -> String {
    format!("{}@{}", host.pid, host.start.as_deref().unwrap_or_default())
}

impl StoredQueue {
    /// As the queue of `writer`. An empty one leaves nothing behind.
    pub fn save(&self, store: &Store, writer: &ProcessId) -> Result<(), Error> {
        let key = key_of(writer);
        store.change(|change| match self.prompts.as_slice() {
            [] => change.remove::<Self>(&self.session_id, &key),
            _ => change.put(&self.session_id, &key, self),
        })
    }

    /// Makes `host` the owner of this session's prompts that no other running Claude Code has, and returns them.
    pub fn claim(store: &Store, session_id: &str, host: &ProcessId) -> Result<Vec<Queued>, Error> {
        let is_free = |queue: &Self| queue.host.as_ref().is_none_or(|owner| owner == host || !owner.is_running());
        if !store.read(Some(session_id))?.values().any(|queue| is_free(&queue)) {
            return Ok(Vec::new());
        }
        store.change(|change| {
            let mut claimed = Self { session_id: session_id.to_owned(), host: Some(host.clone()), ..Self::default() };
            for row in change.read::<Self>(Some(session_id))?.readable.into_iter().filter(|row| is_free(&row.value)) {
                change.remove::<Self>(session_id, &row.key)?;
                claimed.cwd = row.value.cwd;
                claimed.prompts.extend(row.value.prompts);
            }
            if !claimed.prompts.is_empty() {
                change.put(session_id, &key_of(host), &claimed)?;
            }
            Ok(claimed.prompts)
        })
    }
}
