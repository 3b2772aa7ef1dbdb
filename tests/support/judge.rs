//! A System One server on loopback, whose answers follow from words in the state.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::http::Server;
use super::model::Gate;

pub const KEY: &str = "made-up-judge-key";

/// A request's authorization and body.
type Heard = (Option<String>, Value);

pub struct Judge {
    server: Server,
    pub heard: Arc<Mutex<Vec<Heard>>>,
}

impl Judge {
    /// A choice gets the label that the state names after `rate:`, and a noul yes if the state holds `I will`.
    /// `JUDGE-HANGS` and `JUDGE-FAILS` do as they say.
    pub fn start() -> Self {
        Self::with_labels(|state| {
            state.split("rate:").nth(1).unwrap_or("medium").chars().take_while(char::is_ascii_lowercase).collect()
        })
    }

    pub fn with_labels(label_of: fn(&str) -> String) -> Self {
        let heard = Arc::<Mutex<Vec<_>>>::default();
        let shared = heard.clone();
        let server = Server::start(move |mut request| {
            let body = request.body.take().unwrap();
            shared.lock().unwrap().push((request.header("authorization"), body.clone()));
            let state = body["state"].to_string();
            if state.contains("JUDGE-HANGS") {
                Gate::default().wait();
            }
            if state.contains("JUDGE-FAILS") {
                return request.respond(
                    401,
                    "application/json",
                    json!({"error": format!("unknown key {KEY}")}).to_string(),
                );
            }
            let label = label_of(&state);
            let answer = |(id, question): (&String, &Value)| match question["type"].as_str() {
                Some("choice") => (
                    id.clone(),
                    json!({"type": "choice", "choice": label, "probabilities": {&label: 0.93, "other": 0.07}}),
                ),
                _ => (id.clone(), json!({"type": "noul", "noul": if state.contains("I will") { 0.9 } else { 0.08 }})),
            };
            let answers: serde_json::Map<_, _> = body["questions"].as_object().unwrap().iter().map(answer).collect();
            let reply = json!({"model": "jev-1.13.0", "usage": {"input_tokens": 300, "output_tokens": 9, "cost": 0.0001}, "answers": answers});
            request.respond(200, "application/json", reply.to_string());
        });
        Self { server, heard }
    }

    /// A stage with the bridge installed, and this judge as its decision model.
    pub fn stage(&self, more_config: &str) -> super::stage::Stage {
        let config = format!(
            "{more_config}\n[decision]\nendpoint = \"{}/v1\"\nmodel = \"jev\"\nkey_env = \"JUDGE_KEY\"\n",
            self.server.url()
        );
        let mut stage = super::stage::Stage::installed(&config);
        stage.extra_env.push(("JUDGE_KEY", KEY.to_owned()));
        stage
    }

    pub fn asked(&self, id: &str) -> usize {
        self.heard.lock().unwrap().iter().filter(|(_, body)| body["questions"].get(id).is_some()).count()
    }
}
