//! Which backend the config names, and for System One its address, model and key.

use crate::sys::config::{BackendChoice, Decision};

#[derive(Clone, Debug, PartialEq)]
pub enum Backend {
    SystemOne(Endpoint),
    Claude,
}

/// It holds the name of the key's variable, never the key.
#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub url: String,
    pub model: String,
    pub key_env: Option<String>,
}

/// Name, address, default model, and the key's variable.
const PRESETS: [[&str; 4]; 2] = [
    ["openrouter", "https://openrouter.ai/api/alpha/decisions", "~typesafe/jev-latest", "OPENROUTER_API_KEY"],
    ["typesafe", "https://api.typesafe.ai/v1/systemone", "jev-latest", "TYPESAFE_API_KEY"],
];

impl Backend {
    /// A key that merely lies in the environment chooses nothing.
    pub fn of(config: &Decision) -> Result<Self, String> {
        let name = match (config.backend, config.endpoint.as_deref().filter(|name| !name.is_empty())) {
            (BackendChoice::Claude, _) | (BackendChoice::Auto, None) => return Ok(Self::Claude),
            (BackendChoice::SystemOne, None) => {
                return Err("the system-one backend needs an `endpoint` under [decision]".to_owned());
            }
            (_, Some(name)) => name,
        };
        let (model, key_env) = (config.model.clone(), config.key_env.clone());
        let endpoint = match PRESETS.iter().find(|preset| preset[0] == name).map(|preset| preset.map(str::to_owned)) {
            Some([_, url, usual, variable]) => {
                Endpoint { url, model: model.unwrap_or(usual), key_env: key_env.or(Some(variable)) }
            }
            None if name.starts_with("https://") || name.starts_with("http://") => Endpoint {
                url: name.to_owned(),
                model: model.ok_or("an endpoint that is a URL needs a `model` under [decision]")?,
                key_env,
            },
            None => return Err("`endpoint` under [decision] must be openrouter, typesafe or a URL".to_owned()),
        };
        Ok(Self::SystemOne(endpoint))
    }

    pub fn name(&self) -> &'static str {
        if *self == Self::Claude { "claude" } else { "system-one" }
    }

    /// Where the text of a question goes.
    pub fn destination(&self) -> String {
        match self {
            Self::Claude => "haiku, through your Claude Code account".to_owned(),
            Self::SystemOne(endpoint) => format!("{} at {}", endpoint.model, endpoint.host()),
        }
    }
}

impl Endpoint {
    /// The rest of a URL can hold a secret, and is never shown.
    pub fn host(&self) -> &str {
        let authority =
            self.url.split_once("://").map_or("", |(_, rest)| rest).split(['/', '?', '#']).next().unwrap_or_default();
        authority.rsplit('@').next().unwrap_or_default()
    }

    pub fn key(&self) -> Result<Option<String>, String> {
        let read = |name: &String| {
            let key = std::env::var(name).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
            // Someone may have put the key itself where its variable's name belongs.
            let is_name = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
            key.ok_or_else(|| {
                format!("{} is not set", if is_name { name } else { "the variable that `key_env` names" })
            })
        };
        self.key_env.as_ref().map(read).transpose()
    }
}
