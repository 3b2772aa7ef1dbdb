//! A scripted model that speaks OpenAI's Responses API on loopback.
//!
//! It answers a prompt with `RUN: command` by running that, never answers one with `HANG`, and otherwise says "All done."

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::http::Server;
use crate::support::model::Gate;
use crate::support::until;

pub struct Responses {
    pub url: String,
    _server: Server,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Responses {
    pub fn start() -> Self {
        let requests = Arc::<Mutex<Vec<Value>>>::default();
        let shared = requests.clone();
        let server = Server::start(move |mut http| {
            let Some(body) = http.body.take().filter(|_| http.path == "/v1/responses") else {
                return http.respond(404, "application/json", "{}".to_owned());
            };
            shared.lock().unwrap().push(body.clone());
            http.respond(200, "text/event-stream", stream(&body));
        });
        Self { url: server.url(), _server: server, requests }
    }

    /// Those with tools, which leaves out titles.
    pub fn turns(&self) -> Vec<Value> {
        let is_turn =
            |body: &&Value| body.to_string().contains(r#""type":"function""#) && body["text"]["format"].is_null();
        self.requests.lock().unwrap().iter().filter(is_turn).cloned().collect()
    }

    /// The model and effort of each turn, once there are that many.
    #[track_caller]
    pub fn sent(&self, count: usize) -> Vec<String> {
        let turns = until(|| format!("{count} requests"), || Some(self.turns()).filter(|turns| turns.len() >= count));
        turns.iter().map(|body| format!("{} {}", body["model"], body["reasoning"]["effort"]).replace('"', "")).collect()
    }
}

fn stream(body: &Value) -> String {
    let last = body["input"].as_array().and_then(|input| input.last()).unwrap_or(&Value::Null);
    let prompt = last["content"][0]["text"].as_str().unwrap_or_default();
    if prompt.contains("HANG") {
        Gate::default().wait();
    }
    let item = match prompt.split_once("RUN: ") {
        Some((_, command)) => {
            json!({"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "exec_command", "arguments": json!({"cmd": command}).to_string()})
        }
        None => {
            json!({"type": "message", "id": "msg_1", "role": "assistant", "content": [{"type": "output_text", "text": "All done.", "annotations": []}]})
        }
    };
    let usage = json!({"input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 7, "output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 107});
    let events = [
        json!({"type": "response.created", "response": {"id": "resp_1", "created_at": 1, "model": body["model"]}}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": item}),
        json!({"type": "response.completed", "response": {"id": "resp_1", "usage": usage}}),
    ];
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}
