//! The place in a diff that is being read: a cursor on one line, a selection, the part in view, and finding.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, Drawn, Spot, inner_columns};
use super::diff::{Diff, DiffLine, Kind, Look};
use super::highlight::Token;
use super::key_table::Verb;
use super::reader::matches_in;
use super::scroll::distance;

/// Rows that stay in view above and below the cursor.
const MARGIN: usize = 2;

pub struct DiffView {
    diff: Diff,
    /// An index of the diff's lines, never a heading's.
    cursor: usize,
    /// The line that should be first in view. Drawing departs from it as far as the cursor needs.
    top: usize,
    /// The cursor has moved by itself, so the last frame knows the top better.
    is_seeking: bool,
    /// The line at which a selection began. It reaches to the cursor.
    anchor: Option<usize>,
    /// The width at the last key, which decides which lines share a row.
    columns: usize,
}

/// A row of the diff, wrapped.
struct Row {
    index: usize,
    lines: Vec<Line<'static>>,
    /// How many of them are code. Notes follow.
    code: usize,
}

impl DiffView {
    /// The cursor starts on the first changed line.
    pub fn new(diff: Diff) -> Self {
        let cursor = diff.lines.iter().position(is_changed).unwrap_or(0);
        Self { diff, cursor, top: 0, is_seeking: false, anchor: None, columns: 0 }
    }

    /// Goes to where the reader was in an earlier diff of the same file.
    pub fn resume(&mut self, earlier: &Self) {
        if let Some(index) = earlier.line().and_then(|line| self.most_like(line)) {
            self.cursor = index;
            self.top = index.saturating_sub(earlier.cursor.saturating_sub(earlier.top));
        }
        self.anchor = earlier.anchor.and_then(|anchor| self.most_like(&earlier.diff.lines[anchor]));
        self.columns = earlier.columns;
    }

    fn most_like(&self, line: &DiffLine) -> Option<usize> {
        let code = self.diff.lines.iter().enumerate().filter(|(_, other)| other.kind != Kind::Heading);
        let remoteness =
            |other: &DiffLine| (other.text != line.text, other.old.abs_diff(line.old), other.new.abs_diff(line.new));
        code.min_by_key(|(_, other)| remoteness(other)).map(|(index, _)| index)
    }

    pub fn lines(&self) -> &[DiffLine] {
        &self.diff.lines
    }

    pub fn add_colours(&mut self, colours: Vec<Vec<Token>>) {
        self.diff.add_colours(colours);
    }

    pub fn is_selecting(&self) -> bool {
        self.anchor.is_some()
    }

    pub fn end_selection(&mut self) {
        self.anchor = None;
    }

    /// The lines in the selected rows, or without a selection the line under the cursor.
    pub fn selected(&self) -> impl Iterator<Item = &DiffLine> {
        let rows = self.selected_rows(self.columns);
        let is_selected = move |index: usize| match &rows {
            Some(rows) => rows.contains(&self.diff.row_of(index, self.columns)),
            None => index == self.cursor,
        };
        let lines = self.diff.lines.iter().enumerate();
        lines.filter(move |(index, line)| line.kind != Kind::Heading && is_selected(*index)).map(|(_, line)| line)
    }

    fn selected_rows(&self, columns: usize) -> Option<RangeInclusive<usize>> {
        let [one, other] = [self.anchor?, self.cursor].map(|index| self.diff.row_of(index, columns));
        Some(one.min(other)..=one.max(other))
    }

    /// The line under the cursor. Of two that stand side by side, moving picks the new one.
    pub fn line(&self) -> Option<&DiffLine> {
        self.diff.lines.get(self.cursor)
    }

    /// `None` for a verb that is not the view's.
    pub fn act(&mut self, verb: Verb, query: &str, drawn: &Drawn) -> Option<Result<(), String>> {
        if self.diff.lines.is_empty() {
            return None;
        }
        let frame = drawn.spots.iter().find(|(_, spot)| *spot == Spot::Detail);
        let columns = frame.map_or(0, |(area, _)| inner_columns(*area));
        if frame.is_some() && self.is_seeking {
            self.is_seeking = false;
            self.top = drawn.top;
        }
        self.columns = columns;
        match verb {
            Verb::Select if self.anchor.is_none() => self.anchor = Some(self.cursor),
            Verb::Select | Verb::Back if self.anchor.is_some() => self.anchor = None,
            Verb::NextEdit => return Some(self.go_to_hunk(1)),
            Verb::PreviousHunk => return Some(self.go_to_hunk(-1)),
            Verb::NextMatch => return Some(self.go_to_match(query)),
            Verb::Up | Verb::Down => {
                self.step(distance(verb, 0)?, columns);
                self.is_seeking = true;
            }
            _ => {
                let by = distance(verb, drawn.pager.height)?;
                self.top = self.moved(self.top, by, columns);
                self.step(by, columns);
            }
        }
        Some(Ok(()))
    }

    /// The row of code that is `by` rows from a line, or the last one in that direction.
    fn moved(&self, from: usize, by: isize, columns: usize) -> usize {
        let diff = &self.diff;
        let here = diff.row_of(from.min(diff.lines.len() - 1), columns);
        let is_code = |index: &usize| diff.lines[*index].kind != Kind::Heading;
        let reached = if by < 0 {
            diff.rows(0..here, columns).rev().filter(is_code).take(by.unsigned_abs()).last()
        } else {
            diff.rows(here + 1..diff.lines.len(), columns).filter(is_code).take(by.unsigned_abs()).last()
        };
        reached.unwrap_or(here)
    }

