//! `prune`: removes old log entries, saved files, and what ended sessions left unsent.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{failed, print};
use crate::api::log::Writer;
use crate::api::store::Store;
use crate::companion::saved;
use crate::session::claude::{locate, registry};
use crate::session::target;
use crate::sys::clock::{self, DAY, Millis};
use crate::sys::paths::{Paths, children};
use crate::sys::text::format;
use crate::worktree::restore;

#[derive(clap::Args)]
pub struct Args {
    /// Remove files that compactions saved, and the queues, comments and checkpoints of ended sessions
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
    let is_survey = !args.files && !args.log;
    let pruning = Pruning {
        paths,
        before: clock::now() - Millis::from(args.older_than) * DAY,
        is_dry: is_survey || args.dry_run,
        running: registry::hosts(paths).into_iter().map(|host| host.session_id).collect(),
    };
    if args.files || is_survey {
        pruning.saved_files(args.force)?;
        pruning.state_of_ended_sessions()?;
        pruning.checkpoints()?;
    }
    if (args.log || is_survey) && paths.log().exists() {
        pruning.log()?;
    }
    if is_survey {
        let age = format::count(args.older_than as usize, "day");
        print(format!("That is what is older than {age}. Pass --files or --log to remove it."))?;
    }
    Ok(())
}

struct Pruning<'a> {
    paths: &'a Paths,
    before: Millis,
    is_dry: bool,
    /// The ids of the sessions that run.
    running: Vec<String>,
}

impl Pruning<'_> {
    fn verb(&self) -> &'static str {
        if self.is_dry { "would remove" } else { "removed" }
    }

    fn is_old(&self, path: &Path) -> bool {
        locate::modified(path) <= self.before
    }

    fn saved_files(&self, force: bool) -> anyhow::Result<()> {
        let folders = children(&self.paths.saved()).flat_map(|session| saved::folders_in(&session));
        let folders: Vec<PathBuf> = folders.filter(|folder| self.is_old(folder)).collect();
        let pointers = match saved::pointers(self.paths, &folders) {
            Ok(pointers) => pointers,
            Err(_) if force => vec![Default::default(); folders.len()],
            Err(error) => return Err(failed(format!("no saved files are removed without --force: {error:#}"))),
        };
        for (folder, transcripts) in folders.iter().zip(pointers) {
            let names = Vec::from_iter(transcripts.iter().map(|path| target::id_of(path))).join(", ");
            let pointed =
                if names.is_empty() { String::new() } else { format!("; sessions that point to it: {names}") };
            if !names.is_empty() && !force {
                print(format!("kept (--force removes it) {}{pointed}", folder.display()))?;
                continue;
            }
            if !self.is_dry {
                saved::remove(folder).with_context(|| format!("cannot remove {}", folder.display())).map_err(failed)?;
            }
            print(format!("{} {}{pointed}", self.verb(), folder.display()))?;
        }
        Ok(())
    }

    fn state_of_ended_sessions(&self) -> anyhow::Result<()> {
        for (kind, session_id) in
            Store::of(self.paths).prune(self.before, &self.running, self.is_dry).map_err(failed)?
        {
            print(format!("{} the `{kind}` records of session {session_id}", self.verb()))?;
        }
        Ok(())
    }

    fn checkpoints(&self) -> anyhow::Result<()> {
        for folder in children(&self.paths.checkpoints()).filter(|folder| self.is_old(folder)) {
            let session_id = target::id_of(&folder);
            if self.running.contains(&session_id) {
                continue;
            }
            if !self.is_dry {
                restore::recover(&folder).map_err(failed)?;
                std::fs::remove_dir_all(&folder)
                    .with_context(|| format!("cannot remove {}", folder.display()))
                    .map_err(failed)?;
            }
            print(format!("{} the checkpoints of session {session_id}", self.verb()))?;
        }
        Ok(())
    }

    fn log(&self) -> anyhow::Result<()> {
        let mut log = Writer::open(&self.paths.log()).map_err(failed)?;
        let count = log.prune(self.before, &self.running, self.is_dry).map_err(failed)?;
        print(format!("{} {count} log entr{}", self.verb(), if count == 1 { "y" } else { "ies" }))?;
        Ok(())
    }
}
