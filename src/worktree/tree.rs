//! One working tree, and what has changed in it since it was last scanned.
//!
//! Git says which files differ from `HEAD`. Only those are read, and they stay in memory, so that uncommitted work can
//! come back. What any other file held is asked of git once it has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use anyhow::ensure;

use super::git::{Repository, Status};
use super::reflog::{self, Entry};
use super::version::{CLOCK_TICK, FileKind, Sighting};
use crate::sys::clock::{self, Millis};
use crate::sys::git_head;

/// Of uncommitted files that no call has changed, this many bytes are held.
const HELD: u64 = 32 << 20;
/// One scan reads this many bytes of what a call wrote, and as many of what was there before.
const READ_AT_ONCE: u64 = 64 << 20;
const MOST_PATHS: usize = 100_000;
/// A scan reads no more contents after this long.
const READING_TIME: Millis = 1_500;

pub struct Tree {
    pub repository: Repository,
    last: Option<Snapshot>,
    /// Submodules, and other repositories that lie in it.
    pub inner: Vec<PathBuf>,
}

#[derive(Default)]
struct Snapshot {
    began: Millis,
    head: Option<String>,
    /// By the path from the root.
    differing: HashMap<String, Sighting>,
    reflog_length: u64,
    stash_length: u64,
    is_merging: bool,
}

#[derive(Default)]
pub struct Scan {
    pub changes: Vec<Found>,
    /// What git calls the last move of `HEAD`.
    pub head_move: Option<String>,
    /// The commit that the files were compared with before.
    pub old_head: Option<String>,
    pub unnamed: usize,
}

pub struct Found {
    /// Absolute.
    pub path: String,
    pub before: Sighting,
    pub after: Sighting,
    /// Its old contents were in no commit, and went into no commit or stash.
    pub was_unsaved: bool,
    pub is_reset: bool,
}

/// What the reflog says of one path.
#[derive(Default)]
struct Passage<'a> {
    /// The commit that the last move brought it from.
    moved_to: Option<&'a str>,
    committed_in: Option<&'a str>,
    ends_in_move: bool,
}

impl Tree {
    pub fn new(repository: Repository) -> Self {
        Self { repository, last: None, inner: Vec::new() }
    }

