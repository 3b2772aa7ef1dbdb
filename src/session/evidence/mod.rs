//! What a turn's calls show about its work, with no model: the checks that ran, and what a person should look at.
//!
//! The `Collector` reads each call as it ends (`commands`, `output`, `edits`, `reply`) and keeps a short `step` of it.
//! The `Assessor` weighs a turn's steps together (`standing`, `traces`, `weigh`). In doubt, nothing is raised.

mod assessor;
mod backing;
mod collector;
mod commands;
mod edits;
mod files;
pub mod lines;
mod output;
mod patterns;
mod reply;
mod shown;
pub mod standing;
mod step;
#[cfg(test)]
mod tests;
mod traces;
mod weigh;

pub(super) use self::assessor::{Assessor, Parties};
pub(super) use self::collector::{Collector, ShellPlan};
pub(super) use self::files::hold_against_files;
pub use self::files::wipe_in_words;
pub use super::turns::findings::{Check, CheckOutcome, Finding, FindingKind};
