//! Managed runs, with their attempts.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::api::log::{self, Attempt, Outcome, RunEntry, RunStatus};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints};
use crate::panel::state::effect::Wants;
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::request::Request;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::sys::clock::DAY;
use crate::sys::text::format::dotted;
use crate::sys::text::{self, fingerprint, format};

const MOST_RUNS: u32 = 500;

#[derive(Default)]
pub struct Runs {
    /// Newest first.
    list: Vec<RunEntry>,
    trouble: Option<String>,
}

impl Runs {
    fn running(&self) -> impl Iterator<Item = &RunEntry> {
        self.list.iter().filter(|run| run.status == RunStatus::Running)
    }
}

impl Pane for Runs {
    fn about(&self) -> About {
        About { name: "Runs", key: Verb::Runs, place: Place::Screen(Verb::Runs) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let words = |run: &RunEntry| {
            format!("{} {} {} {} {}", run.run_id, run.provider, run.status.name(), run.cwd, run.ladder())
        };
        view.cursor.rows_of(&self.list, |run| fingerprint(&run.run_id), words)
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let theme = view.theme;
        let running = Some(self.running().count()).filter(|count| *count > 0).map(|count| format!("{count} running"));
        let summary = vec![span(dotted([Some(format::count(self.list.len(), "run")), running]), theme.muted)];
        let how = "None yet. Start one with `claude-mods-tui run PROMPT --provider claude`.";
        let advice = Some(self.trouble.clone().unwrap_or_else(|| how.to_owned()));
        Heading { summary, aside: String::new(), advice, ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        row(&self.list[index], View { roomy: view.is_selected || view.is_zoomed, ..view })
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        facts(&self.list[index], view.shared, view.theme, view.columns)
    }
}

impl Keys for Runs {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        hints(&[Verb::Open, Verb::Filter, Verb::Zoom, Verb::Copy, Verb::Back, Verb::Quit, Verb::Help])
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Result<Request, String>> {
        let run = &self.list[view.selected()?];
        matches!(verb, Verb::Copy | Verb::CopyAll)
            .then(|| Ok(Request::copy(serde_json::to_string(run).unwrap_or_default())))
    }
}

impl Loads for Runs {
    fn job(&self, view: View<'_>) -> Option<Job> {
        let read = |worker: &mut Worker| {
            let runs = log::Reader::new(&worker.paths.log()).runs(MOST_RUNS);
            worker.report(runs);
        };
        view.is_in_view.then(|| Job::new(view.shared.log_changes, read))
    }

    fn take_news(&mut self, news: News) {
        let Ok(read) = news.downcast::<Result<Vec<RunEntry>, log::Error>>() else { return };
        self.trouble = read.as_ref().as_ref().err().map(ToString::to_string);
        self.list = read.unwrap_or_default();
    }

    fn wants(&self, wants: &mut Wants) {
        wants.log_changes = true;
        wants.hosts.extend(self.running().map(|run| run.process.clone()));
    }

    fn is_moving(&self) -> bool {
        self.running().next().is_some()
    }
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
fn took(duration: Option<i64>, started: jiff::Timestamp, run: &RunEntry, shared: &Shared) -> Option<String> {
    let so_far =
        || (run.status == RunStatus::Running).then(|| format::stopwatch(shared.now - started.as_millisecond()));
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

fn attempt_line(number: usize, attempt: &Attempt, run: &RunEntry, style: View<'_>) -> Line<'static> {
    let View { shared, theme, columns, .. } = style;
    Cells::new()
        .left(format!("{number:>4} "), theme.muted)
        .left(format!("{:<7}", attempt.effort), theme.effort(Some(attempt.effort)))
        .spans([outcome(attempt, run, theme)])
        .column(true, attempt.usage.map(|usage| format::tokens(usage.fresh())).unwrap_or_default(), 5, theme.muted)
        .column(true, took(attempt.duration_ms, attempt.started, run, shared).unwrap_or_default(), 5, theme.muted)
        .line(columns)
}

fn row(run: &RunEntry, style: View<'_>) -> Vec<Line<'static>> {
    let View { shared, theme, columns, roomy, .. } = style;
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
            format::local(started, &shared.zone, if shared.now - started < DAY { "%H:%M" } else { "%b %-d" }),
            6,
            theme.muted,
        )
        .column(true, took(run.duration_ms, run.started, run, shared).unwrap_or_default(), 5, theme.muted);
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

fn facts(run: &RunEntry, shared: &Shared, theme: &Theme, columns: usize) -> Facts {
    let (mut facts, (mark, colour)) =
        (Facts::titled(format!("Run {}", text::head(&run.run_id, 8))), look(run.status, theme));
    facts.add("status", dotted([Some(format!("{mark} {}", run.status.name())), run.reason.clone()]), colour);
    let mode = if run.allow_write { "may write" } else { "read-only" };
    facts.add("provider", format!("{} · {mode} · up to {}", run.provider.title(), run.max_effort), theme.text);
    facts.add("folder", &run.cwd, theme.text);
    facts.add("check", run.check.as_deref().unwrap_or("none"), theme.text);
    let started = format::local(run.started.as_millisecond(), &shared.zone, "%b %-d %H:%M:%S");
    facts.add("started", dotted([Some(started), took(run.duration_ms, run.started, run, shared)]), theme.text);
    facts.add("session", run.conversation_id.clone().unwrap_or_default(), theme.muted);
    for (attempt, number) in run.attempts.iter().zip(1..) {
        let mut table = Facts::default();
        table.add("effort", format!("{}: {}", attempt.effort, attempt.reason), theme.text);
        table.add(
            "model",
            dotted([attempt.model.clone(), took(attempt.duration_ms, attempt.started, run, shared)]),
            theme.text,
        );
        table.add(
            "usage",
            dotted([attempt.usage.as_ref().map(format::usage), attempt.cost_usd.map(format::dollars)]),
            theme.text,
        );
        if let Some(check) = &attempt.check {
            let mark = check.fingerprint.as_deref().map(|print| format!("fingerprint {}", text::head(print, 6)));
            let exit = check.exit_code.map(|code| format!("exit {code}"));
            table.add("check", dotted([exit, Some(format::duration(check.duration_ms)), mark]), theme.text);
        }
        let title = Line::from(vec![span(format!("Attempt {number}  "), theme.heading), outcome(attempt, run, theme)]);
        facts.more.extend([Line::default(), title].into_iter().chain(table.lines(theme, columns)));
    }
    facts
}
