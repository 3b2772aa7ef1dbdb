//! Claude Code's switches in the environment, which its settings files can also set.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::sys::paths::Paths;
use crate::sys::text::decode_file;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    env: HashMap<String, Value>,
}

/// As Claude Code reads a switch.
pub fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.trim().to_lowercase().as_str())
}

/// Where a session in this project would have the switch turned on, if it would.
pub fn switched_on(name: &str, paths: &Paths, project: &Path) -> Option<String> {
    let of_project = ["settings.local.json", "settings.json"].map(|file| project.join(".claude").join(file));
    for file in of_project.into_iter().chain(paths.claude.first().map(|folder| folder.join("settings.json"))) {
        let Ok(bytes) = std::fs::read(&file) else { continue };
        let settings: Settings = serde_json::from_str(&decode_file(&bytes)).unwrap_or_default();
        if let Some(value) = settings.env.get(name) {
            return is_on(value.to_string().trim_matches('"')).then(|| file.display().to_string());
        }
    }
    is_on(&std::env::var(name).ok()?).then(|| "the environment".to_owned())
}
