//! Rates a prompt's effort by plain rules: no model, no delay. It asks how open the problem is, not how large.

mod signals;

use serde::Serialize;

use self::signals::{Kind, SIGNALS};
use crate::effort::Level;

/// The most of a prompt that any rater looks at.
pub const RATED_LENGTH: usize = 4_000;
/// A longer prompt is more than a mechanical order, whatever verb it opens with.
const MECHANICAL_LENGTH: usize = 350;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rating {
    pub effort: Level,
    pub reasons: Vec<String>,
    pub features: Vec<Feature>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Feature {
    pub kind: Kind,
    pub text: String,
}

pub fn rate(prompt: &str) -> Rating {
    let prose = prose_of(crate::text::head(prompt, RATED_LENGTH));
    let found = SIGNALS.iter().filter_map(|(kind, pattern)| {
        Some(Feature { kind: *kind, text: pattern.find(&prose)?.as_str().trim().to_owned() })
    });
    let features: Vec<Feature> = found.collect();
    let has = |kind: Kind| features.iter().any(|feature| feature.kind == kind);
    let is_open = has(Kind::Cause) || has(Kind::Approach);
    let is_short = prompt.chars().count() < MECHANICAL_LENGTH;
    let (effort, reason, kinds): (_, _, &[Kind]) = match () {
        () if has(Kind::Mechanical) && is_short && !is_open => (Level::Low, "the change is given", &[Kind::Mechanical]),
        () if has(Kind::Lookup) && is_short && !is_open && !has(Kind::Elusive) => {
            (Level::Low, "it only needs looking up", &[Kind::Lookup])
        }
        () if has(Kind::Irreversible) && (has(Kind::Critical) || has(Kind::Elusive)) => {
            (Level::Max, "it cannot be tried first or undone", &[Kind::Irreversible, Kind::Critical])
        }
        () if has(Kind::Elusive) && !has(Kind::Located) => {
            (Level::Xhigh, "a wrong answer would look right", &[Kind::Elusive])
        }
        () if has(Kind::Approach) => (Level::High, "the approach is open", &[Kind::Approach]),
        () if has(Kind::Located) => (Level::Medium, "the place is known", &[Kind::Located]),
        () if has(Kind::Cause) => (Level::High, "the cause is unknown", &[Kind::Cause]),
        () if has(Kind::Critical) => (Level::High, "a mistake would be costly", &[Kind::Critical]),
        () => (Level::Medium, "nothing marks it as given or as open", &[]),
    };
    let words: Vec<String> =
        features.iter().filter(|it| kinds.contains(&it.kind)).map(|it| format!("\"{}\"", it.text)).collect();
    let reason = if words.is_empty() { reason.to_owned() } else { format!("{reason}: {}", words.join(", ")) };
    Rating { effort, reasons: vec![reason], features }
}

/// In lower case, with code and file names replaced: `auth.md` says nothing of authentication.
fn prose_of(prompt: &str) -> String {
    let outside_code: Vec<&str> = prompt.split("```").step_by(2).flat_map(|part| part.split('`').step_by(2)).collect();
    let lower = outside_code.join(" CODE ").to_lowercase().replace('’', "'");
    let word = |word: &str| {
        let core = word.trim_matches(|c: char| !c.is_alphanumeric());
        let has_ending =
            core.rsplit_once('.').is_some_and(|(stem, end)| stem.len() > 1 && end.starts_with(char::is_alphabetic));
        if has_ending {
            "file".to_owned()
        } else if core.contains('_') {
            "code".to_owned()
        } else {
            word.to_owned()
        }
    };
    lower.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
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
    simpler: Option<Level>,
}

impl Conversation {
    pub fn set(&mut self, level: Level) {
        *self = Self { level: Some(level), simpler: None };
    }

    /// Takes the next prompt's own rating, and changes it where the conversation says so.
    pub fn next(&mut self, mut rating: Rating) -> Rating {
        match (self.level, self.simpler) {
            (Some(level), None) if rating.effort < level => {
                self.simpler = Some(std::mem::replace(&mut rating.effort, level));
                rating.reasons.push(format!("one simpler prompt does not lower it from {level}"));
            }
            _ => self.set(rating.effort),
        }
        rating
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openness_decides_rather_than_single_words() {
        for (prompt, level) in [
            ("fix the typo in auth.md", Level::Low),
            ("rename `race_condition` to `contest`", Level::Low),
            ("this test broke after my last edit", Level::Medium),
            ("add pagination to the public API", Level::High),
            ("the job hangs about once a week", Level::Xhigh),
            ("re-shard the production table while it serves", Level::Max),
        ] {
            assert_eq!(rate(prompt).effort, level, "{prompt}");
        }
    }

    #[test]
    fn a_follow_up_says_nothing_of_its_own() {
        assert!(
            ["go on", "Yes.", "try again", "ok, do it", "still failing", "that didn't work"]
                .into_iter()
                .all(is_follow_up)
        );
        assert!(!["yes, and rename the flag", "fix the error", "", "继续写测试"].into_iter().any(is_follow_up));
    }

    #[test]
    fn a_conversation_rises_at_once_and_falls_after_two() {
        let mut conversation = Conversation::default();
        let prompts = ["rename x", "it hangs about once a week", "rename y", "rename z"];
        assert_eq!(
            prompts.map(|prompt| conversation.next(rate(prompt)).effort),
            [Level::Low, Level::Xhigh, Level::Xhigh, Level::Low]
        );
    }
}
