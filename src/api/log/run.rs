//! A managed run. Each entry holds all of it so far, and the newest stands. None holds a prompt, a reply or output.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::sys::clock::Millis;
use crate::sys::level::Level;
use crate::sys::paths;
use crate::sys::process::ProcessId;
use crate::sys::provider::Provider;
use crate::sys::usage::Usage;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunEntry {
    pub run_id: String,
    pub provider: Provider,
    pub status: RunStatus,
    /// Why it ended as it did.
    pub reason: Option<String>,
    pub cwd: String,
    pub allow_write: bool,
    /// The check's program, without its arguments.
    pub check: Option<String>,
    pub max_effort: Level,
    pub max_attempts: u32,
    pub started: Timestamp,
    pub duration_ms: Option<Millis>,
    pub process: ProcessId,
    /// The provider's session or thread.
    pub conversation_id: Option<String>,
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Verified,
    Unverified,
    Failed,
    Blocked,
    Cancelled,
    /// Never stored: a reader finds that the process has gone.
    Crashed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub effort: Level,
    /// Why this effort.
    pub reason: String,
    pub model: Option<String>,
    pub started: Timestamp,
    /// The provider's part, without the check.
    pub duration_ms: Option<Millis>,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub check: Option<CheckEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckEntry {
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
    /// Equal for two failures that are alike.
    pub fingerprint: Option<String>,
    pub duration_ms: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, rmcp::schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars", inline)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[serde(alias = "success")]
    Passed,
    #[serde(alias = "test")]
    TestFailure,
    #[serde(alias = "compile")]
    CompileFailure,
    Access,
    Permission,
    MissingDependency,
    Timeout,
    #[serde(alias = "unknown")]
    Unclassified,
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::TestFailure => "test failure",
            Self::CompileFailure => "compile failure",
            Self::Access => "no access",
            Self::Permission => "no permission",
            Self::MissingDependency => "missing dependency",
            Self::Timeout => "timeout",
            Self::Unclassified => "unclassified failure",
        }
    }
}

impl RunStatus {
    pub fn name(self) -> &'static str {
        ["running", "verified", "unverified", "failed", "blocked", "cancelled", "crashed"][self as usize]
    }
}

impl RunEntry {
    /// `medium → medium → high`
    pub fn ladder(&self) -> String {
        self.attempts.iter().map(|attempt| attempt.effort.name()).collect::<Vec<_>>().join(" → ")
    }

    pub fn project(&self) -> &str {
        paths::project_name(&self.cwd).unwrap_or("/")
    }
}