    fn step(&mut self, by: isize, columns: usize) {
        let row = self.moved(self.cursor, by, columns);
        let beside = self.diff.lines[row].partner.filter(|_| self.diff.is_side_by_side(columns));
        self.cursor = beside.unwrap_or(row);
    }

    /// It goes round at the ends.
    fn go_to_hunk(&mut self, by: isize) -> Result<(), String> {
        let lines = &self.diff.lines;
        let count = lines.last().map_or(1, |line| line.hunk + 1);
        if count == 1 {
            return Err("this file has one hunk".to_owned());
        }
        let hunk = (lines[self.cursor].hunk as isize + by).rem_euclid(count as isize) as usize;
        self.top = lines.partition_point(|line| line.hunk < hunk);
        self.cursor = self.top + lines[self.top..].iter().position(is_changed).unwrap_or(0);
        Ok(())
    }

    fn go_to_match(&mut self, query: &str) -> Result<(), String> {
        if query.is_empty() {
            return Err("nothing is being looked for".to_owned());
        }
        let query = query.to_lowercase();
        let lines = &self.diff.lines;
        let mut round = (self.cursor + 1..lines.len()).chain(0..=self.cursor);
        self.cursor = round.find(|index| lines[*index].text.to_lowercase().contains(&query)).ok_or("not found here")?;
        self.is_seeking = true;
        Ok(())
    }

    /// Draws inside a frame, whose padding takes the cursor's mark. `heading` is asked with a hunk's number, and
    /// `notes` with a line's index, for what stands under it.
    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        query: &str,
        is_active: bool,
        heading: impl Fn(usize) -> Line<'static>,
        notes: impl Fn(usize) -> Vec<Line<'static>>,
    ) {
        if self.diff.lines.is_empty() || area.is_empty() {
            return;
        }
        let theme = canvas.theme;
        let height = usize::from(area.height);
        let look = Look { theme, columns: area.width.into(), most_rows: height.max(2) };
        let row = |index: usize| {
            let line = &self.diff.lines[index];
            let mut lines = match line.kind {
                Kind::Heading => vec![heading(line.hunk)],
                _ => self.diff.draw_row(index, look),
            };
            let code = lines.len();
            let beside = line.partner.filter(|_| self.diff.is_side_by_side(look.columns));
            lines.extend([index].into_iter().chain(beside).flat_map(&notes));
            Row { index, lines, code }
        };
        let rows = self.rows_in_view(look.columns, height, row);
        let selected = self.diff.row_of(self.cursor, look.columns);
        let selection = self.selected_rows(look.columns).filter(|_| is_active);
        let lines = rows.iter().flat_map(|row| row.lines.iter().enumerate().map(move |(nth, line)| (row, nth, line)));
        for ((row, nth, line), place) in lines.zip(area.rows()) {
            canvas.lines(place, [line]);
            if nth >= row.code {
                continue;
            }
            if selection.as_ref().is_some_and(|rows| rows.contains(&row.index)) {
                canvas.buffer.set_string(place.x.saturating_sub(1), place.y, "█", theme.accent);
                canvas.buffer.set_style(place, theme.heading.not_dim());
            }
            if is_active && row.index == selected {
                let mark = if selection.is_some() { "▶" } else { "▌" };
                canvas.buffer.set_string(place.x.saturating_sub(1), place.y, mark, theme.accent);
                canvas.buffer.set_style(place, theme.heading.not_dim());
            }
            for columns in matches_in(line, query) {
                let found = Rect::new(place.x + columns.start as u16, place.y, columns.len() as u16, 1);
                canvas.buffer.set_style(found.intersection(place), theme.warn.reversed());
            }
        }
        canvas.drawn.top = rows.front().map_or(0, |row| row.index);
        canvas.drawn.pager.height = rows.len();
    }

    /// Grows outwards from the cursor, so that only rows in view are wrapped. The last may be cut off.
    fn rows_in_view(&self, columns: usize, height: usize, row: impl Fn(usize) -> Row) -> VecDeque<Row> {
        let selected = self.diff.row_of(self.cursor, columns);
        let mut above = self.diff.rows(0..selected, columns).rev().peekable();
        let mut below = self.diff.rows(selected + 1..self.diff.lines.len(), columns).map(&row);
        let used = |rows: &VecDeque<Row>| rows.iter().map(|row| row.lines.len()).sum::<usize>();
        let mut grow_up = |rows: &mut VecDeque<Row>, top: usize| {
            let least = rows.len() + MARGIN;
            while let Some(index) = above.peek().copied()
                && (index >= top || rows.len() < least)
            {
                let row = row(index);
                if used(rows) + row.lines.len() > height {
                    break;
                }
                rows.push_front(row);
                above.next();
            }
        };
        let mut rows = VecDeque::from([row(selected)]);
        rows.extend(below.by_ref().take(MARGIN.min(height / 4)));
        grow_up(&mut rows, self.top);
        while used(&rows) < height
            && let Some(row) = below.next()
        {
            rows.push_back(row);
        }
        grow_up(&mut rows, 0);
        rows
    }
}

fn is_changed(line: &DiffLine) -> bool {
    matches!(line.kind, Kind::Added | Kind::Removed)
}
