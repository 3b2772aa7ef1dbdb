//! Auto effort: chooses the level of each main turn, in the order pin, rating, session.

mod choice;
mod rubric;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use self::choice::{Choice, Kept, Rater, Situation};
use crate::api::log::{Chooser, EffortEntry, EffortMark, Payload, Solved, Source};
use crate::api::question::Decided;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, Write};
use crate::api::store::Choices;
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    Command, CommandAnswer, EffortCommand, EndReason, HostEvent, StepAnswer, StepRequest, Surfaces, Ticket, TurnId,
    Urgency, effort_command,
};
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, Replying, Signal, World};
use crate::effort::policy::{self, Context, Conversation, Rating};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::config::Switch;
use crate::sys::level::Level;
use crate::sys::prices::short_name;
use crate::sys::provider::Provider;
use crate::sys::usage::Usage;

const NAME: &str = "effort";
/// In bytes. Claude Code's own have 36.
const LONGEST_PROMPT_ID: usize = 100;
const RATING_PATIENCE: Millis = 3 * SECOND;

#[derive(Default)]
pub struct Effort {
    kept: Kept,
    ratings: HashMap<Ticket, For>,
    /// The least that the coming next step may run at.
    next_step_floor: Option<Level>,
    /// That of the coming attempt at a failing check.
    attempt_level: Option<Level>,
    /// The effort sent in the turn before, and the current turn's choice.
    last_sent: Option<String>,
    current: Option<EffortEntry>,
    /// After a change, the context that the first response should find cached.
    expected_cache: Option<u64>,
    told_of_failure: bool,
    /// When the turn whose level is still to be confirmed began.
    unconfirmed_since: Option<Millis>,
    confirming: Option<(Ticket, Option<String>)>,
}

enum For {
    Turn(Step),
    Command(Hold<CommandAnswer>),
    Write(Write),
}

/// A turn's first step, which waits for its level.
struct Step {
    hold: Hold<StepAnswer>,
    turn_id: TurnId,
    session_level: Option<String>,
    floor: Option<Level>,
    cap: Option<Level>,
}

impl Step {
    fn raise_to_floor(&self, choice: Choice, world: &World) -> Choice {
        let (Some(floor), Some(own)) = (self.floor, level_in(self.session_level.as_deref())) else { return choice };
        let may_raise = choice.chosen_by != Chooser::Pin
            && world.launch.own_effort.is_none()
            && world.config.effort.enabled
            && world.cache_risk().is_none();
        if may_raise && floor > choice.level.unwrap_or(own) {
            Choice::new(floor, Chooser::NextStep, "no lower than the turn that it goes on from")
        } else {
            choice
        }
    }

    /// Returns the level that was asked for, if it had to be lowered.
    fn lower_to_cap(&self, choice: &mut Choice) -> Option<Level> {
        let cap = self.cap?;
        let asked = choice.level.filter(|level| *level > cap)?;
        choice.level = Some(cap);
        choice.reason += &format!("; maxEffortLevel caps {asked} at {cap}");
        Some(asked)
    }
}

/// Claude Code also has efforts that are none of our levels.
fn level_in(word: Option<&str>) -> Option<Level> {
    word?.parse().ok()
}

