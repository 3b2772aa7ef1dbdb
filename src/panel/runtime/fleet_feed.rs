//! The thread that watches the other running sessions. It sleeps until one of their files changes.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::first_frame::FirstFrame;
use crate::api::log;
use crate::panel::state::effect::{Messages, Msg};
use crate::panel::state::settings::Settings;
use crate::session::claude::registry;
use crate::session::fleet::running::Running;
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
    followed: Option<String>,
    running: Running,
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
        let mut feed = Feed { running: Running::new(&paths, &settings.config, settings.prices), paths, followed };
        feed.serve(Watch::new(move |hint| drop(hints.send(Request::Changed(hint)))), &requests, &messages);
    });
    sender
}

impl Feed {
    fn serve(&mut self, mut watch: Watch, requests: &Receiver<Request>, messages: &Messages) {
        let (mut hint, mut shown) = (Hint::Anything, None);
        loop {
            let mut hosts = registry::hosts(&self.paths);
            hosts.retain(|host| Some(&host.session_id) != self.followed.as_ref());
            let again = self.running.read(hosts, &hint, &mut watch);
            let now = (self.running.cards().into_iter().map(Arc::new).collect::<Vec<_>>(), watch.has_failed());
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
            Request::Settings(settings) => {
                self.running.config = settings.config;
                self.running.prices = settings.prices;
            }
        }
        Hint::Anything
    }
}
