//! The companion without its I/O: keeps the world up, passes events to the mods, and collects their effects.

use std::collections::HashMap;

use super::bridge::hold::Waiting;
use super::bridge::hook::Hook;
use super::bridge::protocol::{Batch, Heard, HostEvent, Numbered, Push, Surfaces, Ticket};
use super::framework::fence::Fence;
use super::framework::{Effect, Event, Memory, Out, Signal, World};
use super::mods::{self, Mods};
use crate::api::log::{Payload, StepEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, Write};
use crate::api::store::Choices;
use crate::sys::clock::Millis;
use crate::sys::config::{Config, Guarded, Loaded, Problem};
use crate::sys::text::format;

#[derive(Default)]
pub struct Core {
    pub world: World,
    pub(super) mods: Mods,
    fence: Fence,
    out: Out,
    waiting: Waiting,
    last_heard: u64,
    /// For this companion. What the mods spent before is in the log.
    session_began: Millis,
    /// Each write by its id, with its reply once there is one.
    writes: HashMap<String, Option<Reply>>,
    drawn: Surfaces,
    remembered: Option<Memory>,
    /// As the store has them. `None` until it has been read for this session.
    stored_choices: Option<Choices>,
    /// It goes on from a predecessor's memory, which is newer than the store.
    is_successor: bool,
    /// The config as it is in the file. The world has it with the guarded settings held back.
    written: Config,
    guarded: Guarded,
    held_back: Vec<&'static str>,
    problems: Vec<Problem>,
    /// Warnings from before there was a session to log them under.
    early_warnings: Vec<String>,
}

impl Core {
    pub fn new(world: World) -> Self {
        Self { out: Out::starting_at(world.now), world, ..Self::default() }
    }

    pub fn configure(&mut self, loaded: Loaded) {
        self.world.config_has_mistake = !loaded.problems.is_empty();
        let known = std::mem::replace(&mut self.problems, loaded.problems.clone());
        for problem in loaded.problems.iter().filter(|problem| !known.contains(problem)) {
            self.warn(&problem.to_string());
        }
        if loaded.config.prices != self.written.prices {
            self.world.prices = loaded.config.prices();
        }
        self.written = loaded.config;
        self.apply_config();
        self.dispatch(&Event::Configured);
    }

    fn apply_config(&mut self) {
        self.world.config = self.written.clone();
        let held_back = self.guarded.hold(&mut self.world.config);
        if !self.world.session_id.is_empty() {
            let known = std::mem::replace(&mut self.held_back, held_back.clone());
            for setting in held_back.iter().filter(|setting| !known.contains(setting)) {
                self.warn(&format!("{setting} takes effect when the next session starts"));
            }
        }
    }

    fn start_session(&mut self, first: &HostEvent) {
        self.guarded = Guarded::of(&self.written);
        self.out.budget.start_anew();
        self.stored_choices = None;
        self.is_successor = false;
        self.out.effect(Effect::LoadChoices);
        if let HostEvent::Hello { memory, successor, .. } = first
            && (*successor || memory.is_some())
        {
            self.take_over(memory.as_deref());
        }
        self.apply_config();
        self.session_began = self.world.now;
        self.world.spend_is_unknown = false;
        self.out.effect(Effect::RecallSpend(self.session_began));
        self.dispatch(&Event::SessionStarted);
        for text in std::mem::take(&mut self.early_warnings) {
            self.warn(&text);
        }
    }

    /// Goes on where a companion that died left off.
    fn take_over(&mut self, memory: Option<&str>) {
        let Some(memory) = memory.and_then(|memory| serde_json::from_str::<Memory>(memory).ok()) else {
            // The file may have been changed since the session began, so its word is not taken.
            self.guarded = Guarded::default();
            return self.warn("the companion restarted without its memory, so pins and switched rules are reset");
        };
        self.guarded = memory.guarded.clone();
        self.world.cache_losers = memory.cache_losers.clone();
        if memory.session_id == self.world.session_id {
            self.out.budget = memory.budget.inherited();
            self.world.roster = memory.roster.clone();
            self.world.spent = self.out.budget.spent();
            self.is_successor = true;
            self.dispatch(&Event::Restored(&memory));
        }
    }

    /// What the log says that this session's earlier companions spent.
    pub fn recall_spend(&mut self, logged: Result<f64, String>) {
        match logged {
            Ok(dollars) => {
                self.out.budget.recall(dollars);
                self.world.spent = self.out.budget.spent();
                self.world.spend_is_unknown = false;
            }
            Err(_) if self.world.spend_is_unknown || self.out.budget.is_recalled() => {}
            Err(cause) => {
                self.world.spend_is_unknown = true;
                self.warn(&format!("the mods call no model until they can read what they have spent: {cause}"));
            }
        }
    }

    /// What the store has as the session starts.
    pub fn resume_choices(&mut self, choices: Choices) {
        if self.is_successor || choices == Choices::default() {
            self.stored_choices = Some(choices);
        } else {
            self.take_choices(choices);
        }
    }

    pub fn take_choices(&mut self, choices: Choices) {
        self.dispatch(&Event::Chosen(&choices));
        self.stored_choices = Some(choices);
    }

