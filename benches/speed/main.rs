//! The benchmark: generates data, and runs the real binary beside its peers.
//! `cargo bench [-- session|fleet|growth|companion|checkpoints|bridge]`.
//!
//! A peer that is not on the PATH is named and left out. Memory and wake-ups are read from `/proc`, so it needs Linux.
#![allow(clippy::unwrap_used, reason = "a benchmark may fail as a test does")]

mod bridge;
mod calls;
mod checkpoints;
mod companion;
mod data;
mod fleet;
mod growth;
mod plain;
mod probe;
mod search;
mod session;
#[allow(dead_code, reason = "the stories use the rest")]
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::Path;

fn main() {
    if let Some(folder) = std::env::var_os(plain::FOLDER) {
        return plain::parse_all(Path::new(&folder));
    }
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let wants = |name: &str| wanted.is_empty() || wanted.iter().any(|word| word == name);
    if wants("session") {
        session::measure("100 MB session, 145 subagents, plain records", 100, false);
        session::measure("100 MB session, 145 subagents, mostly request records", 100, true);
        session::measure("1 GB session, 145 subagents, mostly request records", 1_000, true);
    }
    if wants("fleet") {
        fleet::measure(1_000);
        fleet::measure(10_000);
    }
    if wants("growth") {
        growth::measure();
    }
    if wants("companion") {
        companion::measure();
    }
    if wants("checkpoints") {
        [1_000, 10_000, 100_000].into_iter().for_each(checkpoints::measure);
    }
    if wants("bridge") {
        bridge::measure();
    }
}
