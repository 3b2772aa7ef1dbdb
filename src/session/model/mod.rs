//! What is computed from a session: its turns, agents and usage, and the text of one turn.

mod about;
pub mod agents;
mod align;
mod background;
pub mod body;
pub mod branch;
mod call_change;
mod causes;
pub mod changes;
mod context;
pub mod cuts;
pub mod diff;
mod edit_log;
pub mod evidence;
pub mod filling;
pub mod finder;
mod findings;
pub mod fold;
pub mod ledger;
#[cfg(test)]
mod on_demand_tests;
pub mod passage;
mod patch;
pub mod quote;
mod read_only;
mod recorder;
pub mod standing;
pub mod state;
pub mod summary;
mod tasks;
pub mod thread;
pub mod timeline;
pub mod unified;
mod weave;
