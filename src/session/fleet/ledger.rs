//! What the statistics need of one session, in the form in which it is cached.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::session::{ResponseFacts, Session};
use crate::sys::clock::Millis;
use crate::sys::usage::Tally;

/// One session's responses, as they are cached.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Models and agent types.
    pub(super) names: IndexSet<String, foldhash::fast::RandomState>,
    pub(super) turns: Vec<TurnFacts>,
    pub(super) responses: Vec<Response>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TurnFacts {
    pub(super) prompt_id: Option<String>,
    pub(super) effort: Option<String>,
    pub(super) duration: Option<Millis>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Response {
    pub(super) key: u64,
    pub(super) time: Option<Millis>,
    pub(super) model: usize,
    pub(super) agent: usize,
    pub(super) turn: Option<usize>,
    pub(super) tally: Tally,
}

impl Ledger {
    pub fn of<'a>(session: &Session, responses: impl Iterator<Item = ResponseFacts<'a>>) -> Self {
        let mut names = IndexSet::<String, _>::default();
        let mut name = |name: &str| names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.to_owned()).0);
        let agents: HashMap<_, _> =
            session.agents.iter().filter_map(|agent| Some((agent.id.as_deref()?, agent))).collect();
        let response = |facts: ResponseFacts<'_>| {
            let (agent, turn) = match facts.agent_id.map(|id| agents.get(id)) {
                None => ("main", Some(facts.turn_at)),
                Some(Some(agent)) => (agent.kind.as_deref().unwrap_or("subagent"), agent.turn),
                Some(None) => ("internal", None),
            };
            let turn = turn.and_then(|at| session.turns.binary_search_by_key(&at, |turn| turn.at).ok());
            Response {
                key: facts.key,
                time: facts.time,
                model: name(facts.model),
                agent: name(agent),
                turn,
                tally: facts.tally,
            }
        };
        let responses = responses.map(response).collect();
        let turns = session.turns.iter().map(|turn| TurnFacts {
            prompt_id: turn.prompt_id.as_deref().map(str::to_owned),
            effort: turn.work.effort.as_ref().map(|effort| effort.name().to_owned()),
            duration: turn.work.duration(),
        });
        Self { names, turns: turns.collect(), responses }
    }
}
