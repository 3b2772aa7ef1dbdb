//! What a waiting hook is to do. The default of each answer means: go on unchanged.
//!
//! A bridge of an earlier version can outlive an upgrade, and reads these fields unchecked. None may be renamed or left out.

use serde::{Deserialize, Serialize};

use super::ids::{CallId, Ticket};
use crate::api::socket::steering::Mode;
use crate::sys::level::Level;

/// An answer of any kind, as it is sent.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Answer(#[cfg_attr(test, ts(type = "unknown"))] pub serde_json::Value);

/// The hook only waits until the companion has dealt with the event.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Heard {}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct StepAnswer {
    pub effort: Option<Level>,
    pub model: Option<String>,
}

/// `withheld` counts the UTF-16 units at the end of the block so far that must not be shown.
#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum StreamAnswer {
    /// No rule can cut this block.
    #[default]
    Unwatched,
    Clear {
        withheld: usize,
    },
    /// `note` is for the model, and `file` is the rule's.
    Cut {
        withheld: usize,
        note: String,
        file: String,
    },
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ClearanceAnswer {
    /// The step was held, and much may have changed since.
    pub ask_again: bool,
    /// Ends the loop with this text, and sends no request.
    pub stop: Option<String>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DescriptionAnswer {
    pub text: Option<String>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ToolCallAnswer {
    /// Refuses the call, with this reason.
    pub deny: Option<String>,
    /// Reaches the model with the call's result.
    pub context: Vec<String>,
    /// Fields to take off the tool's input.
    pub without: Vec<&'static str>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ShellEditsAnswer {
    /// Reaches the model with the command's result.
    pub context: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct PermissionAnswer {
    pub allow: bool,
    /// In which to carry a plan out.
    pub mode: Option<Mode>,
    pub deny: Option<String>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct QuestionAnswer {
    /// By the text of each question.
    pub answers: Option<std::collections::BTreeMap<String, String>>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CompactAnswer {
    /// Leaves the conversation as it is, for this reason.
    pub deny: Option<String>,
    /// Before and after a compaction that is ours.
    pub tokens: Option<[u64; 2]>,
    /// The new context. Without one, `replacements` apply.
    pub text: Option<String>,
    pub replacements: Vec<Replacement>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ReadCheckAnswer {
    pub allow: bool,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CellAnswer {
    /// The output of a cell that has ended well.
    pub text: Option<String>,
    /// The output of one that has failed.
    pub deny: Option<String>,
    /// Reaches the model with the output.
    pub context: Vec<String>,
    /// Calls that the running cell waits for.
    pub calls: Vec<CellCall>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct SpawningAnswer {
    /// Refuses the agent, with this reason.
    pub deny: Option<String>,
    pub model: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct DecideAnswer {
    /// The decision as JSON.
    pub text: Option<String>,
    /// Why there is none.
    pub deny: Option<String>,
}

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CommandAnswer {
    pub text: Option<String>,
    pub open_pane: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Replacement {
    pub message: usize,
    pub result_id: CallId,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct CellCall {
    pub ticket: Ticket,
    pub tool: String,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub input: serde_json::Value,
}
