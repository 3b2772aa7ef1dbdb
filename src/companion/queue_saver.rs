//! Saves queues on a thread of its own, and in order, so that no hook waits for the disk.

use std::sync::mpsc::{self, Sender};

use super::input::{Input, Inputs};
use crate::api::queue::QueueFile;
use crate::sys::paths::Paths;

enum Job {
    Save(QueueFile),
    Confirm(Sender<()>),
}

pub struct QueueSaver(Sender<Job>);

impl QueueSaver {
    pub fn start(paths: Paths, inputs: Inputs) -> Self {
        let (sender, jobs) = mpsc::channel();
        std::thread::spawn(move || {
            for job in jobs {
                match job {
                    Job::Save(file) => save(&file, &paths, &inputs),
                    Job::Confirm(confirm) => drop(confirm),
                }
            }
        });
        Self(sender)
    }

    pub fn save(&self, file: QueueFile) {
        let _ = self.0.send(Job::Save(file));
    }

    /// Blocks until all that it has been given is on disk.
    pub fn wait(&self) {
        let (confirm, confirmed) = mpsc::channel();
        let _ = self.0.send(Job::Confirm(confirm));
        let _ = confirmed.recv();
    }
}

fn save(file: &QueueFile, paths: &Paths, inputs: &Inputs) {
    let path = QueueFile::path(paths, &file.session_id);
    if let Err(error) = file.write(&path) {
        let text = format!("the queue will not outlast this session: cannot save {}: {error}", path.display());
        let _ = inputs.send(Input::Warning(text));
    }
}
