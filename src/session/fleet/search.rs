//! Searches the prompts, answers, commands, paths and edits of all sessions. It reads the files; there is no index of text.
//!
//! A session is first sieved for one hit. If it has one, a single pass both folds and searches it. While session after
//! session has hits, the sieve would only read their starts twice, and is left out.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;

use super::parallel::in_parallel;
use super::surroundings::Surroundings;
use crate::session::claude::{locate, walk};
use crate::session::fold::finder::Query;
use crate::session::{Agent, Part, Session, SessionReader};
use crate::sys::clock::Millis;
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;

/// How much of the newest session's end a glimpse covers.
const GLIMPSE: u64 = 2 << 20;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    pub session_id: String,
    pub title: Option<String>,
    pub project: Option<String>,
    pub turn: Option<u32>,
    pub agent_id: Option<String>,
    /// `prompt`, `answer`, or a tool's name.
    pub kind: String,
    pub text: String,
    #[serde(skip)]
    pub time: Option<Millis>,
    #[serde(skip)]
    pub path: PathBuf,
    /// The `at` of its turn.
    #[serde(skip)]
    pub turn_at: Option<u64>,
}

pub struct Search {
    query: Arc<Query>,
    prices: Arc<Prices>,
    /// One for each session, the newest first.
    transcripts: Vec<PathBuf>,
    surroundings: Surroundings,
}

impl Search {
    /// Every word must be in one text, in any case.
    pub fn new(paths: &Paths, text: &str) -> Self {
        let surroundings = Surroundings::of(locate::project_folders(paths));
        let transcripts = surroundings.newest_first();
        Self { query: Arc::new(Query::new(text)), prices: Arc::default(), transcripts, surroundings }
    }

    /// The hits near the end of the newest session, if that is long. They come at once, but lack their turns' numbers.
    pub fn glimpse(&self) -> Vec<Hit> {
        let Some(mut reader) = self.transcripts.first().and_then(|path| self.finder(path).only_the_end(GLIMPSE)) else {
            return Vec::new();
        };
        reader.read_all();
        let session = reader.session(None);
        placed(&reader, &session)
    }

    /// `take` gets each session's hits, newest first, and the share done.
    pub fn run(&self, mut take: impl FnMut(Vec<Hit>, f64) -> ControlFlow<()>) {
        let files: Vec<(usize, &PathBuf)> = self.transcripts.iter().enumerate().collect();
        let mut early = HashMap::new();
        let mut next = 0;
        let last_had_hits = AtomicBool::new(false);
        in_parallel(
            &files,
            |(_, path)| {
                let hits = self.in_session(path, last_had_hits.load(Ordering::Relaxed));
                last_had_hits.store(!hits.is_empty(), Ordering::Relaxed);
                hits
            },
            |(index, _), hits| {
                early.insert(*index, hits);
                while let Some(hits) = early.remove(&next) {
                    next += 1;
                    take(hits, next as f64 / files.len() as f64)?;
                }
                ControlFlow::Continue(())
            },
        );
    }

    fn reader(&self, path: &Path) -> SessionReader {
        let mut reader = self.surroundings.reader(path, &self.prices);
        for project in self.surroundings.homes_of(path).iter().filter_map(|home| home.parent()) {
            reader.look_also_in(project);
        }
        reader
    }

    fn finder(&self, path: &Path) -> SessionReader {
        self.reader(path).finding(self.query.clone())
    }

    fn has_hit(&self, file: &Path) -> bool {
        // A file that has gone since it was listed has no hits.
        walk::any(file, |line| self.query.may_be_in(line), |event| self.query.in_event(event).is_some())
            .unwrap_or(false)
    }

    fn passes_sieve(&self, reader: &mut SessionReader) -> bool {
        self.has_hit(reader.path()) || reader.files().iter().any(|file| file != reader.path() && self.has_hit(file))
    }

    fn in_session(&self, path: &Path, expects_hits: bool) -> Vec<Hit> {
        let mut reader = self.finder(path);
        if !expects_hits && !self.passes_sieve(&mut reader) {
            return Vec::new();
        }
        reader.read_among_many();
        self.hits(&mut reader)
    }

    fn hits(&self, reader: &mut SessionReader) -> Vec<Hit> {
        let session = reader.session(None);
        let hits = placed(reader, &session);
        if hits.iter().filter_map(|hit| session.turn_at(hit.turn_at?)).all(|turn| turn.cause.is_none()) {
            return hits;
        }
        // Which turn a report belongs to takes the calls, which a search passes over.
        let mut whole = self.reader(reader.path()).with_told_work();
        whole.read_among_many();
        placed(reader, &whole.session(None))
    }
}

/// What a reader has found, the newest turn first.
fn placed(reader: &SessionReader, session: &Session) -> Vec<Hit> {
    let mut agents: HashMap<&Path, &Agent> = HashMap::new();
    for agent in &session.agents {
        if let Some(source) = agent.source.as_ref().filter(|source| source.part == Part::WholeFile) {
            agents.insert(&source.path, agent);
        }
    }
    let project = session.about.cwd.as_deref().and_then(super::project_of);
    let mut hits = Vec::new();
    for (file, matches) in reader.found() {
        let agent = agents.get(file);
        if agent.is_none() && file != reader.path() {
            continue;
        }
        for found in matches.iter().rev() {
            let turn = agent.map_or(Some(found.at), |agent| agent.turn).and_then(|at| session.turn_at(at));
            hits.push(Hit {
                session_id: session.id.clone(),
                title: session.about.title().map(str::to_owned),
                project: project.map(str::to_owned),
                turn: turn.and_then(|turn| turn.number),
                agent_id: agent.and_then(|agent| agent.id.as_deref()).map(str::to_owned),
                kind: found.kind.clone(),
                text: found.snippet.clone(),
                time: turn.and_then(|turn| turn.work.started),
                path: reader.path().to_owned(),
                turn_at: turn.map(|turn| turn.at),
            });
        }
    }
    hits.sort_by_key(|hit| std::cmp::Reverse(hit.turn));
    hits
}
