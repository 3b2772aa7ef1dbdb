//! Tokens and cost over all sessions. A response that a resume or a fork copied into another file counts once.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::tz::TimeZone;
use serde::Serialize;

use super::catalog::Catalog;
use super::ledger::{Ledger, Response, TurnFacts};
use super::marks::{self, Marks, Suggestion};
use crate::api::log::{Direction, Solved, TurnSpend};
use crate::sys::clock::{MINUTE, Millis};
use crate::sys::config::Effort;
use crate::sys::level::Level;
use crate::sys::paths;
use crate::sys::paths::project_folder;
use crate::sys::text::format;
use crate::sys::usage::{Tally, Usage};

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
    /// Set by `with_suggestion`.
    pub effort_suggestion: Option<Suggestion>,
    /// By the finding's kind, or `verdict`.
    pub marked_wrong: BTreeMap<String, usize>,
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
    /// Turns that the person marked so.
    pub too_low: usize,
    pub too_high: usize,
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

impl Stats {
    pub fn with_suggestion(self, config: &Effort) -> Self {
        let marks: Vec<Marks> = self.by_effort.iter().filter_map(EffortRow::marks).collect();
        Self { effort_suggestion: marks::suggest(&marks, config), ..self }
    }

    /// The lines that stand under the effort table. There are none without marks.
    pub fn marks_in_words(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for row in self.by_effort.iter().filter(|row| row.too_low + row.too_high > 0) {
            let effort = row.effort.as_deref().unwrap_or("unknown");
            lines.push(format!("Marked at {effort}: {} too low, {} too high", row.too_low, row.too_high));
        }
        if let Some(Suggestion { setting, level }) = self.effort_suggestion {
            lines.push(format!("Your marks lean one way: try {setting} = \"{level}\" under [effort]."));
        }
        if !self.marked_wrong.is_empty() {
            let counts: Vec<String> =
                self.marked_wrong.iter().map(|(kind, count)| format!("{count} {}", kind.replace('_', " "))).collect();
            lines.push(format!("Marked as wrong: {}", counts.join(", ")));
        }
        lines
    }
}

impl EffortRow {
    fn marks(&self) -> Option<Marks> {
        Some(Marks { level: self.effort.as_deref()?.parse().ok()?, too_low: self.too_low, too_high: self.too_high })
    }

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
    let mut sums = Sums::default();
    sums.counted.reserve(catalog.cards.iter().map(|card| card.summary.total.responses as usize).sum());
    catalog.ledgers(|card, ledger| {
        let mut project = card.summary.cwd.as_deref().map_or("unknown", project_folder).to_owned();
        // Windows gives a drive in either case, and takes either slash.
        if project.get(1..2) == Some(":") {
            project = paths::absolute(&project, None).replace('/', "\\");
        }
        sums.add_session(&project, ledger, spend);
    });
    let mut days = Group::new();
    for (time, tally) in sums.quarters {
        let day = time.map_or_else(|| "unknown".to_owned(), |time| format::local(time, zone, "%Y-%m-%d"));
        *days.entry(day).or_default() += tally;
    }
    let mut marked_wrong = BTreeMap::new();
    for kind in spend.values().flat_map(|spend| &spend.wrong) {
        *marked_wrong.entry(kind.clone()).or_default() += 1;
    }
    // A session that entered a worktree has a file in two folders.
    let ids: HashSet<&str> = catalog.cards.iter().map(|card| card.id.as_str()).collect();
    Stats {
        sessions: ids.len(),
        total: sums.total.into(),
        mods_cost_usd: spend.values().fold(0.0, |sum, spend| sum + spend.cost_usd),
        effort_suggestion: None,
        marked_wrong,
        by_day: days.into_iter().map(named).collect(),
        by_project: dearest_first(sums.projects),
        by_model: dearest_first(sums.models),
        by_agent: dearest_first(sums.agents),
        by_effort: sums.efforts.into_iter().map(|(effort, sample)| sample.into_row(effort.name)).collect(),
    }
}

type Group = BTreeMap<String, Tally>;

/// Sorts the levels from low to high, and after them whatever is no level.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EffortKey {
    is_unknown: bool,
    level: Option<Level>,
    name: Option<String>,
}

#[derive(Default)]
struct Sums {
    counted: Counted,
    total: Tally,
    /// Every zone's offset is a multiple of a quarter of an hour.
    quarters: foldhash::HashMap<Option<Millis>, Tally>,
    projects: Group,
    models: Group,
    agents: Group,
    efforts: BTreeMap<EffortKey, Sample>,
}

impl Sums {
    fn add_session(&mut self, project: &str, ledger: &Ledger, spend: &HashMap<String, TurnSpend>) {
        let mut models = vec![Tally::default(); ledger.names.len()];
        let mut agents = models.clone();
        let mut turns = vec![Tally::default(); ledger.turns.len()];
        let mut own = Tally::default();
        for response in &ledger.responses {
            let Some(tally) = new_part(&mut self.counted, response) else { continue };
            let quarter = response.time.map(|time| time - time.rem_euclid(15 * MINUTE));
            *self.quarters.entry(quarter).or_default() += tally;
            own += tally;
            let turn = response.turn.and_then(|turn| turns.get_mut(turn));
            for sum in [models.get_mut(response.model), agents.get_mut(response.agent), turn].into_iter().flatten() {
                *sum += tally;
            }
        }
        self.total += own;
        add_to(&mut self.projects, project, own);
        for (index, name) in ledger.names.iter().enumerate() {
            add_to(&mut self.models, name, models[index]);
            add_to(&mut self.agents, name, agents[index]);
        }
        for (turn, tally) in ledger.turns.iter().zip(turns).filter(|(_, tally)| tally.responses > 0) {
            self.add_turn(turn, tally, spend);
        }
    }

    fn add_turn(&mut self, turn: &TurnFacts, tally: Tally, spend: &HashMap<String, TurnSpend>) {
        let level = turn.effort.as_deref().and_then(|word| word.parse().ok());
        let key = EffortKey { is_unknown: level.is_none(), level, name: turn.effort.clone() };
        let sample = self.efforts.entry(key).or_default();
        sample.durations.extend(turn.duration);
        sample.tallies.push(tally);
        if let Some(spend) = turn.prompt_id.as_ref().and_then(|id| spend.get(id)) {
            sample.row.mods_cost_usd += spend.cost_usd;
            sample.row.too_low += usize::from(spend.effort_mark == Some(Direction::TooLow));
            sample.row.too_high += usize::from(spend.effort_mark == Some(Direction::TooHigh));
            sample.row.verdicts += usize::from(spend.solved.is_some());
            sample.row.solved += usize::from(spend.solved == Some(Solved::Yes));
        }
    }
}

fn add_to(group: &mut Group, name: &str, tally: Tally) {
    if tally != Tally::default() {
        *group.entry(name.to_owned()).or_default() += tally;
    }
}

fn named((name, tally): (String, Tally)) -> Named {
    Named { name, sum: tally.into() }
}

fn dearest_first(group: Group) -> Vec<Named> {
    let mut sums: Vec<_> = group.into_iter().collect();
    sums.sort_by_key(|(_, tally)| std::cmp::Reverse(tally.nanodollars));
    sums.into_iter().map(named).collect()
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
        for tally in &self.tallies {
            sum += *tally;
        }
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
