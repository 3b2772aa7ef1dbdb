//! The thread that tails the decision log for the followed session, and reads the settings anew when they change.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::Messages;
use crate::api::log::{self, Filter, Payload, Reader};
use crate::panel::app::history::{KEPT, LogUpdate};
use crate::panel::app::{Msg, Settings};
use crate::sys::paths::Paths;
use crate::sys::watch::{Hint, Watch};

const MOST_RUNS: u32 = 500;

pub enum Request {
    Follow(Option<String>),
    /// Whether to read managed runs too.
    Runs(bool),
    Changed(Hint),
}

pub fn start(paths: Paths, theme_flag: Option<String>, messages: Messages) -> Sender<Request> {
    let (sender, requests) = mpsc::channel();
    let hints = sender.clone();
    std::thread::spawn(move || {
        let watch = Watch::new(move |hint| drop(hints.send(Request::Changed(hint))));
        serve(&paths, theme_flag.as_deref(), watch, &requests, &messages);
    });
    sender
}

fn serve(paths: &Paths, theme_flag: Option<&str>, mut watch: Watch, requests: &Receiver<Request>, messages: &Messages) {
    let mut tail = Tail { reader: Reader::new(&paths.log()), session_id: None, last: None, trouble: None };
    let mut runs_reader = Reader::new(&paths.log());
    let (mut settling, mut wants_runs, mut runs) = ([].iter(), false, None);
    loop {
        let mut settings_changed = watch.set([paths.data.clone(), paths.config.clone(), paths.themes()]);
        if settings_changed {
            settling = log::SETTLE.iter();
        }
        let pause = settling.next().copied().or(watch.poll_interval());
        let first = match requests.recv_timeout(pause.unwrap_or(Duration::MAX)) {
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                watch.poll_interval().filter(|it| Some(*it) == pause).map(|_| Request::Changed(Hint::Anything))
            }
            Ok(request) => Some(request),
        };
        for request in first.into_iter().chain(requests.try_iter()) {
            match request {
                Request::Follow(session_id) => (tail.session_id, tail.last) = (session_id, None),
                Request::Runs(wanted) => wants_runs = wanted,
                Request::Changed(hint) => {
                    settings_changed |= hint.concerns(&paths.config_file()) || hint.concerns(&paths.themes());
                    if log::may_have_changed(&hint) {
                        settling = log::SETTLE.iter();
                    }
                }
            }
        }
        if settings_changed {
            let _ = messages.send(Msg::Settings(Box::new(Settings::load(paths, theme_flag))));
        }
        if let Some(update) = tail.read() {
            let _ = messages.send(Msg::Log(update));
        }
        if wants_runs {
            runs_reader.was_replaced();
            let read = runs_reader.runs(MOST_RUNS).map_err(|error| error.to_string());
            if runs.replace(read.clone()) != runs {
                let _ = messages.send(Msg::Runs(read));
            }
        }
    }
}

struct Tail {
    reader: Reader,
    session_id: Option<String>,
    /// The highest id read; `None` before the first read.
    last: Option<i64>,
    trouble: Option<String>,
}

impl Tail {
    fn read(&mut self) -> Option<LogUpdate> {
        let session_id = self.session_id.clone()?;
        let anew = self.reader.was_replaced() || self.last.is_none();
        let after = self.last.filter(|_| !anew).unwrap_or(0);
        let mut update = LogUpdate { session_id, anew, ..LogUpdate::default() };
        update.trouble = self
            .fill(&mut update, after)
            .and_then(|()| self.reader.check_writable())
            .err()
            .map(|error| error.to_string());
        self.last = Some(update.entries.last().map_or(after, |entry| entry.id));
        let news = anew || !update.entries.is_empty() || update.trouble != self.trouble;
        self.trouble.clone_from(&update.trouble);
        news.then_some(update)
    }

    fn fill(&mut self, update: &mut LogUpdate, after: i64) -> Result<(), log::Error> {
        let session_id = Some(update.session_id.as_str());
        update.entries = self.reader.newest(Filter { session_id, kind: None, after }, KEPT)?;
        let mut sessions = update.entries.iter().rev().filter_map(|entry| match &entry.payload {
            Payload::Session(session) => Some(session.clone()),
            _ => None,
        });
        update.companion = sessions.next();
        if update.companion.is_none() && update.entries.len() == KEPT as usize {
            update.companion = self.reader.sessions(session_id, 1)?.pop().map(|(_, session)| session);
        }
        Ok(())
    }
}
