//! A file's diff as a patch that git takes.
//!
//! Claude Code's records leave out carriage returns, a missing last line end, and at times tabs. Git needs them, so they
//! are taken from the file itself where that still has the lines.

use std::fmt::Write;
use std::io::Read;

use super::diff::{DiffHunk, TextDiff};
use crate::session::call::HunkLine;
use crate::session::changes::patch::{flattened, with_tabs};
use crate::session::changes::{ChangedFile, FileStatus};

const LARGEST_FILE: u64 = 32 << 20;

/// Each chain of edits is a part of its own, since its line numbers are those of its own time. `name` is the
/// file's path in the patch.
pub fn patch(file: &ChangedFile, name: &str, diff: &TextDiff) -> String {
    let present = present_text(&file.absolute).unwrap_or_default();
    let present: Vec<&str> = present.split_inclusive('\n').collect();
    let was_created = file.status == FileStatus::Added;
    let is_deleted = file.status == FileStatus::Deleted;
    let mut chains: Vec<&[DiffHunk]> = diff.hunks.chunk_by(|one, other| one.chain == other.chain).collect();
    if chains.is_empty() && diff.is_exact && was_created != is_deleted {
        chains.push(&[]);
    }
    let mut patch = String::new();
    for (index, hunks) in chains.iter().enumerate() {
        let [mut old, mut new] = ["a", "b"].map(|side| quoted(&format!("{side}/{}", name.trim_start_matches('/'))));
        let _ = writeln!(patch, "diff --git {old} {new}");
        if was_created && index == 0 {
            patch += "new file mode 100644\n";
            old = "/dev/null".to_owned();
        } else if is_deleted && index + 1 == chains.len() {
            patch += "deleted file mode 100644\n";
            new = "/dev/null".to_owned();
        }
        if !hunks.is_empty() {
            let _ = writeln!(patch, "--- {old}\n+++ {new}");
        }
        for hunk in *hunks {
            write_hunk(&mut patch, hunk, &present);
        }
    }
    patch
}

fn present_text(path: &str) -> Option<String> {
    let facts = std::fs::metadata(path).ok()?;
    if !facts.is_file() || facts.len() > LARGEST_FILE {
        return None;
    }
    let mut text = String::new();
    std::fs::File::open(path).ok()?.take(facts.len()).read_to_string(&mut text).ok()?;
    Some(text)
}

fn write_hunk(patch: &mut String, DiffHunk { hunk, .. }: &DiffHunk, present: &[&str]) {
    let _ = writeln!(patch, "@@ -{},{} +{},{} @@", hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines);
    let here = present.get(hunk.new_start.saturating_sub(1) as usize..).unwrap_or_default();
    let left = hunk.lines.iter().filter_map(|line| match line {
        HunkLine::Same(text) | HunkLine::Added(text) => Some(text),
        HunkLine::Removed(_) | HunkLine::NoNewline => None,
    });
    let is_present = here.len() as u64 >= hunk.new_lines
        && left.clone().zip(here).all(|(recorded, present)| flattened(recorded) == flattened(present));
    let lost_tabs =
        is_present && left.zip(here).any(|(recorded, present)| recorded.starts_with(' ') && present.starts_with('\t'));
    let has_returns = present.first().is_some_and(|line| line.ends_with("\r\n"));
    // A shell command's record has the line ends as they were, and may be of a change to just those.
    let is_return =
        |line: &HunkLine| matches!(line, HunkLine::Same(text) | HunkLine::Added(text) if text.ends_with('\r'));
    let lost_returns = has_returns && !hunk.lines.iter().any(is_return);
    let mut here = here.iter();
    for (index, line) in hunk.lines.iter().enumerate() {
        let (sign, text) = match line {
            HunkLine::Same(text) => (' ', text),
            HunkLine::Removed(text) => ('-', text),
            HunkLine::Added(text) => ('+', text),
            HunkLine::NoNewline => continue,
        };
        patch.push(sign);
        if is_present
            && sign != '-'
            && let Some(present) = here.next()
        {
            *patch += present;
        } else {
            *patch += &if lost_tabs { with_tabs(text) } else { text.clone() };
            if hunk.lines.get(index + 1) != Some(&HunkLine::NoNewline) {
                *patch += if lost_returns && !text.ends_with('\r') { "\r\n" } else { "\n" };
            }
        }
        if !patch.ends_with('\n') {
            *patch += "\n\\ No newline at end of file\n";
        }
    }
}

/// In git's quoting, so that no name can pass for a line of the patch.
pub(in crate::session) fn quoted(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    if name.bytes().all(is_plain) {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for byte in name.bytes() {
        if is_plain(byte) || byte == b' ' {
            quoted.push(byte.into());
        } else {
            let _ = write!(quoted, "\\{byte:03o}");
        }
    }
    quoted + "\""
}
