//! Keeps a fold up with a session's files: the transcript, and its subagents' in every layout.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bulk::{self, Input};
use super::checkpoints::Checkpoints;
use super::skipped::Skipped;
use crate::session::changes::{Gap, Scope};
use crate::session::claude::tail::{Line, Tail};
use crate::session::claude::{events, locate};
use crate::session::fold::finder::{Finder, Match, Query};
use crate::session::fold::{Fold, Places};
use crate::session::target;
use crate::session::turns::summary::{Part, ResponseFacts, Session, Source};
use crate::session::turns::thread::MAIN;
use crate::sys::clock::Millis;
use crate::sys::config::{Checks, Config};
use crate::sys::paths::{Paths, children, within};
use crate::sys::prices::Prices;
use crate::sys::watch::Hint;
use crate::worktree::{Store, real_path};

/// How much of a file's end is tried for a first screen, until it holds a prompt.
const PREVIEW_SIZES: [u64; 3] = [1 << 19, 1 << 21, 1 << 23];
/// A transcript of this size is worth all cores, even while other sessions are being read.
const LARGE: u64 = 8 << 20;

pub struct SessionReader {
    path: PathBuf,
    prices: Arc<Prices>,
    fold: Fold,
    skipped: Skipped,
    main: Tail,
    checkpoints: Option<Checkpoints>,
    /// Why they could not be read.
    checkpoint_trouble: Option<String>,
    agents: BTreeMap<PathBuf, AgentFile>,
    /// Agent files that may hold something unread. A read that is paused goes on with these, and opens no other again.
    backlog: BTreeSet<PathBuf>,
    /// Something has changed that may be a new agent file.
    must_discover: bool,
    /// Agent files beside the transcript that belong to other sessions.
    foreign: HashSet<PathBuf>,
    agent_places: AgentPlaces,
    /// The transcript's namesakes in other projects' folders, under which agents' files lie too.
    other_homes: BTreeSet<PathBuf>,
    folders: Vec<PathBuf>,
    /// A preview has only the main file.
    is_preview: bool,
    /// The older turns are unread, so no turn has a number.
    lacks_start: bool,
    has_read_main: bool,
    trouble: Option<String>,
}

/// Where a session may have agents' files.
#[derive(Clone, Copy)]
pub struct AgentPlaces {
    /// Beside the transcript, as in the 2.0 layout.
    pub beside: bool,
    /// Under a folder with the session's name, in any project.
    pub in_folders: bool,
}

struct AgentFile {
    id: String,
    thread: usize,
    tail: Tail,
    described: bool,
}

impl AgentFile {
    fn describe(&mut self, path: &Path, fold: &mut Fold) {
        if !self.described
            && let Ok(bytes) = std::fs::read(path.with_extension("meta.json"))
            && let Some(note) = events::agent_note(&bytes)
        {
            fold.roster.describe(&self.id, note);
            self.described = true;
        }
    }
}

fn trouble_of(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "the transcript is gone".to_owned(),
        _ => format!("cannot read the transcript: {error}"),
    }
}

/// The path of a project's file without the links within the project, where this machine has that.
fn behind_links(path: &str, folder: Option<&str>) -> String {
    let respelt = || {
        let folder = folder.filter(|_| within(path, folder).is_some())?;
        let real = real_path(Path::new(path));
        let inside = real.strip_prefix(Path::new(folder).canonicalize().ok()?).ok()?;
        Some(Path::new(folder).join(inside).to_str()?.to_owned())
    };
    respelt().unwrap_or_else(|| path.to_owned())
}

/// Asked between chunks, with the bytes gained. Breaking leaves the rest for the next call.
pub type Pause<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

impl SessionReader {
    pub fn new(path: &Path, prices: Arc<Prices>) -> Self {
        Self {
            path: path.to_owned(),
            fold: Fold::new(path, prices.clone()),
            prices,
            main: Tail::at(0),
            checkpoints: None,
            checkpoint_trouble: None,
            agents: BTreeMap::new(),
            backlog: BTreeSet::new(),
            must_discover: true,
            foreign: HashSet::new(),
            agent_places: AgentPlaces { beside: true, in_folders: true },
            skipped: Skipped::default(),
            other_homes: BTreeSet::new(),
            folders: Vec::new(),
            is_preview: false,
            lacks_start: false,
            has_read_main: false,
            trouble: None,
        }
    }

