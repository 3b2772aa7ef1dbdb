//! A terminal control panel that runs beside Claude Code, and the mods whose decisions it shows.
//!
//! The public surface is the command line, the socket and the log; this library has none besides `main`.
//!
//! The parts, of which each imports only those below it. `tests/layout.rs` holds them to that.
//!
//! - `cli`: the commands
//! - `panel`: the terminal panel
//! - `companion`: the process beside each Claude Code, with its mods and its bridge
//! - `effort`: the local rater, managed runs, and effort for other agents
//! - `rules`: TTSR rule files, and matching them
//! - `decision`: the backends of the decision model
//! - `session`: Claude Code's files as events, and what is computed from those
//! - `worktree`: the person's files: checkpoints of what calls did to them, and undo
//! - `api`: what other programs rely on: the socket's protocol and the log
//! - `sys`: config, paths, processes, the clock and text

mod api;
mod cli;
mod companion;
mod decision;
mod effort;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod panel;
mod rules;
mod session;
mod sys;
mod worktree;

pub use cli::main;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
