//! The list of all sessions.

use std::collections::HashSet;
use std::sync::Arc;

use ratatui::style::Style;
use ratatui::text::Line;

use super::cards::{self, age, card_facts, context, title};
use crate::panel::pane::{About, Heading, Hint, Keys, Loads, Pane, Place, View};
use crate::panel::parts::header::look_of;
use crate::panel::state::job::{Job, News, Worker};
use crate::panel::state::request::Attempt;
use crate::panel::widgets::cells::{Cells, span};
use crate::panel::widgets::facts::Facts;
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::list::{Row, best_matches};
use crate::session::fleet::catalog::Catalog;
use crate::session::fleet::{Card, arrange};
use crate::session::turns::state::State;
use crate::sys::prices::short_name;
use crate::sys::text::{fingerprint, format, head};

#[derive(Default)]
pub struct Sessions {
    on_disk: Option<OnDisk>,
    /// With the running ones, in the list's order.
    cards: Vec<Arc<Card>>,
}

pub struct OnDisk {
    pub cards: Vec<Arc<Card>>,
    /// How many of them are exact.
    pub done: usize,
}

impl Pane for Sessions {
    fn about(&self) -> About {
        About { name: "Sessions", key: Verb::Sessions, place: Place::Fleet }
    }

    fn rows(&mut self, view: View<'_>) -> Vec<Row> {
        self.cards = view.shared.fleet.running.clone();
        let running: HashSet<&String> = view.shared.fleet.running.iter().map(|card| &card.id).collect();
        let on_disk = self.on_disk.iter().flat_map(|on_disk| &on_disk.cards);
        self.cards.extend(on_disk.filter(|card| !running.contains(&card.id)).cloned());
        arrange(&mut self.cards);
        let words = |card: &Arc<Card>| {
            let summary = &card.summary;
            let words = [summary.title.as_deref(), summary.project(), summary.shown_branch(), Some(head(&card.id, 8))];
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        let row = |index: usize| Row { key: fingerprint(&self.cards[index].id), index };
        best_matches(&view.cursor.filter, &self.cards, words).into_iter().map(row).collect()
    }

    fn heading(&self, view: View<'_>) -> Heading {
        let running = view.shared.fleet.running.len();
        let summary = vec![span(format!("{running} running of {}", self.cards.len()), view.theme.muted)];
        match &self.on_disk {
            Some(OnDisk { cards, done }) if *done < cards.len() => {
                Heading { summary, aside: format!("reading {done}/{}", cards.len()), advice: None }
            }
            _ => Heading { summary, advice: Some("No session matches.".to_owned()), ..Heading::default() },
        }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        card_row(&self.cards[index], view)
    }

    fn detail(&self, index: usize, view: View<'_>) -> Facts {
        card_facts(&self.cards[index], view.shared, view.theme)
    }
}

impl Keys for Sessions {
    fn hints(&self, _: View<'_>) -> Vec<Hint> {
        cards::hints()
    }

    fn act(&self, verb: Verb, view: View<'_>) -> Option<Attempt> {
        cards::act(verb, &self.cards[view.selected()?])
    }
}

impl Loads for Sessions {
    fn job(&self, view: View<'_>) -> Option<Job> {
        let prices = view.shared.settings.prices.clone();
        let list = move |worker: &mut Worker| {
            let on_disk = |catalog: &Catalog| OnDisk { cards: catalog.cards.clone(), done: catalog.done };
            let mut catalog = Catalog::list(&worker.paths, prices);
            if cards::fill(&mut catalog, worker, on_disk) {
                worker.report(on_disk(&catalog));
            }
        };
        view.is_in_view.then(|| Job::new(cards::disk_state(view.shared), list))
    }

    fn take_news(&mut self, news: News) {
        if let Ok(on_disk) = news.downcast() {
            self.on_disk = Some(*on_disk);
        }
    }

    fn is_loading(&self) -> bool {
        self.on_disk.is_none()
    }
}

fn card_row(card: &Card, View { shared, theme, columns, .. }: View<'_>) -> Vec<Line<'static>> {
    let (summary, (mark, style)) = (&card.summary, look_of(&card.state, theme));
    let state = if card.state == State::Ended { "" } else { card.state.name() };
    let first = Cells::new()
        .left(format!("{mark} "), style)
        .left(title(card), Style::new())
        .right(card.verdict.map(|solved| format!(" {}", solved.mark())).unwrap_or_default(), theme.muted)
        .right(format!(" {state} {}", age(shared, card.since)), style);
    let model = [summary.model.as_deref().map(short_name), summary.effort.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    let second = Cells::new()
        .left(format!("  {} ", summary.project().unwrap_or_default()), theme.accent)
        .left(summary.shown_branch().unwrap_or_default(), theme.muted)
        .right(if card.running_agents > 0 { format!(" ●{}", card.running_agents) } else { String::new() }, theme.good)
        .right(if columns >= 50 { format!(" {model}") } else { String::new() }, theme.muted)
        .column(true, context(card, shared).unwrap_or_default(), 4, theme.muted)
        .column(true, format::cost(&summary.total), 6, theme.muted);
    vec![first.line(columns), second.line(columns)]
}
