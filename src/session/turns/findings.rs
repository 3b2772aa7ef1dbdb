//! The checks and findings of a turn, as the rest of the program sees them. `evidence` works them out.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::sys::clock::Millis;

/// What a turn's calls show, those of its agents included.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// Oldest first.
    pub checks: Vec<Check>,
    /// Gravest first.
    pub findings: Vec<Finding>,
}

/// One run of tests, a build, a linter or a type checker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub call_id: Arc<str>,
    /// The `Agent::key` of who ran it. `None` for the main conversation.
    pub agent: Option<u64>,
    /// One line, safe to print, without what stood around it in the call.
    pub command: Arc<str>,
    pub outcome: CheckOutcome,
    /// Such as "41 passed, 1 ignored".
    pub counts: Option<Arc<str>>,
    /// The same check did not run again in this turn.
    pub is_latest: bool,
    /// When its call ended.
    pub time: Option<Millis>,
    /// A line that runs it again, and whether that is a run of all tests.
    pub line: Option<(Arc<str>, bool)>,
}

impl Check {
    /// What its own call did to the files does not count.
    pub fn is_stale(&self, last_change: Option<&LastChange>) -> bool {
        last_change
            .is_some_and(|change| Some(change.time) > self.time && change.call_id.as_ref() != Some(&self.call_id))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastChange {
    pub time: Millis,
    pub call_id: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StandingFailure {
    pub finding: Finding,
    pub command: Arc<str>,
    pub time: Option<Millis>,
    pub turn_at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckOutcome {
    Passed,
    Failed,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: FindingKind,
    /// It is an alarm: a failure that stands, or two records that contradict each other. Any other is a fact.
    pub is_grave: bool,
    pub call_id: Arc<str>,
    /// The `Agent::key` of who made the call. `None` for the main conversation.
    pub agent: Option<u64>,
    /// What was seen, such as "A test was skipped". Safe to print. It leaves the file to `path`.
    pub text: Arc<str>,
    /// From the session's folder when it is inside that. Safe to print.
    pub path: Option<Arc<str>>,
    pub line: Option<u64>,
}

/// In order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    WorkWiped,
    TestWeakened,
    StubLeft,
    ClaimUnsupported,
    CheckFailed,
    Unchecked,
    TaskOpen,
}

impl Finding {
    /// Such as `tests/auth.rs:88`.
    pub fn place(&self) -> Option<String> {
        let path = self.path.as_deref()?;
        Some(match self.line {
            Some(line) => format!("{path}:{line}"),
            None => path.to_owned(),
        })
    }

    /// The text with its place, such as "A test was skipped (tests/auth.rs:88)".
    pub fn sentence(&self) -> String {
        match self.place() {
            Some(place) => format!("{} ({place})", self.text),
            None => self.text.to_string(),
        }
    }
}
