//! The supervisor: after a turn that did real work, a fork of the conversation says whether the goal was met.
//!
//! It never starts a turn by itself. A next step is sent only when the person takes it.

#[cfg(test)]
mod tests;
pub mod verdict;

use std::collections::HashMap;

use super::{Effect, Event, Memory, Mod, Out, Purse, Signal, World};
use crate::api::log::{Payload, Solved, Source, StepEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, Offer, Write};
use crate::companion::bridge::protocol::{
    CallResult, Command, EndReason, HostCall, HostEvent, Part, Surfaces, Ticket, TurnId,
};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::level::Level;
use crate::sys::text::format;

const NAME: &str = "supervisor";
const MEMORY_KEY: &str = "offer";
const PATIENCE: Millis = 120 * SECOND;
/// This many calls are real work even if none changed anything.
const MANY_CALLS: u32 = 8;

#[derive(Default)]
pub struct Supervisor {
    work: Work,
    /// The last turn that ended, and whether it is still to be considered.
    ended: Option<(Case, bool)>,
    checking: Option<(Ticket, Millis, Case)>,
    queued: Option<Case>,
    offer: Option<Offer>,
    unsolved_in_a_row: u32,
    steps: HashMap<Ticket, Write>,
}

#[derive(Clone, Copy, Default)]
struct Work {
    calls: u32,
    changed_something: bool,
}

#[derive(Clone)]
struct Case {
    turn_id: TurnId,
    prompt_id: Option<String>,
    answer: String,
    /// Why it does not qualify, if it does not.
    exempt: Option<&'static str>,
}

/// What the supervisor's command takes besides `on` and `off`.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
enum Words {
    #[strum(serialize = "now")]
    Now,
    #[strum(serialize = "now anyway")]
    NowAnyway,
}

/// A button of the band. Its key names the offer, so that a late press cannot reach the next one.
enum Button {
    Hide { offer: u64 },
    Send { offer: u64, step: usize },
}

impl Button {
    fn key(&self) -> String {
        match self {
            Self::Hide { offer } => format!("verdict:{offer}:hide"),
            Self::Send { offer, step } => format!("verdict:{offer}:{step}"),
        }
    }

    fn from_key(key: &str) -> Option<Self> {
        let (offer, rest) = key.strip_prefix("verdict:")?.split_once(':')?;
        let offer = offer.parse().ok()?;
        Some(rest.parse().map_or(Self::Hide { offer }, |step| Self::Send { offer, step }))
    }
}

impl Mod for Supervisor {
    fn commands(&self) -> Vec<Command> {
        vec![Command {
            name: NAME,
            description: "Check whether a turn really met its goal",
            hint: "[on | off | now [anyway]]",
        }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            _ if let Some((args, ask)) = event.command(NAME)
                && let Ok(words) = args.parse::<Words>() =>
            {
                let reply = self.check_now(words == Words::NowAnyway, world, out);
                ask.say(&reply.note.unwrap_or_default());
            }
            Event::SessionEnded => *self = Self::default(),
            Event::Restored(memory) => self.offer = memory.recall(MEMORY_KEY, world, out),
            Event::Host(HostEvent::TurnStarted { .. }) => {
                self.offer = None;
                if world.turn.as_ref().is_some_and(|turn| turn.source == Source::Resume) {
                    // The two turns are one piece of work, and are judged together.
                    if let Some((_, due)) = &mut self.ended {
                        *due = false;
                    }
                } else {
                    self.consider(world, out);
                    self.work = Work::default();
                }
            }
            Event::Host(HostEvent::ToolDone { agent_id: None, tool, read_only, denied, error, .. }) => {
                self.work.calls += 1;
                self.work.changed_something |=
                    !(*read_only || *denied || only_reads(tool) || error.as_deref().is_some_and(is_refusal));
            }
            Event::Host(HostEvent::TurnEnded { turn_id, agent_id: None, reason, answer, .. }) => {
                let exempt = match self.work {
                    _ if *reason != EndReason::Answer => Some("the turn did not finish normally"),
                    Work { changed_something: false, calls: ..MANY_CALLS } => Some("the turn changed nothing"),
                    _ => None,
                };
                self.ended = Some((
                    Case { turn_id: turn_id.clone(), prompt_id: world.prompt_id(), answer: answer.clone(), exempt },
                    true,
                ));
            }
            Event::Signal(Signal::Settled) => self.consider(world, out),
            Event::Host(HostEvent::Control { key, .. }) => self.pressed(key, world, out),
            Event::Write(write) => self.write(write, world, out),
            Event::Timer(ticket) => {
                self.done(*ticket, &CallResult::failed("the fork did not answer in time"), world, out)
            }
            Event::Done(ticket, result) => self.done(*ticket, result, world, out),
            _ => {}
        }
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        let Some(Offer { id, verdict, .. }) = &self.offer else { return };
        let color = ["green", "yellow", "red"][verdict.solved as usize];
        let title = Part::Text {
            text: format!("{} {}:", verdict.solved.mark(), verdict.solved.words()),
            color: Some(color),
            dim: false,
        };
        let hide = Part::Button { key: Button::Hide { offer: *id }.key(), label: "Hide".to_owned() };
        surfaces.band.push(vec![title, Part::plain(&verdict.goal), hide]);
        if !verdict.is_clean() {
            surfaces.band.extend(
                verdict.findings().map(|(kind, text)| vec![Part::dim(format!("  {kind}:")), Part::plain(text)]),
            );
            let step = |(index, text)| {
                vec![
                    Part::plain(" "),
                    Part::Button { key: Button::Send { offer: *id, step: index }.key(), label: "Send".to_owned() },
                    Part::plain(text),
                ]
            };
            surfaces.band.extend(verdict.next.iter().enumerate().map(step));
            surfaces.band.extend(verdict.usage.map(|usage| vec![Part::dim(format!("  {}", format::usage(&usage)))]));
        }
    }

