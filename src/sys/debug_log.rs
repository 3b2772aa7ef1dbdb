//! The debug log: one private file for all our processes, written only while `CLAUDE_MODS_DEBUG` is set.
//!
//! It takes the names of events, with ids and counts. Text from a prompt, a reply, a key press or the environment
//! must never be given to `tracing`.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::paths::Paths;

pub const SWITCH: &str = "CLAUDE_MODS_DEBUG";
/// A larger file is moved aside when a process starts.
const LARGEST: u64 = 16 << 20;

pub fn is_on() -> bool {
    std::env::var(SWITCH).is_ok_and(|value| !["", "0", "false"].contains(&value.as_str()))
}

pub fn path(paths: &Paths) -> PathBuf {
    paths.cache.join("debug.log")
}

pub fn start(paths: &Paths) -> std::io::Result<()> {
    let path = path(paths);
    crate::sys::paths::create_private_dir(&paths.cache)?;
    if path.metadata().is_ok_and(|facts| facts.len() > LARGEST) {
        std::fs::rename(&path, path.with_extension("old.log"))?;
    }
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path)?;
    // Libraries trace whole requests, with their keys.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let lines = tracing_subscriber::fmt::layer().with_writer(Mutex::new(file));
    tracing_subscriber::registry().with(lines).with(only_ours).try_init().map_err(std::io::Error::other)
}
