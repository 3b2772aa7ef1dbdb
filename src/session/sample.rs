//! Writes transcripts for tests, a record at a time.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Session, SessionReader};
use crate::sys::clock::{self, Millis};

/// 2026-03-02 14:00:00 UTC.
pub const START: Millis = 1_772_460_000_000;

#[derive(Clone, Default)]
pub struct Sample {
    pub text: String,
    pub seconds: i64,
    name: String,
    count: u32,
}

impl Sample {
    /// `name` keeps the ids of different files apart.
    pub fn new(name: &str, seconds: i64) -> Self {
        Self { name: name.to_owned(), seconds, ..Self::default() }
    }

    pub fn record(mut self, fields: Value) -> Self {
        let mut record = json!({
            "parentUuid": format!("{}-{}", self.name, self.count), "uuid": format!("{}-{}", self.name, self.count + 1),
            "sessionId": "s1", "cwd": "/src/api-server", "gitBranch": "main",
            "timestamp": clock::timestamp(START + self.seconds * 1000).to_string(),
        });
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.text += &format!("{record}\n");
        self.count += 1;
        self.seconds += 2;
        self
    }

    pub fn prompt(self, text: &str) -> Self {
        let id = format!("prompt-{}", self.count);
        self.record(json!({"type": "user", "promptId": id, "message": {"role": "user", "content": text}}))
    }

    pub fn respond(self, effort: &str, block: Value, stop: &str) -> Self {
        let usage = json!({"input_tokens": 10, "output_tokens": 900, "cache_creation_input_tokens": 4000, "cache_read_input_tokens": 300_000});
        let id = format!("msg-{}-{}", self.name, self.count);
        let message = json!({"id": id, "role": "assistant", "model": "claude-opus-5-6", "content": [block], "stop_reason": stop, "usage": usage});
        self.record(json!({"type": "assistant", "effort": effort, "message": message}))
    }

    pub fn answer(self, effort: &str, text: &str) -> Self {
        self.respond(effort, json!({"type": "text", "text": text}), "end_turn")
    }

    pub fn call(self, effort: &str, id: &str, tool: &str, input: Value) -> Self {
        self.respond(effort, json!({"type": "tool_use", "id": id, "name": tool, "input": input}), "tool_use")
    }

    pub fn result(self, id: &str, output: &str, failed: bool) -> Self {
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed});
        self.record(json!({"type": "user", "message": {"role": "user", "content": [block]}}))
    }

    /// Starts a background agent whose prompt is its description.
    pub fn launch(self, effort: &str, agent_id: &str, description: &str) -> Self {
        let block = json!({"type": "tool_result", "tool_use_id": agent_id, "content": "launched"});
        let result = json!({"status": "async_launched", "agentId": agent_id});
        self.call(effort, agent_id, "Agent", json!({"description": description, "prompt": description}))
            .record(json!({"type": "user", "message": {"role": "user", "content": [block]}, "toolUseResult": result}))
    }

    pub fn save(&self, folder: &Path) {
        let file =
            if self.name == "s1" { "s1.jsonl".to_owned() } else { format!("s1/subagents/agent-{}.jsonl", self.name) };
        std::fs::create_dir_all(folder.join("s1/subagents")).unwrap();
        std::fs::write(folder.join(file), &self.text).unwrap();
    }
}

pub fn reader(folder: &Path) -> SessionReader {
    SessionReader::new(&folder.join("s1.jsonl"), Arc::default()).with_told_work()
}

/// As seen while its Claude Code runs.
pub fn read(folder: &Path) -> Session {
    let mut reader = reader(folder);
    reader.read_all();
    reader.session(Some(0))
}
