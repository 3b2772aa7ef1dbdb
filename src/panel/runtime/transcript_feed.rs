//! The thread that follows a session on disk. It sleeps until a file changes.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use super::first_frame::FirstFrame;
use super::stored;
use crate::api::store::Store;
use crate::panel::state::effect::{Messages, Msg};
use crate::panel::state::shared::Followed;
use crate::session::claude::follow::Follower;
use crate::session::claude::registry;
use crate::session::reading::body::BodyReader;
use crate::session::target::Target;
use crate::session::{SessionReader, Source};
use crate::sys::config::Checks;
use crate::sys::paths::Paths;
use crate::sys::prices::Prices;
use crate::sys::watch::{Hint, Watch};

/// A long read pauses this often at the most, to show progress and serve requests.
const SLICE: Duration = Duration::from_millis(12);
/// A session that no registry lists counts as running for this long after its file has grown.
const SIGN_OF_LIFE: Duration = Duration::from_secs(120);

pub enum Request {
    Changed(Hint),
    Body(Option<Source>),
    Follow(Target),
    Stay(bool),
    Prices(Arc<Prices>),
    Checks(Box<Checks>),
}

struct Feed {
    paths: Paths,
    prices: Arc<Prices>,
    checks: Checks,
    messages: Messages,
    follower: Follower,
    stay: bool,
    open: Option<Open>,
    body: Option<BodyReader>,
    shown: Followed,
}

struct Open {
    reader: SessionReader,
    /// Stands in for the reader while that is still in the older part of the file.
    preview: Option<SessionReader>,
    /// Bytes read and bytes in all, during the first read.
    progress: Option<(u64, u64)>,
    had_host: bool,
    grew: Option<Instant>,
}

pub fn start(
    paths: Paths,
    target: Target,
    prices: Arc<Prices>,
    checks: Checks,
    messages: Messages,
    first_frame: FirstFrame,
) -> Sender<Request> {
    let (sender, requests) = mpsc::channel();
    let hints = sender.clone();
    std::thread::spawn(move || {
        let follower = Follower::new(target);
        let mut feed = Feed {
            paths,
            prices,
            checks,
            messages,
            follower,
            stay: false,
            open: None,
            body: None,
            shown: Followed::default(),
        };
        feed.choose();
        if feed.open.as_ref().is_some_and(|open| open.preview.is_some()) {
            feed.publish(false);
            first_frame.wait();
        }
        feed.serve(Watch::new(move |hint| drop(hints.send(Request::Changed(hint)))), &requests);
    });
    sender
}

impl Feed {
    fn serve(&mut self, mut watch: Watch, requests: &Receiver<Request>) {
        let mut hint = Hint::Anything;
        let mut is_behind = false;
        let mut slice = SLICE;
        loop {
            let only_grew = !is_behind
                && self.open.as_ref().is_some_and(|open| open.reader.knows(&hint) && open.reader.path().exists());
            if !only_grew {
                self.choose();
            }
            is_behind = self.read(&hint, slice);
            let mut has_new_watch = false;
            if !only_grew {
                let own = self.open.iter().flat_map(|open| open.reader.folders());
                has_new_watch = watch.set(self.follower.folders(&self.paths).into_iter().chain(own));
            }
            let began = Instant::now();
            self.publish(watch.has_failed());
            // To show a session takes longer as it grows. With slices of one length, a long read would be quadratic.
            slice = SLICE.max(began.elapsed() * 4);
            self.read_body(false);

            let fades = self.open.as_ref().and_then(Open::life_left);
            let first = if is_behind || has_new_watch {
                None
            } else {
                let pause = [watch.poll_interval(), fades].into_iter().flatten().min();
                let Some(request) = self.wait(requests, pause) else { return };
                Some(request)
            };
            hint = if has_new_watch { Hint::Anything } else { Hint::Paths(Vec::new()) };
            for request in first.into_iter().chain(requests.try_iter()) {
                hint = hint.and(self.take(request));
            }
        }
    }

