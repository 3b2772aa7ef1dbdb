//! One file's diff within a scope, read from the checkpoints and transcripts that hold its edits.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;

use super::call_change::Change;
use super::checkpoints::{Versions, pieces};
use crate::session::call::{Detail, Hunk, HunkLine};
use crate::session::changes::align::{self, Mark, Step};
use crate::session::changes::lineage::Lineage;
use crate::session::changes::net_change::{Cell, NetChange};
use crate::session::changes::patch::Patch;
use crate::session::changes::quote::Quote;
use crate::session::changes::share::Share;
use crate::session::changes::{ChangedFile, Edit, History, Record, Scope};
use crate::session::claude::events;
use crate::session::event::{Kind, LINE_LIMIT_MIB};
use crate::sys::paths::absolute;
use crate::worktree::Store;

/// A diff with more changed lines than this is not read.
pub const MOST_LINES: u64 = 200_000;

#[derive(Clone, Debug, PartialEq)]
pub enum FileDiff {
    Text(TextDiff),
    Binary,
    /// It was too large, or has made room for newer ones.
    NotKept,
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
    /// Present where its mode has changed.
    pub is_executable: Option<bool>,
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
pub fn read(file: &ChangedFile) -> anyhow::Result<FileDiff> {
    if file.standing_edits().iter().filter_map(|edit| edit.step()).any(|step| !step.is_kept) {
        return Ok(FileDiff::NotKept);
    }
    if file.standing_edits().iter().any(|edit| edit.patch.is_binary) {
        return Ok(FileDiff::Binary);
    }
    if file.lines.added + file.lines.removed > MOST_LINES {
        return Ok(FileDiff::TooHuge);
    }
    match &file.history {
        Some(history) if file.is_exact() => exact(history, file.scope),
        _ => pieced(file),
    }
}

/// What was done to quoted lines, if anything was.
pub fn change_to(quote: &Quote, file: &ChangedFile) -> Option<Change> {
    let (edit, stretch) = quote.change(file)?;
    let patch = if edit.patch.texts.is_empty() { Arc::new(reread(edit, file).ok()?) } else { edit.patch.clone() };
    let start = stretch.start.unwrap_or(0) + 1;
    let hunk = Hunk { old_start: start, old_lines: 0, new_start: start, new_lines: 0, lines: Vec::new() };
    let mut hunk = DiffHunk { hunk, edits: Vec::new(), is_numbered: false, chain: 0 };
    for (line, text) in patch.lines.iter().zip(&patch.texts).skip(stretch.first).take(stretch.length) {
        hunk.push(line.mark, text, None);
    }
    Some(Change { path: file.path.to_string(), hunks: vec![hunk.hunk], is_numbered: false })
}

fn exact(history: &History, scope: Scope) -> anyhow::Result<FileDiff> {
    let Some(store) = Store::open(&history.store)? else { return Ok(FileDiff::NotKept) };
    let lineage = Lineage::of(&history.steps);
    let share = Share::new(history, &lineage, scope);
    let (entries, ranges) = share.diff();
    let steps = align::steps(entries.iter().map(|entry| entry.mark));
    let mut versions = Versions::new(&store, &history.steps);
    let mut hunks = Vec::new();
    for range in ranges {
        let mut hunk =
            DiffHunk { hunk: empty_hunk(&steps[range.clone()], 0, 0), edits: Vec::new(), is_numbered: true, chain: 0 };
        for entry in &entries[range] {
            let cell = &lineage.cells[entry.cell];
            let Some(line) = versions.line(cell.version, cell.line + entry.offset)? else {
                return Ok(FileDiff::NotKept);
            };
            hunk.push(
                entry.mark,
                &String::from_utf8_lossy(line),
                entry.by.and_then(|step| history.edits[step].as_ref()),
            );
        }
        hunks.push(hunk);
    }
    Ok(FileDiff::Text(TextDiff { hunks, is_exact: true, is_executable: share.mode_change().map(|(now, _)| now) }))
}

fn pieced(file: &ChangedFile) -> anyhow::Result<FileDiff> {
    let combined = NetChange::of(file.edits.iter().map(|edit| &*edit.patch));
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
                    hunk.push(step.mark, texts.of(cell)?, Some(&file.edits[cell.by]));
                }
                hunks.push(hunk);
            }
            growth += count(&net.steps, Mark::Added) as i64 - count(&net.steps, Mark::Removed) as i64;
        }
    }
    let is_exact = combined.chains.len() == 1 && !file.edits.iter().any(|edit| edit.patch.is_partial);
    Ok(FileDiff::Text(TextDiff { hunks, is_exact, is_executable: None }))
}

