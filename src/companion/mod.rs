//! The companion: one for each Claude Code process, started by the bridge and ending with it.
//!
//! This file is its life and its event loop. `server` feeds that, `core` decides, and `runner` carries out.

pub mod bridge;
mod ci;
mod config_file;
mod core;
mod cost_reader;
mod framework;
mod guard;
mod input;
mod kernel;
mod launch;
mod log_writer;
mod mailbox;
pub mod mods;
mod notifying;
mod rule_files;
mod runner;
pub mod saved;
mod server;
mod store_keeper;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod tracking;
pub mod undoing;
mod verifying;
mod workers;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use tokio::sync::mpsc;

use self::bridge::protocol::Push;
use self::framework::World;
use self::input::{Input, Inputs};
use self::runner::Runner;
use crate::api::socket::place;
use crate::companion::bridge::{files, setup};
use crate::session::host::Managed;
use crate::sys::clock;
use crate::sys::paths::Paths;
use crate::sys::process::{self, ProcessId};
use crate::sys::watch::{Hint, Turnstile, Watch, sleep_or_never};
use crate::worktree::space;

/// With any of these set, effort is sent for the whole request on every model.
const CACHE_BREAKERS: [&str; 4] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
];

/// After a look at changed files, this many times as long is left to all else. A flood of changes would otherwise
/// keep the one thread from its hooks, and from noticing that Claude Code has ended.
const REST_AFTER_A_LOOK: u32 = 3;

/// The environment variable by which `auto claude` makes itself known.
pub const AUTO_FLAG: &str = "CLAUDE_MODS_AUTO";

/// `replaces` is a companion of the same Claude Code that has stopped answering.
pub async fn run(paths: Paths, bridge_build: &str, replaces: Option<u32>) -> anyhow::Result<()> {
    let host = ProcessId::of(std::os::unix::process::parent_id());
    if let Some(pid) = replaces {
        end_predecessor(pid, &host);
    }
    let mut stopping = std::pin::pin!(process::told_to_stop()?);

    let socket = place::prepare(&paths)?;
    let listener =
        tokio::net::UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    let token = uuid::Uuid::new_v4().simple().to_string();
    let (inputs, mut inbox) = mpsc::unbounded_channel();
    let world = first_world(&paths, &socket, &host);
    tracing::info!(pid = std::process::id(), host = host.pid, ?replaces, launch = ?world.launch, "started");
    let mut runner = Runner::new(world, paths.clone(), inputs.clone());
    let guard = guard::Guard { paths: paths.clone(), host: host.clone(), token: token.clone() };
    tokio::spawn(server::serve(listener, Arc::new(guard), inputs.clone(), runner.live.subscribe()));

    let socket_name = socket.to_string_lossy().into_owned();
    let commands = runner.core.mods.commands();
    let _ = runner.stdout.send(Push::Ready { socket: socket_name, token, pid: std::process::id(), commands });
    runner.take(Input::Changed(Hint::Anything));
    if bridge_build != files::build_id() {
        update_bridge(paths.clone(), inputs.clone());
    }

    sweep_saved_files(paths.clone(), inputs.clone());

    let turnstile = Arc::new(Turnstile::default());
    let mut watch = start_watch(turnstile.clone(), inputs.clone());
    let mut host_ended = std::pin::pin!(process::ended(host));
    let mut next_look = Instant::now();
    loop {
        if let Some(folders) = runner.take_folders_to_watch()
            && watch.set(folders)
            && let Some(hint) = turnstile.admit(Hint::Anything)
        {
            let _ = inputs.send(Input::Changed(hint));
        }
        let input = tokio::select! {
            biased;
            () = &mut host_ended => break,
            () = &mut stopping => break,
            Some(input) = inbox.recv() => input,
            () = sleep_or_never(watch.poll_interval()) => Input::Changed(Hint::Anything),
        };
        let Input::Changed(hint) = input else {
            runner.take(input);
            continue;
        };
        let began = Instant::now();
        if began < next_look {
            runner.send_later(Input::Changed(hint), next_look - began);
            continue;
        }
        let hint = turnstile.release(hint);
        // Without its socket nobody can reach it. The bridge starts another.
        if hint.concerns(&socket) && !socket.exists() {
            break;
        }
        runner.take(Input::Changed(hint));
        next_look = Instant::now() + began.elapsed() * REST_AFTER_A_LOOK;
    }
    let _ = std::fs::remove_file(&socket);
    runner.finish().await;
    Ok(())
}

/// What is known before the bridge has said anything.
fn first_world(paths: &Paths, socket: &std::path::Path, host: &ProcessId) -> World {
    let is_set = |name: &&str| std::env::var(name).is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()));
    let mut world = World::default();
    world.now = clock::now();
    world.socket = socket.to_owned();
    world.host = host.clone();
    world.local_zone = Some(jiff::tz::TimeZone::system());
    world.saved = paths.saved();
    world.launch = launch::of(host.pid);
    world.is_managed = Managed::on_disk(paths).is_some();
    world.is_auto = std::env::var_os(AUTO_FLAG).is_some();
    world.provider_flag = CACHE_BREAKERS.into_iter().find(is_set);
    world
}

/// The project's folder is watched for new folders of rules, so whatever is written there shows too.
fn start_watch(turnstile: Arc<Turnstile>, inputs: Inputs) -> Watch {
    Watch::new(move |hint| {
        if !is_a_commit(&hint)
            && let Some(hint) = turnstile.admit(hint)
        {
            let _ = inputs.send(Input::Changed(hint));
        }
    })
}

/// The log's folder is watched for the log's removal, but every session's commits show there too.
fn is_a_commit(hint: &Hint) -> bool {
    let is_side_file = |path: &std::path::PathBuf| path.extension().is_some_and(|it| it == "db-wal" || it == "db-shm");
    matches!(hint, Hint::Paths(paths) if paths.iter().all(is_side_file))
}

/// The old bridge goes on meanwhile, and fails open on whatever this version does not understand.
fn update_bridge(paths: Paths, inputs: Inputs) {
    std::thread::spawn(move || {
        let outcome = match setup::update(&paths) {
            Ok(()) => "the bridge is now updated for your next session".to_owned(),
            Err(error) => format!("run `claude-mods-tui install` ({error:#})"),
        };
        let _ = inputs.send(Input::Warning(format!(
            "the program was upgraded or moved since the bridge was installed; {outcome}"
        )));
    });
}

fn sweep_saved_files(paths: Paths, inputs: Inputs) {
    std::thread::spawn(move || {
        space::clear_scratch(&paths);
        if let Err(error) = saved::sweep_checkpoints(&paths) {
            let _ = inputs.send(Input::Warning(format!("old sessions' checkpoints are not removed: {error:#}")));
        }
        if let Err(error) = saved::sweep(&paths) {
            let _ =
                inputs.send(Input::Warning(format!("outputs that old compactions saved are not removed: {error:#}")));
        }
    });
}

fn end_predecessor(pid: u32, host: &ProcessId) {
    let is_sibling = process::lineage(pid).get(1).is_some_and(|parent| parent.is(host));
    if let Some(pid) = process::raw_pid(pid).filter(|_| is_sibling) {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
    }
}