    /// The next request that may change the session, or `None` once the panel has gone. Those that come with each move
    /// of the selection are served meanwhile, since working a long session out anew would delay them.
    fn wait(&mut self, requests: &Receiver<Request>, pause: Option<Duration>) -> Option<Request> {
        let began = Instant::now();
        loop {
            let left = pause.map_or(Duration::MAX, |pause| pause.saturating_sub(began.elapsed()));
            match requests.recv_timeout(left) {
                Ok(Request::Body(source)) => self.open_body(source),
                Ok(Request::Stay(stay)) => {
                    self.stay = stay;
                    let before = self.follower.current.clone();
                    self.choose();
                    if self.follower.current != before || self.follower.host != self.shown.host {
                        return Some(Request::Changed(Hint::Anything));
                    }
                }
                Ok(request) => return Some(request),
                Err(RecvTimeoutError::Timeout) => return Some(Request::Changed(Hint::Anything)),
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
    }

    fn open_body(&mut self, source: Option<Source>) {
        let cwd = self.shown.session.as_ref().and_then(|session| session.about.cwd.clone());
        self.body = source.map(|source| BodyReader::new(source, cwd));
        self.read_body(true);
    }

    fn take(&mut self, request: Request) -> Hint {
        match request {
            Request::Changed(hint) => return hint,
            Request::Body(source) => {
                self.open_body(source);
                return Hint::Paths(Vec::new());
            }
            Request::Follow(target) => self.follower = Follower::new(target),
            Request::Stay(stay) => self.stay = stay,
            Request::Prices(prices) if prices != self.prices => {
                self.prices = prices;
                self.open = None;
            }
            Request::Checks(checks) if *checks != self.checks => {
                self.checks = *checks;
                self.open = None;
            }
            Request::Prices(_) | Request::Checks(_) => {}
        }
        Hint::Anything
    }

    fn choose(&mut self) {
        self.follower.update(&self.paths, &registry::hosts(&self.paths), self.stay);
        let path = self.follower.current.as_ref().and_then(|found| found.path.as_deref());
        if path != self.open.as_ref().map(|open| open.reader.path()) {
            self.open =
                path.filter(|path| path.exists()).map(|path| Open::new(path, &self.paths, &self.prices, &self.checks));
        }
        if let Some(open) = &mut self.open {
            open.had_host |= self.follower.host.is_some();
        }
    }

    /// Reads for one slice of time. True when there is more.
    fn read(&mut self, hint: &Hint, slice: Duration) -> bool {
        let Some(open) = &mut self.open else { return false };
        let began = Instant::now();
        let mut gained = 0;
        let mut behind = false;
        open.reader.read(hint, &mut |bytes| {
            gained += bytes;
            behind = began.elapsed() > slice && gained > 0;
            if behind { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        match &mut open.progress {
            Some((read, total)) if behind => {
                *total = if *total == 0 { open.reader.size() } else { *total };
                *read += gained;
            }
            Some(_) => open.progress = None,
            None if gained > 0 => open.grew = Some(Instant::now()),
            None => {}
        }
        open.preview.take_if(|_| !behind || open.reader.has_read_main());
        open.preview.iter_mut().for_each(SessionReader::read_all);
        behind
    }

    fn publish(&mut self, polling: bool) {
        let host = self.follower.host.clone();
        let session = self.open.as_mut().map(|open| {
            let started = host.as_ref().map(|host| host.started).or(open.life_left().map(|_| 0));
            let mut session = open.preview.as_mut().unwrap_or(&mut open.reader).session(started);
            session.loading =
                open.progress.map(|(read, total)| (read * 100).checked_div(total).unwrap_or(0).min(99) as u8);
            Arc::new(session)
        });
        let id = self.follower.current.as_ref().map(|found| found.id.clone());
        let seen = if id == self.shown.id {
            self.shown.seen
        } else {
            id.as_ref().and_then(|id| stored::seen(&Store::of(&self.paths), id))
        };
        let followed = Followed { seen, searched: true, id, session, host, polling };
        if followed != self.shown {
            self.shown = followed.clone();
            let _ = self.messages.send(Msg::Followed(followed));
        }
    }

    fn read_body(&mut self, is_new: bool) {
        let Some(reader) = &mut self.body else { return };
        let body = match reader.read() {
            Ok(changed) if changed || is_new => Ok(reader.body.clone()),
            Err(error) if is_new => Err(format!("cannot read the transcript: {error}")),
            _ => return,
        };
        let _ = self.messages.send(Msg::Body(reader.source.clone(), body));
    }
}

impl Open {
    fn new(path: &Path, paths: &Paths, prices: &Arc<Prices>, checks: &Checks) -> Self {
        let reader = SessionReader::new(path, prices.clone()).with_work(paths, checks);
        let preview = Some(SessionReader::preview(path, prices));
        Self { reader, preview, progress: Some((0, 0)), had_host: false, grew: None }
    }

    fn life_left(&self) -> Option<Duration> {
        SIGN_OF_LIFE.checked_sub(self.grew.filter(|_| !self.had_host)?.elapsed())
    }
}
