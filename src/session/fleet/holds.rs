//! When each loop of a session waited at a pause or a limit. Only the log knows: a transcript shows it as a slow step.

use crate::api::log::{Entry, HoldCause, Payload, Phase};
use crate::session::turns::state::{self, Flag, State};
use crate::session::{Agent, AgentStatus, Session, Work};
use crate::sys::clock::{Millis, SECOND};

/// A record that is this much later than the start of a hold shows that its loop has gone on.
const SLACK: Millis = 2 * SECOND;

/// In the order in which they began.
#[derive(Debug, Default)]
pub struct Holds(Vec<Wait>);

#[derive(Debug)]
pub struct Wait {
    pub agent_id: Option<String>,
    pub cause: HoldCause,
    pub reason: String,
    pub since: Millis,
    until: Option<Millis>,
}

impl Holds {
    pub fn of(log: &[Entry]) -> Self {
        let mut holds = Self::default();
        for entry in log {
            holds.take(entry);
        }
        holds
    }

    pub fn take(&mut self, entry: &Entry) {
        match &entry.payload {
            Payload::Hold(hold) if hold.event == Phase::Started => self.0.push(Wait {
                agent_id: entry.agent_id.clone(),
                cause: hold.cause,
                reason: hold.reason.clone(),
                since: entry.time,
                until: None,
            }),
            Payload::Hold(hold) => {
                self.end(entry.time, |wait| wait.agent_id == entry.agent_id && wait.cause == hold.cause)
            }
            // A companion that takes over logs anew what it holds.
            Payload::Session(_) => self.end(entry.time, |_| true),
            _ => {}
        }
    }

    fn end(&mut self, time: Millis, has_ended: impl Fn(&Wait) -> bool) {
        for wait in self.0.iter_mut().filter(|wait| wait.until.is_none() && has_ended(wait)) {
            wait.until = Some(time);
        }
    }

    /// A companion that is gone logs no end, so the transcript is asked too.
    pub fn open(&self, session: Option<&Session>) -> impl Iterator<Item = &Wait> {
        self.0.iter().filter(move |wait| {
            let work = session.and_then(|session| work_of(session, wait.agent_id.as_deref()));
            wait.until.is_none() && work.and_then(|work| work.last) <= Some(wait.since + SLACK)
        })
    }

    /// What holds this loop now. A limit comes before a pause, since it asks more of the person.
    pub fn on(&self, agent_id: Option<&str>, session: Option<&Session>) -> Option<&Wait> {
        let own = self.open(session).filter(|wait| wait.agent_id.as_deref() == agent_id);
        own.max_by_key(|wait| wait.cause == HoldCause::Limit)
    }

    /// For how long a loop was held between two times.
    pub fn time_within(&self, agent_id: Option<&str>, from: Millis, to: Millis) -> Millis {
        let mut total = 0;
        let mut counted_to = from;
        for wait in self.0.iter().filter(|wait| wait.agent_id.as_deref() == agent_id) {
            let end = wait.until.unwrap_or(to).min(to);
            total += (end - wait.since.max(counted_to)).max(0);
            counted_to = counted_to.max(end);
        }
        total
    }

    /// A work's duration without its holds.
    pub fn working_time(&self, agent_id: Option<&str>, work: &Work) -> Option<Millis> {
        Some((work.duration()? - self.time_within(agent_id, work.started?, work.last?)).max(0))
    }

    /// As `state::flag`, but a held agent has no flag, and its silence counts from when it went on.
    pub fn flag(&self, session: &Session, agent: &Agent, patience: Millis) -> Option<(Flag, Millis)> {
        let flagged = state::flag(session, agent, patience)?;
        let Some(id) = agent.id.as_deref() else { return Some(flagged) };
        if self.on(Some(id), Some(session)).is_some() {
            return None;
        }
        let own = self.0.iter().filter(|wait| wait.agent_id.as_deref() == Some(id));
        match (&flagged.0, own.filter_map(|wait| wait.until).max()) {
            (Flag::Quiet(last), Some(released)) if released > *last => {
                Some((Flag::Quiet(released), released + patience))
            }
            _ => Some(flagged),
        }
    }

    /// Turns a working state into `Paused`, if nothing is left that could work.
    pub fn refine(&self, state: (State, Option<Millis>), session: Option<&Session>) -> (State, Option<Millis>) {
        let Some(since) = self.open(session).map(|wait| wait.since).max() else { return state };
        let agents = session.map_or(&[][..], |session| &session.agents);
        let running = || agents.iter().filter(|agent| agent.status == AgentStatus::Running && agent.id.is_some());
        let rests = |id: Option<&str>, work: Option<&Work>| {
            let has_called_agent = work.is_some_and(|work| work.activity.is_some() && work.awaits_agent);
            self.on(id, session).is_some()
                || (has_called_agent && running().any(|child| child.parent_id.as_deref() == id))
        };
        let main_rests = match state.0 {
            State::Working => rests(None, session.and_then(|session| work_of(session, None))),
            State::Delegating => true,
            _ => return state,
        };
        if main_rests && running().all(|agent| rests(agent.id.as_deref(), Some(&agent.work))) {
            return (State::Paused, Some(since));
        }
        state
    }
}

fn work_of<'a>(session: &'a Session, agent_id: Option<&str>) -> Option<&'a Work> {
    match agent_id {
        Some(id) => session.agent(id).map(|agent| &agent.work),
        None => session.last_turn().map(|turn| &turn.work),
    }
}
