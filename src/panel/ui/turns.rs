//! The Turns list, and the facts at the head of a turn's detail.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::cells::{Cells, dotted, span};
use super::detail::Facts;
use super::sections::{Heading, RowStyle};
use crate::api::log::Chooser;
use crate::panel::app::App;
use crate::panel::app::keys::Verb;
use crate::panel::theme::Theme;
use crate::session::model::state::State;
use crate::session::{Compaction, Origin, Outcome, Turn, Work};
use crate::sys::config::Rater;
use crate::sys::level::Effort;
use crate::sys::prices::short_name;
use crate::sys::text::{fit, format};
use crate::sys::usage::Tally;

pub fn heading(app: &App, theme: &Theme, columns: usize) -> Heading {
    let turns = app.session().map_or(&[][..], |session| &session.turns);
    let levels = turns.iter().rev().filter_map(|turn| turn.work.effort.as_ref()?.level()).take((columns / 4).min(40));
    let mut summary: Vec<Span<'static>> =
        levels.map(|level| span(["▁", "▃", "▅", "▇", "█"][level as usize], theme.effort(Some(level)))).collect();
    summary.reverse();
    let advice = turns.is_empty().then(|| "Waiting for this session's first prompt.".to_owned());
    Heading { name: "Turns", key: Verb::Turns, summary, aside: coming(app).unwrap_or_default(), advice }
}

/// How the next turn's effort will be chosen.
fn coming(app: &App) -> Option<String> {
    let (live, config) = (app.live()?, &app.settings.config);
    let may_rate =
        config.effort.rater == Rater::Local || (config.decision.enabled && live.spent_usd < config.spending.budget_usd);
    Some(match (live.pins.next, live.pins.session) {
        _ if live.checking => "checking…".to_owned(),
        (Some(level), _) => format!("next: {level}"),
        (_, Some(level)) => format!("pinned: {level}"),
        _ if config.effort.enabled && may_rate && live.cache_risk.is_none() => "next: auto".to_owned(),
        _ => "next: session".to_owned(),
    })
}

/// Who chose a turn's effort and why, and anything that went otherwise than asked.
fn reasons(turn: &Turn, app: &App) -> (Option<String>, Option<String>) {
    let entry = app.history.notes(turn).effort.as_ref();
    let why = entry.map(|entry| match entry.chosen_by {
        Chooser::Rating | Chooser::Pin => entry.reason.clone(),
        chooser => format!("{}: {}", chooser.name(), entry.reason),
    });
    let asked_and_sent = entry.and_then(|entry| entry.level).zip(turn.work.effort.as_ref());
    let differs = asked_and_sent.filter(|(asked, sent)| Some(*asked) != sent.level());
    let miss = || {
        let earlier = app.session().into_iter().flat_map(|session| &session.turns).filter(|other| other.at < turn.at);
        match earlier.rev().find_map(|other| other.work.model.as_ref()) {
            Some(model) if Some(model) != turn.work.model.as_ref() => "cache miss after the change of model",
            _ if entry.is_some_and(|entry| entry.changed) => "cache miss after the change of effort",
            _ => "cache miss",
        }
    };
    let warning = dotted([
        differs.map(|(asked, sent)| format!("asked {asked}, sent {}", sent.name())),
        turn.cache_miss.then(|| miss().to_owned()),
    ]);
    (why, Some(warning).filter(|warning| !warning.is_empty()))
}

pub fn badge(work: &Work, theme: &Theme) -> (String, Style) {
    let name = work.effort.as_ref().map_or("–", Effort::name);
    (fit(name, 6).into_owned(), theme.effort(work.effort.as_ref().and_then(Effort::level)))
}

pub fn tokens(tally: &Tally) -> String {
    tally.known_usage().map(|usage| format::tokens(usage.fresh())).unwrap_or_default()
}

fn elapsed(app: &App, turn: &Turn) -> String {
    match turn.work.started {
        // No timer runs while the person is waited for, so a stopwatch would stand still.
        Some(_) if app.is_running(turn) && matches!(app.state().0, State::Waiting(_)) => "waits".to_owned(),
        Some(started) if app.is_running(turn) => format::stopwatch(app.now - started),
        _ => turn.work.duration().filter(|span| *span > 0).map(format::duration).unwrap_or_default(),
    }
}

/// The transcript's second figure leaves out the system prompt and the tools, so the log's figures come first.
fn shrinkage(turn: &Turn, compaction: &Compaction, app: &App) -> String {
    let logged = app.history.compaction(turn).map(|entry| [entry.tokens_before, entry.tokens_after].map(Some));
    let counts = logged.unwrap_or([compaction.tokens_before, compaction.tokens_after]);
    counts.map(|count| count.map_or_else(|| "?".to_owned(), format::tokens)).join(" → ")
}

