//! The header's figures: a subscription's windows, the model, the context, the cost and the cache.
//!
//! While nothing moves there is no timer, so times are given as times of day, which stay true.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::api::quota::{FRESH, Window};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::span;
use crate::panel::widgets::theme::Theme;
use crate::sys::clock::{DAY, Millis};
use crate::sys::config::Limits;
use crate::sys::prices::{share_of, short_name};
use crate::sys::text::{format, width};

type Gauge = Vec<Span<'static>>;

/// What does not fit is left out.
pub fn lines(shared: &Shared, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    let model = shared.model().map(|model| vec![span(short_name(model), theme.accent)]);
    let own = [model, context(shared, theme), cost(shared, theme), cache(shared, theme)].into_iter().flatten();
    let windows = windows(shared, theme);
    if windows.is_empty() || shared.is_wide() {
        return vec![fitted(windows.into_iter().chain(own), columns)];
    }
    vec![fitted(windows, columns), fitted(own, columns)]
}

fn fitted(gauges: impl IntoIterator<Item = Gauge>, columns: usize) -> Line<'static> {
    let mut line = Line::default();
    for gauge in gauges {
        let gap = if line.spans.is_empty() { " " } else { "  " };
        if line.width() + gap.len() + gauge.iter().map(|span| width(&span.content)).sum::<usize>() <= columns {
            line.spans.push(Span::raw(gap));
            line.spans.extend(gauge);
        }
    }
    line
}

fn labelled(label: &str, figure: String, style: Style, theme: &Theme) -> Gauge {
    vec![span(format!("{label} "), theme.muted), span(figure, style)]
}

fn fullness(share: f64, theme: &Theme) -> Style {
    match share {
        0.9.. => theme.bad,
        0.7.. => theme.warn,
        _ => theme.text,
    }
}

/// The fullest in full, and then the others' figures.
fn windows(shared: &Shared, theme: &Theme) -> Vec<Gauge> {
    let Some(live) = shared.live() else { return Vec::new() };
    let time = |time: Millis| {
        format::local(time, &shared.zone, if (time - shared.now).abs() < DAY / 2 { "%H:%M" } else { "%a %H:%M" })
    };
    let limit_of = |window: &Window| live.limits.get(window.limit()?);
    let figure = |window: &Window| {
        let style = fullness(window.percent_used / limit_of(window).unwrap_or(100.0), theme);
        labelled(&window.name(), format!("{:.0}% used", window.percent_used), style, theme)
    };
    let mut standing: Vec<&Window> = live.windows.standing(shared.now).collect();
    standing.sort_by(|one, other| other.percent_used.total_cmp(&one.percent_used));
    let Some((fullest, others)) = standing.split_first() else {
        let reset = live.windows.0.iter().max_by_key(|window| window.end());
        return Vec::from_iter(
            reset.map(|it| labelled(&it.name(), format!("reset at {}", time(it.end())), theme.text, theme)),
        );
    };
    let is_fresh = shared.now - fullest.read < FRESH;
    let mut first = figure(fullest);
    if !is_fresh || !shared.is_moving() {
        first.push(span(format!(" at {}", time(fullest.read)), theme.muted));
    }
    let full = fullest.full_at().filter(|_| is_fresh).map(|full| labelled("full at", time(full), theme.warn, theme));
    let resets = fullest.resets.map(|resets| labelled("resets", time(resets), theme.text, theme));
    let limit = limit_of(fullest).map(|limit| labelled("stops at", format!("{limit}%"), theme.text, theme));
    [Some(first), full, resets, limit].into_iter().flatten().chain(others.iter().copied().map(figure)).collect()
}

fn context(shared: &Shared, theme: &Theme) -> Option<Gauge> {
    Some(match shared.context()? {
        (used, Some(window)) => {
            let share = share_of(used, window);
            labelled("context", format!("{:.0}%", share * 100.0), fullness(share, theme), theme)
        }
        (used, None) => labelled("context", format::tokens(used), theme.text, theme),
    })
}

fn cost(shared: &Shared, theme: &Theme) -> Option<Gauge> {
    if let Some(percent) = shared.session().and_then(|session| session.loading) {
        return Some(vec![span(format!("reading {percent}%"), theme.warn)]);
    }
    let partial = if shared.session().is_some_and(|session| session.total.unpriced > 0) { "+" } else { "" };
    let Some(limit) = shared.live().and_then(|live| live.limits.session_usd) else {
        let spent = shared.cost().filter(|_| !shared.is_subscriber())?;
        return Some(vec![span(format::dollars(spent) + partial, theme.text)]);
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

fn cache(shared: &Shared, theme: &Theme) -> Option<Gauge> {
    let expires = shared.cache_expires()?;
    if expires <= shared.now {
        return Some(labelled("cache", "expired".to_owned(), theme.warn, theme));
    }
    // Each request renews it, so it matters only at rest.
    let until = format::local(expires, &shared.zone, "%H:%M");
    (!shared.is_moving()).then(|| labelled("cache expires", until, theme.text, theme))
}
