//! Takes down what each finished call and each reply shows, for `Assessor` to weigh.

use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::commands::{self, Act, Invocation, Settlement, file_name};
use super::edits::{self, FileEdit};
use super::output::{Ending, Reading};
use super::patterns::Patterns;
use super::reply::Said;
use super::step::{Deed, Step};
use super::traces;
use crate::session::call::{CallOutcome, Detail, ShellOutcome, TaskStatus, ToolCall};
use crate::session::changes;
use crate::session::changes::patch::Patch;
use crate::session::turns::findings::{FindingKind, LastChange};
use crate::session::turns::summary::Task;
use crate::session::turns::thread::{Owner, Site};
use crate::sys::clock::Millis;
use crate::sys::config::Checks;
use crate::sys::paths::{self, absolute};
use crate::sys::text::tail;
use crate::worktree::Call;

#[derive(Default)]
pub struct Collector {
    own_patterns: Checks,
    patterns: OnceCell<Arc<Patterns>>,
    /// By thread and turn.
    pub(super) notes: HashMap<(u32, u32), Notes>,
    /// From checkpoints, until their calls' turns are known. Without a deed, it voids the guesses about that call.
    unplaced: Vec<(Call, Option<Deed>)>,
    /// The newest checks that went to the background.
    tasks: Vec<BackgroundRun>,
    /// Before that, what the forge says is of other people's commits.
    has_pushed: bool,
    pub last_change: Option<LastChange>,
}

/// A call in the background that runs checks, with what has been heard of it.
struct BackgroundRun {
    id: String,
    site: Site,
    plan: ShellPlan,
    exit_status: Option<i32>,
    output: Option<String>,
}

const MOST_TASKS: usize = 8;

/// What one thread did in one turn.
#[derive(Default)]
pub(super) struct Notes {
    pub steps: Vec<Step>,
    /// Since the last call.
    pub said: Said,
    /// Grows with every change.
    pub revision: u64,
}

/// A shell command whose outcome is awaited.
#[derive(Clone, Default)]
pub struct ShellPlan {
    acts: Vec<Act>,
    in_background: bool,
    /// What Git does to files is not the model's own writing.
    uses_git: bool,
    cwd: Option<String>,
}

impl ShellPlan {
    pub fn needs_output(&self) -> bool {
        self.acts.iter().any(|act| matches!(act, Act::Run(_)))
    }
}

impl Collector {
    pub fn new(own_patterns: Checks) -> Self {
        Self { own_patterns, ..Self::default() }
    }

    pub fn own_patterns(&self) -> &Checks {
        &self.own_patterns
    }

    fn patterns(&self) -> &Arc<Patterns> {
        self.patterns.get_or_init(|| Patterns::with(&self.own_patterns))
    }

    fn notes(&mut self, owner: Owner) -> &mut Notes {
        let notes = self.notes.entry((owner.thread, owner.turn)).or_default();
        notes.revision += 1;
        notes
    }

    fn note(&mut self, site: &Site, deed: Deed) {
        let steps = &mut self.notes(site.owner).steps;
        let time = site.time.max(steps.last().and_then(|last| last.time));
        steps.push(Step { call_id: site.call_id.clone(), time, is_recorded: false, deed });
    }

    pub fn cover(&mut self, calls: &[Call]) {
        self.unplaced.extend(calls.iter().map(|call| (call.clone(), None)));
    }

    /// What a command did to a file, by its checkpoint. The patch still has its text.
    pub fn record(&mut self, path: &str, step: &changes::Step, cwd: Option<&str>) {
        let Some(call) = step.checkpoint.calls.first().filter(|_| !step.checkpoint.may_be_outside) else { return };
        let deed = match step.after {
            None => self.removal(path, cwd),
            Some(_) if step.is_reset => Some(Deed::Restored { path: path.to_owned() }),
            Some(_) => self.edited(path, &step.patch, None, cwd),
        };
        self.unplaced.extend(deed.map(|deed| (call.clone(), Some(deed))));
    }

