//! What the two lists of log entries have in common.

use std::collections::HashMap;

use crate::api::log::{Entry, Payload};
use crate::panel::commands::Aim;
use crate::panel::pane::View;
use crate::panel::state::request::Request;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::list::Row;
use crate::sys::text::format;

pub fn rows(view: View<'_>, is_listed: impl Fn(&Payload) -> bool) -> Vec<Row> {
    let mut turn_numbers: HashMap<&str, u32> = HashMap::new();
    if let Some(session) = view.shared.session()
        && !view.cursor.filter.is_empty()
    {
        turn_numbers.extend(session.turns.iter().filter_map(|turn| turn.prompt_id.as_deref().zip(turn.number)));
    }
    let words = |entry: &Entry| {
        let turn = entry.prompt_id.as_deref().and_then(|id| turn_numbers.get(id)).unwrap_or(&0);
        let payload = &entry.payload;
        let asked = if let Payload::Decision(decision) = payload { &decision.excerpt } else { "" };
        format!("turn:{turn} mod:{} {} {} {asked}", payload.author(), payload.kind(), payload.summary())
    };
    let entries = &view.shared.history.entries;
    let mut rows = view.cursor.rows_of(entries, |entry| entry.id as u64, words);
    rows.retain(|row| is_listed(&entries[row.index].payload));
    rows
}

pub fn aim(index: usize, shared: &Shared) -> Aim<'_> {
    Aim { turn: shared.turn_of(&shared.history.entries[index]), ..Aim::default() }
}

pub fn copy(entry: &Entry) -> Request {
    Request::copy(entry.payload.json().unwrap_or_default())
}

/// When it was logged, and for which turn and agent.
pub fn facts(entry: &Entry, View { shared, theme, .. }: View<'_>) -> Facts {
    let mut facts = Facts::titled(format!("Entry {} · {}", entry.id, entry.payload.kind()));
    facts.add("time", format::local(entry.time, &shared.zone, "%b %-d %H:%M:%S%.3f"), theme.text);
    if let Some(turn) = shared.turn_of(entry) {
        facts.add("turn", format!("{} · {}", turn.number.unwrap_or(0), turn.prompt), theme.text);
    }
    if let Some(id) = &entry.agent_id {
        let agent = shared.session().and_then(|session| session.agent(id));
        facts.add("agent", agent.map_or(id.as_str(), |agent| &agent.description), theme.text);
    }
    facts
}
