//! What a story tells the model to answer.
//!
//! A script belongs to a cue. The last cue in a conversation decides, and each response since then is one step on.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::Request;

#[derive(Clone, Default)]
pub struct Step {
    pub(super) blocks: Vec<Value>,
    pub(super) gate: Option<Gate>,
    pub(super) usage: Option<Value>,
    without_tools: bool,
    pub(super) delay: std::time::Duration,
    pub(super) pace: Option<Pace>,
}

/// How a response trickles out.
#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub(super) characters: usize,
    pub(super) pause: std::time::Duration,
}

pub fn say(text: &str) -> Step {
    Step { blocks: vec![json!({"type": "text", "text": text})], ..Step::default() }
}

/// Reasoning. Its text is sent only to a request that asks for summaries.
pub fn think(text: &str) -> Step {
    Step { blocks: vec![json!({"type": "thinking", "thinking": text, "kind": "thinking"})], ..Step::default() }
}

/// A progress update: what the model says before a tool call.
pub fn update(text: &str) -> Step {
    Step { blocks: vec![json!({"type": "thinking", "thinking": text, "kind": "narration"})], ..Step::default() }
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

pub(super) fn step_for(scripts: &[(String, Vec<Step>)], request: &Request) -> Step {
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
