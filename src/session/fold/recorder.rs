//! Pairs calls with their outcomes, and hands each pair to what follows the work: changes, tasks, causes, evidence.
//!
//! Only the calls that those need are decoded. Whatever else wants finished calls joins in `Recorder::finish`.

use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;

use super::backups::SeenBackups;
use super::cast::Cast;
use super::edit_log::{EditLog, Places};
use crate::session::call::{CallOutcome, Detail, Listing, Purpose, ToolCall};
use crate::session::changes::patch::Patch;
use crate::session::changes::read_only::is_read_only;
use crate::session::changes::shell_writes::{self, ShellWrites};
use crate::session::changes::{Gap, Scope, Step};
use crate::session::event::{Backups, CallEnded, CallStarted, Place};
use crate::session::evidence::{Assessor, Collector, Parties, ShellPlan, hold_against_files};
use crate::session::turns::background::Launches;
use crate::session::turns::causes::Causes;
use crate::session::turns::shipped::Shipped;
use crate::session::turns::summary::{Agent, Session};
use crate::session::turns::tasks::TaskList;
use crate::session::turns::thread::{MAIN, Owner, Site, Thread};
use crate::sys::clock::Millis;
use crate::sys::config::Checks;
use crate::sys::paths::{absolute, within};
use crate::sys::text::{fingerprint, tag};
use crate::worktree::{Cause, Checkpoint};

/// Results whose calls have not come yet. A call follows at once or never.
const EARLY_KEPT: usize = 16;
/// How much of the files that a subagent has seen is remembered while it runs, in bytes.
const LISTINGS_KEPT: usize = 2 << 20;

#[derive(Default)]
pub struct Recorder {
    edits: EditLog,
    backups: SeenBackups,
    /// Claude Code has recorded what a shell command changed, so its silence about another means no change.
    records_commands: bool,
    tasks: TaskList,
    pub causes: Causes,
    pub background: Launches,
    pub shipped: Shipped,
    pub collector: Collector,
    assessor: Assessor,
    /// By thread.
    open_work: HashMap<usize, OpenWork>,
}

/// What is under way in one thread.
#[derive(Default)]
struct OpenWork {
    calls: HashMap<u64, Started>,
    early: Vec<(u64, Ended)>,
    /// The text of files, oldest first. A subagent's results often lack it, so its edits are worked out on these.
    listings: Vec<(String, Listing)>,
}

struct Started {
    id: Arc<str>,
    owner: Owner,
    transcript: Arc<Path>,
    at: u64,
    time: Option<Millis>,
    request: Request,
}

/// Who makes a call, and where.
pub struct Caller<'a> {
    pub owner: Owner,
    /// The file that holds the call.
    pub transcript: &'a Arc<Path>,
    pub cwd: Option<&'a str>,
}

enum Request {
    Edit {
        path: String,
        call: ToolCall,
        cwd: Option<String>,
    },
    Read {
        path: String,
        limit: usize,
    },
    Shell {
        command: String,
        writes: ShellWrites,
        plan: ShellPlan,
    },
    RemoteShell(ShellPlan),
    /// It shows the output of a check in the background, whose task has this id.
    TaskOutput(String),
    Tasks(ToolCall),
    Workflow,
}

struct Ended {
    at: u64,
    time: Option<Millis>,
    is_structured: bool,
    outcome: CallOutcome,
}

impl Recorder {
    pub fn new(own_patterns: Checks, places: Places) -> Self {
        let mut recorder = Self { collector: Collector::new(own_patterns), ..Self::default() };
        recorder.edits.places = places;
        recorder
    }

    pub fn take_checkpoint(&mut self, store: &Arc<Path>, checkpoint: &Arc<Checkpoint>) {
        self.edits.take_checkpoint(store, checkpoint);
        if checkpoint.is_elsewhere {
            self.collector.note_change(Some(checkpoint.time), None);
        }
        if checkpoint.cause == Cause::Command && checkpoint.gap.is_none() {
            self.collector.cover(&checkpoint.calls);
        }
    }

    pub fn take_step(&mut self, path: &str, step: Step, folder: Option<&str>) {
        if within(path, folder).is_some() || folder.is_none() {
            // A command's checkpoint can be taken after the next call has ended.
            let call = step.checkpoint.calls.first();
            self.collector
                .note_change(Some(call.map_or(step.checkpoint.time, |call| call.began)), call.map(|call| &*call.id));
        }
        if step.cause() == Cause::Command {
            self.collector.record(path, &step, folder);
        }
        let patch = Arc::new(Arc::unwrap_or_clone(step.patch).without_text());
        self.edits.add_step(path, Step { patch, ..step });
    }

