//! The effects that a mod can ask for.

use std::collections::VecDeque;

use super::budget::{Bill, Budget, Quote};
use super::{Signal, World};
use crate::api::log::{Entry, NoticeEntry, Payload, Source, SteerEntry};
use crate::api::question::Query;
use crate::api::queue::StoredQueue;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Write};
use crate::api::store::Choices;
use crate::companion::bridge::protocol::{Answer, HostCall, Push, Ticket};
use crate::decision::Endpoint;
use crate::effort::policy::Context;
use crate::rules::Check;
use crate::sys::clock::Millis;
use crate::sys::config::Setting;
use crate::sys::text;

#[derive(Debug, PartialEq, strum::IntoStaticStr)]
pub enum Effect {
    Log(Box<Entry>),
    Push(Push),
    Reply {
        write_id: String,
        reply: Reply,
    },
    Answer(Ticket, Answer),
    Timer(Ticket, Millis),
    /// Asks a System One endpoint.
    Fetch {
        ticket: Ticket,
        endpoint: Endpoint,
        query: Box<Query>,
        within: Millis,
    },
    /// Writes to the config file.
    Save(Ticket, Setting),
    ShareWindows(Vec<crate::api::quota::Window>),
    /// Whether `Event::Needs` is to follow each change of the session, by the config as it is now.
    WatchNeeds(bool),
    /// Runs the person's program on this input. `Event::Done` follows.
    Notify {
        ticket: Ticket,
        command: Vec<String>,
        input: String,
    },
    /// Reads from the log what earlier companions spent on this session, before this time.
    RecallSpend(Millis),
    /// Reads from the transcript how a resumed session's last turn ended.
    RecallLastTurn,
    /// Adds up the session's transcripts.
    ReadCosts(Ticket),
    /// Looks in the transcript for the effort of the first response since this time.
    ReadSentEffort(Ticket, Millis),
    /// Reads from the transcript what the calls of the turns with these prompt ids show.
    ReadFindings(Ticket, Vec<String>),
    LoadRules,
    /// Takes over the prompts that the session was left with. `Event::QueueFound` follows.
    ClaimQueue,
    SaveQueue(StoredQueue),
    LoadChoices,
    SaveChoices(Choices),
    /// Rates a prompt by the local rules, which may look into the repository.
    Rate(Ticket, String, Context),
    /// All of them or none.
    SaveFiles(Ticket, Vec<(std::path::PathBuf, String)>),
    /// Starts the kernel under this ticket if none runs.
    Kernel(Ticket, super::kernel_wire::Order),
    StopKernel,
    Track(super::tracking_wire::Order),
    Verify(super::verify_wire::Order),
    /// Follows the checks of the commit in this folder, if it has been pushed, in place of any earlier one's.
    FollowCi(String),
    StopCi,
    /// Runs rules' patterns.
    Check(Ticket, Check),
}

/// What comes of a write: its reply, or why it failed, or `None` if its mod calls `Out::reply` later.
pub type Replying = Result<Option<Reply>, String>;

pub struct Submission {
    pub call: Ticket,
    pub text: String,
    pub source: Source,
}

#[derive(Default)]
pub struct Out {
    effects: Vec<Effect>,
    last_ticket: Ticket,

    /// Prompts that mods have submitted, for the world to expect.
    pub submitted: Vec<Submission>,
    pub signals: VecDeque<Signal>,
    pub budget: Budget,
    /// For the result that is being delivered. If no mod logs it, the core does.
    pub bill: Option<Bill>,
}

impl Out {
    /// A companion's tickets start from the clock, so that a late result for the one it replaced matches none.
    pub fn starting_at(now: Millis) -> Self {
        Self { last_ticket: Ticket::from_number(now.unsigned_abs() * 1_000), ..Self::default() }
    }

    pub fn ticket(&mut self) -> Ticket {
        self.last_ticket = self.last_ticket.next();
        self.last_ticket
    }

