//! What is computed from a session: its turns, agents and usage, and the text of one turn.

pub mod agents;
pub mod body;
pub mod fold;
pub mod ledger;
pub mod state;
pub mod summary;
pub mod thread;
