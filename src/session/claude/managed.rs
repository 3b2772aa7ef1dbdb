//! An organisation's managed settings for Claude Code: whether there are any, and what they switch off.
//!
//! This only reports. Nothing that a policy forbids is done another way.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::session::host::Managed;
use crate::sys::paths::{Paths, children};
use crate::sys::text;

const SYSTEM_FOLDER: &str =
    if cfg!(target_os = "macos") { "/Library/Application Support/ClaudeCode" } else { "/etc/claude-code" };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    allow_managed_hooks_only: bool,
    allow_managed_mods_only: bool,
    max_effort_level: Option<String>,
}

impl Managed {
    /// `None` where no file is in force. A policy from a device manager has none, and only a companion learns of it.
    pub fn on_disk(paths: &Paths) -> Option<Self> {
        Self::in_folders(Path::new(SYSTEM_FOLDER), paths.claude.first()?)
    }

    fn in_folders(system: &Path, claude: &Path) -> Option<Self> {
        let mut additions: Vec<PathBuf> = children(&system.join("managed-settings.d")).collect();
        additions.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        additions.sort();
        let mut files = vec![system.join("managed-settings.json")];
        files.extend(additions);
        // Claude Code keeps an empty object here for an account that has no policy.
        let from_server = claude.join("remote-settings.json");
        if std::fs::read_to_string(&from_server).is_ok_and(|text| text.contains(':')) {
            files.push(from_server);
        }

        let mut managed = Self::default();
        for path in files {
            let Ok(bytes) = std::fs::read(&path) else { continue };
            let file: File = serde_json::from_str(&text::decode_file(&bytes)).unwrap_or_default();
            if file.allow_managed_hooks_only {
                managed.forbidding = Some("allowManagedHooksOnly");
            } else if file.allow_managed_mods_only {
                managed.forbidding = Some("allowManagedModsOnly");
            }
            managed.effort_cap = file.max_effort_level.or(managed.effort_cap);
            managed.files.push(path);
        }
        (!managed.files.is_empty()).then_some(managed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::host::NO_PERMISSION_ANSWERS;

    #[test]
    fn every_place_counts_and_an_accounts_empty_policy_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            crate::sys::paths::write_atomically(&folder.path().join(name), text.as_bytes()).unwrap()
        };
        let words = || Managed::in_folders(folder.path(), folder.path()).map(|managed| managed.in_words());
        write("remote-settings.json", "{}");
        assert_eq!(words(), None);
        write("managed-settings.json", "not JSON");
        assert_eq!(words().unwrap(), NO_PERMISSION_ANSWERS);
        write("managed-settings.d/10-effort.json", "\u{feff}{\"maxEffortLevel\": \"high\"}\r\n");
        assert!(words().unwrap().ends_with("capped at high"));
        write("remote-settings.json", r#"{"allowManagedHooksOnly": true}"#);
        assert!(words().unwrap().contains("forbid the bridge (allowManagedHooksOnly)"));
    }
}
