//! Which agents edited a file while another author was at work on it.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::cast::Cast;
use crate::session::turns::summary::Agent;
use crate::sys::clock::Millis;

/// When one thread edited the file, ascending.
pub type Times = Vec<Option<Millis>>;

/// The threads of the agents that ran while another author of the file was at work.
pub fn threads(by_thread: &[(u32, Times)], cast: &Cast<'_>) -> HashSet<u32> {
    let mut agents = Vec::new();
    let mut others = Vec::new();
    for &(thread, ref times) in by_thread {
        match cast.agent(thread) {
            Some(agent) => agents.push(Editor { thread, agent, times }),
            None => others.push(times),
        }
    }
    agents.sort_by_key(|editor| editor.agent.work.started);
    let mut overlapping = HashSet::default();
    // Only agents that run at the same time are compared, since a file may have thousands of authors.
    let mut running: Vec<&Editor<'_>> = Vec::new();
    for editor in &agents {
        running.retain(|earlier| earlier.agent.work.last >= editor.agent.work.started);
        for earlier in &running {
            if earlier.is_crossed_by(editor) {
                overlapping.insert(earlier.thread);
            }
            if editor.is_crossed_by(earlier) {
                overlapping.insert(editor.thread);
            }
        }
        if others.iter().any(|times| edits_during(times, editor.agent)) {
            overlapping.insert(editor.thread);
        }
        running.push(editor);
    }
    overlapping
}

/// An agent, with its edits of one file.
struct Editor<'a> {
    thread: u32,
    agent: &'a Agent,
    times: &'a Times,
}

impl Editor<'_> {
    fn is_crossed_by(&self, other: &Self) -> bool {
        let ours = &self.agent.work;
        let theirs = &other.agent.work;
        match other.agent.depth.cmp(&self.agent.depth) {
            Ordering::Equal => theirs.started < ours.last && ours.started < theirs.last,
            // One of the two may only be waiting for the other, so here it takes an edit.
            Ordering::Greater => edits_during(self.times, other.agent),
            Ordering::Less => edits_during(other.times, self.agent),
        }
    }
}

fn edits_during(times: &Times, agent: &Agent) -> bool {
    let first_after_start = times.partition_point(|time| *time <= agent.work.started);
    times.get(first_after_start).is_some_and(|time| *time < agent.work.last)
}
