//! Every line that a file has had, in order, each with the steps that put it in and took it out.
//!
//! The file without some steps is then the lines that are there when those steps' events are passed over. That gives
//! both a scope's diff and its undo. Unlike a merge of three texts, it has no trouble with changes that only touch.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::align::Mark;
use super::patch::Patch;
use super::step::Step;
use crate::worktree::{Cause, ContentId, FileKind};

#[derive(Default)]
pub struct Lineage {
    pub cells: Vec<Cell>,
    /// The file's own properties come and go as lines do.
    pub exists: Cell,
    pub is_executable: Cell,
    pub is_link: Cell,
    /// A step did not fit the one before, so nothing here can be trusted.
    pub is_broken: bool,
    hunks: u32,
}

/// A line, or a run of first lines that no step has touched.
#[derive(Clone, Default)]
pub struct Cell {
    /// Where its text is: in the file after so many steps, at this line.
    pub version: usize,
    pub line: usize,
    pub count: usize,
    hash: u64,
    is_original: bool,
    /// Each time that it came or went.
    toggles: Vec<Event>,
    /// The same, without what was undone.
    pub events: Vec<Event>,
    /// It was put between two lines that this step wrote together.
    inside: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub step: usize,
    /// Lines that one replacement took out and put in share it.
    hunk: u32,
    pub is_arrival: bool,
}

/// Later work that stands on what is to be undone.
pub struct Conflict {
    /// From 1, in the file as it is now.
    pub lines: Range<usize>,
    pub step: usize,
}

/// One replacement within a patch.
struct Hunk {
    old_start: usize,
    new_start: usize,
    removed: Vec<u64>,
    added: Vec<u64>,
}

impl Cell {
    fn flag(is_original: bool) -> Self {
        Self { is_original, ..Self::default() }
    }

    pub fn is_there(&self) -> bool {
        self.toggles.last().map_or(self.is_original, |last| last.is_arrival)
    }

    fn was_there(&self, version: usize) -> bool {
        self.toggles.iter().rfind(|event| event.step < version).map_or(self.is_original, |event| event.is_arrival)
    }

    /// Whether it would be there had these steps not happened.
    pub fn is_there_without(&self, is_skipped: impl Fn(usize) -> bool) -> bool {
        let was_written = self.is_original || self.events.first().is_some_and(|first| !is_skipped(first.step));
        was_written && self.events.iter().rfind(|event| !is_skipped(event.step)).is_none_or(|event| event.is_arrival)
    }

    fn set(&mut self, is_there: bool, step: usize, hunk: u32) {
        if self.is_there() != is_there {
            self.toggles.push(Event { step, hunk, is_arrival: is_there });
        }
    }

    fn birth(&self) -> Option<Event> {
        self.toggles.first().copied().filter(|_| !self.is_original)
    }

    /// An undo strikes out the event that it takes back, so a line that a redo brings back has its author again.
    fn settle(&mut self, steps: &[Arc<Step>], undone: &HashSet<i64>) {
        let mut struck = Vec::new();
        for toggle in &self.toggles {
            match steps[toggle.step].cause() {
                Cause::Undo if let Some(event) = self.events.pop() => struck.push(event),
                Cause::Redo if let Some(event) = struck.pop() => self.events.push(event),
                _ => {
                    self.events.push(*toggle);
                    struck.clear();
                }
            }
        }
        if !self.is_there() && self.birth().is_some_and(|birth| undone.contains(&steps[birth.step].checkpoint.id)) {
            self.events.clear();
        }
    }
}

/// The checkpoints that have been undone, and not redone.
pub fn undone(steps: &[Arc<Step>]) -> HashSet<i64> {
    let mut undone = HashSet::new();
    for step in steps {
        match step.cause() {
            Cause::Redo => undone.retain(|id| !step.checkpoint.undone.contains(id)),
            _ => undone.extend(&step.checkpoint.undone),
        }
    }
    undone
}

