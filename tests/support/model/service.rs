//! The rules by which the real service refuses a request, from its pages "Preserved thinking" and "Progress updates".

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use base64::Engine;
use serde_json::{Value, json};

const MOST_BREAKPOINTS: usize = 4;

/// What came before a thinking block, which the block is bound to.
#[derive(Clone, Default)]
pub struct History {
    /// A hash of each system block, tool and content block, thinking aside.
    parts: Vec<u64>,
    /// The signature of the latest thinking block.
    last_thinking: Option<String>,
}

struct Signed {
    text: Value,
    history: History,
    /// The signatures of the thinking blocks that touch it.
    neighbours: [Option<String>; 2],
}

#[derive(Default)]
pub struct Service {
    signed: HashMap<String, Signed>,
}

impl Service {
    /// The history that the response will follow, or why there is no response.
    pub fn accept(&self, request: &Value) -> Result<History, String> {
        let messages: Vec<Message> = list(&request["messages"]).iter().map(Message::of).collect();
        // The line for billing is no part of the prompt, and a deferred tool enters it only where it is found.
        let is_billing = |block: &Value| block["text"].as_str().unwrap().starts_with("x-anthropic-billing-header");
        let mut opening = blocks_of(&request["system"]);
        opening.retain(|block| !is_billing(block));
        opening.extend(list(&request["tools"]).iter().filter(|tool| tool["defer_loading"] != true).cloned());

        let all = opening.iter().chain(messages.iter().flat_map(|message| &message.blocks));
        if all.filter(|block| block.get("cache_control").is_some()).count() > MOST_BREAKPOINTS {
            return Err(format!("more than {MOST_BREAKPOINTS} blocks have `cache_control`"));
        }
        let mut history = History { parts: opening.iter().map(hash).collect(), last_thinking: None };
        let mut parts: Vec<&Value> = opening.iter().collect();
        for (number, message) in messages.iter().enumerate() {
            check_shape(&messages, number).map_err(|cause| format!("messages.{number}: {cause}"))?;
            for (index, block) in message.blocks.iter().enumerate() {
                if is_thinking(block) {
                    self.check_thinking(&message.blocks, index, &history, &parts).map_err(|cause| {
                        format!("messages.{number}.content.{index}: Invalid `signature` in `thinking` block. {cause}")
                    })?;
                } else {
                    parts.push(block);
                }
                history.push(block);
            }
        }
        Ok(history)
    }

    /// Gives each thinking block of a response its signature, in place of its `kind`.
    pub fn sign(&mut self, blocks: &mut [Value], mut history: History, model: &str) {
        for (index, block) in blocks.iter_mut().enumerate() {
            if let Some(kind) = block.as_object_mut().unwrap().remove("kind") {
                let serial = format!("{}.{index}", self.signed.len());
                block["signature"] = json!(signature(model, kind.as_str().unwrap(), &serial));
            }
        }
        for (index, block) in blocks.iter().enumerate() {
            if let Some(signature) = signature_of(block) {
                let (text, neighbours) = (block["thinking"].clone(), neighbours(blocks, index));
                self.signed.insert(signature, Signed { text, history: history.clone(), neighbours });
            }
            history.push(block);
        }
    }

    fn check_thinking(
        &self,
        blocks: &[Value],
        index: usize,
        history: &History,
        parts: &[&Value],
    ) -> Result<(), String> {
        let signed = signature_of(&blocks[index]).and_then(|signature| self.signed.get(&signature));
        let Some(signed) = signed.filter(|signed| signed.text == blocks[index]["thinking"]) else {
            return Err("The service did not write this block.".to_owned());
        };
        if signed.neighbours != neighbours(blocks, index) {
            return Err("Adjacent thinking blocks stay or go together.".to_owned());
        }
        if history.last_thinking.is_some() && history.last_thinking != signed.history.last_thinking {
            return Err(
                "The block is bound to a different conversation: thinking is left out in the middle.".to_owned()
            );
        }
        if history.parts != signed.history.parts {
            let same = history.parts.iter().zip(&signed.history.parts).take_while(|(now, then)| now == then).count();
            let changed = parts.get(same).map_or("the end".to_owned(), |part| part.to_string());
            return Err(format!("The block is bound to a different conversation, from {changed:.300}"));
        }
        Ok(())
    }
}

impl History {
    fn push(&mut self, block: &Value) {
        match signature_of(block) {
            Some(signature) => self.last_thinking = Some(signature),
            None => self.parts.push(hash(block)),
        }
    }
}

struct Message {
    is_response: bool,
    blocks: Vec<Value>,
}

impl Message {
    fn of(message: &Value) -> Self {
        Self { is_response: message["role"] == "assistant", blocks: blocks_of(&message["content"]) }
    }
}

fn check_shape(messages: &[Message], number: usize) -> Result<(), &'static str> {
    let blocks = &messages[number].blocks;
    if blocks.iter().any(|block| block["text"].as_str().is_some_and(|text| text.trim().is_empty())) {
        return Err("a text block is blank");
    }
    if messages[number].is_response && blocks.last().is_some_and(is_thinking) {
        return Err("an assistant message ends in thinking");
    }
    let sorted_ids = |blocks: &mut dyn Iterator<Item = &Value>, field: &str| {
        let mut ids: Vec<String> = blocks.map(|block| block[field].to_string()).collect();
        ids.sort();
        ids
    };
    let next = messages.get(number + 1).map_or(&[][..], |next| &next.blocks);
    let calls = sorted_ids(&mut blocks.iter().filter(|block| block["type"] == "tool_use"), "id");
    let results = sorted_ids(&mut next.iter().take_while(|block| block["type"] == "tool_result"), "tool_use_id");
    if calls != results {
        return Err("the next message must begin with one `tool_result` for each `tool_use`");
    }
    Ok(())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string stands for one text block.
fn blocks_of(content: &Value) -> Vec<Value> {
    match content.as_str() {
        Some(text) => vec![json!({"type": "text", "text": text})],
        None => list(content).to_vec(),
    }
}

/// A cache breakpoint may move, and the order of fields says nothing.
fn hash(block: &Value) -> u64 {
    let mut block = block.clone();
    block.as_object_mut().unwrap().remove("cache_control");
    block.sort_all_objects();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(&block)
}

fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking"
}

fn signature_of(block: &Value) -> Option<String> {
    block["signature"].as_str().map(str::to_owned)
}

fn neighbours(blocks: &[Value], index: usize) -> [Option<String>; 2] {
    [blocks[..index].last(), blocks.get(index + 1)].map(|block| block.and_then(signature_of))
}

/// A protobuf. Claude Code reads the model and the kind from it, and shows a `narration` as a reply.
fn signature(model: &str, kind: &str, serial: &str) -> String {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, u8::try_from(bytes.len()).unwrap()], bytes].concat();
    let header = [field(6, model.as_bytes()), field(8, kind.as_bytes())].concat();
    base64::prelude::BASE64_STANDARD.encode([field(2, &field(1, &header)), field(3, serial.as_bytes())].concat())
}
