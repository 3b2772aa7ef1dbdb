//! Finds the checks that agents have run in a project, for the person to choose from.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use crate::session::claude::locate;
use crate::session::evidence::CheckOutcome;
use crate::session::{Session, SessionReader};
use crate::sys::config::Config;
use crate::sys::paths::{Paths, children};
use crate::sys::text;

/// Besides the followed one, the newest of its folder.
const MOST_SESSIONS: usize = 4;
const LARGEST: u64 = 30 << 20;

/// Runs of all tests come first, and then the most frequent.
pub fn find(session: &Session, paths: &Paths, config: &Config) -> Vec<String> {
    let is_other = |path: &std::path::PathBuf| {
        *path != session.path
            && path.extension().is_some_and(|it| it == "jsonl")
            && path.metadata().is_ok_and(|it| it.len() < LARGEST)
    };
    let mut others: Vec<_> = session.path.parent().into_iter().flat_map(children).filter(is_other).collect();
    others.sort_by_cached_key(|path| Reverse(locate::modified(path)));
    let read =
        others.iter().take(MOST_SESSIONS).map(|path| SessionReader::snapshot_with_work(path, paths, config, None));
    let others: Vec<Session> = read.filter(|other| other.about.cwd == session.about.cwd).collect();
    let turns = others.iter().chain([session]).flat_map(|session| &session.turns);
    let checks = turns.filter_map(|turn| turn.evidence.as_deref()).flat_map(|evidence| &evidence.checks);
    let mut counts: HashMap<&(Arc<str>, bool), usize> = HashMap::new();
    for line in checks.filter(|check| check.outcome != CheckOutcome::Unknown).filter_map(|check| check.line.as_ref()) {
        *counts.entry(line).or_default() += 1;
    }
    // What is shown must be all that would run.
    let mut ranked: Vec<_> = counts.into_iter().filter(|((line, _), _)| text::spelt_out(line) == **line).collect();
    ranked.sort_by_key(|((line, is_whole), count)| (!is_whole, Reverse(*count), line.clone()));
    ranked.into_iter().map(|((line, _), _)| line.to_string()).collect()
}
