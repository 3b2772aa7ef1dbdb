//! How far the person has seen the followed session, and what has happened since.
//!
//! A key in the panel counts as a look. The mark does not move during a visit, so that it can be read up from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::store::Record;
use crate::session::{Outcome, Session, Turn};
use crate::sys::clock::{MINUTE, Millis};

/// After this long without a key, the next one begins another visit.
const VISIT: Millis = MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    /// The first turn that had not ended begins at this offset, or later.
    pub before: u64,
    pub time: Millis,
}

impl Record for Seen {
    const KIND: &'static str = "seen";
}

#[derive(Debug, Default)]
pub struct Bookmark {
    mark: Option<Seen>,
    last_look: Option<Seen>,
    /// Nothing was new at the last look, so what ends before the next is being watched.
    is_watching: bool,
}

/// What lies behind the mark.
pub struct Unseen<'a> {
    pub since: Millis,
    pub turns: &'a [Arc<Turn>],
}

impl Bookmark {
    pub fn is_set(&self) -> bool {
        self.mark.is_some()
    }

    pub fn set(&mut self, seen: Seen) {
        self.mark = Some(seen);
        self.last_look = Some(seen);
    }

    /// Returns what must be stored, if that has changed.
    pub fn look(&mut self, seen: Seen) -> Option<Seen> {
        let is_same_visit = self.last_look.is_some_and(|look| seen.time - look.time < VISIT);
        let kept = if self.is_watching && is_same_visit { None } else { self.mark_at(seen.time) };
        self.is_watching = kept.is_none_or(|mark| mark.before == seen.before);
        self.mark = kept.or(Some(seen));
        let earlier = self.last_look.replace(seen);
        earlier.is_none_or(|earlier| earlier.before != seen.before).then_some(seen)
    }

    fn mark_at(&self, now: Millis) -> Option<Seen> {
        match self.last_look {
            Some(look) if now - look.time >= VISIT => Some(look),
            _ => self.mark,
        }
    }

    /// `None` until a turn has ended behind the mark.
    pub fn unseen<'a>(&self, session: &'a Session, now: Millis) -> Option<Unseen<'a>> {
        let mark = self.mark_at(now).filter(|_| session.loading.is_none())?;
        let turns = &session.turns[session.turns.partition_point(|turn| turn.at < mark.before)..];
        let has_news = turns.iter().any(|turn| turn.compaction.is_none() && turn.work.outcome != Outcome::Running);
        has_news.then_some(Unseen { since: mark.time, turns })
    }
}

impl Seen {
    pub fn all_of(session: &Session, now: Millis) -> Self {
        let running = session.last_turn().filter(|turn| turn.work.outcome == Outcome::Running);
        let after_last = session.turns.last().map_or(0, |turn| turn.at + 1);
        Self { before: running.map_or(after_last, |turn| turn.at), time: now }
    }
}
