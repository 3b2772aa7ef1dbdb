//! The changed files of the session, a turn or an agent. `opened` holds the diff of the selected one.

mod commenting;
mod marking;
mod opened;
mod words;

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use self::opened::{Colours, Opened};
use crate::api::socket::undo::{Reversal, Undo};
use crate::panel::commands::Aim;
use crate::panel::pane::{self, About, Heading, Hint, Keys, Loads, Origin, Pane, Place, View};
use crate::panel::state::effect::Effect;
use crate::panel::state::job::{Job, News};
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Drawn};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::session::changes::{Author, ChangedFile, FileStatus, Scope};
use crate::sys::text::{fingerprint, fit, format, pad, width};

/// The width of each count of lines.
const COUNT: usize = 5;

pub struct Changes {
    scope: Scope,
    /// The diff that was loaded last, which may be another file's than the selected one.
    opened: Option<Opened>,
    /// What is looked for in the diff.
    query: String,
    /// The row for Claude Code's own files has been opened.
    shows_hosts_files: bool,
    /// The file whose whole diff is wanted, although it has a mark.
    whole: Option<Arc<str>>,
    /// The most room that the column of authors can use.
    authors_width: usize,
}

impl Default for Changes {
    fn default() -> Self {
        Self {
            scope: Scope::Session,
            opened: None,
            query: String::new(),
            shows_hosts_files: false,
            whole: None,
            authors_width: 0,
        }
    }
}

