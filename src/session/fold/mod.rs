//! Folds events into a session. It does no I/O, and the result depends only on each file's order of lines.
//!
//! `Fold` hands each event to the parts in `session::turns`. Its `Recorder` pairs calls with their outcomes, for the
//! changes and the evidence, and its `Finder` serves a search. `snapshot` gives out the `Session` so far.

mod backups;
mod cast;
mod edit_log;
mod file_log;
pub mod finder;
mod overlap;
mod prompts;
mod recorder;
mod snapshot;

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

pub use self::edit_log::Places;
use self::finder::Finder;
use self::recorder::{Caller, Recorder};
use super::changes::Step;
use super::event::{CallEnded, CallStarted, Compaction, Event, Glance, Kind, Origin, Place, Response, Side, TurnEnd};
use super::turns::agents::Roster;
use super::turns::context::Context;
use super::turns::cuts::Cuts;
use super::turns::description::Description;
use super::turns::ledger::Ledger;
use super::turns::recent::Meter;
use super::turns::summary::*;
use super::turns::thread::{MAIN, Owner, Thread, label_of};
use crate::sys::clock::Millis;
use crate::sys::config::Checks;
use crate::sys::prices::Prices;
use crate::sys::text::{fingerprint, gist};
use crate::worktree::Checkpoint;

/// In characters.
const RECAP: usize = 500;

pub struct Fold {
    path: Arc<Path>,
    threads: Vec<Thread>,
    /// The thread of the record whose events are coming in.
    current: usize,
    /// That record repeats one that was counted elsewhere, so the rest of its events say nothing.
    is_in_copy: bool,
    pub roster: Roster,
    ledger: Ledger,
    meter: Meter,
    /// Present when the work is followed.
    recorder: Option<Recorder>,
    /// Present when the session is searched.
    pub finder: Option<Finder>,
    /// Turns keep the start of their answer, and the label of their running call. Totals and searches show neither.
    pub keeps_words: bool,
    description: Description,
    context: Context,
    compactions: Vec<Arc<Turn>>,
    receipts: VecDeque<Receipt>,
    cuts: Cuts,
    /// Claude Code's, until the next prompt.
    recap: Option<Arc<str>>,
    prompts: u32,
    /// Prompts and calls already counted: a compaction writes some again, and a uuid can repeat.
    seen: foldhash::HashSet<u64>,
    /// For each prompt's content, the number of compactions before it.
    prompt_eras: HashMap<u64, usize>,
    /// The turn that began under each parent record. A second one there is a rewind.
    turn_under: HashMap<u64, usize>,
    /// The thread of each record of the subagents that are kept inline.
    inline: HashMap<u64, usize>,
}

impl Fold {
    pub fn new(path: &Path, prices: Arc<Prices>) -> Self {
        Self {
            path: path.into(),
            threads: vec![Thread::default()],
            current: MAIN,
            is_in_copy: false,
            roster: Roster::default(),
            ledger: Ledger::new(prices),
            meter: Meter::default(),
            recorder: None,
            finder: None,
            keeps_words: true,
            description: Description::default(),
            context: Context::default(),
            compactions: Vec::new(),
            receipts: VecDeque::new(),
            cuts: Cuts::default(),
            recap: None,
            prompts: 0,
            seen: Default::default(),
            prompt_eras: HashMap::new(),
            turn_under: HashMap::new(),
            inline: HashMap::new(),
        }
    }

    /// To be called before the first event.
    pub fn follow_work(&mut self, own_patterns: Checks, places: Places) {
        self.recorder = Some(Recorder::new(own_patterns, places));
    }

    /// Its steps follow. `store` is the folder that has their contents.
    pub fn take_checkpoint(&mut self, store: &Arc<Path>, checkpoint: &Arc<Checkpoint>) {
        if let Some(recorder) = &mut self.recorder {
            recorder.take_checkpoint(store, checkpoint);
        }
    }

    pub fn take_step(&mut self, path: &str, step: Step) {
        if let Some(recorder) = &mut self.recorder {
            recorder.take_step(path, step, self.description.about.cwd.as_deref());
        }
    }

    /// Those that `follow_work` was given.
    pub fn weakened_since(&self, time: Millis) -> Vec<String> {
        self.recorder.as_ref().map(|recorder| recorder.collector.weakened_since(time)).unwrap_or_default()
    }

