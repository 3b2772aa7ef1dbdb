//! What a tool call was about, in a few words. Totals want this of every call, so it skims rather than decodes.

use super::loose::{self, Loose, Text, object};
use super::prompt;
use super::skim::Raw;
use crate::session::call::Purpose;
use crate::sys::text;

object! {
    pub struct Input<'a> {
        b"command" => command: Text<'a>,
        b"file_path" => file_path: Text<'a>,
        b"notebook_path" => notebook_path: Text<'a>,
        b"pattern" => pattern: Text<'a>,
        b"path" => path: Text<'a>,
        b"url" => url: Text<'a>,
        b"query" => query: Text<'a>,
        b"skill" => skill: Text<'a>,
        b"title" => title: Text<'a>,
        b"code" => code: Text<'a>,
        b"questions" => questions: Loose<Vec<Question<'a>>>,
        b"description" => description: Text<'a>,
        b"subject" => subject: Text<'a>,
        b"plan" => plan: Text<'a>,
        b"task_id" => task_id: Text<'a>,
    }
}

object! {
    struct Question<'a> {
        b"question" => text: Text<'a>,
    }
}

impl<'a> Input<'a> {
    pub fn of(raw: Option<Raw<'a>>) -> Self {
        loose::part(raw).unwrap_or_default()
    }

    /// The command, path or pattern, whole. A path inside `cwd` is shown from there.
    pub fn subject(&self, cwd: Option<&str>) -> Option<String> {
        let local = |path: &str| {
            let inside = cwd.and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix(['/', '\\']));
            inside.unwrap_or(path).to_owned()
        };
        if let (Some(pattern), Some(path)) = (self.pattern.get(), self.path.get()) {
            return Some(format!("{pattern} in {}", local(path)));
        }
        let path = [&self.file_path, &self.notebook_path, &self.path].into_iter().find_map(Text::get);
        if let Some(subject) = self.command.owned().or(path.map(local)) {
            return Some(subject);
        }
        if let Some(plan) = self.plan.get() {
            return prompt::heading(plan).map(str::to_owned);
        }
        let words = [
            &self.pattern,
            &self.url,
            &self.query,
            &self.skill,
            &self.title,
            &self.code,
            &self.subject,
            &self.description,
            &self.task_id,
        ];
        let questions = self.questions.0.iter().flatten().map(|question| &question.text);
        words.into_iter().chain(questions).find_map(Text::owned)
    }
}

/// `mcp__github__search` is `github:search`.
pub fn short_name(tool: &str) -> String {
    text::excerpt(&tool.strip_prefix("mcp__").map_or_else(|| tool.to_owned(), |rest| rest.replacen("__", ":", 1)), 48)
}

pub fn purpose(tool: &str) -> Purpose {
    match tool {
        "Edit" | "MultiEdit" | "NotebookEdit" | "Write" => Purpose::Edit,
        "Read" => Purpose::Read,
        "Grep" | "Glob" | "WebFetch" | "WebSearch" | "ToolSearch" => Purpose::Search,
        "Bash" | "PowerShell" => Purpose::Shell,
        "TodoWrite" | "TaskCreate" | "TaskUpdate" => Purpose::Tasks,
        "Agent" | "Task" => Purpose::Agent,
        "Workflow" => Purpose::Workflow,
        "TaskOutput" | "AgentOutputTool" | "TaskStop" => Purpose::FollowUp,
        "Monitor" | "SendMessage" => Purpose::Background,
        "AskUserQuestion" | "ExitPlanMode" => Purpose::Asking,
        _ if is_remote_shell(tool) => Purpose::RemoteShell,
        _ => Purpose::Other,
    }
}

fn is_remote_shell(tool: &str) -> bool {
    let name = tool.strip_prefix("mcp__").and_then(|rest| rest.rsplit("__").next()).unwrap_or_default();
    ["exec", "shell", "bash", "command", "terminal"].iter().any(|word| name.contains(word))
}
