//! Writes an undo or a redo to the person's files: all of it, or nothing.
//!
//! The checkpoint is stored first, with both versions of each file, and then each file is replaced in one step. If that
//! is cut short, whoever comes next puts back what was replaced. It touches no other file, no index and no ref.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::checkpoint::{Cause, Checkpoint, FileChange};
use super::store::{Stage, Store};
use super::version::{FileKind, Sighting, Version, real_path};
use crate::sys::clock::{self, Millis};
use crate::sys::text::fingerprint;

/// One file as it is now, and as it is to be.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub path: String,
    pub now: Sighting,
    pub then: Sighting,
}

pub struct Order<'a> {
    pub cause: Cause,
    /// What is taken back, for the model and the person.
    pub words: &'a str,
    pub undone: &'a [i64],
    pub replacements: &'a [Replacement],
    /// A folder that is left empty goes too, if it was made since then.
    pub session_began: Millis,
}

/// It is there from before the first file is written until after the last.
fn marker(folder: &Path) -> PathBuf {
    folder.join("applying")
}

pub fn is_unfinished(folder: &Path) -> bool {
    marker(folder).exists()
}

fn lock(folder: &Path) -> io::Result<File> {
    let lock = File::create(folder.join("lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// `folder` is that of the session's store.
pub fn apply(folder: &Path, order: &Order<'_>) -> anyhow::Result<()> {
    let _lock = lock(folder)?;
    let mut store = Store::create(folder)?;
    roll_back(folder, &mut store)?;
    let change = |it: &Replacement| FileChange::new(&it.path, it.now.version, it.then.version);
    let checkpoint = Checkpoint {
        time: clock::now(),
        cause: order.cause,
        words: Some(order.words.to_owned()),
        undone: order.undone.to_vec(),
        files: order.replacements.iter().map(change).collect(),
        ..Checkpoint::default()
    };
    let sides = order.replacements.iter().flat_map(|it| [&it.now, &it.then]);
    let contents: Vec<&[u8]> = sides.filter_map(|side| side.bytes.as_deref()).collect();
    File::create(marker(folder))?.sync_all()?;
    let applied = store.append(&checkpoint, &contents, Stage::Applying).and_then(|id| {
        write_all(order)?;
        store.set_stage(id, Stage::Untold)
    });
    roll_back(folder, &mut store).context("the files are half changed; run the command again to put them back")?;
    applied.context("nothing was changed")
}

fn write_all(order: &Order<'_>) -> anyhow::Result<()> {
    // Removals come first: a file may take the place of a folder, or the other way round.
    let (removals, writes): (Vec<_>, Vec<_>) = order.replacements.iter().partition(|it| it.then.version.is_none());
    for Replacement { path, now, then } in removals.into_iter().chain(writes) {
        ensure!(Sighting::take(path).version == now.version, "{path} has just changed");
        put(path, then.version, then.bytes.as_deref(), order.session_began)
            .with_context(|| format!("cannot write {path}"))?;
    }
    Ok(())
}

/// Puts back what an undo that was cut short had replaced. Returns whether there was one.
pub fn recover(folder: &Path) -> anyhow::Result<bool> {
    if !is_unfinished(folder) {
        return Ok(false);
    }
    let _lock = lock(folder)?;
    roll_back(folder, &mut Store::create(folder)?)
}

fn roll_back(folder: &Path, store: &mut Store) -> anyhow::Result<bool> {
    let unfinished = store.in_stage(Stage::Applying)?;
    for checkpoint in &unfinished {
        let (removals, writes): (Vec<_>, Vec<_>) = checkpoint.files.iter().partition(|it| it.before.is_none());
        for FileChange { path, before, after, .. } in removals.into_iter().chain(writes) {
            let _ = fs::remove_file(draft_of(Path::new(path)));
            // One that has been changed again since is the person's.
            if Sighting::take(path).version == *after {
                let bytes = before.map(|version| store.content(version.content)).transpose()?.flatten();
                put(path, *before, bytes.as_deref(), checkpoint.time)
                    .with_context(|| format!("cannot write {path}"))?;
            }
        }
        store.remove(checkpoint.id)?;
    }
    let _ = fs::remove_file(marker(folder));
    Ok(!unfinished.is_empty())
}

fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".claude-mods-undo-{:x}", fingerprint(path)))
}

fn put(path: &str, version: Option<Version>, bytes: Option<&[u8]>, folders_since: Millis) -> anyhow::Result<()> {
    let path = Path::new(path);
    let folder = path.parent().context("it is no file")?;
    ensure!(real_path(folder) == folder, "one of its folders has become a link");
    let Some(version) = version else {
        fs::remove_file(path)?;
        remove_new_folders(folder, folders_since);
        return Ok(());
    };
    let bytes = bytes.context("its contents were not kept")?;
    fs::create_dir_all(folder)?;
    let draft = draft_of(path);
    if version.kind == FileKind::Link {
        std::os::unix::fs::symlink(OsStr::from_bytes(bytes), &draft)?;
    } else {
        write_file(&draft, version, bytes)?;
    }
    // An empty folder may stand in its place.
    let _ = fs::remove_dir(path);
    Ok(fs::rename(&draft, path)?)
}

fn write_file(path: &Path, version: Version, bytes: &[u8]) -> io::Result<()> {
    let is_executable = version.kind == FileKind::Executable;
    let permissions = version.permissions.map(|known| match (is_executable, known & 0o100 != 0) {
        (true, false) => known | (known & 0o444) >> 2 | 0o100,
        (false, true) => known & !0o111,
        _ => known,
    });
    let usual = if is_executable { 0o777 } else { 0o666 };
    let mut file = File::options().write(true).create_new(true).mode(permissions.unwrap_or(usual)).open(path)?;
    if let Some(permissions) = permissions {
        file.set_permissions(fs::Permissions::from_mode(permissions))?;
    }
    file.write_all(bytes)?;
    file.sync_data()
}

fn remove_new_folders(innermost: &Path, since: Millis) {
    for folder in innermost.ancestors() {
        let born = folder.metadata().and_then(|facts| facts.created()).map(clock::from_system);
        if !born.is_ok_and(|born| born >= since - super::version::CLOCK_TICK) || fs::remove_dir(folder).is_err() {
            return;
        }
    }
}

/// The undos and redos that the model has not heard of.
pub fn untold(folder: &Path) -> anyhow::Result<Vec<Checkpoint>> {
    Store::open(folder)?.map_or(Ok(Vec::new()), |store| store.in_stage(Stage::Untold))
}

pub fn mark_told(folder: &Path, ids: &[i64]) -> anyhow::Result<()> {
    let store = Store::create(folder)?;
    ids.iter().try_for_each(|id| store.set_stage(*id, Stage::Done))
}
