//! The selection's detail: whether it is being read, how far down, and its body once that has come.

use super::sections::{Section, Subject};
use super::{App, Pager};
use crate::session::model::body::Body;
use crate::session::{AgentStatus, Source};

#[derive(Debug, Default)]
pub struct Detail {
    /// It has the keyboard. In a narrow pane it shows only then.
    pub reading: bool,
    pub expanded: bool,
    pub scroll: Scroll,
    pub(super) body: Option<(Source, Result<Body, String>)>,
    shown: Option<(Section, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scroll {
    From(usize),
    /// Stays at the end as lines come.
    Follow,
}

impl Default for Scroll {
    fn default() -> Self {
        Self::From(0)
    }
}

impl Scroll {
    pub fn top(self, pager: Pager) -> usize {
        let last = pager.lines.saturating_sub(pager.height);
        if let Self::From(top) = self { top.min(last) } else { last }
    }

    pub fn step(&mut self, by: isize, pager: Pager) {
        let top = self.top(pager).saturating_add_signed(by);
        *self = if by > 0 && top >= Self::Follow.top(pager) { Self::Follow } else { Self::From(top) };
    }
}

impl App {
    pub(super) fn detail_source(&self) -> Option<Source> {
        match self.selection()? {
            Subject::Turn(turn)
                if let Some(file) = self.history.compaction(turn).and_then(|entry| entry.files.first()) =>
            {
                Some(Source {
                    path: file.path.parent()?.into(),
                    start: 0,
                    end: None,
                    part: crate::session::Part::SavedFiles,
                })
            }
            Subject::Turn(turn) => Some(self.session()?.source_of(turn)),
            Subject::Agent(agent) => agent.source.clone(),
            _ => None,
        }
    }

    /// The selection's body. A turn that has just got an end keeps the one that it had.
    pub fn body(&self) -> Option<&Result<Body, String>> {
        let (source, body) = self.detail.body.as_ref()?;
        let wanted = self.detail_source()?;
        (Source { end: source.end, ..wanted } == *source).then_some(body)
    }

    /// Starts a newly selected row at its top, or at its end if it is still growing.
    pub(super) fn aim_detail(&mut self) {
        let focus = self.sections.focus;
        let selected = self.sections[focus].selected().map(|row| (focus, row.key));
        if std::mem::replace(&mut self.detail.shown, selected) != selected {
            let growing = match self.selection() {
                Some(Subject::Turn(turn)) => self.is_running(turn),
                Some(Subject::Agent(agent)) => agent.status == AgentStatus::Running,
                _ => false,
            };
            self.detail.scroll = if growing { Scroll::Follow } else { Scroll::From(0) };
            self.detail.reading &= selected.is_some();
        }
    }
}
