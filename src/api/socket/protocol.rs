//! What goes over the public routes. `docs/socket.md` is their manual; a field may be added, never changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::steering::{Asking, Inquiry, Mode, NewAgent, RunningAgent};
use super::undo::{Redo, Reversal, Undo};
use super::verify::{Attempts, Ci, ProjectCheck, Verification};
use crate::api::log::{EffortMark, NotedFinding, VerdictEntry};
use crate::api::queue::{Held, Queued};
use crate::api::quota::Windows;
use crate::sys::clock::Millis;
use crate::sys::config::{Limit, Limits, Method, Switch};
use crate::sys::level::Level;

pub const STATE: &str = "/v1/state";
pub const WRITES: &str = "/v1/writes";
pub const DECIDE: &str = "/v1/decide";
/// The largest request on a public route, in bytes.
pub const BODY_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// Chosen by the sender. A second write with the same id gets the first one's reply.
    pub id: String,
    /// If given, the write fails once the process has gone on to another session.
    pub session_id: Option<String>,
    #[serde(flatten)]
    pub action: Action,
}

impl Write {
    pub fn new(session_id: &str, action: Action) -> Self {
        Self { id: uuid::Uuid::new_v4().to_string(), session_id: Some(session_id.to_owned()), action }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Action {
    /// To a subagent, or else to the main conversation. `now` enters a running turn.
    Send {
        agent_id: Option<String>,
        text: String,
        #[serde(default)]
        now: bool,
    },
    /// An agent, a background command or a workflow.
    Stop {
        agent_id: String,
    },
    StartAgent(NewAgent),
    EditQueued {
        queued: String,
        text: String,
    },
    CancelQueued {
        queued: String,
    },
    /// `to` is its new place, from 0.
    MoveQueued {
        queued: String,
        to: usize,
    },
    /// Lets a held queue go on.
    ReleaseQueue,
    /// With a prompt id, only that turn is interrupted, never the one after it.
    Interrupt {
        prompt_id: Option<String>,
    },
    /// At the next step. Without an agent, the whole session.
    Pause {
        agent_id: Option<String>,
    },
    /// Without an agent, all that is paused.
    Unpause {
        agent_id: Option<String>,
    },
    /// Without a value, it lifts the limit.
    Limit {
        name: Limit,
        value: Option<f64>,
        /// It is saved in the config. Unless this says otherwise, that is so only where a limit in percent gets tighter.
        all_sessions: Option<bool>,
    },
    /// Lets this session go past the limits in percent that it has reached, until their windows reset.
    PassLimit,
    /// Without a level, it removes the pin.
    Pin {
        scope: PinScope,
        level: Option<Level>,
    },
    /// Says that a turn's effort was too low or too high.
    MarkEffort {
        prompt_id: String,
        #[serde(flatten)]
        mark: EffortMark,
    },
    /// For agents that start from now on.
    AgentModel {
        model: Option<String>,
    },
    /// Rates a prompt without running it. The reply's note has the rating.
    Rate {
        text: String,
    },
    Switch {
        name: Switch,
        enabled: bool,
    },
    /// Has the supervisor check the last turn. One that would pass the budget needs `over_budget`.
    Check {
        #[serde(default)]
        over_budget: bool,
    },
    /// Answers one of the state's `questions`: each answer stands under its question's text.
    Answer {
        request: u64,
        answers: BTreeMap<String, String>,
    },
    /// Answers one permission prompt, or one plan.
    Permit {
        request: u64,
        allow: bool,
        reason: Option<String>,
        /// For a plan: one of its `modes`.
        mode: Option<Mode>,
    },
    Compact {
        method: Method,
        focus: Option<String>,
    },
    /// Stops the running cell, if there is one, and empties the eval kernel.
    ResetKernel,
    ReloadRules,
    /// For this session.
    SwitchRule {
        rule: String,
        enabled: bool,
    },
    TakeStep {
        offer: u64,
        step: usize,
    },
    Dismiss {
        offer: u64,
    },
    /// Marks a finding of this turn as wrong, or else its verdict.
    MarkWrong {
        prompt_id: String,
        finding: Option<NotedFinding>,
    },
    Undo(Undo),
    Redo(Redo),
    /// Runs the project's check. What is given is remembered for the project.
    Verify {
        command: Option<String>,
        automatic: Option<bool>,
    },
    /// Has the main conversation work at the check's failure.
    UntilGreen {
        attempts: Option<u32>,
    },
    /// Stops the check, and the attempts at it.
    StopVerify,
}

impl From<Reversal> for Action {
    fn from(reversal: Reversal) -> Self {
        match reversal {
            Reversal::Undo(undo) => Self::Undo(undo),
            Reversal::Redo(redo) => Self::Redo(redo),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PinScope {
    Next,
    Session,
    Agents,
}

impl Action {
    /// Its name, and the words that go into the log with it.
    pub fn describe(&self) -> (&'static str, String) {
        match self {
            Self::Send { text, .. } => ("send", text.clone()),
            Self::Pin { scope, .. } => ("pin", ["next turn", "session", "agents"][*scope as usize].to_owned()),
            Self::MarkEffort { .. } => ("mark_effort", String::new()),
            Self::EditQueued { text, .. } => ("edit_queued", text.clone()),
            Self::CancelQueued { .. } => ("cancel_queued", String::new()),
            Self::MoveQueued { to, .. } => ("move_queued", format!("to place {}", to.saturating_add(1))),
            Self::ReleaseQueue => ("release_queue", String::new()),
            Self::AgentModel { .. } => ("agent_model", String::new()),
            Self::Rate { text } => ("rate", text.clone()),
            Self::Pause { .. } => ("pause", String::new()),
            Self::Unpause { .. } => ("unpause", String::new()),
            Self::Limit { name, .. } => ("limit", name.to_string()),
            Self::PassLimit => ("pass_limit", String::new()),
            Self::Switch { .. } => ("switch", String::new()),
            Self::Permit { reason, .. } => ("permit", reason.clone().unwrap_or_default()),
            Self::Answer { answers, .. } => ("answer", answers.values().cloned().collect::<Vec<_>>().join("; ")),
            Self::Compact { .. } => ("compact", String::new()),
            Self::ResetKernel => ("reset_kernel", String::new()),
            Self::ReloadRules => ("reload_rules", String::new()),
            Self::SwitchRule { .. } => ("switch_rule", String::new()),
            Self::Check { .. } => ("check", String::new()),
            Self::TakeStep { step, .. } => ("take_step", format!("step {}", step.saturating_add(1))),
            Self::MarkWrong { .. } => ("mark_wrong", String::new()),
            Self::Dismiss { .. } => ("dismiss", String::new()),
            Self::StartAgent(agent) => ("start_agent", agent.prompt.clone()),
            Self::Undo(_) => ("undo", String::new()),
            Self::Redo(_) => ("redo", String::new()),
            Self::Verify { command, .. } => ("verify", command.clone().unwrap_or_default()),
            Self::UntilGreen { .. } => ("until_green", String::new()),
            Self::StopVerify => ("stop_verify", String::new()),
            Self::Stop { .. } => ("stop", String::new()),
            Self::Interrupt { .. } => ("interrupt", String::new()),
        }
    }

    pub fn changes_files(&self) -> bool {
        matches!(self, Self::Undo(_) | Self::Redo(_))
    }

    pub fn agent_id(&self) -> Option<&str> {
        match self {
            Self::Send { agent_id, .. } => agent_id.as_deref(),
            Self::Pause { agent_id } | Self::Unpause { agent_id } => agent_id.as_deref(),
            Self::Stop { agent_id } => Some(agent_id),
            _ => None,
        }
    }
}

/// What is true of a session now, and too passing for the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Live {
    /// Rises with each change. `GET /v1/state?after=N` waits until it is no longer N.
    pub revision: u64,
    pub version: String,
    pub claude_version: String,
    pub session_id: String,
    pub model: Option<String>,
    pub working: bool,
    pub prompt_id: Option<String>,
    /// Whether this Claude Code lets a prompt enter a running turn.
    pub can_send_now: bool,
    /// The prompts that wait for a turn, the next one first.
    pub queue: Vec<Queued>,
    pub queue_held: Option<Held>,
    pub gauges: Gauges,
    pub pins: Pins,
    /// The whole session is paused.
    pub paused: bool,
    pub paused_agents: Vec<String>,
    /// Those in force.
    pub limits: Limits,
    /// The subscription's, as any session last read them. Empty on an API key.
    pub windows: Windows,
    /// The limit in percent that keeps this session from sending requests, in words.
    pub at_limit: Option<String>,
    /// Why a change of effort would lose the prompt cache, if it would.
    pub cache_risk: Option<String>,
    pub spent_usd: f64,
    /// A call was refused because too little of the budget is left.
    pub budget_reached: bool,
    /// What a check would cost, if that is more than is left.
    pub check_over_budget_usd: Option<f64>,
    /// Managed settings keep permission prompts from the bridge.
    pub managed: bool,
    /// The supervisor's fork is running.
    pub checking: bool,
    pub offer: Option<Offer>,
    pub project_check: Option<ProjectCheck>,
    pub verification: Option<Verification>,
    pub until_green: Option<Attempts>,
    pub ci: Option<Ci>,
    pub rules: Arc<[RuleStatus]>,
    pub permissions: Vec<Arc<Permission>>,
    pub questions: Vec<Arc<Inquiry>>,
    pub asking: Option<Arc<Asking>>,
    pub running_agents: Vec<RunningAgent>,
    /// The eval kernel's newest cells, and its variables with a glimpse of each.
    pub cells: Vec<Arc<Cell>>,
    pub variables: Arc<[(String, String)]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub id: u64,
    pub title: Option<String>,
    pub code: String,
    pub output: String,
    pub failed: bool,
    pub started: Millis,
    pub ended: Option<Millis>,
    pub calls: Vec<CellCallStatus>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CellCallStatus {
    pub label: String,
    pub started: Millis,
    pub ended: Option<Millis>,
    pub error: Option<String>,
}

/// A permission prompt that the panel may answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permission {
    pub id: u64,
    pub agent_id: Option<String>,
    pub tool: String,
    /// The tool's own JSON.
    pub input: serde_json::Value,
    pub since: Millis,
    /// Those in which a plan may be carried out.
    #[serde(default)]
    pub modes: Vec<Mode>,
}

impl Permission {
    pub fn is_plan(&self) -> bool {
        self.tool == "ExitPlanMode"
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleStatus {
    pub name: String,
    pub path: String,
    pub description: Option<String>,
    pub enabled: bool,
    pub error: Option<String>,
    /// The `error` is about some of its parts, and the others fire.
    #[serde(default)]
    pub fires_in_part: bool,
    /// In this session.
    pub hits: u32,
    pub last_hit: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pins {
    pub next: Option<Level>,
    pub session: Option<Level>,
    pub agents: Option<Level>,
    pub agent_model: Option<String>,
}

/// The verdict in the band, with its next steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub id: u64,
    pub prompt_id: Option<String>,
    pub since: Millis,
    pub verdict: VerdictEntry,
}

impl Offer {
    /// For this long after it appears, a key or a click was meant for something else.
    pub const GUARD: Millis = 600;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
#[serde(default)]
pub struct Gauges {
    pub context_tokens: Option<u64>,
    pub context_window: Option<u64>,
    /// The size at which Claude Code compacts the context.
    pub compacts_at: Option<u64>,
    pub cost_usd: Option<f64>,
    pub cache_expires: Option<Millis>,
    pub quotas: Vec<Quota>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Quota {
    pub kind: String,
    pub percent_used: f64,
    pub resets_at: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Refusal {
    pub error: String,
}
