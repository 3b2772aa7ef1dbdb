use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, agent, say, shell};
use crate::support::npm;
use crate::support::stage::{BINARY, Stage};
use crate::support::{process_state, until};

#[test]
fn a_message_reaches_the_chosen_running_subagent_and_no_other() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on(
        "split the work",
        [agent("count apples", "JOB apples"), agent("count pears", "JOB pears"), say("Started.")],
    );
    stage.model.on("JOB", [shell("true").after(&gate), say("Counted.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work");
    let apples = stage.model.wait(|request| request.agent_id.is_some() && request.has("JOB apples")).agent_id;
    panel.see_line(&["medium", "split the work"]).see("2 running");

    panel.press("2").see("to: count pears").press("k").see("to: count apples").press("s");
    panel.press("\x1b[200~only the <red> ones\r& \"ripe\"\r\x1b[201~").see("& \"ripe\"").see_no("accepted");
    panel.press("\r").see("· accepted");
    gate.open();
    let message = "only the <red> ones\n& \"ripe\"";
    assert_eq!(stage.model.wait(|request| request.has(message)).agent_id, apples);
    panel.see("✓ read").see("2 ended");
    assert!(stage.model.requests(|request| request.has("<red>")).iter().all(|request| request.agent_id == apples));

    panel.press("s").see("wakes it").enter("and now the green");
    assert_eq!(stage.model.wait(|request| request.has("and now the green")).agent_id, apples);
    panel.see_line(&["✓ read", "and now the green"]).press("\r").see("❯ JOB apples").see("✓ Bash true").see("Counted.");
}

#[test]
fn a_prompt_starts_a_turn_or_waits_for_one_or_enters_it() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("first job", [shell("true").after(&gate), say("First is done.")]);
    let claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    panel.press("s").see("starts a turn").enter("first job");
    stage.model.wait(|request| request.is_main() && request.has("first job"));
    panel.see("✓ read").see("● working");

    panel.press("s").see("after the turn").enter("second job").see("waits for its turn");
    panel
        .press("s\t")
        .see(if npm::is_pinned_claude() { "now, into this turn" } else { "no \"now\"" })
        .enter("a quick word");
    panel.see_line(&["· accepted", "a quick word"]);
    gate.open();
    let word = stage.model.wait(|request| request.is_main() && request.has("a quick word"));
    assert_eq!(word.has("First is done."), !npm::is_pinned_claude());
    assert!(stage.model.wait(|request| request.is_main() && request.has("second job")).has("First is done."));
    panel.see_no("· accepted").see("✓ read");
}

