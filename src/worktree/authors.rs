//! Who may have made a change that a scan found. It never picks one of several.

use super::checkpoint::Call;
use super::neighbours::Activity;
use super::tree::Found;
use super::version::CLOCK_TICK;
use crate::sys::clock::{Millis, SECOND};

/// A command in the background can run for hours, while the person works too. Only what changed this soon before it
/// ended by itself is surely its own.
pub const LAST_STRETCH: Millis = 10 * SECOND;
/// Between the end of a command and the news of it.
const DELAY: Millis = 500;

/// A command that was open since the last scan.
pub struct Suspect<'a> {
    pub call: &'a Call,
    /// When it really began, after any permission prompt. `None` while that is unknown.
    pub ran_from: Option<Millis>,
    pub is_background: bool,
    /// When it ended by itself.
    pub finished: Option<Millis>,
}

#[derive(Default, PartialEq)]
pub struct Authors {
    /// Empty for a change that is not the session's.
    pub calls: Vec<Call>,
    pub may_be_outside: bool,
    /// The doubt ends if one of the calls finishes soon.
    pub awaits_end: bool,
}

pub fn of(found: &Found, root: &str, suspects: &[Suspect<'_>], neighbours: &[Activity]) -> Authors {
    // What is taken from a commit has no time.
    let time = Some(found.after.changed).filter(|time| *time > 0);
    let at_work = |place: &str| {
        neighbours
            .iter()
            .any(|other| time.is_some_and(|time| other.ran_at(time)) && other.places.iter().any(|it| it == place))
    };
    if at_work(&found.path) {
        return Authors::default();
    }
    let had_begun = |suspect: &&Suspect<'_>| {
        time.zip(suspect.ran_from).is_none_or(|(time, from)| time >= from - DELAY - CLOCK_TICK)
    };
    let possible: Vec<&Suspect<'_>> = suspects.iter().filter(had_begun).collect();
    let is_sure = |suspect: &&Suspect<'_>| {
        !suspect.is_background || suspect.finished.is_some_and(|end| time.is_none_or(|time| end - time <= LAST_STRETCH))
    };
    let is_contested = at_work(root);
    let is_unsure = !possible.iter().any(is_sure);
    Authors {
        may_be_outside: !possible.is_empty() && (is_contested || is_unsure),
        awaits_end: is_unsure && !is_contested,
        calls: possible.iter().map(|suspect| suspect.call.clone()).collect(),
    }
}
