//! The Runs screen: managed runs with their attempts, and what each provider can do.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cells::{Cells, dotted, span};
use super::detail::Facts;
use super::sections::{Heading, RowStyle};
use crate::api::log::{Attempt, Outcome, RunEntry, RunStatus};
use crate::panel::app::App;
use crate::panel::app::keys::Verb;
use crate::panel::theme::Theme;
use crate::sys::clock::DAY;
use crate::sys::provider::Capabilities;
use crate::sys::text::format;

pub fn heading(app: &App, theme: &Theme) -> Heading {
    let running = Some(app.live_runs().count()).filter(|count| *count > 0).map(|count| format!("{count} running"));
    let summary = vec![span(dotted([Some(format::count(app.runs.list.len(), "run")), running]), theme.muted)];
    let how = "None yet. Start one with `claude-mods-tui run PROMPT --provider claude`.";
    let advice = Some(app.runs.trouble.clone().unwrap_or_else(|| how.to_owned()));
    Heading { name: "Runs", key: Verb::Runs, summary, aside: String::new(), advice }
}

fn look(status: RunStatus, theme: &Theme) -> (&'static str, Style) {
    match status {
        RunStatus::Running => ("●", theme.accent),
        RunStatus::Verified => ("✓", theme.good),
        RunStatus::Unverified => ("?", theme.warn),
        RunStatus::Blocked => ("■", theme.warn),
        RunStatus::Cancelled => ("■", theme.muted),
        RunStatus::Failed | RunStatus::Crashed => ("✗", theme.bad),
    }
}

/// How long something took, or has taken so far.
fn took(duration: Option<i64>, started: jiff::Timestamp, run: &RunEntry, app: &App) -> Option<String> {
    let so_far = || (run.status == RunStatus::Running).then(|| format::stopwatch(app.now - started.as_millisecond()));
    duration.map(format::duration).or_else(so_far)
}

fn outcome(attempt: &Attempt, run: &RunEntry, theme: &Theme) -> Span<'static> {
    match &attempt.check {
        Some(check) if check.outcome == Outcome::Passed => span("✓ passed", theme.good),
        Some(check) => span(format!("✗ {}", check.outcome.words()), theme.bad),
        None if run.status != RunStatus::Running => span("not checked", theme.muted),
        None => span(if attempt.duration_ms.is_some() { "checking" } else { "working" }, theme.accent),
    }
}