#[test]
fn stop_ends_an_agent_and_interrupts_a_turn_after_a_confirmation() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("go on a trip", [agent("wander", "JOB wander"), shell("echo main-went-on").after(&gate)]);
    stage.model.on("JOB wander", [shell("echo agent-went-on").after(&gate)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("go on a trip");
    stage.model.wait(|request| request.agent_id.is_some());
    panel
        .see("1 running")
        .press("2")
        .see("to: wander")
        .press("x")
        .see("Stop this agent?")
        .press("n")
        .see_no("Stop this agent?");
    assert_eq!(stage.log("steer").len(), 0);
    panel.press("xy").see("■ wander");
    panel.press("1x").see("Interrupt the turn?").press("y").see("You interrupted the turn");
    gate.open();
    stage.succeed(&["send", "are you there"]);
    stage.model.wait(|request| request.has("are you there"));
    assert_eq!(stage.model.requests(|request| request.has("went-on")).len(), 0);
}

#[test]
fn an_interrupt_ends_the_running_command_and_starts_no_turn() {
    let stage = Stage::installed(QUIET);
    stage.model.on("take your time", [shell("echo $$ > pid; exec sleep 600")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("take your time");
    let read_pid = || std::fs::read_to_string(stage.project.join("pid")).ok()?.trim().parse().ok();
    let pid = until(|| "the command".to_owned(), read_pid);
    panel.see("▸ Bash").press("x").see("Interrupt the turn?").press("y").see_line(&["(stopped) take your time"]);
    until(|| "its end".to_owned(), || process_state(pid).is_none().then_some(()));
    stage.succeed(&["send", "are you there"]);
    panel.see_line(&[" 2 ", "are you there"]).press("g\r").see("interrupted");
}

#[test]
fn a_message_to_an_agent_that_is_stopped_before_it_reads_fails_and_keeps_its_text() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("go on a trip", [agent("wander", "JOB wander")]);
    stage.model.on("JOB wander", [shell("true").after(&gate)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("go on a trip");
    stage.model.wait(|request| request.agent_id.is_some());
    panel.see("1 running").press("2").see("to: wander").press("s").enter("turn back").see("· accepted");
    panel.press("xy").see("stopped before it read this").see("draft: turn back");
    gate.open();
    panel.press("s").enter(", 起きて").see("✓ read");
    assert_eq!(stage.model.wait(|request| request.has("起きて")).count("turn back"), 1);
    let found = stage.succeed(&["search", "起きて"]);
    assert!(found.contains("turn back, 起きて") && !found.contains("coordinator"), "{found}");
}

#[test]
fn a_retried_write_arrives_once_even_at_a_new_companion() {
    let stage = Stage::installed(QUIET);
    let claude = stage.claude();
    let write = json!({"id": "w1", "action": "send", "text": "exactly once"}).to_string();
    assert_ne!(stage.post("/v1/writes", &write).1["status"], "failed");
    stage.wait_for_turns(1);
    assert_eq!(stage.post("/v1/writes", &write).1["status"], "accepted");
    crate::support::signal(claude.companion(), rustix::process::Signal::KILL);
    stage.wait_for_log("session", 2);
    assert_eq!(stage.post("/v1/writes", &write).1["status"], "accepted");
    stage.succeed(&["send", "the end"]);
    assert_eq!(stage.model.wait(|request| request.is_main() && request.has("the end")).count("exactly once"), 1);
}

#[test]
fn two_sessions_at_once_never_cross() {
    let stage = Stage::installed(QUIET);
    let sessions = [stage.claude(), stage.claude()];
    let mut panels = sessions.each_ref().map(|claude| stage.panel_for(claude));
    let words = ["for the first", "for the second"];
    for (panel, words) in panels.iter_mut().zip(words) {
        panel.press("s").enter(words);
    }
    for (index, panel) in panels.iter_mut().enumerate() {
        assert!(!panel.see("✓ read").see("All done.").screen().contains(words[1 - index]));
        let requests = stage.model.requests(|request| request.has(words[index]));
        assert!(!requests.is_empty() && requests.iter().all(|request| request.session_id == sessions[index].id));
    }
    assert!(stage.fail(1, &["send", "to whom?"]).contains(&sessions[1].id));
}

#[test]
fn a_failed_message_says_why_and_a_read_only_panel_sends_nothing() {
    let stage = Stage::installed(QUIET);
    let claude = stage.claude();
    assert!(stage.fail(2, &["send", "--agent", "nobody", "hello"]).contains("nobody"));
    stage
        .panel(&["--follow", &claude.id, "--read-only"])
        .see("send failed")
        .press("s")
        .see("✗ read-only")
        .press("x")
        .see("✗ read-only");
    assert_eq!(stage.log("steer").len(), 1);
}

#[test]
fn an_agents_shell_cannot_speak_as_the_person() {
    let stage = Stage::installed(QUIET);
    stage.model.on("try it", [shell(&format!("{BINARY} send \"forged\"\" words\""))]);
    let mut claude = stage.claude();
    claude.pty.enter("try it");
    stage.model.wait(|request| request.has("only the person may steer"));
    assert_eq!(stage.wait_for_log("steer", 1)[0]["payload"]["status"], "failed");
    stage.succeed(&["send", "real words"]);
    assert!(!stage.model.wait(|request| request.has("real words")).has("forged words"));
}

#[test]
fn hub_lists_agents_and_messages_them_inside_claude_code() {
    let stage = Stage::installed(QUIET);
    stage.model.on("delegate", [agent("count apples", "JOB apples"), say("Started.")]);
    let mut claude = stage.claude();
    claude.pty.enter("delegate");
    let id = stage.model.wait(|request| request.agent_id.is_some()).agent_id.unwrap();
    stage.wait_for_turns(1);
    claude.pty.enter("/hub list").see_line(&[&id, "count apples"]);
    claude.pty.enter(&format!("/hub send {} by the command", &id[..6])).see("Sent.");
    stage.model.wait(|request| request.agent_id.as_ref() == Some(&id) && request.has("by the command"));
    claude.pty.press("/hub").see("See subagents").press("\r").see("Message to count apples").enter("by the pane");
    stage.model.wait(|request| request.agent_id.as_ref() == Some(&id) && request.has("by the pane"));
    assert!(stage.headless(&["/hub"]).contains("No subagents yet."));
}
