//! What the person keeps off the disk stays off it, and what Claude Code removes goes from our folder too.

use std::path::Path;

use serde_json::json;

use crate::QUIET;
use crate::rules::add_rule;
use crate::support::judge::Judge;
use crate::support::model::{agent, call, say, shell};
use crate::support::stage::{Stage, text};
use crate::support::until;

fn files_with(word: &str, stage: &Stage) -> Vec<String> {
    let files = ignore::WalkBuilder::new(stage.home.join("mods")).hidden(false).build().flatten();
    let has_it = |path: &Path| path.is_file() && text(&std::fs::read(path).unwrap()).contains(word);
    files.filter(|file| has_it(file.path())).map(|file| file.path().display().to_string()).collect()
}

#[test]
fn a_session_that_keeps_no_history_leaves_its_figures_and_none_of_its_text() {
    let judge = Judge::start();
    let mut stage = judge.stage("[limits]\nagent_usd = 0.001");
    add_rule(&stage, "no-marsupials", "condition: qu.kka\nscope: tool:write");
    let write = |name: &str, content: &str| call("Write", json!({"file_path": name, "content": content}));
    let work =
        [write("quokka.txt", "a quokka"), write("a.txt", "x"), agent("feed the quokka", "JOB"), say("A quokka.")];
    stage.model.on("find the", work);
    stage.model.on("JOB", [shell("seq 9000"), say("Fed.")]);
    stage.headless(&["find the quokka", "--no-session-persistence", "--allowedTools", "Write,Agent,Bash"]);
    assert_eq!(stage.log("rule").len(), 1);
    assert_eq!(files_with("quokka", &stage), [""; 0]);

    stage.extra_env.push(("CLAUDE_CODE_SKIP_PROMPT_HISTORY", "1".to_owned()));
    stage.model.on("find the", [write("b.txt", "x"), say("A quokka.")]);
    stage.model.on("audit the turn", [say(r#"{"goal": "A quokka", "solved": "no", "next": ["Feed the quokka"]}"#)]);
    let mut claude = stage.claude();
    claude.pty.enter("find the quokka rate:high");
    stage.wait_for_log("verdict", 1);
    claude.pty.see("Feed the quokka").enter("/compact shake").see("this session keeps none");
    stage.succeed(&["send", "--session", &claude.id, "another quokka"]);
    stage.model.wait(|request| request.has("another quokka"));
    assert!(!stage.log("decision").is_empty() && !stage.log("steer").is_empty());
    assert_eq!(files_with("quokka", &stage), [""; 0]);
}

#[test]
fn saved_outputs_go_once_their_transcript_has_gone_and_the_log_stays() {
    let stage = Stage::installed(QUIET);
    let id = "11111111-2222-4333-8444-555555555555";
    stage.model.on("count", [shell("seq 100000 103000"), say("Counted.")]);
    stage.headless(&["count", "--allowedTools", "Bash", "--session-id", id]);
    stage.headless(&["/compact shake", "--resume", id]);
    assert_eq!(files_with("101500", &stage).len(), 1);

    let transcript = stage.json(&["report", id])["path"].as_str().map(std::path::PathBuf::from).unwrap();
    let project = transcript.parent().unwrap();
    std::os::unix::fs::symlink("/unmounted/fork.jsonl", project.join("fork.jsonl")).unwrap();
    std::fs::remove_file(&transcript).unwrap();
    let refusal = stage.fail(2, &["prune", "--files", "--older-than", "0"]);
    assert!(refusal.contains("cannot read") && refusal.contains("fork.jsonl"), "{refusal}");
    assert_eq!(files_with("101500", &stage).len(), 1);

    std::fs::remove_file(project.join("fork.jsonl")).unwrap();
    let _next_session = stage.claude();
    until(|| "the outputs to go".to_owned(), || (!stage.home.join("mods/saved").join(id).exists()).then_some(()));
    assert_eq!(stage.log("compact").len(), 1);
}
