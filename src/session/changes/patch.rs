//! What one call did to one file, worked out from the best that the transcript has.
//!
//! That is, in this order: the file's text before the call, Claude Code's hunks, and the call's input alone. The hunks of
//! an edit tool come second because they show each leading tab as two spaces.

use std::collections::HashMap;

use super::align::{self, Mark};
use super::pieces::Pieces;
use crate::session::call::{CallOutcome, Detail, FileChange, Hunk, HunkLine, Listing, Replacement, ToolCall};
use crate::sys::text::fingerprint;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    /// In the file's order.
    pub stretches: Vec<Stretch>,
    /// Those of all stretches.
    pub lines: Vec<Line>,
    /// The text of each line, with its line end. A fold drops it where the call and its outcome can give it again.
    pub texts: Vec<String>,
    /// Hashes of the whole file, where it is known.
    pub before: Option<u64>,
    pub after: Option<u64>,
    /// How many lines the whole file has afterwards, where that is known.
    pub length: Option<u64>,
    pub created: bool,
    pub deleted: bool,
    pub is_binary: bool,
    /// The call did more to the file than these lines tell.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// How many lines of the old file come before it, if that is known.
    pub start: Option<u64>,
    /// Its place among the patch's lines.
    pub first: usize,
    pub length: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub mark: Mark,
    pub hash: u64,
    /// The same however Claude Code spells the line's tabs and its end.
    pub likeness: u32,
}

/// A line as an edit tool's hunks show it.
pub fn flattened(line: &str) -> String {
    let line = line.trim_end_matches(['\r', '\n']);
    let rest = line.trim_start_matches('\t');
    "  ".repeat(line.len() - rest.len()) + rest
}

pub fn likeness(line: &str) -> u32 {
    fingerprint(flattened(line)) as u32
}

/// Undoes `flattened` for a line of a file that is indented with tabs.
pub fn with_tabs(line: &str) -> String {
    let rest = line.trim_start_matches("  ");
    "\t".repeat((line.len() - rest.len()) / 2) + rest
}

fn lines_of(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    for newline in memchr::memchr_iter(b'\n', text.as_bytes()) {
        lines.push(&text[start..=newline]);
        start = newline + 1;
    }
    if start < text.len() {
        lines.push(&text[start..]);
    }
    lines
}

/// Claude Code gives a file's text with plain line ends, whatever the file has.
fn hash_of_file(text: &str) -> u64 {
    if text.contains('\r') { fingerprint(text.replace("\r\n", "\n")) } else { fingerprint(text) }
}

impl Patch {
    /// Of an edit or a write, from the call and its outcome alone.
    pub fn of_call(call: &ToolCall, outcome: &CallOutcome) -> Self {
        let Detail::File(change) = &outcome.detail else { return Self::of_input(call, outcome.created_a_file()) };
        let original = if change.created { Some("") } else { change.original.as_deref() };
        let result = change.updated.clone().or_else(|| applied(call, original?));
        let is_as_recorded = |result: &str| !change.user_modified && agrees(result, &change.hunks);
        let mut patch = match (original, result) {
            (Some(original), Some(result)) if change.updated.is_some() || is_as_recorded(&result) => {
                Self::between(original, &result)
            }
            _ if change.hunks.is_empty() => Self::of_input(call, change.created),
            _ => Self::of_hunks(&change.hunks, &Spelling::of(call, original)),
        };
        patch.before = original.map(hash_of_file);
        patch.created = change.created;
        patch
    }

    /// From one recorded version to the next.
    pub fn of_versions(old: &Pieces, new: &Pieces) -> Self {
        let is_binary = old.is_opaque || new.is_opaque;
        let mut patch =
            Self { created: old.version.is_none(), deleted: new.version.is_none(), is_binary, ..Self::default() };
        patch.length = Some(new.len() as u64);
        let [old_hashes, new_hashes] = [old, new].map(Pieces::hashes);
        let steps = align::align(&old_hashes, &new_hashes);
        for hunk in align::hunks(&steps) {
            patch.stretches.push(Stretch {
                start: Some(steps[hunk.start].old as u64),
                first: patch.lines.len(),
                length: hunk.len(),
            });
            for step in &steps[hunk] {
                let (line, hash) = match step.mark {
                    Mark::Added => (new.get(step.new), new_hashes[step.new]),
                    _ => (old.get(step.old), old_hashes[step.old]),
                };
                let text = String::from_utf8_lossy(line.filter(|_| !is_binary).unwrap_or_default()).into_owned();
                patch.lines.push(Line { mark: step.mark, hash, likeness: likeness(&text) });
                patch.texts.push(text);
            }
        }
        patch
    }

