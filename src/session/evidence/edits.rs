//! Reads one edit for what it does to tests and stubs. Whether that lasts is for `traces` to say.

use super::patterns::{Code, Patterns};
use crate::session::changes::align::Mark;
use crate::session::changes::patch::Patch;
use crate::sys::text::{fingerprint, head};

/// Only this many characters of a line are looked at.
const LONGEST_LINE: usize = 400;
/// How far a test's name may be from the attribute above it, and a stub from the word that makes it abstract.
const NEARBY: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct FileEdit {
    /// More has changed than comments and layout.
    pub changes_code: bool,
    /// The first line of code that changed.
    pub first_line: Option<u64>,
    pub is_new_file: bool,
    /// The file was written anew, and its old text is unknown.
    pub is_rewrite: bool,
    pub traces: Vec<Trace>,
}

/// Something that an edit added or removed.
#[derive(Clone, Copy, Debug)]
pub struct Trace {
    pub thing: Thing,
    pub is_added: bool,
    /// Tells it again in another edit: a test's name, or a line's text.
    pub key: u64,
    pub line: Option<u64>,
    /// It raises nothing, but still undoes its opposite.
    pub is_excused: bool,
    /// A comment with its text took its place.
    pub is_commented_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Thing {
    Test,
    Skip,
    Assertion,
    Stub,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    is_changed: bool,
    /// In the new file. For a removed line, where it was.
    number: Option<u64>,
}

/// One stretch of a file, before or after the edit.
struct Side<'a> {
    lines: Vec<Line<'a>>,
    tests: Vec<Test>,
}

struct Test {
    index: usize,
    name: u64,
}

/// `original` is the file's text before the edit, where it is known.
pub fn read(path: &str, patch: &Patch, original: Option<&str>, patterns: &Patterns) -> FileEdit {
    let code = &patterns.code;
    let is_rewrite = patch.is_partial && patch.after.is_some() && patch.before.is_none() && !patch.created;
    let mut edit = FileEdit { is_new_file: patch.created, is_rewrite, ..FileEdit::default() };
    let is_test_file = code.test_files.matches(path);
    let first_test = match original {
        Some(text) if touches_assertions_or_stubs(patch, code) => {
            text.lines().position(|line| begins_test(line.trim(), code))
        }
        _ => None,
    };

    let mut growth = 0;
    for stretch in &patch.stretches {
        let mut old = Vec::new();
        let mut new = Vec::new();
        let mut number = stretch.start.map(|start| start.saturating_add_signed(growth) + 1);
        let range = stretch.first..stretch.first + stretch.length;
        for (line, text) in patch.lines[range.clone()].iter().zip(patch.texts.get(range).unwrap_or_default()) {
            let seen = Line { text: head(text.trim(), LONGEST_LINE), is_changed: line.mark != Mark::Same, number };
            if line.mark != Mark::Added {
                old.push(seen);
            }
            if line.mark != Mark::Removed {
                new.push(seen);
                number = number.map(|number| number + 1);
            }
        }
        growth += new.len() as i64 - old.len() as i64;
        let [old, new] = [old, new].map(|lines| Side::new(lines, code));
        if !edit.changes_code && old.substance() != new.substance() {
            edit.changes_code = true;
            edit.first_line = new.changed().chain(old.changed()).find_map(|line| line.number);
        }

        let end = stretch.start.map(|start| start as usize + old.lines.len());
        let follows_a_test = first_test.zip(end).is_some_and(|(first, end)| first < end);
        // Rust keeps tests beside the code, which seldom compares with these macros.
        let compares = original.is_none() && old.changed().any(|line| line.text.starts_with("assert_eq!"));
        let is_among_tests = is_test_file || follows_a_test || compares || !old.tests.is_empty();
        let has_tests = is_among_tests || !new.tests.is_empty();
        let mut judge = Judge { code, old: &old, new: &new, traces: &mut edit.traces };
        let lost_tests = judge.tests();
        judge.skips(patch.created || is_rewrite);
        if has_tests {
            judge.assertions(lost_tests);
        }
        judge.stubs(is_test_file || (follows_a_test && !path.ends_with(".rs")));
    }
    edit.changes_code |= patch.stretches.is_empty() && patch.is_partial;
    edit
}

/// Only then does it matter where a file's tests begin, which takes a look at each of its lines.
fn touches_assertions_or_stubs(patch: &Patch, code: &Code) -> bool {
    let changed = patch.lines.iter().zip(&patch.texts).filter(|(line, _)| line.mark != Mark::Same);
    let mut texts = changed.map(|(_, text)| head(text.trim(), LONGEST_LINE));
    texts.any(|text| code.assertions.matches(text) || code.stubs.matches(text))
}

fn begins_test(line: &str, code: &Code) -> bool {
    code.test_marks.matches(line) || code.tests.matches(line)
}

