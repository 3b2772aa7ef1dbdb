//! The top of the pane: which session, its state, its gauges, and anything that is wrong.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::panel::holding;
use crate::panel::pane::Place;
use crate::panel::state::awaited::Awaited;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::turns::state::State;
use crate::session::{LINE_LIMIT_MIB, fleet};
use crate::sys::text::{self, format, without_folder};

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared, place: Place) {
    let theme = canvas.theme;
    let columns = usize::from(area.width);
    let mut lines = Vec::new();
    if shared.followed.id.is_some() && !matches!(place, Place::Fleet | Place::Page) {
        lines.push(title(shared, theme, columns));
        lines.extend(super::gauges::lines(shared, theme, columns));
    }
    let margin = Margin::hanging(" ! ", theme.warn);
    let mut notices: Vec<_> =
        notices(shared, place).iter().flat_map(|notice| wrap::text(notice, theme.warn, &margin, columns)).collect();
    let room = usize::from(area.height / 6).max(1);
    if notices.len() > room && room > 2 {
        notices[room - 1] = Line::from(span("   … `doctor` lists the rest", theme.muted));
    } else if notices.len() > room {
        notices[room - 1].spans.push(span("…", theme.warn));
    }
    lines.extend(notices.into_iter().take(room));
    canvas.lines(take_top(area, lines.len()), &lines);
}

fn title(shared: &Shared, theme: &Theme, columns: usize) -> Line<'static> {
    let about = shared.session().map(|session| &session.about);
    let host = shared.followed.host.as_ref();
    let cwd = about.and_then(|about| about.cwd.as_deref()).or(host.and_then(|host| host.cwd.as_deref()));
    let project = cwd.and_then(fleet::project_of);
    let name = about.and_then(|about| about.title()).or(shared.followed.id.as_deref().map(|id| text::head(id, 8)));
    let (mut state, since) = shared.state();
    // A session that rests is paused too: its next prompt would wait.
    if shared.live().is_some_and(|live| live.paused) && !matches!(state, State::Waiting(_)) {
        state = State::Paused;
    }
    let (mark, style) = look_of(&state, theme);
    let words = match (&state, since) {
        (State::Working, Some(since)) => format!("working {}", format::stopwatch(shared.worked_since(None, since))),
        (State::Waiting(what), _) => text::fit(Awaited::name(shared).unwrap_or(what), columns / 2).into_owned(),
        (State::Delegating, _) => "agents working".to_owned(),
        (State::Ended, _) if shared.session().is_none() => "not started".to_owned(),
        _ => state.name().to_owned(),
    };
    let elsewhere = match shared.needs_elsewhere() {
        0 => String::new(),
        count if columns < 50 => format!("◆{count} "),
        count => format!(" ◆ {count} need{} you ", if count == 1 { "s" } else { "" }),
    };
    Cells::new()
        .left(if shared.is_demo { " DEMO " } else { "" }, theme.warn.reversed())
        .left(format!(" {}", project.unwrap_or("session")), theme.heading)
        .left(" · ", theme.muted)
        .left(name.unwrap_or_default(), theme.text)
        .right(format!(" {mark} {words} "), style)
        .right(elsewhere, theme.warn.bold())
        .line(columns)
}

pub fn look_of(state: &State, theme: &Theme) -> (&'static str, ratatui::style::Style) {
    match state {
        State::Working | State::Delegating => ("●", theme.good),
        State::Waiting(_) => ("◆", theme.warn.bold()),
        State::Paused => ("‖", theme.warn),
        State::Idle => ("○", theme.muted),
        State::Ended => ("■", theme.muted),
    }
}

fn notices(shared: &Shared, place: Place) -> Vec<String> {
    let mut notices = if matches!(place, Place::Fleet) { Vec::new() } else { holding::notices(shared) };
    if let Some(session) = shared.session() {
        notices.extend(session.trouble.clone());
        let oversize = (session.oversize_lines > 0)
            .then(|| format!(", {} of them over {LINE_LIMIT_MIB} MiB", session.oversize_lines));
        notices.extend(session.unreadable.iter().map(|cause| without_folder(cause).to_owned()));
        let skipped = format::count(session.skipped_lines as usize, "line");
        notices
            .extend((session.skipped_lines > 0).then(|| format!("{skipped} skipped{}", oversize.unwrap_or_default())));
    }
    notices.extend(shared.history.trouble.clone());
    if let Some(policy) =
        shared.policy().filter(|_| !shared.knows_policy && !shared.is_demo && shared.followed.host.is_some())
    {
        notices.push(format!("{policy}; {} hides this", shared.settings.keymap.label(Verb::Back)));
    }
    notices.extend(
        (shared.followed.polling || shared.fleet.polling)
            .then(|| "out of file watches; polling once a second".to_owned()),
    );
    if shared.is_left_behind() && matches!(place, Place::Overview { .. } | Place::Band) {
        notices.push(format!(
            "another session runs in this folder; {} lists it",
            shared.settings.keymap.label(Verb::Sessions)
        ));
    }
    notices.extend(shared.settings.problems.iter().map(|problem| text::without_folder(problem).to_owned()));
    notices
}
