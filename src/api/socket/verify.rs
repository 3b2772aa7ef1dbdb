//! The project's check and the forge's, as the state shows them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::log::{CiEntry, VerifyEntry};
use crate::api::store::{Error, Record, Store};
use crate::sys::text::quoting;

/// What the person has confirmed for a folder in which sessions start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectCheck {
    pub command: String,
    /// It runs after each piece of work that changed files.
    pub automatic: bool,
}

impl Record for ProjectCheck {
    const KIND: &'static str = "project_check";
}

impl ProjectCheck {
    pub fn load(store: &Store, folder: &str) -> Result<Option<Self>, Error> {
        let rows = store.read::<Self>(Some(Store::NO_SESSION))?;
        Ok(rows.readable.into_iter().find(|row| row.key == folder).map(|row| row.value))
    }

    pub fn save(&self, store: &Store, folder: &str) -> Result<(), Error> {
        store.change(|change| change.put(Store::NO_SESSION, folder, self))
    }
}

/// The run that is under way, or the last.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verification {
    /// That of the write which began it.
    pub id: String,
    #[serde(flatten)]
    pub run: VerifyEntry,
    /// The files have changed since.
    pub stale: bool,
    /// Its end, without colours.
    pub output: Arc<str>,
}

impl Verification {
    /// A message that asks a model to mend the failure.
    pub fn plea(&self) -> String {
        format!(
            "I ran the project's check, and {}. Find the cause and mend it. Do not weaken a test or the check. {}",
            quoting::inert(&self.run.in_words()),
            quoting::untrusted_output(&self.output)
        )
    }
}

/// While the main conversation works at a failure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempts {
    pub made: u32,
    pub most: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ci {
    #[serde(flatten)]
    pub run: CiEntry,
    /// The end of the first failed check's log.
    pub log: Arc<str>,
}

impl Ci {
    pub fn plea(&self) -> String {
        format!(
            "CI failed on commit {}. Find the cause and mend it. {}",
            self.run.commit,
            quoting::untrusted_output(&format!("{}\nFailed: {}", self.log, self.run.failed.join(", ")))
        )
    }
}
