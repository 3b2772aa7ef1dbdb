//! One file's diff, once it has been read from the transcripts, and the frame in which it is shown.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::words;
use crate::panel::pane::View;
use crate::panel::state::job::Worker;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::widgets::canvas::{Canvas, Drawn, Spot, frame, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::diff::{Diff, DiffLine, NumberedHunk};
use crate::panel::widgets::diff_view::DiffView;
use crate::panel::widgets::highlight::Token;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::call::HunkLine;
use crate::session::changes::{Author, ChangedFile, Edit, Scope};
use crate::session::reading::diff::{self, FileDiff, MOST_LINES, TextDiff};
use crate::session::reading::unified;
use crate::session::review::{Mark, since};
use crate::sys::text::format::dotted;
use crate::sys::text::{fit, format, width};
use crate::worktree::{Sighting, Store};

/// Coloured before the diff is shown. The rest follow.
const FIRST_LINES: usize = 100;

/// The colours of the next lines of the diff that was reported last.
pub struct Colours(pub Vec<Vec<Token>>);

pub struct Opened {
    scope: Scope,
    /// The file as it was read, where only what is new since its mark is shown.
    pub since_review: Option<Sighting>,
    pub file: Arc<ChangedFile>,
    /// The error says why there are no lines.
    text: Result<TextDiff, String>,
    /// For each hunk, an edit for each author and turn that had a hand in it.
    credits: Vec<Vec<Arc<Edit>>>,
    patch: String,
    pub view: DiffView,
}

impl Opened {
    /// Reports the diff, and then its colours. With a mark, it is of what is new since, if that can be had.
    pub fn load(scope: Scope, file: Arc<ChangedFile>, mark: Option<(String, Mark)>, worker: &mut Worker) {
        let news = mark.and_then(|(session_id, mark)| {
            let now = Sighting::take(&file.absolute);
            let text = since::diff(&Store::folder(&worker.paths, &session_id), &file, mark, &now)?;
            Some((now.without_bytes(), Ok(text)))
        });
        let (since_review, text) = news.map_or_else(|| (None, Self::whole(&file)), |(now, text)| (Some(now), text));
        let hunks = text.as_ref().map_or(&[][..], |text| &text.hunks);
        let credits = hunks.iter().map(|hunk| distinct(&hunk.edits)).collect();
        let numbered = hunks.iter().map(|hunk| NumberedHunk { hunk: &hunk.hunk, is_numbered: hunk.is_numbered });
        let mut diff = Diff::new(&file.path, numbered);
        let mut colouring = diff.colouring().into_iter().flatten().peekable();
        diff.add_colours(colouring.by_ref().take(FIRST_LINES));
        let patch = text.as_ref().map(|text| unified::patch(&file, &file.path, text)).unwrap_or_default();
        worker.report(Self { scope, since_review, file, text, credits, patch, view: DiffView::new(diff) });
        while colouring.peek().is_some() && worker.is_wanted() {
            worker.report(Colours(colouring.by_ref().take(5 * FIRST_LINES).collect()));
        }
    }

    fn whole(file: &ChangedFile) -> Result<TextDiff, String> {
        match diff::read(file) {
            Ok(FileDiff::Text(text)) if !text.hunks.is_empty() => Ok(text),
            Ok(FileDiff::Text(TextDiff { is_executable: Some(true), .. })) => Err("It was made executable.".to_owned()),
            Ok(FileDiff::Text(TextDiff { is_executable: Some(false), .. })) => {
                Err("It is no longer executable.".to_owned())
            }
            Ok(FileDiff::Text(_)) if file.is_exact() => Err("It is empty.".to_owned()),
            Ok(FileDiff::Text(_)) => Err("No lines differ, or Claude Code recorded none.".to_owned()),
            Ok(FileDiff::NotKept) => Err("Its contents were too large or too old to be kept.".to_owned()),
            Ok(FileDiff::Binary) => Err("A binary file has no lines to show.".to_owned()),
            Ok(FileDiff::TooHuge) => Err(format!("Too large to show: more than {MOST_LINES} lines changed.")),
            Err(cause) => Err(format!("Its edits cannot be read: {cause:#}")),
        }
    }

    pub fn shows(&self, scope: Scope, file: &ChangedFile) -> bool {
        self.scope == scope && self.file.absolute == file.absolute
    }

    /// The edit that wrote or removed the line under the cursor. `None` for a line that did not change.
    pub fn edit_at_cursor(&self) -> Option<&Edit> {
        self.edit_of(self.view.line()?)
    }

    pub fn edit_of(&self, line: &DiffLine) -> Option<&Edit> {
        self.text.as_ref().ok()?.hunks[line.hunk].edits.get(line.place)?.as_deref()
    }

    /// As it was written, with its tabs.
    pub fn text_of(&self, line: &DiffLine) -> &str {
        match self.text.as_ref().ok().and_then(|text| text.hunks[line.hunk].hunk.lines.get(line.place)) {
            Some(HunkLine::Same(text) | HunkLine::Added(text) | HunkLine::Removed(text)) => text,
            Some(HunkLine::NoNewline) | None => "",
        }
    }

    /// A later hunk may then change the lines of an earlier one.
    fn is_in_parts(&self) -> bool {
        self.text.as_ref().is_ok_and(|text| text.hunks.windows(2).any(|pair| pair[0].chain != pair[1].chain))
    }

    pub fn is_exact(&self) -> bool {
        self.text.as_ref().is_ok_and(|text| text.is_exact)
    }

    /// Where the line under the cursor stands in the changed file, if that is known.
    pub fn line_number(&self) -> Option<u64> {
        self.view.line().filter(|line| line.is_numbered).map(|line| line.new.max(1))
    }

    pub fn copy(&self) -> Attempt {
        if self.patch.is_empty() {
            return Err("this file has no patch".to_owned());
        }
        Ok(Request::copy(&self.patch))
    }

    /// `None` for a verb that is not the diff's.
    pub fn act(&mut self, verb: Verb, query: &str, drawn: &Drawn) -> Option<Attempt> {
        if verb == Verb::Open {
            return Some(self.show_call());
        }
        Some(self.view.act(verb, query, drawn)?.map(|()| Request::Nothing))
    }

    /// An unchanged line stands for the nearest change of its hunk, and a file without lines for its last edit.
    fn show_call(&self) -> Attempt {
        let nearest = self.view.line().zip(self.text.as_ref().ok()).and_then(|(line, text)| {
            let changed = text.hunks[line.hunk].edits.iter().enumerate().filter(|(_, edit)| edit.is_some());
            changed.min_by_key(|(place, _)| place.abs_diff(line.place))?.1.as_ref()
        });
        let edit = nearest.or(self.file.edits.last()).ok_or("no call is known for this file")?;
        let agent = match edit.author {
            Author::Main => None,
            Author::Agent(key) => Some(key),
        };
        Ok(Request::ShowCall { turn: edit.turn, agent, call_id: edit.call_id.to_string() })
    }
}

fn distinct(edits: &[Option<Arc<Edit>>]) -> Vec<Arc<Edit>> {
    let mut distinct: Vec<Arc<Edit>> = Vec::new();
    for edit in edits.iter().flatten() {
        if !distinct.iter().any(|known| {
            known.author == edit.author
                && known.rivals == edit.rivals
                && known.may_be_outside() == edit.may_be_outside()
                && known.turn == edit.turn
        }) {
            distinct.push(edit.clone());
        }
    }
    distinct
}

/// The detail of a file: its facts at once, and its diff when that has come.
pub struct Sheet<'a> {
    pub file: &'a ChangedFile,
    pub opened: Option<&'a Opened>,
    /// Why changes may be missing.
    pub gaps: Option<String>,
    pub query: &'a str,
    /// What stands under the line with this index.
    pub notes: &'a dyn Fn(usize) -> Vec<Line<'static>>,
}

