//! A terminal control panel that runs beside Claude Code, and the mods whose decisions it shows.
//!
//! The public surface is the command line, the socket and the log; this library has none besides `main`.
//!
//! The map of the code. Imports point down this list, never up:
//!
//! - `cli`: the commands; `demo` plays the recording
//! - `panel`: the panel's I/O; `ui` draws it; `app` is its state
//! - `companion`: the process beside each Claude Code; `mods` decide for it; `bridge` is its plugin
//! - `fleet`: all sessions at once
//! - `mcp`, `auto`, `runs`: the effort policy outside a Claude Code session
//! - `policy`: the local effort rules; `rules`: TTSR rule files
//! - `transcript`, `log`, `control`: the three sources that both sides share
//! - `decision`: typed questions and their backends
//! - the rest: small types and helpers

mod app;
mod auto;
mod bridge;
mod cli;
mod clock;
mod companion;
mod config;
mod control;
mod debug_log;
mod decision;
mod demo;
mod effort;
mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod group;
mod log;
mod managed;
mod mcp;
mod mods;
mod mounts;
mod panel;
mod paths;
mod policy;
mod prices;
mod process;
mod provider;
mod rules;
mod runs;
mod text;
mod theme;
mod transcript;
mod ui;
mod usage;
mod watch;

pub use cli::main;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