    /// Also follows the work: changes, tasks, causes and evidence. That decodes many calls, which totals do not need.
    /// `checks` are a person's own patterns.
    pub fn with_work(self, paths: &Paths, checks: &Checks) -> Self {
        let store = Store::folder(paths, &target::id_of(&self.path));
        self.following(checks, Some(store.into()))
    }

    /// As `with_work`, from the transcript alone.
    pub fn with_told_work(self) -> Self {
        self.following(&Checks::default(), None)
    }

    fn following(mut self, checks: &Checks, store: Option<Arc<Path>>) -> Self {
        self.fold.follow_work(checks.clone(), Places { real_path: behind_links, is_hosts_own: locate::is_hosts_own });
        self.checkpoints = store.map(Checkpoints::new);
        self
    }

    /// Leaves out answers and the labels of calls, for a caller that wants only figures.
    pub fn without_words(mut self) -> Self {
        self.fold.keeps_words = false;
        self
    }

    /// Looks for a search's words, which `found` gives. It passes over most other lines, so its totals mean nothing.
    pub fn finding(mut self, query: Arc<Query>) -> Self {
        self.fold.finder = Some(Finder::new(query));
        self.without_words()
    }

    /// For a caller that has listed the projects' folders, and so can spare each session some looks.
    pub fn looking_in(self, agent_places: AgentPlaces) -> Self {
        Self { agent_places, ..self }
    }

    /// Makes it a preview of about this many bytes. `None` for a file that is as quickly read whole.
    pub fn only_the_end(self, size: u64) -> Option<Self> {
        let file = File::open(&self.path).ok()?;
        let length = file.metadata().ok()?.len();
        if length <= size * 2 {
            return None;
        }
        Some(Self { main: Tail::after(&file, length - size).ok()?, is_preview: true, lacks_start: true, ..self })
    }

    /// A session that will not be followed, read on all cores.
    pub fn snapshot(path: &Path, prices: &Arc<Prices>, host_started: Option<Millis>) -> Session {
        Self::new(path, prices.clone()).into_snapshot(host_started)
    }

    /// A snapshot with all that `with_work` adds, by a person's own prices and patterns.
    pub fn snapshot_with_work(path: &Path, paths: &Paths, config: &Config, host_started: Option<Millis>) -> Session {
        Self::new(path, Arc::new(config.prices())).with_work(paths, &config.checks).into_snapshot(host_started)
    }

    pub fn into_snapshot(mut self, host_started: Option<Millis>) -> Session {
        self.read_once();
        self.session(host_started)
    }

    /// Reads all files on all cores. Nothing can be read afterwards.
    pub fn read_once(&mut self) {
        let main = [Input { thread: MAIN, path: &self.path }];
        let failures = bulk::fold_files(&mut self.fold, &mut self.skipped, &main);
        self.trouble = failures.first().map(|failure| trouble_of(&failure.error));
        self.find_other_homes();
        self.discover();
        for (path, agent) in &mut self.agents {
            agent.describe(path, &mut self.fold);
        }
        let agents: Vec<_> = self.agents.iter().map(|(path, agent)| Input { thread: agent.thread, path }).collect();
        for failure in bulk::fold_files(&mut self.fold, &mut self.skipped, &agents) {
            self.skipped.note_attempt(failure.path, Err(failure.error));
        }
        self.read_checkpoints();
    }

    fn read_checkpoints(&mut self) {
        let outcome = self.checkpoints.as_mut().map_or(Ok(()), |checkpoints| checkpoints.read(&mut self.fold));
        self.checkpoint_trouble = outcome.err().map(|error| format!("the checkpoints cannot be read: {error:#}"));
    }

    /// For a caller that reads several sessions at a time, each on a thread. Nothing can be read afterwards.
    pub fn read_among_many(&mut self) {
        if self.path.metadata().is_ok_and(|facts| facts.len() >= LARGE) {
            self.read_once();
        } else {
            self.read_all();
        }
    }

