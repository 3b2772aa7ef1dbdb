//! All that an undo or a redo would change, and what it would leave.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use super::reverse::{Chosen, Reversed, reverse};
use super::selection::{Selection, name_of};
use crate::api::socket::undo::{Reversal, Undo};
use crate::session::Session;
use crate::session::changes::lineage::{self, Lineage};
use crate::session::changes::share::Entry;
use crate::session::changes::share::Share;
use crate::session::changes::{Author, History, Scope, Step};
use crate::sys::clock::Millis;
use crate::sys::paths::within;
use crate::sys::text::{excerpt, fingerprint, format};
use crate::worktree::restore::{self, Order, Replacement};
use crate::worktree::{Cause, Checkpoint, Store};

/// So many conflicts of one file are named.
const NAMED: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub cause: Cause,
    /// Such as `the changes of turn 3`.
    pub words: String,
    pub files: Vec<Replacement>,
    /// Sentences, safe to print. While there is a conflict, nothing is changed.
    pub conflicts: Vec<String>,
    pub conflicting_files: usize,
    pub left_out: Vec<String>,
    /// Changes were left out because their author is in doubt.
    pub has_uncertain: bool,
    /// Whose work it takes back.
    pub authors: BTreeSet<Author>,
    folder: Option<String>,
    undone: BTreeSet<i64>,
    store: Option<Arc<Path>>,
    began: Millis,
    skips_conflicts: bool,
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl Plan {
    /// Reads the checkpoints and the files.
    pub fn of(session: &Session, reversal: &Reversal) -> anyhow::Result<Self> {
        let store = session.changes.histories.values().next().map(|history| history.store.clone());
        let began = session.turns.first().and_then(|turn| turn.work.started).unwrap_or(Millis::MAX);
        let mut plan = Self { folder: session.about.cwd.clone(), store, began, ..Self::default() };
        if let Some(folder) = &plan.store {
            restore::recover(folder).context("an earlier undo was cut short, and cannot be put back")?;
        }
        match reversal {
            Reversal::Undo(undo) => plan.add_undo(session, undo)?,
            Reversal::Redo(redo) => plan.add_redo(session, redo.skip_conflicts)?,
        }
        Ok(plan)
    }

    fn open_store(&self) -> anyhow::Result<Option<Store>> {
        Ok(self.store.as_deref().map(Store::open).transpose()?.flatten())
    }

    fn add_undo(&mut self, session: &Session, undo: &Undo) -> anyhow::Result<()> {
        let selection = Selection::of(session, undo)?;
        self.cause = Cause::Undo;
        self.words.clone_from(&selection.words);
        self.skips_conflicts = undo.skip_conflicts;
        for file in session.changes.files(Scope::Session).iter().filter(|file| selection.has_file(&file.absolute)) {
            if file.edits.iter().any(|edit| edit.step().is_none() && selection.may_have(edit)) {
                self.leave_out(&file.absolute, "a change to it has no checkpoint, and stays");
            }
        }
        if undo.call_id.is_none() && undo.path.is_none() {
            self.left_out.extend(session.changes.gaps(selection.scope()).note());
        }
        let Some(store) = self.open_store()? else { return Ok(()) };
        for (path, history) in session.changes.histories.iter().filter(|(path, _)| selection.has_file(path)) {
            self.add_file(session, &store, &selection, path, history)?;
        }
        Ok(())
    }

    fn add_file(
        &mut self,
        session: &Session,
        store: &Store,
        selection: &Selection<'_>,
        path: &str,
        history: &History,
    ) -> anyhow::Result<()> {
        let undone_before = lineage::undone(&history.steps);
        let mut is_undone = Vec::new();
        let mut is_in_doubt = false;
        for (step, edit) in history.steps.iter().zip(&history.edits) {
            let edit =
                edit.as_deref().filter(|edit| selection.may_have(edit) && !undone_before.contains(&step.checkpoint.id));
            is_undone.push(edit.is_some_and(|edit| selection.has(edit)));
            is_in_doubt |= edit.is_some_and(|edit| !selection.has(edit));
        }
        if is_in_doubt {
            self.has_uncertain = true;
            self.leave_out(path, "someone else may have made a change to it, which stays");
        }
        if !is_undone.contains(&true) {
            return Ok(());
        }
        let chosen = selection.undo.hunk.map(|hunk| lines_of_hunk(history, selection.scope(), hunk)).transpose()?;
        let reversed = reverse(store, path, &history.steps, &is_undone, chosen.as_ref())?;
        if matches!(reversed, Reversed::To(_)) {
            for (index, edit) in history.edits.iter().enumerate().filter(|(index, _)| is_undone[*index]) {
                self.authors.extend(edit.iter().flat_map(|edit| edit.candidates()).map(|candidate| candidate.author));
                self.undone.extend(chosen.is_none().then_some(history.steps[index].checkpoint.id));
            }
        }
        self.take(path, reversed, |step| who(session, history, step));
        Ok(())
    }

    fn add_redo(&mut self, session: &Session, skips_conflicts: bool) -> anyhow::Result<()> {
        let (Some(undo), Some(store)) = (&session.changes.last_undo, self.open_store()?) else {
            bail!("there is no undo to take back");
        };
        self.cause = Cause::Redo;
        self.words = undo.words.clone().unwrap_or_default();
        self.undone = undo.undone.iter().copied().collect();
        self.skips_conflicts = skips_conflicts;
        for (path, history) in &session.changes.histories {
            let Some(first) = history.steps.iter().position(|step| step.checkpoint.id == undo.id) else { continue };
            // From here on the undo is a change like any other.
            let plain = Step { checkpoint: Arc::new(Checkpoint::default()), ..Step::clone(&history.steps[first]) };
            let steps: Vec<Arc<Step>> =
                [Arc::new(plain)].into_iter().chain(history.steps[first + 1..].iter().cloned()).collect();
            self.take(path, reverse(&store, path, &steps, &[true], None)?, |step| who(session, history, first + step));
        }
        Ok(())
    }

    fn take(&mut self, path: &str, reversed: Reversed, who: impl Fn(usize) -> String) {
        match reversed {
            Reversed::Unchanged => {}
            Reversed::To(replacement) => self.files.push(*replacement),
            Reversed::NotKept => self.leave_out(path, "its contents were too large or too old to be kept"),
            Reversed::Conflicts(_) if self.skips_conflicts => self.leave_out(path, "later work stands on the change"),
            Reversed::Conflicts(conflicts) => {
                self.conflicting_files += 1;
                let name = self.name(path);
                for (lines, step) in conflicts.into_iter().take(NAMED) {
                    self.conflicts.push(format!("{name}{} changed since by {}", place(lines), who(step)));
                }
            }
        }
    }

    fn leave_out(&mut self, path: &str, reason: &str) {
        self.left_out.push(format!("{}: {reason}", self.name(path)));
    }

    /// Safe to print.
    pub fn name(&self, path: &str) -> String {
        excerpt(within(path, self.folder.as_deref()).unwrap_or(path), 400)
    }

    /// The same for plans that do the same.
    pub fn id(&self) -> String {
        let sides =
            |file: &Replacement| [&file.now, &file.then].map(|side| side.version.map(|it| (it.kind, it.content)));
        format!("{:x}", fingerprint(self.files.iter().map(|file| (&file.path, sides(file))).collect::<Vec<_>>()))
    }

    /// Returns a sentence that says what was done.
    pub fn apply(&self, expected: Option<&str>) -> anyhow::Result<String> {
        ensure!(self.conflicts.is_empty(), "nothing was changed: {}", self.conflicts.join("; "));
        ensure!(
            expected.is_none_or(|id| id == self.id()),
            "nothing was changed: the files are no longer as the preview showed them"
        );
        let Some(store) = self.store.as_deref().filter(|_| !self.files.is_empty()) else {
            bail!(
                "there is nothing to take back{}",
                self.left_out.first().map(|why| format!(": {why}")).unwrap_or_default()
            );
        };
        let undone: Vec<i64> = self.undone.iter().copied().collect();
        let order = Order {
            cause: self.cause,
            words: &self.words,
            undone: &undone,
            replacements: &self.files,
            session_began: self.began,
        };
        restore::apply(store, &order)?;
        let verb = if self.cause == Cause::Undo { "Undid" } else { "Brought back" };
        Ok(format!("{verb} {}: {}", self.words, format::count(self.files.len(), "file")))
    }
}

