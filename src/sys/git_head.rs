//! Finds a repository, and reads which commit it has checked out, from its files and without starting `git`.

use std::io::Read;
use std::path::{Path, PathBuf};

const SHORT: usize = 7;
const LONGEST_FILE: u64 = 4096;

/// The top folder of the working tree around a path.
pub fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| is_root(folder))
}

/// Git passes over a `.git` folder without a `HEAD`, such as the empty one that a sandbox leaves behind.
pub fn is_root(folder: &Path) -> bool {
    let marker = folder.join(".git");
    marker.metadata().is_ok_and(|found| found.is_file() || marker.join("HEAD").exists())
}

/// The short commit of the repository around `folder`, if its `HEAD` is detached.
pub fn detached_commit(folder: &Path) -> Option<String> {
    if !folder.is_absolute() || !folder.is_dir() {
        return None;
    }
    let marker = root_of(folder)?.join(".git");
    let head = first_line(&git_folder(marker)?.join("HEAD"))?;
    let is_commit = matches!(head.len(), 40 | 64) && head.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_commit { Some(head[..SHORT].to_owned()) } else { None }
}

/// The branch that a git folder has checked out.
pub fn branch(git_folder: &Path) -> Option<String> {
    first_line(&git_folder.join("HEAD"))?.strip_prefix("ref: refs/heads/").map(str::to_owned)
}

/// In a worktree or a submodule, `.git` is a file that names the folder.
pub fn git_folder(marker: PathBuf) -> Option<PathBuf> {
    if marker.is_dir() {
        return Some(marker);
    }
    let line = first_line(&marker)?;
    Some(marker.parent()?.join(line.strip_prefix("gitdir:")?.trim()))
}

fn first_line(path: &Path) -> Option<String> {
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return None;
    }
    let mut text = String::new();
    std::fs::File::open(path).ok()?.take(LONGEST_FILE).read_to_string(&mut text).ok()?;
    Some(text.lines().next()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_detached_head_is_read_in_a_repository_and_in_its_worktree() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        for folder in ["repo/.git/worktrees/side", "repo/src", "side"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        fs::write(root.join("repo/.git/HEAD"), "a1".repeat(20) + "\n").unwrap();
        fs::write(root.join("repo/.git/worktrees/side/HEAD"), "b2".repeat(32)).unwrap();
        fs::write(root.join("side/.git"), "gitdir: ../repo/.git/worktrees/side\n").unwrap();
        assert_eq!(detached_commit(&root.join("repo/src")).as_deref(), Some("a1a1a1a"));
        assert_eq!(detached_commit(&root.join("side")).as_deref(), Some("b2b2b2b"));
        assert_eq!(detached_commit(&root.join("repo/gone")), None);
        fs::write(root.join("repo/.git/HEAD"), "ref: refs/heads/main\n").unwrap();
        assert_eq!(detached_commit(&root.join("repo")), None);
    }
}
