//! Automatic effort inside other agents' own interfaces. The choice is made here; `codex` and `opencode` carry it.

mod carry;
pub mod codex;
mod given;
pub mod opencode;
mod profile;
mod rewrite;
mod worktree;

use std::path::Path;

use super::policy::{self, Conversation};
use crate::api::log::{Chooser, EffortEntry, Entry, Payload};
use crate::sys::config::Config;
use crate::sys::level::Level;
use crate::sys::provider::{self, Provider};
use crate::sys::text;

/// One of the person's prompts, and what is known around it.
struct Asked<'a> {
    provider: Provider,
    prompt: &'a str,
    cwd: &'a Path,
    /// An effort that the person chose.
    explicit: Option<&'a str>,
    may_change_model: bool,
}

/// `offered` gives the levels of a model, or of the agent's own for `None`.
fn choose(
    asked: &Asked<'_>,
    conversation: &mut Conversation,
    config: &Config,
    offered: impl Fn(Option<&str>) -> Vec<Level>,
) -> EffortEntry {
    let before = conversation.level;
    let entry = |level: Option<Level>, chosen_by, reason: String, model: Option<&str>| EffortEntry {
        asked: None,
        level,
        chosen_by,
        reason,
        session_level: asked.explicit.map(|word| text::excerpt(word, 16)),
        changed: level.is_some() && before.is_some() && level != before,
        provider: Some(asked.provider),
        model: model.map(str::to_owned),
    };
    let left_alone = |reason: &str| entry(None, Chooser::Session, reason.to_owned(), None);
    let (wanted, chosen_by, mut reason) = match before {
        _ if asked.explicit.is_some() => return left_alone("your own setting wins"),
        _ if !config.effort.enabled => return left_alone("auto effort is off"),
        Some(level) if asked.prompt.trim().is_empty() || policy::is_follow_up(asked.prompt) => {
            (config.effort.bound(level), Chooser::FollowUp, "keeps the last level".to_owned())
        }
        _ => {
            let rating = conversation
                .next(policy::rate(asked.prompt, asked.cwd).within(config.effort.floor, config.effort.ceiling));
            (config.effort.bound(rating.effort), Chooser::LocalRating, rating.reasons.join("; "))
        }
    };
    let model = config.models.of(asked.provider, wanted).filter(|_| asked.may_change_model);
    let Some(level) = provider::nearest(wanted, &offered(model)) else {
        return left_alone(&format!("the model offers no effort up to {wanted}"));
    };
    if level != wanted {
        reason += &format!("; the model lacks {wanted}");
    }
    entry(Some(level), chosen_by, reason, model)
}

fn log_entry(conversation_id: &str, choice: EffortEntry) -> Entry {
    Entry { session_id: Some(conversation_id.to_owned()), ..Entry::outside_a_session(Payload::Effort(choice)) }
}
