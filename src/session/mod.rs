//! Sessions: `claude` reads their files, `model` computes from those, `reader` keeps the two in step, and `fleet` looks
//! at all sessions at once.

mod bulk;
pub mod claude;
pub mod fleet;
pub mod model;
mod reader;
#[cfg(test)]
pub mod sample;
#[cfg(test)]
mod tests;

pub use self::claude::prompt::HANDOFF;
pub use self::claude::tail::LINE_LIMIT_MIB;
pub use self::model::summary::*;
pub use self::reader::SessionReader;
