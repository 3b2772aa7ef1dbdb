//! The Turns list, and the facts at the head of a turn's detail.

use std::sync::Arc;

use ratatui::text::Line;

use super::turn_row::{self, Columns, shrinkage};
use crate::api::log::Chooser;
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::parts::verdict;
use crate::panel::parts::work::{self, tokens, words_of, work_facts};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::span;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::session::turns::piece::Piece;
use crate::session::{Origin, Outcome, Part, Source, Turn};
use crate::sys::config::Rater;
use crate::sys::text::format::{self, dotted};

#[derive(Default)]
pub struct Turns {
    columns: Columns,
    /// The place of the first row that the person has not seen.
    first_unseen: Option<usize>,
}

impl Pane for Turns {
    fn about(&self) -> About {
        About { name: "Turns", key: Verb::Turns, place: Place::Overview { weight: 3 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let shared = view.shared;
        let turns = turns(shared);
        let words = |turn: &Turn| {
            format!(
                "turn:{} {} {} {} ",
                turn.number.unwrap_or(0),
                turn.prompt,
                words_of(&turn.work),
                shared.compaction_words(turn)
            )
        };
        let with_reports = |turn: &Arc<Turn>| piece(turn, shared).parts().map(words).collect::<String>();
        let mut rows = view.cursor.rows_of(turns, |turn| turn.at, with_reports);
        rows.retain(|row| turns[row.index].cause.is_none());
        self.columns = Columns::of(turns, shared);
        let first_new = shared.unseen().and_then(|unseen| Some(unseen.turns.first()?.at));
        self.first_unseen = first_new.and_then(|at| rows.iter().find(|row| row.key >= at)).map(|row| row.index);
        rows
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, columns, .. } = view;
        let words = dotted([coming(shared), self.columns.common_effort()]);
        let is_empty = turns(shared).is_empty();
        Heading {
            summary: vec![span(words, theme.muted)],
            column_names: if is_empty { String::new() } else { self.columns.names(columns.saturating_sub(2)) },
            advice: is_empty.then(|| "(no prompt yet)".to_owned()),
            ..Heading::default()
        }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let mut lines = turn_row::draw(&piece(&turns(view.shared)[index], view.shared), &self.columns, view);
        if self.first_unseen == Some(index)
            && let Some(unseen) = view.shared.unseen()
        {
            let words = format!(" new since {} ", view.shared.clock_time(unseen.since));
            lines.insert(0, Line::from(span(format!("{words:─^0$}", view.columns), view.theme.accent)).left_aligned());
        }
        lines
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        facts(&piece(&turns(view.shared)[index], view.shared), view.shared, view.theme, view.columns)
    }
}

impl Keys for Turns {
    fn hints(&self, view: View<'_>) -> Vec<Hint> {
        work::hints(view)
    }

    fn aim<'a>(&self, index: usize, View { shared, .. }: View<'a>) -> Aim<'a> {
        let piece = piece(&turns(shared)[index], shared);
        let turn = piece.turn;
        let saved_files = shared.history.compaction(turn).and_then(|entry| entry.files.first()?.path.parent());
        let body = match saved_files {
            Some(folder) => {
                Some(Source { path: folder.into(), start: 0, end: None, gaps: Vec::new(), part: Part::SavedFiles })
            }
            None => shared.session().map(|session| session.source_of(turn).joined_with(&piece.reports)),
        };
        Aim { turn: Some(turn), body, is_growing: shared.is_running(piece.latest()), ..Aim::default() }
    }
}

impl Loads for Turns {}

/// How the next turn's effort will be chosen, unless Claude Code's own setting holds.
fn coming(shared: &Shared) -> Option<String> {
    let live = shared.live()?;
    let config = &shared.settings.config;
    let may_rate =
        config.effort.rater == Rater::Local || (config.decision.enabled && live.spent_usd < config.spending.budget_usd);
    Some(match (live.pins.next, live.pins.session) {
        _ if live.checking => "checking…".to_owned(),
        (Some(level), _) => format!("next turn: {level}"),
        (_, Some(level)) => format!("pinned: {level}"),
        _ if config.effort.enabled && may_rate && live.cache_risk.is_none() => "automatic effort".to_owned(),
        _ => return None,
    })
}

fn facts(piece: &Piece<'_>, shared: &Shared, theme: &Theme, columns: usize) -> Facts {
    let turn = piece.turn;
    let started = turn.work.started.map(|time| format::local(time, &shared.zone, "%b %-d %H:%M:%S"));
    if let Some(compaction) = &turn.compaction {
        let mut facts = Facts::titled("Compaction");
        facts.add(
            "tokens",
            dotted([shrinkage(turn, compaction, shared), Some(shared.compaction_words(turn)), started]),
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
    facts.add("time", dotted([started, Some(turn_row::elapsed(piece, shared)), Some(outcome.to_owned())]), theme.text);
    let added = format::count(turn.added_prompts as usize, "more prompt");
    let sender = (turn.origin == Origin::Plugin).then(|| "sent by the panel or a mod".to_owned());
    facts.add("prompt", dotted([sender, (turn.added_prompts > 0).then(|| added + " came while it ran")]), theme.text);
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
    if !piece.reports.is_empty() {
        let reports = format::count(piece.reports.len(), "report");
        facts.add(
            "later",
            format!("{reports} from the background · {} in all", format::cost(&piece.total())),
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

fn piece<'a>(turn: &'a Turn, shared: &'a Shared) -> Piece<'a> {
    shared.session().map_or(Piece { turn, reports: Vec::new() }, |session| Piece::of(turn, session))
}
