//! The statistics screen: the table of effort levels, and bars by day, project, model and agent.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::Canvas;
use super::cells::{Cells, bar, dotted, span};
use super::detail::{inner_columns, pager};
use super::wrap::{self, Margin};
use crate::panel::app::detail::Scroll;
use crate::panel::theme::Theme;
use crate::session::fleet::project_of;
use crate::session::fleet::stats::{CAVEAT, EffortRow, Named, Stats};
use crate::sys::text::format;

pub fn draw(canvas: &mut Canvas<'_>, area: Rect, scroll: Scroll) {
    let (fleet, theme) = (&canvas.app.fleet, canvas.theme);
    let reading = || {
        vec![Line::from(span(
            fleet.done.map(|(done, all)| format!("reading {done}/{all} sessions")).unwrap_or_default(),
            theme.warn,
        ))]
    };
    let lines = fleet.stats.as_ref().map_or_else(reading, |stats| lines(stats, theme, inner_columns(area).min(90)));
    pager(canvas, area, "Stats", &[&lines], scroll, true);
}

fn lines(stats: &Stats, theme: &Theme, columns: usize) -> Vec<Line<'static>> {
    let heading = |text: &str| [Line::default(), Line::from(span(text, theme.heading))];
    let figures = [
        format::count(stats.sessions, "session"),
        stats.total.cost(),
        format!("mods {}", format::dollars(stats.mods_cost_usd)),
    ];
    let mut lines = wrap::text(&dotted(figures.map(Some)), theme.text, &Margin::default(), columns);
    lines.extend(heading("By effort: the median turn"));
    let row = |[effort, rest @ ..]: [String; 7], name_style, style| {
        let shown = [(5, true), (5, true), (6, columns >= 54), (6, true), (11, true), (6, columns >= 47)];
        let column = |cells: Cells, (text, (width, shown))| {
            cells.column(shown, text, if columns < 40 && width > 9 { 10 } else { width }, style)
        };
        rest.into_iter().zip(shown).fold(Cells::new().left(effort, name_style), column).line(columns.min(62))
    };
    lines.push(row(EffortRow::HEADS.map(String::from), theme.muted, theme.muted));
    lines.extend(
        stats.by_effort.iter().map(|it| {
            row(it.cells(), theme.effort(it.effort.as_deref().and_then(|word| word.parse().ok())), theme.text)
        }),
    );
    lines.extend(wrap::text(CAVEAT, theme.muted, &Margin::default(), columns));
    let days: Vec<Named> = stats.by_day.iter().rev().cloned().collect();
    for (title, rows) in [
        ("By day", &days),
        ("By project", &stats.by_project),
        ("By model", &stats.by_model),
        ("By agent", &stats.by_agent),
    ] {
        let shown = &rows[..rows.len().min(14)];
        let highest = shown.iter().filter_map(|row| row.sum.cost_usd).fold(f64::MIN_POSITIVE, f64::max);
        lines.extend(heading(title).into_iter().chain(shown.iter().map(|row| {
            let (filled, empty) = bar(row.sum.cost_usd.unwrap_or(0.0) / highest, columns.saturating_sub(26) * 2 / 3);
            let cells = Cells::new()
                .left(project_of(&row.name).unwrap_or(&row.name), theme.text)
                .right(format!(" {filled}"), theme.accent);
            cells
                .right(" ".repeat(empty.chars().count()), theme.text)
                .column(true, row.sum.tokens(), 5, theme.muted)
                .column(true, row.sum.cost(), 7, theme.text)
                .line(columns)
        })));
        lines.extend((rows.len() > shown.len()).then(|| {
            Line::from(span(format!("{} more in `claude-mods-tui stats`", rows.len() - shown.len()), theme.muted))
        }));
    }
    lines
}
