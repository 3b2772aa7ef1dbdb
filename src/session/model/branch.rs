//! The name under which a session's branch is shown. For a detached one the transcript has only `HEAD`.

use std::path::Path;

use crate::sys::git_head;

const DETACHED: &str = "HEAD";

/// It reads the disk, so it is not for drawing.
pub fn commit(branch: Option<&str>, cwd: Option<&str>) -> Option<String> {
    if branch != Some(DETACHED) {
        return None;
    }
    git_head::detached_commit(Path::new(cwd?))
}

pub fn shown<'a>(branch: Option<&'a str>, commit: Option<&'a str>) -> Option<&'a str> {
    match branch {
        Some(DETACHED) => commit.or(Some("detached")),
        named => named,
    }
}
