//! What it takes to be a mod.

use super::{Event, Memory, Out, World};
use crate::api::socket::protocol::Live;
use crate::api::store::Choices;
use crate::companion::bridge::protocol::{Command, Surfaces};

pub trait Mod {
    /// Every mod hears every event, and knows its own tickets.
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out);

    fn name(&self) -> &'static str {
        std::any::type_name::<Self>().rsplit("::").next().unwrap_or_default()
    }

    fn commands(&self) -> Vec<Command> {
        Vec::new()
    }

    /// Adds what it shows inside Claude Code.
    fn draw(&self, _: &World, _: &mut Surfaces) {}

    /// Adds what it shows in the panel and is too passing for the log.
    fn publish(&self, _: &mut Live) {}

    /// Adds what the person has chosen for the session. It comes back as `Event::Chosen`.
    fn keep_choices(&self, _: &mut Choices) {}

    /// Adds what must survive a restart of the companion.
    fn remember(&self, _: &mut Memory) {}
}
