//! One file's hunks as numbered, coloured lines: one under the other, or the old beside the new.
//!
//! Changed words are worked out when a line is first drawn, so a frame costs what is in view. Syntax colours take longer:
//! a `Colouring` makes them, on any thread, and lines are plain until theirs have been added.

use std::cell::OnceCell;
use std::ops::Range;

use ratatui::style::{Modifier, Style};
use ratatui::text::{Line, Span};

use super::highlight::{Highlighter, LONGEST_LINE, Token};
use super::theme::Theme;
use super::wrap::{self, Margin};
use super::{changed_words, long_line};
use crate::session::call::{Hunk, HunkLine};
use crate::sys::text::{clean, head, width};

/// From this width on, the old text stands beside the new.
const SIDE_BY_SIDE: usize = 110;
/// How far from its own place a changed line's other version is looked for.
const NEARBY: usize = 4;
/// In bytes. Of a longer line, the parts that changed are shown.
const LONG: usize = 240;
/// How many pairs of those are looked into.
const MOST_LONG: usize = 50;

pub struct Diff {
    pub lines: Vec<DiffLine>,
    path: String,
    /// Of the highest line number. Zero where the numbers are not the file's.
    digits: usize,
    /// Some lines were removed and some added.
    has_two_sides: bool,
    /// Of the first lines.
    colours: Vec<Vec<Token>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The start of a hunk. It has no text.
    Heading,
    Same,
    Removed,
    Added,
}

pub struct DiffLine {
    pub kind: Kind,
    /// Safe to print.
    pub text: String,
    /// Its number before the change, or for an added line that of the next old one.
    pub old: u64,
    /// Its number after the change, or for a removed line that of the next new one.
    pub new: u64,
    pub is_numbered: bool,
    pub hunk: usize,
    /// Its index in the hunk's lines.
    pub place: usize,
    /// The line that stands beside it.
    pub partner: Option<usize>,
    /// The lines among which its other version may be.
    rivals: Range<usize>,
    /// `text` is only the parts that changed.
    is_shortened: bool,
    changed_words: OnceCell<Vec<Range<usize>>>,
}

pub struct NumberedHunk<'a> {
    pub hunk: &'a Hunk,
    /// Its line numbers are the file's. Otherwise they are not shown.
    pub is_numbered: bool,
}

/// Gives the colours of each line in turn.
pub struct Colouring {
    lines: std::vec::IntoIter<(Kind, String)>,
    at_start: Highlighter,
    new: Highlighter,
    /// Within a run of removed lines. The old text and the new mixed are not code.
    old: Option<Highlighter>,
}

impl Iterator for Colouring {
    type Item = Vec<Token>;

    fn next(&mut self) -> Option<Vec<Token>> {
        let (kind, text) = self.lines.next()?;
        if kind == Kind::Removed {
            return Some(self.old.get_or_insert_with(|| self.new.clone()).line(&text));
        }
        self.old = None;
        if kind == Kind::Heading {
            self.new = self.at_start.clone();
            return Some(Vec::new());
        }
        Some(self.new.line(&text))
    }
}

#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub theme: &'a Theme,
    pub columns: usize,
    /// A line that wraps to more rows is cut.
    pub most_rows: usize,
}

