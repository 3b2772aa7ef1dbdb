//! The Changes pane, with its jobs run on transcripts that are on disk.

use std::sync::{Arc, mpsc};

use serde_json::{Value, json};

use super::testing::Rig;
use crate::panel::state::effect::{Effect, Msg};
use crate::panel::state::job::Worker;
use crate::panel::widgets::key_table::Verb;
use crate::session::sample::Sample;
use crate::sys::paths::Paths;

pub const AUTH: &str = "/src/api-server/src/auth.rs";

fn outcome(sample: Sample, id: &str, result: Value) -> Sample {
    let block = json!({"type": "tool_result", "tool_use_id": id, "content": "done"});
    sample.record(json!({"type": "user", "message": {"content": [block]}, "toolUseResult": result}))
}

/// Replaces one line of `AUTH`.
pub fn edit(sample: Sample, id: &str, line: u64, old: &str, new: &str) -> Sample {
    let lines = [" {".to_owned(), format!("-{old}"), format!("+{new}"), " }".to_owned()];
    let hunk = json!({"oldStart": line - 1, "oldLines": 3, "newStart": line - 1, "newLines": 3, "lines": lines});
    let sample = sample.call("high", id, "Edit", json!({"file_path": AUTH, "old_string": old, "new_string": new}));
    outcome(sample, id, json!({"filePath": AUTH, "oldString": old, "newString": new, "structuredPatch": [hunk]}))
}

/// Writes a new file.
pub fn create(sample: Sample, path: &str, content: &str) -> Sample {
    let sample = sample.call("high", "w", "Write", json!({"file_path": path, "content": content}));
    outcome(sample, "w", json!({"type": "create", "filePath": path, "content": content, "structuredPatch": []}))
}

/// Turn 5 and turn 6 each edit `AUTH`.
fn rig(columns: u16, rows: u16) -> Rig {
    let mut rig = Rig::new(columns, rows);
    rig.append(|sample| {
        let sample = sample.result("t3", "ok", false).answer("high", "A race.").prompt("wait longer");
        let sample = edit(sample, "e1", 10, "let wait = 5;", "let wait = 30;");
        let sample = sample.answer("high", "Done.").prompt("lock it");
        edit(sample, "e2", 80, "refresh(token);", "refresh(token.lock());")
    });
    rig
}

/// Presses each key after a pause, and lets the diff load.
pub fn after(rig: &mut Rig, keys: &str) -> String {
    for key in keys.split_whitespace() {
        rig.wait(2_000);
        rig.press(key);
        for (pane, job) in rig.app.jobs().into_iter().filter(|(pane, _)| *pane == Verb::Changes) {
            let (sender, reports) = mpsc::channel();
            let wanted = Arc::new(());
            let deliver = move |news| sender.send(news).unwrap();
            (job.work)(&mut Worker::new(Paths::all_in(rig.folder.path()), &wanted, deliver));
            rig.send(Msg::News(pane, job.key, reports.recv().unwrap()));
        }
        rig.screen();
    }
    rig.screen()
}

#[track_caller]
pub fn assert_shows(screen: &str, texts: &[&str]) {
    let squeezed = screen.split_whitespace().collect::<Vec<_>>().join(" ");
    for text in texts {
        assert!(squeezed.contains(text), "no {text:?} in\n{screen}");
    }
}

#[test]
fn a_diff_is_read_only_when_opened_and_leads_to_the_editor_and_to_the_call() {
    let mut rig = rig(60, 40);
    assert_shows(&after(&mut rig, "C"), &["Changes 2 files +3 −3", "M src/auth.rs +2 −2"]);
    assert!(rig.app.jobs().iter().all(|(pane, _)| *pane != Verb::Changes));
    let opened = after(&mut rig, "enter");
    assert_shows(&opened, &["main · turns 5, 6", "── main · turn 5", "▌10 - let wait = 5;", "── main · turn 6"]);
    assert_shows(&after(&mut rig, "+ j"), &["▌80 + refresh(token.lock());", "turn 6 · hunk 2/2"]);
    rig.wait(2_000);
    assert_eq!(rig.press("E"), [Effect::Edit(AUTH.into(), Some(80))]);
    rig.wait(2_000);
    assert!(matches!(&rig.press("y")[..], [Effect::Copy(patch)] if patch.contains("\n+let wait = 30;\n")));
    assert_shows(&after(&mut rig, "/ 3 0 ; enter"), &["▌10 + let wait = 30;"]);
    assert_shows(&after(&mut rig, "enter"), &["Turn 5", "▌✓ Edit"]);
}

#[test]
fn a_chosen_turn_narrows_the_list_until_the_key_is_pressed_again() {
    let mut rig = rig(60, 40);
    assert_shows(&after(&mut rig, "k C"), &["Changes of turn 5 1 file +1 −1"]);
    assert!(!after(&mut rig, "enter").contains("refresh(token"));
    assert_shows(&after(&mut rig, "esc esc"), &["Changes 2 files"]);
    assert_shows(&after(&mut rig, "1 k C C"), &["Changes 2 files"]);
}

#[test]
fn the_editor_is_off_in_a_read_only_panel() {
    let mut rig = rig(60, 40);
    rig.app.shared.read_only = true;
    assert_shows(&after(&mut rig, "C E"), &["read-only"]);
}

#[test]
fn a_long_diff_pages_to_its_end_at_any_size_and_a_binary_one_says_so() {
    let code: String = (1..=10_000).map(|number| format!("let a = {number};\n")).collect();
    for (columns, rows) in [(40, 12), (160, 50)] {
        let mut rig = rig(columns, rows);
        rig.append(|sample| create(sample, "/src/api-server/long.rs", &code));
        assert!(!after(&mut rig, "C enter pagedown pagedown").contains("let a = 1;"));
        assert_shows(&after(&mut rig, "G"), &["▌10000 + let a = 10000;"]);
        assert_shows(&after(&mut rig, "g"), &["▌ 1 + let a = 1;"]);
    }
    let mut rig = rig(60, 40);
    rig.append(|sample| create(sample, "/src/api-server/logo.png", "PNG\0\0"));
    assert_shows(&after(&mut rig, "C enter"), &["A binary file"]);
    assert_shows(&after(&mut rig, "#"), &["no lines to select"]);
    let mut rig = self::rig(60, 40);
    rig.append(|sample| create(sample, "/src/api-server/huge.txt", &"\n".repeat(200_001)));
    assert_shows(&after(&mut rig, "C"), &["A huge.txt +200k"]);
    assert_shows(&after(&mut rig, "enter"), &["Too large to show"]);
}
