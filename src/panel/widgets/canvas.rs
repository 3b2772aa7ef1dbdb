//! The surface that is drawn on, and what drawing measures for scrolling and for the mouse.

use std::collections::HashMap;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Padding, Widget};

use super::body::Cache;
use super::cells::span;
use super::key_table::Verb;
use super::scroll::{Pager, Scroll};
use super::theme::Theme;
use crate::sys::text::fit;

pub struct Canvas<'a> {
    pub theme: &'a Theme,
    pub buffer: &'a mut Buffer,
    pub cache: &'a mut Cache,
    pub drawn: Drawn,
}

/// What the last frame measured, for scrolling and for the mouse.
#[derive(Debug, Default)]
pub struct Drawn {
    /// Later ones lie on top.
    pub spots: Vec<(Rect, Spot)>,
    /// For each pane's list.
    pub windows: HashMap<Verb, Window>,
    pub pager: Pager,
    /// The first line of the detail that was in view.
    pub top: usize,
    /// The line at which each item of the detail's body begins.
    pub item_starts: Vec<usize>,
    /// The verdict's next steps were on screen, whole.
    pub steps_shown: bool,
    /// The text of the open dialog.
    pub dialog_text: Option<Pager>,
}

/// The rows of a list that are in view.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub top: usize,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Pane(Verb),
    Row(Verb, u64),
    Detail,
    Button(Verb),
    Choice(usize),
    Permit(bool),
}

impl Canvas<'_> {
    pub fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = &'l Line<'static>>) {
        for (row, line) in area.rows().zip(lines) {
            line.render(row, self.buffer);
        }
    }

    pub fn spot(&mut self, area: Rect, spot: Spot) {
        self.drawn.spots.push((area, spot));
    }
}

/// Cuts rows off the top of an area, as many as it has.
pub fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    let taken = Rect { height, ..*area };
    *area = Rect { y: area.y + height, height: area.height - height, ..*area };
    taken
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

/// Draws a rounded frame, and returns the room inside it.
pub fn frame(canvas: &mut Canvas<'_>, area: Rect, title: &str, foot: Line<'static>, border: Style) -> Rect {
    let theme = canvas.theme;
    let title =
        span(format!(" {} ", fit(title, usize::from(area.width).saturating_sub(4))), theme.heading.patch(theme.text));
    let block = Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(border)
        .title(title.patch_style(Style::new().not_dim()))
        .title_bottom(foot.patch_style(Style::new().fg(theme.text.fg.unwrap_or_default())))
        .padding(Padding::horizontal(1));
    let inner = block.inner(area);
    block.render(area, canvas.buffer);
    inner
}

pub fn inner_columns(area: Rect) -> usize {
    usize::from(area.width).saturating_sub(4)
}

/// A frame around the part of some lines that is in view.
pub fn pager(
    canvas: &mut Canvas<'_>,
    area: Rect,
    title: &str,
    parts: &[&[Line<'static>]],
    scroll: Scroll,
    active: bool,
) {
    let pager =
        Pager { lines: parts.iter().map(|part| part.len()).sum(), height: usize::from(area.height).saturating_sub(2) };
    let top = scroll.top(pager);
    let place = match scroll {
        _ if pager.lines <= pager.height => String::new(),
        Scroll::Follow => " following ".to_owned(),
        Scroll::From(_) => format!(" {}/{} ", top + pager.height, pager.lines),
    };
    let border = if active { canvas.theme.accent } else { canvas.theme.border };
    let inner = frame(canvas, area, title, Line::from(span(place, canvas.theme.muted)).right_aligned(), border);
    canvas.lines(inner, parts.iter().copied().flatten().skip(top));
    canvas.spot(area, Spot::Detail);
    canvas.drawn.pager = pager;
    canvas.drawn.top = top;
}
