//! Folds the main conversation's events into what describes a session: its titles, folders, branch and version.

use indexmap::IndexSet;

use super::summary::About;
use super::thread::EXCERPT;
use crate::session::event::{Kind, Setting};
use crate::sys::text::excerpt;

/// Each folder costs a look at the disk whenever the session changes.
const FOLDERS_KEPT: usize = 64;

#[derive(Default)]
pub struct Description {
    pub about: About,
    /// The newest folders that the session has worked in, the current one last.
    pub folders: IndexSet<String>,
}

impl Description {
    pub fn take(&mut self, event: &Kind<'_>) {
        match event {
            Kind::Record(setting) => self.take_setting(setting),
            Kind::CustomTitle(title) => update(&mut self.about.custom_title, Some(title)),
            Kind::GeneratedTitle(title) => update(&mut self.about.ai_title, Some(title)),
            Kind::Moved(cwd) => {
                self.about.cwd = Some((*cwd).to_owned());
                self.enter(cwd);
            }
            Kind::ContinuedIn(session_id) => self.about.continued_in = Some((*session_id).to_owned()),
            Kind::CostStated(dollars) => self.about.claude_cost = Some(*dollars),
            _ => {}
        }
    }

    fn take_setting(&mut self, setting: &Setting<'_>) {
        update(&mut self.about.branch, setting.branch);
        update(&mut self.about.version, setting.version);
        if let Some(cwd) = setting.cwd {
            self.about.cwd.get_or_insert_with(|| cwd.to_owned());
            self.enter(cwd);
        }
        if setting.side.is_some() {
            self.about.continued_in = None;
        }
    }

    fn enter(&mut self, cwd: &str) {
        if self.folders.last().is_some_and(|current| current == cwd) {
            return;
        }
        self.folders.insert_before(self.folders.len(), cwd.to_owned());
        // The first stays: it is where the session began.
        if self.folders.len() > FOLDERS_KEPT {
            self.folders.shift_remove_index(1);
        }
    }
}

fn update(field: &mut Option<String>, value: Option<&str>) {
    if let Some(value) = value
        && field.as_deref() != Some(value)
    {
        *field = Some(excerpt(value, EXCERPT));
    }
}
