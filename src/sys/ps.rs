//! Asks `ps` about a process, where there is no `/proc`. The tests run it on Linux too.

use std::collections::BTreeMap;
use std::io;
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// A pid does not come round again this soon.
const REMEMBERED_FOR: Duration = Duration::from_secs(10);

pub struct Row {
    pub parent: u32,
    pub start: String,
}

struct Remembered {
    start: String,
    asked: Instant,
}

/// `None` for a process that has ended. An error says nothing about the process.
pub fn row(pid: u32) -> io::Result<Option<Row>> {
    if !exists(pid) {
        return Ok(None);
    }
    let line = columns(pid, &["state=", "ppid=", "lstart="])?;
    let mut words = line.split_whitespace();
    let state = words.next().unwrap_or_default();
    match words.next().and_then(|parent| parent.parse().ok()) {
        _ if state.starts_with('Z') => Ok(None),
        Some(parent) => Ok(Some(Row { parent, start: words.collect::<Vec<_>>().join(" ") })),
        None if exists(pid) => Err(io::Error::other("ps does not list a process that exists")),
        None => Ok(None),
    }
}

/// The start time from `row`, remembered for a while: the panel asks about every session every second.
pub fn start(pid: u32) -> io::Result<Option<String>> {
    static KNOWN: Mutex<BTreeMap<u32, Remembered>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.retain(|_, remembered| remembered.asked.elapsed() < REMEMBERED_FOR);
    if let Some(remembered) = known.get(&pid)
        && exists(pid)
    {
        return Ok(Some(remembered.start.clone()));
    }
    let Some(row) = row(pid)? else { return Ok(None) };
    known.insert(pid, Remembered { start: row.start.clone(), asked: Instant::now() });
    Ok(Some(row.start))
}

/// `ps` joins the words with spaces, so one that holds a space comes back as several.
pub fn arguments(pid: u32) -> Vec<String> {
    columns(pid, &["args="]).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

fn exists(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| matches!(test_kill_process(pid), Ok(()) | Err(Errno::PERM)))
}

fn columns(pid: u32, names: &[&str]) -> io::Result<String> {
    // The PATH may lack it, or lead to another one.
    let mut ps = Command::new("/bin/ps");
    // Claude Code writes its start time in this language and zone.
    ps.env_clear().envs([("LC_ALL", "C"), ("TZ", "UTC")]);
    ps.args(["-ww", "-p", &pid.to_string()]);
    for name in names {
        // POSIX lets `ps` take all that follows an `=` as the heading, so each column has its own `-o`.
        ps.args(["-o", name]);
    }
    Ok(String::from_utf8_lossy(&ps.output()?.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use rustix::process::{WaitId, WaitIdOptions, waitid};

    use super::*;

    #[test]
    fn a_child_is_listed_until_it_ends_even_if_nobody_has_waited_for_it() {
        let mut child = Command::new("sleep").arg("60").spawn().unwrap();
        let pid = child.id();
        let listed = row(pid).unwrap().unwrap();
        assert_eq!(listed.parent, std::process::id());
        jiff::civil::DateTime::strptime("%a %b %d %H:%M:%S %Y", &listed.start).unwrap();
        assert_eq!(start(pid).unwrap(), Some(listed.start));
        assert_eq!(arguments(pid), ["sleep", "60"]);

        child.kill().unwrap();
        waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
        assert!(row(pid).unwrap().is_none());
        child.wait().unwrap();
        assert_eq!(start(pid).unwrap(), None);
    }
}
