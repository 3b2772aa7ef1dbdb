//! Which files a session changed, by how much, and who did it.
//!
//! A `Patch` is what one call did to one file. `net_change` combines a file's patches, and knows who wrote each line.
//! `Changes` has a row for each file in each scope. It holds no text: `reading::diff` fetches that.

pub(super) mod align;
pub(super) mod net_change;
pub(super) mod patch;
pub mod quote;
pub(super) mod read_only;

use std::ops::AddAssign;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use serde::Serialize;

use self::patch::Patch;
use crate::sys::clock::Millis;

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// The file that holds the call and its outcome.
    pub transcript: Arc<Path>,
    /// The offsets of their lines.
    pub call_at: u64,
    pub outcome_at: u64,
    pub(super) patch: Patch,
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
    pub status: FileStatus,
    pub lines: Lines,
    /// Two authors that ran at the same time edited it. A worktree's copy has another path, and so another row.
    pub overlap: bool,
    /// Oldest first. The rows of all scopes share them.
    pub edits: Box<[Arc<Edit>]>,
}

impl ChangedFile {
    /// It lies in the session's folder.
    pub fn is_inside(&self) -> bool {
        self.path != self.absolute
    }

    /// In the order of their first edits.
    pub fn authors(&self) -> Vec<Author> {
        let authors: IndexSet<Author, RandomState> = self.edits.iter().map(|edit| edit.author).collect();
        authors.into_iter().collect()
    }

    /// The `at` of each turn that edited it, ascending.
    pub fn turns(&self) -> Vec<u64> {
        let mut turns: Vec<u64> = self.edits.iter().filter_map(|edit| edit.turn).collect();
        turns.sort_unstable();
        turns.dedup();
        turns
    }
}

/// Why a list of files may be incomplete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gaps {
    /// Shell commands that may have written files, of which Claude Code recorded nothing.
    pub unrecorded_commands: u64,
    /// Files that shell commands changed, and that Claude Code left out of its record.
    pub unlisted_files: u64,
}

impl Gaps {
    /// One sentence for the person. `None` when nothing is known to be missing.
    pub fn note(self) -> Option<String> {
        let mut reasons = Vec::new();
        match self.unrecorded_commands {
            0 => {}
            1 => reasons.push("1 shell command may have changed files unrecorded".to_owned()),
            count => reasons.push(format!("{count} shell commands may have changed files unrecorded")),
        }
        match self.unlisted_files {
            0 => {}
            1 => reasons.push("Claude Code left out 1 file that a command changed".to_owned()),
            count => reasons.push(format!("Claude Code left out {count} files that commands changed")),
        }
        if reasons.is_empty() {
            return None;
        }
        Some(format!("May be incomplete: {}", reasons.join("; ")))
    }
}

impl AddAssign for Gaps {
    fn add_assign(&mut self, other: Self) {
        self.unrecorded_commands += other.unrecorded_commands;
        self.unlisted_files += other.unlisted_files;
    }
}

/// Everything is worked out beforehand, so each question costs one look-up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    pub(super) files: HashMap<Scope, Vec<Arc<ChangedFile>>>,
    pub(super) gaps: HashMap<Scope, Gaps>,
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

    pub fn gaps(&self, scope: Scope) -> Gaps {
        self.gaps.get(&scope).copied().unwrap_or_default()
    }
}