impl Pane for Changes {
    fn about(&self) -> About {
        About { name: "Changes", key: Verb::Changes, place: Place::Overview { weight: 3 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        // At a glance, the overview is about the whole session.
        if !view.is_focused {
            self.scope = Scope::Session;
            self.shows_hosts_files = false;
        }
        self.authors_width = self.room_for_authors(view.shared);
        let words = |file: &Arc<ChangedFile>| format!("{} {}", file.path, words::authors(&file.authors(), view.shared));
        let mut rows = view.cursor.rows_of(self.files(view.shared), |file| fingerprint(&file.absolute), words);
        rows.sort_by_key(|row| view.shared.review.of(&self.files(view.shared)[row.index]).is_committed);
        if self.folded(view.shared) > 0 && view.cursor.filter.is_empty() {
            rows.push(Row { key: 0, index: self.files(view.shared).len() });
        }
        rows
    }

    fn heading(&self, View { shared, theme, columns, .. }: View<'_>) -> Heading {
        let mut summary = Vec::new();
        if let Some(name) = self.scope_name(shared) {
            summary.push(span(format!("of {} ", fit(&name, columns / 4)), theme.accent));
        }
        match (self.files(shared).len(), shared.session()) {
            _ if self.shows_hosts_files => summary.push(span("Claude Code's own files", theme.text)),
            (1.., Some(session)) => {
                summary.push(span(marking::progress(self.files(shared), &shared.review) + " ", theme.text));
                summary.extend(words::counts(session.changes.lines(self.scope), theme));
            }
            _ if self.gaps(shared).is_some() => summary.push(span("none seen.", theme.muted)),
            _ => summary.push(span(shared.none_yet(), theme.muted)),
        }
        let unsent = shared.comments.unsent().count();
        if unsent > 0 {
            summary.push(span(format!(" · {} unsent", format::count(unsent, "comment")), theme.warn));
        }
        let aside = match self.gaps(shared) {
            None => "",
            // The title of an empty list has the whole note.
            Some(_) if self.files(shared).is_empty() => "",
            Some(_) if columns >= 76 || (columns >= 56 && self.scope == Scope::Session) => "may be incomplete",
            Some(_) => "incomplete?",
        };
        Heading { summary, aside: aside.to_owned(), advice: self.notes(shared), ..Heading::default() }
    }

    fn row(&self, index: usize, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let Some(file) = self.files(shared).get(index) else {
            let words = format!(" ▸ {} of Claude Code's own", format::count(self.folded(shared), "file"));
            return vec![Cells::new().left(words, theme.muted).line(columns)];
        };
        let for_authors = (columns.saturating_sub(32) / 2).max(4).min(self.authors_width);
        let count = |sign: char, lines: u64| match lines {
            0 => String::new(),
            1..10_000 => format!("{sign}{lines}"),
            _ => format!("{sign}{}", format::tokens(lines)),
        };
        let (mark, style) = match (file.is_uncertain(), file.overlap) {
            (true, _) => (" ? ", theme.warn),
            (false, true) => (" ⚠ ", theme.warn),
            (false, false) if for_authors == 0 => ("", theme.muted),
            (false, false) => ("   ", theme.muted),
        };
        let path = words::path_end(&file.path, columns.saturating_sub(for_authors + width(mark) + 2 * COUNT + 7));
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let state = shared.review.of(file);
        let authors = words::first_authors(&file.authors(), for_authors, shared);
        let (authors, style) = match state.outdated_mark() {
            _ if state.is_committed => ("committed".to_owned(), theme.muted),
            Some(_) => (format!("changed again · {authors}"), theme.warn),
            None => (span(authors, style).content.into_owned(), style),
        };
        let unless_committed = |style| if state.is_committed { theme.muted } else { style };
        let cells = Cells::new()
            .left(if state.is_reviewed() && !state.is_committed { " ✓" } else { "  " }, theme.good)
            .left(format!(" {} ", file.status.letter()), unless_committed(words::status_style(file.status, theme)))
            .left(folder, theme.muted)
            .left(name, unless_committed(Style::new()))
            .column(true, count('+', file.lines.added), COUNT, unless_committed(theme.good))
            .column(true, count('−', file.lines.removed), COUNT, unless_committed(theme.bad))
            .right(mark, style)
            .right(pad(&fit(&authors, for_authors), for_authors), style);
        vec![cells.line(columns)]
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        Facts::titled(self.files(view.shared).get(index).map_or("Plans, memory and scratchpad", |file| &file.path))
    }

    fn draw_detail(&self, canvas: &mut Canvas<'_>, area: Rect, view: View<'_>) -> bool {
        let Some(file) = self.selected(view) else { return false };
        let opened = self.opened(view);
        let placed = opened.map(|opened| commenting::placed(opened, view.shared)).unwrap_or_default();
        let notes = &|index| commenting::notes(&placed, index, view);
        let sheet = opened::Sheet { file, opened, gaps: self.notes(view.shared), query: &self.query, notes };
        sheet.draw(canvas, area, view);
        true
    }

    fn holds_selection(&self, view: View<'_>) -> bool {
        view.is_focused
    }

    /// The file that was edited last.
    fn newest(&self, view: View<'_>) -> Option<usize> {
        let files = self.files(view.shared);
        let rows = &view.cursor.rows;
        (0..rows.len()).max_by_key(|position| files.get(rows[*position].index)?.edits.last().map(|edit| edit.time))
    }
}

impl Keys for Changes {
    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        use Verb::*;
        if self.is_selecting(view) {
            return pane::reworded(pane::hints(&[Comment, Copy, Select, Help]), Select, "end selection");
        }
        let for_comments: &[Verb] = if view.shared.comments.all().is_empty() { &[] } else { &[SendComments, Comments] };
        if view.is_reading {
            let for_reading = [Undo, Open, NextEdit, Draft, EditRule, Filter, Copy, Zoom, NextRow, Help];
            let hints = pane::hints(&[&[Back, Reviewed, Comment, Commit, Select], for_comments, &for_reading].concat());
            let words = [(Open, "call"), (NextEdit, "hunk"), (Copy, "patch"), (NextRow, "next file")];
            return words.into_iter().fold(hints, |hints, (verb, word)| pane::reworded(hints, verb, word));
        }
        let mut hints = pane::hints(&[
            NextNeed, Open, Reviewed, Commit, Undo, EditRule, Copy, Jump, Send, Filter, Zoom, Palette, Quit, Help,
        ]);
        hints.splice(4..4, pane::hints(for_comments));
        hints = pane::reworded(pane::reworded(hints, SendComments, "send comments"), Comments, "comments");
        if self.scope != Scope::Session {
            hints.insert(0, Hint { verb: Back, word: Some("all files") });
        }
        pane::reworded(pane::reworded(hints, Open, "diff"), Copy, "patch")
    }

    fn aim<'a>(&self, index: usize, view: View<'a>) -> Aim<'a> {
        let at_cursor = self.being_read(view).ok().and_then(Opened::edit_at_cursor);
        let edit = at_cursor.or(self.files(view.shared).get(index).and_then(|file| file.edits.last().map(Arc::as_ref)));
        let quote = self.being_read(view).ok().and_then(|opened| commenting::quote(opened).ok());
        let file = self.files(view.shared).get(index).map(|file| &file.absolute);
        Aim { turn: edit.and_then(|edit| view.shared.session()?.turn_at(edit.turn?)), quote, file, ..Aim::default() }
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        match verb {
            Verb::EditRule => Some(self.edit(view)),
            Verb::Reviewed if !self.shows_hosts_files => {
                Some(marking::toggle(self.files(view.shared), self.opened(view), view))
            }
            Verb::Undo => Some(self.undo(view)),
            Verb::Copy if self.is_selecting(view) => None,
            Verb::Copy | Verb::CopyAll => Some(match self.opened(view) {
                Some(opened) => opened.copy(),
                None => Err("open a file's diff first".to_owned()),
            }),
            Verb::Comment => Some(self.being_read(view).and_then(|opened| commenting::begin(opened, view.shared))),
            Verb::Select => Some(self.being_read(view).and_then(|opened| match opened.view.line() {
                Some(_) => Ok(Request::Nothing),
                None => Err("this file has no lines to select".to_owned()),
            })),
            Verb::PreviousHunk if view.is_reading => Some(Ok(Request::Nothing)),
            _ => None,
        }
    }

    fn steer(&mut self, verb: Verb, view: View<'_>, drawn: &Drawn) -> Option<Attempt> {
        let is_on_fold = view.selected() == Some(self.files(view.shared).len());
        if (verb == Verb::Open && is_on_fold) || (verb == Verb::Back && self.shows_hosts_files && !view.is_reading) {
            self.shows_hosts_files = !self.shows_hosts_files;
            return Some(Ok(Request::Nothing));
        }
        if verb == Verb::Back && !view.is_reading && view.cursor.filter.is_empty() && self.scope != Scope::Session {
            self.scope = Scope::Session;
            return Some(Ok(Request::Nothing));
        }
        if verb == Verb::Expand
            && let Some(file) = self.selected(view).filter(|file| view.shared.review.of(file).outdated_mark().is_some())
        {
            self.whole = Some(file.absolute.clone()).filter(|path| self.whole.as_ref() != Some(path));
            return Some(Ok(Request::Nothing));
        }
        if verb == Verb::Reviewed {
            self.whole = None;
        }
        if matches!(verb, Verb::Filter | Verb::Back) {
            self.query.clear();
        }
        let is_wheel = matches!(verb, Verb::ScrollUp | Verb::ScrollDown) && view.shared.is_wide();
        if !(view.is_reading || is_wheel) || self.opened(view).is_none() {
            return None;
        }
        self.opened.as_mut()?.act(verb, &self.query, drawn)
    }

    fn look_for(&mut self, query: &str) {
        query.clone_into(&mut self.query);
    }

    fn end_selection(&mut self) {
        if let Some(opened) = &mut self.opened {
            opened.view.end_selection();
        }
    }

    fn opened_from(&mut self, origin: Origin) {
        self.scope = match origin {
            Origin { pane: Verb::Changes, .. } | Origin { is_chosen: false, .. } => Scope::Session,
            Origin { agent: Some(key), .. } => Scope::Agent(key),
            Origin { turn, .. } => turn.map_or(Scope::Session, Scope::Turn),
        };
    }
}

