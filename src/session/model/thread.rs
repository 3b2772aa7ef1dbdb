//! One conversation, the main one or a subagent's: its turns, and the calls that are under way in it.

use std::collections::HashSet;
use std::sync::Arc;

use super::summary::{Outcome, Source, Turn, Work};
use crate::session::claude::record::{Block, Record};
use crate::session::claude::tool;
use crate::sys::clock::Millis;
use crate::sys::text;
use crate::sys::text::fingerprint;

pub const EXCERPT: usize = 200;

/// A subagent's thread has a single turn, however often it is woken.
#[derive(Default)]
pub struct Thread {
    pub turns: Vec<Arc<Turn>>,
    pub agent_id: Option<Arc<str>>,
    pub source: Option<Source>,
    pub first_prompt: Option<u64>,
    /// When it was last given something to do.
    pub woke: Option<Millis>,
    pub inputs: u32,
    open_calls: Vec<OpenCall>,
    /// Results that came before their calls.
    early_results: HashSet<u64>,
    last_failure: Option<u64>,
}

struct OpenCall {
    id: u64,
    request: u64,
    label: Arc<str>,
}

impl Thread {
    pub fn turn(&mut self) -> Option<&mut Turn> {
        self.turns.last_mut().map(Arc::make_mut)
    }

    pub fn work(&mut self) -> Option<&mut Work> {
        self.turn().map(|turn| &mut turn.work)
    }

    pub fn begin(&mut self, mut turn: Turn) {
        self.open_calls.clear();
        if let Some(previous) = self.turn() {
            previous.work.close_unmarked();
            previous.until = Some(turn.at);
        }
        turn.number = Some(self.turns.len() as u32 + 1);
        self.turns.push(Arc::new(turn));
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
            work.started = work.started.or(time);
            work.last = work.last.max(time);
        }
    }

    pub fn respond(&mut self, record: &Record<'_>) {
        let Some((message, work)) = record.message.0.as_ref().zip(self.work()) else { return };
        let answer = record.blocks().iter().rev().find_map(|block| block.text.get());
        if let Some(answer) = answer.map(|answer| text::excerpt(answer, EXCERPT)).filter(|answer| !answer.is_empty()) {
            work.answer = Some(if answer.contains('*') { answer.replace("**", "") } else { answer }.into());
        }
        if let Some(model) = message.model.get().filter(|model| *model != "<synthetic>") {
            if work.model.as_deref() != Some(model) {
                work.model = Some(model.into());
            }
            work.outcome = Outcome::Running;
        }
        if let Some(effort) = record.sent_effort() {
            work.effort = Some(effort.clone());
        }
        // Each line of a response may carry the stop reason, the thinking that precedes the answer too.
        let only_thinks = !record.blocks().is_empty() && record.blocks().iter().all(|block| block.is("thinking"));
        if record.is_api_error_message.is_set() {
            self.end(Outcome::Error);
        } else if matches!(message.stop_reason.get(), Some("end_turn" | "stop_sequence" | "refusal")) && !only_thinks {
            self.end(Outcome::Done);
        }
    }

    pub fn call(&mut self, block: &Block<'_>, subject: Option<String>) {
        let id = fingerprint(block.id.text());
        if !self.early_results.remove(&id) {
            let label =
                format!("{} {}", tool::short_name(block.name.text()), text::head(&subject.unwrap_or_default(), 400));
            let request = fingerprint((block.name.text(), block.input.map(|input| input.0)));
            self.open_calls.push(OpenCall { id, request, label: text::excerpt(&label, 120).into() });
        }
        self.update_work(|work| work.tools += 1);
    }

    /// False when the call is not open: the result is early, or a copy.
    pub fn result(&mut self, block: &Block<'_>, call_was_seen: bool) -> bool {
        let id = fingerprint(block.tool_use_id.text());
        let Some(index) = self.open_calls.iter().position(|call| call.id == id) else {
            if !call_was_seen {
                self.early_results.insert(id);
            }
            return false;
        };
        let failure = block.is_error.is_set().then_some(self.open_calls.remove(index).request);
        let again = std::mem::replace(&mut self.last_failure, failure) == failure;
        self.update_work(|work| {
            work.errors += u32::from(failure.is_some());
            work.repeats = failure.map_or(0, |_| if again { work.repeats + 1 } else { 1 });
        });
        true
    }

    fn update_work(&mut self, change: impl FnOnce(&mut Work)) {
        let activity = self.open_calls.last().map(|call| call.label.clone());
        if let Some(work) = self.work() {
            change(work);
            work.activity = activity;
        }
    }
}
