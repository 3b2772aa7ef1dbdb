//! Auto effort: chooses the level of each main turn, in the order pin, rating, session.

mod rubric;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Effect, Event, Memory, Mod, Out, Signal, World};
use crate::api::log::{Chooser, EffortEntry, Payload, Source};
use crate::api::question::Decided;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, PinScope, Write};
use crate::companion::bridge::protocol::{Command, HostEvent, Surfaces, Ticket};
use crate::effort::policy::{self, Conversation};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::config::Rater;
use crate::sys::level::Level;
use crate::sys::prices::short_name;
use crate::sys::provider::Provider;
use crate::sys::usage::Usage;

const RATING_PATIENCE: Millis = 3 * SECOND;

#[derive(Default)]
pub struct Effort {
    kept: Kept,
    ratings: HashMap<Ticket, For>,
    /// The least that the coming next step may run at.
    next_step_floor: Option<Level>,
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    next_pin: Option<Level>,
    session_pin: Option<Level>,
    conversation: Conversation,
}

enum For {
    Turn(Step),
    Command(Ticket),
    Write(Write),
}

/// A turn's first step, which waits for its level.
struct Step {
    ask: Ticket,
    turn_id: String,
    session_level: Option<String>,
    floor: Option<Level>,
    cap: Option<Level>,
}

type Choice = (Option<Level>, Chooser, String);

fn left_alone(reason: impl Into<String>) -> Choice {
    (None, Chooser::Session, reason.into())
}

impl Mod for Effort {
    fn commands(&self) -> Vec<Command> {
        vec![Command { name: "effort-rate", description: "Rate a prompt without running it", hint: "<prompt>" }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match (event.command("effort-rate"), event) {
            (Some((prompt, ask)), _) => {
                out.hold(ask, RATING_PATIENCE + SECOND);
                self.rate_only(prompt, For::Command(ask), world, out);
            }
            (_, Event::SessionEnded) => *self = Self { ratings: std::mem::take(&mut self.ratings), ..Self::default() },
            (_, Event::Restored(memory)) => self.kept = memory.effort.clone(),
            (_, Event::Host(HostEvent::Step { turn_id, agent_id: None, effort, cap, .. }, Some(ask))) => {
                let cap = cap.as_deref().and_then(|word| word.parse().ok());
                let step =
                    Step { ask: *ask, turn_id: turn_id.clone(), session_level: effort.clone(), floor: None, cap };
                self.first_step(step, world, out);
            }
            (_, Event::Host(HostEvent::StepDone { agent_id: None, usage: Some(usage), .. }, _)) => {
                self.watch_cache(usage, world, out);
                if let Some(since) = self.unconfirmed_since.take() {
                    let ticket = out.ticket();
                    out.effect(Effect::ReadSentEffort(ticket, since));
                    self.confirming = Some((ticket, world.prompt_id()));
                }
            }
            (_, Event::Sent(ticket, sent)) => self.confirm(*ticket, sent, world, out),
            (_, Event::Signal(Signal::Decided(ticket, result))) => self.rated(*ticket, result, world, out),
            (_, Event::Signal(Signal::NextStep { raise })) => {
                let judged = self.last_sent.as_deref().and_then(|sent| sent.parse::<Level>().ok());
                self.next_step_floor = judged
                    .map(|level| if *raise { level.up().min(world.config.effort.ceiling).max(level) } else { level });
            }
            (_, Event::Write(write)) => self.write(write, world, out),
            _ => {}
        }
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        let chosen = self.current.as_ref().and_then(|entry| Some((entry.level?, entry.chosen_by)));
        surfaces.status = chosen.map(|(level, chooser)| format!("effort {level} ({})", chooser.name()));
    }

    fn publish(&self, live: &mut Live) {
        (live.pins.next, live.pins.session) = (self.kept.next_pin, self.kept.session_pin);
    }

    fn remember(&self, memory: &mut Memory) {
        memory.effort = self.kept.clone();
    }
}

impl Effort {
    fn write(&mut self, write: &Write, world: &World, out: &mut Out) {
        let (pin, level) = match &write.action {
            Action::Rate { text } => return self.rate_only(text, For::Write(write.clone()), world, out),
            Action::Pin { scope: PinScope::Next, level } => (&mut self.kept.next_pin, *level),
            Action::Pin { scope: PinScope::Session, level } => (&mut self.kept.session_pin, *level),
            _ => return,
        };
        *pin = level;
        out.reply(
            world,
            write,
            Reply::noted(level.map_or_else(|| "unpinned".to_owned(), |level| format!("pinned {level}"))),
        );
    }

    fn first_step(&mut self, mut step: Step, world: &World, out: &mut Out) {
        let Some(turn) = world.turn.as_ref().filter(|turn| turn.id == step.turn_id) else { return };
        step.floor = self.next_step_floor.take().filter(|_| turn.source == Source::NextStep);
        out.hold(step.ask, RATING_PATIENCE + SECOND / 2);
        match self.without_a_model(turn.source, turn.text.trim(), &step, world) {
            Some(choice) => self.apply(&step, choice, world, out),
            None => {
                drop(self.ratings.insert(
                    out.decide(rubric::query(&turn.text, &world.config.effort), RATING_PATIENCE),
                    For::Turn(step),
                ))
            }
        }
    }

