//! The rules of a project.

use std::path::{Path, PathBuf};

use super::places;
use super::rule::{Logic, Rule};
use crate::sys::paths::Paths;

const MOST_RULES: usize = 1_000;

#[derive(Debug, Default, PartialEq)]
pub struct RuleSet {
    pub project: PathBuf,
    /// By name, the broken and the disabled too.
    pub rules: Vec<Rule>,
}

impl RuleSet {
    pub fn load(paths: &Paths, project: &Path) -> Self {
        let files = places::files(paths, project);
        let mut rules = files.iter().filter_map(|(name, path)| Rule::read(name, path));
        let mut kept: Vec<Rule> = rules.by_ref().take(MOST_RULES).collect();
        if let Some(rule) = rules.next() {
            kept.push(rule.refused(&format!("this and all later rules are past the limit of {MOST_RULES}")));
        }
        Self { project: project.to_owned(), rules: kept }
    }

    /// What is wrong with the rules that are switched on.
    pub fn faults(&self) -> impl Iterator<Item = String> {
        self.rules.iter().filter(|rule| rule.enabled).filter_map(Rule::fault)
    }

    pub fn active(&self) -> impl Iterator<Item = (usize, &Rule, &Logic)> {
        self.rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.enabled)
            .filter_map(|(index, rule)| Some((index, rule, rule.logic.as_ref().ok()?)))
    }
}
