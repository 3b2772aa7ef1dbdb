//! Reads how the checks of one call ended, from its output and its exit status.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::commands::{Invocation, Reach, Role};
use super::patterns::{Output, Patterns, Subject};
use crate::session::call::{CallOutcome, Detail};
use crate::session::turns::findings::CheckOutcome;
use crate::sys::text::{clean, head, tail};

/// This many characters are read from each end of a longer output.
const READ_AT_EACH_END: usize = 100_000;
/// With more failed tests than this, their names are not kept.
const MOST_NAMES: usize = 8;

/// One check that a call ran.
#[derive(Clone, Debug)]
pub struct Run {
    pub command: Arc<str>,
    /// Absent for a task that may check anything.
    pub subject: Option<Subject>,
    pub reach: Reach,
    pub ending: Ending,
    /// The tests that failed, if all are known.
    pub failures: Vec<String>,
    /// How many tests its call counted.
    pub tests: Option<u64>,
    /// See `Invocation::line`.
    pub line: Option<Arc<str>>,
}

impl Run {
    pub fn is_of_hook(&self) -> bool {
        self.command.starts_with("git ")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Passed,
    Failed,
    /// The model may have learnt more from it than can be read here.
    Unclear,
    /// It showed nothing to anyone: it was stopped, it ran no test, or all that it said was thrown away.
    Blank,
}

impl Ending {
    pub fn outcome(self) -> CheckOutcome {
        match self {
            Self::Passed => CheckOutcome::Passed,
            Self::Failed => CheckOutcome::Failed,
            Self::Unclear | Self::Blank => CheckOutcome::Unknown,
        }
    }
}

pub struct Reading<'a> {
    patterns: &'a Output,
    text: String,
    exit_status: Option<i32>,
    /// The ending of every check, where the call did not run to its end.
    cut_short: Option<Ending>,
    /// Only the start of the output is known.
    is_preview: bool,
    /// Claude Code saw tests fail, although the status says otherwise.
    hides_failure: bool,
    has_missed_coverage: bool,
    /// False where a report from the background gave only the status.
    pub has_output: bool,
}

impl<'a> Reading<'a> {
    pub fn new(outcome: &CallOutcome, in_background: bool, patterns: &'a Patterns) -> Self {
        let mut in_background = in_background;
        let mut hides_failure = false;
        let exit_status = match &outcome.detail {
            Detail::Shell(shell) => {
                hides_failure = shell.hides_failure;
                in_background |= shell.background.is_some();
                shell.exit_status
            }
            _ if outcome.failed => None,
            _ => Some(0),
        };
        let was_killed = matches!(exit_status, Some(124 | 130 | 137 | 143));
        let cut_short = if outcome.interrupted || was_killed || (outcome.failed && exit_status.is_none()) {
            Some(Ending::Blank)
        } else if in_background {
            Some(Ending::Unclear)
        } else {
            None
        };
        let patterns = &patterns.output;
        let mut text = plain(&outcome.output, patterns);
        let has_missed_coverage = patterns.coverage_missed.matches(&text);
        if has_missed_coverage {
            text = text.split_inclusive('\n').filter(|line| !patterns.coverage_missed.matches(line)).collect();
        }
        let is_preview = outcome.is_preview();
        Self {
            patterns,
            text,
            exit_status,
            cut_short,
            is_preview,
            hides_failure,
            has_missed_coverage,
            has_output: true,
        }
    }

    /// One answer for each invocation: `None` where it is no check after all, or was never reached.
    pub fn runs(&self, invocations: &[&Invocation]) -> Vec<Option<Run>> {
        let mut runs: Vec<Option<Run>> = invocations.iter().map(|it| self.by_output(it, invocations)).collect();
        if self.cut_short.is_some() {
            return runs;
        }
        // A command that has spoken shows that those which guard it have succeeded.
        let mut has_spoken = false;
        for (invocation, run) in invocations.iter().zip(&mut runs).rev() {
            has_spoken &= invocation.status.guards_next;
            let Some(run) = run else { continue };
            if has_spoken && run.ending == Ending::Unclear {
                run.ending = Ending::Passed;
            }
            has_spoken |=
                run.subject.is_some_and(|it| self.says_passed(it) || self.patterns.failed.of(it).matches(&self.text))
                    && run.subject != Some(Subject::Build);
        }

        let mut is_stopped = false;
        for (invocation, slot) in invocations.iter().zip(&mut runs) {
            if is_stopped {
                *slot = None;
            }
            is_stopped |= slot.as_ref().is_some_and(|run| run.ending == Ending::Failed);
            is_stopped &= invocation.status.guards_next;
        }
        if !runs.iter().flatten().any(|run| run.ending == Ending::Failed) {
            self.blame(invocations, &mut runs);
        }
        runs
    }

