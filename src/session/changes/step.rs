//! What one checkpoint says of one file.

use std::sync::Arc;

use super::patch::Patch;
use super::pieces::Pieces;
use crate::worktree::{Cause, Checkpoint, Version};

/// From one version of a file to the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// Without its files.
    pub checkpoint: Arc<Checkpoint>,
    pub before: Option<Version>,
    pub after: Option<Version>,
    pub is_reset: bool,
    pub is_wipe: bool,
    /// The contents of both versions are in the store.
    pub is_kept: bool,
    /// In lines. What is binary, or not kept, counts as one.
    pub(in crate::session) old_length: usize,
    pub(in crate::session) patch: Arc<Patch>,
}

impl Step {
    /// Its patch has its text.
    pub(in crate::session) fn between(checkpoint: &Arc<Checkpoint>, old: &Pieces, new: &Pieces) -> Self {
        Self {
            checkpoint: checkpoint.clone(),
            before: old.version,
            after: new.version,
            is_reset: false,
            is_wipe: false,
            is_kept: old.is_kept() && new.is_kept(),
            old_length: old.len(),
            patch: Arc::new(Patch::of_versions(old, new)),
        }
    }

    pub fn cause(&self) -> Cause {
        self.checkpoint.cause
    }
}
