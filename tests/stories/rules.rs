use serde_json::json;

use crate::QUIET;
use crate::support::judge::Judge;
use crate::support::model::{Gate, Step, agent, call, say, shell};
use crate::support::stage::{Stage, text};
use crate::support::{children, process_state, until};

const NO_DBG: &str = "condition: '\\bdbg!\\('\nscope: tool:edit(*.rs), tool:write(*.rs)";

pub fn add_rule(stage: &Stage, name: &str, front: &str) {
    stage.write(&format!("shop/.claude/ttsr/{name}.md"), &format!("---\n{front}\n---\nWords of {name}.\n"));
}

fn write(stage: &Stage, name: &str, content: &str) -> Step {
    call("Write", json!({"file_path": stage.project.join(name), "content": content}))
}

#[test]
fn a_tool_that_was_in_no_scope_is_checked_once_a_rule_names_it() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "no-dbg", NO_DBG);
    stage.write("shop/keys.env", "the-contents");
    let read = call("Read", json!({"file_path": stage.project.join("keys.env")}));
    stage.model.on("read it", [read.clone(), say("Read.")]);
    stage.model.on("once more", [read, say("Refused.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    panel.see("1 loaded");
    claude.pty.enter("read it");
    stage.model.wait(|request| request.is_main() && request.has("the-contents"));
    stage.wait_for_turns(1);
    add_rule(&stage, "no-env", "condition: env\nscope: tool:read");
    panel.see("2 loaded");
    claude.pty.enter("once more");
    stage.model.wait(|request| request.is_main() && request.has("Words of no-env."));
}

#[test]
fn a_denied_write_leaves_no_file_by_any_way_and_each_hit_is_on_the_panel() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "no-dbg", NO_DBG);
    add_rule(&stage, "no-todo", "condition: TODO\nscope: tool:write\ninterruptMode: never");
    let steps = [
        write(&stage, "a.rs", "let x = dbg!(1);"),
        shell("printf 'dbg\\x21(2)' > b.rs"),
        write(&stage, "c.rs", "// TODO"),
    ];
    stage.model.on(
        "write it",
        [&steps[..], &[write(&stage, "d.rs", "// TODO"), agent("helper", "JOB"), say("Written.")]].concat(),
    );
    // Held back until the first turn has ended, so that its report always starts a second.
    let helper = Gate::default();
    stage.model.on("JOB", [write(&stage, "e.rs", "dbg!(3)").after(&helper), say("Refused.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("write it");
    let last = stage.model.wait(|request| request.is_main() && request.has("Async agent launched"));
    assert_eq!((last.count("Words of no-dbg."), last.count("Words of no-todo.")), (2, 1));
    stage.wait_for_turns(1);
    helper.open();
    stage.model.wait(|request| request.agent_id.is_some() && request.has("Words of no-dbg."));
    assert_eq!(
        ["a", "b", "c", "d", "e"].map(|name| stage.project.join(format!("{name}.rs")).exists()),
        [false, false, true, true, false]
    );

    panel.see("2 loaded").see_line(&["✗ no-dbg", "Write a.rs", "dbg!("]).see_line(&["✗ no-dbg", "Bash b.rs"]);
    panel.see_line(&["! no-todo", "c.rs"]).see_line(&["no-dbg", "e.rs", "helper"]);
    panel.press("4g\r").see("│ let x = dbg!(1);").see("│ Words of no-dbg.").press("t").see_line(&["▌ 1", "write it"]);
    assert_eq!(stage.json(&["rules", "list"])[0]["hits"], 3);
    // Claude Code writes an agent's transcript some time after its hooks have run.
    let replay = || stage.json(&["rules", "test", "--session", &claude.id]).as_array().unwrap().clone();
    let hits = until(|| format!("four hits in {:?}", replay()), || Some(replay()).filter(|hits| hits.len() >= 4));
    let paths: Vec<_> = hits.iter().map(|hit| format!("{} {}", hit["turn"], hit["path"].as_str().unwrap())).collect();
    assert_eq!(paths, ["1 a.rs", "1 b.rs", "1 c.rs", "1 e.rs"]);
}

#[test]
fn text_and_question_rules_reach_the_next_request() {
    let judge = Judge::start();
    let stage = judge.stage(QUIET);
    add_rule(&stage, "no-hedging", "condition: (?i)should work\nscope: text\ninterruptMode: never");
    add_rule(&stage, "promises", "question: Does it promise something?\nscope: tool:write");
    add_rule(&stage, "also", "question: And this?\nthreshold: 0.95");
    add_rule(&stage, "filtered", "question: Never asked?\ncondition: absent");
    stage.model.on("first", [write(&stage, "a.txt", "I will do it"), say("It Should work.")]);
    let mut claude = stage.claude();
    claude.pty.enter("first");
    stage.wait_for_log("rule", 2);
    claude.pty.enter("second");
    let next = stage.model.wait(|request| request.is_main() && request.has("second"));
    assert_eq!(["no-hedging", "promises", "also"].map(|name| next.count(&format!("Words of {name}."))), [1, 1, 0]);
    let questions = judge.heard.lock().unwrap()[0].1["questions"].clone();
    assert_eq!(questions.as_object().unwrap().keys().collect::<Vec<_>>(), ["also", "promises"]);
}

#[test]
fn rules_are_reloaded_switched_and_edited_and_a_runaway_lets_the_call_go_on() {
    let mut stage = Stage::installed(QUIET);
    stage.extra_env.push(("EDITOR", "sh -c 'printf -- \"---\\ncondition: mended\\n---\" > \"$1\"' editor".to_owned()));
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    add_rule(&stage, "broken", "condition: (open");
    add_rule(&stage, "no-dbg", NO_DBG);
    add_rule(&stage, "runaway", "condition: '^(a+)+$|(a+)+(?<!a)!'\nscope: tool:write");
    panel
        .see("2 loaded ✗ 1 broken")
        .press("4z")
        .see("broken.md:2: bad regex")
        .press("g")
        .press("E")
        .see_no("broken.md:2")
        .see("● broken");

    let slow = format!("{}! dbg!(1)", "a".repeat(60));
    stage.model.on("one", [write(&stage, "a.rs", &slow)]);
    stage.model.on("two", [write(&stage, "b.rs", &slow)]);
    claude.pty.enter("one").see("rule runaway: its pattern ran away");
    stage.model.wait(|request| request.has("Words of no-dbg."));
    panel.see("ran away").see_line(&["no-dbg", "1 hit"]).press("jx").see("○ no-dbg");
    stage.wait_for_turns(1);
    claude.pty.enter("two");
    stage.wait_for_turns(2);
    assert!(stage.project.join("b.rs").exists());
    assert!(children(claude.companion(), "matcher").into_iter().all(|pid| process_state(pid) != Some('R')));
    claude.pty.enter("/ttsr").see("no-dbg  off");
}

#[test]
fn the_command_line_tests_and_scans() {
    let stage = Stage::bare();
    add_rule(&stage, "no-dbg", NO_DBG);
    add_rule(&stage, "bad", "condition: '['");
    add_rule(&stage, "runaway", "condition: '(a+)+(?<!a)!'\nscope: text");
    add_rule(&stage, "unwrap", "ast-condition: $X.unwrap()\ninterrupt-mode: never");
    add_rule(&stage, "sorry", "condition: (?i)sorry\nscope: \"text\",\"thinking\"");
    let fired = |args: &[&str]| {
        let hits = stage.json(&[&["rules"], args].concat());
        hits.as_array()
            .unwrap()
            .iter()
            .map(|hit| format!("{} {}", hit["rule"].as_str().unwrap(), hit["action"].as_str().unwrap()))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        fired(&["test", "--tool", "Write", "--path", "src/a.rs", "dbg!(1); a.unwrap();"]),
        ["no-dbg deny", "unwrap remind"]
    );
    assert_eq!(fired(&["test", "--tool", "Bash", "echo 'dbg!(1)' | tee a.rs"]), ["no-dbg deny"]);
    let slow = format!("Sorry {}!", "a".repeat(60));
    assert!(text(&stage.run(&["rules", "test", "--tool", "Wirte", "x"]).stderr).contains("did you mean `write`?"));
    assert_eq!(fired(&["test", "--text", &slow]), ["sorry remind"]);
    let said = text(&stage.run(&["rules", "test", "--text", &slow]).stderr);
    assert!(said.contains("runaway ran away") && said.contains("bad.md:2"), "{said}");

    stage.write("shop/src/a.rs", "fn a() {\n    dbg!(1);\n}\n");
    stage.write("shop/target/b.rs", "dbg!(1)");
    stage.write("shop/.gitignore", "target");
    assert_eq!(stage.succeed(&["rules", "scan"]), "deny   no-dbg  Write src/a.rs:2  dbg!(\n");
    let listed = stage.json(&["rules", "list"]);
    assert!(listed[0]["error"].is_string() && listed[1]["error"].is_null());
}
