//! Every edit that was recorded, by file, and the `Changes` that follow from them.
//!
//! The changes are asked for after each line that a session gains, so a row is worked out again only when its edits differ.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::session::changes::align::Mark;
use crate::session::changes::net_change::NetChange;
use crate::session::changes::patch::Patch;
use crate::session::changes::{Author, ChangedFile, Changes, Edit, FileStatus, Gaps, Lines, Scope};
use crate::session::turns::summary::{Agent, Turn};
use crate::session::turns::thread::{MAIN, Owner, Site};
use crate::sys::clock::Millis;

#[derive(Default)]
pub struct EditLog {
    /// By absolute path.
    files: BTreeMap<Arc<str>, FileLog>,
    /// By thread and turn.
    unrecorded: HashMap<(u32, u32), Unrecorded>,
    /// Claude Code has recorded what a shell command changed, so its silence about another means no change.
    pub records_commands: bool,
    revision: u64,
    cache: Cache,
}

#[derive(Clone, Copy, Default)]
pub struct Unrecorded {
    /// Commands that may write, and whose outcome could not have told.
    pub commands: u64,
    /// Commands that may write, and whose outcome names no file.
    pub quiet_commands: u64,
    pub files: u64,
}

#[derive(Default)]
struct FileLog {
    by_thread: BTreeMap<u32, Vec<Record>>,
    rows: Rows,
}

struct Record {
    /// The index of its turn in its thread.
    turn: u32,
    /// Its time, or that of an earlier edit in its thread where the clock went back.
    order: Option<Millis>,
    /// Its author and its turn are set by `FileLog::credit`, since an agent's call may be read after its edits.
    edit: Arc<Edit>,
}

#[derive(Default)]
struct Rows {
    /// What they were made from.
    inputs: Vec<Contribution>,
    by_scope: Vec<(Scope, Arc<ChangedFile>)>,
}

/// One thread's part in a file.
#[derive(PartialEq)]
struct Contribution {
    edits: usize,
    author: Author,
    agent_turn: Option<u64>,
    overlaps: bool,
}

#[derive(Default)]
struct Cache {
    revision: u64,
    folder: Option<String>,
    /// Each thread's agent and its turn.
    placed: Vec<Option<(u64, Option<u64>)>>,
    changes: Arc<Changes>,
}

/// Who is behind each thread.
pub struct Cast<'a> {
    pub folder: Option<&'a str>,
    /// The main conversation's, without compactions.
    pub turns: &'a [Arc<Turn>],
    /// By thread. Absent for the main conversation, and for a thread that is not shown.
    pub agents: &'a [Option<&'a Agent>],
}

impl Cast<'_> {
    fn agent(&self, thread: u32) -> Option<&Agent> {
        self.agents[thread as usize]
    }

    fn author(&self, thread: u32) -> Author {
        self.agent(thread).map_or(Author::Main, |agent| Author::Agent(agent.key))
    }

    fn turn(&self, owner: Owner) -> Option<u64> {
        if owner.thread as usize == MAIN {
            return Some(self.turns[owner.turn as usize].at);
        }
        self.agent(owner.thread)?.turn
    }
}

/// Most lists of edits hold one, and an empty `Vec` would make room for four.
fn room_for_one<T>() -> Vec<T> {
    Vec::with_capacity(1)
}

fn scopes(author: Author, turn: Option<u64>) -> impl Iterator<Item = Scope> {
    let agent = match author {
        Author::Main => None,
        Author::Agent(key) => Some(Scope::Agent(key)),
    };
    [Some(Scope::Session), turn.map(Scope::Turn), agent].into_iter().flatten()
}

impl EditLog {
    pub fn add(&mut self, path: &str, site: Site, patch: Patch) {
        let records =
            self.files.entry(path.into()).or_default().by_thread.entry(site.owner.thread).or_insert_with(room_for_one);
        let order = site.time.max(records.last().and_then(|last| last.order));
        let lines = Lines { added: patch.count(Mark::Added), removed: patch.count(Mark::Removed) };
        let Site { call_id, owner, time, transcript, call_at, outcome_at } = site;
        let edit =
            Edit { call_id, turn: None, author: Author::Main, time, lines, transcript, call_at, outcome_at, patch };
        records.push(Record { turn: owner.turn, order, edit: Arc::new(edit) });
        self.revision += 1;
    }

