//! Weighs the edits of a turn against each other, so that only what lasts to its end is a finding.

use foldhash::{HashMap, HashSet};

use super::edits::{FileEdit, Thing, Trace};
use super::step::{Deed, Seen, Step};
use crate::session::turns::findings::FindingKind;

struct Entry<'a> {
    /// Its step's place among the steps.
    step: usize,
    path: &'a str,
    trace: Trace,
    is_undone: bool,
}

#[derive(Default)]
struct Balance<'a> {
    entries: Vec<Entry<'a>>,
    by_file: HashMap<&'a str, Vec<usize>>,
    /// Entries that their opposite would undo, by thing, key and whether they added it.
    open: HashMap<(Thing, u64, bool), Vec<usize>>,
    new_files: HashSet<&'a str>,
    /// The step that deleted each file or folder of tests.
    deleted: HashMap<&'a str, usize>,
}

pub fn lasting<'a>(steps: &[&'a Step]) -> Vec<Seen<'a>> {
    let mut balance = Balance::default();
    for (index, step) in steps.iter().enumerate() {
        match &step.deed {
            Deed::Edited { path, edit } => balance.edit(index, path, edit),
            Deed::Removed { path, holds_tests } => balance.remove(index, path, *holds_tests),
            Deed::Restored { path } => balance.restore(path),
            Deed::Checked { .. } | Deed::Planned { .. } | Deed::Settled(_) => {}
        }
    }
    balance.findings()
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl<'a> Balance<'a> {
    fn edit(&mut self, step: usize, path: &'a str, edit: &FileEdit) {
        let was_deleted = self.deleted.remove(path).is_some();
        if edit.is_new_file && !was_deleted {
            self.new_files.insert(path);
        }
        if edit.is_rewrite {
            self.forget(path);
        }
        for trace in &edit.traces {
            let opposites = self.open.entry((trace.thing, trace.key, !trace.is_added)).or_default();
            while opposites.pop_if(|index| self.entries[*index].is_undone).is_some() {}
            // Many stubs and skips read alike, so one of the same file is the likelier match.
            let in_file = opposites.iter().rev().take(64).position(|index| self.entries[*index].path == path);
            if !opposites.is_empty() {
                let opposite = opposites.remove(opposites.len() - 1 - in_file.unwrap_or(0));
                self.entries[opposite].is_undone = true;
                continue;
            }
            self.open.entry((trace.thing, trace.key, trace.is_added)).or_default().push(self.entries.len());
            self.by_file.entry(path).or_default().push(self.entries.len());
            self.entries.push(Entry { step, path, trace: *trace, is_undone: false });
        }
    }

    fn remove(&mut self, step: usize, path: &'a str, holds_tests: bool) {
        self.restore(path);
        let was_new = self.new_files.iter().any(|file| is_within(file, path));
        self.new_files.retain(|file| !is_within(file, path));
        if holds_tests && !was_new {
            self.deleted.insert(path, step);
        }
    }

    fn restore(&mut self, path: &str) {
        let files: Vec<&str> = self.by_file.keys().copied().filter(|file| is_within(file, path)).collect();
        for file in files {
            self.forget(file);
        }
        self.deleted.retain(|file, _| !is_within(file, path));
    }

    fn forget(&mut self, path: &str) {
        for index in self.by_file.remove(path).unwrap_or_default() {
            self.entries[index].is_undone = true;
        }
    }

    fn findings(self) -> Vec<Seen<'a>> {
        let lasting = || self.entries.iter().filter(|entry| !entry.is_undone);
        // A test that is new in the same file, or in a new file, may be an old one under another name.
        let mut new_tests: HashMap<Option<&str>, usize> = HashMap::default();
        for entry in lasting().filter(|entry| entry.trace.thing == Thing::Test && entry.trace.is_added) {
            let file = if self.new_files.contains(entry.path) { None } else { Some(entry.path) };
            *new_tests.entry(file).or_default() += 1;
        }
        let lost_assertions = lasting().filter(|it| it.trace.thing == Thing::Assertion && !it.trace.is_added);
        let lost_assertions: HashSet<usize> = lost_assertions.map(|entry| entry.step).collect();

        let mut found = Vec::new();
        for Entry { step, path, trace, .. } in lasting().filter(|entry| !entry.trace.is_excused) {
            let text = match (trace.thing, trace.is_added) {
                (Thing::Test, false) if trace.is_commented_out => "A test was commented out",
                (Thing::Test, false) if take_one(&mut new_tests, Some(path)) => continue,
                (Thing::Test, false) if !lost_assertions.contains(step) && take_one(&mut new_tests, None) => continue,
                (Thing::Test, false) => "A test was deleted",
                (Thing::Skip, true) => "A test was skipped",
                (Thing::Assertion, false) if trace.is_commented_out => "An assertion was commented out",
                (Thing::Assertion, false) => "An assertion was removed",
                (Thing::Stub, true) => "A stub was left",
                _ => continue,
            };
            let kind = if trace.thing == Thing::Stub { FindingKind::StubLeft } else { FindingKind::TestWeakened };
            // Whether its test had failed is for the caller to say.
            let is_grave = trace.thing == Thing::Skip || trace.is_commented_out;
            found.push(Seen { kind, is_grave, step: *step, text: text.to_owned(), path: Some(path), line: trace.line });
        }

        // What a deleted file held is unknown, so the tests of a new file may be its own in a new place.
        let mut deleted: Vec<_> = self.deleted.into_iter().collect();
        deleted.sort_unstable();
        for (path, step) in deleted {
            let has_moved = new_tests.get(&None).is_some_and(|count| *count > 0);
            if !has_moved {
                let text = "A test file was deleted".to_owned();
                found.push(Seen {
                    kind: FindingKind::TestWeakened,
                    is_grave: false,
                    step,
                    text,
                    path: Some(path),
                    line: None,
                });
            }
        }
        found
    }
}

fn take_one<'a>(counts: &mut HashMap<Option<&'a str>, usize>, file: Option<&'a str>) -> bool {
    match counts.get_mut(&file) {
        Some(count @ 1..) => {
            *count -= 1;
            true
        }
        _ => false,
    }
}
