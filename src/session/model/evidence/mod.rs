//! What a turn's calls show about its work, with no model: the checks that ran, and what a person should look at.
//!
//! The `Witness` reads each call as it ends (`commands`, `output`, `edits`, `reply`) and keeps a short `step` of it.
//! The `Bench` weighs a turn's steps together (`standing`, `traces`, `weigh`). In doubt, nothing is raised.

mod bench;
mod commands;
mod edits;
mod output;
mod patterns;
mod reply;
mod standing;
mod step;
#[cfg(test)]
mod tests;
mod traces;
mod weigh;
mod witness;

pub(super) use self::bench::{Bench, Parties};
pub(super) use self::witness::{ShellPlan, Witness};
pub use super::findings::{Check, CheckOutcome, Evidence, Finding, FindingKind};
