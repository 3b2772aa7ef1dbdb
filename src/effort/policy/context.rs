//! What came before a prompt, and which part of an offer a short answer takes up.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::sys::level::Level;
use crate::sys::text;

/// The most of a reply's end that any rater looks at.
pub const REPLY_LENGTH: usize = 1_500;
/// A question further from the reply's end than this was not put to the person.
const CLOSING_LENGTH: usize = 400;
/// A prompt with more words says for itself what it wants.
pub const BRIEF_WORDS: usize = 8;

const ASSENTS: [&str; 13] =
    ["y", "yes", "yeah", "yep", "yup", "ok", "okay", "sure", "go", "do", "proceed", "continue", "lgtm"];
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];

/// The words with which a reply offers to do something, and the work that it names.
static OFFER: LazyLock<Regex> = LazyLock::new(|| {
    let lead = "(?:want|like) me to|(?:shall|should) (?:i|we)|i (?:can|could)|let me know";
    Regex::new(&format!(r"(?i)\b(?:{lead})\b([^?\n]*)")).expect("the pattern is tested")
});
/// What begins one of several options: `2.`, `(2)` or `Option B`.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|[\s*(])(?:option ([1-9a-e])\b[.):]?|([1-9])[.):][\s*])").expect("the pattern is tested")
});

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Context {
    /// The end of the reply that the prompt answers.
    pub reply: String,
    pub last_level: Option<Level>,
    /// The last turn ended in an error, or its verdict was not "solved".
    pub last_failed: bool,
}

/// The part of a reply that a short answer agrees to.
pub struct Accepted {
    pub work: String,
    pub is_several: bool,
}

impl Context {
    /// Whether a prompt that only says to carry on gets its meaning from the reply.
    pub fn is_answered_by(&self, prompt: &str) -> bool {
        self.asks() || self.accepted_by(prompt).is_some()
    }

    /// `None` unless the prompt is short and says yes, or picks among options.
    pub fn accepted_by(&self, prompt: &str) -> Option<Accepted> {
        let reply = text::tail(self.reply.trim(), REPLY_LENGTH);
        let lower = prompt.trim().to_lowercase();
        let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        if reply.is_empty() || words.len() > BRIEF_WORDS || lower.ends_with('?') {
            return None;
        }
        let takes_all = words.iter().any(|word| ["both", "all"].contains(word));
        let picks = picks(&words);
        let mut chosen = Vec::new();
        for option in options(reply) {
            if takes_all || picks.contains(&option.number) {
                chosen.push(option.text);
            }
        }
        if !chosen.is_empty() {
            return Some(Accepted { work: chosen.join(". "), is_several: takes_all || picks.len() > 1 });
        }
        let agrees = takes_all || !picks.is_empty() || words.first().is_some_and(|word| ASSENTS.contains(word));
        if !agrees || !self.asks() {
            return None;
        }
        let offered = OFFER.captures_iter(self.closing()).last().and_then(|found| found.get(1));
        let work = offered.map_or(self.closing(), |work| work.as_str());
        Some(Accepted { work: work.trim().to_owned(), is_several: takes_all })
    }

    fn closing(&self) -> &str {
        text::tail(self.reply.trim(), CLOSING_LENGTH)
    }

    fn asks(&self) -> bool {
        self.closing().contains('?') || OFFER.is_match(self.closing())
    }
}

/// The numbers of the options that these words name.
fn picks(words: &[&str]) -> BTreeSet<u32> {
    let mut picks = BTreeSet::new();
    for (index, word) in words.iter().enumerate() {
        // "a" is also a word.
        let may_be_letter = words.len() == 1 || (index > 0 && words[index - 1] == "option");
        if let Some(place) = ORDINALS.iter().position(|ordinal| ordinal == word) {
            picks.insert(place as u32 + 1);
        } else if may_be_letter || word.starts_with(|c: char| c.is_ascii_digit()) {
            picks.extend(number_of(word));
        }
    }
    picks
}

/// Of a label such as `2` or `B`.
fn number_of(label: &str) -> Option<u32> {
    match label.to_ascii_lowercase().as_bytes() {
        [digit @ b'1'..=b'9'] => Some(u32::from(digit - b'0')),
        [letter @ b'a'..=b'e'] => Some(u32::from(letter - b'a') + 1),
        _ => None,
    }
}

struct Offered<'a> {
    number: u32,
    text: &'a str,
}

/// Each runs to the next one, or to the end of its paragraph.
fn options(reply: &str) -> Vec<Offered<'_>> {
    let mut options = Vec::new();
    for found in OPTION.captures_iter(reply) {
        let label = found.get(1).or(found.get(2));
        let Some(number) = label.and_then(|label| number_of(label.as_str())) else { continue };
        let rest = &reply[found.get(0).map_or(0, |whole| whole.end())..];
        let own = OPTION.find(rest).map_or(rest, |next| &rest[..next.start()]);
        let paragraph = own.split("\n\n").next().unwrap_or_default();
        options.push(Offered { number, text: paragraph.trim_matches([' ', '*']) });
    }
    options
}
