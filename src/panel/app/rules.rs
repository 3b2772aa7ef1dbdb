//! The keys of the Rules section.

use std::path::PathBuf;

use super::sections::{Section, Subject};
use super::{App, Effect};
use crate::api::log::{Entry, Payload};
use crate::api::socket::protocol::{Action, RuleStatus};

impl App {
    pub fn rules(&self) -> &[RuleStatus] {
        self.live().map_or(&[], |live| &live.rules)
    }

    /// Zoomed, the section lists the rules rather than their hits.
    pub fn lists_rules(&self) -> bool {
        self.sections.zoomed && self.sections.focus == Section::Rules
    }

    /// The name and file of the selected rule, or of the selected hit's.
    fn selected_rule(&self) -> Option<(String, PathBuf)> {
        match self.selection()? {
            Subject::Rule(rule) => Some((rule.name.clone(), rule.path.clone().into())),
            Subject::Entry(Entry { payload: Payload::Rule(hit), .. }) => Some((hit.rule.clone(), hit.file.clone())),
            _ => None,
        }
    }

    pub(super) fn switch_rule(&mut self) {
        let Some((rule, _)) = self.selected_rule() else { return self.complain("select a rule or a hit first") };
        let enabled = self.rules().iter().any(|known| known.name == rule && !known.enabled);
        self.write(Action::SwitchRule { rule, enabled });
    }

    pub(super) fn edit_rule(&mut self) {
        match self.selected_rule() {
            _ if self.read_only || self.is_demo => drop(self.may_write()),
            Some((_, file)) => self.effects.push(Effect::Edit(file)),
            None => self.complain("select a rule or a hit first"),
        }
    }
}
