//! The place in an opened turn or agent: the scroll, a cursor over its calls, which of them are open, and finding.

use std::collections::HashSet;
use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::body::Pen;
use super::canvas::{Canvas, Drawn, inner_columns, pager};
use super::key_table::Verb;
use super::scroll::{Pager, Scroll, distance};
use crate::session::reading::body::{Body, Call, Item};
use crate::sys::text::width;

#[derive(Debug, Default)]
pub struct Reader {
    pub scroll: Scroll,
    /// Everything is shown whole.
    pub expanded: bool,
    /// What is looked for.
    pub query: String,
    /// The item under the cursor. Items are counted from the body's first, dropped ones too.
    cursor: Option<usize>,
    /// Items that are shown whole by themselves.
    opened: HashSet<usize>,
    /// The next frame brings the cursor into view, and `scroll` is out of date until a key follows.
    is_seeking: bool,
    /// The call to go to once the body has come.
    awaited_call: Option<String>,
}

impl Reader {
    /// Begins another text: at its top, or at its end if it is still growing.
    pub fn start(&mut self, is_growing: bool) {
        let scroll = if is_growing { Scroll::Follow } else { Scroll::From(0) };
        *self = Self { scroll, expanded: self.expanded, ..Self::default() };
    }

    pub fn selected_call<'a>(&self, body: &'a Body) -> Option<&'a Call> {
        let item = body.items.get(self.cursor?.checked_sub(body.dropped)?)?;
        if let Item::Call(call) = &**item { Some(call) } else { None }
    }

    pub fn is_awaiting_call(&self) -> bool {
        self.awaited_call.is_some()
    }

    pub fn await_call(&mut self, call_id: String) {
        self.awaited_call = Some(call_id);
    }

    /// Goes to the awaited call. The error says that the body lacks it.
    pub fn arrive(&mut self, body: &Body) -> Result<(), String> {
        let Some(call_id) = self.awaited_call.take() else { return Ok(()) };
        let index = body.items.iter().position(|item| matches!(&**item, Item::Call(call) if call.id == call_id));
        self.seek(index.ok_or("that call is too far back to be shown; `export` has it")? + body.dropped, true);
        Ok(())
    }

    pub fn scroll_by(&mut self, by: isize, drawn: &Drawn) {
        self.settle(drawn);
        self.scroll.step(by, drawn.pager);
    }

    /// `None` for a verb that is not the reader's.
    pub fn act(&mut self, verb: Verb, body: &Body, drawn: &Drawn) -> Option<Result<(), String>> {
        let query = self.query.to_lowercase();
        match verb {
            Verb::Up => self.step(-1, body, drawn),
            Verb::Down => self.step(1, body, drawn),
            Verb::Open => self.toggle(body, drawn),
            Verb::Expand => self.expanded = !self.expanded,
            Verb::Follow => {
                self.settle(drawn);
                self.scroll = if self.scroll == Scroll::Follow { Scroll::From(drawn.top) } else { Scroll::Follow };
            }
            Verb::NextError => return Some(self.go_to_next(body, "no call has failed here", is_error)),
            Verb::NextEdit => return Some(self.go_to_next(body, "nothing was edited here", is_edit)),
            Verb::NextMatch if query.is_empty() => return Some(Err("nothing is being looked for".to_owned())),
            Verb::NextMatch => {
                return Some(
                    self.go_to_next(body, "not found here", |item| item.searchable().to_lowercase().contains(&query)),
                );
            }
            _ => self.scroll_by(distance(verb, drawn.pager.height)?, drawn),
        }
        Some(Ok(()))
    }

    fn settle(&mut self, drawn: &Drawn) {
        if self.is_seeking {
            self.is_seeking = false;
            self.scroll = Scroll::From(drawn.top);
        }
    }

    fn seek(&mut self, number: usize, opens: bool) {
        self.cursor = Some(number);
        self.is_seeking = true;
        if opens {
            self.opened.insert(number);
        }
    }

    /// The calls whose first line is in view, by their numbers.
    fn calls_in_view(&self, body: &Body, drawn: &Drawn) -> Vec<usize> {
        let top = self.scroll.top(drawn.pager);
        let items = body.items.iter().zip(&drawn.item_starts).enumerate();
        let in_view = items.filter(|(_, (item, start))| {
            matches!(***item, Item::Call(_)) && (top..top + drawn.pager.height).contains(start)
        });
        in_view.map(|(index, _)| index + body.dropped).collect()
    }

    /// Moves to the neighbouring call if one is in view, and else scrolls, so that no line is skipped.
    fn step(&mut self, by: isize, body: &Body, drawn: &Drawn) {
        self.settle(drawn);
        let calls = self.calls_in_view(body, drawn);
        let neighbour = if by > 0 {
            calls.iter().find(|number| self.cursor.is_none_or(|cursor| **number > cursor))
        } else {
            calls.iter().rfind(|number| self.cursor.is_none_or(|cursor| **number < cursor))
        };
        match neighbour {
            Some(number) => self.cursor = Some(*number),
            None => self.scroll.step(by, drawn.pager),
        }
    }

    fn toggle(&mut self, body: &Body, drawn: &Drawn) {
        self.settle(drawn);
        let calls = self.calls_in_view(body, drawn);
        match self.cursor {
            Some(number) if self.opened.remove(&number) => self.is_seeking = !calls.contains(&number),
            Some(number) => {
                self.opened.insert(number);
                self.scroll = Scroll::From(drawn.top);
            }
            None => self.cursor = calls.first().copied(),
        }
    }

    /// It goes round at the end.
    fn go_to_next(&mut self, body: &Body, none: &str, is_wanted: impl Fn(&Item) -> bool) -> Result<(), String> {
        let count = body.items.len();
        let first = self.cursor.map_or(0, |cursor| (cursor + 1).saturating_sub(body.dropped));
        let index =
            (first..count).chain(0..first.min(count)).find(|index| is_wanted(&body.items[*index])).ok_or(none)?;
        self.seek(index + body.dropped, !self.query.is_empty());
        Ok(())
    }

    /// Draws `head` and then the body, in a frame. Code gets its colours only while it is being read.
    pub fn draw(
        &self,
        canvas: &mut Canvas<'_>,
        area: Rect,
        title: &str,
        head: &[Line<'static>],
        body: &Body,
        is_active: bool,
    ) {
        let pen =
            Pen { theme: canvas.theme, columns: inner_columns(area), expanded: self.expanded, colours_code: is_active };
        let mut items = canvas.cache.lines(body, &pen, |number| self.opened.contains(&number));
        let mut starts = Vec::with_capacity(items.len());
        let mut height = head.len();
        for item in &items {
            starts.push(height + item.before.len());
            height += item.before.len() + item.lines.len();
        }

        let selected =
            self.cursor.and_then(|cursor| cursor.checked_sub(body.dropped)).filter(|index| *index < items.len());
        let mut scroll = self.scroll;
        if self.is_seeking
            && let Some(index) = selected
        {
            let matching = items[index].lines.iter().position(|line| !matches_in(line, &self.query).is_empty());
            scroll = Scroll::From((starts[index] + matching.unwrap_or(0)).saturating_sub(2));
        }
        let room = usize::from(area.height.saturating_sub(2));
        let top = scroll.top(Pager { lines: height, height: room });
        for (item, start) in items.iter_mut().zip(&starts) {
            if is_active && *start < top + room && start + item.lines.len() > top {
                canvas.cache.colour(item, &pen);
            }
        }
        let of_items = items.iter().flat_map(|item| [&item.before[..], &item.lines[..]]);
        let parts: Vec<&[Line<'static>]> = [head].into_iter().chain(of_items).collect();
        pager(canvas, area, title, &parts, scroll, is_active);

        let marked = selected
            .filter(|_| is_active)
            .map_or(0..0, |index| starts[index]..starts[index] + items[index].lines.len());
        let lines = parts.iter().copied().flatten().enumerate().skip(canvas.drawn.top).take(canvas.drawn.pager.height);
        for ((number, line), y) in lines.zip(area.y + 1..) {
            if marked.contains(&number) && area.width > 2 {
                canvas.buffer.set_string(area.x + 1, y, "▌", canvas.theme.accent);
            }
            for columns in matches_in(line, &self.query) {
                let place = Rect::new(area.x + 2 + columns.start as u16, y, columns.len() as u16, 1);
                canvas.buffer.set_style(place.intersection(area), canvas.theme.warn.reversed());
            }
        }
        canvas.drawn.item_starts = starts;
    }
}

/// The columns in which a line holds a text, in any case.
pub fn matches_in(line: &Line<'_>, query: &str) -> Vec<Range<usize>> {
    if query.is_empty() {
        return Vec::new();
    }
    let text = line.to_string().to_lowercase();
    let columns = |(at, found): (usize, &str)| width(&text[..at])..width(&text[..at + found.len()]);
    text.match_indices(&query.to_lowercase()).map(columns).collect()
}

fn is_error(item: &Item) -> bool {
    match item {
        Item::Call(call) => call.result.as_ref().is_some_and(|result| result.failed),
        other => matches!(other, Item::Error(_)),
    }
}

fn is_edit(item: &Item) -> bool {
    matches!(item, Item::Call(call) if !call.changes.is_empty())
}