impl Mod for Effort {
    fn commands(&self) -> Vec<Command> {
        vec![Command { name: "effort-rate", description: "Rate a prompt without running it", hint: "<prompt>" }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            _ if let Some((prompt, ask)) = event.command("effort-rate") => {
                self.rate_only(prompt, For::Command(ask.hold(RATING_PATIENCE + SECOND)), world, out);
            }
            _ if let Some(("on", _)) = event.command(Switch::Effort.about().command) => self.kept.is_typed = false,
            Event::SessionEnded => {
                // Claude Code keeps a typed level through `/clear`.
                let kept =
                    Kept { is_typed: self.kept.is_typed, is_explained: self.kept.is_explained, ..Kept::default() };
                *self = Self { kept, ratings: std::mem::take(&mut self.ratings), ..Self::default() };
            }
            Event::Host(HostEvent::CommandRow { text }) => self.hear_command(text),
            Event::SessionStarted if self.kept.reply.is_empty() => out.effect(Effect::RecallLastTurn),
            Event::Recalled(turn) if world.turn.is_none() => self.kept.go_on_from(turn),
            Event::Chosen(choices) => self.kept.session_pin = choices.effort,
            Event::Restored(memory) => self.kept = memory.recall(NAME, world, out),
            Event::Asked(Hook::Step(step, ask)) if step.agent_id.is_none() => self.first_step(step, ask, world, out),
            Event::Host(HostEvent::StepDone { agent_id: None, usage: Some(usage) }) => {
                self.watch_cache(usage, world, out);
                self.begin_confirming(world, out);
            }
            Event::Host(HostEvent::TurnEnded { agent_id: None, reason, answer, .. }) => {
                self.turn_ended(reason, answer, world)
            }
            Event::Signal(Signal::Verified { has_failed: true, .. }) => self.kept.last_failed = true,
            Event::Signal(Signal::Judged(solved)) => self.kept.last_failed = *solved != Solved::Yes,
            Event::Sent(ticket, sent) => self.confirm(*ticket, sent, world, out),
            Event::Rated(ticket, rating) => self.rated_locally(*ticket, rating, world, out),
            Event::Signal(Signal::Decided(ticket, result)) => self.rated(*ticket, result, world, out),
            Event::Signal(Signal::NextStep { raise }) => self.next_step_floor = self.floor_of_next_step(*raise, world),
            Event::Signal(Signal::Attempt(level)) => self.attempt_level = Some(*level),
            Event::Written(Action::Switch { name: Switch::Effort, enabled: true }) => self.kept.is_typed = false,
            _ => {}
        }
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        if let Some(EffortEntry { level: Some(level), chosen_by, .. }) = &self.current {
            surfaces.offer_status(Urgency::Fact, format!("effort {level} ({})", chosen_by.name()));
        }
    }

    fn publish(&self, live: &mut Live) {
        live.pins.next = self.kept.next_pin;
        live.pins.session = self.kept.session_pin;
    }

    fn keep_choices(&self, choices: &mut Choices) {
        choices.effort = self.kept.session_pin;
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.kept);
    }
}

impl Effort {
    pub(super) fn pin_next(&mut self, level: Option<Level>) -> Reply {
        self.kept.next_pin = level;
        pinned(level)
    }

    /// Without a level, it also hands back one that the person has typed.
    pub(super) fn pin_session(&mut self, level: Option<Level>) -> Reply {
        self.kept.session_pin = level;
        self.kept.is_typed &= level.is_some();
        pinned(level)
    }

    pub(super) fn rate_for(&mut self, write: &Write, prompt: &str, world: &World, out: &mut Out) -> Replying {
        self.rate_only(prompt, For::Write(write.clone()), world, out);
        Ok(None)
    }

    /// The person's last word counts, so a typed level also ends their pins.
    fn hear_command(&mut self, row: &str) {
        let Some(command) = effort_command(row) else { return };
        self.kept.is_typed = command == EffortCommand::Set;
        self.kept.next_pin = None;
        self.kept.session_pin = None;
        self.current = None;
    }

    fn explain_once(&mut self, default: Option<&str>, world: &World, out: &mut Out) {
        if !self.kept.is_explained {
            self.kept.is_explained = true;
            let default = default.unwrap_or("none");
            out.tell(&format!("your default effort is {default}. {}", world.config.effort.range_in_words()));
        }
    }

    fn turn_ended(&mut self, reason: &EndReason, answer: &str, world: &World) {
        self.kept.note_reply(answer);
        if matches!(reason, EndReason::Other(_)) {
            self.kept.last_failed = true;
        } else if world.turn.as_ref().is_none_or(|turn| turn.source != Source::Notification) {
            // A report from the background mends nothing.
            self.kept.last_failed = false;
        }
    }

    fn floor_of_next_step(&self, raise: bool, world: &World) -> Option<Level> {
        let judged = level_in(self.last_sent.as_deref())?;
        let raised = judged.up().min(world.config.effort.ceiling);
        Some(if raise { raised.max(judged) } else { judged })
    }

