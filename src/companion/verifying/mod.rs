//! The I/O of the project's check. `process` runs it, and `files` knows which files a result belongs to.

mod files;
mod process;

use std::sync::mpsc::{self, Sender};

use tokio::task::JoinSet;

use self::files::Job;
use super::framework::verify_wire::Order;
use super::input::Inputs;
use crate::sys::paths::Paths;

pub struct Verifying {
    jobs: Sender<Job>,
    inputs: Inputs,
    /// Dropping it ends the check.
    running: JoinSet<()>,
}

impl Verifying {
    pub fn start(paths: Paths, inputs: Inputs) -> Self {
        let (jobs, waiting) = mpsc::channel();
        let worker = files::Worker::new(paths, inputs.clone(), jobs.clone());
        std::thread::spawn(move || worker.serve(&waiting));
        Self { jobs, inputs, running: JoinSet::new() }
    }

    pub fn order(&mut self, order: Order, folder: &str) {
        match order {
            Order::Spawn { ticket, argv } => {
                self.running = JoinSet::from_iter([process::run(ticket, argv, folder.to_owned(), self.inputs.clone())]);
            }
            Order::Kill => self.running = JoinSet::new(),
            other => drop(self.jobs.send(Job::Order(other))),
        }
    }

    /// Another session of the project may have changed its check.
    pub fn store_changed(&self) {
        let _ = self.jobs.send(Job::StoreChanged);
    }
}