pub fn row(turn: &Turn, RowStyle { app, theme, columns, roomy }: RowStyle<'_>) -> Vec<Line<'static>> {
    let digits = app.session().map_or(1, |session| session.turns.len().max(10).ilog10() as usize + 1);
    let number = format!("{:>digits$} ", turn.number.map(|number| number.to_string()).unwrap_or_default());
    if let Some(compaction) = &turn.compaction {
        let words = dotted([Some(app.compaction_words(turn)), Some(shrinkage(turn, compaction, app))]);
        return vec![
            Cells::new().left(number, theme.muted).left("────── ", theme.border).left(words, theme.muted).line(columns),
        ];
    }
    let (work, running, total) = (&turn.work, app.is_running(turn), turn.total());
    let notes = app.history.notes(turn);
    // Until the first response is written, only the log knows the effort.
    let asked = notes.effort.as_ref().and_then(|entry| entry.level).filter(|_| running && work.effort.is_none());
    let (effort, effort_style) =
        asked.map_or_else(|| badge(work, theme), |level| (level.to_string(), theme.effort(Some(level))));
    let verdict = notes
        .verdict
        .as_ref()
        .map(|(_, verdict)| (format!(" {}", verdict.solved.mark()), super::verdict::style(verdict, theme)));
    let (verdict, verdict_style) = verdict.unwrap_or_default();
    let marks = [
        (turn.rewound, "↶ ", theme.muted),
        (work.outcome == Outcome::Interrupted || notes.interrupted, "■ ", theme.warn),
        (turn.cache_miss, "↯ ", theme.warn),
        (work.outcome == Outcome::Error, "✗ ", theme.bad),
        (turn.origin == Origin::Notification, "↩ ", theme.muted),
        (turn.origin == Origin::Plugin, "» ", theme.accent),
    ];
    let is_own = matches!(turn.origin, Origin::Human | Origin::Plugin) && !turn.rewound;
    let first = Cells::new()
        .left(&number, theme.muted)
        .left(format!("{effort:<7}"), effort_style)
        .spans(marks.into_iter().filter(|mark| mark.0).map(|(_, mark, style)| span(mark, style)))
        .left(&turn.prompt, if is_own { Style::new() } else { theme.muted })
        .right(if turn.added_prompts > 0 { format!(" +{}", turn.added_prompts) } else { String::new() }, theme.accent)
        .right(verdict, verdict_style)
        .column(true, elapsed(app, turn), 5, if running { theme.good } else { theme.muted })
        .column(columns >= 54, tokens(&total), 4, theme.muted)
        .column(true, format::cost(&total), 6, Style::new());
    let (why, warning) = reasons(turn, app);
    let (doing, style) = match (running.then(|| app.state().0), &work.activity) {
        (None, _) => (work.answer.as_deref().map(str::to_owned), theme.muted),
        (Some(State::Waiting(what)), None) => (Some(format!("◆ {what}")), theme.warn),
        (_, activity) => (Some(format!("▸ {}", activity.as_deref().unwrap_or("thinking"))), theme.accent),
    };
    // A long reason must leave room for what is going on.
    let why = why.map(|why| if running { fit(&why, columns / 3).into_owned() } else { why });
    let parts = [(warning, theme.warn), (why, theme.muted), (doing, style)]
        .into_iter()
        .filter_map(|(text, style)| Some(span(text?, style)));
    let parts: Vec<_> = parts.flat_map(|part| [span(" · ", theme.muted), part]).skip(1).collect();
    let second = ((running || roomy) && !parts.is_empty())
        .then(|| Cells::new().left(" ".repeat(number.len()), theme.muted).spans(parts));
    [first].into_iter().chain(second).map(|cells| cells.line(columns)).collect()
}

pub fn facts(turn: &Turn, app: &App, theme: &Theme, columns: usize) -> Facts {
    let started = turn.work.started.map(|time| format::local(time, &app.zone, "%b %-d %H:%M:%S"));
    if let Some(compaction) = &turn.compaction {
        let mut facts = Facts::titled("Compaction");
        facts.add(
            "tokens",
            dotted([Some(shrinkage(turn, compaction, app)), Some(app.compaction_words(turn)), started]),
            theme.text,
        );
        facts.add(
            "saved",
            app.history
                .compaction(turn)
                .and_then(|entry| entry.files.first()?.path.parent()?.to_str())
                .unwrap_or_default(),
            theme.muted,
        );
        return facts;
    }
    let mut facts = Facts::titled(turn.number.map_or_else(|| "Turn".to_owned(), |number| format!("Turn {number}")));
    let notes = app.history.notes(turn);
    let outcome = match turn.work.outcome {
        _ if app.is_running(turn) => "running",
        _ if turn.rewound => "rewound",
        Outcome::Done => "",
        Outcome::Interrupted => "interrupted",
        _ if notes.interrupted => "interrupted",
        Outcome::Error => "ended in an API error",
        Outcome::Running | Outcome::Unknown => "no end was recorded",
    };
    facts.add("time", dotted([started, Some(elapsed(app, turn)), Some(outcome.to_owned())]), theme.text);
    work_facts(&mut facts, &turn.work, theme);
    let (why, warning) = reasons(turn, app);
    let own =
        notes.effort.as_ref().filter(|entry| entry.level.is_some()).and_then(|entry| entry.session_level.as_ref());
    facts.add("effort", dotted([why, own.map(|level| format!("session {level}"))]), theme.text);
    facts.add("note", warning.unwrap_or_default(), theme.warn);
    facts.more.extend(notes.verdict.iter().flat_map(|(_, verdict)| super::verdict::in_detail(verdict, theme, columns)));
    if turn.delegated.responses > 0 {
        facts.add(
            "agents",
            dotted([Some(tokens(&turn.delegated) + " tokens"), Some(format::cost(&turn.delegated))]),
            theme.text,
        );
    }
    facts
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
