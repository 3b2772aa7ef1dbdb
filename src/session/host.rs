//! The Claude Code that runs a session: its process, what it says that it is doing, and the policy that it is under.

use std::path::PathBuf;

use crate::sys::clock::Millis;
use crate::sys::process::ProcessId;
use crate::sys::text::excerpt;

/// A running Claude Code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Host {
    pub process: ProcessId,
    pub session_id: String,
    pub cwd: Option<String>,
    pub name: Option<String>,
    /// A person is there: at a terminal, in an editor, or behind a program that puts permission prompts to them.
    pub interactive: bool,
    pub started: Millis,
    pub status: Status,
    pub status_since: Option<Millis>,
    /// Where the conversation ran before the agents view moved it to this process.
    pub former: Option<Former>,
}

/// It stays alive as the conversation's terminal.
#[derive(Clone, Debug, PartialEq)]
pub struct Former {
    pub process: ProcessId,
    pub session_id: String,
}

impl Host {
    /// Whether this is that process, or goes on from it.
    pub fn continues(&self, process: &ProcessId) -> bool {
        self.process.is(process) || self.former.as_ref().is_some_and(|former| former.process.is(process))
    }

    /// Whether it runs that session, under this id or a later one.
    pub fn runs(&self, session_id: &str) -> bool {
        self.session_id == session_id || self.former.as_ref().is_some_and(|former| former.session_id == session_id)
    }

    /// The process that has the conversation on its screen.
    pub fn terminal(&self) -> &ProcessId {
        self.former.as_ref().map_or(&self.process, |former| &former.process)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Status {
    Idle,
    Busy,
    /// With what it waits for.
    Waiting(String),
    /// Older versions, and some kinds of session, do not say.
    #[default]
    Unknown,
}

/// With any managed settings, Claude Code skips a plugin's `classic.*` hooks.
pub const NO_PERMISSION_ANSWERS: &str =
    "managed settings are in force, so permission prompts cannot be answered from the panel, nor can plans";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Managed {
    pub files: Vec<PathBuf>,
    /// The setting that keeps the bridge from loading at all.
    pub forbidding: Option<&'static str>,
    pub effort_cap: Option<String>,
}

impl Managed {
    pub fn in_words(&self) -> String {
        match (self.forbidding, &self.effort_cap) {
            (Some(setting), _) => {
                format!("managed settings forbid the bridge ({setting}), so the mods and all steering are off")
            }
            (None, Some(cap)) => {
                format!("{NO_PERMISSION_ANSWERS}, and effort is capped at {}", excerpt(cap, 12))
            }
            (None, None) => NO_PERMISSION_ANSWERS.to_owned(),
        }
    }
}
