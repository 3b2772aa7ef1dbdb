//! A tool call and its outcome as owned data, the same from a transcript and from a hook event.
//!
//! `claude::calls` builds these. Their text is as the model or the tool wrote it, and is not yet safe to print.

use serde::{Deserialize, Serialize};

use crate::api::socket::steering;

/// What a tool is for, as far as its name tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Edit,
    Read,
    Search,
    Shell,
    /// A tool of an MCP server that runs commands, perhaps on other files than ours.
    RemoteShell,
    Tasks,
    Agent,
    Workflow,
    /// It asks after an agent or a background command, or stops one.
    FollowUp,
    /// It starts or wakes something else that may report later.
    Background,
    /// A question or a plan for the person.
    Asking,
    Other,
}

impl Purpose {
    pub fn concerns_agents(self) -> bool {
        matches!(self, Self::Agent | Self::Workflow | Self::FollowUp)
    }
}

/// What a model asked for. A known tool whose input lacks its main field is `Other`.
#[derive(Clone, Debug, PartialEq)]
pub enum ToolCall {
    Shell {
        command: String,
        description: Option<String>,
        background: bool,
    },
    /// Edit, MultiEdit and NotebookEdit.
    Edit {
        path: Option<String>,
        replacements: Vec<Replacement>,
    },
    Write {
        path: Option<String>,
        content: String,
    },
    Read {
        path: String,
    },
    /// Grep and Glob.
    Search {
        pattern: String,
        path: Option<String>,
    },
    WebFetch {
        url: String,
    },
    WebSearch {
        query: String,
    },
    Agent(AgentCall),
    Workflow {
        name: Option<String>,
        script: Option<String>,
    },
    Tasks(TaskUpdate),
    /// A plan that awaits approval, in Markdown.
    Plan {
        text: String,
    },
    Questions(Vec<Question>),
    Other {
        name: String,
        subject: Option<String>,
        fields: Vec<Field>,
    },
}

