//! The outcome of a write, as the socket gives it and the log keeps it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    pub status: Status,
    /// Why it failed, or what was done in place of what was asked.
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Accepted,
    /// Claude Code holds it until the running turn allows.
    Queued,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Queued => "queued",
            Self::Failed => "failed",
        }
    }
}

impl Reply {
    pub const ACCEPTED: Self = Self { status: Status::Accepted, note: None };

    pub fn noted(note: impl Into<String>) -> Self {
        Self { status: Status::Accepted, note: Some(note.into()) }
    }

    pub fn failed(cause: impl Into<String>) -> Self {
        Self { status: Status::Failed, note: Some(cause.into()) }
    }
}
