//! The Turns list, and the facts at the head of a turn's detail.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::work::{self, badge, tokens, words_of, work_facts};
use crate::api::log::Chooser;
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Pane, Place, View};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, dotted, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::session::model::state::State;
use crate::session::{Compaction, Origin, Outcome, Part, Source, Turn};
use crate::sys::config::Rater;
use crate::sys::text::{fit, format};

pub struct Turns;

impl Pane for Turns {
    fn about(&self) -> About {
        About { name: "Turns", key: Verb::Turns, place: Place::Overview { weight: 3 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let words = |turn: &Arc<Turn>| {
            format!(
                "turn:{} {} {} {}",
                turn.number.unwrap_or(0),
                turn.prompt,
                words_of(&turn.work),
                view.shared.compaction_words(turn)
            )
        };
        view.cursor.rows_of(turns(view.shared), |turn| turn.at, words)
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, columns, .. } = view;
        let turns = turns(shared);
        let levels =
            turns.iter().rev().filter_map(|turn| turn.work.effort.as_ref()?.level()).take((columns / 4).min(40));
        let mut summary: Vec<Span<'static>> =
            levels.map(|level| span(["▁", "▃", "▅", "▇", "█"][level as usize], theme.effort(Some(level)))).collect();
        summary.reverse();
        let advice = turns.is_empty().then(|| "Waiting for this session's first prompt.".to_owned());
        Heading { summary, aside: coming(shared).unwrap_or_default(), advice }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        row(&turns(view.shared)[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        facts(&turns(view.shared)[index], view.shared, view.theme, view.columns)
    }

    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        work::hints(view)
    }

    fn aim<'a>(&self, index: usize, View { shared, .. }: View<'a>) -> Aim<'a> {
        let turn = &turns(shared)[index];
        let saved_files = shared.history.compaction(turn).and_then(|entry| entry.files.first()?.path.parent());
        let body = match saved_files {
            Some(folder) => Some(Source { path: folder.into(), start: 0, end: None, part: Part::SavedFiles }),
            None => shared.session().map(|session| session.source_of(turn)),
        };
        Aim { turn: Some(turn), agent: None, body, is_growing: shared.is_running(turn) }
    }
}

