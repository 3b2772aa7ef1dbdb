//! The Decisions list, and an entry's detail.

use ratatui::style::Style;
use ratatui::text::Line;
use serde_json::Value;

use super::cells::{Cells, span};
use super::detail::Facts;
use super::sections::{Heading, RowStyle};
use crate::app::App;
use crate::app::keys::Verb;
use crate::app::sections::Subject;
use crate::log::{Entry, Payload};
use crate::text::{fit, format};
use crate::theme::Theme;

pub fn heading(app: &App, theme: &Theme) -> Heading {
    let is_empty = app.history.entries.is_empty() && app.history.loaded;
    let advice = (is_empty && app.followed.host.is_some() && app.history.trouble.is_none())
        .then(|| "No bridge in this session. Run `claude-mods-tui install`, then restart Claude Code.".to_owned());
    let summary = is_empty.then(|| span("none", theme.muted)).into_iter().collect();
    Heading { name: "Decisions", key: Verb::Decisions, summary, aside: String::new(), advice }
}

pub fn row(entry: &Entry, RowStyle { app, theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let payload = &entry.payload;
    let is_routine = matches!(payload, Payload::Session(_) | Payload::Turn(_) | Payload::Agent(_));
    let cells = Cells::new()
        .left(format::local(entry.time, &app.zone, " %H:%M "), theme.muted)
        .left(format!("{:<8}", fit(payload.kind(), 7)), if is_routine { theme.muted } else { theme.accent })
        .spans(payload.is_failure().then(|| span("✗ ", theme.bad)))
        .left(payload.summary(), if is_routine { theme.muted } else { Style::new() });
    vec![cells.line(columns)]
}

pub fn facts(entry: &Entry, app: &App, theme: &Theme) -> Facts {
    let mut facts = Facts::titled(format!("Entry {} · {}", entry.id, entry.payload.kind()));
    facts.add("time", format::local(entry.time, &app.zone, "%b %-d %H:%M:%S%.3f"), theme.text);
    if let Some(turn) = app.turn_of(Subject::Entry(entry)) {
        facts.add("turn", format!("{} · {}", turn.number.unwrap_or(0), turn.prompt), theme.text);
    }
    if let Some(id) = &entry.agent_id {
        let agent = app.session().and_then(|session| session.agent(id));
        facts.add("agent", agent.map_or(id.as_str(), |agent| &agent.description), theme.text);
    }
    // Field by field, so that a kind from a newer version shows as fully as a known one.
    let json = entry.payload.json().unwrap_or_default();
    match serde_json::from_str(&json) {
        Ok(Value::Object(fields)) => {
            for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                facts.add(
                    &name.replace('_', " "),
                    value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                    theme.text,
                );
            }
        }
        _ => facts.add("payload", json, theme.text),
    }
    facts
}
