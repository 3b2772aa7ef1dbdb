//! Knows where the rules came from and how those files stood, so that they are compiled anew only after a change.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::rules::{self, RuleSet};
use crate::sys::paths::{Paths, children};

/// A file system's clock may tick this slowly, and two writes within one tick leave the same stamp.
const COARSEST_TICK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct RuleFiles {
    folders: Vec<PathBuf>,
    /// The folders that rules are links into.
    linked_folders: Vec<PathBuf>,
    stamps: Stamps,
    /// A file was so new that its stamp may hide a later write.
    is_unsettled: bool,
}

/// Without a stamp for a link that leads nowhere.
type Stamps = BTreeMap<PathBuf, Option<Stamp>>;

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    mode: u32,
    modified: SystemTime,
    /// In seconds. Unlike `modified`, no program can set it back.
    changed: i64,
}

impl RuleFiles {
    pub fn load(&mut self, paths: &Paths, project: &Path) -> RuleSet {
        self.folders = rules::folders(paths, project);
        // Stamped first, so that a write during the reading counts as a change.
        self.stamps = stamps_in(&self.folders);
        self.is_unsettled = self.stamps.values().flatten().any(Stamp::is_fresh);
        let set = RuleSet::load(paths, project);
        self.linked_folders = set.rules.iter().filter_map(|rule| folder_behind(&rule.path)).collect();
        set
    }

    pub fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().chain(&self.linked_folders)
    }

    pub fn have_changed(&self) -> bool {
        self.is_unsettled || stamps_in(&self.folders) != self.stamps
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self {
            inode: file.ino(),
            length: file.len(),
            mode: file.mode(),
            modified: file.modified().ok()?,
            changed: file.ctime(),
        })
    }

    fn is_fresh(&self) -> bool {
        self.modified.elapsed().is_ok_and(|age| age < COARSEST_TICK)
    }
}

fn stamps_in(folders: &[PathBuf]) -> Stamps {
    let single_files = folders.iter().filter(|path| path.is_file()).cloned();
    let files = folders.iter().flat_map(|folder| children(folder)).chain(single_files);
    files.map(|path| (path.clone(), Stamp::of(&path))).collect()
}

fn folder_behind(link: &Path) -> Option<PathBuf> {
    if !link.is_symlink() {
        return None;
    }
    Some(link.canonicalize().ok()?.parent()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_changed_added_or_removed_file_calls_for_compiling() {
        let folder = tempfile::tempdir().unwrap();
        let folders = vec![folder.path().to_owned()];
        let as_now = || RuleFiles { folders: folders.clone(), stamps: stamps_in(&folders), ..RuleFiles::default() };
        let rule = folder.path().join("rule.md");
        for content in [Some("one"), Some("longer"), None] {
            let files = as_now();
            assert!(!files.have_changed());
            match content {
                Some(content) => std::fs::write(&rule, content).unwrap(),
                None => std::fs::remove_file(&rule).unwrap(),
            }
            assert!(files.have_changed(), "{content:?}");
        }
    }
}