    pub fn effect(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn signal(&mut self, signal: Signal) {
        self.signals.push_back(signal);
    }

    /// `Signal::Decided` follows, at the latest after `within`.
    pub fn decide(&mut self, query: Query, within: Millis) -> Ticket {
        let ticket = self.ticket();
        self.signal(Signal::Ask { ticket, query, within });
        ticket
    }

    /// `Event::Timer` follows.
    pub fn timer(&mut self, after: Millis) -> Ticket {
        let ticket = self.ticket();
        self.effect(Effect::Timer(ticket, after));
        ticket
    }

    pub fn push(&mut self, push: Push) {
        self.effects.push(Effect::Push(push));
    }

    /// Logs under the current turn.
    pub fn log(&mut self, world: &World, agent_id: Option<&str>, payload: Payload) {
        self.log_under(world, world.prompt_id(), agent_id, payload);
    }

    pub fn log_under(
        &mut self,
        world: &World,
        prompt_id: Option<String>,
        agent_id: Option<&str>,
        mut payload: Payload,
    ) {
        if world.launch.keeps_no_text {
            payload.remove_text();
        }
        let entry = Entry {
            id: 0,
            time: world.now,
            session_id: Some(world.session_id.clone()),
            prompt_id,
            agent_id: agent_id.map(str::to_owned),
            payload,
        };
        self.effects.push(Effect::Log(Box::new(entry)));
    }

    /// A line in Claude Code, for the person alone.
    pub fn tell(&mut self, text: &str) {
        self.push(Push::Notice { text: text::excerpt(text, 600) });
    }

    /// Something is wrong: says so in Claude Code and in the log.
    pub fn warn(&mut self, world: &World, text: &str) {
        self.tell(text);
        self.log(world, None, Payload::Notice(NoticeEntry { text: text::mask(text) }));
    }

    pub fn call(&mut self, key: Option<&str>, call: HostCall) -> Ticket {
        let ticket = self.ticket();
        self.push(Push::Call { ticket, key: key.map(str::to_owned), call });
        ticket
    }

    /// A call of a model, if the budget has room for it.
    pub fn spend(&mut self, world: &World, by: &str, call: HostCall) -> Result<Ticket, String> {
        self.afford(world, &self.budget.quote(by, &call, world))?;
        Ok(self.spend_regardless(world, by, call))
    }

    /// For a call that the person wants, whatever the budget says.
    pub fn spend_regardless(&mut self, world: &World, by: &str, call: HostCall) -> Ticket {
        let quote = self.budget.quote(by, &call, world);
        let ticket = self.call(None, call);
        self.budget.reserve(ticket, quote);
        ticket
    }

    /// The first refusal under a budget is also told to the person.
    pub fn afford(&mut self, world: &World, quote: &Quote) -> Result<(), String> {
        if let Some(cause) = &world.near_limit {
            return Err(cause.clone());
        }
        let Some(cause) = self.budget.shortfall(quote, world) else { return Ok(()) };
        if self.budget.note_refusal(world) && world.over_budget().is_none() {
            self.warn(
                world,
                &format!("a mod's call was skipped: {cause}; raise `budget_usd` under [spending] to go on"),
            );
        }
        Err(cause)
    }

    /// What the result that is being delivered cost. Whoever takes it must log it.
    pub fn take_cost(&mut self) -> Option<f64> {
        self.bill.take().map(|bill| bill.dollars)
    }

    pub fn submit(&mut self, key: Option<&str>, text: &str, source: Source, now: bool) -> Ticket {
        let call = self.call(key, HostCall::Submit { text: text.to_owned(), now });
        self.submitted.push(Submission { call, text: text.to_owned(), source });
        call
    }

    /// What the person did inside Claude Code, as a write to log it under. `origin` begins its id.
    pub fn own_write(&mut self, origin: &str, action: Action) -> Write {
        Write { id: format!("{origin}-{}", self.ticket()), session_id: None, action }
    }

    pub fn reply_if_known(&mut self, world: &World, write: &Write, replying: Replying) {
        if let Some(reply) = replying.unwrap_or_else(|cause| Some(Reply::failed(cause))) {
            self.reply(world, write, reply);
        }
    }

    /// Answers a write, and logs it with its outcome.
    pub fn reply(&mut self, world: &World, write: &Write, reply: Reply) {
        let (action, words) = write.action.describe();
        let logged = Reply { note: reply.note.as_deref().map(text::loggable), ..reply };
        let entry = SteerEntry {
            write_id: write.id.clone(),
            action: action.to_owned(),
            excerpt: text::loggable(&words),
            reply: logged,
        };
        self.log(world, write.action.agent_id(), Payload::Steer(entry));
        self.effects.push(Effect::Reply { write_id: write.id.clone(), reply });
    }

    pub fn take(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }
}
