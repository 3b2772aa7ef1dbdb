//! Moves into the store what version 0.2 kept in files: `queues/<session>.json`, `seen/<session>.json` and
//! `comments/<session>/<id>.json`. Their JSON is the records' own, and is copied byte for byte.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::anyhow;
use rusqlite::{Connection, params};

use crate::sys::clock::Millis;
use crate::sys::paths::children;

pub struct File {
    path: PathBuf,
    kind: &'static str,
    session_id: String,
    key: String,
}

pub fn files(data_folder: &Path) -> Vec<File> {
    let in_folder = |folder: &Path| children(folder).filter(|path| path.extension().is_some_and(|it| it == "json"));
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut files = Vec::new();
    for (folder, kind) in [("queues", "queue"), ("seen", "seen")] {
        for path in in_folder(&data_folder.join(folder)) {
            files.push(File { kind, session_id: stem(&path), key: String::new(), path });
        }
    }
    for session in children(&data_folder.join("comments")) {
        for path in in_folder(&session) {
            files.push(File { kind: "comment", session_id: stem(&session), key: stem(&path), path });
        }
    }
    files
}

/// Each file is copied once. One that outlives its copy, by a crash or a race, must not undo a later change.
pub fn copy(files: &[File], connection: &Connection) -> anyhow::Result<()> {
    for File { path, kind, session_id, key } in files {
        let (modified, value) = match read(path) {
            Ok(content) => content,
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            Err(error) => return Err(anyhow!("{} cannot be moved into it: {error}", path.display())),
        };
        let name = format!("{kind}/{session_id}/{key}");
        let is_new = connection.execute("INSERT OR IGNORE INTO imported VALUES (?, ?)", params![name, modified])? > 0;
        if is_new {
            let values = params![kind, session_id, key, value, modified];
            connection.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", values)?;
        }
    }
    Ok(())
}

fn read(path: &Path) -> std::io::Result<(Millis, Vec<u8>)> {
    let modified = path.metadata()?.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Ok((modified.as_millis() as Millis, std::fs::read(path)?))
}

/// With the folders that it leaves empty.
pub fn remove(files: &[File]) {
    for file in files {
        let _ = std::fs::remove_file(&file.path);
        let depth = if file.kind == "comment" { 2 } else { 1 };
        for folder in file.path.ancestors().skip(1).take(depth) {
            let _ = std::fs::remove_dir(folder);
        }
    }
}
