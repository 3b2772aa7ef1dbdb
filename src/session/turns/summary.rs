//! A session as the rest of the program sees it: summaries, and where on disk the rest is.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::findings::{Evidence, LastChange, StandingFailure};
use super::shipped::Shipped;
use crate::session::call::{AgentStatus, TaskStatus, ToolCall};
use crate::session::changes::{Changes, Lines};
use crate::session::event::{Compaction, Origin};
use crate::session::turns::branch;
use crate::session::turns::cuts::NextWords;
use crate::sys::clock::Millis;
use crate::sys::level::Effort;
use crate::sys::text;
use crate::sys::usage::{Tally, Usage};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Session {
    pub id: String,
    pub path: PathBuf,
    pub about: About,
    /// In the file's order, compactions among them.
    pub turns: Vec<Arc<Turn>>,
    /// In tree order: each agent follows its parent, and siblings keep the order in which they started.
    pub agents: Vec<Agent>,
    /// In the order in which they started. Empty unless the reader follows the work.
    pub background: Vec<Background>,
    /// Subagents included, hidden ones too.
    pub total: Tally,
    pub recent: super::recent::Recent,
    pub prompts: u32,
    pub skipped_lines: u32,
    /// The part of `skipped_lines` that was past the line limit.
    pub oversize_lines: u32,
    /// Agents' files that cannot be read, each with the cause. Each is one of `skipped_lines`.
    pub unreadable: Vec<String>,
    pub unpriced_models: BTreeSet<Arc<str>>,
    pub latest: Option<LatestResponse>,
    /// The newest messages that a model was shown.
    pub receipts: Vec<Receipt>,
    /// The main conversation's question or plan that has no answer.
    pub asking: Option<Arc<ToolCall>>,
    /// What followed the newest cuts that rules made.
    pub after_cuts: Vec<NextWords>,
    /// The main conversation's list as it stands. Empty unless the reader follows the work.
    pub tasks: Arc<[Task]>,
    /// Empty unless the reader follows the work.
    pub changes: Arc<Changes>,
    /// The `check_failed` findings that no later run, in any turn, has settled.
    pub failures: Arc<[StandingFailure]>,
    /// Of the project's files, as far as that is recorded.
    pub last_change: Option<LastChange>,
    /// Empty unless the reader follows the work.
    pub shipped: Shipped,
    /// Claude Code's own account of where the work stands, if no prompt has come since. One line, safe to print.
    pub recap: Option<Arc<str>>,
    /// How much has been read, in hundredths, while older turns and totals are still missing.
    pub loading: Option<u8>,
    /// Why the file cannot be read now. What was read before stays.
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    pub custom_title: Option<String>,
    pub ai_title: Option<String>,
    pub first_prompt: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    /// What a detached branch is at now. It is read from the repository.
    #[serde(skip)]
    pub commit: Option<String>,
    pub version: Option<String>,
    /// Claude Code's own total, written when it exits.
    pub claude_cost: Option<f64>,
    /// The session that has taken this conversation over, with a copy of its history.
    pub continued_in: Option<String>,
}

impl About {
    pub fn shown_branch(&self) -> Option<&str> {
        branch::shown(self.branch.as_deref(), self.commit.as_deref())
    }

    pub fn title(&self) -> Option<&str> {
        self.custom_title.as_deref().or(self.ai_title.as_deref()).or(self.first_prompt.as_deref())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// One line, safe to print.
    pub text: Arc<str>,
    /// Never `Deleted`.
    pub status: TaskStatus,
}

/// The last response of the main conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct LatestResponse {
    /// With the options that it was chosen with, such as `[1m]`.
    pub model: Arc<str>,
    pub context: u64,
    pub cache_expires: Option<Millis>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    /// Where its first line starts. This identifies it, also before older turns are counted.
    pub at: u64,
    /// Where its prompt is, which is not always its first line.
    pub prompt_at: Option<u64>,
    /// Where the next turn starts.
    pub until: Option<u64>,
    /// From 1. A report has that of its cause. Unknown while older turns are unread, and absent for a compaction.
    pub number: Option<u32>,
    pub prompt_id: Option<Arc<str>>,
    pub origin: Origin,
    pub prompt: Arc<str>,
    /// Prompts that entered while it ran.
    pub added_prompts: u32,
    pub rewound: bool,
    pub work: Work,
    /// What the agents that it started used.
    pub delegated: Tally,
    /// What it changed, with its agents and its reports.
    pub lines: Lines,
    /// For a report, the `at` of the turn that started the agent, workflow or command that reports.
    pub cause: Option<u64>,
    /// How many later turns have this one as their cause.
    pub reports: usize,
    pub compaction: Option<Box<Compaction>>,
    /// Its first response wrote the context anew although the cache should have been warm.
    pub cache_miss: bool,
    /// For a turn with a call, where the reader follows the work.
    pub evidence: Option<Arc<Evidence>>,
    /// The question to the person with which its reply ends, once it is finished. One line, safe to print.
    pub question: Option<Arc<str>>,
}

