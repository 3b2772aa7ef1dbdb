//! One turn as a row, together with the reports of the background work that it started.

use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::panel::pane::View;
use crate::panel::parts::outcome;
use crate::panel::parts::work::{self, badge, tokens};
use crate::panel::state::awaited::Awaited;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::theme::Theme;
use crate::session::changes::Lines;
use crate::session::evidence::standing;
use crate::session::turns::piece::Piece;
use crate::session::turns::state::State;
use crate::session::{Compaction, Origin, Outcome, Turn};
use crate::sys::level::Effort;
use crate::sys::text::format::dotted;
use crate::sys::text::{format, width};

/// The least room beside a prompt in which the start of its answer says anything.
const ANSWER_WIDTH: usize = 16;
const CACHE_MISS: &str = "cache miss";

/// What the columns have to say in one session. One that would be empty, or the same in every row, is left out.
#[derive(Default)]
pub struct Columns {
    digits: usize,
    has_marks: bool,
    /// Each is 0 for a column that is left out.
    effort_width: usize,
    lines_width: usize,
    has_cost: bool,
    common_effort: Option<Effort>,
}

impl Columns {
    pub fn of(turns: &[Arc<Turn>], shared: &Shared) -> Self {
        let theme = &shared.settings.theme;
        let asked = || turns.iter().filter(|turn| turn.cause.is_none());
        let efforts: Vec<Effort> = asked().filter_map(|turn| effort_of(turn, shared)).collect();
        let is_common = efforts.len() > 1 && efforts.iter().all(|effort| *effort == efforts[0]);
        // Most turns have nothing to weigh, and that is quickly seen.
        let may_have_mark = |turn: &&Arc<Turn>| {
            turn.evidence.as_ref().is_some_and(|it| !it.checks.is_empty() || it.findings.iter().any(|it| it.is_grave))
                || shared.history.notes(turn).verdict.is_some()
                || turn.reports > 0
        };
        let has_mark =
            |turn: &Turn| shared.standing(turn).is_some_and(|it| !work::standing_look(&it, theme).0.is_empty());
        let last = shared.session().and_then(standing::last_work);
        let widest = asked().map(|turn| line_counts(turn.lines).iter().map(|count| width(count)).sum()).max();
        Self {
            digits: asked().count().max(10).ilog10() as usize + 1,
            has_marks: last.is_some_and(has_mark) || asked().rev().filter(may_have_mark).any(|turn| has_mark(turn)),
            effort_width: if is_common || efforts.is_empty() { 0 } else { 6 },
            lines_width: widest.filter(|widest| *widest > 0).map_or(0, |widest: usize| widest.max(" lines".len())),
            has_cost: shared.session().is_some_and(|session| session.total.known_usage().is_some()),
            common_effort: efforts.into_iter().next().filter(|_| is_common),
        }
    }

    pub fn common_effort(&self) -> Option<String> {
        Some(format!("all at {} effort", self.common_effort.as_ref()?.name()))
    }

    pub fn names(&self, columns: usize) -> String {
        let cells = Cells::new()
            .column(self.has_marks, "ok", 2, Style::new())
            .column(self.effort_width > 0, "effort", self.effort_width, Style::new())
            .column(self.shows_lines(columns), "lines", self.lines_width.saturating_sub(1), Style::new());
        self.with_figures(cells, ["time", "tokens", "cost"].map(|name| (name.to_owned(), Style::new())), columns)
            .line(0)
            .to_string()
    }

    fn shows_lines(&self, columns: usize) -> bool {
        self.lines_width > 0 && columns >= 50
    }

    fn with_figures(&self, cells: Cells, [time, tokens, cost]: [(String, Style); 3], columns: usize) -> Cells {
        cells
            .column(columns >= 72, time.0, 5, time.1)
            .column(columns >= 96 && self.has_cost, tokens.0, 6, tokens.1)
            .column(self.has_cost, cost.0, 6, cost.1)
    }
}

/// Until the first response is written, only the log knows it.
fn effort_of(turn: &Turn, shared: &Shared) -> Option<Effort> {
    let logged = || shared.history.notes(turn).effort.as_ref()?.level.filter(|_| shared.is_running(turn));
    turn.work.effort.clone().or_else(|| logged().map(|level| Effort::from_word(level.name())))
}

/// The time between the parts is not counted.
pub fn elapsed(piece: &Piece<'_>, shared: &Shared) -> String {
    let latest = piece.latest();
    match latest.work.started {
        // No timer runs while the person is waited for, so a stopwatch would stand still.
        Some(_) if shared.is_running(latest) && matches!(shared.state().0, State::Waiting(_)) => "waits".to_owned(),
        Some(started) if shared.is_running(latest) => {
            format::stopwatch(shared.worked_since(None, started) - latest.work.idle)
        }
        _ => match piece.parts().filter_map(|turn| shared.history.holds.working_time(None, &turn.work)).sum() {
            0 => String::new(),
            span => format::duration(span),
        },
    }
}