    fn first_step(&mut self, request: &StepRequest, ask: &Ask<StepAnswer>, world: &World, out: &mut Out) {
        let Some(turn) = world.turn.as_ref().filter(|turn| turn.id == request.turn_id) else { return };
        let floor = self.next_step_floor.take();
        let step = Step {
            hold: ask.hold(RATING_PATIENCE + SECOND / 2),
            turn_id: turn.id.clone(),
            session_level: request.effort.clone(),
            floor: if turn.source == Source::NextStep && !self.kept.is_typed { floor } else { None },
            cap: level_in(request.cap.as_deref()),
        };
        let situation = Situation {
            source: turn.source,
            prompt: turn.text.trim(),
            takes_effort: request.effort.is_some(),
            last_level: self.current.as_ref().and_then(|entry| entry.level),
        };
        let is_free = self.kept.next_pin.or(self.kept.session_pin).is_none()
            && !self.kept.is_typed
            && world.launch.own_effort.is_none()
            && world.cache_risk().is_none();
        if let Some(level) =
            self.attempt_level.take().filter(|_| turn.source == Source::NextStep && is_free && situation.takes_effort)
        {
            return self.apply(
                step,
                Choice::new(level, Chooser::NextStep, "an attempt at the failing check"),
                world,
                out,
            );
        }
        match self.kept.choose(&situation, world) {
            Some(choice) => self.apply(step, choice, world, out),
            None => self.rate(&turn.text, For::Turn(step), world, out),
        }
    }

    fn rate(&mut self, prompt: &str, asker: For, world: &World, out: &mut Out) {
        // A prompt that is only tried out answers nothing.
        let context = if matches!(asker, For::Turn(_)) { self.kept.context() } else { Context::default() };
        let ticket = match Rater::of(world) {
            Rater::Model => out.decide(rubric::query(prompt, &context, &world.config.effort), RATING_PATIENCE),
            Rater::Local => {
                let ticket = out.ticket();
                out.effect(Effect::Rate(ticket, prompt.trim().to_owned(), context));
                ticket
            }
        };
        self.ratings.insert(ticket, asker);
    }

    fn rated_locally(&mut self, ticket: Ticket, rating: &Rating, world: &World, out: &mut Out) {
        let Some(asker) = self.ratings.remove(&ticket) else { return };
        let config = &world.config.effort;
        let rating = rating.clone().within(config.floor, config.ceiling);
        let For::Turn(step) = asker else {
            return report(asker, Ok(format!("rated {} ({})", rating.effort, rating.explained())), world, out);
        };
        let rating = self.kept.conversation.next(rating);
        let choice = Choice::new(config.bound(rating.effort), Chooser::LocalRating, rating.explained());
        self.apply(step, choice, world, out);
    }

    fn rated(&mut self, ticket: Ticket, result: &Result<Decided, String>, world: &World, out: &mut Out) {
        let Some(asker) = self.ratings.remove(&ticket) else { return };
        let rating = result
            .clone()
            .and_then(|decided| rubric::read(&decided).ok_or_else(|| "the answer is no level".to_owned()));
        let For::Turn(step) = asker else { return report(asker, rating.map(|(_, words)| words), world, out) };
        let choice = match rating {
            Ok((level, words)) => {
                self.told_of_failure = false;
                Choice::new(level, Chooser::Rating, words)
            }
            Err(cause) => {
                let is_follow_up = world.turn.as_ref().is_some_and(|turn| policy::is_follow_up(&turn.text));
                if is_follow_up && let Some(choice) = self.kept.keep_level(world) {
                    return self.apply(step, choice, world, out);
                }
                if !self.told_of_failure {
                    self.told_of_failure = true;
                    out.tell(&format!("no rating, so the session's effort stands: {cause}"));
                }
                Choice::left_alone(format!("no rating: {cause}"))
            }
        };
        self.apply(step, choice, world, out);
    }

