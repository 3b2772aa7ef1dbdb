//! Which session is meant.

use std::path::{Path, PathBuf};

/// A session, which may not have written its file yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub id: String,
    pub path: Option<PathBuf>,
}

impl Found {
    pub fn at(path: PathBuf) -> Self {
        Self { id: id_of(&path), path: Some(path) }
    }
}

pub fn id_of(transcript: &Path) -> String {
    transcript.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// What a panel follows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// The newest session of a folder, moving on as new ones start.
    Newest(PathBuf),
    /// One session, and whatever its process goes on to.
    Session(Found),
    /// Whatever this process, or a child of it, runs.
    Beside(u32),
}
