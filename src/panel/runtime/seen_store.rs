//! Keeps how far each session has been seen, in one small file for each.

use std::path::PathBuf;

use crate::panel::state::bookmark::Seen;
use crate::sys::paths::Paths;

fn file_of(paths: &Paths, session_id: &str) -> PathBuf {
    paths.seen().join(format!("{}.json", session_id.replace('/', "_")))
}

/// A file that cannot be read only means that nothing is marked as new.
pub fn load(paths: &Paths, session_id: &str) -> Option<Seen> {
    serde_json::from_slice(&std::fs::read(file_of(paths, session_id)).ok()?).ok()
}

/// It is not forced to disk: a key must not wait for that, and little is lost with it.
pub fn save(paths: &Paths, session_id: &str, seen: Seen) -> std::io::Result<()> {
    crate::sys::paths::create_private_dir(&paths.seen())?;
    std::fs::write(file_of(paths, session_id), serde_json::to_vec(&seen)?)
}
