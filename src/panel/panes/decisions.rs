//! The Decisions list, and an entry's detail.

use ratatui::style::Style;
use ratatui::text::Line;
use serde_json::Value;

use super::entries;
use crate::api::log::{Chooser, DecisionEntry, Entry, Payload};
use crate::api::question::{Answer, Decided};
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Pane, Place, View, hints};
use crate::panel::parts::verdict;
use crate::panel::state::request::Attempt;
use crate::panel::widgets::cells::{Cells, bar, dotted, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::panel::widgets::theme::Theme;
use crate::panel::widgets::wrap::{self, Margin};
use crate::sys::prices::short_name;
use crate::sys::text::{fit, format};

pub struct Decisions;

impl Pane for Decisions {
    fn about(&self) -> About {
        About { name: "Decisions", key: Verb::Decisions, place: Place::Overview { weight: 2 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        entries::rows(view, |payload| match payload {
            Payload::Rule(_) | Payload::Context(_) => false,
            // The rating's own entry, just before, says the same and more.
            Payload::Effort(effort) => effort.chosen_by != Chooser::Rating || effort.asked.is_some(),
            _ => true,
        })
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, .. } = view;
        let is_empty = shared.history.entries.is_empty() && shared.history.loaded;
        let advice = (is_empty && shared.followed.host.is_some() && shared.history.trouble.is_none())
            .then(|| "No bridge in this session. Run `claude-mods-tui install`, then restart Claude Code.".to_owned());
        let summary = is_empty.then(|| span("none", theme.muted)).into_iter().collect();
        let budget = shared.settings.config.spending.budget_usd;
        let spend = shared.live().filter(|live| live.spent_usd > 0.0).map(|live| {
            let spent = live.spent_usd;
            let mods = if spent < budget && !live.budget_reached { "mods" } else { "mods paused:" };
            format!("{mods} {} of {}", format::dollars(spent), format::dollars(budget))
        });
        Heading { summary, aside: spend.unwrap_or_default(), advice }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        row(&view.shared.history.entries[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        facts(&view.shared.history.entries[index], view)
    }

    fn hints(&self) -> Vec<Hint> {
        hints(&[
            Verb::Open,
            Verb::Jump,
            Verb::Filter,
            Verb::Rate,
            Verb::Mods,
            Verb::Send,
            Verb::Zoom,
            Verb::Copy,
            Verb::Quit,
            Verb::Help,
        ])
    }

    fn aim<'a>(&self, index: usize, View { shared, .. }: View<'a>) -> Aim<'a> {
        entries::aim(index, shared)
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let entry = &view.shared.history.entries[view.selected()?];
        matches!(verb, Verb::Copy | Verb::CopyAll).then(|| Ok(entries::copy(entry)))
    }
}

fn row(entry: &Entry, View { shared, theme, columns, roomy, .. }: View<'_>) -> Vec<Line<'static>> {
    let payload = &entry.payload;
    let is_routine = matches!(payload, Payload::Session(_) | Payload::Turn(_) | Payload::Agent(_) | Payload::Skip(_));
    let (backend, latency) = match payload {
        Payload::Decision(decision) => (Some(family(&decision.decided)), Some(decision.decided.latency_ms)),
        Payload::Verdict(verdict) => (Some("fork"), Some(verdict.latency_ms)),
        _ => (None, None),
    };
    let author = if columns < 70 && payload.author() == "supervisor" { "verdict" } else { payload.author() };
    let author = if columns >= 70 { format!("{:<11}", fit(author, 10)) } else { format!("{:<8}", fit(author, 7)) };
    let question = if let Payload::Decision(decision) = payload { Some(decision) } else { None };
    let first = Cells::new()
        .left(format::local(entry.time, &shared.zone, " %H:%M "), theme.muted)
        .left(author, if is_routine { theme.muted } else { theme.accent })
        .spans(payload.is_failure().then(|| span("✗ ", theme.bad)))
        .left(crate::sys::text::without_folder(&payload.summary()), if is_routine { theme.muted } else { Style::new() })
        .spans(question.map(|decision| span(format!("  {}", decision.excerpt), theme.muted)))
        .column(backend.is_some() && columns >= 50, backend.unwrap_or_default(), 6, theme.muted)
        .column(latency.is_some(), latency.map(format::latency).unwrap_or_default(), 5, theme.muted)
        .column(
            latency.is_some() && columns >= 56,
            payload.cost().map(format::dollars).unwrap_or_default(),
            5,
            theme.muted,
        );
    let asked = question.filter(|_| roomy).and_then(|decision| decision.questions.values().next());
    let second = asked.map(|asked| Cells::new().left(format!("       {asked}"), theme.muted));
    [first].into_iter().chain(second).map(|cells| cells.line(columns)).collect()
}

/// `jev`, or `haiku`.
fn family(decided: &Decided) -> &str {
    let name = decided.model.as_deref().and_then(|model| short_name(model).rsplit('/').next()?.split('-').next());
    name.unwrap_or(&decided.backend)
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

fn facts(entry: &Entry, view: View<'_>) -> Facts {
    let View { theme, columns, .. } = view;
    let mut facts = entries::facts(entry, view);

    match &entry.payload {
        Payload::Decision(decision) => decision_facts(&mut facts, decision, theme, columns),
        Payload::Verdict(verdict) => facts.more = verdict::in_detail(verdict, theme, columns),

        other => plain_facts(&mut facts, other.json().unwrap_or_default(), theme),
    }
    facts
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