    fn publish(&self, live: &mut Live) {
        live.offer = self.offer.clone();
        live.checking = self.checking.is_some();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(MEMORY_KEY, &self.offer);
    }
}

/// Older versions do not mark these as read-only themselves.
fn only_reads(tool: &str) -> bool {
    matches!(tool, "Read" | "Grep" | "Glob" | "WebFetch" | "WebSearch" | "ToolSearch" | "TodoWrite" | "AskUserQuestion")
}

fn is_refusal(error: &str) -> bool {
    ["Permission to use", "doesn't want to proceed", "requested permissions", "permission denied by"]
        .iter()
        .any(|words| error.contains(words))
}

impl Supervisor {
    fn consider(&mut self, world: &World, out: &mut Out) {
        let Some((case, due @ true)) = &mut self.ended else { return };
        *due = false;
        let case = case.clone();
        if world.config.supervisor.enabled && world.may_run_unasked() {
            match case.exempt {
                Some(reason) => skip(&case, reason, world, out),
                None if self.checking.is_none() => self.check_unasked(case, world, out),
                None => {
                    if let Some(older) = self.queued.replace(case) {
                        skip(&older, "a newer turn ended before its check", world, out);
                    }
                }
            }
        }
    }

    fn check_unasked(&mut self, case: Case, world: &World, out: &mut Out) {
        if world.cache_is_cold() {
            return skip(&case, "the prompt cache has gone cold", world, out);
        }
        match out.spend(world, NAME, fork(&case.answer, world)) {
            Ok(ticket) => self.await_verdict(ticket, case, world, out),
            Err(cause) => skip(&case, &cause, world, out),
        }
    }

    fn await_verdict(&mut self, ticket: Ticket, case: Case, world: &World, out: &mut Out) {
        out.effect(Effect::Timer(ticket, PATIENCE));
        self.checking = Some((ticket, world.now, case));
    }

    fn check_now(&mut self, over_budget: bool, world: &World, out: &mut Out) -> Reply {
        match &mut self.ended {
            _ if self.checking.is_some() => Reply::noted("A check is already running."),
            _ if world.running_turn().is_some() => Reply::failed("A turn is running; ask again when it has ended."),
            None => Reply::failed("No turn has ended yet."),
            Some((case, due)) => {
                let call = fork(&case.answer, world);
                if !over_budget && let Some(cause) = out.purse.shortfall(&out.purse.quote(NAME, &call, world), world) {
                    return Reply::failed(format!(
                        "Not checked: {cause}. `/supervisor now anyway` checks all the same."
                    ));
                }
                *due = false;
                let case = case.clone();
                let ticket = out.spend_regardless(world, NAME, call);
                self.await_verdict(ticket, case, world, out);
                Reply::noted("Checking the last turn.")
            }
        }
    }

