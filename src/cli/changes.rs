//! `changes`: the files that a session changed, as a list, as JSON or as a patch. The JSON's fields are public.

use std::io::{IsTerminal, Write};
use std::sync::Arc;

use serde::Serialize;

use super::context::transcript_of;
use super::output::{failed, print, print_json, warn};
use crate::api::socket::undo::Undo;
use crate::session::changes::{Author, ChangedFile, FileStatus, Lines, Scope};
use crate::session::claude::registry;
use crate::session::review::{FileState, Surveyor};
use crate::session::undo::{agent_named, patch};
use crate::session::{Agent, Session, SessionReader};
use crate::sys::config::Config;
use crate::sys::paths::Paths;
use crate::sys::text::{self, format};

/// A longer path pushes its own row's columns aside, and no other's.
const PATH_COLUMN: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// An id, a unique prefix of one, a name, `latest`, or a transcript's path
    session: String,
    /// Only the turn with this number, with the agents that it started
    #[arg(long, value_name = "N")]
    turn: Option<u32>,
    /// Only this subagent: its id, a unique prefix of it, or its description
    #[arg(long)]
    agent: Option<String>,
    /// Also Claude Code's own files: plans, memory and scratchpad
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print a patch, which `git apply -R` undoes
    #[arg(long, conflicts_with = "json")]
    patch: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    path: &'a str,
    status: FileStatus,
    #[serde(flatten)]
    lines: Lines,
    authors: Vec<&'a str>,
    turns: Vec<u32>,
    overlap: bool,
    exact: bool,
    uncertain: bool,
    reviewed: bool,
    committed: bool,
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let path = transcript_of(paths, &registry::hosts(paths), &args.session)?;
    let session = SessionReader::snapshot_with_work(&path, paths, &Config::default(), None);
    if let Some(trouble) = &session.trouble {
        return Err(failed(format!("{}: {trouble}", path.display())));
    }
    if session.skipped_lines > 0 {
        warn(&format!("May be incomplete: {} of the transcript's lines could not be read", session.skipped_lines));
    }
    let scope = scope_of(&session, args)?;
    let hosts_files = session.changes.hosts_files(scope);
    let files: Vec<&Arc<ChangedFile>> =
        session.changes.files(scope).iter().chain(hosts_files.iter().filter(|_| args.all)).collect();
    if args.json {
        let review = Surveyor::new(paths).look(&session, true);
        review.trouble.iter().for_each(|trouble| warn(trouble));
        print_json(&files.iter().map(|file| row(&session, file, review.of(file))).collect::<Vec<_>>())?;
    } else if args.patch {
        print_patch(paths, &session, scope, args)?;
    } else {
        print_list(&session, scope, &files)?;
        if !args.all && !hosts_files.is_empty() {
            print(format!(
                "Besides, {} of Claude Code's own; --all lists those.",
                format::count(hosts_files.len(), "file")
            ))?;
        }
    }
    let gaps = session.changes.gaps(scope);
    for note in [gaps.head_moves(), gaps.note()].into_iter().flatten() {
        if args.json || args.patch { warn(&note) } else { print(note)? }
    }
    Ok(())
}

fn scope_of(session: &Session, args: &Args) -> anyhow::Result<Scope> {
    let turn_at = args.turn.map(|number| session.numbered_turn(number).map(|turn| turn.at)).transpose()?;
    Ok(match &args.agent {
        Some(query) => Scope::Agent(agent_named(session, query, args.turn.zip(turn_at))?.key),
        None => turn_at.map_or(Scope::Session, Scope::Turn),
    })
}

fn agent_of(session: &Session, author: Author) -> Option<&Agent> {
    session.agents.iter().find(|agent| author == Author::Agent(agent.key))
}

fn row<'a>(session: &'a Session, file: &'a ChangedFile, state: FileState) -> Row<'a> {
    let id = |author: &Author| agent_of(session, *author).and_then(|agent| agent.id.as_deref()).unwrap_or("main");
    Row {
        path: &file.path,
        status: file.status,
        lines: file.lines,
        authors: file.authors().iter().map(id).collect(),
        turns: file.turns().iter().filter_map(|at| session.turn_at(*at)?.number).collect(),
        overlap: file.overlap,
        exact: file.is_exact(),
        uncertain: file.is_uncertain(),
        reviewed: state.is_reviewed(),
        committed: state.is_committed,
    }
}

fn print_list(session: &Session, scope: Scope, files: &[&Arc<ChangedFile>]) -> anyhow::Result<()> {
    let counts = |lines: Lines| format!("+{} -{}", lines.added, lines.removed);
    let paths: Vec<String> = files.iter().map(|file| text::spelt_out(&file.path).replace('\n', "\\n")).collect();
    let column = paths.iter().map(|path| text::width(path)).max().unwrap_or(0).min(PATH_COLUMN);
    for (file, path) in files.iter().zip(&paths) {
        let name = |author: &Author| agent_of(session, *author).map_or("main", |agent| &agent.description);
        let authors = file.authors().iter().map(name).collect::<Vec<_>>().join(", ");
        let turns: Vec<String> = row(session, file, FileState::default()).turns.iter().map(u32::to_string).collect();
        let turns = match &turns[..] {
            [] => String::new(),
            [turn] => format!("  turn {turn}"),
            turns => format!("  turns {}", turns.join(", ")),
        };
        let padding = " ".repeat(column.saturating_sub(text::width(path)));
        print(format!("{} {path}{padding}  {:<11}  {authors}{turns}", file.status.letter(), counts(file.lines)))?;
        if file.is_uncertain() {
            print("  ? a change is by one of several who were at work")?;
        }
        if file.overlap {
            print("  ⚠ edited by agents that ran at the same time")?;
        }
    }
    let total = counts(session.changes.lines(scope));
    Ok(match session.changes.files(scope).len() {
        0 if !files.is_empty() => Ok(()),
        0 => print("No changes are recorded."),
        1 => print(format!("1 file, {total}")),
        count => print(format!("{count} files, {total}")),
    }?)
}

fn print_patch(paths: &Paths, session: &Session, scope: Scope, args: &Args) -> anyhow::Result<()> {
    let undo = Undo { all: true, turn: args.turn, agent_id: args.agent.clone(), ..Undo::default() };
    let patch = patch::of_session(session, scope, undo, &std::env::current_dir()?, paths).map_err(failed)?;
    patch.left_out.iter().for_each(|sentence| warn(sentence));
    let mut output = std::io::stdout();
    // A pipe or a file needs each byte as it is.
    if output.is_terminal() {
        return Ok(output.write_all(text::clean(&String::from_utf8_lossy(&patch.text)).as_bytes())?);
    }
    Ok(output.write_all(&patch.text)?)
}
