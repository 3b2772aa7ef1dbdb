//! The supervisor: after a turn that did real work, a fork of the conversation says whether the goal was met.
//!
//! It never starts a turn by itself. A next step is sent only when the person takes it.

mod band;
mod piece;
#[cfg(test)]
mod tests;
pub mod verdict;

use self::band::Button;
use self::piece::{Case, Piece};
use crate::api::log::{NotedFinding, Payload, Solved, StepEntry, WrongEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, Offer, Write};
use crate::companion::bridge::protocol::{CallResult, Command, HostCall, HostEvent, Surfaces, Ticket};
use crate::companion::framework::{Budget, Effect, Event, Memory, Mod, Out, Replying, Signal, World};
use crate::session::evidence::Finding;
use crate::sys::clock::{Millis, SECOND};
use crate::sys::level::Level;
use crate::sys::text::loggable;

const NAME: &str = "supervisor";
const MEMORY_KEY: &str = "offer";
const PATIENCE: Millis = 120 * SECOND;

/// An agent's report starts a turn within this time of its end, if it starts one.
const REPORT_PATIENCE: Millis = 3 * SECOND;

#[derive(Default)]
pub struct Supervisor {
    piece: Piece,
    /// The timer that stands in for the report of the last agent.
    awaiting_report: Option<Ticket>,
    checking: Option<Checking>,
    queued: Option<Case>,
    offer: Option<Offer>,
    unsolved_in_a_row: u32,
    is_verifying: bool,
    /// What the project's check gave after the last turn, in words.
    verified: Option<String>,
}

struct Checking {
    /// Of the reading of the findings, and then of the fork.
    ticket: Ticket,
    began: Millis,
    case: Case,
    /// The person has asked for it, and has allowed it to pass the budget if it must.
    is_by_hand: bool,
    has_asked: bool,
    findings: Vec<Finding>,
}

/// What the supervisor's command takes besides `on` and `off`.
#[derive(Clone, Copy, PartialEq, strum::EnumString)]
enum Words {
    #[strum(serialize = "now")]
    Now,
    #[strum(serialize = "now anyway")]
    NowAnyway,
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
            Event::Host(HostEvent::TurnStarted { .. }) => self.turn_started(world, out),
            Event::Host(HostEvent::Control { key, .. }) => self.pressed(key, world, out),
            Event::Host(event) => {
                let had_agents = self.piece.has_running_agents();
                self.piece.hear(event, world);
                if had_agents && !self.piece.has_running_agents() && world.running_turn().is_none() {
                    self.awaiting_report = Some(out.timer(REPORT_PATIENCE));
                }
            }
            Event::Signal(Signal::Settled) if !self.piece.has_running_agents() && world.running_turn().is_none() => {
                self.consider(world, out)
            }
            Event::Timer(ticket) if self.awaiting_report == Some(*ticket) => self.consider(world, out),
            // A verdict of before must not say "Solved" above a failure.
            Event::Signal(Signal::Verified { has_failed: true, result, goes_on }) => {
                self.offer.take_if(|offer| offer.verdict.solved == Solved::Yes);
                self.go_on_after_check(result, *goes_on, world, out);
            }
            Event::Signal(Signal::Verifying) => self.is_verifying = true,
            Event::Signal(Signal::Verified { result, goes_on, .. }) => {
                self.go_on_after_check(result, *goes_on, world, out)
            }
            Event::Found(..) if self.is_verifying => {}
            Event::Found(ticket, findings) => self.ask_the_model(*ticket, findings, world, out),
            Event::Timer(ticket) => {
                self.done(*ticket, &CallResult::failed("the fork did not answer in time"), world, out)
            }
            Event::Done(ticket, result) => self.done(*ticket, result, world, out),
            _ => {}
        }
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        surfaces.band.extend(self.offer.iter().flat_map(band::rows));
    }

    fn publish(&self, live: &mut Live) {
        live.offer = self.offer.clone();
        live.checking = self.checking.is_some();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(MEMORY_KEY, &self.offer);
    }
}

impl Supervisor {
    fn turn_started(&mut self, world: &World, out: &mut Out) {
        self.awaiting_report = None;
        self.verified = None;
        if piece::goes_on(world) {
            return;
        }
        self.offer = None;
        self.consider(world, out);
        self.piece = self.piece.next();
    }

    fn consider(&mut self, world: &World, out: &mut Out) {
        let has_running_agents = self.piece.has_running_agents();
        let Some(case) = self.piece.take_due() else { return };
        if !world.config.supervisor.enabled || !world.may_run_unasked() {
            return;
        }
        if let Some(reason) = case.exempt {
            skip(&case, reason, world, out);
        } else if has_running_agents {
            skip(&case, "you went on while its agents still ran", world, out);
        } else if self.checking.is_none() {
            self.check_unasked(case, world, out);
        } else if let Some(older) = self.queued.replace(case) {
            skip(&older, "a newer turn ended before its check", world, out);
        }
    }

    fn check_unasked(&mut self, case: Case, world: &World, out: &mut Out) {
        if world.cache_is_cold() {
            skip(&case, "the prompt cache has gone cold", world, out);
        } else {
            self.begin(case, false, world, out);
        }
    }

    pub(super) fn check_now(&mut self, over_budget: bool, world: &World, out: &mut Out) -> Reply {
        if self.checking.is_some() {
            return Reply::noted("A check is already running.");
        }
        if world.running_turn().is_some() {
            return Reply::failed("A turn is running; ask again when it has ended.");
        }
        let quote = out.budget.quote(NAME, &fork(self.piece.answer().unwrap_or_default(), &[], None, world), world);
        if !over_budget && let Some(cause) = out.budget.shortfall(&quote, world) {
            return Reply::failed(format!("Not checked: {cause}. `/supervisor now anyway` checks all the same."));
        }
        let Some(case) = self.piece.take() else { return Reply::failed("No turn has ended yet.") };
        self.begin(case, true, world, out);
        Reply::noted("Checking the last turn.")
    }

