//! What is computed from a session: its turns, agents and usage, and the text of one turn.

mod about;
pub mod agents;
pub mod body;
pub mod branch;
pub mod changes;
mod context;
pub mod diff;
pub mod evidence;
pub mod filling;
pub mod fold;
pub mod ledger;
#[cfg(test)]
mod on_demand_tests;
pub mod passage;
pub mod state;
pub mod summary;
pub mod thread;
pub mod timeline;
