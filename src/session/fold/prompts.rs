//! Folds what a model is told: which prompts begin a turn, which join one, and which were written before.

use std::sync::Arc;

use super::Fold;
use crate::session::event::{Origin, Place, Prompt};
use crate::session::turns::summary::{Outcome, Receipt, Turn, Work};
use crate::session::turns::thread::{EXCERPT, MAIN};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::{excerpt, fingerprint, head, with_short_links};

const RECEIPTS_KEPT: usize = 64;

impl Fold {
    pub(super) fn message(&mut self, place: &Place<'_>, text: &str) {
        if self.is_first_sight(place, text) {
            self.receive(self.current, text, place.time());
            self.threads[self.current].wake(text, place.time());
        }
    }

    pub(super) fn prompt(&mut self, place: &Place<'_>, prompt: &Prompt<'_>) {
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
        if prompt.origin != Origin::Command {
            self.recap = None;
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
        // Not every end of an agent is marked.
        if self.threads[thread].is_at_rest() {
            self.open_receipts().for_each(|earlier| earlier.is_answered = earlier.answer.is_some());
        }
        let text = excerpt(text, Receipt::LENGTH).into();
        let receipt = Receipt { agent_id, time: time.unwrap_or(0), text, answer: None, is_answered: false };
        // Files are read one after another, so the newest is not always the last to come.
        self.receipts.insert(self.receipts.partition_point(|known| known.time <= receipt.time), receipt);
        if self.receipts.len() > RECEIPTS_KEPT {
            self.receipts.pop_front();
        }
    }

    pub(super) fn reply(&mut self, text: &str) {
        self.threads[self.current].reply(text);
        for receipt in self.open_receipts() {
            receipt.answer = Some(head(text.trim(), Receipt::ANSWER_LENGTH).into());
        }
    }

    pub(super) fn end_turn(&mut self, outcome: Outcome) {
        self.threads[self.current].end(outcome);
        // The end of the turn before can be written after a message has come.
        for receipt in self.open_receipts().filter(|receipt| receipt.answer.is_some() || outcome != Outcome::Done) {
            receipt.is_answered = true;
        }
    }

    fn open_receipts(&mut self) -> impl Iterator<Item = &mut Receipt> {
        let agent_id = &self.threads[self.current].agent_id;
        self.receipts.iter_mut().filter(move |receipt| !receipt.is_answered && receipt.agent_id == *agent_id)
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
        let turn = Turn {
            at: place.at,
            prompt_at: Some(place.at),
            prompt_id: place.prompt_id.map(Arc::from),
            origin: prompt.origin,
            prompt: headline(prompt),
            work: Work { started: place.time(), last: place.time(), outcome, ..Work::default() },
            ..Turn::default()
        };
        if prompt.is_report { main.begin_report(turn) } else { main.begin(turn) }
    }
}

fn headline(prompt: &Prompt<'_>) -> Arc<str> {
    with_short_links(&excerpt(prompt.title, EXCERPT)).into()
}

/// Makes a prompt part of the last turn. False when it begins one of its own.
fn join(turn: &mut Turn, place: &Place<'_>, prompt: &Prompt<'_>) -> bool {
    let time = place.time();
    // A quick first response can reach the file before its prompt.
    if turn.prompt_at.is_none() && time.is_some() && time <= turn.work.started {
        turn.prompt_at = Some(place.at);
        turn.prompt_id = place.prompt_id.map(Arc::from);
        turn.origin = prompt.origin;
        turn.prompt = headline(prompt);
        turn.work.started = time;
        return true;
    }
    let is_report = prompt.origin == Origin::Notification;
    if prompt.queued {
        turn.added_prompts += u32::from(!prompt.is_report);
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