fn lines_of_hunk(history: &History, scope: Scope, number: usize) -> anyhow::Result<Chosen> {
    let lineage = Lineage::of(&history.steps);
    let (entries, hunks) = Share::new(history, &lineage, scope).diff();
    let hunk = hunks.get(number.wrapping_sub(1)).with_context(|| format!("the file has no hunk {number}"))?;
    let changed = |entry: &&Entry| entry.by.is_some();
    let cells: Vec<usize> = entries[hunk.clone()].iter().filter(changed).map(|entry| entry.cell).collect();
    // Lines that came and went again lie between them, and belong to it too.
    let span =
        cells.iter().min().zip(cells.iter().max()).map_or(&[][..], |(first, last)| &lineage.cells[*first..=*last]);
    Ok(span.iter().map(|cell| (cell.version, cell.line)).collect())
}

fn place(lines: Option<Range<usize>>) -> String {
    match lines {
        None => " was".to_owned(),
        Some(lines) if lines.len() == 1 => format!(" line {} was", lines.start),
        Some(lines) => format!(" lines {}-{} were", lines.start, lines.end - 1),
    }
}

fn who(session: &Session, history: &History, step: usize) -> String {
    let Some(edit) = history.edits.get(step).and_then(Option::as_ref) else {
        return match history.steps.get(step).map(|step| step.cause()) {
            Some(Cause::HeadMoved) => "a move of HEAD",
            Some(Cause::Undo | Cause::Redo) => "an undo",
            _ => "you or another program",
        }
        .to_owned();
    };
    let authors: BTreeSet<Author> = edit.candidates().map(|candidate| candidate.author).collect();
    let mut names: Vec<String> = authors.into_iter().map(|author| name_of(session, author)).collect();
    names.extend(edit.may_be_outside().then(|| "you".to_owned()));
    let turn = edit.turn.and_then(|at| session.turn_at(at)?.number).map(|number| format!(" in turn {number}"));
    names.join(" or ") + &turn.unwrap_or_default()
}
