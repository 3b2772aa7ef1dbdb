//! The rules of a project, and the folders that they come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::rule::{Logic, Rule};
use crate::sys::paths::{Paths, children};

const MOST_RULES: usize = 1_000;

#[derive(Debug, Default, PartialEq)]
pub struct RuleSet {
    pub project: PathBuf,
    /// By name, the broken and the disabled too.
    pub rules: Vec<Rule>,
}

/// The later wins.
pub fn folders(paths: &Paths, project: &Path) -> [PathBuf; 4] {
    let project = crate::sys::paths::project_root(project);
    let claude = paths.claude.first().cloned().unwrap_or_default();
    [paths.home.join(".omp/agent/rules"), project.join(".omp/rules"), claude.join("ttsr"), project.join(".claude/ttsr")]
}

impl RuleSet {
    pub fn load(paths: &Paths, project: &Path) -> Self {
        let mut files = BTreeMap::new();
        for folder in folders(paths, project) {
            let is_rule = |path: &PathBuf| {
                path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md") || it.eq_ignore_ascii_case("mdc"))
            };
            let mut found: Vec<PathBuf> = children(&folder).filter(is_rule).collect();
            found.sort_by(|one, other| other.cmp(one));
            for path in found {
                let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                files.insert(name, path);
            }
        }
        // Editors keep lock files such as `.#rule.md` beside what they edit.
        let mut rules =
            files.iter().filter(|(name, _)| !name.starts_with('.')).filter_map(|(name, path)| Rule::read(name, path));
        let mut kept: Vec<Rule> = rules.by_ref().take(MOST_RULES).collect();
        if let Some(rule) = rules.next() {
            kept.push(rule.refused(&format!("this and all later rules are past the limit of {MOST_RULES}")));
        }
        Self { project: project.to_owned(), rules: kept }
    }

    pub fn active(&self) -> impl Iterator<Item = (usize, &Rule, &Logic)> {
        self.rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.enabled)
            .filter_map(|(index, rule)| Some((index, rule, rule.logic.as_ref().ok()?)))
    }
}
