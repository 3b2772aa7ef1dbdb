//! The followed session's part of the decision log.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::api::log::{CompactEntry, EffortEntry, Entry, Payload, Phase, SessionEntry, TurnEntry, VerdictEntry};
use crate::session::Turn;
use crate::session::evidence::standing;
use crate::session::fleet::holds::Holds;
use crate::sys::clock::{Millis, SECOND};

/// How many of a session's newest entries the panel holds.
pub const KEPT: u32 = 5_000;

#[derive(Debug, Default)]
pub struct History {
    pub entries: Vec<Entry>,
    /// The session entry of the companion that serves it, or else of the last.
    pub companion: Option<SessionEntry>,
    pub trouble: Option<String>,
    pub loaded: bool,
    pub holds: Holds,
    compactions: Vec<(Millis, CompactEntry)>,
    /// By prompt id.
    notes: HashMap<String, Notes>,
    /// By prompt id, the places in `entries` of those that bear on how work stands.
    rulings: HashMap<String, Vec<usize>>,
    /// The places of those that bear on every turn: the newest run and the newest CI, and findings marked as wrong.
    results: Vec<usize>,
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
            self.holds = Holds::default();
        }
        update.entries.iter().for_each(|entry| self.note(entry));
        self.entries.extend(update.entries);
        self.entries.drain(..self.entries.len().saturating_sub(KEPT as usize));
        self.index_rulings();
        self.companion = update.companion.or(self.companion.take());
        self.trouble = update.trouble;
        self.loaded = true;
    }

    fn index_rulings(&mut self) {
        self.rulings.clear();
        self.results.clear();
        for (place, entry) in self.entries.iter().enumerate() {
            if standing::is_result(entry) {
                let is_replaced =
                    |earlier: &Payload| earlier.kind() == entry.payload.kind() && !matches!(earlier, Payload::Wrong(_));
                self.results.retain(|earlier| !is_replaced(&self.entries[*earlier].payload));
                self.results.push(place);
            }
            if let Some(prompt_id) = &entry.prompt_id
                && standing::is_ruling(entry)
            {
                self.rulings.entry(prompt_id.clone()).or_default().push(place);
            }
        }
    }

    /// The entries that bear on how these turns stand, oldest first.
    pub fn rulings(&self, turns: &[&Turn]) -> Vec<&Entry> {
        let of_turns = turns.iter().filter_map(|turn| self.rulings.get(turn.prompt_id.as_deref()?));
        let places: BTreeSet<usize> = of_turns.flatten().chain(&self.results).copied().collect();
        places.into_iter().map(|place| &self.entries[place]).collect()
    }

    pub fn results(&self) -> impl Iterator<Item = &Entry> {
        self.results.iter().map(|place| &self.entries[*place])
    }

    fn note(&mut self, entry: &Entry) {
        self.holds.take(entry);
        if let Payload::Compact(compaction) = &entry.payload {
            self.compactions.push((entry.time, compaction.clone()));
        }
        let Some(prompt_id) = entry.prompt_id.clone() else { return };
        let notes = self.notes.entry(prompt_id).or_default();
        match &entry.payload {
            Payload::Effort(effort) => notes.effort = Some(effort.clone()),
            Payload::Verdict(verdict) => notes.verdict = Some((entry.id, verdict.clone())),
            Payload::Turn(TurnEntry::Ended { reason, .. }) => notes.interrupted = reason == "aborted",
            _ => {}
        }
    }

    /// What the log knows of a compaction's row. The transcript gives it no id, but writes it a moment after our entry.
    pub fn compaction(&self, turn: &Turn) -> Option<&CompactEntry> {
        let time = turn.compaction.as_ref().and(turn.work.started)?;
        let just_before = |logged: &Millis| (0..3 * SECOND).contains(&(time - logged));
        self.compactions.iter().rev().find(|(logged, _)| just_before(logged)).map(|(_, entry)| entry)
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
