//! An edit, a changed file, and all of them by scope.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;

use super::align::Mark;
use super::gaps::Gaps;
use super::patch::Patch;
use super::step::Step;
use crate::sys::clock::Millis;
use crate::worktree::{Checkpoint, Version};

/// Net counts: a line that was added and then removed counts for nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

impl Lines {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

impl AddAssign for Lines {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.removed += other.removed;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    Session,
    /// By `Turn::at`. The edits of the agents that it started are included.
    Turn(u64),
    /// By `Agent::key`. Its own edits only.
    Agent(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Author {
    Main,
    /// By `Agent::key`.
    Agent(u64),
}

/// What one successful call did to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub call_id: Arc<str>,
    /// The `at` of its turn. Unknown for an agent whose start is not in the transcript.
    pub turn: Option<u64>,
    pub author: Author,
    pub time: Option<Millis>,
    /// Of this edit alone.
    pub lines: Lines,
    /// Other calls that ran at the same time. Any of them may have made it, in place of this one.
    pub rivals: Box<[Candidate]>,
    pub(in crate::session) record: Record,
    pub(in crate::session) patch: Arc<Patch>,
}

/// A call that may have made an edit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub call_id: Arc<str>,
    pub author: Author,
    pub turn: Option<u64>,
}

/// Where an edit's text is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    /// With the offsets of the call's line and of its outcome's.
    Transcript {
        file: Arc<Path>,
        call_at: u64,
        outcome_at: u64,
    },
    Checkpoint(Arc<Step>),
}

impl Candidate {
    pub fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        let agent = match self.author {
            Author::Main => None,
            Author::Agent(key) => Some(Scope::Agent(key)),
        };
        [Some(Scope::Session), self.turn.map(Scope::Turn), agent].into_iter().flatten()
    }
}

impl Edit {
    pub(in crate::session) fn new(by: Candidate, time: Option<Millis>, record: Record, patch: Arc<Patch>) -> Self {
        let Candidate { call_id, author, turn } = by;
        let lines = Lines { added: patch.count(Mark::Added), removed: patch.count(Mark::Removed) };
        Self { call_id, turn, author, time, lines, rivals: Box::default(), record, patch }
    }

    /// `None` for a step that no call made.
    pub(in crate::session) fn of_step(step: &Arc<Step>, candidates: &[Candidate]) -> Option<Self> {
        let (first, rivals) = candidates.split_first()?;
        let edit =
            Self::new(first.clone(), Some(step.checkpoint.time), Record::Checkpoint(step.clone()), step.patch.clone());
        Some(Self { rivals: rivals.into(), ..edit })
    }

    pub fn step(&self) -> Option<&Step> {
        if let Record::Checkpoint(step) = &self.record { Some(step) } else { None }
    }

    pub fn candidates(&self) -> impl Iterator<Item = Candidate> {
        let own = Candidate { call_id: self.call_id.clone(), author: self.author, turn: self.turn };
        [own].into_iter().chain(self.rivals.iter().cloned())
    }

    /// The person, another program or another session may have made it.
    pub fn may_be_outside(&self) -> bool {
        self.step().is_some_and(|step| step.checkpoint.may_be_outside)
    }

    /// `None` where it is one of several.
    pub fn sure_author(&self) -> Option<Author> {
        (!self.may_be_outside() && self.rivals.iter().all(|rival| rival.author == self.author)).then_some(self.author)
    }

    /// Each once.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        self.candidates().flat_map(|candidate| candidate.scopes()).collect::<IndexSet<Scope, RandomState>>().into_iter()
    }

    pub fn may_be_in(&self, scope: Scope) -> bool {
        self.candidates().any(|candidate| candidate.scopes().any(|own| own == scope))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

impl FileStatus {
    pub fn letter(self) -> char {
        match self {
            Self::Added => 'A',
            Self::Modified => 'M',
            Self::Deleted => 'D',
        }
    }
}

/// One file within one scope. Its paths are as the model wrote them, and are not yet safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedFile {
    /// From the session's folder when it is inside that, else absolute.
    pub path: Arc<str>,
    pub absolute: Arc<str>,
    pub scope: Scope,
    pub status: FileStatus,
    pub lines: Lines,
    /// Two authors that ran at the same time edited it. A worktree's copy has another path, and so another row.
    pub overlap: bool,
    /// Oldest first. The rows of all scopes share them.
    pub edits: Box<[Arc<Edit>]>,
    pub(in crate::session) history: Option<Arc<History>>,
    /// The edits of which something is left. It is known only where all have checkpoints.
    pub(in crate::session) standing: Option<Box<[Arc<Edit>]>>,
}

