//! What the patterns say of a command line or an output by itself, outside any transcript.

use super::backing::repeats;
use super::commands::{self, Act, Role};
use super::output::{Ending, Reading, Run};
use super::patterns::Patterns;
use crate::session::call::CallOutcome;
use crate::sys::config::Checks;

const MOST_TESTS: usize = 20;

/// The checks in a line, as if they had ended so.
fn runs(line: &str, ending: Ending) -> Vec<Run> {
    let run = |act| {
        let Act::Run(invocation) = act else { return None };
        let subject = match invocation.role {
            Role::Check(subject) => Some(subject),
            Role::AnyCheck => None,
            Role::Script | Role::Hook => return None,
        };
        let (command, reach) = (invocation.command.into(), invocation.reach);
        Some(Run { command, subject, reach, ending, failures: Vec::new(), tests: None, line: None })
    };
    commands::acts(line, &Patterns::with(&Checks::default())).into_iter().filter_map(run).collect()
}

pub fn holds_check(line: &str) -> bool {
    !runs(line, Ending::Unclear).is_empty()
}

/// Whether a pass of one line shows that the other no longer fails.
pub fn settles(passed: &str, failed: &str) -> bool {
    let (later, earlier) = (runs(passed, Ending::Passed), runs(failed, Ending::Failed));
    passed == failed || (!earlier.is_empty() && earlier.iter().all(|old| later.iter().any(|new| repeats(new, old))))
}

pub fn failed_tests(output: &str) -> Vec<String> {
    let outcome = CallOutcome { output: output.to_owned(), ..CallOutcome::default() };
    Reading::new(&outcome, false, &Patterns::with(&Checks::default())).failed_tests(MOST_TESTS)
}

pub fn is_source(path: &str) -> bool {
    Patterns::with(&Checks::default()).code.source_files.matches(path)
}
