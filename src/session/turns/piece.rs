//! A piece of work: a turn, with the later turns in which its background work reported. To the person it is one turn.

use super::findings::Evidence;
use super::summary::{Session, Turn};
use crate::sys::clock::Millis;
use crate::sys::usage::Tally;

pub struct Piece<'a> {
    pub turn: &'a Turn,
    pub reports: Vec<&'a Turn>,
}

impl<'a> Piece<'a> {
    pub fn of(turn: &'a Turn, session: &'a Session) -> Self {
        let later = &session.turns[session.turns.partition_point(|other| other.at <= turn.at)..];
        let reports = later.iter().map(AsRef::as_ref).filter(|other| other.cause == Some(turn.at));
        Self { turn, reports: reports.take(turn.reports).collect() }
    }

    /// Compactions are among them.
    pub fn all(session: &'a Session) -> impl DoubleEndedIterator<Item = Self> {
        session.turns.iter().filter(|turn| turn.cause.is_none()).map(|turn| Self::of(turn, session))
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &'a Turn> {
        [self.turn].into_iter().chain(self.reports.iter().copied())
    }

    /// The part that is going on, or that came last.
    pub fn latest(&self) -> &'a Turn {
        self.reports.last().copied().unwrap_or(self.turn)
    }

    pub fn answer(&self) -> Option<&'a str> {
        self.parts().rev().find_map(|part| part.work.answer.as_deref())
    }

    pub fn evidence(&self) -> impl Iterator<Item = &'a Evidence> {
        self.parts().filter_map(|part| part.evidence.as_deref())
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for part in self.parts() {
            total += part.total();
        }
        total
    }

    /// The time between the parts is not counted.
    pub fn duration(&self) -> Option<Millis> {
        self.parts().filter_map(|part| part.work.duration()).reduce(|sum, span| sum + span)
    }
}
