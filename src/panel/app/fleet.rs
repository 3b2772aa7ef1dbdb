//! The screens that span sessions: the list, the attention queue, search and statistics.

use std::collections::HashSet;
use std::sync::Arc;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};

use super::list::Row;
use super::sections::{Section, Subject};
use super::{App, Effect, Mode};
use crate::session::claude::locate::Found;
use crate::session::fleet::Card;
use crate::session::fleet::attention::{self, Need};
use crate::session::fleet::search::Hit;
use crate::session::fleet::stats::Stats;
use crate::sys::clock::{Millis, SECOND};
use crate::sys::config::Notify;
use crate::sys::text::fingerprint;

#[derive(Debug, Default)]
pub struct Fleet {
    /// The running sessions but the followed one, once they have been looked at.
    others: Option<Vec<Arc<Card>>>,
    on_disk: Vec<Arc<Card>>,
    /// How many of those are exact, once they have been listed.
    pub done: Option<(usize, usize)>,
    /// All of them, in the list's order.
    pub cards: Vec<Arc<Card>>,
    /// Longest waiting first.
    pub queue: Vec<(Arc<Card>, Need)>,
    /// When the next need falls due.
    pub(super) due: Option<Millis>,
    told: HashSet<u64>,
    pub query: Option<String>,
    pub hits: Vec<Hit>,
    pub searched: f64,
    pub stats: Option<Stats>,
    /// The turn to select once its session has been read.
    landing: Option<(String, u64)>,
    pub polling: bool,
}

pub enum FleetUpdate {
    Running { cards: Vec<Arc<Card>>, polling: bool },
    OnDisk { cards: Vec<Arc<Card>>, done: usize },
    Hits { query: String, hits: Vec<Hit>, searched: f64 },
    Stats(Box<Stats>),
}

impl Fleet {
    pub(super) fn hosts(&self) -> impl Iterator<Item = &crate::session::claude::registry::Host> {
        self.others.iter().flatten().filter_map(|card| card.host.as_ref())
    }
}

impl App {
    pub(super) fn fleet_update(&mut self, update: FleetUpdate) {
        match update {
            FleetUpdate::Running { cards, polling } => {
                // What was waiting before the panel opened is no news.
                if self.fleet.others.is_none() {
                    self.fleet.told.extend(
                        cards
                            .iter()
                            .flat_map(|card| &card.needs)
                            .filter(|need| need.since <= self.now)
                            .map(|need| need.key),
                    );
                }
                (self.fleet.others, self.fleet.polling) = (Some(cards), polling);
            }
            FleetUpdate::OnDisk { cards, done } => {
                (self.fleet.done, self.fleet.on_disk) = (Some((done, cards.len())), cards)
            }
            FleetUpdate::Hits { query, hits, searched } if Some(&query) == self.fleet.query.as_ref() => {
                self.fleet.hits.extend(hits);
                self.fleet.searched = searched;
                self.refresh(Section::Search);
            }
            FleetUpdate::Hits { .. } => {}
            FleetUpdate::Stats(stats) => self.fleet.stats = Some(*stats),
        }
        self.survey();
    }

    fn own_card(&self) -> Option<Arc<Card>> {
        let (host, log) = (self.followed.host.as_ref()?, &self.history.entries);
        let needs = attention::needs(host, self.session(), log, &self.settings.prices, self.patience());
        let turns = self.session().into_iter().flat_map(|session| session.turns.iter().rev().take(100));
        let verdict = turns
            .filter_map(|turn| self.history.notes(turn).verdict.as_ref())
            .map(|(_, verdict)| verdict.solved)
            .next();
        let compacts_at = self.context().and_then(|(_, point)| point);
        Some(Arc::new(Card { needs, verdict, compacts_at, ..Card::live(host, self.session()) }))
    }

    pub fn patience(&self) -> Millis {
        Millis::from(self.settings.config.ui.quiet_seconds) * SECOND
    }

    /// Works the queue out anew, and the list if it is open.
    pub(super) fn survey(&mut self) {
        let others = self.fleet.others.iter().flatten().filter(|card| Some(&card.id) != self.followed.id.as_ref());
        let mut cards: Vec<Arc<Card>> = others.cloned().chain(self.own_card()).collect();
        let needs = cards.iter().flat_map(|card| card.needs.iter().map(move |need| (card.clone(), need.clone())));
        let (mut queue, later): (Vec<_>, Vec<_>) = needs.partition(|(_, need)| need.since <= self.now);
        queue.sort_by_key(|(_, need)| need.since);
        for (card, need) in &queue {
            let is_news = self.fleet.told.insert(need.key) && self.fleet.others.is_some();
            if is_news && self.settings.config.ui.notify != Notify::Off {
                let text = format!(
                    "{}: {} {}",
                    card.summary.project().unwrap_or("Claude Code"),
                    need.kind.words(),
                    need.detail
                );
                self.effects.push(Effect::Notify(self.settings.config.ui.notify, crate::sys::text::loggable(&text)));
            }
        }
        (self.fleet.queue, self.fleet.due) = (queue, later.iter().map(|(_, need)| need.since).min());
        self.refresh(Section::Attention);
        if self.sections.focus == Section::Sessions {
            let running: HashSet<String> = cards.iter().map(|card| card.id.clone()).collect();
            cards.extend(self.fleet.on_disk.iter().filter(|card| !running.contains(&card.id)).cloned());
            crate::session::fleet::arrange(&mut cards);
            self.fleet.cards = cards;
            self.refresh(Section::Sessions);
        }
    }

