//! A permission prompt: a line under the header, and the whole of it when it is opened.

use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;
use serde_json::Value;

use crate::api::question::words;
use crate::api::socket::protocol::{Action, Offer, Permission};
use crate::panel::state::composer::Errand;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::body::Pen;
use crate::panel::widgets::canvas::{Canvas, Spot, inner_columns, pager, take_bottom, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::scroll::{Pager, Scroll};
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::model::body::Change;
use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, spelt_out};

/// An answer names the request that was opened, and no other.
#[derive(Debug)]
pub struct Review {
    pub request: Arc<Permission>,
    pub scroll: Scroll,
    /// Until then a `y` was meant for something else.
    pub armed_at: Millis,
}

impl Review {
    pub fn new(request: Arc<Permission>, now: Millis) -> Self {
        Self { request, scroll: Scroll::default(), armed_at: now + Offer::GUARD }
    }

    pub fn answer(&self, allow: bool, pager: Pager, now: Millis) -> Attempt {
        let request = self.request.id;
        if !allow {
            return Ok(Request::errand(Errand::Deny(request)));
        }
        if now < self.armed_at {
            return Ok(Request::Nothing);
        }
        if !pager.shows_end(self.scroll) {
            return Err("scroll to its end first".to_owned());
        }
        Ok(Request::Write(Action::Permit { request, allow, reason: None }))
    }
}

pub fn band(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let theme = canvas.theme;
    let Some(request) = shared.permission() else { return };
    let subject =
        ["command", "file_path", "url"].into_iter().find_map(|name| request.input[name].as_str()).unwrap_or_default();
    let cells =
        Cells::new().left(format!(" ◆ {} ", request.tool), theme.warn.bold()).left(excerpt(subject, 200), theme.text);
    let row = take_top(area, 1);
    canvas.lines(
        row,
        [&cells
            .right(format!(" [{}] review ", shared.settings.keymap.label(Verb::Permission)), theme.accent)
            .line(row.width.into())],
    );
    canvas.spot(row, Spot::Button(Verb::Permission));
}

/// Nothing is cut or left out, and control characters are spelt out rather than dropped.
pub fn review(canvas: &mut Canvas<'_>, mut area: Rect, review: &Review, shared: &Shared) {
    let theme = canvas.theme;
    let columns = inner_columns(area);
    let request = &review.request;
    let allow_style = if shared.now >= review.armed_at { theme.good.bold() } else { theme.good.dim() };
    let row = take_bottom(&mut area, 1);
    canvas.lines(
        row,
        [&Line::from(vec![span(" [y] Allow once ", allow_style), span(" [n] Deny, with a reason", theme.bad)])],
    );
    canvas.spot(Rect { width: 16, ..row }, Spot::Permit(true));
    canvas.spot(Rect { x: row.x + 16, width: 24, ..row }, Spot::Permit(false));
    let path = request.input["file_path"].as_str().unwrap_or_default();
    let text_of = |value: &Value| spelt_out(&words(value));
    let (whole, mut lines) = (serde_json::Map::from_iter([("input".to_owned(), request.input.clone())]), Vec::new());
    for (name, value) in request.input.as_object().unwrap_or(&whole) {
        let pen = Pen { theme, columns, expanded: true, colours_code: true };
        let (name, shown) = match name.as_str() {
            "old_string" if request.input["new_string"].is_string() => continue,
            "new_string" => (
                "change",
                pen.change(
                    &Change::between(path, &text_of(&request.input["old_string"]), &text_of(value), usize::MAX / 4),
                    false,
                ),
            ),
            "content" => ("content", pen.change(&Change::between(path, "", &text_of(value), 0), false)),
            other => (other, wrap::text(&text_of(value), theme.text, &Margin::each("  ", theme.text), columns)),
        };
        lines.extend([Line::from(span(spelt_out(name), theme.muted))].into_iter().chain(shown));
    }
    let agent = request
        .agent_id
        .as_deref()
        .map(|id| shared.session().and_then(|it| it.agent(id)).map_or(id, |agent| &agent.description));
    pager(
        canvas,
        area,
        &format!("Allow {} for {}?", request.tool, agent.unwrap_or("main")),
        &[&lines],
        review.scroll,
        true,
    );
}
