//! Commits chosen files through the person's own `git commit`, in their terminal, with their editor, hooks and signing.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

use super::version::{Sighting, Version};
use crate::sys::text;

/// A hook can leave a process behind that keeps the pipe open.
const LAST_WORDS: Duration = Duration::from_millis(200);

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub root: PathBuf,
    pub git_folder: PathBuf,
    pub files: Vec<File>,
    /// What the editor opens with.
    pub message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct File {
    /// From the root.
    pub path: String,
    /// As it was accepted.
    pub version: Option<Version>,
    pub is_untracked: bool,
}

pub enum Outcome {
    Committed,
    /// With what git and the hooks said, and the message as the person left it.
    Refused {
        output: String,
        message: Option<String>,
    },
}

/// The rest of the index stays as it is, and after a refusal all of it does.
pub fn run(order: &Order) -> anyhow::Result<Outcome> {
    for file in &order.files {
        let now = Sighting::take(&order.root.join(&file.path).to_string_lossy());
        ensure!(now.version == file.version, "nothing was committed: {} has changed since you reviewed it", file.path);
    }
    let untracked: Vec<&File> = order.files.iter().filter(|file| file.is_untracked).collect();
    let began = SystemTime::now() - Duration::from_millis(50);
    // `--only` takes no file that the index has never heard of.
    on_files(&order.root, &["add", "--intent-to-add"], &untracked)?;
    let ended = commit(order);
    if let Ok(None) = ended {
        return Ok(Outcome::Committed);
    }
    on_files(&order.root, &["rm", "--cached", "--quiet", "--force"], &untracked)?;
    Ok(Outcome::Refused { output: ended?.unwrap_or_default(), message: edited_message(&order.git_folder, began) })
}

/// What was said, if it failed. Hooks write to git's stderr, which the person sees as it comes.
fn commit(order: &Order) -> anyhow::Result<Option<String>> {
    let list = list_of(&order.files.iter().collect::<Vec<_>>())?;
    let mut message = NamedTempFile::new()?;
    message.write_all(order.message.as_bytes())?;
    let mut git = git(&order.root, &["commit", "--only", "--edit"], &list);
    let mut child = git.arg("--file").arg(message.path()).stderr(Stdio::piped()).spawn().context("cannot start git")?;
    let mut complaints = child.stderr.take().context("git has no pipe")?;
    let (sender, pieces) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(count @ 1..) = complaints.read(&mut buffer)
            && sender.send(buffer[..count].to_vec()).is_ok()
        {
            let _ = std::io::stderr().write_all(&buffer[..count]);
        }
    });
    if child.wait()?.success() {
        return Ok(None);
    }
    let output: Vec<u8> = std::iter::from_fn(|| pieces.recv_timeout(LAST_WORDS).ok()).take(10_000).flatten().collect();
    Ok(Some(text::clean(&String::from_utf8_lossy(&output)).trim().to_owned()))
}

fn on_files(root: &Path, args: &[&str], files: &[&File]) -> anyhow::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let list = list_of(files)?;
    let output = git(root, args, &list).output().context("cannot start git")?;
    ensure!(output.status.success(), "git {} failed: {}", args[0], String::from_utf8_lossy(&output.stderr));
    Ok(())
}

fn git(root: &Path, args: &[&str], list: &NamedTempFile) -> Command {
    let mut git = Command::new("git");
    git.current_dir(root).args(args).args(["--pathspec-file-nul", "--pathspec-from-file"]).arg(list.path());
    git
}

fn list_of(files: &[&File]) -> anyhow::Result<NamedTempFile> {
    let mut list = NamedTempFile::new()?;
    list.write_all(files.iter().map(|file| format!(":(literal){}\0", file.path)).collect::<String>().as_bytes())?;
    Ok(list)
}

/// `None` where the editor was never opened.
fn edited_message(git_folder: &Path, began: SystemTime) -> Option<String> {
    let file = git_folder.join("COMMIT_EDITMSG");
    file.metadata().and_then(|facts| facts.modified()).ok().filter(|time| *time >= began)?;
    let text = String::from_utf8_lossy(&std::fs::read(file).ok()?).into_owned();
    // `commit.verbose` puts the diff under a line with scissors.
    let own = text.lines().take_while(|line| !line.contains("-- >8 --")).filter(|line| !line.starts_with('#'));
    Some(own.collect::<Vec<_>>().join("\n").trim().to_owned()).filter(|message| !message.is_empty())
}