impl Lineage {
    pub fn of(steps: &[Arc<Step>]) -> Self {
        let Some(first) = steps.first() else { return Self::default() };
        let kind = first.before.map(|version| version.kind);
        let start = Cell { count: first.old_length, is_original: true, ..Cell::default() };
        let mut lineage = Self {
            cells: Vec::from_iter(Some(start).filter(|start| start.count > 0)),
            exists: Cell::flag(kind.is_some()),
            is_executable: Cell::flag(kind == Some(FileKind::Executable)),
            is_link: Cell::flag(kind == Some(FileKind::Link)),
            ..Self::default()
        };
        let mut versions: HashMap<Option<ContentId>, usize> = HashMap::from([(first.before.map(|it| it.content), 0)]);
        for (index, step) in steps.iter().enumerate() {
            let content = step.after.map(|version| version.content);
            let earliest = *versions.entry(content).or_insert(index + 1);
            if earliest > index {
                lineage.apply(index, step);
            } else if content != step.before.map(|version| version.content) {
                lineage.go_back(index, earliest);
            }
            lineage.exists.set(step.after.is_some(), index, 0);
            if let Some(version) = step.after {
                lineage.is_executable.set(version.kind == FileKind::Executable, index, 0);
                lineage.is_link.set(version.kind == FileKind::Link, index, 0);
            }
        }
        let undone = undone(steps);
        let flags = [&mut lineage.exists, &mut lineage.is_executable, &mut lineage.is_link];
        for cell in lineage.cells.iter_mut().chain(flags) {
            cell.settle(steps, &undone);
        }
        lineage
    }

    /// The file is again as it once was: after a checkout, a `stash pop` or a rewind.
    fn go_back(&mut self, step: usize, version: usize) {
        for cell in &mut self.cells {
            self.hunks += 1;
            cell.set(cell.was_there(version), step, self.hunks);
        }
    }

    fn apply(&mut self, index: usize, step: &Step) {
        let length: usize = self.cells.iter().filter(|cell| cell.is_there()).map(|cell| cell.count).sum();
        self.is_broken |= length != step.old_length;
        let mut rest = std::mem::take(&mut self.cells);
        rest.reverse();
        let mut passed = 0;
        for hunk in hunks_of(&step.patch) {
            self.hunks += 1;
            self.take_lines(&mut rest, hunk.old_start.saturating_sub(passed));
            passed = hunk.old_start + hunk.removed.len();
            let gap_start = self.cells.len();
            for hash in &hunk.removed {
                if self.take_lines(&mut rest, 1)
                    && let Some(cell) = self.cells.last_mut()
                {
                    cell.hash = *hash;
                    cell.set(false, index, self.hunks);
                }
            }
            let place = self.cells.len();
            while let Some(gone) = rest.pop_if(|cell| !cell.is_there()) {
                self.cells.push(gone);
            }
            if !self.revive(gap_start, &hunk.added, index) {
                let above = gap_start.checked_sub(1).and_then(|above| self.cells[above].birth());
                let around = above.zip(rest.last().and_then(Cell::birth));
                let inside = around.filter(|(above, below)| above.hunk == below.hunk).map(|(above, _)| above.step);
                let toggles = vec![Event { step: index, hunk: self.hunks, is_arrival: true }];
                let born = Cell { version: index + 1, count: 1, toggles, inside, ..Cell::default() };
                let lines = hunk.added.iter().zip(hunk.new_start..);
                self.cells.splice(place..place, lines.map(|(&hash, line)| Cell { hash, line, ..born.clone() }));
            }
        }
        self.cells.extend(rest.into_iter().rev());
    }

    /// Moves cells over until so many lines that are there have passed. False if there are too few.
    fn take_lines(&mut self, rest: &mut Vec<Cell>, mut wanted: usize) -> bool {
        while wanted > 0 {
            let Some(mut cell) = rest.pop() else { return false };
            if cell.is_there() {
                if cell.count > wanted {
                    rest.push(Cell { line: cell.line + wanted, count: cell.count - wanted, ..cell.clone() });
                    cell.count = wanted;
                }
                wanted -= cell.count;
            }
            self.cells.push(cell);
        }
        true
    }

