//! Passes inputs to the core, and carries out the effects that it returns.

use std::collections::HashMap;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};

use super::bridge::protocol::{Batch, CallResult, HostCall, HostEvent, Push, Response, Ticket};
use super::ci::Following;
use super::config_file::{ConfigFile, SAVING};
use super::core::Core;
use super::cost_reader::CostReader;
use super::framework::kernel_wire::{Order, Report};
use super::framework::{Effect, Event, World};
use super::input::{Input, Inputs};
use super::kernel::Kernel;
use super::log_writer::LogWriter;
use super::mailbox::Mailbox;
use super::rule_files::RuleFiles;
use super::saved;
use super::store_keeper::{Job, StoreKeeper};
use super::tracking::Tracking;
use super::verifying::Verifying;
use super::workers::{start_matcher, start_printer};
use crate::api::log::Reader;
use crate::api::quota::Windows;
use crate::api::reply::Reply;
use crate::api::socket::place;
use crate::api::socket::protocol::{Live, Write};
use crate::api::store::{Choices, Store};
use crate::decision::system_one;
use crate::effort::policy;
use crate::rules::Check;
use crate::session::claude::newest;
use crate::sys::clock::{self, Millis};
use crate::sys::config::{self, Setting};
use crate::sys::mentions;
use crate::sys::paths::Paths;
use crate::sys::watch::Hint;

/// An answer that comes this soon rides on the reply to its own request, which saves the hook a round trip.
const SOON: Duration = Duration::from_millis(30);

pub struct Runner {
    pub core: Core,
    rule_files: RuleFiles,
    /// The folders to watch may have changed.
    rewatch: bool,
    matcher: std::sync::mpsc::Sender<(Ticket, Check)>,
    paths: Paths,
    kernel: Option<Kernel>,
    inputs: Inputs,
    log_writer: LogWriter,
    cost_reader: CostReader,
    store_keeper: StoreKeeper,
    tracking: Tracking,
    verifying: Verifying,
    ci: Following,
    needs: Option<super::notifying::NeedsWatch>,
    config_file: ConfigFile,
    pub stdout: std::sync::mpsc::Sender<Push>,
    pub live: watch::Sender<Live>,
    mailbox: Mailbox,
    writers: HashMap<String, Vec<oneshot::Sender<Reply>>>,
}

impl Runner {
    pub fn new(world: World, paths: Paths, inputs: Inputs) -> Self {
        Self {
            store_keeper: StoreKeeper::start(
                Store::of(&paths),
                world.host.clone(),
                world.launch.sign_in.clone(),
                inputs.clone(),
            ),
            tracking: Tracking::start(paths.clone(), inputs.clone()),
            verifying: Verifying::start(paths.clone(), inputs.clone()),
            ci: Following::default(),
            needs: None,
            core: Core::new(world),
            rule_files: RuleFiles::default(),
            rewatch: true,
            kernel: None,
            matcher: start_matcher(inputs.clone()),
            log_writer: LogWriter::start(paths.clone(), inputs.clone()),
            cost_reader: CostReader::start(paths.clone(), inputs.clone()),
            config_file: ConfigFile::new(&paths),
            stdout: start_printer(),
            live: watch::Sender::default(),
            mailbox: Mailbox::default(),
            writers: HashMap::new(),
            paths,
            inputs,
        }
    }

    pub async fn finish(mut self) {
        self.core.end(clock::now());
        self.carry_out();
        self.store_keeper.done(Duration::from_secs(6)).await;
        self.tracking.done(Duration::from_secs(10)).await;
        self.log_writer.finish().await;
    }

    fn changed(&mut self, hint: &Hint) {
        if hint.concerns(&self.paths.log()) {
            self.log_writer.look();
            self.rewatch = true;
        }
        if hint.concerns(&self.paths.store()) {
            self.store_keeper.order(Job::Look);
            self.verifying.store_changed();
        }
        if hint.concerns(&self.paths.config_file()) {
            self.load_config();
            self.rewatch = true;
        }
        if self.rule_files.folders().any(|folder| hint.concerns(folder)) {
            self.rewatch = true;
            if self.rule_files.have_changed() {
                self.load_rules();
            }
        }
    }

    fn load_config(&mut self) {
        let reading = self.config_file.read(self.core.world.now);
        self.core.configure(reading.loaded);
        if reading.is_unsettled {
            self.send_later(Input::Changed(Hint::Paths(vec![self.paths.config_file()])), duration(SAVING));
        }
    }

