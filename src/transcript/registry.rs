//! Claude Code's list of running sessions. An entry survives a crash, so each is checked against its process.

use std::path::Path;

use super::loose::{self, Loose, Text, object};
use super::skim::Raw;
use crate::clock::Millis;
use crate::paths::{Paths, children};
use crate::process::ProcessId;
use crate::text::excerpt;

/// A running Claude Code.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub process: ProcessId,
    pub session_id: String,
    pub cwd: Option<String>,
    pub name: Option<String>,
    pub interactive: bool,
    pub started: Millis,
    pub status: Status,
    pub status_since: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    Idle,
    Busy,
    /// With what it waits for.
    Waiting(String),
    /// Older versions, and some kinds of session, do not say.
    Unknown,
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
        b"status" => status: Text<'a>,
        b"waitingFor" => waiting_for: Text<'a>,
        b"statusUpdatedAt" => status_updated_at: Loose<f64>,
    }
}

/// Oldest first.
pub fn hosts(paths: &Paths) -> Vec<Host> {
    let files = paths.registries().flat_map(|folder| children(&folder));
    let entries = files.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
    let mut hosts: Vec<Host> =
        entries.filter_map(|path| read(&path)).filter(|host| host.process.is_running()).collect();
    hosts.sort_by_key(|host| host.started);
    hosts
}

fn read(path: &Path) -> Option<Host> {
    let bytes = std::fs::read(path).ok()?;
    let entry: Entry<'_> = loose::part(Some(Raw(&bytes)))?;
    Some(Host {
        process: ProcessId { pid: entry.pid.count()?.try_into().ok()?, start: entry.proc_start.owned() },
        session_id: entry.session_id.owned()?,
        cwd: entry.cwd.owned(),
        name: entry.name.get().map(|name| excerpt(name, 100)),
        interactive: entry.kind.get().is_none_or(|kind| kind == "interactive")
            && !entry.entrypoint.text().starts_with("sdk"),
        started: entry.started_at.0.unwrap_or_default() as Millis,
        status: match entry.status.text() {
            "idle" | "shell" => Status::Idle,
            "busy" => Status::Busy,
            "waiting" => Status::Waiting(excerpt(entry.waiting_for.get().unwrap_or("input"), 60)),
            _ => Status::Unknown,
        },
        status_since: entry.status_updated_at.0.map(|time| time as Millis),
    })
}
