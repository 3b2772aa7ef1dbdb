//! One conversation, the main one or a subagent's: its turns, and the calls that are under way in it.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;

use super::loops::Rounds;
use super::summary::{Outcome, Source, Turn, Work};
use crate::session::call::{Purpose, ToolCall};
use crate::session::event::{CallEnded, CallStarted, Response};
use crate::sys::clock::Millis;
use crate::sys::text;
use crate::sys::text::fingerprint;

/// The main conversation's place among a session's threads.
pub const MAIN: usize = 0;
pub const EXCERPT: usize = 200;
/// Enough of an answer for two lines of a wide pane.
const ANSWER: usize = 320;

/// A subagent's thread has a single turn, however often it is woken.
#[derive(Default)]
pub struct Thread {
    pub turns: Vec<Arc<Turn>>,
    pub agent_id: Option<Arc<str>>,
    pub source: Option<Source>,
    pub workflow_run: Option<Arc<str>>,
    pub first_prompt: Option<u64>,
    /// When it was last given something to do.
    pub woke: Option<Millis>,
    pub inputs: u32,
    /// How many turns have a number of their own.
    numbered: u32,
    /// The last of those in which a model worked, by its index.
    last_asked: Option<usize>,
    open_calls: Vec<OpenCall>,
    /// Results that came before their calls.
    early_results: HashSet<u64>,
    last_failure: Option<u64>,
    rounds: Rounds,
}

/// The thread, and the turn in it, that a response belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Owner {
    pub thread: u32,
    pub turn: u32,
}

/// Where a call and its outcome are.
#[derive(Clone)]
pub struct Site {
    pub call_id: Arc<str>,
    pub owner: Owner,
    pub time: Option<Millis>,
    pub transcript: Arc<Path>,
    pub call_at: u64,
    pub outcome_at: u64,
}

struct OpenCall {
    id: u64,
    request: u64,
    purpose: Purpose,
    label: Option<Arc<str>>,
    /// The call itself, if it is a question or a plan.
    asks: Option<Arc<ToolCall>>,
}

/// Such as `Bash cargo test`.
pub fn label_of(call: &CallStarted<'_>, cwd: Option<&str>) -> Arc<str> {
    let subject = call.input.subject(cwd).unwrap_or_default();
    let label = [&call.input.label(), " ", text::head(&subject, 400)].concat();
    text::excerpt(&label, 120).into()
}

fn rest_until(work: &mut Work, time: Option<Millis>) {
    if let (Some(last), Some(time)) = (work.last, time)
        && time > last
    {
        work.idle += time - last;
        work.last = Some(time);
    }
}

impl Thread {
    pub fn turn(&mut self) -> Option<&mut Turn> {
        self.turns.last_mut().map(Arc::make_mut)
    }

    pub fn work(&mut self) -> Option<&mut Work> {
        self.turn().map(|turn| &mut turn.work)
    }

    pub fn is_at_rest(&self) -> bool {
        self.open_calls.is_empty()
    }

    /// The oldest question or plan that has no answer.
    pub fn asking(&self) -> Option<Arc<ToolCall>> {
        self.open_calls.iter().find_map(|call| call.asks.clone())
    }

    pub fn begin(&mut self, turn: Turn) {
        self.close_turn(turn.at);
        self.numbered += 1;
        self.turns.push(Arc::new(Turn { number: Some(self.numbered), ..turn }));
    }

    /// A report from the background is a part of the turn before it, until `Causes` finds the one that started the work.
    pub fn begin_report(&mut self, turn: Turn) {
        self.close_turn(turn.at);
        match self.last_asked.map(|index| &self.turns[index]) {
            Some(asked) => self.turns.push(Arc::new(Turn { number: asked.number, cause: Some(asked.at), ..turn })),
            None => self.begin(turn),
        }
    }

    fn close_turn(&mut self, until: u64) {
        self.open_calls.clear();
        self.rounds = Rounds::default();
        let Some(previous) = self.turns.last_mut().map(Arc::make_mut) else { return };
        previous.work.close_unmarked();
        previous.until = Some(until);
        if previous.cause.is_none() && (previous.work.model.is_some() || self.last_asked.is_none()) {
            self.last_asked = Some(self.turns.len() - 1);
        }
    }

