//! The parts of the protocol for questions and for agents.

use serde::{Deserialize, Serialize};

use crate::sys::clock::Millis;
use crate::sys::level::Level;

/// What the model asks the person in one call. One `answer` settles all of its questions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Inquiry {
    pub id: u64,
    pub agent_id: Option<String>,
    pub questions: Vec<Question>,
    pub since: Millis,
}

pub const HOW_TO_PERMIT: &str =
    "to answer it here, set `answer_from_panel = true` under [permissions] and start a new session";

/// A permission mode, as Claude Code spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    Default,
    AcceptEdits,
    Auto,
    BypassPermissions,
}

impl Mode {
    pub fn words(self) -> &'static str {
        match self {
            Self::Default => "ask before edits",
            Self::AcceptEdits => "accept edits",
            Self::Auto => "use auto mode, if it is available",
            Self::BypassPermissions => "bypass permissions",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    pub header: Option<String>,
    pub options: Vec<Choice>,
    pub multi_select: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

/// What is left out is as for an agent that the model starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NewAgent {
    pub prompt: String,
    pub description: Option<String>,
    pub agent_type: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Level>,
}

impl NewAgent {
    pub const USUAL_TYPE: &str = "general-purpose";
    /// Older versions keep a plugin's hooks from the agents that it starts or wakes itself.
    pub const OUT_OF_REACH: &str =
        "this Claude Code keeps rules, pauses, limits and checkpoints from an agent that is started or woken here";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunningAgent {
    pub id: String,
    pub description: String,
}

/// A question or a plan whose dialog is open, whether or not the panel may answer it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Asking {
    pub tool: String,
    /// The tool's own JSON.
    pub input: serde_json::Value,
}
