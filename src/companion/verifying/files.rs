//! The thread that ties a result to the files: what changed before it, while it ran, and after it.
//!
//! The project's folders are watched only from a result until the first change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::Duration;

use crate::api::log::{ChangedSince, Filter, Payload, Reader, Stage, VerifyEntry};
use crate::api::socket::verify::ProjectCheck;
use crate::api::store::Store;
use crate::companion::framework::verify_wire::{Aftermath, Order, Report};
use crate::companion::input::{Input, Inputs};
use crate::companion::workers;
use crate::session::evidence::lines;
use crate::sys::clock::Millis;
use crate::sys::paths::{Paths, within};
use crate::sys::watch::{Hint, Turnstile, Watch};
use crate::worktree::snapshot::Snapshot;
use crate::worktree::{self, Cause, Sighting, real_path};

const CALM: Duration = Duration::from_millis(150);
/// Deeper folders are looked at when a turn ends.
const MOST_WATCHED: usize = 2_000;

pub enum Job {
    Order(Order),
    StoreChanged,
    Changed(Hint),
}

pub struct Worker {
    paths: Paths,
    inputs: Inputs,
    jobs: Sender<Job>,
    turnstile: Arc<Turnstile>,
    session_id: String,
    folder: String,
    keeps_checkpoints: bool,
    /// The newest, which spares the next one its reading.
    latest: Option<Arc<Snapshot>>,
    at_last_run: Option<Arc<Snapshot>>,
    at_last_pass: Option<Arc<Snapshot>>,
    /// The files as a result that is not stale found them.
    watched: Option<(Arc<Snapshot>, Watch)>,
}

impl Worker {
    pub fn new(paths: Paths, inputs: Inputs, jobs: Sender<Job>) -> Self {
        let (turnstile, session_id, folder, latest, at_last_run, at_last_pass, watched) = Default::default();
        Self {
            paths,
            inputs,
            jobs,
            turnstile,
            session_id,
            folder,
            keeps_checkpoints: false,
            latest,
            at_last_run,
            at_last_pass,
            watched,
        }
    }

    pub fn serve(mut self, jobs: &Receiver<Job>) {
        for job in jobs {
            match job {
                Job::Order(order) => self.take(order),
                Job::StoreChanged => self.report_project(),
                Job::Changed(hint) => {
                    std::thread::sleep(CALM);
                    self.turnstile.release(hint);
                    self.look();
                }
            }
        }
    }

    fn take(&mut self, order: Order) {
        match order {
            Order::Follow { session_id, folder, keeps_checkpoints } => {
                *self = Self::new(self.paths.clone(), self.inputs.clone(), self.jobs.clone());
                (self.session_id, self.folder, self.keeps_checkpoints) = (session_id, folder, keeps_checkpoints);
                self.report_project();
                self.report_last_run();
            }
            Order::Remember(check) => {
                if let Err(error) = check.save(&Store::of(&self.paths), &self.folder) {
                    let _ = self.inputs.send(Input::Warning(format!("the project's check is not remembered: {error}")));
                }
            }
            Order::Begin { ticket, if_changed_since } => {
                self.look();
                let now = self.snapshot();
                let is_needed = if_changed_since.is_none_or(|time| match &self.at_last_run {
                    Some(last) => !now.changes_since(last).is_empty(),
                    None => !self.keeps_checkpoints || !self.authors_since(Some(time)).is_empty(),
                });
                if is_needed {
                    self.watched = None;
                }
                self.report(Report::Begun { ticket, is_needed });
            }
            Order::End { ticket, run, output, attempts_since } => {
                let aftermath = self.end(&run, &output, attempts_since);
                self.report(Report::Ended(ticket, aftermath));
            }
            Order::WatchAfter(commands)
                if self.keeps_checkpoints && commands.iter().any(|it| lines::holds_check(it)) =>
            {
                self.look();
                let now = self.snapshot();
                self.watch(now);
            }
            Order::Look | Order::WatchAfter(_) => self.look(),
            Order::Spawn { .. } | Order::Kill => {}
        }
    }

    fn snapshot(&mut self) -> Arc<Snapshot> {
        let now = Arc::new(Snapshot::take(&self.root(), self.latest.as_deref()));
        self.latest = Some(now.clone());
        now
    }

    fn root(&self) -> PathBuf {
        real_path(Path::new(&self.folder))
    }

