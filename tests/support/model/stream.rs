//! A step's response in the real service's form: thinking first, and the output counted at the end.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use super::super::http::Exchange;
use super::script::{Pace, Step, think};

pub fn new_id(prefix: &str) -> String {
    static IDS: AtomicU64 = AtomicU64::new(0);
    format!("{prefix}_{}", IDS.fetch_add(1, Ordering::Relaxed))
}

/// The step's blocks as this request gets them, not yet signed.
pub fn blocks(step: &Step, request: &Value) -> Vec<Value> {
    let mut blocks = step.blocks.clone();
    if !matches!(request["thinking"]["type"].as_str(), Some("adaptive" | "enabled")) {
        blocks.retain(|block| block["type"] != "thinking");
    } else if blocks[0]["kind"] != "thinking" {
        blocks.splice(0..0, think("").blocks);
    }
    for block in &mut blocks {
        if block["type"] == "tool_use" {
            block["id"] = json!(new_id("toolu"));
        }
        let is_shown = match request["thinking"]["display"].as_str() {
            Some("summarized") => true,
            Some("updates") => block["kind"] == "narration",
            _ => false,
        };
        if block["type"] == "thinking" && !is_shown {
            block["thinking"] = json!("");
        }
    }
    blocks
}

pub fn send(http: Exchange, request: &Value, step: &Step, blocks: Vec<Value>) -> io::Result<()> {
    let stop = if blocks.iter().any(|block| block["type"] == "tool_use") { "tool_use" } else { "end_turn" };
    let usual = json!({"input_tokens": 10, "output_tokens": 50, "cache_creation_input_tokens": 1000, "cache_read_input_tokens": 20000});
    let usage = step.usage.clone().unwrap_or(usual);
    let mut message = json!({
        "id": new_id("msg"), "type": "message", "role": "assistant", "model": request["model"],
        "content": blocks, "stop_reason": stop, "usage": usage,
    });
    if request["stream"] != true {
        return http.respond_in_pieces(200, "application/json", [message.to_string()]);
    }

    message["content"] = json!([]);
    message["stop_reason"] = Value::Null;
    message["usage"]["output_tokens"] = json!(1);
    let mut events = vec![json!({"type": "message_start", "message": message})];
    for (index, block) in blocks.into_iter().enumerate() {
        events.extend(block_events(index, block, step.pace));
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]);
    let frames = events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
    match step.pace {
        Some(pace) => {
            http.respond_in_pieces(200, "text/event-stream", frames.inspect(|_| std::thread::sleep(pace.pause)))
        }
        None => http.respond_in_pieces(200, "text/event-stream", [frames.collect()]),
    }
}

fn block_events(index: usize, mut block: Value, pace: Option<Pace>) -> Vec<Value> {
    let (kind, field, content) = match block["type"].as_str().unwrap() {
        "text" => ("text_delta", "text", std::mem::replace(&mut block["text"], json!(""))),
        "thinking" => ("thinking_delta", "thinking", std::mem::replace(&mut block["thinking"], json!(""))),
        _ => ("input_json_delta", "partial_json", json!(std::mem::replace(&mut block["input"], json!({})).to_string())),
    };
    let signature = block.get_mut("signature").map(|signature| std::mem::replace(signature, json!("")));
    let delta = |delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let mut events = vec![json!({"type": "content_block_start", "index": index, "content_block": block})];
    let characters: Vec<char> = content.as_str().unwrap().chars().collect();
    for piece in characters.chunks(pace.map_or(usize::MAX, |pace| pace.characters)) {
        events.push(delta(json!({"type": kind, field: String::from_iter(piece)})));
    }
    events.extend(signature.map(|signature| delta(json!({"type": "signature_delta", "signature": signature}))));
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}