    fn load_rules(&mut self) {
        let set = Arc::new(self.rule_files.load(&self.paths, Path::new(&self.core.world.cwd)));
        self.rewatch = true;
        self.core.dispatch(&Event::Rules(&set));
    }

    /// All the folders to watch, if they may have changed since the last call.
    pub fn take_folders_to_watch(&mut self) -> Option<Vec<PathBuf>> {
        if !std::mem::take(&mut self.rewatch) {
            return None;
        }
        let own = [self.paths.config.clone(), self.paths.data.clone(), place::folder(&self.paths)];
        Some(self.rule_files.folders().cloned().chain(own).collect())
    }

    pub fn take(&mut self, input: Input) {
        self.core.world.now = clock::now();
        if !matches!(input, Input::Changed(_)) {
            tracing::debug!(input = <&str>::from(&input));
        }
        match input {
            Input::Batch(batch, respond) => return self.batch(batch, respond),
            Input::Collect(ticket, respond) => self.mailbox.collect(ticket, respond),
            Input::Write(write, respond) => self.write(write, respond),
            Input::Ask(event, respond) => {
                let ticket = self.core.ask(&event);
                self.mailbox.collect(ticket, respond);
            }
            Input::Kernel(life, report) => self.core.dispatch(&Event::Kernel(life, &report)),
            Input::Tracked(report) => self.core.dispatch(&Event::Tracked(&report)),
            Input::Verified(report) => self.core.dispatch(&Event::Verified(&report)),
            Input::Timer(ticket) => self.core.dispatch(&Event::Timer(ticket)),
            Input::Fetched(ticket, result) => self.core.dispatch(&Event::Fetched(ticket, &result)),
            Input::Done(ticket, result) => self.core.dispatch(&Event::Done(ticket, &result)),
            Input::Spent(session_id, logged) if session_id == self.core.world.session_id => {
                self.core.recall_spend(logged)
            }
            Input::LastTurn(session_id, Some(turn)) if session_id == self.core.world.session_id => {
                self.core.dispatch(&Event::Recalled(&turn))
            }

            Input::Costs { session_id, ticket, costs } if session_id == self.core.world.session_id => {
                self.core.dispatch(&Event::Costs(ticket, &costs))
            }
            Input::QueueFound(session_id, prompts) if session_id == self.core.world.session_id => {
                self.core.dispatch(&Event::QueueFound(&prompts))
            }
            Input::Chosen(session_id, choices) if session_id == self.core.world.session_id => {
                self.core.take_choices(choices)
            }
            Input::Windows(windows) => self.core.dispatch(&Event::Windows(&windows)),
            Input::Needs(card) if card.id == self.core.world.session_id => self.core.dispatch(&Event::Needs(&card)),
            // Claude Code has gone on to another session meanwhile.
            Input::Spent(..)
            | Input::LastTurn(..)
            | Input::Costs { .. }
            | Input::QueueFound(..)
            | Input::Needs(_)
            | Input::Chosen(..) => {}
            Input::Found(ticket, findings) => self.core.dispatch(&Event::Found(ticket, &findings)),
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

    fn write(&mut self, write: Write, respond: oneshot::Sender<Reply>) {
        match self.core.write(&write) {
            Some(earlier) => {
                let _ = respond.send(earlier);
            }
            None => self.writers.entry(write.id).or_default().push(respond),
        }
    }

    fn batch(&mut self, batch: Batch, respond: oneshot::Sender<Response>) {
        // Claude Code may exit straight after a turn, and the log and the checkpoints should be whole by then.
        let ends_turn = batch.events.last().is_some_and(|last| matches!(last.event, HostEvent::TurnEnded { .. }));
        let (answered, mut answer) = oneshot::channel();
        let ask = self.core.batch(batch);
        self.mailbox.collect(ask, answered);
        self.carry_out();
        let pending = Response::Pending { ticket: ask, within_ms: self.core.held_for(ask).unwrap_or(0) };
        let written = ends_turn.then(|| {
            futures_util::future::join(self.log_writer.written_soon(), self.tracking.done(Duration::from_millis(600)))
        });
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
            Err(error) => {
                let _ = self.inputs.send(Input::Kernel(life, Report::Gone { cause: format!("{error:#}") }));
            }
        }
    }

    /// Runs blocking work off the loop. Its result comes back as an input.
    fn in_background(&self, work: impl FnOnce() -> Input + Send + 'static) {
        let inputs = self.inputs.clone();
        std::thread::spawn(move || inputs.send(work()).is_ok());
    }

    /// Some effects are done on the spot, and the mods then ask for more.
    fn carry_out(&mut self) {
        loop {
            let mut effects = self.core.effects();
            let mods_hear_back = effects
                .iter()
                .any(|effect| matches!(effect, Effect::LoadRules | Effect::Rate(..) | Effect::LoadChoices));
            // A reply waits for what was ordered before it, so replies go last.
            effects.sort_by_key(|effect| matches!(effect, Effect::Reply { .. }));
            for effect in effects {
                trace(&effect);
                self.perform(effect);
            }
            if !mods_hear_back {
                break;
            }
        }
        self.publish();
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Log(entry) => self.log_writer.append(*entry),
            Effect::Push(mut push) => {
                self.name_files(&mut push);
                let _ = self.stdout.send(push);
            }
            Effect::Reply { write_id, reply } => self.reply(&write_id, reply),
            Effect::Answer(ticket, answer) => self.mailbox.deliver(ticket, answer),
            Effect::Timer(ticket, after) => self.send_later(Input::Timer(ticket), duration(after)),
            Effect::Fetch { ticket, endpoint, query, within } => {
                self.in_background(move || {
                    Input::Fetched(ticket, system_one::ask(&endpoint, &query, duration(within)))
                });
            }
            Effect::Save(ticket, setting) => self.save(ticket, setting),
            Effect::ShareWindows(readings) => self.store_keeper.order(Job::ShareWindows(readings)),
            Effect::WatchNeeds(is_wanted) => {
                let start = || super::notifying::NeedsWatch::start(&self.paths, &self.core.world, self.inputs.clone());
                self.needs = is_wanted.then(start);
            }
            Effect::Notify { ticket, command, input } => {
                let (home, inputs) = (self.paths.home.clone(), self.inputs.clone());
                tokio::spawn(async move {
                    let result = super::notifying::call(&command, input, &home).await;
                    let _ = inputs.send(Input::Done(ticket, result));
                });
            }
            Effect::RecallSpend(before) => self.recall_spend(before),
            Effect::RecallLastTurn => self.recall_last_turn(),
            Effect::ReadCosts(ticket) => self.cost_reader.read(ticket, &self.core.world),
            Effect::ReadSentEffort(ticket, since) => self.read_sent_effort(ticket, since),
            Effect::ReadFindings(ticket, prompt_ids) => {
                let checks = self.core.world.config.checks.clone();
                let paths = self.paths.clone();
                let session_id = self.core.world.session_id.clone();
                self.in_background(move || {
                    Input::Found(ticket, super::workers::findings(&paths, &checks, &session_id, &prompt_ids))
                });
            }
            Effect::LoadRules => self.load_rules(),
            Effect::LoadChoices => self.load_choices(),
            Effect::SaveChoices(choices) => self.store_keeper.order(Job::SaveChoices(choices)),
            Effect::ClaimQueue => self.store_keeper.order(Job::ClaimQueue(self.core.world.session_id.clone())),
            Effect::SaveQueue(queue) => self.store_keeper.order(Job::SaveQueue(queue)),
            Effect::Rate(ticket, prompt, context) => {
                let rating = policy::rate_in_context(&prompt, &context, Path::new(&self.core.world.cwd));

                self.core.dispatch(&Event::Rated(ticket, &rating));
            }
            Effect::SaveFiles(ticket, files) => {
                let paths = self.paths.clone();
                self.in_background(move || Input::Done(ticket, saved::save(&paths, &files)));
            }
            Effect::Kernel(life, order) => self.order_kernel(life, order),
            Effect::Track(order) => self.tracking.order(order),
            Effect::Verify(order) => self.verifying.order(order, &self.core.world.cwd),
            Effect::FollowCi(folder) => self.ci.follow(folder, &self.paths, &self.inputs),
            Effect::StopCi => self.ci.stop(),
            Effect::StopKernel => self.kernel = None,
            Effect::Check(ticket, check) => {
                let _ = self.matcher.send((ticket, check));
            }
        }
    }

