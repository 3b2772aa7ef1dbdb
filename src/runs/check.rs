//! Runs the user's own command, which alone can call a task done.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::net::unix::pipe;

use super::{failure, wire};
use crate::clock;
use crate::group::Group;
use crate::log::{CheckEntry, Outcome};

/// How long to wait for the pipe to close, which a daemon that left the process group can keep open.
const DRAIN: Duration = Duration::from_millis(300);

/// The result, and the end of its output without colours.
pub async fn run(program: &str, args: &[String], cwd: &Path) -> (CheckEntry, String) {
    let began = clock::now();
    let (outcome, exit_code, output) = match capture(program, args, cwd).await {
        Ok((status, output)) if status.success() => (Outcome::Passed, status.code(), output),
        Ok((status, output)) => (failure::classify(&output), status.code(), output),
        Err(error) => {
            let is_denied = error.kind() == io::ErrorKind::PermissionDenied;
            let outcome = if is_denied { Outcome::Permission } else { Outcome::MissingDependency };
            (outcome, None, format!("cannot run `{program}`: {error}"))
        }
    };
    let fingerprint = (outcome != Outcome::Passed).then(|| failure::fingerprint(&output));
    (CheckEntry { outcome, exit_code, fingerprint, duration_ms: clock::now() - began }, output)
}

async fn capture(program: &str, args: &[String], cwd: &Path) -> io::Result<(ExitStatus, String)> {
    let (reader, writer) = io::pipe()?;
    let mut group = Group::spawn(
        Command::new(program)
            .args(args)
            .current_dir(cwd)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer),
    )?;
    let (reader, mut output) = (pipe::Receiver::from_owned_fd(reader.into())?, Vec::new());
    let status = {
        let mut reading = std::pin::pin!(wire::keep_end(reader, &mut output));
        tokio::select! {
            () = &mut reading => group.exit().await?,
            status = group.exit() => {
                group.kill();
                let _ = tokio::time::timeout(DRAIN, reading).await;
                status?
            }
        }
    };
    Ok((status, crate::text::clean(&String::from_utf8_lossy(&output)).into_owned()))
}
