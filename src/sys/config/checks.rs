//! `[checks]`: the patterns that a person adds to those of `assets/checks.toml`.

use std::path::Path;

use regex_automata::meta::{self, BuildError, Regex};
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;
use serde::Deserialize;
use toml::Spanned;

use super::lenient::Problem;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    pub test: Vec<Spanned<String>>,
    pub build: Vec<Spanned<String>>,
    pub lint: Vec<Spanned<String>>,
    pub types: Vec<Spanned<String>>,
    pub wrappers: Vec<Spanned<String>>,
    pub passed: Vec<Spanned<String>>,
    pub failed: Vec<Spanned<String>>,
}

impl Checks {
    /// Takes out each pattern that cannot be used, and says why.
    pub(super) fn drop_faulty(&mut self, file: &Path, source: &str) -> Vec<Problem> {
        let mut problems = Vec::new();
        let Self { test, build, lint, types, wrappers, passed, failed } = self;
        for patterns in [test, build, lint, types, wrappers, passed, failed] {
            for pattern in std::mem::take(patterns) {
                match fault_of(pattern.get_ref()) {
                    Some(fault) => problems.push(Problem::at(file, source, pattern.span().start, fault)),
                    None => patterns.push(pattern),
                }
            }
        }
        problems
    }
}

/// A pattern, bundled or added, that may match anywhere. Its groups are not told apart.
pub fn check_pattern(pattern: &str) -> Result<Regex, Box<BuildError>> {
    compile(pattern, few_engines())
}

/// As `check_pattern`, for one whose groups are read.
pub fn naming_pattern(pattern: &str) -> Option<Regex> {
    compile(pattern, few_engines().which_captures(WhichCaptures::All)).ok()
}

/// A pattern that matches only whole words at the start of a line. It fails within a few bytes, so it needs no DFA.
pub fn leading_pattern(pattern: &str) -> Option<Regex> {
    compile(&format!(r"\A(?:{pattern})(?: |\z)"), few_engines().hybrid(false)).ok()
}

/// A panel keeps dozens of patterns for as long as it runs, and each engine takes memory of its own.
fn few_engines() -> meta::Config {
    meta::Config::new().which_captures(WhichCaptures::Implicit).auto_prefilter(false).backtrack(false).onepass(false)
}

/// In the one dialect of the patterns.
fn compile(pattern: &str, engines: meta::Config) -> Result<Regex, Box<BuildError>> {
    let dialect = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
    Regex::builder().syntax(dialect).configure(engines.utf8_empty(false)).build(pattern).map_err(Box::new)
}

fn fault_of(pattern: &str) -> Option<String> {
    // It is also tried in a group, which is how it is used.
    match check_pattern(pattern).and_then(|_| check_pattern(&format!("(?:{pattern})"))) {
        Ok(regex) if regex.is_match("") => Some("this pattern matches an empty text, and so every text".to_owned()),
        Ok(_) => None,
        Err(error) => Some(explained(&error)),
    }
}

fn explained(error: &BuildError) -> String {
    if let Some(limit) = error.size_limit() {
        return format!("this pattern is too large: compiled, it would take more than {} MiB", limit >> 20);
    }
    let explanation = error.syntax_error().map_or_else(|| error.to_string(), ToString::to_string);
    let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
    format!("not a regular expression: {cause}")
}
