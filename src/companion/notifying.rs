//! The I/O of the mod that calls the person: watches what this session needs, and runs their program.

use std::io::{Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::Context;

use super::bridge::protocol::CallResult;
use super::framework::World;
use super::input::{Input, Inputs};
use crate::session::claude::registry;
use crate::session::fleet::running::Running;
use crate::session::host::Host;
use crate::sys::clock;
use crate::sys::group::Group;
use crate::sys::paths::Paths;
use crate::sys::text::excerpt;
use crate::sys::watch::{Hint, Watch};

const TIMEOUT: Duration = Duration::from_secs(10);
/// Someone who is away needs no quicker word, and a prompt that is answered at once calls nobody.
const CALM: Duration = Duration::from_millis(500);

/// Dropping it ends its thread.
pub struct NeedsWatch(Sender<Option<Hint>>);

impl NeedsWatch {
    pub fn start(paths: &Paths, world: &World, inputs: Inputs) -> Self {
        let (sender, hints) = mpsc::channel();
        let running = Running::new(paths, &world.config, Arc::new(world.prices.clone()));
        let (paths, host, from_watch) = (paths.clone(), world.host.clone(), sender.clone());
        std::thread::spawn(move || {
            let watch = Watch::new(move |hint| drop(from_watch.send(Some(hint))));
            let own = || registry::hosts(&paths).into_iter().filter(|it| it.process.is(&host)).collect();
            report(running, own, watch, &hints, &inputs);
        });
        Self(sender)
    }
}

impl Drop for NeedsWatch {
    fn drop(&mut self) {
        let _ = self.0.send(None);
    }
}

fn report(
    mut running: Running,
    own_host: impl Fn() -> Vec<Host>,
    mut watch: Watch,
    hints: &Receiver<Option<Hint>>,
    inputs: &Inputs,
) -> Option<()> {
    let mut hint = Hint::Anything;
    loop {
        let must_look_again = running.read(own_host(), &hint, &mut watch);
        let card = running.cards().pop();
        let now = clock::now();
        let due = card.iter().flat_map(|card| &card.needs).map(|need| need.since).filter(|since| *since > now).min();
        if let Some(card) = card {
            inputs.send(Input::Needs(Box::new(card))).ok()?;
        }
        let until_due = due.map(|due| Duration::from_millis(due.abs_diff(now)));
        let rests = [must_look_again.then_some(Duration::ZERO), until_due, watch.poll_interval()];
        hint = match hints.recv_timeout(rests.into_iter().flatten().min().unwrap_or(Duration::MAX)) {
            Err(RecvTimeoutError::Timeout) => Hint::Anything,
            first => first.ok()??,
        };
        std::thread::sleep(CALM);
        for later in hints.try_iter() {
            hint = hint.and(later?);
        }
    }
}

/// In the home folder, so that a relative name never means a file of the project.
pub async fn call(command: &[String], input: String, home: &Path) -> CallResult {
    match run(command, input, home).await {
        Ok(()) => CallResult::Ok,
        Err(error) => CallResult::failed(format!("{error:#}")),
    }
}

async fn run(command: &[String], input: String, home: &Path) -> anyhow::Result<()> {
    let (program, arguments) = command.split_first().context("it names no program")?;
    let program = program.strip_prefix("~/").map_or_else(|| program.into(), |rest| home.join(rest));
    let mut errors = tempfile::tempfile()?;
    let mut call = Command::new(&program);
    call.args(arguments).current_dir(home).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(errors.try_clone()?);
    let mut group = Group::spawn(&mut call).with_context(|| format!("cannot start {}", program.display()))?;
    if let Some(mut stdin) = group.child.stdin.take() {
        // It fits into a pipe, and the program need not read it.
        let _ = writeln!(stdin, "{input}");
    }
    let status = tokio::time::timeout(TIMEOUT, group.exit()).await;
    let status = status.ok().with_context(|| format!("it was stopped after {} s", TIMEOUT.as_secs()))??;
    let mut said = Vec::new();
    errors.rewind()?;
    errors.take(1_000).read_to_end(&mut said)?;
    anyhow::ensure!(status.success(), "it ended with {status}. {}", excerpt(&String::from_utf8_lossy(&said), 200));
    Ok(())
}