    /// Whether the followed session has ended while another runs in its folder.
    pub fn is_left_behind(&self) -> bool {
        let cwd =
            self.session().and_then(|session| session.about.cwd.as_deref()).filter(|_| self.followed.host.is_none());
        cwd.is_some()
            && self.fleet.hosts().any(|host| {
                host.interactive && host.cwd.as_deref() == cwd && Some(&host.session_id) != self.followed.id.as_ref()
            })
    }

    /// Needs in sessions other than the followed one.
    pub fn needs_elsewhere(&self) -> usize {
        self.fleet.queue.iter().filter(|(card, _)| Some(&card.id) != self.followed.id.as_ref()).count()
    }

    /// The best matches first.
    pub(super) fn session_rows(&self) -> Vec<Row> {
        let filter = &self.sections[Section::Sessions].filter;
        let (pattern, mut buffer) = (Pattern::parse(filter, CaseMatching::Ignore, Normalization::Smart), Vec::new());
        let mut matcher = (!filter.is_empty()).then(nucleo_matcher::Matcher::default);
        let mut score = |card: &Card| {
            let Some(matcher) = &mut matcher else { return Some(0) };
            let words = [
                card.summary.title.as_deref(),
                card.summary.project(),
                card.summary.branch.as_deref(),
                Some(crate::sys::text::head(&card.id, 8)),
            ];
            pattern.score(
                nucleo_matcher::Utf32Str::new(&words.into_iter().flatten().collect::<Vec<_>>().join(" "), &mut buffer),
                matcher,
            )
        };
        let scored = self
            .fleet
            .cards
            .iter()
            .enumerate()
            .filter_map(|(index, card)| Some((score(card)?, Row { key: fingerprint(&card.id), index })));
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        scored.into_iter().map(|(_, row)| row).collect()
    }

    pub(super) fn open_screen(&mut self, screen: Section) {
        self.focus(screen);
        self.survey();
        if screen == Section::Search {
            self.mode = Mode::Filter;
        }
    }

    pub(super) fn start_search(&mut self) {
        let query = Some(self.sections[Section::Search].filter.trim().to_owned()).filter(|query| !query.is_empty());
        if query != self.fleet.query {
            (self.fleet.query, self.fleet.hits, self.fleet.searched) = (query, Vec::new(), 0.0);
            self.refresh(Section::Search);
        }
    }

    pub(super) fn go_to_selection(&mut self) {
        let (id, path, turn) = match self.selection() {
            Some(Subject::Card(card) | Subject::Need(card, _)) => (card.id.clone(), card.path.clone(), None),
            Some(Subject::Hit(hit)) => (hit.session_id.clone(), Some(hit.path.clone()), hit.turn_at),
            _ => return,
        };
        self.go_to(Found { id, path }, turn);
    }

    fn go_to(&mut self, found: Found, turn: Option<u64>) {
        self.fleet.landing = turn.map(|at| (found.id.clone(), at));
        self.focus(Section::Turns);
        // Picking the one that is shown must not stop the panel from moving on by itself.
        if self.followed.id.as_ref() != Some(&found.id) {
            self.effects.push(Effect::Follow(found));
        }
        self.land();
    }

    pub(super) fn land(&mut self) {
        let is_read = |id: &String| {
            self.followed.session.as_ref().is_some_and(|session| session.id == *id && session.loading.is_none())
        };
        if let Some((_, at)) = self.fleet.landing.take_if(|(id, _)| is_read(id)) {
            self.edit_filter(String::clear);
            self.sections[Section::Turns].select_key(at);
        }
    }

    /// Goes round the sessions in the queue's order.
    pub(super) fn next_need(&mut self) {
        let mut seen = HashSet::new();
        let sessions: Vec<&Card> =
            self.fleet.queue.iter().map(|(card, _)| &**card).filter(|card| seen.insert(&card.id)).collect();
        let after =
            sessions.iter().position(|card| Some(&card.id) == self.followed.id.as_ref()).map_or(0, |own| own + 1);
        match sessions
            .get(after)
            .or(sessions.first())
            .map(|card| Found { id: card.id.clone(), path: card.path.clone() })
        {
            Some(found) => self.go_to(found, None),
            None => self.say("no session needs you"),
        }
    }

    pub(super) fn go_to_pane(&mut self) {
        let followed = || {
            self.session().map(|it| Card {
                id: it.id.clone(),
                summary: crate::session::fleet::Summary::of(it),
                ..Card::default()
            })
        };
        let card = match self.selection() {
            Some(Subject::Card(card) | Subject::Need(card, _)) => Some(card.clone()),
            _ => self.own_card().map(Arc::unwrap_or_clone).or_else(followed),
        };
        match card {
            Some(Card { host: Some(host), .. }) => self.effects.push(Effect::ShowPane(host.terminal().pid)),
            Some(card) => {
                let command = card.resume_command();
                let copy = super::dialog::Choice::new('y', "Copy it", super::dialog::Then::Copy(command.clone()));
                self.mode = Mode::Dialog(super::dialog::Dialog::new("It has ended. To resume it", command, vec![copy]));
            }
            None => {}
        }
    }
}
