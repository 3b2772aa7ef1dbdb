//! The decision log: one SQLite file in WAL mode, appended to by every companion and tailed by row id.

mod entry;
mod payload;
mod reader;
mod reasons;
mod run;
mod schema;
mod sums;
#[cfg(test)]
mod tests;
mod writer;

pub use entry::{Entry, Row};
pub use payload::*;
pub use reader::{Filter, Reader, SETTLE, may_have_changed};
pub use reasons::*;
pub use run::*;
pub use schema::Error;
pub use sums::TurnSpend;
pub use writer::Writer;