pub fn draw(piece: &Piece<'_>, shown: &Columns, view: View<'_>) -> Vec<Line<'static>> {
    let View { shared, theme, columns, .. } = view;
    let turn = piece.turn;
    let number = format!("{:>1$} ", turn.number.map(|number| number.to_string()).unwrap_or_default(), shown.digits);
    if let Some(compaction) = &turn.compaction {
        let words = dotted([Some(shared.compaction_words(turn)), shrinkage(turn, compaction, shared)]);
        return vec![
            Cells::new().left(number, theme.muted).left("── ", theme.border).left(words, theme.muted).line(columns),
        ];
    }

    let is_running = shared.is_running(piece.latest());
    let is_own = matches!(turn.origin, Origin::Human | Origin::Plugin) && !turn.rewound;
    let mut first = figures(piece, shown, view)
        .left(&number, theme.muted)
        .spans(ending(piece, shared, theme))
        .left(&turn.prompt, if is_own { Style::new() } else { theme.muted });
    let is_told_above = outcome::concluded(shared).is_some_and(|told| told.at == turn.at);
    let mut answer = piece.answer().filter(|_| !is_running);
    if let Some(answer) = answer.take_if(|_| first.room(columns) >= ANSWER_WIDTH && (!view.roomy || is_told_above)) {
        first = first.left(format!(" → {answer}"), theme.muted);
    }
    // A miss that nothing of ours explains is for the detail to tell.
    let warning = warning(turn, shared).filter(|warning| warning != CACHE_MISS);
    let mut second = Vec::from_iter(warning.map(|warning| span(warning + " ", theme.warn)));
    second.extend(answer.filter(|_| !is_told_above).map(|answer| span(answer, theme.muted)));
    if is_running {
        second.push(doing(piece.latest(), shared, theme));
    }
    let mut lines = vec![first.line(columns)];
    if !second.is_empty() && (view.roomy || is_running) {
        lines.push(Cells::new().left(" ".repeat(number.len()), theme.muted).spans(second).line(columns));
    }
    lines
}

fn figures(piece: &Piece<'_>, shown: &Columns, View { shared, theme, columns, .. }: View<'_>) -> Cells {
    let turn = piece.turn;
    let (mark, mark_style) =
        shared.standing(turn).map(|standing| work::standing_look(&standing, theme)).unwrap_or_default();
    let mut cells = Cells::new().column(shown.has_marks, mark, 2, mark_style);
    if shown.effort_width > 0 {
        let (effort, style) = badge(effort_of(turn, shared).as_ref(), theme);
        cells = cells.right(format!(" {effort:<0$}", shown.effort_width), style);
    }
    if shown.shows_lines(columns) {
        let [added, removed] = line_counts(turn.lines);
        let gap = " ".repeat(shown.lines_width.saturating_sub(width(&added) + width(&removed)));
        cells = cells.right(gap, theme.text).right(added, theme.good).right(removed, theme.bad);
    }
    let total = piece.total();
    let time = (elapsed(piece, shared), if shared.is_running(piece.latest()) { theme.good } else { theme.muted });
    shown.with_figures(cells, [time, (tokens(&total), theme.muted), (format::cost(&total), Style::new())], columns)
}

fn line_counts(lines: Lines) -> [String; 2] {
    [("+", lines.added), ("−", lines.removed)].map(|(sign, count)| match count {
        0 => String::new(),
        1..1_000 => format!(" {sign}{count}"),
        _ => format!(" {sign}{}", format::tokens(count)),
    })
}

/// How it ended, if not as usual.
fn ending(piece: &Piece<'_>, shared: &Shared, theme: &Theme) -> Option<Span<'static>> {
    let latest = piece.latest();
    match latest.work.outcome {
        _ if piece.turn.rewound => Some(span("(rewound) ", theme.muted)),
        _ if shared.history.notes(latest).interrupted => Some(span("(stopped) ", theme.warn)),
        Outcome::Interrupted => Some(span("(stopped) ", theme.warn)),
        Outcome::Error => Some(span("(API error) ", theme.bad)),
        _ => None,
    }
}

fn doing(turn: &Turn, shared: &Shared, theme: &Theme) -> Span<'static> {
    match (shared.state().0, &turn.work.activity) {
        (State::Waiting(what), None) => span(format!("◆ {}", Awaited::name(shared).unwrap_or(&what)), theme.warn),
        (_, None) if shared.history.holds.on(None, shared.session()).is_some() => span("‖ paused", theme.warn),
        (_, activity) => span(format!("▸ {}", activity.as_deref().unwrap_or("thinking")), theme.accent),
    }
}

/// Anything about a turn's effort or cache that went otherwise than asked.
pub fn warning(turn: &Turn, shared: &Shared) -> Option<String> {
    let entry = shared.history.notes(turn).effort.as_ref();
    let mut parts = Vec::new();
    if let Some(asked) = entry.and_then(|entry| entry.asked.or(entry.level))
        && let Some(sent) = &turn.work.effort
        && sent.level() != Some(asked)
    {
        parts.push(format!("asked {asked}, sent {}", sent.name()));
    }
    if turn.cache_miss {
        let earlier =
            shared.session().into_iter().flat_map(|session| &session.turns).filter(|other| other.at < turn.at);
        let words = match earlier.rev().find_map(|other| other.work.model.as_ref()) {
            Some(model) if Some(model) != turn.work.model.as_ref() => "cache miss after the change of model",
            _ if entry.is_some_and(|entry| entry.changed) => "cache miss after the change of effort",
            _ => CACHE_MISS,
        };
        parts.push(words.to_owned());
    }
    (!parts.is_empty()).then(|| parts.join(" · "))
}

/// The transcript's second figure leaves out the system prompt and the tools, so the log's figures come first.
pub fn shrinkage(turn: &Turn, compaction: &Compaction, shared: &Shared) -> Option<String> {
    let logged = shared.history.compaction(turn).map(|entry| [entry.tokens_before, entry.tokens_after].map(Some));
    let [before, after] = logged.unwrap_or([compaction.tokens_before, compaction.tokens_after]);
    let before = format::tokens(before?);
    Some(match after {
        Some(after) => format!("from {before} to {} tokens", format::tokens(after)),
        None => format!("at {before} tokens"),
    })
}
