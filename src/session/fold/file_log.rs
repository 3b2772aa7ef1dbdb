//! One file's edits from both sources, and the row that follows from them for each scope.
//!
//! Where a call has a checkpoint, that wins. A file whose every edit has one is exact.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::cast::Cast;
use super::overlap::{self, Times};
use crate::session::changes::align::Mark;
use crate::session::changes::lineage::{self, Lineage};
use crate::session::changes::net_change::NetChange;
use crate::session::changes::share::Share;
use crate::session::changes::{Author, Candidate, ChangedFile, Edit, FileStatus, History, Lines, Record, Scope, Step};
use crate::session::turns::thread::{MAIN, Owner};
use crate::sys::clock::Millis;
use crate::sys::paths;
use crate::sys::text::fingerprint;
use crate::worktree::Cause;

#[derive(Default)]
pub struct FileLog {
    by_thread: BTreeMap<u32, Vec<Told>>,
    pub steps: Vec<Arc<Step>>,
    /// It is a plan, a memory or a scratch file of Claude Code's.
    pub is_hosts_own: bool,
    pub rows: Vec<(Scope, Arc<ChangedFile>)>,
    pub history: Option<Arc<History>>,
    /// What `rows` were made from.
    inputs: Inputs,
}

/// An edit that the transcript tells of.
struct Told {
    /// The index of its turn in its thread.
    turn: u32,
    /// Its time, or that of an earlier edit in its thread where the clock went back.
    order: Option<Millis>,
    /// When the command began, for a shell's record of all that changed while it ran.
    since: Option<Millis>,
    /// Its author and its turn are set by `credit`, since an agent's call may be read after its edits.
    edit: Arc<Edit>,
}

#[derive(Default, PartialEq)]
struct Inputs {
    threads: Vec<Contribution>,
    candidates: Vec<Vec<Candidate>>,
    folder: Option<String>,
}

/// One thread's part in a file.
#[derive(PartialEq)]
struct Contribution {
    edits: usize,
    without_checkpoint: usize,
    author: Author,
    agent_turn: Option<u64>,
    overlaps: bool,
}

/// What is the same for all files.
pub struct Setting<'a> {
    pub cast: &'a Cast<'a>,
    /// The calls that have a checkpoint.
    pub covered: &'a HashSet<u64>,
    pub store: Option<&'a Arc<Path>>,
}

impl FileLog {
    pub fn add(&mut self, owner: Owner, since: Option<Millis>, edit: Edit) {
        // Most lists hold one edit, and an empty `Vec` would make room for four.
        let told = self.by_thread.entry(owner.thread).or_insert_with(|| Vec::with_capacity(1));
        let order = edit.time.max(told.last().and_then(|last| last.order));
        told.push(Told { turn: owner.turn, order, since, edit: Arc::new(edit) });
    }

    pub fn has_several_threads(&self) -> bool {
        self.by_thread.len() > 1
    }

    /// Forgets the main conversation's edits from this offset on. False if there were none.
    pub fn rewind(&mut self, offset: u64) -> bool {
        let Some(told) = self.by_thread.get_mut(&(MAIN as u32)) else { return false };
        let kept =
            told.partition_point(|it| matches!(it.edit.record, Record::Transcript { call_at, .. } if call_at < offset));
        let has_forgotten = kept < told.len();
        if has_forgotten {
            told.truncate(kept);
            self.inputs = Inputs::default();
        }
        has_forgotten
    }

    /// These checkpoints are no longer in doubt.
    pub fn confirm(&mut self, ids: &[i64]) {
        for step in self.steps.iter_mut().filter(|step| ids.contains(&step.checkpoint.id)) {
            Arc::make_mut(&mut Arc::make_mut(step).checkpoint).may_be_outside = false;
            self.inputs = Inputs::default();
        }
    }

