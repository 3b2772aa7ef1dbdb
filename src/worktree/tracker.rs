//! Follows one session's calls, and records what each did to the files.
//!
//! A working tree is scanned whenever a command begins or ends in it, so between two scans the same commands ran. An
//! edit tool's file is read when the call begins and ends, without waiting for a scan; `Claims` keeps a scan that runs
//! meanwhile from taking that change.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::authors::{self, Authors, Suspect};
use super::checkpoint::{Call, Cause, Checkpoint, FileChange};
use super::claims::Claims;
use super::git::{Repository, TooSlow};
use super::neighbours::{Activity, Neighbours};
use super::store::{Stage, Store};
use super::tree::{Found, Scan, Tree};
use super::version::{LARGEST_FILE, Sighting, real_path};
use super::wipe::{self, Manner};
use super::{reflog, space};
use crate::sys::clock::{self, MINUTE, Millis};
use crate::sys::git_head;
use crate::sys::paths::Paths;

/// For one command, with submodules and the folders that it changes to.
const MOST_TREES: usize = 16;
/// A tree that was too slow is left alone for this long, so that it does not delay every command.
const REST_WHEN_SLOW: Millis = 10 * MINUTE;
const NO_REPOSITORY: &str = "outside a git repository, only the edit tools' changes are recorded";

/// A call that may write anywhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub call: Call,
    pub cwd: PathBuf,
    /// Empty for a tool that is no shell.
    pub line: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// `since` is when it really began, where that is known.
    Finished {
        since: Option<Millis>,
    },
    /// It goes on in the background.
    Detached {
        since: Option<Millis>,
    },
    Stopped,
    Refused,
}

struct Open {
    command: Command,
    roots: Vec<PathBuf>,
    ran_from: Option<Millis>,
    is_background: bool,
    finished: Option<Millis>,
    gap: Option<String>,
    /// The checkpoints that may be its own, each with the time of its first change.
    doubted: Vec<(i64, Millis)>,
}

pub struct Tracker {
    paths: Paths,
    folder: PathBuf,
    pub cap: u64,
    claims: Claims,
    neighbours: Neighbours,
    trees: HashMap<PathBuf, Tree>,
    slow_until: HashMap<PathBuf, Millis>,
    open: Vec<Open>,
    /// The files that the session has changed, as they were last recorded.
    touched: HashMap<String, Sighting>,
    /// Those of them that an edit tool named. Git may ignore them.
    named: BTreeSet<String>,
    last_read: i64,
    /// For the person. Each is given out once.
    pub troubles: Vec<String>,
    pub wipes: Vec<Checkpoint>,
}

