//! Sessions. `claude` turns their files into the events of `event` and the calls of `call`, `model` folds those,
//! `reader` keeps a fold up with the files, and `fleet` looks at all sessions at once.

mod bulk;
pub mod call;
pub mod claude;
pub mod event;
pub mod fleet;
pub mod model;
mod reader;
#[cfg(test)]
pub mod sample;
mod skipped;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod work_tests;

pub use self::call::AgentStatus;
pub use self::claude::prompt::{HANDOFF, stop_note};
pub use self::claude::tail::LINE_LIMIT_MIB;
pub use self::event::{Compaction, Origin};
pub use self::model::summary::*;
pub use self::reader::SessionReader;
