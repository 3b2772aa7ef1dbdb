//! Keeps a fold up with a session's checkpoints, and fetches the contents that they name.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use crate::session::changes::Step;
use crate::session::changes::align::Mark;
use crate::session::changes::patch::Patch;
use crate::session::changes::pieces::Pieces;
use crate::session::fold::Fold;
use crate::worktree::{Cause, Checkpoint, FileChange, Store, Version};

pub(in crate::session) struct Checkpoints {
    pub folder: Arc<Path>,
    last_read: i64,
    /// Of the store's file, once there is one.
    inode: Option<u64>,
    last_versions: HashMap<String, Option<Version>>,
}

impl Checkpoints {
    pub fn new(folder: Arc<Path>) -> Self {
        Self { folder, last_read: 0, inode: None, last_versions: HashMap::new() }
    }

    /// The store has been removed, so what was read of it no longer stands.
    pub fn is_outdated(&self) -> bool {
        self.inode.is_some() && self.inode != self.present_inode()
    }

    fn present_inode(&self) -> Option<u64> {
        Some(Store::file(&self.folder).metadata().ok()?.ino())
    }

    pub fn read(&mut self, fold: &mut Fold) -> anyhow::Result<()> {
        let Some(store) = Store::open(&self.folder)? else { return Ok(()) };
        self.inode = self.present_inode();
        for mut checkpoint in store.after(self.last_read)? {
            self.last_read = checkpoint.id;
            let files = std::mem::take(&mut checkpoint.files);
            let checkpoint = Arc::new(checkpoint);
            fold.take_checkpoint(&self.folder, &checkpoint);
            for change in files {
                // Nobody was looking when the file came to be as this change found it.
                if let Some(last) =
                    self.last_versions.insert(change.path.clone(), change.after).filter(|last| *last != change.before)
                {
                    let unseen =
                        Arc::new(Checkpoint { cause: Cause::Outside, time: checkpoint.time, ..Checkpoint::default() });
                    fold.take_step(
                        &change.path,
                        step(&store, &unseen, &FileChange::new(&change.path, last, change.before))?,
                    );
                }
                fold.take_step(&change.path, step(&store, &checkpoint, &change)?);
            }
        }
        Ok(())
    }
}

pub(in crate::session) fn pieces(store: &Store, version: Option<Version>) -> anyhow::Result<Pieces> {
    let bytes = version.map(|version| store.content(version.content)).transpose()?.flatten();
    Ok(Pieces::new(version, bytes.map(Arc::from)))
}

fn step(store: &Store, checkpoint: &Arc<Checkpoint>, change: &FileChange) -> anyhow::Result<Step> {
    let step = Step::between(checkpoint, &pieces(store, change.before)?, &pieces(store, change.after)?);
    Ok(Step { is_reset: change.is_reset, is_wipe: change.is_wipe, ..step })
}

/// Each file that a call may have changed, with the lines that it added. `None` where the call has no checkpoint.
pub fn added_lines(folder: &Path, call_id: &str) -> anyhow::Result<Option<Vec<(String, String)>>> {
    let Some(store) = Store::open(folder)? else { return Ok(None) };
    let checkpoints = store.of_call(call_id)?;
    if checkpoints.iter().all(|checkpoint| checkpoint.gap.is_some()) {
        return Ok(None);
    }
    let mut files = Vec::new();
    for change in checkpoints.iter().flat_map(|checkpoint| &checkpoint.files).filter(|change| !change.is_reset) {
        let patch = Patch::of_versions(&pieces(&store, change.before)?, &pieces(&store, change.after)?);
        let added = patch.lines.iter().zip(&patch.texts).filter(|(line, _)| line.mark == Mark::Added);
        let lines: Vec<&str> = added.map(|(_, text)| text.trim_end_matches(['\r', '\n'])).collect();
        files.push((change.path.clone(), lines.join("\n")));
    }
    Ok(Some(files))
}

/// The versions of one file, each read when a line of it is first wanted.
pub(in crate::session) struct Versions<'a> {
    store: &'a Store,
    steps: &'a [Arc<Step>],
    read: HashMap<usize, Pieces>,
}

impl<'a> Versions<'a> {
    pub fn new(store: &'a Store, steps: &'a [Arc<Step>]) -> Self {
        Self { store, steps, read: HashMap::new() }
    }

    /// For a version that is not in the store.
    pub fn supply(&mut self, version: usize, pieces: Pieces) {
        self.read.insert(version, pieces);
    }

    /// A line of the file after so many steps. `None` where that was not kept.
    pub fn line(&mut self, version: usize, line: usize) -> anyhow::Result<Option<&[u8]>> {
        if !self.read.contains_key(&version) {
            let wanted = version.checked_sub(1).map_or(self.steps[0].before, |step| self.steps[step].after);
            self.read.insert(version, pieces(self.store, wanted)?);
        }
        Ok(self.read[&version].get(line))
    }
}
