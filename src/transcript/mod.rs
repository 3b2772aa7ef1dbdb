//! Finding, tailing and parsing Claude Code's transcripts. Nothing here ever writes to one.
//!
//! Bytes become lines (`tail`), lines become records (`line`, `skim`, `record`), and records are folded into summaries
//! (`fold`), which `reader` hands out as a `Session`. Prompts, answers and outputs stay on disk until `body` is asked.

mod agents;
pub mod body;
mod bulk;
mod fold;
pub mod follow;
mod ledger;
mod line;
pub mod locate;
mod loose;
mod model;
pub mod newest;
mod prompt;
mod reader;
mod record;
pub mod registry;
#[cfg(test)]
pub mod sample;
mod skim;
pub mod state;
mod tail;
#[cfg(test)]
mod tests;
mod thread;
pub mod tool;
pub mod walk;

pub use model::*;
pub use prompt::HANDOFF;
pub use reader::SessionReader;
pub use tail::LINE_LIMIT_MIB;
