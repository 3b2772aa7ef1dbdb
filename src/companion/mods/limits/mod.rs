//! Limits on what a session and each agent may spend, on a subscription's windows, and on how many agents run at once.
//!
//! Spending is checked before each request, so those that are in flight finish.

mod quota;
mod spend;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use self::quota::{Pass, Quota};
use self::spend::Spend;
use crate::api::log::{HoldCause, Payload, StepEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live};
use crate::api::store::{Choices, SetLimits};
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::Ticket;
use crate::companion::bridge::protocol::{
    CallId, CallResult, ClearanceAnswer, ClearanceRequest, Command, CommandAnswer, HostEvent, Part, SpawningAnswer,
    Surfaces, Urgency,
};
use crate::companion::framework::command_words::split_word;
use crate::companion::framework::costs::{Costs, Loop};
use crate::companion::framework::held_steps::{HeldSteps, keep_waiting};
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, World};
use crate::sys::config::{self, Limit, Setting};
use crate::sys::text::format;

const NAME: &str = "limits";
/// Claude Code lets no plugin set the exit code of `claude -p`, so scripts test for these words. They never change.
const STOPPED: &str = "Stopped before the work was done";
const USAGE: &str = "Use /limit session_usd 5, agent_usd 1, agents 4, five_hour_percent 80 or seven_day_percent 90. \
    `off` lifts one, and a last word `all` saves it for all sessions. /limit pass goes past a limit in percent.";
const PASS_BUTTON: &str = "limit:pass";
const NO_READING: &str = "the limit in percent cannot apply: Claude Code reports no subscription for this session";

#[derive(Default)]
pub struct Limits {
    kept: Kept,
    spend: Spend,
    quota: Quota,
    /// Why no loop may send a request, as of the last event.
    at_quota: Option<String>,
    /// A limit is being written to the config.
    saving: Option<Ticket>,
    /// A spending limit was set as of the last event, so no step has gone uncounted since.
    has_counted: bool,
    held: HeldSteps,
    /// Steps that wait only until the spend is known.
    early: Vec<Hold<ClearanceAnswer>>,
    /// The calls whose agents were admitted and have not started yet.
    admitted: Vec<CallId>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Kept {
    limits: SetLimits,
    /// What has been said already.
    told: BTreeSet<String>,
    /// Only in the memory, for a session that saves no transcript.
    costs: Costs,
    #[serde(default)]
    passes: Vec<Pass>,
}

impl Mod for Limits {
    fn commands(&self) -> Vec<Command> {
        let hint = "[session_usd | agent_usd | agents | five_hour_percent | seven_day_percent] [number | off] | pass";
        vec![Command { name: "limit", description: "See or set this session's limits", hint }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        if let Some((args, ask)) = event.command("limit") {
            self.command(args, ask, world, out);
        }
        self.quota.on(event, world, out);
        match event {
            Event::Restored(memory) => {
                self.kept = memory.recall(NAME, world, out);
                self.spend.costs = std::mem::take(&mut self.kept.costs);
            }
            Event::Chosen(choices) => self.take_choice(choices.limits, world, out),
            Event::SessionStarted => self.follow_config(world),
            Event::SessionEnded => {
                self.held.release(|_, _| true, world, out);
                *self = Self { quota: std::mem::take(&mut self.quota), ..Self::default() };
            }
            Event::Configured => self.follow_config(world),
            Event::Timer(ticket) => self.spend.give_up_on(*ticket, world, out),
            Event::Written(Action::Limit { .. } | Action::PassLimit) | Event::Windows(_) => {}
            Event::Asked(Hook::Command(..)) => {}
            Event::Done(ticket, CallResult::Failed { cause, .. }) if self.saving == Some(*ticket) => {
                out.warn(world, &format!("the limit holds for this session only: {cause}"));
            }
            Event::Host(HostEvent::Control { key, .. }) if key == PASS_BUTTON => {
                drop(self.pass_by_hand("band", world, out))
            }
            Event::Costs(ticket, costs) => self.spend.take_reading(*ticket, costs),
            Event::Asked(Hook::Clearance(step, ask)) if self.checks_steps() => self.clear(step, ask, world, out),
            Event::Asked(Hook::Spawning(spawning, ask)) => self.admit(&spawning.call_id, ask, world, out),
            Event::Host(event) => self.observe(event, world, out),
            _ => return,
        }
        let counts = self.is_counting() && !world.session_id.is_empty();
        if counts && !self.has_counted {
            self.spend.catch_up(out);
        }
        self.has_counted = counts;
        self.settle(world, out);
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        if self.checks_steps() {
            surfaces.hold_steps(true);
        }
        let Some(reason) = self.held.reasons().next() else { return };
        if self.at_quota.is_none() {
            return surfaces.offer_status(Urgency::AtLimit, format!("‖ paused: {reason} · /limit raises it"));
        }
        surfaces.offer_status(Urgency::AtLimit, format!("‖ paused: {reason}"));
        surfaces.band.push(vec![
            Part::plain("Go past your limit in this session?"),
            Part::Button { key: PASS_BUTTON.to_owned(), label: "Go on".to_owned() },
            Part::dim("or /limit pass. Otherwise the work waits for the reset."),
        ]);
    }

    fn publish(&self, live: &mut Live) {
        live.limits = self.kept.limits.in_force;
        live.windows = self.quota.windows.clone();
        live.at_limit.clone_from(&self.at_quota);
    }

    fn keep_choices(&self, choices: &mut Choices) {
        choices.limits = Some(self.kept.limits).filter(|limits| limits.in_force != limits.configured);
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &Kept { costs: self.spend.costs.clone(), ..self.kept.clone() });
    }
}

impl Limits {
    fn is_counting(&self) -> bool {
        self.kept.limits.in_force.session_usd.is_some() || self.kept.limits.in_force.agent_usd.is_some()
    }

