//! Runs the jobs that panes want, each on a thread of its own.

use std::collections::HashMap;
use std::sync::Arc;

use crate::panel::state::effect::{Messages, Msg};
use crate::panel::state::job::{Job, Worker};
use crate::panel::widgets::key_table::Verb;
use crate::sys::paths::Paths;

#[derive(Default)]
pub struct Jobs {
    running: HashMap<Verb, Running>,
}

struct Running {
    key: u64,
    /// Dropping it tells the job to end.
    _wanted: Arc<()>,
}

impl Jobs {
    /// Starts those that are new, and ends those that are no longer among them.
    pub fn serve(&mut self, wanted: Vec<(Verb, Job)>, paths: &Paths, messages: &Messages) {
        self.running.retain(|pane, running| wanted.iter().any(|(owner, job)| owner == pane && job.key == running.key));
        for (pane, Job { key, work }) in wanted {
            if self.running.contains_key(&pane) {
                continue;
            }
            let wanted = Arc::new(());
            let messages = messages.clone();
            let mut worker = Worker::new(paths.clone(), &wanted, move |news| {
                let _ = messages.send(Msg::News(pane, key, news));
            });
            std::thread::spawn(move || work(&mut worker));
            self.running.insert(pane, Running { key, _wanted: wanted });
        }
    }
}
