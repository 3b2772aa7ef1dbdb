//! The entries by which a rule's success is judged, beside its hits.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::sys::clock::Millis;

/// These rules were in force in a session that had a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RulesLoadedEntry {
    pub files: Vec<PathBuf>,
}

/// What the model did after it was told a rule. It is logged under the hit's prompt and agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleOutcomeEntry {
    pub rule: String,
    pub file: PathBuf,
    /// The `time` of the hit's entry.
    pub hit_time_ms: Millis,
    pub outcome: Sequel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sequel {
    /// The run came to its answer with no further match.
    Complied,
    /// The rule matched again in that run.
    TriedAgain,
}

impl Sequel {
    pub fn words(self) -> &'static str {
        match self {
            Self::Complied => "complied",
            Self::TriedAgain => "tried again",
        }
    }
}
