//! What the mods and the person chose, and what failed, in plain words. The journal has the rest.

use ratatui::style::Style;
use ratatui::text::Line;

use super::entries;
use crate::api::log::{EffortEntry, Entry, Payload, Stage, SteerEntry};
use crate::api::reply::Status;
use crate::panel::commands::Aim;
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View, hints};
use crate::panel::parts::work;
use crate::panel::state::composer::Recipient;
use crate::panel::state::request::Attempt;
use crate::panel::state::shared::Shared;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::sys::level::Level;
use crate::sys::text::{format, width, without_folder};

pub struct Decisions;

impl Pane for Decisions {
    fn about(&self) -> About {
        About { name: "Decisions", key: Verb::Decisions, place: Place::Overview { weight: 2 } }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        entries::rows(view, is_a_choice_or_failure)
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let View { shared, theme, .. } = view;
        let is_empty = shared.history.entries.is_empty() && shared.history.loaded;
        let advice = (is_empty && shared.followed.host.is_some() && shared.history.trouble.is_none())
            .then(|| "No bridge in this session.".to_owned());
        let cache_risk =
            shared.live().and_then(|live| live.cache_risk.as_ref()).filter(|_| shared.settings.config.effort.enabled);
        let summary = match cache_risk {
            Some(risk) => vec![span(format!("not rating: {risk}"), theme.muted)],
            None if view.cursor.rows.is_empty() && advice.is_none() => vec![span("none", theme.muted)],
            None => Vec::new(),
        };
        let budget = shared.settings.config.spending.budget_usd;
        let spend = shared.live().filter(|live| live.spent_usd > 0.0).map(|live| {
            let spent = live.spent_usd;
            let mods = if spent < budget && !live.budget_reached { "mods" } else { "mods paused:" };
            format!("{mods} {} of {}", format::dollars(spent), format::dollars(budget))
        });
        Heading { summary, aside: spend.unwrap_or_default(), advice, ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        row(&view.shared.history.entries[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        entries::facts(&view.shared.history.entries[index], view)
    }
}

impl Keys for Decisions {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        hints(&[
            Verb::Open,
            Verb::Journal,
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
        entries::act(verb, view)
    }
}

impl Loads for Decisions {}

fn is_a_choice_or_failure(payload: &Payload) -> bool {
    match payload {
        _ if payload.is_failure() => true,
        Payload::Effort(effort) => effort.level.is_some(),
        Payload::EffortMark(_) => true,
        // The mark has an entry of its own.
        Payload::Steer(steer) if steer.action == "mark_effort" => false,
        // A message has its receipt beside the send box.
        Payload::Steer(steer) => {
            !matches!(steer.action.as_str(), "send" | "mark_wrong" | "verify" | "until_green")
                && steer.reply.status == Status::Accepted
        }
        Payload::Verify(_) | Payload::UntilGreen(_) => true,
        Payload::Ci(ci) => matches!(ci.outcome, Some(Stage::Passed | Stage::Failed)),
        Payload::Verdict(_) | Payload::Wrong(_) | Payload::Resume(_) | Payload::Compact(_) => true,
        _ => false,
    }
}

/// A failure's cause is at its end, so it gets a second line where there is room.
fn row(entry: &Entry, View { shared, theme, columns, roomy, .. }: View<'_>) -> Vec<Line<'static>> {
    let time = format::local(entry.time, &shared.zone, " %H:%M ");
    let words = in_words(entry, shared);
    let words = without_folder(&words);
    let mark = if entry.payload.is_failure() { "✗ " } else { "" };
    let head = Cells::new().left(&time, theme.muted).left(mark, theme.bad);
    let indent = width(&time) + width(mark);
    let room = columns.saturating_sub(indent);
    let break_at = words.match_indices(' ').map(|(at, _)| at).take_while(|at| width(&words[..*at]) <= room).last();
    match break_at {
        Some(at) if roomy && entry.payload.is_failure() && width(words) > room => vec![
            head.left(&words[..at], Style::new()).line(columns),
            Cells::new().left(" ".repeat(indent), Style::new()).left(&words[at + 1..], Style::new()).line(columns),
        ],
        _ => vec![head.left(words, Style::new()).line(columns)],
    }
}

fn in_words(entry: &Entry, shared: &Shared) -> String {
    match &entry.payload {
        Payload::Effort(effort) => effort_in_words(effort, entry, shared),
        Payload::EffortMark(mark) => match shared.turn_of(entry).and_then(|turn| turn.number) {
            Some(number) => format!("You marked turn {number}: {mark}"),
            None => format!("You marked a turn: {mark}"),
        },
        Payload::Decision(decision) => {
            let matter = match decision.purpose.as_str() {
                "effort" => "The prompt was not rated",
                "stop" => "The reply was not checked for a missed step",
                _ => "A question got no answer",
            };
            format!("{matter}: {}", decision.error.as_deref().unwrap_or_default())
        }
        Payload::Steer(steer) if steer.reply.status == Status::Accepted => steer_in_words(steer, entry, shared),
        Payload::Resume(_) => "Told to go on: it announced a step and stopped".to_owned(),
        Payload::Compact(_) => format!("Compacted by {}", entry.payload.summary()),
        Payload::Failure(step) => format!("{}: {}", step.by, step.reason.replace("the fork", "the check")),
        other => other.summary(),
    }
}

fn effort_in_words(effort: &EffortEntry, entry: &Entry, shared: &Shared) -> String {
    let earlier = shared.history.entries.iter().rev().filter(|other| other.id < entry.id);
    let before = earlier
        .filter_map(|other| if let Payload::Effort(before) = &other.payload { Some(before.level) } else { None })
        .next()
        .flatten();
    let before = before.or(effort.session_level.as_deref().and_then(|word| word.parse().ok()));
    let change = match effort.level.cmp(&before) {
        std::cmp::Ordering::Greater => "raised to",
        std::cmp::Ordering::Less => "lowered to",
        std::cmp::Ordering::Equal => "kept at",
    };
    format!("Effort {change} {} ({})", effort.level.map_or("", Level::name), work::why_this_effort(effort))
}

fn steer_in_words(steer: &SteerEntry, entry: &Entry, shared: &Shared) -> String {
    let agent = shared.name_of(&Recipient { agent_id: entry.agent_id.clone(), ..Recipient::default() });
    match (steer.action.as_str(), &steer.reply.note) {
        ("stop", _) => format!("You stopped {agent}"),
        ("interrupt", _) => "You interrupted the turn".to_owned(),
        ("take_step", _) => "You took a next step".to_owned(),
        ("edit_queued", _) => format!("You edited a queued prompt: {}", steer.excerpt),
        ("move_queued", _) => format!("You moved a queued prompt {}", steer.excerpt),
        ("cancel_queued", _) => "You cancelled a queued prompt".to_owned(),
        ("release_queue", _) => "You let the queue go on".to_owned(),
        ("dismiss", _) => "You hid the verdict".to_owned(),
        ("pin", Some(note)) => format!("Effort of the {}: {note}", steer.excerpt),
        (_, Some(note)) => note.clone(),
        (action, None) => format!("You: {} {}", action.replace('_', " "), steer.excerpt),
    }
}
