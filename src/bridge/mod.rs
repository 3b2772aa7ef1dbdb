//! The Rust side of the bridge, the small plugin in `assets/plugin` that runs inside Claude Code.

pub mod files;
pub mod protocol;
#[cfg(test)]
mod typescript;
