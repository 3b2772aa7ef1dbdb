//! The thread that tails the decision log for the followed session, and reads its comments and the settings anew when
//! they change.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::first_frame::FirstFrame;
use crate::api::log::{self, Filter, Payload, Reader, SessionEntry};
use crate::api::store::Store;
use crate::panel::state::effect::{Messages, Msg};
use crate::panel::state::history::{KEPT, LogUpdate};
use crate::panel::state::settings::Settings;
use crate::sys::paths::Paths;
use crate::sys::watch::{Hint, Watch};

pub enum Request {
    Follow(Option<String>),
    /// Whether to tell of every change to the log.
    TellOfChanges(bool),
    /// A run whose process has gone reads differently, though the log is the same.
    ProcessEnded,
    Changed(Hint),
}

pub fn start(paths: Paths, theme_flag: Option<String>, messages: Messages, first_frame: FirstFrame) -> Sender<Request> {
    let (sender, requests) = mpsc::channel();
    let hints = sender.clone();
    std::thread::spawn(move || {
        first_frame.wait();
        let watch = Watch::new(move |hint| drop(hints.send(Request::Changed(hint))));
        let tail =
            Tail { reader: Reader::new(&paths.log()), session_id: None, last: None, trouble: None, companion: None };
        let mut feed = Feed {
            paths,
            theme_flag,
            messages,
            tail,
            tells_of_changes: false,
            settling: &[],
            stale: Stale::default(),
            store_trouble: None,
        };
        feed.serve(watch, &requests);
    });
    sender
}

struct Feed {
    paths: Paths,
    theme_flag: Option<String>,
    messages: Messages,
    tail: Tail,
    tells_of_changes: bool,
    /// The pauses that are left, after each of which the last commit is looked for again.
    settling: &'static [Duration],
    stale: Stale,
    store_trouble: Option<String>,
}

/// What must be read anew.
#[derive(Default)]
struct Stale {
    settings: bool,
    comments: bool,
    companion: bool,
}

impl Feed {
    fn serve(&mut self, mut watch: Watch, requests: &Receiver<Request>) {
        loop {
            let folders = [self.paths.data.clone(), self.paths.config.clone(), self.paths.themes()];
            if watch.set(folders) {
                self.take(Request::Changed(Hint::Anything));
            }
            let settle = self.settling.split_off_first().copied();
            match requests.recv_timeout(settle.or(watch.poll_interval()).unwrap_or(Duration::MAX)) {
                Ok(request) => self.take(request),
                Err(RecvTimeoutError::Timeout) if settle.is_some() => self.tell_of_change(),
                Err(RecvTimeoutError::Timeout) => self.take(Request::Changed(Hint::Anything)),
                Err(RecvTimeoutError::Disconnected) => return,
            }
            for request in requests.try_iter() {
                self.take(request);
            }
            self.publish();
        }
    }

    fn take(&mut self, request: Request) {
        match request {
            Request::Follow(session_id) => {
                self.tail.session_id = session_id;
                self.tail.last = None;
                self.stale.comments = true;
            }
            Request::TellOfChanges(wanted) => self.tells_of_changes = wanted,
            Request::ProcessEnded => {
                self.stale.companion = true;
                self.tell_of_change();
            }
            Request::Changed(hint) => {
                self.stale.comments |= hint.concerns(&self.paths.store());
                self.stale.settings |= hint.concerns(&self.paths.config_file()) || hint.concerns(&self.paths.themes());
                if log::may_have_changed(&hint) {
                    self.settling = &log::SETTLE;
                }
            }
        }
    }

    fn tell_of_change(&self) {
        if self.tells_of_changes {
            let _ = self.messages.send(Msg::LogChanged);
        }
    }

    fn publish(&mut self) {
        let stale = std::mem::take(&mut self.stale);
        if stale.comments {
            self.publish_comments();
        }
        if stale.settings {
            let settings = Settings::load(&self.paths, self.theme_flag.as_deref());
            let _ = self.messages.send(Msg::Settings(Box::new(settings)));
        }
        if let Some(update) = self.tail.read(stale.companion) {
            let _ = self.messages.send(Msg::Log(update));
        }
    }

    fn publish_comments(&mut self) {
        let Some(session_id) = self.tail.session_id.clone() else { return };
        let trouble = match Store::of(&self.paths).read(Some(&session_id)) {
            Ok(rows) => {
                let trouble = (rows.unreadable > 0)
                    .then(|| format!("some comments in {} cannot be read", self.paths.store().display()));
                let _ = self.messages.send(Msg::Comments(session_id, rows.values().collect()));
                trouble
            }
            Err(error) => Some(error.to_string()),
        };
        if let Some(trouble) = trouble.clone().filter(|_| trouble != self.store_trouble) {
            let _ = self.messages.send(Msg::Done(Err(trouble)));
        }
        self.store_trouble = trouble;
    }
}

struct Tail {
    reader: Reader,
    session_id: Option<String>,
    /// The highest id read; `None` before the first read.
    last: Option<i64>,
    companion: Option<SessionEntry>,
    trouble: Option<String>,
}

impl Tail {
    fn read(&mut self, has_process_ended: bool) -> Option<LogUpdate> {
        let session_id = self.session_id.clone()?;
        let anew = self.reader.was_replaced() || self.last.is_none();
        let after = if anew { 0 } else { self.last.unwrap_or(0) };
        let mut update = LogUpdate { session_id, anew, ..LogUpdate::default() };
        let outcome = self.fill(&mut update, after, has_process_ended).and_then(|()| self.reader.check_writable());
        update.trouble = outcome.err().map(|error| error.to_string());
        self.last = Some(update.entries.last().map_or(after, |entry| entry.id));
        let news =
            anew || !update.entries.is_empty() || update.trouble != self.trouble || update.companion != self.companion;
        self.companion.clone_from(&update.companion);
        self.trouble.clone_from(&update.trouble);
        news.then_some(update)
    }

    fn fill(&mut self, update: &mut LogUpdate, after: i64, has_process_ended: bool) -> Result<(), log::Error> {
        let session_id = Some(update.session_id.as_str());
        update.entries = self.reader.newest(Filter { session_id, kind: None, after }, KEPT)?;
        let has_session_entry = update.entries.iter().any(|entry| matches!(entry.payload, Payload::Session(_)));
        let may_be_another =
            update.anew || has_process_ended || has_session_entry || update.entries.len() == KEPT as usize;
        update.companion =
            if may_be_another { self.reader.companion_of(&update.session_id)? } else { self.companion.clone() };
        Ok(())
    }
}
