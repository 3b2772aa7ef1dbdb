//! All sessions at once: a card for each, what needs the person, search, and statistics.

pub mod attention;
mod cache;
pub mod catalog;
#[cfg(test)]
mod edit_search_tests;
pub mod holds;
mod ledger;
mod marks;
mod parallel;
pub mod running;
pub mod search;
pub mod stats;
mod surroundings;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::attention::Need;
use super::Session;
use super::host::Host;
use super::turns::branch;
use super::turns::state::{self, State};
use crate::api::log::Entry;
use crate::api::log::Payload;
use crate::api::log::Solved;
use crate::sys::clock::Millis;
pub use crate::sys::paths::project_name as project_of;
use crate::sys::prices::Prices;
use crate::sys::usage::Tally;

/// What a list says of a session, as far as its files alone tell.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    /// What a detached branch is at now, which the index cannot keep.
    #[serde(skip)]
    pub commit: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub context: Option<u64>,
    pub prompts: u32,
    pub total: Tally,
    pub last_active: Option<Millis>,
    pub version: Option<String>,
    pub continued_in: Option<String>,
    pub recent: super::turns::recent::Recent,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Card {
    pub id: String,
    pub path: Option<PathBuf>,
    pub summary: Summary,
    pub state: State,
    pub since: Option<Millis>,
    pub host: Option<Host>,
    pub running_agents: usize,
    pub verdict: Option<Solved>,
    pub needs: Vec<Need>,
    /// Where a running session's context is compacted.
    pub compacts_at: Option<u64>,
}

impl Summary {
    pub fn of(session: &Session) -> Self {
        let about = &session.about;
        Self {
            title: about.title().map(str::to_owned),
            cwd: about.cwd.clone(),
            branch: about.branch.clone(),
            commit: about.commit.clone(),
            model: session.latest.as_ref().map(|latest| latest.model.to_string()),
            effort: session.turns.iter().rev().find_map(|turn| Some(turn.work.effort.as_ref()?.name().to_owned())),
            context: session.latest.as_ref().map(|latest| latest.context),
            prompts: session.prompts,
            version: about.version.clone(),
            continued_in: about.continued_in.clone(),
            total: session.total,
            recent: session.recent.clone(),
            last_active: session.turns.iter().rev().find_map(|turn| turn.work.last),
        }
    }

    pub fn shown_branch(&self) -> Option<&str> {
        branch::shown(self.branch.as_deref(), self.commit.as_deref())
    }

    pub fn project(&self) -> Option<&str> {
        project_of(self.cwd.as_deref()?)
    }
}

/// Puts cards in the list's order. A session that another has taken over is left out: they are one conversation.
pub fn arrange(cards: &mut Vec<Arc<Card>>) {
    let ids: HashSet<String> = cards.iter().map(|card| card.id.clone()).collect();
    cards.retain(|card| card.host.is_some() || card.summary.continued_in.as_ref().is_none_or(|id| !ids.contains(id)));
    cards.sort_by_key(|card| (card.rank(), std::cmp::Reverse(card.summary.prompts)));
    // A session that entered a worktree has a file in two folders. The one that goes further stands for it.
    let mut listed = HashSet::new();
    cards.retain(|card| listed.insert(card.id.clone()) || card.host.is_some());
}

impl Card {
    /// For a session that is running, and may not have written a file yet.
    pub fn live(host: &Host, session: Option<&Session>) -> Self {
        let mut summary = session.map(Summary::of).unwrap_or_default();
        summary.cwd = summary.cwd.or(host.cwd.clone());
        let (state, since) = state::of(session, Some(host));
        let (path, running_agents) =
            (session.map(|session| session.path.clone()), session.map_or(0, Session::running_agents));
        Self {
            id: host.session_id.clone(),
            path,
            summary,
            state,
            since,
            host: Some(host.clone()),
            running_agents,
            ..Self::default()
        }
    }

    /// With all that the session's newest entries in the log add.
    pub fn running(host: &Host, session: Option<&Session>, log: &[Entry], prices: &Prices, patience: Millis) -> Self {
        let verdict = log.iter().rev().find_map(|entry| match &entry.payload {
            Payload::Verdict(verdict) => Some(verdict.solved),
            _ => None,
        });
        Self {
            needs: attention::needs(host, session, log, prices, patience),
            verdict,
            compacts_at: session.and_then(|session| attention::compaction_point(session, log, prices)),
            ..Self::live(host, session).with_holds(&holds::Holds::of(log), session)
        }
    }

    /// Shows it as paused, if it is.
    pub fn with_holds(self, holds: &holds::Holds, session: Option<&Session>) -> Self {
        let (state, since) = holds.refine((self.state, self.since), session);
        Self { state, since, ..self }
    }

    /// Live ones first, and among those the waiting; then the most recent.
    pub fn rank(&self) -> impl Ord + use<> {
        let recency = self.host.as_ref().map_or(self.since, |host| Some(host.started));
        (self.host.is_none(), !matches!(self.state, State::Waiting(_)), std::cmp::Reverse(recency))
    }

    pub fn resume_command(&self) -> String {
        let quoted = |word: &str| shlex::try_quote(word).map(|word| word.into_owned()).unwrap_or_default();
        let change = self.summary.cwd.as_deref().map(|cwd| format!("cd {} && ", quoted(cwd))).unwrap_or_default();
        format!("{change}claude --resume {}", quoted(&self.id))
    }
}
