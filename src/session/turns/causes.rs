//! Traces each report from the background back to the turn that started what reports.

use std::sync::Arc;

use foldhash::HashMap;

use super::summary::{Agent, Turn};
use super::thread::{MAIN, Owner};
use crate::session::event::TaskEnded;
use crate::sys::text::fingerprint;

#[derive(Default)]
pub struct Causes {
    /// Who started work in the background, by the id of the call and by that of its task.
    starters: HashMap<u64, Owner>,
    /// The first report that each turn was given, by the turn's index.
    reports: HashMap<u32, Report>,
}

struct Report {
    task_id: String,
    call: Option<u64>,
}

impl Causes {
    pub fn started(&mut self, id: &str, starter: Owner) {
        self.starters.insert(fingerprint(id), starter);
    }

    /// Nothing will report on this call, and most of a session's calls are like it.
    pub fn left_nothing_running(&mut self, call_id: &str) {
        self.starters.remove(&fingerprint(call_id));
    }

    pub fn reported(&mut self, report: &TaskEnded<'_>, turn: u32) {
        let report = Report { task_id: report.task_id.to_owned(), call: report.call_id.map(fingerprint) };
        self.reports.entry(turn).or_insert(report);
    }

    /// `turns` are the main conversation's, without compactions. `by_thread` has the agent of each thread.
    pub fn mark(&self, turns: &mut [Arc<Turn>], agents: &[Agent], by_thread: &[Option<&Agent>]) {
        let index_of = |at: u64| turns.binary_search_by_key(&at, |turn| turn.at).ok();
        let mut causes: Vec<Option<usize>> = vec![None; turns.len()];
        let mut reports = vec![0; turns.len()];
        for (index, turn) in turns.iter().enumerate() {
            let Some(assumed) = turn.cause else { continue };
            let started_in = self.reports.get(&(index as u32)).and_then(|report| {
                let mut ids = report.call.into_iter().chain([fingerprint(&report.task_id)]);
                match ids.find_map(|id| self.starters.get(&id)) {
                    Some(starter) if starter.thread as usize == MAIN => Some(turns[starter.turn as usize].at),
                    Some(starter) => by_thread[starter.thread as usize]?.turn,
                    None => agents.iter().find(|it| it.id.as_deref() == Some(&report.task_id))?.turn,
                }
            });
            let Some(starter) = index_of(started_in.filter(|at| *at < turn.at).unwrap_or(assumed)) else { continue };
            let first = causes[starter].unwrap_or(starter);
            causes[index] = Some(first);
            reports[first] += 1;
        }
        for index in 0..turns.len() {
            let cause = causes[index].map(|first| turns[first].at);
            if (turns[index].cause, turns[index].reports) != (cause, reports[index]) {
                let number = turns[causes[index].unwrap_or(index)].number;
                let turn = Arc::make_mut(&mut turns[index]);
                (turn.number, turn.cause, turn.reports) = (number, cause, reports[index]);
            }
        }
    }
}
