//! A scripted model that speaks the Messages API on loopback, and remembers each request.
//!
//! `script` says what to answer and `stream` sends it as the real service does. `service` holds that service's rules:
//! a request that breaks one is refused, and its story fails.

mod script;
mod service;
mod stream;

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub use self::script::*;
use self::service::Service;
use super::http::{Exchange, Server};
use super::until;

#[derive(Clone, Debug)]
pub struct Request {
    pub session_id: String,
    pub agent_id: Option<String>,
    pub body: Value,
    #[allow(dead_code, reason = "the benchmark reads it")]
    pub time: std::time::Instant,
    /// The client hung up before the whole response had been sent.
    pub closed_early: bool,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn count(&self, text: &str) -> usize {
        let quoted = json!(text).to_string();
        self.body["messages"].to_string().matches(&quoted[1..quoted.len() - 1]).count()
    }

    pub fn has(&self, text: &str) -> bool {
        self.count(text) > 0
    }

    /// The level in force: one sent with a message overrides the request's.
    pub fn effort(&self) -> Option<&str> {
        self.messages().iter().rev().chain([&self.body]).find_map(|part| part["output_config"]["effort"].as_str())
    }

    /// A title, or a mod's completion.
    pub fn is_side_call(&self) -> bool {
        self.body["tools"].as_array().is_none_or(Vec::is_empty)
    }

    pub fn is_main(&self) -> bool {
        self.agent_id.is_none() && !self.is_side_call()
    }
}

#[derive(Default)]
struct State {
    scripts: Vec<(String, Vec<Step>)>,
    requests: Vec<Request>,
    service: Service,
    /// Why each refused request was refused.
    refusals: Vec<String>,
    /// A subscriber's five-hour window: the percent used, what each request adds, and when it resets in Unix seconds.
    window: Option<(u64, u64, u64)>,
}

pub struct Model {
    pub url: String,
    _server: Server,
    state: Arc<Mutex<State>>,
}

impl Model {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start(move |request| answer(&shared, request));
        Self { url: server.url(), _server: server, state }
    }

    pub fn on(&self, cue: &str, steps: impl Into<Vec<Step>>) {
        self.state.lock().unwrap().scripts.insert(0, (cue.to_owned(), steps.into()));
    }

    /// Starts a subscriber's window.
    pub fn meter(&self, percent: u64, per_request: u64, resets_in_seconds: u64) {
        self.state.lock().unwrap().window = Some((percent, per_request, unix_seconds() + resets_in_seconds));
    }

    pub fn requests(&self, wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.state.lock().unwrap().requests.iter().filter(|request| wanted(request)).cloned().collect()
    }

    pub fn last(&self) -> Request {
        self.state.lock().unwrap().requests.last().unwrap().clone()
    }

    /// For a story that is about a refusal. Any that is not taken fails its story.
    pub fn take_refusals(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().refusals)
    }

    /// Claude Code 2.1.288 adds tools of its own when a conversation moves to another process, and asks again without
    /// thinking once that is refused.
    pub fn excuse_a_new_tool(&self, name: &str) {
        let cause = format!(r#"from {{"name":"{name}""#);
        self.state.lock().unwrap().refusals.retain(|refusal| !refusal.contains(&cause));
    }

    #[track_caller]
    pub fn wait(&self, wanted: impl Fn(&Request) -> bool) -> Request {
        let last = |request: &Request| {
            request.messages().last().map(|last| format!("\n{:?} {:.400}", request.agent_id, last.to_string()))
        };
        let describe =
            || format!("a request; got:{}", self.requests(|_| true).iter().filter_map(last).collect::<String>());
        until(describe, || self.requests(&wanted).into_iter().next())
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let refusals = self.take_refusals();
        if std::thread::panicking() {
            refusals.iter().for_each(|refusal| eprintln!("--- the model refused a request: {refusal}"));
        } else {
            assert!(refusals.is_empty(), "the real service would refuse these requests: {refusals:#?}");
        }
    }
}

fn unix_seconds() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn answer(state: &Mutex<State>, mut http: Exchange) {
    let Some(body) = http.body.take().filter(|_| http.path == "/v1/messages") else {
        return http.respond(404, "application/json", "{}".to_owned());
    };
    let request = Request {
        session_id: http.header("x-claude-code-session-id").unwrap_or_default(),
        agent_id: http.header("x-claude-code-agent-id"),
        body,
        time: std::time::Instant::now(),
        closed_early: false,
    };
    http.add_header("request-id", &stream::new_id("req"));

    let mut known = state.lock().unwrap();
    let history = match known.service.accept(&request.body) {
        Ok(history) => history,
        Err(refusal) => {
            let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": refusal}});
            known.refusals.push(refusal);
            return http.respond(400, "application/json", error.to_string());
        }
    };
    if let Some((percent, per_request, resets)) = &mut known.window {
        if *resets <= unix_seconds() {
            (*percent, *resets) = (0, *resets + 5 * 3_600);
        }
        *percent += *per_request;
        for (name, value) in [
            ("status", "allowed".to_owned()),
            ("5h-utilization", (*percent as f64 / 100.0).to_string()),
            ("5h-reset", resets.to_string()),
            ("7d-utilization", "0.12".to_owned()),
            ("7d-reset", (unix_seconds() / 86_400 * 86_400 + 3 * 86_400).to_string()),
        ] {
            http.add_header(&format!("anthropic-ratelimit-unified-{name}"), &value);
        }
    }
    let number = known.requests.len();
    known.requests.push(request.clone());
    let step = step_for(&known.scripts, &request);
    let mut blocks = stream::blocks(&step, &request.body);
    known.service.sign(&mut blocks, history, request.body["model"].as_str().unwrap());
    drop(known);

    step.gate.iter().for_each(Gate::wait);
    std::thread::sleep(step.delay);
    let sent = stream::send(http, &request.body, &step, blocks);
    state.lock().unwrap().requests[number].closed_early = step.pace.is_some() && sent.is_err();
}
