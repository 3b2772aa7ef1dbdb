//! Runs the decision model for the other mods and for outside askers: picks the backend, keeps the deadline, logs.

use std::collections::HashMap;

use super::purse::USUAL_HAIKU;
use super::{Effect, Event, Mod, Out, Signal, World, split_word};
use crate::api::log::{DecisionEntry, Payload};
use crate::api::question::{Decided, Query, Question};
use crate::companion::bridge::protocol::{CallResult, Command, HostCall, HostEvent, Ticket};
use crate::decision::{Backend, as_text};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::format;

/// For questions that hold no prompt up.
pub const PATIENCE: Millis = 15 * SECOND;
/// A completion may run on for this long after its asker has given up, so that its cost becomes known.
const BILL_PATIENCE: Millis = 60 * SECOND;
const NAME: &str = "decision";

#[derive(Default)]
pub struct Decide {
    open: HashMap<Ticket, Open>,
    /// The question that each host call is for.
    completions: HashMap<Ticket, Ticket>,
    /// Hooks that wait for a question of their own; true for `/decision ask`.
    askers: HashMap<Ticket, (Ticket, bool)>,
}

struct Open {
    query: Query,
    prompt_id: Option<String>,
    began: Millis,
    within: Millis,
    retried: bool,
    /// What has been spent on it so far.
    so_far: Decided,
}

impl Mod for Decide {
    fn commands(&self) -> Vec<Command> {
        vec![Command {
            name: "decision",
            description: "Show or ask the decision model",
            hint: "[on | off | ask <question> -- <state>]",
        }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match (event.command("decision"), event) {
            (Some((args, ask)), _) => self.command(args, ask, world, out),
            (_, Event::Host(HostEvent::Decide { query }, Some(ask))) => match serde_json::from_str::<Query>(query) {
                Ok(_) if world.over_budget().is_some() => out.answer(*ask, |answer| answer.deny = world.over_budget()),
                Ok(query) => self.ask_for(*ask, false, query, out),
                Err(error) => out.answer(*ask, |answer| answer.deny = Some(format!("bad question: {error}"))),
            },
            (_, Event::Signal(Signal::Ask { ticket, query, within })) => {
                self.start(*ticket, query, *within, world, out)
            }
            (_, Event::Signal(Signal::Decided(ticket, result))) => self.answer_asker(*ticket, result, out),
            (_, Event::Fetched(ticket, result)) if let Some(open) = self.open.get_mut(ticket) => {
                open.so_far.cost_usd = out.take_cost();
                self.finish(*ticket, (*result).clone().map_err(|unanswered| unanswered.cause), world, out);
            }
            (_, Event::Done(call, result)) => self.completed(*call, result, world, out),
            (_, Event::Timer(ticket)) => {
                if let Some(within) = self.open.get(ticket).map(|open| open.within) {
                    self.finish(*ticket, Err(format!("no answer within {}", format::duration(within))), world, out);
                }
            }
            _ => {}
        }
    }
}

impl Decide {
    fn command(&mut self, args: &str, ask: Ticket, world: &World, out: &mut Out) {
        match split_word(args) {
            ("on" | "off", "") => {}
            ("", _) => {
                let backend = Backend::of(&world.config.decision)
                    .map_or_else(|cause| cause, |it| format!("Questions go to {}", it.destination()));
                let state = if world.config.decision.enabled { "on" } else { "off" };
                out.say(ask, &format!("The decision model is {state}. {backend}. {}.", world.spend_in_words()));
            }
            (verb, rest) => match rest.split_once(" -- ").filter(|_| verb == "ask") {
                Some((question, state)) => {
                    self.ask_for(ask, true, Query::single("ask", state, "answer", Question::noul(question)), out)
                }
                None => out.say(
                    ask,
                    "Use /decision, /decision on, /decision off or /decision ask <yes-or-no question> -- <state>.",
                ),
            },
        }
    }

    fn ask_for(&mut self, ask: Ticket, is_command: bool, query: Query, out: &mut Out) {
        out.hold(ask, PATIENCE + SECOND);
        self.askers.insert(out.decide(query, PATIENCE), (ask, is_command));
    }

