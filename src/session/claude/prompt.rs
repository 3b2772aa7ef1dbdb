//! Says what a `user` record or a queued message really is. Fewer than one in ten is a typed prompt.

use std::borrow::Cow;

use super::record::{Block, Record, Sender};
use crate::session::model::summary::{AgentStatus, Origin};

#[derive(Debug, PartialEq)]
pub enum Said<'a> {
    /// `queued` marks one that entered a running turn.
    Prompt {
        origin: Origin,
        text: Cow<'a, str>,
        queued: bool,
    },
    /// A message to a subagent, from its parent or from a person.
    Message(Cow<'a, str>),
    /// What a slash command or a shell escape printed.
    Output(Cow<'a, str>),
    Summary(Cow<'a, str>),
    Interrupt,
}

/// How our own handoff begins. Claude Code stores it as it does a typed prompt.
pub const HANDOFF: &str = "The conversation so far was replaced by this handoff";
const CONTEXT_TAGS: [&str; 4] = ["<ide_opened_file>", "<ide_selection>", "<ide_diagnostics>", "<system-reminder>"];
const OUTPUT_TAGS: [&str; 4] = ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

pub fn said<'a>(record: &'a Record<'_>) -> Option<Said<'a>> {
    match record.kind.get()? {
        "user" if record.is_compact_summary.is_set() => words(record.blocks()).map(Said::Summary),
        "user" => classify(record.blocks(), record.origin.0.as_ref(), record.is_meta.is_set(), false),
        "attachment" => {
            let queued = record.attachment.0.as_ref().filter(|found| found.kind.get() == Some("queued_command"))?;
            let unprompted = queued.is_meta.is_set() || queued.command_mode.get() != Some("prompt");
            classify(&queued.prompt.0.as_ref()?.0, queued.origin.0.as_ref(), unprompted, true)
        }
        _ => None,
    }
}

fn classify<'a>(blocks: &'a [Block<'_>], sender: Option<&Sender<'_>>, meta: bool, queued: bool) -> Option<Said<'a>> {
    if blocks.iter().any(|block| block.is("tool_result")) {
        return None;
    }
    let text = words(blocks)?;
    let prompt = |origin, text| Some(Said::Prompt { origin, text, queued });
    let opens = |tag: &str| text.strip_prefix('<').is_some_and(|rest| rest.starts_with(tag));
    match sender.and_then(|sender| sender.kind.get()) {
        Some("coordinator") => Some(Said::Message(unframed(&text).map(str::to_owned).map_or(text, Cow::Owned))),
        _ if opens("task-notification>") => prompt(Origin::Notification, text),
        Some("task-notification") => prompt(Origin::Notification, text),
        Some("plugin") => prompt(Origin::Plugin, text),
        None if text.starts_with(HANDOFF) => Some(Said::Summary(text)),
        _ if meta || opens("local-command-caveat>") => None,
        _ if text.starts_with("[Request interrupted") => Some(Said::Interrupt),
        _ if opens("command-name>") || opens("command-message>") => {
            let [name, args] = ["command-name", "command-args"].map(|name| tag(&text, name).unwrap_or_default());
            let name = if name.is_empty() { tag(&text, "command-message").unwrap_or_default() } else { name };
            prompt(Origin::Command, format!("/{} {args}", name.trim_start_matches('/')).trim_end().to_owned().into())
        }
        _ if opens("bash-input>") => prompt(Origin::Shell, format!("! {}", tag(&text, "bash-input")?).into()),
        _ if OUTPUT_TAGS.iter().any(|name| opens(name)) => {
            let parts: Vec<&str> = OUTPUT_TAGS.iter().filter_map(|name| tag(&text, name)).collect();
            Some(Said::Output(parts.join("\n").trim().to_owned().into()))
        }
        _ if opens("teammate-message") => prompt(Origin::Other, text),
        None | Some("human" | "composer" | "sdk" | "bridge") => prompt(Origin::Human, without_paste_tags(text)),
        Some(_) => prompt(Origin::Other, text),
    }
}

/// A message that wakes an agent stands between two sentences for the model.
fn unframed(text: &str) -> Option<&str> {
    let (_, message) = text.strip_prefix("The coordinator sent a message")?.split_once('\n')?;
    Some(message.rsplit_once("\n\nAddress this").map_or(message, |(message, _)| message))
}

fn without_paste_tags(text: Cow<'_, str>) -> Cow<'_, str> {
    if !text.contains("</pasted_content") {
        return text;
    }
    let is_tag = |line: &str| {
        ["<pasted_content", "</pasted_content"].iter().any(|it| line.starts_with(it)) && line.ends_with('>')
    };
    text.lines().filter(|line| !is_tag(line)).collect::<Vec<_>>().join("\n").trim().to_owned().into()
}

/// The text without what the editor or Claude Code put in front of it.
fn words<'a>(blocks: &'a [Block<'_>]) -> Option<Cow<'a, str>> {
    let texts: Vec<&str> = blocks
        .iter()
        .filter_map(|block| block.text.get())
        .map(without_context)
        .filter(|text| !text.is_empty())
        .collect();
    match texts[..] {
        [] => blocks.iter().any(|block| block.is("image")).then_some("[image]".into()),
        [text] => Some(text.into()),
        _ => Some(texts.join("\n").into()),
    }
}

fn without_context(mut text: &str) -> &str {
    loop {
        text = text.trim();
        let Some(open) = CONTEXT_TAGS.iter().find(|open| text.starts_with(**open)) else { return text };
        let Some((_, rest)) = text.split_once(&format!("</{}", &open[1..])) else { return text };
        text = rest;
    }
}

pub fn tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>")).map_or(rest, |(inside, _)| inside).trim())
}

/// A background task's report of its end.
pub struct Notification<'a> {
    pub task: &'a str,
    pub call: Option<&'a str>,
    pub status: AgentStatus,
}

pub fn notifications(text: &str) -> impl Iterator<Item = Notification<'_>> {
    text.split("<task-notification>").skip(1).filter_map(|part| {
        let status = AgentStatus::ended_as(tag(part, "status")?)?;
        Some(Notification { task: tag(part, "task-id")?, call: tag(part, "tool-use-id"), status })
    })
}

/// What stands for a prompt in a list.
pub fn headline(origin: Origin, text: &str) -> &str {
    if origin == Origin::Notification { tag(text, "summary").unwrap_or("a background task reported") } else { text }
}
