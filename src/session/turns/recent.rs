//! What a session used in its last five hours, from which its share of a subscription's window is estimated.
//!
//! The service does not say how it weighs tokens, so they are weighed by their list prices.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::summary::ResponseFacts;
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

impl Recent {
    pub fn of<'a>(responses: impl Iterator<Item = ResponseFacts<'a>>, last: Millis) -> Self {
        let mut sums = BTreeMap::new();
        for response in responses {
            if let Some(time) = response.time.filter(|time| last - time < SPAN) {
                *sums.entry((time / SLOT, response.agent_id)).or_default() += response.tally.dollars().unwrap_or(0.0);
            }
        }
        let entry = |((slot, id), dollars): ((Millis, Option<&str>), f64)| Use {
            slot,
            agent_id: id.map(str::to_owned),
            dollars,
        };
        Self(sums.into_iter().map(entry).collect())
    }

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
