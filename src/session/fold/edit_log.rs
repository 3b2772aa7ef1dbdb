//! Every edit that was recorded, by file, and the `Changes` that follow from them.
//!
//! The changes are asked for after each line that a session gains, so a row is worked out again only when its edits differ.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::cast::Cast;
use super::file_log::{FileLog, Setting};
use crate::session::changes::patch::Patch;
use crate::session::changes::{Author, Candidate, Changes, Edit, Gap, History, Record, Step, Wipe, lineage};
use crate::session::turns::thread::{Owner, Site};
use crate::sys::clock::Millis;
use crate::sys::paths::within;
use crate::sys::text::{excerpt, fingerprint};
use crate::worktree::{Cause, Checkpoint};

/// What a fold cannot know of a path by itself.
#[derive(Clone, Copy)]
pub struct Places {
    /// One spelling for a file that links lead to. It is given the session's folder.
    pub real_path: fn(&str, Option<&str>) -> String,
    pub is_hosts_own: fn(&str) -> bool,
}

impl Default for Places {
    fn default() -> Self {
        Self { real_path: |path, _| path.to_owned(), is_hosts_own: |_| false }
    }
}

#[derive(Default)]
pub struct EditLog {
    pub places: Places,
    /// By absolute path.
    files: BTreeMap<Arc<str>, FileLog>,
    real_paths: HashMap<String, Arc<str>>,
    /// What the transcript leaves out, each with its call.
    missed: Vec<(u64, Owner, Gap)>,
    /// The checkpoints that tell of a gap or of a move of `HEAD`.
    remarks: Vec<(Arc<Checkpoint>, Gap)>,
    covered: HashSet<u64>,
    store: Option<Arc<Path>>,
    /// Those that have not been redone.
    undos: Vec<Arc<Checkpoint>>,
    revision: u64,
    cache: Cache,
}

#[derive(Default)]
struct Cache {
    revision: u64,
    folder: Option<String>,
    /// Each thread's agent and its turn.
    placed: Vec<Option<(u64, Option<u64>)>>,
    /// How many turns and agents there were, where checkpoints have to be placed among them.
    counts: Option<(usize, usize)>,
    changes: Arc<Changes>,
}

impl EditLog {
    fn file(&mut self, path: Arc<str>) -> &mut FileLog {
        self.revision += 1;
        self.files.entry(path).or_insert_with_key(|path| {
            let mut file = FileLog::default();
            file.is_hosts_own = (self.places.is_hosts_own)(path);
            file
        })
    }

    pub fn real_path(&mut self, path: &str, folder: Option<&str>) -> Arc<str> {
        if let Some(known) = self.real_paths.get(path) {
            return known.clone();
        }
        self.real_paths.entry(path.to_owned()).or_insert((self.places.real_path)(path, folder).into()).clone()
    }

    /// `since` is when a command began whose record holds all that changed meanwhile.
    pub fn add(&mut self, path: Arc<str>, site: &Site, since: Option<Millis>, patch: Patch) {
        let by = Candidate { call_id: site.call_id.clone(), author: Author::Main, turn: None };
        let record =
            Record::Transcript { file: site.transcript.clone(), call_at: site.call_at, outcome_at: site.outcome_at };
        self.file(path).add(site.owner, since, Edit::new(by, site.time, record, Arc::new(patch)));
    }

    /// The edited files that are this path, or lie under it.
    pub fn files_at(&self, path: &str) -> Vec<Arc<str>> {
        let from = self.files.range::<str, _>((std::ops::Bound::Included(path), std::ops::Bound::Unbounded));
        let alike = from.map(|(file, _)| file).take_while(|file| file.starts_with(path));
        alike.filter(|file| file.len() == path.len() || file[path.len()..].starts_with('/')).cloned().collect()
    }

    pub fn miss(&mut self, site: &Site, gap: Gap) {
        self.missed.push((fingerprint(&*site.call_id), site.owner, gap));
        self.revision += 1;
    }

    /// The file is again as it was at this offset of the transcript.
    pub fn rewind(&mut self, path: &str, offset: u64) {
        if self.files.get_mut(path).is_some_and(|file| file.rewind(offset)) {
            self.revision += 1;
        }
    }

    pub fn is_covered(&self, call_id: &str) -> bool {
        self.covered.contains(&fingerprint(call_id))
    }

