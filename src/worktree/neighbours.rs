//! What other sessions' calls are doing to the files. Each companion keeps a list of its latest in a file of its own.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::version::CLOCK_TICK;
use crate::sys::clock::Millis;
use crate::sys::paths::{Paths, children, create_private_dir};
use crate::sys::process::ProcessId;

const KEPT: usize = 200;
const FILE: &str = "calls.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Activity {
    pub call_id: String,
    /// An edit's file, or the working trees of a command.
    pub places: Vec<String>,
    pub began: Millis,
    pub ended: Option<Millis>,
}

impl Activity {
    pub fn ran_at(&self, time: Millis) -> bool {
        self.began - CLOCK_TICK <= time && self.ended.is_none_or(|ended| time <= ended)
    }
}

pub struct Neighbours {
    own_folder: PathBuf,
    own: VecDeque<Activity>,
}

impl Neighbours {
    pub fn new(paths: &Paths) -> Self {
        Self { own_folder: paths.scratch(), own: VecDeque::new() }
    }

    pub fn begin(&mut self, activity: Activity) {
        if self.own.len() >= KEPT
            && let Some(oldest) = self.own.iter().position(|known| known.ended.is_some())
        {
            self.own.remove(oldest);
        }
        self.own.push_back(activity);
        self.publish();
    }

    pub fn end(&mut self, call_id: &str, time: Millis) {
        if let Some(activity) = self.own.iter_mut().rfind(|known| known.call_id == call_id) {
            activity.ended = Some(time);
            self.publish();
        }
    }

    /// If this fails, so does the store, which says why.
    fn publish(&self) {
        let draft = self.own_folder.join("calls.draft");
        let _ = create_private_dir(&self.own_folder)
            .and_then(|()| std::fs::write(&draft, serde_json::to_vec(&self.own)?))
            .and_then(|()| std::fs::rename(&draft, self.own_folder.join(FILE)));
    }

    pub fn others(&self) -> Vec<Activity> {
        let folders = self.own_folder.parent().into_iter().flat_map(children);
        let mut all = Vec::new();
        for folder in folders.filter(|folder| *folder != self.own_folder) {
            let listed = std::fs::read(folder.join(FILE)).unwrap_or_default();
            let mut activities: Vec<Activity> = serde_json::from_slice(&listed).unwrap_or_default();
            if !is_in_use(&folder) {
                activities.retain(|activity| activity.ended.is_some());
            }
            all.append(&mut activities);
        }
        all
    }
}

/// A scratch folder is named after its process.
pub fn is_in_use(folder: &std::path::Path) -> bool {
    let pid = folder.file_name().and_then(|name| name.to_str()?.split('-').next()?.parse().ok());
    pid.is_some_and(|pid| ProcessId::of(pid).is_running())
}
