//! Runs the user's own command, which alone can call a task done.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::net::unix::pipe;

use super::{failure, wire};
use crate::api::log::{CheckEntry, Outcome};
use crate::sys::group::Group;
use crate::sys::{clock, text};

/// How long to wait for the pipe to close, which a daemon that left the process group can keep open.
const DRAIN: Duration = Duration::from_millis(300);

/// `captured` gets the end of its output, and so has it even if the check is given up.
pub async fn run(program: &str, args: &[String], cwd: &Path, captured: &mut Vec<u8>) -> CheckEntry {
    captured.clear();
    let began = clock::now();
    let ended = capture(program, args, cwd, captured).await;
    if let Err(error) = &ended {
        captured.extend(format!("cannot run `{program}`: {error}").bytes());
    }
    let output = text_of(captured);
    let (outcome, exit_code) = match ended {
        Ok(status) if status.success() => (Outcome::Passed, status.code()),
        Ok(status) => (failure::classify(&output), status.code()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => (Outcome::Permission, None),
        Err(_) => (Outcome::MissingDependency, None),
    };
    let fingerprint = (outcome != Outcome::Passed).then(|| failure::fingerprint(&output));
    CheckEntry { outcome, exit_code, fingerprint, duration_ms: clock::now() - began }
}

/// Without colours.
pub fn text_of(captured: &[u8]) -> String {
    text::clean(&String::from_utf8_lossy(captured)).into_owned()
}

async fn capture(program: &str, args: &[String], cwd: &Path, captured: &mut Vec<u8>) -> io::Result<ExitStatus> {
    let (reader, writer) = io::pipe()?;
    let mut group = Group::spawn(
        Command::new(program)
            .args(args)
            .current_dir(cwd)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer),
    )?;
    let mut reading = std::pin::pin!(wire::keep_end(pipe::Receiver::from_owned_fd(reader.into())?, captured));
    tokio::select! {
        () = &mut reading => group.exit().await,
        status = group.exit() => {
            group.kill();
            let _ = tokio::time::timeout(DRAIN, reading).await;
            status
        }
    }
}
