//! The mods. Each is a state machine: an event comes in, effects go out. None does I/O of its own on the way.
//!
//! To add one, write its module and name it in `all`.

// What mods are made of.
mod contract;
mod costs;
mod event;
mod held;
pub mod kernel_wire;
mod memory;
mod out;
mod purse;
mod roster;
mod signal;
mod spend;
mod words;
mod world;

// The mods.
mod compact;
mod decide;
mod effort;
pub mod eval;
#[cfg(test)]
mod holding_tests;
mod hub;
mod journal;
mod limits;
mod pause;
mod permissions;
mod questions;
mod queue;
mod resume;
mod rules;
mod subagents;
mod supervisor;
mod switches;

pub use self::contract::Mod;
pub use self::costs::Costs;
pub use self::event::Event;
pub use self::memory::Memory;
pub use self::out::{Effect, Out};
pub use self::purse::Purse;
pub use self::signal::Signal;
pub use self::supervisor::check_over_budget;
#[cfg(any(test, fuzzing))]
pub use self::supervisor::verdict::read as read_verdict;
pub use self::world::{Launch, PROMPT_ROW, World};

pub fn all() -> Vec<Box<dyn Mod>> {
    vec![
        Box::<journal::Journal>::default(),
        Box::<switches::Switches>::default(),
        Box::<hub::Hub>::default(),
        Box::<queue::Queue>::default(),
        Box::<decide::Decide>::default(),
        Box::<effort::Effort>::default(),
        Box::<subagents::Subagents>::default(),
        Box::<pause::Pause>::default(),
        Box::<limits::Limits>::default(),
        Box::<rules::Rules>::default(),
        Box::<permissions::Permissions>::default(),
        Box::<questions::Questions>::default(),
        Box::<compact::Compact>::default(),
        Box::<eval::Eval>::default(),
        Box::<resume::Resume>::default(),
        Box::<supervisor::Supervisor>::default(),
    ]
}
