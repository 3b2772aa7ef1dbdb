//! The thread that watches the followed session's changed files, their repositories and their marks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use super::first_frame::FirstFrame;
use crate::panel::state::effect::{Messages, Msg};
use crate::session::Session;
use crate::session::changes::Scope;
use crate::session::review::Surveyor;
use crate::sys::paths::Paths;
use crate::sys::watch::{Hint, Turnstile, Watch};

/// A commit writes several files, and an agent writes many.
const CALM: Duration = Duration::from_millis(100);
const MOST_WATCHED: usize = 500;

pub enum Request {
    /// Its changes are not as they were.
    Session(Arc<Session>),
    Changed(Hint),
}

pub fn start(paths: Paths, messages: Messages, first_frame: FirstFrame) -> Sender<Request> {
    let (sender, requests) = mpsc::channel();
    let hints = sender.clone();
    std::thread::spawn(move || {
        first_frame.wait();
        let turnstile = Arc::new(Turnstile::default());
        let gate = turnstile.clone();
        let watch = Watch::new(move |hint| drop(gate.admit(hint).map(|hint| hints.send(Request::Changed(hint)))));
        serve(&paths, watch, &turnstile, &requests, &messages);
    });
    sender
}

fn serve(paths: &Paths, mut watch: Watch, turnstile: &Turnstile, requests: &Receiver<Request>, messages: &Messages) {
    let mut surveyor = Surveyor::new(paths);
    let mut followed: Option<Arc<Session>> = None;
    let mut is_watch_new = false;
    loop {
        let pause = if is_watch_new { Some(Duration::ZERO) } else { watch.poll_interval() };
        let first = match requests.recv_timeout(pause.unwrap_or(Duration::MAX)) {
            Ok(request) => Some(request),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return,
        };
        let mut is_due = first.is_none();
        let mut has_git_changed = is_watch_new || (is_due && surveyor.has_git_moved());
        if matches!(first, Some(Request::Changed(_))) {
            std::thread::sleep(CALM);
        }
        for request in first.into_iter().chain(requests.try_iter()) {
            match request {
                Request::Session(session) => {
                    followed = Some(session);
                    is_due = true;
                }
                Request::Changed(hint) => {
                    let hint = turnstile.release(hint);
                    has_git_changed |= surveyor.git_folders().any(|folder| hint.concerns(&folder));
                    is_due |= hint.concerns(&paths.store())
                        || matches!(hint, Hint::Paths(changed) if changed.iter().any(|path| surveyor.concerns(path)));
                }
            }
        }
        let Some(session) = followed.as_ref().filter(|_| is_due || has_git_changed) else { continue };
        let review = surveyor.look(session, has_git_changed);
        let _ = messages.send(Msg::Review(session.id.clone(), review));
        let files = session.changes.files(Scope::Session).iter();
        // Without its folder, a watch would go to an ancestor as busy as the home or `/tmp`.
        let folders: BTreeSet<&Path> = files.filter_map(|file| Path::new(&*file.absolute).parent()).collect();
        let folders = folders.into_iter().filter(|folder| folder.is_dir()).take(MOST_WATCHED).map(PathBuf::from);
        is_watch_new = watch.set(folders.chain(surveyor.git_folders()).chain([paths.data.clone()]));
    }
}
