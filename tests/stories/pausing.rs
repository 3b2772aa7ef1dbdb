//! Pause and go on.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::QUIET;
use crate::support::model::{Gate, Request, agent, say, shell};
use crate::support::stage::{BINARY, Stage};
use crate::support::{signal, until};

pub fn write(stage: &Stage, write: Value) -> Value {
    stage.post("/v1/writes", &write.to_string()).1
}

/// Waits until this many holds have begun.
#[track_caller]
pub fn wait_for_holds(stage: &Stage, count: usize) {
    let begun = || stage.log("hold").iter().filter(|entry| entry["payload"]["event"] == "started").count();
    until(|| format!("{count} holds in:\n{}", stage.succeed(&["log"])), || (begun() >= count).then_some(()));
}

fn main_requests(stage: &Stage) -> usize {
    stage.model.requests(Request::is_main).len()
}

#[test]
fn a_paused_agent_sends_nothing_while_its_sibling_goes_on_and_then_reads_a_message_first() {
    let stage = Stage::installed(&format!("{QUIET}[ui]\nquiet_seconds = 1\n"));
    let gate = Gate::default();
    let jobs = [agent("count apples", "JOB apples"), agent("count pears", "JOB pears"), say("Started.")];
    stage.model.on("split the work", jobs);
    stage.model.on("JOB", [shell("echo $((40 + 2))-counted").after(&gate), shell("true"), say("Counted.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work");
    let pears = stage.model.wait(|request| request.agent_id.is_some() && request.has("JOB pears")).agent_id;
    panel.see("2 running").press("2").see("to: count pears").press("P").see("1 running · 1 paused");
    gate.open();
    panel.see("✓ count apples").see("‖ count pears").see_line(&["shop", "‖ paused"]);
    claude.pty.see("1 agent paused · /unpause goes on");
    panel.press("s").see("when it goes on").enter("only the ripe ones").see("· accepted");

    // Longer than a hook may take of its own time, and than an agent may be quiet.
    std::thread::sleep(Duration::from_secs(11));
    assert_eq!(stage.model.requests(|request| request.agent_id == pears).len(), 1);
    assert!(!panel.screen().contains('⚑'), "{}", panel.screen());
    let card = &stage.json(&["sessions"])[0];
    assert_eq!((&card["state"], &card["needs"]), (&json!("paused"), &json!([])));

    panel.press("P").see("✓ read").see("2 ended");
    let first_after = &stage.model.requests(|request| request.agent_id == pears)[1];
    assert_eq!((first_after.count("only the ripe ones"), first_after.count("42-counted")), (1, 1));
    assert!(stage.model.requests(|request| request.has("ripe ones")).iter().all(|request| request.agent_id == pears));
}

/// A session that is paused, and held before its second request.
fn held_session() -> (Stage, crate::support::stage::Claude) {
    let stage = Stage::installed(QUIET);
    let gate = Gate::default();
    stage.model.on("do the work", [shell("true").after(&gate), say("The work is done.")]);
    let mut claude = stage.claude();
    claude.pty.enter("do the work");
    stage.model.wait(Request::is_main);
    assert_eq!(write(&stage, json!({"id": "p", "action": "pause"}))["status"], "accepted");
    claude.pty.see("‖ paused · /unpause goes on");
    gate.open();
    wait_for_holds(&stage, 1);
    (stage, claude)
}

#[test]
fn a_pause_survives_a_restart_of_the_companion_and_a_command_ends_it() {
    let (stage, mut claude) = held_session();
    signal(claude.companion(), Signal::KILL);
    wait_for_holds(&stage, 2);
    assert_eq!(main_requests(&stage), 1);
    stage.panel_for(&claude).see_line(&["shop", "‖ paused"]);

    claude.pty.see("/unpause goes on").enter("/unpause").see("The work is done.");
    assert_eq!(main_requests(&stage), 2);
    let actions: Vec<Value> = stage.log("steer").iter().map(|entry| entry["payload"]["action"].clone()).collect();
    assert_eq!(actions, ["pause", "unpause"]);
}

#[test]
fn what_is_typed_into_a_paused_session_is_in_its_next_request() {
    let (stage, mut claude) = held_session();
    claude.pty.enter("and mind the gap").see("mind the gap");
    let mut panel = stage.panel_for(&claude);
    panel.see("‖ paused").press("P");
    stage.model.wait(|request| request.is_main() && request.has("mind the gap"));
    assert!(stage.model.requests(Request::is_main)[1].has("mind the gap"));
}

#[test]
fn esc_ends_a_hold_and_the_pause() {
    let (stage, mut claude) = held_session();
    claude.pty.press("\x1b").see("Esc ended the pause");
    assert_eq!(main_requests(&stage), 1);
    assert_eq!(stage.state()["paused"], false);
    claude.pty.enter("something else");
    stage.model.wait(|request| request.is_main() && request.has("something else"));
    assert_eq!(stage.model.requests(|request| request.is_main() && !request.has("something else")).len(), 1);
}

#[test]
fn work_goes_on_if_the_companion_cannot_come_back() {
    let stage = Stage::with_claude();
    stage.configure(QUIET);
    let copy = stage.home.join("bin/claude-mods-tui");
    std::fs::copy(BINARY, &copy).unwrap();
    assert!(stage.command(&copy, &["install"]).output().unwrap().status.success());
    stage.model.on("do the work", [say("The work is done.")]);
    let mut claude = stage.claude();
    claude.pty.enter("/pause").see("/unpause goes on").enter("do the work");
    wait_for_holds(&stage, 1);
    assert_eq!(main_requests(&stage), 0);

    std::fs::remove_file(copy).unwrap();
    signal(claude.companion(), Signal::KILL);
    claude.pty.see("pauses and limits do not hold").see("The work is done.");
}

#[test]
fn neither_an_agent_nor_a_read_only_panel_can_pause_or_set_a_limit() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    let post = |body: Value| format!("curl -s --unix-socket {} localhost/v1/writes -d '{body}'", stage.socket());
    let pause = post(json!({"id": "a", "action": "pause"}));
    let limit = post(json!({"id": "b", "action": "limit", "name": "session_usd", "value": 9}));
    stage.model.on("help yourself", [shell(&format!("{pause}; {limit}")), say("Tried.")]);
    claude.pty.enter("help yourself").see("Tried.");
    stage.model.wait(|request| request.count("only the person may steer") == 2);

    for key in ["P", "$"] {
        stage.panel(&["--read-only", "--follow", &claude.id]).see("help yourself").press(key).see("✗ read-only");
    }
    let state = stage.state();
    assert_eq!((&state["paused"], &state["limits"]["session_usd"]), (&json!(false), &Value::Null));
}
