//! Traces each notification turn back to the typed turn that started what reports.

use std::sync::Arc;

use foldhash::HashMap;

use super::ledger::Owner;
use super::summary::{Agent, Turn};
use super::thread::MAIN;
use crate::session::event::{Origin, TaskEnded};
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

    pub fn reported(&mut self, report: &TaskEnded<'_>, turn: u32) {
        let report = Report { task_id: report.task_id.to_owned(), call: report.call_id.map(fingerprint) };
        self.reports.entry(turn).or_insert(report);
    }

    /// `turns` are the main conversation's, without compactions. `agent_of` gives the agent of a thread.
    pub fn mark<'a>(&self, turns: &mut [Arc<Turn>], agents: &[Agent], agent_of: impl Fn(u32) -> Option<&'a Agent>) {
        for index in 0..turns.len() {
            if turns[index].origin != Origin::Notification {
                continue;
            }
            let Some(report) = self.reports.get(&(index as u32)) else { continue };
            let mut ids = report.call.into_iter().chain([fingerprint(&report.task_id)]);
            let started_in = match ids.find_map(|id| self.starters.get(&id)) {
                Some(starter) if starter.thread as usize == MAIN => Some(turns[starter.turn as usize].at),
                Some(starter) => agent_of(starter.thread).and_then(|agent| agent.turn),
                None => agents.iter().find(|it| it.id.as_deref() == Some(&report.task_id)).and_then(|it| it.turn),
            };
            let earlier = &turns[..index];
            let Some(Ok(found)) = started_in.map(|at| earlier.binary_search_by_key(&at, |turn| turn.at)) else {
                continue;
            };
            let starter = &earlier[found];
            let cause = if starter.origin == Origin::Notification { starter.cause } else { Some(starter.at) };
            Arc::make_mut(&mut turns[index]).cause = cause;
            if let Some(Ok(first)) = cause.map(|at| turns.binary_search_by_key(&at, |turn| turn.at)) {
                Arc::make_mut(&mut turns[first]).reports += 1;
            }
        }
    }
}
