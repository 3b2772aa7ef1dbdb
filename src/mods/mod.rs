//! The mods. Each is a state machine: an event comes in, effects go out. None does I/O of its own on the way.
//!
//! To add one, write its module and name it in `all`.

mod hub;
mod journal;
mod out;
mod world;

pub use out::{Effect, Out};
pub use world::World;

use crate::bridge::protocol::{CallResult, Command, HostEvent, Surfaces, Ticket};
use crate::control::protocol::Write;

pub fn all() -> Vec<Box<dyn Mod>> {
    vec![Box::<journal::Journal>::default(), Box::<hub::Hub>::default()]
}

pub trait Mod {
    /// Every mod hears every event, and knows its own tickets.
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out);

    fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    /// Adds what it shows inside Claude Code.
    fn draw(&self, _: &World, _: &mut Surfaces) {}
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
