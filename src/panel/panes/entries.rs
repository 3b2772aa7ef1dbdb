//! What the two lists of log entries have in common.

use std::collections::HashMap;

use ratatui::text::Line;
use serde_json::Value;

use crate::api::log::{DecisionEntry, Entry, Payload};
use crate::api::question::Answer;
use crate::panel::commands::Aim;
use crate::panel::pane::View;
use crate::panel::parts::verdict;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, bar, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::text::format::{self, dotted};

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

/// The keys that every list of entries has.
pub fn act(verb: Verb, view: View<'_>) -> Option<Attempt> {
    let entry = &view.shared.history.entries[view.selected()?];
    matches!(verb, Verb::Copy | Verb::CopyAll).then(|| Ok(copy(entry)))
}

pub fn copy(entry: &Entry) -> Request {
    Request::copy(entry.payload.json().unwrap_or_default())
}

/// When it was logged, and for which turn and agent.
pub fn origin(entry: &Entry, View { shared, theme, .. }: View<'_>) -> Facts {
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

pub fn facts(entry: &Entry, view: View<'_>) -> Facts {
    let View { theme, columns, .. } = view;
    let mut facts = origin(entry, view);

    match &entry.payload {
        Payload::Decision(decision) => decision_facts(&mut facts, decision, theme, columns),
        Payload::Verdict(verdict) => {
            for finding in &verdict.evidence {
                facts.add("seen", &finding.text, theme.warn);
            }
            facts.more = verdict::in_detail(verdict, theme, columns);
        }

        other => plain_facts(&mut facts, other.json().unwrap_or_default(), theme),
    }
    facts
}

fn decision_facts(facts: &mut Facts, decision: &DecisionEntry, theme: &Theme, columns: usize) {
    let decided = &decision.decided;
    facts.add(
        "backend",
        dotted([Some(decided.backend.clone()), decided.model.clone(), Some(format::latency(decided.latency_ms))]),
        theme.text,
    );
    facts.add(
        "cost",
        dotted([decided.cost_usd.map(|cost| format!("${cost:.5}")), decided.usage.as_ref().map(format::usage)]),
        theme.text,
    );
    facts.add("about", &decision.excerpt, theme.text);
    facts.add("failed", decision.error.clone().unwrap_or_default(), theme.bad);
    for (id, instructions) in &decision.questions {
        facts.more.push(Line::default());
        facts.more.extend(wrap::spans(
            &[span(format!("{id}: "), theme.heading), span(instructions, theme.text)],
            &Margin::default(),
            columns,
        ));
        let shares: Vec<(&str, f64)> = match decided.answers.get(id) {
            Some(Answer::Noul { noul }) => vec![("yes", *noul), ("no", 1.0 - noul)],
            Some(Answer::Choice { probabilities, .. } | Answer::Score { probabilities, .. }) => {
                probabilities.iter().map(|(label, share)| (label.as_str(), *share)).collect()
            }
            None => Vec::new(),
        };
        let highest = shares.iter().map(|(_, share)| *share).fold(0.0, f64::max);
        facts.more.extend(shares.into_iter().map(|(label, share)| {
            let cells = Cells::new().column(true, label, 8, theme.text).right(" ", theme.text);
            let (filled, empty) = bar(share, columns.saturating_sub(16).min(40));
            let cells = match decided.one_hot {
                true => cells.right(if share > 0.5 { "◆ picked; no odds given" } else { "" }, theme.accent),
                false => cells
                    .right(filled, if share == highest { theme.accent } else { theme.muted })
                    .right(empty, theme.border)
                    .right(format!(" {share:.2}"), theme.text),
            };
            cells.line(0)
        }));
    }
}

/// Field by field, so that a kind from a newer version shows as fully as a known one.
fn plain_facts(facts: &mut Facts, json: String, theme: &Theme) {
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
}
