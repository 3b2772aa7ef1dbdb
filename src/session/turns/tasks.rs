//! The main conversation's list of tasks, as its successful calls have left it.

use std::sync::Arc;

use super::summary::Task;
use super::thread::EXCERPT;
use crate::session::call::{Detail, TaskStatus, TaskUpdate};
use crate::sys::text::excerpt;

#[derive(Default)]
pub struct TaskList {
    entries: Vec<Entry>,
}

struct Entry {
    /// TodoWrite gives none.
    id: Option<String>,
    task: Task,
}

impl TaskList {
    pub fn update(&mut self, update: &TaskUpdate, detail: &Detail) {
        match update {
            TaskUpdate::List(todos) => {
                let entries = todos.iter().map(|todo| Entry { id: None, task: task(&todo.text, todo.status) });
                self.entries = entries.collect();
            }
            TaskUpdate::Create { subject, .. } => {
                let Detail::TaskCreated { id } = detail else { return };
                // Claude Code clears a finished list, and may then count from 1 again.
                if self.entries.iter().any(|entry| entry.id.as_ref() == Some(id)) {
                    self.entries.clear();
                }
                self.entries.push(Entry { id: Some(id.clone()), task: task(subject, TaskStatus::Pending) });
            }
            TaskUpdate::Change { id, subject, status } => {
                let Some(entry) = self.entries.iter_mut().find(|entry| entry.id.as_ref() == Some(id)) else { return };
                let text = subject.as_deref().unwrap_or(&entry.task.text);
                entry.task = task(text, status.unwrap_or(entry.task.status));
            }
        }
        self.entries.retain(|entry| entry.task.status != TaskStatus::Deleted);
    }

    pub fn tasks(&self) -> Arc<[Task]> {
        self.entries.iter().map(|entry| entry.task.clone()).collect()
    }
}

fn task(text: &str, status: TaskStatus) -> Task {
    Task { text: excerpt(text, EXCERPT).into(), status }
}
