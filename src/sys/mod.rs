//! What every part needs: the config, paths, processes, the clock, text, and a few small types.

pub mod clock;
pub mod config;
pub mod debug_log;
pub mod git_head;
pub mod group;
pub mod level;
pub mod mentions;
pub mod mounts;
pub mod paths;
pub mod prices;
pub mod process;
pub mod provider;
#[cfg(any(test, not(target_os = "linux")))]
mod ps;
pub mod shell;
pub mod split;
pub mod text;
pub mod usage;
pub mod watch;
