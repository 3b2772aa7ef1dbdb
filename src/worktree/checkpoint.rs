//! What is recorded. It is stored, so a field may be added with a default, and never changed.

use serde::{Deserialize, Serialize};

use super::version::Version;
use crate::sys::clock::Millis;

/// What happened to the files between two looks at them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    /// Rises within a session.
    #[serde(skip)]
    pub id: i64,
    pub time: Millis,
    pub cause: Cause,
    /// The calls that ran. If there are several, any of them may have made a change.
    pub calls: Vec<Call>,
    /// The person, another program or another session may have made the changes instead.
    pub may_be_outside: bool,
    /// Files changed that the session has not touched. They are not named, and only make checks stale.
    pub is_elsewhere: bool,
    /// Why the calls' changes are not recorded.
    pub gap: Option<String>,
    /// What git calls a move of `HEAD`, or what an undo took back.
    pub words: Option<String>,
    /// The checkpoints that an undo took back wholly in its files, or that a redo brought back.
    pub undone: Vec<i64>,
    /// Checkpoints that might have been from outside, and have turned out to be their calls'.
    pub confirms: Vec<i64>,
    #[serde(skip)]
    pub files: Vec<FileChange>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// An edit tool, which names its file.
    Edit,
    /// A shell command, or any other call that may write.
    Command,
    /// No call of this session. It is recorded only for files that the session has changed.
    #[default]
    Outside,
    /// A checkout, a pull or the like.
    HeadMoved,
    Undo,
    Redo,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    /// Absent for the main conversation.
    pub agent_id: Option<String>,
    pub began: Millis,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    /// Absolute, with no link among its folders.
    pub path: String,
    /// Absent where there was no file.
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// It went back to what `HEAD` has.
    pub is_reset: bool,
    /// It destroyed uncommitted work that was not its own agent's.
    pub is_wipe: bool,
}

impl FileChange {
    pub fn new(path: &str, before: Option<Version>, after: Option<Version>) -> Self {
        Self { path: path.to_owned(), before, after, is_reset: false, is_wipe: false }
    }
}
