//! What is computed from a session: its turns, agents and usage, and the text of one turn.

mod about;
pub mod agents;
pub mod body;
pub mod changes;
mod context;
pub mod diff;
pub mod evidence;
pub mod fold;
pub mod ledger;
pub mod state;
pub mod summary;
pub mod thread;
