//! Keeps comments on lines. Each has a file of its own, so that two panels never overwrite each other's.

use std::io;
use std::path::PathBuf;

use crate::panel::state::comments::Comment;
use crate::sys::paths::{self, Paths};

fn folder_of(paths: &Paths, session_id: &str) -> PathBuf {
    paths.comments().join(session_id.replace(['/', '.'], "_"))
}

fn file_of(paths: &Paths, comment: &Comment) -> PathBuf {
    folder_of(paths, &comment.session_id).join(format!("{:016x}.json", comment.id))
}

#[derive(Default)]
pub struct Stored {
    pub comments: Vec<Comment>,
    /// About a file that could not be read. It is left where it is.
    pub trouble: Option<String>,
}

pub fn load(paths: &Paths, session_id: &str) -> Stored {
    let mut stored = Stored::default();
    let files = paths::children(&folder_of(paths, session_id));
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "json")) {
        match std::fs::read(&file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Ok(comment) => stored.comments.push(comment),
            Err(error) => stored.trouble = Some(format!("cannot read the comment in {}: {error}", file.display())),
        }
    }
    stored
}

pub fn save(paths: &Paths, comment: &Comment) -> io::Result<()> {
    paths::write_atomically(&file_of(paths, comment), &serde_json::to_vec(comment)?)
}

pub fn remove(paths: &Paths, comment: &Comment) -> io::Result<()> {
    match std::fs::remove_file(file_of(paths, comment)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
