//! What each kind of entry holds, and the line that stands for it.
//!
//! These shapes are stored and public: a field may be added with a default, never renamed or removed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    CompactEntry, DecisionEntry, EffortEntry, EvalEntry, RuleEntry, RunEntry, StepEntry, VerdictEntry, WrongEntry,
};
use crate::api::queue::CANCELLED;
use crate::api::reply::{Reply, Status};
use crate::sys::clock::Millis;
use crate::sys::process::ProcessId;
use crate::sys::text::{excerpt, format};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "payload", rename_all = "snake_case")]
pub enum Payload {
    Session(SessionEntry),
    Turn(TurnEntry),
    Agent(AgentEntry),
    Steer(SteerEntry),
    Notice(NoticeEntry),
    Decision(DecisionEntry),
    Effort(EffortEntry),
    EffortMark(super::EffortMark),
    Verdict(VerdictEntry),
    Wrong(WrongEntry),
    Rule(RuleEntry),
    RuleOutcome(super::RuleOutcomeEntry),
    RulesLoaded(super::RulesLoadedEntry),
    Compact(CompactEntry),
    Eval(EvalEntry),
    Run(RunEntry),
    Context(ContextEntry),
    Hold(HoldEntry),
    Verify(super::VerifyEntry),
    UntilGreen(StepEntry),
    Ci(super::CiEntry),
    Resume(StepEntry),
    Skip(StepEntry),
    Failure(StepEntry),
    /// From a newer version or another program.
    #[serde(skip)]
    Unknown {
        kind: String,
        json: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionEntry {
    pub event: Phase,
    pub cwd: String,
    pub socket: PathBuf,
    pub host: ProcessId,
    pub claude_version: String,
    pub interactive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Started,
    Ended,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum TurnEntry {
    Started { source: Source, excerpt: String },
    Ended { reason: String, duration_ms: Millis },
}

/// Who began a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Typed,
    Panel,
    NextStep,
    Resume,
    Notification,
    #[serde(other)]
    Other,
}

impl Source {
    pub fn is_persons(self) -> bool {
        matches!(self, Self::Typed | Self::Panel | Self::NextStep)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum AgentEntry {
    Started { description: String, agent_type: String, model: String },
    Ended { description: Option<String>, reason: String, duration_ms: Millis },
}

/// A write and its outcome. One that was queued gets a second entry.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SteerEntry {
    pub write_id: String,
    pub action: String,
    pub excerpt: String,
    #[serde(flatten)]
    pub reply: Reply,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoticeEntry {
    pub text: String,
}

/// Where Claude Code compacts this session's context, for readers that have no line to its companion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContextEntry {
    pub model: String,
    pub compacts_at: u64,
}

/// A loop waits before its next request. An entry without an agent is about the main conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HoldEntry {
    pub event: Phase,
    pub cause: HoldCause,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HoldCause {
    Pause,
    Limit,
}

impl Payload {
    pub fn kind(&self) -> &str {
        match self {
            Self::Session(_) => "session",
            Self::Turn(_) => "turn",
            Self::Agent(_) => "agent",
            Self::Steer(_) => "steer",
            Self::Notice(_) => "notice",
            Self::Decision(_) => "decision",
            Self::Effort(_) => "effort",
            Self::EffortMark(_) => "effort_mark",
            Self::Verdict(_) => "verdict",
            Self::Wrong(_) => "wrong",
            Self::Rule(_) => "rule",
            Self::RuleOutcome(_) => "rule_outcome",
            Self::RulesLoaded(_) => "rules_loaded",
            Self::Compact(_) => "compact",
            Self::Eval(_) => "eval",
            Self::Run(_) => "run",
            Self::Context(_) => "context",
            Self::Hold(_) => "hold",
            Self::Verify(_) => "verify",
            Self::UntilGreen(_) => "until_green",
            Self::Ci(_) => "ci",
            Self::Resume(_) => "resume",
            Self::Skip(_) => "skip",
            Self::Failure(_) => "failure",
            Self::Unknown { kind, .. } => kind,
        }
    }

    /// The mod that it came from, or else its kind.
    pub fn author(&self) -> &str {
        match self {
            Self::Decision(decision) => &decision.purpose,
            Self::Verdict(_) => "supervisor",
            Self::RuleOutcome(_) | Self::RulesLoaded(_) => "rule",
            Self::Skip(step) | Self::Failure(step) => &step.by,
            other => other.kind(),
        }
    }

    /// What a mod spent on it, in dollars. Every kind calls this `cost_usd`, so that SQL can add it up.
    pub fn cost(&self) -> Option<f64> {
        match self {
            Self::Decision(decision) => decision.decided.cost_usd,
            Self::Verdict(verdict) => verdict.cost_usd,
            Self::Compact(compaction) => compaction.cost_usd,
            Self::Eval(cell) => cell.cost_usd,
            Self::Failure(step) => step.cost_usd,
            _ => None,
        }
    }

    pub fn json(&self) -> serde_json::Result<String> {
        match self {
            Self::Unknown { json, .. } => Ok(json.clone()),
            known => Ok(serde_json::to_value(known)?["payload"].to_string()),
        }
    }

    pub fn is_failure(&self) -> bool {
        match self {
            // The person asked for that.
            Self::Steer(steer) if steer.reply == Reply::failed(CANCELLED) => false,
            Self::Steer(steer) => steer.reply.status == Status::Failed,
            Self::Decision(decision) => decision.error.is_some(),
            Self::Eval(cell) => cell.error.is_some(),
            Self::Notice(_) | Self::Failure(_) => true,
            _ => false,
        }
    }

    /// One safe line.
    pub fn summary(&self) -> String {
        let ended = |reason: &str, duration: &Millis| {
            let how = match reason {
                "answer" => "finished",
                "aborted" => "stopped",
                other => other,
            };
            format!("{how} after {}", format::duration(*duration))
        };
        let line = match self {
            Self::Session(session) if session.event == Phase::Ended => "ended".to_owned(),
            Self::Session(session) => format!("connected to Claude Code {}", session.claude_version),
            Self::Turn(TurnEntry::Started { source: Source::Notification, .. }) => {
                "a background task reported".to_owned()
            }
            Self::Turn(TurnEntry::Started { excerpt, .. }) => excerpt.clone(),
            Self::Turn(TurnEntry::Ended { reason, duration_ms }) => ended(reason, duration_ms),
            Self::Agent(AgentEntry::Started { description, .. }) => format!("started: {description}"),
            Self::Agent(AgentEntry::Ended { description, reason, duration_ms }) => {
                join([ended(reason, duration_ms), description.clone().unwrap_or_default()], ": ")
            }
            Self::Steer(SteerEntry { action, excerpt, reply, .. }) => {
                let cause = reply.note.clone().unwrap_or_default();
                join([format!("{} {}", action.replace('_', " "), reply.status.name()), cause, excerpt.clone()], ": ")
            }
            Self::Decision(decision) => decision.error.clone().unwrap_or_else(|| decision.decided.briefs()),
            Self::EffortMark(mark) => mark.to_string(),
            Self::Effort(effort) => {
                let level =
                    effort.level.map(|level| level.name()).or(effort.session_level.as_deref()).unwrap_or("none");
                let provider = effort.provider.map(|provider| provider.name().to_owned()).unwrap_or_default();
                join([provider, format!("{level} by {}: {}", effort.chosen_by.name(), effort.reason)], " ")
            }
            Self::Verdict(verdict) => format!("{} {}: {}", verdict.solved.mark(), verdict.solved.words(), verdict.goal),
            Self::Wrong(WrongEntry { finding: Some(finding) }) => format!("You marked as wrong: {}", finding.text),
            Self::Wrong(WrongEntry { finding: None }) => "You marked the verdict as wrong".to_owned(),
            Self::Rule(hit) => format!(
                "{} {} {} {} {}",
                if hit.interrupted { "cut" } else { hit.action.name() },
                hit.rule,
                hit.tool,
                hit.path.as_deref().unwrap_or_default(),
                hit.matched
            ),
            Self::RuleOutcome(it) => format!("{}: the model {}", it.rule, it.outcome.words()),
            Self::RulesLoaded(it) => format!("{} in force", format::count(it.files.len(), "rule")),
            Self::Compact(it) => format!(
                "{} {} → {}",
                it.method.name(),
                format::tokens(it.tokens_before),
                format::tokens(it.tokens_after)
            ),
            Self::Eval(cell) => join([cell.excerpt.clone(), cell.error.clone().unwrap_or_default()], ": "),
            Self::Run(run) => join(
                [
                    format!("{} {}", run.provider, run.status.name()),
                    run.ladder(),
                    run.reason.clone().unwrap_or_default(),
                ],
                ": ",
            ),
            Self::Context(context) => format!("compacts at {} tokens", format::tokens(context.compacts_at)),
            Self::Hold(hold) if hold.event == Phase::Started => format!("waits: {}", hold.reason),
            Self::Hold(_) => "waits no longer".to_owned(),
            Self::Skip(step) => format!("skipped: {}", step.reason),
            Self::Verify(run) => run.in_words(),
            Self::Ci(ci) => ci.in_words(),
            Self::Resume(step) | Self::UntilGreen(step) | Self::Failure(step) => step.reason.clone(),
            Self::Notice(notice) => notice.text.clone(),
            Self::Unknown { json, .. } => json.clone(),
        };
        excerpt(&line, 300)
    }
}

fn join<const N: usize>(parts: [String; N], between: &str) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
}