    pub fn take_backups(&mut self, backups: Backups, at: u64, turn_at: u64, folder: Option<&str>) {
        for (path, offset) in self.backups.take(backups, at, turn_at) {
            let path = self.edits.real_path(&absolute(&path, folder), folder);
            self.edits.rewind(&path, offset);
        }
    }

    pub fn call_started(&mut self, place: &Place<'_>, call: &CallStarted<'_>, caller: Caller<'_>) {
        let Caller { owner, transcript, cwd } = caller;
        if matches!(call.purpose, Purpose::Shell | Purpose::Agent | Purpose::Workflow | Purpose::Background) {
            self.causes.started(call.id, owner);
        }
        self.collector.call(owner);
        let Some(request) = request_of(call, owner, cwd, &self.collector) else { return };
        let started = Started {
            id: call.id.into(),
            owner,
            transcript: transcript.clone(),
            at: place.at,
            time: place.time(),
            request,
        };
        let id = fingerprint(call.id);
        let open = self.open_work.entry(owner.thread as usize).or_default();
        if let Some(index) = open.early.iter().position(|(early, _)| *early == id) {
            let (_, ended) = open.early.remove(index);
            self.finish(started, &ended);
        } else {
            open.calls.insert(id, started);
        }
    }

    pub fn call_ended(&mut self, place: &Place<'_>, result: &CallEnded<'_>, thread: usize, call_was_seen: bool) {
        let id = fingerprint(result.id);
        let open = self.open_work.entry(thread).or_default();
        let started = open.calls.remove(&id);
        let is_structured = result.result.is_structured();
        let outcome = match started.as_ref().map(|started| &started.request) {
            None if call_was_seen => return,
            Some(Request::Read { .. }) => CallOutcome { output: result.result.output(), ..CallOutcome::default() },
            // Shell output is much of a transcript, and seldom says anything that is wanted here.
            Some(Request::Shell { command, plan, .. })
                if !plan.needs_output()
                    && !Shipped::may_be_in(command)
                    && !result.failed
                    && !result.result.has_side_effects() =>
            {
                CallOutcome::default()
            }
            _ => result.result.outcome(),
        };
        let ended = Ended { at: place.at, time: place.time(), is_structured, outcome };
        match started {
            Some(started) => self.finish(started, &ended),
            None => {
                open.early.push((id, ended));
                if open.early.len() > EARLY_KEPT {
                    open.early.remove(0);
                }
            }
        }
    }

    /// Frees what a thread needed while it ran.
    pub fn rest(&mut self, owner: Owner) {
        self.collector.rest(owner);
        let thread = owner.thread as usize;
        if self.open_work.get(&thread).is_some_and(|open| open.calls.is_empty()) {
            self.open_work.remove(&thread);
        }
    }

    /// Adds what it knows to a session that has its agents, and its turns without compactions.
    pub fn tell(&mut self, session: &mut Session, threads: &[Thread], folder: Option<&str>) {
        let by_id: HashMap<&str, &Agent> =
            session.agents.iter().filter_map(|agent| Some((agent.id.as_deref()?, agent))).collect();
        let agent_of = |thread: &Thread| by_id.get(thread.agent_id.as_deref()?).copied();
        let parties = Parties { agents: &session.agents, by_thread: threads.iter().map(agent_of).collect(), folder };
        self.causes.mark(&mut session.turns, &session.agents, &parties.by_thread);
        let cast = Cast { folder, turns: &session.turns, agents: &parties.by_thread, by_id: &by_id };
        session.changes = self.edits.changes(&cast);
        session.tasks = self.tasks.tasks();
        session.shipped = self.shipped.clone();
        self.collector.place_recorded(|call| {
            let Some(id) = call.agent_id.as_deref() else {
                // Until a later line has been read, the call may be of a turn that has not.
                let is_read = threads[MAIN].turns.last()?.work.last >= Some(call.began);
                return Some(Owner { thread: MAIN as u32, turn: cast.main_turn_of(call).filter(|_| is_read)? as u32 });
            };
            let thread = threads.iter().position(|thread| thread.agent_id.as_deref() == Some(id))?;
            Some(Owner { thread: thread as u32, turn: 0 })
        });
        session.failures = self.assessor.tell(&self.collector, &mut session.turns, &parties);
        session.last_change = self.collector.last_change.clone();
        hold_against_files(&mut session.turns, &session.changes, folder);
        for turn in &mut session.turns {
            let lines = session.changes.lines(Scope::Turn(turn.at));
            if turn.lines != lines {
                Arc::make_mut(turn).lines = lines;
            }
        }
        for agent in &mut session.agents {
            agent.lines = session.changes.lines(Scope::Agent(agent.key));
        }
    }

