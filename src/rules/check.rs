//! Holds subjects against the rules that they are in scope of.

use std::path::Path;
use std::sync::Arc;

use super::engine::{Job, Match};
use super::outcome::{Hit, Outcome};
use super::rule::{Logic, Rule};
use super::set::RuleSet;
use super::stream::{Finding, Stream};
use super::subject::{Source, Subject};
use super::worker::Worker;
use crate::api::log::{RuleAction, RuleEntry};
use crate::sys::text::{self, mask};

/// What is to be held against which rules.
#[derive(Debug, PartialEq)]
pub struct Check {
    pub set: Arc<RuleSet>,
    pub subjects: Vec<Subject>,
    /// For each subject, the rules that it is in scope of.
    candidates: Vec<Vec<usize>>,
    /// Present when the one subject is still being written.
    pub stream: Option<Stream>,
}

impl RuleSet {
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
            let covering = rules.iter().filter(|(_, _, logic)| logic.covers(subject, &forms));
            covering.map(|(index, ..)| *index).collect()
        };
        let candidates: Vec<Vec<usize>> = subjects.iter().map(in_scope).collect();
        if candidates.iter().all(Vec::is_empty) {
            return None;
        }
        Some(Check { set: self.clone(), subjects, candidates, stream: None })
    }
}

impl Check {
    pub fn of_stream(self, stream: Stream) -> Self {
        Self { stream: Some(stream), ..self }
    }

    pub fn run(&self, worker: &mut Worker) -> Outcome {
        let mut outcome = Outcome::default();
        for index in 0..self.subjects.len() {
            self.run_on(index, worker, &mut outcome);
        }
        let is_shell_edit = |subject: &Subject| subject.source == Source::ShellEdit;
        if self.subjects.iter().any(is_shell_edit) {
            // The command was judged before it ran. It is here only to take the hits of the rules that met it then.
            outcome.hits.retain(|hit| is_shell_edit(&self.subjects[hit.subject]));
        }
        outcome.hits.sort_by_key(|hit| hit.rule);
        outcome
    }

    fn run_on(&self, index: usize, worker: &mut Worker, outcome: &mut Outcome) {
        let subject = &self.subjects[index];
        let forms = subject.path_forms(&self.set.project);
        let mut to_match = Vec::new();
        for &rule in &self.candidates[index] {
            let is_settled = outcome.hits.iter().any(|hit| hit.rule == rule) || outcome.runaways.contains(&rule);
            if is_settled {
                continue;
            }
            if self.set.rules[rule].logic.as_ref().is_ok_and(|logic| logic.needs_no_match(subject, &forms)) {
                outcome.hits.push(Hit { rule, subject: index, range: 0..0 });
            } else {
                to_match.push(rule);
            }
        }
        if to_match.is_empty() || subject.text.is_empty() {
            return;
        }
        if let Some(stream) = &self.stream {
            return self.run_on_stream(stream, to_match, worker, outcome);
        }
        let code_path = if subject.writes() { subject.path.clone() } else { None };
        let job = Job { rules: to_match, code_path, search: None };
        for Match { rule, range } in worker.run(&self.set, job, &subject.text, outcome) {
            outcome.hits.push(Hit { rule, subject: index, range });
        }
    }

    fn run_on_stream(&self, stream: &Stream, mut rules: Vec<usize>, worker: &mut Worker, outcome: &mut Outcome) {
        let finding = stream.judge(|text, search| {
            rules.retain(|rule| !outcome.runaways.contains(rule));
            let job = Job { rules: rules.clone(), code_path: None, search: Some(search) };
            worker.run(&self.set, job, text, outcome)
        });
        match finding {
            Finding::Clear => {}
            Finding::Unsettled(start) => outcome.unsettled = Some(start),
            Finding::Cut(matches) => {
                outcome.hits.extend(matches.into_iter().map(|Match { rule, range }| Hit { rule, subject: 0, range }))
            }
        }
    }

    pub fn entry(&self, hit: &Hit, agent: &str) -> RuleEntry {
        let rule = &self.set.rules[hit.rule];
        let subject = &self.subjects[hit.subject];
        let before = text::tail(subject.text.get(..hit.range.start).unwrap_or_default(), 400);
        let matched = text::head(subject.text.get(hit.range.clone()).unwrap_or_default(), 400);
        let after = text::head(subject.text.get(hit.range.end..).unwrap_or_default(), 400);
        let [before, matched, after] = text::mask_parts([before, matched, after]);
        let action = rule.logic.as_ref().map_or(RuleAction::Remind, |logic| logic.action_on(subject));
        RuleEntry {
            rule: rule.name.clone(),
            file: rule.path.clone(),
            action,
            agent: agent.to_owned(),
            tool: subject.source_name().to_owned(),
            path: subject.path.as_deref().map(|path| self.seen_from_project(path)),
            before: text::tail(&before, 120).to_owned(),
            matched: text::head(&matched, 200).to_owned(),
            after: text::head(&after, 120).to_owned(),
            told: mask(text::head(&rule.words(action), 2_000)),
            probability: None,
            interrupted: false,
            cut_id: None,
        }
    }

    fn seen_from_project(&self, path: &str) -> String {
        let path = Path::new(path);
        path.strip_prefix(&self.set.project).unwrap_or(path).display().to_string()
    }
}
