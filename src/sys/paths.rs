//! Where our files and Claude Code's files are, and how private folders are made.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use etcetera::BaseStrategy;

const NAME: &str = "claude-mods";

#[derive(Clone, Debug)]
pub struct Paths {
    /// Holds `config.toml` and `themes/`.
    pub config: PathBuf,
    /// Holds the decision log and the plugin.
    pub data: PathBuf,
    /// Holds what can be made anew.
    pub cache: PathBuf,
    /// The preferred folder for control sockets, if the environment names one.
    pub runtime: Option<PathBuf>,
    /// Claude Code's folders. The first is the one in use; a second is an old install's.
    pub claude: Vec<PathBuf>,
    /// `CLAUDE_MODS_HOME`, where it is set.
    pub mods_home: Option<PathBuf>,
    pub home: PathBuf,
}

impl Paths {
    /// `installed_home` stands in for an unset `CLAUDE_MODS_HOME`: Claude Code may be started without it.
    pub fn from_env(installed_home: Option<PathBuf>) -> anyhow::Result<Self> {
        let xdg = etcetera::base_strategy::Xdg::new().context("cannot find the home folder; set HOME")?;
        let home = xdg.home_dir().to_owned();
        let claude = match env_path("CLAUDE_CONFIG_DIR") {
            Some(folder) => vec![folder],
            None => {
                let old = Some(home.join(".config/claude")).filter(|old| old.join("projects").is_dir());
                [home.join(".claude")].into_iter().chain(old).collect()
            }
        };
        Ok(match env_path("CLAUDE_MODS_HOME").or(installed_home) {
            Some(folder) => Self { claude, home, ..Self::all_in(&folder) },
            None => Self {
                config: xdg.config_dir().join(NAME),
                data: xdg.data_dir().join(NAME),
                cache: xdg.cache_dir().join(NAME),
                runtime: xdg.runtime_dir().map(|folder| folder.join(NAME)),
                claude,
                mods_home: None,
                home,
            },
        })
    }

    /// Everything under one folder, Claude Code's files too.
    pub fn all_in(folder: &Path) -> Self {
        Self {
            config: folder.to_owned(),
            data: folder.to_owned(),
            cache: folder.join("cache"),
            runtime: Some(folder.join("run")),
            claude: vec![folder.join("claude")],
            mods_home: Some(folder.to_owned()),
            home: folder.to_owned(),
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn themes(&self) -> PathBuf {
        self.config.join("themes")
    }

    pub fn log(&self) -> PathBuf {
        self.data.join("decisions.db")
    }

    /// What compactions moved out of conversations.
    pub fn saved(&self) -> PathBuf {
        self.data.join("saved")
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("state.db")
    }

    /// Holds a folder for each session.
    pub fn checkpoints(&self) -> PathBuf {
        self.data.join("checkpoints")
    }

    /// For this process alone. It is not under `/tmp`, where a sandboxed agent can write.
    pub fn scratch(&self) -> PathBuf {
        self.cache.join("scratch").join(std::process::id().to_string())
    }

    pub fn projects(&self) -> impl Iterator<Item = PathBuf> + '_ {
        self.claude.iter().map(|folder| folder.join("projects"))
    }

    pub fn registries(&self) -> impl Iterator<Item = PathBuf> + '_ {
        self.claude.iter().map(|folder| folder.join("sessions"))
    }
}

fn env_path(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty())?;
    std::path::absolute(value).ok()
}

/// The project that a folder belongs to: itself, unless it lies in a worktree that Claude Code made.
pub fn project_root(folder: &Path) -> &Path {
    let is_worktrees = |place: &&Path| place.ends_with(".claude/worktrees");
    let worktrees = folder.ancestors().skip(1).filter(is_worktrees).last();
    worktrees.and_then(|place| place.parent()?.parent()).unwrap_or(folder)
}

/// What a path in a worktree that Claude Code made stands for in the project. Any other path stands for itself.
pub fn outside_worktrees(path: &Path) -> PathBuf {
    let is_worktree = |folder: &&Path| folder.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees"));
    match path.ancestors().find(is_worktree).and_then(|worktree| path.strip_prefix(worktree).ok()) {
        Some(inside) => project_root(path).join(inside),
        None => path.to_owned(),
    }
}

/// As `project_root`, for a folder that a transcript names, which may be one of Windows.
pub fn project_folder(cwd: &str) -> &str {
    if let Some((root, _)) = cwd.split_once(r"\.claude\worktrees\") {
        return root;
    }
    project_root(Path::new(cwd)).to_str().unwrap_or(cwd)
}

/// What a folder's project is called.
pub fn project_name(cwd: &str) -> Option<&str> {
    project_folder(cwd).rsplit(['/', '\\']).find(|part| !part.is_empty())
}

/// The paths in a folder. One that is missing or unreadable is as good as empty to every caller.
pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn create_private_dir(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn create_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)
}

/// An empty, private file, which SQLite would make readable by all. It gets its name only once it is closed, since
/// closing a file drops the locks that other threads hold on it.
pub fn create_database(path: &Path) -> io::Result<()> {
    let closed = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?.into_temp_path();
    Ok(closed.persist_noclobber(path)?)
}

/// Replaces a file so that a reader, or a crash, finds either the old content or the new.
pub fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        create_private_dir(folder)?;
    }
    let draft = path.with_extension(format!("{}.tmp", uuid::Uuid::new_v4().simple()));
    let written = create_private_file(&draft).and_then(|mut file| {
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&draft, path)
    });
    if written.is_err() {
        let _ = fs::remove_file(&draft);
    }
    written
}

/// One spelling for each file, without a look at the disk. One of Windows gets forward slashes and a capital drive.
pub fn absolute(path: &str, cwd: Option<&str>) -> String {
    let cwd = cwd.unwrap_or_default();
    let has_drive = |path: &str| matches!(path.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', b'\\' | b'/', ..]);
    let mut joined = if has_drive(path) { path.into() } else { Path::new(cwd).join(path) };
    if let Some(text) = joined.to_str().filter(|text| has_drive(text)) {
        joined = (text[..1].to_uppercase() + &text[1..].replace('\\', "/")).into();
    }
    let mut whole = PathBuf::new();
    for part in joined.components() {
        let goes_up = part == std::path::Component::ParentDir && whole.parent().is_some();
        if goes_up {
            whole.pop();
        } else {
            whole.push(part);
        }
    }
    whole.to_string_lossy().into_owned()
}

/// A path that `absolute` gave, from a folder that it lies in.
pub fn within<'a>(path: &'a str, folder: Option<&str>) -> Option<&'a str> {
    path.strip_prefix(absolute(folder?, None).trim_end_matches('/'))?.strip_prefix('/')
}

/// The PATH without the folders of the project around `folder`, in which an agent could have put any program.
pub fn trusted_folders(folder: &Path) -> Vec<PathBuf> {
    let project = project_root(folder);
    let all = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&all).filter(|folder| folder.is_absolute() && !folder.starts_with(project)).collect()
}
