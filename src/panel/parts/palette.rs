//! The palette: every action, found by a few letters of its name or of what it does.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

use super::help::Offered;
use crate::panel::widgets::canvas::{Canvas, frame, inner_columns, take_bottom, take_top};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::{Binding, Key, character};
use crate::panel::widgets::list::best_matches;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::pad;

#[derive(Debug, Default)]
pub struct Palette {
    query: String,
    selected: usize,
}

impl Palette {
    /// The places of the bindings that match, the best first.
    fn matches(&self, bindings: &[Binding]) -> Vec<usize> {
        let name = |binding: &Binding| binding.action.name().replace('_', " ");
        let mut places = best_matches(&self.query, bindings, name);
        for place in best_matches(&self.query, bindings, |binding| format!("{} {}", name(binding), binding.help)) {
            if !places.contains(&place) {
                places.push(place);
            }
        }
        places
    }

    pub fn chosen(&self, bindings: &[Binding]) -> Option<Verb> {
        Some(bindings[*self.matches(bindings).get(self.selected)?].action)
    }

    pub fn key(&mut self, key: KeyEvent, bindings: &[Binding]) {
        match key.code {
            KeyCode::Up => self.selected = self.selected.saturating_sub(1),
            KeyCode::Down => self.selected = (self.selected + 1).min(self.matches(bindings).len().saturating_sub(1)),
            KeyCode::Backspace => {
                self.query.pop();
                self.selected = 0;
            }
            _ if let Some(typed) = character(key) => {
                self.query.push(typed);
                self.selected = 0;
            }
            _ => {}
        }
    }

    /// `actions` begin with `bindings`, in the same order.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect, bindings: &[Binding], actions: &[Offered<'_>]) {
        let theme = canvas.theme;
        let columns = inner_columns(area);
        let mut inner = frame(canvas, area, "Commands", Line::default(), theme.accent);
        let typed = Cells::new().left(": ", theme.accent).left(&self.query, theme.text).left("▏", theme.accent);
        canvas.lines(take_top(&mut inner, 1), [&typed.line(columns)]);

        let matches = self.matches(bindings);
        let note = match matches.get(self.selected).map(|place| &actions[*place]) {
            Some(Offered { off: Some(cause), .. }) => format!("off: {cause}"),
            Some(action) => action.binding.help.to_owned(),
            None => "No action matches.".to_owned(),
        };
        let note = wrap::text(&note, theme.muted, &Margin::default(), columns);
        canvas.lines(take_bottom(&mut inner, 2), &note);

        let first = (self.selected + 1).saturating_sub(inner.height.into());
        for ((position, place), row) in matches.iter().enumerate().skip(first).zip(inner.rows()) {
            let Offered { binding, off } = &actions[*place];
            let is_selected = position == self.selected;
            let key = binding.keys.first().map(Key::label).unwrap_or_default();
            let line = Cells::new()
                .left(if is_selected { "▌" } else { " " }, theme.accent)
                .left(
                    pad(&binding.action.name().replace('_', " "), 17),
                    if off.is_some() { theme.muted } else { Style::new() },
                )
                .left(binding.help, theme.muted)
                .column(true, key, 6, theme.accent)
                .line(columns);
            canvas.lines(row, [&if is_selected { line.style(theme.selection) } else { line }]);
        }
    }
}