    fn end(&mut self, run: &VerifyEntry, output: &str, attempts_since: Option<Millis>) -> Aftermath {
        let before = self.latest.clone().unwrap_or_default();
        let now = self.snapshot();
        // A check leaves logs and reports of its own.
        let by_calls = self.authors_since(Some(run.started));
        let counts = |path: &str| lines::is_source(path) || by_calls.iter().any(|file| file.path == path);
        let is_stale = now.changes_since(&before).iter().any(|(path, _)| counts(path));
        let mut aftermath = Aftermath { is_stale, ..Aftermath::default() };
        if let Some(time) = attempts_since.filter(|_| run.outcome == Stage::Passed) {
            aftermath.weakened = workers::weakened_since(&self.paths, &self.session_id, time);
        }
        if run.outcome == Stage::Passed && aftermath.weakened.is_empty() {
            self.at_last_pass = Some(now.clone());
        } else {
            aftermath.failed_tests = lines::failed_tests(output);
            aftermath.changed = self.changed_since_pass(run.passed_at, &before);
        }
        self.at_last_run = Some(if aftermath.is_stale { before } else { now.clone() });
        if !aftermath.is_stale {
            self.watch(now);
        }
        aftermath
    }

    fn changed_since_pass(&self, passed_at: Option<Millis>, now: &Snapshot) -> Vec<ChangedSince> {
        let mut changed = self.authors_since(passed_at);
        for (path, _) in self.at_last_pass.iter().flat_map(|passed| now.changes_since(passed)).take(1_000) {
            if changed.iter().all(|known| known.path != path) {
                changed.push(ChangedSince { path, by: None, uncertain: false });
            }
        }
        let root = self.root();
        let shown = |path: &str| within(path, root.to_str()).unwrap_or(path).to_owned();
        changed.into_iter().map(|file| ChangedSince { path: shown(&file.path), ..file }).collect()
    }

    /// Each of the project's files that calls have changed since, and that is not as it was, with each author. The
    /// latest first.
    fn authors_since(&self, time: Option<Millis>) -> Vec<ChangedSince> {
        let store = worktree::Store::open(&worktree::Store::folder(&self.paths, &self.session_id)).ok().flatten();
        let mut checkpoints = store.and_then(|store| store.after(0).ok()).unwrap_or_default();
        checkpoints.retain(|it| Some(it.time) >= time && matches!(it.cause, Cause::Edit | Cause::Command));
        let mut differs: HashMap<&str, bool> = HashMap::new();
        let root = self.root();
        for change in checkpoints.iter().flat_map(|checkpoint| &checkpoint.files) {
            let is_inside = within(&change.path, root.to_str()).is_some_and(|path| !path.starts_with(".claude/"));
            differs
                .entry(&change.path)
                .or_insert_with(|| is_inside && Sighting::take(&change.path).version != change.before);
        }
        let mut doubts = indexmap::IndexMap::<_, bool, foldhash::fast::RandomState>::default();
        for checkpoint in checkpoints.iter().rev() {
            let authors: Vec<&str> =
                checkpoint.calls.iter().map(|call| call.agent_id.as_deref().unwrap_or("main")).collect();
            let is_in_doubt = checkpoint.may_be_outside || authors.windows(2).any(|pair| pair[0] != pair[1]);
            for change in checkpoint.files.iter().filter(|change| differs[change.path.as_str()]) {
                for by in &authors {
                    *doubts.entry((change.path.clone(), (*by).to_owned())).or_insert(true) &= is_in_doubt;
                }
            }
        }
        doubts.into_iter().map(|((path, by), uncertain)| ChangedSince { path, by: Some(by), uncertain }).collect()
    }

    fn watch(&mut self, files: Arc<Snapshot>) {
        let (turnstile, jobs) = (self.turnstile.clone(), self.jobs.clone());
        let mut watch = Watch::new(move |hint| drop(turnstile.admit(hint).map(|hint| jobs.send(Job::Changed(hint)))));
        watch.set(files.folders.iter().take(MOST_WATCHED).cloned());
        self.watched = Some((files, watch));
        // A change may have come just before the watch.
        let _ = self.jobs.send(Job::Order(Order::Look));
    }

    fn look(&mut self) {
        let Some((files, _)) = &self.watched else { return };
        let now = Snapshot::take(&self.root(), Some(files));
        let Some(time) = now.changes_since(files).into_iter().map(|(_, time)| time).max() else { return };
        self.watched = None;
        self.report(Report::Stale);
        if self.keeps_checkpoints {
            // If this fails, so do the checkpoints of calls, which say why.
            let _ = worktree::Store::create(&worktree::Store::folder(&self.paths, &self.session_id))
                .and_then(|mut store| store.note_change_elsewhere(time));
        }
    }

    /// The keeper of the store says so if that cannot be read.
    fn report_project(&self) {
        if let Ok(check) = ProjectCheck::load(&Store::of(&self.paths), &self.folder) {
            self.report(Report::Project(check));
        }
    }

    fn report_last_run(&self) {
        let filter = Filter { session_id: Some(&self.session_id), kind: Some("verify"), after: 0 };
        let last = Reader::new(&self.paths.log()).newest(filter, 1).ok().and_then(|mut entries| entries.pop());
        if let Some(Payload::Verify(run)) = last.map(|entry| entry.payload) {
            self.report(Report::Recalled(run));
        }
    }

    fn report(&self, report: Report) {
        let _ = self.inputs.send(Input::Verified(report));
    }
}
