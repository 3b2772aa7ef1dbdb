//! The prompts that wait, in order, and the changes that the person can make to them.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::log::Source;
use crate::api::queue::{Held, Queued};
use crate::api::socket::protocol::{Action, Write};

const MOST_PROMPTS: usize = 50;
/// Of all waiting texts together.
const MOST_BYTES: usize = 1 << 20;
const CANCELLATIONS_KEPT: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub id: String,
    pub text: Arc<str>,
    /// The write that took it as a verdict's next step, if it is one.
    pub step: Option<Action>,
    /// How often Claude Code has refused it.
    pub refusals: u32,
}

impl Prompt {
    pub fn new(id: &str, text: &str) -> Self {
        Self { id: id.to_owned(), text: text.into(), step: None, refusals: 0 }
    }

    pub fn source(&self) -> Source {
        if self.step.is_some() { Source::NextStep } else { Source::Panel }
    }

    /// The bridge submits once for each key, and repeats the first result. So only a refusal earns a new key.
    pub fn key(&self) -> String {
        if self.refusals == 0 { self.id.clone() } else { format!("{}#{}", self.id, self.refusals) }
    }

    /// The write under which its outcomes are logged.
    pub fn write(&self) -> Write {
        let send = || Action::Send { agent_id: None, text: self.text.to_string(), now: false };
        Write { id: self.id.clone(), session_id: None, action: self.step.clone().unwrap_or_else(send) }
    }

    pub fn shown(&self) -> Queued {
        Queued { id: self.id.clone(), text: self.text.clone() }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Line {
    pub waiting: VecDeque<Prompt>,
    pub held: Option<Held>,
    /// It has left the line for Claude Code, and has not begun its turn.
    pub leaving: Option<Prompt>,
    /// A write that is retried at a new companion must not bring these back.
    cancelled: VecDeque<String>,
}

/// Why a text cannot be a prompt, if it cannot.
pub fn check(text: &str) -> Result<(), String> {
    if text.trim().is_empty() {
        return Err("the message is empty".to_owned());
    }
    if text.trim_start().starts_with('/') {
        return Err("a prompt from outside cannot begin with /; type commands in Claude Code".to_owned());
    }
    Ok(())
}

impl Line {
    pub fn has(&self, id: &str) -> bool {
        self.waiting.iter().chain(&self.leaving).any(|prompt| prompt.id == id)
    }

    pub fn was_cancelled(&self, id: &str) -> bool {
        self.cancelled.iter().any(|cancelled| cancelled == id)
    }

    /// Whether a prompt will go without another word from the person.
    pub fn is_moving(&self) -> bool {
        !self.waiting.is_empty() && self.held.is_none()
    }

    /// An empty line is never held, or a prompt that is sent later would wait for no reason.
    pub fn hold(&mut self, cause: Held) {
        if !self.waiting.is_empty() {
            self.held = Some(cause);
        }
    }

    pub fn add(&mut self, prompt: Prompt) -> Result<(), String> {
        if self.waiting.len() >= MOST_PROMPTS {
            return Err(format!("the queue is full: it takes {MOST_PROMPTS} prompts"));
        }
        self.check_room(prompt.text.len(), 0)?;
        self.waiting.push_back(prompt);
        Ok(())
    }

    pub fn edit(&mut self, id: &str, text: &str) -> Result<(), String> {
        let place = self.place_of(id)?;
        check(text)?;
        self.check_room(text.len(), self.waiting[place].text.len())?;
        self.waiting[place].text = text.into();
        Ok(())
    }

    pub fn cancel(&mut self, id: &str) -> Result<Prompt, String> {
        let prompt = self.take(id)?;
        self.cancelled.push_back(prompt.id.clone());
        if self.cancelled.len() > CANCELLATIONS_KEPT {
            self.cancelled.pop_front();
        }
        if self.waiting.is_empty() {
            self.held = None;
        }
        Ok(prompt)
    }

    /// A place past the end is the end.
    pub fn move_to(&mut self, id: &str, place: usize) -> Result<(), String> {
        let prompt = self.take(id)?;
        self.waiting.insert(place.min(self.waiting.len()), prompt);
        Ok(())
    }

    fn take(&mut self, id: &str) -> Result<Prompt, String> {
        let place = self.place_of(id)?;
        self.waiting.remove(place).ok_or_else(not_queued)
    }

    fn place_of(&self, id: &str) -> Result<usize, String> {
        self.waiting.iter().position(|prompt| prompt.id == id).ok_or_else(not_queued)
    }

    fn check_room(&self, added: usize, freed: usize) -> Result<(), String> {
        let used: usize = self.waiting.iter().map(|prompt| prompt.text.len()).sum();
        if used - freed + added > MOST_BYTES {
            return Err("the queue is full: its texts may take 1 MiB together".to_owned());
        }
        Ok(())
    }
}

fn not_queued() -> String {
    "that prompt is not in the queue: it may have been sent or cancelled".to_owned()
}
