use std::io::BufRead;
use std::process::Stdio;

use serde_json::json;

use crate::QUIET;
use crate::following::prompt_line;
use crate::support::model::{agent, say};
use crate::support::stage::{BINARY, Stage};

#[test]
fn report_adds_up_what_the_model_served() {
    let stage = Stage::with_claude();
    stage.model.on("delegate", [agent("look", "JOB look"), say("Started.")]);
    stage.headless(&["delegate this", "--effort", "high", "--allowedTools", "Agent"]);
    let report = stage.json(&["report", "latest"]);
    let served = stage.model.requests(|request| !request.is_side_call()).len();
    assert_eq!(
        report["usage"],
        json!({"input": 10 * served, "output": 50 * served, "cache_write": 1000 * served, "cache_read": 20000 * served})
    );
    let (turn, agent) = (&report["turns"][0], &report["agents"][0]);
    assert_eq!(
        json!([report["prompts"], turn["prompt"], turn["origin"], turn["effort"]]),
        json!([1, "delegate this", "human", "high"])
    );
    assert_eq!(
        json!([agent["description"], agent["status"], agent["usage"]["output"]]),
        json!(["look", "completed", 50])
    );
    assert!(stage.succeed(&["report", "latest"]).contains("delegate this"));
}

#[test]
fn a_session_is_named_by_id_prefix_title_or_path() {
    let stage = Stage::bare();
    assert!(stage.fail(1, &["report", "latest"]).contains("no sessions"));
    let title = json!({"type": "custom-title", "customTitle": "Checkout"});
    stage.write(".claude/projects/-a/abc1.jsonl", &format!("{}{title}", prompt_line("one")));
    let path = stage.write(".config/claude/projects/-b/abc2.jsonl", "");
    for (query, id) in
        [("abc1", "abc1"), ("checkout", "abc1"), ("latest", "abc1"), ("abc2", "abc2"), (path.to_str().unwrap(), "abc2")]
    {
        assert_eq!(stage.json(&["report", query])["session_id"], id);
    }
    let empty = stage.json(&["report", "abc2"]);
    assert!(empty["usage"].is_null() && empty["cost_usd"].is_null() && empty["title"].is_null());
    let ambiguous = stage.fail(1, &["report", "abc"]);
    assert!(ambiguous.contains("abc1  Checkout") && ambiguous.contains("abc2"), "{ambiguous}");
}

#[test]
fn bad_input_is_exit_1_and_a_failed_action_exit_2() {
    let stage = Stage::bare();
    for (code, args, cause) in [
        (1, &["--nonsense"][..], "--nonsense"),
        (1, &["--follow", "nothing"], "no session matches `nothing`"),
        (1, &["--theme", "pink"], "no theme `pink`"),
        (1, &[], "needs a terminal"),
        (1, &["report", "gone.jsonl"], "no transcript at"),
        (1, &["send", " "], "empty"),
        (2, &["send", "hello"], "no Claude Code session is running"),
    ] {
        assert!(stage.fail(code, args).contains(cause), "{args:?}");
    }
    assert_eq!(stage.succeed(&["log"]), "");
    assert!(stage.succeed(&["completions", "zsh"]).contains("--read-only"));
}

#[test]
fn log_follows_new_entries_and_a_closed_pipe_is_no_error() {
    let stage = Stage::installed(QUIET);
    let mut follower =
        stage.command(BINARY, &["log", "--follow", "--json", "--kind", "turn"]).stdout(Stdio::piped()).spawn().unwrap();
    stage.headless(&["with PASSWORD=hunter2 inside"]);
    let line = std::io::BufReader::new(follower.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(line.contains("with PASSWORD=••• inside"), "{line}");
    stage.headless(&["again"]);
    assert!(follower.wait().unwrap().success());
}

#[test]
fn prune_removes_what_ended_sessions_left_and_spares_a_running_one() {
    let stage = Stage::bare();
    stage.write(
        &format!(".claude/sessions/{}.json", std::process::id()),
        &serde_json::json!({"pid": std::process::id(), "sessionId": "live"}).to_string(),
    );
    let files = |id: &str| {
        [format!("queues/{id}.json"), format!("comments/{id}/1.json"), format!("seen/{id}.json")]
            .map(|name| stage.write(&format!("mods/{name}"), "{}"))
    };
    files("live");
    files("ended");
    let old = || stage.succeed(&["prune", "--older-than", "0"]).matches("would remove").count();
    assert_eq!((old(), stage.succeed(&["prune", "--files"]), old()), (3, String::new(), 3));
    let said = stage.succeed(&["prune", "--files", "--older-than", "0"]);
    assert_eq!((said.matches("of session ended").count(), said.contains("live"), old()), (3, false, 0));
    std::fs::remove_dir_all(stage.home.join(".claude/sessions")).unwrap();
    assert_eq!(old(), 3);
}
