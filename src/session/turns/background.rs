//! The commands and workflows that run in the background, and the agents that wait for them.

use std::path::Path;
use std::sync::Arc;

use super::agents::Roster;
use super::summary::{Background, BackgroundKind, Session};
use super::thread::{EXCERPT, Owner, Thread};
use crate::session::call::{AgentStatus, CallOutcome, Detail};
use crate::sys::clock::Millis;
use crate::sys::text::excerpt;

#[derive(Default)]
pub struct Launches(Vec<Launch>);

struct Launch {
    id: Arc<str>,
    kind: BackgroundKind,
    description: Arc<str>,
    thread: usize,
    time: Option<Millis>,
}

impl Launches {
    /// Takes any finished call, and keeps one that left something running. `subject` is a shell's command.
    pub fn take(&mut self, subject: &str, outcome: &CallOutcome, owner: Owner, time: Option<Millis>) {
        let (id, kind, description) = match &outcome.detail {
            Detail::Shell(shell) if let Some(task) = &shell.background => {
                // The path is read from text that the command may have written, so it must be the task's own file.
                let is_own = |path: &&Path| path.ends_with(format!("{}.output", task.id));
                let output_path = task.output_path.as_deref().map(Path::new).filter(is_own).map(Arc::from);
                (&task.id, BackgroundKind::Shell { output_path }, subject)
            }
            Detail::Workflow { run_id, task_id: Some(task_id) } => {
                let summary = outcome.output.lines().find_map(|line| line.strip_prefix("Summary: "));
                (task_id, BackgroundKind::Workflow { run_id: run_id.as_str().into() }, summary.unwrap_or(run_id))
            }
            _ => return,
        };
        let description = excerpt(description, EXCERPT).into();
        self.0.push(Launch { id: id.as_str().into(), kind, description, thread: owner.thread as usize, time });
    }

    /// Adds the tasks to a session that has its agents.
    pub fn tell(&self, session: &mut Session, roster: &Roster, threads: &[Thread], host_started: Option<Millis>) {
        for launch in &self.0 {
            let end = roster.end_of_task(&launch.id);
            // A task ends with the process that started it.
            let is_alive = host_started.is_some_and(|started| launch.time.is_none_or(|time| time >= started));
            let unended = if is_alive { AgentStatus::Running } else { AgentStatus::Unknown };
            session.background.push(Background {
                id: launch.id.clone(),
                kind: launch.kind.clone(),
                description: launch.description.clone(),
                agent_id: threads[launch.thread].agent_id.clone(),
                status: end.map_or(unended, |end| end.status),
                stopped_by_person: roster.was_stopped_by_person(&launch.id, None),
                started: launch.time,
                ended: end.and_then(|end| end.time),
            });
        }
        session.background.sort_by_key(|task| task.started);
        // The end of its task wakes an agent, so its last answer so far is not its end.
        for task in session.background.iter().rev().filter(|task| task.status == AgentStatus::Running) {
            let starter = session.agents.iter_mut().find(|agent| agent.id.is_some() && agent.id == task.agent_id);
            if let Some(agent) = starter.filter(|agent| agent.status == AgentStatus::Completed) {
                agent.status = AgentStatus::Running;
                agent.work.activity = Some(format!("waits for {}", task.description).into());
            }
        }
    }
}
