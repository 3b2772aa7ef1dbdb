//! The process that runs rules' patterns, and the handle on it.
//!
//! A backtracking regex can run for ever, and a thread cannot be ended. So the worker watches its own processor time,
//! names the rule that overran, and exits. That also holds when its parent has been killed.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use serde::{Deserialize, Serialize};

use super::engine::{Engine, Job, Match, Risk, Triggers};
use super::{Outcome, RuleSet};
use crate::sys::process;

/// In processor time, so that a busy machine does not make a sound rule look like a runaway.
const MATCH_LIMIT: Duration = Duration::from_millis(70);
const PARSE_LIMIT: Duration = Duration::from_millis(1_000);
const GLANCE: Duration = Duration::from_millis(10);
/// For one text, however many rules run away on it.
pub const PATIENCE: Duration = Duration::from_secs(3);

/// How many times each limit a text of this many bytes gets. Even a plain word takes time to find in megabytes.
pub fn allowance(length: usize) -> u32 {
    u32::try_from(length >> 20).unwrap_or(u32::MAX).saturating_add(1)
}

/// The rule that is being worked on, and the processor time at which it has overrun.
type Watched = Option<(usize, Duration)>;

#[derive(Serialize, Deserialize)]
enum Request {
    Load(Vec<Triggers>),
    /// The text follows the line, as this many raw bytes.
    Run(Job, usize),
}

#[derive(Serialize, Deserialize)]
enum Response {
    Matches(Vec<Match>),
    Runaway(usize),
}

fn send(mut sink: impl Write, message: &impl Serialize, text: &str) -> io::Result<()> {
    sink.write_all(&[serde_json::to_vec(message)?, b"\n".to_vec()].concat())?;
    sink.write_all(text.as_bytes())?;
    sink.flush()
}

fn processor_time() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// The worker's `main`.
pub fn serve() -> io::Result<()> {
    let current = Arc::new((Mutex::new(None), Condvar::new()));
    let watched = current.clone();
    std::thread::spawn(move || watch(&watched.0, &watched.1));
    let guard = |risk: Option<Risk>, allowance: u32| {
        let watched = risk.map(|risk| match risk {
            Risk::Matching(rule) => (rule, processor_time() + MATCH_LIMIT * allowance),
            Risk::Parsing(rule) => (rule, processor_time() + PARSE_LIMIT * allowance),
        });
        let before = std::mem::replace(&mut *current.0.lock().unwrap_or_else(PoisonError::into_inner), watched);
        if before.is_none() && risk.is_some() {
            current.1.notify_one();
        }
    };
    let (mut engine, mut input, mut line) = (Engine::default(), io::stdin().lock(), String::new());
    while input.read_line(&mut line)? > 0 {
        match serde_json::from_str(&std::mem::take(&mut line))? {
            Request::Load(triggers) => engine = Engine::new(triggers),
            Request::Run(job, length) => {
                let mut text = String::with_capacity(length);
                input.by_ref().take(length as u64).read_to_string(&mut text)?;
                let matches = engine.run(&job, &text, |risk| guard(risk, allowance(length)));
                send(io::stdout(), &Response::Matches(matches), "")?;
            }
        }
    }
    Ok(())
}

fn watch(current: &Mutex<Watched>, began: &Condvar) {
    loop {
        let Ok(Ok(risk)) = current.lock().map(|idle| began.wait_while(idle, |risk| risk.is_none())) else { return };
        if let Some((rule, _)) = risk.filter(|(_, limit)| processor_time() > *limit) {
            let _ = send(io::stdout(), &Response::Runaway(rule), "");
            std::process::exit(0);
        }
        drop(risk);
        std::thread::sleep(GLANCE);
    }
}

/// Starts its process when it is first needed, and again after each runaway.
#[derive(Default)]
pub struct Worker(Option<Process>);

struct Process {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    loaded: Arc<RuleSet>,
}

impl Worker {
    pub(super) fn run(&mut self, set: &Arc<RuleSet>, mut job: Job, text: &str, outcome: &mut Outcome) -> Vec<Match> {
        let deadline = Instant::now() + PATIENCE * allowance(text.len());
        let mut retried = false;
        while !job.rules.is_empty() {
            match self.exchange(set, &job, text, deadline) {
                Ok(Response::Matches(matches)) => return matches,
                Ok(Response::Runaway(rule)) => {
                    job.rules.retain(|other| *other != rule);
                    outcome.runaways.push(rule);
                }
                // It may have been killed while it was idle.
                Err(_) if !retried && Instant::now() < deadline => retried = true,
                Err(error) => {
                    outcome.failure = Some(format!("the rules could not be matched: {error}"));
                    job.rules.clear();
                }
            }
            self.0 = None;
        }
        Vec::new()
    }

    fn exchange(&mut self, set: &Arc<RuleSet>, job: &Job, text: &str, deadline: Instant) -> io::Result<Response> {
        let process = self
            .0
            .take()
            .filter(|process| Arc::ptr_eq(&process.loaded, set))
            .map_or_else(|| Process::start(set), Ok)?;
        let process = self.0.insert(process);
        send(&process.input, &Request::Run(job.clone(), text.len()), text)?;
        let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).map_err(io::Error::other)?;
        if rustix::io::retry_on_intr(|| {
            rustix::event::poll(&mut [PollFd::new(process.output.get_ref(), PollFlags::IN)], Some(&left))
        })? == 0
        {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let mut line = String::new();
        process.output.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

impl Process {
    fn start(set: &Arc<RuleSet>) -> io::Result<Self> {
        let mut child = Command::new(process::own_binary()?)
            .arg("matcher")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let process = Self { child, input, output: BufReader::new(output), loaded: set.clone() };
        let triggers =
            set.rules.iter().map(|rule| rule.logic.as_ref().map(|logic| logic.triggers.clone()).unwrap_or_default());
        send(&process.input, &Request::Load(triggers.collect()), "")?;
        Ok(process)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
