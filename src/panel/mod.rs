//! The terminal panel. Each of its folders imports only those below it:
//!
//! - `runtime`: all of the panel's I/O: the terminal, the feeds and the jobs
//! - `app`: routes messages and keys to the panes, and lays the screen out
//! - `panes`: one file for each pane, and `pane` for what they have in common
//! - `parts`: what stands around the panes, such as the header and the send box
//! - `commands`: what the keys do that act on the session, whichever pane has the focus
//! - `state`: what all panes share, and what they can ask for
//! - `widgets`: lists, text and frames, the theme and the keys

pub mod app;
pub mod commands;
mod holding;
pub mod pane;
pub mod panes;
pub mod parts;
pub mod runtime;
pub mod state;
mod steps;
mod verifying;
pub mod widgets;
