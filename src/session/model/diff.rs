//! One file's diff within a scope, read from the transcripts that hold its edits.

use std::io;

use super::changes::{ChangedFile, Edit};
use crate::session::call::Hunk;

/// A diff with more changed lines than this is not read.
pub const MOST_LINES: u64 = 200_000;

#[derive(Clone, Debug, PartialEq)]
pub enum FileDiff {
    Text(TextDiff),
    Binary,
    /// It has more than `MOST_LINES` changed lines.
    TooHuge,
}

/// Its text is as it was written, a carriage return at a line's end included, and is not yet safe to print.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TextDiff {
    /// Empty when the edits undo each other, or when Claude Code recorded no lines.
    pub hunks: Vec<DiffHunk>,
    /// Every edit has its place in the file and follows from the one before, so the hunks make one patch.
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiffHunk {
    pub hunk: Hunk,
    /// For each of the hunk's lines, the edit that wrote or removed it. `None` for a line that did not change.
    pub edits: Vec<Option<Edit>>,
    /// The line numbers are the file's. Otherwise only the call's input is known, and they mean nothing.
    pub is_numbered: bool,
}

/// Reads from disk. `file` is a row of `Changes::files`, and so stands for its scope.
pub fn read(_file: &ChangedFile) -> io::Result<FileDiff> {
    Ok(FileDiff::Text(TextDiff::default()))
}
