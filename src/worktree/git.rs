//! Asks git about a repository, and never changes it.
//!
//! A repository's config can name programs: filters, `fsmonitor`, hooks, a remote for missing objects. An agent can
//! write such a config, and we run outside its sandbox. So every command that looks at files runs in a git folder of our
//! own, which borrows the repository's objects and index and has only the settings in `HARMLESS`.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use tempfile::TempDir;

use super::version::{FileKind, LARGEST_FILE, Sighting};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::paths;
use crate::sys::paths::{Paths, create_private_dir, trusted_folders};
use crate::sys::text::excerpt;

/// For one command.
pub const DEADLINE: Duration = Duration::from_secs(3);
const LONGEST_OUTPUT: u64 = 256 << 20;
const PATHS_AT_ONCE: usize = 500;
const STATUS: [&str; 6] =
    ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];
/// They say how files are read and which are ignored, and name no program.
const HARMLESS: [&str; 13] = [
    "core.attributesfile",
    "core.autocrlf",
    "core.checkstat",
    "core.eol",
    "core.excludesfile",
    "core.filemode",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.sparsecheckout",
    "core.sparsecheckoutcone",
    "core.symlinks",
    "core.trustctime",
    "index.sparse",
];

#[derive(Debug, thiserror::Error)]
#[error("git took more than {} seconds", DEADLINE.as_secs())]
pub struct TooSlow;

pub struct Repository {
    pub root: PathBuf,
    /// This worktree's own, with its `HEAD` and its index.
    pub git_folder: PathBuf,
    pub common_folder: PathBuf,
    stand_in: TempDir,
    settings: HashMap<String, String>,
}

pub struct Status {
    /// Absent before the first commit.
    pub head: Option<String>,
    /// The paths that differ from it, tracked ones first. An inner repository ends in `/`.
    pub paths: Vec<String>,
    /// How many more there are whose names are not UTF-8.
    pub unnamed: usize,
}

/// As `Repository::can_reverse`, for a folder that is in none.
pub fn can_reverse_in(folder: &Path, patch: &[u8]) -> bool {
    run(command(folder).args(["apply", "--reverse", "--check"]), patch.to_vec()).is_ok()
}

impl Repository {
    pub fn open(root: &Path, paths: &Paths) -> anyhow::Result<Self> {
        let ask = |args: &[&str]| run(command(root).args(args), Vec::new());
        let places = String::from_utf8(ask(&["rev-parse", "--show-toplevel", "--git-dir", "--git-common-dir"])?)?;
        let [top, git_folder, common_folder] = places.lines().collect::<Vec<_>>()[..] else {
            bail!("git does not name the repository's folders");
        };
        ensure!(Path::new(top) == root, "the repository's working tree is elsewhere");
        let config = ask(&["config", "--null", "--list"])?;
        let pairs = fields(&config).map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
        Ok(Self {
            root: root.to_owned(),
            git_folder: root.join(git_folder),
            common_folder: root.join(common_folder),
            stand_in: scratch_folder(paths)?,
            settings: pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        })
    }

    pub fn absolute(&self, path: &str) -> String {
        self.root.join(path).to_string_lossy().into_owned()
    }

