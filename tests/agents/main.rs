//! Stories with the real Codex, OpenCode and MCP client from npm. Run them with `cargo test --test agents`.
#![allow(clippy::unwrap_used, reason = "helpers of tests may fail as tests do")]

#[allow(dead_code, reason = "most of it serves the Claude Code stories")]
#[path = "../support/mod.rs"]
mod support;

mod codex;
mod mcp;
mod opencode;
mod responses;