fn attempt_line(number: usize, attempt: &Attempt, run: &RunEntry, style: RowStyle<'_>) -> Line<'static> {
    let RowStyle { app, theme, columns, .. } = style;
    Cells::new()
        .left(format!("{number:>4} "), theme.muted)
        .left(format!("{:<7}", attempt.effort), theme.effort(Some(attempt.effort)))
        .spans([outcome(attempt, run, theme)])
        .column(true, attempt.usage.map(|usage| format::tokens(usage.fresh())).unwrap_or_default(), 5, theme.muted)
        .column(true, took(attempt.duration_ms, attempt.started, run, app).unwrap_or_default(), 5, theme.muted)
        .line(columns)
}

pub fn row(run: &RunEntry, style: RowStyle<'_>) -> Vec<Line<'static>> {
    let RowStyle { app, theme, columns, roomy } = style;
    let ((mark, colour), started) = (look(run.status, theme), run.started.as_millisecond());
    let ladder = run.attempts.chunk_by(|one, next| one.effort == next.effort).flat_map(|alike| {
        let times = if alike.len() > 1 { format!("×{}", alike.len()) } else { String::new() };
        [
            span(" ", theme.text),
            span(alike[0].effort.name(), theme.effort(Some(alike[0].effort))),
            span(times, theme.muted),
        ]
    });
    let first = Cells::new()
        .left(format!(" {mark} {:<11}", run.status.name()), colour)
        .left(format!("{:<7}", run.provider), theme.muted)
        .left(format!("{} ", run.project()), Style::new())
        .spans(ladder.filter(|_| !roomy))
        .column(
            columns >= 50,
            format::local(started, &app.zone, if app.now - started < DAY { "%H:%M" } else { "%b %-d" }),
            6,
            theme.muted,
        )
        .column(true, took(run.duration_ms, run.started, run, app).unwrap_or_default(), 5, theme.muted);
    let aside = |text: String| Cells::new().left(text, theme.muted).line(columns);
    let mut lines = vec![first.line(columns)];
    if roomy {
        for (attempt, number) in run.attempts.iter().zip(1..) {
            lines.extend([attempt_line(number, attempt, run, style), aside(format!("     {}", attempt.reason))]);
        }
        lines.extend(run.reason.iter().map(|reason| aside(format!("   → {reason}"))));
    }
    lines
}

pub fn facts(run: &RunEntry, app: &App, theme: &Theme, columns: usize) -> Facts {
    let (mut facts, (mark, colour)) =
        (Facts::titled(format!("Run {}", crate::sys::text::head(&run.run_id, 8))), look(run.status, theme));
    facts.add("status", dotted([Some(format!("{mark} {}", run.status.name())), run.reason.clone()]), colour);
    let mode = if run.allow_write { "may write" } else { "read-only" };
    facts.add("provider", format!("{} · {mode} · up to {}", run.provider.title(), run.max_effort), theme.text);
    facts.add("folder", &run.cwd, theme.text);
    facts.add("check", run.check.as_deref().unwrap_or("none"), theme.text);
    let started = format::local(run.started.as_millisecond(), &app.zone, "%b %-d %H:%M:%S");
    facts.add("started", dotted([Some(started), took(run.duration_ms, run.started, run, app)]), theme.text);
    facts.add("session", run.conversation_id.clone().unwrap_or_default(), theme.muted);
    for (attempt, number) in run.attempts.iter().zip(1..) {
        let mut table = Facts::default();
        table.add("effort", format!("{}: {}", attempt.effort, attempt.reason), theme.text);
        table.add(
            "model",
            dotted([attempt.model.clone(), took(attempt.duration_ms, attempt.started, run, app)]),
            theme.text,
        );
        table.add(
            "usage",
            dotted([attempt.usage.as_ref().map(format::usage), attempt.cost_usd.map(format::dollars)]),
            theme.text,
        );
        if let Some(check) = &attempt.check {
            let mark =
                check.fingerprint.as_deref().map(|print| format!("fingerprint {}", crate::sys::text::head(print, 6)));
            let exit = check.exit_code.map(|code| format!("exit {code}"));
            table.add("check", dotted([exit, Some(format::duration(check.duration_ms)), mark]), theme.text);
        }
        let title = Line::from(vec![span(format!("Attempt {number}  "), theme.heading), outcome(attempt, run, theme)]);
        facts.more.extend([Line::default(), title].into_iter().chain(table.lines(theme, columns)));
    }
    facts
}

pub fn providers_heading(app: &App) -> Heading {
    let advice = app
        .runs
        .providers
        .is_empty()
        .then(|| if app.is_demo { "A demo does not ask them." } else { "Asking them…" }.to_owned());
    Heading { name: "Providers", key: Verb::NextSection, summary: Vec::new(), aside: String::new(), advice }
}

pub fn provider_row(found: &Capabilities, RowStyle { theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let (mark, colour, about) = match (&found.path, &found.trouble) {
        (None, _) => ("–", theme.muted, None),
        (_, Some(trouble)) => ("!", theme.warn, Some(trouble.clone())),
        _ => {
            let usual = found.models.iter().find(|model| model.is_default);
            let count = format::count(found.models.len(), "model");
            ("✓", theme.good, usual.map(|model| format!("{count} · {} takes {}", model.id, model.range())))
        }
    };
    let features =
        if found.path.is_some() { found.provider.features().join(" · ") } else { "not installed".to_owned() };
    let first = Cells::new()
        .left(format!(" {mark} "), colour)
        .left(format!("{} ", found.provider.title()), Style::new())
        .left(found.version.as_deref().unwrap_or_default(), theme.muted)
        .right(format!(" {features}"), theme.muted);
    let second = about.map(|about| Cells::new().left(format!("   {about}"), theme.muted));
    [first].into_iter().chain(second).map(|cells| cells.line(columns)).collect()
}

pub fn provider_facts(found: &Capabilities, theme: &Theme, columns: usize) -> Facts {
    let mut facts = Facts::titled(found.provider.title());
    facts.add(
        "program",
        found.path.as_ref().map_or("not on the PATH".into(), |path| path.to_string_lossy()),
        theme.text,
    );
    facts.add("version", found.version.clone().unwrap_or_default(), theme.text);
    facts.add("works with", found.provider.features().join(", "), theme.text);
    facts.add("trouble", found.trouble.clone().unwrap_or_default(), theme.warn);
    let models = found.models.iter().map(|model| {
        let name =
            Cells::new().left(&model.id, theme.text).left(if model.is_default { " default" } else { "" }, theme.accent);
        name.right(format!(" {}", model.range()), theme.muted).line(columns.min(60))
    });
    facts.more.extend([Line::default()].into_iter().chain(models));
    facts
}
