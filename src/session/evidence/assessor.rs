//! Gives the turns of a session their evidence.
//!
//! A session is asked for after each line that it gains, so work is weighed again only when something of it has changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::backing::{Backing, Standing};
use super::collector::Collector;
use super::step::Deed;
use super::weigh::{Part, Placed, Work, failure_in_words, weigh};
use crate::session::call::AgentStatus;
use crate::session::turns::findings::{Evidence, Finding, FindingKind, StandingFailure};
use crate::session::turns::summary::{Agent, Outcome, Turn};
use crate::session::turns::thread::MAIN;

#[derive(Default)]
pub struct Assessor {
    /// By the index of the typed turn.
    weighed: HashMap<usize, Box<Kept>>,
    failures: Arc<[StandingFailure]>,
}

/// A failure is forgotten after this many pieces of work.
const REMEMBERED: usize = 100;

struct Kept {
    inputs: Inputs,
    evidence: Vec<Arc<Evidence>>,
    backing: Backing,
}

/// All that the evidence of one piece of work depends on.
#[derive(Default, PartialEq)]
struct Inputs {
    turns: Vec<TurnInput>,
    threads: Vec<ThreadInput>,
    has_running_agent: bool,
    has_unseen_agent: bool,
    backing: Backing,
    folder: Option<Arc<str>>,
}

#[derive(PartialEq)]
struct TurnInput {
    index: usize,
    outcome: Outcome,
}

#[derive(PartialEq)]
struct ThreadInput {
    notes: (u32, u32),
    revision: u64,
    /// Its turn's place among `Inputs::turns`.
    turn: usize,
    agent: Option<u64>,
}

/// Who took part in a session.
pub struct Parties<'a> {
    pub agents: &'a [Agent],
    /// The agent of each thread.
    pub by_thread: Vec<Option<&'a Agent>>,
    pub folder: Option<&'a str>,
}

impl Assessor {
    /// `turns` are the main conversation's, with their causes and without compactions. Returns the failures that stand.
    pub fn tell(
        &mut self,
        collector: &Collector,
        turns: &mut [Arc<Turn>],
        parties: &Parties<'_>,
    ) -> Arc<[StandingFailure]> {
        let mut firsts = Vec::new();
        let mut has_changed = false;
        let mut backing = Backing::default();
        for (first, mut inputs) in gather(collector, turns, parties) {
            inputs.backing = backing;
            let kept = match self.weighed.remove(&first) {
                Some(kept) if kept.inputs == inputs => kept,
                _ => {
                    has_changed = true;
                    Box::new(weigh_anew(inputs, collector, turns))
                }
            };
            firsts.push(first);
            backing = kept.backing;
            for (input, evidence) in kept.inputs.turns.iter().zip(&kept.evidence) {
                let turn = &mut turns[input.index];
                let evidence = if turn.work.tools > 0 { Some(evidence.clone()) } else { None };
                let notes = collector.notes.get(&(MAIN as u32, input.index as u32));
                let question = notes.filter(|_| input.outcome == Outcome::Done).and_then(|it| it.said.question.clone());
                if turn.evidence != evidence || turn.question != question {
                    let turn = Arc::make_mut(turn);
                    turn.evidence = evidence;
                    turn.question = question;
                }
            }
            self.weighed.insert(first, kept);
        }
        if has_changed {
            let recent = firsts.iter().rev().take(REMEMBERED).rev().map(|first| &self.weighed[first].inputs);
            self.failures = standing_failures(recent, collector, turns).into();
        }
        self.failures.clone()
    }
}

/// A failure of work that is under way is left out: it is being worked on.
fn standing_failures<'a>(
    pieces: impl Iterator<Item = &'a Inputs>,
    collector: &Collector,
    turns: &[Arc<Turn>],
) -> Vec<StandingFailure> {
    let mut placed = Vec::new();
    for inputs in pieces {
        for thread in &inputs.threads {
            let steps = collector.notes[&thread.notes].steps.iter();
            let bearing = steps.filter(|step| matches!(step.deed, Deed::Checked { .. } | Deed::Settled(_)));
            placed.extend(bearing.map(|step| (step, thread, inputs)));
        }
    }
    placed.sort_by_key(|(step, ..)| step.time);
    let steps: Vec<_> = placed.iter().map(|(step, ..)| *step).collect();
    let mut failures: Vec<StandingFailure> = Vec::new();
    for latest in Standing::failures_after(&steps) {
        let (step, thread, inputs) = placed[latest.step];
        let is_told = failures.last().is_some_and(|last| last.finding.call_id == step.call_id);
        if is_told || inputs.is_running() {
            continue;
        }
        let finding = Finding {
            kind: FindingKind::CheckFailed,
            is_grave: true,
            call_id: step.call_id.clone(),
            agent: thread.agent,
            text: failure_in_words(latest.run).into(),
            path: None,
            line: None,
        };
        let turn_at = turns[inputs.turns[thread.turn].index].at;
        failures.push(StandingFailure { finding, command: latest.run.command.clone(), time: step.time, turn_at });
    }
    failures
}