    fn has_percent_limit(&self) -> bool {
        Limit::ALL.into_iter().any(|name| name.is_percent() && self.kept.limits.in_force.get(name).is_some())
    }

    fn checks_steps(&self) -> bool {
        self.is_counting() || self.has_percent_limit()
    }

    fn follow_config(&mut self, world: &World) {
        let before = self.kept.limits.in_force;
        for name in Limit::ALL {
            let written = world.config.limits.get(name);
            if written != self.kept.limits.configured.get(name) {
                self.kept.limits.in_force.set(name, written);
            }
        }
        self.kept.limits.configured = world.config.limits;
        if world.config_has_mistake {
            self.kept.limits.in_force = self.kept.limits.in_force.tighter(&before);
        }
    }

    fn take_choice(&mut self, chosen: Option<SetLimits>, world: &World, out: &mut Out) {
        let before = self.kept.limits.in_force;
        self.kept.limits = chosen.unwrap_or_default();
        self.follow_config(world);
        let now = self.kept.limits.in_force;
        for name in Limit::ALL.into_iter().filter(|name| now.get(*name) != before.get(*name)) {
            out.tell(&format!("{} is {}, as you set it for this session.", name.title(), name.amount(now.get(name))));
        }
    }

    pub(super) fn holds(&self, whose: &Loop) -> bool {
        self.held.has(whose)
    }

