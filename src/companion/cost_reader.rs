//! Adds up a session's transcripts for the spending limits, on a thread of its own. Each reading takes only what is new.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use super::bridge::protocol::{AgentId, Ticket};
use super::framework::{Costs, World};
use super::input::{Input, Inputs};
use crate::session::SessionReader;
use crate::session::target::Found;
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;

/// A line lands up to 200 ms after its event.
const LAG: Duration = Duration::from_millis(250);

pub struct CostReader(Sender<Order>);

struct Order {
    ticket: Ticket,
    subject: Subject,
}

#[derive(PartialEq)]
struct Subject {
    session_id: String,
    prices: Arc<Prices>,
}

struct Totals {
    subject: Subject,
    reader: SessionReader,
}

impl CostReader {
    pub fn start(paths: Paths, inputs: Inputs) -> Self {
        let (sender, orders) = mpsc::channel::<Order>();
        std::thread::spawn(move || {
            let mut totals: Option<Totals> = None;
            let mut has_warned = false;
            while let Ok(first) = orders.recv() {
                let Order { ticket, subject } = orders.try_iter().last().unwrap_or(first);
                std::thread::sleep(LAG);
                let session_id = subject.session_id.clone();
                if totals.as_ref().is_none_or(|totals| totals.subject != subject) {
                    totals = Totals::open(&paths, subject);
                }
                let costs = totals.as_mut().map(Totals::add_up).unwrap_or_default();
                if let Some(trouble) =
                    totals.as_ref().and_then(|totals| totals.reader.trouble()).filter(|_| !has_warned)
                {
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

impl Totals {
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
