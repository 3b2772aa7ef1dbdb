//! Wraps styled text at words, and inside a word that is longer than a line.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::sys::text::{for_screen, width};

/// What begins the first line, and each later one. Both have the same width.
#[derive(Clone, Default)]
pub struct Margin {
    pub first: Span<'static>,
    pub rest: Span<'static>,
}

impl Margin {
    pub fn hanging(first: impl Into<String>, style: Style) -> Self {
        let first = first.into();
        Self { rest: Span::raw(" ".repeat(width(&first))), first: Span::styled(first, style) }
    }

    pub fn each(margin: impl Into<String>, style: Style) -> Self {
        let span = Span::styled(margin.into(), style);
        Self { first: span.clone(), rest: span }
    }
}

pub fn text(text: &str, style: Style, margin: &Margin, columns: usize) -> Vec<Line<'static>> {
    spans(&[Span::styled(text, style)], margin, columns)
}

pub fn spans(spans: &[Span<'_>], margin: &Margin, columns: usize) -> Vec<Line<'static>> {
    let room = columns.saturating_sub(width(&margin.first.content)).max(2);
    let mut wrapper = Wrapper { lines: vec![Line::from(margin.first.clone())], margin, room, used: 0 };
    for span in spans {
        for (index, paragraph) in for_screen(&span.content).split('\n').enumerate() {
            if index > 0 {
                wrapper.new_line();
            }
            paragraph.split_inclusive(' ').for_each(|word| wrapper.word(word, span.style));
        }
    }
    wrapper.lines
}

struct Wrapper<'a> {
    lines: Vec<Line<'static>>,
    margin: &'a Margin,
    room: usize,
    used: usize,
}

impl Wrapper<'_> {
    fn new_line(&mut self) {
        self.lines.push(Line::from(self.margin.rest.clone()));
        self.used = 0;
    }

    fn word(&mut self, word: &str, style: Style) {
        let needed = width(word.trim_end());
        if needed <= self.room {
            return self.put(word, needed, style);
        }
        word.graphemes(true).for_each(|grapheme| self.put(grapheme, width(grapheme.trim_end()), style));
    }

    fn put(&mut self, piece: &str, needed: usize, style: Style) {
        if needed > 0 && self.used + needed > self.room {
            self.new_line();
        }
        self.used += width(piece);
        let Some(line) = self.lines.last_mut() else { return };
        match line.spans.last_mut().filter(|last| last.style == style) {
            Some(last) => last.content.to_mut().push_str(piece),
            None => line.spans.push(Span::styled(piece.to_owned(), style)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_whole_unless_they_are_too_long() {
        let lines = text("one two three\n  日本語のテキスト", Style::new(), &Margin::hanging("> ", Style::new()), 9);
        let lines: Vec<String> = lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect();
        assert_eq!(lines, ["> one two", "  three", "    日本", "  語のテ", "  キスト"]);
    }
}
