//! Where transcripts lie, and which session a word on the command line means.

use std::fs::File;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::events;
use super::tail::{Line, Tail};
use crate::session::event::{Event, Kind, Origin};
use crate::session::host::Host;
use crate::session::target::{Found, id_of};
use crate::sys::clock::{self, Millis};
use crate::sys::paths::{Paths, children};
use crate::sys::text::excerpt;

#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error("no session matches `{0}`; give an id, a prefix of one, a name, `latest` or a transcript's path")]
    Unknown(String),
    #[error("there are no sessions in {}; start `claude` and send a prompt", .0.display())]
    NoSessions(PathBuf),
    #[error("`{0}` matches several sessions:\n{1}")]
    Ambiguous(String, String),
}

impl Found {
    pub fn with_id(paths: &Paths, id: &str) -> Self {
        let candidates = project_folders(paths).map(|folder| folder.join(format!("{id}.jsonl")));
        Self { id: id.to_owned(), path: candidates.filter(|path| path.is_file()).max_by_key(|path| fullness(path)) }
    }
}

pub fn agent_id_of(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_prefix("agent-")?.strip_suffix(".jsonl")
}

/// Whether a file is one of Claude Code's plans, memories or scratch files.
pub fn is_hosts_own(path: &str) -> bool {
    let parts: Vec<&str> = path.split('/').collect();
    let is_plan = matches!(parts[..], [.., config, "plans", _] if config.starts_with(".claude"));
    let is_memory = parts
        .windows(3)
        .any(|it| it[0] == "projects" && (it[1].starts_with('-') || it[1].contains("--")) && it[2] == "memory");
    let is_scratch = parts.windows(4).any(|it| it[0].starts_with("claude") && it[3] == "scratchpad");
    is_plan || is_memory || is_scratch
}

/// The folders that hold, or will hold, a session's agent files.
pub fn agent_folders(transcript: &Path) -> Vec<PathBuf> {
    let subagents = transcript.with_extension("").join("subagents");
    let workflows = subagents.join("workflows");
    let runs: Vec<PathBuf> = children(&workflows).collect();
    [subagents, workflows].into_iter().chain(runs).collect()
}

/// The run that a workflow's agent belongs to.
pub fn workflow_run_of(agent_file: &Path) -> Option<&str> {
    let run = agent_file.parent()?;
    if run.parent()?.ends_with("workflows") { run.file_name()?.to_str() } else { None }
}

/// Where the transcript would lie had its session begun in `cwd`, if the session has files there. Claude Code puts an
/// agent's file with the project of the moment, which changes when a worktree is entered.
pub fn other_home(transcript: &Path, cwd: &str) -> Option<PathBuf> {
    let projects = transcript.parent()?.parent()?;
    let name = folder_name(cwd);
    let folders: Vec<PathBuf> = if name.len() <= LONGEST_NAME {
        vec![projects.join(name)]
    } else {
        children(projects).filter(|folder| is_cut_from(folder, &name)).collect()
    };
    let file_name = transcript.file_name()?;
    let mut homes = folders.into_iter().map(|folder| folder.join(file_name));
    homes.find(|home| home != transcript && home.with_extension("").is_dir())
}

/// The first session id in a file of the 2.0 layout, where agents of all sessions share a folder.
pub fn session_of_agent_file(path: &Path) -> Option<String> {
    let file = File::open(path).ok()?;
    let mut tail = Tail::at(0);
    let mut session_id = None;
    for end in [1 << 13, 1 << 17, 1 << 22, u64::MAX] {
        let on_line = |found: Line<'_>| {
            if let (Line::Whole { bytes, .. }, None) = (found, &session_id) {
                super::line::parse(bytes, |record| session_id = record.session_id.owned());
            }
        };
        tail.read(&file, end, on_line, |_| ControlFlow::Continue(())).ok()?;
        if session_id.is_some() {
            break;
        }
    }
    session_id
}

pub fn project_folders(paths: &Paths) -> impl Iterator<Item = PathBuf> + '_ {
    paths.projects().flat_map(|projects| children(&projects))
}

pub fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "jsonl") && agent_id_of(path).is_none()
}

pub fn transcripts_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(folder).filter(|path| is_transcript(path))
}

pub fn transcripts(paths: &Paths) -> impl Iterator<Item = PathBuf> + '_ {
    project_folders(paths).flat_map(|folder| transcripts_in(&folder))
}

/// The folders for sessions started in `cwd`, whether or not they exist yet.
pub fn folders_for(paths: &Paths, cwd: &Path) -> Vec<PathBuf> {
    let name = folder_name(&cwd.to_string_lossy());
    if name.len() <= LONGEST_NAME {
        return paths.projects().map(|projects| projects.join(&name)).collect();
    }
    project_folders(paths).filter(|folder| is_cut_from(folder, &name)).collect()
}

/// Claude Code cuts a project folder's name here, and adds a hash.
const LONGEST_NAME: usize = 200;

fn folder_name(cwd: &str) -> String {
    // Claude Code counts in UTF-16 units.
    let letter = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from);
    cwd.encode_utf16().map(letter).collect()
}

fn is_cut_from(folder: &Path, long_name: &str) -> bool {
    folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&long_name[..LONGEST_NAME]))
}

/// A session that enters a worktree can leave a file behind, which the new one repeats and goes on from. Of two files
/// with one id, the fuller one stands for the session.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fullness {
    length: u64,
    pub modified: Millis,
}

pub fn fullness(transcript: &Path) -> Fullness {
    let Ok(facts) = transcript.metadata() else { return Fullness::default() };
    Fullness { length: facts.len(), modified: facts.modified().map_or(0, clock::from_system) }
}

