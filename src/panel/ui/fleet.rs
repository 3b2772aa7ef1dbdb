//! The lists that span sessions: all sessions, the attention queue, and search hits.

use ratatui::style::Style;
use ratatui::text::Line;

use super::cells::{Cells, dotted, span};
use super::detail::Facts;
use super::sections::{Heading, RowStyle};
use crate::panel::app::App;
use crate::panel::app::keys::Verb;
use crate::panel::app::sections::Section;
use crate::panel::theme::Theme;
use crate::session::fleet::Card;
use crate::session::fleet::attention::Need;
use crate::session::fleet::search::Hit;
use crate::session::model::state::State;
use crate::sys::clock::{DAY, Millis};
use crate::sys::prices::{share_of, short_name};
use crate::sys::text::{format, head};

pub fn heading(app: &App, theme: &Theme, screen: Section) -> Heading {
    let fleet = &app.fleet;
    let (name, key, summary, aside, advice) = match screen {
        Section::Sessions => {
            let running = fleet.cards.iter().filter(|card| card.host.is_some()).count();
            let reading =
                fleet.done.filter(|(done, all)| done < all).map(|(done, all)| format!("reading {done}/{all}"));
            (
                "Sessions",
                Verb::Sessions,
                format!("{running} running of {}", fleet.cards.len()),
                reading,
                "No session matches.",
            )
        }
        Section::Attention => {
            ("Attention", Verb::Attention, fleet.queue.len().to_string(), None, "No session needs you.")
        }
        _ => {
            let searching = (fleet.query.is_some() && fleet.searched < 1.0)
                .then(|| format!("searching {:.0}%", fleet.searched * 100.0));
            let advice = if fleet.query.is_some() {
                "Nothing found."
            } else {
                "Type words and press Enter. Prompts, answers, commands and paths of all sessions are searched."
            };
            ("Search", Verb::Search, String::new(), searching, advice)
        }
    };
    Heading {
        name,
        key,
        summary: vec![span(summary, theme.muted)],
        advice: aside.is_none().then(|| advice.to_owned()),
        aside: aside.unwrap_or_default(),
    }
}

/// To the minute, so that a list of resting sessions needs no faster clock.
fn age(app: &App, since: Option<Millis>) -> String {
    match since.map(|since| (app.now - since, since)) {
        Some((DAY.., since)) => format::local(since, &app.zone, "%b %-d"),
        Some((span, _)) => format::minutes(span),
        None => String::new(),
    }
}

fn title(card: &Card) -> &str {
    card.summary.title.as_deref().unwrap_or_else(|| head(&card.id, 8))
}

fn context(card: &Card, app: &App) -> Option<String> {
    let summary = &card.summary;
    let used = summary.context?;
    let listed = || app.settings.prices.compaction_point(summary.model.as_deref()?, summary.version.as_deref(), used);
    Some(match card.compacts_at.or_else(listed) {
        Some(point) => format!("{:.0}%", share_of(used, point) * 100.0),
        None => format::tokens(used),
    })
}

pub fn card_row(card: &Card, RowStyle { app, theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let (summary, (mark, style)) = (&card.summary, super::header::look_of(&card.state, theme));
    let state = if card.state == State::Ended { "" } else { card.state.name() };
    let first = Cells::new()
        .left(format!("{mark} "), style)
        .left(title(card), Style::new())
        .right(card.verdict.map(|solved| format!(" {}", solved.mark())).unwrap_or_default(), theme.muted)
        .right(format!(" {state} {}", age(app, card.since)), style);
    let model = [summary.model.as_deref().map(short_name), summary.effort.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    let second = Cells::new()
        .left(format!("  {} ", summary.project().unwrap_or_default()), theme.accent)
        .left(summary.branch.as_deref().unwrap_or_default(), theme.muted)
        .right(if card.running_agents > 0 { format!(" ●{}", card.running_agents) } else { String::new() }, theme.good)
        .right(if columns >= 50 { format!(" {model}") } else { String::new() }, theme.muted)
        .column(true, context(card, app).unwrap_or_default(), 4, theme.muted)
        .column(true, format::cost(&summary.total), 6, theme.muted);
    vec![first.line(columns), second.line(columns)]
}

pub fn need_row(card: &Card, need: &Need, RowStyle { app, theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let first = Cells::new().left(format!("◆ {} ", need.kind.words()), theme.warn).left(&need.detail, Style::new());
    let second = Cells::new()
        .left(format!("  {} ", card.summary.project().unwrap_or_default()), theme.accent)
        .left(title(card), theme.muted);
    vec![first.right(format!(" {}", age(app, Some(need.since))), theme.warn).line(columns), second.line(columns)]
}

pub fn hit_row(hit: &Hit, RowStyle { app, theme, columns, .. }: RowStyle<'_>) -> Vec<Line<'static>> {
    let first = Cells::new().left(format!("{} ", hit.kind), theme.muted).left(&hit.text, Style::new());
    let second = Cells::new()
        .left(format!("  {} ", hit.project.as_deref().unwrap_or_default()), theme.accent)
        .left(hit.title.as_deref().unwrap_or_default(), theme.muted)
        .right(
            format!(" {}", dotted([hit.turn.map(|turn| format!("turn {turn}")), Some(age(app, hit.time))])),
            theme.muted,
        );
    vec![first.line(columns), second.line(columns)]
}

pub fn card_facts(card: &Card, app: &App, theme: &Theme) -> Facts {
    let (summary, mut facts) = (&card.summary, Facts::titled(title(card)));
    facts.add("state", dotted([Some(card.state.name().to_owned()), Some(age(app, card.since))]), theme.text);
    for need in card.needs.iter().filter(|need| need.since <= app.now) {
        facts.add("needs", format!("{}: {}", need.kind.words(), need.detail), theme.warn);
    }
    facts.add("folder", dotted([summary.cwd.clone(), summary.branch.clone()]), theme.text);
    facts.add(
        "model",
        dotted([summary.model.clone(), summary.effort.clone(), context(card, app).map(|it| it + " context")]),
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

pub fn hit_facts(hit: &Hit, theme: &Theme) -> Facts {
    let mut facts = Facts::titled(hit.title.as_deref().unwrap_or(&hit.session_id));
    facts.add(&hit.kind, &hit.text, theme.text);
    facts
}
