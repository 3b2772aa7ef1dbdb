//! A permission prompt: a line under the header, and the whole of it when it is opened.

use ratatui::layout::Rect;
use ratatui::text::Line;
use serde_json::Value;

use super::body::Pen;
use super::cells::{Cells, span};
use super::detail::{inner_columns, pager};
use super::wrap::{self, Margin};
use super::{Canvas, take_bottom, take_top};
use crate::api::question::words;
use crate::panel::app::Spot;
use crate::panel::app::keys::Verb;
use crate::panel::app::permission::Review;
use crate::session::model::body::diff;
use crate::sys::text::{excerpt, spelt_out};

pub fn band(canvas: &mut Canvas<'_>, area: &mut Rect) {
    let (app, theme) = (canvas.app, canvas.theme);
    let Some(request) = app.permission() else { return };
    let subject =
        ["command", "file_path", "url"].into_iter().find_map(|name| request.input[name].as_str()).unwrap_or_default();
    let cells =
        Cells::new().left(format!(" ◆ {} ", request.tool), theme.warn.bold()).left(excerpt(subject, 200), theme.text);
    let row = take_top(area, 1);
    canvas.lines(
        row,
        [&cells
            .right(format!(" [{}] review ", app.settings.keymap.label(Verb::Permission)), theme.accent)
            .line(row.width.into())],
    );
    canvas.spot(row, Spot::Button(Verb::Permission));
}

/// Nothing is cut or left out, and control characters are spelt out rather than dropped.
pub fn review(canvas: &mut Canvas<'_>, mut area: Rect, review: &Review) {
    let (app, theme, columns, request) = (canvas.app, canvas.theme, inner_columns(area), &review.request);
    let row = take_bottom(&mut area, 1);
    canvas.lines(
        row,
        [&Line::from(vec![span(" [y] Allow once ", theme.good), span(" [n] Deny, with a reason", theme.bad)])],
    );
    canvas.spot(Rect { width: 16, ..row }, Spot::Permit(true));
    canvas.spot(Rect { x: row.x + 16, width: 24, ..row }, Spot::Permit(false));
    let text_of = |value: &Value| spelt_out(&words(value));
    let (whole, mut lines) = (serde_json::Map::from_iter([("input".to_owned(), request.input.clone())]), Vec::new());
    for (name, value) in request.input.as_object().unwrap_or(&whole) {
        let pen = Pen { theme, columns, expanded: true };
        let (name, shown) = match name.as_str() {
            "old_string" if request.input["new_string"].is_string() => continue,
            "new_string" => {
                ("change", pen.diff(&diff(&text_of(&request.input["old_string"]), &text_of(value), usize::MAX / 4)))
            }
            "content" => ("content", pen.diff(&diff("", &text_of(value), 0))),
            other => (other, wrap::text(&text_of(value), theme.text, &Margin::each("  ", theme.text), columns)),
        };
        lines.extend([Line::from(span(spelt_out(name), theme.muted))].into_iter().chain(shown));
    }
    let agent = request
        .agent_id
        .as_deref()
        .map(|id| app.session().and_then(|it| it.agent(id)).map_or(id, |agent| &agent.description));
    pager(
        canvas,
        area,
        &format!("Allow {} for {}?", request.tool, agent.unwrap_or("main")),
        &[&lines],
        review.scroll,
        true,
    );
}
