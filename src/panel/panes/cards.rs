//! What the panes about all sessions show and do alike.

use std::any::Any;

use crate::panel::commands;
use crate::panel::pane::{self, Hint};
use crate::panel::state::job::Worker;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::state::shared::Shared;
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::theme::Theme;
use crate::session::fleet::Card;
use crate::session::fleet::catalog::Catalog;
use crate::sys::clock::{DAY, Millis};
use crate::sys::prices::share_of;
use crate::sys::text::format::dotted;
use crate::sys::text::{format, head};

/// To the minute, so that a list of resting sessions needs no faster clock.
pub fn age(shared: &Shared, since: Option<Millis>) -> String {
    match since.map(|since| (shared.now - since, since)) {
        Some((DAY.., since)) => format::local(since, &shared.zone, "%b %-d"),
        Some((span, _)) => format::minutes(span),
        None => String::new(),
    }
}

pub fn title(card: &Card) -> &str {
    card.summary.title.as_deref().unwrap_or_else(|| head(&card.id, 8))
}

pub fn context(card: &Card, shared: &Shared) -> Option<String> {
    let summary = &card.summary;
    let used = summary.context?;
    let listed =
        || shared.settings.prices.compaction_point(summary.model.as_deref()?, summary.version.as_deref(), used);
    Some(match card.compacts_at.or_else(listed) {
        Some(point) => format!("{:.0}%", share_of(used, point) * 100.0),
        None => format::tokens(used),
    })
}

pub fn card_facts(card: &Card, shared: &Shared, theme: &Theme) -> Facts {
    let (summary, mut facts) = (&card.summary, Facts::titled(title(card)));
    facts.add("state", dotted([Some(card.state.name().to_owned()), Some(age(shared, card.since))]), theme.text);
    for need in card.needs.iter().filter(|need| need.since <= shared.now) {
        facts.add("needs", format!("{}: {}", need.kind.words(), need.detail), theme.warn);
    }
    facts.add("folder", dotted([summary.cwd.clone(), summary.shown_branch().map(str::to_owned)]), theme.text);
    facts.add(
        "model",
        dotted([summary.model.clone(), summary.effort.clone(), context(card, shared).map(|it| it + " context")]),
        theme.text,
    );
    facts.add(
        "work",
        dotted([Some(format::count(summary.prompts as usize, "prompt")), Some(format::cost(&summary.total))]),
        theme.text,
    );
    facts.add("tokens", summary.total.known_usage().as_ref().map(format::usage).unwrap_or_default(), theme.text);
    facts.add("verdict", card.verdict.map_or("", |solved| solved.words()), theme.text);
    facts.add(
        if card.host.is_some() { "id" } else { "resume" },
        if card.host.is_some() { card.id.clone() } else { card.resume_command() },
        theme.muted,
    );
    facts
}

pub fn hints() -> Vec<Hint> {
    pane::hints(&[
        Verb::Open,
        Verb::Filter,
        Verb::Pane,
        Verb::Attention,
        Verb::Search,
        Verb::Stats,
        Verb::Back,
        Verb::Quit,
        Verb::Help,
    ])
}

pub fn act(verb: Verb, card: &Card) -> Option<Attempt> {
    match verb {
        Verb::Open => Some(Ok(commands::follow(card))),
        Verb::Pane => Some(Ok(commands::go_to_pane(card))),
        Verb::Copy | Verb::CopyAll => Some(Ok(Request::copy(card.resume_command()))),
        _ => None,
    }
}

/// Reads the sessions that have changed, with reports of progress. False if it was cut short.
pub fn fill<T: Any + Send>(catalog: &mut Catalog, worker: &mut Worker, progress: impl Fn(&Catalog) -> T) -> bool {
    worker.report(progress(catalog));
    catalog.fill(|catalog| worker.report_now_and_then(|| progress(catalog)));
    catalog.done == catalog.cards.len()
}

/// What is on disk changes whenever a session starts or ends.
pub fn disk_state(shared: &Shared) -> Vec<String> {
    shared.fleet.running.iter().map(|card| card.id.clone()).collect()
}
