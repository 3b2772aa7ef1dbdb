//! What the overview leads with: what was shipped, whether the work passes, and the last word on it.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::work;
use crate::api::log::{Payload, Stage};
use crate::api::socket::verify::Verification;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, take_top};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::session::evidence::{CheckOutcome, standing};
use crate::session::turns::piece::Piece;
use crate::session::turns::shipped::PullRequest;
use crate::session::{Outcome, Turn};
use crate::sys::text::fit;
use crate::sys::text::format::{self, dotted};

/// Of a check that runs.
const OUTPUT_ROWS: usize = 4;
/// A lower pane has no room for the conclusion.
const LEAST_HEIGHT: u16 = 20;

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let columns = usize::from(area.width);
    if let Some(line) = shipped(shared, canvas.theme, columns) {
        canvas.lines(take_top(area, 1), [&line.line(columns)]);
    }
    if let Some(verification) = shared.verification() {
        let lines = measured(&verification, shared, canvas.theme, *area);
        let rows = take_top(area, lines.len());
        canvas.lines(rows, &lines);
        canvas.spot(rows, Spot::Button(Verb::CheckOutput));
    } else if let Some(line) = earlier_pass(shared, canvas.theme, columns) {
        canvas.lines(take_top(area, 1), [&line.line(columns)]);
    }
}

/// The work that the conclusion speaks of: the last, once it is over.
pub fn concluded(shared: &Shared) -> Option<&Turn> {
    let session = shared.session().filter(|_| shared.size.1 >= LEAST_HEIGHT)?;
    let last = session.turns.iter().rfind(|turn| turn.work.answer.is_some())?;
    let is_over = session.last_turn().is_some_and(|turn| !shared.is_running(turn));
    let turn = session.turn_at(last.cause.unwrap_or(last.at))?;
    (is_over && standing::last_work(session).is_some_and(|work| work.at <= last.at)).then_some(turn)
}

/// Claude Code's recap, or else the last answer.
pub fn draw_conclusion(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let theme = canvas.theme;
    let Some((session, turn)) = shared.session().zip(concluded(shared)) else { return };
    let piece = Piece::of(turn, session);
    let is_late = standing::last_work(session).is_some_and(|work| work.at != turn.at);
    let answer = piece.answer().unwrap_or_default();
    let words = match (&session.recap, turn.number) {
        (Some(recap), _) => recap.to_string(),
        _ if piece.latest().work.outcome != Outcome::Done => format!("Unfinished. Last words: {answer}"),
        (None, Some(number)) if is_late => format!("On turn {number}: {answer}"),
        (None, _) => answer.to_owned(),
    };
    let most = usize::from(area.height / 8).clamp(1, 4);
    let margin = Margin::each(" │ ", theme.accent);
    let mut lines = wrap::text(&words, theme.text, &margin, usize::from(area.width).saturating_sub(2));
    if lines.len() > most {
        lines.truncate(most);
        lines[most - 1].spans.push(span("…", theme.muted));
    }
    let rows = take_top(area, lines.len());
    canvas.lines(rows, &lines);
    canvas.spot(rows, Spot::Row(Verb::Turns, turn.at));
    take_top(area, usize::from(area.height >= 26));
}

/// Such as `CI passed · 2 commits · PR #212 merged · on fix-auth`. What does not fit is left out whole.
fn shipped(shared: &Shared, theme: &Theme, columns: usize) -> Option<Cells> {
    let session = shared.session()?;
    let (merged, others): (Vec<_>, Vec<_>) = session.shipped.pull_requests.iter().partition(|it| it.is_merged);
    let commits = (session.shipped.commits > 0).then(|| format::count(session.shipped.commits, "commit"));
    let made = [commits, pull_requests(&merged, " merged"), pull_requests(&others, "")];
    let pushed = shared.history.results().filter_map(|entry| match &entry.payload {
        Payload::Ci(ci) => Some(ci.outcome),
        _ => None,
    });
    let ci = pushed.last().flatten().and_then(|stage| match stage {
        Stage::Running if shared.live().is_none() => None,
        Stage::Running => Some(span("CI running", theme.accent)),
        Stage::Passed => Some(span("CI passed", theme.good)),
        Stage::Failed => Some(span("CI failed", theme.bad)),
    });
    let mut parts = ci.into_iter().chain(made.into_iter().flatten().map(|words| span(words, theme.heading)));
    let mut cells = Cells::new().left(" ", theme.text).spans([parts.next()?]);
    let branch = session.about.shown_branch().map(|branch| span(format!("on {}", fit(branch, 30)), theme.muted));
    for part in parts.chain(branch) {
        if part.width() + 4 <= cells.room(columns) {
            cells = cells.left(" · ", theme.muted).spans([part]);
        }
    }
    Some(cells)
}

