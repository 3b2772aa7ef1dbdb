//! Reviewed marks. Each is on a file's content, so it holds for as long as the file is the same.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::api::store::{Record, Store};
use crate::sys::clock::Millis;
use crate::sys::paths::Paths;
use crate::worktree::{self, Sighting, Version};

/// Its key is the file's absolute path.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// Absent where there was no file.
    pub version: Option<Version>,
    pub time: Millis,
}

impl Record for Mark {
    const KIND: &'static str = "reviewed";
}

impl Mark {
    pub fn all(paths: &Paths, session_id: &str) -> anyhow::Result<HashMap<String, Self>> {
        let rows = Store::of(paths).read(Some(session_id))?;
        Ok(rows.readable.into_iter().map(|row| (row.key, row.value)).collect())
    }

    /// The content is kept with the checkpoints, to show later what is new.
    pub fn set(self, paths: &Paths, session_id: &str, path: &str, keeps_content: bool) -> anyhow::Result<()> {
        let now = Sighting::take(path);
        if let Some(bytes) = now.bytes.filter(|_| keeps_content && now.version == self.version) {
            worktree::Store::create(&worktree::Store::folder(paths, session_id))?.keep(&bytes)?;
        }
        Ok(Store::of(paths).change(|change| change.put(session_id, path, &self))?)
    }

    pub fn clear(paths: &Paths, session_id: &str, path: &str) -> anyhow::Result<()> {
        Ok(Store::of(paths).change(|change| change.remove::<Self>(session_id, path))?)
    }
}
