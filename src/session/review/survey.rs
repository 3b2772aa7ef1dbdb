//! Where each changed file stands: read or not, and committed or not.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::marks::Mark;
use crate::session::Session;
use crate::session::changes::{ChangedFile, FileStatus, Scope};
use crate::sys::git_head;
use crate::sys::paths::Paths;
use crate::worktree::branch::{self, Branch};
use crate::worktree::git::Repository;
use crate::worktree::{Sighting, Version, real_path};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FileState {
    /// On disk now.
    pub version: Option<Version>,
    pub mark: Option<Mark>,
    /// It is as `HEAD` has it, and a commit since the session began has changed it.
    pub is_committed: bool,
    /// It was not deleted by the session, and is not there: it is on another machine, or its worktree has gone.
    pub is_missing: bool,
}

impl FileState {
    pub fn is_reviewed(self) -> bool {
        self.mark.is_some_and(|mark| mark.version == self.version)
    }

    /// The mark that the file has moved on from.
    pub fn outdated_mark(self) -> Option<Mark> {
        self.mark.filter(|mark| mark.version != self.version && !self.is_committed)
    }

    pub fn is_waiting(self) -> bool {
        !self.is_reviewed() && !self.is_committed && !self.is_missing
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    /// By absolute path.
    pub files: HashMap<Arc<str>, FileState>,
    /// By the worktree's folder.
    pub branches: BTreeMap<PathBuf, Branch>,
    /// Why marks or commits may be missing.
    pub trouble: Option<String>,
}

impl Review {
    pub fn of(&self, file: &ChangedFile) -> FileState {
        self.files.get(&file.absolute).copied().unwrap_or_default()
    }

    pub fn waiting(&self) -> usize {
        self.files.values().filter(|file| file.is_waiting()).count()
    }

    /// That of the worktree in which these files lie.
    pub fn branch_of(&self, files: &[Arc<ChangedFile>]) -> Option<&Branch> {
        if self.branches.is_empty() {
            return None;
        }
        files.iter().find_map(|file| self.branches.get(&branch::worktree_of(&file.absolute)?))
    }
}

/// It remembers what it has read, so a second look reads only the files that have changed.
pub struct Surveyor {
    paths: Paths,
    sightings: HashMap<Arc<str>, Sighting>,
    /// `None` for one that git refuses.
    repositories: HashMap<PathBuf, Option<Repository>>,
    asked: Option<SystemTime>,
    committed: HashSet<Arc<str>>,
    branches: BTreeMap<PathBuf, Branch>,
}

impl Surveyor {
    pub fn new(paths: &Paths) -> Self {
        let (sightings, repositories, committed, branches) = Default::default();
        Self { paths: paths.clone(), sightings, repositories, asked: None, committed, branches }
    }

    /// Git is asked only if a file has changed, or `has_git_changed`.
    pub fn look(&mut self, session: &Session, has_git_changed: bool) -> Review {
        let files = session.changes.files(Scope::Session);
        let earlier = std::mem::take(&mut self.sightings);
        let mut has_changed = has_git_changed;
        for file in files {
            let before = earlier.get(&file.absolute);
            let now = Sighting::take_within(&file.absolute, before, &mut { u64::MAX }).without_bytes();
            has_changed |= before.is_none_or(|before| before.version != now.version);
            self.sightings.insert(file.absolute.clone(), now);
        }
        let asked = if has_changed { self.ask_git(session) } else { Ok(()) };
        let marks = Mark::all(&self.paths, &session.id);
        let state = |file: &Arc<ChangedFile>| {
            let version = self.sightings[&file.absolute].version;
            let is_in_place = || Path::new(&*file.absolute).parent().is_some_and(Path::exists);
            let state = FileState {
                version,
                mark: marks.as_ref().ok().and_then(|marks| marks.get(&*file.absolute).copied()),
                is_committed: self.committed.contains(&file.absolute),
                is_missing: version.is_none()
                    && (file.status != FileStatus::Deleted || !file.is_exact() && !is_in_place()),
            };
            (file.absolute.clone(), state)
        };
        let files = files.iter().map(state).collect();
        let trouble = marks.err().or(asked.err()).map(|error| format!("{error:#}"));
        Review { files, branches: self.branches.clone(), trouble }
    }

    /// Where a commit or a merge leaves a trace.
    pub fn git_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.repositories.values().flatten().map(|repository| repository.git_folder.clone())
    }

    /// For where a watch cannot be trusted: whether a git folder has changed since git was last asked.
    pub fn has_git_moved(&self) -> bool {
        let modified = |folder: PathBuf| folder.metadata().and_then(|facts| facts.modified()).ok();
        self.git_folders().any(|folder| modified(folder) >= self.asked)
    }

    pub fn concerns(&self, path: &Path) -> bool {
        path.to_str().is_some_and(|path| self.sightings.contains_key(path)) || path.is_dir()
    }

    fn ask_git(&mut self, session: &Session) -> anyhow::Result<()> {
        let files = session.changes.files(Scope::Session);
        let began = session.turns.iter().find_map(|turn| turn.work.started).unwrap_or(0);
        self.asked = Some(SystemTime::now());
        self.committed.clear();
        for (root, files) in by_repository(files) {
            let Some(repository) = open(&mut self.repositories, &root, &self.paths) else { continue };
            let names: Vec<&str> = files.iter().filter_map(|(_, real)| repository.relative(real)).collect();
            let uncommitted = repository.uncommitted(&names)?;
            if names.iter().all(|name| uncommitted.contains_key(*name)) {
                continue;
            }
            let in_commits = repository.committed_since(began)?;
            let is_committed = |name: &str| in_commits.contains(name) && !uncommitted.contains_key(name);
            let committed = files.iter().filter(|(_, real)| repository.relative(real).is_some_and(is_committed));
            self.committed.extend(committed.map(|(file, _)| file.absolute.clone()));
        }
        let worktrees: BTreeSet<PathBuf> =
            files.iter().filter_map(|file| branch::worktree_of(&file.absolute)).collect();
        self.branches.clear();
        for worktree in worktrees {
            let real = real_path(&worktree);
            let root = real.parent().and_then(git_head::root_of);
            if let Some(project) = root.and_then(|root| open(&mut self.repositories, root, &self.paths)) {
                self.branches.insert(worktree, branch::of(&real, project, &self.paths)?);
            }
        }
        Ok(())
    }
}

fn open<'a>(known: &'a mut HashMap<PathBuf, Option<Repository>>, root: &Path, paths: &Paths) -> Option<&'a Repository> {
    known.entry(root.to_owned()).or_insert_with(|| Repository::open(root, paths).ok()).as_ref()
}

/// The files under each repository's root, each with its path without links among its folders.
pub(super) fn by_repository(files: &[Arc<ChangedFile>]) -> BTreeMap<PathBuf, Vec<(&ChangedFile, PathBuf)>> {
    let mut all: BTreeMap<PathBuf, Vec<_>> = BTreeMap::new();
    for file in files {
        let path = Path::new(&*file.absolute);
        let Some((folder, name)) = path.parent().zip(path.file_name()).filter(|_| path.is_absolute()) else { continue };
        let folder = real_path(folder);
        if let Some(root) = git_head::root_of(&folder) {
            all.entry(root.to_owned()).or_default().push((&**file, folder.join(name)));
        }
    }
    all
}
