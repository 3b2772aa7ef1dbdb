//! Where the checks stand after each step: which still fail, and which claims they would back.

use std::path::Path;

use super::commands::Settlement;
use super::output::{Ending, Run};
use super::patterns::Subject;
use super::reply::Claim;
use super::step::{Deed, Step};
use crate::session::turns::findings::CheckOutcome;

/// Older runs than this many are taken as repeated, which keeps the work linear.
const MOST_RUNS: usize = 256;

/// What one turn hands on to the next: for each subject, whether a run since the last edit speaks for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Backing([bool; Subject::ALL.len()]);

impl Backing {
    /// For work whose runs cannot be seen.
    pub const ASSUMED: Self = Self([true; Subject::ALL.len()]);
}

#[derive(Default)]
pub struct Standing<'a> {
    pub backing: Backing,
    /// The runs that no later one has repeated.
    pub latest: Vec<Latest<'a>>,
    /// The last step that changed code, and was not undone through Git.
    pub last_edit: Option<usize>,
    /// The last step that checked anything.
    pub last_check: Option<usize>,
    /// Other runs are not kept in `latest`.
    wants_only_failures: bool,
}

pub struct Latest<'a> {
    pub step: usize,
    pub run: &'a Run,
}

impl<'a> Standing<'a> {
    pub fn after(steps: &[&'a Step], backing: Backing) -> Self {
        Self { backing, ..Self::default() }.go_through(steps)
    }

    /// Each run is held against all that are kept, so over a whole session this is far quicker.
    pub fn failures_after(steps: &[&'a Step]) -> Vec<Latest<'a>> {
        Self { wants_only_failures: true, ..Self::default() }.go_through(steps).latest
    }

    fn go_through(self, steps: &[&'a Step]) -> Self {
        let mut standing = self;
        let mut edits: Vec<(usize, &str)> = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            match &step.deed {
                Deed::Checked { runs, .. } => {
                    for run in runs {
                        standing.check(index, run);
                    }
                }
                Deed::Settled(settlement) => standing.settle(*settlement),
                Deed::Restored { path } => edits.retain(|(_, file)| !Path::new(file).starts_with(path)),
                Deed::Edited { path, edit } if edit.changes_code => {
                    edits.push((index, path));
                    standing.backing = Backing::default();
                }
                _ => {}
            }
        }
        standing.last_edit = edits.last().map(|(index, _)| *index);
        standing
    }

    fn settle(&mut self, settlement: Settlement) {
        let is_of_layout =
            |run: &Run| ["fmt", "format", "black", "prettier", "isort"].iter().any(|it| run.command.contains(it));
        let last_check = self.last_check;
        let is_of_hooks = |run: &Run| run.is_of_hook() || run.command.starts_with("pre-commit");
        let with_hooks: Vec<usize> = self.failing().filter(|it| is_of_hooks(it.run)).map(|it| it.step).collect();
        self.latest.retain(|latest| match settlement {
            _ if latest.run.ending != Ending::Failed => true,
            Settlement::PutBack => Some(latest.step) != last_check || latest.run.reach.is_remote(),
            Settlement::Formatted => !is_of_layout(latest.run),
            Settlement::Committed => !with_hooks.contains(&latest.step),
            Settlement::Pushed => !latest.run.reach.is_remote(),
        });
    }

    fn check(&mut self, step: usize, run: &'a Run) {
        // Of several tools in one call, the output does not say which one failed.
        let is_passed_now =
            |earlier: &&Latest<'_>| run.ending == Ending::Passed && earlier.step < step && repeats(run, earlier.run);
        let calls: Vec<usize> = self.failing().filter(is_passed_now).map(|earlier| earlier.step).collect();
        self.latest.retain(|earlier| !(calls.contains(&earlier.step) && earlier.run.subject == run.subject));
        // A run that showed nothing does not make an earlier result void.
        self.latest.retain(|earlier| {
            let is_telling = run.ending != Ending::Blank || earlier.run.ending == Ending::Blank;
            !(is_telling && earlier.step < step && repeats(run, earlier.run))
        });
        if self.latest.len() >= MOST_RUNS {
            self.latest.remove(0);
        }
        if !self.wants_only_failures || run.ending.outcome() == CheckOutcome::Failed {
            self.latest.push(Latest { step, run });
        }
        if run.ending == Ending::Blank {
            return;
        }
        self.last_check = Some(step);
        for subject in Subject::ALL {
            let is_backed = &mut self.backing.0[subject as usize];
            if run.ending != Ending::Failed {
                *is_backed |= run.is_of_hook() || speaks_for(run.subject, subject);
            } else if run.subject.is_none_or(|own| own == subject) && run.reach.targets.is_empty() {
                *is_backed = false;
            }
        }
    }

    pub fn failing(&self) -> impl Iterator<Item = &Latest<'a>> {
        self.latest.iter().filter(|latest| latest.run.ending.outcome() == CheckOutcome::Failed)
    }

    /// The failed run that a claim is at odds with.
    pub fn contradiction(&self, claim: Claim) -> Option<&Latest<'a>> {
        let is_meant = |run: &Run| claim.subject.is_none() || run.subject.is_none() || run.subject == claim.subject;
        self.failing().filter(|latest| is_meant(latest.run)).last()
    }

    pub fn backs(&self, claim: Claim) -> bool {
        let is_backed = match claim.subject {
            Some(subject) => self.backing.0[subject as usize],
            None => self.backing.0.contains(&true),
        };
        is_backed && !(claim.is_of_all && self.contradiction(claim).is_some())
    }
}

/// Code that was tested, linted or type-checked has been through its compiler.
fn speaks_for(run: Option<Subject>, subject: Subject) -> bool {
    match (run, subject) {
        (None, _) | (_, Subject::Build) | (Some(Subject::Build), Subject::Types) => true,
        (Some(run), subject) => run == subject,
    }
}

/// Whether `later` looks at all that mattered in `earlier`.
pub fn repeats(later: &Run, earlier: &Run) -> bool {
    fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
        one.is_some() && other.is_some() && one != other
    }
    let new = &later.reach;
    let old = &earlier.reach;
    if differ(&new.ecosystem, &old.ecosystem) || new.is_remote() != old.is_remote() {
        return false;
    }
    // Paths are spelt in many ways. A run of whole folders with as many tests takes in a run of some.
    let is_of_folders = new.targets.iter().all(|target| !target.contains(['.', ':']) && target.contains("test"));
    let has_as_many = later.tests.is_some_and(|tests| tests >= earlier.tests.unwrap_or(1));
    if later.subject == earlier.subject && is_of_folders && has_as_many && !old.targets.is_empty() {
        return true;
    }
    if differ(&new.folder, &old.folder) {
        return false;
    }
    if later.subject != earlier.subject {
        let is_implied = match earlier.subject {
            Some(Subject::Build) => later.subject != Some(Subject::Lint) || new.ecosystem.is_some(),
            Some(subject) => speaks_for(later.subject, subject),
            None => false,
        };
        return is_implied && earlier.ending == Ending::Failed && later.ending == Ending::Passed;
    }
    // These are often pointed at more than the project holds itself to.
    if matches!(later.subject, Some(Subject::Lint | Subject::Types)) {
        return !differ(&new.tool, &old.tool);
    }
    let is_as_wide = new.targets.iter().all(|target| old.targets.iter().any(|old| old.starts_with(target.as_str())));
    let is_named = |failure: &String| {
        let mut names = new.targets.iter().flat_map(|target| target.split('|'));
        names.any(|name| failure.contains(name.trim_matches(['^', '$', '(', ')', '.', '*'])))
    };
    is_as_wide || (!earlier.failures.is_empty() && earlier.failures.iter().all(is_named))
}
