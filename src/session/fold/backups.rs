//! Claude Code's own backups of edited files, which show a `/rewind`: a file that it restored has an old backup's name again.

use foldhash::{HashMap, HashSet};

use crate::session::event::Backups;
use crate::sys::text::fingerprint;

#[derive(Default)]
pub struct SeenBackups {
    /// For a path and a backup's name, the offset in the transcript at which the file was like that.
    states: HashMap<u64, u64>,
    prompts: HashSet<u64>,
}

impl SeenBackups {
    /// The files that are again as they were at an earlier offset, each with that.
    pub fn take(&mut self, backups: Backups, at: u64, turn_at: u64) -> Vec<(String, u64)> {
        let is_new_prompt = backups.prompt.is_some_and(|id| self.prompts.insert(fingerprint(id)));
        let mut restored = Vec::new();
        for (path, name) in backups.files {
            let earlier =
                *self.states.entry(fingerprint((&path, name))).or_insert(if is_new_prompt { at } else { turn_at });
            if is_new_prompt && earlier < at {
                restored.push((path, earlier));
            }
        }
        restored
    }
}
