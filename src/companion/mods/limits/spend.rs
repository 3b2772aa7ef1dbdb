//! What each loop of the session has cost, while a spending limit is set.
//!
//! The transcripts have the true sums, also from before a restart or a resume, but are written late. So a step's cost
//! is added to what its loop had spent when it began, and the larger of the two figures counts. No step counts twice.

use std::collections::BTreeMap;

use crate::companion::bridge::protocol::Ticket;
use crate::companion::framework::costs::{Costs, Loop};
use crate::companion::framework::{Effect, Out, World};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::prices::Prices;
use crate::sys::usage::Usage;

/// Enough to read gigabytes.
const READING_PATIENCE: Millis = 20 * SECOND;

#[derive(Default)]
pub struct Spend {
    pub costs: Costs,
    under_way: BTreeMap<Loop, Step>,
    /// The steps that this companion has heard of, also with no limit set. A busy machine writes its transcripts very late.
    heard: Costs,
    /// The model with which each loop began.
    models: BTreeMap<Loop, String>,
    /// The reading without which `costs` may lack a step.
    awaited: Option<Ticket>,
}

struct Step {
    model: String,
    spent_before: f64,
}

impl Spend {
    pub fn is_known(&self) -> bool {
        self.awaited.is_none()
    }

    /// For when steps have gone uncounted.
    pub fn catch_up(&mut self, out: &mut Out) {
        self.costs.raise_all(&self.heard);
        let reading = read(out);
        out.effect(Effect::Timer(reading, READING_PATIENCE));
        self.awaited = Some(reading);
    }

    /// Steps must not wait for ever for a reading.
    pub fn give_up_on(&mut self, reading: Ticket, world: &World, out: &mut Out) {
        if self.awaited.take_if(|awaited| *awaited == reading).is_some() {
            out.warn(
                world,
                "the session's transcripts were not added up in time, so limits count only the steps seen since",
            );
        }
    }

    pub fn take_reading(&mut self, ticket: Ticket, read: &Costs) {
        self.awaited.take_if(|awaited| *awaited <= ticket);
        self.costs.raise_all(read);
    }

    pub fn loop_begins(&mut self, whose: &Loop, model: &str) {
        self.models.insert(whose.clone(), model.to_owned());
    }

    pub fn hear_step(&mut self, whose: &Loop, usage: Option<Usage>, prices: &Prices) {
        if let Some(usage) = usage
            && let Some(model) = self.models.get(whose)
        {
            *self.heard.of_mut(whose.clone()) += prices.dollars(model, usage).unwrap_or(0.0);
        }
    }

    pub fn step_begins(&mut self, whose: &Loop, model: &str) {
        self.under_way.insert(whose.clone(), Step { model: model.to_owned(), spent_before: self.costs.of(whose) });
    }

    pub fn step_ended(&mut self, whose: &Loop, usage: Option<Usage>, prices: &Prices, out: &mut Out) {
        let Some(step) = self.under_way.remove(whose) else { return self.catch_up(out) };
        let dollars = usage.and_then(|usage| prices.dollars(&step.model, usage)).unwrap_or(0.0);
        self.costs.raise(whose.clone(), step.spent_before + dollars);
        // Only the transcript tells of fast mode, searches and the longer cache.
        read(out);
    }
}

fn read(out: &mut Out) -> Ticket {
    let ticket = out.ticket();
    out.effect(Effect::ReadCosts(ticket));
    ticket
}
