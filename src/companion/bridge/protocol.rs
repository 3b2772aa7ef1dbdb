//! What the bridge and the companion say to each other. It is private: both come from one binary.
//!
//! The bridge posts `Batch`es to the control socket, and the companion prints `Push`es on its stdout.
//! `assets/plugin/hooks/protocol.ts` is generated from these types.

use serde::{Deserialize, Serialize};

use crate::api::socket::protocol::Gauges;
use crate::sys::clock::Millis;
use crate::sys::level::Level;
use crate::sys::usage::Usage;

/// Names something that will be answered later: an ask, a host call, a timer.
pub type Ticket = u64;

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Batch {
    pub events: Vec<Numbered>,
    /// Present when a hook waits for an answer to the last event: the time at which it gives up.
    pub asked_until: Option<Millis>,
}

/// A batch whose reply was missed is sent again, and the number tells what was heard already.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Numbered {
    pub number: u64,
    pub session_id: String,
    pub event: HostEvent,
}

#[derive(Clone, Debug, Deserialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HostEvent {
    /// The first event to each companion. One that replaces another is told of the running turn.
    Hello {
        cwd: String,
        interactive: bool,
        version: String,
        model: String,
        turn_id: Option<String>,
        prompt_id: Option<String>,
        memory: Option<String>,
        /// Another companion has served this Claude Code before.
        #[serde(default)]
        successor: bool,
        /// An organisation's managed settings are in force.
        #[serde(default)]
        managed: bool,
    },
    /// Events that will never arrive.
    Lost {
        count: usize,
        cause: String,
    },
    /// The session id may have changed.
    SessionStarted,
    /// Text was submitted. The bridge's own submissions are not heard here.
    Submitted {
        text: String,
        origin: String,
    },
    /// A prompt entered the conversation, under the id that the transcript gives it.
    Prompt {
        prompt_id: Option<String>,
        text: String,
    },
    TurnStarted {
        turn_id: String,
        text: String,
        prompt_id: Option<String>,
        /// The `uuid` of the prompt's record in the transcript.
        row_id: Option<String>,
    },
    TurnEnded {
        turn_id: String,
        agent_id: Option<String>,
        reason: String,
        answer: String,
        duration_ms: f64,
    },
    /// The first step of a turn or of an agent's run. The answer holds for all its steps.
    Step {
        turn_id: String,
        agent_id: Option<String>,
        model: String,
        effort: Option<String>,
        /// `maxEffortLevel` in Claude Code's settings.
        cap: Option<String>,
    },
    StepDone {
        agent_id: Option<String>,
        usage: Option<Usage>,
    },
    /// Sent only while `Surfaces::wants_prose`.
    Said {
        agent_id: Option<String>,
        text: String,
        thinking: String,
    },
    /// The Agent tool's description is wanted.
    Describe,
    ToolCall {
        call_id: String,
        agent_id: Option<String>,
        tool: String,
        #[cfg_attr(test, ts(type = "unknown"))]
        input: serde_json::Value,
    },
    ToolDone {
        call_id: String,
        agent_id: Option<String>,
        tool: String,
        read_only: bool,
        denied: bool,
        error: Option<String>,
        /// The task that a command became when its turn was cut off.
        left_running: Option<String>,
    },
    /// Sent only while `Surfaces::wants_permissions`.
    Permission {
        agent_id: Option<String>,
        tool: String,
        #[cfg_attr(test, ts(type = "unknown"))]
        input: serde_json::Value,
    },
    Compact {
        automatic: bool,
        instructions: String,
        messages: Vec<Message>,
    },
    /// A Read would need the person's permission.
    ReadCheck {
        path: String,
    },
    /// The eval plugin wants the tool's description, if the tool is to be offered.
    EvalOffer,
    /// The answer has the cell's result, or calls to make, or nothing yet; then `CellPoll` asks again.
    Cell {
        id: String,
        code: String,
        title: Option<String>,
        reset: bool,
        typed: bool,
    },
    CellPoll {
        id: String,
    },
    CellAborted {
        id: String,
    },
    Spawning {
        call_id: String,
        fork: bool,
    },
    /// A `decision::Query` as JSON, from another mod or another program.
    Decide {
        query: String,
    },
    AgentStarted {
        agent_id: String,
        call_id: String,
        description: String,
        agent_type: String,
        model: String,
    },
    Measured {
        model: String,
        cwd: Option<String>,
        gauges: Gauges,
    },
    Command {
        name: String,
        args: String,
    },
    /// A button was pressed, or a field submitted.
    Control {
        key: String,
        value: Option<String>,
    },
    Done {
        ticket: Ticket,
        result: CallResult,
    },
}

