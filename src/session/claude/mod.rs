//! Claude Code's files on disk: where they are, and what their lines say. Nothing here ever writes to one.

mod calls;
pub mod events;
pub mod follow;
pub mod glance;
pub(super) mod line;
pub mod listing;
pub mod locate;
mod loose;
pub mod managed;
pub mod newest;
mod outcomes;
pub mod prompt;
pub(super) mod record;
pub mod registry;
pub mod settings;
mod skim;
pub mod tail;
#[cfg(test)]
mod tests;
pub mod thinking;
pub mod tool;
pub mod walk;