impl Default for ToolCall {
    fn default() -> Self {
        Self::Other { name: String::new(), subject: None, fields: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replacement {
    /// Empty for a notebook's cell, whose old source the call does not give.
    pub old: String,
    pub new: String,
    pub everywhere: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AgentCall {
    pub description: Option<String>,
    pub prompt: String,
    pub kind: Option<String>,
    pub model: Option<String>,
    pub background: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TaskUpdate {
    /// TodoWrite gives the whole list each time.
    List(Vec<Todo>),
    /// The new task's id comes with the outcome, as `Detail::TaskCreated`.
    Create {
        subject: String,
        description: Option<String>,
    },
    Change {
        id: String,
        subject: Option<String>,
        status: Option<TaskStatus>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Todo {
    pub text: String,
    pub status: TaskStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskStatus {
    Pending,
    InProgress,
    Completed,
    Deleted,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    pub text: String,
    pub header: Option<String>,
    pub options: Vec<Choice>,
    pub multi_select: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

/// One part of an input. A value that is not a string is given as JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub value: String,
}

impl ToolCall {
    /// The file or folder that it names.
    pub fn path(&self) -> Option<&str> {
        match self {
            Self::Edit { path, .. } | Self::Write { path, .. } | Self::Search { path, .. } => path.as_deref(),
            Self::Read { path } => Some(path),
            Self::Other { fields, .. } => {
                let field = PATH_FIELDS.iter().find_map(|name| fields.iter().find(|field| field.name == *name))?;
                Some(&field.value)
            }
            _ => None,
        }
    }

    /// Every text in it, for cleaning or cutting.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = Vec::new();
        match self {
            Self::Read { path: text }
            | Self::WebFetch { url: text }
            | Self::WebSearch { query: text }
            | Self::Plan { text } => texts.push(text),
            Self::Shell { command: text, description: more, .. }
            | Self::Write { content: text, path: more }
            | Self::Search { pattern: text, path: more }
            | Self::Tasks(TaskUpdate::Create { subject: text, description: more })
            | Self::Tasks(TaskUpdate::Change { id: text, subject: more, .. }) => {
                texts.push(text);
                texts.extend(more);
            }
            Self::Edit { path, replacements } => {
                texts.extend(path);
                texts.extend(replacements.iter_mut().flat_map(|edit| [&mut edit.old, &mut edit.new]));
            }
            Self::Agent(agent) => {
                texts.push(&mut agent.prompt);
                texts.extend([&mut agent.description, &mut agent.kind, &mut agent.model].into_iter().flatten());
            }
            Self::Workflow { name, script } => texts.extend([name, script].into_iter().flatten()),
            Self::Tasks(TaskUpdate::List(todos)) => texts.extend(todos.iter_mut().map(|todo| &mut todo.text)),
            Self::Questions(questions) => {
                for question in questions {
                    texts.push(&mut question.text);
                    texts.extend(&mut question.header);
                    for choice in &mut question.options {
                        texts.push(&mut choice.label);
                        texts.extend(&mut choice.description);
                    }
                }
            }
            Self::Other { name, subject, fields } => {
                texts.push(name);
                texts.extend(subject);
                texts.extend(fields.iter_mut().flat_map(|field| [&mut field.name, &mut field.value]));
            }
        }
        texts
    }
}

/// The names under which tools take a path, the most telling first.
pub(super) const PATH_FIELDS: [&str; 3] = ["file_path", "notebook_path", "path"];

/// What came of a call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CallOutcome {
    pub failed: bool,
    /// The person stopped it or refused it.
    pub interrupted: bool,
    /// What the model was shown, without the instructions that Claude Code adds.
    pub output: String,
    pub detail: Detail,
}

/// A file's text, or a run of its lines.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// How many of the file's lines come before `text`.
    pub skipped: u64,
    pub text: String,
    pub is_whole: bool,
}

impl Listing {
    pub fn whole(text: String) -> Self {
        Self { skipped: 0, text, is_whole: true }
    }
}

/// The structured part of an outcome. It is told by its shape, because a result can precede its call.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Detail {
    /// Subagents' files often hold only the text of a result. The call's input is then all there is to go by.
    #[default]
    None,
    Shell(ShellOutcome),
    /// Of an edit or a write.
    File(FileChange),
    /// An agent that goes on in the background has the status `Running`. A teammate goes by its name.
    Agent {
        id: Option<String>,
        teammate: Option<String>,
        status: AgentStatus,
    },
    Workflow {
        run_id: String,
        task_id: Option<String>,
    },
    TaskCreated {
        id: String,
    },
    /// A background agent or command that was asked after, or stopped.
    Background {
        task_id: String,
        status: AgentStatus,
    },
    Answers(Vec<Answer>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShellOutcome {
    /// Unknown for a command that was interrupted or still runs, and where Claude Code excused a status other than 0.
    pub exit_status: Option<i32>,
    pub background: Option<BackgroundTask>,
    /// Claude Code records these only with its setting `bashEditDiffEnabled`.
    pub files: Vec<FileChange>,
    /// How many changed files `files` leaves out.
    pub more_files: u64,
    /// The paths of those, as far as they are given.
    pub more_paths: Vec<String>,
    pub deleted_paths: Vec<String>,
    /// Claude Code meant to record them, and could not.
    pub files_unknown: bool,
    /// Claude Code saw tests fail behind a pipe.
    pub hides_failure: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct BackgroundTask {
    pub id: String,
    pub output_path: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileChange {
    pub path: String,
    /// Empty for a file that Write created: the call has its content.
    pub hunks: Vec<Hunk>,
    pub original: Option<String>,
    /// The whole file afterwards. Only a notebook's edit gives it, in place of hunks.
    pub updated: Option<String>,
    pub created: bool,
    pub deleted: bool,
    /// The person changed the edit before accepting it, so the call's input is not what was written.
    pub user_modified: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old_start: u64,
    pub old_lines: u64,
    pub new_start: u64,
    pub new_lines: u64,
    pub lines: Vec<HunkLine>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HunkLine {
    Same(String),
    Removed(String),
    Added(String),
    /// The line before it has no line end.
    NoNewline,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub question: String,
    pub answer: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    Running,
    Completed,
    Failed,
    Stopped,
    Unknown,
}

impl AgentStatus {
    pub fn ended_as(word: &str) -> Option<Self> {
        match word {
            "completed" => Some(Self::Completed),
            "failed" | "error" => Some(Self::Failed),
            "killed" | "stopped" | "cancelled" => Some(Self::Stopped),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
            Self::Unknown => "unknown",
        }
    }
}

impl From<&Question> for steering::Question {
    fn from(question: &Question) -> Self {
        let option =
            |choice: &Choice| steering::Choice { label: choice.label.clone(), description: choice.description.clone() };
        Self {
            question: question.text.clone(),
            header: question.header.clone(),
            options: question.options.iter().map(option).collect(),
            multi_select: question.multi_select,
        }
    }
}
