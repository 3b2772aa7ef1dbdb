//! What happens in a session, as one stream of typed events. Everything that is computed from a transcript is a fold
//! over it.
//!
//! `claude::events` makes the stream. Events borrow from the line that they come from. A call's input, its outcome and
//! thinking are most of the bytes, so they are decoded only for a fold that asks.

use std::borrow::Cow;
use std::cell::OnceCell;

use serde::{Deserialize, Serialize};

use super::call::{AgentStatus, CallOutcome, Purpose, ToolCall};
use crate::sys::clock::{self, Millis};
use crate::sys::level::Effort;
use crate::sys::prices::Billed;
use crate::sys::text::fingerprint;

pub const LINE_LIMIT_MIB: u64 = 256;

pub struct Event<'a> {
    pub place: &'a Place<'a>,
    pub kind: Kind<'a>,
}

impl Event<'_> {
    /// What it shares with its copies.
    pub fn identity(&self) -> Option<u64> {
        let content = match &self.kind {
            Kind::Prompt(prompt) => fingerprint(prompt.text),
            Kind::Message(text) | Kind::Reply(text) | Kind::ApiError(text) => fingerprint(text),
            Kind::Thinking(thinking) => fingerprint(thinking.text()),
            Kind::Cut(id) => fingerprint(("cut", id)),
            Kind::CallStarted(call) => fingerprint(("started", call.id)),
            Kind::CallEnded(call) => fingerprint(("ended", call.id)),
            _ => return None,
        };
        Some(fingerprint((self.place.stamp?, content)))
    }
}

/// Where and when. The events of one record share it.
pub struct Place<'a> {
    /// The offset of its line in the file.
    pub at: u64,
    pub id: Option<&'a str>,
    pub parent_id: Option<&'a str>,
    pub prompt_id: Option<&'a str>,
    pub agent_id: Option<&'a str>,
    pub in_subagent: bool,
    /// The time as it was written. A copy of a record has the same one.
    pub stamp: Option<&'a str>,
    pub(super) time: OnceCell<Option<Millis>>,
}

impl Place<'_> {
    pub fn time(&self) -> Option<Millis> {
        *self.time.get_or_init(|| clock::parse(self.stamp?))
    }
}

