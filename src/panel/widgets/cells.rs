//! Builds one line of a given width: fixed parts at both ends, and a part between them that gives way.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::sys::text::{fit, for_screen, width};

/// Every text passes through `for_screen` here, so no caller can forget to.
#[derive(Default)]
pub struct Cells {
    left: Vec<Span<'static>>,
    right: Vec<Span<'static>>,
}

pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(for_screen(text.as_ref()).replace('\n', " "), style)
}

impl Cells {
    pub fn new() -> Self {
        Self::default()
    }

    /// What does not fit is cut from the end of the left side.
    pub fn left(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.left.push(span(text, style));
        self
    }

    pub fn spans(mut self, spans: impl IntoIterator<Item = Span<'static>>) -> Self {
        self.left.extend(spans);
        self
    }

    pub fn right(mut self, text: impl AsRef<str>, style: Style) -> Self {
        self.right.push(span(text, style));
        self
    }

    /// A right-aligned column, left out unless `shown`.
    pub fn column(self, shown: bool, text: impl AsRef<str>, columns: usize, style: Style) -> Self {
        let text = fit(text.as_ref(), columns);
        if shown { self.right(format!("{}{text}", " ".repeat(1 + columns - width(&text))), style) } else { self }
    }

    /// What is left of a width.
    pub fn room(&self, columns: usize) -> usize {
        columns.saturating_sub(self.left.iter().chain(&self.right).map(|span| width(&span.content)).sum())
    }

    pub fn line(self, columns: usize) -> Line<'static> {
        let right: usize = self.right.iter().map(|span| width(&span.content)).sum();
        let mut room = columns.saturating_sub(right);
        let mut spans = Vec::with_capacity(self.left.len() + self.right.len() + 1);
        for span in self.left {
            let shown = fit(&span.content, room).into_owned();
            let was_cut = shown != span.content;
            room -= width(&shown);
            spans.push(Span::styled(shown, span.style));
            if was_cut {
                break;
            }
        }
        spans.push(Span::raw(" ".repeat(room)));
        spans.extend(self.right);
        Line::from(spans)
    }
}

/// A bar of `columns`, filled to half a column. The second part is its empty rest.
pub fn bar(share: f64, columns: usize) -> (String, String) {
    let halves = (share.clamp(0.0, 1.0) * columns as f64 * 2.0).round() as usize;
    ("━".repeat(halves / 2) + &"╸".repeat(halves % 2), "─".repeat(columns - halves.div_ceil(2)))
}
