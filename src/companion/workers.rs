//! Blocking work, which the runner keeps off the event loop.

use std::io::Write as _;
use std::time::{Duration, Instant};

use super::bridge::protocol::{Push, Ticket};
use super::input::{Input, Inputs};
use crate::api::log::Reader;
use crate::rules::Check;
use crate::rules::worker::Worker;
use crate::session::evidence::standing::{self, Standing};
use crate::session::evidence::{Finding, FindingKind};
use crate::session::target::Found;
use crate::session::{Outcome, SessionReader};
use crate::sys::clock::Millis;
use crate::sys::config::Checks;
use crate::sys::paths::Paths;
use std::sync::Arc;

/// A thread of its own, so that a full pipe cannot stall the loop.
pub fn start_printer() -> std::sync::mpsc::Sender<Push> {
    let (sender, pushes) = std::sync::mpsc::channel::<Push>();
    std::thread::spawn(move || {
        for line in pushes.iter().filter_map(|push| serde_json::to_string(&push).ok()) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    });
    sender
}

pub fn start_matcher(inputs: Inputs) -> std::sync::mpsc::Sender<(Ticket, Check)> {
    let (sender, checks) = std::sync::mpsc::channel::<(Ticket, Check)>();
    std::thread::spawn(move || {
        let mut worker = Worker::default();
        for (ticket, check) in checks {
            let outcome = check.run(&mut worker);
            let _ = inputs.send(Input::Checked(ticket, check, outcome));
        }
    });
    sender
}

/// The findings of the turns with these prompt ids, once the transcript has the end of the last.
pub fn findings(paths: &Paths, checks: &Checks, session_id: &str, prompt_ids: &[String]) -> Vec<Finding> {
    const PATIENCE: Duration = Duration::from_secs(2);
    const PAUSE: Duration = Duration::from_millis(80);
    let began = Instant::now();
    let mut reader = None;
    loop {
        std::thread::sleep(PAUSE);
        if reader.is_none()
            && let Some(path) = Found::with_id(paths, session_id).path
        {
            reader = Some(SessionReader::new(&path, Arc::default()).with_work(paths, checks));
        }
        let session = reader
            .as_mut()
            .map(|reader| {
                reader.read_all();
                reader.session(Some(0))
            })
            .unwrap_or_default();
        let last = prompt_ids.last().and_then(|id| session.turn_of_prompt(id));
        let has_ended = last.is_some_and(|turn| turn.work.outcome != Outcome::Running);
        if has_ended || began.elapsed() > PATIENCE {
            let log = Reader::new(&paths.log()).recent(session_id).unwrap_or_default();
            let failures = standing::last_work(&session).map(|work| Standing::of(work, &session, &log).failures);
            let turns = prompt_ids.iter().filter_map(|id| session.turn_of_prompt(id));
            let own = turns.filter_map(|turn| turn.evidence.as_deref()).flat_map(|evidence| &evidence.findings);
            let own = own.filter(|finding| finding.kind != FindingKind::CheckFailed).cloned();
            let mut all: Vec<Finding> = own.chain(failures.into_iter().flatten().map(|it| it.finding)).collect();
            all.sort_by_key(|finding| !finding.is_grave);
            return all;
        }
    }
}

/// The tests that the session has weakened since a time, and not restored.
pub fn weakened_since(paths: &Paths, session_id: &str, time: Millis) -> Vec<String> {
    // A line lands up to 200 ms after its event.
    std::thread::sleep(Duration::from_millis(250));
    let Some(path) = Found::with_id(paths, session_id).path else { return Vec::new() };
    let mut reader = SessionReader::new(&path, Arc::default()).with_work(paths, &Checks::default());
    reader.read_all();
    reader.session(Some(0));
    reader.weakened_since(time)
}