    /// A failure that no output explains lies with the checks that are not known to have passed.
    fn blame(&self, invocations: &[&Invocation], runs: &mut [Option<Run>]) {
        if self.patterns.not_run.matches(&self.text) || self.has_missed_coverage {
            return;
        }
        let has_failed = self.exit_status.is_some_and(|status| status != 0);
        let ends_in_check =
            invocations.last().is_some_and(|it| it.status.is_last) && matches!(runs.last(), Some(Some(_)));
        let task_failed = self.patterns.task_failed.matches(&self.text);
        let is_alone = runs.iter().flatten().count() == 1;
        for (invocation, run) in invocations.iter().zip(runs) {
            let Some(run) = run.as_mut().filter(|run| !run.reach.is_remote()) else { continue };
            let by_status = has_failed && ends_in_check && invocation.status.shows_success;
            let by_runner = task_failed && (run.reach.tool.is_none() || is_alone);
            // Tests may pass and their command still fail, as on too little coverage.
            let is_suspect = run.ending == Ending::Unclear || (is_alone && run.ending == Ending::Passed);
            if is_suspect
                && (by_status || by_runner)
                && !(self.exit_status == Some(0) && invocation.status.shows_success)
            {
                run.ending = Ending::Failed;
            }
        }
    }

    fn by_output(&self, invocation: &Invocation, all: &[&Invocation]) -> Option<Run> {
        let subject = match invocation.role {
            Role::Check(subject) => Some(subject),
            Role::AnyCheck => None,
            Role::Hook => {
                let tells = |it: &Subject| self.says_passed(*it) || self.patterns.failed.of(*it).matches(&self.text);
                let is_explained = all.iter().any(|it| it.role != Role::Hook) || !std::ptr::eq(all[0], invocation);
                Some(Subject::ALL.into_iter().find(tells).filter(|_| !is_explained)?)
            }
            Role::Script => {
                // A test runner's result belongs to a script only if nothing likelier is in the line.
                let is_explained = all.iter().any(|it| matches!(it.role, Role::Check(Subject::Test) | Role::AnyCheck));
                let last_script = all.iter().rfind(|it| it.role == Role::Script);
                let is_last = last_script.is_some_and(|last| std::ptr::eq(*last, invocation));
                let tells = || {
                    self.patterns.passed.of(Subject::Test).matches(&self.text)
                        || self.patterns.failed.of(Subject::Test).matches(&self.text)
                };
                if is_explained || !is_last || !tells() {
                    return None;
                }
                Some(Subject::Test)
            }
        };
        let ending = self.cut_short.unwrap_or_else(|| self.ending(invocation, subject));
        let mut failures = Vec::new();
        if ending == Ending::Failed {
            failures = self.failed_tests(MOST_NAMES + 1);
        }
        if failures.len() > MOST_NAMES {
            failures.clear();
        }
        let command = invocation.command.as_str().into();
        let tests = self
            .sums()
            .iter()
            .filter(|(noun, _)| ["passed", "failed"].contains(noun))
            .map(|(_, sum)| *sum)
            .reduce(u64::saturating_add);
        let line = invocation.line.as_deref().map(Arc::from);
        Some(Run { command, subject, reach: invocation.reach.clone(), ending, failures, tests, line })
    }

    pub fn failed_tests(&self, most: usize) -> Vec<String> {
        let names = self.patterns.failed_tests.names(&self.text).take(8 * most).map(|name| head(&name, 200).to_owned());
        names.collect::<IndexSet<String>>().into_iter().take(most).collect()
    }

