//! What was measured: a run of the project's check, and the checks of a pushed commit.

use serde::{Deserialize, Serialize};

use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, format, head};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Running,
    Passed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct VerifyEntry {
    pub command: String,
    pub outcome: Stage,
    pub exit_code: Option<i32>,
    /// Why it has failed, where its status does not say.
    pub cause: Option<String>,
    pub started: Millis,
    pub duration_ms: Millis,
    pub failed_tests: Vec<String>,
    /// When it last passed in this session.
    pub passed_at: Option<Millis>,
    /// Who has changed files since: `main` or an agent's id, the latest first.
    pub suspects: Vec<String>,
    /// The first of those files.
    pub changed: Vec<ChangedSince>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedSince {
    pub path: String,
    /// Absent where no call of the session changed it.
    pub by: Option<String>,
    /// Others were at work too, so it may be theirs.
    #[serde(default)]
    pub uncertain: bool,
}

impl VerifyEntry {
    pub fn in_words(&self) -> String {
        let command = excerpt(&self.command, 60);
        match (self.outcome, &self.cause) {
            (Stage::Running, _) => format!("`{command}` is running"),
            (Stage::Passed, _) => format!("`{command}` passed"),
            (Stage::Failed, Some(cause)) => format!("`{command}` failed: {cause}"),
            (Stage::Failed, None) if self.failed_tests.is_empty() => format!("`{command}` failed"),
            (Stage::Failed, None) => format!("`{command}` failed: {}", format::some_of(&self.failed_tests, 3)),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CiEntry {
    pub commit: String,
    /// Absent once the commit is no longer followed, and its end is not known.
    pub outcome: Option<Stage>,
    /// The names of the checks that failed.
    pub failed: Vec<String>,
}

impl CiEntry {
    pub fn in_words(&self) -> String {
        let commit = head(&self.commit, 7);
        match self.outcome {
            None => format!("CI has no result for {commit}"),
            Some(Stage::Running) => format!("CI is running on {commit}"),
            Some(Stage::Passed) => format!("CI passed on {commit}"),
            Some(Stage::Failed) => {
                format!("CI failed on {commit}: {}", excerpt(&format::some_of(&self.failed, 3), 200))
            }
        }
    }
}
