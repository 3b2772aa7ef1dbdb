//! Says what a `user` record or a queued message really is. Fewer than one in ten is a typed prompt.

use std::borrow::Cow;

use super::record::{Block, Record, Sender};
use super::skim::Raw;
use crate::session::call::AgentStatus;
use crate::session::event::{Origin, TaskEnded};
use crate::session::notes::{HANDOFF, STOP_NOTE};
use crate::sys::text::tag;

#[derive(Debug, PartialEq)]
pub(super) enum Said<'a> {
    /// `queued` marks one that entered a running turn.
    Prompt {
        origin: Origin,
        text: Cow<'a, str>,
        queued: bool,
        images: usize,
    },
    /// A message to a subagent, from its parent or from a person.
    Message(Cow<'a, str>),
    /// What a slash command or a shell escape printed.
    Output(Cow<'a, str>),
    Summary(Cow<'a, str>),
    Interrupt,
    /// With the task's id.
    StoppedByPerson(String),
}

const IMAGE: &str = "[image]";
const TEAMMATE_TAG: &str = "<teammate-message ";
const CONTEXT_TAGS: [&str; 4] = ["<ide_opened_file>", "<ide_selection>", "<ide_diagnostics>", "<system-reminder>"];
const OUTPUT_TAGS: [&str; 4] = ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

/// Older versions store a note as a plugin's prompt, and newer ones as an attachment.
fn stopped_task(record: &Record<'_>) -> Option<String> {
    let note = match &record.attachment.0 {
        Some(note) if note.kind.get() == Some("plugin_note") => {
            let first_text =
                |texts: Option<Raw<'_>>| serde_json::from_slice::<Vec<String>>(texts?.0).ok()?.into_iter().next();
            first_text(note.held_content).or_else(|| first_text(note.content))?
        }
        None if record.is_meta.is_set() && record.origin.0.as_ref()?.kind.get() == Some("plugin") => {
            record.blocks().first()?.text.owned()?
        }
        _ => return None,
    };
    Some(note.strip_prefix(STOP_NOTE[0])?.strip_suffix(STOP_NOTE[1])?.to_owned())
}

pub(super) fn said<'a>(record: &'a Record<'_>) -> Option<Said<'a>> {
    if let Some(task_id) = stopped_task(record) {
        return Some(Said::StoppedByPerson(task_id));
    }
    match record.kind.get()? {
        "user" if record.is_compact_summary.is_set() => words(record.blocks()).map(Said::Summary),
        "user" if record.scheduled_task_id.get().is_some() && !has_result(record.blocks()) => {
            Some(Said::Prompt { origin: Origin::Scheduled, text: words(record.blocks())?, queued: false, images: 0 })
        }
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
    if let Some(task) = fork_task(blocks) {
        return Some(Said::Prompt { origin: Origin::Human, text: task.into(), queued, images: 0 });
    }
    if has_result(blocks) {
        return None;
    }
    let text = words(blocks)?;
    let all_images = blocks.iter().filter(|block| block.is("image")).count();
    let images = all_images.saturating_sub(usize::from(text == IMAGE));
    let prompt = |origin, text| Some(Said::Prompt { origin, text, queued, images });
    let opens = |tag: &str| text.strip_prefix('<').is_some_and(|rest| rest.starts_with(tag));
    match sender.and_then(|sender| sender.kind.get()) {
        Some("coordinator") => Some(Said::Message(unframed(&text).map(str::to_owned).map_or(text, Cow::Owned))),
        _ if opens("task-notification>") => prompt(Origin::Notification, text),
        Some("task-notification") => prompt(Origin::Notification, text),
        // A note, as older versions store it. It starts no turn.
        Some("plugin") if meta && !queued => None,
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
        None if is_from_teammate(&text) => prompt(Origin::Other, text),
        _ if opens("teammate-message") => prompt(Origin::Other, text),
        None | Some("human" | "composer" | "sdk" | "bridge") => prompt(Origin::Human, without_paste_tags(text)),
        Some(_) => prompt(Origin::Other, text),
    }
}

fn has_result(blocks: &[Block<'_>]) -> bool {
    blocks.iter().any(|block| block.is("tool_result"))
}

/// The task of an agent that was forked from its parent, without the instructions in front of it.
pub(super) fn fork_task<'a>(blocks: &'a [Block<'_>]) -> Option<&'a str> {
    let framed = blocks.iter().find_map(|block| block.text.get()?.strip_prefix("<fork-boilerplate>"))?;
    let task = framed.split_once("</fork-boilerplate>").map_or(framed, |(_, task)| task).trim();
    Some(task.strip_prefix("Your directive:").unwrap_or(task).trim())
}

/// Claude Code may put a line of its own in front of a teammate's message.
pub(super) fn is_from_teammate(text: &str) -> bool {
    let mut opening = text.lines().filter(|line| !line.is_empty()).take(2);
    opening.any(|line| line.starts_with(TEAMMATE_TAG)) && text.contains("</teammate-message>")
}

/// The teammates that say in this text that they are idle or have shut down, by name.
pub(super) fn rested_teammates(text: &str) -> impl Iterator<Item = (&str, AgentStatus)> {
    text.split(TEAMMATE_TAG).skip(1).filter_map(|message| {
        let (_, rest) = message.split_once("teammate_id=\"")?;
        let (name, rest) = rest.split_once('"')?;
        let (opening, _) = rest.split_once("</teammate-message>")?;
        let notice: serde_json::Value =
            serde_json::from_str(&opening[opening.find(">\n").or(opening.find('>'))? + 1..]).ok()?;
        let status = match (notice["type"].as_str()?, notice["idleReason"].as_str()) {
            ("idle_notification", Some("failed")) => AgentStatus::Failed,
            ("idle_notification", Some("interrupted")) => AgentStatus::Stopped,
            ("idle_notification" | "shutdown_approved", _) => AgentStatus::Completed,
            _ => return None,
        };
        Some((name, status))
    })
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
        [] => blocks.iter().any(|block| block.is("image")).then_some(IMAGE.into()),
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

pub(super) fn notifications(text: &str, is_delivery: bool) -> impl Iterator<Item = TaskEnded<'_>> {
    text.split("<task-notification>").skip(1).filter_map(move |part| {
        let status = AgentStatus::ended_as(tag(part, "status")?)?;
        let code = tag(part, "summary").and_then(|summary| summary.rsplit_once("exit code "));
        let exit_status = code.and_then(|(_, code)| code.trim_end_matches(')').parse().ok());
        Some(TaskEnded {
            task_id: tag(part, "task-id")?,
            call_id: tag(part, "tool-use-id"),
            status,
            exit_status,
            is_delivery,
        })
    })
}

/// An approved plan often opens a new session, which is then named after the plan.
pub(super) fn title(prompt: &str) -> &str {
    prompt.strip_prefix("Implement the following plan:").and_then(heading).unwrap_or(prompt)
}

/// The first line of a Markdown text, without its marks.
pub(super) fn heading(markdown: &str) -> Option<&str> {
    markdown.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty())
}

/// What stands for a prompt in a list.
pub(super) fn headline(origin: Origin, text: &str) -> &str {
    if origin == Origin::Notification { tag(text, "summary").unwrap_or("a background task reported") } else { text }
}
