//! Tells a worker when files may have changed, including in folders that do not exist yet.
//!
//! Events are hints. Where they cannot be trusted or had, `poll_interval` asks the worker to look by itself.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// What changed: these paths, or anything at all.
#[derive(Debug)]
pub enum Hint {
    Paths(Vec<PathBuf>),
    Anything,
}

impl Hint {
    /// Whether the change was to this file, to something in this folder, or to a folder above it.
    pub fn concerns(&self, place: &Path) -> bool {
        match self {
            Self::Paths(paths) => paths.iter().any(|path| path.starts_with(place) || place.starts_with(path)),
            Self::Anything => true,
        }
    }

    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Paths(mut paths), Self::Paths(more)) if paths.len() < 64 => {
                let new: Vec<PathBuf> = more.into_iter().filter(|path| !paths.contains(path)).collect();
                paths.extend(new);
                Self::Paths(paths)
            }
            _ => Self::Anything,
        }
    }
}

/// Lets one hint at a time into a worker's queue. A flood of events then takes no memory, and holds up no other input.
#[derive(Default)]
pub struct Turnstile {
    /// While a hint is in the queue, those that have come since.
    behind: Mutex<Option<Hint>>,
}

impl Turnstile {
    /// The hint to put in the queue, unless one is there already.
    pub fn admit(&self, hint: Hint) -> Option<Hint> {
        let mut behind = self.behind.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(earlier) = behind.take() {
            *behind = Some(earlier.and(hint));
            return None;
        }
        *behind = Some(Hint::Paths(Vec::new()));
        Some(hint)
    }

    /// A hint that has left the queue, with all that came behind it.
    pub fn release(&self, hint: Hint) -> Hint {
        let behind = self.behind.lock().unwrap_or_else(PoisonError::into_inner).take();
        behind.into_iter().fold(hint, Hint::and)
    }
}

pub struct Watch {
    watcher: Option<RecommendedWatcher>,
    /// Each folder's inode: one that was deleted and made again needs a new watch.
    watched: BTreeMap<PathBuf, u64>,
    failed: bool,
}

impl Watch {
    pub fn new(on_hint: impl Fn(Hint) + Send + 'static) -> Self {
        if cfg!(target_os = "macos") {
            allow_more_open_files();
        }
        let handler = move |event: notify::Result<notify::Event>| {
            on_hint(match event {
                Ok(event) if !event.need_rescan() => Hint::Paths(event.paths),
                _ => Hint::Anything,
            });
        };
        // The default mask also reports our own reads, which would wake us for ever.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(handler, config).ok();
        Self { failed: watcher.is_none(), watcher, watched: BTreeMap::new() }
    }

    /// Watches exactly these folders, or the nearest existing ancestor of each. True when a watch is new, in which
    /// case the caller must look again: a change may have come just before it.
    pub fn set(&mut self, folders: impl IntoIterator<Item = PathBuf>) -> bool {
        let Some(watcher) = &mut self.watcher else { return false };
        let wanted: BTreeMap<PathBuf, u64> = folders.into_iter().filter_map(|path| nearest_folder(&path)).collect();
        self.watched.retain(|folder, inode| {
            let keep = wanted.get(folder) == Some(inode);
            if !keep {
                let _ = watcher.unwatch(folder);
            }
            keep
        });
        let mut added = false;
        self.failed = false;
        for (folder, inode) in wanted {
            if self.watched.contains_key(&folder) {
                continue;
            }
            if watcher.watch(&folder, RecursiveMode::NonRecursive).is_ok() {
                self.watched.insert(folder, inode);
                added = true;
            } else {
                self.failed = true;
            }
        }
        added
    }

    /// Whether the system refused a watch, most often because its limit is used up.
    pub fn has_failed(&self) -> bool {
        self.failed
    }

    pub fn poll_interval(&self) -> Option<Duration> {
        // FSEvents can miss appends to an open file, and WSL reports nothing from Windows' drives.
        let untrusted = !cfg!(target_os = "linux") || self.watched.keys().any(|folder| folder.starts_with("/mnt"));
        (self.failed || untrusted).then_some(Duration::from_secs(1))
    }
}

pub async fn sleep_or_never(span: Option<Duration>) {
    match span {
        Some(span) => tokio::time::sleep(span).await,
        None => std::future::pending().await,
    }
}

/// macOS starts a program with a limit of 256, of which FSEvents can have a twelfth: 21 folders for all watches.
fn allow_more_open_files() {
    /// macOS can refuse more, even where the hard limit is infinite.
    const MOST: u64 = 10_240;
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(MOST).min(MOST);
    if limit.current.is_some_and(|current| current < wanted) {
        // Should this fail, so may a watch, which `has_failed` reports.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

fn nearest_folder(path: &Path) -> Option<(PathBuf, u64)> {
    path.ancestors().find_map(|folder| {
        let metadata = folder.metadata().ok().filter(std::fs::Metadata::is_dir)?;
        Some((folder.to_owned(), metadata.ino()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_hints_takes_one_place_in_the_queue_and_none_is_lost() {
        let turnstile = Turnstile::default();
        let hint = |path: &str| Hint::Paths(vec![path.into()]);
        let flood = ["/first"].into_iter().chain(["/log"; 1_000]).chain(["/last"]);
        let mut queue: Vec<Hint> = flood.filter_map(|path| turnstile.admit(hint(path))).collect();
        assert_eq!(queue.len(), 1);

        let merged = turnstile.release(queue.remove(0));
        let concerns = |path: &str| merged.concerns(Path::new(path));
        assert_eq!(["/first", "/log", "/last", "/other"].map(concerns), [true, true, true, false]);
        assert!(turnstile.admit(hint("/next")).is_some());
    }
}