    /// Of a file that a command is known to have changed or removed, and no more.
    pub fn without_lines(deleted: bool) -> Self {
        Self { deleted, is_partial: true, ..Self::default() }
    }

    pub fn without_text(mut self) -> Self {
        self.texts = Vec::new();
        self.lines.shrink_to_fit();
        self.stretches.shrink_to_fit();
        self
    }

    /// Of one file that a shell command changed.
    pub fn of_shell(change: &FileChange) -> Self {
        let patch = Self::of_hunks(&change.hunks, &Spelling::default());
        Self { created: change.created, deleted: change.deleted, is_partial: change.hunks.is_empty(), ..patch }
    }

    /// Of a call whose outcome has no structure, on a text that its author saw earlier. That text is brought up to date.
    pub fn on_listing(call: &ToolCall, listing: &mut Listing) -> Option<Self> {
        if !listing.is_whole && matches!(call, ToolCall::Write { .. }) {
            return None;
        }
        let result = applied(call, &listing.text)?;
        let mut patch = Self::between(&listing.text, &result);
        listing.text = result;
        if !listing.is_whole {
            patch.before = None;
            patch.after = None;
            patch.length = None;
            patch.is_partial = replacements(call).iter().any(|replacement| replacement.everywhere);
            for stretch in &mut patch.stretches {
                stretch.start = stretch.start.map(|start| start + listing.skipped);
            }
        }
        Some(patch)
    }

    fn of_input(call: &ToolCall, created: bool) -> Self {
        if let ToolCall::Write { content, .. } = call {
            let patch = Self::between("", content);
            return Self { created, is_partial: !created, before: None, ..patch };
        }
        let mut patch = Self { is_partial: true, ..Self::default() };
        for replacement in replacements(call) {
            // What is replaced may be parts of lines. They stand for the whole ones.
            let [old, new] = [&replacement.old, &replacement.new].map(|text| {
                let is_ended = text.is_empty() || text.ends_with('\n');
                if is_ended { text.clone() } else { format!("{text}\n") }
            });
            patch.add_difference(&old, &new, false);
        }
        patch
    }

    fn between(old: &str, new: &str) -> Self {
        let mut patch = Self { before: Some(hash_of_file(old)), after: Some(hash_of_file(new)), ..Self::default() };
        patch.length = Some(lines_of(new).len() as u64);
        patch.add_difference(old, new, true);
        patch
    }

    fn add_difference(&mut self, old: &str, new: &str, is_numbered: bool) {
        let [old, new] = [old, new].map(lines_of);
        let [old_hashes, new_hashes] = [&old, &new].map(|lines| lines.iter().map(fingerprint).collect::<Vec<_>>());
        let steps = align::align(&old_hashes, &new_hashes);
        for hunk in align::hunks(&steps) {
            let start = if is_numbered { Some(steps[hunk.start].old as u64) } else { None };
            self.stretches.push(Stretch { start, first: self.lines.len(), length: hunk.len() });
            for step in &steps[hunk] {
                let text = if step.mark == Mark::Added { new[step.new] } else { old[step.old] };
                self.push(step.mark, text.to_owned());
            }
        }
    }

