//! The entries in which mods say what they decided, and why. Like all payloads, they are stored and public.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::api::question::{Decided, Query, words};
use crate::sys::clock::Millis;
use crate::sys::config::Method;
use crate::sys::level::Level;
use crate::sys::provider::Provider;
use crate::sys::text::{excerpt, loggable, mask};
use crate::sys::usage::Usage;

/// One call of the decision model. After a failure it has an `error` and no answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecisionEntry {
    pub purpose: String,
    pub excerpt: String,
    /// The instructions of each, by id.
    pub questions: IndexMap<String, String>,
    #[serde(flatten)]
    pub decided: Decided,
    pub error: Option<String>,
}

impl DecisionEntry {
    pub fn new(query: &Query, decided: Decided, error: Option<String>) -> Self {
        let questions =
            query.questions.iter().map(|(id, question)| (id.clone(), loggable(&words(&question.instructions))));
        let (purpose, excerpt) = (excerpt(&query.purpose, 40), loggable(&words(&query.state)));
        Self { purpose, excerpt, questions: questions.collect(), decided, error }
    }
}

/// The effort of a turn. If Claude Code turns out to have sent another, a second entry follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffortEntry {
    /// Absent where the session's own was left alone.
    pub level: Option<Level>,
    pub chosen_by: Chooser,
    pub reason: String,
    pub session_level: Option<String>,
    /// It differs from the turn before.
    pub changed: bool,
    /// What was wanted, where Claude Code allowed less.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<Level>,
    /// Absent in a Claude Code session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
    /// The model that `[models]` gives for the level.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// What the person thought of a turn's effort. A turn's last mark counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EffortMark {
    /// The level that ran.
    pub level: Level,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    TooLow,
    TooHigh,
}

impl std::fmt::Display for EffortMark {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.direction {
            Direction::TooLow => write!(formatter, "{} effort was too low", self.level),
            Direction::TooHigh => write!(formatter, "{} effort was too high", self.level),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chooser {
    Pin,
    Rating,
    LocalRating,
    FollowUp,
    NextStep,
    #[serde(other)]
    Session,
}

impl Chooser {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pin => "pin",
            Self::Rating | Self::LocalRating => "rating",
            Self::FollowUp => "follow-up",
            Self::NextStep => "next step",
            Self::Session => "session",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerdictEntry {
    pub goal: String,
    pub solved: Solved,
    pub gaps: Vec<String>,
    pub shortcuts: Vec<String>,
    pub needs_approval: Vec<String>,
    pub next: Vec<String>,
    pub usage: Option<Usage>,
    pub cost_usd: Option<f64>,
    pub latency_ms: Millis,
    /// Another turn had begun when it came, so it was never offered.
    pub stale: bool,
    /// The findings that the supervisor was told of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<NotedFinding>,
    /// What the model said, where the evidence lowered `solved`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged: Option<Solved>,
}

/// Something that a turn's calls show, such as a skipped test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NotedFinding {
    pub kind: String,
    pub call_id: String,
    #[serde(default)]
    pub text: String,
}

impl NotedFinding {
    pub fn is(&self, other: &Self) -> bool {
        self.kind == other.kind && self.call_id == other.call_id
    }
}

/// The person has marked a finding as wrong, or else the turn's verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrongEntry {
    pub finding: Option<NotedFinding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Solved {
    Yes,
    Partly,
    No,
}

impl Solved {
    pub fn mark(self) -> &'static str {
        ["✓", "◐", "✗"][self as usize]
    }

    pub fn words(self) -> &'static str {
        ["Solved", "Partly solved", "Not solved"][self as usize]
    }
}

impl VerdictEntry {
    pub fn is_clean(&self) -> bool {
        self.solved == Solved::Yes && self.findings().next().is_none()
    }

    /// Each with the word for its kind, the gravest first.
    pub fn findings(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let lists = [("Approve", &self.needs_approval), ("Gap", &self.gaps), ("Shortcut", &self.shortcuts)];
        lists.into_iter().flat_map(|(kind, items)| items.iter().map(move |item| (kind, item.as_str())))
    }

    pub fn masked(mut self) -> Self {
        let lists = [&mut self.gaps, &mut self.shortcuts, &mut self.needs_approval, &mut self.next];
        lists.into_iter().flatten().chain([&mut self.goal]).for_each(|text| *text = mask(text));
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleAction {
    Deny,
    Remind,
}

impl RuleAction {
    pub fn name(self) -> &'static str {
        if self == Self::Deny { "deny" } else { "remind" }
    }
}

/// A rule fired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RuleEntry {
    pub rule: String,
    pub file: std::path::PathBuf,
    pub action: RuleAction,
    /// `main`, or a subagent's type.
    pub agent: String,
    /// Or `text` or `thinking`.
    pub tool: String,
    pub path: Option<String>,
    pub before: String,
    pub matched: String,
    pub after: String,
    /// The words that the model was given.
    pub told: String,
    /// For a question rule.
    pub probability: Option<f64>,
    /// The response was cut while it streamed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
    /// The id of the call that marks the cut in the transcript.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompactEntry {
    pub method: Method,
    pub automatic: bool,
    /// Estimates.
    pub tokens_before: u64,
    pub tokens_after: u64,
    /// All in one folder.
    pub files: Vec<SavedFile>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    pub path: std::path::PathBuf,
    pub tokens: u64,
}

/// A cell of the eval kernel has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EvalEntry {
    pub excerpt: String,
    pub error: Option<String>,
    pub calls: usize,
    pub duration_ms: Millis,
    pub cost_usd: Option<f64>,
}

/// A mod acted, or did not, for a reason that needs no more than a line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepEntry {
    #[serde(rename = "mod")]
    pub by: String,
    pub reason: String,
    /// What was spent on an attempt that failed.
    pub cost_usd: Option<f64>,
}

impl StepEntry {
    pub fn new(by: &str, reason: &str) -> Self {
        Self { by: by.to_owned(), reason: mask(&excerpt(reason, 300)), cost_usd: None }
    }
}