impl Tracker {
    pub fn new(paths: &Paths, session_id: &str, cap: u64, claims: Claims) -> Self {
        Self {
            folder: Store::folder(paths, session_id),
            neighbours: Neighbours::new(paths),
            paths: paths.clone(),
            cap,
            claims,
            trees: HashMap::new(),
            slow_until: HashMap::new(),
            open: Vec::new(),
            touched: HashMap::new(),
            named: BTreeSet::new(),
            last_read: 0,
            troubles: Vec::new(),
            wipes: Vec::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Those in which a change may be to a file of the session's.
    pub fn folders(&self) -> BTreeSet<PathBuf> {
        self.touched.keys().filter_map(|path| Path::new(path).parent()).map(Path::to_owned).collect()
    }

    pub fn has_touched(&self, path: &Path) -> bool {
        path.to_str().is_some_and(|path| self.touched.contains_key(path))
    }

    pub fn begin_edit(&mut self, call: &Call, path: &str) {
        self.neighbours.begin(Activity {
            call_id: call.id.clone(),
            places: vec![path.to_owned()],
            began: call.began,
            ended: None,
        });
    }

    /// `after` is absent for an edit that did not take place. `original` is the text that the tool itself found.
    pub fn end_edit(&mut self, call: Call, after: Option<Sighting>, original: Option<&str>, manner: Manner) {
        let claim = self.claims.before_of(&call.id);
        let call_id = call.id.clone();
        if let (Some((path, before)), Some(after)) = (claim, after) {
            // What a command has done to the file so far is not the edit's.
            if let Some(root) = git_head::root_of(Path::new(&path)).filter(|root| self.has_command_in(root)) {
                self.scan(root);
            }
            let before = original.and_then(|text| as_found_by_tool(text, &before, &after)).unwrap_or(before);
            self.record_edit(call, Found { path, before, after, was_unsaved: true, is_reset: false }, manner);
        }
        self.claims.give_up(&call_id);
        self.neighbours.end(&call_id, clock::now());
    }

    fn record_edit(&mut self, call: Call, found: Found, manner: Manner) {
        let mut checkpoint = Checkpoint { cause: Cause::Edit, calls: vec![call], ..Checkpoint::default() };
        let root = git_head::root_of(Path::new(&found.path)).map(Path::to_owned);
        if let Some(tree) = root.as_ref().and_then(|root| self.trees.get_mut(root)) {
            tree.absorb(&found.path, found.after.clone());
        }
        self.named.insert(found.path.clone());
        let changes = Vec::from_iter(Some(found).filter(|found| found.before.version != found.after.version));
        checkpoint.files = changes.iter().map(file_change).collect();
        if let Some(root) = root.filter(|_| manner.overwrites) {
            self.mark_wipes(&root, None, &mut checkpoint, &changes, manner);
        }
        self.append(checkpoint, &changes);
    }

    /// `in_time_until` is when the command goes ahead, scanned or not.
    pub fn begin_command(&mut self, command: Command, in_time_until: Millis) {
        let mut roots = roots_of(&command);
        let mut gap = git_head::root_of(&real_path(&command.cwd))
            .is_none()
            .then(|| NO_REPOSITORY.to_owned())
            .filter(|_| roots.is_empty());
        let mut index = 0;
        while let Some(root) = roots.get(index).cloned() {
            index += 1;
            if let Some(cause) = self.scan(&root) {
                gap = Some(cause);
                continue;
            }
            let inner = self.trees.get(&root).map(|tree| tree.inner.clone()).unwrap_or_default();
            let inner: Vec<PathBuf> = inner.into_iter().filter(|inner| !roots.contains(inner)).collect();
            if roots.len() + inner.len() > MOST_TREES {
                self.troubles
                    .push(format!("changes in the submodules of {} are not recorded: it has too many", root.display()));
            } else {
                roots.extend(inner);
            }
        }
        if clock::now() > in_time_until {
            gap = Some("the files could not be scanned in time".to_owned());
        }
        let places = roots.iter().map(|root| root.to_string_lossy().into_owned()).collect();
        self.neighbours.begin(Activity { call_id: command.call.id.clone(), places, began: clock::now(), ended: None });
        self.open.push(Open {
            command,
            roots,
            ran_from: None,
            is_background: false,
            finished: None,
            gap,
            doubted: Vec::new(),
        });
    }

    pub fn end_command(&mut self, call_id: &str, ending: Ending, time: Millis) {
        let Some(index) = self.open.iter().position(|open| open.command.call.id == call_id) else { return };
        let open = &mut self.open[index];
        match ending {
            Ending::Finished { since } => {
                open.ran_from = open.ran_from.or(since);
                open.finished = Some(time);
            }
            Ending::Detached { since } => {
                open.ran_from = since;
                open.is_background = true;
                return;
            }
            Ending::Stopped => {}
            Ending::Refused => open.ran_from = Some(Millis::MAX),
        }
        let mut gap = open.gap.take();
        for root in open.roots.clone() {
            gap = gap.or(self.scan(&root));
        }
        let Open { command, finished, doubted, .. } = self.open.remove(index);
        self.neighbours.end(call_id, time);
        let is_its_own =
            |(_, changed): &&(i64, Millis)| finished.is_some_and(|end| end - changed <= authors::LAST_STRETCH);
        let confirms = doubted.iter().filter(is_its_own).map(|(id, _)| *id).collect();
        self.close(command.call, gap.filter(|_| ending != Ending::Refused), confirms);
        self.look();
    }

    /// For a call that ran with nobody looking.
    pub fn miss(&mut self, call: Call) {
        self.close(call, Some("the companion was away or slow".to_owned()), Vec::new());
    }

    /// Says that a command's changes are all recorded, or why they are not.
    fn close(&mut self, call: Call, gap: Option<String>, confirms: Vec<i64>) {
        if let Some(cause) = gap.as_ref().filter(|cause| *cause != NO_REPOSITORY) {
            self.troubles.push(format!("a call's changes are not recorded, and cannot be undone: {cause}"));
        }
        self.append(
            Checkpoint { cause: Cause::Command, calls: vec![call], gap, confirms, ..Checkpoint::default() },
            &[],
        );
    }

    /// Scans where commands run in the background, and looks at the session's files elsewhere.
    pub fn catch_up(&mut self) {
        let roots: BTreeSet<PathBuf> = self.open.iter().flat_map(|open| open.roots.clone()).collect();
        for root in roots {
            self.scan(&root);
        }
        self.look();
    }

    /// Records what others have done to the session's files. Where a command runs, that is left to the scan.
    pub fn look(&mut self) {
        self.read_others_checkpoints();
        let mut room = 8 * LARGEST_FILE;
        let mut changes = Vec::new();
        let busy: Vec<&PathBuf> = self.open.iter().flat_map(|open| &open.roots).collect();
        let is_busy = |path: &str| {
            !busy.is_empty() && git_head::root_of(Path::new(path)).is_some_and(|root| busy.iter().any(|it| *it == root))
        };
        for (path, known) in self.touched.iter_mut().filter(|(path, _)| !is_busy(path)) {
            let now = Sighting::take_within(path, Some(known), &mut room);
            if now.version == known.version {
                *known = now.without_bytes();
            } else {
                changes.push(Found {
                    path: path.clone(),
                    before: known.clone(),
                    after: now,
                    was_unsaved: false,
                    is_reset: false,
                });
            }
        }
        let claimed = self.claims.by_path();
        changes.retain(|found| !claimed.contains_key(&found.path));
        self.record_outside(changes);
    }

    fn record_outside(&mut self, changes: Vec<Found>) {
        let has_moved = |found: &Found| {
            git_head::root_of(Path::new(&found.path))
                .is_some_and(|root| reflog::has_moved_at(root, found.after.changed))
        };
        let (moved, others): (Vec<Found>, Vec<Found>) = changes.into_iter().partition(has_moved);
        for (cause, changes) in [(Cause::HeadMoved, moved), (Cause::Outside, others)] {
            if !changes.is_empty() {
                let files = changes.iter().map(file_change).collect();
                self.append(Checkpoint { cause, files, ..Checkpoint::default() }, &changes);
            }
        }
    }

    /// Those of an earlier companion, and undos.
    pub fn read_others_checkpoints(&mut self) {
        let newer =
            Store::open(&self.folder).and_then(|store| store.map_or(Ok(Vec::new()), |it| it.after(self.last_read)));
        for checkpoint in newer.unwrap_or_default() {
            self.last_read = checkpoint.id;
            for FileChange { path, after, .. } in checkpoint.files {
                if matches!(checkpoint.cause, Cause::Undo | Cause::Redo)
                    && let Some(tree) = git_head::root_of(Path::new(&path)).and_then(|root| self.trees.get_mut(root))
                {
                    tree.absorb(&path, Sighting::of_version(after));
                }
                if self.touched.get(&path).is_none_or(|known| known.version != after) {
                    self.touched.insert(path, Sighting::of_version(after));
                }
            }
        }
    }

    fn has_command_in(&self, root: &Path) -> bool {
        self.open.iter().any(|open| open.roots.iter().any(|known| known == root))
    }

    fn tree(&mut self, root: &Path) -> anyhow::Result<&mut Tree> {
        Ok(match self.trees.entry(root.to_owned()) {
            std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
            std::collections::hash_map::Entry::Vacant(place) => {
                place.insert(Tree::new(Repository::open(root, &self.paths)?))
            }
        })
    }

    /// Gives what has changed to the commands that ran. Returns why it could not.
    fn scan(&mut self, root: &Path) -> Option<String> {
        // An agent's worktree is removed when it ends with nothing changed.
        if !git_head::is_root(root) {
            self.trees.remove(root);
            return root.exists().then(|| "the repository was removed".to_owned());
        }
        let reports = self.has_command_in(root);
        let claims = self.claims.clone();
        let began = clock::now();
        let is_resting = self.slow_until.get(root).is_some_and(|until| clock::now() < *until);
        let scan = match is_resting {
            true => Err(TooSlow.into()),
            false => self.tree(root).and_then(|tree| tree.scan(reports, || claims.by_path())),
        };
        match scan {
            Ok(mut scan) if reports => {
                self.add_ignored(root, began, &mut scan);
                self.record_scan(root, scan);
            }
            Ok(_) => self.look(),
            Err(error) => {
                if error.is::<TooSlow>() && !is_resting {
                    self.slow_until.insert(root.to_owned(), clock::now() + REST_WHEN_SLOW);
                }
                self.trees.remove(root);
                for open in self.open.iter_mut().filter(|open| open.roots.iter().any(|known| known == root)) {
                    open.gap = Some(format!("{error:#}"));
                }
                return Some(format!("{error:#}"));
            }
        }
        None
    }

    /// Adds the changes to named files that git did not see, although they were made before it looked.
    fn add_ignored(&self, root: &Path, scan_began: Millis, scan: &mut Scan) {
        let claimed = self.claims.by_path();
        let found: BTreeSet<String> = scan.changes.iter().map(|found| found.path.clone()).collect();
        for path in self.named.difference(&found).filter(|path| !claimed.contains_key(*path)) {
            let Some(before) = self.touched.get(path).filter(|_| scan.head_move.is_none()) else { continue };
            let after = Sighting::take_within(path, Some(before), &mut { LARGEST_FILE });
            if after.version != before.version
                && after.changed <= scan_began
                && git_head::root_of(Path::new(path)) == Some(root)
            {
                scan.changes.push(Found {
                    path: path.clone(),
                    before: before.clone(),
                    after,
                    was_unsaved: false,
                    is_reset: false,
                });
            }
        }
    }

    fn record_scan(&mut self, root: &Path, scan: Scan) {
        let open: Vec<&Open> = self.open.iter().filter(|open| open.roots.iter().any(|known| known == root)).collect();
        let suspects: Vec<Suspect<'_>> = open.iter().map(|open| open.suspect()).collect();
        let neighbours = if scan.changes.is_empty() { Vec::new() } else { self.neighbours.others() };
        let mut groups: Vec<(Authors, Vec<Found>)> = Vec::new();
        for found in scan.changes {
            let authors = authors::of(&found, &root.to_string_lossy(), &suspects, &neighbours);
            match groups.iter_mut().find(|(known, _)| *known == authors) {
                Some((_, changes)) => changes.push(found),
                None => groups.push((authors, vec![found])),
            }
        }
        let manner = Manner::of_command(&open.iter().map(|open| &*open.command.line).collect::<Vec<_>>().join("\n"));
        let calls = open.iter().map(|open| open.command.call.clone()).collect();
        if scan.unnamed > 0 {
            self.troubles.push("changes to files whose names are not UTF-8 are not recorded".to_owned());
        }
        for (Authors { calls, may_be_outside, awaits_end }, mut changes) in groups {
            if calls.is_empty() {
                changes.retain(|found| self.touched.contains_key(&found.path));
                self.record_outside(changes);
                continue;
            }
            let files = changes.iter().map(file_change).collect();
            let mut checkpoint =
                Checkpoint { cause: Cause::Command, calls, may_be_outside, files, ..Checkpoint::default() };
            if !may_be_outside {
                self.mark_wipes(root, scan.old_head.clone(), &mut checkpoint, &changes, manner);
            }
            let calls = checkpoint.calls.clone();
            let first_change = changes.iter().map(|found| found.after.changed).min().unwrap_or(0);
            let Some(id) = self.append(checkpoint, &changes).filter(|_| awaits_end) else { continue };
            for open in self.open.iter_mut().filter(|open| calls.contains(&open.command.call)) {
                open.doubted.push((id, first_change));
            }
        }
        if scan.head_move.is_some() {
            self.append(
                Checkpoint { cause: Cause::HeadMoved, calls, words: scan.head_move, ..Checkpoint::default() },
                &[],
            );
        }
    }

    /// Without `head`, the files are held against the present one. If git or the store fails, there is no alarm.
    fn mark_wipes(
        &mut self,
        root: &Path,
        head: Option<String>,
        checkpoint: &mut Checkpoint,
        changes: &[Found],
        manner: Manner,
    ) {
        let Ok(store) = Store::create(&self.folder) else { return };
        let Ok(wiped) = wipe::find(&store, changes, &checkpoint.calls, manner, |paths| {
            let tree = self.tree(root)?;
            let Some(head) = head.or(tree.repository.head()?) else { return Ok(HashMap::new()) };
            let relative: Vec<&str> = paths.iter().filter_map(|path| tree.relative(path)).collect();
            let files = tree.repository.files_at(&head, &relative, &mut (8 * LARGEST_FILE))?;
            Ok(files.into_iter().map(|(path, file)| (tree.repository.absolute(&path), file)).collect())
        }) else {
            return;
        };
        for change in &mut checkpoint.files {
            change.is_wipe = wiped.contains(&*change.path);
        }
    }

    fn append(&mut self, mut checkpoint: Checkpoint, changes: &[Found]) -> Option<i64> {
        checkpoint.time = clock::now();
        let sides = changes.iter().flat_map(|found| [&found.before, &found.after]);
        let contents: Vec<&[u8]> = sides.filter_map(|side| side.bytes.as_deref()).collect();
        let stored =
            Store::create(&self.folder).and_then(|mut store| store.append(&checkpoint, &contents, Stage::Done));
        if let Err(error) = &stored {
            for open in self.open.iter_mut().filter(|open| checkpoint.calls.contains(&open.command.call)) {
                open.gap = Some("the checkpoint could not be stored".to_owned());
            }
            self.troubles.push(format!("changes are not recorded, and cannot be undone: {error:#}"));
            return None;
        }
        for found in changes {
            self.touched.insert(found.path.clone(), found.after.without_bytes());
            self.trees.values_mut().for_each(|tree| tree.release(&found.path));
        }
        if checkpoint.files.iter().any(|change| change.is_wipe) {
            self.wipes.push(checkpoint);
        }
        if !contents.is_empty() {
            match space::keep_within(&self.paths, self.cap, &self.folder) {
                Ok(false) => {}
                Ok(true) => self.troubles.push("this session's oldest changes can no longer be undone; raise `max_mb` under [checkpoints] to keep more".to_owned()),
                Err(error) => self.troubles.push(format!("old checkpoints cannot be removed: {error:#}")),
            }
        }
        stored.ok()
    }
}

impl Open {
    fn suspect(&self) -> Suspect<'_> {
        Suspect {
            call: &self.command.call,
            ran_from: self.ran_from,
            is_background: self.is_background,
            finished: self.finished,
        }
    }
}

fn file_change(found: &Found) -> FileChange {
    FileChange { is_reset: found.is_reset, ..FileChange::new(&found.path, found.before.version, found.after.version) }
}

/// The working trees of its folder, and of those that it plainly changes to.
fn roots_of(command: &Command) -> Vec<PathBuf> {
    let words: Vec<&str> = command
        .line
        .split(|c: char| c.is_whitespace() || ";&|()".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let named = words.windows(2).filter(|pair| ["cd", "pushd", "-C"].contains(&pair[0]));
    let folders =
        named.map(|pair| command.cwd.join(pair[1].trim_matches(['"', '\'']))).filter(|folder| folder.is_dir());
    let mut roots = Vec::new();
    for folder in [command.cwd.clone()].into_iter().chain(folders).take(MOST_TREES) {
        roots.extend(git_head::root_of(&real_path(&folder)).map(Path::to_owned).filter(|root| !roots.contains(root)));
    }
    roots
}

/// The file as the tool found it, if it changed while the call waited for the person. The tool gives it with plain line ends.
fn as_found_by_tool(text: &str, before: &Sighting, after: &Sighting) -> Option<Sighting> {
    let seen = str::from_utf8(before.bytes.as_ref()?).ok()?;
    let bare = |text: &str| text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if bare(seen) == bare(text) {
        return None;
    }
    let now = str::from_utf8(after.bytes.as_ref()?).ok()?;
    let mark = if now.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let text = if now.contains("\r\n") { bare(text).replace('\n', "\r\n") } else { bare(text) };
    Some(Sighting::of_bytes(before.version?.kind, [mark, &text].concat().into_bytes().into()))
}
