//! Sessions.
//!
//! `claude` turns their files into the events of `event` and the calls of `call`. `fold` makes `turns`, `changes` and
//! `evidence` of those. `reading` keeps a fold up with the files, and `fleet` looks at all sessions at once. `undo`
//! works out how to take changes back, and `review` how far the person has got with accepting them.

pub mod call;
pub mod changes;
pub mod claude;
pub mod event;
pub mod evidence;
pub mod fleet;
pub mod fold;
pub mod host;
pub mod notes;
pub mod reading;
pub mod review;
#[cfg(test)]
pub mod sample;
pub mod target;
#[cfg(test)]
mod tests;
pub mod turns;
pub mod undo;
#[cfg(test)]
mod work_tests;

pub use self::call::AgentStatus;
pub use self::event::LINE_LIMIT_MIB;
pub use self::event::{Compaction, Origin};
pub use self::notes::{HANDOFF, stop_note};
pub use self::reading::reader::SessionReader;
pub use self::turns::summary::*;
