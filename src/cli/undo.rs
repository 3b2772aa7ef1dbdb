//! `undo` and `redo`: show what would change, ask, and have it written.

use std::io::IsTerminal;

use anyhow::ensure;

use super::context::{block_on, load_config, transcript_of};
use super::output::{failed, print, warn};
use crate::api::log::Reader;
use crate::api::reply::Status;
use crate::api::socket::client;
use crate::api::socket::protocol::{Action, Write};
use crate::api::socket::undo::{Redo, Reversal, Undo};
use crate::companion::undoing;
use crate::session::SessionReader;
use crate::session::claude::registry;
use crate::session::undo::{Plan, patch};
use crate::sys::paths::Paths;
use crate::sys::text;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true))]
pub struct UndoArgs {
    /// The turn with this number, with the agents that it started
    #[arg(long, value_name = "N", group = "what")]
    turn: Option<u32>,
    /// This subagent: its id, a unique prefix of it, or its description. `main` is the main conversation
    #[arg(long, group = "what")]
    agent: Option<String>,
    /// The call with this id
    #[arg(long, value_name = "ID", group = "what")]
    call: Option<String>,
    /// All that the session changed
    #[arg(long, group = "what")]
    all: bool,
    /// Only this file or folder
    #[arg(long)]
    path: Option<String>,
    /// Only this hunk of that file's diff, from 1
    #[arg(long, value_name = "N", requires = "path", conflicts_with = "call")]
    hunk: Option<usize>,
    /// Only the files whose uncommitted work was wiped
    #[arg(long)]
    wiped: bool,
    /// Also the changes that someone else may have made
    #[arg(long)]
    uncertain: bool,
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
#[group(id = "common")]
pub struct Args {
    /// An id, a unique prefix of one, a name, `latest`, or a transcript's path
    session: String,
    /// Go on without the files that have a conflict
    #[arg(long)]
    skip_conflicts: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

pub fn undo(paths: &Paths, args: UndoArgs) -> anyhow::Result<()> {
    let UndoArgs { turn, agent, call, all, path, hunk, wiped, uncertain, common } = args;
    // A path means what it does in the shell, where that names a file. Else it is from the session's folder, as listed.
    let from_here = |path: String| {
        std::path::absolute(&path)
            .ok()
            .filter(|it| it.exists())
            .and_then(|it| it.to_str().map(str::to_owned))
            .unwrap_or(path)
    };
    let skip_conflicts = common.skip_conflicts;
    let undo = Undo {
        since: None,
        turn,
        agent_id: agent,
        call_id: call,
        all,
        path: path.map(from_here),
        hunk,
        wiped,
        uncertain,
        skip_conflicts,
        plan: None,
    };
    run(paths, Reversal::Undo(undo), &common)
}

pub fn redo(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    run(paths, Reversal::Redo(Redo { skip_conflicts: args.skip_conflicts, plan: None }), args)
}

fn run(paths: &Paths, mut reversal: Reversal, args: &Args) -> anyhow::Result<()> {
    let transcript = transcript_of(paths, &registry::hosts(paths), &args.session)?;
    let session = SessionReader::snapshot_with_work(&transcript, paths, &load_config(paths), None);
    if let Some(trouble) = &session.trouble {
        return Err(failed(format!("{}: {trouble}", transcript.display())));
    }
    let is_redo = matches!(reversal, Reversal::Redo(_));
    let mut plan = Plan::of(&session, &reversal).map_err(|error| if is_redo { failed(error) } else { error })?;
    if !plan.conflicts.is_empty() {
        plan.conflicts.iter().for_each(|conflict| warn(&format!("conflict: {conflict}")));
        let may_ask = !args.yes && !args.dry_run && std::io::stdin().is_terminal() && !plan.files.is_empty();
        if !may_ask || !asks("Go on without those files?")? {
            return Err(failed("nothing was changed; --skip-conflicts goes on without those files"));
        }
        reversal = reversal.skipping_conflicts();
        plan = Plan::of(&session, &reversal)?;
    }
    show(&plan)?;
    if plan.files.is_empty() {
        return if plan.left_out.is_empty() {
            Ok(print("There is nothing to take back.")?)
        } else {
            Err(failed("nothing was changed"))
        };
    }
    if args.dry_run {
        return Ok(());
    }
    if !args.yes && !asks(&format!("{} {}?", if is_redo { "Bring back" } else { "Undo" }, plan.words))? {
        return Err(failed("nothing was changed; answer `y`, or pass --yes"));
    }
    print(carry_out(paths, &session.id, &plan, reversal).map_err(failed)?)?;
    Ok(())
}

fn show(plan: &Plan) -> std::io::Result<()> {
    for (heading, lines) in patch::preview(plan) {
        print(heading)?;
        lines.iter().try_for_each(print)?;
    }
    plan.left_out.iter().for_each(|sentence| warn(&format!("left out: {sentence}")));
    if plan.has_uncertain {
        warn("--uncertain also takes back the changes whose author is in doubt");
    }
    Ok(())
}

fn asks(question: &str) -> std::io::Result<bool> {
    eprint!("{} [y/N] ", text::clean(question));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// A running session's companion does it, since that can hold its agents meanwhile.
fn carry_out(paths: &Paths, session_id: &str, plan: &Plan, reversal: Reversal) -> anyhow::Result<String> {
    let Some(socket) = Reader::new(&paths.log()).socket_of(session_id) else {
        return undoing::without_companion(paths, session_id, plan);
    };
    let write = Write::new(session_id, Action::from(reversal.bound_to(plan.id())));
    let reply = block_on(async { Ok(client::write(&socket, &write).await?) })?;
    let note = reply.note.unwrap_or_default();
    ensure!(reply.status != Status::Failed, "{note}");
    Ok(note)
}