    pub fn miss(&mut self, owner: Owner, missed: Unrecorded) {
        let sum = self.unrecorded.entry((owner.thread, owner.turn)).or_default();
        sum.commands += missed.commands;
        sum.quiet_commands += missed.quiet_commands;
        sum.files += missed.files.min(u32::MAX.into());
        self.revision += 1;
    }

    pub fn changes(&mut self, cast: &Cast<'_>) -> Arc<Changes> {
        let has_moved = self.cache.folder.as_deref() != cast.folder;
        let placed: Vec<_> = cast.agents.iter().map(|agent| agent.map(|agent| (agent.key, agent.turn))).collect();
        let mut is_stale = self.cache.revision != self.revision || self.cache.placed != placed;
        for (path, file) in &mut self.files {
            if has_moved {
                file.rows = Rows::default();
            }
            // A file of one author can gain no overlap.
            if is_stale || has_moved || file.by_thread.len() > 1 {
                is_stale |= file.refresh(path, cast);
            }
        }
        if is_stale || has_moved {
            let changes = Arc::new(self.gather(cast));
            self.cache = Cache { revision: self.revision, folder: cast.folder.map(str::to_owned), placed, changes };
        }
        self.cache.changes.clone()
    }

    fn gather(&self, cast: &Cast<'_>) -> Changes {
        let mut changes = Changes::default();
        for file in self.files.values() {
            for (scope, row) in &file.rows.by_scope {
                changes.files.entry(*scope).or_insert_with(room_for_one).push(row.clone());
            }
        }
        for rows in changes.files.values_mut() {
            rows.sort_by_key(|row| !row.is_inside());
        }
        for (&(thread, turn), missed) in &self.unrecorded {
            let quiet = if self.records_commands { 0 } else { missed.quiet_commands };
            let gaps = Gaps { unrecorded_commands: missed.commands + quiet, unlisted_files: missed.files };
            for scope in scopes(cast.author(thread), cast.turn(Owner { thread, turn })) {
                *changes.gaps.entry(scope).or_default() += gaps;
            }
        }
        changes
    }
}

impl FileLog {
    /// True when its rows were out of date.
    fn refresh(&mut self, absolute: &Arc<str>, cast: &Cast<'_>) -> bool {
        let overlapping = self.overlapping(cast);
        let contribution = |(&thread, records): (&u32, &Vec<Record>)| Contribution {
            edits: records.len(),
            author: cast.author(thread),
            agent_turn: cast.agent(thread).and_then(|agent| agent.turn),
            overlaps: overlapping.contains(&thread),
        };
        let inputs: Vec<Contribution> = self.by_thread.iter().map(contribution).collect();
        if self.rows.inputs == inputs {
            return false;
        }
        self.credit(cast);
        let in_overlap: HashSet<Author> = overlapping.iter().map(|thread| cast.author(*thread)).collect();
        let path = shown_path(absolute, cast.folder);
        let mut earlier: HashMap<Scope, Arc<ChangedFile>> = self.rows.by_scope.drain(..).collect();
        let current_row = |(scope, edits): (Scope, Vec<Arc<Edit>>)| {
            let overlap = edits.iter().any(|edit| in_overlap.contains(&edit.author));
            let unchanged = earlier.remove(&scope).filter(|row| *row.edits == *edits && row.overlap == overlap);
            (scope, unchanged.unwrap_or_else(|| Arc::new(row(absolute, &path, scope, edits, overlap))))
        };
        let by_scope = self.edits_by_scope().into_iter().map(current_row).collect();
        self.rows = Rows { inputs, by_scope };
        true
    }

    /// Gives each edit its author and its turn.
    fn credit(&mut self, cast: &Cast<'_>) {
        for (&thread, records) in &mut self.by_thread {
            let author = cast.author(thread);
            for record in records {
                let turn = cast.turn(Owner { thread, turn: record.turn });
                if (record.edit.author, record.edit.turn) != (author, turn) {
                    let edit = Arc::make_mut(&mut record.edit);
                    edit.author = author;
                    edit.turn = turn;
                }
            }
        }
    }

    fn edits_by_scope(&self) -> HashMap<Scope, Vec<Arc<Edit>>> {
        let mut records: Vec<&Record> = self.by_thread.values().flatten().collect();
        records.sort_by_key(|record| record.order);
        let mut by_scope: HashMap<Scope, Vec<Arc<Edit>>> = HashMap::default();
        for Record { edit, .. } in records {
            for scope in scopes(edit.author, edit.turn) {
                by_scope.entry(scope).or_insert_with(room_for_one).push(edit.clone());
            }
        }
        by_scope
    }

