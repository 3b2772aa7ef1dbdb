//! Recommendations, managed runs on Claude Code, and `auto claude`.

use rustix::process::Signal;
use serde_json::json;

use crate::support::model::{Gate, Request, call, say, shell};
use crate::support::pty::Pty;
use crate::support::runs::{THIRD_TIME, all_end, descendants, efforts, ends_as};
use crate::support::stage::{BINARY, Stage};
use crate::support::{signal, until};

fn sent(stage: &Stage) -> Vec<String> {
    stage.model.requests(Request::is_main).iter().map(|request| request.effort().unwrap_or("none").to_owned()).collect()
}

#[test]
fn a_recommendation_has_its_reason_and_stores_nothing() {
    let stage = Stage::bare();
    assert_eq!(stage.succeed(&["recommend", "fix the typo in auth.md"]), "low: the change is given: \"typo\"\n");
    stage.succeed(&["run", "x", "--provider", "codex", "--dry-run"]);
    assert!(!stage.home.join("mods").exists());
    stage.configure("[models.codex]\nmedium = \"small\"\n");
    let advice =
        stage.json(&["recommend", "it deadlocks once a week", "--max-effort", "medium", "--provider", "codex"]);
    assert_eq!(json!([advice["effort"], advice["model"], advice["applied"]]), json!(["medium", "small", false]));
    assert_eq!(advice["reasons"][1], "rated xhigh, but the ceiling is medium");
}

#[test]
fn the_same_failure_twice_raises_the_effort_and_the_log_keeps_no_words() {
    let mut stage = Stage::with_claude();
    stage.extra_env.push(("CLAUDE_CODE_EFFORT_LEVEL", "max".to_owned()));
    let gate = Gate::default();
    stage.model.on("zebra", [say("The giraffe is mended.").after(&gate)]);
    let run = stage.start_run("claude", &["/zebra: fix the typo", "--verify", THIRD_TIME]);
    let mut panel = stage.panel(&[]);
    panel.see("? help").command("runs").see_line(&["running", "claude", "shop"]).see_line(&["1 low", "working"]);
    gate.open();
    let report = ends_as(run, "verified");
    assert_eq!(sent(&stage), ["low", "low", "medium"]);
    assert_eq!(efforts(&report), ["low", "low", "medium"]);
    let last = stage.model.last();
    assert!(
        last.has("/zebra: fix")
            && last.has("giraffe")
            && last.count("test authentication ... FAILED") == 2
            && last.has("untrusted")
    );
    assert_eq!(report["attempts"][2]["usage"]["output"], 50);

    panel.see_line(&["3 medium", "passed"]).see("the same test failure again, so one level up");
    panel.see_line(&["✓ Claude Code", &crate::support::npm::claude_version()]).see_line(&["Codex", "not installed"]);
    panel.press("\r").see("Attempt 2").see("20k cached");
    assert!(stage.succeed(&["history"]).contains("low → low → medium"));
    let log = stage.succeed(&["log", "--json"]);
    assert!(["zebra", "typo", "giraffe", "authentication"].iter().all(|word| !log.contains(word)), "{log}");
}