    fn finish(&mut self, started: Started, ended: &Ended) {
        let Started { id, owner, transcript, at, time: began, request } = started;
        let site = Site { call_id: id, owner, time: ended.time, transcript, call_at: at, outcome_at: ended.at };
        let outcome = &ended.outcome;
        let open = self.open_work.entry(owner.thread as usize).or_default();
        match request {
            Request::Shell { command, writes, plan } => {
                self.background.take(&command, outcome, owner, ended.time);
                self.shipped.take(&command, outcome);
                let knows_files = self.edits.is_covered(&site.call_id);
                self.collector.shell(&site, &plan, outcome, knows_files);
                self.follow_background(&site, ended);
                self.add_shell_edits(&site, began, writes, ended);
            }
            Request::RemoteShell(plan) => self.collector.shell(&site, &plan, outcome, true),
            _ if outcome.failed => {}
            Request::TaskOutput(task_id) => {
                let exit_status = tag(&outcome.output, "exit_code").and_then(|code| code.parse().ok());
                self.collector.hear_of_task(&task_id, exit_status, Some(&outcome.output));
            }
            Request::Edit { path, call, cwd } => {
                let (patch, needs_text) = open.patch(&path, &call, outcome);
                let original =
                    if let Detail::File(change) = &outcome.detail { change.original.as_deref() } else { None };
                if within(&path, cwd.as_deref()).is_some() {
                    self.collector.note_change(began, Some(&site.call_id));
                }
                self.collector.edit(&site, &path, &patch, original, cwd.as_deref());
                let path = self.edits.real_path(&path, cwd.as_deref());
                self.edits.add(path, &site, None, if needs_text { patch } else { patch.without_text() });
            }
            Request::Read { path, limit } => {
                if let Some(listing) = Listing::of_read(&outcome.output, limit) {
                    open.remember(path, listing);
                }
            }
            Request::Tasks(ToolCall::Tasks(update)) => {
                self.tasks.update(&update, &outcome.detail);
                self.collector.tasks(&site, &self.tasks.tasks());
            }
            Request::Tasks(_) => {}
            Request::Workflow => {
                self.background.take("", outcome, owner, ended.time);
                if let Detail::Workflow { task_id: Some(task_id), .. } = &outcome.detail {
                    self.causes.started(task_id, owner);
                }
            }
        }
    }

    fn follow_background(&mut self, site: &Site, ended: &Ended) {
        match &ended.outcome.detail {
            Detail::Shell(shell) if let Some(task) = &shell.background => self.causes.started(&task.id, site.owner),
            _ if ended.is_structured => self.causes.left_nothing_running(&site.call_id),
            _ => {}
        }
    }

    /// What the transcript alone tells of a command. A checkpoint takes its place.
    fn add_shell_edits(&mut self, site: &Site, began: Option<Millis>, writes: ShellWrites, ended: &Ended) {
        let outcome = &ended.outcome;
        let shell = if let Detail::Shell(shell) = &outcome.detail { Some(shell) } else { None };
        let never_ran = shell.is_none() && outcome.failed && !outcome.interrupted;
        if never_ran {
            return;
        }
        let writes_files =
            writes.writer.is_some() || writes.head_move.is_some() || shell.is_some_and(|it| !it.files.is_empty());
        if writes_files && !self.edits.is_covered(&site.call_id) {
            self.collector.note_change(began, Some(&site.call_id));
        }
        let record = shell.filter(|shell| !shell.files.is_empty() || shell.more_files > 0);
        self.records_commands |= record.is_some();
        if let Some(words) = writes.head_move.as_deref().filter(|_| !outcome.failed) {
            self.edits.miss(site, Gap::HeadMove(words.into()));
        } else if let Some(shell) = record {
            for change in &shell.files {
                self.edits.add(
                    absolute(&change.path, None).into(),
                    site,
                    began,
                    Patch::of_shell(change).without_text(),
                );
            }
            for path in &shell.more_paths {
                self.edits.add(
                    absolute(path, None).into(),
                    site,
                    began,
                    Patch::without_lines(shell.deleted_paths.contains(path)),
                );
            }
            let unnamed = shell.more_files.saturating_sub(shell.more_paths.len() as u64);
            if unnamed > 0 {
                self.edits.miss(site, Gap::Unnamed(unnamed));
            }
            return;
        }
        let has_ended_well = !outcome.failed && shell.is_none_or(|shell| shell.background.is_none());
        let is_watched = has_ended_well && ended.is_structured && shell.is_none_or(|shell| !shell.files_unknown);
        if self.records_commands && is_watched && record.is_none() {
            return;
        }
        let mut writer = writes.writer;
        for removal in writes.removals {
            let mut files = self.edits.files_at(&removal.path);
            if files.is_empty() && removal.was_there {
                files.push(removal.path.into());
            }
            if files.is_empty() || !has_ended_well {
                writer.get_or_insert_with(|| "rm".to_owned());
            }
            for file in files.into_iter().filter(|_| has_ended_well) {
                self.edits.add(file, site, None, Patch::without_lines(true));
            }
        }
        if let Some(name) = writer {
            self.edits.miss(site, Gap::Command(name.into()));
        }
    }
}

