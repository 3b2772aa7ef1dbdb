//! A session's state has one home, which holds for any number of panels and Claude Codes.

use std::path::Path;
use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::QUIET;
use crate::limits::{config, main_requests, work};
use crate::support::model::{Gate, call, say};
use crate::support::stage::{BINARY, Stage, text};
use crate::support::{signal, until};

#[test]
fn a_limit_and_a_pin_outlive_a_resume_and_stay_behind_at_a_clear() {
    let stage = Stage::installed(&config(""));
    stage.model.on("first part", work(2));
    stage.model.on("second part", work(9));
    let mut claude = stage.claude();
    claude.pty.enter("/limit session_usd 3").see("is now $3").enter("first part").see("The work is done.");
    stage.post("/v1/writes", r#"{"id": "p", "action": "pin", "scope": "session", "level": "low"}"#);
    claude.pty.enter("/exit").exit_code();

    let mut resumed = stage.claude_with(&["--resume", &claude.id, "--allowedTools", "Bash"]);
    resumed.pty.see("limit is $3, as you set it").enter("second part").see("reached its limit of $3");
    assert_eq!(
        (main_requests(&stage), stage.model.wait(|request| request.is_main() && request.has("second part")).effort()),
        (3, Some("low"))
    );

    resumed.pty.press("\x1b").see_no("/limit raises it").enter("/clear");
    until(|| "a new session".to_owned(), || (stage.state()["session_id"] != claude.id).then_some(()));
    assert_eq!(json!([stage.state()["limits"]["session_usd"], stage.state()["pins"]["session"]]), json!([null, null]));
    assert!(stage.headless(&["and more", "--resume", &claude.id]).contains("reached its limit of $3"));
}

#[test]
fn two_panels_see_each_others_comments_and_each_is_sent_once_or_never() {
    let stage = Stage::installed(QUIET);
    stage
        .model
        .on("price", [call("Write", json!({"file_path": "apples.rs", "content": "one\ntwo\n"})), say("Priced.")]);
    let mut claude = stage.claude();
    claude.pty.enter("price the apples").see("Priced.");
    let [mut left, mut right] = [(); 2].map(|()| stage.panel_for(&claude));
    left.see("1 file").press("C\r").see("two").press("#").see("for main").enter("a second thought").see("○ unsent");
    left.press("j").press("#").see("for main").enter("worth keeping").see("worth keeping");

    right.see("2 comments unsent").press("O").see("a second thought").press("G").press("x").see("Drop").press("y");
    right.see_no("a second thought");
    left.see_no("a second thought").press("=").see("Send 1 comment");
    right.press("=").see("Send 1 comment").press("y").see("✓ read");
    left.see_no("unsent").press("y").see_no("Send 1 comment").pause();

    stage.wait_for_turns(2);
    assert_eq!(stage.model.last().count("worth keeping"), 1);
    assert!(stage.model.requests(|request| request.has("a second thought")).is_empty());
    assert_eq!(stage.log("turn").len(), 4);
}

#[test]
fn a_second_claude_code_on_a_session_takes_neither_its_queue_nor_its_bridge() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("slow job", [say("Done slowly.").after(&gate)]);
    let mut killed = stage.claude();
    killed.pty.enter("quick job").see("All done.").enter("slow job");
    stage.model.wait(|request| request.is_main() && request.has("slow job"));
    stage.succeed(&["send", "left-over job"]);
    signal(killed.pty.pid, Signal::KILL);
    gate.open();

    let mut first = stage.claude_with(&["--resume", &killed.id]);
    first.pty.see("the queue of 1 prompt is held");
    let mut panel = stage.panel_for(&first);
    let mut second = stage.claude_with(&["--resume", &killed.id]);
    second.pty.enter("/limit agents 2").see("is now 2");
    first.pty.see("is 2, as you set it");
    assert_eq!(stage.state()["queue"], json!([]));
    second.pty.enter("/exit").exit_code();

    panel.see("1 queued, held").see("s to write").press("P").see("‖ paused");
    first.pty.see("/unpause goes on").enter("/unpause").see("goes on");
    stage.succeed(&["queue", "go"]);
    assert_eq!(stage.model.wait(|request| request.is_main() && request.has("left-over job")).count("left-over job"), 1);
}

/// The files in `tests/fixtures/0.2.0.state` were written by that release.
#[test]
fn the_files_of_0_2_move_into_the_store_whole_however_many_processes_start_at_once() {
    const SESSION: &str = "11111111-2222-4333-8444-555555555555";
    let stage = Stage::bare();
    let fixture = Path::new("tests/fixtures/0.2.0.state");
    let mut originals = Vec::new();
    for file in ignore::Walk::new(fixture).flatten().filter(|entry| entry.path().is_file()) {
        let content = std::fs::read_to_string(file.path()).unwrap();
        stage.write(&format!("mods/{}", file.path().strip_prefix(fixture).unwrap().display()), &content);
        originals.push(content);
    }
    let prompt = json!({"type": "user", "uuid": "u", "cwd": "/tmp/kiln/shop", "message": {"role": "user", "content": "price apples"}});
    stage.write(&format!(".claude/projects/shop/{SESSION}.jsonl"), &format!("{prompt}\n"));

    let start =
        || stage.command(BINARY, &["queue", "--session", SESSION, "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    for reader in [(); 8].map(|()| start()) {
        let prompts: Value = serde_json::from_str(&text(&reader.wait_with_output().unwrap().stdout)).unwrap();
        assert_eq!(
            json!([prompts[0]["text"], prompts[1]["text"], prompts[2]]),
            json!(["second job", "third job,\nin two lines 😀", null])
        );
    }
    let store = rusqlite::Connection::open(stage.home.join("mods/state.db")).unwrap();
    let mut query = store.prepare("SELECT CAST(value AS TEXT) AS text FROM records ORDER BY text").unwrap();
    let stored: Vec<String> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    originals.sort();
    assert_eq!((stored.len(), stored), (4, originals));
    assert!(["queues", "comments", "seen"].iter().all(|folder| !stage.home.join("mods").join(folder).exists()));

    let mut panel = stage.panel(&["--follow", SESSION]);
    panel.see("price apples").press("O").see("name this function").see("✓ read").see("why \"3\" € 😀").see("○ unsent");
}