    fn done(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        if let Some(write) = self.steps.remove(&ticket) {
            let reply =
                if let CallResult::Failed { cause, .. } = result { Reply::failed(cause) } else { Reply::ACCEPTED };
            out.reply(world, &write, reply);
        }
        let Some((_, began, case)) = self.checking.take_if(|(checking, ..)| *checking == ticket) else { return };
        let (reply, usage) =
            if let CallResult::Text { text, usage, .. } = result { (Some(text), Some(*usage)) } else { (None, None) };
        let cost_usd = out.take_cost();
        let payload = match reply.map(|reply| verdict::read(reply)) {
            Some(Some(mut verdict)) => {
                verdict.usage = usage;
                verdict.cost_usd = cost_usd;
                verdict.latency_ms = world.now - began;
                verdict.stale = world.turn.as_ref().is_none_or(|turn| turn.id != case.turn_id);
                self.unsolved_in_a_row = if verdict.solved == Solved::Yes { 0 } else { self.unsolved_in_a_row + 1 };
                if !verdict.stale {
                    self.offer = Some(Offer {
                        id: ticket.number(),
                        prompt_id: case.prompt_id.clone(),
                        since: world.now,
                        verdict: verdict.clone(),
                    });
                }
                Payload::Verdict(verdict.masked())
            }
            Some(None) => {
                Payload::Failure(StepEntry { cost_usd, ..StepEntry::new(NAME, "the fork's reply holds no verdict") })
            }
            None => Payload::Failure(StepEntry { cost_usd, ..StepEntry::new(NAME, result.cause()) }),
        };
        out.log_under(world, case.prompt_id, None, payload);
        if let Some(next) = self.queued.take() {
            self.check_unasked(next, world, out);
        }
    }

    fn pressed(&mut self, key: &str, world: &World, out: &mut Out) {
        let (offer, action) = match Button::from_key(key) {
            Some(Button::Hide { offer }) => (offer, Action::Dismiss { offer }),
            Some(Button::Send { offer, step }) => (offer, Action::TakeStep { offer, step }),
            None => return,
        };
        let is_ready = |shown: &Offer| shown.id == offer && world.now - shown.since >= Offer::GUARD;
        if !self.offer.as_ref().is_some_and(is_ready) {
            return;
        }
        self.write(&Write { id: format!("band-{}", out.ticket()), session_id: None, action }, world, out);
    }

    fn write(&mut self, write: &Write, world: &World, out: &mut Out) {
        let reply = match write.action {
            Action::Check { over_budget } => self.check_now(over_budget, world, out),
            Action::Dismiss { offer } => {
                self.offer.take_if(|shown| shown.id == offer);
                Reply::ACCEPTED
            }
            Action::TakeStep { offer, step } => {
                match self.offer.take_if(|shown| shown.id == offer && step < shown.verdict.next.len()) {
                    Some(offer) => {
                        out.signal(Signal::NextStep { raise: self.unsolved_in_a_row >= 2 });
                        self.steps.insert(
                            out.submit(Some(&write.id), &offer.verdict.next[step], Source::NextStep, false),
                            write.clone(),
                        );
                        return;
                    }
                    None => Reply::failed("that step is no longer on offer"),
                }
            }
            _ => return,
        };
        out.reply(world, write, reply);
    }
}

fn fork(answer: &str, world: &World) -> HostCall {
    HostCall::Fork { prompt: verdict::prompt(answer), effort: world.cheap_fork().then_some(Level::Low) }
}

/// What a check would cost now, if the budget has no room for it.
pub fn check_over_budget(world: &World, purse: &Purse) -> Option<f64> {
    let quote = purse.quote(NAME, &fork("", world), world);
    purse.shortfall(&quote, world).map(|_| quote.dollars)
}

fn skip(case: &Case, reason: &str, world: &World, out: &mut Out) {
    out.log_under(world, case.prompt_id.clone(), None, Payload::Skip(StepEntry::new(NAME, reason)));
}
