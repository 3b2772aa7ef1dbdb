//! Makes the Git worktree for `auto codex --worktree`, which Codex does only when it is attached to no server.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use crate::sys::paths;

/// Checks out `HEAD`, detached, in a new folder under `parent`. Returns the place in it that matches `folder`.
pub fn create(folder: &Path, parent: &Path) -> anyhow::Result<PathBuf> {
    let repository = git(folder, &["rev-parse".as_ref(), "--show-toplevel".as_ref()])?;
    let within = git(folder, &["rev-parse".as_ref(), "--show-prefix".as_ref()])?;
    let id = uuid::Uuid::new_v4().simple().to_string();
    let worktree = parent.join(&id[..8]).join(repository.file_name().unwrap_or("repository".as_ref()));
    paths::create_private_dir(parent)?;
    git(folder, &["worktree".as_ref(), "add".as_ref(), "--detach".as_ref(), worktree.as_os_str(), "HEAD".as_ref()])?;
    let place = worktree.join(within);
    // The folder may hold nothing that is committed.
    std::fs::create_dir_all(&place)?;
    Ok(place.canonicalize()?)
}

/// Returns the path that it prints.
fn git(folder: &Path, args: &[&OsStr]) -> anyhow::Result<PathBuf> {
    let mut git = Command::new("git");
    // The person has not yet been asked whether they trust this repository.
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    let output = git.args(args).current_dir(folder).output().context("`--worktree` needs git")?;
    ensure!(output.status.success(), "cannot make a worktree: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(OsStr::from_bytes(output.stdout.trim_ascii_end()).into())
}
