//! What survives a restart of the companion. The bridge keeps it, for as long as its Claude Code runs.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::roster::Roster;
use super::{Budget, Out, World};
use crate::sys::config::Guarded;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// All but `guarded` and `cache_losers` holds for this session alone.
    pub session_id: String,
    pub budget: Budget,
    pub roster: Roster,
    pub guarded: Guarded,
    pub cache_losers: Vec<String>,
    /// Each mod's part, under a key of its own.
    #[serde(flatten)]
    parts: BTreeMap<String, serde_json::Value>,
}

impl Memory {
    pub fn keep(&mut self, key: &str, part: &impl Serialize) {
        self.parts.insert(key.to_owned(), serde_json::to_value(part).unwrap_or_default());
    }

    /// A part that cannot be read starts anew, with a warning.
    pub fn recall<T: DeserializeOwned + Default>(&self, key: &str, world: &World, out: &mut Out) -> T {
        let Some(part) = self.parts.get(key) else { return T::default() };
        match T::deserialize(part) {
            Ok(part) => part,
            Err(error) => {
                out.warn(world, &format!("the companion restarted without its memory of `{key}`: {error}"));
                T::default()
            }
        }
    }
}
