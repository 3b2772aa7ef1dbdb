//! Stacks the panes in view: shares the height out among them, and draws each one's title and rows.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::deck::{Deck, Slot};
use crate::panel::pane::{Heading, Place, View};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, Window, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::format::dotted;

/// One pane, about to be drawn.
struct List<'a> {
    slot: &'a Slot,
    view: View<'a>,
    heading: Heading,
    advice: Vec<Line<'static>>,
    /// The height of all lists together.
    room: u16,
}

pub fn draw(canvas: &mut Canvas<'_>, mut area: Rect, deck: &Deck, shared: &Shared) {
    let is_shown = |slot: &&Slot| slot.about.place != Place::Band && (!deck.zoomed || slot.about.key == deck.focus);
    let mut lists: Vec<List<'_>> =
        deck.company().filter(is_shown).map(|it| List::new(it, deck, shared, area)).collect();
    let joins = joins(&lists, area.width.into());
    let room = usize::from(area.height).saturating_sub(joins.iter().filter(|joins| !**joins).count());
    let rows: usize = lists.iter().map(|list| list.slot.cursor.rows.len()).sum();
    // Rows get their second lines where all would still be in view.
    let tries_roomy = deck.zoomed || rows + lists.len() < room;
    let mut wanted = wanted_heights(&mut lists, tries_roomy);
    if tries_roomy && !deck.zoomed && wanted.iter().sum::<usize>() + lists.len() > room {
        wanted = wanted_heights(&mut lists, false);
    }
    let is_airy = lists.len() > 1 && (room >= 17 || wanted.iter().sum::<usize>() + lists.len() <= room);
    let gaps: Vec<usize> = wanted.iter().map(|height| usize::from(is_airy && *height > 0)).collect();
    let weights: Vec<usize> = lists.iter().map(List::weight).collect();
    let heights = share(room.saturating_sub(gaps.iter().sum()), &wanted, &weights);

    let mut rest_of_title = Rect::default();
    for (index, list) in lists.into_iter().enumerate() {
        let title = if joins[index] { rest_of_title } else { take_top(&mut area, 1) };
        let place = take_top(&mut area, heights[index]);
        canvas.spot(title.union(Rect { x: title.x, width: title.width, ..place }), Spot::Pane(list.slot.about.key));
        canvas.lines(place, &list.advice);
        let hidden = list.draw_rows(canvas, place);
        canvas.lines(title, [&list.title(hidden).line(title.width.into())]);
        let used = (list.title_width() as u16).min(title.width);
        rest_of_title = Rect { x: title.x + used, width: title.width - used, ..title };
        take_top(&mut area, gaps[index]);
    }
}

