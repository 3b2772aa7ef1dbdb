//! Does the companion's work on the store on a thread of its own, and in order, so that no hook waits for the disk.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use tokio::sync::oneshot;

use super::input::{Input, Inputs};
use crate::api::queue::StoredQueue;
use crate::api::quota::{Window, Windows};
use crate::api::store::{self, Choices, Store};
use crate::sys::process::ProcessId;

pub enum Job {
    /// `Input::QueueFound` follows.
    ClaimQueue(String),
    SaveQueue(StoredQueue),
    /// This session's choices are known to be these, if they could be read.
    Follow(String, Option<Choices>),
    SaveChoices(Choices),
    ShareWindows(Vec<Window>),
    /// The store has changed. `Input::Chosen` or `Input::Windows` follows, if that is what changed.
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
    sign_in: String,
    windows: Windows,
}

impl StoreKeeper {
    pub fn start(store: Store, host: ProcessId, sign_in: String, inputs: Inputs) -> Self {
        let (sender, jobs) = mpsc::channel();
        let mut worker = Worker {
            store,
            host,
            inputs,
            session_id: String::new(),
            choices: None,
            sign_in,
            windows: Windows::default(),
        };
        std::thread::spawn(move || {
            let mut is_failing = false;
            for job in jobs {
                let is_a_save = matches!(job, Job::SaveQueue(_) | Job::SaveChoices(_) | Job::ShareWindows(_));
                match worker.take(job) {
                    Ok(()) => is_failing &= !is_a_save,
                    Err(_) if is_failing => {}
                    Err(error) => {
                        is_failing = true;
                        worker.send(Input::Warning(format!(
                            "the queue, limits and pins will not outlast this session, or reach another: {error}"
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
            Job::ShareWindows(readings) => Windows::share(&self.store, &self.sign_in, &readings)?,
            Job::Look => {
                let windows = Windows::load(&self.store, &self.sign_in)?;
                if windows != self.windows {
                    self.windows = windows.clone();
                    self.send(Input::Windows(windows));
                }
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
