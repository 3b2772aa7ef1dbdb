//! The selection's detail: a frame that scrolls, with a table of facts and then the body.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Padding, Widget};

use super::cells::span;
use super::wrap::{self, Margin};
use super::{Canvas, agents, decisions, turns};
use crate::panel::app::detail::Scroll;
use crate::panel::app::sections::Subject;
use crate::panel::app::{Pager, Spot};
use crate::panel::theme::Theme;
use crate::sys::text::{fit, pad, width};

#[derive(Default)]
pub struct Facts {
    title: String,
    rows: Vec<(String, String, Style)>,
    /// What follows the table.
    pub more: Vec<Line<'static>>,
}

impl Facts {
    pub fn titled(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// An empty value adds nothing.
    pub fn add(&mut self, name: &str, value: impl Into<String>, style: Style) {
        let value = value.into();
        if !value.is_empty() {
            self.rows.push((crate::sys::text::excerpt(name, 14), value, style));
        }
    }

    pub fn lines(&self, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
        let widest = self.rows.iter().map(|(name, ..)| width(name)).max().unwrap_or(0);
        let row = |(name, value, style): &(String, String, Style)| {
            let margin = Margin::hanging(pad(name, widest + 2), theme.muted);
            wrap::text(value, *style, &margin, columns)
        };
        self.rows.iter().flat_map(row).chain(self.more.iter().cloned()).collect()
    }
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
}

pub fn draw(canvas: &mut Canvas<'_>, area: Rect) {
    let (app, theme, columns) = (canvas.app, canvas.theme, inner_columns(area));
    let facts = match app.selection() {
        Some(Subject::Turn(turn)) => turns::facts(turn, app, theme, columns),
        Some(Subject::Agent(agent)) => agents::facts(agent, app, theme),
        Some(Subject::Entry(entry)) => decisions::facts(entry, app, theme, columns),
        Some(Subject::Rule(rule)) => super::rules::rule_facts(rule, app, theme),
        Some(Subject::Card(card) | Subject::Need(card, _)) => super::fleet::card_facts(card, app, theme),
        Some(Subject::Hit(hit)) => super::fleet::hit_facts(hit, theme),
        Some(Subject::Run(run)) => super::runs::facts(run, app, theme, columns),
        Some(Subject::Provider(found)) => super::runs::provider_facts(found, theme, columns),
        Some(Subject::Cell(cell)) => super::kernel::facts(cell, app, theme, columns),
        Some(Subject::Variables(variables)) => super::kernel::variables_facts(variables, theme),
        None => Facts::titled("Nothing is selected"),
    };
    let mut head = facts.lines(theme, columns);
    let body = match app.body() {
        Some(Ok(body)) => canvas.cache.lines(body, app, columns),
        Some(Err(cause)) => {
            head.extend(wrap::text(cause, theme.bad, &Margin::default(), columns));
            Vec::new()
        }
        None => Vec::new(),
    };
    let parts: Vec<&[Line<'static>]> = [&head[..]].into_iter().chain(body.iter().map(|lines| &lines[..])).collect();
    pager(canvas, area, &facts.title, &parts, app.detail.scroll, app.detail.reading);
}