impl ChangedFile {
    /// It lies in the session's folder.
    pub fn is_inside(&self) -> bool {
        self.path != self.absolute
    }

    /// Every change to it has a checkpoint.
    pub fn is_exact(&self) -> bool {
        self.standing.is_some()
    }

    /// How many its checkpoints have. An undo or a change from outside adds one, and no edit.
    pub fn versions(&self) -> usize {
        self.history.as_ref().map_or(0, |history| history.steps.len())
    }

    /// The file as its last checkpoint left it. `None` unless every change has one.
    pub fn last_recorded(&self) -> Option<Option<Version>> {
        Some(self.history.as_ref().filter(|_| self.is_exact())?.steps.last()?.after)
    }

    pub fn standing_edits(&self) -> &[Arc<Edit>] {
        self.standing.as_deref().unwrap_or(&self.edits)
    }

    pub fn is_uncertain(&self) -> bool {
        self.standing_edits().iter().any(|edit| edit.sure_author().is_none())
    }

    /// In the order of their first edits, with all who may be one.
    pub fn authors(&self) -> Vec<Author> {
        let candidates = self.standing_edits().iter().flat_map(|edit| edit.candidates());
        let authors: IndexSet<Author, RandomState> = candidates.map(|candidate| candidate.author).collect();
        authors.into_iter().collect()
    }

    /// The `at` of each turn that edited it, ascending.
    pub fn turns(&self) -> Vec<u64> {
        let mut turns: Vec<u64> = self.standing_edits().iter().filter_map(|edit| edit.turn).collect();
        turns.sort_unstable();
        turns.dedup();
        turns
    }
}

/// All that the checkpoints say of one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    /// The folder of the store that has the contents.
    pub store: Arc<Path>,
    /// Each begins where the one before ends.
    pub steps: Vec<Arc<Step>>,
    /// For each step, the edit that it is, if a call made it.
    pub edits: Vec<Option<Arc<Edit>>>,
}

/// Uncommitted work that a call destroyed, and that has not come back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wipe {
    pub by: Candidate,
    pub time: Millis,
    /// As `ChangedFile::path`.
    pub paths: Vec<Arc<str>>,
}

/// Everything is worked out beforehand, so each question costs one look-up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub(in crate::session) files: HashMap<Scope, Vec<Arc<ChangedFile>>>,
    pub(in crate::session) hosts_files: HashMap<Scope, Vec<Arc<ChangedFile>>>,
    pub(in crate::session) gaps: HashMap<Scope, Gaps>,
    /// By absolute path.
    pub histories: BTreeMap<Arc<str>, Arc<History>>,
    /// Oldest first.
    pub wipes: Vec<Wipe>,
    /// The undo that a redo would take back.
    pub last_undo: Option<Arc<Checkpoint>>,
}

impl Changes {
    /// A row for each file: those inside the session's folder first, then by path.
    pub fn files(&self, scope: Scope) -> &[Arc<ChangedFile>] {
        self.files.get(&scope).map_or(&[], Vec::as_slice)
    }

    pub fn lines(&self, scope: Scope) -> Lines {
        let mut total = Lines::default();
        for file in self.files(scope) {
            total += file.lines;
        }
        total
    }

    /// Claude Code's plans, memory and scratchpad. They are in no total.
    pub fn hosts_files(&self, scope: Scope) -> &[Arc<ChangedFile>] {
        self.hosts_files.get(&scope).map_or(&[], Vec::as_slice)
    }

    pub fn gaps(&self, scope: Scope) -> Gaps {
        self.gaps.get(&scope).cloned().unwrap_or_default()
    }
}
