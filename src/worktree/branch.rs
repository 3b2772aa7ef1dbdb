//! Where the work in an agent's own worktree stands.

use std::path::{Path, PathBuf};

use super::git::Repository;
use crate::sys::git_head;
use crate::sys::paths::Paths;

/// Claude Code makes each in this folder of the project, on a branch that has the prefix and the worktree's name.
const WORKTREES: &str = "/.claude/worktrees/";
const BRANCH_PREFIX: &str = "worktree-";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// Absent where it is detached, or has been deleted.
    pub name: Option<String>,
    pub stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Uncommitted,
    Unmerged,
    Merged,
    /// Neither the worktree nor its branch is left.
    Removed,
}

impl Stage {
    pub fn words(self) -> &'static str {
        match self {
            Self::Uncommitted => "not committed",
            Self::Unmerged => "not merged",
            Self::Merged => "merged",
            Self::Removed => "removed",
        }
    }
}

/// The worktree that a file lies in, if it is one of Claude Code's.
pub fn worktree_of(path: &str) -> Option<PathBuf> {
    let (project, rest) = path.rsplit_once(WORKTREES)?;
    let (name, _) = rest.split_once('/')?;
    Some(format!("{project}{WORKTREES}{name}").into())
}

/// `project` is the repository that it would be merged into.
pub fn of(worktree: &Path, project: &Repository, paths: &Paths) -> anyhow::Result<Branch> {
    let (name, tip, is_dirty) = if git_head::is_root(worktree) {
        let own = Repository::open(worktree, paths)?;
        let status = own.status(None)?;
        (git_head::branch(&own.git_folder), status.head, !status.paths.is_empty())
    } else {
        let name = format!("{BRANCH_PREFIX}{}", worktree.file_name().unwrap_or_default().display());
        let tip = project.tip_of(&name);
        (tip.is_some().then_some(name), tip, false)
    };
    let stage = match tip {
        _ if is_dirty => Stage::Uncommitted,
        None => Stage::Removed,
        Some(tip) if project.has_merged(&tip)? => Stage::Merged,
        Some(_) => Stage::Unmerged,
    };
    Ok(Branch { name, stage })
}
