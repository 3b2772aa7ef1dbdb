//! `auto codex`: Codex's own terminal, attached to a relay in front of its app-server.
//!
//! The terminal speaks WebSocket on a Unix socket; the server, lines on its standard streams.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;

use super::carry::Carrier;
use super::given::{Given, Start};
use super::profile::Profile;
use super::rewrite::Rewriter;
use super::worktree;
use crate::api::log::Writer;
use crate::api::socket::place;
use crate::effort::runs::app_server;
use crate::sys::config::Config;
use crate::sys::paths::Paths;
use crate::sys::process;
use crate::sys::provider::Provider;

/// The person's arguments, with all that they name looked up or made.
#[derive(Clone)]
struct Plan {
    given: Given,
    profile: Profile,
    worktree: Option<PathBuf>,
}

/// Returns how the terminal ended, and what could not be said while it had the screen.
pub async fn run(paths: &Paths, args: &[OsString]) -> anyhow::Result<(ExitStatus, Vec<String>)> {
    let plan = plan(paths, Given::of(args)).await?;
    let socket = place::prepare(paths)?;
    let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    let ended = attend(paths, &plan, &socket, &listener).await;
    let _ = std::fs::remove_file(socket);
    let (status, mut notes) = ended?;
    if let Some(worktree) = plan.worktree {
        notes.push(format!("the work is in {}; `git worktree remove` deletes it", worktree.display()));
    }
    Ok((status, notes))
}

async fn plan(paths: &Paths, mut given: Given) -> anyhow::Result<Plan> {
    let named = given.folder.as_deref().unwrap_or(Path::new("."));
    let folder = named.canonicalize().with_context(|| format!("there is no folder {}", named.display()))?;
    for added in &mut given.added_folders {
        // Codex takes a folder that does not exist yet.
        let joined = folder.join(&added);
        *added = joined.canonicalize().unwrap_or(joined);
    }

    let mut profile = Profile::default();
    if let Some(name) = &given.profile {
        profile = Profile::load(name, &folder, &given.for_server).await?;
    }
    for (key, value) in &profile.settings {
        given.note_setting(key, value.as_str().unwrap_or_default());
    }
    given.for_server.extend(profile.server_args());

    // This comes last, so that no mistake in the arguments above leaves a worktree behind.
    let mut worktree = None;
    if given.wants_worktree {
        ensure!(given.start != Start::Resume, "`--worktree` goes with a new conversation or `fork`, not with `resume`");
        worktree = Some(worktree::create(&folder, &paths.log().with_file_name("worktrees"))?);
        given.folder.clone_from(&worktree);
    }
    Ok(Plan { given, profile, worktree })
}

async fn attend(
    paths: &Paths,
    plan: &Plan,
    socket: &Path,
    listener: &UnixListener,
) -> anyhow::Result<(ExitStatus, Vec<String>)> {
    // Ctrl-C is the terminal's to act on.
    let _interrupts = signal(SignalKind::interrupt())?;
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let mut address = OsString::from("unix://");
    address.push(socket);
    let mut codex = tokio::process::Command::new("codex");
    codex.arg("--remote").arg(address);
    if let Some(folder) = &plan.given.folder {
        codex.arg("--cd").arg(folder);
    }
    let mut terminal = codex.args(&plan.given.for_terminal).spawn().context(Provider::Codex.missing())?;
    let (mut relays, (complain, mut complaints)) = (JoinSet::new(), tokio::sync::mpsc::unbounded_channel());
    let status = loop {
        tokio::select! {
            status = terminal.wait() => break status?,
            Ok((stream, _)) = listener.accept() => {
                let paths = paths.clone();
                let plan = plan.clone();
                let complain = complain.clone();
                relays.spawn(async move {
                    let complain = |trouble: String| drop(complain.send(trouble));
                    relay(stream, &paths, plan, complain).await.unwrap_or_else(|error| complain(error.to_string()));
                });
            }
            _ = async { tokio::select! { _ = terminate.recv() => {}, _ = hangup.recv() => {} } } => {
                let pid = terminal.id().and_then(process::raw_pid);
                let _ = pid.map(|pid| rustix::process::kill_process(pid, rustix::process::Signal::TERM));
            }
        }
    };
    // Each relay ends by itself once the terminal's connection has closed.
    let _ = tokio::time::timeout(std::time::Duration::from_secs(3), relays.join_all()).await;
    let mut troubles: Vec<String> = std::iter::from_fn(|| complaints.try_recv().ok()).collect();
    troubles.dedup();
    Ok((status, troubles))
}

async fn relay(stream: UnixStream, paths: &Paths, plan: Plan, complain: impl Fn(String)) -> anyhow::Result<()> {
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        bail!("another user tried the relay's socket");
    }
    // Whoever sweeps up dead sockets connects and leaves.
    let Ok(mut terminal) = tokio_tungstenite::accept_async(stream).await else { return Ok(()) };
    let mut server = app_server::spawn(Path::new("."), &plan.given.for_server)?;
    let mut carrier = Carrier::new(&plan.given, plan.profile);
    let mut rewriter = Rewriter::new(plan.given);
    loop {
        tokio::select! {
            message = terminal.next() => match message {
                Some(Ok(Message::Text(line))) => {
                    let line = carrier.terminal_said(&line).unwrap_or_else(|| line.to_string());
                    let config = || Config::load(&paths.config_file()).config;
                    let Some((line, entry)) = rewriter.terminal_said(&line, config) else {
                        server.send(line);
                        continue;
                    };
                    server.send(line);
                    let log = paths.log();
                    // A locked log must not hold up the conversation for long, nor the line above at all.
                    if let Ok(Err(error)) = tokio::task::spawn_blocking(move || Writer::append_one(&log, entry)).await {
                        complain(error.to_string());
                    }
                }
                Some(Ok(_)) => {}
                _ => break,
            },
            line = server.line() => {
                let Some(line) = line else { bail!(server.ended().await) };
                rewriter.server_said(&line);
                if let Some(trouble) = carrier.server_said(&line) {
                    complain(trouble.to_owned());
                }
                if terminal.send(Message::text(line)).await.is_err() {
                    break;
                }
            }
        }
    }
    server.close().await;
    Ok(())
}
