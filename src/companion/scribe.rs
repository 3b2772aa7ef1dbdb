//! Writes the log on a thread of its own, so that a locked or slow database never delays a hook.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::oneshot;

use super::{Input, Inputs};
use crate::log::{self, Entry, Writer};

/// Entries that wait for a log that is failing. Past this, the oldest go.
const BACKLOG: usize = 10_000;
const RETRY: Duration = Duration::from_secs(3);

enum Job {
    Append(Box<Entry>),
    Confirm(oneshot::Sender<()>),
}

pub struct Scribe(mpsc::Sender<Job>);

impl Scribe {
    pub fn start(path: PathBuf, inputs: Inputs) -> Self {
        let (sender, jobs) = mpsc::channel();
        std::thread::spawn(move || work(&path, &jobs, &inputs));
        Self(sender)
    }

    pub fn append(&self, entry: Entry) {
        let _ = self.0.send(Job::Append(Box::new(entry)));
    }

    fn written(&self, patience: Duration) -> impl Future<Output = ()> + use<> {
        let (confirm, confirmed) = oneshot::channel();
        let _ = self.0.send(Job::Confirm(confirm));
        async move { drop(tokio::time::timeout(patience, confirmed).await) }
    }

    /// Resolves once all entries so far are in the log, or after a short wait if it is locked.
    pub fn written_soon(&self) -> impl Future<Output = ()> + use<> {
        self.written(Duration::from_millis(200))
    }

    pub async fn finish(self) {
        self.written(Duration::from_secs(6)).await;
    }
}

fn work(path: &Path, jobs: &Receiver<Job>, inputs: &Inputs) {
    let (mut writer, mut backlog, mut told) = (None, Vec::new(), false);
    loop {
        let first = match jobs.recv_timeout(if backlog.is_empty() { Duration::MAX } else { RETRY }) {
            Err(RecvTimeoutError::Disconnected) => return,
            job => job.ok(),
        };
        let mut confirmations = Vec::new();
        for job in first.into_iter().chain(jobs.try_iter()) {
            match job {
                Job::Append(entry) => backlog.push(*entry),
                Job::Confirm(confirm) => confirmations.push(confirm),
            }
        }
        match append(path, &mut writer, &backlog) {
            Ok(()) => (backlog, told) = (Vec::new(), false),
            Err(error) => {
                backlog.drain(..backlog.len().saturating_sub(BACKLOG));
                if !std::mem::replace(&mut told, true) {
                    let _ = inputs.send(Input::LogFailed(error.to_string()));
                }
            }
        }
        confirmations.into_iter().for_each(|confirm| _ = confirm.send(()));
    }
}

/// Opens the log anew after a failure, and when its file has been removed.
fn append(path: &Path, kept: &mut Option<Writer>, entries: &[Entry]) -> Result<(), log::Error> {
    if !entries.is_empty() {
        let mut writer = kept.take().filter(|_| path.exists()).map_or_else(|| Writer::open(path), Ok)?;
        writer.append(entries)?;
        *kept = Some(writer);
    }
    Ok(())
}
