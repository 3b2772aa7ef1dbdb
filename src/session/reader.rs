//! Keeps a fold up with a session's files: the transcript, and its subagents' in every layout.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::bulk;
use super::claude::tail::{Line, Tail};
use super::claude::{line, locate};
use super::model::fold::{Fold, MAIN};
use super::model::summary::{Part, Session, Source};
use crate::sys::clock::Millis;
use crate::sys::paths::children;
use crate::sys::prices::Prices;
use crate::sys::watch::Hint;

/// How much of a file's end is tried for a first screen, until it holds a prompt.
const PREVIEW_SIZES: [u64; 3] = [1 << 19, 1 << 21, 1 << 23];

pub struct SessionReader {
    path: PathBuf,
    prices: Arc<Prices>,
    fold: Fold,
    main: Tail,
    agents: BTreeMap<PathBuf, AgentFile>,
    /// Agent files beside the transcript that belong to other sessions.
    foreign: HashSet<PathBuf>,
    looks_beside: bool,
    folders: Vec<PathBuf>,
    /// A preview has only the end of the main file.
    is_preview: bool,
    has_read_main: bool,
    trouble: Option<String>,
}

struct AgentFile {
    id: String,
    thread: usize,
    tail: Tail,
    described: bool,
}

impl AgentFile {
    fn describe(&mut self, path: &Path, fold: &mut Fold) {
        if !self.described {
            let meta = std::fs::read(path.with_extension("meta.json"));
            self.described = meta.is_ok_and(|bytes| fold.roster.describe(&self.id, &bytes));
        }
    }
}