    fn answer_asker(&mut self, ticket: Ticket, result: &Result<Decided, String>, out: &mut Out) {
        let Some((ask, is_command)) = self.askers.remove(&ticket) else { return };
        match result {
            Ok(decided) if is_command => out.say(
                ask,
                &format!("{} ({}, {})", decided.briefs(), decided.backend, format::latency(decided.latency_ms)),
            ),
            Err(cause) if is_command => out.say(ask, &format!("No answer: {cause}")),
            Ok(decided) => out.answer(ask, |answer| answer.text = serde_json::to_string(decided).ok()),
            Err(cause) => out.answer(ask, |answer| answer.deny = Some(cause.clone())),
        }
        out.release(ask);
    }

    fn start(&mut self, ticket: Ticket, query: &Query, within: Millis, world: &World, out: &mut Out) {
        let backend = Backend::of(&world.config.decision);
        let so_far =
            Decided { backend: backend.as_ref().map_or("none", Backend::name).to_owned(), ..Decided::default() };
        self.open.insert(
            ticket,
            Open {
                query: query.clone(),
                prompt_id: world.prompt_id(),
                began: world.now,
                within,
                retried: false,
                so_far,
            },
        );
        out.effect(Effect::Timer(ticket, within));
        match query.check().and(backend) {
            _ if !world.config.decision.enabled => {
                self.finish(ticket, Err("the decision model is off".to_owned()), world, out)
            }
            Ok(Backend::SystemOne(endpoint)) => {
                let quote = out.purse.quote_question(NAME, &endpoint.model, &query.state.to_string(), world);
                if let Err(cause) = out.afford(world, &quote) {
                    return self.finish(ticket, Err(cause), world, out);
                }
                out.purse.reserve(ticket, quote);
                out.effect(Effect::Fetch { ticket, endpoint, query: Box::new(query.clone()), within });
            }
            Ok(Backend::Claude) => self.complete(ticket, as_text::prompt(query, false), world, out),
            Err(cause) => self.finish(ticket, Err(cause), world, out),
        }
    }

    fn complete(&mut self, ticket: Ticket, prompt: String, world: &World, out: &mut Out) {
        let call = HostCall::Complete {
            model: "haiku".to_owned(),
            prompt,
            system: None,
            max_tokens: 1_024,
            within_ms: BILL_PATIENCE,
        };
        match out.spend(world, NAME, call) {
            Ok(call) => {
                self.completions.insert(call, ticket);
            }
            Err(cause) => self.finish(ticket, Err(cause), world, out),
        }
    }

    fn completed(&mut self, call: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        let Some((ticket, open)) =
            self.completions.remove(&call).and_then(|ticket| Some((ticket, self.open.get_mut(&ticket)?)))
        else {
            return;
        };
        if let Some(cost) = out.take_cost() {
            *open.so_far.cost_usd.get_or_insert(0.0) += cost;
        }
        let CallResult::Text { text, usage, model } = result else {
            return self.finish(ticket, Err(result.cause().to_owned()), world, out);
        };
        let spent = open.so_far.usage.unwrap_or_default().combine(*usage, u64::saturating_add);
        (open.so_far.usage, open.so_far.one_hot) = (Some(spent), true);
        open.so_far.model = Some(model.clone().unwrap_or_else(|| USUAL_HAIKU.to_owned()));
        match as_text::read(text, &open.query) {
            Err(_) if !std::mem::replace(&mut open.retried, true) => {
                let prompt = as_text::prompt(&open.query, true);
                self.complete(ticket, prompt, world, out);
            }
            answers => {
                let decided = answers.map(|answers| Decided { answers, ..open.so_far.clone() });
                self.finish(ticket, decided, world, out);
            }
        }
    }

    fn finish(&mut self, ticket: Ticket, result: Result<Decided, String>, world: &World, out: &mut Out) {
        let Some(open) = self.open.remove(&ticket) else { return };
        let error = result.as_ref().err().cloned();
        let decided = Decided {
            backend: open.so_far.backend.clone(),
            latency_ms: world.now - open.began,
            cost_usd: open.so_far.cost_usd,
            ..result.unwrap_or(open.so_far)
        };
        out.log_under(
            world,
            open.prompt_id,
            None,
            Payload::Decision(DecisionEntry::new(&open.query, decided.clone(), error.clone())),
        );
        out.signal(Signal::Decided(ticket, error.map_or(Ok(decided), Err)));
    }
}
