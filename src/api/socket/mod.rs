//! The control socket, HTTP and JSON on a Unix socket: its public types, a client, and the rules on who may use it.

pub mod client;
pub mod place;
pub mod protocol;
pub mod state;
pub mod steering;
pub mod undo;
pub mod verify;
