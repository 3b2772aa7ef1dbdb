//! The mods. Each is a state machine: an event comes in, effects go out. None does I/O of its own on the way.
//!
//! To add one, write its module and name it in `all`.

mod compact;
mod decide;
mod effort;
pub mod eval;
mod hub;
mod journal;
mod out;
mod permissions;
mod purse;
mod resume;
mod rules;
mod subagents;
mod supervisor;
mod switches;
mod world;

pub use self::out::{Effect, Out};
pub use self::purse::Purse;
pub use self::supervisor::check_over_budget;
#[cfg(any(test, fuzzing))]
pub use self::supervisor::verdict::read as read_verdict;
pub use self::world::{Launch, PROMPT_ROW, World};

use super::bridge::protocol::{CallResult, Command, HostEvent, Surfaces, Ticket};
use crate::api::question::{Decided, Query, Unanswered};
use crate::api::socket::protocol::{Live, Offer, Write};
use crate::rules::{Check, Outcome, RuleSet};
use crate::sys::clock::Millis;
use crate::sys::config::Guarded;

pub fn all() -> Vec<Box<dyn Mod>> {
    vec![
        Box::<journal::Journal>::default(),
        Box::<switches::Switches>::default(),
        Box::<hub::Hub>::default(),
        Box::<decide::Decide>::default(),
        Box::<effort::Effort>::default(),
        Box::<subagents::Subagents>::default(),
        Box::<rules::Rules>::default(),
        Box::<permissions::Permissions>::default(),
        Box::<compact::Compact>::default(),
        Box::<eval::Eval>::default(),
        Box::<resume::Resume>::default(),
        Box::<supervisor::Supervisor>::default(),
    ]
}

pub trait Mod {
    /// Every mod hears every event, and knows its own tickets.
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out);

    fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    /// Adds what it shows inside Claude Code.
    fn draw(&self, _: &World, _: &mut Surfaces) {}

    /// Adds what it shows in the panel and is too passing for the log.
    fn publish(&self, _: &mut Live) {}

    /// Adds what must survive a restart of the companion.
    fn remember(&self, _: &mut Memory) {}
}

/// Kept by the bridge, for as long as its Claude Code runs.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub struct Memory {
    /// All but `guarded` and `cache_losers` holds for this session alone.
    pub session_id: String,
    pub purse: Purse,
    pub guarded: Guarded,
    pub cache_losers: Vec<String>,
    effort: effort::Kept,
    subagents: subagents::Kept,
    rules: rules::Kept,
    offer: Option<Offer>,
}

/// What one mod tells the others.
#[derive(Debug)]
pub enum Signal {
    Ask {
        ticket: Ticket,
        query: Query,
        within: Millis,
    },
    Decided(Ticket, Result<Decided, String>),
    /// The turn that ended will not be resumed.
    Settled,
    /// The person took a next step. `raise` asks for one level more than the judged turn had.
    NextStep {
        raise: bool,
    },
    LosesCache(String),
}

#[derive(Debug)]
pub enum Event<'a> {
    /// The companion has started on a session, or Claude Code has gone on to another.
    SessionStarted,
    SessionEnded,
    /// With a ticket while a hook waits for the answer.
    Host(&'a HostEvent, Option<Ticket>),
    Done(Ticket, &'a CallResult),
    /// Exactly one mod must `reply`, now or later.
    Write(&'a Write),
    Signal(&'a Signal),
    Timer(Ticket),
    Kernel(Ticket, &'a eval::Report),
    /// The rule files have been read.
    Rules(&'a std::sync::Arc<RuleSet>),
    Checked(Ticket, &'a Check, &'a Outcome),
    Fetched(Ticket, &'a Result<Decided, Unanswered>),
    /// The effort that the transcript shows for a turn.
    Sent(Ticket, &'a crate::sys::level::Effort),
    /// Claude Code works in another folder now.
    Moved,
    /// This companion replaces one that died.
    Restored(&'a Memory),
}

impl Event<'_> {
    /// The arguments and the waiting hook, if this is the slash command `wanted`.
    fn command(&self, wanted: &str) -> Option<(&str, Ticket)> {
        match self {
            Self::Host(HostEvent::Command { name, args }, Some(ask)) if name == wanted => Some((args.trim(), *ask)),
            _ => None,
        }
    }
}

/// The first word, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
