//! The thread that watches the other running sessions. It sleeps until one of their files changes.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::first_frame::FirstFrame;
use crate::api::log::{self, Payload, Reader};
use crate::panel::state::effect::{Messages, Msg};
use crate::panel::state::settings::Settings;
use crate::session::SessionReader;
use crate::session::claude::{locate, registry};
use crate::session::fleet::holds::Holds;
use crate::session::fleet::{Card, attention};
use crate::session::host::Host;
use crate::session::target::Found;
use crate::sys::clock::{Millis, SECOND};
use crate::sys::paths::Paths;
use crate::sys::watch::{Hint, Watch};

/// Ten busy sessions write all the time, and nobody needs them sooner than this.
const CALM: Duration = Duration::from_millis(100);

pub enum Request {
    Changed(Hint),
    /// The session that the other feed reads.
    Followed(Option<String>),
    Settings(Box<Settings>),
}

struct Feed {
    paths: Paths,
    settings: Settings,
    followed: Option<String>,
    hosts: Vec<Host>,
    readers: HashMap<String, SessionReader>,
    log: Reader,
}

pub fn start(
    paths: Paths,
    settings: Settings,
    followed: Option<String>,
    messages: Messages,
    first_frame: FirstFrame,
) -> Sender<Request> {
    let (sender, requests) = mpsc::channel();
    let hints = sender.clone();
    std::thread::spawn(move || {
        first_frame.wait();
        let mut feed = Feed {
            log: Reader::new(&paths.log()),
            paths,
            settings,
            followed,
            hosts: Vec::new(),
            readers: HashMap::new(),
        };
        feed.serve(Watch::new(move |hint| drop(hints.send(Request::Changed(hint)))), &requests, &messages);
    });
    sender
}

impl Feed {
    fn serve(&mut self, mut watch: Watch, requests: &Receiver<Request>, messages: &Messages) {
        let (mut hint, mut shown) = (Hint::Anything, None);
        loop {
            let again = self.read(&hint, &mut watch);
            let now = (self.hosts.clone().iter().map(|host| self.card(host)).collect::<Vec<_>>(), watch.has_failed());
            if shown.replace(now.clone()).as_ref() != Some(&now) {
                let _ = messages.send(Msg::Running { cards: now.0, polling: now.1 });
            }
            let first = match requests.recv_timeout(if again {
                Duration::ZERO
            } else {
                watch.poll_interval().unwrap_or(Duration::MAX)
            }) {
                Err(RecvTimeoutError::Disconnected) => return,
                request => request.unwrap_or(Request::Changed(Hint::Anything)),
            };
            // The pause also lets a commit to the log become visible.
            std::thread::sleep(CALM.max(log::SETTLE[1]));
            hint = [first]
                .into_iter()
                .chain(requests.try_iter())
                .fold(Hint::Paths(Vec::new()), |hint, request| hint.and(self.take(request)));
        }
    }

    fn take(&mut self, request: Request) -> Hint {
        match request {
            Request::Changed(hint) => return hint,
            Request::Followed(id) => self.followed = id,
            Request::Settings(settings) => self.settings = *settings,
        }
        Hint::Anything
    }

    /// True when it must look again at once.
    fn read(&mut self, hint: &Hint, watch: &mut Watch) -> bool {
        self.log.was_replaced();
        self.hosts = registry::hosts(&self.paths);
        self.hosts.retain(|host| Some(&host.session_id) != self.followed.as_ref());
        self.readers
            .retain(|id, reader| self.hosts.iter().any(|host| host.session_id == *id) && reader.path().exists());
        let mut folders: Vec<_> =
            self.paths.registries().chain((!self.hosts.is_empty()).then(|| self.paths.data.clone())).collect();
        for host in &self.hosts {
            if let Some(reader) = self.readers.get_mut(&host.session_id) {
                if reader.folders().any(|folder| hint.concerns(&folder)) {
                    reader.read(hint, &mut |_| std::ops::ControlFlow::Continue(()));
                }
            } else if let Some(path) = Found::with_id(&self.paths, &host.session_id).path {
                self.readers
                    .entry(host.session_id.clone())
                    .or_insert(
                        SessionReader::new(&path, self.settings.prices.clone())
                            .with_work(&self.paths, &self.settings.config.checks),
                    )
                    .read_all();
            } else {
                folders.extend(host.cwd.iter().flat_map(|cwd| locate::folders_for(&self.paths, cwd.as_ref())));
            }
        }
        watch.set(folders.into_iter().chain(self.readers.values().flat_map(SessionReader::folders)))
    }

    fn card(&mut self, host: &Host) -> Arc<Card> {
        let session = self.readers.get_mut(&host.session_id).map(|reader| reader.session(Some(host.started)));
        let log = self.log.recent(&host.session_id).unwrap_or_default();
        let patience = Millis::from(self.settings.config.ui.quiet_seconds) * SECOND;
        let needs = attention::needs(host, session.as_ref(), &log, &self.settings.prices, patience);
        let verdict = log
            .iter()
            .rev()
            .find_map(|entry| if let Payload::Verdict(verdict) = &entry.payload { Some(verdict.solved) } else { None });
        let compacts_at =
            session.as_ref().and_then(|session| attention::compaction_point(session, &log, &self.settings.prices));
        Arc::new(Card {
            needs,
            verdict,
            compacts_at,
            ..Card::live(host, session.as_ref()).with_holds(&Holds::of(&log), session.as_ref())
        })
    }
}
