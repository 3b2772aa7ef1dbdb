//! Counts each response once. Its lines repeat its usage, are not always adjacent, and the first has too little.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use memchr::memmem::Finder;

use crate::session::claude::loose;
use crate::session::claude::record::{Counts, Record};
use crate::sys::clock::Millis;
use crate::sys::prices::{Billed, Price, Prices, short_name};
use crate::sys::text::fingerprint;
use crate::sys::usage::Tally;

static ADVISOR: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"advisor_message"));

/// The thread, and the turn in it, that a response belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub thread: u32,
    pub turn: u32,
}

struct Response {
    billed: Billed,
    owner: Owner,
    /// How many inputs its thread had been given when it began.
    inputs: u32,
    time: Option<Millis>,
    /// Its place in `models`.
    model: u32,
}

/// What is worked out once for each model id.
struct Model {
    short_name: String,
    price: Option<Price>,
}

/// What a line changed: `before` leaves its owner's sum and `after` enters it.
pub struct Change {
    pub owner: Owner,
    pub before: Tally,
    pub after: Tally,
    pub billed: Billed,
}

pub struct Ledger {
    prices: Arc<Prices>,
    /// Unlike a `HashMap`, it keeps no empty room the size of a response.
    responses: IndexMap<u64, Response, foldhash::fast::RandomState>,
    models: IndexMap<String, Model, foldhash::fast::RandomState>,
    pub unpriced_models: BTreeSet<Arc<str>>,
}

impl Ledger {
    pub fn new(prices: Arc<Prices>) -> Self {
        Self { prices, responses: IndexMap::default(), models: Default::default(), unpriced_models: BTreeSet::new() }
    }

    /// The response's own change first, then one for each advisor that it consulted.
    pub fn enter(
        &mut self,
        record: &Record<'_>,
        at: u64,
        time: Option<Millis>,
        owner: Owner,
        inputs: u32,
    ) -> Vec<Change> {
        let Some(message) = &record.message.0 else { return Vec::new() };
        let Some(counts) = message.usage.0.as_ref().filter(|_| message.model.get() != Some("<synthetic>")) else {
            return Vec::new();
        };
        let key = match message.id.get().or(record.uuid.get()) {
            Some(id) => fingerprint((id, record.request_id.get())),
            None => fingerprint((owner.thread, at)),
        };
        let response = |counts: &Counts<'_>| Response { billed: counts.billed(), owner, inputs, time, model: 0 };
        let mut changes = vec![self.merge(key, message.model.text(), response(counts))];
        let iterations = counts.iterations.filter(|raw| ADVISOR.find(raw.0).is_some());
        for (index, step) in loose::part::<Vec<Counts<'_>>>(iterations).unwrap_or_default().iter().enumerate() {
            if step.kind.get() == Some("advisor_message") {
                changes.push(self.merge(fingerprint((key, index)), step.model.text(), response(step)));
            }
        }
        changes
    }

    /// Each response's key across files, time, model's short name, owner and sum.
    pub fn responses(&self) -> impl Iterator<Item = (u64, Option<Millis>, &str, Owner, Tally)> {
        self.responses.iter().map(|(key, response @ Response { billed, owner, time, model, .. })| {
            let short_name = &self.models[*model as usize].short_name;
            // A gateway that repeats its ids does so across sessions too.
            (fingerprint((key, billed.usage.prompt())), *time, &**short_name, *owner, self.tally(response))
        })
    }

    fn place_of(&mut self, model: &str) -> u32 {
        self.models.get_index_of(model).unwrap_or_else(|| {
            let facts = Model { short_name: short_name(model).to_owned(), price: self.prices.of(model).cloned() };
            self.unpriced_models.extend(facts.price.is_none().then(|| model.into()));
            self.models.insert_full(model.to_owned(), facts).0
        }) as u32
    }

    fn tally(&self, response: &Response) -> Tally {
        response.billed.tally(self.models[response.model as usize].price.as_ref())
    }

    fn merge(&mut self, key: u64, model: &str, mut line: Response) -> Change {
        let (mut before, mut known_model) = (Tally::default(), None);
        if let Some(known) = self.responses.get(&key).filter(|known| !is_another_response(known, &line)) {
            (before, known_model) = (self.tally(known), Some(known.model));
            line.billed = Billed {
                usage: line.billed.usage.combine(known.billed.usage, u64::max),
                hour_writes: line.billed.hour_writes.max(known.billed.hour_writes),
                fast: line.billed.fast || known.billed.fast,
                us_only: line.billed.us_only || known.billed.us_only,
            };
            (line.owner, line.inputs) = (known.owner, known.inputs);
            line.time = known.time;
        } else if let Some(earlier) = self.responses.swap_remove(&key) {
            self.responses.insert(fingerprint((key, earlier.time, earlier.inputs)), earlier);
        }
        line.model = known_model.filter(|_| model.is_empty()).unwrap_or_else(|| self.place_of(model));
        let change = Change { owner: line.owner, before, after: self.tally(&line), billed: line.billed };
        self.responses.insert(key, line);
        change
    }
}

/// A gateway may give every response one id. A real second one follows new input, and was shown another prompt.
fn is_another_response(known: &Response, line: &Response) -> bool {
    let (old, new) = (known.billed.usage.prompt(), line.billed.usage.prompt());
    (known.owner.thread, known.inputs) != (line.owner.thread, line.inputs) && old > 0 && new > 0 && old != new
}
