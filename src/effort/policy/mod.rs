//! Rates a prompt's effort by plain rules: no model, no delay. It asks how open the problem is, not how large.

mod context;
mod prose;
mod repository;
mod signals;
#[cfg(test)]
mod tests;

use std::path::Path;

use rmcp::schemars::JsonSchema;
use serde::Serialize;

use self::context::{Accepted, BRIEF_WORDS};
pub use self::context::{Context, REPLY_LENGTH};
use self::signals::{Kind, PLAIN_QUESTION, SIGNALS};
use crate::sys::config::Config;
use crate::sys::level::Level;
use crate::sys::provider::Provider;
use crate::sys::text;

/// The most of a prompt that any rater looks at.
pub const RATED_LENGTH: usize = 4_000;
/// A longer prompt is more than a mechanical order, whatever verb it opens with.
const MECHANICAL_LENGTH: usize = 350;
/// A prompt that names this many of the repository's files is about how they fit together.
const MANY_FILES: usize = 5;
/// A prompt with more words has more to say than one order.
const LONG_WORDS: usize = 25;
/// With this many points, a prompt that no single sign decides is rated high.
const MANY_POINTS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Rating {
    pub effort: Level,
    /// They quote nothing of the prompt, so they may be stored.
    pub reasons: Vec<String>,
    pub features: Vec<Feature>,
    /// How many weak signs of difficulty it has. They decide where no strong one does.
    pub points: usize,
    #[serde(skip)]
    decisive: &'static [Kind],
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Feature {
    pub kind: Kind,
    pub text: String,
}

impl Rating {
    /// The reasons, with the words that decided.
    pub fn explained(&self) -> String {
        let decisive = self.features.iter().filter(|feature| self.decisive.contains(&feature.kind));
        let words: Vec<String> = decisive.map(|feature| format!("\"{}\"", feature.text)).collect();
        let mut reasons = self.reasons.clone();
        if let Some(first) = reasons.first_mut()
            && !words.is_empty()
        {
            *first += &format!(": {}", words.join(", "));
        }
        reasons.join("; ")
    }

    fn raise_to(&mut self, level: Level, reason: &str) {
        if self.effort < level {
            self.effort = level;
            self.reasons.push(reason.to_owned());
        }
    }

    /// The ceiling wins over a floor that is above it.
    pub fn within(mut self, floor: Level, ceiling: Level) -> Self {
        let rated = self.effort;
        self.effort = rated.max(floor).min(ceiling);
        if self.effort != rated {
            let limit = if self.effort < rated.max(floor) { "ceiling" } else { "floor" };
            self.reasons.push(format!("rated {rated}, but the {limit} is {}", self.effort));
        }
        self
    }
}

/// A rating as `recommend` and the MCP server give it.
#[derive(Debug, Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Recommendation {
    #[serde(flatten)]
    pub rating: Rating,
    provider: Option<Provider>,
    pub model: Option<String>,
    /// Always false: it is advice.
    applied: bool,
}

impl Recommendation {
    pub fn new(
        prompt: &str,
        context: &Context,
        provider: Option<Provider>,
        ceiling: Option<Level>,
        config: &Config,
    ) -> Self {
        let rating = rate_in_context(prompt, context, Path::new("."))
            .within(config.effort.floor, ceiling.unwrap_or(config.effort.ceiling));
        let model = provider.and_then(|provider| config.models.of(provider, rating.effort)).map(str::to_owned);
        Self { rating, provider, model, applied: false }
    }
}

/// Rates a prompt alone. `folder` is the repository that it is about, which is looked into only if it names many files.
pub fn rate(prompt: &str, folder: &Path) -> Rating {
    Signs::of(prompt, folder).into_rating()
}

/// A short answer is rated by the work that it agrees to. What came before counts only where the prompt leaves room.
pub fn rate_in_context(prompt: &str, context: &Context, folder: &Path) -> Rating {
    let mut rating = rate(prompt, folder);
    if rating.effort != Level::Medium {
        return rating;
    }
    if let Some(accepted) = context.accepted_by(prompt) {
        rating = rate_accepted(&accepted, context, folder);
    } else if let Some(level) = context.last_level
        && is_follow_up(prompt)
    {
        rating.effort = level;
        rating.reasons = vec!["keeps the last level".to_owned()];
    }
    if context.last_failed {
        rating.raise_to(Level::High, "the last turn failed");
    }
    rating
}

fn rate_accepted(accepted: &Accepted, context: &Context, folder: &Path) -> Rating {
    let mut rating = rate(&accepted.work, folder);
    let is_undecided = rating.decisive.is_empty();
    rating.reasons.push("rated by the offer that it answers".to_owned());
    if is_undecided {
        let level = context.last_level.unwrap_or(Level::Medium).max(Level::Medium);
        rating.raise_to(level, "it goes on with the last turn's work");
    }
    if accepted.is_several {
        rating.raise_to(rating.effort.up().min(Level::High), "it takes on several things");
    }
    rating
}

/// What a prompt shows, before it is weighed.
struct Signs {
    features: Vec<Feature>,
    points: usize,
    words: usize,
    is_short: bool,
    is_question: bool,
}

