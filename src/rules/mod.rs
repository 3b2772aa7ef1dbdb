//! TTSR rules: Markdown files whose front matter says when they fire, and whose body is what the model is then told.
//!
//! `places` finds the files, `rule` reads one, `subject` says what there is to match, and `check` pairs the two.
//! Patterns come with repositories, so `engine` runs them in a process that can be ended: see `worker`.

pub mod arguments;
mod ast;
mod check;
mod conditions;
pub mod draft;
mod engine;
mod fields;
mod front_matter;
mod globs;
mod outcome;
mod outline;
mod pattern;
mod places;
#[cfg(test)]
mod reach_tests;
pub mod replay;
mod rule;
mod scope;
mod set;
mod shell;
pub mod stream;
pub mod subject;
#[cfg(test)]
mod tests;
pub mod worker;

pub use self::check::Check;
pub use self::outcome::Outcome;
pub use self::places::folders;
pub use self::rule::{Logic, Rule};
pub use self::scope::check_tool;
pub use self::set::RuleSet;
pub use crate::api::log::RuleAction as Action;
