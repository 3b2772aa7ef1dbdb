//! What the companion can have Claude Code do, and what comes of it.

use serde::{Deserialize, Serialize};

use super::ids::{AgentId, CallId, TurnId};
use super::words::AgentStatus;
use crate::sys::clock::Millis;
use crate::sys::level::Level;
use crate::sys::usage::Usage;

#[derive(Clone, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum HostCall {
    Message {
        agent_id: AgentId,
        text: String,
    },
    Submit {
        text: String,
        now: bool,
    },
    /// `AgentStarted` follows under `call_id`, and then the result, which lists the agent.
    StartAgent {
        call_id: CallId,
        prompt: String,
        description: String,
        agent_type: String,
        model: Option<String>,
    },
    /// In the person's name. A background command or a workflow is stopped in the same way.
    StopAgent {
        agent_id: AgentId,
    },
    Abort {
        turn_id: TurnId,
    },
    /// Reaches the model with its next request, framed as the plugin's.
    Note {
        agent_id: Option<AgentId>,
        text: String,
    },
    ListAgents,
    /// `CallResult::Sandbox` says whether commands run in one. It fails where they should, and cannot.
    FindSandbox,
    /// `HostEvent::SandboxOutput` follows, and then `CallResult::Exited`.
    RunInSandbox {
        argv: Vec<String>,
        cwd: String,
    },
    StopInSandbox,
    Command {
        name: String,
        args: String,
    },
    Complete {
        model: String,
        prompt: String,
        /// With none, a current model thinks at its own default, which takes seconds.
        effort: Option<Level>,
        system: Option<String>,
        max_tokens: u32,
        within_ms: Millis,
    },
    /// Asks the main conversation's model, on top of that conversation, and adds nothing to it.
    Fork {
        prompt: String,
        effort: Option<Level>,
    },
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum CallResult {
    Ok,
    /// Claude Code holds the prompt. A second result follows when it enters.
    Queued,
    Failed {
        cause: String,
        /// A model's call can fail and still be paid for.
        #[cfg_attr(test, ts(optional))]
        usage: Option<Usage>,
    },
    /// A tool's text, and what hooks added to it for the model.
    Output {
        text: String,
        notes: Vec<String>,
    },
    Sandbox {
        is_on: bool,
    },
    Exited {
        /// Absent where a signal ended it.
        code: Option<i32>,
    },
    Agents {
        agents: Vec<AgentInfo>,
    },
    Text {
        text: String,
        usage: Usage,
        model: Option<String>,
    },
}

impl CallResult {
    pub fn failed(cause: impl Into<String>) -> Self {
        Self::Failed { cause: cause.into(), usage: None }
    }

    /// For a result that is not the one hoped for.
    pub fn cause(&self) -> &str {
        if let Self::Failed { cause, .. } = self { cause } else { "Claude Code gave an unexpected result" }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct AgentInfo {
    pub id: AgentId,
    pub description: String,
    #[cfg_attr(test, ts(type = "string"))]
    pub status: AgentStatus,
}