    fn apply(&mut self, step: Step, choice: Choice, world: &World, out: &mut Out) {
        // The person may have interrupted the turn while it was being rated.
        let Some(turn) = world.turn.as_ref().filter(|turn| turn.id == step.turn_id) else { return };
        let mut choice = step.raise_to_floor(choice, world);
        if turn.source.is_persons() {
            self.carry_forward(&choice);
        }
        if matches!(choice.chosen_by, Chooser::Rating | Chooser::LocalRating) {
            self.explain_once(step.session_level.as_deref(), world, out);
        }
        let asked = step.lower_to_cap(&mut choice);
        let Choice { level, chosen_by, reason } = choice;
        self.unconfirmed_since = if level.is_some() { Some(world.now) } else { None };
        self.confirming = None;

        let sent = level.map(|level| level.name().to_owned()).or(step.session_level.clone());
        let changed = self.last_sent.is_some() && self.last_sent != sent;
        if let Some(level) = level_in(sent.as_deref()) {
            out.signal(Signal::Chosen(level));
        }
        self.last_sent = sent;
        let model = level.and_then(|level| world.config.models.of(Provider::Claude, level)).map(str::to_owned);
        // Another model has another cache, so a miss would say nothing about effort.
        let is_same_model = model.is_none() && self.current.as_ref().is_none_or(|entry| entry.model.is_none());
        self.expected_cache = if changed && is_same_model { world.cached_tokens() } else { None };

        step.hold.answer(|answer| *answer = StepAnswer { effort: level, model: model.clone() });
        let entry = EffortEntry {
            level,
            chosen_by,
            reason,
            session_level: step.session_level,
            changed,
            asked,
            provider: None,
            model,
        };
        out.log(world, None, Payload::Effort(entry.clone()));
        self.current = Some(entry);
    }

    /// Notes the level for a follow-up to keep. A local rating has done so already.
    fn carry_forward(&mut self, choice: &Choice) {
        match choice.level {
            None => self.kept.conversation = Conversation::default(),
            Some(_) if choice.chosen_by == Chooser::LocalRating => {}
            Some(level) => self.kept.conversation.set(level),
        }
    }

    fn begin_confirming(&mut self, world: &World, out: &mut Out) {
        let Some(since) = self.unconfirmed_since.take() else { return };
        let ticket = out.ticket();
        out.effect(Effect::ReadSentEffort(ticket, since));
        self.confirming = Some((ticket, world.prompt_id()));
    }

    /// The list of models that keep their cache can be wrong, for instance behind a gateway.
    fn watch_cache(&mut self, usage: &Usage, world: &World, out: &mut Out) {
        if self.expected_cache.take().is_some_and(|cached| usage.missed_cache_of(cached))
            && world.cache_risk().is_none()
        {
            let model = short_name(&world.model);
            out.signal(Signal::LosesCache(model.to_owned()));
            out.warn(
                world,
                &format!("{model} lost its prompt cache after a change of effort, so auto effort now leaves it alone"),
            );
        }
    }

    /// Claude Code has more ways to lower a level than the setting that we can read, and tells of none.
    fn confirm(&mut self, ticket: Ticket, sent: &crate::sys::level::Effort, world: &World, out: &mut Out) {
        let Some((_, prompt_id)) = self.confirming.take_if(|(confirming, _)| *confirming == ticket) else { return };
        let Some(entry) = &mut self.current else { return };
        let (Some(asked), Some(sent)) = (entry.level, sent.level()) else { return };
        if asked != sent {
            entry.asked = entry.asked.or(Some(asked));
            entry.level = Some(sent);
            entry.reason = format!("{}; Claude Code sent {sent}", entry.reason);
            self.last_sent = Some(sent.name().to_owned());
            out.log_under(world, prompt_id, None, Payload::Effort(entry.clone()));
        }
    }

    fn rate_only(&mut self, prompt: &str, asker: For, world: &World, out: &mut Out) {
        if prompt.trim().is_empty() {
            report(asker, Err("there is no prompt to rate".to_owned()), world, out);
        } else {
            self.rate(prompt, asker, world, out);
        }
    }
}

fn pinned(level: Option<Level>) -> Reply {
    Reply::noted(level.map_or_else(|| "unpinned".to_owned(), |level| format!("pinned {level}")))
}

pub fn mark(prompt_id: &str, mark: EffortMark, world: &World, out: &mut Out) -> Reply {
    if prompt_id.is_empty() || prompt_id.len() > LONGEST_PROMPT_ID {
        return Reply::failed("`prompt_id` is not the id of a prompt");
    }
    out.log_under(world, Some(prompt_id.to_owned()), None, Payload::EffortMark(mark));
    Reply::noted(format!("marked: {mark}"))
}

fn report(asker: For, rating: Result<String, String>, world: &World, out: &mut Out) {
    match asker {
        For::Command(hold) => hold.say(&rating.unwrap_or_else(|cause| format!("No rating: {cause}"))),
        For::Write(write) => out.reply(world, &write, rating.map_or_else(Reply::failed, Reply::noted)),
        For::Turn(_) => {}
    }
}