fn request_of(call: &CallStarted<'_>, owner: Owner, cwd: Option<&str>, collector: &Collector) -> Option<Request> {
    let is_main = owner.thread as usize == MAIN;
    if collector.awaits_tasks() && matches!(call.purpose, Purpose::Read | Purpose::FollowUp | Purpose::Shell) {
        let named = call.input.subject(None).filter(|subject| call.purpose != Purpose::Shell || is_read_only(subject));
        if let Some(task_id) = named.and_then(|named| collector.task_named_in(&named)) {
            return Some(Request::TaskOutput(task_id));
        }
    }
    Some(match call.purpose {
        Purpose::RemoteShell => Request::RemoteShell(collector.plan(&call.input.subject(None)?, false, cwd)),
        Purpose::Edit => {
            let call = call.input.call();
            Request::Edit { path: absolute(call.path()?, cwd), call, cwd: cwd.map(str::to_owned) }
        }
        Purpose::Read if !is_main => {
            Request::Read { path: absolute(&call.input.subject(None)?, cwd), limit: Listing::limit_of(call.input) }
        }
        Purpose::Shell => {
            let command = call.input.subject(None)?;
            let may_write = !is_read_only(&command);
            let in_background = || matches!(call.input.call(), ToolCall::Shell { background: true, .. });
            let may_check = may_write || command.contains("gh ");
            let plan = if may_check { collector.plan(&command, in_background(), cwd) } else { ShellPlan::default() };
            let writes = if may_write { shell_writes::of(&command, cwd) } else { ShellWrites::default() };
            Request::Shell { command, writes, plan }
        }
        Purpose::Tasks if is_main => Request::Tasks(call.input.call()),
        Purpose::Workflow => Request::Workflow,
        _ => return None,
    })
}

impl OpenWork {
    /// Also says whether the patch must keep its text, because the call and its outcome cannot give that again.
    fn patch(&mut self, path: &str, call: &ToolCall, outcome: &CallOutcome) -> (Patch, bool) {
        let known = self.listings.iter().position(|(known, _)| known == path).map(|index| self.listings.remove(index));
        if matches!(outcome.detail, Detail::File(_)) {
            return (Patch::of_call(call, outcome), false);
        }
        if let Some((path, mut listing)) = known
            && !outcome.created_a_file()
            && let Some(patch) = Patch::on_listing(call, &mut listing)
        {
            self.remember(path, listing);
            return (patch, true);
        }
        if let ToolCall::Write { content, .. } = call {
            self.remember(path.to_owned(), Listing::whole(content.clone()));
        }
        (Patch::of_call(call, outcome), false)
    }

    fn remember(&mut self, path: String, listing: Listing) {
        if let Some(index) = self.listings.iter().position(|(known, _)| *known == path) {
            let known = &self.listings[index].1;
            if known.is_whole && !listing.is_whole && known.text.contains(&listing.text) {
                return;
            }
            self.listings.remove(index);
        }
        self.listings.push((path, listing));
        let mut size: usize = self.listings.iter().map(|(_, listing)| listing.text.len()).sum();
        while size > LISTINGS_KEPT {
            size -= self.listings.remove(0).1.text.len();
        }
    }
}
