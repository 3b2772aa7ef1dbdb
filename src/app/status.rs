//! Facts about the followed session that take more than one source: the transcript, the registry and the companion.

use super::{App, Link};
use crate::clock::{Millis, SECOND};
use crate::transcript::registry::Status;
use crate::transcript::{Agent, AgentStatus, Outcome, Turn};

/// This many failures in a row of one call are a loop.
pub const LOOPING: u32 = 3;
pub(super) const CONNECTING: &str = "connecting…";

#[derive(Debug, PartialEq)]
pub enum State<'a> {
    Working {
        since: Option<Millis>,
    },
    Waiting(&'a str),
    /// The main conversation rests while agents run.
    Delegating,
    Idle,
    Ended,
}

#[derive(Debug, PartialEq)]
pub enum Flag {
    Quiet(Millis),
    Repeating(u32),
}

impl App {
    /// A turn that is cancelled before its first response leaves no mark in the transcript, so the registry is asked too.
    pub fn is_running(&self, turn: &Turn) -> bool {
        let rests = |host: &crate::transcript::registry::Host| {
            host.status == Status::Idle && host.status_since >= turn.work.started
        };
        turn.work.outcome == Outcome::Running && !self.followed.host.as_ref().is_some_and(rests)
    }

    pub fn running_turn(&self) -> Option<&Turn> {
        self.session()?.running_turn().filter(|turn| self.is_running(turn))
    }

    pub fn state(&self) -> State<'_> {
        let host = self.followed.host.as_ref();
        let agents_run = self.session().is_some_and(|session| session.running_agents() > 0);
        match (host.map(|host| &host.status), self.running_turn()) {
            (Some(Status::Waiting(what)), _) => State::Waiting(what),
            (_, Some(turn)) => State::Working { since: turn.work.started },
            _ if agents_run => State::Delegating,
            (Some(Status::Busy), _) => State::Working { since: host.and_then(|host| host.status_since) },
            (Some(_), _) => State::Idle,
            (None, _) => State::Ended,
        }
    }

    pub fn is_moving(&self) -> bool {
        matches!(self.state(), State::Working { .. })
            || self.session().is_some_and(|session| session.running_agents() > 0)
    }

    pub fn flag(&self, agent: &Agent) -> Option<Flag> {
        let silence = self.now - agent.work.last.unwrap_or(self.now);
        let waits_for_child = || {
            let mut others = self.session().into_iter().flat_map(|session| &session.agents);
            others.any(|child| {
                child.status == AgentStatus::Running && child.parent_id.is_some() && child.parent_id == agent.id
            })
        };
        match agent.status {
            AgentStatus::Running if agent.work.repeats >= LOOPING => Some(Flag::Repeating(agent.work.repeats)),
            AgentStatus::Running if silence >= Millis::from(self.settings.config.ui.quiet_seconds) * SECOND => {
                (!waits_for_child()).then_some(Flag::Quiet(silence))
            }
            _ => None,
        }
    }

    pub fn model(&self) -> Option<&str> {
        let last_used = self.session().and_then(|session| session.latest.as_ref()).map(|latest| &*latest.model);
        last_used.or(self.live().and_then(|live| live.model.as_deref()))
    }

    /// Tokens in use, and the window if it is known.
    pub fn context(&self) -> Option<(u64, Option<u64>)> {
        let gauges = self.live().map(|live| &live.gauges);
        let in_transcript = self.session().and_then(|session| session.latest.as_ref()).map(|latest| latest.context);
        let used = in_transcript.or(gauges.and_then(|gauges| gauges.context_tokens))?;
        let listed = self.model().and_then(|model| self.settings.prices.of(model)?.window);
        let window = gauges.and_then(|gauges| gauges.context_window).or(listed);
        Some((used, window.map(|window| crate::prices::widened(window, used))))
    }

    /// Our sum is an estimate from below, so Claude Code's own figure wins where it is higher.
    pub fn cost(&self) -> Option<f64> {
        let ours = self.session().filter(|session| session.loading.is_none());
        let figures = [
            ours.and_then(|session| session.total.dollars()),
            ours.and_then(|session| session.about.claude_cost),
            self.live().and_then(|live| live.gauges.cost_usd),
        ];
        figures.into_iter().flatten().reduce(f64::max)
    }

    pub fn cache_expires(&self) -> Option<Millis> {
        self.followed.host.as_ref()?;
        let estimated = self.session().and_then(|session| session.latest.as_ref()?.cache_expires);
        estimated.max(self.live().and_then(|live| live.gauges.cache_expires))
    }

    /// Why writes are off, if they are.
    pub fn write_block(&self) -> Option<String> {
        let cause = match (&self.link, &self.followed.id) {
            _ if self.read_only => "read-only: the panel was started with --read-only",
            (_, None) => "there is no session yet",
            _ if self.live().is_some() => return None,
            (Link::Connecting, _) if self.history.socket().is_some() || !self.history.loaded => CONNECTING,
            _ if self.followed.host.is_none() => "this session is not running",
            _ if self.history.trouble.is_some() => "the decision log cannot be read",
            (Link::Down(failure), _) => return Some(failure.to_string()),
            _ if self
                .history
                .companion
                .as_ref()
                .is_some_and(|it| self.followed.host.iter().any(|host| host.process.is(&it.host))) =>
            {
                "the companion is restarting"
            }
            _ => "no bridge: run `claude-mods-tui install`, then restart Claude Code",
        };
        Some(cause.to_owned())
    }
}
