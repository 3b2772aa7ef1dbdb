//! What a tool call was about, in a few words, and how to read what a call to an agent gave.

use super::loose::{self, Loose, Text, object};
use super::skim::Raw;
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
        b"description" => pub description: Text<'a>,
        b"prompt" => pub prompt: Text<'a>,
        b"subagent_type" => pub subagent_type: Text<'a>,
        b"model" => pub model: Text<'a>,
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
        let words = [&self.pattern, &self.url, &self.query, &self.skill, &self.title, &self.code, &self.description];
        let question = self.questions.0.iter().flatten().map(|question| &question.text);
        self.command.owned().or(path.map(local)).or_else(|| words.into_iter().chain(question).find_map(Text::owned))
    }
}

/// `mcp__github__search` is `github:search`.
pub fn short_name(tool: &str) -> String {
    text::excerpt(&tool.strip_prefix("mcp__").map_or_else(|| tool.to_owned(), |rest| rest.replacen("__", ":", 1)), 48)
}

pub fn starts_agent(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task")
}

/// The result of a call whose agent goes on in the background.
pub fn is_launch(output: &str) -> bool {
    output.starts_with("Async agent launched")
}

/// An agent's result comes with words for the model: a paragraph before the report, and its id behind it.
pub fn report(output: &str) -> &str {
    let output = output.split_once('\n').filter(|_| is_hand_back(output)).map_or(output, |(_, report)| report);
    output.rsplit_once("\nagentId: ").map_or(output, |(report, _)| report)
}

pub fn is_hand_back(output: &str) -> bool {
    output.starts_with("[Subagent hand-back]")
}
