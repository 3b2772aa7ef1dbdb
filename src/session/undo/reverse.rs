//! One file as it would be without some of its steps.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use crate::session::changes::Step;
use crate::session::changes::lineage::{Cell, Lineage};
use crate::session::changes::pieces::Pieces;
use crate::session::reading::checkpoints::{Versions, pieces};
use crate::worktree::restore::Replacement;
use crate::worktree::{Checkpoint, FileKind, Sighting, Store};

pub enum Reversed {
    Unchanged,
    To(Box<Replacement>),
    /// Later work stands on it. Each has the lines, where it is about lines, and its step. A step past the last is what
    /// has changed since that.
    Conflicts(Vec<(Option<Range<usize>>, usize)>),
    NotKept,
}

/// The lines of one hunk, each by the version and the place that it comes from.
pub type Chosen = HashSet<(usize, usize)>;

/// `is_undone` has an entry for each step.
pub fn reverse(
    store: &Store,
    path: &str,
    steps: &[Arc<Step>],
    is_undone: &[bool],
    chosen: Option<&Chosen>,
) -> anyhow::Result<Reversed> {
    let now = Sighting::take(path);
    let present = Pieces::new(now.version, now.bytes.clone());
    let mut steps = steps.to_vec();
    let last = steps.last().and_then(|step| step.after);
    if last != now.version {
        steps.push(Arc::new(Step::between(&Arc::new(Checkpoint::default()), &pieces(store, last)?, &present)));
    }
    let lineage = Lineage::of(&steps);
    if lineage.is_broken {
        return Ok(Reversed::NotKept);
    }
    let is_meant = |step: usize| is_undone.get(step) == Some(&true);
    let is_chosen = |cell: &Cell| chosen.is_none_or(|chosen| chosen.contains(&(cell.version, cell.line)));
    let stays = |cell: &&Cell| cell.is_there_without(|step| is_meant(step) && is_chosen(cell));
    let kept: Vec<&Cell> = lineage.cells.iter().filter(stays).collect();
    // A hunk takes the file along only if it is all of the file.
    let takes_file = chosen.is_none() || kept.is_empty() || now.version.is_none();
    let flag = |cell: &Cell| cell.is_there_without(|step| is_meant(step) && takes_file);
    let exists = flag(&lineage.exists);

    let conflicts = lineage.conflicts(|at, step| is_meant(step) && is_chosen(&lineage.cells[at]));
    if !conflicts.is_empty() {
        return Ok(Reversed::Conflicts(conflicts.into_iter().map(|it| (Some(it.lines), it.step)).collect()));
    }
    // Either others have written in a file that is to go, or have removed one that is to get lines back.
    if let Some(left) = kept.iter().find(|_| !exists) {
        let removal = lineage.exists.events.last().filter(|_| now.version.is_none());
        let step = removal.or(left.events.last()).map_or(steps.len(), |event| event.step);
        return Ok(Reversed::Conflicts(vec![(None, step)]));
    }
    let made_anew = lineage
        .exists
        .events
        .windows(2)
        .find(|pair| !pair[0].is_arrival && is_meant(pair[0].step) && !is_meant(pair[1].step));
    if let Some(pair) = made_anew.filter(|_| kept.iter().any(|cell| !cell.is_there())) {
        return Ok(Reversed::Conflicts(vec![(None, pair[1].step)]));
    }

    let mut then = Sighting::default();
    if exists {
        let mut versions = Versions::new(store, &steps);
        versions.supply(steps.len(), present.clone());
        let Some(bytes) = join(&kept, &mut versions)? else {
            let is_as_it_is = kept.iter().all(|cell| cell.is_there()) && now.version.is_some();
            return Ok(if is_as_it_is { Reversed::Unchanged } else { Reversed::NotKept });
        };
        let kind = match (flag(&lineage.is_link), flag(&lineage.is_executable)) {
            (true, _) => FileKind::Link,
            (false, true) => FileKind::Executable,
            (false, false) => FileKind::Plain,
        };
        then = Sighting::of_bytes(kind, bytes.into());
        let known = [now.version].into_iter().chain(steps.iter().rev().map(|step| step.before)).flatten();
        let permissions =
            known.filter(|version| version.kind != FileKind::Link).find_map(|version| version.permissions);
        if let Some(version) = &mut then.version {
            version.permissions = permissions;
        }
    }
    Ok(match then.version == now.version {
        true => Reversed::Unchanged,
        // What cannot be kept could not come back by a redo.
        false if !present.is_kept() => Reversed::NotKept,
        false => Reversed::To(Box::new(Replacement { path: path.to_owned(), now, then })),
    })
}

/// `None` where a line was not kept.
fn join(cells: &[&Cell], versions: &mut Versions<'_>) -> anyhow::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    for cell in cells {
        for line in cell.line..cell.line + cell.count {
            let Some(text) = versions.line(cell.version, line)? else { return Ok(None) };
            // What was once the last line may have no end.
            if bytes.last().is_some_and(|last| *last != b'\n') {
                bytes.extend(if text.ends_with(b"\r\n") { &b"\r\n"[..] } else { b"\n" });
            }
            bytes.extend(text);
        }
    }
    Ok(Some(bytes))
}