    fn ending(&self, invocation: &Invocation, subject: Option<Subject>) -> Ending {
        let status = invocation.status;
        if status.is_background {
            return Ending::Unclear;
        }
        let echoed = invocation.shown.echoed(&self.text);
        let has_succeeded = echoed.unwrap_or(status.shows_success && self.exit_status == Some(0));
        let subjects = subject.as_ref().map_or(&Subject::ALL[..], std::slice::from_ref);
        let says_failed = |subject: Subject| self.patterns.failed.of(subject).matches(&self.text);
        let says_passed = subjects.iter().any(|subject| self.says_passed(*subject));
        let was_not_run = || self.patterns.not_run.matches(&self.text);
        // A task or a script can swallow the status of its tests. Otherwise a status that is seen decides.
        let is_trusted =
            has_succeeded && (subject != Some(Subject::Test) || (invocation.reach.tool.is_some() && says_passed));
        let does_not_compile = !has_succeeded && !says_passed && says_failed(Subject::Build) && !invocation.is_silent;
        let runs_tests = subjects.contains(&Subject::Test);
        if self.patterns.failed.any.matches(&self.text)
            || (!is_trusted && subjects.iter().copied().any(says_failed))
            || does_not_compile
            || (echoed == Some(false) && !was_not_run() && !self.has_missed_coverage && !invocation.reach.is_remote())
            || (runs_tests && self.hides_failure)
            || (runs_tests && self.has_missed_coverage && invocation.reach.targets.is_empty())
        {
            return Ending::Failed;
        }
        if invocation.reach.is_remote() {
            let is_over = says_passed && !self.patterns.pending.matches(&self.text);
            let is_whole = has_succeeded || !(status.is_piped || self.exit_status != Some(0));
            return if is_over && is_whole { Ending::Passed } else { Ending::Blank };
        }
        if subject == Some(Subject::Test) && !says_passed && self.patterns.empty.matches(&self.text) {
            return Ending::Blank;
        }
        if has_succeeded {
            return Ending::Passed;
        }
        let is_cut = invocation.shown.first_lines.is_some_and(|most| self.text.lines().count() >= most);
        if self.is_preview
            || (is_cut && subject != Some(Subject::Build) && self.patterns.of_one_group.matches(&self.text))
        {
            return Ending::Unclear;
        }
        // Gradle and Maven end a run of tests as they end a build.
        if says_passed || self.text.contains("BUILD SUCCESS") {
            return Ending::Passed;
        }
        let is_silenced = self.text.trim().is_empty() && !status.is_piped && subject == Some(Subject::Test);
        if (is_silenced && self.exit_status == Some(0)) || was_not_run() {
            return Ending::Blank;
        }
        let was_heard = !invocation.shown.is_filtered && self.exit_status == Some(0) && self.has_output;
        if invocation.is_silent && was_heard && !self.patterns.trouble.matches(&self.text) {
            return Ending::Passed;
        }
        Ending::Unclear
    }

    fn says_passed(&self, subject: Subject) -> bool {
        self.patterns.passed.of(subject).matches(&self.text) || self.patterns.passed.any.matches(&self.text)
    }

    fn sums(&self) -> IndexMap<&'static str, u64> {
        let mut sums = IndexMap::new();
        let summary = self.patterns.summaries.first_matching(&self.text);
        for found in summary.into_iter().flat_map(|summary| summary.find_iter(self.text.as_bytes())) {
            add_counts(self.text.get(found.range()).unwrap_or_default(), &mut sums);
        }
        sums
    }

    /// Such as "41 passed, 1 ignored".
    pub fn counts(&self) -> Option<Arc<str>> {
        let sums = self.sums();
        let worded =
            |(noun, sum): (&&str, &u64)| format!("{sum} {}", if *sum == 1 { noun.trim_end_matches('s') } else { noun });
        let counts: Vec<_> = sums.iter().filter(|(_, sum)| **sum > 0).map(worded).collect();
        if counts.is_empty() { None } else { Some(counts.join(", ").into()) }
    }
}

const COUNTED: &[&str] = &[
    "passed",
    "failed",
    "ignored",
    "skipped",
    "xfailed",
    "pending",
    "todo",
    "deselected",
    "test",
    "tests",
    "example",
    "examples",
    "runs",
    "failure",
    "failures",
    "error",
    "errors",
    "skips",
    "issue",
    "issues",
    "problem",
    "problems",
    "offense",
    "offenses",
];

/// Runners write `3 passed`, `Passed: 3` or `pass 3`.
fn add_counts(line: &str, sums: &mut IndexMap<&'static str, u64>) {
    for phrase in line.to_lowercase().replace("tests run", "tests").split([',', ';', '|', '(']) {
        let words: Vec<&str> = phrase.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let count_of = |number: &str, noun: &str| Some((number.parse::<u64>().ok()?, counted(noun)?));
        let number_first = words.windows(2).filter_map(|pair| count_of(pair[0], pair[1])).next_back();
        let noun_first = || words.windows(2).find_map(|pair| count_of(pair[1], pair[0]));
        if let Some((number, noun)) = number_first.or_else(noun_first) {
            let sum = sums.entry(noun).or_default();
            *sum = sum.saturating_add(number);
        }
    }
}

fn counted(word: &str) -> Option<&'static str> {
    match word {
        "pass" | "passing" => Some("passed"),
        "fail" | "failing" => Some("failed"),
        "skip" => Some("skipped"),
        _ => COUNTED.iter().find(|noun| **noun == word).copied(),
    }
}

/// Without colours, and without the name that a task runner puts in front of each line.
fn plain(output: &str, patterns: &Output) -> String {
    let start = head(output, READ_AT_EACH_END);
    let end = tail(&output[start.len()..], READ_AT_EACH_END);
    let gap = if start.len() + end.len() < output.len() { "\n" } else { "" };
    let mut plain = String::new();
    for line in clean(&[start, gap, end].concat()).lines() {
        plain += patterns.prefixes.strip(line).trim_end();
        plain.push('\n');
    }
    plain
}
