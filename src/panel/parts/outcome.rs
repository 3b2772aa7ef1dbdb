//! What stands under the header: whether the work passes, as far as that has been measured.

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::api::log::Stage;
use crate::api::socket::verify::Verification;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, take_top};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::sys::text::format;

/// Of a check that runs.
const OUTPUT_ROWS: usize = 4;

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let Some(verification) = shared.verification() else { return };
    let lines = measured(&verification, shared, canvas.theme, *area);
    let rows = take_top(area, lines.len());
    canvas.lines(rows, &lines);
    canvas.spot(rows, Spot::Button(Verb::CheckOutput));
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
    let words = format::dotted([attempt, Some(words)]);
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
