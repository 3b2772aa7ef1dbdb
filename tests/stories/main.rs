//! Stories: the real binary and the real Claude Code in terminals. Only the model is scripted, and a write counts
//! only when it shows in a request that the model received.
#![allow(clippy::unwrap_used, reason = "helpers of tests may fail as tests do")]

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod changes;
mod checkpoints;
mod ci;
mod commands;
mod comments;
mod compaction;
mod cuts;
mod decisions;
mod drafting;
mod effort;
mod eval;
mod evidence;
mod faults;
mod following;
mod hosts;
mod hub;
mod keys;
mod lasting_holds;
mod limits;
mod link;
mod network;
mod pausing;
mod privacy;
mod promises;
mod questions;
mod queue;
mod reading;
mod review;
mod rule_reach;
mod rules;
mod runs;
mod scripted_server;
mod sessions;
mod setup;
mod state;
mod steering;
mod supervisor;
mod terminal;
mod thinking;
mod unattended;
mod unchecked;
mod verify;

/// For stories that are not about the mods that call a model.
const QUIET: &str = "[effort]\nenabled = false\n[resume]\nenabled = false\n[supervisor]\nenabled = false\n";
