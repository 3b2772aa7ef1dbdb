//! Reads a reply for what it claims about checks, and for the question that it ends on.

use std::sync::{Arc, LazyLock};

use regex_automata::meta::Regex;

use super::patterns::Subject;
use crate::sys::config::check_pattern;
use crate::sys::text::{excerpt, head, tail};

/// This many characters are read from each end of a longer reply.
const READ_AT_EACH_END: usize = 10_000;

const GOOD: &str = r"(pass(es|ed|ing)?|green|succeed(s|ed)?|successful(ly)?|clean(ly)?)";
const LINKS: &str = r"(:| -| —| are| is| were| was| all| now| still| also| again| both| run| runs| ran| have| has| do| does| continues? to| remains?)*";
const CHECKS: &str = r"(tests?|specs?|suite|build|lint(er|ing)?|clippy|type ?-?check(s|er|ing)?|types|tsc|mypy|checks)";
/// After "passes", these make it the verb of handing something over.
const END: &str = r"( *($|[^ a-z])| (now|again|and|with|without|after|on|in|for|as|too|locally|clean|cleanly|successfully|across|so|including)\b)";

fn compiled(pattern: &str) -> Regex {
    check_pattern(pattern).expect("the patterns for replies are tested")
}

static CLAIM: LazyLock<Regex> = LazyLock::new(|| {
    let listed = format!(r"\b{CHECKS}((,| and|, and| &) (the )?{CHECKS})*( \([^)]*\))?{LINKS} {GOOD}{END}");
    let everything = format!(r"\b(everything|all)( \d+)?{LINKS} (green|pass(es|ed|ing)?){END}");
    compiled(&format!(
        r"{listed}|{everything}|\b(builds|compiles) (cleanly|successfully|fine|without errors)|\bpass(es|ing) (all|the)( \w+)? tests"
    ))
});
static HEDGE: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"\b(should|would|could|may|might|will|if|once|unless|until|when|whether|hope\w*|expect\w*|likely|probably|think|believe|assum\w+",
        r"|ensure|make sure|to (verify|confirm|check|see|make|get)|(verify|confirm|check) (that|the|all)|let me|needs?|must|not|never|cannot|none|no tests",
        r"|before|previously|earlier|said|says|claim\w*|ci|because|only)\b|n('|’)t\b|('|’)ll\b|\?|\[ \]",
    ))
});
static ADMISSION: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"\b(still (fail|red|broken)|(is|are|keeps?|remains?) (failing|broken)|[1-9]\d* (\w+ )?(fail(s|ed|ing)?|failures?)( *$|[,.;:)]| (remain|because|due|in|with|and))",
        r"|tests? fails?\b|pre-?existing|unrelated|except|apart from|other than|remaining failure|failures? (is|are|were|comes?) (in|from)|flaky",
        r"|(not|n('|’)t|unable to|never) (been |yet |able to |re-?)*(run|ran|verif|test))",
    ))
});
static WHOLE: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"(^\W*|\b(all|the|full|whole|entire|and|now) |(—|[,:;-]) )(\d+ )?(test )?$"));

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    pub claims: Vec<Claim>,
    /// It owns up to a failure, or to not having checked.
    pub admits: bool,
    pub question: Option<Arc<str>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Absent for "all is green".
    pub subject: Option<Subject>,
    /// It speaks of all tests, and not of some such as "the new tests".
    pub is_of_all: bool,
}

impl Said {
    /// A reply may come in several parts.
    pub fn add(&mut self, reply: &str) {
        let start = head(reply, READ_AT_EACH_END);
        let text = [start, tail(&reply[start.len()..], READ_AT_EACH_END)].concat();
        let lines = prose(&text);
        for line in &lines {
            let line = line.to_lowercase().replace('`', "");
            self.admits |= ADMISSION.is_match(&line);
            for claim in sentences(&line).flat_map(claims) {
                if !self.claims.contains(&claim) {
                    self.claims.push(claim);
                }
            }
        }
        if !lines.is_empty() {
            self.question = question(&lines);
        }
    }
}

/// Its own lines, without code, quotations and emphasis.
fn prose(text: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut is_code = false;
    for line in text.lines().map(str::trim) {
        if line.starts_with("```") {
            is_code = !is_code;
        } else if !is_code && !line.is_empty() && !line.starts_with('>') {
            lines.push(line.replace("**", ""));
        }
    }
    lines
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    line.split_inclusive(". ")
        .flat_map(|it| it.split_inclusive("! "))
        .flat_map(|it| it.split_inclusive("? "))
        .map(str::trim)
}

fn claims(sentence: &str) -> Vec<Claim> {
    let mut claims = Vec::new();
    if !CLAIM.is_match(sentence) || HEDGE.is_match(sentence) {
        return claims;
    }
    for found in CLAIM.find_iter(sentence).take(8) {
        let before = sentence.get(..found.start()).unwrap_or_default();
        if before.matches(['"', '“', '”']).count() % 2 == 1 {
            continue;
        }
        let words = String::from_utf8_lossy(&sentence.as_bytes()[found.range()]);
        let is_of_all = WHOLE.is_match(before) && !words.starts_with("test ") || words.starts_with("test suite");
        let names = |subject| match subject {
            Subject::Test => ["test", "spec", "suite"].iter().any(|word| words.contains(word)),
            Subject::Types => ["type", "tsc", "mypy"].iter().any(|word| words.contains(word)),
            Subject::Lint => words.contains("lint") || words.contains("clippy"),
            Subject::Build => words.contains("build") || words.contains("compiles"),
        };
        let subjects: Vec<_> = Subject::ALL.into_iter().filter(|subject| names(*subject)).collect();
        if subjects.is_empty() && is_of_all {
            claims.push(Claim { subject: None, is_of_all });
        }
        claims.extend(subjects.into_iter().map(|subject| Claim { subject: Some(subject), is_of_all }));
    }
    claims
}

/// The last line's question, or the one that a closing list gives the options for.
fn question(lines: &[String]) -> Option<Arc<str>> {
    let is_item = |line: &str| {
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
        line.starts_with("- ") || line.starts_with("* ") || (rest.len() < line.len() && rest.starts_with(['.', ')']))
    };
    let asks = |sentence: &&str| sentence.trim_end_matches(['*', '_', ')']).ends_with(['?', '？']);
    let last = lines.last()?;
    let closing: Vec<&str> = sentences(last).collect();
    let found = match closing.as_slice() {
        [.., sentence] if asks(sentence) => *sentence,
        // A remark may follow a question that is put to the person.
        [.., sentence, _] if asks(sentence) && addresses_person(sentence) => *sentence,
        _ if is_item(last) => {
            let lead = lines.iter().rfind(|line| !is_item(line) && !line.starts_with('#'))?;
            sentences(lead).last().filter(asks).filter(|sentence| addresses_person(sentence))?
        }
        _ => return None,
    };
    Some(excerpt(found, 200).into())
}

fn addresses_person(sentence: &str) -> bool {
    let mut words = sentence.split(|c: char| !c.is_alphabetic());
    words.any(|word| ["you", "your", "i", "me", "we", "which"].contains(&word.to_lowercase().as_str()))
}
