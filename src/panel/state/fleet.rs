//! The running sessions, and what they need the person for.

use std::collections::HashSet;
use std::sync::Arc;

use crate::session::fleet::Card;
use crate::session::fleet::attention::Need;
use crate::session::host::Host;
use crate::sys::clock::Millis;

#[derive(Debug, Default)]
pub struct Fleet {
    /// All but the followed one, once they have been looked at.
    others: Option<Vec<Arc<Card>>>,
    /// The followed one too.
    pub running: Vec<Arc<Card>>,
    /// Longest waiting first.
    pub queue: Vec<Waiting>,
    /// When the next need falls due.
    pub due: Option<Millis>,
    told: HashSet<u64>,
    pub polling: bool,
}

#[derive(Clone, Debug)]
pub struct Waiting {
    pub card: Arc<Card>,
    pub need: Need,
}

impl Fleet {
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.others.iter().flatten().filter_map(|card| card.host.as_ref())
    }

    pub fn take_others(&mut self, cards: Vec<Arc<Card>>, now: Millis) {
        // What was waiting before the panel opened is no news.
        if self.others.is_none() {
            let needs = cards.iter().flat_map(|card| &card.needs);
            self.told.extend(needs.filter(|need| need.since <= now).map(|need| need.key));
        }
        self.others = Some(cards);
    }

    /// Works the queue out anew, and returns what is new in it.
    pub fn survey(&mut self, followed_id: Option<&String>, own_card: Option<Card>, now: Millis) -> Vec<Waiting> {
        let others = self.others.iter().flatten().filter(|card| Some(&card.id) != followed_id);
        self.running = others.cloned().chain(own_card.map(Arc::new)).collect();
        self.queue.clear();
        let mut later = Vec::new();
        for card in &self.running {
            for need in &card.needs {
                if need.since <= now {
                    self.queue.push(Waiting { card: card.clone(), need: need.clone() });
                } else {
                    later.push(need.since);
                }
            }
        }
        self.queue.sort_by_key(|waiting| waiting.need.since);
        self.due = later.into_iter().min();

        let mut news = Vec::new();
        for waiting in &self.queue {
            if self.told.insert(waiting.need.key) && self.others.is_some() {
                news.push(waiting.clone());
            }
        }
        news
    }
}
