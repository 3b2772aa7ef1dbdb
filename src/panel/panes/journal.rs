//! The journal: every entry of the log for the followed session, with what it took and cost.

use ratatui::style::Style;
use ratatui::text::Line;

use super::entries;
use crate::api::log::{Entry, Payload};
use crate::api::question::Decided;
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints};
use crate::panel::state::request::Attempt;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::sys::prices::short_name;
use crate::sys::text::{self, fit, format};

pub struct Journal;

impl Pane for Journal {
    fn about(&self) -> About {
        About { name: "Journal", key: Verb::Journal, place: Place::Screen(Verb::Journal) }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        entries::rows(view, |_| true)
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let summary = vec![span(view.cursor.rows.len().to_string(), view.theme.muted)];
        Heading { summary, advice: Some("The log has nothing for this session.".to_owned()), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        row(&view.shared.history.entries[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        entries::facts(&view.shared.history.entries[index], view)
    }
}

impl Keys for Journal {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        hints(&[Verb::Open, Verb::Jump, Verb::Filter, Verb::Copy, Verb::Back, Verb::Help])
    }

    fn aim<'a>(&self, index: usize, view: View<'a>) -> Aim<'a> {
        entries::aim(index, view.shared)
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        entries::act(verb, view)
    }
}

impl Loads for Journal {}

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
        .left(text::without_folder(&payload.summary()), if is_routine { theme.muted } else { Style::new() })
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
