//! Token counts and what they cost.

use std::ops::{AddAssign, SubAssign};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_write: u64,
    pub cache_read: u64,
}

impl Usage {
    /// Everything that the model was shown: the context in use.
    pub fn prompt(&self) -> u64 {
        self.input.saturating_add(self.cache_write).saturating_add(self.cache_read)
    }

    /// Tokens that were processed anew. Cache reads are left out: they would drown the rest.
    pub fn fresh(&self) -> u64 {
        self.input.saturating_add(self.cache_write).saturating_add(self.output)
    }

    /// Whether most of a context that was cached had to be written again.
    pub fn missed_cache_of(&self, cached: u64) -> bool {
        cached >= 4_096 && self.cache_read < cached / 2 && self.cache_write > cached / 2
    }

    pub fn combine(self, other: Self, field: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            input: field(self.input, other.input),
            output: field(self.output, other.output),
            cache_write: field(self.cache_write, other.cache_write),
            cache_read: field(self.cache_read, other.cache_read),
        }
    }
}

/// A sum over responses. Money is in whole nanodollars, so that the order of adding cannot change the total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub usage: Usage,
    pub nanodollars: u64,
    pub responses: u32,
    /// Responses from models without a price.
    pub unpriced: u32,
}

impl Tally {
    pub fn known_usage(&self) -> Option<Usage> {
        (self.responses > 0).then_some(self.usage)
    }

    /// The cost of the priced responses; unknown when there are none.
    pub fn dollars(&self) -> Option<f64> {
        (self.responses > self.unpriced).then_some(self.nanodollars as f64 / 1e9)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.usage = self.usage.combine(other.usage, u64::saturating_add);
        self.nanodollars = self.nanodollars.saturating_add(other.nanodollars);
        self.responses = self.responses.saturating_add(other.responses);
        self.unpriced = self.unpriced.saturating_add(other.unpriced);
    }
}

impl SubAssign for Tally {
    fn sub_assign(&mut self, other: Self) {
        self.usage = self.usage.combine(other.usage, u64::saturating_sub);
        self.nanodollars = self.nanodollars.saturating_sub(other.nanodollars);
        self.responses = self.responses.saturating_sub(other.responses);
        self.unpriced = self.unpriced.saturating_sub(other.unpriced);
    }
}