fn count(steps: &[Step], mark: Mark) -> u64 {
    steps.iter().filter(|step| step.mark == mark).count() as u64
}

/// The numbers of a hunk whose region has this many lines before it.
pub(in crate::session) fn empty_hunk(steps: &[Step], old_before: u64, new_before: u64) -> Hunk {
    let old_lines = steps.len() as u64 - count(steps, Mark::Added);
    let new_lines = steps.len() as u64 - count(steps, Mark::Removed);
    // A side without lines names the line that it follows.
    let old_start = old_before + steps[0].old as u64 + u64::from(old_lines > 0);
    let new_start = new_before + steps[0].new as u64 + u64::from(new_lines > 0);
    Hunk { old_start, old_lines, new_start, new_lines, lines: Vec::new() }
}

impl DiffHunk {
    fn push(&mut self, mark: Mark, line: &str, edit: Option<&Arc<Edit>>) {
        let text = line.strip_suffix('\n').unwrap_or(line).to_owned();
        self.hunk.lines.push(match mark {
            Mark::Same => HunkLine::Same(text),
            Mark::Removed => HunkLine::Removed(text),
            Mark::Added => HunkLine::Added(text),
        });
        self.edits.push(edit.filter(|_| mark != Mark::Same).cloned());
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
    fn of(&mut self, cell: &Cell) -> anyhow::Result<&str> {
        let edit = &self.file.edits[cell.patch];
        let texts = match &mut self.by_edit[cell.patch] {
            Some(texts) => texts,
            unread if edit.patch.texts.is_empty() => unread.insert(reread(edit, self.file)?.texts.into()),
            unread => unread.insert(edit.patch.texts.as_slice().into()),
        };
        Ok(&texts[cell.index])
    }
}

fn reread(edit: &Edit, file: &ChangedFile) -> anyhow::Result<Patch> {
    let patch = match &edit.record {
        Record::Transcript { file: transcript, call_at, outcome_at } => {
            from_transcript(transcript, [*call_at, *outcome_at], &edit.call_id, &file.absolute)?
        }
        Record::Checkpoint(step) => {
            match file.history.as_ref().map(|history| Store::open(&history.store)).transpose()?.flatten() {
                Some(store) => Some(Patch::of_versions(&pieces(&store, step.before)?, &pieces(&store, step.after)?)),
                None => None,
            }
        }
    };
    patch.filter(|patch| patch.lines == edit.patch.lines).context("its record has changed")
}

fn from_transcript(file: &Path, offsets: [u64; 2], call_id: &str, path: &str) -> io::Result<Option<Patch>> {
    let mut transcript = BufReader::new(File::open(file)?);
    let mut call = None;
    let mut outcome = None;
    for at in offsets {
        let mut line = Vec::new();
        transcript.seek(SeekFrom::Start(at))?;
        transcript.by_ref().take(LINE_LIMIT_MIB << 20).read_until(b'\n', &mut line)?;
        events::of_line(at, line.trim_ascii_end(), |event| match event.kind {
            Kind::CallStarted(started) if started.id == call_id => call = Some(started.input.call()),
            Kind::CallEnded(ended) if ended.id == call_id => outcome = Some(ended.result.outcome()),
            _ => {}
        });
    }
    let patch = call.zip(outcome).and_then(|(call, outcome)| match &outcome.detail {
        Detail::Shell(shell) => {
            shell.files.iter().find(|change| absolute(&change.path, None) == path).map(Patch::of_shell)
        }
        _ => Some(Patch::of_call(&call, &outcome)),
    });
    Ok(patch)
}
