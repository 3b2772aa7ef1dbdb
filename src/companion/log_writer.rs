//! Writes the log on a thread of its own, so that a locked or slow database never delays a hook.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::oneshot;

use super::framework::PROMPT_ROW;
use super::input::{Input, Inputs};
use crate::api::log::{self, Entry, NoticeEntry, Payload, Phase, Writer};
use crate::session::claude::newest;
use crate::sys::paths::Paths;
use crate::sys::text::format;

/// Entries that wait for a log that is failing. Past this, the oldest go.
const BACKLOG: usize = 10_000;
const RETRY: Duration = Duration::from_secs(3);
const REMOVED: &str = "the decision log was removed, so this session's earlier entries are gone; a new one is begun";

enum Job {
    Append(Box<Entry>),
    Confirm(oneshot::Sender<()>),
    /// The log's file may have gone.
    Look,
}

pub struct LogWriter(mpsc::Sender<Job>);

impl LogWriter {
    pub fn start(paths: Paths, inputs: Inputs) -> Self {
        let (sender, jobs) = mpsc::channel();
        std::thread::spawn(move || Backlog::new(paths, inputs).serve(&jobs));
        Self(sender)
    }

    pub fn append(&self, entry: Entry) {
        let _ = self.0.send(Job::Append(Box::new(entry)));
    }

    pub fn look(&self) {
        let _ = self.0.send(Job::Look);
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

struct Backlog {
    paths: Paths,
    inputs: Inputs,
    writer: Option<Writer>,
    backlog: Vec<Entry>,
    /// Entries that fell out of the backlog.
    dropped: usize,
    has_told_of_failure: bool,
    /// The entry by which readers find this companion. Every new log needs it.
    address: Option<Entry>,
    /// By their stand-ins.
    prompt_ids: HashMap<String, Option<String>>,
}

impl Backlog {
    fn new(paths: Paths, inputs: Inputs) -> Self {
        Self {
            paths,
            inputs,
            writer: None,
            backlog: Vec::new(),
            dropped: 0,
            has_told_of_failure: false,
            address: None,
            prompt_ids: HashMap::new(),
        }
    }

    fn serve(&mut self, jobs: &Receiver<Job>) {
        loop {
            let first = match jobs.recv_timeout(if self.backlog.is_empty() { Duration::MAX } else { RETRY }) {
                Err(RecvTimeoutError::Disconnected) => return,
                job => job.ok(),
            };
            self.notice_removal();
            let mut confirmations = Vec::new();
            for job in first.into_iter().chain(jobs.try_iter()) {
                match job {
                    Job::Append(entry) => self.take(*entry),
                    Job::Confirm(confirm) => confirmations.push(confirm),
                    Job::Look => {}
                }
            }
            if let Err(error) = self.write_backlog() {
                self.put_off(&error);
            }
            for confirm in confirmations {
                let _ = confirm.send(());
            }
        }
    }

    fn take(&mut self, mut entry: Entry) {
        if let Payload::Session(session) = &entry.payload {
            self.address = (session.event == Phase::Started).then(|| entry.clone());
        }
        if let Some(stand_in) = entry.prompt_id.take_if(|id| id.starts_with(PROMPT_ROW)) {
            entry.prompt_id = self.prompt_id_behind(stand_in, entry.session_id.as_deref().unwrap_or_default());
        }
        self.backlog.push(entry);
    }

    fn prompt_id_behind(&mut self, stand_in: String, session_id: &str) -> Option<String> {
        let look_up = |stand_in: &String| {
            let prompt_id = newest::prompt_id(&self.paths, session_id, &stand_in[PROMPT_ROW.len()..]);
            let _ = self.inputs.send(Input::PromptFound { stand_in: stand_in.clone(), prompt_id: prompt_id.clone() });
            prompt_id
        };
        self.prompt_ids.entry(stand_in).or_insert_with_key(look_up).clone()
    }

    fn notice_removal(&mut self) {
        if self.writer.take_if(|writer| writer.has_lost_its_file()).is_some() {
            tracing::warn!("the log was removed");
            self.backlog.splice(..0, self.address.clone());
            let _ = self.inputs.send(Input::Warning(REMOVED.to_owned()));
        }
    }

    fn write_backlog(&mut self) -> Result<(), log::Error> {
        let Some(oldest) = self.backlog.first().cloned() else { return Ok(()) };
        // After a failure the log is opened anew.
        let mut writer = self.writer.take().map_or_else(|| Writer::open(&self.paths.log()), Ok)?;
        if self.dropped > 0 {
            let text =
                format!("the log has a gap of {}: it could not be written", format::count(self.dropped, "event"));
            let mut gap = Vec::from_iter(self.address.clone());
            gap.push(Entry { payload: Payload::Notice(NoticeEntry { text }), ..oldest });
            writer.append(&gap)?;
            self.dropped = 0;
        }
        writer.append(&self.backlog)?;
        self.writer = Some(writer);
        self.backlog = Vec::new();
        self.has_told_of_failure = false;
        Ok(())
    }

    fn put_off(&mut self, error: &log::Error) {
        tracing::warn!(waiting = self.backlog.len(), %error, "cannot write");
        let excess = self.backlog.len().saturating_sub(BACKLOG);
        self.backlog.drain(..excess);
        self.dropped += excess;
        if !self.has_told_of_failure {
            self.has_told_of_failure = true;
            let _ = self.inputs.send(Input::LogFailed(error.to_string()));
        }
    }
}