    /// Gives a message the full paths of the files that it names after `@`.
    fn name_files(&self, push: &mut Push) {
        let (text, agent_id) = match push {
            Push::Call { call: HostCall::Submit { text, .. } | HostCall::StartAgent { prompt: text, .. }, .. } => {
                (text, None)
            }
            Push::Call { call: HostCall::Message { agent_id, text }, .. } => (text, Some(&**agent_id)),
            _ => return,
        };
        let folders = mentions::folders(Path::new(&self.core.world.cwd), agent_id);
        mentions::add_paths(text, &folders, &self.paths.home);
    }

    /// On the spot, so that no step can get ahead of a limit. Should that fail, the keeper tries again and says why.
    fn load_choices(&mut self) {
        let session_id = self.core.world.session_id.clone();
        let choices = Choices::load(&Store::of(&self.paths), &session_id).ok();
        self.store_keeper.order(Job::Follow(session_id, choices.clone()));
        self.core.resume_choices(choices.unwrap_or_default());
        if let Ok(windows) = Windows::load(&Store::of(&self.paths), &self.core.world.launch.sign_in) {
            self.core.dispatch(&Event::Windows(&windows));
        }
    }

    /// Replies once the write is in the log and the store, so that its sender finds it there.
    fn reply(&mut self, write_id: &str, reply: Reply) {
        let writers = self.writers.remove(write_id).unwrap_or_default();
        let written = self.log_writer.written_soon();
        let stored = self.store_keeper.done(Duration::from_secs(1));
        tokio::spawn(async move {
            written.await;
            stored.await;
            for writer in writers {
                let _ = writer.send(reply.clone());
            }
        });
    }