impl Loads for Changes {
    fn job(&self, view: View<'_>) -> Option<Job> {
        if !view.is_focused || !(view.is_reading || view.shared.is_wide()) {
            return None;
        }
        let scope = self.scope;
        let file = self.selected(view)?.clone();
        let newest_call = file.edits.last().map(|edit| edit.call_id.clone());
        let state = view.shared.review.of(&file);
        let mark =
            state.outdated_mark().filter(|_| scope == Scope::Session && self.whole.as_ref() != Some(&file.absolute));
        let sides = mark.map(|mark| (mark.time, state.version.map(|version| version.content)));
        let key = (scope, file.absolute.clone(), file.edits.len(), newest_call, file.versions(), sides);
        let mark = view.shared.followed.id.clone().zip(mark);
        Some(Job::new(key, move |worker| Opened::load(scope, file, mark, worker)))
    }

    fn take_news(&mut self, news: News) {
        let mut opened = match news.downcast::<Opened>() {
            Ok(opened) => opened,
            Err(other) => {
                if let (Ok(colours), Some(opened)) = (other.downcast::<Colours>(), &mut self.opened) {
                    opened.view.add_colours(colours.0);
                }
                return;
            }
        };
        if let Some(earlier) = &self.opened
            && earlier.shows(self.scope, &opened.file)
            && (earlier.since_review.is_some() || opened.since_review.is_none())
        {
            opened.view.resume(&earlier.view);
        }
        self.opened = Some(*opened);
    }
}

