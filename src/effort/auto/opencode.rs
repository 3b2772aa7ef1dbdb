//! The binary's side of the OpenCode plugin, which asks once for each of the person's messages.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Asked, choose, log_entry};
use crate::api::log::Entry;
use crate::effort::policy::Conversation;
use crate::sys::config::Config;
use crate::sys::level::Level;
use crate::sys::provider::{self, Provider};

const PLUGIN: &str = include_str!("../../../assets/opencode/claude-mods.ts");

/// The plugin's text, with the command that it asks.
pub fn plugin(binary: &Path) -> String {
    PLUGIN.replacen("\"claude-mods-tui\";", &format!("{};", serde_json::Value::from(binary.to_string_lossy())), 1)
}

/// Plugin files stay where users put them, so these shapes may only gain optional fields.
#[derive(Deserialize)]
pub struct Question {
    session_id: String,
    prompt: String,
    cwd: PathBuf,
    /// From the last answer. The plugin only keeps it.
    #[serde(default)]
    conversation: Conversation,
    /// The variant or effort that the person set.
    explicit: Option<String>,
    /// The names of the model's variants. Before these are known, only the model is asked for.
    variants: Option<Vec<String>>,
}

#[derive(Serialize)]
pub struct Answer {
    variant: Option<Level>,
    /// `provider/model`
    model: Option<String>,
    conversation: Conversation,
}

/// The entry comes with the final answer.
pub fn answer(question: Question, config: &Config) -> (Answer, Option<Entry>) {
    let Question { session_id, prompt, cwd, mut conversation, explicit, variants } = question;
    // `opencode run` puts quotes around an argument with spaces.
    let prompt = prompt
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .map_or(prompt.clone(), |inner| inner.replace("\\\"", "\""));
    let asked = Asked {
        provider: Provider::Opencode,
        prompt: &prompt,
        cwd: &cwd,
        explicit: explicit.as_deref(),
        may_change_model: true,
    };
    let offered =
        variants.as_ref().map_or(Level::ALL.into(), |names| provider::levels_among(names.iter().map(String::as_str)));
    let choice = choose(&asked, &mut conversation, config, |_| offered.clone());
    let answer = Answer { variant: choice.level, model: choice.model.clone(), conversation };
    (answer, variants.map(|_| log_entry(&session_id, choice)))
}