impl Diff {
    pub fn new<'a>(path: &str, hunks: impl IntoIterator<Item = NumberedHunk<'a>>) -> Self {
        let mut lines = Vec::new();
        for (index, hunk) in hunks.into_iter().enumerate() {
            push_hunk(&mut lines, index, hunk);
        }
        pair(&mut lines);
        shorten_long_lines(&mut lines);
        let highest = lines.iter().filter(|line| line.is_numbered).map(|line| line.old.max(line.new)).max();
        let digits = highest.map_or(0, |highest| highest.max(10).ilog10() as usize + 1);
        let has = |kind| lines.iter().any(|line| line.kind == kind);
        let has_two_sides = has(Kind::Removed) && has(Kind::Added);
        Self { lines, path: path.to_owned(), digits, has_two_sides, colours: Vec::new() }
    }

    /// `None` for a language that is not known. The first call loads the grammars.
    pub fn colouring(&self) -> Option<Colouring> {
        let at_start = Highlighter::for_path(&self.path)?;
        let code = |line: &DiffLine| {
            let is_code = !line.is_shortened && line.text.len() <= LONGEST_LINE;
            (line.kind, if is_code { line.text.clone() } else { String::new() })
        };
        let lines = self.lines.iter().map(code).collect::<Vec<_>>().into_iter();
        Some(Colouring { lines, new: at_start.clone(), at_start, old: None })
    }

    /// For the next lines that have none.
    pub fn add_colours(&mut self, colours: impl IntoIterator<Item = Vec<Token>>) {
        self.colours.extend(colours);
    }

    pub fn is_side_by_side(&self, columns: usize) -> bool {
        self.has_two_sides && columns >= SIDE_BY_SIDE
    }

    /// The line that begins the row in which this one is drawn: itself, or the removed line on its left.
    pub fn row_of(&self, index: usize, columns: usize) -> usize {
        match self.lines[index].partner {
            Some(partner) if self.is_side_by_side(columns) => partner.min(index),
            _ => index,
        }
    }

    /// The lines among these that begin a row.
    pub fn rows(&self, lines: Range<usize>, columns: usize) -> impl DoubleEndedIterator<Item = usize> {
        lines.filter(move |index| self.row_of(*index, columns) == *index)
    }

    /// The row that a line begins, wrapped. A heading is for the caller to draw.
    pub fn draw_row(&self, index: usize, look: Look<'_>) -> Vec<Line<'static>> {
        let line = &self.lines[index];
        if !self.is_side_by_side(look.columns) {
            return self.draw_line(index, if line.kind == Kind::Removed { line.old } else { line.new }, look);
        }
        let half = Look { columns: (look.columns - 3) / 2, ..look };
        let old = if line.kind == Kind::Added { Vec::new() } else { self.draw_line(index, line.old, half) };
        let on_the_right = if line.kind == Kind::Removed { line.partner } else { Some(index) };
        let new = on_the_right.map_or_else(Vec::new, |index| self.draw_line(index, self.lines[index].new, half));
        let side = |lines: &[Line<'static>], row: usize| match lines.get(row) {
            Some(line) => line.spans.clone(),
            None => vec![Span::raw(" ".repeat(half.columns))],
        };
        let both = |row| [side(&old, row), vec![Span::styled(" │ ", look.theme.border)], side(&new, row)].concat();
        (0..old.len().max(new.len())).map(|row| Line::from(both(row))).collect()
    }

    fn draw_line(&self, index: usize, number: u64, look: Look<'_>) -> Vec<Line<'static>> {
        let Look { theme, columns, most_rows, .. } = look;
        let line = &self.lines[index];
        let most_rows = if line.kind == Kind::Same && line.text.len() > LONGEST_LINE { 2 } else { most_rows };
        let (sign, sign_style, ground) = match line.kind {
            Kind::Added => ('+', theme.good, theme.added),
            Kind::Removed => ('-', theme.bad, theme.removed),
            Kind::Same | Kind::Heading => (' ', theme.muted, Style::new()),
        };
        // Red on a red tint cannot be read.
        let sign_style = if ground.bg.is_some() { Style::new() } else { sign_style };
        let digits = self.digits;
        let number = if line.is_numbered { number.to_string() } else { String::new() };
        let gutter = if digits == 0 { format!("{sign} ") } else { format!("{number:>digits$} {sign} ") };
        let margin = Margin {
            rest: Span::styled(" ".repeat(gutter.len()), ground),
            first: Span::styled(gutter, ground.patch(sign_style)),
        };
        let shown = head(&line.text, most_rows.saturating_mul(columns));
        let mut rows = wrap::spans(&self.spans(index, shown, look), &margin, columns);
        if rows.len() > most_rows || shown.len() < line.text.len() {
            rows.truncate(most_rows.saturating_sub(1).max(1));
            let note = format!("… a line of {} bytes", line.text.len());
            rows.push(Line::from(vec![margin.rest.clone(), Span::styled(note, ground.patch(theme.muted))]));
        }
        for row in &mut rows {
            fill(row, columns, ground);
        }
        rows
    }

    /// `text` is the line, or its beginning.
    fn spans<'a>(&self, index: usize, text: &'a str, Look { theme, .. }: Look<'_>) -> Vec<Span<'a>> {
        let kind = self.lines[index].kind;
        // Without a background, its own colour is what sets a changed line apart.
        let shows_syntax = kind == Kind::Same || theme.added.bg.is_some();
        let tokens = self.colours.get(index).filter(|_| shows_syntax).map_or(&[][..], Vec::as_slice);
        let marks = self.changed_words(index);
        let edges = tokens.iter().map(|token| &token.bytes).chain(marks).flat_map(|bytes| [bytes.start, bytes.end]);
        let mut cuts: Vec<usize> = edges.filter(|at| *at < text.len()).chain([0, text.len()]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let style_at = |at: usize| {
            let token = tokens.iter().find(|token| token.bytes.contains(&at));
            let syntax = token.map(|token| token.syntax.style(theme)).unwrap_or_default();
            // Dim red or green is too faint to read.
            let bright = Style { add_modifier: syntax.add_modifier - Modifier::DIM, ..syntax };
            let is_marked = marks.iter().any(|bytes| bytes.contains(&at));
            match kind {
                Kind::Added if is_marked => theme.added.patch(theme.added_word),
                Kind::Added => theme.added.patch(bright),
                Kind::Removed if is_marked => theme.removed.patch(theme.removed_word),
                Kind::Removed => theme.removed.patch(bright),
                Kind::Same | Kind::Heading if syntax == Style::new() => theme.muted,
                Kind::Same | Kind::Heading => syntax,
            }
        };
        cuts.windows(2).map(|cut| Span::styled(&text[cut[0]..cut[1]], style_at(cut[0]))).collect()
    }

    fn changed_words(&self, index: usize) -> &[Range<usize>] {
        let line = &self.lines[index];
        let rivals = self.lines[line.rivals.clone()].iter().map(|rival| rival.text.as_str());
        line.changed_words.get_or_init(|| changed_words::between(&line.text, rivals))
    }
}

fn push_hunk(lines: &mut Vec<DiffLine>, index: usize, NumberedHunk { hunk, is_numbered }: NumberedHunk<'_>) {
    let mut old = hunk.old_start;
    let mut new = hunk.new_start;
    let mut push = |kind, text: &str, place| {
        lines.push(DiffLine {
            kind,
            text: clean(text).replace('\n', " "),
            old,
            new,
            is_numbered,
            hunk: index,
            place,
            partner: None,
            rivals: 0..0,
            is_shortened: false,
            changed_words: OnceCell::new(),
        });
        old = old.saturating_add(matches!(kind, Kind::Same | Kind::Removed).into());
        new = new.saturating_add(matches!(kind, Kind::Same | Kind::Added).into());
    };
    push(Kind::Heading, "", 0);
    for (place, line) in hunk.lines.iter().enumerate() {
        match line {
            HunkLine::Same(text) => push(Kind::Same, text, place),
            HunkLine::Removed(text) => push(Kind::Removed, text, place),
            HunkLine::Added(text) => push(Kind::Added, text, place),
            HunkLine::NoNewline => {}
        }
    }
}

/// Links each run of removed lines with the run of added lines that follows it.
fn pair(lines: &mut [DiffLine]) {
    let mut at = 0;
    while at < lines.len() {
        let run = |from: usize, kind| from..from + lines[from..].iter().take_while(|line| line.kind == kind).count();
        let removed = run(at, Kind::Removed);
        let added = run(removed.end, Kind::Added);
        at = added.end.max(at + 1);
        for (ours, theirs) in [(&removed, &added), (&added, &removed)] {
            for (offset, line) in lines[ours.clone()].iter_mut().enumerate() {
                let opposite = theirs.start + offset;
                let end = theirs.end.min(opposite + NEARBY + 1);
                line.partner = theirs.clone().nth(offset);
                line.rivals = end.min(theirs.start + offset.saturating_sub(NEARBY))..end;
            }
        }
    }
}

fn shorten_long_lines(lines: &mut [DiffLine]) {
    let is_long = |line: &DiffLine| line.text.len() > LONG;
    let pairs = (0..lines.len()).filter_map(|old| Some([old, lines[old].partner.filter(|new| *new > old)?]));
    let long: Vec<[usize; 2]> =
        pairs.filter(|pair| pair.iter().all(|at| is_long(&lines[*at]))).take(MOST_LONG).collect();
    for pair in long {
        for (at, text) in pair.into_iter().zip(long_line::shortened(&lines[pair[0]].text, &lines[pair[1]].text)) {
            lines[at].is_shortened = text != lines[at].text;
            lines[at].text = text;
        }
    }
}

/// Makes a row exactly this wide. Wrapping lets only spaces stand out over the edge.
fn fill(row: &mut Line<'static>, columns: usize, ground: Style) {
    let mut used: usize = row.spans.iter().map(|span| width(&span.content)).sum();
    for span in row.spans.iter_mut().rev() {
        while used > columns && span.content.ends_with(' ') {
            span.content.to_mut().pop();
            used -= 1;
        }
    }
    row.spans.push(Span::styled(" ".repeat(columns.saturating_sub(used)), ground));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::reading::body::Change;

    fn diff(old: &str, new: &str) -> Diff {
        let change = Change::between("a.rs", old, new, 3);
        let mut diff = Diff::new("a.rs", change.hunks.iter().map(|hunk| NumberedHunk { hunk, is_numbered: true }));
        diff.add_colours(diff.colouring().unwrap().take(10));
        diff
    }

    fn tinted() -> Theme {
        Theme::load("nord", std::path::Path::new("")).unwrap().0
    }

    fn drawn(diff: &Diff, columns: usize) -> Vec<Line<'static>> {
        let look = Look { theme: &tinted(), columns, most_rows: 3 };
        diff.rows(1..diff.lines.len(), columns).flat_map(|row| diff.draw_row(row, look)).collect()
    }

    fn texts(lines: &[Line<'_>]) -> Vec<String> {
        lines.iter().map(|line| line.to_string().split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }

    #[test]
    fn lines_have_numbers_colours_and_marks_and_stand_side_by_side_when_wide() {
        let diff = diff("go();\nlet wait = 5;", "go();\nlet wait = 30;\n\x1b[2J設定();");
        let narrow = drawn(&diff, 40);
        assert_eq!(texts(&narrow), ["1 go();", "2 - let wait = 5;", "2 + let wait = 30;", "3 + 設定();"]);
        let theme = tinted();
        let style_of = |text: &str| narrow[2].spans.iter().find(|span| span.content == text).unwrap().style;
        assert_eq!((style_of("let"), style_of("30")), (theme.added.patch(theme.keyword), theme.added_word));
        let wide = drawn(&diff, 121);
        assert_eq!(texts(&wide), ["1 go(); │ 1 go();", "2 - let wait = 5; │ 2 + let wait = 30;", "│ 3 + 設定();"]);
        assert!(wide.iter().all(|line| line.width() == 121));
    }

    #[test]
    fn without_a_tint_a_changed_line_has_one_colour_and_a_huge_line_is_cut() {
        let diff = diff("", &("x".repeat(1_000_000) + "\nlet a = 1;"));
        let look = Look { theme: &Theme::terminal(), columns: 40, most_rows: 3 };
        assert_eq!(texts(&diff.draw_row(1, look))[2..], ["… a line of 1000000 bytes"]);
        assert!(diff.draw_row(2, look)[0].spans.iter().all(|span| span.style == look.theme.good));
    }

    #[test]
    fn a_very_long_line_shows_the_parts_that_changed() {
        let line = |one: u8, other: u8| format!("{0}first={one};{0}second={other};{0}", "ab(); ".repeat(60));
        let shown = texts(&drawn(&diff(&line(1, 2), &line(3, 4)), 109));
        assert_eq!(shown.len(), 2);
        assert!(
            shown[1].starts_with("1 + …") && shown[1].contains("first=3;") && shown[1].contains("second=4;"),
            "{shown:?}"
        );
    }
}
