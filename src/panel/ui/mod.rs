//! Draws the panel from its state, a file for each part. Drawing only reads; what it measures comes back as `Drawn`.

mod agents;
mod body;
mod cells;
mod decisions;
mod detail;
mod fleet;
mod footer;
mod header;
mod kernel;
mod markdown;
mod overlay;
mod permission;
mod rules;
mod runs;
mod sections;
mod send_box;
mod stats;
#[cfg(test)]
mod tests;
mod turns;
mod verdict;
mod wrap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Widget;

pub use self::body::Cache;
#[cfg(any(test, fuzzing))]
pub use self::markdown::render as render_markdown;
use super::app::sections::Section;
use super::app::{App, Drawn, Mode, Spot};
use super::theme::Theme;

struct Canvas<'a> {
    app: &'a App,
    theme: &'a Theme,
    buffer: &'a mut Buffer,
    cache: &'a mut Cache,
    drawn: Drawn,
}

pub fn draw(app: &App, cache: &mut Cache, buffer: &mut Buffer) -> Drawn {
    let mut area = buffer.area;
    let theme = &app.settings.theme;
    buffer.set_style(area, theme.text);
    let mut canvas =
        Canvas { app, theme, buffer, cache, drawn: Drawn { windows: app.drawn.windows, ..Drawn::default() } };
    footer::draw(&mut canvas, &mut area);
    let above_footer = area;
    header::draw(&mut canvas, &mut area);
    let has_no_sessions = app.fleet.cards.is_empty() && app.sections.focus == Section::Sessions;
    match &app.mode {
        Mode::Help(scroll) => overlay::help(&mut canvas, area, *scroll),
        Mode::Stats(scroll) => stats::draw(&mut canvas, area, *scroll),
        Mode::Review(review) => permission::review(&mut canvas, area, review),
        _ if app.followed.id.is_none() && (has_no_sessions || !app.sections.focus.is_screen()) => {
            overlay::welcome(&mut canvas, area)
        }
        _ => session(&mut canvas, area),
    }
    if let Mode::Dialog(dialog) = &app.mode {
        overlay::dialog(&mut canvas, dialog, above_footer);
    }
    canvas.drawn
}

fn session(canvas: &mut Canvas<'_>, mut area: Rect) {
    let app = canvas.app;
    if !app.sections.focus.is_screen() {
        send_box::draw(canvas, &mut area);
        permission::band(canvas, &mut area);
        // In a small pane it would leave no room for what is being read.
        if !app.detail.reading || app.is_wide() || area.height >= 30 {
            verdict::band(canvas, &mut area);
        }
    }
    if app.detail.reading && (app.sections.zoomed || !app.is_wide()) {
        detail::draw(canvas, area);
    } else if app.is_wide() {
        let [lists, beside] = Layout::horizontal([Constraint::Percentage(48), Constraint::Fill(1)]).areas(area);
        sections::draw(canvas, lists);
        detail::draw(canvas, beside);
    } else {
        sections::draw(canvas, area);
    }
}

impl Canvas<'_> {
    fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = &'l Line<'static>>) {
        for (row, line) in area.rows().zip(lines) {
            line.render(row, self.buffer);
        }
    }

    fn spot(&mut self, area: Rect, spot: Spot) {
        self.drawn.spots.push((area, spot));
    }
}

/// Cuts rows off the top of an area, as many as it has.
fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    let taken = Rect { height, ..*area };
    *area = Rect { y: area.y + height, height: area.height - height, ..*area };
    taken
}

fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = rows.min(area.height.into()) as u16;
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}
