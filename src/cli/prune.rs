//! `prune`: removes old log entries and saved files. It is the only thing that ever does.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Context;

use super::{failed, print};
use crate::api::log::Writer;
use crate::api::queue::QueueFile;
use crate::session::claude::walk::walk;
use crate::session::claude::{locate, registry};
use crate::sys::clock::{self, DAY, Millis};
use crate::sys::paths::{Paths, children};
use crate::sys::text::format;

#[derive(clap::Args)]
pub struct Args {
    /// Remove files that compactions saved, and the queues of ended sessions
    #[arg(long)]
    files: bool,
    /// Remove log entries
    #[arg(long)]
    log: bool,
    /// Keep what is younger than this
    #[arg(long, default_value_t = 30, value_name = "DAYS")]
    older_than: u32,
    /// Also remove files that a transcript still points to
    #[arg(long)]
    force: bool,
    /// Only say what would go. This is the default without --files or --log
    #[arg(long)]
    dry_run: bool,
}

pub fn run(paths: &Paths, args: &Args) -> anyhow::Result<()> {
    let (before, surveys) = (clock::now() - Millis::from(args.older_than) * DAY, !args.files && !args.log);
    let (dry, verb) = if surveys || args.dry_run { (true, "would remove") } else { (false, "removed") };
    let running: Vec<String> = registry::hosts(paths).into_iter().map(|host| host.session_id).collect();
    if args.files || surveys {
        let folders = children(&paths.saved())
            .flat_map(|session| children(&session))
            .filter(|folder| locate::modified(folder) <= before);
        for (folder, sessions) in pointers(paths, folders.collect()) {
            let named = Some(sessions.iter().cloned().collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty());
            let pointed =
                named.as_ref().map(|names| format!("; sessions that point to it: {names}")).unwrap_or_default();
            let kept = named.is_some() && !args.force;
            if !kept && !dry {
                std::fs::remove_dir_all(&folder)
                    .with_context(|| format!("cannot remove {}", folder.display()))
                    .map_err(failed)?;
                let _ = folder.parent().map(std::fs::remove_dir);
            }
            print(format!("{} {}{pointed}", if kept { "kept (--force removes it)" } else { verb }, folder.display()))?;
        }
    }
    if args.files || surveys {
        for file in children(&paths.queues()).filter(|file| locate::modified(file) <= before) {
            if running.iter().any(|id| QueueFile::path(paths, id) == file) {
                continue;
            }
            if !dry {
                std::fs::remove_file(&file)
                    .with_context(|| format!("cannot remove {}", file.display()))
                    .map_err(failed)?;
            }
            print(format!("{verb} {}", file.display()))?;
        }
    }
    if (args.log || surveys) && paths.log().exists() {
        let count = Writer::open(&paths.log()).and_then(|mut log| log.prune(before, &running, dry)).map_err(failed)?;
        print(format!("{verb} {count} log entr{}", if count == 1 { "y" } else { "ies" }))?;
    }
    if surveys {
        print(format!(
            "That is what is older than {}. Pass --files or --log to remove it.",
            format::count(args.older_than as usize, "day")
        ))?;
    }
    Ok(())
}

/// For each folder, the sessions whose transcripts name it. A resume or a fork may have copied the pointers.
fn pointers(paths: &Paths, folders: Vec<PathBuf>) -> BTreeMap<PathBuf, BTreeSet<String>> {
    // The session's id and the folder's number need no JSON escapes, as the path above them might.
    let names = folders.iter().map(|folder| folder.strip_prefix(paths.saved()).unwrap_or(folder).display().to_string());
    let finder = aho_corasick::AhoCorasick::new(names).ok().filter(|_| !folders.is_empty());
    let found = RefCell::new(vec![BTreeSet::new(); folders.len()]);
    for (finder, path) in finder.iter().flat_map(|finder| locate::transcripts(paths).map(move |path| (finder, path))) {
        let note = |line: &[u8]| {
            finder
                .find_iter(line)
                .for_each(|hit| _ = found.borrow_mut()[hit.pattern().as_usize()].insert(locate::id_of(&path)));
            false
        };
        let _ = walk(&path, note, |_| {});
    }
    folders.into_iter().zip(found.into_inner()).collect()
}
