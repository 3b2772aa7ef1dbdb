//! One turn as a row, together with the reports of the background work that it started.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::work::{self, badge, tokens};
use crate::panel::pane::View;
use crate::panel::state::awaited::Awaited;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::theme::Theme;
use crate::session::changes::Lines;
use crate::session::turns::state::State;
use crate::session::{Compaction, Origin, Outcome, Turn};
use crate::sys::text::format::dotted;
use crate::sys::text::{format, width};
use crate::sys::usage::Tally;

/// A turn, and the later turns in which its background work reported.
pub struct Folded<'a> {
    pub turn: &'a Turn,
    pub reports: Vec<&'a Turn>,
}

impl<'a> Folded<'a> {
    fn all(&self) -> impl Iterator<Item = &'a Turn> {
        [self.turn].into_iter().chain(self.reports.iter().copied())
    }

    /// The part that is going on, or that came last.
    pub fn latest(&self) -> &'a Turn {
        self.reports.last().copied().unwrap_or(self.turn)
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        for turn in self.all() {
            total += turn.total();
        }
        total
    }

    fn lines(&self) -> Lines {
        let mut lines = Lines::default();
        for turn in self.all() {
            lines += turn.lines;
        }
        lines
    }

    /// The time between the parts is not counted.
    pub fn elapsed(&self, shared: &Shared) -> String {
        let latest = self.latest();
        match latest.work.started {
            // No timer runs while the person is waited for, so a stopwatch would stand still.
            Some(_) if shared.is_running(latest) && matches!(shared.state().0, State::Waiting(_)) => "waits".to_owned(),
            Some(started) if shared.is_running(latest) => {
                format::stopwatch(shared.worked_since(None, started) - latest.work.idle)
            }
            _ => match self.all().filter_map(|turn| shared.history.holds.working_time(None, &turn.work)).sum() {
                0 => String::new(),
                span => format::duration(span),
            },
        }
    }
}

/// Which columns a width has room for.
struct Columns {
    lines: bool,
    time: bool,
    tokens: bool,
}

const LINES_WIDTH: usize = 9;

impl Columns {
    fn at(width: usize) -> Self {
        Self { lines: width >= 50, time: width >= 38, tokens: width >= 76 }
    }
}

pub fn column_names(View { theme, columns, .. }: View<'_>) -> Line<'static> {
    let shown = Columns::at(columns);
    Cells::new()
        .right(" ok effort", theme.muted)
        .column(shown.lines, "lines", LINES_WIDTH, theme.muted)
        .column(shown.time, "time", 5, theme.muted)
        .column(shown.tokens, "tok", 4, theme.muted)
        .column(true, "cost", 6, theme.muted)
        .line(columns)
}

pub fn draw(folded: &Folded<'_>, view: View<'_>) -> Vec<Line<'static>> {
    let View { shared, theme, columns, .. } = view;
    let turn = folded.turn;
    let digits = shared.session().map_or(1, |session| session.turns.len().max(10).ilog10() as usize + 1);
    let number = format!("{:>digits$} ", turn.number.map(|number| number.to_string()).unwrap_or_default());
    if let Some(compaction) = &turn.compaction {
        let words = dotted([Some(shared.compaction_words(turn)), Some(shrinkage(turn, compaction, shared))]);
        return vec![
            Cells::new().left(number, theme.muted).left("────── ", theme.border).left(words, theme.muted).line(columns),
        ];
    }

    let mut lines = vec![first_line(folded, &number, view)];
    let second = second_line(folded, view);
    if !second.is_empty() && (view.roomy || shared.is_running(folded.latest())) {
        lines.push(Cells::new().left(" ".repeat(number.len()), theme.muted).spans(second).line(columns));
    }
    lines
}

