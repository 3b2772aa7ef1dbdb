//! Searches the prompts, answers, commands, paths and edits of all sessions. It reads the files; there is no index of text.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::catalog::in_parallel;
use crate::session::call::ToolCall;
use crate::session::claude::walk::walk;
use crate::session::claude::{locate, tool};
use crate::session::event::{CallStarted, Kind};
use crate::session::{Part, SessionReader};
use crate::sys::clock::Millis;
use crate::sys::paths::{Paths, children};
use crate::sys::prices::Prices;
use crate::sys::text::{excerpt, tail};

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

struct Query {
    words: Vec<String>,
    /// Letters that any matching line holds as they are, whatever JSON escapes.
    sieve: Option<regex::bytes::Regex>,
    prices: Arc<Prices>,
    /// By session id, the project folders that hold files of its agents.
    homes: HashMap<String, Vec<PathBuf>>,
}

/// A text that matches.
struct Match {
    at: u64,
    kind: String,
    snippet: String,
}

fn homes(paths: &Paths) -> HashMap<String, Vec<PathBuf>> {
    let mut homes: HashMap<String, Vec<PathBuf>> = HashMap::new();
    for project in locate::project_folders(paths) {
        for folder in children(&project).filter(|path| path.extension().is_none()) {
            homes.entry(locate::id_of(&folder)).or_default().push(project.clone());
        }
    }
    homes
}

/// Every word must be in one text, in any case. `take` gets each session's hits, newest first, and the share done.
pub fn search(paths: &Paths, text: &str, mut take: impl FnMut(Vec<Hit>, f64) -> ControlFlow<()>) {
    let longest = text
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .max_by_key(|run| run.len())
        .filter(|run| !run.is_empty());
    let sieve =
        longest.and_then(|run| regex::bytes::RegexBuilder::new(run).unicode(false).case_insensitive(true).build().ok());
    let query = Query {
        words: text.to_lowercase().split_whitespace().map(str::to_owned).collect(),
        sieve,
        prices: Arc::default(),
        homes: homes(paths),
    };
    let mut files = locate::distinct_transcripts(paths);
    files.sort_by_cached_key(|path| (std::cmp::Reverse(locate::modified(path)), path.clone()));
    let files: Vec<(usize, PathBuf)> = files.into_iter().enumerate().collect();
    let mut early = HashMap::new();
    let mut next = 0;
    in_parallel(
        &files,
        |(_, path)| query.in_session(path),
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

impl Query {
    /// The text from a little before its first word.
    fn snippet(&self, text: &str) -> Option<String> {
        let lower = text.to_lowercase();
        let first = self.words.iter().map(|word| lower.find(word)).collect::<Option<Vec<_>>>()?.into_iter().min()?;
        let (before, rest) = text.split_at(text.floor_char_boundary(first));
        let lead = tail(before, 16);
        Some(excerpt(
            &format!("{}{lead}{}", if lead.len() < before.len() { "…" } else { "" }, crate::sys::text::head(rest, 400)),
            200,
        ))
    }

    /// An edit's text is decoded only on a line that has passed the sieve.
    fn in_call(&self, call: &CallStarted<'_>) -> Option<String> {
        let in_subject = call.input.subject(None).and_then(|text| self.snippet(&text));
        if in_subject.is_some() || !tool::edits_a_file(call.tool) {
            return in_subject;
        }
        let typed = call.input.call();
        let snippet = match &typed {
            ToolCall::Write { content, .. } => self.snippet(content),
            ToolCall::Edit { replacements, .. } => {
                replacements.iter().flat_map(|edit| [&edit.new, &edit.old]).find_map(|text| self.snippet(text))
            }
            _ => None,
        }?;
        let file = typed.path().and_then(|path| Path::new(path).file_name()?.to_str());
        Some(file.map_or_else(|| snippet.clone(), |file| format!("{}: {snippet}", excerpt(file, 60))))
    }

    fn in_file(&self, path: &Path) -> Vec<Match> {
        let mut found = Vec::new();
        let is_wanted = |line: &[u8]| self.sieve.as_ref().is_none_or(|sieve| sieve.is_match(line));
        // A file that has gone since it was listed has no hits.
        let _ = walk(path, is_wanted, |event| {
            let (kind, snippet) = match event.kind {
                Kind::Prompt(prompt) => ("prompt", self.snippet(prompt.headline)),
                Kind::Message(text) => ("prompt", self.snippet(text)),
                Kind::Reply(text) | Kind::ApiError(text) => ("answer", self.snippet(text)),
                Kind::CallStarted(call) => (call.tool, self.in_call(&call)),
                _ => return,
            };
            if let Some(snippet) = snippet {
                found.push(Match { at: event.place.at, kind: tool::short_name(kind), snippet });
            }
        });
        found
    }

    fn in_session(&self, path: &Path) -> Vec<Hit> {
        let mut reader = SessionReader::new(path, self.prices.clone());
        for project in self.homes.get(&locate::id_of(path)).into_iter().flatten() {
            reader.look_also_in(project);
        }
        let found: Vec<_> = reader
            .files()
            .into_iter()
            .map(|file| (self.in_file(&file), file))
            .filter(|(found, _)| !found.is_empty())
            .collect();
        if found.is_empty() {
            return Vec::new();
        }
        reader.read_all();
        let session = reader.session(None);
        let mut hits = Vec::new();
        for (found, file) in found {
            let agent = session
                .agents
                .iter()
                .find(|it| it.source.as_ref().is_some_and(|it| it.part == Part::WholeFile && *it.path == file));
            if agent.is_none() && file != path {
                continue;
            }
            for Match { at, kind, snippet: text } in found.into_iter().rev() {
                let turn = agent.map_or(Some(at), |agent| agent.turn).and_then(|at| session.turn_at(at));
                hits.push(Hit {
                    session_id: session.id.clone(),
                    title: session.about.title().map(str::to_owned),
                    project: session.about.cwd.as_deref().and_then(super::project_of).map(str::to_owned),
                    turn: turn.and_then(|turn| turn.number),
                    agent_id: agent.and_then(|agent| agent.id.as_deref()).map(str::to_owned),
                    kind,
                    text,
                    time: turn.and_then(|turn| turn.work.started),
                    path: path.to_owned(),
                    turn_at: turn.map(|turn| turn.at),
                });
            }
        }
        hits.sort_by_key(|hit| std::cmp::Reverse(hit.turn));
        hits
    }
}
