//! The order in which a turn's level is chosen, as far as that takes no rating.

use serde::{Deserialize, Serialize};

use crate::api::log::{Chooser, Source};
use crate::companion::framework::World;
use crate::companion::framework::command_words::split_word;
use crate::effort::policy::{self, Context, Conversation};
use crate::session::event::LastTurn;
use crate::sys::level::Level;
use crate::sys::{config, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub next_pin: Option<Level>,
    pub session_pin: Option<Level>,
    /// The person has set a level in Claude Code, which beats a rating until they hand it back.
    pub is_typed: bool,
    /// The person has been told that ratings go above and below their default.
    pub is_explained: bool,
    pub conversation: Conversation,
    /// The end of the main conversation's last reply.
    pub reply: String,
    pub last_failed: bool,
}

pub struct Choice {
    /// `None` leaves the session's own level.
    pub level: Option<Level>,
    pub chosen_by: Chooser,
    pub reason: String,
}

impl Choice {
    pub fn new(level: Level, chosen_by: Chooser, reason: impl Into<String>) -> Self {
        Self { level: Some(level), chosen_by, reason: reason.into() }
    }

    pub fn left_alone(reason: impl Into<String>) -> Self {
        Self { level: None, chosen_by: Chooser::Session, reason: reason.into() }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rater {
    Local,
    Model,
}

impl Rater {
    pub fn of(world: &World) -> Self {
        let stands_in = world.is_auto && world.decision_block().is_some();
        if world.config.effort.rater == config::Rater::Local || stands_in { Self::Local } else { Self::Model }
    }
}

/// The turn that a level is wanted for.
pub struct Situation<'a> {
    pub source: Source,
    pub prompt: &'a str,
    pub takes_effort: bool,
    /// What was chosen for the turn before.
    pub last_level: Option<Level>,
}

impl Kept {
    /// `None` if the prompt has to be rated. Any turn of the person's uses up the pin for the next turn.
    pub fn choose(&mut self, turn: &Situation<'_>, world: &World) -> Option<Choice> {
        let next_pin = if turn.source.is_persons() { self.next_pin.take() } else { None };
        if !turn.takes_effort {
            return Some(Choice::left_alone("this model takes no effort"));
        }
        if turn.source == Source::Resume {
            let reason = "a resume keeps its turn's level";
            return Some(match turn.last_level {
                Some(level) => Choice::new(level, Chooser::FollowUp, reason),
                None => Choice::left_alone(reason),
            });
        }
        if let Some(level) = next_pin {
            return Some(Choice::new(level, Chooser::Pin, "pinned for this turn"));
        }
        if let Some(level) = self.session_pin {
            return Some(Choice::new(level, Chooser::Pin, "pinned for the session"));
        }
        if self.is_typed {
            return Some(Choice::left_alone("you set it; `/effort auto` hands it back"));
        }
        if let Some(reason) = reason_not_to_rate(turn, world) {
            return Some(Choice::left_alone(reason));
        }
        let block = match Rater::of(world) {
            Rater::Local => None,
            Rater::Model => world.decision_block(),
        };
        let is_rated_as_answer = block.is_none() && self.context().is_answered_by(turn.prompt);
        if policy::is_follow_up(turn.prompt) && !is_rated_as_answer {
            return Some(
                self.keep_level(world).unwrap_or_else(|| Choice::left_alone("a follow-up with no level to keep")),
            );
        }
        block.map(Choice::left_alone)
    }

    pub fn keep_level(&self, world: &World) -> Option<Choice> {
        let level = world.config.effort.bound(self.conversation.level?);
        Some(Choice::new(level, Chooser::FollowUp, "keeps the last level"))
    }

    pub fn context(&self) -> Context {
        Context { reply: self.reply.clone(), last_level: self.conversation.level, last_failed: self.last_failed }
    }

    pub fn go_on_from(&mut self, turn: &LastTurn) {
        self.note_reply(&turn.reply);
        self.last_failed = turn.ended_in_error;
        if let Some(level) = turn.effort.as_ref().and_then(|effort| effort.level()) {
            self.conversation.set(level);
        }
    }

    pub fn note_reply(&mut self, reply: &str) {
        text::tail(reply.trim(), policy::REPLY_LENGTH).clone_into(&mut self.reply);
    }
}

fn reason_not_to_rate(turn: &Situation<'_>, world: &World) -> Option<String> {
    if !world.config.effort.enabled {
        Some("auto effort is off".to_owned())
    } else if let Some(setting) = world.launch.own_effort {
        Some(format!("you set it with {setting}"))
    } else if !turn.source.is_persons() {
        Some("not a prompt of yours".to_owned())
    } else if turn.prompt.is_empty() || is_command(turn.prompt) {
        Some("commands are not rated".to_owned())
    } else {
        world.cache_risk()
    }
}

/// A prompt that begins with a path is none.
fn is_command(prompt: &str) -> bool {
    let (first_word, _) = split_word(prompt);
    let is_typed = first_word.strip_prefix('/').is_some_and(|name| !name.contains('/'));
    is_typed || prompt.starts_with("<command-")
}