impl Turn {
    pub fn total(&self) -> Tally {
        let mut total = self.work.tally;
        total += self.delegated;
        total
    }
}

/// What a model has done, in a turn or as an agent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub started: Option<Millis>,
    pub last: Option<Millis>,
    /// The time between `started` and `last` in which it was at rest.
    pub idle: Millis,
    pub outcome: Outcome,
    pub model: Option<Arc<str>>,
    pub effort: Option<Effort>,
    pub tally: Tally,
    pub tools: u32,
    pub errors: u32,
    /// The call that is running, such as `Bash cargo test`.
    pub activity: Option<Arc<str>>,
    /// That call started an agent.
    pub awaits_agent: bool,
    pub answer: Option<Arc<str>>,
    /// How many times running the same call has failed.
    pub repeats: u32,
    pub looping: Option<Arc<super::loops::Looping>>,
}

impl Work {
    /// Without the time at rest.
    pub fn duration(&self) -> Option<Millis> {
        Some(self.last? - self.started? - self.idle)
    }

    /// For work that is over although nothing says so. Old versions often end a turn on its answer, with no mark at all.
    pub fn close_unmarked(&mut self) {
        if self.outcome == Outcome::Running {
            let answered = self.activity.take().is_none() && self.answer.is_some();
            self.outcome = if answered { Outcome::Done } else { Outcome::Unknown };
        }
    }

    /// Work without an end cannot be going on if no process runs it, or if it is older than the one that does.
    pub fn is_abandoned(&self, host_started: Option<Millis>) -> bool {
        self.outcome == Outcome::Running
            && host_started.is_none_or(|started| self.last.is_some_and(|last| last < started))
    }

