//! A session's turns and agents.
//!
//! `summary` has the types that the rest of the program reads, and `state` says what a session is doing now. Each other
//! file follows one thing for `session::fold`: a `Thread` is one conversation, the `Roster` makes agents of threads, and
//! the `Ledger` counts each response once.

pub mod agents;
pub(super) mod background;
pub mod branch;
pub(super) mod causes;
pub(super) mod context;
pub mod cuts;
pub(super) mod description;
pub(super) mod findings;
pub mod ledger;
pub mod loops;
pub mod piece;
pub mod recent;
pub mod shipped;
pub mod state;
pub mod summary;
pub(super) mod tasks;
pub mod thread;
