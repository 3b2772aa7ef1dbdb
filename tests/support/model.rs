//! A scripted model that speaks the Messages API on loopback, and remembers each request.
//!
//! A script belongs to a cue. The last cue in a conversation decides, and each response since then is one step on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::http::{Exchange, Server};
use super::until;

#[derive(Clone, Default)]
pub struct Step {
    blocks: Vec<Value>,
    gate: Option<Gate>,
    usage: Option<Value>,
    without_tools: bool,
    delay: std::time::Duration,
    pace: Option<Pace>,
}

/// How a response trickles out.
#[derive(Clone, Copy)]
struct Pace {
    characters: usize,
    pause: std::time::Duration,
}

pub fn say(text: &str) -> Step {
    Step { blocks: vec![json!({"type": "text", "text": text})], ..Step::default() }
}

pub fn think(text: &str) -> Step {
    Step { blocks: vec![json!({"type": "thinking", "thinking": text, "signature": "made-up"})], ..Step::default() }
}

pub fn call(tool: &str, input: Value) -> Step {
    Step { blocks: vec![json!({"type": "tool_use", "name": tool, "input": input})], ..Step::default() }
}

pub fn shell(command: &str) -> Step {
    call("Bash", json!({"command": command}))
}

pub fn agent(description: &str, prompt: &str) -> Step {
    call("Agent", json!({"description": description, "prompt": prompt, "run_in_background": true}))
}

impl Step {
    /// The response is held back until the gate opens.
    pub fn after(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Both in one response.
    pub fn and(mut self, other: Self) -> Self {
        self.blocks.extend(other.blocks);
        self
    }

    /// A title request must not hang on a gate, so a completion has to be named as one.
    pub fn also_without_tools(self) -> Self {
        Self { without_tools: true, ..self }
    }

    /// It takes a while, and has read and written this many tokens.
    pub fn taking(self, millis: u64, context: u64, output: u64) -> Self {
        let usage = json!({"input_tokens": 6, "output_tokens": output, "cache_creation_input_tokens": 2 * output, "cache_read_input_tokens": context});
        Self { delay: std::time::Duration::from_millis(millis), usage: Some(usage), ..self }
    }

    /// It comes this many characters at a time, with a pause before each piece.
    pub fn slowly(self, characters: usize, millis: u64) -> Self {
        Self { pace: Some(Pace { characters, pause: std::time::Duration::from_millis(millis) }), ..self }
    }

    pub fn missing_the_cache(self) -> Self {
        Self {
            usage: Some(
                json!({"input_tokens": 10, "output_tokens": 50, "cache_creation_input_tokens": 22000, "cache_read_input_tokens": 0}),
            ),
            ..self
        }
    }
}

#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open));
    }
}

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

    pub fn requests(&self, wanted: impl Fn(&Request) -> bool) -> Vec<Request> {
        self.state.lock().unwrap().requests.iter().filter(|request| wanted(request)).cloned().collect()
    }

    pub fn last(&self) -> Request {
        self.state.lock().unwrap().requests.last().unwrap().clone()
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

fn step_for(scripts: &[(String, Vec<Step>)], request: &Request) -> Step {
    let mut step = 0;
    for message in request.messages().iter().rev() {
        if message["role"] == "assistant" {
            step += 1;
            continue;
        }
        let blocks = message["content"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
        let text: String = blocks.chain(message["content"].as_str()).collect();
        if text.contains("<task-notification>") && message["role"] == "user" {
            break;
        }
        if let Some((_, steps)) =
            scripts.iter().find(|(cue, _)| text.contains(cue) && !text.contains("<task-notification>"))
        {
            let usable = |step: &&Step| {
                !request.is_side_call()
                    || step.without_tools
                    || (step.gate.is_none() && step.blocks[0]["type"] == "text")
            };
            return steps.get(step).filter(usable).cloned().unwrap_or_else(|| say("All done."));
        }
    }
    say("All done.")
}

fn answer(state: &Mutex<State>, mut http: Exchange) {
    static IDS: AtomicU64 = AtomicU64::new(0);
    let id = || IDS.fetch_add(1, Ordering::Relaxed);
    let Some(body) = http.body.take().filter(|_| http.path == "/v1/messages") else {
        return http.respond(404, "application/json", "{}".to_owned());
    };
    let session_id = http.header("x-claude-code-session-id").unwrap_or_default();
    let request = Request {
        session_id,
        agent_id: http.header("x-claude-code-agent-id"),
        body,
        time: std::time::Instant::now(),
        closed_early: false,
    };
    let mut known = state.lock().unwrap();
    let number = known.requests.len();
    known.requests.push(request.clone());
    let mut step = step_for(&known.scripts, &request);
    drop(known);
    step.gate.iter().for_each(Gate::wait);
    std::thread::sleep(step.delay);
    let mut stop = "end_turn";
    for block in step.blocks.iter_mut().filter(|block| block["type"] == "tool_use") {
        (block["id"], stop) = (json!(format!("toolu_{}", id())), "tool_use");
    }
    let usual = json!({"input_tokens": 10, "output_tokens": 50, "cache_creation_input_tokens": 1000, "cache_read_input_tokens": 20000});
    let usage = step.usage.unwrap_or(usual);
    let mut message = json!({
        "id": format!("msg_{}", id()), "type": "message", "role": "assistant", "model": request.body["model"],
        "content": step.blocks, "stop_reason": stop, "usage": usage,
    });
    if request.body["stream"] != true {
        return http.respond(200, "application/json", message.to_string());
    }
    (message["content"], message["stop_reason"]) = (json!([]), Value::Null);
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in step.blocks.into_iter().enumerate() {
        events.extend(block_events(index, block, step.pace));
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    let Some(pace) = step.pace else {
        return http.respond(200, "text/event-stream", events.iter().map(frame).collect());
    };
    let pieces = events.iter().inspect(|_| std::thread::sleep(pace.pause)).map(frame);
    let sent = http.respond_in_pieces(200, "text/event-stream", pieces);
    state.lock().unwrap().requests[number].closed_early = sent.is_err();
}

fn block_events(index: usize, mut block: Value, pace: Option<Pace>) -> Vec<Value> {
    let (kind, field, content) = match block["type"].as_str().unwrap() {
        "text" => ("text_delta", "text", std::mem::replace(&mut block["text"], json!(""))),
        "thinking" => ("thinking_delta", "thinking", std::mem::replace(&mut block["thinking"], json!(""))),
        _ => ("input_json_delta", "partial_json", json!(std::mem::replace(&mut block["input"], json!({})).to_string())),
    };
    let delta = |delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let mut events = vec![json!({"type": "content_block_start", "index": index, "content_block": block})];
    let characters: Vec<char> = content.as_str().unwrap().chars().collect();
    for piece in characters.chunks(pace.map_or(usize::MAX, |pace| pace.characters)) {
        events.push(delta(json!({"type": kind, field: String::from_iter(piece)})));
    }
    if let Some(signature) = block.get("signature") {
        events.push(delta(json!({"type": "signature_delta", "signature": signature})));
    }
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}
