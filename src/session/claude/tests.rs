use serde_json::{Value, json};

use crate::session::call::*;

fn detail(output: &str, result: Value) -> Detail {
    CallOutcome::from_result(output, false, &result).detail
}

#[test]
fn an_input_becomes_the_call_of_its_kind() {
    let shell = ToolCall::from_input("Bash", &json!({"command": "make", "run_in_background": true}));
    assert_eq!(shell, ToolCall::Shell { command: "make".into(), description: None, background: true });

    let edits = json!({"file_path": "a.rs", "edits": [{"old_string": "a", "new_string": "", "replace_all": true}]});
    let replacements = vec![Replacement { old: "a".into(), new: String::new(), everywhere: true }];
    assert_eq!(ToolCall::from_input("MultiEdit", &edits), ToolCall::Edit { path: Some("a.rs".into()), replacements });

    let change = TaskUpdate::Change { id: "2".into(), subject: None, status: Some(TaskStatus::InProgress) };
    let update = json!({"taskId": 2, "status": "in_progress"});
    assert_eq!(ToolCall::from_input("TaskUpdate", &update), ToolCall::Tasks(change));

    let asked = json!({"questions": [{"question": "Which?", "options": [{"label": "Red"}], "multiSelect": true}]});
    let options = vec![Choice { label: "Red".into(), description: None }];
    let question = Question { text: "Which?".into(), header: None, options, multi_select: true };
    assert_eq!(ToolCall::from_input("AskUserQuestion", &asked), ToolCall::Questions(vec![question]));
}

#[test]
fn an_unknown_tool_or_an_odd_input_keeps_its_fields() {
    let call = ToolCall::from_input("Bash", &json!({"command": [1], "path": "src"}));
    let field = |name: &str, value: &str| Field { name: name.into(), value: value.into() };
    let fields = vec![field("command", "[1]"), field("path", "src")];
    assert_eq!(call, ToolCall::Other { name: "Bash".into(), subject: Some("src".into()), fields });
    assert_eq!(call.path(), Some("src"));
}

#[test]
fn a_command_has_an_exit_status_only_when_it_is_known() {
    let status =
        |output: &str, failed: bool, result: Value| match CallOutcome::from_result(output, failed, &result).detail {
            Detail::Shell(shell) => shell.exit_status,
            other => panic!("{other:?}"),
        };
    assert_eq!(status("ok", false, json!({"stdout": "ok"})), Some(0));
    assert_eq!(status("Exit code 101\nno", true, json!("Error: Exit code 101\nno")), Some(101));
    assert_eq!(status("", false, json!({"stdout": "", "interrupted": true})), None);
    assert_eq!(status("", false, json!({"stdout": "", "returnCodeInterpretation": "No matches found"})), None);

    let output = "Command running in background with ID: b1. Output is being written to: /tmp/b1.output. More words.";
    let background = Some(BackgroundTask { id: "b1".into(), output_path: Some("/tmp/b1.output".into()) });
    assert_eq!(detail(output, Value::Null), Detail::Shell(ShellOutcome { background, ..ShellOutcome::default() }));
}

#[test]
fn changed_files_come_with_their_hunks() {
    let hunks =
        json!([{"oldStart": 3, "oldLines": 1, "newStart": 3, "newLines": 1, "lines": ["-a", "+é", "\\ No newline"]}]);
    let lines = vec![HunkLine::Removed("a".into()), HunkLine::Added("é".into()), HunkLine::NoNewline];
    let hunk = Hunk { old_start: 3, old_lines: 1, new_start: 3, new_lines: 1, lines };
    let change = FileChange { path: "/a".into(), hunks: vec![hunk], ..FileChange::default() };

    let edited = json!({"filePath": "/a", "structuredPatch": hunks, "originalFile": "a"});
    assert_eq!(detail("", edited), Detail::File(FileChange { original: Some("a".into()), ..change.clone() }));

    let written = json!({"type": "create", "filePath": "/a", "structuredPatch": [], "originalFile": null});
    assert_eq!(detail("", written), Detail::File(FileChange { created: true, hunks: Vec::new(), ..change.clone() }));

    let diff = json!({"files": [{"filePath": "/a", "hunks": hunks, "deleted": true}], "moreFiles": 2, "changedFiles": ["/a", "/b"]});
    let files = vec![FileChange { deleted: true, ..change }];
    let more_paths = vec!["/b".to_owned()];
    let shell = ShellOutcome { exit_status: Some(0), files, more_files: 2, more_paths, ..ShellOutcome::default() };
    assert_eq!(detail("", json!({"stdout": "", "bashEditDiff": diff})), Detail::Shell(shell));
}

#[test]
fn tasks_and_answers_are_read_from_their_results() {
    let created = Detail::TaskCreated { id: "7".into() };
    assert_eq!(detail("", json!({"task": {"id": "7"}})), created);
    assert_eq!(detail("Task #7 created successfully: x", Value::Null), created);

    let stopped = json!({"message": "Successfully stopped task: a1", "task_id": "a1"});
    assert_eq!(detail("", stopped), Detail::Background { task_id: "a1".into(), status: AgentStatus::Stopped });

    let answers = vec![Answer { question: "Which?".into(), answer: "Red".into() }];
    assert_eq!(detail("", json!({"answers": {"Which?": "Red"}})), Detail::Answers(answers));
}
