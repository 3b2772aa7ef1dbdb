//! Counts each response once. Its lines repeat its usage, are not always adjacent, and the first has too little.

use std::collections::BTreeSet;
use std::num::{NonZeroI64, NonZeroU32};
use std::sync::Arc;

use hashbrown::HashTable;
use indexmap::IndexMap;

use super::thread::{MAIN, Owner};
use crate::session::event::{self, Place};
use crate::sys::clock::Millis;
use crate::sys::prices::{Billed, Price, Prices, short_name};
use crate::sys::text::fingerprint;
use crate::sys::usage::{Tally, Usage};

/// A long session has tens of thousands, so the fields are narrow.
#[derive(Clone, Copy)]
struct Response {
    key: u64,
    /// A hash of its request id. The lines that are made up after a rule's cut have none.
    request: Option<NonZeroU32>,
    billed: Narrow,
    /// The size of its last prompt, where `billed` adds up several.
    context: Option<NonZeroU32>,
    owner: Owner,
    /// How many inputs its thread had been given when it began.
    inputs: u32,
    time: Option<NonZeroI64>,
    /// Its place in `models`.
    model: u32,
}

/// A `Billed` in half the room. No response comes near four billion tokens.
#[derive(Clone, Copy)]
struct Narrow {
    counts: [u32; 6],
    fast: bool,
    us_only: bool,
}

fn narrowed(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

impl Narrow {
    fn of(billed: Billed) -> Self {
        let Usage { input, output, cache_write, cache_read } = billed.usage;
        let counts = [input, output, cache_write, cache_read, billed.hour_writes, billed.web_searches];
        Self { counts: counts.map(narrowed), fast: billed.fast, us_only: billed.us_only }
    }

    fn widened(self) -> Billed {
        let [input, output, cache_write, cache_read, hour_writes, web_searches] = self.counts.map(u64::from);
        let usage = Usage { input, output, cache_write, cache_read };
        Billed { usage, hour_writes, web_searches, fast: self.fast, us_only: self.us_only }
    }

    fn prompt(self) -> u64 {
        self.widened().usage.prompt()
    }

    /// The larger of each count.
    fn max(self, other: Self) -> Self {
        Self {
            counts: std::array::from_fn(|index| self.counts[index].max(other.counts[index])),
            fast: self.fast || other.fast,
            us_only: self.us_only || other.us_only,
        }
    }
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
    pub context: u64,
}

impl Change {
    pub fn is_new(&self) -> bool {
        self.before.responses == 0
    }
}

/// One response, as it was counted.
pub struct Entry<'a> {
    /// The same in every file that holds a copy of it.
    pub key: u64,
    pub time: Option<Millis>,
    /// Its short name.
    pub model: &'a str,
    pub owner: Owner,
    pub tally: Tally,
}

pub struct Ledger {
    prices: Arc<Prices>,
    responses: Vec<Response>,
    /// The places of the responses, by their keys, which are hashes already. A map would take half as much room again.
    places: HashTable<u32>,
    models: IndexMap<String, Model, foldhash::fast::RandomState>,
    /// The id and prompt size of each response of the main conversation.
    of_main: foldhash::HashSet<u64>,
    pub unpriced_models: BTreeSet<Arc<str>>,
}

impl Ledger {
    pub fn new(prices: Arc<Prices>) -> Self {
        Self {
            prices,
            responses: Vec::new(),
            places: HashTable::new(),
            models: Default::default(),
            of_main: Default::default(),
            unpriced_models: BTreeSet::new(),
        }
    }

    /// A side question's file replays the main conversation under new request ids. The replay was not billed.
    pub fn is_replay(&self, thread: usize, response: &event::Response<'_>) -> bool {
        thread != MAIN && likeness(response).is_some_and(|likeness| self.of_main.contains(&likeness))
    }

