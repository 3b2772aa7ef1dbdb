//! What the person has set for one session, and expects to find again when they resume it.

use serde::{Deserialize, Serialize};

use super::{Error, Record, Store};
use crate::sys::config::Limits;
use crate::sys::level::Level;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// `None` while the config's stand.
    pub limits: Option<SetLimits>,
    pub effort: Option<Level>,
    pub agent_effort: Option<Level>,
    pub agent_model: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SetLimits {
    pub in_force: Limits,
    /// The config's at the time. A later change there replaces what the person set.
    pub configured: Limits,
}

impl Record for Choices {
    const KIND: &'static str = "choices";
}

impl Choices {
    pub fn load(store: &Store, session_id: &str) -> Result<Self, Error> {
        Ok(store.read(Some(session_id))?.values().next().unwrap_or_default())
    }

    pub fn save(&self, store: &Store, session_id: &str) -> Result<(), Error> {
        store.change(|change| {
            if *self == Self::default() {
                change.remove::<Self>(session_id, "")
            } else {
                change.put(session_id, "", self)
            }
        })
    }
}
