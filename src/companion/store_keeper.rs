//! Does the companion's work on the store on a thread of its own, and in order, so that no hook waits for the disk.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use tokio::sync::oneshot;

use super::input::{Input, Inputs};
use crate::api::queue::StoredQueue;
use crate::api::store::{self, Choices, Store};
use crate::sys::process::ProcessId;

pub enum Job {
    /// `Input::QueueFound` follows.
    ClaimQueue(String),
    SaveQueue(StoredQueue),
    /// This session's choices are known to be these, if they could be read.
    Follow(String, Option<Choices>),
    SaveChoices(Choices),
    /// The store has changed. If another companion has changed the choices, `Input::Chosen` follows.
    Look,
    Confirm(oneshot::Sender<()>),
}

pub struct StoreKeeper(Sender<Job>);

struct Worker {
    store: Store,
    host: ProcessId,
    inputs: Inputs,
    session_id: String,
    choices: Option<Choices>,
}

impl StoreKeeper {
    pub fn start(store: Store, host: ProcessId, inputs: Inputs) -> Self {
        let (sender, jobs) = mpsc::channel();
        let mut worker = Worker { store, host, inputs, session_id: String::new(), choices: None };
        std::thread::spawn(move || {
            let mut is_failing = false;
            for job in jobs {
                let is_a_save = matches!(job, Job::SaveQueue(_) | Job::SaveChoices(_));
                match worker.take(job) {
                    Ok(()) => is_failing &= !is_a_save,
                    Err(_) if is_failing => {}
                    Err(error) => {
                        is_failing = true;
                        worker.send(Input::Warning(format!(
                            "the queue, limits and pins will not outlast this session: {error}"
                        )));
                    }
                }
            }
        });
        Self(sender)
    }

    pub fn order(&self, job: Job) {
        let _ = self.0.send(job);
    }

    /// Resolves once all jobs so far are done, or after `patience`.
    pub fn done(&self, patience: Duration) -> impl Future<Output = ()> + use<> {
        let (confirm, confirmed) = oneshot::channel();
        self.order(Job::Confirm(confirm));
        async move { drop(tokio::time::timeout(patience, confirmed).await) }
    }
}

impl Worker {
    fn take(&mut self, job: Job) -> Result<(), store::Error> {
        match job {
            Job::ClaimQueue(session_id) => {
                let prompts = StoredQueue::claim(&self.store, &session_id, &self.host)?;
                self.send(Input::QueueFound(session_id, prompts));
            }
            Job::SaveQueue(queue) => queue.save(&self.store, &self.host)?,
            Job::Follow(session_id, choices) => {
                self.session_id = session_id;
                self.choices = choices;
                return self.take(Job::Look);
            }
            Job::SaveChoices(choices) => {
                choices.save(&self.store, &self.session_id)?;
                self.choices = Some(choices);
            }
            Job::Look => {
                let stored = Choices::load(&self.store, &self.session_id)?;
                if self.choices.as_ref() != Some(&stored) {
                    self.choices = Some(stored.clone());
                    self.send(Input::Chosen(self.session_id.clone(), stored));
                }
            }
            Job::Confirm(confirm) => drop(confirm),
        }
        Ok(())
    }

    fn send(&self, input: Input) {
        let _ = self.inputs.send(input);
    }
}
