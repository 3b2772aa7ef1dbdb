//! The top of the pane: which session, its state, its gauges, and anything that is wrong.

use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::panel::holding;
use crate::panel::pane::Place;
use crate::panel::state::awaited::Awaited;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, take_top};
use crate::panel::widgets::cells::{Cells, bar, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::turns::state::State;
use crate::session::{LINE_LIMIT_MIB, fleet};
use crate::sys::clock;
use crate::sys::config::Limits;
use crate::sys::prices::{share_of, short_name};
use crate::sys::text::{self, format, width, without_folder};

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared, place: Place) {
    let theme = canvas.theme;
    let columns = usize::from(area.width);
    let mut lines = Vec::new();
    if shared.followed.id.is_some() && !matches!(place, Place::Fleet | Place::Page) {
        lines.extend([title(shared, theme, columns), gauges(shared, theme, columns)]);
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

fn gauges(shared: &Shared, theme: &Theme, columns: usize) -> Line<'static> {
    let mut parts: Vec<Vec<Span<'static>>> = Vec::new();
    parts.extend(shared.model().map(|model| vec![span(short_name(model), theme.accent)]));
    let alarm = |share: f64| {
        [(0.9, theme.bad), (0.7, theme.warn)].into_iter().find(|(from, _)| share >= *from).map(|(_, it)| it)
    };
    parts.extend(shared.context().map(|(used, window)| match window {
        Some(window) => {
            let share = share_of(used, window);
            let (filled, empty) = bar(share, (columns.saturating_sub(28) / 5).clamp(3, 12));
            let figure = format!(" {:.0}%", share * 100.0);
            let style = alarm(share).unwrap_or(theme.accent);
            vec![span("ctx ", theme.muted), span(filled, style), span(empty, theme.border), span(figure, theme.text)]
        }
        None => vec![span("ctx ", theme.muted), span(format::tokens(used), theme.text)],
    }));
    let partial = if shared.session().is_some_and(|session| session.total.unpriced > 0) { "+" } else { "" };
    match shared.session().and_then(|session| session.loading) {
        Some(percent) => parts.push(vec![span(format!("reading {percent}%"), theme.warn)]),
        None => parts.extend(cost(shared, partial, theme)),
    }
    // A countdown would need a timer while nothing else moves.
    parts.extend(shared.cache_expires().map(|expires| match expires - shared.now {
        ..=0 => vec![span("cache ", theme.muted), span("cold", theme.warn)],
        left if shared.is_moving() => vec![span("cache ", theme.muted), span(format::stopwatch(left), theme.text)],
        _ => vec![span("warm to ", theme.muted), span(format::local(expires, &shared.zone, "%H:%M"), theme.text)],
    }));
    for quota in shared.live().iter().flat_map(|live| &live.gauges.quotas) {
        let name = quota.kind.replace("five_hour", "5h").replace("seven_day", "7d").replace('_', " ");
        let figure =
            span(format!(" {:.0}%", quota.percent_used), alarm(quota.percent_used / 100.0).unwrap_or(theme.text));
        parts.push(vec![span(name, theme.muted), figure]);
        let resets =
            quota.resets_at.as_deref().and_then(clock::parse).filter(|_| columns >= 100 || quota.percent_used >= 70.0);
        parts.extend(resets.map(|time| vec![span(format::local(time, &shared.zone, "↻ %a %H:%M"), theme.muted)]));
    }
    let mut line = Line::default();
    for part in parts {
        let gap = if line.spans.is_empty() { " " } else { "  " };
        if line.width() + gap.len() + part.iter().map(|span| width(&span.content)).sum::<usize>() <= columns {
            line.spans.extend([Span::raw(gap)].into_iter().chain(part));
        }
    }
    line
}

fn cost(shared: &Shared, partial: &str, theme: &Theme) -> Option<Vec<Span<'static>>> {
    let Some(limit) = shared.live().and_then(|live| live.limits.session_usd) else {
        return Some(vec![span(format::dollars(shared.cost()?) + partial, theme.text)]);
    };
    let spent = shared.cost().unwrap_or(0.0);
    let style = if spent >= limit {
        theme.bad
    } else if spent >= limit * Limits::WARNING_SHARE {
        theme.warn
    } else {
        theme.text
    };
    Some(vec![
        span(format::dollars(spent) + partial, style),
        span(format!(" of {}", format::exact_dollars(limit)), theme.muted),
    ])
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
