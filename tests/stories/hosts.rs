//! Claude Code as people really run it: under a policy, in an editor, in another folder, behind its agents view.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::QUIET;
use crate::support::judge::Judge;
use crate::support::model::{Gate, call, say, shell};
use crate::support::stage::{Stage, text};
use crate::support::{npm, until};

fn effort_sent(stage: &Stage, prompt: &str) -> String {
    stage.model.wait(|request| request.is_main() && request.has(prompt)).effort().unwrap().to_owned()
}

#[test]
fn the_context_is_measured_against_the_point_of_compaction_and_the_need_comes_before_it() {
    let stage = Stage::installed(QUIET);
    let point = if npm::is_pinned_claude() { 367_000 } else { 967_000 };
    stage.model.on("fill it", [say("Full.").taking(0, point * 95 / 100, 1)]);
    let mut claude = stage.claude();
    claude.pty.enter("fill it").see("Full.");

    assert_eq!(stage.wait_for_log("context", 1)[0]["payload"]["compacts_at"], point);
    stage.panel_for(&claude).see(" 95%").press("A").see_line(&["context", "95% full"]);
    assert_eq!(stage.json(&["sessions"])[0]["needs"][0]["kind"], "context");
}

#[test]
#[ignore = "it needs a private mount namespace; .ci/run has one"]
fn under_managed_settings_entries_keep_their_turn_and_what_is_off_is_said() {
    let judge = Judge::start();
    let mut stage = judge.stage("[permissions]\nanswer_from_panel = true");
    stage.manage(r#"{"maxEffortLevel": "high"}"#);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    panel.see("managed settings are in force").see("capped at high");
    assert!(text(&stage.run(&["doctor"]).stdout).contains("permission prompts cannot be answered"));

    claude.pty.enter("hard rate:xhigh").see("effort high (rating)");
    stage.wait_for_turns(1);
    panel.press("s").enter("easy rate:low");
    stage.wait_for_turns(2);
    assert_eq!(effort_sent(&stage, "hard"), "high");
    let efforts = stage.log("effort");
    assert_eq!(json!([efforts[0]["payload"]["level"], efforts[0]["payload"]["asked"]]), json!(["high", "xhigh"]));
    let turns = stage.json(&["report", &claude.id])["turns"].clone();
    for (index, entry) in efforts.iter().enumerate() {
        assert!(entry["prompt_id"].is_string() && entry["prompt_id"] == turns[index]["prompt_id"], "{entry}");
    }

    claude.pty.enter("/clear");
    stage.wait_for_log("session", 3);
    panel.see_no("hard rate").see("s to write").press("s").enter("after the clear").see("✓ read");
}

#[test]
#[ignore = "it needs a private mount namespace; .ci/run has one"]
fn under_managed_settings_that_forbid_the_bridge_the_panel_only_watches_and_says_why() {
    let mut stage = Stage::installed(QUIET);
    stage.manage(r#"{"allowManagedHooksOnly": true}"#);
    let mut claude = crate::support::pty::Pty::spawn(&stage.command("claude", &[]), 120, 40);
    claude.see("❯").enter("only watched").see("All done.");
    stage
        .panel(&[])
        .see("only watched")
        .see("(allowManagedHooksOnly)")
        .see("to: main  managed settings forbid the bridge");
    assert_eq!(stage.log("session").len(), 0);
}

#[test]
fn a_persons_own_effort_beats_a_rating_and_a_cap_is_shown_as_sent() {
    let judge = Judge::start();
    let mut stage = judge.stage("[spending]\nheadless = true");
    stage.headless(&["--effort", "high", "by flag rate:low"]);
    stage.headless(&["--settings", r#"{"maxEffortLevel": "medium"}"#, "capped rate:xhigh"]);
    stage.extra_env.push(("CLAUDE_CODE_EFFORT_LEVEL", "xhigh".to_owned()));
    stage.headless(&["by variable rate:low"]);

    assert_eq!(
        ["by flag", "capped", "by variable"].map(|prompt| effort_sent(&stage, prompt)),
        ["high", "medium", "xhigh"]
    );
    let log = stage.succeed(&["log", "--kind", "effort"]);
    for words in ["high by session: you set it with --effort", "medium by rating", "with CLAUDE_CODE_EFFORT_LEVEL"] {
        assert!(log.contains(words), "{log}");
    }
    assert_eq!(judge.asked("effort"), 1);
}

#[test]
fn an_editor_and_a_program_that_asks_a_person_are_no_headless_runs() {
    let judge = Judge::start();
    let stage = judge.stage("");
    for (entrypoint, flags, expected) in
        [("claude-vscode", "", "low"), ("sdk-ts", " --permission-prompt-tool stdio", "low"), ("sdk-py", "", "medium")]
    {
        let args = format!("-p --verbose --input-format stream-json --output-format stream-json{flags}");
        let mut command = stage.command("claude", &args.split(' ').collect::<Vec<_>>());
        command.env("CLAUDE_CODE_ENTRYPOINT", entrypoint).stdin(Stdio::piped()).stdout(Stdio::null());
        let mut claude = command.spawn().unwrap();
        let prompt = format!("through {entrypoint} rate:low");
        writeln!(
            claude.stdin.take().unwrap(),
            "{}",
            json!({"type": "user", "message": {"role": "user", "content": prompt}})
        )
        .unwrap();
        assert!(claude.wait().unwrap().success());
        assert_eq!(effort_sent(&stage, &prompt), expected, "{entrypoint}");
    }
}

#[test]
fn after_cd_the_new_folders_rules_apply() {
    let stage = Stage::installed(QUIET);
    stage.write("shop/inner/.claude/ttsr/no-touch.md", "---\ncondition: touch\nscope: tool:bash\n---\nHands off.");
    stage.model.on("leave a mark", [shell("touch mark")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("hello").see("All done.").enter("/cd inner");
    panel.see("inner · ").see("1 loaded").press("s").enter("leave a mark");
    stage.model.wait(|request| request.has("Hands off."));
}

#[test]
fn after_the_agents_view_the_panel_the_list_and_send_go_along() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("before the view").see("All done.");
    panel.see("○ idle");
    claude.pty.press("\x1b[D");
    let list = || stage.json(&["sessions"]).as_array().unwrap().clone();
    let has_moved =
        |rows: &Vec<Value>| rows.len() == 1 && rows[0]["session_id"] != claude.id && rows[0]["state"] == "idle";
    let moved = until(|| format!("one moved session in {:?}", list()), || Some(list()).filter(has_moved));
    claude.pty.press("\r");

    until(
        || "the new companion".to_owned(),
        || stage.run(&["send", "--session", &claude.id, "by the old id"]).status.success().then_some(()),
    );
    assert_eq!(stage.model.wait(|request| request.has("by the old id")).session_id, moved[0]["session_id"]);
    panel.see("by the old id").see("s to write").press("s").enter("from the panel").see("✓ read");
    assert_eq!(list().len(), 1);
    stage.model.excuse_a_new_tool("TaskCreate");
}

#[test]
fn every_agent_of_a_workflow_gets_the_pinned_effort() {
    let stage = Stage::installed(QUIET);
    let script = "export const meta = {name: 'w', description: 'd'};\nawait Promise.all(['a', 'b', 'c'].map((it) => agent('JOB ' + it))); return 1";
    stage.model.on("run the flow", [call("Workflow", json!({"script": script}))]);
    let mut claude = stage.claude_with(&["--allowedTools", "Workflow"]);
    stage.post("/v1/writes", r#"{"id": "p", "action": "pin", "scope": "agents", "level": "xhigh"}"#);
    claude.pty.enter("run the flow");
    for job in ["JOB a", "JOB b", "JOB c"] {
        assert_eq!(stage.model.wait(|request| request.agent_id.is_some() && request.has(job)).effort(), Some("xhigh"));
    }
}

#[test]
fn a_web_search_still_moves_to_the_background_and_still_meets_rules() {
    let (stage, never) = (Stage::installed(QUIET), Gate::default());
    stage
        .write("shop/.claude/ttsr/private.md", "---\ncondition: codename\nscope: tool:WebSearch\n---\nKeep it inside.");
    stage.write(
        "shop/.claude/ttsr/cite.md",
        "---\ncondition: slow\nscope: tool:WebSearch\ninterruptMode: never\n---\nCite it.",
    );
    let search = |query: &str| call("WebSearch", json!({"query": query}));
    stage.model.on("look it up", [search("our codename"), search("slow topic")]);
    stage.model.on("slow topic", [say("Found.").after(&never).also_without_tools()]);
    let mut claude = stage.claude_with(&["--allowedTools", "WebSearch"]);
    claude.pty.enter("look it up");
    stage.model.wait(|request| request.has("Keep it inside."));
    stage.model.wait(|request| request.has("slow topic") && !request.has("look it up"));

    claude.pty.press("meanwhile").see("meanwhile").press("\x18\x13");
    let next = stage.model.wait(|request| request.is_main() && request.has("meanwhile"));
    assert!(next.has("Cite it."));
    // The oldest version moves no call while any plugin hooks `PostToolUse`.
    assert_eq!(next.has("Still running"), npm::is_pinned_claude(), "whether the search went on in the background");
}
