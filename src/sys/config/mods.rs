//! The config tables of the mods, and which of them have a switch.

use serde::{Deserialize, Deserializer, Serialize};

use super::Config;
use crate::sys::level::Level;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decision {
    pub enabled: bool,
    pub backend: BackendChoice,
    pub endpoint: Option<String>,
    pub model: Option<String>,
    /// The environment variable that holds the key.
    pub key_env: Option<String>,
}

impl Default for Decision {
    fn default() -> Self {
        Self { enabled: true, backend: BackendChoice::Auto, endpoint: None, model: None, key_env: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BackendChoice {
    Auto,
    SystemOne,
    Claude,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Effort {
    pub enabled: bool,
    pub rater: Rater,
    pub floor: Level,
    pub ceiling: Level,
    /// Models that are sent effort with each message, so that a change keeps the prompt cache.
    pub cache_safe_models: Vec<String>,
}

impl Default for Effort {
    fn default() -> Self {
        let models = ["opus-5-5", "opus-5-6", "fable-5-1", "fable-5-2", "sonnet-5-5", "sonnet-5-6", "haiku-5-5"];
        Self {
            enabled: true,
            rater: Rater::Model,
            floor: Level::Low,
            ceiling: Level::Xhigh,
            cache_safe_models: models.map(String::from).into(),
        }
    }
}

impl Effort {
    /// The ceiling wins over a floor that is above it.
    pub fn bound(&self, level: Level) -> Level {
        level.max(self.floor).min(self.ceiling)
    }

    pub fn range_in_words(&self) -> String {
        format!(
            "Ratings go above and below it, from {} to {}; `floor` and `ceiling` under [effort] bound them. A level \
             that you type with /effort holds until `/effort auto`.",
            self.bound(Level::Low),
            self.ceiling
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rater {
    Model,
    Local,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    pub enabled: bool,
    #[serde(deserialize_with = "probability")]
    pub threshold: f64,
}

impl Default for Resume {
    fn default() -> Self {
        Self { enabled: true, threshold: 0.5 }
    }
}

/// The table of a mod that has nothing else to set.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OnByDefault {
    pub enabled: bool,
}

impl Default for OnByDefault {
    fn default() -> Self {
        Self { enabled: true }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checkpoints {
    pub enabled: bool,
    /// For all sessions together.
    pub max_mb: u64,
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self { enabled: true, max_mb: 1024 }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spending {
    /// What the mods may spend by themselves in one session.
    #[serde(deserialize_with = "amount")]
    pub budget_usd: f64,
    /// Whether they may do so under `claude -p`.
    pub headless: bool,
}

impl Default for Spending {
    fn default() -> Self {
        Self { budget_usd: 2.0, headless: false }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    pub answer_from_panel: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notifying {
    /// A program and its arguments. Empty for none.
    #[serde(deserialize_with = "program")]
    pub command: Vec<String>,
    /// Work that took this long is told of when it ends.
    pub long_seconds: u32,
}

impl Default for Notifying {
    fn default() -> Self {
        Self { command: Vec::new(), long_seconds: 60 }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Compact {
    pub auto_method: Method,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    #[default]
    Native,
    Shake,
    Handoff,
}

impl Method {
    pub fn name(self) -> &'static str {
        ["native", "shake", "handoff"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Eval {
    pub enabled: bool,
    pub bun: std::path::PathBuf,
    pub timeout_seconds: u32,
}

impl Default for Eval {
    fn default() -> Self {
        Self { enabled: false, bun: "bun".into(), timeout_seconds: 300 }
    }
}

fn probability<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let number = Some(f64::deserialize(input)?).filter(|number| (0.0..=1.0).contains(number));
    number.ok_or_else(|| serde::de::Error::custom("expected a probability, from 0 to 1"))
}

fn program<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let expected = r#"`command` takes a list of a program and its arguments, such as ["my-pager", "--loud"]"#;
    Vec::deserialize(input).map_err(|_| serde::de::Error::custom(expected))
}

fn amount<'de, D: Deserializer<'de>>(input: D) -> Result<f64, D::Error> {
    let number = Some(f64::deserialize(input)?).filter(|number| *number >= 0.0);
    number.ok_or_else(|| serde::de::Error::custom("expected an amount of 0 or more; the default applies meanwhile"))
}

/// A mod that can be turned on and off. Its name is that of its table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    Decision,
    Effort,
    Resume,
    Supervisor,
    Subagents,
    Rules,
}

pub struct About {
    pub table: &'static str,
    pub title: &'static str,
    /// The slash command that takes `on` and `off`.
    pub command: &'static str,
}

impl Switch {
    pub const ALL: [Self; 6] =
        [Self::Decision, Self::Effort, Self::Resume, Self::Supervisor, Self::Subagents, Self::Rules];

    pub fn about(self) -> About {
        let (table, title, command) = match self {
            Self::Decision => ("decision", "Decision model", "decision"),
            Self::Effort => ("effort", "Auto effort", "effort-auto"),
            Self::Resume => ("resume", "Resume on stop", "resume-auto"),
            Self::Supervisor => ("supervisor", "Supervisor", "supervisor"),
            Self::Subagents => ("subagents", "Any model for subagents", "subagent-models"),
            Self::Rules => ("rules", "Rule checking", "ttsr"),
        };
        About { table, title, command }
    }

    pub fn is_on(self, config: &Config) -> bool {
        match self {
            Self::Decision => config.decision.enabled,
            Self::Effort => config.effort.enabled,
            Self::Resume => config.resume.enabled,
            Self::Supervisor => config.supervisor.enabled,
            Self::Subagents => config.subagents.enabled,
            Self::Rules => config.rules.enabled,
        }
    }
}

/// The settings that an agent could abuse by editing the file. A session keeps those that it started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guarded {
    endpoint: Option<String>,
    key_env: Option<String>,
    answer_from_panel: bool,
    /// The program that runs cells, if eval is on.
    bun: Option<std::path::PathBuf>,
    #[serde(default)]
    notify: Vec<String>,
}

impl Guarded {
    pub fn of(config: &Config) -> Self {
        Self {
            endpoint: config.decision.endpoint.clone(),
            key_env: config.decision.key_env.clone(),
            answer_from_panel: config.permissions.answer_from_panel,
            bun: config.eval.enabled.then(|| config.eval.bun.clone()),
            notify: config.notify.command.clone(),
        }
    }

    /// Undoes what would widen the session's reach, and names it. What narrows it holds at once.
    pub fn hold(&self, config: &mut Config) -> Vec<&'static str> {
        let mut held = Vec::new();
        let decision = &mut config.decision;
        if decision.endpoint.is_some() && (&decision.endpoint, &decision.key_env) != (&self.endpoint, &self.key_env) {
            decision.endpoint = self.endpoint.clone();
            decision.key_env = self.key_env.clone();
            held.push("the new decision endpoint");
        }
        if !self.answer_from_panel && config.permissions.answer_from_panel {
            config.permissions.answer_from_panel = false;
            held.push("answering permission prompts from the panel");
        }
        if config.eval.enabled && self.bun.as_ref() != Some(&config.eval.bun) {
            config.eval.enabled = self.bun.is_some();
            config.eval.bun = self.bun.clone().unwrap_or_default();
            held.push("the change to eval");
        }
        if !config.notify.command.is_empty() && config.notify.command != self.notify {
            config.notify.command = self.notify.clone();
            held.push("the new `command` under [notify]");
        }
        held
    }
}
