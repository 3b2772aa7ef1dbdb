//! `config.toml`: its keys and their defaults. A bad line costs only itself; see `lenient`.

mod checks;
mod edit;
mod explain;
mod lenient;
mod limits;
mod mods;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

pub use self::checks::{Checks, check_pattern, leading_pattern, naming_pattern};
pub use self::edit::{Setting, save};
pub use self::lenient::{Problem, parse};
pub use self::limits::{Limit, Limits};
pub use self::mods::*;

use super::clock::{Millis, SECOND};
use super::level::Level;
use super::prices::{Price, Prices};
use super::provider::Provider;
use crate::sys::text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub decision: Decision,
    pub effort: Effort,
    pub resume: Resume,
    pub supervisor: OnByDefault,
    pub subagents: OnByDefault,
    pub rules: OnByDefault,
    pub compact: Compact,
    pub eval: Eval,
    pub permissions: Permissions,
    pub spending: Spending,
    pub limits: Limits,
    pub models: Models,
    pub checks: Checks,
    pub checkpoints: Checkpoints,
    pub verify: Verify,
    pub ci: OnByDefault,
    pub notify: Notifying,
    pub ui: Ui,
    pub keys: BTreeMap<String, toml::Spanned<Keys>>,
    pub prices: BTreeMap<String, Price>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ui {
    pub theme: String,
    pub mouse: bool,
    /// A running agent that writes nothing for this long is flagged.
    pub quiet_seconds: u32,
    pub notify: Notify,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Verify {
    pub timeout_seconds: std::num::NonZeroU32,
}

impl Default for Verify {
    fn default() -> Self {
        Self { timeout_seconds: const { std::num::NonZeroU32::new(900).expect("it is not zero") } }
    }
}

/// For each provider, the model to use at a level. Where none is named, the model is never changed.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    claude: BTreeMap<Level, String>,
    codex: BTreeMap<Level, String>,
    opencode: BTreeMap<Level, String>,
}

impl Models {
    pub fn of(&self, provider: Provider, level: Level) -> Option<&str> {
        [&self.claude, &self.codex, &self.opencode][provider as usize].get(&level).map(String::as_str)
    }
}

/// How the panel calls the person when a session needs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    Off,
    Bell,
    Desktop,
}

impl Ui {
    pub fn patience(&self) -> Millis {
        Millis::from(self.quiet_seconds) * SECOND
    }
}

impl Default for Ui {
    fn default() -> Self {
        Self { theme: "terminal".to_owned(), mouse: true, quiet_seconds: 120, notify: Notify::Off }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "a key such as \"ctrl-s\", or a list of keys")]
pub enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Keys {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(key) => std::slice::from_ref(key),
            Self::Many(keys) => keys,
        }
    }
}

/// A config with whatever was wrong in its file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loaded {
    pub config: Config,
    pub problems: Vec<Problem>,
    /// The text that the spans in `config` point into.
    pub source: String,
}

impl Config {
    /// A missing file is the default config.
    pub fn load(path: &Path) -> Loaded {
        match std::fs::read(path) {
            Ok(bytes) => {
                let source = text::decode_file(&bytes);
                let (mut config, mut problems) = parse::<Self>(path, &source);
                problems.extend(config.checks.drop_faulty(path, &source));
                let Effort { floor, ceiling, .. } = config.effort;
                if floor > ceiling {
                    let message =
                        format!("the effort floor, {floor}, is above the ceiling, so every rating gives {ceiling}");
                    problems.push(Problem { file: path.to_owned(), line: None, message });
                }
                Loaded { config, problems, source }
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Loaded::default(),
            Err(error) => {
                let problem = Problem { file: path.to_owned(), line: None, message: error.to_string() };
                Loaded { problems: vec![problem], ..Loaded::default() }
            }
        }
    }

    /// With all that bounds spending at least as tight as in `earlier`. Prices count, since limits are measured in them.
    pub fn no_looser_than(&self, earlier: &Self) -> Self {
        let mut held = self.clone();
        held.limits = self.limits.tighter(&earlier.limits);
        held.spending.budget_usd = self.spending.budget_usd.min(earlier.spending.budget_usd);
        held.spending.headless &= earlier.spending.headless;
        held.prices.extend(earlier.prices.clone());
        held
    }

    pub fn prices(&self) -> Prices {
        Prices::with_overrides(&self.prices)
    }
}