    pub fn place_recorded(&mut self, owner_of: impl Fn(&Call) -> Option<Owner>) {
        for (call, deed) in std::mem::take(&mut self.unplaced) {
            let Some(owner) = owner_of(&call) else {
                self.unplaced.push((call, deed));
                continue;
            };
            let steps = &mut self.notes(owner).steps;
            let Some(deed) = deed else {
                steps.retain(|step| {
                    *step.call_id != call.id
                        || step.is_recorded
                        || matches!(step.deed, Deed::Checked { .. } | Deed::Settled(_))
                });
                continue;
            };
            // A line that edits and checks is taken to do so in that order.
            let time = Some(call.began);
            let place =
                steps.partition_point(|step| step.time <= time && (step.is_recorded || *step.call_id != call.id));
            steps.insert(place, Step { call_id: call.id.into(), time, is_recorded: true, deed });
        }
    }

    pub fn call(&mut self, owner: Owner) {
        self.notes(owner).said = Said::default();
    }

    pub fn reply(&mut self, owner: Owner, text: &str) {
        self.notes(owner).said.add(text);
    }

    /// Gives back the spare room of a turn that has ended.
    pub fn rest(&mut self, owner: Owner) {
        if let Some(notes) = self.notes.get_mut(&(owner.thread, owner.turn)) {
            notes.steps.shrink_to_fit();
        }
    }

    pub fn tasks(&mut self, site: &Site, tasks: &[Task]) {
        let open = || tasks.iter().filter(|task| task.status != TaskStatus::Completed);
        self.note(site, Deed::Planned { open: open().count(), first_open: open().next().map(|it| it.text.clone()) });
    }

    /// `patch` still has its text.
    pub fn edit(&mut self, site: &Site, path: &str, patch: &Patch, original: Option<&str>, cwd: Option<&str>) {
        if let Some(deed) = self.edited(path, patch, original, cwd) {
            self.note(site, deed);
        }
    }

    fn edited(&self, path: &str, patch: &Patch, original: Option<&str>, cwd: Option<&str>) -> Option<Deed> {
        let within = in_project(path, cwd).filter(|_| self.patterns().code.source_files.matches(path))?;
        Some(Deed::Edited { path: path.to_owned(), edit: edits::read(within, patch, original, self.patterns()) })
    }

    pub fn note_change(&mut self, time: Option<Millis>, call_id: Option<&str>) {
        if let Some(time) = time.filter(|time| self.last_change.as_ref().is_none_or(|last| last.time <= *time)) {
            self.last_change = Some(LastChange { time, call_id: call_id.map(Arc::from) });
        }
    }

    pub fn awaits_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// By its id alone, or by the name of its output's file.
    pub fn task_named_in(&self, words: &str) -> Option<String> {
        let is_named = |task: &&BackgroundRun| words == task.id || words.contains(&format!("{}.output", task.id));
        Some(self.tasks.iter().find(is_named)?.id.clone())
    }

    /// Reads the checks of a call in the background anew, with what is known of it now.
    pub fn hear_of_task(&mut self, task_id: &str, exit_status: Option<i32>, output: Option<&str>) {
        let Some(index) = self.tasks.iter().position(|task| task.id == task_id) else { return };
        let task = &mut self.tasks[index];
        task.exit_status = task.exit_status.or(exit_status);
        task.output = output.map(|output| without_line_numbers(tail(output, 50_000))).or(task.output.take());
        let task = &self.tasks[index];
        // While it runs, its output so far can show a failure and no pass.
        let has_ended = task.exit_status.is_some();
        let shell = ShellOutcome { exit_status: task.exit_status, ..ShellOutcome::default() };
        let outcome = CallOutcome {
            output: task.output.clone().unwrap_or_default(),
            detail: Detail::Shell(shell),
            ..CallOutcome::default()
        };
        let mut reading = Reading::new(&outcome, false, self.patterns());
        reading.has_output = task.output.is_some();
        let Some(Deed::Checked { mut runs, counts }) = self.read_checks(&task.plan, &reading) else { return };
        for run in runs.iter_mut().filter(|run| !has_ended && run.ending != Ending::Failed) {
            run.ending = Ending::Unclear;
        }
        let Site { owner, call_id, .. } = task.site.clone();
        let is_its_own = |step: &&mut Step| step.call_id == call_id && matches!(step.deed, Deed::Checked { .. });
        if let Some(step) = self.notes(owner).steps.iter_mut().rfind(is_its_own) {
            step.deed = Deed::Checked { runs, counts };
        }
    }

