//! Whether a change destroyed uncommitted work that was not its own agent's. In doubt it did not.

use std::collections::{HashMap, HashSet};

use super::checkpoint::{Call, Cause, Checkpoint};
use super::store::Store;
use super::tree::Found;
use super::version::{Sighting, Version};

/// What a call's own words say that it does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manner {
    /// It writes whole files, where an ordinary edit changes parts.
    pub overwrites: bool,
    /// It moves files and removes none, so one that is gone may lie where no scan looks.
    pub only_moves: bool,
}

impl Manner {
    pub fn of_command(command: &str) -> Self {
        let words: Vec<&str> = command.split(|c: char| c.is_whitespace() || ";&|()".contains(c)).collect();
        let has = |names: &[&str]| words.iter().any(|word| names.contains(word));
        let redirects = command
            .replace(">>", "")
            .replace(">&", "")
            .replace("/dev/null", "\0")
            .split('>')
            .skip(1)
            .any(|target| !target.trim_start().starts_with('\0'));
        Self {
            overwrites: redirects || has(&["cp", "mv", "tee", "truncate", "rsync", "checkout", "restore"]),
            only_moves: has(&["mv"]) && !has(&["rm", "clean", "checkout", "restore", "reset", "-delete"]),
        }
    }
}

/// Files that were made in the same go are searched for a vanished one's lines, up to this many.
const MOST_NEWCOMERS: usize = 50;

/// The paths that `calls` wiped. `committed` gives files as `HEAD` had them.
pub fn find<'a>(
    store: &Store,
    changes: &'a [Found],
    calls: &[Call],
    manner: Manner,
    committed: impl FnOnce(&[&str]) -> anyhow::Result<HashMap<String, Sighting>>,
) -> anyhow::Result<HashSet<&'a str>> {
    let arrived: HashSet<_> = changes.iter().filter_map(|found| Some(found.after.version?.content)).collect();
    let newcomers = changes.iter().filter(|found| found.before.version.is_none());
    let newcomers: Vec<&[u8]> =
        newcomers.filter_map(|found| found.after.bytes.as_deref()).take(MOST_NEWCOMERS).collect();
    let mut suspects = Vec::new();
    for found in changes.iter().filter(|found| found.was_unsaved) {
        let Some(version) = found.before.version.filter(|version| !arrived.contains(&version.content)) else {
            continue;
        };
        let is_gone = found.after.version.is_none();
        if (is_gone && manner.only_moves) || !(is_gone || found.is_reset || manner.overwrites) {
            continue;
        }
        let before = match &found.before.bytes {
            Some(bytes) => Some(bytes.to_vec()),
            None => store.content(version.content)?,
        };
        let has_moved = before.as_ref().is_some_and(|old| newcomers.iter().any(|new| lives_on_in(old, new)));
        let is_edited = !is_gone
            && !found.is_reset
            && before.as_ref().zip(found.after.bytes.as_ref()).is_none_or(|(old, new)| lives_on_in(old, new));
        if !has_moved && !is_edited {
            suspects.push((found, before.unwrap_or_default()));
        }
    }
    if suspects.is_empty() {
        return Ok(HashSet::new());
    }
    let committed = committed(&suspects.iter().map(|(found, _)| &*found.path).collect::<Vec<_>>())?;
    let mut wiped = HashSet::new();
    for (found, before) in suspects {
        let base = committed.get(&found.path).cloned().unwrap_or_default();
        let is_lost = match &found.after.bytes {
            Some(after) if !found.is_reset => is_overwritten(base.bytes.as_deref().unwrap_or_default(), &before, after),
            _ => true,
        };
        if is_lost && holds_work_of_others(&store.history_of(&found.path)?, base.version, found.before.version, calls) {
            wiped.insert(&*found.path);
        }
    }
    Ok(wiped)
}

/// The lines that say something, whatever their indentation.
fn lines(bytes: &[u8]) -> HashSet<&[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| line.iter().any(u8::is_ascii_alphanumeric)).collect()
}

/// At least half of the old lines are in the new text.
fn lives_on_in(old: &[u8], new: &[u8]) -> bool {
    let [old, new] = [old, new].map(lines);
    2 * old.intersection(&new).count() >= old.len()
}

/// None of the uncommitted lines is left.
fn is_overwritten(committed: &[u8], before: &[u8], after: &[u8]) -> bool {
    let [committed, old, new] = [committed, before, after].map(lines);
    let mut uncommitted = old.difference(&committed).peekable();
    uncommitted.peek().is_some() && uncommitted.all(|line| !new.contains(line))
}

/// Whether anyone but the agents of `calls` had a hand in the way from `committed` to `before`. `history` is the
/// file's checkpoints, oldest first.
fn holds_work_of_others(
    history: &[Checkpoint],
    committed: Option<Version>,
    before: Option<Version>,
    calls: &[Call],
) -> bool {
    let is_own = |call: &Call| calls.iter().any(|wiper| wiper.agent_id == call.agent_id);
    let content = |version: Option<Version>| version.map(|version| version.content);
    let mut reached = before;
    for checkpoint in history.iter().rev() {
        let Some(change) = checkpoint.files.first().filter(|_| content(reached) != content(committed)) else { break };
        let is_by_a_call = matches!(checkpoint.cause, Cause::Edit | Cause::Command);
        if content(change.after) != content(reached) || !is_by_a_call || !checkpoint.calls.iter().any(is_own) {
            return true;
        }
        if change.is_wipe {
            // What was there before that is gone already.
            return false;
        }
        reached = change.before;
    }
    content(reached) != content(committed)
}