/// What a waiting hook is to do. Empty means: go on unchanged.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Answer {
    /// A command's output, an addition to a description, or a decision as JSON.
    pub text: Option<String>,
    /// Refuses the call or the question, with this reason.
    pub deny: Option<String>,
    /// Approves a permission prompt.
    pub allow: bool,
    /// Reaches the model with the call's result.
    pub context: Vec<String>,
    /// Fields to take off a tool's input.
    pub without: Vec<&'static str>,
    pub model: Option<String>,
    pub effort: Option<Level>,
    pub open_pane: bool,
    /// Before and after a compaction that is ours. Then `text` is the new context, or else `replacements` apply.
    pub tokens: Option<[u64; 2]>,
    pub replacements: Vec<Replacement>,
    pub calls: Vec<CellCall>,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Message {
    pub role: String,
    pub text: String,
    pub calls: Vec<MessageCall>,
    pub results: Vec<MessageResult>,
    pub has_image: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MessageCall {
    pub id: String,
    pub tool: String,
    pub input_length: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MessageResult {
    pub id: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Replacement {
    pub message: usize,
    pub result_id: String,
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

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Response {
    Answer {
        answer: Box<Answer>,
    },
    /// The answer is to be fetched by its ticket, for at most this long.
    Pending {
        ticket: Ticket,
        within_ms: Millis,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Push {
    Ready {
        socket: String,
        token: String,
        pid: u32,
        commands: Vec<Command>,
    },
    /// The bridge outlives companions, so it is the one to run a call with a `key` only once.
    Call {
        ticket: Ticket,
        key: Option<String>,
        call: HostCall,
    },
    /// A line for the person, which the model does not see.
    Notice {
        text: String,
    },
    Draw {
        surfaces: Surfaces,
    },
    /// To be handed to the next companion, if this one dies.
    Remember {
        memory: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Command {
    pub name: &'static str,
    pub description: &'static str,
    pub hint: &'static str,
}

#[derive(Clone, Debug, PartialEq, Serialize, strum::IntoStaticStr)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum HostCall {
    Message {
        agent_id: String,
        text: String,
    },
    Submit {
        text: String,
        now: bool,
    },
    StopAgent {
        agent_id: String,
    },
    Abort {
        turn_id: String,
    },
    /// Reaches the model with its next request, framed as the plugin's.
    Note {
        agent_id: Option<String>,
        text: String,
    },
    ListAgents,
    Command {
        name: String,
        args: String,
    },
    Complete {
        model: String,
        prompt: String,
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
    pub id: String,
    pub description: String,
    pub status: String,
}

/// What the mods show inside Claude Code, as rows of parts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Surfaces {
    pub status: Option<String>,
    /// Above the prompt.
    pub band: Vec<Vec<Part>>,
    pub pane: Vec<Vec<Part>>,
    /// Some mod wants to hear the text of each step.
    pub wants_prose: bool,
    pub wants_permissions: bool,
    /// No rule is in force, so a `ToolCall` is needed only for a new agent, or with `wants_permissions`.
    pub spares_calls: bool,
    /// The same, for only these tools.
    pub spared_tools: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text { text: String, color: Option<&'static str>, dim: bool },
    Button { key: String, label: String },
    Field { key: String, placeholder: String },
}

impl Part {
    pub fn plain(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), color: None, dim: false }
    }

    pub fn dim(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), color: None, dim: true }
    }
}
