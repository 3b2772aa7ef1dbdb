//! Counts what a reader had to pass over, so that nothing is missing from a session in silence.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use crate::session::claude::events;
use crate::session::claude::glance::glance;
use crate::session::claude::tail::{Line, Tail, Unfinished};
use crate::session::fold::Fold;
use crate::session::turns::summary::Session;

#[derive(Default)]
pub struct Skipped {
    pub damaged: u32,
    oversize: u32,
    /// The last line of each thread's file, where it has no end.
    unfinished: HashMap<usize, Unfinished>,
    /// With the cause.
    unreadable: BTreeMap<PathBuf, String>,
}

impl Skipped {
    /// Folds a line of a thread's file, and counts it if that fails.
    pub fn fold_line(&mut self, fold: &mut Fold, thread: usize, line: Line<'_>) {
        match line {
            Line::Whole { bytes, .. } if fold.passes_over(thread, bytes, glance) => {}
            Line::Whole { at, bytes } => {
                let is_whole = events::of_line(at, bytes, |event| fold.take(thread, event));
                self.damaged += u32::from(!is_whole);
            }
            Line::TooLong => self.oversize += 1,
        }
    }

    /// Notes how a thread's file ends for now.
    pub fn note_end(&mut self, thread: usize, tail: &Tail) {
        match tail.unfinished() {
            Some(line) => self.unfinished.insert(thread, line),
            None => self.unfinished.remove(&thread),
        };
    }

    /// Notes the latest attempt to read an agent's file, or a folder of them.
    pub fn note_attempt(&mut self, path: &Path, attempt: io::Result<()>) {
        match attempt {
            Ok(()) => self.unreadable.remove(path),
            Err(error) => self.unreadable.insert(path.to_owned(), error.to_string()),
        };
    }

    /// While the session runs, a line without an end may still be being written.
    pub fn tell(&self, session: &mut Session, is_running: bool) {
        let count = |kind| self.unfinished.values().filter(|line| **line == kind).count() as u32;
        let torn = if is_running { 0 } else { count(Unfinished::Short) };
        session.oversize_lines = self.oversize + count(Unfinished::TooLong);
        session.skipped_lines = self.damaged + torn + session.oversize_lines + self.unreadable.len() as u32;
        session.unreadable =
            self.unreadable.iter().map(|(path, cause)| format!("{}: {cause}", path.display())).collect();
    }
}
