//! What the bridge tells of Claude Code. A `…Request` is an event for whose answer a hook may wait.

use std::cell::OnceCell;

use serde::Deserialize;

use super::calls::CallResult;
use super::ids::{AgentId, CallId, CellId, Ticket, TurnId};
use super::words::{EndReason, Origin};
use crate::api::socket::protocol::Gauges;
use crate::session::call::{Purpose, ToolCall};
use crate::session::claude::{thinking, tool};
use crate::sys::usage::Usage;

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
        turn_id: Option<TurnId>,
        prompt_id: Option<String>,
        memory: Option<String>,
        /// Another companion has served this Claude Code before.
        successor: bool,
        /// An organisation's managed settings are in force.
        managed: bool,
    },
    /// Events that will never arrive.
    Lost {
        count: usize,
        cause: String,
    },
    /// The work went on, because no companion answered this in time.
    Missed {
        event: Missed,
    },
    /// The session id may have changed.
    SessionStarted,
    /// Text was submitted. The bridge's own submissions are heard only at times, while Claude Code starts.
    Submitted {
        text: String,
        #[cfg_attr(test, ts(type = "string"))]
        origin: Origin,
    },
    /// A prompt entered the conversation, under the id that the transcript gives it.
    Prompt {
        prompt_id: Option<String>,
        text: String,
        /// The permission mode.
        mode: Option<String>,
    },
    TurnStarted {
        turn_id: TurnId,
        text: String,
        prompt_id: Option<String>,
        /// The `uuid` of the prompt's record in the transcript.
        row_id: Option<String>,
    },
    TurnEnded {
        turn_id: TurnId,
        agent_id: Option<AgentId>,
        #[cfg_attr(test, ts(type = "string"))]
        reason: EndReason,
        answer: String,
        duration_ms: f64,
    },
    /// Claude Code starts. A note that is left now is in the first request; one left once a turn has begun is not.
    Briefing,
    Step(StepRequest),
    Clearance(ClearanceRequest),
    /// A request goes out. Sent only while a rule is in force.
    StepBegun {
        agent_id: Option<AgentId>,
    },
    StepDone {
        agent_id: Option<AgentId>,
        usage: Option<Usage>,
    },
    Said(SaidRequest),
    Stream(StreamRequest),
    /// The cut that was offered has been made. The response ends with this made-up call.
    StreamCut {
        agent_id: Option<AgentId>,
        call_id: CallId,
    },
    /// After a cut, the model was not asked again with the rule.
    CutFailed {
        agent_id: Option<AgentId>,
        cause: String,
    },
    /// The Agent tool's description is wanted.
    Describe,
    ToolCall(ToolCallRequest),
    Writing(WritingRequest),
    Written(Written),
    /// A task in the background has ended. It may be told more than once.
    SandboxOutput {
        text: String,
    },
    /// A command that names a push has ended, in this folder.
    Pushed {
        cwd: String,
    },
    TaskEnded {
        task_id: AgentId,
        was_stopped: bool,
    },
    ShellEdits(ShellEditsRequest),
    ToolDone {
        call_id: CallId,
        agent_id: Option<AgentId>,
        tool: String,
        read_only: bool,
        denied: bool,
        error: Option<String>,
        /// The task that a command became when its turn was cut off.
        left_running: Option<AgentId>,
    },
    Permission(PermissionRequest),
    Question(QuestionRequest),
    Compact(CompactRequest),
    ReadCheck(ReadCheckRequest),
    /// The eval plugin wants the tool's description, if the tool is to be offered.
    EvalOffer,
    Cell(CellRequest),
    CellPoll(CellPollRequest),
    CellAborted {
        id: CellId,
    },
    Spawning(SpawningRequest),
    Decide(DecideRequest),
    AgentStarted {
        agent_id: AgentId,
        call_id: CallId,
        description: String,
        agent_type: String,
        model: String,
    },
    /// `Spawning` was answered, and yet no agent came of it.
    AgentNotStarted {
        call_id: CallId,
    },
    Measured {
        model: String,
        cwd: Option<String>,
        gauges: Gauges,
    },
    Command(CommandRequest),
    /// A slash command, or its output, as it enters the conversation.
    CommandRow {
        text: String,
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

/// What rules are asked about.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Missed {
    ToolCall(ToolCallRequest),
    ShellEdits(ShellEditsRequest),
    Said(SaidRequest),
}

