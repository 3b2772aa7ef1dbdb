//! A Codex profile, as settings that the relay hands to the server.
//!
//! The server takes no `--profile`, and the terminal passes on little of one: not its instructions, providers or MCP
//! servers. The settings travel in the message that opens a thread, because a profile can hold keys and a command line
//! is public.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::effort::runs::app_server::AppServer;

/// What the server must know of a provider before any thread, to tell whether a login is needed. None holds a key.
const PROVIDER_FIELDS: [&str; 5] = ["name", "base_url", "env_key", "wire_api", "requires_openai_auth"];
/// How the names of Codex's settings that hold paths end.
const PATH_ENDINGS: [&str; 6] = ["_file", "_path", "_dir", "_home", "_json", "_roots"];

#[derive(Clone, Debug, Default)]
pub struct Profile {
    /// By dotted key.
    pub settings: Map<String, Value>,
}

impl Profile {
    /// `overrides` are the person's own arguments for the server.
    pub async fn load(name: &str, folder: &Path, overrides: &[String]) -> anyhow::Result<Self> {
        let home = codex_home()?;
        let file = home.join(format!("{name}.config.toml"));
        let source = std::fs::read_to_string(&file)
            .map_err(|error| anyhow!("cannot read the profile {}: {error}", file.display()))?;
        let table = toml::from_str(&source)
            .map_err(|error| anyhow!("the profile {} is not TOML: {}", file.display(), error.message()))?;
        let mut profile = Self::default();
        profile.add_table("", table, &home);
        // What a thread is given beats every file, but a profile must yield to the project and to `--config`.
        let stronger = stronger_keys(folder, overrides).await?;
        profile.settings.retain(|key, _| !stronger.iter().any(|other| overlap(key, other)));
        Ok(profile)
    }

    pub fn server_args(&self) -> Vec<String> {
        let is_needed = |key: &str| match key.strip_prefix("model_providers.") {
            Some(rest) => rest.split_once('.').is_some_and(|(_, field)| PROVIDER_FIELDS.contains(&field)),
            None => key == "model_provider",
        };
        // JSON's strings and booleans are TOML's too.
        let needed = self.settings.iter().filter(|(key, _)| is_needed(key));
        needed.map(|(key, value)| format!("--config={key}={value}")).collect()
    }

    /// Adds the settings to a thread's `config`. What the terminal has put there stays.
    pub fn fill(&self, config: &mut Map<String, Value>, is_errand: bool) {
        let own_keys: Vec<String> = config.keys().cloned().collect();
        for (key, value) in &self.settings {
            // An intent, such as writing a title, must reach the same provider but start no tools.
            let is_wanted = !is_errand || key.starts_with("model_provider");
            if is_wanted && !own_keys.iter().any(|own| overlap(key, own)) {
                config.insert(key.clone(), value.clone());
            }
        }
    }

    fn add_table(&mut self, prefix: &str, table: Map<String, Value>, home: &Path) {
        for (name, mut value) in table {
            let key = format!("{prefix}{name}");
            if is_path(&key) {
                anchor(&mut value, home);
            }
            match value {
                // Codex splits a key at every dot, so a table with a dot in one of its names has to go whole.
                Value::Object(inner) if !inner.keys().any(|name| name.contains('.')) => {
                    self.add_table(&format!("{key}."), inner, home);
                }
                value => {
                    self.settings.insert(key, value);
                }
            }
        }
    }
}

fn codex_home() -> anyhow::Result<PathBuf> {
    match std::env::var_os("CODEX_HOME").filter(|home| !home.is_empty()) {
        Some(home) => Ok(std::path::absolute(home)?),
        None => Ok(std::env::home_dir().context("there is no home folder")?.join(".codex")),
    }
}

fn is_path(key: &str) -> bool {
    // The names in these tables are the person's own, and their values are passed on as they are.
    let is_free_form = [".env.", ".set.", "headers.", ".query_params."].iter().any(|table| key.contains(table));
    !is_free_form && PATH_ENDINGS.iter().any(|ending| key.ends_with(ending))
}

/// In a file a relative path starts from the file's folder, but in a message it would start from the project.
fn anchor(value: &mut Value, home: &Path) {
    match value {
        Value::String(path) if !path.starts_with('~') => *path = home.join(&*path).to_string_lossy().into_owned(),
        Value::Array(paths) => {
            for path in paths {
                anchor(path, home);
            }
        }
        _ => {}
    }
}

/// Whether two dotted keys are the same, or one lies within the other.
fn overlap(one: &str, other: &str) -> bool {
    one.split('.').zip(other.split('.')).all(|(left, right)| left == right)
}

/// Asks Codex which keys the project and the arguments set, since only it knows whether the project is trusted.
async fn stronger_keys(folder: &Path, overrides: &[String]) -> anyhow::Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Reply {
        origins: HashMap<String, Value>,
    }
    // The arguments are read here: one may name a provider that only the profile defines, which this server would refuse.
    let mut keys: Vec<String> = overrides.iter().filter_map(|arg| Some(arg.split_once('=')?.0.trim().into())).collect();
    for pair in overrides.windows(2) {
        if pair[0] == "--enable" || pair[0] == "--disable" {
            keys.push(format!("features.{}", pair[1]));
        }
    }
    let mut server = AppServer::start(folder).await?;
    let reply: Reply = server.call("config/read", json!({"cwd": folder})).await?;
    server.wire.close().await;
    let of_project = reply.origins.into_iter().filter(|(_, origin)| origin["name"]["type"] == "project");
    keys.extend(of_project.map(|(key, _)| key));
    Ok(keys)
}