    /// What the edits since a time have done to tests, and has not been undone.
    pub fn weakened_since(&self, time: Millis) -> Vec<String> {
        let all = self.notes.values().flat_map(|notes| &notes.steps);
        let mut steps: Vec<&Step> = all.filter(|step| step.time >= Some(time)).collect();
        steps.sort_by_key(|step| step.time);
        let weakened = traces::lasting(&steps).into_iter().filter(|seen| seen.kind == FindingKind::TestWeakened);
        weakened.map(|seen| format!("{} ({})", seen.text, file_name(seen.path.unwrap_or_default()))).collect()
    }

    pub fn plan(&self, command: &str, in_background: bool, cwd: Option<&str>) -> ShellPlan {
        ShellPlan {
            acts: commands::acts(command, self.patterns()),
            in_background,
            uses_git: command.split_whitespace().any(|word| word == "git"),
            cwd: cwd.map(str::to_owned),
        }
    }

    /// With `knows_files`, a checkpoint says what the command did to them.
    pub fn shell(&mut self, site: &Site, plan: &ShellPlan, outcome: &CallOutcome, knows_files: bool) {
        let cwd = plan.cwd.as_deref();
        let recorded = match &outcome.detail {
            Detail::Shell(shell) if !plan.uses_git && !knows_files => &shell.files[..],
            _ => &[],
        };
        for change in recorded {
            if change.deleted {
                self.remove(site, &change.path, cwd);
            } else {
                self.edit(site, &change.path, &Patch::of_shell(change), None, cwd);
            }
        }

        let has_run = !outcome.failed || matches!(outcome.detail, Detail::Shell(_));
        let last_run = plan.acts.iter().rposition(|act| matches!(act, Act::Run(_)));
        for (index, act) in plan.acts.iter().enumerate() {
            // Of a line that failed, only what stands before a check is taken to have happened.
            let has_happened = has_run && (!outcome.failed || Some(index) < last_run);
            match act {
                Act::Run(_) if Some(index) == last_run => {
                    self.checks(site, plan, outcome);
                    // A line that breaks the code, runs the tests and mends it can run them again.
                    let mut since_first = plan.acts[..index].iter().skip_while(|act| !matches!(act, Act::Run(_)));
                    if since_first.any(|act| *act == Act::Settle(Settlement::PutBack)) {
                        self.note(site, Deed::Settled(Settlement::PutBack));
                    }
                }
                Act::Settle(settlement) if has_run && !(outcome.failed && *settlement == Settlement::Committed) => {
                    self.has_pushed |= *settlement == Settlement::Pushed;
                    self.note(site, Deed::Settled(*settlement));
                }
                _ if knows_files => {}
                Act::Restore { path } if has_happened => self.note(site, Deed::Restored { path: absolute(path, cwd) }),
                _ if !has_happened || !recorded.is_empty() => {}
                Act::Remove { path } => self.remove(site, &absolute(path, cwd), cwd),
                Act::Write { path, text } => self.write(site, &absolute(path, cwd), text.as_deref(), cwd),
                Act::Run(_) | Act::Restore { .. } | Act::Settle(_) => {}
            }
        }
    }

