//! Reads a session's files.
//!
//! `SessionReader` keeps a fold up with them, and holds no text. The rest goes back to the disk for one thing at a time:
//! the `body` of a turn, a file's `diff`, a turn's `timeline`, or the `context_parts` that fill the window.

pub mod body;
mod bulk;
mod call_change;
pub mod checkpoints;
pub mod context_parts;
pub mod diff;
pub(super) mod reader;
mod skipped;
#[cfg(test)]
mod tests;
pub mod timeline;
pub mod turn_events;
pub mod unified;

use std::path::Path;

use super::turns::branch::DETACHED;
use crate::sys::git_head;

/// What a detached branch is at now.
pub fn detached_commit(branch: Option<&str>, cwd: Option<&str>) -> Option<String> {
    if branch != Some(DETACHED) {
        return None;
    }
    git_head::detached_commit(Path::new(cwd?))
}