impl Sheet<'_> {
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, view: View<'_>) {
        let View { shared, theme, columns, is_reading, .. } = view;
        let border = if is_reading { theme.accent } else { theme.border };
        let mut inner = frame(canvas, area, &words::path_end(&self.file.path, columns), self.foot(view), border);
        canvas.spot(area, Spot::Detail);
        let mut head = self.head(view);
        head.truncate((usize::from(inner.height) / 3).max(1));
        canvas.lines(take_top(&mut inner, head.len()), &head);
        let Some(opened) = self.opened else { return canvas.lines(inner, [&Line::styled("Reading…", theme.muted)]) };
        if let Err(cause) = &opened.text {
            take_top(&mut inner, 1);
            return canvas.lines(inner, &wrap::text(cause, theme.text, &Margin::default(), columns));
        }
        let heading = |hunk: usize| {
            let credit = match &opened.credits[hunk][..] {
                [] => "author unknown".to_owned(),
                edits => words::credit(edits.iter().map(Arc::as_ref), shared),
            };
            let credit = span(fit(&credit, columns.saturating_sub(4)), theme.accent);
            let rule = "─".repeat(columns.saturating_sub(width(&credit.content) + 4));
            Line::from(vec![span("── ", theme.border), credit, span(format!(" {rule}"), theme.border)])
        };
        opened.view.draw(canvas, inner, self.query, is_reading, heading, self.notes);
    }

    fn head(&self, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
        let file = self.file;
        let by =
            dotted([Some(words::first_authors(&file.authors(), columns, shared)), words::turns(&file.turns(), shared)]);
        let first = Cells::new()
            .left(format!("{} ", file.status.letter()), words::status_style(file.status, theme))
            .spans(words::counts(file.lines, theme))
            .left(format!("  {by}"), theme.text);
        let mut lines = vec![first.line(columns)];
        let state = shared.review.of(file);
        let expand = shared.settings.keymap.label(Verb::Expand);
        let standing = match state.outdated_mark() {
            _ if state.is_committed => Some(("Committed".to_owned(), theme.muted)),
            _ if state.is_reviewed() => Some(("✓ Reviewed".to_owned(), theme.good)),
            Some(mark) if self.opened.is_some_and(|opened| opened.since_review.is_some()) => Some((
                format!("New since your review at {}; {expand} shows all", shared.clock_time(mark.time)),
                theme.warn,
            )),
            Some(_) => Some(("Changed since your review; this is all of it".to_owned(), theme.warn)),
            None => None,
        };
        lines.extend(
            standing.into_iter().flat_map(|(words, style)| wrap::text(&words, style, &Margin::default(), columns)),
        );
        if file.overlap {
            let warning = "Edited by agents that ran at the same time";
            lines.extend(wrap::text(warning, theme.warn, &Margin::hanging("⚠ ", theme.warn), columns));
        }
        if self.opened.is_some_and(|opened| opened.text.as_ref().is_ok_and(|text| !text.is_exact)) {
            let note = if self.opened.is_some_and(Opened::is_in_parts) {
                "Shown in parts: not all that changed this file is recorded"
            } else {
                "Not every edit's place in the file is known"
            };
            lines.extend(wrap::text(note, theme.muted, &Margin::default(), columns));
        }
        if let Some(gaps) = &self.gaps {
            lines.extend(wrap::text(gaps, theme.muted, &Margin::default(), columns));
        }
        lines
    }

    /// Who wrote the line under the cursor, and which hunk it is in.
    fn foot(&self, View { shared, theme, columns, is_reading, .. }: View<'_>) -> Line<'static> {
        let Some(opened) = self.opened.filter(|_| is_reading) else { return Line::default() };
        let Some(line) = opened.view.line() else { return Line::default() };
        let credit = words::credit(opened.edit_at_cursor(), shared);
        let place = if opened.view.is_selecting() {
            format!("{} selected", format::count(opened.view.selected().count(), "line"))
        } else {
            format!("hunk {}/{}", line.hunk + 1, opened.credits.len())
        };
        let credit = fit(&credit, columns.saturating_sub(place.len() + 3)).into_owned();
        Line::from(span(format!(" {} ", dotted([Some(credit), Some(place)])), theme.muted)).right_aligned()
    }
}
