//! Follows the checks of a pushed commit, with back-off and an end. `forge` asks for them.

mod forge;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::task::{AbortHandle, JoinSet};

use self::forge::Forge;
use super::framework::verify_wire::Report;
use super::input::{Input, Inputs};
use crate::api::log::{CiEntry, Stage};
use crate::api::socket::verify::Ci;
use crate::sys::git_head;
use crate::sys::paths::Paths;
use crate::worktree::git::Repository;
use crate::worktree::real_path;

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// A commit that has no check by then will get none.
const FIRST_CHECK: Duration = Duration::from_secs(180);
const LONGEST: Duration = Duration::from_secs(2 * 3_600);
const MOST_ERRORS: u32 = 4;

#[derive(Default)]
pub struct Following {
    /// Dropping them ends them.
    tasks: JoinSet<()>,
    /// The one that has found a pushed commit. A push that failed must not end it.
    current: Arc<Mutex<Option<AbortHandle>>>,
}

impl Following {
    pub fn follow(&mut self, folder: String, paths: &Paths, inputs: &Inputs) {
        while self.tasks.try_join_next().is_some() {}
        let (paths, inputs, current) = (paths.clone(), inputs.clone(), self.current.clone());
        self.tasks.spawn(async move {
            let Ok(Some((forge, commit))) = tokio::task::spawn_blocking(move || pushed(&folder, &paths)).await else {
                return;
            };
            let mut polling = JoinSet::new();
            let handle = polling.spawn(poll(forge, commit, inputs));
            if let Some(earlier) = current.lock().unwrap_or_else(PoisonError::into_inner).replace(handle) {
                earlier.abort();
            }
            polling.join_next().await;
        });
    }

    pub fn stop(&mut self) {
        *self = Self::default();
    }
}

/// The commit that is checked out, if a remote has it.
fn pushed(folder: &str, paths: &Paths) -> Option<(Forge, String)> {
    let folder = real_path(Path::new(folder));
    let repository = Repository::open(git_head::root_of(&folder)?, paths).ok()?;
    let commit = repository.head().ok()??;
    Some((Forge::at(repository.remote_with(&commit)?, &repository.root)?, commit))
}

async fn poll(forge: Forge, commit: String, inputs: Inputs) {
    let report = |news| drop(inputs.send(Input::Verified(Report::Ci(news))));
    let as_news = |outcome, failed, log: String| {
        Ok(Ci { run: CiEntry { commit: commit.clone(), outcome, failed }, log: log.into() })
    };
    let began = Instant::now();
    let mut pause = FIRST_PAUSE;
    let (mut errors, mut passes) = (0, 0);
    while began.elapsed() < LONGEST {
        tokio::time::sleep(pause).await;
        pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        let checks = match forge.checks(&commit).await {
            Ok(checks) => checks,
            Err(error) if errors + 1 == MOST_ERRORS => return report(Err(format!("{error:#}"))),
            Err(_) => {
                errors += 1;
                continue;
            }
        };
        errors = 0;
        let failed: Vec<_> = checks.iter().filter(|check| check.stage == Stage::Failed).collect();
        if let Some(first) = failed.first() {
            let names = failed.iter().map(|check| check.name.clone()).collect();
            return report(as_news(Some(Stage::Failed), names, forge.log_of(first).await));
        }
        if checks.is_empty() && began.elapsed() > FIRST_CHECK {
            break;
        }
        let has_passed = !checks.is_empty() && checks.iter().all(|check| check.stage == Stage::Passed);
        passes = if has_passed { passes + 1 } else { 0 };
        let outcome = if has_passed { Some(Stage::Passed) } else { checks.first().map(|_| Stage::Running) };
        report(as_news(outcome, Vec::new(), String::new()));
        // One workflow can start another.
        if passes == 3 {
            return;
        }
    }
    report(as_news(None, Vec::new(), String::new()));
}