    pub fn take_checkpoint(&mut self, store: &Arc<Path>, checkpoint: &Arc<Checkpoint>) {
        self.store = Some(store.clone());
        self.revision += 1;
        if !checkpoint.confirms.is_empty() {
            self.files.values_mut().for_each(|file| file.confirm(&checkpoint.confirms));
        }
        let safe = |words: &str| excerpt(words, 200).into();
        match (checkpoint.cause, &checkpoint.gap, &checkpoint.words) {
            (_, Some(cause), _) => self.remarks.push((checkpoint.clone(), Gap::Unscanned(safe(cause)))),
            (Cause::Edit | Cause::Command, ..) => {
                self.covered.extend(checkpoint.calls.iter().map(|call| fingerprint(&*call.id)))
            }
            (Cause::HeadMoved, _, Some(words)) => self.remarks.push((checkpoint.clone(), Gap::HeadMove(safe(words)))),
            (Cause::Undo, ..) => self.undos.push(checkpoint.clone()),
            (Cause::Redo, ..) => self.undos.truncate(self.undos.len().saturating_sub(1)),
            (Cause::Outside | Cause::HeadMoved, ..) => {}
        }
    }

    pub fn add_step(&mut self, path: &str, step: Step) {
        self.file(path.into()).steps.push(Arc::new(step));
    }

    pub fn changes(&mut self, cast: &Cast<'_>) -> Arc<Changes> {
        let placed: Vec<_> = cast.agents.iter().map(|agent| agent.map(|agent| (agent.key, agent.turn))).collect();
        let counts = self.store.as_ref().map(|_| (cast.turns.len(), cast.by_id.len()));
        let cache = &self.cache;
        let is_current = cache.revision == self.revision
            && cache.placed == placed
            && cache.counts == counts
            && cache.folder.as_deref() == cast.folder;
        let setting = Setting { cast, covered: &self.covered, store: self.store.as_ref() };
        let mut is_stale = !is_current;
        // A file of one author can gain no overlap.
        for (path, file) in self.files.iter_mut().filter(|(_, file)| !is_current || file.has_several_threads()) {
            is_stale |= file.refresh(path, &setting);
        }
        if is_stale {
            let changes = Arc::new(self.gather(cast));
            self.cache =
                Cache { revision: self.revision, folder: cast.folder.map(str::to_owned), placed, counts, changes };
        }
        self.cache.changes.clone()
    }

    fn gather(&self, cast: &Cast<'_>) -> Changes {
        let mut changes = Changes { last_undo: self.undos.last().cloned(), ..Changes::default() };
        for (path, file) in &self.files {
            let lists = if file.is_hosts_own { &mut changes.hosts_files } else { &mut changes.files };
            for (scope, row) in &file.rows {
                lists.entry(*scope).or_insert_with(|| Vec::with_capacity(1)).push(row.clone());
            }
            if let Some(history) = &file.history {
                changes.histories.insert(path.clone(), history.clone());
                add_wipe(&mut changes.wipes, within(path, cast.folder).unwrap_or(path), history);
            }
        }
        changes.wipes.sort_by_key(|wipe| wipe.time);
        for rows in changes.files.values_mut() {
            rows.sort_by_key(|row| !row.is_inside());
        }
        let missed = self.missed.iter().filter(|(call, ..)| !self.covered.contains(call));
        let by = |owner: &Owner| Candidate {
            call_id: Arc::default(),
            author: cast.author(owner.thread),
            turn: cast.turn(*owner),
        };
        let remarks =
            self.remarks.iter().filter_map(|(checkpoint, gap)| Some((cast.candidate(checkpoint.calls.first()?), gap)));
        for (candidate, gap) in missed.map(|(_, owner, gap)| (by(owner), gap)).chain(remarks) {
            for scope in candidate.scopes() {
                changes.gaps.entry(scope).or_default().add(gap);
            }
        }
        changes
    }
}

/// A wipe stands until it is undone, or the file is again as it was.
fn add_wipe(wipes: &mut Vec<Wipe>, path: &str, history: &History) {
    for (index, step) in history.steps.iter().enumerate().filter(|(_, step)| step.is_wipe) {
        let is_back =
            history.steps[index..].iter().any(|later| later.after == step.before && later.cause() != Cause::Undo);
        let Some(by) = history.edits[index].as_ref().and_then(|edit| edit.candidates().next()) else { continue };
        if is_back || lineage::undone(&history.steps).contains(&step.checkpoint.id) {
            continue;
        }
        match wipes.iter_mut().find(|wipe| wipe.by == by) {
            Some(wipe) => wipe.paths.push(path.into()),
            None => wipes.push(Wipe { by, time: step.checkpoint.time, paths: vec![path.into()] }),
        }
    }
}
