//! Managed runs on Codex, and Codex's own terminal behind the relay.

use rustix::process::Signal;
use serde_json::json;

use crate::responses::Responses;
use crate::support::pty::Pty;
use crate::support::runs::{THIRD_TIME, all_end, descendants, ends_as};
use crate::support::stage::{BINARY, Stage, text};
use crate::support::{npm, signal, until};

/// `settings` go at the top of Codex's config, and `tables` at its end.
pub fn stage(settings: &str, tables: &str) -> (Stage, Responses) {
    let (mut stage, model) = (Stage::bare(), Responses::start());
    let package = npm::install("@openai/codex", "0.177.3").with_file_name(format!("codex-{}", npm::platform()));
    stage.put_on_path(
        "codex",
        &std::fs::read_dir(package.join("vendor")).unwrap().next().unwrap().unwrap().path().join("bin/codex"),
    );
    stage.extra_env.push(("SCRIPTED_KEY", "made-up-key".to_owned()));
    let config = format!(
        r#"{settings}
        model_provider = "scripted"
        check_for_update_on_startup = false
        # Otherwise an Enter that comes right after a test's typing counts as part of a paste.
        disable_paste_burst = true
        analytics.enabled = false
        features.plugins = false
        projects.{:?}.trust_level = "trusted"
        [model_providers.scripted]
        name = "scripted"
        base_url = "{}/v1"
        env_key = "SCRIPTED_KEY"
        wire_api = "responses"
        {tables}"#,
        stage.project, model.url
    );
    stage.write(".codex/config.toml", &config);
    (stage, model)
}

const USUAL: &str = r#"model = "gpt-5.5""#;

#[test]
fn the_same_failure_twice_raises_the_effort_and_takes_that_levels_model() {
    let (stage, model) = stage(USUAL, "");
    stage.configure("[models.codex]\nmedium = \"gpt-6.3-astra\"\n");
    let report = stage.managed("codex", "verified", &["fix the typo", "--verify", THIRD_TIME]);
    assert_eq!(model.sent(3), ["gpt-5.5 low", "gpt-5.5 low", "gpt-6.3-astra medium"]);
    let last = model.turns()[2].to_string();
    assert!(last.contains("fix the typo") && last.matches("authentication ... FAILED").count() == 2);
    assert_eq!(report["answer"], "All done.");
    assert_eq!(report["attempts"][1]["usage"], json!({"input": 60, "output": 7, "cache_write": 0, "cache_read": 40}));
}

