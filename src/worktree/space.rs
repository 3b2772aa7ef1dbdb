//! Keeps all sessions' checkpoints within their cap, and clears what ended processes left.

use std::path::{Path, PathBuf};

use super::neighbours::is_in_use;
use super::store::Store;
use crate::sys::paths::{Paths, children};

fn size(folder: &Path) -> u64 {
    Store::file(folder).metadata().map_or(0, |facts| facts.len())
}

/// The session that was written to longest ago gives way first: its contents, and then the rest. Returns whether `own`
/// lost anything.
pub fn keep_within(paths: &Paths, cap: u64, own: &Path) -> anyhow::Result<bool> {
    let mut folders: Vec<PathBuf> = children(&paths.checkpoints()).collect();
    let mut total: u64 = folders.iter().map(|folder| size(folder)).sum();
    folders.sort_by_cached_key(|folder| Store::file(folder).metadata().and_then(|facts| facts.modified()).ok());
    let mut has_lost = false;
    for folder in folders.iter().filter(|folder| !super::restore::is_unfinished(folder)) {
        while total > cap && size(folder) > 0 {
            let before = size(folder);
            let has_shed = Store::open(folder).ok().flatten().is_some_and(|mut store| store.shed().unwrap_or(false));
            if !has_shed {
                std::fs::remove_file(Store::file(folder))?;
            }
            total = (total + size(folder)).saturating_sub(before);
            has_lost |= folder == own;
        }
    }
    Ok(has_lost)
}

pub fn clear_scratch(paths: &Paths) {
    let is_stale = |folder: &PathBuf| {
        let age = folder.metadata().and_then(|facts| facts.modified()).ok().and_then(|time| time.elapsed().ok());
        // A command of another session may still run that overlapped one of these calls.
        !is_in_use(folder) && age.is_some_and(|age| age.as_secs() > 3_600)
    };
    for folder in paths.scratch().parent().into_iter().flat_map(children).filter(is_stale) {
        let _ = std::fs::remove_dir_all(folder);
    }
}
