//! Facts about the followed session that take more than one source: the transcript, the registry and the companion.

use super::{App, Link};
use crate::session::claude::managed::{Managed, NO_PERMISSION_ANSWERS};
use crate::session::fleet::attention;
use crate::session::model::state::{self, Flag, State};
use crate::session::{Agent, Turn};
use crate::sys::clock::Millis;

pub(super) const CONNECTING: &str = "connecting…";

impl App {
    pub fn is_running(&self, turn: &Turn) -> bool {
        state::is_running(turn, self.followed.host.as_ref())
    }

    /// With since when.
    pub fn state(&self) -> (State, Option<Millis>) {
        state::of(self.session(), self.followed.host.as_ref())
    }

    pub fn is_moving(&self) -> bool {
        matches!(self.state().0, State::Working | State::Delegating)
            || self.cells().last().is_some_and(|cell| cell.ended.is_none())
            || self.live_runs().next().is_some()
    }

    pub fn flag(&self, agent: &Agent) -> Option<Flag> {
        let is_due = |(flag, from): &(Flag, Millis)| matches!(flag, Flag::Repeating(_)) || *from <= self.now;
        state::flag(self.session()?, agent, self.patience()).filter(is_due).map(|(flag, _)| flag)
    }

    /// A compaction's method and what set it off.
    pub fn compaction_words(&self, turn: &Turn) -> String {
        let Some(compaction) = &turn.compaction else { return String::new() };
        let method = self.history.compaction(turn).map_or("compacted", |entry| entry.method.name());
        compaction.trigger.as_ref().map_or_else(|| method.to_owned(), |trigger| format!("{method} · {trigger}"))
    }

    pub fn model(&self) -> Option<&str> {
        let last_used = self.session().and_then(|session| session.latest.as_ref()).map(|latest| &*latest.model);
        last_used.or(self.live().and_then(|live| live.model.as_deref()))
    }

    /// Tokens in use, and the size at which they are compacted, if that is known.
    pub fn context(&self) -> Option<(u64, Option<u64>)> {
        let gauges = self.live().map(|live| &live.gauges);
        let in_transcript = self.session().and_then(|session| session.latest.as_ref()).map(|latest| latest.context);
        let used = in_transcript.or(gauges.and_then(|gauges| gauges.context_tokens))?;
        let recorded = || attention::compaction_point(self.session()?, &self.history.entries, &self.settings.prices);
        let listed = || self.settings.prices.compaction_point(self.model()?, None, used);
        Some((used, gauges.and_then(|gauges| gauges.compacts_at).or_else(recorded).or_else(listed)))
    }

    /// The same sum as in the session list and in `report`.
    pub fn cost(&self) -> Option<f64> {
        self.session().filter(|session| session.loading.is_none())?.total.dollars()
    }

    /// What an organisation's policy switches off, if there is one.
    pub fn policy(&self) -> Option<String> {
        let from_companion = self.live().is_some_and(|live| live.managed).then(|| NO_PERMISSION_ANSWERS.to_owned());
        self.settings.managed.as_ref().map(Managed::in_words).or(from_companion)
    }

    pub fn cache_expires(&self) -> Option<Millis> {
        self.followed.host.as_ref()?;
        let estimated = self.session().and_then(|session| session.latest.as_ref()?.cache_expires);
        estimated.max(self.live().and_then(|live| live.gauges.cache_expires))
    }

    /// Why writes are off, if they are.
    pub fn write_block(&self) -> Option<String> {
        let cause = match (&self.link, &self.followed.id) {
            _ if self.is_demo => "demo: a recording takes no writes; q quits",
            _ if self.read_only => "read-only: the panel was started with --read-only",
            (_, None) => "there is no session yet",
            _ if self.live().is_some() => return None,
            (Link::Connecting, _) if self.history.socket().is_some() || !self.history.loaded => CONNECTING,
            _ if self.followed.host.is_none() => "this session is not running",
            _ if self.settings.managed.as_ref().is_some_and(|managed| managed.forbidding.is_some()) => {
                "managed settings forbid the bridge"
            }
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