    fn checks(&mut self, site: &Site, plan: &ShellPlan, outcome: &CallOutcome) {
        let reading = Reading::new(outcome, plan.in_background, self.patterns());
        let Some(deed) = self.read_checks(plan, &reading) else { return };
        self.note(site, deed);
        if let Detail::Shell(ShellOutcome { background: Some(task), .. }) = &outcome.detail {
            let (id, site, plan) = (task.id.clone(), site.clone(), plan.clone());
            self.tasks.push(BackgroundRun { id, site, plan, exit_status: None, output: None });
            self.tasks.drain(..self.tasks.len().saturating_sub(MOST_TASKS));
        }
    }

    fn read_checks(&self, plan: &ShellPlan, reading: &Reading<'_>) -> Option<Deed> {
        let invocations: Vec<&Invocation> =
            plan.acts.iter().filter_map(|act| if let Act::Run(run) = act { Some(run) } else { None }).collect();
        let mut runs: Vec<_> = reading.runs(&invocations).into_iter().flatten().collect();
        runs.retain(|run| {
            !run.reach.is_remote() || (self.has_pushed && run.ending != Ending::Blank && run.ending != Ending::Unclear)
        });
        runs.shrink_to_fit();
        (!runs.is_empty()).then(|| Deed::Checked { runs, counts: reading.counts() })
    }

    fn write(&mut self, site: &Site, path: &str, text: Option<&str>, cwd: Option<&str>) {
        let Some(within) = in_project(path, cwd).filter(|_| self.patterns().code.source_files.matches(path)) else {
            return;
        };
        let mut edit = FileEdit::default();
        if let Some(text) = text {
            let call = ToolCall::Write { path: None, content: text.to_owned() };
            edit = edits::read(within, &Patch::of_call(&call, &CallOutcome::default()), None, self.patterns());
        }
        // The text may have been appended, so neither its lines' numbers nor the fate of the old text is known.
        for trace in &mut edit.traces {
            trace.line = None;
        }
        let edit =
            FileEdit { changes_code: true, is_new_file: text.is_some(), traces: edit.traces, ..FileEdit::default() };
        self.note(site, Deed::Edited { path: path.to_owned(), edit });
    }

    fn remove(&mut self, site: &Site, path: &str, cwd: Option<&str>) {
        if let Some(deed) = self.removal(path, cwd) {
            self.note(site, deed);
        }
    }

    fn removal(&self, path: &str, cwd: Option<&str>) -> Option<Deed> {
        let within = in_project(path, cwd)?;
        let code = &self.patterns().code;
        let is_test_file = code.source_files.matches(within) && code.test_files.matches(within);
        let is_support = ["/fixtures/", "/testdata/", "/node_modules/", "__init__"].iter().any(|it| path.contains(it));
        let is_test_folder = code.test_files.matches(&format!("{}/", file_name(within)));
        Some(Deed::Removed { path: path.to_owned(), holds_tests: (is_test_file || is_test_folder) && !is_support })
    }
}

/// The path from the working folder if it is inside that. `None` for a scratch file elsewhere.
fn in_project<'a>(path: &'a str, cwd: Option<&str>) -> Option<&'a str> {
    if let Some(inside) = paths::within(path, cwd) {
        return Some(inside);
    }
    let is_scratch = |path: &str| ["/tmp/", "/private/", "/var/"].iter().any(|folder| path.starts_with(folder));
    let is_loose = path.matches('/').count() <= 2;
    if is_scratch(path) && (is_loose || !cwd.is_some_and(is_scratch)) { None } else { Some(path) }
}

/// The Read tool puts a number and a tab or an arrow in front of each line.
fn without_line_numbers(output: &str) -> String {
    let bare = |line| {
        let rest = str::trim_start_matches(line, |c: char| c == ' ' || c.is_ascii_digit());
        rest.strip_prefix(['\t', '→']).filter(|_| rest.len() < line.len()).unwrap_or(line)
    };
    output.split_inclusive('\n').map(bare).collect()
}
