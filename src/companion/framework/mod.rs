//! What mods are built on.
//!
//! A `Mod` hears an `Event`, reads the `World`, and asks `Out` for effects, whose results come back as events. Mods
//! reach each other by a `Signal`, and a successor of the companion by `Memory`. `Out` lets a model be called only
//! within the `Budget`. `HeldSteps` keeps requests waiting for a pause or a limit, and a `Fence` contains a panic.
//!
//! What happens in Claude Code comes as `Event::Host`. If a hook waits for an answer, `Event::Asked` follows with an
//! `Ask` of that answer's type. A mod can add to the answer at once, or take a `Hold` and keep it. The hook goes on when
//! its last hold is answered or dropped. This makes each turn's first step wait for a second:
//!
//! ```text
//! match event {
//!     Event::Asked(Hook::Step(_, ask)) => self.steps.insert(out.timer(SECOND), ask.hold(2 * SECOND)),
//!     Event::Timer(ticket) => self.steps.remove(ticket),
//!     _ => None,
//! };
//! ```
//!
//! To keep state over a restart of the companion, call `Memory::keep` in `remember` and `Memory::recall` on
//! `Event::Restored`, with a key of the mod's own. The bridge holds that memory, which belongs to one process. What must
//! outlast the process goes to the store, through `keep_choices`.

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