    fn of_hunks(hunks: &[Hunk], spelling: &Spelling<'_>) -> Self {
        let mut patch = Self::default();
        for hunk in hunks {
            let first = patch.lines.len();
            for (index, line) in hunk.lines.iter().enumerate() {
                let (mark, text) = match line {
                    HunkLine::Same(text) => (Mark::Same, text),
                    HunkLine::Removed(text) => (Mark::Removed, text),
                    HunkLine::Added(text) => (Mark::Added, text),
                    HunkLine::NoNewline => continue,
                };
                let end = if hunk.lines.get(index + 1) == Some(&HunkLine::NoNewline) { "" } else { "\n" };
                patch.push(mark, spelling.restore(text) + end);
            }
            // A hunk without old lines names the line that it follows.
            let start = if hunk.old_lines == 0 { hunk.old_start } else { hunk.old_start.saturating_sub(1) };
            let start = u32::try_from(start).ok().map(u64::from);
            patch.stretches.push(Stretch { start, first, length: patch.lines.len() - first });
        }
        patch
    }

    fn push(&mut self, mark: Mark, text: String) {
        self.is_binary |= text.contains('\0');
        self.lines.push(Line { mark, hash: fingerprint(&text), likeness: likeness(&text) });
        self.texts.push(text);
    }

    pub fn count(&self, mark: Mark) -> u64 {
        self.lines.iter().filter(|line| line.mark == mark).count() as u64
    }
}

fn replacements(call: &ToolCall) -> &[Replacement] {
    if let ToolCall::Edit { replacements, .. } = call { replacements } else { &[] }
}

/// A text that grows past this by replacing is not worked out.
const LONGEST_RESULT: usize = 64 << 20;

/// The file after the call. `None` when the call does not fit the text.
fn applied(call: &ToolCall, original: &str) -> Option<String> {
    if let ToolCall::Write { content, .. } = call {
        return Some(content.clone());
    }
    let mut text = original.to_owned();
    for Replacement { old, new, everywhere } in replacements(call) {
        if find(&text, old).is_none() || (old.is_empty() && !text.is_empty()) {
            return None;
        }
        // Claude Code removes the line end along with a text that is replaced by nothing.
        let with_end = format!("{old}\n");
        let old = if new.is_empty() && !old.ends_with('\n') && text.contains(&with_end) { &with_end } else { old };
        let times = if *everywhere { text.matches(old.as_str()).count() } else { 1 };
        if times.saturating_mul(new.len()) > LONGEST_RESULT {
            return None;
        }
        if *everywhere {
            text = text.replace(old.as_str(), new);
        } else {
            let start = find(&text, old)?;
            text.replace_range(start..start + old.len(), new);
        }
    }
    Some(text)
}

/// Many times quicker than `str::find` on a whole file.
fn find(text: &str, part: &str) -> Option<usize> {
    memchr::memmem::find(text.as_bytes(), part.as_bytes())
}

/// Whether a text has the lines that the hunks left, in their places.
fn agrees(text: &str, hunks: &[Hunk]) -> bool {
    let lines = lines_of(text);
    hunks.iter().all(|hunk| {
        let mut actual = lines.iter().skip(hunk.new_start.saturating_sub(1) as usize);
        hunk.lines.iter().all(|line| match line {
            HunkLine::Same(text) | HunkLine::Added(text) => actual.next().is_some_and(|it| it.trim() == text.trim()),
            HunkLine::Removed(_) | HunkLine::NoNewline => true,
        })
    })
}

/// Gives the lines of an edit tool's hunks their tabs back, going by the lines that are known as they were written.
#[derive(Default)]
struct Spelling<'a> {
    known: HashMap<String, &'a str>,
    uses_tabs: bool,
}

impl<'a> Spelling<'a> {
    fn of(call: &'a ToolCall, original: Option<&'a str>) -> Self {
        let mut texts = Vec::from_iter(original);
        texts.extend(replacements(call).iter().flat_map(|it| [it.old.as_str(), it.new.as_str()]));
        if let ToolCall::Write { content, .. } = call {
            texts.push(content);
        }
        let mut spelling = Self::default();
        for line in texts.into_iter().flat_map(str::lines).filter(|line| line.starts_with(['\t', ' '])) {
            spelling.uses_tabs |= line.starts_with('\t');
            spelling.known.insert(flattened(line), line);
        }
        spelling
    }

    fn restore(&self, line: &str) -> String {
        match self.known.get(line) {
            Some(known) => (*known).to_owned(),
            None if self.uses_tabs => with_tabs(line),
            None => line.to_owned(),
        }
    }
}
