//! What mods are built on.
//!
//! A `Mod` hears an `Event`, reads the `World`, and asks `Out` for effects, whose results come back as events. Mods
//! reach each other by a `Signal`, and a successor of the companion by `Memory`. `Out` lets a model be called only
//! within the `Budget`. `HeldSteps` keeps requests waiting for a pause or a limit, and a `Fence` contains a panic.

pub mod budget;
pub mod command_words;
mod contract;
pub mod costs;
mod event;
pub mod fence;
pub mod held_steps;
pub mod kernel_wire;
mod memory;
mod out;
mod roster;
mod signal;
pub mod tracking_wire;
pub mod verify_wire;
mod world;

pub use self::budget::Budget;
pub use self::contract::Mod;
pub use self::costs::Costs;
pub use self::event::Event;
pub use self::memory::Memory;
pub use self::out::{Effect, Out, Replying};
pub use self::signal::Signal;
pub use self::world::{Launch, PROMPT_ROW, World};
