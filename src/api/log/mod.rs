//! The decision log: one SQLite file in WAL mode, appended to by every companion and tailed by row id.

mod entry;
mod history;
mod payload;
mod reader;
mod reasons;
mod results;
mod rule_entries;
mod rule_record;
mod run;
mod schema;
mod sums;
#[cfg(test)]
mod tests;
mod textless;
mod writer;

pub use self::entry::{Entry, Row};
pub use self::payload::*;
pub use self::reader::{Filter, Reader, SETTLE, may_have_changed};
pub use self::reasons::*;
pub use self::results::{ChangedSince, CiEntry, Stage, VerifyEntry};
pub use self::rule_entries::{RuleOutcomeEntry, RulesLoadedEntry, Sequel};
pub use self::rule_record::{Concern, RuleRecord};
pub use self::run::*;
pub use self::schema::Error;
pub use self::sums::TurnSpend;
pub use self::writer::Writer;