fn pull_requests(all: &[&PullRequest], state: &str) -> Option<String> {
    Some(match all {
        [] => return None,
        [only] => format!("PR #{}{state}", only.number),
        [one, other] => format!("PR #{} and #{}{state}", one.number, other.number),
        [earlier @ .., last] => format!("PR #{} and {} more{state}", last.number, earlier.len()),
    })
}

/// Where the last work ran no check, the session's last result still says something, if it was a pass.
fn earlier_pass(shared: &Shared, theme: &Theme, columns: usize) -> Option<Cells> {
    let session = shared.session()?;
    let last = shared.standing(standing::last_work(session)?)?;
    if last.spoiler().is_some() || last.checks.iter().any(|check| check.outcome != CheckOutcome::Unknown) {
        return None;
    }
    let mut evidence = session.turns.iter().rev().filter_map(|turn| Some((turn, turn.evidence.as_deref()?)));
    let (turn, evidence) =
        evidence.find(|(_, it)| it.checks.iter().any(|check| check.outcome != CheckOutcome::Unknown))?;
    let latest = evidence.checks.iter().filter(|check| check.is_latest);
    if latest.clone().any(|check| check.outcome == CheckOutcome::Failed) {
        return None;
    }
    let check = work::best_pass(latest, &last)?;
    let when = turn.number.map(|number| format!(" in turn {number} ")).unwrap_or_default();
    Some(work::check_in_a_line(check, last.is_stale(check), theme, columns).right(when, theme.muted))
}

/// A failure is for the band to tell.
fn measured(verification: &Verification, shared: &Shared, theme: &Theme, area: Rect) -> Vec<Line<'static>> {
    let columns = usize::from(area.width);
    let run = &verification.run;
    let attempts = shared.live().and_then(|live| live.until_green);
    let attempt = attempts.filter(|it| it.made > 0).map(|it| format!("attempt {} of {}", it.made, it.most));
    let is_in_band = shared.open_standing().is_some_and(|standing| !standing.failures.is_empty());
    let when = shared.clock_time(run.started);
    let (mark, style, words) = match run.outcome {
        Stage::Running => ("▸", theme.accent, format!("running {}", format::stopwatch(shared.now - run.started))),
        Stage::Failed if attempts.is_some() => ("▸", theme.accent, "until it passes".to_owned()),
        Stage::Failed if is_in_band => return Vec::new(),
        Stage::Failed => ("✗", theme.bad, format!("failed at {when}")),
        Stage::Passed if verification.stale => ("○", theme.muted, format!("stale: passed at {when}")),
        Stage::Passed => ("✓", theme.good, format!("passed at {when}")),
    };
    let words = dotted([attempt, Some(words)]);
    let first =
        Cells::new().left(format!(" {mark} "), style).left(&run.command, theme.text).right(format!(" {words} "), style);
    let mut lines = vec![first.line(columns)];
    if run.outcome == Stage::Running && area.height > 16 {
        let mut last: Vec<&str> =
            verification.output.lines().rev().filter(|it| !it.trim().is_empty()).take(OUTPUT_ROWS).collect();
        last.reverse();
        lines.extend(
            last.into_iter().map(|line| Cells::new().left(" │ ", theme.border).left(line, theme.muted).line(columns)),
        );
    }
    lines
}