impl Signs {
    fn of(prompt: &str, folder: &Path) -> Self {
        let rated = text::head(prompt, RATED_LENGTH);
        let prose = prose::of(rated);
        let mut features = Vec::new();
        for (kind, pattern) in SIGNALS.iter() {
            let most = if Kind::HINTS.contains(kind) { 1 } else { 2 };
            for found in pattern.find_iter(&prose).take(most) {
                let text = found.as_str().trim_matches([' ', '.', ',', ':']).to_owned();
                features.push(Feature { kind: *kind, text });
            }
        }
        let named = prose::file_names(rated);
        if named.len() >= MANY_FILES
            && let count @ MANY_FILES.. = repository::count_present(folder, named)
        {
            features.push(Feature { kind: Kind::Wide, text: format!("{count} files") });
        }
        let words = prose.split_whitespace().count();
        let hints = features.iter().filter(|feature| Kind::HINTS.contains(&feature.kind)).count();
        Self {
            features,
            points: hints + usize::from(words > BRIEF_WORDS) + usize::from(words > LONG_WORDS),
            words,
            is_short: prompt.chars().count() < MECHANICAL_LENGTH,
            // The hints know English only, so their absence says nothing of another language.
            is_question: prose.ends_with('?') && PLAIN_QUESTION.is_match(&prose),
        }
    }

    fn into_rating(self) -> Rating {
        let (effort, reason, decisive) = weigh(&self);
        Rating { effort, reasons: vec![reason.to_owned()], features: self.features, points: self.points, decisive }
    }
}

fn weigh(signs: &Signs) -> (Level, &'static str, &'static [Kind]) {
    use Kind::*;
    let Signs { points, is_short, .. } = *signs;
    let count = |kind: Kind| signs.features.iter().filter(|feature| feature.kind == kind).count();
    let has = |kind: Kind| count(kind) > 0;
    let is_hidden = has(Elusive) || has(Baffling);
    // A typo is a typo even in the payment code, but an order to run something there is not harmless.
    let is_risky = has(Irreversible) || (has(Critical) && !has(Cosmetic));
    let is_plain = is_short && !is_hidden && !is_risky && !has(Cause) && !has(Approach) && !has(Wide);
    let is_chore = has(Chore) && signs.words <= LONG_WORDS && !has(Trouble) && !has(Contrast) && !has(Review);
    // A short prompt that names the place needs one point more.
    let has_many_points = points >= MANY_POINTS + usize::from(has(Located) && is_short);
    match () {
        () if count(Irreversible) > 1 || (has(Irreversible) && (has(Critical) || is_hidden)) => {
            (Level::Max, "it cannot be tried first or undone", &[Irreversible, Critical])
        }
        () if (has(Mechanical) || has(Cosmetic)) && is_plain => {
            (Level::Low, "the change is given", &[Mechanical, Cosmetic])
        }
        () if is_chore && is_plain => (Level::Low, "it is a routine step", &[Chore]),
        () if has(Planned) && !is_risky => (Level::Medium, "the plan is already made", &[Planned]),
        () if has(Lookup) && is_plain && !has(Located) && points < 2 => {
            (Level::Low, "it only needs looking up", &[Lookup])
        }
        () if count(Elusive) + count(Baffling) > usize::from(has(Located)) => {
            (Level::Xhigh, "a wrong answer would look right", &[Elusive, Baffling])
        }
        () if has(Approach) => (Level::High, "the approach is open", &[Approach]),
        () if has(Wide) => (Level::High, "it spans many files", &[Wide]),
        () if has(Cause) => (Level::High, "the cause is unknown", &[Cause]),
        () if has_many_points => (Level::High, "there is much to weigh", &Kind::HINTS),
        () if has(Located) => (Level::Medium, "the place is known", &[Located]),
        () if has(Critical) => (Level::High, "a mistake would be costly", &[Critical]),
        () if signs.is_question && points == 0 => (Level::Low, "it is a short, plain question", &[]),
        () => (Level::Medium, "no sign that it is simple or hard", &[]),
    }
}

/// Whether a prompt only says to carry on, so that it is as hard as the work before it.
pub fn is_follow_up(prompt: &str) -> bool {
    const LEADS: &str = "y yes yeah yep yup ok okay sure go continue proceed carry keep again retry next more do still \
        no nope lgtm sounds right agreed finish resume didn't doesn't same";
    const FILLERS: &str = "on ahead going it that this so please try one once time now and then just the with for good fine \
        great thanks work working broken failing fails not let's lets all both up error problem is it's fix that's";
    let lower = prompt.to_lowercase().replace('’', "'");
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric() && c != '\'').filter(|word| !word.is_empty()).collect();
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    words.len() <= 8
        && (words.iter().any(|word| is_in(LEADS, word)) || words == ["fix", "it"])
        && words.iter().all(|word| is_in(LEADS, word) || is_in(FILLERS, word))
}

/// In a conversation the level rises at once, but falls only after two simpler prompts in a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
pub struct Conversation {
    pub level: Option<Level>,
    /// The last prompt was a simpler one.
    may_fall: bool,
}

impl Conversation {
    pub fn set(&mut self, level: Level) {
        *self = Self { level: Some(level), may_fall: false };
    }

    /// Takes the next prompt's own rating, and changes it where the conversation says so.
    pub fn next(&mut self, mut rating: Rating) -> Rating {
        match self.level {
            Some(level) if rating.effort < level && !self.may_fall => {
                self.may_fall = true;
                rating.effort = level;
                rating.reasons.push(format!("one simpler prompt does not lower it from {level}"));
            }
            _ => self.set(rating.effort),
        }
        rating
    }
}