fn begins_function(line: &str) -> bool {
    let line = line.trim_start_matches("async ");
    ["func ", "def ", "function ", "fn "].iter().any(|word| line.starts_with(word))
}

fn is_comment(line: &str) -> bool {
    let is_hash_comment = line.starts_with("# ") || line.starts_with("##") || line == "#";
    is_hash_comment || line == "*" || ["//", "/*", "* ", "*/", "-- "].iter().any(|mark| line.starts_with(mark))
}

fn is_attribute(line: &str) -> bool {
    line.starts_with(['@', '[']) || line.starts_with("#[")
}

/// Layout, and the commas and quotes that a formatter changes, make no difference.
fn squeezed(line: &str) -> impl Iterator<Item = char> {
    line.chars().filter(|c| !c.is_whitespace() && !matches!(c, ',' | ';' | '"' | '\''))
}

fn key_of(line: &str) -> u64 {
    fingerprint(squeezed(line).collect::<String>())
}

/// The word in front of the first bracket that is not an attribute's.
fn function_name(line: &str) -> Option<&str> {
    let rest = if is_attribute(line) { line.split_once(" fn ").or(line.split_once(" void "))?.1 } else { line };
    rest.split_once('(')?.0.split_whitespace().next_back()
}

impl<'a> Side<'a> {
    fn new(mut lines: Vec<Line<'a>>, code: &Code) -> Self {
        // What a block comment encloses is gone, although its lines are unchanged.
        let mut is_enclosed = false;
        for line in &mut lines {
            let opens = line.text.starts_with("/*");
            let closes = line.text.contains("*/");
            if is_enclosed {
                line.text = "//";
            }
            is_enclosed = (is_enclosed || opens) && !closes;
        }

        let mut tests: Vec<Test> = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let test = if code.test_marks.matches(line.text) {
                let mut below = lines.iter().enumerate().skip(index).take(NEARBY);
                let named = below.find_map(|(index, line)| Some((index, function_name(line.text)?)));
                let (index, name) = named.unwrap_or((index, ""));
                Some(Test { index, name: fingerprint(name) })
            } else {
                code.tests.names(line.text).next().map(|name| Test { index, name: fingerprint(name.as_str()) })
            };
            if let Some(test) = test
                && tests.last().is_none_or(|last| last.index < test.index)
            {
                tests.push(test);
            }
        }
        Self { lines, tests }
    }

    fn changed(&self) -> impl Iterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.is_changed)
    }

    fn substance(&self) -> String {
        self.lines.iter().filter(|line| !is_comment(line.text)).flat_map(|line| squeezed(line.text)).collect()
    }

    fn names(&self) -> foldhash::HashSet<u64> {
        self.tests.iter().map(|test| test.name).collect()
    }

    /// The test that a line is part of. An attribute stands above its test.
    fn test_at(&self, index: usize) -> Option<&Test> {
        if is_attribute(self.lines[index].text) {
            return self.tests.get(self.tests.partition_point(|test| test.index < index));
        }
        self.tests[..self.tests.partition_point(|test| test.index <= index)].last()
    }
}

struct Judge<'a> {
    code: &'a Code,
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    traces: &'a mut Vec<Trace>,
}

fn trace(thing: Thing, is_added: bool, line: &Line<'_>) -> Trace {
    Trace { thing, is_added, key: key_of(line.text), line: line.number, is_excused: false, is_commented_out: false }
}