    /// An interrupt can follow a cut-off answer, and `turn_duration` can follow anything, so `Done` is the weakest end.
    pub fn end(&mut self, outcome: Outcome) {
        self.open_calls.clear();
        if let Some(work) = self.work().filter(|work| matches!(work.outcome, Outcome::Running | Outcome::Done)) {
            work.outcome = outcome;
            work.activity = None;
        }
    }

    /// Timestamps can go backwards, so only a later one counts.
    pub fn touch(&mut self, time: Option<Millis>) {
        if let Some(work) = self.work() {
            if work.outcome != Outcome::Running && work.model.is_some() {
                rest_until(work, time);
            }
            work.started = work.started.or(time);
            work.last = work.last.max(time);
        }
    }

    pub fn respond(&mut self, response: &Response<'_>) {
        let Some(work) = self.work() else { return };
        if let Some(model) = response.model {
            if work.model.as_deref() != Some(model) {
                work.model = Some(model.into());
            }
            work.outcome = Outcome::Running;
        }
        if let Some(effort) = response.effort {
            work.effort = Some(effort.clone());
        }
    }

    pub fn reply(&mut self, reply: &str) {
        let answer = text::gist(reply, ANSWER);
        if let Some(work) = self.work()
            && !answer.is_empty()
        {
            work.answer = Some(answer.into());
        }
    }

    /// Gives a subagent something to do.
    pub fn wake(&mut self, task: &str, time: Option<Millis>) {
        // Not every end of an agent is marked.
        if self.open_calls.is_empty()
            && let Some(work) = self.work()
        {
            rest_until(work, time);
        }
        self.touch(time);
        self.woke = self.woke.max(time);
        self.rounds = Rounds::default();
        self.first_prompt.get_or_insert_with(|| fingerprint(task));
        if let Some(turn) = self.turn() {
            turn.work.outcome = Outcome::Running;
            turn.work.looping = None;
            if turn.prompt.is_empty() {
                turn.prompt = text::excerpt(task, EXCERPT).into();
            }
        }
    }

    pub fn call(&mut self, call: &CallStarted<'_>, label: Option<Arc<str>>) {
        let id = fingerprint(call.id);
        if !self.early_results.remove(&id) {
            let request = call.input.fingerprint();
            let asks = if call.purpose == Purpose::Asking { Some(Arc::new(call.input.call())) } else { None };
            self.open_calls.push(OpenCall { id, request, purpose: call.purpose, asks, label });
        }
        self.update_work(|work| work.tools += 1);
    }

    /// False when the call is not open: the result is early, or a copy.
    pub fn result(&mut self, result: &CallEnded<'_>, call_was_seen: bool, time: Option<Millis>) -> bool {
        let id = fingerprint(result.id);
        let Some(index) = self.open_calls.iter().position(|call| call.id == id) else {
            if !call_was_seen {
                self.early_results.insert(id);
            }
            return false;
        };
        let OpenCall { request, purpose, label, .. } = self.open_calls.remove(index);
        if let Some(label) = &label {
            self.rounds.take(request, purpose, label, result, time);
        }
        if result.failed {
            let is_repeat = self.last_failure.replace(request) == Some(request);
            self.update_work(|work| {
                work.errors += 1;
                work.repeats = if is_repeat { work.repeats + 1 } else { 1 };
            });
        } else {
            self.last_failure = None;
            self.update_work(|work| work.repeats = 0);
        }
        true
    }

    fn update_work(&mut self, change: impl FnOnce(&mut Work)) {
        let activity = self.open_calls.last().and_then(|call| call.label.clone());
        let awaits_agent = self.open_calls.last().is_some_and(|call| call.purpose == Purpose::Agent);
        let looping = self.rounds.looping.clone();
        if let Some(work) = self.work() {
            change(work);
            work.looping = looping;
            work.activity = activity;
            work.awaits_agent = awaits_agent;
        }
    }
}