    pub(super) fn set(&mut self, name: Limit, value: Option<f64>, all_sessions: Option<bool>, out: &mut Out) -> Reply {
        if let Some(Err(cause)) = value.map(|value| name.check(value)) {
            return Reply::failed(cause);
        }
        // All sessions draw on one window, so a limit on it is of no use to one alone.
        let configured = self.kept.limits.configured.get(name);
        let is_tighter = value.is_some_and(|value| configured.is_none_or(|configured| value <= configured));
        let is_for_all = all_sessions.unwrap_or(name.is_percent() && is_tighter);
        self.kept.limits.in_force.set(name, value);
        let mut note = format!("{} is now {}", name.title(), name.amount(value));
        if is_for_all {
            let ticket = out.ticket();
            out.effect(Effect::Save(ticket, Setting::Limit(name, value)));
            self.saving = Some(ticket);
            note += ", for all sessions";
        } else if name.is_percent() && value != configured {
            note += &format!(" in this session; in the others it is {}", name.amount(configured));
        }
        if name.is_percent() {
            self.kept.passes.clear();
        }
        Reply::noted(note)
    }

    pub(super) fn pass(&mut self, world: &World) -> Reply {
        if self.at_quota.is_none() {
            return Reply::failed("no limit in percent holds this session");
        }
        self.kept.passes = self.quota.passes(self.kept.limits.in_force, world.now);
        Reply::noted("This session goes past the limit until the window resets")
    }

    fn pass_by_hand(&mut self, origin: &str, world: &World, out: &mut Out) -> String {
        let reply = self.pass(world);
        let note = reply.note.clone().unwrap_or_default();
        let write = out.own_write(origin, Action::PassLimit);
        out.reply(world, &write, reply);
        note
    }

    fn command(&mut self, args: &str, ask: &Ask<CommandAnswer>, world: &World, out: &mut Out) {
        if args == "pass" {
            return ask.say(&self.pass_by_hand("command", world, out));
        }
        let (word, rest) = split_word(args);
        let Ok(name) = word.parse::<Limit>() else {
            let line =
                |name: Limit| format!("{} is {}.", name.title(), name.amount(self.kept.limits.in_force.get(name)));
            return ask.say(&format!("{}\n{USAGE}", Limit::ALL.map(line).join("\n")));
        };
        let (amount, all_sessions) = rest.strip_suffix(" all").map_or((rest, None), |amount| (amount, Some(true)));
        let value = match name.read(amount) {
            Ok(value) => value,
            Err(cause) => return ask.say(&cause),
        };
        let reply = self.set(name, value, all_sessions, out);
        ask.say(reply.note.as_deref().unwrap_or_default());
        let write = out.own_write("command", Action::Limit { name, value, all_sessions });
        out.reply(world, &write, reply);
    }

    fn observe(&mut self, event: &HostEvent, world: &World, out: &mut Out) {
        match event {
            HostEvent::Step(step) => self.spend.loop_begins(&step.agent_id, &step.model),
            HostEvent::StepDone { agent_id, usage, .. } => {
                self.spend.hear_step(agent_id, *usage, &world.prices);
                if self.is_counting() {
                    self.spend.step_ended(agent_id, *usage, &world.prices, out);
                }
            }
            HostEvent::TurnEnded { agent_id, .. } => self.held.release(|whose, _| whose == agent_id, world, out),
            // The agents of a workflow share a call.
            HostEvent::AgentStarted { call_id, .. } | HostEvent::AgentNotStarted { call_id } => {
                if let Some(place) = self.admitted.iter().position(|admitted| admitted == call_id) {
                    self.admitted.remove(place);
                }
            }
            HostEvent::ToolDone { call_id, .. } => self.admitted.retain(|admitted| admitted != call_id),
            _ => {}
        }
    }