    /// True when its rows were out of date.
    pub fn refresh(&mut self, absolute: &Arc<str>, setting: &Setting<'_>) -> bool {
        let cast = setting.cast;
        let lacks_checkpoint = |told: &&Told| !setting.covered.contains(&fingerprint(&*told.edit.call_id));
        let overlapping = self.overlapping(cast);
        let contribution = |(&thread, told): (&u32, &Vec<Told>)| Contribution {
            edits: told.len(),
            without_checkpoint: told.iter().filter(lacks_checkpoint).count(),
            author: cast.author(thread),
            agent_turn: cast.agent(thread).and_then(|agent| agent.turn),
            overlaps: overlapping.contains(&thread),
        };
        let candidates = |step: &Arc<Step>| match step.cause() {
            Cause::Edit | Cause::Command => step.checkpoint.calls.iter().map(|call| cast.candidate(call)).collect(),
            _ => Vec::new(),
        };
        let inputs = Inputs {
            threads: self.by_thread.iter().map(contribution).collect(),
            candidates: self.steps.iter().map(candidates).collect(),
            folder: cast.folder.map(str::to_owned),
        };
        if self.inputs == inputs {
            return false;
        }
        self.credit(cast);
        self.history = setting.store.filter(|_| !self.steps.is_empty()).map(|store| {
            let edits =
                self.steps.iter().zip(&inputs.candidates).map(|(step, all)| Edit::of_step(step, all).map(Arc::new));
            Arc::new(History { store: store.clone(), steps: self.steps.clone(), edits: edits.collect() })
        });
        let mut told: Vec<(u32, &Told)> =
            self.by_thread.iter().flat_map(|(thread, told)| told.iter().map(|told| (*thread, told))).collect();
        told.sort_by_key(|(_, told)| told.order);
        let own_edits = told.iter().filter(|(thread, it)| lacks_checkpoint(it) && !is_anothers(*thread, it, &told));
        let maker = RowMaker {
            absolute,
            path: shown_path(absolute, cast.folder),
            in_overlap: overlapping.iter().map(|thread| cast.author(*thread)).collect(),
            history: self.history.as_ref(),
        };
        let earlier = self.rows.drain(..).filter(|_| self.inputs.folder == inputs.folder).collect();
        self.rows = maker.rows(own_edits.map(|(_, told)| told.edit.clone()).collect(), earlier);
        self.inputs = inputs;
        true
    }

    /// Gives each edit its author and its turn.
    fn credit(&mut self, cast: &Cast<'_>) {
        for (&thread, all) in &mut self.by_thread {
            let author = cast.author(thread);
            for told in all {
                let turn = cast.turn(Owner { thread, turn: told.turn });
                if (told.edit.author, told.edit.turn) != (author, turn) {
                    let edit = Arc::make_mut(&mut told.edit);
                    edit.author = author;
                    edit.turn = turn;
                }
            }
        }
    }

    fn overlapping(&self, cast: &Cast<'_>) -> HashSet<u32> {
        if !self.has_several_threads() {
            return HashSet::default();
        }
        let times = |told: &Vec<Told>| told.iter().map(|told| told.order).collect::<Times>();
        overlap::threads(&self.by_thread.iter().map(|(thread, told)| (*thread, times(told))).collect::<Vec<_>>(), cast)
    }
}

/// Claude Code's record of a command holds whatever changed while it ran, so also another agent's edit.
fn is_anothers(thread: u32, told: &Told, all: &[(u32, &Told)]) -> bool {
    let later = &all[all.partition_point(|(_, other)| other.order <= told.since)..];
    told.since.is_some()
        && later.iter().take_while(|(_, other)| other.order <= told.order).any(|(other, _)| *other != thread)
}

struct RowMaker<'a> {
    absolute: &'a Arc<str>,
    path: Arc<str>,
    in_overlap: HashSet<Author>,
    history: Option<&'a Arc<History>>,
}

