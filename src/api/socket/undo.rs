//! Which changes an undo takes back.

use serde::{Deserialize, Serialize};

/// One of `turn`, `agent_id`, `call_id` and `all` is needed. The rest narrows that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    /// By its number, with the agents that it started.
    pub turn: Option<u32>,
    /// An agent's id, or `main`.
    pub agent_id: Option<String>,
    pub call_id: Option<String>,
    pub all: bool,
    /// A file or a folder, absolute or from the session's folder.
    pub path: Option<String>,
    /// From 1, in the diff of that file.
    pub hunk: Option<usize>,
    /// Only what was done from this time on, in milliseconds.
    pub since: Option<i64>,
    /// Only the files whose uncommitted work was wiped.
    pub wiped: bool,
    /// Also the changes that someone else may have made.
    pub uncertain: bool,
    pub skip_conflicts: bool,
    /// From a preview. Nothing is changed unless the outcome is still the same.
    pub plan: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Redo {
    pub skip_conflicts: bool,
    pub plan: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reversal {
    Undo(Undo),
    Redo(Redo),
}

impl Reversal {
    pub fn plan(&self) -> Option<&str> {
        match self {
            Self::Undo(Undo { plan, .. }) | Self::Redo(Redo { plan, .. }) => plan.as_deref(),
        }
    }

    /// As it was previewed.
    pub fn bound_to(mut self, id: String) -> Self {
        let (Self::Undo(Undo { plan, .. }) | Self::Redo(Redo { plan, .. })) = &mut self;
        *plan = Some(id);
        self
    }

    pub fn skipping_conflicts(mut self) -> Self {
        let (Self::Undo(Undo { skip_conflicts, .. }) | Self::Redo(Redo { skip_conflicts, .. })) = &mut self;
        *skip_conflicts = true;
        self
    }
}
