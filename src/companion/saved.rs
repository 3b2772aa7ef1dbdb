//! The files that compactions save, in `saved/<session>/<time>/`. They are unmasked parts of a transcript, so they
//! last as long as a transcript points to them, and no longer.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::bridge::protocol::CallResult;
use crate::session::claude::walk::walk;
use crate::session::claude::{locate, registry};
use crate::session::target;
use crate::session::target::Found;
use crate::sys::clock::{self, DAY, Millis};
use crate::sys::paths::{Paths, children, write_atomically};
use crate::worktree::Store;
use crate::worktree::restore;

/// Claude Code's `cleanupPeriodDays`, unless the person has set it.
const USUAL_RETENTION: Millis = 30 * DAY;

/// Whose a session's saved files or checkpoints are. Several config folders of Claude Code can share our data folder.
#[derive(Serialize, Deserialize)]
pub struct Owner {
    config_folder: PathBuf,
    /// The last that was found to point to them.
    transcript: Option<PathBuf>,
}

impl Owner {
    fn file(session_folder: &Path) -> PathBuf {
        session_folder.join("owner.json")
    }

    fn of(session_folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(Self::file(session_folder)).ok()?).ok()
    }

    pub fn note(paths: &Paths, session_folder: &Path, transcript: Option<PathBuf>) -> io::Result<()> {
        let owner = Self { config_folder: paths.claude.first().cloned().unwrap_or_default(), transcript };
        write_atomically(&Self::file(session_folder), &serde_json::to_vec(&owner)?)
    }
}

/// Saves all of the files or none. They share a folder.
pub fn save(paths: &Paths, files: &[(PathBuf, String)]) -> CallResult {
    let folder = files.first().and_then(|(path, _)| path.parent()).unwrap_or(Path::new(""));
    let Err(error) = write_durably(paths, folder, files) else { return CallResult::Ok };
    for (path, _) in files {
        let _ = std::fs::remove_file(path);
    }
    CallResult::failed(format!("cannot save to {}: {error}", folder.display()))
}

fn write_durably(paths: &Paths, folder: &Path, files: &[(PathBuf, String)]) -> io::Result<()> {
    for (path, content) in files {
        write_atomically(path, content.as_bytes())?;
    }
    Owner::note(paths, folder.parent().unwrap_or(folder), None)?;
    std::fs::File::open(folder)?.sync_all()
}

/// One for each compaction of this session.
pub fn folders_in(session_folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    children(session_folder).filter(|path| path.is_dir())
}

/// Removes a compaction's folder, and its session's with the last.
pub fn remove(folder: &Path) -> io::Result<()> {
    std::fs::remove_dir_all(folder)?;
    match folder.parent() {
        Some(session) if folders_in(session).next().is_none() => std::fs::remove_dir_all(session),
        _ => Ok(()),
    }
}

/// Removes the files of the sessions whose transcripts have gone, unless another transcript points to them.
pub fn sweep(paths: &Paths) -> anyhow::Result<()> {
    // Many sessions can start at once. Not every file system can lock a folder.
    let Ok(lock) = std::fs::File::open(paths.saved()) else { return Ok(()) };
    let _ = lock.lock();
    let running: Vec<String> = registry::hosts(paths).into_iter().map(|host| host.session_id).collect();
    let mut orphans = Vec::new();
    for session in children(&paths.saved()).filter(|path| path.is_dir()) {
        let id = target::id_of(&session);
        let owner = Owner::of(&session);
        if running.contains(&id) || owner.as_ref().and_then(|it| it.transcript.as_ref()).is_some_and(|it| it.exists()) {
            continue;
        }
        if let Some(transcript) = Found::with_id(paths, &id).path {
            Owner::note(paths, &session, Some(transcript))?;
            continue;
        }
        let is_ours = match owner {
            Some(owner) => paths.claude.contains(&owner.config_folder),
            None => locate::modified(&session) < clock::now() - USUAL_RETENTION,
        };
        if is_ours {
            orphans.push(session);
        }
    }
    for (session, transcripts) in orphans.iter().zip(pointers(paths, &orphans)?) {
        match transcripts.into_iter().next() {
            Some(transcript) => Owner::note(paths, session, Some(transcript))?,
            None => std::fs::remove_dir_all(session).with_context(|| format!("cannot remove {}", session.display()))?,
        }
    }
    Ok(())
}

