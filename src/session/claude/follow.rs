//! Decides which session is being followed, as processes start, clear, resume and end, and as files appear and move.

use std::path::{Path, PathBuf};

use super::locate;
use crate::session::host::Host;
use crate::session::target::{Found, Target};
use crate::sys::paths::Paths;
use crate::sys::process;
use crate::sys::process::ProcessId;

pub struct Follower {
    target: Target,
    pub current: Option<Found>,
    pub host: Option<Host>,
    /// Processes that have been considered already, and are no reason to move.
    known: Vec<ProcessId>,
}

impl Follower {
    pub fn new(target: Target) -> Self {
        let current = if let Target::Session(found) = &target { Some(found.clone()) } else { None };
        Self { target, current, host: None, known: Vec::new() }
    }

    /// Looks again. With `stay`, a session that has newly started is left for later.
    pub fn update(&mut self, paths: &Paths, hosts: &[Host], stay: bool) {
        let old = self.host.take();
        // An entry that is being rewritten is missing for a moment.
        let mut host = old.as_ref().and_then(|old| {
            hosts.iter().find(|host| host.continues(&old.process)).or(old.process.is_running().then_some(old))
        });
        match &self.target {
            Target::Newest(cwd) if self.current.is_none() || !stay => {
                let is_new_here = |host: &&Host| {
                    host.interactive
                        && host.cwd.as_deref().map(Path::new) == Some(cwd)
                        && !self.known.contains(&host.process)
                };
                host = hosts.iter().rev().find(is_new_here).or(host);
                if host.is_none() && self.is_open_to_files(hosts) {
                    let is_headless = |id: &str| hosts.iter().any(|host| host.session_id == id && !host.interactive);
                    let newest = locate::newest_here(paths, &[], cwd);
                    self.current =
                        newest.filter(|it| self.current.is_none() || !is_headless(&it.id)).or(self.current.take());
                }
                self.known = hosts.iter().map(|host| host.process.clone()).collect();
            }
            Target::Beside(pid) if host.is_none() => {
                let descends = |host: &&Host| process::lineage(host.terminal().pid).iter().any(|it| it.pid == *pid);
                host = hosts.iter().find(descends);
            }
            _ => {}
        }
        if host.is_none()
            && let Some(current) = &self.current
        {
            host = hosts.iter().rev().find(|host| host.runs(&current.id));
        }
        if let Some(host) = host.filter(|host| self.current.as_ref().is_none_or(|found| found.id != host.session_id)) {
            self.current = Some(Found::with_id(paths, &host.session_id));
        }
        if let Some(current) = &mut self.current
            && current.path.as_ref().is_none_or(|path| !path.exists())
        {
            current.path = Found::with_id(paths, &current.id).path.or(current.path.take());
        }
        self.host = host.cloned();
    }

    /// Versions without a registry show a new session only by its file.
    fn is_open_to_files(&self, hosts: &[Host]) -> bool {
        self.current.as_ref().is_none_or(|found| hosts.iter().all(|host| host.session_id != found.id))
    }

    /// Where a change may concern the choice of session.
    pub fn folders(&self, paths: &Paths) -> Vec<PathBuf> {
        let mut folders: Vec<PathBuf> = paths.registries().collect();
        if let Target::Newest(cwd) = &self.target {
            folders.extend(locate::folders_for(paths, cwd));
        }
        let path = self.current.as_ref().and_then(|found| found.path.as_ref());
        if path.is_none_or(|path| !path.exists()) {
            folders.extend(paths.projects());
            folders.extend(path.and_then(|path| path.parent()).map(Path::to_owned));
            if self.current.is_some() {
                folders.extend(locate::project_folders(paths));
            }
        }
        folders
    }
}
