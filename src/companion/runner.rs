//! Passes inputs to the core, and carries out the effects that it returns.

use std::collections::HashMap;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};

use super::bridge::protocol::{Answer, Batch, CallResult, HostEvent, Push, Response, Ticket};
use super::core::Core;
use super::kernel::Kernel;
use super::mods::eval::{Order, Report};
use super::mods::{Effect, Event, World};
use super::scribe::Scribe;
use super::{Input, Inputs};
use crate::api::reply::Reply;
use crate::api::socket::protocol::Live;
use crate::decision::system_one;
use crate::rules::worker::Worker;
use crate::rules::{self, Check, RuleSet};
use crate::session::claude::newest;
use crate::sys::clock;
use crate::sys::config::Config;
use crate::sys::paths::Paths;

/// An answer that comes this soon rides on the reply to its own request, which saves the hook a round trip.
const SOON: Duration = Duration::from_millis(30);

enum Held {
    Awaited(oneshot::Sender<Box<Answer>>),
    Ready(Box<Answer>),
}

pub struct Runner {
    pub core: Core,
    pub rule_folders: Vec<PathBuf>,
    /// The folders to watch may have changed.
    pub rewatch: bool,
    matcher: std::sync::mpsc::Sender<(Ticket, Check)>,
    paths: Paths,
    kernel: Option<Kernel>,
    inputs: Inputs,
    scribe: Scribe,
    pub stdout: std::sync::mpsc::Sender<Push>,
    pub live: watch::Sender<Live>,
    held: HashMap<Ticket, Held>,
    writers: HashMap<String, Vec<oneshot::Sender<Reply>>>,
}

impl Runner {
    pub fn new(world: World, paths: Paths, inputs: Inputs) -> Self {
        Self {
            core: Core::new(world),
            rule_folders: Vec::new(),
            rewatch: true,
            kernel: None,
            matcher: start_matcher(inputs.clone()),
            scribe: Scribe::start(paths.clone(), inputs.clone()),
            stdout: start_printer(),
            live: watch::Sender::default(),
            held: HashMap::new(),
            writers: HashMap::new(),
            paths,
            inputs,
        }
    }

    pub async fn finish(mut self) {
        self.core.end(clock::now());
        self.carry_out();
        self.scribe.finish().await;
    }

    fn changed(&mut self, hint: &crate::sys::watch::Hint) {
        if hint.concerns(&self.paths.log()) {
            self.scribe.look();
            self.rewatch = true;
        }
        if hint.concerns(&self.paths.config_file()) {
            self.core.configure(Config::load(&self.paths.config_file()));
            self.rewatch = true;
        }
        if self.rule_folders.iter().any(|folder| hint.concerns(folder)) {
            self.load_rules();
        }
    }

    fn load_rules(&mut self) {
        let project = Path::new(&self.core.world.cwd);
        let set = Arc::new(RuleSet::load(&self.paths, project));
        // A rule may be a link into another folder.
        let linked = set
            .rules
            .iter()
            .filter_map(|rule| Some(rule.path.read_link().and(rule.path.canonicalize()).ok()?.parent()?.to_owned()));
        self.rule_folders = rules::folders(&self.paths, project).into_iter().chain(linked).collect();
        self.rewatch = true;
        self.core.dispatch(&Event::Rules(&set));
    }

