use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, Request, call, say, shell};
use crate::support::stage::{BINARY, Claude, Stage};
use crate::support::{signal, until};

/// A session whose first turn runs until the gate opens.
fn busy(stage: &Stage, gate: &Gate) -> Claude {
    stage.model.on("first job", [say("First is done.").after(gate)]);
    let mut claude = stage.claude();
    claude.pty.enter("first job");
    arrival(stage, "first job");
    claude
}

fn arrival(stage: &Stage, text: &str) -> Request {
    stage.model.wait(|request| request.is_main() && request.has(text))
}

fn has_arrived(stage: &Stage, text: &str) -> bool {
    !stage.model.requests(|request| request.has(text)).is_empty()
}

#[test]
fn queued_prompts_are_edited_moved_and_cancelled_and_each_has_its_own_turn_and_rating() {
    let stage = Stage::installed("[decision]\nenabled = false\n[supervisor]\nenabled = false\n");
    let gate = Gate::default();
    let claude = busy(&stage, &gate);
    let mut panel = stage.panel_for(&claude);
    for (count, text) in (1..).zip(["wash apples", "peel pears", "stone plums"]) {
        panel.press("s").see("after the turn").enter(text).see(&format!("to: main · {count} queued"));
    }
    panel
        .press("Q")
        .see(" 1 wash apples")
        .press("\x1b[HE")
        .see("edit a queued prompt")
        .press("\x1b[F")
        .enter(" and quinces");
    panel.see(" 1 wash apples and quinces").press("}").see(" 2 wash apples").see(" 1 peel pears");
    panel.press("kx").see("Cancel this prompt?").press("y").see(" 1 wash apples");
    panel
        .press("j}")
        .see("the last already")
        .press("\x1b[B{")
        .see(" 1 stone plums")
        .press("\x1b")
        .see("You cancelled a queued prompt");
    gate.open();

    let plums = arrival(&stage, "stone plums");
    assert!(plums.has("First is done.") && !plums.has("wash apples"));
    assert_eq!(arrival(&stage, "wash apples and quinces").count("stone plums"), 1);
    stage.wait_for_turns(3);
    assert!(!has_arrived(&stage, "peel pears"));
    let mut rated: Vec<_> = stage.log("effort").iter().map(|entry| entry["prompt_id"].clone()).collect();
    rated.dedup();
    assert_eq!(rated.len(), 3);
    panel.see_line(&["✓ read", "stone plums"]).see_no("· accepted").see_no("peel pears").see_no("2 queued");
    let steered = stage.succeed(&["log", "--kind", "steer"]);
    for action in ["edit queued accepted", "move queued accepted", "cancel queued accepted"] {
        assert!(steered.contains(action), "{steered}");
    }
}

#[test]
fn an_interrupt_from_either_side_holds_the_queue_until_the_person_says_go() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("second job", [say("Second is done.").after(&gate)]);
    let mut claude = busy(&stage, &gate);
    stage.model.on("a correction", [say("Corrected.")]);
    let mut panel = stage.panel_for(&claude);
    stage.succeed(&["send", "second job"]);
    stage.succeed(&["send", "third job"]);
    panel.see("2 queued").press("x").see("Interrupt the turn?").press("y").see("2 queued, held");
    stage.wait_for_turns(1);
    stage.succeed(&["send", "a correction"]);
    assert!(!arrival(&stage, "a correction").has("second job"));
    stage.wait_for_turns(2);
    stage.panel(&["--follow", &claude.id, "--read-only"]).see("2 queued, held").press("U").see("✗ read-only");
    assert!(!has_arrived(&stage, "second job"));

    panel.press("U");
    arrival(&stage, "second job");
    claude.pty.see("esc to interrupt").press("\x1b").see("the queue of 1 prompt is held");
    panel.see("1 queued, held");
    assert_eq!(stage.state()["queue_held"], "interrupted");
    assert!(!has_arrived(&stage, "third job"));
    stage.model.on("carry on", [say("Carrying on.")]);
    if crate::support::npm::is_pinned_claude() {
        stage.succeed(&["queue", "go"]);
        panel.see("the queue stays held");
        assert!(stage.succeed(&["log", "--kind", "notice"]).contains("type one prompt in Claude Code first"));
        claude.pty.enter("carry on").see("Carrying on.");
        assert!(!has_arrived(&stage, "third job"));
    }
    stage.succeed(&["queue", "go"]);
    assert_eq!(arrival(&stage, "third job").count("third job"), 1);
}

#[test]
fn a_queued_prompt_is_not_merged_with_one_that_was_typed_into_claude_code() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    let mut claude = busy(&stage, &gate);
    stage.succeed(&["send", "from the queue"]);
    claude.pty.enter("from the keyboard").see("queued message");
    gate.open();
    assert!(!arrival(&stage, "from the keyboard").has("from the queue"));
    arrival(&stage, "from the queue");
    stage.wait_for_turns(3);
}

