//! What a session used in its last five hours, from which its share of a subscription's window is estimated.
//!
//! The service does not say how it weighs tokens, so they are weighed by their list prices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sys::clock::{HOUR, MINUTE, Millis};

const SPAN: Millis = 5 * HOUR;
const SLOT: Millis = 15 * MINUTE;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recent(Vec<Use>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Use {
    slot: Millis,
    agent_id: Option<String>,
    dollars: f64,
}

/// Dollars by slot and thread, added up as responses come.
#[derive(Default)]
pub struct Meter(BTreeMap<(Millis, u32), f64>);

impl Meter {
    pub fn add(&mut self, time: Millis, thread: u32, dollars: f64) {
        *self.0.entry((time / SLOT, thread)).or_default() += dollars;
    }

    /// Up to the last response.
    pub fn recent(&self, agent_of: impl Fn(u32) -> Option<String>) -> Recent {
        let last = self.0.last_key_value().map_or(0, |((slot, _), _)| *slot);
        let entry = |((slot, thread), dollars): (&(Millis, u32), &f64)| Use {
            slot: *slot,
            agent_id: agent_of(*thread),
            dollars: *dollars,
        };
        Recent(self.0.range((last - SPAN / SLOT, 0)..).map(entry).collect())
    }
}

impl Recent {
    fn before(&self, now: Millis) -> impl Iterator<Item = &Use> {
        self.0.iter().filter(move |it| it.slot >= (now - SPAN) / SLOT)
    }

    pub fn total(&self, now: Millis) -> f64 {
        self.before(now).map(|it| it.dollars).sum()
    }

    pub fn of_agent(&self, id: &str, now: Millis) -> f64 {
        self.before(now).filter(|it| it.agent_id.as_deref() == Some(id)).map(|it| it.dollars).sum()
    }
}

/// Marked as an estimate. Empty for no use at all.
pub fn share_in_words(part: f64, whole: f64) -> String {
    if part > 0.0 { format!("~{:.0}%", (part / whole * 100.0).clamp(1.0, 100.0)) } else { String::new() }
}
