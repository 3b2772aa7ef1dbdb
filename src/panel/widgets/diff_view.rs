//! The place in a diff that is being read: a cursor on one line, the part in view, and finding.

use std::collections::VecDeque;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::canvas::{Canvas, Drawn, Spot, inner_columns};
use super::diff::{Diff, DiffLine, Kind, Look};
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
}

/// A row of the diff, wrapped.
struct Row {
    index: usize,
    lines: Vec<Line<'static>>,
}

impl DiffView {
    /// The cursor starts on the first changed line.
    pub fn new(diff: Diff) -> Self {
        let cursor = diff.lines.iter().position(is_changed).unwrap_or(0);
        Self { diff, cursor, top: 0, is_seeking: false }
    }

    /// Goes to where the reader was in an earlier diff of the same file.
    pub fn resume(&mut self, earlier: &Self) {
        let Some(line) = earlier.line() else { return };
        let code = self.diff.lines.iter().enumerate().filter(|(_, other)| other.kind != Kind::Heading);
        let remoteness =
            |other: &DiffLine| (other.text != line.text, other.old.abs_diff(line.old), other.new.abs_diff(line.new));
        if let Some((index, _)) = code.min_by_key(|(_, other)| remoteness(other)) {
            self.cursor = index;
            self.top = index.saturating_sub(earlier.cursor.saturating_sub(earlier.top));
        }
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
        if frame.is_some() && std::mem::take(&mut self.is_seeking) {
            self.top = drawn.top;
        }
        match verb {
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

    /// Draws inside a frame, whose padding takes the cursor's mark. `heading` is asked with a hunk's number.
    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        query: &str,
        is_active: bool,
        heading: impl Fn(usize) -> Line<'static>,
    ) {
        if self.diff.lines.is_empty() || area.is_empty() {
            return;
        }
        let theme = canvas.theme;
        let height = usize::from(area.height);
        let look = Look { theme, columns: area.width.into(), colours_code: true, most_rows: height.max(2) };
        let row = |index: usize| match &self.diff.lines[index] {
            line if line.kind == Kind::Heading => Row { index, lines: vec![heading(line.hunk)] },
            _ => Row { index, lines: self.diff.draw_row(index, look) },
        };
        let rows = self.rows_in_view(look.columns, height, row);
        let selected = self.diff.row_of(self.cursor, look.columns);
        let lines = rows.iter().flat_map(|row| row.lines.iter().map(|line| (row.index, line)));
        for ((index, line), place) in lines.zip(area.rows()) {
            canvas.lines(place, [line]);
            if is_active && index == selected {
                canvas.buffer.set_string(place.x.saturating_sub(1), place.y, "▌", theme.accent);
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