fn first_line(folded: &Folded<'_>, number: &str, View { shared, theme, columns, .. }: View<'_>) -> Line<'static> {
    let turn = folded.turn;
    let shown = Columns::at(columns);
    let is_running = shared.is_running(folded.latest());
    let notes = shared.history.notes(turn);
    // Until the first response is written, only the log knows the effort.
    let (effort, effort_style) = match notes.effort.as_ref().and_then(|entry| entry.level) {
        Some(level) if is_running && turn.work.effort.is_none() => (level.to_string(), theme.effort(Some(level))),
        _ => badge(&turn.work, theme),
    };
    let is_own = matches!(turn.origin, Origin::Human | Origin::Plugin) && !turn.rewound;
    let mut cells = Cells::new()
        .left(number, theme.muted)
        .spans(marks(folded, shared, theme))
        .left(&turn.prompt, if is_own { Style::new() } else { theme.muted });
    if turn.added_prompts > 0 {
        cells = cells.right(format!(" +{}", turn.added_prompts), theme.accent);
    }
    let (mark, mark_style) =
        shared.standing(turn).map(|standing| work::standing_look(&standing, theme)).unwrap_or_default();
    cells = cells.column(true, mark, 2, mark_style);
    cells = cells.right(format!(" {effort:<6}"), effort_style);
    if shown.lines {
        cells = line_counts(cells, folded.lines(), theme);
    }
    let total = folded.total();
    cells
        .column(shown.time, folded.elapsed(shared), 5, if is_running { theme.good } else { theme.muted })
        .column(shown.tokens, tokens(&total), 4, theme.muted)
        .column(true, format::cost(&total), 6, Style::new())
        .line(columns)
}

fn line_counts(cells: Cells, lines: Lines, theme: &Theme) -> Cells {
    let short = |sign: &str, count: u64| match count {
        0 => String::new(),
        1..1_000 => format!(" {sign}{count}"),
        _ => format!(" {sign}{}k", count / 1_000),
    };
    let added = short("+", lines.added);
    let removed = short("−", lines.removed);
    let gap = " ".repeat((LINES_WIDTH + 1).saturating_sub(width(&added) + width(&removed)));
    cells.right(gap, theme.text).right(added, theme.good).right(removed, theme.bad)
}

fn marks(folded: &Folded<'_>, shared: &Shared, theme: &Theme) -> Vec<Span<'static>> {
    let turn = folded.turn;
    let latest = folded.latest();
    let marks = [
        (turn.rewound, "↶ ", theme.muted),
        (latest.work.outcome == Outcome::Interrupted || shared.history.notes(latest).interrupted, "■ ", theme.warn),
        (turn.cache_miss, "↯ ", theme.warn),
        (latest.work.outcome == Outcome::Error, "✗ ", theme.bad),
        (turn.origin == Origin::Notification, "↩ ", theme.muted),
        (turn.origin == Origin::Plugin, "» ", theme.accent),
    ];
    marks.into_iter().filter(|(applies, ..)| *applies).map(|(_, mark, style)| span(mark, style)).collect()
}

/// What went otherwise than asked, and then what it is doing or last said.
fn second_line(folded: &Folded<'_>, View { shared, theme, .. }: View<'_>) -> Vec<Span<'static>> {
    let latest = folded.latest();
    let mut spans = Vec::new();
    if let Some(warning) = warning(folded.turn, shared) {
        spans.push(span(format!("{warning} "), theme.warn));
    }
    if !folded.reports.is_empty() {
        spans.push(span(format!("↩{} ", folded.reports.len()), theme.muted));
    }
    spans.extend(match (shared.is_running(latest).then(|| shared.state().0), &latest.work.activity) {
        (None, _) => {
            latest.work.answer.as_deref().map(|answer| span(answer.trim_start_matches(['#', ' ']), theme.muted))
        }
        (Some(State::Waiting(what)), None) => {
            Some(span(format!("◆ {}", Awaited::name(shared).unwrap_or(&what)), theme.warn))
        }
        (_, None) if shared.history.holds.on(None, shared.session()).is_some() => Some(span("‖ paused", theme.warn)),
        (_, activity) => Some(span(format!("▸ {}", activity.as_deref().unwrap_or("thinking")), theme.accent)),
    });
    spans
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
            _ => "cache miss",
        };
        parts.push(words.to_owned());
    }
    (!parts.is_empty()).then(|| parts.join(" · "))
}

/// The transcript's second figure leaves out the system prompt and the tools, so the log's figures come first.
pub fn shrinkage(turn: &Turn, compaction: &Compaction, shared: &Shared) -> String {
    let logged = shared.history.compaction(turn).map(|entry| [entry.tokens_before, entry.tokens_after].map(Some));
    let counts = logged.unwrap_or([compaction.tokens_before, compaction.tokens_after]);
    counts.map(|count| count.map_or_else(|| "?".to_owned(), format::tokens)).join(" → ")
}
