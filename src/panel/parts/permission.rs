//! What the session waits for, as a line under the header; and a permission prompt or a plan, opened.

use ratatui::layout::Rect;
use ratatui::text::Line;
use serde_json::Value;

use crate::api::question::words;
use crate::api::socket::protocol::{Action, Offer, Permission};
use crate::api::socket::steering::{HOW_TO_PERMIT, Mode};
use crate::panel::holding;
use crate::panel::state::awaited::Awaited;
use crate::panel::state::composer::Intent;
use crate::panel::state::request::{Attempt, Choice, Dialog, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::body::Pen;
use crate::panel::widgets::canvas::{Canvas, Spot, inner_columns, pager, take_bottom, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::markdown;
use crate::panel::widgets::scroll::{Pager, Scroll};
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::reading::body::Change;
use crate::session::turns::state::State;
use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, spelt_out};

/// An answer names the request that was opened, and no other.
#[derive(Debug)]
pub struct Review {
    pub request: Awaited,
    pub scroll: Scroll,
    /// Until then a `y` was meant for something else.
    pub armed_at: Millis,
}

impl Review {
    pub fn new(request: Awaited, now: Millis) -> Self {
        Self { request, scroll: Scroll::default(), armed_at: now + Offer::GUARD }
    }

    /// Keeps up with the id of a plan. False once it no longer waits.
    pub fn keep_up(&mut self, shared: &Shared) -> bool {
        let mut open = shared.permission().map(Awaited::of_permission).into_iter().chain(Awaited::of(shared));
        let Some(same) = open.find(|open| open.reads_as(&self.request)) else { return false };
        self.request = same;
        true
    }

    pub fn answer(&self, allow: bool, pager: Pager, shared: &Shared) -> Attempt {
        let request = self.request.answerable(shared)?;
        if !allow {
            let is_plan = matches!(self.request, Awaited::Plan { .. });
            return Ok(Request::intent(if is_plan { Intent::Revise(request) } else { Intent::Deny(request) }));
        }
        if shared.now < self.armed_at {
            return Ok(Request::Nothing);
        }
        if !pager.shows_end(self.scroll) {
            return Err("scroll to its end first".to_owned());
        }
        let permit = |mode| Request::Write(Action::Permit { request, allow, reason: None, mode });
        let modes = shared.permission().map_or(&[][..], |permission| &permission.modes);
        if modes.is_empty() || !matches!(self.request, Awaited::Plan { .. }) {
            return Ok(permit(None));
        }
        let choice = |&mode: &Mode| {
            Choice::new(['y', 'e', 'a', 'b'][mode as usize], format!("Yes, and {}", mode.words()), permit(Some(mode)))
        };
        Ok(Request::Ask(Dialog::new("Carry out the plan?", "", modes.iter().map(choice).collect())))
    }
}

pub fn band(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let Some(awaited) = Awaited::of(shared) else {
        if let Some(need) = holding::own_loop(shared) {
            need_line(canvas, area, "Loop", &need.detail, "act", shared);
        }
        return setting_hint(canvas, area, shared);
    };
    let (kind, subject, verb) = match &awaited {
        Awaited::Permission(request) => {
            let subject = ["command", "file_path", "url"].into_iter().find_map(|name| request.input[name].as_str());
            (&*request.tool, subject, "review")
        }
        Awaited::Plan { text, .. } => ("Plan", text.trim_start_matches(['#', ' ', '\n']).lines().next(), "review"),
        Awaited::Questions { questions, .. } => ("Question", questions.first().map(|it| &*it.question), "answer"),
    };
    let verb = if awaited.answerable(shared).is_ok() { verb } else { "read" };
    need_line(canvas, area, kind, subject.unwrap_or_default(), verb, shared);
}

fn need_line(canvas: &mut Canvas<'_>, area: &mut Rect, kind: &str, subject: &str, verb: &str, shared: &Shared) {
    let theme = canvas.theme;
    let cells = Cells::new().left(format!(" ◆ {kind} "), theme.warn.bold()).left(excerpt(subject, 200), theme.text);
    let row = take_top(area, 1);
    canvas.lines(
        row,
        [&cells
            .right(format!(" [{}] {verb} ", shared.settings.keymap.label(Verb::Permission)), theme.accent)
            .line(row.width.into())],
    );
    canvas.spot(row, Spot::Button(Verb::Permission));
}

/// For a permission prompt that the panel could answer, but for the setting.
fn setting_hint(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let is_prompted = matches!(shared.state().0, State::Waiting(what) if what.contains("permission"));
    let is_off = !shared.settings.config.permissions.answer_from_panel;
    if is_prompted && is_off && shared.live().is_some() && shared.policy().is_none() {
        let style = canvas.theme.muted;
        let text = format!("Claude Code asks for a permission; {HOW_TO_PERMIT}");
        let lines = wrap::text(&text, style, &Margin::hanging(" ◆ ", canvas.theme.warn), area.width.into());
        canvas.lines(take_top(area, lines.len()), &lines);
    }
}

/// Stands in place of the keys, under what can only be read.
pub fn why_not_here(canvas: &mut Canvas<'_>, area: &mut Rect, cause: &str) {
    let text = format!("Answer it in Claude Code: {cause}");
    let style = canvas.theme.warn;
    let lines = wrap::text(&text, style, &Margin::each(" ", style), area.width.into());
    canvas.lines(take_bottom(area, lines.len()), &lines);
}

pub fn review(canvas: &mut Canvas<'_>, mut area: Rect, review: &Review, shared: &Shared) {
    let is_armed = shared.now >= review.armed_at;
    match (review.request.answerable(shared), &review.request) {
        (Err(cause), _) => why_not_here(canvas, &mut area, &cause),
        (Ok(_), Awaited::Plan { .. }) => keys(canvas, &mut area, "Approve", "Send back", is_armed),
        (Ok(_), _) => keys(canvas, &mut area, "Allow once", "Deny", is_armed),
    }
    match &review.request {
        Awaited::Permission(request) => permission(canvas, area, request, review.scroll, shared),
        Awaited::Plan { text, .. } => {
            let text = if text.is_empty() { "Claude Code did not give the plan's text. Read it there." } else { text };
            let lines = markdown::render_with_syntax(&spelt_out(text), canvas.theme, inner_columns(area));
            pager(canvas, area, "Approve this plan?", &[&lines], review.scroll, true);
        }
        Awaited::Questions { .. } => {}
    }
}

fn keys(canvas: &mut Canvas<'_>, area: &mut Rect, yes: &str, no: &str, is_armed: bool) {
    let theme = canvas.theme;
    let yes = span(format!(" [y] {yes} "), if is_armed { theme.good.bold() } else { theme.good.dim() });
    let no = span(format!(" [n] {no}, with a reason"), theme.bad);
    let row = take_bottom(area, 1);
    let yes_place = Rect { width: yes.width() as u16, ..row };
    canvas.spot(yes_place, Spot::Permit(true));
    canvas.spot(Rect { x: yes_place.right(), width: no.width() as u16, ..row }, Spot::Permit(false));
    canvas.lines(row, [&Line::from(vec![yes, no])]);
}

/// Nothing is cut or left out, and control characters are spelt out rather than dropped.
fn permission(canvas: &mut Canvas<'_>, area: Rect, request: &Permission, scroll: Scroll, shared: &Shared) {
    let theme = canvas.theme;
    let columns = inner_columns(area);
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
    pager(canvas, area, &format!("Allow {} for {}?", request.tool, agent.unwrap_or("main")), &[&lines], scroll, true);
}
