//! Stacks the panes in view: shares the height out among them, and draws each one's title and rows.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::deck::{Deck, Slot};
use crate::panel::pane::{Heading, Place, View};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, Window, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::format::dotted;

/// One pane, about to be drawn.
struct List<'a> {
    slot: &'a Slot,
    view: View<'a>,
    heading: Heading,
    advice: Vec<Line<'static>>,
    column_names: Option<Line<'static>>,
    /// The height of all lists together.
    room: u16,
}

pub fn draw(canvas: &mut Canvas<'_>, mut area: Rect, deck: &Deck, shared: &Shared) {
    let shown =
        deck.company().filter(|slot| slot.about.place != Place::Band && (!deck.zoomed || slot.about.key == deck.focus));
    let lists: Vec<List<'_>> = shown.map(|slot| List::new(slot, deck, shared, area)).collect();
    let wanted: Vec<usize> = lists.iter().map(List::wanted_height).collect();
    let weights: Vec<usize> = lists.iter().map(List::weight).collect();
    let is_airy = area.height >= 24 && deck.company().count() > 1;
    let gaps: Vec<usize> = wanted.iter().map(|height| usize::from(is_airy && *height > 0)).collect();
    let room = usize::from(area.height).saturating_sub(lists.len() + gaps.iter().sum::<usize>());
    for ((list, height), gap) in lists.into_iter().zip(share(room, &wanted, &weights)).zip(gaps) {
        let mut place = take_top(&mut area, 1 + height);
        canvas.spot(place, Spot::Pane(list.slot.about.key));
        let title = take_top(&mut place, 1);
        canvas.lines(place, &list.advice);
        if place.height > 2
            && let Some(names) = &list.column_names
        {
            canvas.lines(take_top(&mut place, 1), [names]);
        }
        let hidden = list.draw_rows(canvas, place);
        canvas.lines(title, [&list.title(hidden)]);
        take_top(&mut area, gap);
    }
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
        let overview = deck.slots().iter().filter(|slot| slot.about.is_on_overview());
        let rows_in_all: usize = overview.map(|slot| slot.cursor.rows.len()).sum();
        let all_would_fit = 2 * rows_in_all + 18 <= usize::from(shared.size.1);
        let view = View { columns: area.width.into(), roomy: deck.zoomed || all_would_fit, ..deck.view(slot, shared) };
        let heading = slot.pane.heading(view);
        let muted = view.theme.muted;
        let advice = match &heading.advice {
            Some(advice) if slot.cursor.rows.is_empty() && (deck.zoomed || !slot.about.is_on_overview()) => {
                wrap::text(advice, muted, &Margin::each("   ", muted), view.columns)
            }
            _ => Vec::new(),
        };
        let mut column_names = slot
            .pane
            .column_names(View { columns: view.columns.saturating_sub(2), ..view })
            .filter(|_| !slot.cursor.rows.is_empty());
        if let Some(names) = &mut column_names {
            names.spans.insert(0, Span::raw(" "));
        }
        Self { slot, view, heading, advice, column_names, room: area.height }
    }

    fn wanted_height(&self) -> usize {
        let newest = (0..self.slot.cursor.rows.len()).rev().take(self.room.into());
        self.advice.len()
            + usize::from(self.column_names.is_some())
            + newest.map(|position| self.row(position, self.room).len()).sum::<usize>()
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

    fn title(self, hidden: usize) -> Line<'static> {
        let View { shared, theme, cursor, columns, .. } = self.view;
        let about = self.slot.about;
        let keymap = &shared.settings.keymap;
        let key = Some(keymap.label(about.key))
            .filter(|key| !key.is_empty())
            .unwrap_or_else(|| keymap.label(Verb::NextSection));
        let (key_style, name_style) = if self.view.is_focused {
            (theme.accent.reversed(), theme.accent.bold().reversed())
        } else {
            (theme.muted, theme.heading)
        };
        let mut cells = Cells::new()
            .left(format!(" {key} "), key_style)
            .left(format!("{} ", about.name), name_style)
            .left(if self.view.is_focused { " " } else { "" }, theme.text);
        if cursor.filter.is_empty() {
            cells = cells.spans(self.heading.summary);
            // An empty section takes one line, so its advice stands in the title.
            if cursor.rows.is_empty()
                && self.advice.is_empty()
                && let Some(advice) = &self.heading.advice
            {
                cells = cells.left(format!(" {advice}"), theme.muted);
            }
        } else {
            cells = cells
                .left(format!("/{} ", cursor.filter), theme.warn)
                .left(format!("{} found", cursor.rows.len()), theme.muted);
        }
        let place = if cursor.paused && about.is_on_overview() {
            format!("{}/{}", cursor.position + 1, cursor.rows.len())
        } else if hidden > 0 && (self.heading.aside.is_empty() || columns >= 70) {
            format!("+{hidden}")
        } else {
            String::new()
        };
        cells.right(format!(" {} ", dotted([Some(self.heading.aside), Some(place)])), theme.muted).line(columns)
    }
}