    fn begin(&mut self, case: Case, is_by_hand: bool, world: &World, out: &mut Out) {
        let ticket = out.ticket();
        out.effect(Effect::ReadFindings(ticket, case.prompt_ids.clone()));
        self.checking =
            Some(Checking { ticket, began: world.now, case, is_by_hand, has_asked: false, findings: Vec::new() });
    }

    /// A case that has waited for the project's check is read anew, with its result.
    fn go_on_after_check(&mut self, result: &Option<String>, goes_on: bool, world: &World, out: &mut Out) {
        self.is_verifying = false;
        self.verified = result.clone().or(self.verified.take());
        let Some(waiting) = self.checking.take_if(|checking| !checking.has_asked) else { return };
        if goes_on {
            skip(&waiting.case, "another attempt at the check follows", world, out);
        } else if waiting.is_by_hand {
            self.begin(waiting.case, true, world, out);
        } else {
            self.check_unasked(waiting.case, world, out);
        }
    }

    fn ask_the_model(&mut self, ticket: Ticket, findings: &[Finding], world: &World, out: &mut Out) {
        let Some(checking) = self.checking.take_if(|checking| checking.ticket == ticket) else { return };
        let call = fork(&checking.case.answer, findings, self.verified.as_deref(), world);
        let started = if checking.is_by_hand {
            Ok(out.spend_regardless(world, NAME, call))
        } else {
            out.spend(world, NAME, call)
        };
        match started {
            Ok(ticket) => {
                out.effect(Effect::Timer(ticket, PATIENCE));
                self.checking = Some(Checking { ticket, has_asked: true, findings: findings.to_vec(), ..checking });
            }
            Err(cause) => {
                skip(&checking.case, &cause, world, out);
                self.check_next(world, out);
            }
        }
    }

    fn check_next(&mut self, world: &World, out: &mut Out) {
        if let Some(next) = self.queued.take() {
            self.check_unasked(next, world, out);
        }
    }

    fn done(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        let Some(Checking { began, case, findings, .. }) = self.checking.take_if(|checking| checking.ticket == ticket)
        else {
            return;
        };

        let (reply, usage) =
            if let CallResult::Text { text, usage, .. } = result { (Some(text), Some(*usage)) } else { (None, None) };
        let cost_usd = out.take_cost();
        let payload = match reply.map(|reply| verdict::read(reply)) {
            Some(Some(mut verdict)) => {
                verdict.usage = usage;
                verdict.cost_usd = cost_usd;
                verdict.latency_ms = world.now - began;
                verdict.stale = case.piece != self.piece.number;
                verdict::hold_against(&mut verdict, &findings);
                self.unsolved_in_a_row = if verdict.solved == Solved::Yes { 0 } else { self.unsolved_in_a_row + 1 };
                if !verdict.stale {
                    out.signal(Signal::Judged(verdict.solved));
                    self.offer = Some(Offer {
                        id: ticket.number(),
                        prompt_id: case.prompt_id(),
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
        out.log_under(world, case.prompt_id(), None, payload);
        self.check_next(world, out);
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
        let write = out.own_write("band", action);
        let replying = match write.action {
            Action::TakeStep { step, .. } => self.take_step(&write, offer, step, out),
            _ => Ok(Some(self.dismiss(offer))),
        };
        out.reply_if_known(world, &write, replying);
    }

    pub(super) fn mark_wrong(
        &mut self,
        prompt_id: &str,
        finding: Option<NotedFinding>,
        world: &World,
        out: &mut Out,
    ) -> Reply {
        // The offer's words and steps were made from what is now called wrong.
        self.offer.take_if(|shown| {
            shown.prompt_id.as_deref() == Some(prompt_id) && (finding.is_none() || shown.verdict.judged.is_some())
        });
        let finding = finding.map(|finding| NotedFinding { text: loggable(&finding.text), ..finding });
        out.log_under(world, Some(prompt_id.to_owned()), None, Payload::Wrong(WrongEntry { finding }));
        Reply::noted("marked as wrong")
    }

    pub(super) fn dismiss(&mut self, offer: u64) -> Reply {
        self.offer.take_if(|shown| shown.id == offer);
        Reply::ACCEPTED
    }

    /// The queue sends the step, and replies.
    pub(super) fn take_step(&mut self, write: &Write, offer: u64, step: usize, out: &mut Out) -> Replying {
        let offer = self.offer.take_if(|shown| shown.id == offer && step < shown.verdict.next.len());
        let offer = offer.ok_or("that step is no longer on offer")?;
        out.signal(Signal::NextStep { raise: self.unsolved_in_a_row >= 2 });
        out.signal(Signal::SendStep { write: write.clone(), text: offer.verdict.next[step].clone() });
        Ok(None)
    }
}

fn fork(answer: &str, findings: &[Finding], verified: Option<&str>, world: &World) -> HostCall {
    HostCall::Fork {
        prompt: verdict::prompt(answer, findings, verified),
        effort: world.cheap_fork().then_some(Level::Low),
    }
}

/// What a check would cost now, if the budget has no room for it.
pub fn check_over_budget(world: &World, budget: &Budget) -> Option<f64> {
    let quote = budget.quote(NAME, &fork("", &[], None, world), world);
    budget.shortfall(&quote, world).map(|_| quote.dollars)
}

fn skip(case: &Case, reason: &str, world: &World, out: &mut Out) {
    out.log_under(world, case.prompt_id(), None, Payload::Skip(StepEntry::new(NAME, reason)));
}
