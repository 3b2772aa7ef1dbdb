//! Claude Code as a run's provider: one process for each attempt, with file tools and nothing else.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::adapter::{Adapter, Blocked, Progress, Turn};
use super::task::Task;
use super::wire::Wire;
use crate::sys::provider::{self, Model, Provider};
use crate::sys::usage::Usage;

/// The prompt goes in as JSON, so that the effort in force can be asked for before anything is spent.
const FLAGS: &str = "--print --output-format stream-json --verbose --input-format stream-json --restricted --safe-mode \
    --strict-mcp-config --disable-slash-commands --permission-prompts none";
const SIGNED_OUT: &str = "Claude Code is signed out; run `claude auth login`";

pub struct Claude<'a> {
    task: &'a Task,
    wire: Option<Wire>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    ControlResponse {
        response: ControlResponse,
    },
    System(System),
    Result(Ending),
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct ControlResponse {
    #[serde(default)]
    response: Value,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
enum System {
    Init {
        session_id: String,
        tools: BTreeSet<String>,
        mcp_servers: Vec<IgnoredAny>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Ending {
    is_error: bool,
    #[serde(default)]
    result: String,
    #[serde(default)]
    errors: Vec<String>,
    api_error_status: Option<u16>,
    usage: Option<Tokens>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
}

#[derive(Deserialize)]
struct Greeting {
    models: Vec<Listed>,
    account: Account,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    value: String,
    resolved_model: Option<String>,
    #[serde(default)]
    supported_effort_levels: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Account {
    token_source: Option<String>,
    api_key_source: Option<String>,
}

#[derive(Deserialize)]
struct Settings {
    applied: Applied,
}

#[derive(Deserialize)]
struct Applied {
    model: String,
    effort: Option<Value>,
}

fn tools(allow_write: bool) -> &'static [&'static str] {
    if allow_write { &["Edit", "Glob", "Grep", "Read", "Write"] } else { &["Glob", "Grep", "Read"] }
}

fn command(cwd: &Path, allow_write: bool) -> Command {
    let mut command = Command::new("claude");
    command.args(FLAGS.split_whitespace()).args(["--tools", &tools(allow_write).join(",")]);
    command.args(["--permission-mode", if allow_write { "acceptEdits" } else { "dontAsk" }]);
    // The variable would win over `--effort`.
    command.current_dir(cwd).env_remove("CLAUDE_CODE_EFFORT_LEVEL");
    command
}

async fn ask<T: DeserializeOwned>(wire: &mut Wire, subtype: &str) -> Result<T, Blocked> {
    wire.send(json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}}));
    loop {
        match wire.receive().await? {
            Event::ControlResponse { response } => {
                return T::deserialize(&response.response)
                    .map_err(|error| wire.garbage(&format!("{subtype}: {error}")));
            }
            Event::Result(ending) => return Err(ending.blocked()),
            _ => {}
        }
    }
}

impl Account {
    fn is_signed_out(&self) -> bool {
        self.token_source.as_deref() == Some("none") && self.api_key_source.is_none()
    }
}

impl Ending {
    fn blocked(&self) -> Blocked {
        let reason = match self.api_error_status {
            _ if self.result.contains("Not logged in") => SIGNED_OUT.to_owned(),
            Some(status) => format!("Claude Code's request failed with status {status}"),
            None => "Claude Code reported an error".to_owned(),
        };
        Blocked::new(reason).with(format!("{} {}", self.result, self.errors.join(" ")).trim())
    }
}

/// Its models, and what stands in the way of a run.
pub async fn probe(cwd: &Path) -> Result<(Vec<Model>, Option<String>), Blocked> {
    let mut wire = Wire::spawn(Provider::Claude, command(cwd, false).arg("--no-session-persistence"))?;
    let greeting: Greeting = ask(&mut wire, "initialize").await?;
    wire.close().await;
    let mut models: Vec<Model> = Vec::new();
    for listed in greeting.models {
        let efforts = provider::levels_among(listed.supported_effort_levels.iter().map(String::as_str));
        let (is_default, id) = (listed.value == "default", listed.resolved_model.unwrap_or(listed.value));
        if models.iter().all(|model| model.id != id) {
            models.push(Model { id, efforts, is_default });
        }
    }
    Ok((models, greeting.account.is_signed_out().then(|| SIGNED_OUT.to_owned())))
}

impl<'a> Claude<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self { task, wire: None }
    }
}

impl Adapter for Claude<'_> {
    async fn attempt(&mut self, turn: Turn<'_>, progress: &mut impl FnMut(Progress)) -> Result<String, Blocked> {
        let mut command = command(&self.task.cwd, self.task.allow_write);
        command.args(["--effort", turn.effort.name()]);
        command
            .args(turn.model.map(|model| format!("--model={model}")))
            .args(turn.conversation_id.map(|id| format!("--resume={id}")));
        let wire = self.wire.insert(Wire::spawn(Provider::Claude, &mut command)?);
        if ask::<Greeting>(wire, "initialize").await?.account.is_signed_out() {
            return Err(Blocked::new(SIGNED_OUT));
        }
        let Applied { model, effort } = ask::<Settings>(wire, "get_settings").await?.applied;
        progress(Progress::Model(model.clone()));
        // Claude Code lowers an effort that the model lacks, and says nothing.
        if effort.is_none_or(|applied| applied != turn.effort.name()) {
            return Err(Blocked::new(format!("{model} does not support the effort {}", turn.effort)));
        }
        // After a space, a leading slash is text and no command.
        let prompt = if turn.prompt.starts_with('/') { format!(" {}", turn.prompt) } else { turn.prompt.to_owned() };
        wire.send(json!({"type": "user", "message": {"role": "user", "content": prompt}}));
        let mut is_confined = false;
        let ending = loop {
            match wire.receive().await? {
                Event::System(System::Init { session_id, tools: given, mcp_servers }) => {
                    if !given.iter().eq(tools(self.task.allow_write)) || !mcp_servers.is_empty() {
                        self.wire = None;
                        return Err(Blocked::new("Claude Code did not start with exactly the tools asked for")
                            .with(format!("{given:?}")));
                    }
                    is_confined = true;
                    progress(Progress::Conversation(session_id));
                }
                Event::Result(ending) => break ending,
                _ => {}
            }
        };
        if let Some(tokens) = &ending.usage {
            progress(Progress::Used(Usage {
                input: tokens.input_tokens,
                output: tokens.output_tokens,
                cache_write: tokens.cache_creation_input_tokens,
                cache_read: tokens.cache_read_input_tokens,
            }));
        }
        wire.close().await;
        match ending {
            ending if ending.is_error => Err(ending.blocked()),
            _ if !is_confined => Err(Blocked::new("Claude Code answered without saying which tools it had")),
            ending => Ok(ending.result),
        }
    }

    async fn finish(self) {}
}
