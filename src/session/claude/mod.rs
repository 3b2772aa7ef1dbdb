//! Claude Code's files on disk: where they are, and what their lines say. Nothing here ever writes to one.

pub mod follow;
pub mod line;
pub mod locate;
pub mod loose;
pub mod managed;
pub mod newest;
pub mod prompt;
pub mod record;
pub mod registry;
pub mod skim;
pub mod tail;
pub mod tool;
pub mod walk;
