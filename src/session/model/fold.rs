//! Folds events into a session. It does no I/O, and the result depends only on each file's order of lines.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use super::about::Description;
use super::agents::Roster;
use super::context::Context;
use super::cuts::Cuts;
use super::finder::Finder;
use super::ledger::{Ledger, Owner};
use super::recorder::{Caller, Recorder};
use super::summary::*;
use super::thread::{EXCERPT, MAIN, Thread, label_of};
use crate::session::event::{
    CallEnded, CallStarted, Compaction, Event, Kind, Origin, Place, Prompt, Response, Side, TurnEnd,
};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::config::Checks;
use crate::sys::prices::Prices;
use crate::sys::text::{excerpt, fingerprint};
use crate::sys::usage::Tally;

const RECEIPTS_KEPT: usize = 64;

pub struct Fold {
    path: Arc<Path>,
    threads: Vec<Thread>,
    /// The thread of the record whose events are coming in.
    current: usize,
    /// That record repeats one that was counted elsewhere, so the rest of its events say nothing.
    is_in_copy: bool,
    pub roster: Roster,
    ledger: Ledger,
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
            recorder: None,
            finder: None,
            keeps_words: true,
            description: Description::default(),
            context: Context::default(),
            compactions: Vec::new(),
            receipts: VecDeque::new(),
            cuts: Cuts::default(),
            prompts: 0,
            seen: Default::default(),
            prompt_eras: HashMap::new(),
            turn_under: HashMap::new(),
            inline: HashMap::new(),
        }
    }

    /// To be called before the first event.
    pub fn follow_work(&mut self, own_patterns: Checks) {
        self.recorder = Some(Recorder::new(own_patterns));
    }

    /// Those that `follow_work` was given.
    pub fn own_patterns(&self) -> Option<&Checks> {
        Some(self.recorder.as_ref()?.witness.own_patterns())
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

    pub fn add_thread(&mut self, agent_id: &str, source: Source) -> usize {
        let mut thread = Thread::default();
        thread.agent_id = Some(agent_id.into());
        thread.source = Some(source);
        thread.begin(Turn::default());
        self.threads.push(thread);
        self.threads.len() - 1
    }

    /// Whether this is a search, and it can do without this line of a thread's file.
    pub fn passes_over(&self, file: usize, line: &[u8]) -> bool {
        self.finder.as_ref().is_some_and(|finder| finder.can_do_without(line, &self.threads[file], &self.roster))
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
        if let Some(recorder) = &mut self.recorder {
            match (&kind, self.threads[thread].turns.len().checked_sub(1)) {
                (Kind::TurnEnded(_), Some(turn)) => recorder.rest(Owner { thread: thread as u32, turn: turn as u32 }),
                (Kind::Reply(text), Some(turn)) if thread == MAIN => {
                    recorder.witness.reply(Owner { thread: MAIN as u32, turn: turn as u32 }, text)
                }
                (Kind::TaskEnded(report), Some(turn)) if report.is_delivery && thread == MAIN => {
                    recorder.causes.reported(report, turn as u32)
                }
                _ => {}
            }
        }
        match kind {
            Kind::Prompt(prompt) => self.prompt(place, &prompt),
            Kind::Message(text) => self.message(place, text),
            Kind::Response(response) => self.response(place, &response),
            Kind::Reply(text) | Kind::ApiError(text) if self.keeps_words => self.threads[thread].reply(text),
            Kind::CallStarted(call) => self.call_started(place, &call),
            Kind::CallEnded(result) => self.call_ended(place, &result),
            Kind::TurnEnded(TurnEnd::Done) => self.threads[thread].end(Outcome::Done),
            Kind::TurnEnded(TurnEnd::Error) => self.threads[thread].end(Outcome::Error),
            Kind::TurnEnded(TurnEnd::Interrupted) => {
                self.threads[thread].touch(place.time());
                self.threads[thread].end(Outcome::Interrupted);
            }
            Kind::TaskEnded(report) => self.roster.notified(&report, place.time()),
            Kind::StoppedByPerson(task_id) => self.roster.stopped_by_person(task_id, place.time()),
            Kind::TeammateRested { name, status } => self.roster.ended(name, status, place.time()),
            Kind::Compacted(compaction) if thread == MAIN => self.compaction(place, compaction),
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
            self.add_thread(place.agent_id.or(place.id).unwrap_or_default(), source)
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
        if !call.id.is_empty() && !self.seen.insert(fingerprint(call.id)) {
            return;
        }
        let label = self.keeps_words.then(|| label_of(call, self.description.about.cwd.as_deref()));
        self.threads[self.current].call(call, label);
        if call.concerns_agents {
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
        if thread.result(result, call_was_seen) {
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

    fn message(&mut self, place: &Place<'_>, text: &str) {
        if self.is_first_sight(place, text) {
            self.receive(self.current, text, place.time());
            self.threads[self.current].wake(text, place.time());
        }
    }

    fn prompt(&mut self, place: &Place<'_>, prompt: &Prompt<'_>) {
        if !self.is_first_sight(place, prompt.text) {
            self.is_in_copy = true;
            return;
        }
        if prompt.origin == Origin::Plugin {
            self.receive(self.current, prompt.text, place.time());
        }
        if self.current != MAIN {
            self.threads[self.current].wake(prompt.headline, place.time());
            return;
        }
        self.prompts += u32::from(prompt.origin == Origin::Human);
        if matches!(prompt.origin, Origin::Human | Origin::Plugin) {
            self.description.about.first_prompt.get_or_insert_with(|| excerpt(prompt.title, EXCERPT));
        }
        let has_joined = self.threads[MAIN].turn().is_some_and(|turn| join(turn, place, prompt));
        if !has_joined {
            self.begin_turn(place, prompt);
        }
    }

    /// Notes a prompt or a message. False for one that was written before.
    fn is_first_sight(&mut self, place: &Place<'_>, text: &str) -> bool {
        let content = fingerprint((self.current, place.stamp, place.prompt_id, text));
        let era = *self.prompt_eras.entry(content).or_insert(self.compactions.len());
        let is_kept_by_compaction = era < self.compactions.len() && place.stamp.is_some();
        let is_repeated = place.id.is_some_and(|id| !self.seen.insert(fingerprint((id, content))));
        !is_repeated && !is_kept_by_compaction
    }

    fn receive(&mut self, thread: usize, text: &str, time: Option<Millis>) {
        let agent_id = self.threads[thread].agent_id.clone();
        let receipt = Receipt { agent_id, time: time.unwrap_or(0), text: excerpt(text, Receipt::LENGTH).into() };
        // Files are read one after another, so the newest is not always the last to come.
        self.receipts.insert(self.receipts.partition_point(|known| known.time <= receipt.time), receipt);
        if self.receipts.len() > RECEIPTS_KEPT {
            self.receipts.pop_front();
        }
    }

    fn begin_turn(&mut self, place: &Place<'_>, prompt: &Prompt<'_>) {
        let main = &mut self.threads[MAIN];
        if prompt.origin == Origin::Human
            && let Some(parent) = place.parent_id
            && let Some(first) = self.turn_under.insert(fingerprint(parent), main.turns.len())
        {
            for turn in &mut main.turns[first..] {
                Arc::make_mut(turn).rewound = true;
            }
        }
        // Most commands never reach the model. One that does runs again with its first response.
        let outcome =
            if matches!(prompt.origin, Origin::Command | Origin::Shell) { Outcome::Done } else { Outcome::Running };
        main.begin(Turn {
            at: place.at,
            prompt_at: Some(place.at),
            prompt_id: place.prompt_id.map(Arc::from),
            origin: prompt.origin,
            prompt: excerpt(prompt.headline, EXCERPT).into(),
            work: Work { started: place.time(), last: place.time(), outcome, ..Work::default() },
            ..Turn::default()
        });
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

    pub fn responses(&self) -> impl Iterator<Item = ResponseFacts<'_>> {
        self.ledger.entries().map(|entry| {
            let thread = &self.threads[entry.owner.thread as usize];
            ResponseFacts {
                key: entry.key,
                time: entry.time,
                model: entry.model,
                agent_id: thread.agent_id.as_deref(),
                turn_at: thread.turns[entry.owner.turn as usize].at,
                tally: entry.tally,
            }
        })
    }

    /// `host_started` is when the Claude Code process that runs this session began, if there is one.
    pub fn session(&mut self, host_started: Option<Millis>) -> Session {
        let agents = self.roster.agents(&self.threads, host_started);
        let mut turns = self.threads[MAIN].turns.clone();
        add_delegated(&mut turns, &agents);
        if let Some(turn) = turns.last_mut().filter(|turn| turn.work.is_abandoned(host_started)) {
            Arc::make_mut(turn).work.close_unmarked();
        }
        let mut session = Session { turns, agents, ..Session::default() };
        if let Some(recorder) = &mut self.recorder {
            recorder.background.tell(&mut session, &self.roster, &self.threads, host_started);
            recorder.tell(&mut session, &self.threads, self.description.about.cwd.as_deref());
        }
        // With these the next session copies only the turns that differ. The last may have been closed for this one alone.
        if let Some((_, finished)) = session.turns.split_last() {
            self.threads[MAIN].turns[..finished.len()].clone_from_slice(finished);
        }
        session.turns.extend(self.compactions.iter().cloned());
        session.turns.sort_by_key(|turn| turn.at);
        let mut total = Tally::default();
        for turn in self.threads.iter().flat_map(|thread| &thread.turns) {
            total += turn.work.tally;
        }
        let mut about = self.description.about.clone();
        if about.first_prompt.is_none() {
            about.first_prompt =
                session.turns.iter().find(|turn| names_a_session(turn)).map(|turn| turn.prompt.to_string());
        }
        Session {
            path: self.path.to_path_buf(),
            about,
            total,
            prompts: self.prompts,
            unpriced_models: self.ledger.unpriced_models.clone(),
            latest: self.context.latest.clone(),
            asking: self.threads[MAIN].asking(),
            receipts: self.receipts.iter().cloned().collect(),
            after_cuts: self.cuts.next_words.iter().cloned().collect(),
            ..session
        }
    }
}

/// Gives each turn what its agents used.
fn add_delegated(turns: &mut [Arc<Turn>], agents: &[Agent]) {
    let mut sums = vec![Tally::default(); turns.len()];
    for agent in agents {
        if let Some(index) = agent.turn.and_then(|at| turns.binary_search_by_key(&at, |turn| turn.at).ok()) {
            sums[index] += agent.work.tally;
        }
    }
    for (turn, sum) in turns.iter_mut().zip(sums) {
        if turn.delegated != sum {
            Arc::make_mut(turn).delegated = sum;
        }
    }
}

/// Where nothing was typed, a command or a scheduled run that the model answered stands in. `/clear` says nothing.
fn names_a_session(turn: &Turn) -> bool {
    matches!(turn.origin, Origin::Command | Origin::Scheduled) && turn.work.model.is_some()
}

/// Makes a prompt part of the last turn. False when it begins one of its own.
fn join(turn: &mut Turn, place: &Place<'_>, prompt: &Prompt<'_>) -> bool {
    let time = place.time();
    // A quick first response can reach the file before its prompt.
    if turn.prompt_at.is_none() && time.is_some() && time <= turn.work.started {
        turn.prompt_at = Some(place.at);
        turn.prompt_id = place.prompt_id.map(Arc::from);
        turn.origin = prompt.origin;
        turn.prompt = excerpt(prompt.headline, EXCERPT).into();
        turn.work.started = time;
        return true;
    }
    let is_report = prompt.origin == Origin::Notification;
    if prompt.queued {
        turn.added_prompts += u32::from(!is_report);
        return true;
    }
    let has_same_id = place.prompt_id.is_some() && turn.prompt_id.as_deref() == place.prompt_id;
    // Newer versions give each report of a batch an id of its own, and the turn goes by the last.
    let follows_at_once = turn.origin == Origin::Notification
        && time.zip(turn.work.started).is_some_and(|(time, started)| time - started < SECOND);
    let is_batched = is_report && (has_same_id || follows_at_once) && turn.work.tally.responses == 0;
    if is_batched {
        turn.prompt_id = place.prompt_id.map(Arc::from);
    }
    is_batched
}