    fn clear(&mut self, step: &ClearanceRequest, ask: &Ask<ClearanceAnswer>, world: &World, out: &mut Out) {
        // It ends by itself, so it holds a run without a person too.
        if let Some(reason) = self.quota.reached(self.kept.limits.in_force, &self.kept.passes, world) {
            return self.held.hold(&step.agent_id, ask, HoldCause::Limit, reason, world, out);
        }
        if !self.is_counting() {
            return;
        }
        if !self.spend.is_known() {
            return self.early.push(keep_waiting(ask));
        }
        match reached(&self.kept.limits.in_force, &self.spend.costs, &step.agent_id, world) {
            Some(reason) if world.is_attended() => {
                self.held.hold(&step.agent_id, ask, HoldCause::Limit, reason, world, out);
            }
            Some(reason) => {
                let text = format!("{STOPPED}: {reason}. Raise it under [limits] in the config of claude-mods-tui.");
                out.warn(world, &text);
                ask.answer(|answer| answer.stop = Some(text));
            }
            None => {
                self.spend.step_begins(&step.agent_id, &step.model);
                if world.prices.of(&step.model).is_none() && !self.kept.told.contains(&step.model) {
                    self.kept.told.insert(step.model.clone());
                    out.warn(
                        world,
                        &format!("{} has no price, so no limit counts it; give it one under [prices]", step.model),
                    );
                }
            }
        }
    }

    fn admit(&mut self, call_id: &CallId, ask: &Ask<SpawningAnswer>, world: &World, out: &mut Out) {
        let running = world.roster.ids().len() + self.admitted.len();
        let reason = match self.kept.limits.in_force.agents {
            Some(0) => "The user's limit allows no subagents in this session. Do this work yourself.".to_owned(),
            Some(most) if running >= most as usize => format!(
                "The user's limit is {} at once, and that many are running. Wait until one has finished and start this \
                 one again, or do the work yourself.",
                format::count(most as usize, "agent"),
            ),
            _ => return self.admitted.push(call_id.clone()),
        };
        let refusal = format!("a new agent was refused, with {running} running");
        out.log(world, None, Payload::Failure(StepEntry::new(NAME, &refusal)));
        ask.answer(|answer| answer.deny = Some(reason));
    }

    /// Lets go of what may go on, and warns of what is near its limit.
    fn settle(&mut self, world: &World, out: &mut Out) {
        let limits = self.kept.limits.in_force;
        self.at_quota = self.quota.reached(limits, &self.kept.passes, world);
        if !world.session_id.is_empty() {
            self.quota.settle(limits, world, out);
        }
        if self.quota.is_unmetered && self.has_percent_limit() && self.kept.told.insert(NO_READING.to_owned()) {
            out.warn(world, NO_READING);
        }
        let costs = &self.spend.costs;
        let cause = |whose: &Loop| self.at_quota.clone().or_else(|| reached(&limits, costs, whose, world));
        let has_changed = |whose: &Loop, reason: &str| cause(whose).as_deref() != Some(reason);
        self.held.release(has_changed, world, out);
        if self.spend.is_known() {
            self.early.clear();
        }
        self.warn_once("session", "the session", costs.total(), limits.session_usd, world, out);
        for id in world.roster.ids() {
            let spent = self.spend.costs.of(&Some(id.clone()));
            self.warn_once(id, &world.roster.name_of(id), spent, limits.agent_usd, world, out);
        }
    }

    fn warn_once(&mut self, key: &str, who: &str, spent: f64, limit: Option<f64>, world: &World, out: &mut Out) {
        let Some(limit) = limit.filter(|limit| *limit > 0.0 && spent >= limit * config::Limits::WARNING_SHARE) else {
            return;
        };
        if self.kept.told.insert(format!("{key} {limit}")) {
            let spent = format::dollars(spent);
            out.warn(world, &format!("{who} has passed 80% of its limit: {spent} of {}", format::exact_dollars(limit)));
        }
    }
}

/// Why this loop may send no further request, if it may not.
fn reached(limits: &config::Limits, costs: &Costs, whose: &Loop, world: &World) -> Option<String> {
    if let Some(limit) = limits.session_usd
        && costs.total() >= limit
    {
        return Some(format!("the session has reached its limit of {}", format::exact_dollars(limit)));
    }
    let id = whose.as_ref()?;
    let limit = limits.agent_usd.filter(|limit| costs.of(whose) >= *limit)?;
    Some(format!("{} has reached its limit of {}", world.roster.name_of(id), format::exact_dollars(limit)))
}
