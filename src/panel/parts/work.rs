//! What turns and agents show alike.

use ratatui::style::Style;

use crate::api::log::{Chooser, EffortEntry, Solved};
use crate::panel::pane::{self, Hint, View};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::session::Work;
use crate::session::evidence::standing::Standing;
use crate::session::evidence::{Check, CheckOutcome, Finding};
use crate::sys::level::Effort;
use crate::sys::prices::short_name;
use crate::sys::text::format::dotted;
use crate::sys::text::{fit, format};
use crate::sys::usage::Tally;

pub fn badge(effort: Option<&Effort>, theme: &Theme) -> (String, Style) {
    (fit(effort.map_or("", Effort::name), 6).into_owned(), theme.effort(effort.and_then(Effort::level)))
}

pub fn tokens(tally: &Tally) -> String {
    tally.known_usage().map(|usage| format::tokens(usage.fresh())).unwrap_or_default()
}

pub fn work_facts(facts: &mut Facts, work: &Work, theme: &Theme) {
    let effort = work.effort.as_ref().map(|effort| format!("{} effort", effort.name()));
    facts.add("model", dotted([work.model.as_deref().map(|model| short_name(model).to_owned()), effort]), theme.text);
    let Some(usage) = work.usage() else { return };
    let counts = [(work.tally.responses, "step"), (work.tools, "call"), (work.errors, "error")];
    let counts = counts.map(|(number, noun)| (number > 0).then(|| format::count(number as usize, noun)));
    facts.add("work", dotted(counts.into_iter().chain([Some(format::cost(&work.tally))])), theme.text);
    facts.add("tokens", format::usage(&usage), theme.text);
}

/// For the filter.
pub fn words_of(work: &Work) -> String {
    let words = [
        work.effort.as_ref().map(|effort| effort.name()),
        work.model.as_deref(),
        work.activity.as_deref(),
        work.answer.as_deref(),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn hints(view: View<'_>) -> Vec<Hint> {
    if view.is_reading {
        let hints = pane::hints(&[
            Verb::Back,
            Verb::Filter,
            Verb::Verify,
            Verb::NextEdit,
            Verb::Send,
            Verb::Draft,
            Verb::Expand,
            Verb::Copy,
            Verb::Stop,
            Verb::Jump,
            Verb::Help,
        ]);
        return pane::reworded(hints, Verb::Verify, "error");
    }
    pane::hints(&[
        Verb::Limits,
        Verb::NextNeed,
        Verb::CatchUp,
        Verb::Send,
        Verb::Stop,
        Verb::Open,
        Verb::Verify,
        Verb::Palette,
        Verb::Undo,
        Verb::Pause,
        Verb::Effort,
        Verb::Sessions,
        Verb::Filter,
        Verb::Zoom,
        Verb::Mods,
        Verb::Copy,
        Verb::Attention,
        Verb::Search,
        Verb::Quit,
        Verb::Help,
    ])
}

/// The reason without the level, and with a probability as how sure the rater was.
pub fn why_this_effort(effort: &EffortEntry) -> String {
    if effort.chosen_by != Chooser::Rating {
        return effort.reason.clone();
    }
    let (rating, rest) = effort.reason.split_at(effort.reason.find(';').unwrap_or(effort.reason.len()));
    match rating.rsplit(' ').next().and_then(|word| word.parse::<f64>().ok()) {
        Some(share) => format!("{:.0}% sure{rest}", share * 100.0),
        None => format!("by rating{rest}"),
    }
}

pub fn finding_look(finding: &Finding, theme: &Theme) -> (&'static str, Style) {
    if finding.is_grave { ("✗", theme.bad) } else { ("!", theme.warn) }
}

/// A pass is green only for the files as they are.
pub fn check_look(check: &Check, is_stale: bool, theme: &Theme) -> (&'static str, Style) {
    match check.outcome {
        CheckOutcome::Passed if is_stale => ("○", theme.muted),
        CheckOutcome::Passed => ("✓", theme.good),
        CheckOutcome::Failed => ("✗", theme.bad),
        CheckOutcome::Unknown => ("?", theme.muted),
    }
}

pub fn check_result(check: &Check, is_stale: bool) -> String {
    let result = check.counts.as_deref().unwrap_or(match check.outcome {
        CheckOutcome::Passed => "passed",
        CheckOutcome::Failed => "failed",
        CheckOutcome::Unknown => "outcome not shown",
    });
    if is_stale { format!("stale: {result}") } else { result.to_owned() }
}

/// The pass that says most: tests that hold for the files as they are, rather than a build or a linter.
pub fn best_pass<'a>(checks: impl Iterator<Item = &'a Check>, standing: &Standing<'_>) -> Option<&'a Check> {
    let runs_all_tests = |check: &Check| check.line.as_ref().is_some_and(|(_, runs_all)| *runs_all);
    let passed = checks.filter(|check| check.outcome == CheckOutcome::Passed);
    passed.max_by_key(|check| (!standing.is_stale(check), runs_all_tests(check), check.counts.is_some(), check.time))
}

pub fn check_in_a_line(check: &Check, is_stale: bool, theme: &Theme, columns: usize) -> Cells {
    let (mark, style) = check_look(check, is_stale, theme);
    Cells::new()
        .left(format!(" {mark} "), style)
        .left(format!("{} ", fit(&check.command, (columns * 2 / 5).max(16))), theme.text)
        .left(check_result(check, is_stale), style)
}

/// One mark for how a piece of work stands: the worst of what is known. What is in doubt gets none.
pub fn standing_look(standing: &Standing<'_>, theme: &Theme) -> (&'static str, Style) {
    let with_outcome = |outcome| standing.checks.iter().filter(move |check| check.outcome == outcome);
    match standing.solved() {
        _ if standing.spoiler().is_some() => ("✗", theme.bad),
        Some(Solved::No) => ("✗", theme.bad),
        Some(Solved::Partly) => ("◐", theme.warn),
        _ if with_outcome(CheckOutcome::Failed).next().is_some() => ("", theme.text),
        _ if with_outcome(CheckOutcome::Passed).any(|check| !standing.is_stale(check)) => ("✓", theme.good),
        Some(Solved::Yes) => ("✓", theme.muted),
        None => ("", theme.text),
    }
}

pub fn evidence_facts(facts: &mut Facts, standing: &Standing<'_>, theme: &Theme) {
    for finding in standing.failures.iter().map(|it| &it.finding).chain(standing.findings.iter().copied()) {
        let (mark, style) = finding_look(finding, theme);
        facts.add("seen", format!("{mark} {}", finding.sentence()), style);
    }
    for check in &standing.checks {
        let (mark, style) = check_look(check, standing.is_stale(check), theme);
        let result = check_result(check, standing.is_stale(check));
        facts.add("check", format!("{mark} {} · {result}", fit(&check.command, 60)), style);
    }
}
