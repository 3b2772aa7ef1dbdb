//! Renders an answer's Markdown as wrapped lines.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::highlight::Highlighter;
use super::theme::Theme;
use super::wrap::{self, Margin};
use crate::sys::text::{clean, pad, width};

struct Renderer<'a> {
    theme: &'a Theme,
    columns: usize,
    colours_code: bool,
    /// Of the open code block.
    language: Option<Highlighter>,
    lines: Vec<Line<'static>>,
    pending: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// The margin that each open list item or quote adds.
    indents: Vec<String>,
    /// Replaces the innermost indent on the next line.
    bullet: Option<String>,
    numbers: Vec<Option<u64>>,
    table: Vec<Vec<String>>,
}

pub fn render(source: &str, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    lines_of(source, theme, columns, false)
}

/// Also colours fenced code, which may have to load its language.
pub fn render_with_syntax(source: &str, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    lines_of(source, theme, columns, true)
}

fn lines_of(source: &str, theme: &Theme, columns: usize, colours_code: bool) -> Vec<Line<'static>> {
    let (lines, pending, styles, indents, bullet, numbers, table) = Default::default();
    let mut renderer = Renderer {
        theme,
        columns,
        colours_code,
        language: None,
        lines,
        pending,
        styles,
        indents,
        bullet,
        numbers,
        table,
    };
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(source, options).for_each(|event| renderer.event(event));
    renderer.flush();
    renderer.lines
}

impl Renderer<'_> {
    fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.start(&tag),
            Event::End(tag) => self.end(tag),
            Event::Code(code) => self.put(&code, self.theme.code),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.put(&text, Style::new()),
            Event::SoftBreak | Event::HardBreak => self.put("\n", Style::new()),
            Event::TaskListMarker(done) => self.put(if done { "[x] " } else { "[ ] " }, self.theme.muted),
            Event::Rule => {
                self.begin_block();
                self.lines.push(Line::styled("─".repeat(self.columns.min(20)), self.theme.border));
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: &Tag<'_>) {
        if self.colours_code
            && let Tag::CodeBlock(CodeBlockKind::Fenced(words)) = tag
        {
            self.language = words.split([' ', ',']).next().and_then(Highlighter::named);
        }
        let mut style = Style::new();
        match tag {
            Tag::Paragraph | Tag::Table(_) | Tag::HtmlBlock => self.begin_block(),
            Tag::Heading { .. } => {
                self.begin_block();
                style = self.theme.heading;
            }
            Tag::CodeBlock(_) | Tag::BlockQuote(_) => {
                self.begin_block();
                self.indents.push("│ ".to_owned());
                style = if matches!(tag, Tag::CodeBlock(_)) { self.theme.code } else { style.italic() };
            }
            Tag::List(first) => {
                self.begin_block();
                self.numbers.push(*first);
            }
            Tag::Item => {
                let number = self.numbers.last_mut().and_then(|next| next.replace(next.as_ref()?.saturating_add(1)));
                let bullet = number.map_or_else(|| "• ".to_owned(), |number| format!("{number}. "));
                self.indents.push(" ".repeat(width(&bullet)));
                self.bullet = Some(bullet);
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            Tag::Emphasis => style = style.italic(),
            Tag::Strong => style = style.bold(),
            Tag::Strikethrough => style = style.crossed_out(),
            Tag::Link { .. } => style = style.underlined(),
            _ => {}
        }
        self.styles.push(self.styles.last().copied().unwrap_or_default().patch(style));
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        if let Some(language) = self.language.take() {
            let code: String = self.pending.iter().map(|span| clean(&span.content)).collect();
            self.pending = language.spans(&code, self.theme);
        }
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.flush(),
            TagEnd::CodeBlock | TagEnd::BlockQuote(_) | TagEnd::Item => {
                self.flush();
                self.indents.pop();
            }
            TagEnd::List(_) => drop(self.numbers.pop()),
            TagEnd::TableCell => {
                let cell = self.pending.drain(..).map(|span| span.content).collect();
                if let Some(row) = self.table.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => self.draw_table(),
            _ => {}
        }
    }

    fn put(&mut self, text: &str, style: Style) {
        self.pending.push(Span::styled(text.to_owned(), self.styles.last().copied().unwrap_or_default().patch(style)));
    }

    fn begin_block(&mut self) {
        self.flush();
        if !self.lines.is_empty() && self.indents.is_empty() {
            self.lines.push(Line::default());
        }
    }

    fn flush(&mut self) {
        let Some(last) = self.pending.last_mut() else { return };
        last.content = last.content.trim_end_matches('\n').to_owned().into();
        // Deep nesting must leave room for the text.
        let indents = &self.indents[self.indents.len().saturating_sub(self.columns / 6)..];
        let outer = &indents[..indents.len().saturating_sub(1)];
        let first = self.bullet.take().map_or_else(|| indents.concat(), |bullet| outer.concat() + &bullet);
        let margin = Margin {
            first: Span::styled(first, self.theme.muted),
            rest: Span::styled(indents.concat(), self.theme.muted),
        };
        self.lines.extend(wrap::spans(&std::mem::take(&mut self.pending), &margin, self.columns));
    }

    /// Aligned where it fits; else each row is a wrapped line of its own.
    fn draw_table(&mut self) {
        let rows = std::mem::take(&mut self.table);
        let widest =
            |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| width(cell)).max().unwrap_or(0);
        let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let fits = widths.iter().map(|width| width + 2).sum::<usize>() <= self.columns;
        for (index, row) in rows.iter().enumerate() {
            let padded = row.iter().zip(&widths).map(|(cell, columns)| pad(cell, columns + 2));
            let (text, margin) = if fits { (padded.collect(), "") } else { (row.join(" · "), "• ") };
            let style = if index == 0 { self.theme.heading } else { Style::new() };
            self.lines.extend(wrap::text(&text, style, &Margin::hanging(margin, self.theme.muted), self.columns));
        }
    }
}
