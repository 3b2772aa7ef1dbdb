//! Builds a `ToolCall` from a tool's name and input, which a transcript and a hook event give in the same form.

use serde_json::Value;

use super::skim::Raw;
use super::tool::Input;
use crate::session::call::{
    AgentCall, Choice, Field, PATH_FIELDS, Question, Replacement, TaskStatus, TaskUpdate, Todo, ToolCall,
};

impl ToolCall {
    pub fn from_input(tool: &str, input: &Value) -> Self {
        known(tool, input).unwrap_or_else(|| other(tool, input))
    }
}

fn known(tool: &str, input: &Value) -> Option<ToolCall> {
    let field = |name: &str| text(input, name);
    let path = PATH_FIELDS.into_iter().find_map(field);
    let background = input["run_in_background"] == true;
    Some(match tool {
        "Bash" | "PowerShell" => {
            ToolCall::Shell { command: field("command")?, description: field("description"), background }
        }
        "Edit" => ToolCall::Edit { path, replacements: vec![replacement(input)?] },
        "MultiEdit" => {
            ToolCall::Edit { path, replacements: input["edits"].as_array()?.iter().filter_map(replacement).collect() }
        }
        "NotebookEdit" => {
            let cell = Replacement { old: String::new(), new: field("new_source")?, everywhere: false };
            ToolCall::Edit { path, replacements: vec![cell] }
        }
        "Write" => ToolCall::Write { path, content: field("content")? },
        "Read" => ToolCall::Read { path: path? },
        "Grep" | "Glob" => ToolCall::Search { pattern: field("pattern")?, path },
        "WebFetch" => ToolCall::WebFetch { url: field("url")? },
        "WebSearch" => ToolCall::WebSearch { query: field("query")? },
        "Agent" | "Task" => ToolCall::Agent(AgentCall {
            description: field("description"),
            prompt: field("prompt").unwrap_or_default(),
            kind: field("subagent_type"),
            model: field("model"),
            background,
        }),
        "Workflow" => {
            ToolCall::Workflow { name: field("name").or_else(|| field("scriptPath")), script: field("script") }
        }
        "TodoWrite" => ToolCall::Tasks(TaskUpdate::List(input["todos"].as_array()?.iter().filter_map(todo).collect())),
        "TaskCreate" => {
            ToolCall::Tasks(TaskUpdate::Create { subject: field("subject")?, description: field("description") })
        }
        "TaskUpdate" => ToolCall::Tasks(TaskUpdate::Change {
            id: id(input, "taskId")?,
            subject: field("subject"),
            status: task_status(input),
        }),
        "ExitPlanMode" => ToolCall::Plan { text: field("plan")? },
        "AskUserQuestion" => ToolCall::Questions(input["questions"].as_array()?.iter().filter_map(question).collect()),
        _ => return None,
    })
}

fn other(tool: &str, input: &Value) -> ToolCall {
    let json = input.to_string();
    let subject = Input::of(Some(Raw(json.as_bytes()))).subject(None);
    let members = input.as_object().into_iter().flatten();
    let fields = members.map(|(name, value)| Field { name: name.clone(), value: as_text(value) }).collect();
    ToolCall::Other { name: tool.to_owned(), subject, fields }
}

fn replacement(edit: &Value) -> Option<Replacement> {
    Some(Replacement {
        old: text(edit, "old_string").unwrap_or_default(),
        new: text(edit, "new_string")?,
        everywhere: edit["replace_all"] == true,
    })
}

fn todo(item: &Value) -> Option<Todo> {
    Some(Todo { text: text(item, "content")?, status: task_status(item).unwrap_or(TaskStatus::Pending) })
}

fn task_status(task: &Value) -> Option<TaskStatus> {
    match task["status"].as_str()? {
        "pending" => Some(TaskStatus::Pending),
        "in_progress" => Some(TaskStatus::InProgress),
        "completed" => Some(TaskStatus::Completed),
        "deleted" => Some(TaskStatus::Deleted),
        _ => None,
    }
}

fn question(item: &Value) -> Option<Question> {
    let choice =
        |option: &Value| Some(Choice { label: text(option, "label")?, description: text(option, "description") });
    Some(Question {
        text: text(item, "question")?,
        header: text(item, "header"),
        options: list(item, "options").filter_map(choice).collect(),
        multi_select: item["multiSelect"] == true,
    })
}

pub(super) fn text(object: &Value, name: &str) -> Option<String> {
    object[name].as_str().map(str::to_owned)
}

/// Models give an id as a string or as a number.
pub(super) fn id(object: &Value, name: &str) -> Option<String> {
    text(object, name).or_else(|| object[name].as_u64().map(|number| number.to_string()))
}

pub(super) fn list<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object[name].as_array().into_iter().flatten()
}

pub(super) fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
