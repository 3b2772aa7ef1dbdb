//! What is kept of a call that bears on the evidence.

use std::sync::Arc;

use super::commands::Settlement;
use super::edits::FileEdit;
use super::output::Run;
use crate::session::turns::findings::FindingKind;
use crate::sys::clock::Millis;

pub struct Step {
    pub call_id: Arc<str>,
    /// When it ended, or when an earlier step of its thread did where the clock went back.
    pub time: Option<Millis>,
    /// It is from a checkpoint.
    pub is_recorded: bool,
    pub deed: Deed,
}

/// Paths are absolute.
pub enum Deed {
    /// `runs` is never empty.
    Checked {
        runs: Vec<Run>,
        counts: Option<Arc<str>>,
    },
    /// Of a source file.
    Edited {
        path: String,
        edit: FileEdit,
    },
    Removed {
        path: String,
        holds_tests: bool,
    },
    Restored {
        path: String,
    },
    Settled(Settlement),
    /// The list of tasks was changed, and this many are open now.
    Planned {
        open: usize,
        first_open: Option<Arc<str>>,
    },
}

/// A finding that does not yet know its turn and its agent.
pub struct Seen<'a> {
    pub kind: FindingKind,
    pub is_grave: bool,
    /// Its step's place among the steps.
    pub step: usize,
    pub text: String,
    pub path: Option<&'a str>,
    pub line: Option<u64>,
}
