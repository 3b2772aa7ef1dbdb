//! The patterns of `assets/checks.toml`, with a person's own. Each list is compiled when it is first asked.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use serde::Deserialize;
use toml::Spanned;

use crate::sys::config::{Checks, check_pattern, leading_pattern, naming_pattern};

static BUNDLED: LazyLock<Arc<Patterns>> = LazyLock::new(|| Arc::new(Patterns::read()));

/// The ecosystem of tools that serve any language.
pub const GENERAL: &str = "general";
/// That of the checks which a forge runs.
pub const REMOTE: &str = "remote";

/// What a check looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Test,
    Types,
    Lint,
    Build,
}

impl Subject {
    /// A name that fits several means the first.
    pub const ALL: [Self; 4] = [Self::Test, Self::Types, Self::Lint, Self::Build];
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patterns {
    pub wrappers: List,
    pub scripts: List,
    pub formatters: List,
    pub silent: List,
    pub inquiries: List,
    pub settings: List,
    pub exclusions: List,
    pub tasks: Lists,
    pub tools: BTreeMap<String, Lists>,
    pub output: Output,
    pub code: Code,
}

/// A list for each subject. The last three have a use only in some tables.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lists {
    test: List,
    types: List,
    lint: List,
    build: List,
    pub any: List,
    pub other: List,
    pub runners: List,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub prefixes: List,
    pub of_one_group: List,
    pub coverage_missed: List,
    pub trouble: List,
    pub pending: List,
    pub empty: List,
    pub not_run: List,
    pub task_failed: List,
    pub failed_tests: List,
    pub summaries: List,
    pub passed: Lists,
    pub failed: Lists,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Code {
    pub source_files: List,
    pub test_files: List,
    pub test_marks: List,
    pub tests: List,
    pub skips: List,
    pub assertions: List,
    pub empty_assertions: List,
    pub stubs: List,
    pub abstract_marks: List,
}

impl Patterns {
    pub fn with(own: &Checks) -> Arc<Self> {
        if *own == Checks::default() {
            return BUNDLED.clone();
        }
        let mut patterns = Self::read();
        // The empty name sorts first, so a person's commands are tried before the bundled ones.
        let tools = patterns.tools.entry(String::new()).or_default();
        tools.test.add(&own.test);
        tools.types.add(&own.types);
        tools.lint.add(&own.lint);
        tools.build.add(&own.build);
        patterns.wrappers.add(&own.wrappers);
        patterns.output.passed.any.add(&own.passed);
        patterns.output.failed.any.add(&own.failed);
        Arc::new(patterns)
    }

    fn read() -> Self {
        toml::from_str(include_str!("../../../assets/checks.toml")).expect("the bundled patterns are tested")
    }
}

impl Lists {
    pub fn of(&self, subject: Subject) -> &List {
        match subject {
            Subject::Test => &self.test,
            Subject::Types => &self.types,
            Subject::Lint => &self.lint,
            Subject::Build => &self.build,
        }
    }
}

/// Patterns of which any may match.
#[derive(Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct List {
    sources: Vec<String>,
    /// How many of `sources`, at the end, are a person's own.
    added: usize,
    anywhere: OnceLock<Vec<Regex>>,
    naming: OnceLock<Vec<Regex>>,
    leading: OnceLock<Vec<Regex>>,
    apart: OnceLock<Vec<OnceLock<Option<Regex>>>>,
}

impl From<Vec<String>> for List {
    fn from(sources: Vec<String>) -> Self {
        Self { sources, ..Self::default() }
    }
}

impl List {
    fn add(&mut self, own: &[Spanned<String>]) {
        self.sources.extend(own.iter().map(|pattern| pattern.get_ref().clone()));
        self.added += own.len();
    }

    pub fn matches(&self, text: &str) -> bool {
        self.anywhere().iter().any(|regex| regex.is_match(text))
    }

    /// Where a match begins.
    pub fn position(&self, text: &str) -> Option<usize> {
        self.anywhere().iter().find_map(|regex| Some(regex.find(text)?.start()))
    }

    /// What follows a match at the start.
    pub fn strip<'a>(&self, line: &'a str) -> &'a str {
        let found = self.anywhere().iter().find_map(|regex| regex.find(line).filter(|found| found.start() == 0));
        found.and_then(|found| line.get(found.end()..)).unwrap_or(line)
    }

    /// How many words at the start of a line match. They are parted by single blanks.
    pub fn leading_words(&self, line: &str) -> Option<usize> {
        let regexes = self.leading.get_or_init(|| self.joined().iter().filter_map(|it| leading_pattern(it)).collect());
        let found = regexes.iter().find_map(|regex| regex.find(line))?;
        Some(line.as_bytes()[found.range()].trim_ascii_end().split(|byte| *byte == b' ').count())
    }

    /// For each match, the first group that took part in it.
    pub fn names(&self, text: &str) -> impl Iterator<Item = String> {
        let name = |groups: Captures| {
            let group = groups.iter().skip(1).flatten().next()?;
            Some(String::from_utf8_lossy(&text.as_bytes()[group]).into_owned())
        };
        let regexes = self.naming.get_or_init(|| self.joined().iter().filter_map(|it| naming_pattern(it)).collect());
        regexes.iter().flat_map(move |regex| regex.captures_iter(text).filter_map(name))
    }

    /// The first pattern that matches by itself. Those after it are not compiled.
    pub fn first_matching(&self, text: &str) -> Option<&Regex> {
        let slots = self.apart.get_or_init(|| vec![OnceLock::new(); self.sources.len()]);
        self.sources.iter().zip(slots).find_map(|(source, slot)| {
            let regex = slot.get_or_init(|| check_pattern(source).ok()).as_ref()?;
            regex.is_match(text).then_some(regex)
        })
    }

    fn anywhere(&self) -> &[Regex] {
        self.anywhere.get_or_init(|| self.joined().iter().filter_map(|source| check_pattern(source).ok()).collect())
    }

    /// A person's patterns stay apart from the bundled ones, so that none can spoil another.
    fn joined(&self) -> Vec<String> {
        let (bundled, own) = self.sources.split_at(self.sources.len() - self.added);
        let mut alternatives = own.to_vec();
        if !bundled.is_empty() {
            alternatives.push(format!("(?:{})", bundled.join(")|(?:")));
        }
        alternatives
    }
}