    /// A path from the root, for one that lies under it.
    pub fn relative<'a>(&self, path: &'a Path) -> Option<&'a str> {
        path.strip_prefix(&self.root).ok()?.to_str()
    }

    pub fn head(&self) -> anyhow::Result<Option<String>> {
        let output = run(command(&self.root).args(["rev-parse", "--revs-only", "HEAD", "--"]), Vec::new());
        match output {
            Ok(output) => Ok(String::from_utf8(output)?.lines().next().map(str::to_owned)),
            Err(error) if error.to_string().contains("bad revision") => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// `HEAD` seldom moves, so the files are compared with `likely_head` while git is asked where it is.
    pub fn status(&self, likely_head: Option<&str>) -> anyhow::Result<Status> {
        let Some(likely) = likely_head else { return self.status_against(self.head()?) };
        let (head, status) = std::thread::scope(|scope| {
            let head = scope.spawn(|| self.head());
            let status = self.status_against(Some(likely.to_owned()));
            (head.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), status)
        });
        let head = head?;
        if head.as_deref() == likely_head { status } else { self.status_against(head) }
    }

    fn status_against(&self, head: Option<String>) -> anyhow::Result<Status> {
        self.lay_stand_in(head.as_deref())?;
        let output = self.ask(&STATUS, Vec::new())?;
        let paths: Vec<String> = fields(&output).filter_map(|entry| entry.get(3..)).map(str::to_owned).collect();
        let unnamed = memchr::memchr_iter(0, &output).count() - paths.len();
        Ok(Status { head, paths, unnamed })
    }

    /// Those of these paths that differ from `HEAD`, each with whether git does not know it yet. Ignored ones do not.
    pub fn uncommitted(&self, paths: &[&str]) -> anyhow::Result<HashMap<String, bool>> {
        self.lay_stand_in(self.head()?.as_deref())?;
        let mut found = HashMap::new();
        for some in paths.chunks(PATHS_AT_ONCE) {
            let output = self.ask(&[&STATUS[..], &["--"], some].concat(), Vec::new())?;
            found.extend(
                fields(&output).filter_map(|entry| Some((entry.get(3..)?.to_owned(), entry.starts_with("??")))),
            );
        }
        Ok(found)
    }

    /// The paths that the commits since a time have changed.
    pub fn committed_since(&self, time: Millis) -> anyhow::Result<HashSet<String>> {
        let Some(head) = self.head()? else { return Ok(HashSet::new()) };
        self.lay_stand_in(Some(&head))?;
        let since = format!("--since=@{} +0000", time / SECOND);
        let output = self.ask(&["log", &since, "--name-only", "--no-renames", "--format=", "-z", &head], Vec::new())?;
        Ok(fields(&output).map(str::to_owned).collect())
    }

    /// The commit that a branch is at.
    pub fn tip_of(&self, branch: &str) -> Option<String> {
        let name = format!("refs/heads/{branch}");
        let output = run(command(&self.root).args(["rev-parse", "--verify", "--quiet", &name]), Vec::new());
        Some(String::from_utf8(output.ok()?).ok()?.trim().to_owned())
    }

    /// The address of a remote that has `commit` at the tip of a branch, as the config spells it.
    pub fn remote_with(&self, commit: &str) -> Option<&str> {
        let args = ["for-each-ref", "--format=%(refname:lstrip=2)", "--points-at", commit, "refs/remotes"];
        let names = String::from_utf8(run(command(&self.root).args(args), Vec::new()).ok()?).ok()?;
        let address = |name: &str| self.settings.get(&format!("remote.{}.url", name.split_once('/')?.0));
        names.lines().find_map(address).map(String::as_str)
    }

    /// Whether `HEAD` has this commit and all before it, or copies of them.
    pub fn has_merged(&self, commit: &str) -> anyhow::Result<bool> {
        let head = self.head()?.context("it has no commit")?;
        self.lay_stand_in(Some(&head))?;
        let range = format!("{head}...{commit}");
        Ok(self.ask(&["rev-list", "--cherry-pick", "--right-only", "--max-count=1", &range], Vec::new())?.is_empty())
    }

    /// The paths that differ between two commits. Without the first, all that the second has.
    pub fn paths_between(&self, old: Option<&str>, new: &str) -> anyhow::Result<Vec<String>> {
        let output = match old {
            Some(old) => self.ask(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new], Vec::new())?,
            None => self.ask(&["ls-tree", "-r", "-z", "--name-only", new], Vec::new())?,
        };
        Ok(fields(&output).map(str::to_owned).collect())
    }

    /// These files as a checkout of the commit would give them. What is read is taken off `room`.
    pub fn files_at(&self, commit: &str, paths: &[&str], room: &mut u64) -> anyhow::Result<HashMap<String, Sighting>> {
        let mut files = HashMap::new();
        let mut wanted = Vec::new();
        if !self.stand_in.path().join("HEAD").exists() {
            self.lay_stand_in(Some(commit))?;
        }
        for some in paths.chunks(PATHS_AT_ONCE) {
            let listed = self.ask(&[&["ls-tree", "-z", "--long", commit, "--"], some].concat(), Vec::new())?;
            for blob in fields(&listed).filter_map(Blob::of_entry) {
                files.insert(blob.path.clone(), Sighting::of_unknown(blob.kind, &blob.id));
                if blob.size <= LARGEST_FILE.min(*room) {
                    *room -= blob.size;
                    wanted.push(blob);
                }
            }
        }
        // What a filter such as LFS puts in the working tree is not what git has.
        let filtered = self.filtered(&wanted)?;
        wanted.retain(|blob| !filtered.contains(&blob.path));
        for (blob, bytes) in wanted.iter().zip(self.contents(&wanted)?) {
            files.insert(blob.path.clone(), Sighting::of_bytes(blob.kind, bytes.into()));
        }
        Ok(files)
    }

    fn filtered(&self, blobs: &[Blob]) -> anyhow::Result<HashSet<String>> {
        if blobs.is_empty() || !self.settings.keys().any(|key| key.starts_with("filter.")) {
            return Ok(Default::default());
        }
        let input: String = blobs.iter().map(|blob| format!("{}\0", blob.path)).collect();
        let output = self.ask(&["check-attr", "-z", "--stdin", "filter"], input.into())?;
        let answers: Vec<&str> = fields(&output).collect();
        let filtered = answers.chunks_exact(3).filter(|answer| !["unspecified", "unset"].contains(&answer[2]));
        Ok(filtered.map(|answer| answer[0].to_owned()).collect())
    }

    fn contents(&self, blobs: &[Blob]) -> anyhow::Result<Vec<Vec<u8>>> {
        if blobs.is_empty() {
            return Ok(Vec::new());
        }
        // The size that git would print is the one before it converts line ends, so a mark parts the files.
        let mark = uuid::Uuid::new_v4().simple().to_string();
        let input: String =
            blobs.iter().map(|blob| format!("{} {}\n", blob.id, blob.path.replace('\n', "?"))).collect();
        let output = self.ask(&["cat-file", "--filters", &format!("--batch={mark}")], input.into())?;
        let starts: Vec<usize> = memchr::memmem::find_iter(&output, &mark).chain([output.len()]).collect();
        ensure!(starts.len() == blobs.len() + 1, "git lacks the contents of some files");
        let content = |pair: &[usize]| output.get(pair[0] + mark.len() + 1..pair[1] - 1).unwrap_or_default().to_vec();
        Ok(starts.windows(2).map(content).collect())
    }

    /// How long a file was when git last looked at it, if what is staged is what the commit has.
    pub fn lengths_in_index(&self, commit: &str, paths: &[&str]) -> anyhow::Result<HashMap<String, usize>> {
        let mut lengths = HashMap::new();
        for some in paths.chunks(PATHS_AT_ONCE) {
            let staged =
                self.ask(&[&["diff-index", "--cached", "-z", "--name-only", commit, "--"], some].concat(), vec![])?;
            let staged: Vec<&str> = fields(&staged).collect();
            let listed = self.ask(&[&["ls-files", "-z", "--debug", "--"], some].concat(), Vec::new())?;
            // Each path is followed by five lines, of which the last begins with the size.
            let mut path = "";
            for field in fields(&listed) {
                let Some((_, rest)) = field.split_once("\n  size: ") else {
                    path = field;
                    continue;
                };
                let length = rest.split_whitespace().next().and_then(|length| length.parse().ok());
                lengths.extend(length.filter(|_| !staged.contains(&path)).map(|length| (path.to_owned(), length)));
                path = rest.split_once('\n').map_or("", |(_, next)| next);
            }
        }
        Ok(lengths)
    }

    /// Whether `git apply -R` would take this patch.
    pub fn can_reverse(&self, patch: &[u8]) -> bool {
        self.lay_stand_in(None).and_then(|()| self.ask(&["apply", "--reverse", "--check"], patch.to_vec())).is_ok()
    }

    /// The submodules' folders.
    pub fn submodules(&self) -> Vec<PathBuf> {
        let listed = Sighting::take(&self.absolute(".gitmodules")).bytes.unwrap_or_default();
        let folder = |line: &str| {
            let (key, value) = line.split_once('=')?;
            let path = value.trim().trim_matches('"');
            let is_inside = !path.starts_with('/') && !path.contains("..");
            (key.trim() == "path" && is_inside).then(|| self.root.join(path))
        };
        String::from_utf8_lossy(&listed).lines().filter_map(folder).collect()
    }

    /// False where every file looks executable, as on a Windows drive.
    pub fn trusts_modes(&self) -> bool {
        self.settings.get("core.filemode").is_none_or(|value| value != "false")
    }

    fn lay_stand_in(&self, head: Option<&str>) -> anyhow::Result<()> {
        let folder = self.stand_in.path();
        if !folder.join("config").exists() {
            create_private_dir(&folder.join("refs"))?;
            for borrowed in ["info", "shallow"] {
                let _ = std::os::unix::fs::symlink(self.common_folder.join(borrowed), folder.join(borrowed));
            }
            let is_sha256 = self.settings.get("extensions.objectformat").is_some_and(|format| format == "sha256");
            let format = if is_sha256 { "1\n[extensions]\nobjectformat = sha256" } else { "0" };
            std::fs::write(folder.join("config"), format!("[core]\nrepositoryformatversion = {format}\n"))?;
        }
        if self.git_folder.join("index").exists() && self.settings.contains_key("core.splitindex") {
            for shared in paths::children(&self.git_folder) {
                if let Some(name) =
                    shared.file_name().filter(|name| name.as_encoded_bytes().starts_with(b"sharedindex."))
                {
                    let _ = std::fs::copy(&shared, folder.join(name));
                }
            }
        }
        let wanted = format!("{}\n", head.unwrap_or("ref: refs/heads/unborn"));
        if !std::fs::read_to_string(folder.join("HEAD")).is_ok_and(|laid| laid == wanted) {
            std::fs::write(folder.join("HEAD"), wanted)?;
        }
        Ok(())
    }

    fn ask(&self, args: &[&str], input: Vec<u8>) -> anyhow::Result<Vec<u8>> {
        let mut git = command(&self.root);
        git.env("GIT_DIR", self.stand_in.path())
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_INDEX_FILE", self.git_folder.join("index"))
            .env("GIT_OBJECT_DIRECTORY", self.common_folder.join("objects"))
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_LITERAL_PATHSPECS", "1")]);
        for key in HARMLESS {
            if let Some(value) = self.settings.get(key) {
                git.arg("-c").arg(format!("{key}={value}"));
            }
        }
        run(git.args(args), input)
    }
}

