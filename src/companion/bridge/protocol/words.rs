//! Claude Code's words for things. Any version may add one, so an unknown word is never an error.

use serde::Deserialize;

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