/// For each list, whether its title goes on the line of the one before. Lists without rows share a line while it lasts.
fn joins(lists: &[List<'_>], columns: usize) -> Vec<bool> {
    let mut free = 0;
    let mut joins = Vec::new();
    for list in lists {
        let is_idle = list.slot.cursor.rows.is_empty() && list.advice.is_empty();
        let fits = is_idle && list.title_width() <= free;
        let is_open_ended = is_idle && list.heading.aside.is_empty();
        let before = if fits { free } else { columns };
        free = if is_open_ended { before.saturating_sub(list.title_width()) } else { 0 };
        joins.push(fits);
    }
    joins
}

fn wanted_heights(lists: &mut [List<'_>], roomy: bool) -> Vec<usize> {
    for list in lists.iter_mut() {
        list.view.roomy = roomy;
    }
    lists.iter().map(List::wanted_height).collect()
}

/// Hands out lines one at a time, each to the list that has least for its weight and still wants more.
fn share(room: usize, wanted: &[usize], weights: &[usize]) -> Vec<usize> {
    let mut given = vec![0; wanted.len()];
    for _ in 0..room {
        let needy = (0..wanted.len()).filter(|index| given[*index] < wanted[*index]);
        let Some(next) = needy.min_by_key(|index| (given[*index] * 60 + 30) / weights[*index]) else { break };
        given[next] += 1;
    }
    given
}

impl<'a> List<'a> {
    fn new(slot: &'a Slot, deck: &Deck, shared: &'a Shared, area: Rect) -> Self {
        let view = View { columns: area.width.into(), ..deck.view(slot, shared) };
        let heading = slot.pane.heading(view);
        let muted = view.theme.muted;
        let advice = match &heading.advice {
            Some(advice) if slot.cursor.rows.is_empty() && (deck.zoomed || !slot.about.is_on_overview()) => {
                wrap::text(advice, muted, &Margin::each("   ", muted), view.columns)
            }
            _ => Vec::new(),
        };
        Self { slot, view, heading, advice, room: area.height }
    }

    fn wanted_height(&self) -> usize {
        let newest = (0..self.slot.cursor.rows.len()).rev().take(self.room.into());
        self.advice.len() + newest.map(|position| self.row(position, self.room).len()).sum::<usize>()
    }

    fn weight(&self) -> usize {
        let usual = if let Place::Overview { weight } = self.slot.about.place { weight } else { 2 };
        if self.view.is_focused { usual + 2 } else { usual }
    }

    fn row(&self, position: usize, height: u16) -> Vec<Line<'static>> {
        let View { theme, cursor, .. } = self.view;
        let is_selected = self.view.is_focused && position == cursor.position;
        let roomy = height > 1 && (is_selected || self.view.roomy);
        let view = View { columns: self.view.columns.saturating_sub(2), roomy, is_selected, ..self.view };
        let mut lines = self.slot.pane.row(cursor.rows[position].index, view);
        let first_own = lines.iter().take_while(|line| line.alignment.is_some()).count();
        for (index, line) in lines.iter_mut().enumerate() {
            // A divider above a row is no part of it.
            let is_selected = is_selected && line.alignment.is_none();
            line.spans.insert(0, span(if is_selected { "▌" } else { " " }, theme.accent));
            if is_selected {
                // Plain text names the theme's background, which would leave gaps in the selection's.
                for span in line.spans.iter_mut().filter(|span| span.style.bg == theme.text.bg) {
                    span.style.bg = None;
                }
                line.style = if index == first_own { theme.selection } else { theme.selection.not_bold() };
            }
        }
        lines.truncate(height.max(1).into());
        lines
    }

    /// Draws the rows around the selection, moving the window as little as it can. Returns how many are out of view.
    fn draw_rows(&self, canvas: &mut Canvas<'_>, mut area: Rect) -> usize {
        let cursor = &self.slot.cursor;
        let pane = self.slot.about.key;
        let height = area.height;
        if cursor.rows.is_empty() || height == 0 {
            return cursor.rows.len();
        }
        let earlier = canvas.drawn.windows.get(&pane).map_or(0, |window| window.top);
        let top = earlier
            .min(self.highest_top(cursor.last(), height))
            .clamp(self.highest_top(cursor.position, height), cursor.position);
        let mut count = 0;
        for position in top..cursor.rows.len() {
            let lines = self.row(position, height);
            let place = take_top(&mut area, lines.len());
            if place.is_empty() {
                break;
            }
            canvas.lines(place, &lines);
            canvas.spot(place, Spot::Row(pane, cursor.rows[position].key));
            count += 1;
        }
        canvas.drawn.windows.insert(pane, Window { top, count });
        cursor.rows.len() - count
    }

    /// The first row of the longest stretch that ends at `last` and fits.
    fn highest_top(&self, last: usize, height: u16) -> usize {
        let mut used = 0;
        for position in (0..=last).rev() {
            used += self.row(position, height).len();
            if used > height.into() {
                return (position + 1).min(last);
            }
        }
        0
    }

    fn title_width(&self) -> usize {
        usize::from(u16::MAX) - self.title(0).room(u16::MAX.into())
    }

    fn title(&self, hidden: usize) -> Cells {
        let View { shared, theme, cursor, .. } = self.view;
        let Heading { summary, aside, column_names, advice } = &self.heading;
        let about = self.slot.about;
        let key = shared.settings.keymap.label(about.key);
        let (key_style, name_style) = if self.view.is_focused {
            (theme.accent.reversed(), theme.accent.bold().reversed())
        } else {
            (theme.muted, theme.heading)
        };
        let mut cells = Cells::new()
            .left(if key.is_empty() { " ".to_owned() } else { format!(" {key} ") }, key_style)
            .left(format!("{} ", about.name), name_style)
            .left(if self.view.is_focused { " " } else { "" }, theme.text);
        let place = if cursor.paused && about.is_on_overview() && !cursor.rows.is_empty() {
            Some(format!("{} of {}", cursor.position + 1, cursor.rows.len()))
        } else {
            (hidden > 0).then(|| format!("{hidden} more"))
        };
        if cursor.filter.is_empty() {
            cells = cells.spans(summary.iter().cloned());
            // An empty section takes one line, so its advice stands in the title.
            if let Some(advice) = advice.as_ref().filter(|_| cursor.rows.is_empty() && self.advice.is_empty()) {
                cells = cells.left(format!(" {advice}"), theme.muted);
            }
        } else {
            cells = cells
                .left(format!("/{} ", cursor.filter), theme.warn)
                .left(format!("{} found", cursor.rows.len()), theme.muted);
        }
        if column_names.is_empty() {
            return cells.right(format!(" {} ", dotted([Some(aside.clone()), place])), theme.muted);
        }
        let follows_words = !cursor.filter.is_empty() || summary.iter().any(|span| !span.content.is_empty());
        let place = place.map(|place| span(if follows_words { format!(" · {place}") } else { place }, theme.muted));
        let cells = cells.spans(place);
        // What the title says matters more than the names.
        let has_room = cells.room(self.view.columns) > column_names.len();
        if has_room { cells.right(format!("{column_names} "), theme.muted) } else { cells }
    }
}
