//! Brings each answer together with the request that comes for it, whichever is there first.

use std::collections::HashMap;

use tokio::sync::oneshot;

use super::bridge::protocol::{Answer, Ticket};

#[derive(Default)]
pub struct Mailbox {
    collectors: HashMap<Ticket, oneshot::Sender<Answer>>,
    uncollected: HashMap<Ticket, Answer>,
}

impl Mailbox {
    pub fn collect(&mut self, ticket: Ticket, collector: oneshot::Sender<Answer>) {
        self.collectors.insert(ticket, collector);
        if let Some(answer) = self.uncollected.remove(&ticket) {
            self.deliver(ticket, answer);
        }
    }

    /// A request gives up after a while and the next takes its place, so an answer that finds none is kept.
    pub fn deliver(&mut self, ticket: Ticket, answer: Answer) {
        let sent = match self.collectors.remove(&ticket) {
            Some(collector) => collector.send(answer),
            None => Err(answer),
        };
        if let Err(answer) = sent {
            self.uncollected.insert(ticket, answer);
        }
    }
}
