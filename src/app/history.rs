//! The followed session's part of the decision log.

use std::path::Path;

use crate::log::{Entry, Phase, SessionEntry};

/// How many of a session's newest entries the panel holds.
pub const KEPT: u32 = 5_000;

#[derive(Debug, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// The newest session entry, however long ago.
    pub companion: Option<SessionEntry>,
    pub trouble: Option<String>,
    pub loaded: bool,
}

#[derive(Debug, Default)]
pub struct LogUpdate {
    pub session_id: String,
    /// The entries replace those held, rather than follow them.
    pub anew: bool,
    pub entries: Vec<Entry>,
    pub companion: Option<SessionEntry>,
    pub trouble: Option<String>,
}

impl History {
    pub fn take(&mut self, update: LogUpdate) {
        if update.anew {
            self.entries.clear();
        }
        self.entries.extend(update.entries);
        self.entries.drain(..self.entries.len().saturating_sub(KEPT as usize));
        self.companion = update.companion.or(self.companion.take());
        (self.trouble, self.loaded) = (update.trouble, true);
    }

    pub fn socket(&self) -> Option<&Path> {
        self.companion
            .as_ref()
            .filter(|session| session.event == Phase::Started)
            .map(|session| session.socket.as_path())
    }
}
