//! What a tool call was about, in a few words.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::loose::{self, Text, objects};
use crate::text;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Input<'a> {
    command: Text<'a>,
    file_path: Text<'a>,
    notebook_path: Text<'a>,
    pattern: Text<'a>,
    path: Text<'a>,
    url: Text<'a>,
    query: Text<'a>,
    skill: Text<'a>,
    title: Text<'a>,
    code: Text<'a>,
    pub(super) description: Text<'a>,
    pub(super) prompt: Text<'a>,
    pub(super) subagent_type: Text<'a>,
    pub(super) model: Text<'a>,
}

objects!(Input<'a>);

impl<'a> Input<'a> {
    pub fn of(raw: Option<&'a RawValue>) -> Self {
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
        self.command.owned().or(path.map(local)).or_else(|| words.into_iter().find_map(Text::owned))
    }
}

/// `mcp__github__search` is `github:search`.
pub fn short_name(tool: &str) -> String {
    text::excerpt(&tool.strip_prefix("mcp__").map_or_else(|| tool.to_owned(), |rest| rest.replacen("__", ":", 1)), 48)
}

pub fn starts_agent(tool: &str) -> bool {
    matches!(tool, "Agent" | "Task")
}
