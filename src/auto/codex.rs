//! `auto codex`: Codex's own terminal, attached to a relay in front of its app-server.
//!
//! The terminal speaks WebSocket on a Unix socket; the server, lines on its standard streams.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitStatus;

use anyhow::{Context, bail};
use futures_util::{SinkExt, StreamExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_tungstenite::tungstenite::Message;

use super::given::Given;
use super::rewrite::Rewriter;
use crate::config::Config;
use crate::control::socket;
use crate::log::Writer;
use crate::paths::Paths;
use crate::provider::Provider;
use crate::runs::app_server;

/// Returns how the terminal ended, and what went wrong meanwhile, which could not be said while it had the screen.
pub async fn run(paths: &Paths, args: &[OsString]) -> anyhow::Result<(ExitStatus, Vec<String>)> {
    let socket = socket::prepare(paths)?;
    let listener = UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    let ended = attend(paths, args, &socket, &listener).await;
    let _ = std::fs::remove_file(socket);
    ended
}

async fn attend(
    paths: &Paths,
    args: &[OsString],
    socket: &Path,
    listener: &UnixListener,
) -> anyhow::Result<(ExitStatus, Vec<String>)> {
    // Ctrl-C is the terminal's to act on.
    let _interrupts = signal(SignalKind::interrupt())?;
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let mut address = OsString::from("unix://");
    address.push(socket);
    let mut terminal = tokio::process::Command::new("codex")
        .arg("--remote")
        .arg(address)
        .args(args)
        .spawn()
        .context(Provider::Codex.missing())?;
    let (mut relays, (complain, mut complaints)) = (JoinSet::new(), tokio::sync::mpsc::unbounded_channel());
    let status = loop {
        tokio::select! {
            status = terminal.wait() => break status?,
            Ok((stream, _)) = listener.accept() => {
                let (paths, given, complain) = (paths.clone(), Given::of(args), complain.clone());
                relays.spawn(async move {
                    let complain = |trouble: String| drop(complain.send(trouble));
                    relay(stream, &paths, given, complain).await.unwrap_or_else(|error| complain(error.to_string()));
                });
            }
            _ = async { tokio::select! { _ = terminate.recv() => {}, _ = hangup.recv() => {} } } => {
                let pid = terminal.id().and_then(crate::process::raw_pid);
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

async fn relay(stream: UnixStream, paths: &Paths, given: Given, complain: impl Fn(String)) -> anyhow::Result<()> {
    if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
        bail!("another user tried the relay's socket");
    }
    // Whoever sweeps up dead sockets connects and leaves.
    let Ok(mut terminal) = tokio_tungstenite::accept_async(stream).await else { return Ok(()) };
    let (mut server, mut rewriter) = (app_server::spawn(Path::new("."), &given.for_server)?, Rewriter::new(given));
    loop {
        tokio::select! {
            message = terminal.next() => match message {
                Some(Ok(Message::Text(line))) => match rewriter.terminal_said(&line, || Config::load(&paths.config_file()).config) {
                    Some((line, entry)) => {
                        server.send(line);
                        let log = paths.log();
                        // A locked log must not hold up the conversation for long, nor the line above at all.
                        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || Writer::append_one(&log, entry)).await {
                            complain(error.to_string());
                        }
                    }
                    None => server.send(line),
                },
                Some(Ok(_)) => {}
                _ => break,
            },
            line = server.line() => {
                let Some(line) = line else { bail!(server.ended().await) };
                rewriter.server_said(&line);
                if terminal.send(Message::text(line)).await.is_err() {
                    break;
                }
            }
        }
    }
    server.close().await;
    Ok(())
}
