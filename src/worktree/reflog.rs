//! Git's own account of why `HEAD` is where it is. It tells a commit from a checkout.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::sys::clock::{Millis, SECOND};
use crate::sys::git_head;

/// Room for a rebase of some thousand commits.
const LONGEST_READ: u64 = 1 << 20;
/// A checkout's entry is written within this time of its files.
const CHECKOUT_TAKES: Millis = 3 * SECOND;

pub struct Entry {
    /// Absent for the first commit.
    pub old: Option<String>,
    pub new: String,
    pub time: Millis,
    pub words: String,
}

impl Entry {
    fn of_line(line: &str) -> Option<Self> {
        let (facts, words) = line.split_once('\t').unwrap_or((line, ""));
        let [old, new, .., seconds, _zone] = facts.split(' ').collect::<Vec<_>>()[..] else { return None };
        // They become git's arguments.
        if !old.bytes().chain(new.bytes()).all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let old = Some(old.to_owned()).filter(|old| old.bytes().any(|digit| digit != b'0'));
        let time = seconds.parse::<Millis>().ok()?.checked_mul(SECOND)?;
        let entry = Self { old, new: new.to_owned(), time, words: words.to_owned() };
        (entry.old.as_ref() != Some(&entry.new) && new.bytes().any(|digit| digit != b'0')).then_some(entry)
    }

    /// It stored files as they were, and brought none from elsewhere.
    pub fn is_commit(&self) -> bool {
        self.words.starts_with("commit") && !self.words.starts_with("commit (merge)")
    }
}

pub fn length(file: &Path) -> u64 {
    file.metadata().ok().filter(|facts| facts.is_file()).map_or(0, |facts| facts.len())
}

/// The entries from this offset on in which `HEAD` went to another commit.
pub fn since(file: &Path, offset: u64) -> Vec<Entry> {
    let end = length(file);
    let mut bytes = Vec::new();
    if end > offset
        && let Ok(mut file) = std::fs::File::open(file)
        && file.seek(SeekFrom::Start(offset.max(end.saturating_sub(LONGEST_READ)))).is_ok()
    {
        let _ = file.take(LONGEST_READ).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).lines().filter_map(Entry::of_line).collect()
}

/// Whether a checkout or the like happened in this working tree at about this time.
pub fn has_moved_at(root: &Path, time: Millis) -> bool {
    let Some(file) = git_head::git_folder(root.join(".git")).map(|folder| folder.join("logs/HEAD")) else {
        return false;
    };
    let recent = since(&file, length(&file).saturating_sub(8 << 10));
    recent.iter().any(|entry| !entry.is_commit() && (time - SECOND..time + CHECKOUT_TAKES).contains(&entry.time))
}
