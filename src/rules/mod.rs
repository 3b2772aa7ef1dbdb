//! TTSR rules: Markdown files whose front matter says when they fire, and whose body is what the model is then told.
//!
//! `front_matter` and `rule` read a file, `subject` says what there is to match, and `check` pairs the two.
//! Patterns come with repositories, so `engine` runs them in a process that can be ended: see `worker`.

mod ast;
mod check;
pub mod draft;
mod engine;
mod front_matter;
mod outcome;
mod outline;
mod pattern;
pub mod replay;
mod rule;
mod scope;
mod set;
mod shell;
pub mod subject;
#[cfg(test)]
mod tests;
pub mod worker;

pub use self::check::Check;
pub use self::outcome::Outcome;
pub use self::rule::{Logic, Rule};
pub use self::scope::check_tool;
pub use self::set::{RuleSet, folders};
pub use crate::api::log::RuleAction as Action;
