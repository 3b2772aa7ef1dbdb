//! Works out how to take changes back, and has that written.
//!
//! A `Selection` says which edits are meant. `reverse` gives one file without them, or its conflicts. A `Plan` holds
//! that for all files, as a preview shows it. `patch` gives the same to git.

pub mod patch;
mod plan;
mod reverse;
mod selection;
#[cfg(test)]
mod tests;

pub use self::plan::Plan;
pub use self::selection::agent_named;
