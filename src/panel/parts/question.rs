//! A dialog that is open.

use crossterm::event::KeyEvent;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};

use crate::panel::state::effect::DiffRow;
use crate::panel::state::request::{Choice, Dialog, Request};
use crate::panel::widgets::canvas::{Canvas, Drawn, Spot, frame, inner_columns, take_bottom};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{Keymap, character};
use crate::panel::widgets::scroll::{Pager, Scroll};
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::{format, head};

#[derive(Debug)]
pub struct Question {
    dialog: Dialog,
    pub selected: usize,
    scroll: Scroll,
}

impl Question {
    pub fn new(dialog: Dialog) -> Self {
        Self { dialog, selected: 0, scroll: Scroll::default() }
    }

    pub fn choice_on(&self, key: KeyEvent) -> Option<usize> {
        let typed = character(key)?;
        self.dialog.choices.iter().position(|choice| choice.key == typed)
    }

    /// Whether all of its text can be seen.
    fn is_whole(&self) -> bool {
        self.dialog.must_be_read || self.dialog.diff.is_some()
    }

    /// Whether its text is longer than its room.
    fn scrolls(&self, drawn: &Drawn) -> bool {
        self.is_whole() && drawn.dialog_text.is_some_and(|pager| pager.lines > pager.height)
    }

    /// Moves in a long text, or else among the choices.
    pub fn step(&mut self, by: isize, drawn: &Drawn) {
        match drawn.dialog_text {
            Some(pager) if self.scrolls(drawn) => self.scroll.step(by, pager),
            _ => self.selected = self.selected.saturating_add_signed(by).min(self.dialog.choices.len() - 1),
        }
    }

    pub fn may_choose(&self, index: usize, drawn: &Drawn) -> Result<(), String> {
        let writes = matches!(self.dialog.choices.get(index), Some(Choice { then: Request::Write(_), .. }));
        let is_read = drawn.dialog_text.is_some_and(|pager| pager.shows_end(self.scroll));
        if self.dialog.must_be_read && writes && !is_read { Err("scroll to its end first".to_owned()) } else { Ok(()) }
    }

    pub fn into_choice(self, index: usize) -> Request {
        self.dialog.choices.into_iter().nth(index).map_or(Request::Nothing, |choice| choice.then)
    }

    /// `above_footer` is the room for a text that must be read, so that a complaint about it stays in view.
    pub fn draw(&self, canvas: &mut Canvas<'_>, above_footer: Rect, keymap: &Keymap) {
        let dialog = &self.dialog;
        let theme = canvas.theme;
        let room = if self.is_whole() { above_footer } else { canvas.buffer.area };
        let across = room.centered_horizontally(Constraint::Max(if dialog.diff.is_some() { 110 } else { 56 }));
        let columns = inner_columns(across);
        let mut text = wrap::text(&dialog.text, theme.text, &Margin::default(), columns);
        if !self.is_whole() {
            text.truncate(if dialog.text.is_empty() { 0 } else { 8 });
        }
        let around_text = 2 + usize::from(!text.is_empty()) + dialog.choices.len();
        let diff = dialog.diff.as_deref().unwrap_or_default();
        let length = text.len() + diff.len();
        let height = (around_text + length).min(room.height.into());
        let place = across.centered_vertically(Constraint::Max(height as u16));
        let pager = Pager { lines: length, height: height.saturating_sub(around_text) };
        let top = self.scroll.top(pager);
        let below = pager.lines.saturating_sub(top + pager.height);
        let foot = if self.is_whole() && below > 0 {
            let key = keymap.label(Verb::Down);
            Line::from(span(format!(" {key} {} below ", format::count(below, "line")), theme.warn)).right_aligned()
        } else {
            Line::default()
        };
        Clear.render(place, canvas.buffer);
        canvas.buffer.set_style(place, theme.text);
        let mut inner = frame(canvas, place, &dialog.title, foot, theme.accent);
        let rows = take_bottom(&mut inner, dialog.choices.len());
        let shown = if self.is_whole() { pager.height } else { text.len() };
        let diff = diff.iter().skip(top.saturating_sub(text.len())).map(|row| diff_line(row, theme, columns));
        canvas.lines(inner, &text.into_iter().skip(top).chain(diff).take(shown).collect::<Vec<_>>());
        canvas.drawn.dialog_text = Some(pager);
        let first = (self.selected + 1).saturating_sub(rows.height.into());
        for ((index, choice), row) in dialog.choices.iter().enumerate().skip(first).zip(rows.rows()) {
            let selected = index == self.selected;
            let cells =
                Cells::new().left(format!("{}{}  ", if selected { "▌" } else { " " }, choice.key), theme.accent);
            let line = cells.left(&choice.label, ratatui::style::Style::new()).line(columns);
            canvas.lines(row, [&if selected { line.style(theme.selection) } else { line }]);
            canvas.spot(row, Spot::Choice(index));
        }
    }
}

fn diff_line(row: &DiffRow, theme: &Theme, columns: usize) -> Line<'static> {
    let (text, style) = match row {
        DiffRow::File(heading) => (heading, theme.accent.bold()),
        DiffRow::Line(line) if line.starts_with('+') => (line, theme.added),
        DiffRow::Line(line) if line.starts_with('-') => (line, theme.removed),
        DiffRow::Line(line) => (line, theme.muted),
        DiffRow::Output(line) => (line, theme.text),
    };
    Cells::new().left(head(text, 8 * columns), style).line(columns)
}
