//! Claude Code's list of running sessions. An entry survives a crash, so each is checked against its process.

use std::path::Path;

use super::loose::{self, Loose, Text, object};
use super::skim::Raw;
use crate::session::host::{Former, Host, Status};
use crate::sys::clock::Millis;
use crate::sys::paths::{Paths, children};
use crate::sys::process::{self, ProcessId};
use crate::sys::text::excerpt;

/// What an entry is there for.
#[derive(PartialEq)]
enum Role {
    Session,
    /// It runs this job of the agents view.
    Job(String),
    /// It has handed its conversation over to this job.
    Parked(String),
    /// It waits to be given a job.
    Spare,
}

object! {
    struct Entry<'a> {
        b"pid" => pid: Loose<f64>,
        b"procStart" => proc_start: Text<'a>,
        b"sessionId" => session_id: Text<'a>,
        b"cwd" => cwd: Text<'a>,
        b"name" => name: Text<'a>,
        b"kind" => kind: Text<'a>,
        b"entrypoint" => entrypoint: Text<'a>,
        b"startedAt" => started_at: Loose<f64>,
        b"jobId" => job_id: Text<'a>,
        b"parkedJobId" => parked_job_id: Text<'a>,
        b"spare" => spare: Loose<bool>,
        b"status" => status: Text<'a>,
        b"waitingFor" => waiting_for: Text<'a>,
        b"statusUpdatedAt" => status_updated_at: Loose<f64>,
    }
}

/// The running conversations, oldest first.
pub fn hosts(paths: &Paths) -> Vec<Host> {
    let entries = entries(paths);
    let mut hosts = Vec::new();
    for (host, role) in &entries {
        let parked = match role {
            Role::Session => None,
            Role::Job(job) => entries.iter().find(|(_, other)| matches!(other, Role::Parked(parked) if parked == job)),
            Role::Parked(_) | Role::Spare => continue,
        };
        let former = parked.map(|(old, _)| Former { process: old.process.clone(), session_id: old.session_id.clone() });
        hosts.push(Host { former, ..host.clone() });
    }
    hosts.sort_by_key(|host| host.started);
    hosts
}

/// Every running Claude Code, with a conversation or without.
pub fn processes(paths: &Paths) -> Vec<ProcessId> {
    entries(paths).into_iter().map(|(host, _)| host.process).collect()
}

/// Claude Code calls all but its own terminal headless. `entrypoint` is its word for what started it.
pub fn has_person(entrypoint: &str, pid: u32) -> bool {
    if entrypoint == "claude-vscode" || entrypoint.starts_with("claude-desktop") {
        return true;
    }
    entrypoint.starts_with("sdk") && process::has_flag(&process::arguments(pid), "--permission-prompt-tool")
}

fn entries(paths: &Paths) -> Vec<(Host, Role)> {
    let files = paths.registries().flat_map(|folder| children(&folder));
    let entries = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
    entries.filter_map(|path| read(&path)).filter(|(host, _)| host.process.is_running()).collect()
}

fn read(path: &Path) -> Option<(Host, Role)> {
    let bytes = std::fs::read(path).ok()?;
    let entry: Entry<'_> = loose::part(Some(Raw(&bytes)))?;
    let pid = entry.pid.count()?.try_into().ok()?;
    let entrypoint = entry.entrypoint.text();
    let has_terminal = matches!(entry.kind.text(), "" | "interactive" | "bg") && !entrypoint.starts_with("sdk");
    let role = match (entry.parked_job_id.owned(), entry.job_id.owned()) {
        _ if entry.spare.is_set() => Role::Spare,
        (Some(job), _) => Role::Parked(job),
        (None, Some(job)) => Role::Job(job),
        (None, None) => Role::Session,
    };
    let host = Host {
        former: None,
        process: ProcessId { pid, start: entry.proc_start.owned() },
        session_id: entry.session_id.owned()?,
        cwd: entry.cwd.owned(),
        name: entry.name.get().map(|name| excerpt(name, 100)),
        interactive: has_terminal || has_person(entrypoint, pid),
        started: entry.started_at.0.unwrap_or_default() as Millis,
        status: match entry.status.text() {
            "idle" | "shell" => Status::Idle,
            "busy" => Status::Busy,
            // A menu that the person has opened, such as that of `/model`, hides what the session is doing.
            "waiting" if entry.waiting_for.text() == "dialog open" => Status::Unknown,
            "waiting" => Status::Waiting(excerpt(entry.waiting_for.get().unwrap_or("input"), 60)),
            _ => Status::Unknown,
        },
        status_since: entry.status_updated_at.0.map(|time| time as Millis),
    };
    Some((host, role))
}
