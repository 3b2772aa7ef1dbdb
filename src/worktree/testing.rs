//! A scratch repository with a tracker on it, in which real commands run.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{Call, Checkpoint, Claims, Command, Ending, Manner, Sighting, Store, Tracker};
use crate::sys::clock;
use crate::sys::paths::Paths;

pub const SESSION: &str = "s1";

pub struct Workshop {
    pub root: PathBuf,
    pub paths: Paths,
    pub tracker: Tracker,
    claims: Claims,
    calls: usize,
    _scratch: tempfile::TempDir,
}

impl Workshop {
    /// What `setup` leaves is committed.
    pub fn new(setup: &str) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let (paths, claims) = (Paths::all_in(&home.join("mods")), Claims::default());
        let tracker = Tracker::new(&paths, SESSION, u64::MAX, claims.clone());
        let shop = Self { root: home.join("shop"), paths, tracker, claims, calls: 0, _scratch: scratch };
        std::fs::create_dir(&shop.root).unwrap();
        shop.person(&format!("git init -qb main && {setup} && git add -A && git commit -q --allow-empty -m start"));
        shop
    }

    pub fn person(&self, line: &str) -> String {
        let mut shell = std::process::Command::new("/bin/sh");
        shell.args(["-ec", line]).current_dir(&self.root).env_clear().env("PATH", "/usr/bin:/bin");
        shell.env("HOME", self.root.parent().unwrap()).env("EMAIL", "pat@example.com");
        let output = shell.envs([("GIT_AUTHOR_NAME", "Pat"), ("GIT_COMMITTER_NAME", "Pat")]).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn call(&mut self, author: &str) -> Call {
        self.calls += 1;
        let agent_id = Some(author.to_owned()).filter(|author| author != "main");
        Call { id: format!("call-{}", self.calls), agent_id, began: clock::now() }
    }

    pub fn begin(&mut self, author: &str, line: &str) -> String {
        let call = self.call(author);
        let id = call.id.clone();
        self.tracker.begin_command(Command { call, cwd: self.root.clone(), line: line.to_owned() }, i64::MAX);
        id
    }

    pub fn end(&mut self, id: &str) {
        self.tracker.end_command(id, Ending::Finished { since: None }, clock::now());
    }

    pub fn shell(&mut self, author: &str, line: &str) -> String {
        let id = self.begin(author, line);
        self.person(line);
        self.end(&id);
        id
    }

    pub fn write(&mut self, author: &str, name: &str, content: impl AsRef<[u8]>) -> String {
        let (call, path) = (self.call(author), self.path(name));
        let id = call.id.clone();
        self.claims.stake(&id, &path);
        self.tracker.begin_edit(&call, &path);
        std::fs::write(&path, content).unwrap();
        self.tracker.end_edit(call, Some(Sighting::take(&path)), None, Manner { overwrites: true, only_moves: false });
        id
    }

    pub fn path(&self, name: &str) -> String {
        self.root.join(name).to_str().unwrap().to_owned()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn checkpoints(&self) -> Vec<Checkpoint> {
        Store::create(self.tracker.folder()).unwrap().after(0).unwrap()
    }

    /// Every file under a folder, with its mode. A `.git` within is left out.
    pub fn files_in(folder: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let mut walk = ignore::WalkBuilder::new(folder);
        let entries = walk
            .standard_filters(false)
            .filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git")
            .build()
            .flatten();
        let file = |entry: ignore::DirEntry| {
            let bytes = Sighting::take(entry.path().to_str()?).bytes?.to_vec();
            let mode = entry.path().symlink_metadata().ok()?.permissions().mode();
            Some((entry.path().strip_prefix(folder).ok()?.to_owned(), (mode, bytes)))
        };
        entries.filter_map(file).collect()
    }
}