impl Judge<'_> {
    /// The text of the comments that were added.
    fn comments(&self) -> foldhash::HashSet<u64> {
        let comments = self.new.changed().filter(|line| line.text.starts_with(['/', '#']));
        comments.map(|line| key_of(line.text.trim_start_matches(['/', '#']))).collect()
    }

    /// True when more tests went than came.
    fn tests(&mut self) -> bool {
        let comments = self.comments();
        let opens_comment = self.new.changed().any(|line| line.text == "/*");
        let old_names = self.old.names();
        let new_names = self.new.names();
        // A new test that loops over cases stands for those that went.
        let loops = |line: &Line<'_>| {
            line.text.starts_with("for ") || ["parametrize", ".each", "#[case"].iter().any(|it| line.text.contains(it))
        };
        let is_excused = !new_names.is_subset(&old_names) && self.new.changed().any(loops);
        for test in self.old.tests.iter().filter(|test| !new_names.contains(&test.name)) {
            let line = &self.old.lines[test.index];
            let is_commented_out = opens_comment || comments.contains(&key_of(line.text));
            self.traces.push(Trace { key: test.name, is_commented_out, is_excused, ..trace(Thing::Test, false, line) });
        }
        for test in self.new.tests.iter().filter(|test| !old_names.contains(&test.name)) {
            self.traces.push(Trace { key: test.name, ..trace(Thing::Test, true, &self.new.lines[test.index]) });
        }
        self.old.tests.len() > self.new.tests.len()
    }

    fn skips(&mut self, is_all_new: bool) {
        for line in self.old.changed().filter(|line| self.code.skips.matches(line.text)) {
            self.traces.push(trace(Thing::Skip, false, line));
        }
        // A skip whose reason or condition is reworded is the same skip.
        let mut reworded = self.old.changed().filter(|line| self.code.skips.matches(line.text)).count();
        let old_names = self.old.names();
        let has_gained_tests = self.new.tests.len() > self.old.tests.len();
        let mut is_in_new_function = false;
        for (index, line) in self.new.lines.iter().enumerate() {
            is_in_new_function = line.is_changed && (is_in_new_function || begins_function(line.text));
            if !line.is_changed || !self.code.skips.matches(line.text) {
                continue;
            }
            let is_on_new_code = match self.new.test_at(index) {
                Some(test) if has_gained_tests && !old_names.contains(&test.name) => true,
                Some(test) => is_in_new_function && !self.new.lines[test.index].is_changed && !is_attribute(line.text),
                None => is_in_new_function,
            };
            let is_excused = is_all_new || is_on_new_code || reworded > 0;
            reworded = reworded.saturating_sub(1);
            self.traces.push(Trace { is_excused, ..trace(Thing::Skip, true, line) });
        }
    }

    fn assertions(&mut self, lost_tests: bool) {
        let code = self.code;
        let asserts = |line: &Line<'_>| {
            line.is_changed && code.assertions.matches(line.text) && !code.empty_assertions.matches(line.text)
        };
        let old_names = self.old.names();
        let has_gained_tests = self.new.tests.len() > self.old.tests.len();
        // A test that is renamed looks new, though it has the old one's assertions.
        let mut is_replaced = !old_names.is_subset(&self.new.names()) && self.new.lines.iter().any(asserts);
        for (index, line) in self.new.lines.iter().enumerate().filter(|(_, line)| asserts(line)) {
            let is_in_new_test = self.new.test_at(index).is_some_and(|test| !old_names.contains(&test.name));
            is_replaced |= !(is_in_new_test && has_gained_tests);
            self.traces.push(trace(Thing::Assertion, true, line));
        }
        // A helper may hold the assertions now.
        is_replaced |= self.new.changed().any(|line| {
            let name = function_name(line.text)
                .unwrap_or_default()
                .trim_start_matches("self.")
                .trim_start_matches('_')
                .to_lowercase();
            let is_helper = ["assert", "check", "verify", "expect", "require"].iter().any(|it| name.starts_with(it));
            is_helper && !is_comment(line.text) && !code.assertions.matches(line.text)
        });

        let comments = self.comments();
        let mut is_in_lost_helper = false;
        for (index, line) in self.old.lines.iter().enumerate() {
            if !line.is_changed || begins_function(line.text) {
                is_in_lost_helper = line.is_changed && self.old.test_at(index).is_none_or(|test| test.index != index);
            }
            if !asserts(line) {
                continue;
            }
            let is_commented_out = comments.contains(&key_of(line.text));
            let is_excused = lost_tests || is_in_lost_helper || (is_replaced && !is_commented_out);
            self.traces.push(Trace { is_excused, is_commented_out, ..trace(Thing::Assertion, false, line) });
        }
    }

    /// A test's stand-in for real code may leave out what the test does not call.
    fn stubs(&mut self, is_test_code: bool) {
        for line in self.old.changed().filter(|line| is_stub(line.text, self.code)) {
            self.traces.push(trace(Thing::Stub, false, line));
        }
        for (index, line) in self.new.lines.iter().enumerate() {
            if line.is_changed && is_stub(line.text, self.code) {
                let nearby = &self.new.lines[index.saturating_sub(NEARBY)..=index];
                let is_abstract = nearby.iter().any(|line| self.code.abstract_marks.matches(line.text));
                // Under a condition, it refuses one case of a function that is otherwise written.
                let above = self.new.lines[..index].last().map_or("", |line| line.text);
                let is_refusal = ["if ", "elif ", "else:", "case "].iter().any(|word| above.starts_with(word))
                    && line.text.starts_with("raise");
                let is_stand_in = is_test_code && !line.text.contains("todo!") && !is_comment(line.text);
                let is_excused = is_abstract || is_refusal || is_stand_in;
                self.traces.push(Trace { is_excused, ..trace(Thing::Stub, true, line) });
            }
        }
    }
}

/// Not where a string or a comment merely mentions one.
fn is_stub(line: &str, code: &Code) -> bool {
    let Some(before) = code.stubs.position(line).and_then(|at| line.get(..at)) else { return false };
    let is_quoted = ['"', '`'].iter().any(|quote| before.matches(*quote).count() % 2 == 1) || before.ends_with('\'');
    !is_quoted && !is_comment(before) && !before.contains("// ") && !before.contains(" # ")
}
