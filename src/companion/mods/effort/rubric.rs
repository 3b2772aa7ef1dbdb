//! The question that rates a prompt.

use serde_json::Value;

use crate::api::question::{Answer, Decided, Form, Query, Question};
use crate::decision::as_text::fenced;
use crate::effort::policy::{Context, RATED_LENGTH};
use crate::sys::level::Level;
use crate::sys::{config, text};

pub const ID: &str = "effort";

const INSTRUCTIONS: &str = "How much is still to be found out before this request to a coding agent can be done right? \
    Judge that alone, not the request's length, tone or amount of work. Between two levels, take the lower. \
    The request comes first. Where it answers the agent's last reply, judge the work that it agrees to.";

fn meaning(level: Level) -> &'static str {
    match level {
        Level::Low => "Nothing. The request spells out the change, or asks for a plain fact.",
        Level::Medium => "Only the exact spot, inside a small area that the request points to.",
        Level::High => "Which of several designs to take, or which of several likely causes it is.",
        Level::Xhigh => "The mechanism itself is unknown, and a plausible explanation could well be wrong.",
        Level::Max => "The mechanism is unknown or delicate, and the work can be neither rehearsed nor reversed.",
    }
}

pub fn query(prompt: &str, context: &Context, config: &config::Effort) -> Query {
    let offered = Level::ALL.into_iter().filter(|level| config.bound(*level) == *level);
    let criteria = offered.map(|level| (level.name().to_owned(), Value::from(meaning(level)))).collect();
    let question = Question { form: Form::Choice { criteria }, instructions: INSTRUCTIONS.into() };
    Query::single(ID, state(prompt, context), ID, question)
}

/// The prompt as it is, and then whatever is known of the turn before.
fn state(prompt: &str, context: &Context) -> String {
    let mut parts = vec![text::head(prompt, RATED_LENGTH).to_owned()];
    if let Some(level) = context.last_level {
        parts.push(format!("(The last turn ran at {level} effort.)"));
    }
    if context.last_failed {
        parts.push("(The last turn failed, or left its task unsolved.)".to_owned());
    }
    if !context.reply.is_empty() {
        parts.push(fenced("end-of-last-reply", &context.reply));
    }
    parts.join("\n\n")
}

/// The level, and the words that say how it was come by.
pub fn read(decided: &Decided) -> Option<(Level, String)> {
    let Answer::Choice { choice, probabilities, .. } = decided.answers.get(ID)? else { return None };
    let ties =
        |level: &Level| probabilities.get(level.name()).is_some_and(|share| Some(share) == probabilities.get(choice));
    let level = Level::ALL.into_iter().find(ties).or(choice.parse().ok())?;
    Some((level, format!("rated {}", decided.brief(ID).replacen(choice, level.name(), 1))))
}
