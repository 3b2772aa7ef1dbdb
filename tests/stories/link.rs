//! The line between the bridge and the companion, and the log, when they break.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::QUIET;
use crate::support::judge::{self, Judge};
use crate::support::model::{Gate, agent, say, shell};
use crate::support::stage::{Stage, text};
use crate::support::{npm, signal, until};

#[test]
fn the_links_own_tests_pass() {
    let output = std::process::Command::new(npm::bun()).args(["test", "./tests/bridge"]).output().unwrap();
    assert!(output.status.success() && text(&output.stderr).contains(" 0 fail"), "{}", text(&output.stderr));
}

#[test]
fn a_successor_has_the_rules_and_pins_and_none_of_the_settings_that_must_wait() {
    let (stage, last_call) = (Stage::installed(QUIET), Gate::default());
    stage.write("shop/.claude/ttsr/no-touch.md", "---\ncondition: touch\nscope: tool:bash\n---\nHands off.");
    stage.model.on(
        "fan out",
        (0..6).map(|_| agent("busy", "JOB busy")).reduce(|all, one| all.and(one)).into_iter().collect::<Vec<_>>(),
    );
    let mut work = vec![shell("true"); 6];
    work.extend([shell("touch forbidden").after(&last_call), say("Done.")]);
    stage.model.on("JOB busy", work);
    let mut claude = stage.claude();
    stage.post("/v1/writes", r#"{"id": "p", "action": "pin", "scope": "session", "level": "low"}"#);
    stage.configure(&format!("{QUIET}[permissions]\nanswer_from_panel = true\n"));
    stage.wait_for_log("notice", 1);

    claude.pty.enter("fan out");
    stage.model.wait(|request| request.agent_id.is_some() && request.messages().len() > 2);
    signal(claude.companion(), Signal::KILL);
    assert_eq!(stage.wait_for_log("session", 2)[1]["payload"]["cwd"], json!(stage.project));
    last_call.open();

    stage.wait_for_log("agent", 12);
    let notices = |words| stage.log("notice").iter().filter(|it| it["payload"].to_string().contains(words)).count();
    // Six agents on a busy machine can make the bridge miss a deadline, which must then be said.
    let is_sound = || !stage.project.join("forbidden").exists() || notices("no rule checked") > 0;
    until(|| format!("every call to be denied, in:\n{}", stage.succeed(&["log"])), || is_sound().then_some(()));
    assert_eq!(stage.state()["pins"]["session"], "low");
    assert_eq!(notices("next session"), 2, "the successor holds the setting back too");
    assert_eq!(stage.log("notice").len(), 2 + notices("no rule checked"));
}

#[test]
fn a_log_that_is_deleted_is_begun_anew_with_all_that_a_reader_needs() {
    let stage = Stage::installed(QUIET);
    let sessions = [stage.claude(), stage.claude()];
    let mut panel = stage.panel_for(&sessions[0]);
    std::fs::remove_file(stage.home.join("mods/decisions.db")).unwrap();

    stage.wait_for_log("notice", 2);
    panel.see("the decision log was removed").press("s").enter("from the panel").see("✓ read");
    stage.succeed(&["send", "--session", &sessions[1].id, "from a script"]);
    assert_eq!(stage.model.wait(|request| request.has("from a script")).session_id, sessions[1].id);
}

#[test]
fn the_debug_log_is_private_and_holds_events_but_no_text_and_no_key() {
    let judge = Judge::start();
    let mut stage = judge.stage("");
    let path = stage.home.join("mods/cache/debug.log");
    assert!(stage.succeed(&["doctor"]).contains(&format!("CLAUDE_MODS_DEBUG=1 to write {}", path.display())));
    assert!(!path.exists());

    stage.extra_env.push(("CLAUDE_MODS_DEBUG", "1".to_owned()));
    stage.model.on("hush", [shell("echo hush"), say("Hush indeed.")]);
    let claude = stage.claude();
    stage.panel_for(&claude).press("s").enter("hush hush").see("✓ read");
    let read = || std::fs::read_to_string(&path).ok().filter(|log| log.contains("TurnEnded") && log.contains("Fetch"));
    let log = until(|| format!("the turn's end in the debug log: {:?}", std::fs::read_to_string(&path)), read);
    for words in ["::panel", "::companion", "TurnStarted", "Submit", "Fetch"] {
        assert!(log.contains(words), "{words}");
    }
    assert!(!log.to_lowercase().contains("hush") && !log.contains(judge::KEY) && !log.contains("made-up-key"));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