    pub fn take(&mut self, input: Input) {
        self.core.world.now = clock::now();
        if !matches!(input, Input::Changed(_)) {
            tracing::debug!(input = <&str>::from(&input));
        }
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
            Input::Kernel(life, report) => self.core.dispatch(&Event::Kernel(life, &report)),
            Input::Timer(ticket) => self.core.dispatch(&Event::Timer(ticket)),
            Input::Fetched(ticket, result) => self.core.dispatch(&Event::Fetched(ticket, &result)),
            Input::Done(ticket, result) => self.core.dispatch(&Event::Done(ticket, &result)),
            Input::Spent(session_id, dollars) if session_id == self.core.world.session_id => {
                self.core.recall_spend(dollars)
            }
            Input::Spent(..) => {}
            Input::Sent(ticket, effort) => self.core.dispatch(&Event::Sent(ticket, &effort)),
            Input::PromptFound { stand_in, prompt_id } => self.core.world.learn_prompt_id(&stand_in, prompt_id),
            Input::Refused(write, cause) => self.core.refused(&write, cause),
            Input::Changed(hint) => self.changed(&hint),
            Input::Checked(ticket, check, outcome) => self.core.dispatch(&Event::Checked(ticket, &check, &outcome)),
            Input::LogFailed(cause) => self.core.tell(&cause),
            Input::Warning(text) => self.core.warn(&text),
        }
        self.carry_out();
    }

    fn batch(&mut self, batch: Batch, respond: oneshot::Sender<Response>) {
        // Claude Code may exit straight after a turn, and the log must be whole by then.
        let ends_turn = batch.events.last().is_some_and(|last| matches!(last.event, HostEvent::TurnEnded { .. }));
        let (answered, mut answer) = oneshot::channel();
        let ask = self.core.batch(batch);
        self.held.insert(ask, Held::Awaited(answered));
        self.carry_out();
        let pending = Response::Pending { ticket: ask, within_ms: self.core.held_for(ask).unwrap_or(0) };
        let written = ends_turn.then(|| self.scribe.written_soon());
        tokio::spawn(async move {
            if let Some(written) = written {
                written.await;
            }
            let answer = tokio::time::timeout(SOON, &mut answer).await.ok().and_then(Result::ok);
            let _ = respond.send(answer.map_or(pending, |answer| Response::Answer { answer }));
        });
    }

    fn order_kernel(&mut self, life: Ticket, order: Order) {
        let world = &self.core.world;
        let start = || Kernel::start(&self.paths, &world.config.eval.bun, &world.cwd, life, self.inputs.clone());
        match self.kernel.take().map_or_else(start, Ok) {
            Ok(kernel) => self.kernel.insert(kernel).order(order),
            Err(error) => drop(self.inputs.send(Input::Kernel(life, Report::Gone { cause: format!("{error:#}") }))),
        }
    }

    /// Runs blocking work off the loop. Its result comes back as an input.
    fn in_background(&self, work: impl FnOnce() -> Input + Send + 'static) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || inputs.send(work()).is_ok());
    }

    fn carry_out(&mut self) {
        let mut effects = std::collections::VecDeque::from(self.core.effects());
        while let Some(effect) = effects.pop_front() {
            trace(&effect);
            match effect {
                Effect::LoadRules => {
                    self.load_rules();
                    effects.extend(self.core.effects());
                }
                Effect::SaveFiles(ticket, files) => self.in_background(move || Input::Done(ticket, save(&files))),
                Effect::StopKernel => self.kernel = None,
                Effect::Kernel(life, order) => self.order_kernel(life, order),
                Effect::Check(ticket, check) => drop(self.matcher.send((ticket, check))),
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
                    let failure = crate::sys::config::set_switch(&self.paths.config_file(), switch, on).err();
                    let result = failure.map_or(CallResult::Ok, |error| CallResult::failed(format!("{error:#}")));
                    self.core.configure(Config::load(&self.paths.config_file()));
                    let _ = self.inputs.send(Input::Done(ticket, result));
                }
                Effect::RecallSpend => {
                    let (mut log, World { session_id, now, .. }) =
                        (crate::api::log::Reader::new(&self.paths.log()), &self.core.world);
                    let (session_id, now) = (session_id.clone(), *now);
                    self.in_background(move || {
                        Input::Spent(session_id.clone(), log.spent(&session_id, now).unwrap_or(0.0))
                    });
                }
                Effect::ReadSentEffort(ticket, since) => {
                    let (paths, inputs) = (self.paths.clone(), self.inputs.clone());
                    let session_id = self.core.world.session_id.clone();
                    std::thread::spawn(move || {
                        if let Some(effort) = newest::sent_effort(&paths, &session_id, since) {
                            let _ = inputs.send(Input::Sent(ticket, effort));
                        }
                    });
                }
                Effect::Push(push) => drop(self.stdout.send(push)),
                Effect::Reply { write_id, reply } => {
                    let writers = self.writers.remove(&write_id).unwrap_or_default();
                    let written = self.scribe.written_soon();
                    tokio::spawn(async move {
                        written.await;
                        writers.into_iter().for_each(|writer| drop(writer.send(reply.clone())));
                    });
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

fn trace(effect: &Effect) {
    match effect {
        Effect::Log(entry) => tracing::debug!(kind = entry.payload.kind(), prompt = entry.prompt_id, "logging"),
        Effect::Push(Push::Call { ticket, call, .. }) => {
            tracing::debug!(ticket, call = <&str>::from(call), "to the bridge")
        }
        Effect::Reply { reply, .. } => tracing::debug!(status = reply.status.name(), "replying to a write"),
        other => tracing::debug!(effect = <&str>::from(other)),
    }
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

fn save(files: &[(PathBuf, String)]) -> CallResult {
    let folder = files.first().and_then(|(path, _)| path.parent()).unwrap_or(Path::new(""));
    let written =
        files.iter().try_for_each(|(path, content)| crate::sys::paths::write_atomically(path, content.as_bytes()));
    let Err(error) = written.and_then(|()| std::fs::File::open(folder)?.sync_all()) else { return CallResult::Ok };
    files.iter().for_each(|(path, _)| drop(std::fs::remove_file(path)));
    CallResult::failed(format!("cannot save to {}: {error}", folder.display()))
}

fn start_matcher(inputs: Inputs) -> std::sync::mpsc::Sender<(Ticket, Check)> {
    let (sender, checks) = std::sync::mpsc::channel::<(Ticket, Check)>();
    std::thread::spawn(move || {
        let mut worker = Worker::default();
        for (ticket, check) in checks {
            let outcome = check.run(&mut worker);
            let _ = inputs.send(Input::Checked(ticket, check, outcome));
        }
    });
    sender
}