impl RowMaker<'_> {
    /// `edits` are those that only the transcript has.
    fn rows(
        &self,
        mut edits: Vec<Arc<Edit>>,
        mut earlier: HashMap<Scope, Arc<ChangedFile>>,
    ) -> Vec<(Scope, Arc<ChangedFile>)> {
        let lineage = self.history.filter(|_| edits.is_empty()).map(|history| Lineage::of(&history.steps));
        if let Some(history) = self.history {
            let undone = lineage::undone(&history.steps);
            let standing =
                history.steps.iter().zip(&history.edits).filter(|(step, _)| !undone.contains(&step.checkpoint.id));
            edits.extend(standing.filter_map(|(_, edit)| edit.clone()));
            if lineage.is_none() {
                edits.sort_by_key(|edit| edit.time);
            }
        }
        let mut by_scope: HashMap<Scope, Vec<Arc<Edit>>> = HashMap::default();
        for edit in &edits {
            for scope in edit.scopes() {
                by_scope.entry(scope).or_insert_with(|| Vec::with_capacity(1)).push(edit.clone());
            }
        }
        let mut rows = Vec::with_capacity(by_scope.len());
        for (scope, edits) in by_scope {
            let overlap = edits.iter().any(|edit| self.in_overlap.contains(&edit.author));
            let unchanged = earlier
                .remove(&scope)
                .filter(|row| self.history.is_none() && *row.edits == *edits && row.overlap == overlap);
            let row = unchanged.or_else(|| {
                let blank = ChangedFile {
                    path: self.path.clone(),
                    absolute: self.absolute.clone(),
                    scope,
                    status: FileStatus::Modified,
                    lines: Lines::default(),
                    overlap,
                    edits: edits.into(),
                    history: self.history.cloned(),
                    standing: None,
                };
                match lineage.as_ref().filter(|lineage| !lineage.is_broken) {
                    Some(lineage) => exact_row(blank, lineage),
                    None => pieced_row(blank),
                }
                .map(Arc::new)
            });
            rows.extend(row.map(|row| (scope, row)));
        }
        rows
    }
}

fn exact_row(row: ChangedFile, lineage: &Lineage) -> Option<ChangedFile> {
    let history = row.history.as_ref()?;
    let summary = Share::new(history, lineage, row.scope).summary()?;
    let standing = summary.steps.iter().filter_map(|step| history.edits[*step].clone()).collect();
    Some(ChangedFile { status: summary.status, lines: summary.lines, standing: Some(standing), ..row })
}

fn pieced_row(row: ChangedFile) -> Option<ChangedFile> {
    let edits = &row.edits;
    let was_created = edits.first()?.patch.created;
    let last = &edits.last()?.patch;
    let status = match (was_created, last.deleted) {
        (true, true) => return None,
        (false, true) => FileStatus::Deleted,
        (true, false) => FileStatus::Added,
        (false, false) => FileStatus::Modified,
    };
    let mut sum = Lines::default();
    let combined = NetChange::of(edits.iter().map(|edit| &*edit.patch));
    for region in combined.chains.iter().flat_map(|chain| &chain.regions) {
        for step in region.net().steps {
            sum.added += u64::from(step.mark == Mark::Added);
            sum.removed += u64::from(step.mark == Mark::Removed);
        }
    }
    // The sum of several chains counts a line twice where one chain wrote it and a later one removed it. That cannot be
    // told in general, but a new file has lost no lines, and a deleted one has gained none.
    let lines = match status {
        FileStatus::Deleted if last.is_partial => Lines::default(),
        _ if combined.chains.len() <= 1 => sum,
        FileStatus::Modified => sum,
        FileStatus::Deleted => Lines { added: 0, removed: sum.removed.saturating_sub(sum.added) },
        // The file's length would count the lines of other authors.
        FileStatus::Added if matches!(row.scope, Scope::Agent(_)) => {
            Lines { added: sum.added.saturating_sub(sum.removed), removed: 0 }
        }
        FileStatus::Added => {
            let grown = |length: u64, edit: &Arc<Edit>| (length + edit.lines.added).saturating_sub(edit.lines.removed);
            Lines {
                added: edits.iter().fold(0, |length, edit| edit.patch.length.unwrap_or(grown(length, edit))),
                removed: 0,
            }
        }
    };
    Some(ChangedFile { status, lines, ..row })
}

fn shown_path(absolute: &Arc<str>, folder: Option<&str>) -> Arc<str> {
    paths::within(absolute, folder).map_or_else(|| absolute.clone(), Arc::from)
}
