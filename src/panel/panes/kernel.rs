//! The eval kernel's screen: its cells, and its variables as the last row.

use ratatui::style::Style;
use ratatui::text::Line;

use crate::api::socket::protocol::{Action, Cell};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints, reworded};
use crate::panel::state::request::{Attempt, Dialog, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::format::dotted;
use crate::sys::text::{excerpt, format};

pub struct Kernel;

const VARIABLES: Row = Row { key: 0, index: usize::MAX };

impl Pane for Kernel {
    fn about(&self) -> About {
        About { name: "Eval", key: Verb::Kernel, place: Place::Screen(Verb::Kernel) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let cells = view.shared.cells();
        let mut rows = view.cursor.rows_of(cells, |cell| cell.id, |cell| format!("{} {}", cell.code, cell.output));
        if !cells.is_empty() {
            rows.push(VARIABLES);
        }
        rows
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, .. } = view;
        let advice = if shared.settings.config.eval.enabled {
            "No cell has run yet."
        } else {
            "Eval is off. Set `enabled = true` under [eval], and start Claude Code anew."
        };
        let summary = vec![span(format::count(shared.cells().len(), "cell"), theme.muted)];
        Heading { summary, aside: String::new(), advice: Some(advice.to_owned()), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        match view.shared.cells().get(index) {
            Some(cell) => row(cell, view),
            None => variables_row(variables(view.shared), view),
        }
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        match view.shared.cells().get(index) {
            Some(cell) => facts(cell, view.shared, view.theme, view.columns),
            None => variables_facts(variables(view.shared), view.theme),
        }
    }
}

impl Keys for Kernel {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        reworded(
            hints(&[Verb::Open, Verb::Stop, Verb::Copy, Verb::Filter, Verb::Back, Verb::Help]),
            Verb::Stop,
            "reset",
        )
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        if verb == Verb::Stop {
            let text = "The running cell is interrupted, and all variables are lost.";
            let dialog = Dialog::confirm("Reset the kernel?", text, "Reset it", Action::ResetKernel);
            return Some(view.shared.may_write().map(|()| Request::Ask(dialog)));
        }
        let cell = view.shared.cells().get(view.selected()?)?;
        match verb {
            Verb::Copy => Some(Ok(Request::copy(&cell.output))),
            Verb::CopyAll => Some(Ok(Request::copy(&cell.code))),
            _ => None,
        }
    }
}

impl Loads for Kernel {}

fn look(ended: bool, failed: bool, theme: &Theme) -> (&'static str, Style) {
    match (ended, failed) {
        (_, true) => ("✗ ", theme.bad),
        (true, _) => ("✓ ", theme.good),
        _ => ("▸ ", theme.accent),
    }
}

fn figures(cell: &Cell, shared: &Shared) -> String {
    let calls = (!cell.calls.is_empty()).then(|| format::count(cell.calls.len(), "call"));
    dotted([calls, Some(format::latency(cell.ended.unwrap_or(shared.now) - cell.started))])
}

fn row(cell: &Cell, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let (mark, style) = look(cell.ended.is_some(), cell.failed, theme);
    let first =
        Cells::new().left(mark, style).left(excerpt(cell.title.as_ref().unwrap_or(&cell.code), 200), Style::new());
    let last = cell.calls.last().filter(|_| cell.ended.is_none()).map_or(&cell.output, |call| &call.label);
    let second = Cells::new().left(format!("  {}", excerpt(last, 200)), theme.muted);
    vec![first.right(format!(" {}", figures(cell, shared)), theme.muted).line(columns), second.line(columns)]
}

fn facts(cell: &Cell, shared: &Shared, theme: &Theme, columns: usize) -> Facts {
    let mut facts = Facts::titled(cell.title.as_deref().unwrap_or("Cell"));
    facts.add(
        "ran",
        dotted([Some(format::local(cell.started, &shared.zone, "%H:%M:%S")), Some(figures(cell, shared))]),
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
            format::latency(call.ended.unwrap_or(shared.now) - call.started)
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

fn variables_row(variables: &[(String, String)], View { theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let names: Vec<&str> = variables.iter().map(|(name, _)| name.as_str()).collect();
    vec![
        Cells::new()
            .left(format!("≡ {} ", format::count(names.len(), "variable")), theme.accent)
            .left(names.join(" "), theme.muted)
            .line(columns),
    ]
}

fn variables_facts(variables: &[(String, String)], theme: &Theme) -> Facts {
    let mut facts = Facts::titled("Variables");
    variables.iter().for_each(|(name, value)| facts.add(name, excerpt(value, 200), theme.text));
    facts
}

fn variables(shared: &Shared) -> &[(String, String)] {
    shared.live().map_or(&[], |live| &live.variables)
}
