//! One file's diff within a scope, read from the transcripts that hold its edits.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use crate::session::call::{Detail, Hunk, HunkLine};
use crate::session::changes::align::{self, Mark, Step};
use crate::session::changes::net_change::{Cell, NetChange};
use crate::session::changes::patch::Patch;
use crate::session::changes::{ChangedFile, Edit};
use crate::session::claude::events;
use crate::session::event::{Kind, LINE_LIMIT_MIB};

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
    pub edits: Vec<Option<Arc<Edit>>>,
    /// The line numbers are the file's. Otherwise only the call's input is known, and they mean nothing.
    pub is_numbered: bool,
    /// Hunks of one chain share their line numbers. A new chain begins where something else changed the file.
    pub chain: usize,
}

/// Reads from disk. `file` is a row of `Changes::files`, and so stands for its scope.
pub fn read(file: &ChangedFile) -> io::Result<FileDiff> {
    if file.edits.iter().any(|edit| edit.patch.is_binary) {
        return Ok(FileDiff::Binary);
    }
    if file.lines.added + file.lines.removed > MOST_LINES {
        return Ok(FileDiff::TooHuge);
    }
    let combined = NetChange::of(file.edits.iter().map(|edit| &edit.patch));
    let mut texts = Texts { file, by_edit: vec![None; file.edits.len()] };
    let mut hunks = Vec::new();
    for (number, chain) in combined.chains.iter().enumerate() {
        // How many lines the regions so far have gained.
        let mut growth = 0_i64;
        for region in &chain.regions {
            let net = region.net();
            for range in align::hunks(&net.steps) {
                let old_before = region.start.saturating_add_signed(-growth);
                let hunk = empty_hunk(&net.steps[range.clone()], old_before, region.start);
                let mut hunk = DiffHunk { hunk, edits: Vec::new(), is_numbered: chain.is_numbered, chain: number };
                for (step, cell) in net.steps[range.clone()].iter().zip(&net.cells[range]) {
                    hunk.push(step.mark, texts.of(cell)?, &file.edits[cell.by]);
                }
                hunks.push(hunk);
            }
            growth += count(&net.steps, Mark::Added) as i64 - count(&net.steps, Mark::Removed) as i64;
        }
    }
    let is_exact = combined.chains.len() == 1 && !file.edits.iter().any(|edit| edit.patch.is_partial);
    Ok(FileDiff::Text(TextDiff { hunks, is_exact }))
}

fn count(steps: &[Step], mark: Mark) -> u64 {
    steps.iter().filter(|step| step.mark == mark).count() as u64
}

/// The numbers of a hunk whose region has this many lines before it.
fn empty_hunk(steps: &[Step], old_before: u64, new_before: u64) -> Hunk {
    let old_lines = steps.len() as u64 - count(steps, Mark::Added);
    let new_lines = steps.len() as u64 - count(steps, Mark::Removed);
    // A side without lines names the line that it follows.
    let old_start = old_before + steps[0].old as u64 + u64::from(old_lines > 0);
    let new_start = new_before + steps[0].new as u64 + u64::from(new_lines > 0);
    Hunk { old_start, old_lines, new_start, new_lines, lines: Vec::new() }
}

impl DiffHunk {
    fn push(&mut self, mark: Mark, line: &str, edit: &Arc<Edit>) {
        let text = line.strip_suffix('\n').unwrap_or(line).to_owned();
        self.hunk.lines.push(match mark {
            Mark::Same => HunkLine::Same(text),
            Mark::Removed => HunkLine::Removed(text),
            Mark::Added => HunkLine::Added(text),
        });
        self.edits.push(if mark == Mark::Same { None } else { Some(edit.clone()) });
        if !line.ends_with('\n') {
            self.hunk.lines.push(HunkLine::NoNewline);
            self.edits.push(None);
        }
    }
}

/// The text of each edit's lines, read when the first of them is wanted.
struct Texts<'a> {
    file: &'a ChangedFile,
    by_edit: Vec<Option<Cow<'a, [String]>>>,
}

impl Texts<'_> {
    fn of(&mut self, cell: &Cell) -> io::Result<&str> {
        let edit = &self.file.edits[cell.patch];
        let texts = match &mut self.by_edit[cell.patch] {
            Some(texts) => texts,
            unread if edit.patch.texts.is_empty() => unread.insert(reread(edit, &self.file.absolute)?.texts.into()),
            unread => unread.insert(edit.patch.texts.as_slice().into()),
        };
        Ok(&texts[cell.index])
    }
}

fn reread(edit: &Edit, path: &str) -> io::Result<Patch> {
    let mut transcript = BufReader::new(File::open(&edit.transcript)?);
    let mut call = None;
    let mut outcome = None;
    for at in [edit.call_at, edit.outcome_at] {
        let mut line = Vec::new();
        transcript.seek(SeekFrom::Start(at))?;
        transcript.by_ref().take(LINE_LIMIT_MIB << 20).read_until(b'\n', &mut line)?;
        events::of_line(at, line.trim_ascii_end(), |event| match event.kind {
            Kind::CallStarted(started) if started.id == &*edit.call_id => call = Some(started.input.call()),
            Kind::CallEnded(ended) if ended.id == &*edit.call_id => outcome = Some(ended.result.outcome()),
            _ => {}
        });
    }
    let patch = call.zip(outcome).and_then(|(call, outcome)| match &outcome.detail {
        Detail::Shell(shell) => shell.files.iter().find(|change| change.path == path).map(Patch::of_shell),
        _ => Some(Patch::of_call(&call, &outcome)),
    });
    patch.filter(|patch| patch.lines == edit.patch.lines).ok_or_else(|| io::Error::other("the transcript has changed"))
}
