//! Puts into the terminal's messages what it leaves out when it is attached to a server: the profile, the added folders,
//! and the permissions of an old conversation.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::given::Given;
use super::profile::Profile;

const ROOTS: &str = "runtimeWorkspaceRoots";

pub struct Carrier {
    profile: Profile,
    permissions: Map<String, Value>,
    added_folders: Vec<PathBuf>,
    /// Each thread's workspace, as the server opened it. A turn can only replace that list, not add to it.
    roots: HashMap<String, Value>,
}

impl Carrier {
    pub fn new(given: &Given, profile: Profile) -> Self {
        Self {
            profile,
            permissions: given.permissions.clone(),
            added_folders: given.added_folders.clone(),
            roots: HashMap::new(),
        }
    }

    /// The message to send in its place, if anything was added.
    pub fn terminal_said(&self, line: &str) -> Option<String> {
        if self.profile.settings.is_empty() && self.permissions.is_empty() && self.added_folders.is_empty() {
            return None;
        }
        let mut message: Value = serde_json::from_str(line).ok()?;
        let method = message["method"].as_str()?.to_owned();
        let params = message.get_mut("params").filter(|params| params.is_object())?;
        match method.as_str() {
            "thread/start" if params["ephemeral"] == true => self.add_profile(params, true),
            "thread/start" | "thread/resume" | "thread/fork" => {
                self.add_profile(params, false);
                self.add_permissions(params);
            }
            "turn/start" if params["turnTrigger"] == "user" => self.add_folders(params),
            _ => return None,
        }
        Some(message.to_string())
    }

    /// Learns a thread's workspace from the reply that opens it. Returns what the person must be told.
    pub fn server_said(&mut self, line: &str) -> Option<&'static str> {
        #[derive(Deserialize)]
        struct Reply {
            result: Value,
        }
        if self.added_folders.is_empty() || !line.contains(ROOTS) {
            return None;
        }
        let opened = serde_json::from_str::<Reply>(line).ok()?.result;
        let thread = &opened["thread"];
        self.roots.insert(thread["id"].as_str()?.to_owned(), opened.get(ROOTS)?.clone());
        let is_read_only = opened["sandbox"]["type"] == "readOnly" && thread["ephemeral"] != true;
        is_read_only.then_some("Codex started read-only, where `--add-dir` makes nothing writable")
    }

    fn add_profile(&self, params: &mut Value, is_errand: bool) {
        let mut config = params["config"].as_object().cloned().unwrap_or_default();
        self.profile.fill(&mut config, is_errand);
        if !config.is_empty() {
            params["config"] = config.into();
        }
    }

    fn add_permissions(&self, params: &mut Value) {
        for (name, value) in &self.permissions {
            // The terminal names a set of permissions that the person has picked since, and the server takes only one.
            if name != "sandbox" || params["permissions"].is_null() {
                params[name] = value.clone();
            }
        }
    }

    fn add_folders(&self, params: &mut Value) {
        let opened_with = params["threadId"].as_str().and_then(|id| self.roots.get(id)?.as_array());
        let Some(mut roots) = params[ROOTS].as_array().or(opened_with).cloned() else { return };
        for folder in &self.added_folders {
            let root = json!(folder.to_string_lossy());
            if !roots.contains(&root) {
                roots.push(root);
            }
        }
        params[ROOTS] = roots.into();
    }
}