    /// If all the added lines once stood in this gap, they are those lines again, and keep their authors.
    fn revive(&mut self, gap_start: usize, added: &[u64], step: usize) -> bool {
        let gap = &mut self.cells[gap_start..];
        let went_in = |cell: &Cell| cell.toggles.last().map(|last| last.step).filter(|went| *went < step);
        let latest = gap.iter().filter_map(went_in).max();
        let kinds: [&dyn Fn(&Cell) -> bool; 3] = [&|cell| went_in(cell) == latest, &|cell| cell.is_original, &|_| true];
        let found = kinds.into_iter().find_map(|is_of_kind| {
            let mut gone = (0..gap.len()).filter(|at| went_in(&gap[*at]).is_some() && is_of_kind(&gap[*at]));
            added.iter().map(|hash| gone.find(|at| gap[*at].hash == *hash)).collect::<Option<Vec<usize>>>()
        });
        for at in found.iter().flatten() {
            gap[*at].set(true, step, self.hunks);
        }
        found.is_some()
    }

    /// The lines that others wrote in place of, or in the middle of, what is undone. `is_undone` is asked with a cell's
    /// place and a step.
    pub fn conflicts(&self, is_undone: impl Fn(usize, usize) -> bool) -> Vec<Conflict> {
        let mut removals = Vec::new();
        for (at, cell) in self.cells.iter().enumerate() {
            let pairs = cell.events.windows(2).filter(|pair| !pair[1].is_arrival && !is_undone(at, pair[1].step));
            removals.extend(pairs.map(|pair| (pair[1].hunk, pair[0], at)));
        }
        removals.sort_by_key(|(hunk, ..)| *hunk);
        let mut building_on_it = HashSet::new();
        for (hunk, arrival, at) in removals {
            if is_undone(at, arrival.step) || building_on_it.contains(&arrival.hunk) {
                building_on_it.insert(hunk);
            }
        }
        let mut conflicts: Vec<Conflict> = Vec::new();
        let mut line = 1;
        for (at, cell) in self.cells.iter().enumerate() {
            if let Some(birth) = cell.birth().filter(|_| cell.is_there_without(|step| is_undone(at, step)))
                && (building_on_it.contains(&birth.hunk) || cell.inside.is_some_and(|step| is_undone(at, step)))
            {
                match conflicts.last_mut() {
                    Some(last) if last.step == birth.step && last.lines.end >= line => last.lines.end = line + 1,
                    _ => conflicts.push(Conflict { lines: line..line + 1, step: birth.step }),
                }
            }
            line += if cell.is_there() { cell.count } else { 0 };
        }
        conflicts
    }
}

fn hunks_of(patch: &Patch) -> Vec<Hunk> {
    let mut hunks: Vec<Hunk> = Vec::new();
    let mut growth = 0_isize;
    for stretch in &patch.stretches {
        let mut old = stretch.start.unwrap_or(0) as usize;
        let lines = &patch.lines[stretch.first..][..stretch.length];
        for run in lines.chunk_by(|one, other| (one.mark == Mark::Same) == (other.mark == Mark::Same)) {
            let hashes = |mark| run.iter().filter(|line| line.mark == mark).map(|line| line.hash).collect::<Vec<_>>();
            let [removed, added] = [Mark::Removed, Mark::Added].map(hashes);
            let old_start = old;
            old += run.len() - added.len();
            if !removed.is_empty() || !added.is_empty() {
                let new_start = old_start.saturating_add_signed(growth);
                growth += added.len() as isize - removed.len() as isize;
                hunks.push(Hunk { old_start, new_start, removed, added });
            }
        }
    }
    hunks
}
