//! Drives the companion's core by hand, for tests of the mods.

use serde_json::{Value, json};

use super::bridge::protocol::{HostCall, Push, Ticket};
use super::core::Core;
use super::framework::{Effect, Event, World};
use crate::api::log::Payload;
use crate::api::question::{Decided, Query};
use crate::api::reply::Reply;
use crate::api::socket::protocol::Write;
use crate::effort::policy;
use crate::sys::config::{self, Loaded};
use crate::sys::level::Level;

pub struct Bench {
    pub core: Core,
    /// Everything so far.
    pub effects: Vec<Effect>,
    pub session_id: &'static str,
    number: u64,
}

impl Bench {
    pub fn new(version: &str, config: &str) -> Self {
        Self::with_memory(version, config, None)
    }

    pub fn with_memory(version: &str, config: &str, memory: Option<&str>) -> Self {
        let mut bench = Self { core: Core::new(World::default()), effects: Vec::new(), session_id: "s1", number: 0 };
        bench.configure(config);
        bench.event(json!({"type": "hello", "cwd": "/src", "interactive": true, "version": version, "memory": memory, "successor": false, "managed": false, "model": "claude-opus-5-6"}));
        bench
    }

    pub fn configure(&mut self, source: &str) {
        let (config, problems) = config::parse("config.toml".as_ref(), source);
        assert_eq!(problems, []);
        self.core.configure(Loaded { config, ..Loaded::default() });
        self.settle();
    }

    /// Takes the effects, and gives the results of those that only read.
    pub fn settle(&mut self) {
        let effects = self.core.effects();
        if effects.is_empty() {
            return;
        }
        for effect in effects {
            match &effect {
                Effect::Rate(ticket, prompt, context) => {
                    let rating = policy::rate_in_context(prompt, context, self.core.world.cwd.as_ref());
                    self.core.dispatch(&Event::Rated(*ticket, &rating));
                }
                Effect::ReadFindings(ticket, _) => self.core.dispatch(&Event::Found(*ticket, &[])),
                _ => {}
            }
            self.effects.push(effect);
        }
        self.settle();
    }

    pub fn event(&mut self, event: Value) -> Ticket {
        self.number += 1;
        let events = [json!({"number": self.number, "session_id": self.session_id, "event": event})];
        let ask = self.core.batch(serde_json::from_value(json!({"events": events, "asked_until": i64::MAX})).unwrap());
        self.settle();
        ask
    }

    /// The level that a step was answered with.
    pub fn effort(&self, ask: Ticket) -> Option<Level> {
        serde_json::from_value(self.answer(ask).unwrap()["effort"].clone()).unwrap()
    }

    /// The answer as the bridge gets it.
    pub fn answer(&self, ask: Ticket) -> Option<&Value> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Answer(ticket, answer) if *ticket == ask => Some(&answer.0),
            _ => None,
        })
    }

    /// Begins a turn whose turn id and prompt id are both `id`.
    pub fn start_turn(&mut self, id: &str, text: &str, origin: Option<&str>) {
        origin.map(|origin| self.event(json!({"type": "submitted", "text": text, "origin": origin})));
        self.event(json!({"type": "prompt", "prompt_id": id, "text": text}));
        self.event(json!({"type": "turn_started", "turn_id": id, "text": text}));
    }

    pub fn end_turn(&mut self, id: &str, reason: &str, answer: &str) {
        self.event(
            json!({"type": "turn_ended", "turn_id": id, "reason": reason, "answer": answer, "duration_ms": 1.0}),
        );
    }

    pub fn write(&mut self, write: Value) -> Option<Reply> {
        let write: Write = serde_json::from_value(write).unwrap();
        let earlier = self.core.write(&write);
        self.settle();
        earlier.or_else(|| self.reply(&write.id))
    }

    pub fn reply(&self, id: &str) -> Option<Reply> {
        self.effects.iter().rev().find_map(|effect| match effect {
            Effect::Reply { write_id, reply } if write_id == id => Some(reply.clone()),
            _ => None,
        })
    }

    pub fn calls(&self) -> Vec<(Ticket, &HostCall)> {
        let calls = self.effects.iter().filter_map(|effect| match effect {
            Effect::Push(Push::Call { ticket, call, .. }) => Some((*ticket, call)),
            _ => None,
        });
        calls.collect()
    }

    /// Finishes the newest host call.
    pub fn finish(&mut self, result: Value) {
        let ticket = self.calls().last().unwrap().0;
        self.event(json!({"type": "done", "ticket": ticket, "result": result}));
    }

    /// Answers the newest question to System One.
    pub fn decide(&mut self, id: &str, answer: Value) {
        let answers = [(id.to_owned(), serde_json::from_value(answer).unwrap())].into();
        self.core.dispatch(&Event::Fetched(
            self.queries().last().unwrap().0,
            &Ok(Decided { answers, ..Decided::default() }),
        ));
        self.settle();
    }

    pub fn queries(&self) -> Vec<(Ticket, &Query)> {
        let queries = self.effects.iter().filter_map(|effect| match effect {
            Effect::Fetch { ticket, query, .. } => Some((*ticket, &**query)),
            _ => None,
        });
        queries.collect()
    }

    /// The first step of a turn, in a session whose own effort is medium.
    pub fn step(&mut self, id: &str, model: &str) -> Ticket {
        self.event(json!({"type": "step", "turn_id": id, "model": model, "effort": "medium"}))
    }

    /// What the bridge keeps.
    pub fn memory(&self) -> Option<&str> {
        self.effects.iter().rev().find_map(|effect| match effect {
            Effect::Push(Push::Remember { memory }) => Some(memory.as_str()),
            _ => None,
        })
    }

    /// A new companion for the same Claude Code.
    pub fn restart(&self, config: &str) -> Self {
        Self::with_memory(&self.core.world.claude_version, config, self.memory())
    }

    pub fn logged(&self, kind: &str) -> Vec<&Payload> {
        let payloads = self.effects.iter().filter_map(|effect| match effect {
            Effect::Log(entry) if entry.payload.kind() == kind => Some(&entry.payload),
            _ => None,
        });
        payloads.collect()
    }

    pub fn summaries(&self, kind: &str) -> Vec<String> {
        self.logged(kind).into_iter().map(Payload::summary).collect()
    }
}