pub enum Kind<'a> {
    /// The first event of every record.
    Record(Setting<'a>),

    Prompt(Prompt<'a>),
    /// A message to a subagent, from its parent or from a person.
    Message(&'a str),
    /// What a slash command or a shell escape printed.
    Output(&'a str),

    /// Comes before the thinking, text and calls that it holds. One response may be written in several parts.
    Response(Response<'a>),
    Thinking(&'a dyn LazyText),
    Reply(&'a str),
    /// What stands in place of a reply when the request failed.
    ApiError(&'a str),
    /// A rule cut the response here. It has the id of the call that was made up to go on, which is no other event.
    Cut(&'a str),
    CallStarted(CallStarted<'a>),
    CallEnded(CallEnded<'a>),
    TurnEnded(TurnEnd),

    TaskEnded(TaskEnded<'a>),
    /// The person stopped the agent, command or workflow with this id from the panel. It may be said twice.
    StoppedByPerson(&'a str),
    /// A teammate has nothing more to do.
    TeammateRested {
        name: &'a str,
        status: AgentStatus,
    },

    Compacted(Compaction),
    /// What replaces the conversation after a compaction.
    Summary(&'a str),

    Backups(&'a dyn Fn() -> Backups),

    CustomTitle(&'a str),
    GeneratedTitle(&'a str),
    /// The session has another folder from now on.
    Moved(&'a str),
    /// The session with this id has taken the conversation over.
    ContinuedIn(&'a str),
    /// Claude Code's own account of where the work stands.
    Recap(&'a str),
    /// The session works on the pull request with this number. It is said again and again.
    PullRequest(u64),
    /// The model's id with its options, such as `[1m]`, which a response does not repeat.
    ModelChosen(&'a str),
    /// Claude Code's own total in dollars, written when it exits.
    CostStated(f64),
}

pub struct Setting<'a> {
    /// Absent for a record that is no part of the conversation.
    pub side: Option<Side>,
    pub cwd: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub version: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    ToModel,
    FromModel,
}

pub struct Prompt<'a> {
    pub origin: Origin,
    pub text: &'a str,
    /// What stands for it in a list.
    pub headline: &'a str,
    /// What it would name a session.
    pub title: &'a str,
    /// It comes from work in the background, or from a teammate. Nobody asked anything.
    pub is_report: bool,
    /// What a background task gave, if this is its report.
    pub result: Option<&'a str>,
    /// Images that `text` does not mention.
    pub images: usize,
    /// It entered a running turn.
    pub queued: bool,
}

pub struct Response<'a> {
    pub id: Option<&'a str>,
    pub request_id: Option<&'a str>,
    /// Absent where no model answered.
    pub model: Option<&'a str>,
    pub effort: Option<&'a Effort>,
    pub billed: Option<Billed>,
    /// The size of the last prompt, where `billed` adds up several passes over it.
    pub context: Option<u64>,
    /// Another model took over, so the counts on this response's earlier lines were not its own.
    pub fell_back: bool,
    pub other_passes: Vec<Pass>,
}

/// Another model's part in a response, at its own price: an advisor, or an attempt before a fallback.
pub struct Pass {
    pub model: String,
    pub billed: Billed,
}

pub struct CallStarted<'a> {
    pub id: &'a str,
    pub tool: &'a str,
    pub purpose: Purpose,
    pub input: &'a dyn LazyInput,
}

pub struct CallEnded<'a> {
    pub id: &'a str,
    pub failed: bool,
    /// The person interrupted the turn while it ran.
    pub ends_turn: bool,
    pub result: &'a dyn LazyResult,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TurnEnd {
    Done,
    Interrupted,
    Error,
}

/// A background task's report of its end. It is written when it is queued, when the model is shown it, or both.
pub struct TaskEnded<'a> {
    pub task_id: &'a str,
    pub call_id: Option<&'a str>,
    pub status: AgentStatus,
    /// Of a command.
    pub exit_status: Option<i32>,
    pub is_delivery: bool,
}

pub trait LazyText {
    fn text(&self) -> Cow<'_, str>;
}

pub trait LazyInput {
    fn call(&self) -> ToolCall;
    /// The tool's name as it is shown.
    fn label(&self) -> String;
    /// The command, path or pattern, whole. A path inside `cwd` is given from there. It costs far less than `call`.
    fn subject(&self, cwd: Option<&str>) -> Option<String>;
    /// The input as compact JSON, for showing and matching.
    fn json(&self) -> String;
    /// The input as it stands in the file.
    fn undecoded(&self) -> &[u8];
    /// The same for calls of one tool with one input.
    fn fingerprint(&self) -> u64;
}

pub trait LazyResult {
    fn outcome(&self) -> CallOutcome;
    /// The outcome's `output` alone, which costs less.
    fn output(&self) -> String;
    /// It has more than the text that the model was shown.
    fn is_structured(&self) -> bool;
    /// False when a shell command's outcome surely tells of no changed files and no background task. It decodes nothing.
    fn has_side_effects(&self) -> bool;
}

/// Claude Code's backups of edited files.
pub struct Backups {
    /// The prompt at which all were taken. Absent where one is added before a file's first edit.
    pub prompt: Option<String>,
    /// Each path with its backup's name, which is absent where there was no file.
    pub files: Vec<(String, Option<String>)>,
}

/// What Claude Code notes beside an agent's file.
pub struct AgentNote {
    pub call_id: Option<String>,
    pub description: Option<String>,
    pub kind: Option<String>,
    pub parent_id: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Human,
    Command,
    Shell,
    Notification,
    Plugin,
    /// A run of a scheduled task.
    Scheduled,
    Compaction,
    /// Anything else, and work whose prompt is not in the file.
    #[default]
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Compaction {
    pub trigger: Option<String>,
    pub tokens_before: Option<u64>,
    pub tokens_after: Option<u64>,
}

/// How the main conversation's last turn ended.
#[derive(Debug, Default)]
pub struct LastTurn {
    pub reply: String,
    pub effort: Option<Effort>,
    pub ended_in_error: bool,
}

/// What a line is, as far as can be told without parsing it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Glance {
    /// What calls gave.
    Results,
    /// A part of a response, with no call that concerns agents.
    Response,
    /// Anything else, and whatever is in doubt.
    Other,
}
