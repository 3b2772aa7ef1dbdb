//! Runs the decision model for the other mods and for outside askers: picks the backend, keeps the deadline, logs.

use std::collections::HashMap;

use crate::api::log::{DecisionEntry, Payload};
use crate::api::question::{Decided, Query, Question};
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{CallResult, Command, CommandAnswer, DecideAnswer, HostCall, Ticket};
use crate::companion::framework::budget::USUAL_HAIKU;
use crate::companion::framework::command_words::{Position, split_word};
use crate::companion::framework::{Effect, Event, Mod, Out, Signal, World};
use crate::decision::{Backend, as_text};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::level::Level;
use crate::sys::text::format;

/// For questions that hold no prompt up.
pub const PATIENCE: Millis = 15 * SECOND;
/// A completion may run on for this long after its asker has given up, so that its cost becomes known.
const BILL_PATIENCE: Millis = 60 * SECOND;
const HOOK_PATIENCE: Millis = PATIENCE + SECOND;
const USAGE: &str = "Use /decision, /decision on, /decision off or /decision ask <yes-or-no question> -- <state>.";
const NAME: &str = "decision";

#[derive(Default)]
pub struct Decide {
    open: HashMap<Ticket, Open>,
    /// The question that each host call is for.
    completions: HashMap<Ticket, Ticket>,
    askers: HashMap<Ticket, Asker>,
}

/// A hook that waits for a question of its own.
enum Asker {
    Person(Hold<CommandAnswer>),
    Program(Hold<DecideAnswer>),
}

/// What follows `/decision`.
enum Words<'a> {
    Switch,
    Show,
    Ask { question: &'a str, state: &'a str },
    Unknown,
}

impl<'a> Words<'a> {
    fn parse(args: &'a str) -> Self {
        match split_word(args) {
            ("", _) => Self::Show,
            ("ask", rest) if let Some((question, state)) = rest.split_once(" -- ") => Self::Ask { question, state },
            _ if args.parse::<Position>().is_ok() => Self::Switch,
            _ => Self::Unknown,
        }
    }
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
        match event {
            _ if let Some((args, ask)) = event.command(NAME) => self.command(args, ask, world, out),
            Event::Asked(Hook::Decide(request, ask)) => self.asked_from_outside(&request.query, ask, world, out),
            Event::Signal(Signal::Ask { ticket, query, within }) => self.start(*ticket, query, *within, world, out),
            Event::Signal(Signal::Decided(ticket, result)) => self.answer_asker(*ticket, result),
            Event::Fetched(ticket, result) if let Some(open) = self.open.get_mut(ticket) => {
                open.so_far.cost_usd = out.take_cost();
                self.finish(*ticket, (*result).clone().map_err(|unanswered| unanswered.cause), world, out);
            }
            Event::Done(call, result) => self.completed(*call, result, world, out),
            Event::Timer(ticket) if let Some(open) = self.open.get(ticket) => {
                let cause = format!("no answer within {}", format::duration(open.within));
                self.finish(*ticket, Err(cause), world, out);
            }
            _ => {}
        }
    }
}

impl Decide {
    fn command(&mut self, args: &str, ask: &Ask<CommandAnswer>, world: &World, out: &mut Out) {
        match Words::parse(args) {
            Words::Switch => {}
            Words::Show => {
                let backend = match Backend::of(&world.config.decision) {
                    Ok(backend) => format!("Questions go to {}", backend.destination()),
                    Err(cause) => cause,
                };
                let state = if world.config.decision.enabled { "on" } else { "off" };
                ask.say(&format!("The decision model is {state}. {backend}. {}.", world.spend_in_words()));
            }
            Words::Ask { question, state } => {
                let ticket = out.decide(Query::single("ask", state, "answer", Question::noul(question)), PATIENCE);
                self.askers.insert(ticket, Asker::Person(ask.hold(HOOK_PATIENCE)));
            }
            Words::Unknown => ask.say(USAGE),
        }
    }

    fn asked_from_outside(&mut self, json: &str, ask: &Ask<DecideAnswer>, world: &World, out: &mut Out) {
        match serde_json::from_str::<Query>(json) {
            Err(error) => ask.answer(|answer| answer.deny = Some(format!("bad question: {error}"))),
            Ok(_) if let Some(cause) = world.over_budget() => ask.answer(|answer| answer.deny = Some(cause)),
            Ok(query) => {
                let ticket = out.decide(query, PATIENCE);
                self.askers.insert(ticket, Asker::Program(ask.hold(HOOK_PATIENCE)));
            }
        }
    }

    fn answer_asker(&mut self, ticket: Ticket, result: &Result<Decided, String>) {
        let Some(asker) = self.askers.remove(&ticket) else { return };
        match (asker, result) {
            (Asker::Person(hold), Ok(decided)) => {
                let latency = format::latency(decided.latency_ms);
                hold.say(&format!("{} ({}, {latency})", decided.briefs(), decided.backend));
            }
            (Asker::Person(hold), Err(cause)) => hold.say(&format!("No answer: {cause}")),
            (Asker::Program(hold), Ok(decided)) => {
                hold.answer(|answer| answer.text = serde_json::to_string(decided).ok())
            }
            (Asker::Program(hold), Err(cause)) => hold.answer(|answer| answer.deny = Some(cause.clone())),
        }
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
                let quote = out.budget.quote_question(NAME, &endpoint.model, &query.state.to_string(), world);
                if let Err(cause) = out.afford(world, &quote) {
                    return self.finish(ticket, Err(cause), world, out);
                }
                out.budget.reserve(ticket, quote);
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
            effort: Some(Level::Low),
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
        let Some(ticket) = self.completions.remove(&call) else { return };
        let Some(open) = self.open.get_mut(&ticket) else { return };
        if let Some(cost) = out.take_cost() {
            *open.so_far.cost_usd.get_or_insert(0.0) += cost;
        }
        let CallResult::Text { text, usage, model } = result else {
            return self.finish(ticket, Err(result.cause().to_owned()), world, out);
        };
        let spent = open.so_far.usage.unwrap_or_default().combine(*usage, u64::saturating_add);
        open.so_far.usage = Some(spent);
        open.so_far.one_hot = true;
        open.so_far.model = Some(model.clone().unwrap_or_else(|| USUAL_HAIKU.to_owned()));
        match as_text::read(text, &open.query) {
            Err(_) if !open.retried => {
                open.retried = true;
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
