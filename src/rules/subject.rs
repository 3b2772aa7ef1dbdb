//! What there is to match: a model's text, its thinking, or the parts of a tool call.

use std::path::Path;

use serde_json::Value;

use super::{scope, shell};
use crate::session::call::{FileChange, HunkLine, ShellOutcome, ToolCall};
use crate::sys::paths::{absolute, outside_worktrees, project_root};

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Text,
    Thinking,
    Tool(String),
    /// A file that a shell command writes. It meets the rules of Write.
    Redirection,
    /// The lines that a shell command has added to a file. It meets the rules of Edit and Write.
    ShellEdit,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub source: Source,
    pub(super) family: String,
    pub path: Option<String>,
    pub text: String,
}

impl Subject {
    pub fn new(source: Source, path: Option<String>, text: String) -> Self {
        let family = match &source {
            Source::Tool(tool) => scope::family(tool),
            Source::Redirection | Source::ShellEdit => "write".to_owned(),
            Source::Text | Source::Thinking => String::new(),
        };
        Self { source, family, path, text }
    }

    pub fn of_call(tool: &str, input: &Value) -> Vec<Self> {
        Self::of_typed_call(tool, &ToolCall::from_input(tool, input), || input.to_string())
    }

    /// A command is matched as it is, an edit or a write by its new text, and any other call by its input as JSON.
    pub fn of_typed_call(tool: &str, call: &ToolCall, json: impl FnOnce() -> String) -> Vec<Self> {
        let text = match call {
            ToolCall::Shell { command, .. } => command.clone(),
            ToolCall::Write { content, .. } => content.clone(),
            ToolCall::Edit { replacements, .. } => {
                replacements.iter().map(|edit| edit.new.as_str()).collect::<Vec<_>>().join("\n")
            }
            _ => json(),
        };
        Self::new(Source::Tool(tool.to_owned()), call.path().map(str::to_owned), text).with_redirections()
    }

    /// What a command has changed, behind the command itself: a rule that met that has had its say. See `Check::run`.
    pub fn of_shell_edits(command: &str, outcome: &ShellOutcome) -> Vec<Self> {
        let shown = outcome.files.iter().map(|file| (file.path.clone(), added_lines(file)));
        Self::of_added_lines(command, shown.chain(outcome.more_paths.iter().map(|path| (path.clone(), String::new()))))
    }

    /// The same, from each file's path and added lines.
    pub fn of_added_lines(command: &str, files: impl Iterator<Item = (String, String)>) -> Vec<Self> {
        let edits: Vec<Self> = files.map(|(path, lines)| Self::new(Source::ShellEdit, Some(path), lines)).collect();
        if edits.is_empty() {
            return edits;
        }
        let mut subjects = Self::new(Source::Tool("Bash".to_owned()), None, command.to_owned()).with_redirections();
        subjects.extend(edits);
        subjects
    }

    /// The files come first, so that a rule that meets both is reported with its path.
    pub fn with_redirections(self) -> Vec<Self> {
        let written = if self.family == "bash" { shell::writes(&self.text) } else { Vec::new() };
        written.into_iter().map(|(path, text)| Self::new(Source::Redirection, Some(path), text)).chain([self]).collect()
    }

    pub fn writes(&self) -> bool {
        self.family == "write" || scope::is_edit(&self.family)
    }

    pub fn source_name(&self) -> &str {
        match &self.source {
            Source::Text => "text",
            Source::Thinking => "thinking",
            Source::Tool(tool) => tool,
            Source::Redirection | Source::ShellEdit => "Bash",
        }
    }

    /// The path as given, whole, from the project, and its base name. A file in a worktree also goes by the project's file
    /// that it stands for.
    pub(super) fn path_forms(&self, project: &Path) -> Vec<String> {
        let Some(given) = &self.path else { return Vec::new() };
        let whole = absolute(given, project.to_str());
        let whole = Path::new(&whole);
        let twin = outside_worktrees(whole);
        let forms = [
            Some(Path::new(given)),
            Some(whole),
            whole.strip_prefix(project).ok(),
            whole.file_name().map(Path::new),
            Some(&twin),
            twin.strip_prefix(outside_worktrees(project)).ok(),
            twin.strip_prefix(project_root(project)).ok(),
        ];
        let mut forms: Vec<String> =
            forms.into_iter().flatten().map(|form| form.to_string_lossy().into_owned()).collect();
        forms.sort();
        forms.dedup();
        forms
    }
}

fn added_lines(file: &FileChange) -> String {
    let mut text = String::new();
    for line in file.hunks.iter().flat_map(|hunk| &hunk.lines) {
        if let HunkLine::Added(added) = line {
            text += added;
            text.push('\n');
        }
    }
    // As in an edit's new text, `$` is to match at the end of the last line.
    text.pop();
    text
}
