//! Adds up a session's transcripts for the spending limits, on a thread of its own. Each reading takes only what is new.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use super::bridge::protocol::{AgentId, Ticket};
use super::input::{Input, Inputs};
use super::mods::{Costs, World};
use crate::session::SessionReader;
use crate::session::claude::locate::Found;
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;

/// A line lands up to 200 ms after its event.
const LAG: Duration = Duration::from_millis(250);

pub struct Accountant(Sender<Order>);

struct Order {
    ticket: Ticket,
    subject: Subject,
}

#[derive(PartialEq)]
struct Subject {
    session_id: String,
    prices: Arc<Prices>,
}

struct Books {
    subject: Subject,
    reader: SessionReader,
}

impl Accountant {
    pub fn start(paths: Paths, inputs: Inputs) -> Self {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || {
            let mut books: Option<Books> = None;
            let mut has_warned = false;
            while let Ok(first) = orders.recv() {
                let Order { ticket, subject } = orders.try_iter().last().unwrap_or(first);
                std::thread::sleep(LAG);
                let session_id = subject.session_id.clone();
                if books.as_ref().is_none_or(|books| books.subject != subject) {
                    books = Books::open(&paths, subject);
                }
                let costs = books.as_mut().map(Books::add_up).unwrap_or_default();
                if let Some(trouble) = books.as_ref().and_then(|books| books.reader.trouble()).filter(|_| !has_warned) {
                    has_warned = true;
                    let _ = inputs.send(Input::Warning(format!("limits may miss what was spent earlier: {trouble}")));
                }
                let _ = inputs.send(Input::Costs { session_id, ticket, costs });
            }
        });
        Self(sender)
    }

    /// `Input::Costs` follows, under this ticket or a later one.
    pub fn read(&self, ticket: Ticket, world: &World) {
        let subject = Subject { session_id: world.session_id.clone(), prices: Arc::new(world.prices.clone()) };
        let _ = self.0.send(Order { ticket, subject });
    }
}

impl Books {
    /// `None` while the session has written no file.
    fn open(paths: &Paths, subject: Subject) -> Option<Self> {
        let path = Found::with_id(paths, &subject.session_id).path?;
        Some(Self { reader: SessionReader::new(&path, subject.prices.clone()), subject })
    }

    fn add_up(&mut self) -> Costs {
        self.reader.read_all();
        let mut costs = Costs::default();
        for response in self.reader.responses() {
            *costs.of_mut(response.agent_id.map(AgentId::from)) += response.tally.dollars().unwrap_or(0.0);
        }
        costs
    }
}