impl Inputs {
    fn is_running(&self) -> bool {
        self.has_running_agent || self.turns.iter().any(|turn| turn.outcome == Outcome::Running)
    }
}

/// By the index of the typed turn.
fn gather(collector: &Collector, turns: &[Arc<Turn>], parties: &Parties<'_>) -> BTreeMap<usize, Inputs> {
    let index_of = |at: u64| turns.binary_search_by_key(&at, |turn| turn.at).ok();
    let first_of = |index: usize| turns[index].cause.and_then(index_of).unwrap_or(index);
    let folder: Option<Arc<str>> = parties.folder.map(Arc::from);
    let mut all: BTreeMap<usize, Inputs> = BTreeMap::new();
    let mut places = Vec::new();
    for (index, turn) in turns.iter().enumerate() {
        let inputs = all.entry(first_of(index)).or_insert_with(|| Inputs {
            // Most work is one turn of one thread.
            turns: Vec::with_capacity(1),
            threads: Vec::with_capacity(1),
            folder: folder.clone(),
            ..Inputs::default()
        });
        places.push(inputs.turns.len());
        inputs.turns.push(TurnInput { index, outcome: turn.work.outcome });
    }
    for agent in parties.agents {
        if let Some(inputs) = agent.turn.and_then(index_of).and_then(|index| all.get_mut(&first_of(index))) {
            inputs.has_running_agent |= agent.status == AgentStatus::Running;
            let only_reads = matches!(agent.kind.as_deref(), Some("Explore" | "Plan"));
            inputs.has_unseen_agent |= agent.source.is_none() && !only_reads;
        }
    }

    let mut add = |notes: (u32, u32), index: usize, agent: Option<u64>| {
        if let Some(known) = collector.notes.get(&notes)
            && let Some(inputs) = all.get_mut(&first_of(index))
        {
            inputs.threads.push(ThreadInput { notes, revision: known.revision, turn: places[index], agent });
        }
    };
    for index in 0..turns.len() {
        add((MAIN as u32, index as u32), index, None);
    }
    for (thread, agent) in parties.by_thread.iter().enumerate() {
        if let Some(agent) = agent
            && let Some(index) = agent.turn.and_then(index_of)
        {
            add((thread as u32, 0), index, Some(agent.key));
        }
    }
    all
}

fn weigh_anew(mut inputs: Inputs, collector: &Collector, turns: &[Arc<Turn>]) -> Kept {
    inputs.turns.shrink_to_fit();
    inputs.threads.shrink_to_fit();
    let mut steps = Vec::new();
    for thread in &inputs.threads {
        let placed = |step| Placed { step, turn: thread.turn, agent: thread.agent };
        steps.extend(collector.notes[&thread.notes].steps.iter().map(placed));
    }
    steps.sort_by_key(|placed| placed.step.time);
    let part = |(place, input): (usize, &TurnInput)| {
        // After other work, a reply may be about that.
        let follows_at_once = input.index == inputs.turns[0].index + place;
        let notes = collector.notes.get(&(MAIN as u32, input.index as u32));
        Part {
            said: if input.outcome == Outcome::Done && follows_at_once { notes.map(|notes| &notes.said) } else { None },
            ended: turns[input.index].work.last,
        }
    };
    let work = Work {
        steps,
        turns: inputs.turns.iter().enumerate().map(part).collect(),
        is_running: inputs.is_running(),
        has_unseen_agent: inputs.has_unseen_agent,
        folder: inputs.folder.as_deref(),
    };
    let weighed = weigh(&work, inputs.backing);
    Kept { evidence: weighed.evidence.into_iter().map(Arc::new).collect(), backing: weighed.backing, inputs }
}
