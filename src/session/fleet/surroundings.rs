//! Where the agents' files of all sessions lie. One listing of each project folder spares several looks for each session.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::session::claude::locate;
use crate::sys::paths::children;

#[derive(Default)]
pub struct Surroundings {
    /// By project folder, the agents' files of the 2.0 layout, which all its sessions keep beside their transcripts.
    beside: HashMap<PathBuf, Vec<PathBuf>>,
    /// By session id, the folders of that name. A session that entered a worktree has one in another project too.
    homes: HashMap<String, Vec<PathBuf>>,
}

impl Surroundings {
    pub fn of(project_folders: impl Iterator<Item = PathBuf>) -> Self {
        let mut surroundings = Self::default();
        for project in project_folders {
            for path in children(&project) {
                if path.extension().is_none() {
                    surroundings.homes.entry(locate::id_of(&path)).or_default().push(path);
                } else if locate::agent_id_of(&path).is_some() {
                    surroundings.beside.entry(project.clone()).or_default().push(path);
                }
            }
        }
        surroundings
    }

    /// Those of its neighbours too.
    pub fn agents_beside(&self, transcript: &Path) -> &[PathBuf] {
        transcript.parent().and_then(|folder| self.beside.get(folder)).map_or(&[], Vec::as_slice)
    }

    /// The folders that hold its agents' folders.
    pub fn homes_of(&self, transcript: &Path) -> &[PathBuf] {
        self.homes.get(&locate::id_of(transcript)).map_or(&[], Vec::as_slice)
    }
}
