//! The keys that pause and that set limits.

use super::state::composer::Intent;
use super::state::request::{Attempt, Choice, Dialog, Request};
use super::state::shared::Shared;
use super::widgets::key_table::Verb;
use crate::api::log::HoldCause;
use crate::api::socket::protocol::Action;
use crate::session::{Agent, AgentStatus};
use crate::sys::config::Limit;
use crate::sys::text::format;

const LIMIT_KEYS: [char; 3] = ['s', 'a', 'n'];

/// An agent is listed as soon as it is called for, and a permission request can hold it there.
pub const NO_ID: &str = "this agent has not started yet";

/// The id by which an agent can be paused or stopped.
pub fn running_id(agent: &Agent) -> Result<String, String> {
    if agent.status != AgentStatus::Running {
        return Err("this agent is not running".to_owned());
    }
    Ok(agent.id.as_deref().ok_or(NO_ID)?.to_owned())
}

/// Pauses or releases the agent, or else the session.
pub fn pause(agent: Option<&Agent>, shared: &Shared) -> Attempt {
    shared.may_write()?;
    let live = shared.live().ok_or("not connected yet")?;
    let agent_id = agent.map(running_id).transpose()?;
    if live.paused && agent.is_some() {
        let all = Action::Unpause { agent_id: None };
        return Ok(Request::Ask(Dialog::confirm("The whole session is paused", "", "Let all of it go on", all)));
    }
    if live.paused || agent_id.as_ref().is_some_and(|id| live.paused_agents.contains(id)) {
        return Ok(Request::Write(Action::Unpause { agent_id }));
    }
    if let Some(wait) = shared.history.holds.on(agent_id.as_deref(), shared.session())
        && wait.cause == HoldCause::Limit
    {
        return Err(format!("{}; press {} to raise it", wait.reason, shared.settings.keymap.label(Verb::Limits)));
    }
    Ok(Request::Write(Action::Pause { agent_id }))
}

pub fn limits_menu(shared: &Shared) -> Attempt {
    shared.may_write()?;
    let live = shared.live().ok_or("not connected yet")?;
    let choice = |(name, key): (Limit, char)| {
        let label = format!("{} (now {})", name.title(), name.amount(live.limits.get(name)));
        Choice::new(key, label, Request::intent(Intent::Limit(name)))
    };
    let spent = shared.cost().map(|cost| format!("{} is spent. ", format::dollars(cost))).unwrap_or_default();
    let text = format!("{spent}A change holds for this session. At a limit, requests in flight still finish.");
    Ok(Request::Ask(Dialog::new("Limits", text, Limit::ALL.into_iter().zip(LIMIT_KEYS).map(choice).collect())))
}

/// A line for each limit at which work waits.
pub fn notices(shared: &Shared) -> Vec<String> {
    if shared.live().is_none() {
        return Vec::new();
    }
    let key = shared.settings.keymap.label(Verb::Limits);
    let at_limit = shared.history.holds.open(shared.session()).filter(|wait| wait.cause == HoldCause::Limit);
    let mut notices: Vec<String> = at_limit.map(|wait| format!("[{key}] raise: {}", wait.reason)).collect();
    notices.sort();
    notices.dedup();
    notices
}
