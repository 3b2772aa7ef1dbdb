//! Managed runs and the providers on this machine, as the Runs screen holds them.

use super::App;
use super::sections::Section;
use crate::api::log::{RunEntry, RunStatus};
use crate::sys::provider::Capabilities;

#[derive(Debug, Default)]
pub struct Runs {
    /// Newest first.
    pub list: Vec<RunEntry>,
    pub trouble: Option<String>,
    /// Empty until they have answered.
    pub providers: Vec<Capabilities>,
}

impl App {
    pub(super) fn take_runs(&mut self, read: Result<Vec<RunEntry>, String>) {
        self.runs.trouble = read.as_ref().err().cloned();
        self.runs.list = read.unwrap_or_default();
        self.refresh(Section::Runs);
    }

    pub(super) fn take_providers(&mut self, providers: Vec<Capabilities>) {
        self.runs.providers = providers;
        self.refresh(Section::Providers);
    }

    /// The runs that are going on and in view.
    pub fn live_runs(&self) -> impl Iterator<Item = &RunEntry> {
        self.runs.list.iter().filter(|run| run.status == RunStatus::Running && self.sections.focus.is_about_runs())
    }
}
