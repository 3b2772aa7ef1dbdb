//! `changes`: the files that a session changed, as a list, as JSON or as a patch. The JSON's fields are public.

use std::io::{IsTerminal, Write};
use std::sync::Arc;

use anyhow::{Context, bail};
use serde::Serialize;

use super::context::transcript_of;
use super::output::{failed, print, print_json, warn};
use crate::session::changes::{Author, ChangedFile, FileStatus, Lines, Scope};
use crate::session::claude::registry;
use crate::session::reading::diff::{self, FileDiff, MOST_LINES};
use crate::session::reading::unified;
use crate::session::{Agent, Session, SessionReader};
use crate::sys::paths::Paths;
use crate::sys::text;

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
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let path = transcript_of(paths, &registry::hosts(paths), &args.session)?;
    let session = SessionReader::snapshot_with_work(&path, &Arc::default(), None);
    if let Some(trouble) = &session.trouble {
        return Err(failed(format!("{}: {trouble}", path.display())));
    }
    if session.skipped_lines > 0 {
        warn(&format!("May be incomplete: {} of the transcript's lines could not be read", session.skipped_lines));
    }
    let scope = scope_of(&session, args)?;
    let files = session.changes.files(scope);
    if args.json {
        print_json(&files.iter().map(|file| row(&session, file)).collect::<Vec<_>>())?;
    } else if args.patch {
        for file in files {
            print_patch(file)?;
        }
    } else {
        print_list(&session, scope)?;
    }
    match session.changes.gaps(scope).note() {
        Some(note) if args.json || args.patch => warn(&note),
        Some(note) => print(note)?,
        None => {}
    }
    Ok(())
}

fn scope_of(session: &Session, args: &Args) -> anyhow::Result<Scope> {
    let mut turn_at = None;
    if let Some(number) = args.turn {
        let count = session.last_turn().and_then(|turn| turn.number).unwrap_or(0);
        let turn = session.turns.iter().find(|turn| turn.number == Some(number));
        turn_at = Some(turn.with_context(|| format!("there is no turn {number}; the session has {count}"))?.at);
    }
    let Some(query) = &args.agent else { return Ok(turn_at.map_or(Scope::Session, Scope::Turn)) };
    let is_named = |agent: &&Agent| {
        let has_prefix = !query.is_empty() && agent.id.as_deref().is_some_and(|id| id.starts_with(query));
        has_prefix || agent.description.eq_ignore_ascii_case(query)
    };
    let mut matches: Vec<&Agent> = session.agents.iter().filter(is_named).collect();
    matches.retain(|agent| turn_at.is_none() || agent.turn == turn_at);
    match (&matches[..], args.turn) {
        ([agent], _) => Ok(Scope::Agent(agent.key)),
        ([], Some(number)) => bail!("turn {number} started no agent `{query}`"),
        ([], None) => bail!("the session has no agent `{query}`"),
        _ => {
            let line = |agent: &&Agent| format!("\n  {}  {}", agent.id.as_deref().unwrap_or("-"), agent.description);
            bail!("`{query}` matches several agents:{}", matches.iter().map(line).collect::<String>())
        }
    }
}

fn agent_of(session: &Session, author: Author) -> Option<&Agent> {
    session.agents.iter().find(|agent| author == Author::Agent(agent.key))
}

fn row<'a>(session: &'a Session, file: &'a ChangedFile) -> Row<'a> {
    let id = |author: &Author| agent_of(session, *author).and_then(|agent| agent.id.as_deref()).unwrap_or("main");
    Row {
        path: &file.path,
        status: file.status,
        lines: file.lines,
        authors: file.authors().iter().map(id).collect(),
        turns: file.turns().iter().filter_map(|at| session.turn_at(*at)?.number).collect(),
        overlap: file.overlap,
    }
}

fn print_list(session: &Session, scope: Scope) -> anyhow::Result<()> {
    let files = session.changes.files(scope);
    let counts = |lines: Lines| format!("+{} -{}", lines.added, lines.removed);
    let paths: Vec<String> = files.iter().map(|file| text::spelt_out(&file.path).replace('\n', "\\n")).collect();
    let column = paths.iter().map(|path| text::width(path)).max().unwrap_or(0).min(PATH_COLUMN);
    for (file, path) in files.iter().zip(&paths) {
        let name = |author: &Author| agent_of(session, *author).map_or("main", |agent| &agent.description);
        let authors = file.authors().iter().map(name).collect::<Vec<_>>().join(", ");
        let turns: Vec<String> = row(session, file).turns.iter().map(u32::to_string).collect();
        let turns = match &turns[..] {
            [] => String::new(),
            [turn] => format!("  turn {turn}"),
            turns => format!("  turns {}", turns.join(", ")),
        };
        let padding = " ".repeat(column.saturating_sub(text::width(path)));
        print(format!("{} {path}{padding}  {:<11}  {authors}{turns}", file.status.letter(), counts(file.lines)))?;
        if file.overlap {
            print("  ⚠ edited by agents that ran at the same time")?;
        }
    }
    let total = counts(session.changes.lines(scope));
    Ok(match files.len() {
        0 => print("No changes are recorded."),
        1 => print(format!("1 file, {total}")),
        count => print(format!("{count} files, {total}")),
    }?)
}

fn print_patch(file: &ChangedFile) -> anyhow::Result<()> {
    let path = &file.path;
    let leave_out = |reason: &str| {
        warn(&format!("{path} is not in the patch: {reason}"));
        Ok(())
    };
    // Git refuses a whole patch for one such path.
    if !file.is_inside() {
        return leave_out("it is outside the session's folder");
    }
    let diff = match diff::read(file).map_err(|error| failed(format!("cannot read the edits of {path}: {error}")))? {
        FileDiff::Text(diff) if diff.hunks.is_empty() && !diff.is_exact => return leave_out("no lines were recorded"),
        FileDiff::Text(diff) => diff,
        FileDiff::Binary => return leave_out("it is binary"),
        FileDiff::TooHuge => return leave_out(&format!("more than {MOST_LINES} of its lines changed")),
    };
    if !diff.is_exact {
        warn(&format!("not every change to {path} is recorded, so its patch may not apply"));
    }
    let patch = unified::patch(file, &diff);
    let mut output = std::io::stdout();
    // A pipe or a file needs each byte as it is.
    let patch = if output.is_terminal() { text::clean(&patch) } else { patch.as_str().into() };
    Ok(output.write_all(patch.as_bytes())?)
}
