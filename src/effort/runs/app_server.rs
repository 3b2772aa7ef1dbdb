//! Codex's app-server: JSON-RPC in lines, where notifications can come before a reply.

use std::collections::VecDeque;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::Blocked;
use super::wire::Wire;
use crate::sys::provider::{self, Model, Provider};

pub struct AppServer {
    pub wire: Wire,

    last_id: u64,
    unread: VecDeque<(String, Value)>,
}

#[derive(Deserialize)]
struct Message {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Complaint>,
}

#[derive(Deserialize)]
pub struct Complaint {
    pub message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelPage {
    data: Vec<Listed>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    model: String,
    #[serde(default)]
    is_default: bool,
    supported_reasoning_efforts: Vec<Offered>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Offered {
    reasoning_effort: String,
}

impl ModelPage {
    pub fn models(&self) -> impl Iterator<Item = Model> {
        self.data.iter().map(|listed| Model {
            id: listed.model.clone(),
            efforts: provider::levels_among(
                listed.supported_reasoning_efforts.iter().map(|it| it.reasoning_effort.as_str()),
            ),
            is_default: listed.is_default,
        })
    }
}

pub fn spawn(cwd: &Path, args: &[String]) -> Result<Wire, Blocked> {
    Wire::spawn(Provider::Codex, Command::new("codex").arg("app-server").args(args).current_dir(cwd))
}

impl AppServer {
    pub async fn start(cwd: &Path) -> Result<Self, Blocked> {
        let mut server = Self { wire: spawn(cwd, &[])?, last_id: 0, unread: VecDeque::new() };
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        server.call::<IgnoredAny>("initialize", json!({"clientInfo": client})).await?;
        server.wire.send(json!({"method": "initialized"}));
        Ok(server)
    }

    pub async fn call<T: DeserializeOwned>(&mut self, method: &str, params: Value) -> Result<T, Blocked> {
        self.last_id += 1;
        self.wire.send(json!({"id": self.last_id, "method": method, "params": params}));
        loop {
            match self.read().await? {
                Some(Message { id: Some(id), error, result, .. }) if id == self.last_id => {
                    return match error {
                        Some(error) => Err(Blocked::new(format!("Codex refused `{method}`")).with(error.message)),
                        None => self.parse(method, &result),
                    };
                }
                _ => {}
            }
        }
    }

    pub fn parse<T: DeserializeOwned>(&self, method: &str, value: &Value) -> Result<T, Blocked> {
        T::deserialize(value).map_err(|error| self.wire.garbage(&format!("{method}: {error}")))
    }

    /// The next one's method and parameters.
    pub async fn notification(&mut self) -> Result<(String, Value), Blocked> {
        loop {
            match self.unread.pop_front() {
                Some(notification) => return Ok(notification),
                None => drop(self.read().await?),
            }
        }
    }

    /// Returns a reply, and keeps a notification for later.
    async fn read(&mut self) -> Result<Option<Message>, Blocked> {
        match self.wire.receive().await? {
            Message { id: Some(_), method: Some(method), .. } => {
                Err(Blocked::new("Codex asked for an approval, which a run cannot give").with(method))
            }
            Message { method: Some(method), params, .. } => {
                self.unread.push_back((method, params));
                Ok(None)
            }
            Message { id: None, .. } => Err(self.wire.garbage("a message with neither id nor method")),
            reply => Ok(Some(reply)),
        }
    }

    pub async fn models(&mut self, with_hidden: bool) -> Result<Vec<Model>, Blocked> {
        let (mut models, mut cursor) = (Vec::new(), None);
        loop {
            let page: ModelPage =
                self.call("model/list", json!({"includeHidden": with_hidden, "cursor": cursor})).await?;
            models.extend(page.models());
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(models);
            }
        }
    }

    /// Says so, if it is signed out.
    pub async fn signed_out(&mut self) -> Result<Option<String>, Blocked> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Standing {
            account: Option<IgnoredAny>,
            requires_openai_auth: bool,
        }
        let standing: Standing = self.call("account/read", json!({})).await?;
        Ok((standing.requires_openai_auth && standing.account.is_none())
            .then(|| "Codex is signed out; run `codex login`".to_owned()))
    }
}