/// How the next turn's effort will be chosen.
fn coming(shared: &Shared) -> Option<String> {
    let (live, config) = (shared.live()?, &shared.settings.config);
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
fn reasons(turn: &Turn, shared: &Shared) -> (Option<String>, Option<String>) {
    let entry = shared.history.notes(turn).effort.as_ref();
    let why = entry.map(|entry| match entry.chosen_by {
        Chooser::Rating => format!("effort: {}", work::why_this_effort(entry)),
        Chooser::Pin => entry.reason.clone(),
        chooser => format!("{}: {}", chooser.name(), entry.reason),
    });
    let asked_and_sent = entry.and_then(|entry| entry.level).zip(turn.work.effort.as_ref());
    let differs = asked_and_sent.filter(|(asked, sent)| Some(*asked) != sent.level());
    let miss = || {
        let earlier =
            shared.session().into_iter().flat_map(|session| &session.turns).filter(|other| other.at < turn.at);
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

fn elapsed(shared: &Shared, turn: &Turn) -> String {
    match turn.work.started {
        // No timer runs while the person is waited for, so a stopwatch would stand still.
        Some(_) if shared.is_running(turn) && matches!(shared.state().0, State::Waiting(_)) => "waits".to_owned(),
        Some(started) if shared.is_running(turn) => format::stopwatch(shared.now - started),
        _ => turn.work.duration().filter(|span| *span > 0).map(format::duration).unwrap_or_default(),
    }
}

/// The transcript's second figure leaves out the system prompt and the tools, so the log's figures come first.
fn shrinkage(turn: &Turn, compaction: &Compaction, shared: &Shared) -> String {
    let logged = shared.history.compaction(turn).map(|entry| [entry.tokens_before, entry.tokens_after].map(Some));
    let counts = logged.unwrap_or([compaction.tokens_before, compaction.tokens_after]);
    counts.map(|count| count.map_or_else(|| "?".to_owned(), format::tokens)).join(" → ")
}

fn row(turn: &Turn, View { shared, theme, columns, roomy, .. }: View<'_>) -> Vec<Line<'static>> {
    let digits = shared.session().map_or(1, |session| session.turns.len().max(10).ilog10() as usize + 1);
    let number = format!("{:>digits$} ", turn.number.map(|number| number.to_string()).unwrap_or_default());
    if let Some(compaction) = &turn.compaction {
        let words = dotted([Some(shared.compaction_words(turn)), Some(shrinkage(turn, compaction, shared))]);
        return vec![
            Cells::new().left(number, theme.muted).left("────── ", theme.border).left(words, theme.muted).line(columns),
        ];
    }
    let (work, running, total) = (&turn.work, shared.is_running(turn), turn.total());
    let notes = shared.history.notes(turn);
    // Until the first response is written, only the log knows the effort.
    let asked = notes.effort.as_ref().and_then(|entry| entry.level).filter(|_| running && work.effort.is_none());
    let (effort, effort_style) =
        asked.map_or_else(|| badge(work, theme), |level| (level.to_string(), theme.effort(Some(level))));
    let verdict = notes.verdict.as_ref().map(|(_, verdict)| {
        (format!(" {}", verdict.solved.mark()), crate::panel::parts::verdict::style(verdict, theme))
    });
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
        .column(true, elapsed(shared, turn), 5, if running { theme.good } else { theme.muted })
        .column(columns >= 54, tokens(&total), 4, theme.muted)
        .column(true, format::cost(&total), 6, Style::new());
    let (why, warning) = reasons(turn, shared);
    let (doing, style) = match (running.then(|| shared.state().0), &work.activity) {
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

fn facts(turn: &Turn, shared: &Shared, theme: &Theme, columns: usize) -> Facts {
    let started = turn.work.started.map(|time| format::local(time, &shared.zone, "%b %-d %H:%M:%S"));
    if let Some(compaction) = &turn.compaction {
        let mut facts = Facts::titled("Compaction");
        facts.add(
            "tokens",
            dotted([Some(shrinkage(turn, compaction, shared)), Some(shared.compaction_words(turn)), started]),
            theme.text,
        );
        facts.add(
            "saved",
            shared
                .history
                .compaction(turn)
                .and_then(|entry| entry.files.first()?.path.parent()?.to_str())
                .unwrap_or_default(),
            theme.muted,
        );
        return facts;
    }
    let mut facts = Facts::titled(turn.number.map_or_else(|| "Turn".to_owned(), |number| format!("Turn {number}")));
    let notes = shared.history.notes(turn);
    let outcome = match turn.work.outcome {
        _ if shared.is_running(turn) => "running",
        _ if turn.rewound => "rewound",
        Outcome::Done => "",
        Outcome::Interrupted => "interrupted",
        _ if notes.interrupted => "interrupted",
        Outcome::Error => "ended in an API error",
        Outcome::Running | Outcome::Unknown => "no end was recorded",
    };
    facts.add("time", dotted([started, Some(elapsed(shared, turn)), Some(outcome.to_owned())]), theme.text);
    work_facts(&mut facts, &turn.work, theme);
    let (why, warning) = reasons(turn, shared);
    let own =
        notes.effort.as_ref().filter(|entry| entry.level.is_some()).and_then(|entry| entry.session_level.as_ref());
    facts.add("effort", dotted([why, own.map(|level| format!("session {level}"))]), theme.text);
    facts.add("note", warning.unwrap_or_default(), theme.warn);
    facts.more.extend(
        notes.verdict.iter().flat_map(|(_, verdict)| crate::panel::parts::verdict::in_detail(verdict, theme, columns)),
    );
    if turn.delegated.responses > 0 {
        facts.add(
            "agents",
            dotted([Some(tokens(&turn.delegated) + " tokens"), Some(format::cost(&turn.delegated))]),
            theme.text,
        );
    }
    facts
}

fn turns(shared: &Shared) -> &[Arc<Turn>] {
    shared.session().map_or(&[], |session| &session.turns)
}
