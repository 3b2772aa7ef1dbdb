//! Tokens and cost over all sessions. A response that a resume or a fork copied into another file counts once.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexSet;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use crate::api::log::{Solved, TurnSpend};
use crate::session::{ResponseFacts, Session};
use crate::sys::clock::{MINUTE, Millis};
use crate::sys::level::Level;
use crate::sys::text::format;
use crate::sys::usage::{Tally, Usage};

/// One session's responses, as they are cached.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Models and agent types.
    names: IndexSet<String, foldhash::fast::RandomState>,
    turns: Vec<TurnFacts>,
    responses: Vec<Response>,
}

#[derive(Debug, Serialize, Deserialize)]
struct TurnFacts {
    prompt_id: Option<String>,
    effort: Option<String>,
    duration: Option<Millis>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Response {
    key: u64,
    time: Option<Millis>,
    model: usize,
    agent: usize,
    turn: Option<usize>,
    tally: Tally,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    pub sessions: usize,
    #[serde(flatten)]
    pub total: Sum,
    pub mods_cost_usd: f64,
    pub by_day: Vec<Named>,
    pub by_project: Vec<Named>,
    pub by_model: Vec<Named>,
    pub by_agent: Vec<Named>,
    pub by_effort: Vec<EffortRow>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sum {
    pub responses: u32,
    pub unpriced_responses: u32,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Named {
    pub name: String,
    #[serde(flatten)]
    pub sum: Sum,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct EffortRow {
    /// Absent for turns whose effort was not recorded.
    pub effort: Option<String>,
    pub turns: usize,
    pub median_ms: Option<Millis>,
    pub median_tokens: Option<u64>,
    pub median_cost_usd: Option<f64>,
    #[serde(flatten)]
    pub sum: Sum,
    pub verdicts: usize,
    pub solved: usize,
    pub mods_cost_usd: f64,
}

pub const CAVEAT: &str =
    "An observation, not a saving: harder prompts get more effort, so the levels did not do the same work.";

impl From<Tally> for Sum {
    fn from(tally: Tally) -> Self {
        Self {
            responses: tally.responses,
            unpriced_responses: tally.unpriced,
            usage: tally.known_usage(),
            cost_usd: tally.dollars(),
        }
    }
}

impl Sum {
    pub fn tokens(&self) -> String {
        self.usage.map(|usage| format::tokens(usage.fresh())).unwrap_or_default()
    }

    pub fn cost(&self) -> String {
        self.cost_usd.map_or_else(
            || "$?".to_owned(),
            |cost| format::dollars(cost) + if self.unpriced_responses > 0 { "+" } else { "" },
        )
    }
}

impl EffortRow {
    pub const HEADS: [&str; 7] = ["effort", "turns", "time", "tokens", "cost", "solved", "mods"];

    /// Time, tokens and cost are the median turn's.
    pub fn cells(&self) -> [String; 7] {
        let figures = [
            self.median_ms.map(format::duration),
            self.median_tokens.map(format::tokens),
            self.median_cost_usd.map(format::dollars),
        ];
        let [time, tokens, cost] = figures.map(|figure| figure.unwrap_or_else(|| "–".to_owned()));
        let solved = (self.solved * 100)
            .checked_div(self.verdicts)
            .map_or_else(|| "–".to_owned(), |share| format!("{share}% of {}", self.verdicts));
        [
            self.effort.clone().unwrap_or_else(|| "unknown".to_owned()),
            self.turns.to_string(),
            time,
            tokens,
            cost,
            solved,
            format::dollars(self.mods_cost_usd),
        ]
    }
}

#[derive(Default)]
struct Sample {
    row: EffortRow,
    durations: Vec<Millis>,
    tallies: Vec<Tally>,
}

fn median<T: Copy + Ord + Into<i128>>(mut values: Vec<T>) -> Option<f64> {
    values.sort_unstable();
    let middle = [values.len().checked_sub(1)? / 2, values.len() / 2].map(|index| values[index].into());
    Some((middle[0] + middle[1]) as f64 / 2.0)
}

/// `spend` is what the log knows of each prompt.
pub fn gather(catalog: &mut Catalog, spend: &HashMap<String, TurnSpend>, zone: &TimeZone) -> Stats {
    let mut counted = Counted::default();
    let mut groups: [BTreeMap<String, Tally>; 3] = Default::default();
    // Every zone's offset is a multiple of a quarter of an hour.
    let (mut quarters, mut total) = (foldhash::HashMap::<Option<Millis>, Tally>::default(), Tally::default());
    let mut samples: BTreeMap<(bool, Option<Level>, Option<String>), Sample> = BTreeMap::new();
    catalog.ledgers(|card, ledger| {
        let [mut models, mut agents, mut turns] =
            [ledger.names.len(), ledger.names.len(), ledger.turns.len()].map(|count| vec![Tally::default(); count]);
        let mut own = Tally::default();
        for response in &ledger.responses {
            let Some(tally) = new_part(&mut counted, response) else { continue };
            let sums = [
                models.get_mut(response.model),
                agents.get_mut(response.agent),
                response.turn.and_then(|turn| turns.get_mut(turn)),
            ];
            let quarter = quarters.entry(response.time.map(|time| time - time.rem_euclid(15 * MINUTE))).or_default();
            sums.into_iter().flatten().chain([quarter, &mut own]).for_each(|sum| *sum += tally);
        }
        total += own;
        let project = (0, card.summary.cwd.as_deref().unwrap_or("unknown"), own);
        let named = [(1, models), (2, agents)]
            .into_iter()
            .flat_map(|(group, sums)| ledger.names.iter().zip(sums).map(move |(name, sum)| (group, &**name, sum)));
        for (group, name, sum) in named.chain([project]).filter(|(.., sum)| *sum != Tally::default()) {
            *groups[group].entry(name.to_owned()).or_default() += sum;
        }
        for (turn, tally) in ledger.turns.iter().zip(turns).filter(|(_, tally)| tally.responses > 0) {
            let level = turn.effort.as_deref().and_then(|word| word.parse().ok());
            let sample = samples.entry((level.is_none(), level, turn.effort.clone())).or_default();
            sample.durations.extend(turn.duration);
            sample.tallies.push(tally);
            if let Some(spend) = turn.prompt_id.as_ref().and_then(|id| spend.get(id)) {
                sample.row.mods_cost_usd += spend.cost_usd;
                sample.row.verdicts += usize::from(spend.solved.is_some());
                sample.row.solved += usize::from(spend.solved == Some(Solved::Yes));
            }
        }
    });
    let mut days = BTreeMap::<String, Tally>::new();
    for (time, tally) in quarters {
        *days
            .entry(time.map_or_else(|| "unknown".to_owned(), |time| format::local(time, zone, "%Y-%m-%d")))
            .or_default() += tally;
    }
    let named = |(name, tally): (String, Tally)| Named { name, sum: tally.into() };
    let [by_project, by_model, by_agent] = groups.map(|group| {
        let mut sums: Vec<_> = group.into_iter().collect();
        sums.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.nanodollars));
        sums.into_iter().map(named).collect()
    });
    let by_effort = samples.into_iter().map(|((.., effort), sample)| sample.into_row(effort)).collect();
    let (sessions, mods_cost_usd) = (catalog.cards.len(), spend.values().fold(0.0, |sum, spend| sum + spend.cost_usd));
    Stats {
        sessions,
        total: total.into(),
        mods_cost_usd,
        by_day: days.into_iter().map(named).collect(),
        by_project,
        by_model,
        by_agent,
        by_effort,
    }
}

/// The output and cost that each response has been counted with.
type Counted = foldhash::HashMap<u64, (u64, u64)>;

/// All of a response the first time. Of a copy, only the output that the first file never recorded.
fn new_part(counted: &mut Counted, response: &Response) -> Option<Tally> {
    let own = (response.tally.usage.output, response.tally.nanodollars);
    let Some(known) = counted.get_mut(&response.key) else {
        counted.insert(response.key, own);
        return Some(response.tally);
    };
    let (output, nanodollars) = (own.0.checked_sub(known.0).filter(|more| *more > 0)?, own.1.saturating_sub(known.1));
    *known = own;
    Some(Tally { usage: Usage { output, ..Usage::default() }, nanodollars, ..Tally::default() })
}

impl Sample {
    fn into_row(self, effort: Option<String>) -> EffortRow {
        let mut sum = Tally::default();
        self.tallies.iter().for_each(|tally| sum += *tally);
        let costs = self.tallies.iter().filter(|tally| tally.unpriced == 0).map(|tally| tally.nanodollars);
        EffortRow {
            effort,
            turns: self.tallies.len(),
            median_ms: median(self.durations).map(|median| median as Millis),
            median_tokens: median(self.tallies.iter().map(|tally| tally.usage.fresh()).collect())
                .map(|median| median as u64),
            median_cost_usd: median(costs.collect()).map(|median| median / 1e9),
            sum: sum.into(),
            ..self.row
        }
    }
}