pub fn modified(path: &Path) -> Millis {
    fullness(path).modified
}

pub fn newest(transcripts: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    transcripts.max_by_key(|path| {
        let Fullness { length, modified } = fullness(path);
        (length > 0, modified)
    })
}

/// The session that a person in `cwd` most likely means: the newest running there, else the last one written.
pub fn newest_here(paths: &Paths, hosts: &[Host], cwd: &Path) -> Option<Found> {
    match hosts.iter().rev().find(|host| host.interactive && host.cwd.as_deref().map(Path::new) == Some(cwd)) {
        Some(host) => Some(Found::with_id(paths, &host.session_id)),
        None => newest(folders_for(paths, cwd).iter().flat_map(|folder| transcripts_in(folder))).map(Found::at),
    }
}

pub fn is_path(query: &str) -> bool {
    query.ends_with(".jsonl") || (query.contains('/') && Path::new(query).is_file())
}

/// A whole id names its file, so the sessions need not be listed.
fn with_whole_id(paths: &Paths, query: &str) -> Option<Found> {
    // macOS would also find the file by capitals, which no other record of the session has.
    let is_as_written = uuid::Uuid::try_parse(query).is_ok_and(|id| id.to_string() == query);
    is_as_written.then(|| Found::with_id(paths, query)).filter(|found| found.path.is_some())
}

pub fn resolve(paths: &Paths, hosts: &[Host], query: &str) -> Result<Found, Unresolved> {
    if is_path(query) {
        return Ok(Found::at(std::path::absolute(query).unwrap_or_else(|_| query.into())));
    }
    if let Some(found) = with_whole_id(paths, query) {
        return Ok(found);
    }
    let files: Vec<PathBuf> = transcripts(paths).collect();
    if query == "latest" {
        let running = || hosts.last().map(|host| Found::with_id(paths, &host.session_id));
        let none = || Unresolved::NoSessions(paths.projects().next().unwrap_or_default());
        return newest(files.into_iter()).map(Found::at).or_else(running).ok_or_else(none);
    }
    let ids = || files.iter().map(|path| id_of(path)).chain(hosts.iter().map(|host| host.session_id.clone()));
    let named = |name: Option<&str>| name.is_some_and(|name| name.eq_ignore_ascii_case(query));
    // Titles come last: they take a look into every file.
    let ways: [&dyn Fn() -> Vec<String>; 4] = [
        &|| ids().filter(|id| id == query).collect(),
        &|| hosts.iter().filter(|host| named(host.name.as_deref())).map(|host| host.session_id.clone()).collect(),
        &|| ids().filter(|id| !query.is_empty() && id.starts_with(query)).collect(),
        &|| files.iter().filter(|path| named(title_of(path).as_deref())).map(|path| id_of(path)).collect(),
    ];
    let mut matches = ways.iter().map(|way| way()).find(|ids| !ids.is_empty()).unwrap_or_default();
    matches.sort();
    matches.dedup();
    match &matches[..] {
        [] => Err(Unresolved::Unknown(excerpt(query, 80))),
        [id] => Ok(Found::with_id(paths, id)),
        several => {
            let describe = |id: &String| {
                let title = Found::with_id(paths, id).path.and_then(|path| title_of(&path));
                format!("  {id}  {}", title.unwrap_or_default()).trim_end().to_owned()
            };
            Err(Unresolved::Ambiguous(
                excerpt(query, 80),
                several.iter().take(20).map(describe).collect::<Vec<_>>().join("\n"),
            ))
        }
    }
}

/// A session's given or generated title, which Claude Code repeats near the end of the file, or else its first prompt.
fn title_of(path: &Path) -> Option<String> {
    const WINDOW: u64 = 1 << 18;
    let file = File::open(path).ok()?;
    let length = file.metadata().ok()?.len();
    let mut titles = Titles::default();
    let mut on_line = |line: Line<'_>| {
        let Line::Whole { at, bytes } = line else { return };
        let wants_prompt = titles.prompt.is_none() && at < WINDOW;
        if wants_prompt || memchr::memmem::find(bytes, b"Title\"").is_some() {
            events::of_line(at, bytes, |event| titles.take(event));
        }
    };
    Tail::at(0).read(&file, WINDOW, &mut on_line, |_| ControlFlow::Continue(())).ok()?;
    if length > WINDOW {
        let mut tail = Tail::after(&file, length - WINDOW).ok()?;
        tail.read(&file, length, &mut on_line, |_| ControlFlow::Continue(())).ok()?;
    }
    titles.custom.or(titles.generated).or(titles.prompt).or(titles.answered_command)
}

#[derive(Default)]
struct Titles {
    custom: Option<String>,
    generated: Option<String>,
    prompt: Option<String>,
    last_command: Option<String>,
    answered_command: Option<String>,
}

impl Titles {
    fn take(&mut self, event: Event<'_>) {
        let short = |title: &str| Some(excerpt(title, 200));
        match event.kind {
            Kind::CustomTitle(title) => self.custom = short(title),
            Kind::GeneratedTitle(title) => self.generated = short(title),
            Kind::Prompt(prompt) => match prompt.origin {
                Origin::Human if self.prompt.is_none() => self.prompt = short(prompt.title),
                Origin::Command | Origin::Scheduled => self.last_command = short(prompt.title),
                _ => {}
            },
            Kind::Response(_) if self.answered_command.is_none() => self.answered_command = self.last_command.take(),
            _ => {}
        }
    }
}
