//! Where the files of all sessions lie. One listing of each project folder spares several looks for each session.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::parallel::in_parallel;
use crate::session::SessionReader;
use crate::session::claude::locate::{self, Fullness};
use crate::session::reading::reader::AgentPlaces;
use crate::sys::paths::children;
use crate::sys::prices::Prices;

/// How many files a thread looks at in one go.
const BATCH: usize = 500;

#[derive(Default)]
pub struct Surroundings {
    transcripts: Vec<PathBuf>,
    /// By project folder, the agents' files of the 2.0 layout, which all its sessions keep beside their transcripts.
    beside: HashMap<PathBuf, Vec<PathBuf>>,
    /// By session id, the folders of that name. A session that entered a worktree has one in another project too.
    homes: HashMap<OsString, Vec<PathBuf>>,
}

impl Surroundings {
    pub fn of(project_folders: impl Iterator<Item = PathBuf>) -> Self {
        let mut surroundings = Self::default();
        for project in project_folders {
            for path in children(&project) {
                if locate::is_transcript(&path) {
                    surroundings.transcripts.push(path);
                } else if locate::agent_id_of(&path).is_some() {
                    surroundings.beside.entry(project.clone()).or_default().push(path);
                } else if let Some(name) = path.file_name() {
                    surroundings.homes.entry(name.to_owned()).or_default().push(path);
                }
            }
        }
        surroundings
    }

    /// One transcript for each session, the most recently written first.
    pub fn newest_first(&self) -> Vec<PathBuf> {
        let batches: Vec<&[PathBuf]> = self.transcripts.chunks(BATCH).collect();
        let mut files: Vec<(&PathBuf, Fullness)> = Vec::new();
        in_parallel(
            &batches,
            |batch| batch.iter().map(|path| locate::fullness(path)).collect::<Vec<_>>(),
            |batch, sizes| {
                files.extend(batch.iter().zip(sizes));
                ControlFlow::Continue(())
            },
        );
        files.sort_by_cached_key(|(path, fullness)| (path.file_name(), Reverse(*fullness), path.as_os_str()));
        files.dedup_by_key(|(path, _)| path.file_name());
        files.sort_by_key(|(path, fullness)| (Reverse(fullness.modified), path.as_os_str()));
        files.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// Those of its neighbours too.
    pub fn agents_beside(&self, transcript: &Path) -> &[PathBuf] {
        transcript.parent().and_then(|folder| self.beside.get(folder)).map_or(&[], Vec::as_slice)
    }

    /// The folders that hold its agents' folders.
    pub fn homes_of(&self, transcript: &Path) -> &[PathBuf] {
        transcript.file_stem().and_then(|id| self.homes.get(id)).map_or(&[], Vec::as_slice)
    }

    /// A reader that looks for agents only where the listing showed some.
    pub fn reader(&self, transcript: &Path, prices: &Arc<Prices>) -> SessionReader {
        let places = AgentPlaces {
            beside: !self.agents_beside(transcript).is_empty(),
            in_folders: !self.homes_of(transcript).is_empty(),
        };
        SessionReader::new(transcript, prices.clone()).looking_in(places)
    }
}