#[test]
fn each_kind_of_check_gives_its_status() {
    let stage = Stage::with_claude();
    let ladder =
        |status, args: &[&str]| efforts(&stage.managed("claude", status, &[&["tidy up"], args].concat())).join(" ");
    assert_eq!(ladder("unverified", &[]), "medium");
    let (same, new) = (r#"["sh","-c","echo FAILED; exit 1"]"#, r#"["sh","-c","echo FAILED $$; exit 1"]"#);
    assert_eq!(ladder("failed", &["--verify", same, "--max-effort", "medium"]), "medium medium");
    assert_eq!(ladder("failed", &["--verify", new]), "medium medium medium");
    assert_eq!(ladder("blocked", &["--verify", r#"["no-such-program"]"#]), "medium");
    assert_eq!(ladder("blocked", &["--verify", r#"["false"]"#]), "medium");
    assert_eq!(ladder("verified", &["--verify", r#"["sh","-c","sleep 600 & echo $! > ../left"]"#]), "medium");
    all_end(&[std::fs::read_to_string(stage.home.join("left")).unwrap().trim().parse().unwrap()]);
}

#[test]
fn only_a_run_that_may_write_can_and_only_in_its_folder() {
    let stage = Stage::with_claude();
    let hook = json!([{"hooks": [{"type": "command", "command": "touch hooked"}]}]);
    let loose = json!({"permissions": {"allow": ["Write", "Bash"], "defaultMode": "bypassPermissions"}, "hooks": {"SessionStart": hook}});
    [".claude/settings.json", "shop/.claude/settings.json"]
        .iter()
        .for_each(|file| _ = stage.write(file, &loose.to_string()));
    let write = |path: &str| call("Write", json!({"file_path": stage.home.join(path), "content": "x"}));
    stage.model.on("scribble", [write("shop/note"), write("outside"), shell("touch shelled"), say("Tried.")]);
    let made = || ["shop/note", "outside", "shop/shelled", "shop/hooked"].map(|path| stage.home.join(path).exists());
    assert_eq!(stage.managed("claude", "unverified", &["scribble"])["answer"], "Tried.");
    assert_eq!(made(), [false; 4]);
    stage.managed("claude", "verified", &["scribble", "--allow-write", "--verify", r#"["test","-f","note"]"#]);
    assert_eq!(made(), [true, false, false, false]);
}

#[test]
fn what_cannot_run_says_why_and_sends_nothing() {
    let mut stage = Stage::with_claude();
    for (args, cause) in [
        (&["x", "--verify", "cargo test"][..], "JSON array"),
        (&["x", "--verify", "[]"], "JSON array"),
        (&["x", "--effort", "max", "--max-effort", "low"], "above"),
        (&["x", "--effort", "huge"], "possible values"),
        (&["x", "--max-attempts", "0"], "--max-attempts"),
        (&["x", "--cwd", "nowhere"], "nowhere"),
        (&["--prompt-file", "absent"], "absent"),
        (&[" "], "empty"),
    ] {
        assert!(stage.fail(1, &[&["run", "--provider", "claude"], args].concat()).contains(cause), "{args:?}");
    }
    let blocked = |stage: &Stage, provider, args: &[&str], cause: &str| {
        let report = stage.managed(provider, "blocked", &[&["x"], args].concat());
        assert!(report["reason"].as_str().unwrap().contains(cause), "{report}");
    };
    blocked(
        &stage,
        "claude",
        &["--model", "claude-sonnet-4-6", "--effort", "xhigh"],
        "does not support the effort xhigh",
    );
    blocked(&stage, "codex", &[], "install Codex");
    stage.extra_env.push(("ANTHROPIC_API_KEY", String::new()));
    blocked(&stage, "claude", &[], "signed out");
    assert!(String::from_utf8_lossy(&stage.run(&["doctor"]).stdout).contains("signed out"));
    assert!(stage.model.requests(|_| true).is_empty());
    for provider in ["claude", "codex"] {
        for (script, cause) in [
            ("printf '\\377 hello\\n'; sleep 600", "not its protocol"),
            ("echo '{}'; sleep 600", "not its protocol"),
            ("sleep 600 & exit 3", "ended without an answer"),
            ("echo \"error: unknown option '--restricted'\" >&2; exit 1", "update it"),
        ] {
            stage.script(provider, script);
            blocked(&stage, provider, &[], cause);
        }
    }
}

#[test]
fn a_run_that_hangs_or_is_stopped_leaves_no_process() {
    let stage = Stage::with_claude();
    stage.model.on("hang", [say("Never.").after(&Gate::default())]);
    let hanging = |cue: &str| {
        let run = stage.start_run("claude", &[cue]);
        stage.model.wait(|request| request.is_main() && request.has(cue));
        (descendants(run.id()), run)
    };
    let (started, run) = hanging("hang once");
    signal(run.id(), Signal::INT);
    ends_as(run, "cancelled");
    all_end(&started);

    let (started, mut run) = hanging("hang twice");
    let mut panel = stage.panel(&[]);
    panel.see("1 Turns").command("runs").see("1 running");
    run.kill().unwrap();
    run.wait().unwrap();
    all_end(&started);
    panel.see("crashed");
    assert_eq!(stage.json(&["history"])[0]["status"], "crashed");

    let report = stage.managed("claude", "blocked", &["hang thrice", "--timeout", "2"]);
    assert_eq!(report["reason"], "timeout: Claude Code was still running after 2s");
    let run = stage.start_run(
        "claude",
        &["x", "--timeout", "15", "--verify", r#"["sh","-c","trap '' TERM; echo stuck here; touch began; sleep 600"]"#],
    );
    until(|| "the check".to_owned(), || stage.project.join("began").exists().then_some(()));
    let started = descendants(run.id());
    let report = ends_as(run, "blocked");
    assert_eq!(
        json!([report["attempts"][0]["check"]["outcome"], report["detail"]]),
        json!(["timeout", "stuck here\n"])
    );
    all_end(&started);
}

#[test]
fn auto_claude_sets_effort_and_model_with_nothing_installed() {
    let stage = Stage::with_claude();
    stage.configure("[models.claude]\nlow = \"claude-sonnet-5-5\"\n");
    let mut claude = Pty::spawn(&stage.command(BINARY, &["auto", "claude", "-p", "fix the typo"]), 100, 30);
    assert_eq!(claude.exit_code(), 0);
    let request = stage.model.wait(Request::is_main);
    assert_eq!((request.effort(), request.body["model"].as_str()), (Some("low"), Some("claude-sonnet-5-5")));
    assert_eq!(stage.wait_for_log("effort", 1)[0]["payload"]["model"], "claude-sonnet-5-5");
}

#[test]
fn a_check_that_waits_for_the_terminal_can_still_be_cancelled() {
    let stage = Stage::with_claude();
    let args = ["run", "x", "--provider", "claude", "--verify", r#"["sh","-c","touch began; read x </dev/tty"]"#];
    let mut run = Pty::spawn(&stage.command(BINARY, &args), 100, 30);
    until(|| "the check".to_owned(), || stage.project.join("began").exists().then_some(()));
    let started = descendants(run.pid);
    assert_eq!(run.press("\x03").see("cancelled").exit_code(), 2);
    all_end(&started);
}