    /// The choice, unless it takes a rating by the decision model.
    fn without_a_model(&mut self, source: Source, prompt: &str, step: &Step, world: &World) -> Option<Choice> {
        let config = &world.config.effort;
        let is_persons = source.is_persons();
        let pin = self.kept.next_pin.take_if(|_| is_persons).map(|level| (level, "pinned for this turn"));
        let is_command = prompt.starts_with("<command-")
            || prompt.strip_prefix('/').is_some_and(|rest| !super::split_word(rest).0.contains('/'));
        Some(
            match (
                pin.or(self.kept.session_pin.map(|level| (level, "pinned for the session"))),
                self.kept.conversation.level,
            ) {
                _ if step.session_level.is_none() => left_alone("this model takes no effort"),
                _ if source == Source::Resume => match self.current.as_ref().and_then(|entry| entry.level) {
                    Some(level) => (Some(level), Chooser::FollowUp, "a resume keeps its turn's level".to_owned()),
                    None => left_alone("a resume keeps its turn's level"),
                },
                (Some((level, reason)), _) => (Some(level), Chooser::Pin, reason.to_owned()),
                _ if !config.enabled => left_alone("auto effort is off"),
                _ if let Some(setting) = world.launch.own_effort => left_alone(format!("you set it with {setting}")),
                _ if !is_persons => left_alone("not a prompt of yours"),
                _ if prompt.is_empty() || is_command => left_alone("commands are not rated"),
                _ if let Some(risk) = world.cache_risk() => left_alone(risk),
                (_, Some(level)) if policy::is_follow_up(prompt) => {
                    (Some(config.bound(level)), Chooser::FollowUp, "keeps the last level".to_owned())
                }
                _ if policy::is_follow_up(prompt) => left_alone("a follow-up with no level to keep"),
                _ if rates_locally(world) => {
                    let rating = self.kept.conversation.next(rate_locally(prompt, world));
                    (Some(config.bound(rating.effort)), Chooser::LocalRating, rating.explained())
                }
                _ => left_alone(world.decision_block()?),
            },
        )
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
                (Some(level), Chooser::Rating, words)
            }
            Err(cause) => {
                if !std::mem::replace(&mut self.told_of_failure, true) {
                    out.tell(&format!("no rating, so the session's effort stands: {cause}"));
                }
                left_alone(format!("no rating: {cause}"))
            }
        };
        self.apply(&step, choice, world, out);
    }

    fn apply(&mut self, step: &Step, (mut level, mut chosen_by, mut reason): Choice, world: &World, out: &mut Out) {
        out.release(step.ask);
        // The person may have interrupted the turn while it was being rated.
        let Some(turn) = world.turn.as_ref().filter(|turn| turn.id == step.turn_id) else { return };
        let own = step.session_level.as_deref().and_then(|word| word.parse::<Level>().ok());
        let may_raise = chosen_by != Chooser::Pin
            && world.launch.own_effort.is_none()
            && world.config.effort.enabled
            && world.cache_risk().is_none();
        if may_raise && own.is_some() && step.floor > level.or(own) {
            (level, chosen_by, reason) =
                (step.floor, Chooser::NextStep, "no lower than the turn that it goes on from".to_owned());
        }
        match level {
            Some(level) if turn.source.is_persons() && chosen_by != Chooser::LocalRating => {
                self.kept.conversation.set(level)
            }
            None if turn.source.is_persons() => self.kept.conversation = Conversation::default(),
            _ => {}
        }
        let asked = level.filter(|level| step.cap.is_some_and(|cap| *level > cap));
        if let (Some(asked), Some(cap)) = (asked, step.cap) {
            level = Some(cap);
            reason = format!("{reason}; maxEffortLevel caps {asked} at {cap}");
        }
        self.unconfirmed_since = level.map(|_| world.now);
        self.confirming = None;
        let sent = level.map(|level| level.name().to_owned()).or(step.session_level.clone());
        let changed =
            std::mem::replace(&mut self.last_sent, sent).is_some_and(|before| Some(&before) != self.last_sent.as_ref());
        let model = level.and_then(|level| world.config.models.of(Provider::Claude, level)).map(str::to_owned);
        // Another model has another cache, so a miss would say nothing about effort.
        let is_same_model = model.is_none() && self.current.as_ref().is_none_or(|entry| entry.model.is_none());
        self.expected_cache = world.cached_tokens().filter(|_| changed && is_same_model);
        out.answer(step.ask, |answer| (answer.effort, answer.model) = (level, model.clone()));
        let entry = EffortEntry {
            level,
            chosen_by,
            reason,
            session_level: step.session_level.clone(),
            changed,
            asked,
            provider: None,
            model,
        };
        out.log(world, None, Payload::Effort(entry.clone()));
        self.current = Some(entry);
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
        let config = &world.config.effort;
        if prompt.trim().is_empty() {
            report(asker, Err("there is no prompt to rate".to_owned()), world, out);
        } else if rates_locally(world) {
            let rating = rate_locally(prompt, world);
            report(asker, Ok(format!("rated {} ({})", rating.effort, rating.explained())), world, out);
        } else {
            self.ratings.insert(out.decide(rubric::query(prompt, config), RATING_PATIENCE), asker);
        }
    }
}

fn rates_locally(world: &World) -> bool {
    world.config.effort.rater == Rater::Local || (world.is_auto && world.decision_block().is_some())
}

fn rate_locally(prompt: &str, world: &World) -> policy::Rating {
    policy::rate(prompt, world.cwd.as_ref()).within(world.config.effort.floor, world.config.effort.ceiling)
}

fn report(asker: For, rating: Result<String, String>, world: &World, out: &mut Out) {
    match asker {
        For::Command(ask) => {
            out.say(ask, &rating.unwrap_or_else(|cause| format!("No rating: {cause}")));
            out.release(ask);
        }
        For::Write(write) => out.reply(world, &write, rating.map_or_else(Reply::failed, Reply::noted)),
        For::Turn(_) => {}
    }
}
