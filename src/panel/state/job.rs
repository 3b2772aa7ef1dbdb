//! Slow work that a pane wants done. The runtime gives it a thread, and ends it when it is no longer wanted.

use std::any::Any;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::sys::paths::Paths;
use crate::sys::text::fingerprint;

/// What a job has found. Only the pane that started it knows its type.
pub type News = Box<dyn Any + Send>;

const REPORT_EVERY: Duration = Duration::from_millis(80);

pub struct Job {
    /// The job is started anew whenever this changes.
    pub key: u64,
    pub work: Box<dyn FnOnce(&mut Worker) + Send>,
}

impl Job {
    pub fn new(key: impl std::hash::Hash, work: impl FnOnce(&mut Worker) + Send + 'static) -> Self {
        Self { key: fingerprint(key), work: Box::new(work) }
    }
}

/// A job's line to the panel.
pub struct Worker {
    pub paths: Paths,
    deliver: Box<dyn Fn(News) + Send>,
    /// Its other end is dropped when the job is no longer wanted.
    wanted: std::sync::Weak<()>,
    last_report: Instant,
}

impl Worker {
    pub fn new(paths: Paths, wanted: &Arc<()>, deliver: impl Fn(News) + Send + 'static) -> Self {
        Self { paths, deliver: Box::new(deliver), wanted: Arc::downgrade(wanted), last_report: Instant::now() }
    }

    pub fn is_wanted(&self) -> bool {
        self.wanted.strong_count() > 0
    }

    pub fn report(&mut self, news: impl Any + Send) {
        self.last_report = Instant::now();
        if self.is_wanted() {
            (self.deliver)(Box::new(news));
        }
    }

    /// For progress. It breaks once the job is no longer wanted.
    pub fn report_now_and_then<T: Any + Send>(&mut self, news: impl FnOnce() -> T) -> ControlFlow<()> {
        if self.last_report.elapsed() > REPORT_EVERY {
            self.report(news());
        }
        if self.is_wanted() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
