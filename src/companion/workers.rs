//! Blocking work, which the runner keeps off the event loop.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use super::bridge::protocol::{CallResult, Push, Ticket};
use super::input::{Input, Inputs};
use crate::rules::Check;
use crate::rules::worker::Worker;
use crate::sys::paths::write_atomically;

/// A thread of its own, so that a full pipe cannot stall the loop.
pub fn start_printer() -> std::sync::mpsc::Sender<Push> {
    let (sender, pushes) = std::sync::mpsc::channel::<Push>();
    std::thread::spawn(move || {
        for line in pushes.iter().filter_map(|push| serde_json::to_string(&push).ok()) {
            let _ = writeln!(std::io::stdout(), "{line}");
        }
    });
    sender
}

pub fn start_matcher(inputs: Inputs) -> std::sync::mpsc::Sender<(Ticket, Check)> {
    let (sender, checks) = std::sync::mpsc::channel::<(Ticket, Check)>();
    std::thread::spawn(move || {
        let mut worker = Worker::default();
        for (ticket, check) in checks {
            let outcome = check.run(&mut worker);
            let _ = inputs.send(Input::Checked(ticket, check, outcome));
        }
    });
    sender
}

/// Saves all of the files or none. They share a folder.
pub fn save(files: &[(PathBuf, String)]) -> CallResult {
    let folder = files.first().and_then(|(path, _)| path.parent()).unwrap_or(Path::new(""));
    let Err(error) = write_durably(folder, files) else { return CallResult::Ok };
    for (path, _) in files {
        let _ = std::fs::remove_file(path);
    }
    CallResult::failed(format!("cannot save to {}: {error}", folder.display()))
}

fn write_durably(folder: &Path, files: &[(PathBuf, String)]) -> std::io::Result<()> {
    for (path, content) in files {
        write_atomically(path, content.as_bytes())?;
    }
    std::fs::File::open(folder)?.sync_all()
}
