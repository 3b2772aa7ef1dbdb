//! What follows a check: the one place that decides to retry, to escalate or to stop.

use serde::Serialize;

use crate::api::log::Outcome;
use crate::sys::level::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, rmcp::schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars", inline)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Retry,
    Escalate,
    Stop,
}

#[derive(Clone, Debug, PartialEq, Serialize, rmcp::schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Next {
    pub action: Action,
    pub effort: Level,
    pub reason: String,
}

/// Whether the model's work is at fault, so that more of it can help.
pub fn is_mendable(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::TestFailure | Outcome::CompileFailure)
}

/// `times_seen` counts this failure and the earlier ones like it.
pub fn after(outcome: Outcome, times_seen: u32, effort: Level, ceiling: Level) -> Next {
    let what = outcome.words();
    let (action, effort, reason) = match outcome {
        Outcome::Passed => (Action::Stop, effort, "the check passed".to_owned()),
        _ if !is_mendable(outcome) => (Action::Stop, effort, format!("{what}: more effort would not help")),
        _ if times_seen < 2 => (Action::Retry, effort, format!("a new {what}, so the same effort")),
        _ if effort < ceiling => (Action::Escalate, effort.up(), format!("the same {what} again, so one level up")),
        _ => (Action::Stop, effort, format!("the same {what} again, at the ceiling of {ceiling}")),
    };
    Next { action, effort, reason }
}
