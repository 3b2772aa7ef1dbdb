//! The two lines under the header that say how far the work is: its tasks, and what is new since the last look.

use std::collections::HashSet;
use std::sync::Arc;

use ratatui::layout::Rect;
use ratatui::text::Line;

use crate::panel::state::bookmark::Unseen;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::canvas::{Canvas, Spot, take_top};
use crate::panel::widgets::cells::Cells;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::session::call::TaskStatus;
use crate::session::changes::{ChangedFile, Edit, Scope};
use crate::session::evidence::FindingKind;
use crate::sys::text::format::{self, dotted};
use crate::sys::usage::Tally;

pub fn draw(canvas: &mut Canvas<'_>, area: &mut Rect, shared: &Shared) {
    let columns = usize::from(area.width);
    if let Some(line) = tasks(shared, canvas.theme, columns) {
        canvas.lines(take_top(area, 1), [&line]);
    }
    if let Some(line) = news(shared, canvas.theme, columns) {
        let row = take_top(area, 1);
        canvas.lines(row, [&line]);
        canvas.spot(row, Spot::Button(Verb::CatchUp));
    }
}

fn tasks(shared: &Shared, theme: &Theme, columns: usize) -> Option<Line<'static>> {
    let tasks = &shared.session().filter(|session| !session.tasks.is_empty())?.tasks;
    let with_status = |status| tasks.iter().filter(move |task| task.status == status);
    let done = with_status(TaskStatus::Completed).count();
    let cells = Cells::new().left(" Tasks ", theme.muted).left(format!("{done}/{}  ", tasks.len()), theme.heading);
    let cells = match (with_status(TaskStatus::InProgress).next(), with_status(TaskStatus::Pending).next()) {
        (Some(current), _) => cells.left("▸ ", theme.accent).left(&current.text, theme.text),
        (None, Some(next)) => cells.left("○ ", theme.muted).left(&next.text, theme.muted),
        (None, None) => cells.left("✓ all done", theme.good),
    };
    Some(cells.line(columns))
}

fn news(shared: &Shared, theme: &Theme, columns: usize) -> Option<Line<'static>> {
    let session = shared.session()?;
    let Unseen { turns, .. } = shared.unseen()?;
    let first = turns.first()?;
    let mut total = Tally::default();
    for turn in turns {
        total += turn.total();
    }
    let rows: HashSet<u64> =
        turns.iter().filter(|turn| turn.compaction.is_none()).map(|turn| turn.cause.unwrap_or(turn.at)).collect();
    let has_reports = turns.iter().any(|turn| turn.cause.is_some());
    let is_new = |file: &&Arc<ChangedFile>| {
        let is_of_a_report = |edit: &Edit| first.work.started.is_some() && edit.time >= first.work.started;
        file.edits.iter().rev().any(|edit| edit.turn >= Some(first.at) || (has_reports && is_of_a_report(edit)))
    };
    let files = session.changes.files(Scope::Session).iter().filter(is_new).count();
    let findings = turns.iter().filter_map(|turn| turn.evidence.as_deref()).flat_map(|evidence| &evidence.findings);
    let failing = findings.filter(|finding| finding.kind == FindingKind::CheckFailed).count();
    let sum = dotted([
        Some(format::count(rows.len(), "turn")),
        (files > 0).then(|| format::count(files, "file")),
        (failing > 0).then(|| format::count(failing, "failed check")),
        Some(format::cost(&total)),
    ]);
    let key = shared.settings.keymap.label(Verb::CatchUp);
    Some(
        Cells::new()
            .left(" New  ", theme.accent.bold())
            .left(sum, theme.text)
            .right(format!(" [{key}] go "), theme.accent)
            .line(columns),
    )
}