    pub fn usage(&self) -> Option<Usage> {
        self.tally.known_usage()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Running,
    Done,
    Interrupted,
    Error,
    /// Nothing reported an end, and the process is gone.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Agent {
    /// Stays the same from the call on, also when the id becomes known later.
    pub key: u64,
    pub id: Option<Arc<str>>,
    pub parent_id: Option<Arc<str>>,
    pub depth: usize,
    pub description: Arc<str>,
    pub kind: Option<Arc<str>>,
    pub status: AgentStatus,
    pub stopped_by_person: bool,
    pub work: Work,
    /// The `at` of the turn that it descends from.
    pub turn: Option<u64>,
    pub source: Option<Source>,
    /// The run of the workflow that started it.
    pub workflow_run: Option<Arc<str>>,
    /// What it changed itself.
    pub lines: Lines,
}

/// A command or a workflow that runs beside the conversation.
#[derive(Clone, Debug, PartialEq)]
pub struct Background {
    pub id: Arc<str>,
    pub kind: BackgroundKind,
    /// One line, safe to print.
    pub description: Arc<str>,
    /// The agent that started it. Absent for the main conversation.
    pub agent_id: Option<Arc<str>>,
    pub status: AgentStatus,
    pub stopped_by_person: bool,
    pub started: Option<Millis>,
    pub ended: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum BackgroundKind {
    Shell { output_path: Option<Arc<Path>> },
    Workflow { run_id: Arc<str> },
}

/// The lines that hold a turn or an agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub path: Arc<Path>,
    pub start: u64,
    pub end: Option<u64>,
    /// Stretches between `start` and `end` that belong to other turns.
    pub gaps: Vec<std::ops::Range<u64>>,
    pub part: Part,
}

impl Source {
    /// Goes on through these later turns, and past what lies between them.
    pub fn joined_with(mut self, later: &[&Turn]) -> Self {
        for turn in later {
            self.gaps.extend(self.end.map(|end| end..turn.at));
            self.end = turn.until;
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    MainThread,
    WholeFile,
    /// A subagent kept in its session's file: the chain of records that begins at `start`.
    Inline,
    /// The summary that follows a compaction.
    Summary,
    /// No transcript, but the folder in which a compaction saved its files.
    SavedFiles,
}

impl Session {
    pub fn source_of(&self, turn: &Turn) -> Source {
        let part = if turn.compaction.is_some() { Part::Summary } else { Part::MainThread };
        Source { path: self.path.as_path().into(), start: turn.at, end: turn.until, gaps: Vec::new(), part }
    }

    pub fn last_turn(&self) -> Option<&Turn> {
        self.turns.iter().rev().map(AsRef::as_ref).find(|turn| turn.compaction.is_none())
    }

    pub fn numbered_turn(&self, number: u32) -> anyhow::Result<&Turn> {
        let count = self.turns.iter().filter_map(|turn| turn.number).max().unwrap_or(0);
        let turn = self.turns.iter().map(AsRef::as_ref).find(|turn| turn.number == Some(number));
        turn.ok_or_else(|| anyhow::anyhow!("there is no turn {number}; the session has {count}"))
    }

    /// The turn that the line at this offset belongs to.
    pub fn turn_at(&self, at: u64) -> Option<&Turn> {
        let begun = &self.turns[..self.turns.partition_point(|turn| turn.at <= at)];
        begun.iter().map(AsRef::as_ref).rfind(|turn| turn.compaction.is_none())
    }

    /// The turn that stands for this one in a list: for a report from the background, the one that started the work.
    pub fn leading_turn(&self, at: u64) -> u64 {
        leading_turn(&self.turns, at)
    }

    pub fn turn_of_prompt(&self, prompt_id: &str) -> Option<&Turn> {
        self.turns.iter().rev().map(AsRef::as_ref).find(|turn| turn.prompt_id.as_deref() == Some(prompt_id))
    }

    pub fn agent(&self, id: &str) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.id.as_deref() == Some(id))
    }

    pub fn agent_with_key(&self, key: u64) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.key == key)
    }

    /// The newest background task of this agent that still runs.
    pub fn running_task_of(&self, agent: &Agent) -> Option<&Background> {
        let id = agent.id.as_ref()?;
        self.background.iter().rfind(|task| task.status == AgentStatus::Running && task.agent_id.as_ref() == Some(id))
    }

    pub fn running_agents(&self) -> usize {
        self.agents.iter().filter(|agent| agent.status == AgentStatus::Running).count()
    }
}

/// The `at` of the turn that the one at `at` is a part of.
pub fn leading_turn(turns: &[Arc<Turn>], at: u64) -> u64 {
    turns.binary_search_by_key(&at, |turn| turn.at).ok().and_then(|index| turns[index].cause).unwrap_or(at)
}

/// One response, for sums over many sessions.
pub struct ResponseFacts<'a> {
    /// The same in every file that holds a copy of it.
    pub key: u64,
    pub time: Option<Millis>,
    /// Its short name.
    pub model: &'a str,
    pub agent_id: Option<&'a str>,
    pub turn_at: u64,
    pub tally: Tally,
}

/// A message from outside that has reached a model.
#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub agent_id: Option<Arc<str>>,
    pub time: Millis,
    /// Its beginning, as one line.
    pub text: Arc<str>,
    /// The last that the model said before it stopped. It is not yet safe to print.
    pub answer: Option<Arc<str>>,
    /// The model has stopped since.
    pub is_answered: bool,
}

impl Receipt {
    pub const LENGTH: usize = 400;
    pub const ANSWER_LENGTH: usize = 2_000;

    /// Whatever has been answered since.
    pub fn is(&self, other: &Self) -> bool {
        (&self.agent_id, self.time, &self.text) == (&other.agent_id, other.time, &other.text)
    }

    /// Claude Code may put words around a message, so the text is looked for rather than compared.
    pub fn holds(&self, sent: &str) -> bool {
        self.text.contains(text::excerpt(sent, Self::LENGTH / 2).trim_end_matches('…'))
    }
}
