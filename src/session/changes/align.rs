//! Lines up two versions of a text, given as a hash for each line, and cuts the result into hunks.

use std::ops::Range;

use similar::{Algorithm, DiffOp};

/// Unchanged lines around a change.
const CONTEXT: usize = 3;
/// The search for the shortest diff is quadratic. With more lines in question than this, all of them count as changed.
const MOST_COMPARED: usize = 40_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Same,
    Removed,
    Added,
}

/// One line of a diff, with the number of lines of each version that come before it.
#[derive(Clone, Copy)]
pub struct Step {
    pub mark: Mark,
    pub old: usize,
    pub new: usize,
}

pub fn align(old: &[u64], new: &[u64]) -> Vec<Step> {
    let head = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    let mut marks = vec![Mark::Same; head];
    mark_middle(&old[head..old.len() - tail], &new[head..new.len() - tail], &mut marks);
    marks.resize(marks.len() + tail, Mark::Same);
    steps(marks)
}

pub fn steps(marks: impl IntoIterator<Item = Mark>) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut old = 0;
    let mut new = 0;
    for mark in marks {
        steps.push(Step { mark, old, new });
        old += usize::from(mark != Mark::Added);
        new += usize::from(mark != Mark::Removed);
    }
    steps
}

/// A line that only one version has cannot be kept, so it is left out of the search. That makes a rewrite cheap.
fn mark_middle(old: &[u64], new: &[u64], marks: &mut Vec<Mark>) {
    let old_places = places_shared(old, new);
    let new_places = places_shared(new, old);
    let mut old_done = 0;
    let mut new_done = 0;
    if !old_places.is_empty() && old_places.len() + new_places.len() <= MOST_COMPARED {
        let old_shared: Vec<u64> = old_places.iter().map(|place| old[*place]).collect();
        let new_shared: Vec<u64> = new_places.iter().map(|place| new[*place]).collect();
        for operation in similar::capture_diff_slices(Algorithm::Myers, &old_shared, &new_shared) {
            let DiffOp::Equal { old_index, new_index, len } = operation else { continue };
            for (old_place, new_place) in old_places[old_index..][..len].iter().zip(&new_places[new_index..]) {
                marks.resize(marks.len() + old_place - old_done, Mark::Removed);
                marks.resize(marks.len() + new_place - new_done, Mark::Added);
                marks.push(Mark::Same);
                old_done = old_place + 1;
                new_done = new_place + 1;
            }
        }
    }
    marks.resize(marks.len() + old.len() - old_done, Mark::Removed);
    marks.resize(marks.len() + new.len() - new_done, Mark::Added);
}

fn places_shared(lines: &[u64], other: &[u64]) -> Vec<usize> {
    let other: foldhash::HashSet<u64> = other.iter().copied().collect();
    (0..lines.len()).filter(|place| other.contains(&lines[*place])).collect()
}

/// The steps of each hunk.
pub fn hunks(steps: &[Step]) -> Vec<Range<usize>> {
    let mut hunks: Vec<Range<usize>> = Vec::new();
    for index in (0..steps.len()).filter(|index| steps[*index].mark != Mark::Same) {
        let around = index.saturating_sub(CONTEXT)..steps.len().min(index + 1 + CONTEXT);
        match hunks.last_mut() {
            Some(last) if around.start <= last.end => last.end = around.end,
            _ => hunks.push(around),
        }
    }
    hunks
}
