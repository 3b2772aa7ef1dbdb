//! The Rust side of the bridge, the small plugin in `assets/plugin` that runs inside Claude Code.

pub mod claude;
pub mod files;
pub mod hold;
pub mod hook;
pub mod protocol;
pub mod setup;
#[cfg(test)]
mod typescript;
