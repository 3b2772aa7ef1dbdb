//! Codex as a run's provider: one thread in its sandbox, and a turn for each attempt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::adapter::{Adapter, Blocked, Progress, Turn};
use super::app_server::{AppServer, Complaint};
use super::task::Task;
use crate::sys::paths;
use crate::sys::provider::Model;
use crate::sys::usage::Usage;

/// Each of these acts outside the sandbox.
const FEATURES_OFF: [&str; 6] = ["apps", "plugins", "hooks", "multi_agent", "browser_use", "computer_use"];
/// The sandbox guards these with empty folders where they are absent, and leaves those behind if a command is cut short.
const GUARDED: [&str; 4] = [".git", ".codex", ".agents", ".aws"];
const INTERRUPT_PATIENCE: Duration = Duration::from_secs(1);

pub struct Codex<'a> {
    task: &'a Task,
    thread: Option<Thread>,
    placeholders: Vec<PathBuf>,
}

struct Thread {
    server: AppServer,
    id: String,
    /// The model for a turn that names none.
    model: String,
    models: Vec<Model>,
    running_turn: Option<String>,
    used: Usage,
}

#[derive(Deserialize)]
struct WithId {
    id: String,
}

#[derive(Deserialize)]
struct Tagged {
    r#type: String,
    #[serde(default)]
    text: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Started {
    thread: WithId,
    model: String,
    sandbox: Tagged,
    approval_policy: Value,
}

#[derive(Deserialize)]
struct Ended {
    status: String,
    error: Option<Complaint>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    /// With the cached ones.
    input_tokens: u64,
    cached_input_tokens: u64,
    cache_write_input_tokens: u64,
    output_tokens: u64,
}

impl From<Tokens> for Usage {
    fn from(tokens: Tokens) -> Self {
        let (cache_read, cache_write) = (tokens.cached_input_tokens, tokens.cache_write_input_tokens);
        let input = tokens.input_tokens.saturating_sub(cache_read).saturating_sub(cache_write);
        Self { input, output: tokens.output_tokens, cache_write, cache_read }
    }
}

/// Its models, and what stands in the way of a run.
pub async fn probe(cwd: &Path) -> Result<(Vec<Model>, Option<String>), Blocked> {
    let mut server = AppServer::start(cwd).await?;
    let found = (server.models(false).await?, server.signed_out().await?);
    server.wire.close().await;
    Ok(found)
}

/// The config that confines a thread.
async fn confinement(server: &mut AppServer, task: &Task) -> Result<Value, Blocked> {
    let config: Value = server.call("config/read", json!({"cwd": task.cwd.to_string_lossy()})).await?;
    let servers: Option<BTreeMap<String, IgnoredAny>> =
        server.parse("config/read", &config["config"]["mcp_servers"])?;
    let servers: BTreeMap<String, Value> =
        servers.into_iter().flatten().map(|(name, _)| (name, json!({"enabled": false}))).collect();
    // A command that one of the user's rules allows runs outside a plain sandbox, even a read-only one.
    // Codex keeps it inside only under a profile that denies some path. That must exist, or Codex puts a file there.
    let denied = task.cache.join("denied-to-codex");
    paths::create_private_dir(&denied)
        .map_err(|error| Blocked::new(format!("cannot make {}: {error}", denied.display())))?;
    let profile = json!({
        "extends": if task.allow_write { ":workspace" } else { ":read-only" },
        "filesystem": {denied.to_string_lossy(): "deny"},
    });
    Ok(json!({
        "default_permissions": "managed-run", "permissions": {"managed-run": profile}, "mcp_servers": servers,
        "web_search": "disabled", "features": BTreeMap::from(FEATURES_OFF.map(|name| (name, false))),
    }))
}

impl Thread {
    async fn start(task: &Task) -> Result<Self, Blocked> {
        let mut server = AppServer::start(&task.cwd).await?;
        if let Some(reason) = server.signed_out().await? {
            return Err(Blocked::new(reason));
        }
        let (models, config) = (server.models(true).await?, confinement(&mut server, task).await?);
        let params = json!({"cwd": task.cwd.to_string_lossy(), "approvalPolicy": "never", "config": config, "model": task.model});
        let started: Started = server.call("thread/start", params).await?;
        let wanted = if task.allow_write { "workspaceWrite" } else { "readOnly" };
        if started.sandbox.r#type != wanted || started.approval_policy != "never" {
            return Err(Blocked::new("Codex did not start in the sandbox asked for").with(started.sandbox.r#type));
        }
        Ok(Self {
            server,
            id: started.thread.id,
            model: started.model,
            models,
            running_turn: None,
            used: Usage::default(),
        })
    }

    async fn answer(&mut self, progress: &mut impl FnMut(Progress)) -> Result<String, Blocked> {
        let mut answer = String::new();
        loop {
            let (method, params) = self.server.notification().await?;
            match method.as_str() {
                _ if params["threadId"] != *self.id => {}
                "item/completed" => {
                    let item: Tagged = self.server.parse(&method, &params["item"])?;
                    item.text
                        .as_str()
                        .filter(|_| item.r#type == "agentMessage")
                        .into_iter()
                        .for_each(|text| text.clone_into(&mut answer));
                }
                "thread/tokenUsage/updated" => {
                    // The figure for the last request is sometimes sent twice, so only the total can be trusted.
                    let total: Usage = self.server.parse::<Tokens>(&method, &params["tokenUsage"]["total"])?.into();
                    progress(Progress::Used(
                        total.combine(std::mem::replace(&mut self.used, total), u64::saturating_sub),
                    ));
                }
                "turn/completed" => {
                    self.running_turn = None;
                    let Ended { status, error } = self.server.parse(&method, &params["turn"])?;
                    let failed = Blocked::new("Codex's turn did not complete");
                    return if status == "completed" {
                        Ok(answer)
                    } else {
                        Err(failed.with(error.map_or(status, |it| it.message)))
                    };
                }
                _ => {}
            }
        }
    }
}

impl<'a> Codex<'a> {
    pub fn new(task: &'a Task) -> Self {
        let absent = GUARDED.iter().map(|name| task.cwd.join(name)).filter(|path| path.symlink_metadata().is_err());
        Self { task, thread: None, placeholders: absent.collect() }
    }
}

impl Adapter for Codex<'_> {
    async fn attempt(&mut self, turn: Turn<'_>, progress: &mut impl FnMut(Progress)) -> Result<String, Blocked> {
        let thread = match &mut self.thread {
            Some(thread) => thread,
            none => none.insert(Thread::start(self.task).await?),
        };
        let (model, effort) = (turn.model.unwrap_or(&thread.model).to_owned(), turn.effort);
        progress(Progress::Conversation(thread.id.clone()));
        progress(Progress::Model(model.clone()));
        match thread.models.iter().find(|listed| listed.id == model) {
            Some(listed) if !listed.efforts.contains(&effort) => {
                return Err(Blocked::new(format!(
                    "{model} does not support the effort {effort}; it takes {}",
                    listed.range()
                )));
            }
            // Codex lists only OpenAI's models, so one from the user's own Codex config is taken on trust.
            None if turn.model.is_some() => return Err(Blocked::new(format!("Codex has no model {model}"))),
            _ => {}
        }
        let params = json!({"threadId": thread.id, "input": [{"type": "text", "text": turn.prompt}], "effort": effort, "model": model});
        let started: Value = thread.server.call("turn/start", params).await?;
        thread.running_turn = Some(thread.server.parse::<WithId>("turn/start", &started["turn"])?.id);
        thread.answer(progress).await
    }

    async fn finish(self) {
        let Some(mut thread) = self.thread else { return };
        if let Some(turn_id) = &thread.running_turn {
            let interrupt =
                thread.server.call::<IgnoredAny>("turn/interrupt", json!({"threadId": thread.id, "turnId": turn_id}));
            let _ = tokio::time::timeout(INTERRUPT_PATIENCE, interrupt).await;
        }
        thread.server.wire.close().await;
        // This removes only what is empty.
        self.placeholders.iter().for_each(|path| drop(std::fs::remove_dir(path)));
    }
}
