//! Claude Code's words for things. Any version may add one, so an unknown word is never an error.

use serde::Deserialize;

use crate::sys::level::Level;
use crate::sys::text::tag;

/// Why a turn ended. It prints as the word that came.
#[derive(Clone, Debug, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EndReason {
    Answer,
    Aborted,
    #[serde(untagged)]
    #[strum(transparent)]
    Other(String),
}

/// It prints as the word that came.
#[derive(Clone, Debug, PartialEq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AgentStatus {
    Running,
    Completed,
    Stopped,
    Failed,
    #[serde(untagged)]
    #[strum(transparent)]
    Other(String),
}

/// Where a prompt came from.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Composer,
    Sdk,
    /// Claude Code's remote control.
    Bridge,
    TaskNotification,
    #[serde(other)]
    Other,
}

/// What a slash command did to the session's effort.
#[derive(Debug, PartialEq)]
pub enum EffortCommand {
    Set,
    HandedBack,
}

/// `row` is a command or its output. A level that is picked from a menu shows only in the output.
pub fn effort_command(row: &str) -> Option<EffortCommand> {
    let typed = tag(row, "command-args").filter(|_| tag(row, "command-name") == Some("/effort"));
    let typed = typed.unwrap_or_default().to_lowercase();
    let output = tag(row, "local-command-stdout").unwrap_or_default();
    let is_picked_with_model = output.starts_with("Set model to") && output.ends_with(" effort");
    if typed == "auto" || output.starts_with("Effort level set to auto") {
        Some(EffortCommand::HandedBack)
    } else if typed.parse::<Level>().is_ok() || output.starts_with("Set effort level to") || is_picked_with_model {
        Some(EffortCommand::Set)
    } else {
        None
    }
}