    pub fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        path.strip_prefix(self.repository.root.to_str()?)?.strip_prefix('/')
    }

    /// Takes a change as known, so that no scan reports it.
    pub fn absorb(&mut self, path: &str, sighting: Sighting) {
        if let (Some(path), Some(last)) = (self.relative(path), &mut self.last) {
            last.differing.insert(path.to_owned(), sighting);
        }
    }

    /// The bytes of this file are in the store now.
    pub fn release(&mut self, path: &str) {
        if let Some(held) = self.relative(path).and_then(|path| self.last.as_mut()?.differing.get_mut(path)) {
            held.bytes = None;
        }
    }

    /// Without `reports`, it only catches up. `claimed` says what a file held before an edit tool began on it.
    pub fn scan(&mut self, reports: bool, claimed: impl Fn() -> HashMap<String, Sighting>) -> anyhow::Result<Scan> {
        // After a failure, nothing is known of what happens before the next scan.
        let old = self.last.take();
        let mut new = self.snapshot();
        let status = self.repository.status(old.as_ref().and_then(|old| old.head.as_deref()))?;
        ensure!(status.paths.len() <= MOST_PATHS, "more than {MOST_PATHS} files are uncommitted and not ignored");
        new.head.clone_from(&status.head);
        self.find_inner(&status);
        let reports = reports && old.is_some();
        let old = old.unwrap_or_default();
        let entries = if reports { self.entries_since(&old, &new) } else { Vec::new() };
        let passages = self.passages(&entries)?;

        let listed: Vec<&str> = status.paths.iter().map(String::as_str).filter(|path| !path.ends_with('/')).collect();
        let committed = passages.iter().filter(|(_, passage)| passage.committed_in.is_some()).map(|(path, _)| &**path);
        let known = old.differing.keys().map(String::as_str).filter(|_| reports);
        let mut seen = self.read(listed.iter().copied().chain(known).chain(committed), &old, reports);
        let mut is_listed: HashSet<&str> = listed.into_iter().collect();
        let claims = claimed();
        for (path, before) in claims.iter().filter_map(|(path, before)| Some((self.relative(path)?, before))) {
            if let Some(sighting) = seen.get_mut(path) {
                *sighting = before.clone();
                is_listed.insert(path);
            }
        }

        let mut scan = Scan { old_head: old.head.clone(), unnamed: status.unnamed, ..Scan::default() };
        let has_begun_merge = new.is_merging && !old.is_merging;
        if reports && has_begun_merge {
            scan.head_move = Some("merge, not committed yet".to_owned());
        } else if reports {
            scan.head_move = entries.iter().rfind(|entry| !entry.is_commit()).map(|entry| entry.words.clone());
            scan.changes = self.compare(&old, &new, &seen, &passages, &is_listed)?;
        }
        new.differing = seen.into_iter().filter(|(path, _)| is_listed.contains(&**path)).collect();
        self.last = Some(new);
        Ok(scan)
    }

    fn snapshot(&self) -> Snapshot {
        let Repository { git_folder, common_folder, .. } = &self.repository;
        Snapshot {
            began: clock::now(),
            reflog_length: reflog::length(&git_folder.join("logs/HEAD")),
            stash_length: reflog::length(&common_folder.join("logs/refs/stash")),
            is_merging: git_folder.join("MERGE_HEAD").exists(),
            ..Snapshot::default()
        }
    }

    fn find_inner(&mut self, status: &Status) {
        // An agent's worktree is scanned for that agent's calls.
        let nested = status.paths.iter().filter(|path| !path.contains(".claude/worktrees/"));
        let nested = nested.filter_map(|path| Some(self.repository.root.join(path.strip_suffix('/')?)));
        self.inner = nested.chain(self.repository.submodules()).filter(|root| git_head::is_root(root)).collect();
    }

    fn entries_since(&self, old: &Snapshot, new: &Snapshot) -> Vec<Entry> {
        let mut entries = reflog::since(&self.repository.git_folder.join("logs/HEAD"), old.reflog_length);
        // A rebase leaves an entry for each of its commits.
        entries.dedup_by(|later, earlier| {
            let is_one_move = !later.is_commit() && !earlier.is_commit();
            if is_one_move {
                std::mem::swap(&mut earlier.new, &mut later.new);
                std::mem::swap(&mut earlier.words, &mut later.words);
            }
            is_one_move
        });
        if let Some(head) = new.head.clone().filter(|_| entries.is_empty() && old.head != new.head) {
            entries.push(Entry { old: old.head.clone(), new: head, time: new.began, words: "HEAD moved".to_owned() });
        }
        entries
    }

    fn passages<'a>(&self, entries: &'a [Entry]) -> anyhow::Result<HashMap<String, Passage<'a>>> {
        let mut passages: HashMap<String, Passage<'a>> = HashMap::new();
        for entry in entries {
            for path in self.repository.paths_between(entry.old.as_deref(), &entry.new)? {
                let passage = passages.entry(path).or_default();
                passage.ends_in_move = !entry.is_commit();
                if entry.is_commit() {
                    passage.committed_in = Some(&entry.new);
                } else if passage.committed_in.is_none() {
                    passage.moved_to = Some(&entry.new);
                }
            }
        }
        Ok(passages)
    }

    fn read<'a>(
        &self,
        paths: impl Iterator<Item = &'a str>,
        old: &Snapshot,
        reports: bool,
    ) -> BTreeMap<String, Sighting> {
        let held: u64 = old.differing.values().map(Sighting::size).sum();
        let mut room = if reports { READ_AT_ONCE } else { HELD.saturating_sub(held) };
        let until = clock::now() + READING_TIME;
        let mut seen = BTreeMap::new();
        for path in paths {
            if clock::now() > until {
                room = 0;
            }
            if !seen.contains_key(path) {
                let sighting =
                    Sighting::take_within(&self.repository.absolute(path), old.differing.get(path), &mut room);
                seen.insert(path.to_owned(), sighting);
            }
        }
        seen
    }

    fn compare(
        &self,
        old: &Snapshot,
        new: &Snapshot,
        seen: &BTreeMap<String, Sighting>,
        passages: &HashMap<String, Passage<'_>>,
        is_listed: &HashSet<&str>,
    ) -> anyhow::Result<Vec<Found>> {
        let no_passage = Passage::default();
        let passage_of = |path: &str| passages.get(path).unwrap_or(&no_passage);
        // A file that a checkout brought is compared with that, and one that a checkout took away with its last commit.
        let base_of = |path: &str| passage_of(path).moved_to.or(old.head.as_deref());
        let end_of = |path: &str| passage_of(path).committed_in.filter(|_| passage_of(path).ends_in_move);
        let were_clean = seen.keys().filter(|path| !old.differing.contains_key(*path));
        let mut bases = self.fetch(were_clean.filter_map(|path| Some((base_of(path)?, &**path))))?;
        let mut ends = self.fetch(seen.keys().filter_map(|path| Some((end_of(path)?, &**path))))?;
        self.respell(&mut bases, seen, old)?;

        let has_stashed = new.stash_length > old.stash_length;
        let mut changes = Vec::new();
        for (path, now) in seen {
            let passage = passage_of(path);
            let was_dirty = old.differing.contains_key(path);
            let before = old.differing.get(path).cloned().or_else(|| bases.remove(path)).unwrap_or_default();
            let after = if end_of(path).is_some() { ends.remove(path).unwrap_or_default() } else { now.clone() };
            let is_clean = !is_listed.contains(&**path) && passage.committed_in.is_none();
            // Such as by `pull --autostash`: git has carried the uncommitted lines along.
            let is_carried = was_dirty && passage.moved_to.is_some() && !is_clean;
            if before.version != after.version && !is_carried {
                let was_unsaved = was_dirty && !has_stashed && passage.committed_in.is_none();
                let is_reset = is_clean && after.version.is_some();
                changes.push(Found { path: self.repository.absolute(path), before, after, was_unsaved, is_reset });
            }
        }
        doubt_old_newcomers(&mut changes, old.began);
        Ok(changes)
    }

    /// Files by their commit and their path.
    fn fetch<'a>(&self, wanted: impl Iterator<Item = (&'a str, &'a str)>) -> anyhow::Result<HashMap<String, Sighting>> {
        let mut by_commit: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (commit, path) in wanted {
            by_commit.entry(commit).or_default().push(path);
        }
        let mut room = READ_AT_ONCE;
        let mut files = HashMap::new();
        for (commit, paths) in by_commit {
            files.extend(self.repository.files_at(commit, &paths, &mut room)?);
        }
        Ok(files)
    }

    /// A file can count as clean although its line ends or its mode are not those of a checkout.
    fn respell(
        &self,
        bases: &mut HashMap<String, Sighting>,
        seen: &BTreeMap<String, Sighting>,
        old: &Snapshot,
    ) -> anyhow::Result<()> {
        let has_returns = |file: &Sighting| Some(memchr::memmem::find(file.bytes.as_ref()?, b"\r\n").is_some());
        let differs =
            |path: &&String| has_returns(&bases[*path]).zip(has_returns(&seen[*path])).is_some_and(|(a, b)| a != b);
        let doubtful: BTreeSet<String> =
            bases.keys().filter(|path| seen.contains_key(*path)).filter(differs).cloned().collect();
        if let Some(head) = &old.head {
            let paths: Vec<&str> = doubtful.iter().map(String::as_str).collect();
            for (path, length) in self.repository.lengths_in_index(head, &paths)? {
                if let Some(base) = bases.get_mut(&path)
                    && let (Some(version), Some(bytes)) = (base.version, &base.bytes)
                    && let other = with_other_line_ends(bytes)
                    && other.len() == length
                {
                    *base = Sighting::of_bytes(version.kind, other.into());
                }
            }
        }
        for (path, base) in bases.iter_mut().filter(|_| !self.repository.trusts_modes()) {
            if let (Some(version), Some(now)) = (&mut base.version, seen.get(path).and_then(|now| now.version))
                && ![version.kind, now.kind].contains(&FileKind::Link)
            {
                version.kind = now.kind;
            }
        }
        Ok(())
    }
}

