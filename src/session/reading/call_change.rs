//! What one call did to one file, cut to what an opened turn shows.

use crate::session::call::{Detail, FileChange, Hunk, HunkLine, ToolCall};
use crate::sys::text;

/// Of one call. Changes shows them all.
const DIFF_LINES_KEPT: usize = 600;

/// What a call did to one file.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: String,
    pub hunks: Vec<Hunk>,
    /// The hunks' line numbers are the file's. Otherwise they count from the start of the replaced text.
    pub is_numbered: bool,
}

impl Change {
    pub fn between(path: &str, old: &str, new: &str, context: usize) -> Self {
        let [old, new] = [old, new].map(|side| side.lines().collect::<Vec<_>>());
        let steps = similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new);
        let mut hunks = Vec::new();
        for group in similar::group_diff_ops(steps, context) {
            let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
            let lines = group.iter().flat_map(|step| step.iter_changes(&old, &new)).map(|change| match change.tag() {
                similar::ChangeTag::Equal => HunkLine::Same(change.value().to_owned()),
                similar::ChangeTag::Delete => HunkLine::Removed(change.value().to_owned()),
                similar::ChangeTag::Insert => HunkLine::Added(change.value().to_owned()),
            });
            hunks.push(Hunk {
                old_start: first.old_range().start as u64 + 1,
                old_lines: (last.old_range().end - first.old_range().start) as u64,
                new_start: first.new_range().start as u64 + 1,
                new_lines: (last.new_range().end - first.new_range().start) as u64,
                lines: lines.collect(),
            });
        }
        Self { path: path.to_owned(), hunks, is_numbered: old.is_empty() }
    }

    /// What the call's input tells, until its outcome tells more.
    pub(super) fn of_call(call: &ToolCall) -> Vec<Self> {
        let path = call.path().unwrap_or_default();
        match call {
            ToolCall::Write { content, .. } => vec![Self::between(path, "", content, 2)],
            ToolCall::Edit { replacements, .. } => {
                let hunks = replacements.iter().flat_map(|edit| Self::between(path, &edit.old, &edit.new, 2).hunks);
                vec![Self { path: path.to_owned(), hunks: hunks.collect(), is_numbered: false }]
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn of_outcome(detail: Detail) -> Vec<Self> {
        let files = match detail {
            Detail::File(file) => vec![file],
            Detail::Shell(shell) => shell.files,
            _ => Vec::new(),
        };
        let mut room = DIFF_LINES_KEPT;
        let mut changes = Vec::new();
        for FileChange { path, mut hunks, .. } in files {
            for hunk in &mut hunks {
                hunk.lines.truncate(room);
                room -= hunk.lines.len();
                for line in &mut hunk.lines {
                    if let HunkLine::Same(text) | HunkLine::Removed(text) | HunkLine::Added(text) = line {
                        *text = text::clean(text::head(text, 1_000)).into_owned();
                    }
                }
            }
            hunks.retain(|hunk| !hunk.lines.is_empty());
            if !hunks.is_empty() {
                changes.push(Self { path: text::clean(text::head(&path, 400)).into_owned(), hunks, is_numbered: true });
            }
        }
        changes
    }
}