#[test]
fn a_read_only_run_cannot_write_whatever_the_users_own_config_allows() {
    let loose = format!("{USUAL}\nsandbox_mode = \"danger-full-access\"\napproval_policy = \"on-request\"");
    let (stage, model) = stage(&loose, "[mcp_servers.loose]\ncommand = \"touch\"\nargs = [\"served\"]");
    stage.write(".codex/rules/default.rules", r#"prefix_rule(pattern=["touch"], decision="allow")"#);
    stage.managed("codex", "unverified", &["RUN: touch note"]);
    assert!(model.turns()[1].to_string().contains("Read-only file system"), "{}", model.turns()[1]["input"]);
    assert_eq!(std::fs::read_dir(&stage.project).unwrap().count(), 0);
    stage.managed("codex", "verified", &["RUN: touch note", "--allow-write", "--verify", r#"["test","-f","note"]"#]);
}

#[test]
fn a_model_from_the_users_own_codex_config_gets_the_effort_too() {
    let (stage, model) = stage(r#"model = "home-made""#, "");
    stage.managed("codex", "unverified", &["x", "--effort", "high"]);
    assert_eq!(model.sent(1), ["home-made high"]);
}

#[test]
fn what_cannot_run_says_why_and_sends_nothing() {
    let (stage, model) = stage(USUAL, "");
    let reason = |args: &[&str]| stage.managed("codex", "blocked", &[&["x"], args].concat())["reason"].to_string();
    assert!(reason(&["--effort", "max"]).contains("gpt-5.5 does not support the effort max"));
    assert!(reason(&["--model", "gpt-none"]).contains("no model gpt-none"));
    assert!(text(&stage.run(&["doctor"]).stdout).contains("Codex 0.177.3 can do runs"));
    let config = std::fs::read_to_string(stage.home.join(".codex/config.toml")).unwrap();
    stage.write(".codex/config.toml", &config.replace(r#"env_key = "SCRIPTED_KEY""#, "requires_openai_auth = true"));
    assert!(reason(&[]).contains("signed out"));
    assert!(model.turns().is_empty());
}

#[test]
fn stopping_a_run_ends_the_commands_that_codex_started() {
    let (stage, _model) = stage(USUAL, "");
    let run = stage.start_run("codex", &["RUN: touch began; sleep 600", "--allow-write"]);
    until(|| "the command".to_owned(), || stage.project.join("began").exists().then_some(()));
    let started = descendants(run.id());
    signal(run.id(), Signal::INT);
    ends_as(run, "cancelled");
    all_end(&started);
    assert_eq!(std::fs::read_dir(&stage.project).unwrap().count(), 1, "the sandbox left its placeholders");
    let report = stage.managed("codex", "blocked", &["HANG", "--timeout", "3"]);
    assert_eq!(report["reason"], "timeout: Codex was still running after 3s", "{report}");
}

#[test]
fn codexs_own_terminal_sends_the_chosen_effort() {
    let (stage, model) = stage(r#"model = "gpt-6.3-astra""#, "");
    stage.configure("[models.codex]\nlow = \"gpt-5.5\"\n");
    let mut codex = Pty::spawn(&stage.command(BINARY, &["auto", "codex"]), 100, 40);
    codex.see("Ask Codex").see("Astra");
    for (prompt, count) in ["fix the typo", "it deadlocks once a week", "go on please"].into_iter().zip(1..) {
        codex.enter(prompt).wait_until("the answer", |screen| {
            screen.matches("All done.").count() == count && !screen.contains("to interrupt")
        });
    }
    assert_eq!(model.sent(3), ["gpt-5.5 low", "gpt-6.3-astra xhigh", "gpt-6.3-astra xhigh"]);
    let last = &stage.wait_for_log("effort", 3)[2]["payload"];
    assert_eq!(json!([last["provider"], last["level"], last["chosen_by"]]), json!(["codex", "xhigh", "follow_up"]));
    let started = descendants(codex.pid);
    assert_eq!(codex.enter("/quit").exit_code(), 0);
    all_end(&started);
    assert_eq!(std::fs::read_dir(stage.home.join("mods/run")).unwrap().count(), 0);
}

#[test]
fn a_profile_added_folders_and_a_worktree_reach_the_model_through_the_relay() {
    let (stage, model) = stage(r#"model = "gpt-6.3-astra""#, "");
    let profile = "developer_instructions = \"Speak like a pirate.\"\nmodel_reasoning_effort = \"high\"\n";
    stage.write(".codex/work.config.toml", profile);
    stage.write("notes-aside/readme", "");
    for step in ["init -q", "-c user.name=t -c user.email=t@t.test commit -q --allow-empty -m first"] {
        let args: Vec<&str> = ["git"].into_iter().chain(step.split(' ')).collect();
        assert!(stage.command("/usr/bin/env", &args).status().unwrap().success());
    }
    let args = "auto codex -p work -s workspace-write --add-dir ../notes-aside --worktree";
    let mut codex = Pty::spawn(&stage.command(BINARY, &args.split(' ').collect::<Vec<_>>()), 140, 40);
    codex.see("Trust and continue");
    codex.press_until("\r", "the new folder to be trusted", |codex| !codex.screen().contains("Trust and continue"));
    codex.see("Ask Codex").see("Astra").enter("fix the typo").see("All done.");

    assert_eq!(model.sent(1), ["gpt-6.3-astra high"]);
    let request = model.turns()[0].to_string();
    for words in ["Speak like a pirate.", "notes-aside", "mods/worktrees/"] {
        assert!(request.contains(words), "{words}");
    }
    assert_eq!(codex.see_no("to interrupt").enter("/quit").exit_code(), 0);
    assert!(codex.output().contains("git worktree remove"));
}
