//! Keeps the session's checkpoints on a thread of its own, in the order of the calls.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::framework::tracking_wire::{Order, Report, Untold};
use super::input::{Input, Inputs};
use super::{saved, undoing};
use crate::session::reading::checkpoints::added_lines;
use crate::sys::paths::Paths;
use crate::sys::watch::{Hint, Turnstile, Watch};
use crate::worktree::{Cause, Claims, Manner, Sighting, Tracker, real_path, restore};

/// A change from outside is looked at once its author has had this long to finish.
const CALM: Duration = Duration::from_millis(250);
/// The session's files in further folders are looked at when a call or a turn begins.
const MOST_WATCHED: usize = 256;

enum Job {
    /// With the file as an edit left it.
    Order(Box<Order>, Option<Sighting>),
    Changed(Hint),
    Confirm(oneshot::Sender<()>),
}

pub struct Tracking {
    jobs: Sender<Job>,
    claims: Claims,
}

struct Worker {
    paths: Paths,
    inputs: Inputs,
    claims: Claims,
    session_id: String,
    tracker: Option<Tracker>,
}

impl Tracking {
    pub fn start(paths: Paths, inputs: Inputs) -> Self {
        let (jobs, waiting) = mpsc::channel();
        let claims = Claims::default();
        let worker = Worker { paths, inputs, claims: claims.clone(), session_id: String::new(), tracker: None };
        let hints = jobs.clone();
        std::thread::spawn(move || worker.serve(&waiting, hints));
        Self { jobs, claims }
    }

    /// An edit's file is read on the spot, so that it never waits for a scan.
    pub fn order(&self, mut order: Order) {
        let mut after = None;
        match &mut order {
            Order::BeginEdit { call, path } => {
                *path = real_path(Path::new(path)).to_string_lossy().into_owned();
                self.claims.stake(&call.id, path);
            }
            Order::EndEdit { call, path, took_place: true, waiting, .. } => {
                let now = Sighting::take(&real_path(Path::new(path)).to_string_lossy());
                self.claims.renew(&call.id, &waiting.iter().map(String::as_str).collect::<Vec<_>>(), &now);
                after = Some(now);
            }
            _ => {}
        }
        let _ = self.jobs.send(Job::Order(Box::new(order), after));
    }

    /// Resolves once all orders so far are done, or after `patience`.
    pub fn done(&self, patience: Duration) -> impl Future<Output = ()> + use<> {
        let (confirm, confirmed) = oneshot::channel();
        let _ = self.jobs.send(Job::Confirm(confirm));
        async move { drop(tokio::time::timeout(patience, confirmed).await) }
    }
}

