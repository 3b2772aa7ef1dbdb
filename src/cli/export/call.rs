//! Tells one call: what was asked, what it changed, and what it gave back.

use super::page::{Block, Page};
use crate::session::call::{
    CallOutcome, Detail, FileChange, Hunk, HunkLine, Question, TaskStatus, TaskUpdate, Todo, ToolCall,
};
use crate::session::event::CallStarted;
use crate::sys::text::{excerpt, format};

const LABEL_LENGTH: usize = 120;

pub struct Asked {
    pub id: String,
    tool: String,
    subject: String,
    call: ToolCall,
}

impl Asked {
    pub fn new(started: &CallStarted<'_>, cwd: Option<&str>) -> Self {
        Self {
            id: started.id.to_owned(),
            tool: started.input.label(),
            subject: started.input.subject(cwd).unwrap_or_default(),
            call: started.input.call(),
        }
    }
}

pub fn tell(page: &mut Page<'_>, asked: &Asked, outcome: Option<&CallOutcome>) {
    let label = excerpt(&page.safe(&asked.subject), LABEL_LENGTH);
    page.put(Block::Open { failed: outcome.is_some_and(|outcome| outcome.failed) }, &format!("{} {label}", asked.tool));
    match outcome.map(|outcome| &outcome.detail) {
        Some(Detail::File(file)) if !file.hunks.is_empty() => page.put(Block::Diff, &patch(&file.hunks)),
        _ => tell_input(page, asked, &label),
    }
    match outcome {
        Some(outcome) => tell_outcome(page, outcome),
        None => page.put(Block::Note, "No result was recorded."),
    }
    page.put(Block::Close, "");
}

fn tell_input(page: &mut Page<'_>, asked: &Asked, label: &str) {
    match &asked.call {
        ToolCall::Edit { replacements, .. } => {
            for edit in replacements {
                page.put(Block::Diff, &(signed('-', &edit.old) + &signed('+', &edit.new)));
            }
        }
        ToolCall::Write { content, .. } => page.put(Block::Diff, &signed('+', content)),
        ToolCall::Agent(agent) => page.put(Block::Prompt, &agent.prompt),
        ToolCall::Plan { text } => page.put(Block::Prose, text),
        ToolCall::Workflow { name, script } => {
            page.put(Block::Code, script.as_ref().or(name.as_ref()).map_or("", String::as_str))
        }
        ToolCall::Tasks(TaskUpdate::List(todos)) => page.put(Block::Code, &todos.iter().map(todo).collect::<String>()),
        ToolCall::Tasks(TaskUpdate::Create { description, .. }) => {
            page.put(Block::Prose, description.as_deref().unwrap_or_default())
        }
        ToolCall::Tasks(TaskUpdate::Change { id, status, .. }) => {
            page.put(Block::Note, &format!("Task {id}: {}", status.map_or("changed", word)))
        }
        ToolCall::Questions(questions) => page.put(Block::Prose, &questions.iter().map(question).collect::<String>()),
        ToolCall::Other { fields, .. } => {
            let lines: Vec<_> = fields.iter().map(|field| format!("{}: {}", field.name, field.value)).collect();
            page.put(Block::Code, &lines.join("\n"));
        }
        // The label may have had to cut it.
        _ if asked.subject != label => page.put(Block::Code, &asked.subject),
        _ => {}
    }
}

fn tell_outcome(page: &mut Page<'_>, outcome: &CallOutcome) {
    page.put(Block::Code, &outcome.output);
    let Detail::Shell(shell) = &outcome.detail else { return };
    for FileChange { path, hunks, .. } in &shell.files {
        page.put(Block::Note, &format!("Changed {path}"));
        page.put(Block::Diff, &patch(hunks));
    }
    if shell.more_files > 0 {
        page.put(
            Block::Note,
            &format!("Not recorded: {}.", format::count(shell.more_files as usize, "more changed file")),
        );
    }
}

fn signed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}

fn patch(hunks: &[Hunk]) -> String {
    let mut lines = Vec::new();
    for hunk in hunks {
        lines.push(format!("@@ -{},{} +{},{} @@", hunk.old_start, hunk.old_lines, hunk.new_start, hunk.new_lines));
        lines.extend(hunk.lines.iter().map(|line| match line {
            HunkLine::Same(text) => format!(" {text}"),
            HunkLine::Removed(text) => format!("-{text}"),
            HunkLine::Added(text) => format!("+{text}"),
            HunkLine::NoNewline => "\\ No newline at end of file".to_owned(),
        }));
    }
    lines.join("\n")
}

fn word(status: TaskStatus) -> &'static str {
    match status {
        TaskStatus::Pending => "to do",
        TaskStatus::InProgress => "in progress",
        TaskStatus::Completed => "done",
        TaskStatus::Deleted => "deleted",
    }
}

fn todo(todo: &Todo) -> String {
    format!("[{}] {}\n", word(todo.status), todo.text)
}

fn question(question: &Question) -> String {
    let mut text = format!("{}\n\n", question.text);
    for choice in &question.options {
        text += &match &choice.description {
            Some(description) => format!("- {}: {description}\n", choice.label),
            None => format!("- {}\n", choice.label),
        };
    }
    text + "\n"
}
