//! What a turn's calls show about its work, with no model: the checks that ran, and what a person should look at.

mod found;

pub use self::found::{Check, CheckOutcome, Evidence, Finding, FindingKind};
