//! A project's files at one moment, to tell later whether they are the same. A commit or a `touch` changes nothing here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::version::Sighting;
use crate::sys::clock::Millis;

const MOST_FILES: usize = 200_000;
/// In bytes. Past it, a file is known by its size and its time.
const READ_AT_ONCE: u64 = 32 << 20;
/// Besides what git ignores: tools' own folders, and what editors leave about.
const PASSED_OVER: [&str; 7] =
    [".git", ".claude", "node_modules", "__pycache__", ".pytest_cache", ".idea", ".DS_Store"];
const PASSED_OVER_ENDINGS: [&str; 3] = [".swp", ".swx", "~"];

#[derive(Clone, Default)]
pub struct Snapshot {
    files: HashMap<String, Sighting>,
    /// The shallowest first.
    pub folders: Vec<PathBuf>,
}

impl Snapshot {
    /// Files that are as in `earlier` are not read again.
    pub fn take(root: &Path, earlier: Option<&Self>) -> Self {
        let counts = |entry: &ignore::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !PASSED_OVER.contains(&&*name) && !PASSED_OVER_ENDINGS.iter().any(|ending| name.ends_with(ending))
        };
        let walk = ignore::WalkBuilder::new(root).hidden(false).require_git(false).filter_entry(counts).build();
        let mut snapshot = Self::default();
        let mut room = READ_AT_ONCE;
        for entry in walk.flatten().take(MOST_FILES) {
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                snapshot.folders.push(entry.into_path());
            } else if let Some(path) = entry.path().to_str() {
                let known = earlier.and_then(|earlier| earlier.files.get(path));
                snapshot.files.insert(path.to_owned(), Sighting::take_within(path, known, &mut room).without_bytes());
            }
        }
        snapshot.folders.sort_by_key(|folder| folder.components().count());
        snapshot
    }

    /// The files that differ from `earlier`, each with when it changed.
    pub fn changes_since(&self, earlier: &Self) -> Vec<(String, Millis)> {
        let differs =
            |path: &String, now: &Sighting| earlier.files.get(path).is_none_or(|old| old.version != now.version);
        let changed =
            self.files.iter().filter(|(path, now)| differs(path, now)).map(|(path, now)| (path.clone(), now.changed));
        let gone = earlier.files.keys().filter(|path| !self.files.contains_key(*path));
        let mut changes: Vec<_> =
            changed.chain(gone.map(|path| (path.clone(), Sighting::take(path).changed))).collect();
        changes.sort();
        changes
    }
}