    /// The threads of the agents that ran while another author of the file was at work.
    fn overlapping(&self, cast: &Cast<'_>) -> HashSet<u32> {
        let mut agents = Vec::new();
        let mut others = Vec::new();
        for (&thread, records) in &self.by_thread {
            match cast.agent(thread) {
                Some(agent) => agents.push(Editor { thread, agent, records }),
                None => others.push(records),
            }
        }
        agents.sort_by_key(|editor| editor.agent.work.started);
        let mut overlapping = HashSet::default();
        // Only agents that run at the same time are compared, since a file may have thousands of authors.
        let mut running: Vec<&Editor<'_>> = Vec::new();
        for editor in &agents {
            running.retain(|earlier| earlier.agent.work.last >= editor.agent.work.started);
            for earlier in &running {
                if earlier.is_crossed_by(editor) {
                    overlapping.insert(earlier.thread);
                }
                if editor.is_crossed_by(earlier) {
                    overlapping.insert(editor.thread);
                }
            }
            if others.iter().any(|records| edits_during(records, editor.agent)) {
                overlapping.insert(editor.thread);
            }
            running.push(editor);
        }
        overlapping
    }
}

/// An agent, with its edits of one file.
struct Editor<'a> {
    thread: u32,
    agent: &'a Agent,
    records: &'a [Record],
}

impl Editor<'_> {
    fn is_crossed_by(&self, other: &Self) -> bool {
        let ours = &self.agent.work;
        let theirs = &other.agent.work;
        match other.agent.depth.cmp(&self.agent.depth) {
            Ordering::Equal => theirs.started < ours.last && ours.started < theirs.last,
            // One of the two may only be waiting for the other, so here it takes an edit.
            Ordering::Greater => edits_during(self.records, other.agent),
            Ordering::Less => edits_during(other.records, self.agent),
        }
    }
}

fn edits_during(records: &[Record], agent: &Agent) -> bool {
    let first_after_start = records.partition_point(|record| record.order <= agent.work.started);
    records.get(first_after_start).is_some_and(|record| record.order < agent.work.last)
}

/// The sum of several chains counts a line twice where one chain wrote it and a later one removed it. That cannot be
/// told in general, but a new file has lost no lines, and a deleted one has gained none.
fn across_chains(sum: Lines, scope: Scope, edits: &[Arc<Edit>]) -> Lines {
    let was_created = edits.first().is_some_and(|edit| edit.patch.created);
    let is_deleted = edits.last().is_some_and(|edit| edit.patch.deleted);
    match (was_created, is_deleted) {
        (false, false) => sum,
        (true, true) => Lines::default(),
        (false, true) => Lines { added: 0, removed: sum.removed.saturating_sub(sum.added) },
        // The file's length would count the lines of other authors.
        (true, false) if matches!(scope, Scope::Agent(_)) => {
            Lines { added: sum.added.saturating_sub(sum.removed), removed: 0 }
        }
        (true, false) => {
            let grown = |length: u64, edit: &Arc<Edit>| (length + edit.lines.added).saturating_sub(edit.lines.removed);
            let added = edits.iter().fold(0, |length, edit| edit.patch.length.unwrap_or(grown(length, edit)));
            Lines { added, removed: 0 }
        }
    }
}

fn shown_path(absolute: &Arc<str>, folder: Option<&str>) -> Arc<str> {
    let inside = folder.and_then(|it| absolute.strip_prefix(it.trim_end_matches('/'))?.strip_prefix(['/', '\\']));
    inside.map_or_else(|| absolute.clone(), Arc::from)
}

fn row(absolute: &Arc<str>, path: &Arc<str>, scope: Scope, edits: Vec<Arc<Edit>>, overlap: bool) -> ChangedFile {
    let mut lines = Lines::default();
    let combined = NetChange::of(edits.iter().map(|edit| &edit.patch));
    for region in combined.chains.iter().flat_map(|chain| &chain.regions) {
        for step in region.net().steps {
            lines.added += u64::from(step.mark == Mark::Added);
            lines.removed += u64::from(step.mark == Mark::Removed);
        }
    }
    let status = match (edits.first(), edits.last()) {
        (_, Some(last)) if last.patch.deleted => FileStatus::Deleted,
        (Some(first), _) if first.patch.created => FileStatus::Added,
        _ => FileStatus::Modified,
    };
    if combined.chains.len() > 1 {
        lines = across_chains(lines, scope, &edits);
    }
    ChangedFile { path: path.clone(), absolute: absolute.clone(), status, lines, overlap, edits: edits.into() }
}
