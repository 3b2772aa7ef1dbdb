//! Folds records into a session. It does no I/O, and the result depends only on each file's order of lines.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::sync::Arc;

use super::agents::Roster;
use super::ledger::{Ledger, Owner};
use super::summary::*;
use super::thread::{EXCERPT, Thread};
use crate::session::claude::prompt::{self, Said};
use crate::session::claude::record::Record;
use crate::session::claude::tail::Line;
use crate::session::claude::{line, tool};
use crate::sys::clock::{HOUR, MINUTE, Millis, SECOND};
use crate::sys::prices::{Billed, Prices};
use crate::sys::text::excerpt;
use crate::sys::text::fingerprint;

pub const MAIN: usize = 0;
const RECEIPTS_KEPT: usize = 64;

pub struct Fold {
    path: Arc<Path>,
    threads: Vec<Thread>,
    pub roster: Roster,
    ledger: Ledger,
    about: About,
    compactions: Vec<Arc<Turn>>,
    latest: Option<LatestResponse>,
    cache_lifetime: Millis,
    receipts: VecDeque<Receipt>,
    prompts: u32,
    skipped: u32,
    oversize: u32,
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
            roster: Roster::default(),
            ledger: Ledger::new(prices),
            about: About::default(),
            compactions: Vec::new(),
            latest: None,
            cache_lifetime: 5 * MINUTE,
            receipts: VecDeque::new(),
            prompts: 0,
            skipped: 0,
            oversize: 0,
            seen: Default::default(),
            prompt_eras: HashMap::new(),
            turn_under: HashMap::new(),
            inline: HashMap::new(),
        }
    }

    pub fn has_prompt(&self) -> bool {
        self.threads[MAIN].turns.iter().any(|turn| turn.origin != Origin::Other)
    }

    pub fn add_thread(&mut self, agent_id: &str, source: Source) -> usize {
        let mut thread = Thread::default();
        (thread.agent_id, thread.source) = (Some(agent_id.into()), Some(source));
        thread.begin(Turn::default());
        self.threads.push(thread);
        self.threads.len() - 1
    }

    pub fn line(&mut self, thread: usize, line: Line<'_>) {
        match line {
            Line::Whole { at, bytes } => {
                let whole = line::parse(bytes, |record| self.record(thread, at, &record));
                self.skip(u32::from(!whole), 0);
            }
            Line::TooLong => self.skip(0, 1),
        }
    }

    /// Counts lines that could not be read.
    pub fn skip(&mut self, damaged: u32, oversize: u32) {
        self.skipped += damaged + oversize;
        self.oversize += oversize;
    }

    pub fn record(&mut self, file: usize, at: u64, record: &Record<'_>) {
        let thread = if file == MAIN && record.is_sidechain.is_set() { self.inline_thread(at, record) } else { file };
        if thread == MAIN {
            self.describe(record);
        }
        match (record.kind.text(), record.subtype.text()) {
            ("assistant", _) => self.response(thread, at, record),
            ("user" | "attachment", _) => self.input(thread, at, record),
            ("system", "turn_duration") => self.threads[thread].end(Outcome::Done),
            ("system", "compact_boundary") if thread == MAIN => self.compaction(at, record),
            ("queue-operation", _) if record.operation.get() == Some("enqueue") => {
                self.roster.notified(&record.content_text().unwrap_or_default(), record.time(), true);
            }
            _ => {}
        }
    }

    fn inline_thread(&mut self, at: u64, record: &Record<'_>) -> usize {
        let links = [record.agent_id.get(), record.parent_uuid.get()];
        let known = links.into_iter().flatten().find_map(|link| self.inline.get(&fingerprint(link)).copied());
        let thread = known.unwrap_or_else(|| {
            let source = Source { path: self.path.clone(), start: at, end: None, part: Part::Inline };
            self.add_thread(record.agent_id.get().unwrap_or(record.uuid.text()), source)
        });
        let names = [record.agent_id.get(), record.uuid.get()];
        self.inline.extend(names.into_iter().flatten().map(|name| (fingerprint(name), thread)));
        thread
    }

    fn describe(&mut self, record: &Record<'_>) {
        let about = &mut self.about;
        let update = |field: &mut Option<String>, value: Option<&str>| {
            if let Some(value) = value.filter(|value| field.as_deref() != Some(value)) {
                *field = Some(excerpt(value, EXCERPT));
            }
        };
        update(&mut about.branch, record.git_branch.get());
        update(&mut about.version, record.version.get());
        if about.cwd.is_none() {
            about.cwd = record.cwd.owned();
        }
        match record.kind.text() {
            "custom-title" => update(&mut about.custom_title, record.custom_title.get()),
            "ai-title" => update(&mut about.ai_title, record.ai_title.get()),
            "relocated" => about.cwd = record.relocated_cwd.owned().or(about.cwd.take()),
            "continued-in" => about.continued_in = record.continued_in.owned(),
            "user" | "assistant" => about.continued_in = None,
            "cost-state" => about.claude_cost = record.total_cost.0.or(about.claude_cost),
            _ => {}
        }
    }

    fn response(&mut self, thread: usize, at: u64, record: &Record<'_>) {
        // A resume, perhaps days later, closes an unfinished turn with a made-up response.
        let is_made_up = record.message.0.as_ref().is_some_and(|message| message.model.get() == Some("<synthetic>"));
        if is_made_up && !record.is_api_error_message.is_set() {
            return;
        }
        if self.threads[thread].turns.is_empty() {
            self.threads[thread].begin(Turn { at, prompt: "…".into(), ..Turn::default() });
        }
        let here = Owner { thread: thread as u32, turn: self.threads[thread].turns.len() as u32 - 1 };
        let time = record.time();
        let changes = self.ledger.enter(record, at, time, here, self.threads[thread].inputs);
        for change in &changes {
            let turn = &mut self.threads[change.owner.thread as usize].turns[change.owner.turn as usize];
            let tally = &mut Arc::make_mut(turn).work.tally;
            *tally -= change.before;
            *tally += change.after;
        }
        if changes.first().is_some_and(|change| change.owner != here) {
            return;
        }
        if let Some(change) = changes.first().filter(|_| thread == MAIN) {
            self.measure(record, change.billed, time, change.before.responses == 0);
        }
        self.threads[thread].touch(time);
        for block in record.blocks().iter().filter(|block| block.is("tool_use")) {
            if block.id.get().is_none_or(|id| self.seen.insert(fingerprint(id))) {
                let input = tool::Input::of(block.input);
                self.threads[thread].call(block, input.subject(self.about.cwd.as_deref()));
                if tool::starts_agent(block.name.text()) {
                    self.roster.called(block.id.text(), &input, here, time);
                }
            }
        }
        self.threads[thread].respond(record);
    }

    /// Keeps the context and the cache's state up with the main conversation.
    fn measure(&mut self, record: &Record<'_>, billed: Billed, time: Option<Millis>, is_new: bool) {
        let usage = billed.usage;
        if usage.prompt() == 0 || (!is_new && self.latest.as_ref().is_some_and(|latest| latest.cache_expires.is_none()))
        {
            return;
        }
        if let Some(turn) = self.threads[MAIN].turn().filter(|turn| is_new && turn.work.tally.responses == 1) {
            let cached = self.latest.as_ref().filter(|latest| time.is_some() && latest.cache_expires > time);
            turn.cache_miss = cached.is_some_and(|latest| usage.missed_cache_of(latest.context));
        }
        if usage.cache_write > 0 {
            self.cache_lifetime = if billed.hour_writes > 0 { HOUR } else { 5 * MINUTE };
        }
        let model = record.message.0.as_ref().map_or("", |message| message.model.text());
        let cache_expires = time.filter(|_| usage.prompt() > usage.input).map(|time| time + self.cache_lifetime);
        let known = self.latest.take().map(|latest| latest.model).filter(|known| **known == *model);
        self.latest = Some(LatestResponse {
            model: known.unwrap_or_else(|| model.into()),
            context: usage.prompt(),
            cache_expires,
        });
    }

    fn input(&mut self, thread: usize, at: u64, record: &Record<'_>) {
        self.threads[thread].inputs += u32::from(record.kind.get() == Some("user"));
        for block in record.blocks().iter().filter(|block| block.is("tool_result")) {
            let call_was_seen = self.seen.contains(&fingerprint(block.tool_use_id.text()));
            if self.threads[thread].result(block, call_was_seen) {
                self.threads[thread].touch(record.time());
            }
            if record.ends_an_interrupted_call() {
                self.threads[thread].end(Outcome::Interrupted);
            }
            self.roster.answered(block, record, call_was_seen);
        }
        let Some(said) = prompt::said(record) else { return };
        let time = record.time();
        match said {
            Said::Prompt { ref text, .. } | Said::Message(ref text) if self.is_copy(thread, record, text) => {}
            Said::Prompt { origin, text, queued } => {
                self.roster.notified(if origin == Origin::Notification { &text } else { "" }, time, false);
                if origin == Origin::Plugin {
                    self.receive(thread, &text, time);
                }
                if thread == MAIN {
                    self.prompt(at, record, origin, &text, queued);
                } else {
                    self.wake(thread, prompt::headline(origin, &text), time);
                }
            }
            Said::Message(text) => {
                self.receive(thread, &text, time);
                self.wake(thread, &text, time);
            }
            Said::Interrupt => {
                self.threads[thread].touch(time);
                self.threads[thread].end(Outcome::Interrupted);
            }
            Said::Output(_) | Said::Summary(_) => {}
        }
    }

    fn is_copy(&mut self, thread: usize, record: &Record<'_>, text: &str) -> bool {
        let content = fingerprint((thread, record.timestamp.get(), record.prompt_id.get(), text));
        let era = *self.prompt_eras.entry(content).or_insert(self.compactions.len());
        let repeated = record.uuid.get().is_some_and(|uuid| !self.seen.insert(fingerprint((uuid, content))));
        repeated || (era < self.compactions.len() && record.timestamp.get().is_some())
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

    fn wake(&mut self, thread: usize, text: &str, time: Option<Millis>) {
        let thread = &mut self.threads[thread];
        thread.touch(time);
        thread.woke = thread.woke.max(time);
        thread.first_prompt.get_or_insert_with(|| fingerprint(text));
        if let Some(turn) = thread.turn() {
            turn.work.outcome = Outcome::Running;
            if turn.prompt.is_empty() {
                turn.prompt = excerpt(text, EXCERPT).into();
            }
        }
    }

    fn prompt(&mut self, at: u64, record: &Record<'_>, origin: Origin, text: &str, queued: bool) {
        let headline = excerpt(prompt::headline(origin, text), EXCERPT);
        self.prompts += u32::from(origin == Origin::Human);
        if matches!(origin, Origin::Human | Origin::Plugin) {
            self.about.first_prompt.get_or_insert_with(|| headline.clone());
        }
        let main = &mut self.threads[MAIN];
        let prompt_id = record.prompt_id.get().map(Arc::from);
        if let Some(turn) = main.turn() {
            // A quick first response can reach the file before its prompt.
            if turn.prompt_at.is_none() && record.time().is_some_and(|time| Some(time) <= turn.work.started) {
                (turn.prompt_at, turn.prompt_id, turn.origin) = (Some(at), prompt_id, origin);
                (turn.prompt, turn.work.started) = (headline.into(), record.time());
                return;
            }
            let same_id = turn.prompt_id.is_some() && turn.prompt_id.as_deref() == record.prompt_id.get();
            // Newer versions give each report of a batch an id of its own, and the turn goes by the last.
            let follows_at_once = turn.origin == Origin::Notification
                && record.time().zip(turn.work.started).is_some_and(|(time, started)| time - started < SECOND);
            let batched =
                (same_id || follows_at_once) && origin == Origin::Notification && turn.work.tally.responses == 0;
            if batched && !queued {
                turn.prompt_id.clone_from(&prompt_id);
            }
            if queued || batched {
                turn.added_prompts += u32::from(origin != Origin::Notification);
                return;
            }
        }
        if let Some(parent) = record.parent_uuid.get().filter(|_| origin == Origin::Human)
            && let Some(first) = self.turn_under.insert(fingerprint(parent), main.turns.len())
        {
            main.turns[first..].iter_mut().for_each(|turn| Arc::make_mut(turn).rewound = true);
        }
        // Most commands never reach the model. One that does runs again with its first response.
        let outcome = if matches!(origin, Origin::Command | Origin::Shell) { Outcome::Done } else { Outcome::Running };
        let work = Work { started: record.time(), last: record.time(), outcome, ..Work::default() };
        main.begin(Turn {
            at,
            prompt_at: Some(at),
            prompt_id,
            origin,
            prompt: headline.into(),
            work,
            ..Turn::default()
        });
    }

    fn compaction(&mut self, at: u64, record: &Record<'_>) {
        if record.uuid.get().is_some_and(|uuid| !self.seen.insert(fingerprint(uuid))) {
            return;
        }
        let facts = record.compact_metadata.0.as_ref();
        let compaction = Compaction {
            trigger: facts.and_then(|facts| facts.trigger.get()).map(|trigger| excerpt(trigger, 20)),
            tokens_before: facts.and_then(|facts| facts.pre_tokens.count()),
            tokens_after: facts.and_then(|facts| facts.post_tokens.count()),
        };
        if let Some(latest) = &mut self.latest {
            latest.context = compaction.tokens_after.unwrap_or(latest.context);
            latest.cache_expires = None;
        }
        let work = Work { started: record.time(), last: record.time(), outcome: Outcome::Done, ..Work::default() };
        let (origin, compaction) = (Origin::Compaction, Some(compaction));
        self.compactions.push(Arc::new(Turn {
            at,
            origin,
            prompt: "compacted".into(),
            work,
            compaction,
            ..Turn::default()
        }));
    }

    pub fn responses(&self) -> impl Iterator<Item = ResponseFacts<'_>> {
        self.ledger.responses().map(|(key, time, model, owner, tally)| {
            let thread = &self.threads[owner.thread as usize];
            ResponseFacts {
                key,
                time,
                model,
                agent_id: thread.agent_id.as_deref(),
                turn_at: thread.turns[owner.turn as usize].at,
                tally,
            }
        })
    }

    /// `host_started` is when the Claude Code process that runs this session began, if there is one.
    pub fn session(&self, host_started: Option<Millis>) -> Session {
        let agents = self.roster.agents(&self.threads, host_started);
        let mut turns = self.threads[MAIN].turns.clone();
        for agent in &agents {
            if let Some(index) = agent.turn.and_then(|at| turns.binary_search_by_key(&at, |turn| turn.at).ok()) {
                Arc::make_mut(&mut turns[index]).delegated += agent.work.tally;
            }
        }
        if let Some(turn) = turns.last_mut().filter(|turn| is_abandoned(&turn.work, host_started)) {
            Arc::make_mut(turn).work.close_unmarked();
        }
        turns.extend(self.compactions.iter().cloned());
        turns.sort_by_key(|turn| turn.at);
        let mut total = crate::sys::usage::Tally::default();
        self.threads.iter().flat_map(|thread| &thread.turns).for_each(|turn| total += turn.work.tally);
        Session {
            path: self.path.to_path_buf(),
            about: self.about.clone(),
            turns,
            agents,
            total,
            prompts: self.prompts,
            skipped_lines: self.skipped,
            oversize_lines: self.oversize,
            unpriced_models: self.ledger.unpriced_models.clone(),
            latest: self.latest.clone(),
            receipts: self.receipts.iter().cloned().collect(),
            ..Session::default()
        }
    }
}

/// Work without an end cannot be going on if no process runs it, or if it is older than the one that does.
pub fn is_abandoned(work: &Work, host_started: Option<Millis>) -> bool {
    work.outcome == Outcome::Running && host_started.is_none_or(|started| work.last.is_some_and(|last| last < started))
}