fn trouble_of(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "the transcript is gone".to_owned(),
        _ => format!("cannot read the transcript: {error}"),
    }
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
            agents: BTreeMap::new(),
            foreign: HashSet::new(),
            looks_beside: true,
            folders: Vec::new(),
            is_preview: false,
            has_read_main: false,
            trouble: None,
        }
    }

    /// A caller that reads a whole folder knows whether agents' files lie in it, which spares a listing for each session.
    pub fn whole(path: &Path, prices: &Arc<Prices>, looks_beside: bool) -> Self {
        let mut reader = Self { looks_beside, ..Self::new(path, prices.clone()) };
        reader.read_all();
        reader
    }

    /// A session that will not be followed, read on all cores.
    pub fn snapshot(path: &Path, prices: &Arc<Prices>, host_started: Option<Millis>) -> Session {
        let mut reader = Self::new(path, prices.clone());
        reader.trouble = bulk::fold_files(&mut reader.fold, &[(MAIN, path)]).err().map(|error| trouble_of(&error));
        reader.discover();
        reader.agents.iter_mut().for_each(|(path, agent)| agent.describe(path, &mut reader.fold));
        let files: Vec<_> = reader.agents.iter().map(|(path, agent)| (agent.thread, path.as_path())).collect();
        let _ = bulk::fold_files(&mut reader.fold, &files);
        reader.session(host_started)
    }

    /// The newest turns of a large file, at once. `None` for a file that is as quickly read whole.
    pub fn preview(path: &Path, prices: &Arc<Prices>) -> Option<Self> {
        let file = File::open(path).ok()?;
        let length = file.metadata().ok()?.len();
        let mut preview = None;
        for size in PREVIEW_SIZES.into_iter().filter(|size| length > size * 2) {
            let main = Tail::after(&file, length - size).ok()?;
            let reader = preview.insert(Self { main, is_preview: true, ..Self::new(path, prices.clone()) });
            reader.read_all();
            if reader.fold.has_prompt() {
                break;
            }
        }
        preview
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has_read_main(&self) -> bool {
        self.has_read_main
    }

    /// Whether the change is only to files that have been found already.
    pub fn knows(&self, hint: &Hint) -> bool {
        let is_known =
            |path: &PathBuf| *path == self.path || self.agents.contains_key(path) || self.foreign.contains(path);
        matches!(hint, Hint::Paths(paths) if paths.iter().all(is_known))
    }

    pub fn read_all(&mut self) {
        self.read(&Hint::Anything, &mut |_| ControlFlow::Continue(()));
    }

    pub fn read(&mut self, hint: &Hint, pause: Pause<'_>) {
        self.trouble = match self.read_files(hint, pause) {
            Ok(true) => None,
            Ok(false) => {
                *self = Self::new(&self.path, self.prices.clone());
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
        let file = File::open(&self.path)?;
        if self.main.is_outdated(&file) {
            return Ok(false);
        }
        self.main.read(&file, u64::MAX, |line| self.fold.line(MAIN, line), &mut pause)?;
        if self.is_preview {
            return Ok(true);
        }
        self.has_read_main |= pause(0).is_continue();
        if !self.has_read_main {
            return Ok(true);
        }
        let changed = match hint {
            Hint::Paths(paths) if self.knows(hint) => Some(paths),
            _ => None,
        };
        if changed.is_none() {
            self.discover();
        }
        for (path, agent) in self.agents.iter_mut().filter(|(path, _)| changed.is_none_or(|paths| paths.contains(path)))
        {
            if pause(0).is_break() {
                break;
            }
            agent.describe(path, &mut self.fold);
            // An agent's file that has gone or cannot be read must not hide the others.
            let Ok(file) = File::open(path) else { continue };
            if agent.tail.is_outdated(&file) {
                return Ok(false);
            }
            let _ = agent.tail.read(&file, u64::MAX, |line| self.fold.line(agent.thread, line), &mut pause);
        }
        Ok(true)
    }

    fn discover(&mut self) {
        let session_id = locate::id_of(&self.path);
        self.folders = locate::agent_folders(&self.path);
        let mut found: Vec<PathBuf> = self.folders.iter().flat_map(|folder| children(folder)).collect();
        for path in self.path.parent().filter(|_| self.looks_beside).into_iter().flat_map(children) {
            if locate::agent_id_of(&path).is_some() && !self.agents.contains_key(&path) && !self.foreign.contains(&path)
            {
                match session_of_agent_file(&path) {
                    Some(id) if id == session_id => found.push(path),
                    Some(_) => drop(self.foreign.insert(path)),
                    None => {}
                }
            }
        }
        found.sort();
        for path in found {
            if let Some(id) = locate::agent_id_of(&path).filter(|_| !self.agents.contains_key(&path)) {
                let source = Source { path: path.as_path().into(), start: 0, end: None, part: Part::WholeFile };
                let thread = self.fold.add_thread(id, source);
                let agent = AgentFile { id: id.to_owned(), thread, tail: Tail::at(0), described: false };
                self.agents.insert(path, agent);
            }
        }
    }

    /// The transcript and its agents' files.
    pub fn files(&mut self) -> Vec<PathBuf> {
        self.discover();
        self.agents.keys().chain([&self.path]).cloned().collect()
    }

    pub fn size(&mut self) -> u64 {
        self.files().iter().filter_map(|path| path.metadata().ok()).map(|facts| facts.len()).sum()
    }

    pub fn responses(&self) -> impl Iterator<Item = super::ResponseFacts<'_>> {
        self.fold.responses()
    }

    /// The folders in which its files change or may appear.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> + '_ {
        self.folders.iter().cloned().chain(self.path.parent().map(Path::to_owned))
    }

    pub fn session(&self, host_started: Option<Millis>) -> Session {
        let mut session = self.fold.session(host_started);
        session.id = locate::id_of(&self.path);
        session.trouble.clone_from(&self.trouble);
        if self.is_preview {
            session.turns.iter_mut().for_each(|turn| Arc::make_mut(turn).number = None);
            session.about.first_prompt = None;
        }
        session
    }
}

/// The first session id in a file of the 2.0 layout, where agents of all sessions share a folder.
pub(super) fn session_of_agent_file(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    let mut tail = Tail::at(0);
    let mut session_id = None;
    for end in [1 << 13, 1 << 17, 1 << 22, u64::MAX] {
        let on_line = |found: Line<'_>| {
            if let (Line::Whole { bytes, .. }, None) = (found, &session_id) {
                line::parse(bytes, |record| session_id = record.session_id.owned());
            }
        };
        tail.read(&file, end, on_line, |_| ControlFlow::Continue(())).ok()?;
        if session_id.is_some() {
            break;
        }
    }
    session_id
}
