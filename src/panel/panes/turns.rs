//! The Turns list, and the facts at the head of a turn's detail.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::text::{Line, Span};

use super::turn_row::{self, Folded, shrinkage};
use super::work::{self, tokens, words_of, work_facts};
use crate::api::log::Chooser;
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::parts::verdict;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::span;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::session::{Outcome, Part, Source, Turn};
use crate::sys::config::Rater;
use crate::sys::text::format::{self, dotted};

#[derive(Default)]
pub struct Turns {
    /// By a turn's `at`, the places of the reports that are folded into it.
    reports: HashMap<u64, Vec<usize>>,
    /// The place of the first row that the person has not seen.
    first_unseen: Option<usize>,
}

impl Turns {
    fn folded<'a>(&self, index: usize, shared: &'a Shared) -> Folded<'a> {
        let turns = turns(shared);
        let places = self.reports.get(&turns[index].at).into_iter().flatten();
        Folded { turn: &turns[index], reports: places.map(|place| &*turns[*place]).collect() }
    }
}

impl Pane for Turns {
    fn about(&self) -> About {
        About { name: "Turns", key: Verb::Turns, place: Place::Overview { weight: 3 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let shared = view.shared;
        let turns = turns(shared);
        let is_folded =
            |turn: &Turn| turn.cause.is_some_and(|at| turns.binary_search_by_key(&at, |turn| turn.at).is_ok());
        self.reports.clear();
        for (place, turn) in turns.iter().enumerate().filter(|(_, turn)| is_folded(turn)) {
            self.reports.entry(turn.cause.unwrap_or_default()).or_default().push(place);
        }

        let words = |turn: &Turn| {
            format!(
                "turn:{} {} {} {} ",
                turn.number.unwrap_or(0),
                turn.prompt,
                words_of(&turn.work),
                shared.compaction_words(turn)
            )
        };
        let with_reports = |turn: &Arc<Turn>| {
            let places = self.reports.get(&turn.at).into_iter().flatten();
            words(turn) + &places.map(|place| words(&turns[*place])).collect::<String>()
        };
        let mut rows = view.cursor.rows_of(turns, |turn| turn.at, with_reports);
        rows.retain(|row| !is_folded(&turns[row.index]));
        let first_new = shared.unseen().and_then(|unseen| Some(unseen.turns.first()?.at));
        self.first_unseen = first_new.and_then(|at| rows.iter().find(|row| row.key >= at)).map(|row| row.index);
        rows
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

    fn column_names(&self, view: View<'_>) -> Option<Line<'static>> {
        Some(turn_row::column_names(view))
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let mut lines = turn_row::draw(&self.folded(index, view.shared), view);
        if self.first_unseen == Some(index)
            && let Some(unseen) = view.shared.unseen()
        {
            let words = format!(" new since {} ", view.shared.clock_time(unseen.since));
            lines.insert(0, Line::from(span(format!("{words:─^0$}", view.columns), view.theme.accent)).left_aligned());
        }
        lines
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        facts(&self.folded(index, view.shared), view.shared, view.theme, view.columns)
    }
}

impl Keys for Turns {
    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        work::hints(view)
    }

    fn aim<'a>(&self, index: usize, View { shared, .. }: View<'a>) -> Aim<'a> {
        let folded = self.folded(index, shared);
        let turn = folded.turn;
        let saved_files = shared.history.compaction(turn).and_then(|entry| entry.files.first()?.path.parent());
        let body = match saved_files {
            Some(folder) => {
                Some(Source { path: folder.into(), start: 0, end: None, gaps: Vec::new(), part: Part::SavedFiles })
            }
            None => shared.session().map(|session| session.source_of(turn).joined_with(&folded.reports)),
        };
        Aim { turn: Some(turn), body, is_growing: shared.is_running(folded.latest()), ..Aim::default() }
    }
}

impl Loads for Turns {}

/// How the next turn's effort will be chosen.
fn coming(shared: &Shared) -> Option<String> {
    let live = shared.live()?;
    let config = &shared.settings.config;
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

fn facts(folded: &Folded<'_>, shared: &Shared, theme: &Theme, columns: usize) -> Facts {
    let turn = folded.turn;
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
    facts.add("time", dotted([started, Some(folded.elapsed(shared)), Some(outcome.to_owned())]), theme.text);
    work_facts(&mut facts, &turn.work, theme);
    let why = notes.effort.as_ref().map(|entry| match entry.chosen_by {
        Chooser::Rating | Chooser::Pin => entry.reason.clone(),
        chooser => format!("{}: {}", chooser.name(), entry.reason),
    });
    let own =
        notes.effort.as_ref().filter(|entry| entry.level.is_some()).and_then(|entry| entry.session_level.as_ref());
    facts.add("effort", dotted([why, own.map(|level| format!("session {level}"))]), theme.text);
    facts.add("note", turn_row::warning(turn, shared).unwrap_or_default(), theme.warn);
    if let Some(standing) = shared.standing(turn) {
        work::evidence_facts(&mut facts, &standing, theme);
    }
    facts.more.extend(notes.verdict.iter().flat_map(|(_, verdict)| verdict::in_detail(verdict, theme, columns)));
    if !folded.reports.is_empty() {
        let reports = format::count(folded.reports.len(), "report");
        facts.add(
            "later",
            format!("{reports} from the background · {} in all", format::cost(&folded.total())),
            theme.text,
        );
    }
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
