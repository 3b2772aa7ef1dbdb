//! A table of named values, with which a detail begins.

use ratatui::style::Style;
use ratatui::text::Line;

use super::theme::Theme;
use super::wrap::{self, Margin};
use crate::sys::text::{self, pad, width};

#[derive(Default)]
pub struct Facts {
    pub title: String,
    rows: Vec<(String, String, Style)>,
    /// What follows the table.
    pub more: Vec<Line<'static>>,
}

impl Facts {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// An empty value adds nothing.
    pub fn add(&mut self, name: &str, value: impl Into<String>, style: Style) {
        let value = value.into();
        if !value.is_empty() {
            self.rows.push((text::excerpt(name, 14), value, style));
        }
    }

    pub fn lines(&self, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
        let widest = self.rows.iter().map(|(name, ..)| width(name)).max().unwrap_or(0);
        let row = |(name, value, style): &(String, String, Style)| {
            let margin = Margin::hanging(pad(name, widest + 2), theme.muted);
            wrap::text(value, *style, &margin, columns)
        };
        self.rows.iter().flat_map(row).chain(self.more.iter().cloned()).collect()
    }
}
