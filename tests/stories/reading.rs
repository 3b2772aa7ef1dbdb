//! Transcripts of unusual shapes, from `tests/cases`, and files that cannot be read whole.

use std::path::Path;

use serde_json::{Value, json};

use crate::following::prompt_line;
use crate::support::stage::{Stage, text};

/// A home whose Claude Code folder holds the files of one case.
fn stage_of(case: &str) -> Stage {
    let stage = Stage::bare();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(case);
    for entry in ignore::WalkBuilder::new(&folder).standard_filters(false).build().map(Result::unwrap) {
        if entry.path().is_file() {
            let name = entry.path().strip_prefix(&folder).unwrap().display();
            stage.write(&format!(".claude/{name}"), &std::fs::read_to_string(entry.path()).unwrap());
        }
    }
    stage
}

/// `expected` maps JSON pointers into the report to their values.
fn check(case: &str, session: &str, expected: Value) {
    let report = stage_of(case).json(&["report", session]);
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(report.pointer(pointer), Some(value), "{case}: {pointer}");
    }
}

#[test]
fn responses_count_once_and_in_their_own_turn() {
    check("advisor-doubles-context", "ca5e070a", json!({"/context_tokens": 61503, "/cost_usd": 0.358299}));
    let usage =
        json!({"/usage/input": 890, "/turns/0/usage/input": 830, "/agents/0/usage/input": 60, "/cost_usd": 0.003315});
    check("btw-replay-counted-twice", "ca5e100a", usage);
    check("workflow-not-in-turn", "ca5e050a", json!({"/turns/0/usage/input": 840, "/turns/1/usage/input": 40}));
}

#[test]
fn agents_of_every_kind_are_found_and_end() {
    let usage = json!({"/agents/0/steps": 1, "/agents/0/usage/input": 640, "/usage/input": 760});
    check("agents-under-worktree-folder", "ca5e080a", usage);
    let hits = stage_of("agents-under-worktree-folder").json(&["search", "twenty jars"]);
    assert_eq!(hits[0]["agent_id"], "a08d11");

    let fork = json!({"/agents/0/status": "completed", "/agents/0/usage/input": 520, "/turns/0/usage/input": 600});
    check("fork-agent-empty", "ca5e010a", fork);
    check("pane-teammate-runs-forever", "ca5e030a", json!({"/agents/0/status": "completed"}));
    check("taskoutput-end-missed", "ca5e150a", json!({"/agents/0/status": "completed"}));
}

#[test]
fn what_nobody_typed_is_a_turn_but_no_prompt() {
    let runs = json!({
        "/prompts": 1, "/turns/0/usage/input": 40, "/turns/1/usage/input": 55, "/turns/2/usage/input": 70,
        "/turns/2/prompt": "Read the freezer gauge", "/turns/2/origin": "scheduled",
    });
    check("scheduled-runs-merged", "ca5e060a", runs);
    check("teammate-message-as-prompt", "ca5e020a", json!({"/prompts": 1, "/turns/0/reports/0/origin": "other"}));
}

#[test]
fn a_command_or_a_plan_names_its_session() {
    check("command-session-untitled", "/restock dry goods", json!({"/title": "/restock dry goods", "/prompts": 0}));
    check("plan-and-todos-as-json", "Sort the spice shelf", json!({"/title": "Sort the spice shelf"}));
}

#[test]
fn whatever_is_passed_over_is_counted_and_said() {
    let stage = Stage::bare();
    let says = |session: &str, words: &str| {
        let output = stage.run(&["report", session]);
        assert!(text(&output.stdout).contains(words), "{}", text(&output.stdout));
        assert!(text(&output.stderr).contains(words), "{}", text(&output.stderr));
        assert_eq!(stage.json(&["report", session])["skipped_lines"], 1);
    };
    stage.write(".claude/projects/-a/torn.jsonl", &(prompt_line("one") + r#"{"type":"user","mess"#));
    says("torn", "1 line skipped");

    let endless = stage.write(".claude/projects/-a/endless.jsonl", "{");
    std::fs::File::options().write(true).open(endless).unwrap().set_len(257 << 20).unwrap();
    says("endless", "1 of them over 256 MiB");

    stage.write(".claude/projects/-a/parent.jsonl", &prompt_line("one"));
    stage.write(".claude/projects/-a/parent/subagents/agent-a1.jsonl/in-the-way", "");
    says("parent", "agent-a1.jsonl: ");
}
