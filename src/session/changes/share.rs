//! A scope's share in a file whose every change has a checkpoint: the file with the scope's steps, against without.

use std::collections::BTreeSet;
use std::ops::Range;

use super::align::{self, Mark};
use super::lineage::{Cell, Lineage};
use super::{FileStatus, History, Lines, Scope};
use crate::worktree::Cause;

pub struct Share<'a> {
    history: &'a History,
    pub lineage: &'a Lineage,
    is_own: Vec<bool>,
    last_own: usize,
}

/// One line of the diff.
#[derive(Clone, Copy)]
pub struct Entry {
    pub mark: Mark,
    /// Its cell's place, and its own in that.
    pub cell: usize,
    pub offset: usize,
    /// The step that wrote or removed it.
    pub by: Option<usize>,
}

pub struct Summary {
    pub status: FileStatus,
    pub lines: Lines,
    /// The steps of which something still stands.
    pub steps: BTreeSet<usize>,
}

impl<'a> Share<'a> {
    pub fn new(history: &'a History, lineage: &'a Lineage, scope: Scope) -> Self {
        let is_own = history.edits.iter().map(|edit| edit.as_ref().is_some_and(|edit| edit.may_be_in(scope)));
        let is_own: Vec<bool> = is_own.collect();
        Self { history, lineage, last_own: is_own.iter().rposition(|own| *own).unwrap_or(0), is_own }
    }

    /// `None` for a line that is on neither side.
    ///
    /// A turn or an agent shows what it wrote even where a later one has changed that, and work stays listed when its
    /// branch is left. What was undone, reset or changed by the person is gone.
    fn mark(&self, cell: &Cell) -> Option<(Mark, Option<usize>)> {
        let by = cell.events.iter().map(|event| event.step).rfind(|step| self.is_own[*step]);
        let is_hidden = |index: usize| {
            let step = &self.history.steps[index];
            let is_later_edit = index > self.last_own && self.history.edits[index].is_some();
            (is_later_edit && !step.is_reset && !step.is_wipe) || (step.cause() == Cause::HeadMoved && by.is_some())
        };
        match (cell.is_there_without(|step| is_hidden(step) || self.is_own[step]), cell.is_there_without(is_hidden)) {
            (true, true) => Some((Mark::Same, None)),
            (true, false) => Some((Mark::Removed, by)),
            (false, true) => Some((Mark::Added, by)),
            (false, false) => None,
        }
    }

    /// `None` where nothing of it stands.
    pub fn summary(&self) -> Option<Summary> {
        let (existence, by) = self.mark(&self.lineage.exists)?;
        let mut summary =
            Summary { status: FileStatus::Modified, lines: Lines::default(), steps: by.into_iter().collect() };
        for (mark, by) in self.lineage.cells.iter().filter_map(|cell| self.mark(cell)) {
            summary.lines.added += u64::from(mark == Mark::Added);
            summary.lines.removed += u64::from(mark == Mark::Removed);
            summary.steps.extend(by);
        }
        summary.steps.extend(self.mode_change().map(|(_, by)| by));
        match existence {
            Mark::Added => summary.status = FileStatus::Added,
            Mark::Removed => summary.status = FileStatus::Deleted,
            Mark::Same => {}
        }
        if summary.steps.iter().any(|step| self.history.steps[*step].patch.is_binary) {
            summary.lines = Lines::default();
        }
        (!summary.steps.is_empty()).then_some(summary)
    }

    /// Whether it is executable now, and the step that changed that.
    pub fn mode_change(&self) -> Option<(bool, usize)> {
        let (mark, by) = self.mark(&self.lineage.is_executable)?;
        Some((mark == Mark::Added, by?))
    }

    /// Every line of either side, and which of them make each hunk.
    pub fn diff(&self) -> (Vec<Entry>, Vec<Range<usize>>) {
        let mut entries = Vec::new();
        for (place, cell) in self.lineage.cells.iter().enumerate() {
            if let Some((mark, by)) = self.mark(cell) {
                entries.extend((0..cell.count).map(|offset| Entry { mark, cell: place, offset, by }));
            }
        }
        for changed in entries.split_mut(|entry| entry.mark == Mark::Same) {
            changed.sort_by_key(|entry| entry.mark == Mark::Added);
        }
        let hunks = align::hunks(&align::steps(entries.iter().map(|entry| entry.mark)));
        (entries, hunks)
    }
}
