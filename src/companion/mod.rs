//! The companion: one for each Claude Code process, started by the bridge and ending with it.
//!
//! This file is its event loop, which carries out effects. `core` decides them, and `server` feeds it.

mod core;
mod guard;
mod scribe;
mod server;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::io::Write as _;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::{mpsc, oneshot, watch};

use self::core::Core;
use self::scribe::Scribe;
use crate::bridge::protocol::{Answer, Batch, CallResult, HostEvent, Push, Response, Ticket};
use crate::clock;
use crate::config::Config;
use crate::control::protocol::{Live, Reply, Write};
use crate::control::socket;
use crate::decision::{Decided, system_one};
use crate::mods::{Effect, Event, World};
use crate::paths::Paths;
use crate::process::{self, ProcessId};
use crate::watch::{Watch, sleep_or_never};

/// With any of these set, effort is sent for the whole request on every model.
const CACHE_BREAKERS: [&str; 4] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_GATEWAY",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
];

enum Input {
    Batch(Batch, oneshot::Sender<Response>),
    /// The bridge comes for an answer that was pending.
    Collect(Ticket, oneshot::Sender<Box<Answer>>),
    Write(Write, oneshot::Sender<Reply>),
    Refused(Write, &'static str),
    /// A question from another program.
    Ask(HostEvent, oneshot::Sender<Box<Answer>>),
    Timer(Ticket),
    Fetched(Ticket, Result<Decided, String>),
    Done(Ticket, CallResult),
    /// What a session had cost before this companion.
    Spent(String, f64),
    FilesChanged,
    LogFailed(String),
}

type Inputs = mpsc::UnboundedSender<Input>;

enum Held {
    Awaited(oneshot::Sender<Box<Answer>>),
    Ready(Box<Answer>),
}

struct Companion {
    core: Core,
    paths: Paths,
    inputs: Inputs,
    scribe: Scribe,
    stdout: std::sync::mpsc::Sender<Push>,
    live: watch::Sender<Live>,
    held: HashMap<Ticket, Held>,
    writers: HashMap<String, Vec<oneshot::Sender<Reply>>>,
}

/// `replaces` is a companion of the same Claude Code that has stopped answering.
pub async fn run(paths: Paths, bridge_build: &str, replaces: Option<u32>) -> anyhow::Result<()> {
    let host = ProcessId::of(std::os::unix::process::parent_id());
    replaces.into_iter().for_each(|pid| end_predecessor(pid, &host));
    let mut stopping = std::pin::pin!(process::told_to_stop()?);

    let socket = socket::prepare(&paths)?;
    let listener =
        tokio::net::UnixListener::bind(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
    let token = uuid::Uuid::new_v4().simple().to_string();
    let (inputs, mut inbox) = mpsc::unbounded_channel();
    let mut world = World::default();
    (world.now, world.socket, world.host) = (clock::now(), socket.clone(), host.clone());
    world.provider_flag = CACHE_BREAKERS
        .into_iter()
        .find(|name| std::env::var(name).is_ok_and(|value| !["", "0", "false"].contains(&&*value)));
    let mut companion = Companion {
        core: Core::new(world),
        scribe: Scribe::start(paths.log(), inputs.clone()),
        inputs: inputs.clone(),
        stdout: start_printer(),
        live: watch::Sender::default(),
        held: HashMap::new(),
        writers: HashMap::new(),
        paths: paths.clone(),
    };
    let guard = guard::Guard { paths: paths.clone(), host: host.clone(), token: token.clone() };
    tokio::spawn(server::serve(listener, Arc::new(guard), inputs.clone(), companion.live.subscribe()));
    let mut watch = watch_files(&paths, &socket, inputs);
    let folders = [paths.config.clone(), socket::folder(&paths)];
    watch.set(folders.clone());

    let commands = companion.core.commands();
    let ready = Push::Ready { socket: socket.to_string_lossy().into_owned(), token, pid: std::process::id(), commands };
    let _ = companion.stdout.send(ready);
    companion.core.configure(Config::load(&paths.config_file()));
    if bridge_build != crate::bridge::files::build_id() {
        companion.core.warn("the installed bridge is from another version; run `claude-mods-tui install`");
    }

    let mut host_ended = std::pin::pin!(process::ended(host));
    loop {
        let input = tokio::select! {
            Some(input) = inbox.recv() => input,
            () = sleep_or_never(watch.poll_interval()) => Input::FilesChanged,
            () = &mut host_ended => break,
            () = &mut stopping => break,
        };
        if matches!(input, Input::FilesChanged) {
            watch.set(folders.clone());
            // Without its socket nobody can reach it. The bridge starts another.
            if !socket.exists() {
                break;
            }
        }
        companion.take(input);
    }
    companion.core.end(clock::now());
    companion.carry_out();
    let _ = std::fs::remove_file(&socket);
    companion.scribe.finish().await;
    Ok(())
}

impl Companion {
    fn take(&mut self, input: Input) {
        self.core.world.now = clock::now();
        match input {
            Input::Batch(batch, respond) => return self.batch(batch, respond),
            Input::Collect(ask, respond) => match self.held.remove(&ask) {
                Some(Held::Ready(answer)) => drop(respond.send(answer)),
                _ => drop(self.held.insert(ask, Held::Awaited(respond))),
            },
            Input::Write(write, respond) => match self.core.write(&write) {
                Some(earlier) => drop(respond.send(earlier)),
                None => self.writers.entry(write.id).or_default().push(respond),
            },
            Input::Ask(event, respond) => drop(self.held.insert(self.core.ask(&event), Held::Awaited(respond))),
            Input::Timer(ticket) => self.core.dispatch(&Event::Timer(ticket)),
            Input::Fetched(ticket, result) => self.core.dispatch(&Event::Fetched(ticket, &result)),
            Input::Done(ticket, result) => self.core.dispatch(&Event::Done(ticket, &result)),
            Input::Spent(session_id, dollars) if session_id == self.core.world.session_id => {
                self.core.world.spent += dollars
            }
            Input::Spent(..) => {}
            Input::Refused(write, cause) => self.core.refused(&write, cause),
            Input::FilesChanged => self.core.configure(Config::load(&self.paths.config_file())),
            Input::LogFailed(cause) => self.core.tell(&cause),
        }
        self.carry_out();
    }

    fn batch(&mut self, batch: Batch, respond: oneshot::Sender<Response>) {
        // Claude Code may exit straight after a turn, and the log must be whole by then.
        let ends_turn = batch.events.last().is_some_and(|last| matches!(last.event, HostEvent::TurnEnded { .. }));
        let ask = self.core.batch(batch);
        self.carry_out();
        let response = match (self.held.remove(&ask), self.core.held_for(ask)) {
            (Some(Held::Ready(answer)), _) => Response::Answer { answer },
            (_, within) => Response::Pending { ticket: ask, within_ms: within.unwrap_or(0) },
        };
        if ends_turn {
            self.scribe.then(move || drop(respond.send(response)));
        } else {
            let _ = respond.send(response);
        }
    }

    /// Runs blocking work off the loop. Its result comes back as an input.
    fn in_background(&self, work: impl FnOnce() -> Input + Send + 'static) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || inputs.send(work()).is_ok());
    }

    fn carry_out(&mut self) {
        for effect in self.core.effects() {
            match effect {
                Effect::Log(entry) => self.scribe.append(*entry),
                Effect::Timer(ticket, after) => {
                    let inputs = self.inputs.clone();
                    tokio::spawn(async move {
                        tokio::time::sleep(Duration::from_millis(after.unsigned_abs())).await;
                        let _ = inputs.send(Input::Timer(ticket));
                    });
                }
                Effect::Fetch { ticket, endpoint, query, within } => self.in_background(move || {
                    Input::Fetched(
                        ticket,
                        system_one::ask(&endpoint, &query, Duration::from_millis(within.unsigned_abs())),
                    )
                }),
                Effect::Save(ticket, switch, on) => {
                    let failure = crate::config::set_switch(&self.paths.config_file(), switch, on).err();
                    let result =
                        failure.map_or(CallResult::Ok, |error| CallResult::Failed { cause: format!("{error:#}") });
                    let _ = (self.inputs.send(Input::FilesChanged), self.inputs.send(Input::Done(ticket, result)));
                }
                Effect::RecallSpend => {
                    let (mut log, World { session_id, now, .. }) =
                        (crate::log::Reader::new(&self.paths.log()), &self.core.world);
                    let (session_id, now) = (session_id.clone(), *now);
                    self.in_background(move || {
                        Input::Spent(session_id.clone(), log.spent(&session_id, now).unwrap_or(0.0))
                    });
                }
                Effect::Push(push) => drop(self.stdout.send(push)),
                Effect::Reply { write_id, reply } => {
                    let writers = self.writers.remove(&write_id).unwrap_or_default();
                    self.scribe.then(move || writers.into_iter().for_each(|writer| drop(writer.send(reply.clone()))));
                }
                Effect::Answer(ask, answer) => {
                    let unsent = match self.held.remove(&ask) {
                        Some(Held::Awaited(respond)) => respond.send(answer).err(),
                        _ => Some(answer),
                    };
                    self.held.extend(unsent.map(|answer| (ask, Held::Ready(answer))));
                }
            }
        }
        let live = self.core.live();
        self.live.send_if_modified(|shown| {
            let changed = Live { revision: shown.revision, ..live.clone() } != *shown;
            *shown = Live { revision: shown.revision + u64::from(changed), ..live };
            changed
        });
    }
}

fn watch_files(paths: &Paths, socket: &Path, inputs: Inputs) -> Watch {
    let files = [paths.config_file(), socket.to_owned()];
    // The log may share the config's folder, and changes far more often.
    Watch::new(move |hint| {
        if files.iter().any(|file| hint.concerns(file)) {
            let _ = inputs.send(Input::FilesChanged);
        }
    })
}

/// A thread of its own, so that a full pipe cannot stall the loop.
fn start_printer() -> std::sync::mpsc::Sender<Push> {
    let (sender, pushes) = std::sync::mpsc::channel::<Push>();
    std::thread::spawn(move || {
        for line in pushes.iter().filter_map(|push| serde_json::to_string(&push).ok()) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    });
    sender
}

fn end_predecessor(pid: u32, host: &ProcessId) {
    let is_sibling = process::lineage(pid).get(1).is_some_and(|parent| parent.is(host));
    if let Some(pid) = process::raw_pid(pid).filter(|_| is_sibling) {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
    }
}