    pub fn own_patterns(&self) -> Option<&Checks> {
        Some(self.recorder.as_ref()?.collector.own_patterns())
    }

    fn follows_work(&self) -> bool {
        self.recorder.is_some()
    }

    pub fn has_prompt(&self) -> bool {
        self.threads[MAIN].turns.iter().any(|turn| turn.origin != Origin::Other)
    }

    /// The folders that the session has worked in.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.description.folders.iter().map(String::as_str)
    }

    pub fn add_thread(&mut self, agent_id: &str, source: Source, workflow_run: Option<&str>) -> usize {
        let mut thread = Thread::default();
        thread.agent_id = Some(agent_id.into());
        thread.source = Some(source);
        thread.workflow_run = workflow_run.map(Arc::from);
        thread.begin(Turn::default());
        self.threads.push(thread);
        self.threads.len() - 1
    }

    /// Whether this is a search, and it can do without this line of a thread's file.
    pub fn passes_over(&self, file: usize, line: &[u8], glance: fn(&[u8]) -> Glance) -> bool {
        self.finder
            .as_ref()
            .is_some_and(|finder| finder.can_do_without(line, glance(line), &self.threads[file], &self.roster))
    }

    /// `file` is the thread whose file the event comes from.
    pub fn take(&mut self, file: usize, event: Event<'_>) {
        if let Some(finder) = &mut self.finder {
            finder.take(file, &event);
        }
        let Event { place, kind } = event;
        if let Kind::Record(setting) = &kind {
            self.current = if file == MAIN && place.in_subagent { self.inline_thread(place) } else { file };
            self.is_in_copy = false;
            self.threads[self.current].inputs += u32::from(setting.side == Some(Side::ToModel));
        }
        if self.is_in_copy {
            return;
        }
        let thread = self.current;
        if thread == MAIN {
            self.description.take(&kind);
        }
        self.cuts.take(thread, &kind, self.description.about.cwd.as_deref());
        if let Some(recorder) = &mut self.recorder
            && let Some(turn) = self.threads[thread].turns.len().checked_sub(1)
        {
            let owner = Owner { thread: thread as u32, turn: turn as u32 };
            match &kind {
                Kind::TurnEnded(_) => recorder.rest(owner),
                Kind::Backups(read) if thread == MAIN => recorder.take_backups(
                    read(),
                    place.at,
                    self.threads[MAIN].turns[turn].at,
                    self.description.about.cwd.as_deref(),
                ),
                Kind::Reply(text) if thread == MAIN => recorder.collector.reply(owner, text),
                Kind::PullRequest(number) => recorder.shipped.link(*number),
                Kind::TaskEnded(report) => {
                    recorder.collector.hear_of_task(report.task_id, report.exit_status, None);
                    if report.is_delivery && thread == MAIN {
                        recorder.causes.reported(report, owner.turn);
                    }
                }
                _ => {}
            }
        }
        match kind {
            Kind::Prompt(prompt) => self.prompt(place, &prompt),
            Kind::Message(text) => self.message(place, text),
            Kind::Response(response) => self.response(place, &response),
            Kind::Reply(text) | Kind::ApiError(text) if self.keeps_words => self.reply(text),
            Kind::CallStarted(call) => self.call_started(place, &call),
            Kind::CallEnded(result) => self.call_ended(place, &result),
            Kind::TurnEnded(TurnEnd::Done) => self.end_turn(Outcome::Done),
            Kind::TurnEnded(TurnEnd::Error) => self.end_turn(Outcome::Error),
            Kind::TurnEnded(TurnEnd::Interrupted) => {
                self.threads[thread].touch(place.time());
                self.end_turn(Outcome::Interrupted);
            }
            Kind::TaskEnded(report) => self.roster.notified(&report, place.time()),
            Kind::StoppedByPerson(task_id) => self.roster.stopped_by_person(task_id, place.time()),
            Kind::TeammateRested { name, status } => self.roster.ended(name, status, place.time()),
            Kind::Compacted(compaction) if thread == MAIN => self.compaction(place, compaction),
            Kind::Recap(text) if thread == MAIN && self.keeps_words => self.recap = Some(gist(text, RECAP).into()),
            Kind::ModelChosen(model) if thread == MAIN => self.context.choose_model(model),
            _ => {}
        }
    }

    fn inline_thread(&mut self, place: &Place<'_>) -> usize {
        let links = [place.agent_id, place.parent_id];
        let known = links.into_iter().flatten().find_map(|link| self.inline.get(&fingerprint(link)).copied());
        let thread = known.unwrap_or_else(|| {
            let source =
                Source { path: self.path.clone(), start: place.at, end: None, gaps: Vec::new(), part: Part::Inline };
            self.add_thread(place.agent_id.or(place.id).unwrap_or_default(), source, None)
        });
        for name in [place.agent_id, place.id].into_iter().flatten() {
            self.inline.insert(fingerprint(name), thread);
        }
        thread
    }

    /// The current thread's last turn, which is begun if its prompt is not in the file.
    fn owner(&mut self, place: &Place<'_>) -> Owner {
        let thread = &mut self.threads[self.current];
        if thread.turns.is_empty() {
            thread.begin(Turn { at: place.at, prompt: "…".into(), ..Turn::default() });
        }
        Owner { thread: self.current as u32, turn: thread.turns.len() as u32 - 1 }
    }

    fn response(&mut self, place: &Place<'_>, response: &Response<'_>) {
        let thread = self.current;
        if self.ledger.is_replay(thread, response) {
            self.is_in_copy = true;
            return;
        }
        let here = self.owner(place);
        let changes = self.ledger.enter(response, place, here, self.threads[thread].inputs);
        for change in &changes {
            let turn = &mut self.threads[change.owner.thread as usize].turns[change.owner.turn as usize];
            let tally = &mut Arc::make_mut(turn).work.tally;
            *tally -= change.before;
            *tally += change.after;
            if let Some(time) = place.time() {
                let [before, after] = [change.before, change.after].map(|tally| tally.dollars().unwrap_or(0.0));
                self.meter.add(time, change.owner.thread, after - before);
            }
        }
        if changes.first().is_some_and(|change| change.owner != here) {
            self.is_in_copy = true;
            return;
        }
        if thread == MAIN
            && let Some(change) = changes.first()
        {
            if let Some(turn) = self.threads[MAIN].turn()
                && change.is_new()
                && change.context > 0
                && turn.work.tally.responses == 1
            {
                turn.cache_miss = self.context.is_cache_miss(change.billed.usage, place.time());
            }
            self.context.measure(response.model.unwrap_or_default(), change, place.time());
        }
        self.threads[thread].touch(place.time());
        self.threads[thread].respond(response);
    }

    fn call_started(&mut self, place: &Place<'_>, call: &CallStarted<'_>) {
        let is_new = self.seen.insert(fingerprint(call.id));
        if !is_new && !call.id.is_empty() {
            return;
        }
        let label = self.keeps_words.then(|| label_of(call, self.description.about.cwd.as_deref()));
        self.threads[self.current].call(call, label);
        if call.purpose.concerns_agents() {
            let caller = self.owner(place);
            self.roster.called(call, caller, place.time());
        }
        if self.follows_work() {
            let owner = self.owner(place);
            let transcript = self.threads[self.current].source.as_ref().map_or(&self.path, |source| &source.path);
            let cwd = self.description.folders.last().map(String::as_str);
            if let Some(recorder) = &mut self.recorder {
                recorder.call_started(place, call, Caller { owner, transcript, cwd });
            }
        }
    }

    fn call_ended(&mut self, place: &Place<'_>, result: &CallEnded<'_>) {
        let thread = &mut self.threads[self.current];
        let call_was_seen = self.seen.contains(&fingerprint(result.id));
        if thread.result(result, call_was_seen, place.time()) {
            thread.touch(place.time());
        }
        if result.ends_turn {
            thread.end(Outcome::Interrupted);
        }
        self.roster.answered(result, place, call_was_seen);
        if let Some(recorder) = &mut self.recorder {
            recorder.call_ended(place, result, self.current, call_was_seen);
        }
    }

    fn compaction(&mut self, place: &Place<'_>, compaction: Compaction) {
        if place.id.is_some_and(|id| !self.seen.insert(fingerprint(id))) {
            return;
        }
        self.context.compact(compaction.tokens_after);
        self.compactions.push(Arc::new(Turn {
            at: place.at,
            origin: Origin::Compaction,
            prompt: "compacted".into(),
            work: Work { started: place.time(), last: place.time(), outcome: Outcome::Done, ..Work::default() },
            compaction: Some(Box::new(compaction)),
            ..Turn::default()
        }));
    }
}
