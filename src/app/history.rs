//! The followed session's part of the decision log.

use std::collections::HashMap;
use std::path::Path;

use crate::log::{EffortEntry, Entry, Payload, Phase, SessionEntry, TurnEntry, VerdictEntry};

use crate::transcript::Turn;

/// How many of a session's newest entries the panel holds.
pub const KEPT: u32 = 5_000;

#[derive(Debug, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// The newest session entry, however long ago.
    pub companion: Option<SessionEntry>,
    pub trouble: Option<String>,
    pub loaded: bool,
    /// By prompt id.
    notes: HashMap<String, Notes>,
}

/// What the log adds to a turn.
#[derive(Debug, Default)]
pub struct Notes {
    pub effort: Option<EffortEntry>,
    /// With its entry's id.
    pub verdict: Option<(i64, VerdictEntry)>,
    /// An interrupt before the first response leaves no mark in the transcript.
    pub interrupted: bool,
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
        update.entries.iter().for_each(|entry| self.note(entry));
        self.entries.extend(update.entries);
        self.entries.drain(..self.entries.len().saturating_sub(KEPT as usize));
        self.companion = update.companion.or(self.companion.take());
        (self.trouble, self.loaded) = (update.trouble, true);
    }

    fn note(&mut self, entry: &Entry) {
        let Some(prompt_id) = entry.prompt_id.clone() else { return };
        let notes = self.notes.entry(prompt_id).or_default();
        match &entry.payload {
            Payload::Effort(effort) => notes.effort = Some(effort.clone()),
            Payload::Verdict(verdict) => notes.verdict = Some((entry.id, verdict.clone())),
            Payload::Turn(TurnEntry::Ended { reason, .. }) => notes.interrupted = reason == "aborted",
            _ => {}
        }
    }

    pub fn notes(&self, turn: &Turn) -> &Notes {
        static NONE: Notes = Notes { effort: None, verdict: None, interrupted: false };
        turn.prompt_id.as_deref().and_then(|id| self.notes.get(id)).unwrap_or(&NONE)
    }

    pub fn socket(&self) -> Option<&Path> {
        self.companion
            .as_ref()
            .filter(|session| session.event == Phase::Started)
            .map(|session| session.socket.as_path())
    }
}