    fn keep_choices(&mut self) {
        let mut choices = Choices::default();
        for it in self.mods.each() {
            self.fence.around(it.name(), || it.keep_choices(&mut choices));
        }
        if self.stored_choices.as_ref().is_some_and(|stored| *stored != choices) {
            self.stored_choices = Some(choices.clone());
            self.out.effect(Effect::SaveChoices(choices));
        }
    }

    /// Puts a request to the mods as if a hook waited for it.
    pub fn ask(&mut self, event: &HostEvent) -> Ticket {
        let ticket = self.out.ticket();
        if let Some(hook) = self.open_hook(Some(event), ticket) {
            self.dispatch(&Event::Asked(&hook));
        }
        ticket
    }

    /// Every ticket gets an answer, in the shape that the sender of its event expects.
    fn open_hook<'a>(&mut self, event: Option<&'a HostEvent>, ticket: Ticket) -> Option<Hook<'a>> {
        let hook = event.and_then(|event| Hook::open(event, ticket, &mut self.waiting));
        if hook.is_none() {
            self.waiting.open::<Heard>(ticket);
        }
        hook
    }

    pub fn warn(&mut self, text: &str) {
        if self.world.session_id.is_empty() {
            self.early_warnings.push(text.to_owned());
        } else {
            self.out.warn(&self.world, text);
        }
    }

    pub fn tell(&mut self, text: &str) {
        self.out.tell(text);
    }

    /// Returns the ticket under which the batch is answered.
    pub fn batch(&mut self, batch: Batch) -> Ticket {
        let ticket = self.out.ticket();
        let hook = self.open_hook(batch.events.last().map(|last| &last.event), ticket);
        let mut last_is_news = false;
        for numbered in &batch.events {
            last_is_news = self.is_news(numbered);
            if last_is_news {
                self.hear(numbered);
            }
        }
        // A hook that has given up went on unchanged, and no mod may think otherwise.
        let still_waits = batch.asked_until >= Some(self.world.now);
        match hook {
            Some(hook) if last_is_news && still_waits => self.dispatch(&Event::Asked(&hook)),
            // If this answer arrives after all, it must not take the step past a pause or a limit.
            Some(Hook::Clearance(_, ask)) => ask.answer(|answer| answer.ask_again = true),
            _ => {}
        }
        ticket
    }

    fn is_news(&self, numbered: &Numbered) -> bool {
        let is_first_hello = matches!(numbered.event, HostEvent::Hello { .. }) && self.world.session_id.is_empty();
        is_first_hello || numbered.number > self.last_heard
    }

    fn hear(&mut self, numbered: &Numbered) {
        self.last_heard = self.last_heard.max(numbered.number);
        let is_new_session = numbered.session_id != self.world.session_id;
        if is_new_session {
            self.end(self.world.now);
            self.world.enter_session(&numbered.session_id);
        }
        tracing::debug!(number = numbered.number, event = <&str>::from(&numbered.event), "from the bridge");
        let folder = self.world.cwd.clone();
        self.world.observe(&numbered.event);
        if is_new_session {
            self.start_session(&numbered.event);
        } else if folder != self.world.cwd {
            self.dispatch(&Event::Moved);
        }
        if self.world.spend_is_unknown && matches!(numbered.event, HostEvent::TurnStarted { .. }) {
            self.out.effect(Effect::RecallSpend(self.session_began));
        }
        match &numbered.event {
            HostEvent::Done { ticket, result } => self.dispatch(&Event::Done(*ticket, result)),
            HostEvent::Lost { count, cause } => {
                self.warn(&format!("the log has a gap of {}: {cause}", format::count(*count, "event")));
            }
            event => self.dispatch(&Event::Host(event)),
        }
    }

    pub fn held_for(&self, ask: Ticket) -> Option<Millis> {
        self.waiting.held_for(ask)
    }

    /// Returns the reply at once if this write has been answered before.
    pub fn write(&mut self, write: &Write) -> Option<Reply> {
        if let Some(earlier) = self.writes.get(&write.id) {
            return earlier.clone();
        }
        self.writes.insert(write.id.clone(), None);
        if write.session_id.as_ref().is_some_and(|id| *id != self.world.session_id) {
            self.out.reply(&self.world, write, Reply::failed("Claude Code has gone on to another session"));
            return None;
        }
        if let Action::Interrupt { prompt_id } = &write.action {
            self.world.note_interrupt(prompt_id.as_deref());
        }
        let mut replying = Err("the mod for this write has a bug".to_owned());
        self.fence
            .around(write.action.describe().0, || replying = self.mods.take_write(write, &self.world, &mut self.out));
        self.out.reply_if_known(&self.world, write, replying);
        self.dispatch(&Event::Written(&write.action));
        None
    }

    pub fn refused(&mut self, write: &Write, cause: &str) {
        // Under an id of its own, so that it cannot stand in for the person's write of that id.
        let write = Write { id: format!("refused-{}", self.out.ticket()), ..write.clone() };
        self.out.reply(&self.world, &write, Reply::failed(cause));
    }

    pub fn end(&mut self, now: Millis) {
        self.world.now = now;
        if !self.world.session_id.is_empty() {
            // The mods forget their choices now, and the store must not.
            self.keep_choices();
            self.stored_choices = None;
            self.dispatch(&Event::SessionEnded);
        }
    }

    /// Gives every mod the event, and then each signal that follows from it.
    pub fn dispatch(&mut self, event: &Event<'_>) {
        self.count_cost(event);
        self.deliver(event);
        if let Some(bill) = self.out.bill.take().filter(|bill| bill.dollars > 0.0) {
            let entry = StepEntry {
                cost_usd: Some(bill.dollars),
                ..StepEntry::new(&bill.by, "its answer came too late to be used")
            };
            self.out.log_under(&self.world, bill.prompt_id, None, Payload::Failure(entry));
        }
        while let Some(signal) = self.out.signals.pop_front() {
            match &signal {
                Signal::LosesCache(model) => self.world.cache_losers.push(model.clone()),
                Signal::QueueMoves(moves) => self.world.queue_moves = *moves,
                Signal::NearLimit(cause) => self.world.near_limit.clone_from(cause),
                _ => {}
            }
            self.deliver(&Event::Signal(&signal));
        }
    }

    fn deliver(&mut self, event: &Event<'_>) {
        for it in self.mods.each_mut() {
            self.fence.around(it.name(), || it.on(event, &self.world, &mut self.out));
        }
        for submission in self.out.submitted.drain(..) {
            self.world.expect(&submission.text, submission.source, Some(submission.call));
        }
    }

    /// Pays for the model call that this event is the result of, if it is one.
    fn count_cost(&mut self, event: &Event<'_>) {
        self.out.bill = match event {
            Event::Done(ticket, result) => self.out.budget.settle_call(*ticket, result, &self.world),
            Event::Fetched(ticket, Ok(decided)) => {
                let listed = || self.world.prices.dollars(decided.model.as_deref()?, decided.usage?);
                self.out.budget.settle(*ticket, decided.cost_usd.or_else(listed))
            }
            Event::Fetched(ticket, Err(unanswered)) => self.out.budget.settle(*ticket, unanswered.cost_usd),
            _ => return,
        };
        let had_room = self.world.over_budget().is_none();
        self.world.spent = self.out.budget.spent();
        if had_room && let Some(cause) = self.world.over_budget() {
            self.warn(&format!("{cause}, so they pause; raise `budget_usd` under [spending] to go on"));
        }
    }

    /// The effects so far, then the answers that no mod holds any more.
    pub fn effects(&mut self) -> Vec<Effect> {
        self.redraw();
        self.remember();
        self.keep_choices();
        for news in self.fence.take_news() {
            self.warn(&news);
        }
        let mut effects = self.out.take();
        for effect in &effects {
            if let Effect::Reply { write_id, reply } = effect
                && let Some(known) = self.writes.get_mut(write_id)
            {
                *known = Some(reply.clone());
            }
        }
        effects.extend(self.waiting.take_free().map(|(ticket, answer)| Effect::Answer(ticket, answer)));
        effects
    }

    fn redraw(&mut self) {
        let mut surfaces = Surfaces::default();
        for it in self.mods.each() {
            self.fence.around(it.name(), || it.draw(&self.world, &mut surfaces));
        }
        if surfaces != self.drawn {
            self.drawn = surfaces.clone();
            self.out.push(Push::Draw { surfaces });
        }
    }

    /// A session's first memory is sent even if empty: a successor must not take the file's word on what is guarded.
    fn remember(&mut self) {
        if self.world.session_id.is_empty() {
            return;
        }
        let mut memory = Memory::default();
        memory.session_id = self.world.session_id.clone();
        memory.budget = self.out.budget.clone();
        memory.roster = self.world.roster.clone();
        memory.guarded = self.guarded.clone();
        memory.cache_losers = self.world.cache_losers.clone();
        for it in self.mods.each() {
            self.fence.around(it.name(), || it.remember(&mut memory));
        }
        if self.remembered.as_ref() != Some(&memory) {
            self.out.push(Push::Remember { memory: serde_json::to_string(&memory).unwrap_or_default() });
            self.remembered = Some(memory);
        }
    }

    pub fn live(&self) -> Live {
        let world = &self.world;
        let mut live = Live {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            claude_version: world.claude_version.clone(),
            session_id: world.session_id.clone(),
            model: Some(world.model.clone()).filter(|model| !model.is_empty()),
            working: world.running_turn().is_some(),
            prompt_id: world.prompt_id(),
            can_send_now: world.can_send_now(),
            gauges: world.gauges.clone(),
            cache_risk: world.cache_risk(),
            spent_usd: world.spent,
            budget_reached: self.out.budget.has_refused(world) || world.over_budget().is_some(),
            check_over_budget_usd: mods::check_over_budget(world, &self.out.budget),
            managed: world.is_managed,
            ..Live::default()
        };
        for it in self.mods.each() {
            self.fence.around(it.name(), || it.publish(&mut live));
        }
        live
    }
}
