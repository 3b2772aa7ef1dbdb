//! Changes, tasks and causes, from transcripts that are written here.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Session;
use super::call::{HunkLine, TaskStatus};
use super::changes::{Author, ChangedFile, FileStatus, Lines, Scope};
use super::reading::diff::{self, FileDiff, TextDiff};
use super::reading::unified;
use super::sample::{self, Sample};
use crate::sys::text;

const FILE: &str = "/src/api-server/a.txt";

impl Sample {
    fn did(self, tool: &str, input: Value, output: &str, result: Value) -> Self {
        let id = format!("call-{}", text::fingerprint(&self.text));
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": output});
        self.call("low", &id, tool, input)
            .record(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": result}))
    }

    pub(super) fn wrote(self, before: &str, after: &str) -> Self {
        let result = json!({"filePath": FILE, "originalFile": before, "structuredPatch": []});
        self.did("Write", json!({"file_path": FILE, "content": after}), "ok", result)
    }

    fn edited_blindly(self, old: &str, new: &str) -> Self {
        self.did("Edit", json!({"file_path": FILE, "old_string": old, "new_string": new}), "ok", Value::Null)
    }

    pub(super) fn notified(self, task: &str) -> Self {
        self.prompt(&format!(
            "<task-notification><task-id>{task}</task-id><status>completed</status></task-notification>"
        ))
    }
}

fn start() -> Sample {
    Sample::new("s1", 0).prompt("go")
}

fn read(folder: &Path, samples: &[&Sample]) -> Session {
    for sample in samples {
        sample.save(folder);
    }
    sample::read(folder)
}

fn text_diff(file: &ChangedFile) -> TextDiff {
    let FileDiff::Text(diff) = diff::read(file).unwrap() else { panic!("no text") };
    let count = |wanted: fn(&HunkLine) -> bool| {
        diff.hunks.iter().flat_map(|hunk| &hunk.hunk.lines).filter(|line| wanted(line)).count() as u64
    };
    let added = count(|line| matches!(line, HunkLine::Added(_)));
    assert_eq!(file.lines, Lines { added, removed: count(|line| matches!(line, HunkLine::Removed(_))) });
    diff
}

/// The only file's lines added and removed, and whether its diff is exact.
fn net(sample: &Sample) -> (u64, u64, bool) {
    let folder = tempfile::tempdir().unwrap();
    let session = read(folder.path(), &[sample]);
    let [file] = session.changes.files(Scope::Session) else { panic!("not one file") };
    (file.lines.added, file.lines.removed, text_diff(file).is_exact)
}

#[test]
fn counts_are_net_until_something_else_changes_the_file() {
    let first = start().wrote("a\nb\n", "a\nx\ny\n");
    assert_eq!(net(&first.clone().wrote("a\nx\ny\n", "a\nx\n")), (1, 1, true));
    assert_eq!(net(&first.clone().wrote("a\nx\ny\n", "a\nb\n")), (0, 0, true));
    assert_eq!(net(&first.clone().wrote("q\na\nx\ny\n", "q\na\nx\n")), (2, 2, false));
    assert_eq!(net(&start().edited_blindly("a", "b\nc").edited_blindly("c", "d")), (2, 1, false));
}

#[test]
fn a_new_file_has_lost_no_lines_though_something_else_changed_it_between_edits() {
    let result = json!({"type": "create", "filePath": FILE, "structuredPatch": []});
    let created = start().did("Write", json!({"file_path": FILE, "content": "a\nunused\nb\n"}), "ok", result);
    let rewritten = created.wrote("a\nb\n", "a\nc\nd\n");
    for (sample, added) in [(rewritten.clone(), 3), (rewritten.edited_blindly("unknown", "e\nf"), 4)] {
        let folder = tempfile::tempdir().unwrap();
        let changes = read(folder.path(), &[&sample]).changes;
        let file = &changes.files(Scope::Session)[0];
        assert_eq!((file.status, file.lines), (FileStatus::Added, Lines { added, removed: 0 }));
    }
}

#[test]
fn failed_calls_and_copies_do_not_count() {
    let mut sample = start().edited_blindly("a", "b");
    sample.text = sample.text.repeat(2);
    let input = json!({"file_path": FILE, "content": "x\n"});
    assert_eq!(net(&sample.call("low", "refused", "Write", input).result("refused", "no", true)), (1, 1, false));
}

#[test]
fn each_kind_of_edit_counts_what_was_written() {
    let edits =
        json!([{"old_string": "a", "new_string": "b", "replace_all": true}, {"old_string": "c", "new_string": ""}]);
    let result = json!({"filePath": FILE, "originalFileContents": "a\nc\na\n", "structuredPatch": []});
    assert_eq!(net(&start().did("MultiEdit", json!({"file_path": FILE, "edits": edits}), "", result)), (2, 3, true));

    let hunk = json!({"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 2, "lines": ["-a", "+b", "+mine"]});
    let result = json!({"filePath": FILE, "originalFile": "a\n", "structuredPatch": [hunk], "userModified": true});
    let input = json!({"file_path": FILE, "old_string": "a", "new_string": "b"});
    assert_eq!(net(&start().did("Edit", input, "", result)), (2, 1, true));

    let result = json!({"notebook_path": FILE, "original_file": "[\n1\n]", "updated_file": "[\n2,\n3\n]"});
    let input = json!({"notebook_path": FILE, "new_source": "2"});
    assert_eq!(net(&start().did("NotebookEdit", input, "", result)), (2, 1, true));
}

#[test]
fn a_binary_or_huge_change_says_so() {
    let huge = "\n".repeat(diff::MOST_LINES as usize + 1);
    for (content, expected) in [("a\0b", FileDiff::Binary), (&huge, FileDiff::TooHuge)] {
        let folder = tempfile::tempdir().unwrap();
        let session = read(folder.path(), &[&start().wrote("", content)]);
        assert_eq!(diff::read(&session.changes.files(Scope::Session)[0]).unwrap(), expected);
    }
}

#[test]
fn a_shell_command_can_delete_a_file_and_leave_others_out() {
    let hunk = json!({"oldStart": 1, "oldLines": 1, "newStart": 0, "newLines": 0, "lines": ["-b"]});
    let files = json!([{"filePath": FILE, "hunks": [hunk], "deleted": true}]);
    let result = json!({"stdout": "", "bashEditDiff": {"files": files, "moreFiles": 2}});
    let folder = tempfile::tempdir().unwrap();
    let sample = start().wrote("a\n", "b\n").did("Bash", json!({"command": "make"}), "", result);
    let changes = read(folder.path(), &[&sample]).changes;
    let file = &changes.files(Scope::Session)[0];
    assert_eq!((file.status, file.lines), (FileStatus::Deleted, Lines { added: 0, removed: 1 }));
    assert_eq!(changes.gaps(Scope::Turn(0)).unlisted_files, 2);
}

#[test]
fn agents_overlap_only_when_they_run_at_one_time_and_each_line_has_its_author() {
    for (second_starts, overlap) in [(12, true), (60, false)] {
        let folder = tempfile::tempdir().unwrap();
        let main = start().launch("low", "a1", "one").launch("low", "a2", "two");
        let one = Sample::new("a1", 10).prompt("one").wrote("", "1\n").answer("low", "done");
        let two = Sample::new("a2", second_starts).prompt("two").wrote("1\n", "1\n2\n").answer("low", "done");
        let session = read(folder.path(), &[&main, &one, &two]);
        let file = &session.changes.files(Scope::Session)[0];
        assert_eq!(file.overlap, overlap);
        let authors: Vec<Author> = text_diff(file).hunks[0].edits.iter().flatten().map(|edit| edit.author).collect();
        assert_eq!(authors, [0, 1].map(|index| Author::Agent(session.agents[index].key)));
        assert_eq!((session.turns[0].lines.added, session.agents[1].lines.added), (2, 1));
    }
}

#[test]
fn a_line_that_changes_no_file_costs_no_new_changes() {
    let folder = tempfile::tempdir().unwrap();
    let sample = start().wrote("", "a\n");
    sample.save(folder.path());
    let mut reader = sample::reader(folder.path());
    reader.read_all();
    let before = reader.session(None).changes;
    sample.answer("low", "done").save(folder.path());
    reader.read_all();
    assert!(Arc::ptr_eq(&before, &reader.session(None).changes));
}

#[test]
fn tasks_stand_as_last_updated() {
    let mut sample = start();
    for (id, subject) in [(1, "plan"), (2, "drop"), (3, "ship")] {
        sample = sample.did("TaskCreate", json!({"subject": subject}), "", json!({"task": {"id": id}}));
    }
    for (id, status) in [(1, "completed"), (2, "deleted")] {
        sample = sample.did("TaskUpdate", json!({"taskId": id, "status": status}), "", Value::Null);
    }
    let folder = tempfile::tempdir().unwrap();
    let session = read(folder.path(), &[&sample]);
    let tasks: Vec<_> = session.tasks.iter().map(|task| (&*task.text, task.status)).collect();
    assert_eq!(tasks, [("plan", TaskStatus::Completed), ("ship", TaskStatus::Pending)]);
}

#[test]
fn a_notification_is_traced_to_the_typed_turn() {
    let background = json!({"stdout": "", "backgroundTaskId": "b1"});
    let sample = start().launch("low", "a1", "one").answer("low", "started").prompt("other").answer("low", "ok");
    let sample = sample.notified("a1").did("Bash", json!({"command": "make"}), "", background).answer("low", "ok");
    let folder = tempfile::tempdir().unwrap();
    let session = read(folder.path(), &[&sample.notified("b1")]);
    let causes: Vec<_> = session.turns.iter().map(|turn| turn.cause).collect();
    assert_eq!(causes, [None, None, Some(0), Some(0)]);
}

/// Few different lines, so that many repeat.
fn lines(most: usize) -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(
        (0..12_usize).prop_map(|number| format!("{}line {number}\n", "\t".repeat(number % 3))),
        0..most,
    )
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn git_undoes_any_chain_of_edits(
        first in lines(60),
        splices in prop::collection::vec((0..60_usize, 0..5_usize, lines(5), 0..5), 1..10),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let mut sample = start();
        let mut lines = first.clone();
        let mut text = first.concat();
        for (place, length, new, ending) in splices {
            let place = place.min(lines.len());
            lines.splice(place..lines.len().min(place + length), new);
            let mut next = lines.concat();
            if ending == 0 {
                next.pop();
            }
            sample = sample.wrote(&text, &next);
            text = next;
        }
        let session = read(folder.path(), &[&sample]);
        let file = &session.changes.files(Scope::Session)[0];
        let diff = text_diff(file);
        prop_assert!(diff.is_exact);
        let patch = unified::patch(file, &file.path, &diff);
        std::fs::write(folder.path().join("a.txt"), text).unwrap();
        std::fs::write(folder.path().join("undo"), &patch).unwrap();
        if !patch.is_empty() {
            let mut git = Command::new("/usr/bin/git");
            let output = git.env_clear().current_dir(folder.path()).args(["apply", "-Rv", "undo"]).output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            prop_assert!(output.status.success() && !said.contains("offset"), "{said}{patch}");
        }
        prop_assert_eq!(std::fs::read_to_string(folder.path().join("a.txt")).unwrap(), first.concat());
    }
}

#[test]
fn a_paused_read_goes_on_where_it_was_and_does_not_look_at_every_agent_again() {
    use crate::sys::watch::Hint;
    use std::ops::ControlFlow;
    const AGENTS: usize = 100;
    let folder = tempfile::tempdir().unwrap();
    Sample::new("s1", 0).prompt("delegate").save(folder.path());
    for number in 0..AGENTS {
        Sample::new(&format!("a{number}"), 5).prompt("look").answer("low", "Seen.").save(folder.path());
    }
    let mut reader = sample::reader(folder.path());
    let mut hint = Hint::Anything;
    let mut looks = 0;
    for _ in 0..AGENTS + 2 {
        reader.read(&hint, &mut |gained| {
            looks += 1;
            if gained > 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        hint = Hint::Paths(Vec::new());
    }
    assert!(reader.session(Some(0)) == sample::read(folder.path()));
    assert!(looks < 10 * AGENTS, "{looks}");
}

#[test]
fn an_answered_question_shows_its_answer() {
    use crate::session::reading::body::BodyReader;
    let folder = tempfile::tempdir().unwrap();
    let block = json!({"type": "tool_result", "tool_use_id": "q", "content": "User has answered your questions"});
    Sample::new("s1", 0).prompt("ask").call("low", "q", "AskUserQuestion", json!({"questions": [{"question": "Which?", "options": []}]}))
.record(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": {"questions": [], "answers": {"Which?": "Top"}}})).save(folder.path());
    let session = sample::read(folder.path());
    let mut reader = BodyReader::new(session.source_of(&session.turns[0]), None);
    reader.read().unwrap();
    assert!(reader.body.plain().ends_with("Answer: Top"), "{}", reader.body.plain());
}
