//! All agents at once, new agents, and what runs in the background.

use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, Step, agent, call, say, shell};
use crate::support::stage::Stage;
use crate::support::{npm, process_state, signal, until};

fn server(name: &str) -> Step {
    let command = format!("sh serve.sh {name}");
    call("Bash", json!({"command": command, "run_in_background": true}))
}

fn with_server(stage: Stage) -> Stage {
    stage.write("shop/serve.sh", "echo starting; echo \"$1 is listening\"; echo $$ > $1.pid; exec sleep 600");
    stage
}

fn pid_of(stage: &Stage, name: &str) -> u32 {
    let read = || std::fs::read_to_string(stage.project.join(format!("{name}.pid"))).ok()?.trim().parse().ok();
    until(|| format!("the pid of {name}"), read)
}

#[test]
fn a_message_to_all_reaches_each_running_agent_and_wakes_none() {
    let stage = Stage::installed(QUIET);
    let gate = Gate::default();
    let three = agent("apples", "SLOW apples").and(agent("pears", "SLOW pears")).and(agent("plums", "QUICK plums"));
    stage.model.on("split the work", [three, say("Started.")]);
    stage.model.on("SLOW", [shell("true").after(&gate), say("Counted.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    assert!(stage.fail(2, &["send", "--all", "hello"]).contains("no subagent is running"));
    claude.pty.enter("split the work");
    panel.see("2 running").see("1 ended");
    stage.wait_for_log("agent", 4);
    signal(claude.companion(), rustix::process::Signal::KILL);
    stage.wait_for_log("session", 2);

    let receipts = stage.succeed(&["send", "--all", "from the shell"]);
    assert_eq!(receipts.matches("accepted").count(), 2, "{receipts}");
    // Until the panel has reached the successor, it refuses the key and says so.
    panel
        .command("journal")
        .wait_until("a second companion", |screen| screen.matches("connected to Claude Code").count() == 2);
    panel
        .press("1")
        .see("s to write")
        .command("send all")
        .see("to: all running agents (2)")
        .enter("from the panel")
        .see("read by 0 of 2")
        .see_line(&["accepted", "apples"])
        .see_line(&["accepted", "pears"]);
    gate.open();
    for fruit in ["SLOW apples", "SLOW pears"] {
        stage
            .model
            .wait(|request| request.has(fruit) && request.has("from the shell") && request.has("from the panel"));
    }
    panel.see("read by 2 of 2").see_line(&["✓ read", "apples"]).see_line(&["✓ read", "pears"]);
    let told = stage.model.requests(|request| request.has("from the shell") || request.has("from the panel"));
    assert!(told.iter().all(|request| request.agent_id.is_some() && !request.has("QUICK")));
}

#[test]
fn a_new_agent_starts_as_it_was_asked_for_and_needs_the_usual_permissions() {
    let stage = Stage::installed(QUIET);
    stage.model.on("JOB survey", [shell("touch surveyed")]);
    let mut claude = stage.claude_with(&[]);
    let mut panel = stage.panel_for(&claude);
    panel.command("new agent").see("what it is to do").pause().press("JOB survey").see("JOB survey");
    panel.press("\t").pause().enter("Nobody").see("Available agents");
    let (model, effort) = if npm::is_pinned_claude() { ("claude-sonnet-5-5", "low") } else { ("haiku", "") };
    panel
        .pause()
        .command("new agent")
        .see("JOB survey")
        .press(&format!("\t\x15\t{model}\t{effort}"))
        .see(model)
        .pause()
        .press("\r")
        .see("started agent");
    let first = stage.model.wait(|request| request.agent_id.is_some() && request.has("JOB survey"));
    assert!(first.body["model"].as_str().unwrap().contains(model), "{}", first.body["model"]);
    if npm::is_pinned_claude() {
        assert_eq!(first.effort(), Some("low"));
    } else {
        let write = json!({"id": "w", "action": "start_agent", "prompt": "more", "effort": "low"});
        assert!(stage.post("/v1/writes", &write.to_string()).1["note"].as_str().unwrap().contains("takes no effort"));
    }
    panel.see_line(&["●", "JOB survey"]);
    claude.pty.see("Do you want to proceed?");
    assert!(!stage.project.join("surveyed").exists());
    assert_eq!(stage.state()["running_agents"][0]["id"], first.agent_id.unwrap());
}

#[test]
fn shells_workflows_and_agents_are_stopped_in_the_persons_name() {
    let stage = with_server(Stage::installed(QUIET));
    let gate = Gate::default();
    let script = "export const meta = {name: 'sweep', description: 'Sweep the shop'};\nawait agent('SLOW sweeping')";
    let three = server("web").and(call("Workflow", json!({"script": script}))).and(agent("wander", "SLOW wander"));
    stage.model.on("start it all", [three, say("Started.")]);
    stage.model.on("SLOW", [shell("true").after(&gate)]);
    let mut claude = stage.claude_with(&["--allowedTools", "Bash,Agent,Workflow"]);
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("start it all").see("Started.");
    let pid = pid_of(&stage, "web");
    panel
        .see_line(&["$ sh serve.sh web", "shell"])
        .see("▸ web is listening")
        .see_line(&["≡ Sweep the shop", "workflow"])
        .see("▸ SLOW sweeping");

    for (filter, row) in [("serve", "■ sh serve.sh web"), ("workflow shop", "■ Sweep the shop"), ("wander", "■ wander")]
    {
        panel
            .pause()
            .press(&format!("2/\x15{filter}\r"))
            .pause()
            .press("x")
            .see("Stop this")
            .press("y")
            .see(row)
            .see("stopped by you");
    }
    until(|| "the shell's end".to_owned(), || process_state(pid).is_none().then_some(()));
    stage.succeed(&["send", "what happened"]);
    let told = stage.model.wait(|request| request.is_main() && request.has("what happened"));
    assert_eq!(told.count("The user stopped the background task"), 3);
    assert!(told.has("was stopped by the user") && !told.has("stopped by Claude"));
    assert!(!panel.see("○ idle").screen().contains("The user stopped"));
}

#[test]
fn with_no_bridge_a_shell_is_a_row_and_its_agent_runs_until_it_ends() {
    let stage = with_server(Stage::with_claude());
    stage.model.on("delegate", [agent("host it", "JOB host"), say("Started.")]);
    stage.model.on("JOB host", [server("api"), say("It is up.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel(&["--follow", &claude.id]);
    claude.pty.enter("delegate");
    let pid = pid_of(&stage, "api");
    panel.see("▸ api is listening").see("▸ waits for sh serve.sh api").see("● host it");
    signal(pid, rustix::process::Signal::TERM);
    panel.see("✓ host it").see_no("in the background");
}