    /// The newest turns at once: without agents' files, and without following the work, whose patterns take a while to compile.
    pub fn preview(path: &Path, prices: &Arc<Prices>) -> Self {
        let mut preview = Self { is_preview: true, ..Self::new(path, prices.clone()) };
        for size in PREVIEW_SIZES {
            let Some(end) = Self::new(path, prices.clone()).only_the_end(size) else { break };
            preview = end;
            preview.read_all();
            if preview.fold.has_prompt() {
                break;
            }
        }
        // A short file has not been read yet.
        preview.read_all();
        preview
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Why the last reading was not whole.
    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    pub fn has_read_main(&self) -> bool {
        self.has_read_main
    }

    /// Whether the change is only to files that have been found already.
    pub fn knows(&self, hint: &Hint) -> bool {
        let is_known = |path: &PathBuf| {
            *path == self.path
                || self.checkpoints.as_ref().is_some_and(|it| path.parent() == Some(&it.folder))
                || self.agents.contains_key(path)
                || self.foreign.contains(path)
        };
        matches!(hint, Hint::Paths(paths) if paths.iter().all(is_known))
    }

    pub fn read_all(&mut self) {
        self.read(&Hint::Anything, &mut |_| ControlFlow::Continue(()));
    }

    pub fn read(&mut self, hint: &Hint, pause: Pause<'_>) {
        self.trouble = match self.read_files(hint, pause) {
            Ok(true) => None,
            Ok(false) => {
                let fresh = Self::new(&self.path, self.prices.clone());
                *self = match self.fold.own_patterns() {
                    Some(checks) => fresh.following(checks, self.checkpoints.as_ref().map(|it| it.folder.clone())),
                    None => fresh,
                };
                self.read_files(&Hint::Anything, pause).err().map(|error| error.to_string())
            }
            Err(error) => Some(trouble_of(&error)),
        };
    }

    /// False when a file was cut or rewritten, so that the fold no longer stands.
    fn read_files(&mut self, hint: &Hint, pause: Pause<'_>) -> io::Result<bool> {
        let mut stopped = false;
        let mut pause = |gained| {
            stopped = stopped || pause(gained).is_break();
            if stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        self.note_change(hint);
        let file = File::open(&self.path)?;
        if self.main.is_outdated(&file) || self.checkpoints.as_ref().is_some_and(Checkpoints::is_outdated) {
            return Ok(false);
        }
        self.main.read(&file, u64::MAX, |line| self.skipped.fold_line(&mut self.fold, MAIN, line), &mut pause)?;
        self.skipped.note_end(MAIN, &self.main);
        if self.is_preview {
            return Ok(true);
        }
        self.has_read_main |= pause(0).is_continue();
        if !self.has_read_main {
            return Ok(true);
        }
        if self.find_other_homes() || self.must_discover {
            self.discover();
        }
        while let Some(path) = self.backlog.first()
            && let Some(agent) = self.agents.get_mut(path)
            && pause(0).is_continue()
        {
            agent.describe(path, &mut self.fold);
            // An agent's file that cannot be read must not hide the others.
            let attempt = match File::open(path) {
                Ok(file) if agent.tail.is_outdated(&file) => return Ok(false),
                Ok(file) => {
                    let on_line = |line: Line<'_>| self.skipped.fold_line(&mut self.fold, agent.thread, line);
                    agent.tail.read(&file, u64::MAX, on_line, &mut pause)
                }
                // What was read of a file that has gone still stands.
                Err(error) if error.kind() == io::ErrorKind::NotFound && agent.tail.offset() > 0 => Ok(()),
                Err(error) => Err(error),
            };
            self.skipped.note_end(agent.thread, &agent.tail);
            self.skipped.note_attempt(path, attempt);
            if pause(0).is_continue() {
                self.backlog.pop_first();
            }
        }
        if self.backlog.is_empty() {
            self.read_checkpoints();
        }
        Ok(true)
    }

    fn note_change(&mut self, hint: &Hint) {
        match hint {
            Hint::Paths(paths) if self.knows(hint) => {
                self.backlog.extend(paths.iter().filter(|path| self.agents.contains_key(*path)).cloned());
            }
            _ => {
                self.must_discover = true;
                // The change may be to the file that describes an agent.
                let concerned = self.agents.iter().filter(|(path, agent)| !agent.described || hint.concerns(path));
                self.backlog.extend(concerned.map(|(path, _)| path.clone()));
            }
        }
    }

    /// True when there is a new one.
    fn find_other_homes(&mut self) -> bool {
        if !self.agent_places.in_folders {
            return false;
        }
        let known = self.other_homes.len();
        self.other_homes.extend(self.fold.folders().filter_map(|cwd| locate::other_home(&self.path, cwd)));
        self.other_homes.len() > known
    }

    /// For a caller that wants `files` without reading the transcript, which would name these folders.
    pub fn look_also_in(&mut self, project_folder: &Path) {
        let home = project_folder.join(self.path.file_name().unwrap_or_default());
        if home != self.path {
            self.other_homes.insert(home);
        }
    }

    fn discover(&mut self) {
        self.must_discover = false;
        if self.agent_places.in_folders {
            let homes = [&self.path].into_iter().chain(&self.other_homes);
            self.folders = homes.flat_map(|home| locate::agent_folders(home)).collect();
        }
        let mut found = self.agents_beside();
        for folder in &self.folders {
            let attempt = match std::fs::read_dir(folder) {
                Ok(entries) => {
                    found.extend(entries.flatten().map(|entry| entry.path()));
                    Ok(())
                }
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
                Err(error) => Err(error),
            };
            self.skipped.note_attempt(folder, attempt);
        }
        found.retain(|path| !self.agents.contains_key(path));
        found.sort();
        // A session that moves may leave a copy of an agent's file behind.
        let mut known_ids: HashSet<String> = self.agents.values().map(|agent| agent.id.clone()).collect();
        for path in found {
            if let Some(id) = locate::agent_id_of(&path)
                && !known_ids.contains(id)
            {
                known_ids.insert(id.to_owned());
                let source = Source {
                    path: path.as_path().into(),
                    start: 0,
                    end: None,
                    gaps: Vec::new(),
                    part: Part::WholeFile,
                };
                let thread = self.fold.add_thread(id, source, locate::workflow_run_of(&path));
                let agent = AgentFile { id: id.to_owned(), thread, tail: Tail::at(0), described: false };
                self.backlog.insert(path.clone());
                self.agents.insert(path, agent);
            }
        }
    }

    /// The session's new files of the 2.0 layout, which lie beside the transcript among those of other sessions.
    fn agents_beside(&mut self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let (true, Some(folder)) = (self.agent_places.beside, self.path.parent()) else { return found };
        let session_id = target::id_of(&self.path);
        for path in children(folder) {
            if locate::agent_id_of(&path).is_none() || self.agents.contains_key(&path) || self.foreign.contains(&path) {
                continue;
            }
            match locate::session_of_agent_file(&path) {
                Some(id) if id == session_id => found.push(path),
                Some(_) => {
                    self.foreign.insert(path);
                }
                None => {}
            }
        }
        found
    }

    /// The transcript and its agents' files.
    pub fn files(&mut self) -> Vec<PathBuf> {
        self.discover();
        self.agents.keys().chain([&self.path]).cloned().collect()
    }

    /// What `finding` has found in each of `files`.
    pub fn found(&self) -> Vec<(&Path, &[Match])> {
        let Some(finder) = &self.fold.finder else { return Vec::new() };
        let of_agents = self.agents.iter().map(|(path, agent)| (path.as_path(), finder.found_in(agent.thread)));
        of_agents.chain([(self.path(), finder.found_in(MAIN))]).collect()
    }

    /// See `Collector::weakened_since`. It must follow a call of `session`.
    pub fn weakened_since(&self, time: Millis) -> Vec<String> {
        self.fold.weakened_since(time)
    }

    pub fn size(&mut self) -> u64 {
        self.files().iter().filter_map(|path| path.metadata().ok()).map(|facts| facts.len()).sum()
    }

    pub fn responses(&self) -> impl Iterator<Item = ResponseFacts<'_>> {
        self.fold.responses()
    }

    /// The folders in which its files change or may appear.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> + '_ {
        let store = self.checkpoints.as_ref().map(|checkpoints| &*checkpoints.folder);
        self.folders.iter().cloned().chain(self.path.parent().into_iter().chain(store).map(Path::to_owned))
    }

    pub fn session(&mut self, host_started: Option<Millis>) -> Session {
        let mut session = self.fold.session(host_started);
        session.id = target::id_of(&self.path);
        session.about.commit = super::detached_commit(session.about.branch.as_deref(), session.about.cwd.as_deref());
        self.skipped.tell(&mut session, host_started.is_some());
        session.trouble.clone_from(&self.trouble);
        if let Some(trouble) = &self.checkpoint_trouble {
            let gaps = Arc::make_mut(&mut session.changes).gaps.entry(Scope::Session).or_default();
            gaps.add(&Gap::Unscanned(crate::sys::text::excerpt(trouble, 300).into()));
        }
        if self.lacks_start {
            for turn in &mut session.turns {
                Arc::make_mut(turn).number = None;
            }
            session.about.first_prompt = None;
        }
        session
    }
}