    pub fn send_later(&self, input: Input, after: Duration) {
        let inputs = self.inputs.clone();
        tokio::spawn(async move {
            tokio::time::sleep(after).await;
            let _ = inputs.send(input);
        });
    }

    fn save(&mut self, ticket: Ticket, setting: Setting) {
        let file = self.paths.config_file();
        let result = match config::save(&file, setting) {
            Ok(()) => CallResult::Ok,
            Err(error) => CallResult::failed(format!("{error:#}")),
        };
        self.load_config();
        let _ = self.inputs.send(Input::Done(ticket, result));
    }

    fn recall_spend(&self, before: Millis) {
        let paths = self.paths.clone();
        let session_id = self.core.world.session_id.clone();
        self.in_background(move || {
            let is_new = || newest::last_turn(&paths, &session_id).is_none_or(|turn| turn.reply.is_empty());
            let logged = match Reader::new(&paths.log()).spent(&session_id, before) {
                Err(_) if is_new() => Ok(0.0),
                logged => logged.map_err(|error| error.to_string()),
            };
            Input::Spent(session_id, logged)
        });
    }

    fn recall_last_turn(&self) {
        let paths = self.paths.clone();
        let session_id = self.core.world.session_id.clone();
        self.in_background(move || {
            let turn = newest::last_turn(&paths, &session_id);
            Input::LastTurn(session_id, turn)
        });
    }

    fn read_sent_effort(&self, ticket: Ticket, since: Millis) {
        let paths = self.paths.clone();
        let inputs = self.inputs.clone();
        let session_id = self.core.world.session_id.clone();
        std::thread::spawn(move || {
            if let Some(effort) = newest::sent_effort(&paths, &session_id, since) {
                let _ = inputs.send(Input::Sent(ticket, effort));
            }
        });
    }

    /// Wakes the readers of the live state, if it has changed.
    fn publish(&self) {
        let mut live = self.core.live();
        self.live.send_if_modified(|shown| {
            live.revision = shown.revision;
            if live == *shown {
                return false;
            }
            live.revision += 1;
            *shown = live;
            true
        });
    }
}

fn duration(millis: Millis) -> Duration {
    Duration::from_millis(millis.unsigned_abs())
}

fn trace(effect: &Effect) {
    match effect {
        Effect::Log(entry) => tracing::debug!(kind = entry.payload.kind(), prompt = entry.prompt_id, "logging"),
        Effect::Push(Push::Call { ticket, call, .. }) => {
            tracing::debug!(%ticket, call = <&str>::from(call), "to the bridge")
        }
        Effect::Reply { reply, .. } => tracing::debug!(status = reply.status.name(), "replying to a write"),
        other => tracing::debug!(effect = <&str>::from(other)),
    }
}
