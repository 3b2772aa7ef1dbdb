//! Follows the size of the main conversation's context, and the state of its cache.

use std::sync::Arc;

use super::ledger::Change;
use super::summary::LatestResponse;
use crate::sys::clock::{HOUR, MINUTE, Millis};
use crate::sys::prices::short_name;
use crate::sys::usage::Usage;

#[derive(Default)]
pub struct Context {
    pub latest: Option<LatestResponse>,
    caches_for_an_hour: bool,
    /// The model as it was chosen, with options such as `[1m]`.
    chosen_model: String,
}

impl Context {
    pub fn choose_model(&mut self, model: &str) {
        model.clone_into(&mut self.chosen_model);
    }

    /// Whether a response wrote the context anew although the cache should have been warm.
    pub fn is_cache_miss(&self, usage: Usage, time: Option<Millis>) -> bool {
        let Some(latest) = &self.latest else { return false };
        time.is_some() && latest.cache_expires > time && usage.missed_cache_of(latest.context)
    }

    pub fn measure(&mut self, model: &str, change: &Change, time: Option<Millis>) {
        let usage = change.billed.usage;
        // A response that a compaction wrote again still has its old size.
        let is_cold = self.latest.as_ref().is_some_and(|latest| latest.cache_expires.is_none());
        if usage.prompt() == 0 || (is_cold && !change.is_new()) {
            return;
        }
        if usage.cache_write > 0 {
            self.caches_for_an_hour = change.billed.hour_writes > 0;
        }
        let lifetime = if self.caches_for_an_hour { HOUR } else { 5 * MINUTE };
        let uses_cache = usage.prompt() > usage.input;
        let cache_expires = if uses_cache { time.map(|time| time + lifetime) } else { None };
        self.latest = Some(LatestResponse { model: self.full_name(model), context: change.context, cache_expires });
    }

    /// The response's model, with the options that it was chosen with.
    fn full_name(&self, model: &str) -> Arc<str> {
        let options = match self.chosen_model.find('[') {
            Some(start) if !model.contains('[') && short_name(model) == short_name(&self.chosen_model) => {
                &self.chosen_model[start..]
            }
            _ => "",
        };
        match &self.latest {
            Some(latest) if latest.model.strip_suffix(options) == Some(model) => latest.model.clone(),
            _ => format!("{model}{options}").into(),
        }
    }

    pub fn compact(&mut self, tokens_after: Option<u64>) {
        if let Some(latest) = &mut self.latest {
            latest.context = tokens_after.unwrap_or(latest.context);
            latest.cache_expires = None;
        }
    }
}