impl Changes {
    fn files<'a>(&self, shared: &'a Shared) -> &'a [Arc<ChangedFile>] {
        match shared.session() {
            Some(session) if self.shows_hosts_files => session.changes.hosts_files(self.scope),
            Some(session) => session.changes.files(self.scope),
            None => &[],
        }
    }

    /// How many files the folded row stands for.
    fn folded(&self, shared: &Shared) -> usize {
        shared
            .session()
            .filter(|_| !self.shows_hosts_files)
            .map_or(0, |session| session.changes.hosts_files(self.scope).len())
    }

    /// The hunk under the cursor, or else the file, as far as the scope changed it.
    fn undo(&self, view: View<'_>) -> Attempt {
        let session = view.shared.session().ok_or("there is no session yet")?;
        let file = self.selected(view).ok_or("select a file first")?;
        let hunk = self.being_read(view).ok().and_then(|opened| opened.view.line()).map(|line| line.hunk + 1);
        if hunk.is_some() && self.opened(view).is_some_and(|opened| opened.since_review.is_some()) {
            return Err("to undo a hunk, show the whole diff first".to_owned());
        }
        if hunk.is_some() && !file.is_exact() {
            return Err("not every change to this file has a checkpoint, so a hunk cannot be undone".to_owned());
        }
        let mut undo = Undo { path: Some(file.absolute.to_string()), hunk, ..Undo::default() };
        match self.scope {
            Scope::Session => undo.all = true,
            Scope::Turn(at) => undo.turn = session.turn_at(at).and_then(|turn| turn.number),
            Scope::Agent(key) => {
                undo.agent_id = session.agent_with_key(key).and_then(|it| it.id.as_deref()).map(str::to_owned)
            }
        }
        Ok(Request::Reverse(Reversal::Undo(undo)))
    }

    fn notes(&self, shared: &Shared) -> Option<String> {
        let gaps = shared.session()?.changes.gaps(self.scope);
        let notes: Vec<String> = [gaps.note(), gaps.head_moves()].into_iter().flatten().collect();
        (!notes.is_empty()).then(|| notes.join(". "))
    }

    fn selected<'a>(&self, view: View<'a>) -> Option<&'a Arc<ChangedFile>> {
        self.files(view.shared).get(view.selected()?)
    }

    /// The selected file's diff, once it has come.
    fn opened(&self, view: View<'_>) -> Option<&Opened> {
        let file = self.selected(view)?;
        self.opened.as_ref().filter(|opened| opened.shows(self.scope, file))
    }

    fn is_selecting(&self, view: View<'_>) -> bool {
        self.being_read(view).is_ok_and(|opened| opened.view.is_selecting())
    }

    fn being_read(&self, view: View<'_>) -> Result<&Opened, String> {
        match self.opened(view) {
            Some(opened) if view.is_reading => Ok(opened),
            _ => Err("open a file's diff first".to_owned()),
        }
    }

    /// Where no agent edited anything, the paths get the room.
    fn room_for_authors(&self, shared: &Shared) -> usize {
        let files = self.files(shared);
        let states = || files.iter().map(|file| shared.review.of(file));
        if files.iter().any(|file| file.edits.iter().any(|edit| edit.author != Author::Main)) {
            32
        } else if states().any(|state| state.outdated_mark().is_some()) {
            20
        } else if states().any(|state| state.is_committed) {
            9
        } else {
            0
        }
    }

    fn gaps(&self, shared: &Shared) -> Option<String> {
        shared.session()?.changes.gaps(self.scope).note()
    }

    fn scope_name(&self, shared: &Shared) -> Option<String> {
        match self.scope {
            Scope::Session => None,
            Scope::Turn(at) => Some(words::turns(&[at], shared).unwrap_or_else(|| "a turn".to_owned())),
            Scope::Agent(key) => Some(words::author(Author::Agent(key), shared)),
        }
    }

    fn edit(&self, view: View<'_>) -> Attempt {
        view.shared.may_keep()?;
        let file = self.selected(view).ok_or("no file has changed")?;
        if file.status == FileStatus::Deleted {
            return Err("this file was deleted".to_owned());
        }
        Ok(Request::Effect(Effect::Edit((*file.absolute).into(), self.opened(view).and_then(Opened::line_number))))
    }
}
