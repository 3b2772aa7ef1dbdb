//! `send`: a message to a running session, and finding that session's companion.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{bail, ensure};

use super::{failed, print, warn};
use crate::api::log::{Phase, Reader};
use crate::api::reply::{Reply, Status};
use crate::api::socket::client::{self, Failure};
use crate::api::socket::protocol::{Action, Write};
use crate::session::SessionReader;
use crate::session::claude::{locate, registry};
use crate::session::host::Host;
use crate::session::target::Found;
use crate::sys::paths::Paths;

#[derive(clap::Args)]
pub struct Args {
    /// The session [default: the one running in this folder, or the only one running]
    #[arg(long)]
    session: Option<String>,
    /// A subagent's id, a unique prefix of it, or its description
    #[arg(long)]
    agent: Option<String>,
    /// Send it to every running subagent, and print a receipt for each
    #[arg(long, conflicts_with_all = ["agent", "now"])]
    all: bool,
    /// Enter the running turn instead of waiting for its end
    #[arg(long)]
    now: bool,
    /// The message, or - to read it from stdin
    text: String,
}

pub async fn run(paths: &Paths, args: Args) -> anyhow::Result<()> {
    let text = if args.text == "-" { std::io::read_to_string(std::io::stdin())? } else { args.text };
    ensure!(!text.trim().is_empty(), "the message is empty");
    let (found, socket) = companion_of(paths, args.session.as_deref())?;
    if args.all {
        return send_to_all(&found, &socket, &text).await;
    }
    let agent_id = args.agent.map(|query| agent_id(&found, query)).transpose()?;
    let write = Write::new(&found.id, Action::Send { agent_id, text, now: args.now });
    let reply = deliver(&socket, &write).await.map_err(failed)?;
    match (reply.status, reply.note) {
        (Status::Failed, note) => return Err(failed(format!("not sent: {}", note.unwrap_or_default()))),
        (status, Some(note)) => warn(&format!("{}: {note}", status.name())),
        (_, None) => {}
    }
    Ok(())
}

/// A write that got no answer is tried once more, under the same id.
pub async fn deliver(socket: &Path, write: &Write) -> Result<Reply, Failure> {
    match client::write(socket, write).await {
        Err(Failure::Unanswered) => client::write(socket, write).await,
        reply => reply,
    }
}

async fn send_to_all(found: &Found, socket: &Path, text: &str) -> anyhow::Result<()> {
    let agents = client::state(socket, None).await.map_err(failed)?.running_agents;
    if agents.is_empty() {
        return Err(failed("not sent: no subagent is running"));
    }
    let mut receipts = Vec::new();
    let mut failures = 0;
    for agent in &agents {
        let action = Action::Send { agent_id: Some(agent.id.clone()), text: text.to_owned(), now: false };
        let reply = deliver(socket, &Write::new(&found.id, action))
            .await
            .unwrap_or_else(|failure| Reply::failed(failure.to_string()));
        failures += usize::from(reply.status == Status::Failed);
        let note = reply.note.map(|note| format!(": {note}")).unwrap_or_default();
        receipts.push(format!("{}  {:<8}  {}{note}", agent.id, reply.status.name(), agent.description));
    }
    // Only now, so that a closed pipe keeps the message from no agent.
    print(receipts.join("\n"))?;
    if failures > 0 {
        return Err(failed(format!("not sent to {failures} of {}", agents.len())));
    }
    Ok(())
}

/// A running session, and its companion's socket.
pub fn companion_of(paths: &Paths, query: Option<&str>) -> anyhow::Result<(Found, PathBuf)> {
    let hosts = registry::hosts(paths);
    let found = match query {
        Some(query) => {
            let named = locate::resolve(paths, &hosts, query)?;
            hosts
                .iter()
                .find(|host| host.runs(&named.id))
                .map_or(named.clone(), |host| Found::with_id(paths, &host.session_id))
        }
        None => {
            let cwd = std::env::current_dir()?;
            let here: Vec<_> = hosts.iter().filter(|host| host.cwd.as_deref() == cwd.to_str()).collect();
            match if here.is_empty() { hosts.iter().collect() } else { here }[..] {
                [] => return Err(failed("no Claude Code session is running")),
                [host] => Found::with_id(paths, &host.session_id),
                ref several => {
                    let line =
                        |host: &&Host| format!("\n  {}  {}", host.session_id, host.cwd.as_deref().unwrap_or_default());
                    bail!(
                        "several sessions are running; choose one with --session:{}",
                        several.iter().map(line).collect::<String>()
                    )
                }
            }
        }
    };
    let logged = Reader::new(&paths.log()).companion_of(&found.id).map_err(failed)?;
    match logged.filter(|session| session.host.is_running()) {
        Some(session) if session.event == Phase::Started => Ok((found, session.socket)),
        _ if hosts.iter().all(|host| host.session_id != found.id) => {
            Err(failed(format!("session {} is not running", found.id)))
        }
        Some(_) => Err(failed(Failure::Absent)),
        None => Err(failed("this session has no bridge; run `claude-mods-tui install`, then restart Claude Code")),
    }
}

fn agent_id(found: &Found, query: String) -> anyhow::Result<String> {
    let Some(path) = &found.path else { return Ok(query) };
    let agents = SessionReader::snapshot(path, &Arc::default(), None).agents;
    let known = || agents.iter().filter_map(|agent| Some((agent.id.as_deref()?, &*agent.description)));
    let matches: Vec<_> = known()
        .filter(|(id, description)| id.starts_with(&query) || description.eq_ignore_ascii_case(&query))
        .collect();
    match matches[..] {
        [(id, _)] if !query.is_empty() => Ok(id.to_owned()),
        // It may be too new for the transcript. Claude Code has the last word.
        [] => Ok(query),
        _ => {
            let lines: String = matches.iter().map(|(id, description)| format!("\n  {id}  {description}")).collect();
            bail!("`{query}` matches several agents:{lines}")
        }
    }
}
