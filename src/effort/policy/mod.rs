//! Rates a prompt's effort by plain rules: no model, no delay. It asks how open the problem is, not how large.

mod prose;
mod repository;
mod signals;
#[cfg(test)]
mod tests;

use std::path::Path;

use rmcp::schemars::JsonSchema;
use serde::Serialize;

use self::signals::{Kind, SIGNALS};
use crate::sys::config::Config;
use crate::sys::level::Level;
use crate::sys::provider::Provider;

/// The most of a prompt that any rater looks at.
pub const RATED_LENGTH: usize = 4_000;
/// A longer prompt is more than a mechanical order, whatever verb it opens with.
const MECHANICAL_LENGTH: usize = 350;
/// A prompt that names this many of the repository's files is about how they fit together.
const MANY_FILES: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(crate = "rmcp::schemars")]
pub struct Rating {
    pub effort: Level,
    /// They quote nothing of the prompt, so they may be stored.
    pub reasons: Vec<String>,
    pub features: Vec<Feature>,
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
        reasons
            .iter_mut()
            .take(1)
            .filter(|_| !words.is_empty())
            .for_each(|it| *it += &format!(": {}", words.join(", ")));
        reasons.join("; ")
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
    pub fn new(prompt: &str, provider: Option<Provider>, ceiling: Option<Level>, config: &Config) -> Self {
        let rating = rate(prompt, Path::new(".")).within(config.effort.floor, ceiling.unwrap_or(config.effort.ceiling));
        let model = provider.and_then(|provider| config.models.of(provider, rating.effort)).map(str::to_owned);
        Self { rating, provider, model, applied: false }
    }
}

/// `folder` is the repository that the prompt is about. It is looked into only if the prompt names many files.
pub fn rate(prompt: &str, folder: &Path) -> Rating {
    let rated = crate::sys::text::head(prompt, RATED_LENGTH);
    let prose = prose::of(rated);
    let found = SIGNALS.iter().flat_map(|(kind, pattern)| {
        let feature = |found: regex_lite::Match<'_>| Feature {
            kind: *kind,
            text: found.as_str().trim_matches([' ', '.', ',', ':']).to_owned(),
        };
        pattern.find_iter(&prose).take(2).map(feature)
    });
    let mut features: Vec<Feature> = found.collect();
    let named = prose::file_names(rated);
    if named.len() >= MANY_FILES
        && let count @ MANY_FILES.. = repository::count_present(folder, named)
    {
        features.push(Feature { kind: Kind::Wide, text: format!("{count} files") });
    }
    let (effort, reason, decisive) = weigh(&features, prompt.chars().count() < MECHANICAL_LENGTH);
    Rating { effort, reasons: vec![reason.to_owned()], features, decisive }
}

fn weigh(features: &[Feature], is_short: bool) -> (Level, &'static str, &'static [Kind]) {
    use Kind::*;
    let count = |kind: Kind| features.iter().filter(|feature| feature.kind == kind).count();
    let has = |kind: Kind| count(kind) > 0;
    let is_hidden = has(Elusive) || has(Baffling);
    // A typo is a typo even in the payment code, but an order to run something there is not harmless.
    let is_risky = has(Irreversible) || (has(Critical) && !has(Cosmetic));
    let is_plain = is_short && !is_hidden && !is_risky && !has(Cause) && !has(Approach) && !has(Wide);
    match () {
        () if count(Irreversible) > 1 || (has(Irreversible) && (has(Critical) || is_hidden)) => {
            (Level::Max, "it cannot be tried first or undone", &[Irreversible, Critical])
        }
        () if (has(Mechanical) || has(Cosmetic)) && is_plain => {
            (Level::Low, "the change is given", &[Mechanical, Cosmetic])
        }
        () if has(Lookup) && is_plain && !has(Located) => (Level::Low, "it only needs looking up", &[Lookup]),
        () if count(Elusive) + count(Baffling) > usize::from(has(Located)) => {
            (Level::Xhigh, "a wrong answer would look right", &[Elusive, Baffling])
        }
        () if has(Approach) => (Level::High, "the approach is open", &[Approach]),
        () if has(Wide) => (Level::High, "it spans many files", &[Wide]),
        () if has(Cause) => (Level::High, "the cause is unknown", &[Cause]),
        () if has(Located) => (Level::Medium, "the place is known", &[Located]),
        () if has(Critical) => (Level::High, "a mistake would be costly", &[Critical]),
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
                (self.may_fall, rating.effort) = (true, level);
                rating.reasons.push(format!("one simpler prompt does not lower it from {level}"));
            }
            _ => self.set(rating.effort),
        }
        rating
    }
}