impl Worker {
    fn serve(mut self, jobs: &Receiver<Job>, hints: Sender<Job>) {
        let turnstile = Arc::new(Turnstile::default());
        let mut watch: Option<Watch> = None;
        // A hint that waits, with when it is due.
        let mut hinted: Option<(Hint, Instant)> = None;
        loop {
            let pause = hinted.as_ref().map_or(Duration::MAX, |(_, due)| due.saturating_duration_since(Instant::now()));
            match jobs.recv_timeout(pause) {
                Ok(Job::Order(order, after)) => self.take(*order, after),
                Ok(Job::Changed(hint)) => hinted = Some((hint, Instant::now() + CALM)),
                Ok(Job::Confirm(confirm)) => drop(confirm),
                Err(RecvTimeoutError::Timeout) => {
                    if let Some((hint, _)) = hinted.take() {
                        self.look(&turnstile.release(hint));
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
            self.pass_on_news();
            let folders = self.tracker.as_ref().map(Tracker::folders).unwrap_or_default();
            if watch.is_some() || !folders.is_empty() {
                let start = || start_watch(turnstile.clone(), hints.clone());
                watch.get_or_insert_with(start).set(folders.into_iter().take(MOST_WATCHED));
            }
        }
    }

    fn look(&mut self, hint: &Hint) {
        let Some(tracker) = &mut self.tracker else { return };
        if !matches!(hint, Hint::Paths(paths) if !paths.iter().any(|path| tracker.has_touched(path))) {
            tracker.look();
        }
    }

    fn take(&mut self, order: Order, after: Option<Sighting>) {
        if let Order::Follow { session_id, cap } = order {
            return self.follow(session_id, cap);
        }
        let Some(tracker) = &mut self.tracker else { return };
        match order {
            Order::Follow { .. } => {}
            Order::BeginEdit { call, path } => tracker.begin_edit(&call, &path),
            Order::EndEdit { call, overwrites, original, .. } => {
                tracker.end_edit(call, after, original.as_deref(), Manner { overwrites, only_moves: false });
            }
            Order::BeginCommand { ticket, command, in_time_until } => {
                tracker.begin_command(command, in_time_until);
                self.report(Report::Scanned(ticket));
            }
            Order::EndCommand { call_id, ending, time } => tracker.end_command(&call_id, ending, time),
            Order::Unseen(call) => tracker.miss(call),
            Order::CatchUp => tracker.catch_up(),
            Order::ReadLines { ticket, call_id } => {
                let lines = added_lines(tracker.folder(), &call_id).ok().flatten();
                self.report(Report::Lines(ticket, lines));
            }
            Order::Reverse { ticket, reversal, at_work } => {
                tracker.catch_up();
                let outcome = undoing::in_companion(&self.paths, &self.session_id, &reversal, &at_work);
                tracker.read_others_checkpoints();
                self.report_untold();
                self.report(Report::Undone(ticket, outcome.map_err(|error| format!("{error:#}"))));
            }
            Order::Told(ids) => {
                // At worst the model is told twice.
                let _ = restore::mark_told(tracker.folder(), &ids);
            }
        }
    }

    fn follow(&mut self, session_id: String, cap: u64) {
        if let Some(tracker) = self.tracker.as_mut().filter(|_| session_id == self.session_id) {
            tracker.cap = cap;
            return self.report_untold();
        }
        let mut tracker = Tracker::new(&self.paths, &session_id, cap, self.claims.clone());
        // If this fails, so does the first checkpoint, which says why.
        let _ = saved::Owner::note(&self.paths, tracker.folder(), None);
        match restore::recover(tracker.folder()) {
            Ok(false) => {}
            Ok(true) => tracker.troubles.push("an undo was cut short, and its files have been put back".to_owned()),
            Err(error) => tracker.troubles.push(format!("an undo was cut short, and cannot be put back: {error:#}")),
        }
        tracker.read_others_checkpoints();
        self.tracker = Some(tracker);
        self.session_id = session_id;
        self.report_untold();
    }

    fn report_untold(&self) {
        let found =
            self.tracker.as_ref().and_then(|tracker| restore::untold(tracker.folder()).ok()).unwrap_or_default();
        let untold = found.into_iter().map(|checkpoint| Untold {
            id: checkpoint.id,
            is_redo: checkpoint.cause == Cause::Redo,
            words: checkpoint.words.unwrap_or_default(),
            paths: checkpoint.files.into_iter().map(|file| file.path).collect(),
        });
        self.report(Report::Untold(untold.collect()));
    }

    fn pass_on_news(&mut self) {
        let Some(tracker) = &mut self.tracker else { return };
        let troubles = std::mem::take(&mut tracker.troubles).into_iter().map(Report::Trouble);
        let wipes = std::mem::take(&mut tracker.wipes).into_iter().filter_map(|wipe| {
            let paths = wipe.files.into_iter().filter(|file| file.is_wipe).map(|file| file.path).collect();
            Some(Report::Wiped { call: wipe.calls.into_iter().next()?, paths })
        });
        troubles.chain(wipes).for_each(|report| self.report(report));
    }

    fn report(&self, report: Report) {
        let _ = self.inputs.send(Input::Tracked(report));
    }
}

fn start_watch(turnstile: Arc<Turnstile>, hints: Sender<Job>) -> Watch {
    Watch::new(move |hint| {
        if let Some(hint) = turnstile.admit(hint) {
            let _ = hints.send(Job::Changed(hint));
        }
    })
}
