//! What is new in a file since it was marked as reviewed.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::marks::Mark;
use crate::session::call::HunkLine;
use crate::session::changes::align;
use crate::session::changes::patch::likeness;
use crate::session::changes::{ChangedFile, Edit};
use crate::session::reading::body::Change;
use crate::session::reading::diff::{DiffHunk, TextDiff};
use crate::worktree::{Sighting, Store, is_binary};

const CONTEXT: usize = 3;

/// `None` where either side has no lines to be had, or the same ones.
pub fn diff(checkpoints: &Path, file: &ChangedFile, mark: Mark, now: &Sighting) -> Option<TextDiff> {
    let old = match mark.version {
        Some(version) => Store::open(checkpoints).ok()??.content(version.content).ok()??,
        None => Vec::new(),
    };
    let new: &[u8] = if now.version.is_some() { now.bytes.as_deref()? } else { &[] };
    if is_binary(&old) || is_binary(new) {
        return None;
    }
    let change = Change::between(&file.path, &String::from_utf8_lossy(&old), &String::from_utf8_lossy(new), CONTEXT);
    let makers = makers(file, mark);
    let maker = |line: &HunkLine| match line {
        HunkLine::Added(text) => makers.get(&(true, likeness(text)))?.cloned(),
        HunkLine::Removed(text) => makers.get(&(false, likeness(text)))?.cloned(),
        HunkLine::Same(_) | HunkLine::NoNewline => None,
    };
    let mut hunks = Vec::new();
    for hunk in change.hunks {
        hunks.push(DiffHunk { edits: hunk.lines.iter().map(maker).collect(), hunk, is_numbered: true, chain: 0 });
    }
    (!hunks.is_empty()).then_some(TextDiff { hunks, is_exact: true, is_executable: None })
}

/// For each line that was added, or else removed, since the mark, the last edit that did so. `None` where several
/// authors did.
fn makers(file: &ChangedFile, mark: Mark) -> HashMap<(bool, u32), Option<&Arc<Edit>>> {
    let mut makers = HashMap::new();
    for edit in file.edits.iter().filter(|edit| edit.time > Some(mark.time)) {
        for line in edit.patch.lines.iter().filter(|line| line.mark != align::Mark::Same) {
            let maker = makers.entry((line.mark == align::Mark::Added, line.likeness)).or_insert(Some(edit));
            *maker = maker.filter(|earlier| earlier.author == edit.author).and(Some(edit));
        }
    }
    makers
}