#[test]
fn a_queue_outlives_its_companion_and_nothing_is_sent_twice() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    let claude = busy(&stage, &gate);
    let write = json!({"id": "w1", "action": "send", "text": "second job"}).to_string();
    assert_eq!(stage.post("/v1/writes", &write).1["status"], "queued");
    stage.succeed(&["send", "third job"]);
    signal(claude.companion(), Signal::KILL);
    stage.wait_for_log("session", 2);
    assert_eq!(stage.post("/v1/writes", &write).1["status"], "queued");
    assert_eq!(stage.state()["queue"][0], json!({"id": "w1", "text": "second job"}));
    gate.open();
    assert!(!arrival(&stage, "second job").has("third job"));
    assert_eq!(arrival(&stage, "third job").count("second job"), 1);
    stage.wait_for_turns(3);
    assert_eq!(stage.json(&["queue"]), json!([]));
}

#[test]
fn what_is_left_when_claude_code_is_killed_comes_back_whole_and_held_on_resume() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    let claude = busy(&stage, &gate);
    let long = format!("use sk-ant-0123456789abcdef {}to the end", "and go on ".repeat(40));
    stage.succeed(&["send", &long]);
    let mut panel = stage.panel_for(&claude);
    panel.see("first job").see("1 queued");
    signal(claude.pty.pid, Signal::KILL);
    panel.see("the session ended with 1 prompt").press("Q").see_line(&["use sk-ant", "left by"]);
    let file = stage.home.join("mods/state.db");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(stage.json(&["queue", "--session", &claude.id])[0]["text"], long);

    gate.open();
    let _resumed = stage.claude_with(&["--resume", &claude.id]);
    panel.see("1 queued, held").see("its session had ended");
    assert!(!has_arrived(&stage, "to the end"));
    panel.press("U");
    assert_eq!(arrival(&stage, &long).count(&long), 1);
    until(
        || "the stored queue to go".to_owned(),
        || (stage.json(&["queue", "--session", &claude.id]) == json!([])).then_some(()),
    );
}

#[test]
fn clear_leaves_the_queue_with_its_session_and_the_panel_offers_it_in_the_next() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("first job", [shell("true"), say("First is done.").after(&gate)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel(&[]);
    claude.pty.enter("first job");
    arrival(&stage, "tool_result");
    stage.succeed(&["send", "second job"]);
    panel.see("1 queued");
    claude.pty.press("\x1b").see("is held").enter("/clear").see("the session ended with 1 prompt");
    claude.pty.enter("a fresh start");
    assert!(!arrival(&stage, "a fresh start").has("second job"));
    panel.see("a fresh start").see("s to write").press("Q").see_line(&["second job", "left by"]);
    panel.press("s").see("to: main").enter(" after all");
    assert_ne!(arrival(&stage, "second job after all").session_id, claude.id);
}

#[test]
fn an_agents_shell_cannot_change_the_queue() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("try it", [shell(&format!("{BINARY} queue edit w1 \"forged\"\" words\"")).after(&gate)]);
    let mut claude = stage.claude();
    claude.pty.enter("try it");
    arrival(&stage, "try it");
    stage.post("/v1/writes", &json!({"id": "w1", "action": "send", "text": "real words"}).to_string());
    gate.open();
    let request = arrival(&stage, "real words");
    assert!(request.has("only the person may steer") && !request.has("forged words"));
}

#[test]
fn a_path_after_an_at_sign_is_completed_and_arrives_as_one_that_can_be_read() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.write("shop/.gitignore", "build/\n");
    stage.write("shop/build/price list.md", "");
    let prices = stage.write("shop/docs/price list.md", "apples cost seven");
    for args in [&["init"][..], &["add", "."], &["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-m", "first"]]
    {
        assert!(stage.command("/usr/bin/git", args).output().unwrap().status.success());
    }
    let untracked = stage.write("shop/scratch.txt", "");
    let agent =
        json!({"description": "count", "prompt": "JOB count", "run_in_background": true, "isolation": "worktree"});
    stage.model.on("look at", [call("Read", json!({"file_path": prices})), call("Agent", agent)]);
    stage.model.on("JOB count", [shell("true").after(&gate)]);
    let claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    panel.press("s").see("starts a turn").press("look at @prlst").see("▌docs/price list.md").see_no("build/");
    panel.press("\t").see("look at @\"docs/price list.md\"").press("\r");
    assert!(arrival(&stage, "look at").has(prices.to_str().unwrap()));
    arrival(&stage, "apples cost seven");

    let agent_id = stage.model.wait(|request| request.agent_id.is_some()).agent_id.unwrap();
    stage.succeed(&["send", "--agent", &agent_id, "compare @\"docs/price list.md\" with @scratch.txt."]);
    gate.open();
    let request = stage.model.wait(|request| request.agent_id.is_some() && request.has("compare @"));
    let own_copy = stage.project.join(format!(".claude/worktrees/agent-{agent_id}/docs/price list.md"));
    assert!(request.has(own_copy.to_str().unwrap()) && request.has(untracked.to_str().unwrap()));
}
