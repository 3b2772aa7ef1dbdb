//! The eval kernel's screen: its cells, and its variables as the last row.

use ratatui::style::Style;
use ratatui::text::Line;

use super::cells::{Cells, dotted, span};
use super::detail::Facts;
use super::sections::{Heading, RowStyle};
use super::wrap::{self, Margin};
use crate::api::socket::protocol::Cell;
use crate::panel::app::App;
use crate::panel::app::keys::Verb;
use crate::panel::theme::Theme;
use crate::sys::text::{excerpt, format};

pub fn heading(app: &App, theme: &Theme) -> Heading {
    let advice = if app.settings.config.eval.enabled {
        "No cell has run yet."
    } else {
        "Eval is off. Set `enabled = true` under [eval], and start Claude Code anew."
    };
    let summary = vec![span(format::count(app.cells().len(), "cell"), theme.muted)];
    Heading { name: "Eval", key: Verb::Kernel, summary, aside: String::new(), advice: Some(advice.to_owned()) }
}

fn look(ended: bool, failed: bool, theme: &Theme) -> (&'static str, Style) {
    match (ended, failed) {
        (_, true) => ("✗ ", theme.bad),
        (true, _) => ("✓ ", theme.good),
        _ => ("▸ ", theme.accent),
    }
}

fn figures(cell: &Cell, app: &App) -> String {
    let calls = (!cell.calls.is_empty()).then(|| format::count(cell.calls.len(), "call"));
    dotted([calls, Some(format::latency(cell.ended.unwrap_or(app.now) - cell.started))])
}

pub fn row(cell: &Cell, RowStyle { app, theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let (mark, style) = look(cell.ended.is_some(), cell.failed, theme);
    let first =
        Cells::new().left(mark, style).left(excerpt(cell.title.as_ref().unwrap_or(&cell.code), 200), Style::new());
    let last = cell.calls.last().filter(|_| cell.ended.is_none()).map_or(&cell.output, |call| &call.label);
    let second = Cells::new().left(format!("  {}", excerpt(last, 200)), theme.muted);
    vec![first.right(format!(" {}", figures(cell, app)), theme.muted).line(columns), second.line(columns)]
}

pub fn facts(cell: &Cell, app: &App, theme: &Theme, columns: usize) -> Facts {
    let mut facts = Facts::titled(cell.title.as_deref().unwrap_or("Cell"));
    facts.add(
        "ran",
        dotted([Some(format::local(cell.started, &app.zone, "%H:%M:%S")), Some(figures(cell, app))]),
        theme.text,
    );
    facts.more.extend([Line::default()].into_iter().chain(wrap::text(
        &cell.code,
        theme.code,
        &Margin::each("│ ", theme.border),
        columns,
    )));
    facts.more.push(Line::default());
    for call in &cell.calls {
        let (mark, style) = look(call.ended.is_some(), call.error.is_some(), theme);
        let times = format!(
            "+{} {}",
            format::latency(call.started - cell.started),
            format::latency(call.ended.unwrap_or(app.now) - call.started)
        );
        facts.more.push(
            Cells::new()
                .left(mark, style)
                .left(&call.label, theme.text)
                .right(format!(" {times}"), theme.muted)
                .line(columns),
        );
        facts.more.extend(
            call.error.iter().flat_map(|cause| wrap::text(cause, theme.bad, &Margin::each("  ", theme.bad), columns)),
        );
    }
    facts.more.extend(wrap::text(
        &cell.output,
        if cell.failed { theme.bad } else { theme.text },
        &Margin::hanging("= ", theme.muted),
        columns,
    ));
    facts
}

pub fn variables_row(
    variables: &[(String, String)],
    RowStyle { theme, columns, .. }: RowStyle<'_>,
) -> Vec<Line<'static>> {
    let names: Vec<&str> = variables.iter().map(|(name, _)| name.as_str()).collect();
    vec![
        Cells::new()
            .left(format!("≡ {} ", format::count(names.len(), "variable")), theme.accent)
            .left(names.join(" "), theme.muted)
            .line(columns),
    ]
}

pub fn variables_facts(variables: &[(String, String)], theme: &Theme) -> Facts {
    let mut facts = Facts::titled("Variables");
    variables.iter().for_each(|(name, value)| facts.add(name, excerpt(value, 200), theme.text));
    facts
}
