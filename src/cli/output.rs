//! What becomes of a command's output and errors.

use std::io::Write;

use crate::sys::text;

/// An action that failed or was refused, which is exit 2. Any other error is bad input, and exit 1.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Failed(String);

pub fn failed(cause: impl std::fmt::Display) -> anyhow::Error {
    Failed(format!("{cause:#}")).into()
}

pub fn warn(message: &str) {
    let _ = writeln!(std::io::stderr(), "claude-mods-tui: {}", text::clean(message));
}

/// Unlike `println!`, this survives a closed pipe, and lets no escape sequence through.
pub fn print(line: impl AsRef<str>) -> std::io::Result<()> {
    writeln!(std::io::stdout(), "{}", text::clean(line.as_ref()))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", text::json_for_terminal(&serde_json::to_string(value)?))?)
}
