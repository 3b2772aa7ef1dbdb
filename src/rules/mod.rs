//! TTSR rules: Markdown files whose front matter says when they fire, and whose body is what the model is then told.
//!
//! `front_matter` and `rule` read a file, `subject` says what there is to match, and `RuleSet` pairs the two.
//! Patterns come with repositories, so `engine` runs them in a process that can be ended: see `worker`.

mod ast;
mod engine;
mod front_matter;
mod outline;
mod pattern;
mod rule;
mod scope;
mod shell;
pub mod subject;
#[cfg(test)]
mod tests;
pub mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::engine::{Job, Match};
pub use self::rule::{Logic, Repeat, Rule};
pub use self::scope::check_tool;
use self::subject::Subject;
use self::worker::Worker;
pub use crate::api::log::RuleAction as Action;
use crate::sys::paths::{Paths, children};
use crate::sys::text::{self, mask};

pub const MOST_RULES: usize = 1_000;

#[derive(Debug, Default, PartialEq)]
pub struct RuleSet {
    pub project: PathBuf,
    /// By name, the broken and the disabled too.
    pub rules: Vec<Rule>,
}

/// What is to be held against which rules.
#[derive(Debug, PartialEq)]
pub struct Check {
    pub set: Arc<RuleSet>,
    pub subjects: Vec<Subject>,
    /// For each subject, the rules that it is in scope of.
    candidates: Vec<Vec<usize>>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// At most one for each rule.
    pub hits: Vec<Hit>,
    /// Rules that were cut off.
    pub runaways: Vec<usize>,
    pub failure: Option<String>,
}

#[derive(Debug, PartialEq)]
pub struct Hit {
    pub rule: usize,
    pub subject: usize,
    pub range: std::ops::Range<usize>,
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
            files.extend(
                found
                    .into_iter()
                    .map(|path| (path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), path)),
            );
        }
        // Editors keep lock files such as `.#rule.md` beside what they edit.
        let mut rules =
            files.iter().filter(|(name, _)| !name.starts_with('.')).filter_map(|(name, path)| Rule::read(name, path));
        let mut kept: Vec<Rule> = rules.by_ref().take(MOST_RULES).collect();
        kept.extend(
            rules
                .next()
                .map(|rule| rule.refused(&format!("this and all later rules are past the limit of {MOST_RULES}"))),
        );
        Self { project: project.to_owned(), rules: kept }
    }

    pub fn active(&self) -> impl Iterator<Item = (usize, &Rule, &Logic)> {
        self.rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.enabled)
            .filter_map(|(index, rule)| Some((index, rule, rule.logic.as_ref().ok()?)))
    }

    /// `agent` is `main`, or a subagent's type. `None` when no rule is concerned.
    pub fn check(
        self: &Arc<Self>,
        subjects: Vec<Subject>,
        agent: &str,
        wanted: impl Fn(&Rule, &Logic) -> bool,
    ) -> Option<Check> {
        let rules: Vec<_> =
            self.active().filter(|(_, rule, logic)| logic.applies_to(agent) && wanted(rule, logic)).collect();
        let in_scope = |subject: &Subject| {
            let forms = subject.path_forms(&self.project);
            rules
                .iter()
                .filter(|(_, _, logic)| logic.covers(subject, &forms))
                .map(|(index, ..)| *index)
                .collect::<Vec<_>>()
        };
        let candidates: Vec<Vec<usize>> = subjects.iter().map(in_scope).collect();
        candidates.iter().any(|rules| !rules.is_empty()).then(|| Check { set: self.clone(), subjects, candidates })
    }
}

impl Check {
    pub fn run(&self, worker: &mut Worker) -> Outcome {
        let mut outcome = Outcome::default();
        for (index, (subject, candidates)) in self.subjects.iter().zip(&self.candidates).enumerate() {
            let forms = subject.path_forms(&self.set.project);
            let is_open =
                |rule: &usize| outcome.hits.iter().all(|hit| hit.rule != *rule) && !outcome.runaways.contains(rule);
            let is_certain = |rule: &usize| {
                self.set.rules[*rule].logic.as_ref().is_ok_and(|logic| logic.needs_no_match(subject, &forms))
            };
            let (certain, rules): (Vec<usize>, Vec<usize>) =
                candidates.iter().copied().filter(is_open).partition(is_certain);
            outcome.hits.extend(certain.into_iter().map(|rule| Hit { rule, subject: index, range: 0..0 }));
            if !rules.is_empty() && !subject.text.is_empty() {
                let job = Job { rules, code_path: subject.path.clone().filter(|_| subject.writes()) };
                let matches = worker.run(&self.set, job, &subject.text, &mut outcome);
                outcome.hits.extend(matches.into_iter().map(|Match { rule, range }| Hit {
                    rule,
                    subject: index,
                    range,
                }));
            }
        }
        outcome.hits.sort_by_key(|hit| hit.rule);
        outcome
    }

    pub fn entry(&self, hit: &Hit, agent: &str) -> crate::api::log::RuleEntry {
        let (rule, subject) = (&self.set.rules[hit.rule], &self.subjects[hit.subject]);
        let part = |range: std::ops::Range<usize>| subject.text.get(range).unwrap_or_default();
        let [before, matched, after] =
            [part(0..hit.range.start), part(hit.range.clone()), part(hit.range.end..subject.text.len())];
        let [before, matched, after] =
            text::mask_parts([text::tail(before, 400), text::head(matched, 400), text::head(after, 400)]);
        let action = rule.logic.as_ref().map_or(Action::Remind, |logic| logic.action_on(subject));
        crate::api::log::RuleEntry {
            rule: rule.name.clone(),
            file: rule.path.clone(),
            action,
            agent: agent.to_owned(),
            tool: subject.source_name().to_owned(),
            path: subject.path.as_deref().map(|path| {
                Path::new(path)
                    .strip_prefix(&self.set.project)
                    .map_or_else(|_| path.to_owned(), |it| it.display().to_string())
            }),
            before: text::tail(&before, 120).to_owned(),
            matched: text::head(&matched, 200).to_owned(),
            after: text::head(&after, 120).to_owned(),
            told: mask(text::head(&rule.words(action), 2_000)),
            probability: None,
        }
    }
}
