//! Runs the project's check where there is no sandbox. Nothing that it starts outlives it.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::companion::bridge::protocol::Ticket;
use crate::companion::framework::verify_wire::Report;
use crate::companion::input::{Input, Inputs};
use crate::sys::group::Group;
use crate::sys::paths::children;
use crate::sys::process::raw_pid;

/// Every process of a run inherits it, also one that leaves the group.
const MARK: &str = "CLAUDE_MODS_CHECK";
const REPORT_EVERY: Duration = Duration::from_millis(100);
/// In bytes, between two reports.
const KEPT: usize = 200_000;

/// Dropping it ends the check.
pub async fn run(ticket: Ticket, argv: Vec<String>, folder: String, inputs: Inputs) {
    let report = |report| drop(inputs.send(Input::Verified(report)));
    let ended = capture(&argv, &folder, |text| report(Report::Output(ticket, text))).await;
    report(Report::Exited(ticket, ended.map_err(|error| format!("cannot run `{}`: {error}", argv[0]))));
}

async fn capture(argv: &[String], folder: &str, report: impl Fn(String)) -> io::Result<Option<i32>> {
    let strays = Strays(uuid::Uuid::new_v4().to_string());
    let (reader, writer) = io::pipe()?;
    let mut group = Group::spawn(
        Command::new(&argv[0])
            .args(&argv[1..])
            .current_dir(folder)
            .env(MARK, &strays.0)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer),
    )?;
    let mut output = pipe::Receiver::from_owned_fd(reader.into())?;
    let mut unsent = Vec::with_capacity(1 << 16);
    let mut ticks = tokio::time::interval(REPORT_EVERY);
    let mut is_open = true;
    let status = loop {
        tokio::select! {
            status = group.exit() => break status?,
            read = output.read_buf(&mut unsent), if is_open => {
                is_open = read? > 0;
                if unsent.len() > 2 * KEPT {
                    unsent.drain(..KEPT);
                }
            }
            _ = ticks.tick(), if !unsent.is_empty() => {
                // The rest of a character may be still to come.
                let rest = unsent.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
                report(String::from_utf8_lossy(&unsent[..unsent.len() - rest]).into_owned());
                unsent.drain(..unsent.len() - rest);
            }
        }
    };
    drop((group, strays));
    let _ = tokio::time::timeout(3 * REPORT_EVERY, output.read_to_end(&mut unsent)).await;
    report(String::from_utf8_lossy(&unsent).into_owned());
    Ok(status.code())
}

/// Dropping it ends the processes that have this mark. Only Linux shows them.
struct Strays(String);

impl Drop for Strays {
    fn drop(&mut self) {
        let mark = format!("{MARK}={}", self.0);
        for folder in children("/proc".as_ref()) {
            let pid = folder.file_name().and_then(|name| raw_pid(name.to_str()?.parse().ok()?));
            let is_marked = || {
                std::fs::read(folder.join("environ"))
                    .is_ok_and(|it| memchr::memmem::find(&it, mark.as_bytes()).is_some())
            };
            if let Some(pid) = pid.filter(|_| is_marked()) {
                let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            }
        }
    }
}