    /// The response's own change first, then one for each other model that had a part in it.
    pub fn enter(
        &mut self,
        response: &event::Response<'_>,
        place: &Place<'_>,
        owner: Owner,
        inputs: u32,
    ) -> Vec<Change> {
        let Some(billed) = response.billed else { return Vec::new() };
        let request = response.request_id.and_then(|id| NonZeroU32::new(fingerprint(id) as u32));
        let mut key = match response.id.or(place.id) {
            Some(id) => fingerprint(id),
            None => fingerprint((owner.thread, place.at)),
        };
        // A gateway may give every response one id.
        if request.is_some() && self.find(key).is_some_and(|known| known.request.is_some() && known.request != request)
        {
            key = fingerprint((key, request));
        }
        if owner.thread as usize == MAIN {
            self.of_main.extend(likeness(response));
        }
        let line = |key, billed, context: Option<u64>| Response {
            key,
            request,
            billed: Narrow::of(billed),
            context: context.map(narrowed).and_then(NonZeroU32::new),
            owner,
            inputs,
            time: place.time().and_then(NonZeroI64::new),
            model: 0,
        };
        let own = line(key, billed, response.context);
        let mut changes = vec![self.merge(response.model.unwrap_or_default(), own, response.fell_back)];
        for (index, pass) in response.other_passes.iter().enumerate() {
            changes.push(self.merge(&pass.model, line(fingerprint((key, index)), pass.billed, None), false));
        }
        changes
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.responses.iter().map(|response| Entry {
            // A gateway that repeats its ids does so across sessions too.
            key: fingerprint((response.key, response.request, response.billed.prompt())),
            time: response.time.map(NonZeroI64::get),
            model: &self.models[response.model as usize].short_name,
            owner: response.owner,
            tally: self.tally(response),
        })
    }

    fn place_of(&mut self, model: &str) -> u32 {
        if let Some(place) = self.models.get_index_of(model) {
            return place as u32;
        }
        let facts = Model { short_name: short_name(model).to_owned(), price: self.prices.of(model).cloned() };
        if facts.price.is_none() {
            self.unpriced_models.insert(model.into());
        }
        self.models.insert_full(model.to_owned(), facts).0 as u32
    }

    fn tally(&self, response: &Response) -> Tally {
        response.billed.widened().tally(self.models[response.model as usize].price.as_ref())
    }

    fn find(&self, key: u64) -> Option<&Response> {
        let place = self.places.find(key, |place| self.responses[*place as usize].key == key)?;
        Some(&self.responses[*place as usize])
    }

    /// With `replaces`, the line's counts stand for the response, whatever its earlier lines said.
    fn merge(&mut self, model: &str, mut line: Response, replaces: bool) -> Change {
        let mut before = Tally::default();
        let mut known_model = None;
        let known = self.find(line.key);
        if let Some(known) = known.filter(|known| !is_another_response(known, &line)) {
            before = self.tally(known);
            known_model = Some(known.model);
            if !replaces {
                line.billed = line.billed.max(known.billed);
            }
            line.request = line.request.or(known.request);
            line.context = line.context.or(known.context);
            line.owner = known.owner;
            line.inputs = known.inputs;
            line.time = known.time;
        } else if let Some(&earlier) = known {
            let time = earlier.time.map(NonZeroI64::get);
            self.put(Response { key: fingerprint((earlier.key, time, earlier.inputs)), ..earlier });
        }
        line.model = match known_model {
            Some(known) if model.is_empty() => known,
            _ => self.place_of(model),
        };
        let context = line.context.map_or(line.billed.prompt(), |size| size.get().into());
        let change =
            Change { owner: line.owner, before, after: self.tally(&line), billed: line.billed.widened(), context };
        self.put(line);
        change
    }

    /// In the place of the one with its key, if there is one.
    fn put(&mut self, response: Response) {
        let key_at = |place: &u32| self.responses[*place as usize].key;
        let entry = self.places.entry(response.key, |place| key_at(place) == response.key, key_at);
        let place = *entry.or_insert(self.responses.len() as u32).get();
        match self.responses.get_mut(place as usize) {
            Some(known) => *known = response,
            None => self.responses.push(response),
        }
    }
}

/// What a response shares with a replay of it. The id alone is not enough, since a gateway may repeat that.
fn likeness(response: &event::Response<'_>) -> Option<u64> {
    Some(fingerprint((response.id?, response.billed?.usage.prompt())))
}

/// A gateway may give every response one id. A real second one follows new input, and was shown another prompt.
fn is_another_response(known: &Response, line: &Response) -> bool {
    let old = known.billed.prompt();
    let new = line.billed.prompt();
    (known.owner.thread, known.inputs) != (line.owner.thread, line.inputs) && old > 0 && new > 0 && old != new
}
