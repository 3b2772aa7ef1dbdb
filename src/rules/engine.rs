//! Holds a text against many rules' patterns. One pass finds which rules' words it has, and only those are tried.

use std::cell::LazyCell;
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::{Deserialize, Serialize};

use super::ast::Tree;
use super::pattern::{Haystack, Pattern, Search};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Triggers {
    pub regexes: Vec<String>,
    pub ast: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub rules: Vec<usize>,
    /// The file that the text goes into, if it is written to one.
    pub code_path: Option<String>,
    /// Present for a part of a stream.
    pub search: Option<Search>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub rule: usize,
    pub range: Range<usize>,
}

/// Work that may not end, and the rule that it is for.
#[derive(Clone, Copy, Debug)]
pub enum Risk {
    Matching(usize),
    Parsing(usize),
}

/// A regex, and its groups of needed words as places in `Engine::words`.
type Indexed = (Pattern, Vec<Vec<usize>>);

#[derive(Default)]
pub struct Engine {
    /// Each rule's regexes and its ast-grep patterns.
    rules: Vec<(Vec<Indexed>, Vec<String>)>,
    words: Option<AhoCorasick>,
}

impl Engine {
    pub fn new(triggers: Vec<Triggers>) -> Self {
        let mut words = indexmap::IndexSet::<String>::new();
        let mut with_words = |pattern: Pattern| {
            // A dozen letters are as telling as eighty, and keep the automaton small.
            let mut place = |word: &String| words.insert_full(word[..word.len().min(12)].to_owned()).0;
            let groups = pattern.needs().iter().map(|group| group.iter().map(&mut place).collect()).collect();
            (pattern, groups)
        };
        let compile = |rule: Triggers| {
            (rule.regexes.iter().filter_map(|it| Pattern::new(it).ok()).map(&mut with_words).collect(), rule.ast)
        };
        let rules = triggers.into_iter().map(compile).collect();
        let kind = (words.len() < 2_000).then_some(AhoCorasickKind::DFA);
        Self { rules, words: AhoCorasick::builder().ascii_case_insensitive(true).kind(kind).build(&words).ok() }
    }

    /// `guard` is told before each piece of risky work, and with `None` after it.
    pub fn run(&self, job: &Job, text: &str, guard: impl Fn(Option<Risk>)) -> Vec<Match> {
        let present = self.words.as_ref().map(|words| {
            let mut present = vec![false; words.patterns_len()];
            words.find_overlapping_iter(text).for_each(|found| present[found.pattern().as_usize()] = true);
            present
        });
        let may_match = |groups: &[Vec<usize>]| {
            present.as_ref().is_none_or(|present| groups.iter().all(|group| group.iter().any(|place| present[*place])))
        };
        let (haystack, tree) = (Haystack::new(text), LazyCell::new(|| Tree::parse(job.code_path.as_deref()?, text)));
        let find = |&rule: &usize| {
            let (patterns, ast) = self.rules.get(rule)?;
            let worth_trying: Vec<&Pattern> =
                patterns.iter().filter(|(_, groups)| may_match(groups)).map(|(pattern, _)| pattern).collect();
            if worth_trying.is_empty() && ast.is_empty() {
                return None;
            }
            guard(Some(Risk::Parsing(rule)));
            worth_trying.iter().for_each(|pattern| _ = pattern.prepare());
            let tree = if ast.is_empty() { None } else { tree.as_ref() };
            let backtracking = |is: bool| guard(Some(if is { Risk::Matching(rule) } else { Risk::Parsing(rule) }));
            let search = job.search.unwrap_or(Search::WHOLE);
            let mut found = worth_trying.iter().filter_map(|pattern| pattern.search(&haystack, search, backtracking));
            let range = if job.search.is_some() { found.min_by_key(|range| range.start) } else { found.next() };
            backtracking(true);
            let range = range.or_else(|| ast.iter().find_map(|it| tree?.find(it)));
            Some(Match { rule, range: range? })
        };
        let matches = job.rules.iter().filter_map(find).collect();
        guard(None);
        matches
    }
}
