//! The queue of what all sessions need the person for, longest waiting first.

use ratatui::style::Style;
use ratatui::text::Line;

use super::cards::{self, age, card_facts, title};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::state::fleet::Waiting;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::Row;
use crate::session::fleet::Card;
use crate::session::fleet::attention::{Kind, Need};
use crate::session::target::Found;

pub struct Attention;

impl Pane for Attention {
    fn about(&self) -> About {
        About { name: "Attention", key: Verb::Attention, place: Place::Fleet }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        let words = |Waiting { need, .. }: &Waiting| format!("{} {}", need.kind.words(), need.detail);
        view.cursor.rows_of(&view.shared.fleet.queue, |waiting| waiting.need.key, words)
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let summary = vec![span(view.shared.fleet.queue.len().to_string(), view.theme.muted)];
        Heading { summary, advice: Some("No session needs you.".to_owned()), ..Heading::default() }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let Waiting { card, need } = &view.shared.fleet.queue[index];
        need_row(card, need, view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        card_facts(&view.shared.fleet.queue[index].card, view.shared, view.theme)
    }
}

impl Keys for Attention {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        let mut hints = cards::hints();
        hints.insert(0, Hint { verb: Verb::Permission, word: None });
        hints
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        let Waiting { card, need } = &view.shared.fleet.queue[view.selected()?];
        match (verb, need.kind) {
            (Verb::Permission, Kind::Permission | Kind::Question | Kind::Loop) => {
                Some(Ok(Request::Attend(Found { id: card.id.clone(), path: card.path.clone() })))
            }
            (Verb::Permission, _) => Some(Err("this is no permission prompt, question, plan or loop".to_owned())),
            _ => cards::act(verb, card),
        }
    }
}

impl Loads for Attention {}

fn need_row(card: &Card, need: &Need, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let first = Cells::new().left(format!("◆ {} ", need.kind.words()), theme.warn).left(&*need.detail, Style::new());
    let second = Cells::new()
        .left(format!("  {} ", card.summary.project().unwrap_or_default()), theme.accent)
        .left(title(card), theme.muted);
    vec![first.right(format!(" {}", age(shared, Some(need.since))), theme.warn).line(columns), second.line(columns)]
}
