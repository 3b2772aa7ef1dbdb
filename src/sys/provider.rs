//! The coding agents that the effort policy can serve.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::level::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, rmcp::schemars::JsonSchema)]
#[schemars(crate = "rmcp::schemars", inline)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Claude,
    Codex,
    Opencode,
}

impl Provider {
    pub const ALL: [Self; 3] = [Self::Claude, Self::Codex, Self::Opencode];

    /// Also the name of its program.
    pub fn name(self) -> &'static str {
        ["claude", "codex", "opencode"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["Claude Code", "Codex", "OpenCode"][self as usize]
    }

    /// The commands of ours that work with it.
    pub fn features(self) -> &'static [&'static str] {
        match self {
            Self::Claude | Self::Codex => &["run", "auto", "mcp"],
            Self::Opencode => &["plugin", "mcp"],
        }
    }

    /// Its program on the PATH.
    pub fn find(self) -> Option<PathBuf> {
        let folders = std::env::var_os("PATH")?;
        let runs = |path: &PathBuf| path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok();
        std::env::split_paths(&folders).map(|folder| folder.join(self.name())).find(runs)
    }

    pub fn missing(self) -> String {
        format!("cannot run `{self}`; install {} and put it on the PATH", self.title())
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// What a provider on this machine says that it can do.
#[derive(Clone, Debug, PartialEq)]
pub struct Capabilities {
    pub provider: Provider,
    /// Absent if it is not installed.
    pub path: Option<PathBuf>,
    pub version: Option<String>,
    pub models: Vec<Model>,
    /// Why it cannot be used as it is.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub id: String,
    pub efforts: Vec<Level>,
    pub is_default: bool,
}

impl Model {
    /// `low to xhigh`
    pub fn range(&self) -> String {
        match self.efforts[..] {
            [] => "no effort".to_owned(),
            [only] => only.to_string(),
            [lowest, .., highest] if highest as usize + 1 == lowest as usize + self.efforts.len() => {
                format!("{lowest} to {highest}")
            }
            _ => self.efforts.iter().map(|level| level.name()).collect::<Vec<_>>().join(", "),
        }
    }
}

/// The levels among a provider's words, lowest first.
pub fn levels_among<'a>(words: impl Iterator<Item = &'a str> + Clone) -> Vec<Level> {
    Level::ALL.into_iter().filter(|level| words.clone().any(|word| word == level.name())).collect()
}

/// The highest level on offer that is not above the wanted one.
pub fn nearest(wanted: Level, offered: &[Level]) -> Option<Level> {
    offered.iter().copied().filter(|level| *level <= wanted).max()
}