/// Removes the checkpoints of the sessions whose transcripts have gone, and puts back any undo that was cut short.
pub fn sweep_checkpoints(paths: &Paths) -> anyhow::Result<()> {
    let running: Vec<String> = registry::hosts(paths).into_iter().map(|host| host.session_id).collect();
    for folder in children(&paths.checkpoints()) {
        restore::recover(&folder)?;
        let id = target::id_of(&folder);
        let Some(owner) = Owner::of(&folder).filter(|owner| paths.claude.contains(&owner.config_folder)) else {
            continue;
        };
        if running.contains(&id) || owner.transcript.as_ref().is_some_and(|transcript| transcript.exists()) {
            continue;
        }
        // A session that has just begun may be in no registry yet.
        let is_new = !Store::file(&folder).exists() && locate::modified(&folder) > clock::now() - DAY;
        match Found::with_id(paths, &id).path {
            Some(transcript) => Owner::note(paths, &folder, Some(transcript))?,
            None if is_new => {}
            None => match std::fs::remove_dir_all(&folder) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            },
        }
    }
    Ok(())
}

/// For each folder, the transcripts that name it: a resume or a fork may have copied the pointers. One that cannot be
/// read could name any, so that is an error.
pub fn pointers(paths: &Paths, folders: &[PathBuf]) -> anyhow::Result<Vec<BTreeSet<PathBuf>>> {
    if folders.is_empty() {
        return Ok(Vec::new());
    }
    // The path above `saved` might need JSON escapes.
    let names =
        folders.iter().map(|folder| format!("/{}/", folder.strip_prefix(&paths.data).unwrap_or(folder).display()));
    let finder = aho_corasick::AhoCorasick::new(names)?;
    let found = RefCell::new(vec![BTreeSet::new(); folders.len()]);
    for transcript in all_transcripts(paths)? {
        let note = |line: &[u8]| {
            for hit in finder.find_iter(line) {
                found.borrow_mut()[hit.pattern().as_usize()].insert(transcript.clone());
            }
            false
        };
        unless_gone(walk(&transcript, note, |_| {}), &transcript)?;
    }
    Ok(found.into_inner())
}

fn all_transcripts(paths: &Paths) -> anyhow::Result<Vec<PathBuf>> {
    for folder in paths.projects().chain(locate::project_folders(paths).filter(|path| path.is_dir())) {
        unless_gone(std::fs::read_dir(&folder).map(drop), &folder)?;
    }
    Ok(locate::transcripts(paths).collect())
}

fn unless_gone(reading: io::Result<()>, path: &Path) -> anyhow::Result<()> {
    match reading {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(()),
        reading => reading.with_context(|| format!("cannot read {}, which may point to them", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn save_for(paths: &Paths, session: &str) -> PathBuf {
        let file = paths.saved().join(session).join("1/0001-Bash.txt");
        assert_eq!(save(paths, &[(file.clone(), "output".to_owned())]), CallResult::Ok);
        file
    }

    fn transcript(paths: &Paths, session: &str, text: &str) -> PathBuf {
        let path = paths.claude[0].join(format!("projects/shop/{session}.jsonl"));
        write_atomically(&path, format!("{text}\n").as_bytes()).unwrap();
        path
    }

    #[test]
    fn saved_files_go_with_the_last_transcript_that_points_to_them() {
        let folder = tempfile::tempdir().unwrap();
        let paths = Paths::all_in(folder.path());
        let elsewhere = Paths { claude: vec![folder.path().join("other")], ..paths.clone() };
        let files = [save_for(&paths, "own"), save_for(&paths, "forked"), save_for(&elsewhere, "foreign")];
        let transcripts =
            [transcript(&paths, "own", "{}"), transcript(&paths, "fork", &files[1].display().to_string())];
        let left = || sweep(&paths).map(|()| files.each_ref().map(|file| file.exists())).unwrap();
        assert_eq!(left(), [true, true, true]);
        std::fs::remove_file(&transcripts[0]).unwrap();
        assert_eq!(left(), [false, true, true]);
        std::fs::remove_file(&transcripts[1]).unwrap();
        assert_eq!(left(), [false, false, true]);
    }

    #[test]
    fn files_with_no_known_owner_stay_for_the_usual_retention() {
        let folder = tempfile::tempdir().unwrap();
        let paths = Paths::all_in(folder.path());
        let file = save_for(&paths, "old");
        let session = paths.saved().join("old");
        std::fs::remove_file(Owner::file(&session)).unwrap();
        sweep(&paths).unwrap();
        assert!(file.exists());
        std::fs::File::open(&session).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        sweep(&paths).unwrap();
        assert!(!file.exists());
    }

    #[test]
    fn nothing_goes_while_a_transcript_cannot_be_read() {
        let folder = tempfile::tempdir().unwrap();
        let paths = Paths::all_in(folder.path());
        let file = save_for(&paths, "gone");
        let unreadable = transcript(&paths, "other", "{}").with_file_name("unmounted.jsonl");
        std::os::unix::fs::symlink("/nowhere/at/all", unreadable).unwrap();
        assert!(sweep(&paths).unwrap_err().to_string().contains("unmounted.jsonl"));
        assert!(file.exists());
    }
}
