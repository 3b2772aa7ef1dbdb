//! Questions about other processes: whether one still runs, who its ancestors are, and when it ends.

use std::time::Duration;

use rustix::process::Pid;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

#[cfg(not(target_os = "linux"))]
pub use super::ps::arguments;
#[cfg(not(target_os = "linux"))]
use super::ps::start;

/// A pid with its start time, which tells the process from a later one that got the same number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// Spelled as Claude Code's registry spells `procStart` on this system.
    pub start: Option<String>,
}

struct Facts {
    parent: u32,
    start: String,
}

impl ProcessId {
    pub fn of(pid: u32) -> Self {
        Self { pid, start: facts(pid).map(|facts| facts.start) }
    }

    pub fn is_running(&self) -> bool {
        match start(self.pid) {
            Ok(Some(found)) => self.start.as_ref().is_none_or(|ours| same_start(ours, &found)),
            Ok(None) => false,
            // The pid exists, and only `ps` failed. A companion must not leave its session over that.
            Err(_) => true,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.pid == other.pid && self.start.iter().zip(&other.start).all(|(ours, theirs)| same_start(ours, theirs))
    }
}

fn same_start(one: &str, other: &str) -> bool {
    one.split_whitespace().eq(other.split_whitespace())
}

/// The process itself, then its parent, and so on up.
pub fn lineage(pid: u32) -> Vec<ProcessId> {
    let mut line = Vec::new();
    let mut next = pid;
    // The bound guards against a cycle made by pid reuse in the middle of the walk.
    while let Some(facts) = facts(next).filter(|_| line.len() < 256) {
        line.push(ProcessId { pid: next, start: Some(facts.start) });
        next = facts.parent;
    }
    line
}

#[cfg(target_os = "linux")]
fn facts(pid: u32) -> Option<Facts> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The program's name comes before these fields, and may itself hold spaces and brackets.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    if *fields.first()? == "Z" {
        return None;
    }
    Some(Facts { parent: fields.get(1)?.parse().ok()?, start: (*fields.get(19)?).to_owned() })
}

#[cfg(not(target_os = "linux"))]
fn facts(pid: u32) -> Option<Facts> {
    let row = super::ps::row(pid).ok()??;
    Some(Facts { parent: row.parent, start: row.start })
}

/// `None` for a process that has ended.
#[cfg(target_os = "linux")]
fn start(pid: u32) -> std::io::Result<Option<String>> {
    Ok(facts(pid).map(|facts| facts.start))
}

/// The words of a process's command line.
#[cfg(target_os = "linux")]
pub fn arguments(pid: u32) -> Vec<String> {
    let line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split('\0').map(str::to_owned).collect()
}

/// Whether a command line has this flag, alone or with `=`.
pub fn has_flag(arguments: &[String], flag: &str) -> bool {
    let mut flags = arguments.iter().take_while(|word| *word != "--");
    flags.any(|word| word.split('=').next() == Some(flag))
}

/// For starting another of this very program. On Linux that works even after an upgrade has replaced its file.
pub fn own_binary() -> std::io::Result<std::path::PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

pub fn raw_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(pid).ok()?)
}

/// Resolves when the process has ended. On Linux the wait costs no wake-ups.
pub async fn ended(process: ProcessId) {
    #[cfg(target_os = "linux")]
    if let Some(pid) = raw_pid(process.pid)
        && let Ok(handle) = rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::NONBLOCK)
        // A pidfd is no pipe, but becomes readable like one.
        && let Ok(handle) = tokio::net::unix::pipe::Receiver::from_owned_fd_unchecked(handle)
        && process.is_running()
        && handle.readable().await.is_ok()
    {
        return;
    }
    while process.is_running() {
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}

/// Takes over the signals that ask this process to end. The future resolves at the first of them.
pub fn told_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let (mut interrupt, mut quit) = (signal(SignalKind::interrupt())?, signal(SignalKind::quit())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
            _ = interrupt.recv() => {}
            _ = quit.recv() => {}
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_pid_is_not_the_same_process() {
        let own = ProcessId::of(std::process::id());
        assert!(own.is_running());
        assert!(!ProcessId { start: Some("1".into()), ..own }.is_running());
    }

    #[tokio::test]
    async fn a_child_descends_from_us_until_it_ends() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let id = ProcessId::of(child.id());
        assert_eq!(lineage(id.pid)[1].pid, std::process::id());
        child.kill().unwrap();
        child.wait().unwrap();
        ended(id.clone()).await;
        assert!(!id.is_running());
    }
}