/// The first step of a turn or of an agent's run. The answer holds for all its steps.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct StepRequest {
    pub turn_id: TurnId,
    pub agent_id: Option<AgentId>,
    pub model: String,
    pub effort: Option<String>,
    /// `maxEffortLevel` in Claude Code's settings.
    pub cap: Option<String>,
    /// `showThinkingSummaries` there.
    pub summaries: Option<bool>,
}

/// A step is about to send its request. Sent only while `Surfaces::holds_steps`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ClearanceRequest {
    pub agent_id: Option<AgentId>,
    pub model: String,
}

/// More of a block of a response. Sent only while `Surfaces::cuts_prose` or `cuts_calls`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct StreamRequest {
    pub agent_id: Option<AgentId>,
    /// `text`, `thinking` or a call's tool.
    pub source: String,
    pub is_call: bool,
    /// For a call, a piece of its arguments' JSON.
    pub text: String,
    pub is_first: bool,
    pub is_last: bool,
}

/// Sent only while `Surfaces::wants_prose`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct SaidRequest {
    pub agent_id: Option<AgentId>,
    pub text: String,
    pub thoughts: Vec<Thought>,
}

/// A thinking block that has text.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Thought {
    pub text: String,
    pub signature: String,
}

impl Thought {
    pub fn is_progress_update(&self) -> bool {
        thinking::is_progress_update(&self.signature, None)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ToolCallRequest {
    pub call_id: CallId,
    pub agent_id: Option<AgentId>,
    pub tool: String,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub input: serde_json::Value,
    #[serde(skip)]
    typed: OnceCell<ToolCall>,
}

impl ToolCallRequest {
    pub fn purpose(&self) -> Purpose {
        tool::purpose(&self.tool)
    }

    /// The call as a transcript would give it. It is built once, for all the mods.
    pub fn call(&self) -> &ToolCall {
        self.typed.get_or_init(|| ToolCall::from_input(&self.tool, &self.input))
    }
}

/// A call that may write is about to run. Not sent while `Surfaces::spares_writes`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct WritingRequest {
    pub call_id: CallId,
    pub agent_id: Option<AgentId>,
    pub cwd: Option<String>,
    /// An edit tool's.
    pub path: Option<String>,
    /// It replaces that file whole.
    pub overwrites: bool,
    /// A shell's.
    pub command: Option<String>,
}

/// That call has ended.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Written {
    pub call_id: CallId,
    pub agent_id: Option<AgentId>,
    /// It ran only after `WritingRequest` had been answered.
    pub was_awaited: bool,
    pub denied: bool,
    pub failed: bool,
    pub only_read: bool,
    /// The task that it goes on as, in the background.
    pub task_id: Option<AgentId>,
    /// These two are given where it waited for the person: how long it then ran, and its file's text as it found that.
    pub ran_ms: Option<f64>,
    pub original: Option<String>,
}

/// A shell command may have changed files. Sent only while `Surfaces::wants_shell_edits`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ShellEditsRequest {
    pub call_id: CallId,
    pub agent_id: Option<AgentId>,
    pub command: String,
    /// The result's `bashEditDiff`, or null. It stands in where the call has no checkpoint.
    #[cfg_attr(test, ts(type = "unknown"))]
    pub diff: serde_json::Value,
}

/// Sent only while `Surfaces::wants_permissions`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct PermissionRequest {
    pub agent_id: Option<AgentId>,
    pub tool: String,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub input: serde_json::Value,
}

/// A call of AskUserQuestion, whose dialog is open. Sent only while `Surfaces::wants_permissions`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct QuestionRequest {
    pub call_id: CallId,
    pub agent_id: Option<AgentId>,
    #[cfg_attr(test, ts(type = "unknown"))]
    pub input: serde_json::Value,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CompactRequest {
    pub automatic: bool,
    pub instructions: String,
    pub messages: Vec<Message>,
}

/// A Read would need the person's permission.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ReadCheckRequest {
    pub path: String,
}

/// The answer has the cell's result, or calls to make, or nothing yet; then `CellPoll` asks again.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CellRequest {
    pub id: CellId,
    pub code: String,
    pub title: Option<String>,
    pub reset: bool,
    pub typed: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CellPollRequest {
    pub id: CellId,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct SpawningRequest {
    pub call_id: CallId,
    pub fork: bool,
}

/// A `decision::Query` as JSON, from another mod or another program.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct DecideRequest {
    pub query: String,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct CommandRequest {
    pub name: String,
    pub args: String,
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
    pub id: CallId,
    pub tool: String,
    pub input_length: u64,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MessageResult {
    pub id: CallId,
    pub text: String,
}