/// It is named after this process, so that one which a crash leaves is cleared.
fn scratch_folder(paths: &Paths) -> std::io::Result<TempDir> {
    let own = paths.scratch();
    let all = own.parent().unwrap_or(&own);
    create_private_dir(all)?;
    TempDir::with_prefix_in(format!("{}-git", std::process::id()), all)
}

struct Blob {
    kind: FileKind,
    id: String,
    size: u64,
    path: String,
}

impl Blob {
    fn of_entry(entry: &str) -> Option<Self> {
        let (facts, path) = entry.split_once('\t')?;
        let [mode, "blob", id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else { return None };
        let kind = match mode {
            "120000" => FileKind::Link,
            "100755" => FileKind::Executable,
            _ => FileKind::Plain,
        };
        Some(Self { kind, id: id.to_owned(), size: size.parse().unwrap_or(u64::MAX), path: path.to_owned() })
    }
}

fn fields(output: &[u8]) -> impl Iterator<Item = &str> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty()).filter_map(|field| str::from_utf8(field).ok())
}

fn command(root: &Path) -> Command {
    let trusted = trusted_folders(root);
    let mut git = Command::new("git");
    git.env_clear().current_dir(root).env("PATH", std::env::join_paths(trusted).unwrap_or(OsString::new()));
    for name in ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "DEVELOPER_DIR"] {
        git.envs(std::env::var_os(name).map(|value| (name, value)));
    }
    git.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", ""), ("LC_ALL", "C")]);
    git
}

fn run(git: &mut Command, input: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let spawned = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.context("git cannot be started")?;
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        bail!("git has no pipes");
    };
    let complaints = std::thread::spawn(move || std::io::read_to_string(&mut stderr).unwrap_or_default());
    std::thread::spawn(move || stdin.write_all(&input));
    let (done, output) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = stdout.take(LONGEST_OUTPUT).read_to_end(&mut bytes);
        let _ = done.send(read.map(|_| bytes));
    });
    let Ok(output) = output.recv_timeout(DEADLINE) else {
        let _ = child.kill();
        // On a file system that hangs, so would the wait.
        std::thread::spawn(move || child.wait());
        bail!(TooSlow);
    };
    let has_succeeded = child.wait()?.success();
    ensure!(has_succeeded, "git failed: {}", excerpt(&complaints.join().unwrap_or_default(), 200));
    Ok(output?)
}
