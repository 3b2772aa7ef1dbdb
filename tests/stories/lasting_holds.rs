//! Pauses and limits hold for as long as they are wanted, whatever happens meanwhile.

use std::time::Duration;

use serde_json::json;

use crate::QUIET;
use crate::limits::{config, main_requests, work};
use crate::pausing::{wait_for_holds, write};
use crate::support::model::{agent, call, say, shell};
use crate::support::stage::Stage;

const STALL: Duration = Duration::from_secs(3);

#[test]
fn a_pause_outlasts_the_stall_timer_of_a_background_agent_and_of_a_workflows() {
    let mut stage = Stage::installed(QUIET);
    stage.extra_env.push(("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS", STALL.as_millis().to_string()));
    let script = "export const meta = {name: 'w', description: 'd'};\nreturn await agent('JOB pears')";
    let both = agent("count apples", "JOB apples").and(call("Workflow", json!({"script": script})));
    stage.model.on("split the work", [both, say("Started.")]);
    // A call in flight keeps the timer still, however slow the machine is.
    let count = shell("until [ -e go ]; do sleep 0.1; done; echo $((40 + 2))-counted");
    // The step that lets a message in counts as a response.
    stage.model.on("JOB", [count, say("Counted."), say("Counted.")]);
    let mut claude = stage.claude_with(&["--allowedTools", "Bash,Agent,Workflow"]);
    claude.pty.enter("split the work").see("Started.");
    let agent_of = |job| stage.model.wait(|request| request.agent_id.is_some() && request.has(job)).agent_id;
    let agents = ["JOB apples", "JOB pears"].map(agent_of);
    assert_eq!(write(&stage, json!({"id": "p", "action": "pause"}))["status"], "accepted");
    claude.pty.see("‖ paused");
    stage.write("shop/go", "");
    wait_for_holds(&stage, 2);
    let message = json!({"id": "m", "action": "send", "agent_id": agents[0], "text": "only the ripe ones"});
    assert_eq!(write(&stage, message)["status"], "accepted");

    std::thread::sleep(4 * STALL);
    let of_agents = || stage.model.requests(|request| request.agent_id.is_some());
    assert_eq!(of_agents().len(), 2);
    write(&stage, json!({"id": "u", "action": "unpause"}));
    for id in &agents {
        stage.model.wait(|request| request.agent_id == *id && request.has("42-counted"));
    }
    stage.model.wait(|request| request.is_main() && request.count("Counted.") >= 2);
    assert_eq!(of_agents().len(), 4);
    assert!(of_agents().iter().any(|request| request.has("only the ripe ones")));
}

#[test]
fn no_slip_in_the_config_lifts_a_limit_also_for_a_session_that_starts_meanwhile() {
    let sound = config("session_usd = 2");
    let stage = Stage::installed(&sound);
    stage.model.on("do the work", work(5));
    let mut claude = stage.claude();
    claude.pty.enter("do the work").see("reached its limit of $2");
    let slips = [
        (sound.replace("session_usd", "sesion_usd"), "sesion_usd"),
        (sound.replace("[limits]", "[limit]"), "unknown key `limit`"),
        (String::new(), "it is empty"),
    ];
    for (slip, words) in slips {
        stage.configure(&slip);
        claude.pty.see(words);
        std::thread::sleep(Duration::from_secs(1));
        assert_eq!((main_requests(&stage), &stage.state()["limits"]["session_usd"]), (2, &json!(2.0)), "{slip}");
    }

    stage.configure(&sound.replace("session_usd =", "session_usd:"));
    assert!(stage.headless(&["do the work", "--allowedTools", "Bash"]).contains("reached its limit of $2"));
    assert_eq!(main_requests(&stage), 4);
    stage.configure(&config(""));
    claude.pty.see("The work is done.");
}

#[test]
fn a_resumed_session_whose_log_cannot_be_read_does_not_get_a_new_budget() {
    let stage = Stage::installed("[resume]\nenabled = false\n[supervisor]\nenabled = false\n");
    let id = "11111111-2222-4333-8444-555555555555";
    stage.headless(&["first words", "--session-id", id]);
    for side_file in ["decisions.db-wal", "decisions.db-shm"] {
        stage.write(&format!("mods/{side_file}"), "");
    }
    stage.write("mods/decisions.db", &"not a database ".repeat(99));
    let command = stage.command("claude", &["--permission-mode", "manual", "--resume", id]);
    let mut pty = crate::support::pty::Pty::spawn(&command, 200, 50);
    pty.see("the mods call no model until they can read").enter("plan the cache");
    stage.model.wait(|request| request.is_main() && request.has("plan the cache"));
    assert_eq!(stage.model.requests(|request| request.has("You label material")).len(), 0);
    stage.model.excuse_a_new_tool("AskUserQuestion");
}
