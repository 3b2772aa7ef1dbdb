//! What there is to match: a model's text, its thinking, or the parts of a tool call.

use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::{scope, shell};
use crate::session::call::ToolCall;

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Text,
    Thinking,
    Tool(String),
    /// A file that a shell command writes. It meets the rules of Write.
    Redirection,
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
            Source::Redirection => "write".to_owned(),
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
            Source::Redirection => "Bash",
        }
    }

    /// The path as given, whole, from the project, and its base name.
    pub(super) fn path_forms(&self, project: &Path) -> Vec<String> {
        let Some(given) = &self.path else { return Vec::new() };
        let mut whole = PathBuf::new();
        for part in project.join(given).components() {
            if part == Component::ParentDir {
                whole.pop();
            } else {
                whole.push(part);
            }
        }
        let forms =
            [Some(Path::new(given)), Some(&whole), whole.strip_prefix(project).ok(), whole.file_name().map(Path::new)];
        forms.into_iter().flatten().map(|form| form.to_string_lossy().into_owned()).collect()
    }
}