fn with_other_line_ends(bytes: &[u8]) -> Vec<u8> {
    let mut other = Vec::new();
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line {
            [text @ .., b'\r', b'\n'] => other.extend([text, b"\n"].concat()),
            [text @ .., b'\n'] => other.extend([text, b"\r\n"].concat()),
            text => other.extend(text),
        }
    }
    other
}

/// A file that is new to git may be an old one that was ignored or lay elsewhere. An undo must never delete that.
fn doubt_old_newcomers(changes: &mut Vec<Found>, last_scan: Millis) {
    let is_old = |time: Millis| time < last_scan - CLOCK_TICK;
    let is_newcomer = |found: &Found| found.before.version.is_none() && found.after.born.is_some_and(is_old);
    if changes.iter().any(|found| found.path.ends_with("/.gitignore")) {
        changes.retain(|found| found.before.version.is_some() || !is_old(found.after.changed));
    }
    let name = |found: &Found| found.path.rsplit('/').next().unwrap_or_default().to_owned();
    let gone: Vec<&Found> = changes.iter().filter(|found| found.after.version.is_none()).collect();
    let contents: HashSet<_> = gone.iter().filter_map(|found| Some(found.before.version?.content)).collect();
    let names: HashSet<String> = gone.iter().map(|found| name(found)).collect();
    let is_one_move = gone.len() == 1 && changes.iter().filter(|found| is_newcomer(found)).count() == 1;
    for found in changes.iter_mut().filter(|found| is_newcomer(found)) {
        let has_same_content = found.after.version.is_some_and(|after| contents.contains(&after.content));
        if !is_one_move && !has_same_content && !names.contains(&name(found)) {
            found.before = Sighting::of_unknown(FileKind::Plain, &found.path);
        }
    }
}
