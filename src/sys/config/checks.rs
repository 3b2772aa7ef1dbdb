//! `[checks]`: the patterns that a person adds to those of `assets/checks.toml`.

use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};
use regex_automata::meta;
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

/// The one dialect of the patterns, bundled or added.
pub fn check_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).multi_line(true).build()
}

/// In the same dialect, a pattern that matches only whole words at the start of a line.
///
/// There are dozens of these, and each fails within a few bytes, so they do without the engines that take memory.
pub fn leading_pattern(pattern: &str) -> Option<meta::Regex> {
    let dialect = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
    let engines = meta::Config::new()
        .utf8_empty(false)
        .which_captures(WhichCaptures::Implicit)
        .auto_prefilter(false)
        .backtrack(false)
        .hybrid(false)
        .onepass(false);
    meta::Regex::builder().syntax(dialect).configure(engines).build(&format!(r"\A(?:{pattern})(?: |\z)")).ok()
}

fn fault_of(pattern: &str) -> Option<String> {
    // It is also tried in a group, which is how it is used.
    match check_pattern(pattern).and_then(|_| check_pattern(&format!("(?:{pattern})"))) {
        Ok(regex) if regex.is_match(b"") => Some("this pattern matches an empty text, and so every text".to_owned()),
        Ok(_) => None,
        Err(error) => {
            let explanation = error.to_string();
            let cause = explanation.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Some(format!("not a regular expression: {cause}"))
        }
    }
}
