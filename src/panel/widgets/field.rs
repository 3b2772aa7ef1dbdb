//! A text that is being written in a form.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::Widget;
use ratatui_textarea::{TextArea, WrapMode};

use super::canvas::{Canvas, frame, inner_columns, take_bottom};
use super::wrap::{self, Margin};
use crate::sys::text;

#[derive(Clone, Debug)]
pub struct Field(TextArea<'static>);

impl Default for Field {
    fn default() -> Self {
        let mut editor = TextArea::default();
        editor.set_wrap_mode(WrapMode::WordOrGlyph);
        editor.set_cursor_line_style(Style::new());
        Self(editor)
    }
}

impl Field {
    pub fn text(&self) -> String {
        self.0.lines().join("\n")
    }

    pub fn edit(&mut self, key: KeyEvent) {
        // The editor would take this for undo.
        if key.code == KeyCode::Char('u') && key.modifiers == KeyModifiers::CONTROL {
            self.0.delete_line_by_head();
        } else {
            self.0.input(key);
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.0.insert_str(text::clean(text));
    }

    /// Draws it with its cursor.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        self.0.render(area, canvas.buffer);
    }

    /// Takes a framed box off the bottom of an area, up to a third of it.
    pub fn draw_below(&self, canvas: &mut Canvas<'_>, area: &mut Rect, title: &str) {
        let needed = wrap::text(&(self.text() + "_"), Style::new(), &Margin::default(), inner_columns(*area)).len();
        let place = take_bottom(area, 2 + needed.clamp(1, usize::from(area.height / 3).max(1)));
        let inner = frame(canvas, place, title, Line::default(), canvas.theme.accent);
        self.draw(canvas, inner);
    }
}
