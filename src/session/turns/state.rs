//! What a session is doing now, from its transcript and Claude Code's registry together.

use crate::session::host::{Host, Status};
use crate::session::{Agent, AgentStatus, Outcome, Session, Turn, Work};
use crate::sys::clock::Millis;

/// This many failures in a row of one call are a loop.
const LOOPING: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum State {
    Working,
    /// With what it waits for.
    Waiting(String),
    /// The main conversation rests while agents run.
    Delegating,
    /// All that could work waits at a pause or a limit.
    Paused,
    Idle,
    #[default]
    Ended,
}

impl State {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Working | Self::Delegating => "working",
            Self::Waiting(_) => "waiting",
            Self::Paused => "paused",
            Self::Idle => "idle",
            Self::Ended => "ended",
        }
    }
}

/// A turn that is cancelled before its first response leaves no mark in the transcript, so the registry is asked too.
pub fn is_running(turn: &Turn, host: Option<&Host>) -> bool {
    let rests = |host: &Host| host.status == Status::Idle && host.status_since >= turn.work.started;
    turn.work.outcome == Outcome::Running && !host.is_some_and(rests)
}

/// The state, and since when.
pub fn of(session: Option<&Session>, host: Option<&Host>) -> (State, Option<Millis>) {
    let last_turn = session.and_then(Session::last_turn);
    let since = host.and_then(|host| host.status_since).or(last_turn.and_then(|turn| turn.work.last));
    match (host.map(|host| &host.status), last_turn.filter(|turn| is_running(turn, host))) {
        (Some(Status::Waiting(what)), _) => (State::Waiting(what.clone()), since),
        (_, Some(turn)) => (State::Working, turn.work.started),
        _ if session.is_some_and(|session| session.running_agents() > 0) => (State::Delegating, since),
        (Some(Status::Busy), _) => (State::Working, since),
        (Some(_), _) => (State::Idle, since),
        (None, _) => (State::Ended, since),
    }
}

#[derive(Debug, PartialEq)]
pub enum Flag {
    /// Since when.
    Quiet(Millis),
    Repeating(u32),
    Looping(std::sync::Arc<super::loops::Looping>),
}

/// A conversation that has started something in the background may be asking after that. `None` is the main one.
pub fn looping<'a>(
    session: &Session,
    agent_id: Option<&str>,
    work: &'a Work,
) -> Option<&'a std::sync::Arc<super::loops::Looping>> {
    let runs = |status: AgentStatus, owner: &Option<std::sync::Arc<str>>| {
        status == AgentStatus::Running && owner.as_deref() == agent_id
    };
    let has_task = session.background.iter().any(|task| runs(task.status, &task.agent_id));
    let has_child = session.agents.iter().any(|agent| runs(agent.status, &agent.parent_id));
    work.looping.as_ref().filter(|looping| looping.is_edit || !(has_task || has_child))
}

/// What is wrong with a running agent, or will be if it stays silent; and from when.
pub fn flag(session: &Session, agent: &Agent, patience: Millis) -> Option<(Flag, Millis)> {
    let last = agent.work.last.filter(|_| agent.status == AgentStatus::Running)?;
    let is_own_child = |other: &Agent| {
        other.status == AgentStatus::Running && other.parent_id.is_some() && other.parent_id == agent.id
    };
    match agent.work.repeats {
        times @ LOOPING.. => Some((Flag::Repeating(times), last)),
        _ if let Some(looping) = looping(session, agent.id.as_deref(), &agent.work) => {
            Some((Flag::Looping(looping.clone()), looping.since.unwrap_or(last)))
        }
        _ if session.running_task_of(agent).is_some() => None,
        _ => (!session.agents.iter().any(is_own_child)).then_some((Flag::Quiet(last), last + patience)),
    }
}
