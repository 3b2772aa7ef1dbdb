//! A provider's process, spoken to in lines of JSON. Dropping it ends the process and all that it started.

use std::io;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::Blocked;
use crate::sys::group::Group;
use crate::sys::provider::Provider;
use crate::sys::text::{self, excerpt, tail};

const LONGEST_LINE: u64 = 128 << 20;
const KEPT_OUTPUT: usize = 256 << 10;
/// For a provider to save its conversation and end by itself.
const GRACE: Duration = Duration::from_secs(2);

pub struct Wire {
    provider: Provider,
    group: Group,
    input: Option<mpsc::UnboundedSender<String>>,
    output: BufReader<ChildStdout>,
    /// Kept here, so that a read may be given up in the middle of a line.
    partial: Vec<u8>,
    complaints: Option<JoinHandle<Vec<u8>>>,
}

impl Wire {
    pub fn spawn(provider: Provider, command: &mut Command) -> Result<Self, Blocked> {
        Self::connect(provider, command).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Blocked::new(provider.missing()),
            _ => Blocked::new(format!("cannot start `{provider}`: {error}")),
        })
    }

    fn connect(provider: Provider, command: &mut Command) -> io::Result<Self> {
        let mut group = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let child = &mut group.child;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (mut stdin, stderr) = (ChildStdin::from_std(stdin)?, ChildStderr::from_std(stderr)?);
        let (input, mut lines) = mpsc::unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(line) = lines.recv().await
                && stdin.write_all(line.as_bytes()).await.is_ok()
            {}
        });
        let complaints = tokio::spawn(async move {
            let mut kept = Vec::new();
            keep_end(stderr, &mut kept).await;
            kept
        });
        let output = BufReader::new(ChildStdout::from_std(stdout)?);
        Ok(Self { provider, group, input: Some(input), output, partial: Vec::new(), complaints: Some(complaints) })
    }

    /// If the process has gone, the next read says so.
    pub fn send(&self, message: impl std::fmt::Display) {
        let _ = self.input.as_ref().map(|input| input.send(format!("{message}\n")));
    }

    /// `None` once the output has ended.
    pub async fn line(&mut self) -> Option<String> {
        loop {
            let room = LONGEST_LINE.saturating_sub(self.partial.len() as u64);
            let mut limited = (&mut self.output).take(room);
            let mut read = std::pin::pin!(limited.read_until(b'\n', &mut self.partial));
            tokio::select! {
                biased;
                read = &mut read => read.ok()?,
                // Something that it started may hold the pipe open.
                _ = self.group.exit() => {
                    self.group.kill();
                    tokio::time::timeout(GRACE, read).await.ok()?.ok()?
                }
            };
            let line = std::mem::take(&mut self.partial);
            match line.trim_ascii() {
                _ if line.is_empty() => return None,
                [] => {}
                text => return Some(String::from_utf8_lossy(text).into_owned()),
            }
        }
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Blocked> {
        let Some(line) = self.line().await else { return Err(self.ended().await) };
        serde_json::from_str(&text::repaired_json(line.as_bytes())).map_err(|_| self.garbage(&line))
    }

    pub fn garbage(&self, text: &str) -> Blocked {
        Blocked::new(format!("`{}` wrote something that is not its protocol", self.provider)).with(excerpt(text, 200))
    }

    /// Why there is no more output.
    pub async fn ended(&mut self) -> Blocked {
        let status = self.close().await.map(|status| format!(" ({status})")).unwrap_or_default();
        let complaints = match self.complaints.take() {
            Some(task) => tokio::time::timeout(GRACE, task).await.ok().and_then(Result::ok),
            None => None,
        };
        let said = String::from_utf8_lossy(&complaints.unwrap_or_default()).into_owned();
        let reason = match ["unknown option", "unexpected argument", "unrecognized subcommand"]
            .iter()
            .any(|it| said.contains(it))
        {
            true => format!("this `{}` lacks an option that is needed; update it", self.provider),
            false => format!("`{}` ended without an answer{status}", self.provider),
        };
        Blocked::new(reason).with(tail(said.trim(), 600))
    }

    /// Closes its input, gives it a moment, and ends what is left.
    pub async fn close(&mut self) -> Option<std::process::ExitStatus> {
        self.input = None;
        let status = tokio::time::timeout(GRACE, self.group.exit()).await;
        self.group.kill();
        status.ok()?.ok()
    }
}

/// Reads to the end, and keeps the last part.
pub async fn keep_end(mut source: impl AsyncRead + Unpin, kept: &mut Vec<u8>) {
    while source.read_buf(kept).await.is_ok_and(|count| count > 0) {
        if kept.len() > 2 * KEPT_OUTPUT {
            kept.drain(..kept.len() - KEPT_OUTPUT);
        }
    }
    // The cut must not depend on how the reads fell, or equal outputs would differ.
    kept.drain(..kept.len().saturating_sub(KEPT_OUTPUT));
}
