//! The list of all sessions.

use std::collections::{HashMap, HashSet};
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
use crate::session::SessionReader;
use crate::session::fleet::catalog::Catalog;
use crate::session::fleet::{Card, arrange};
use crate::session::review::Surveyor;
use crate::session::turns::recent;
use crate::session::turns::state::State;
use crate::sys::config::Config;
use crate::sys::prices::short_name;
use crate::sys::text::{fingerprint, format, head};
use crate::worktree::Store;

#[derive(Default)]
pub struct Sessions {
    on_disk: Option<OnDisk>,
    /// With the running ones, in the list's order.
    cards: Vec<Arc<Card>>,
    /// How many files wait for a review, by session.
    waiting: HashMap<String, usize>,
    /// What all sessions have used of late, for a subscriber.
    recent_use: Option<f64>,
}

struct Waiting(String, usize);

/// The running sessions, and so many of the others, are looked at for files to review.
const MOST_SURVEYED: usize = 30;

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
        let recent_use = || self.cards.iter().map(|card| card.summary.recent.total(view.shared.now)).sum();
        self.recent_use = view.shared.is_subscriber().then(recent_use);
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
                Heading { summary, aside: format!("reading {done}/{}", cards.len()), ..Heading::default() }
            }
            _ => {
                let aside = self.recent_use.map(|_| "~ share of the last 5 hours".to_owned()).unwrap_or_default();
                Heading { summary, aside, advice: Some("No session matches.".to_owned()), ..Heading::default() }
            }
        }
    }

    fn row(&self, index: usize, view: View<'_>) -> Vec<Line<'static>> {
        let card = &self.cards[index];
        let is_followed = Some(&card.id) == view.shared.followed.id.as_ref();
        let waiting =
            if is_followed { view.shared.review.waiting() } else { *self.waiting.get(&card.id).unwrap_or(&0) };
        let cost = match self.recent_use {
            Some(all) => recent::share_in_words(card.summary.recent.total(view.shared.now), all),
            None => format::cost(&card.summary.total),
        };
        card_row(card, waiting, &cost, view)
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
        let running = view.shared.fleet.running.clone();
        let list = move |worker: &mut Worker| {
            let on_disk = |catalog: &Catalog| OnDisk { cards: catalog.cards.clone(), done: catalog.done };
            let mut catalog = Catalog::list(&worker.paths, prices);
            if cards::fill(&mut catalog, worker, on_disk) {
                worker.report(on_disk(&catalog));
                count_waiting(&running, catalog.cards, worker);
            }
        };
        let at_rest: Vec<_> =
            view.shared.fleet.running.iter().map(|card| (card.state == State::Idle).then_some(card.since)).collect();
        view.is_in_view.then(|| Job::new((cards::disk_state(view.shared), at_rest), list))
    }

    fn take_news(&mut self, news: News) {
        match news.downcast::<Waiting>() {
            Ok(waiting) => drop(self.waiting.insert(waiting.0, waiting.1)),
            Err(other) => self.on_disk = other.downcast().ok().map(|on_disk| *on_disk),
        }
    }

    fn is_loading(&self) -> bool {
        self.on_disk.is_none()
    }
}

/// Of the sessions that have ended, only those with checkpoints are read.
fn count_waiting(running: &[Arc<Card>], mut on_disk: Vec<Arc<Card>>, worker: &mut Worker) {
    on_disk.retain(|card| Store::folder(&worker.paths, &card.id).exists() && running.iter().all(|it| it.id != card.id));
    arrange(&mut on_disk);
    for card in running.iter().chain(on_disk.iter().take(MOST_SURVEYED)) {
        let Some(path) = card.path.as_ref().filter(|_| worker.is_wanted()) else { continue };
        let session = SessionReader::snapshot_with_work(path, &worker.paths, &Config::default(), None);
        let review = Surveyor::new(&worker.paths).look(&session, true);
        worker.report(Waiting(card.id.clone(), review.waiting()));
    }
}

fn card_row(
    card: &Card,
    waiting: usize,
    cost: &str,
    View { shared, theme, columns, .. }: View<'_>,
) -> Vec<Line<'static>> {
    let (summary, (mark, style)) = (&card.summary, look_of(&card.state, theme));
    let state = if card.state == State::Ended { "" } else { card.state.name() };
    let first = Cells::new()
        .left(format!("{mark} "), style)
        .left(title(card), Style::new())
        .right(if waiting > 0 { format!(" {waiting} to review") } else { String::new() }, theme.warn)
        .right(card.verdict.map(|solved| format!(" {}", solved.mark())).unwrap_or_default(), theme.muted)
        .right(format!(" {state} {}", age(shared, card.since)), style);
    let model = [summary.model.as_deref().map(short_name), summary.effort.as_deref()]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(" ");
    let fullness = context(card, shared).filter(|_| card.host.is_some() && columns >= 56);
    let second = Cells::new()
        .left(format!("  {} ", summary.project().unwrap_or_default()), theme.accent)
        .left(summary.shown_branch().unwrap_or_default(), theme.muted)
        .right(if card.running_agents > 0 { format!(" ●{}", card.running_agents) } else { String::new() }, theme.good)
        .right(if columns >= 50 { format!(" {model}") } else { String::new() }, theme.muted)
        .right(fullness.map(|share| format!("  context {share}")).unwrap_or_default(), theme.muted)
        .column(true, cost, 6, theme.muted);
    vec![first.line(columns), second.line(columns)]
}
