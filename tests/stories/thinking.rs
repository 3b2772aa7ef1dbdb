//! Current models think, and say what they do between tool calls in thinking blocks.

use serde_json::{Value, json};

use crate::QUIET;
use crate::rules::add_rule;
use crate::support::model::{Request, call, say, shell, think, update};
use crate::support::stage::Stage;

fn kinds(message: &Value) -> Vec<&str> {
    message["content"].as_array().unwrap().iter().map(|block| block["type"].as_str().unwrap()).collect()
}

fn responses(request: &Request) -> Vec<Vec<&str>> {
    request.messages().iter().filter(|message| message["role"] == "assistant").map(kinds).collect()
}

fn hits(stage: &Stage) -> Vec<Value> {
    let facts = |hit: &Value| json!([hit["rule"], hit["tool"], hit["interrupted"] == true]);
    stage.log("rule").iter().map(|entry| facts(&entry["payload"])).collect()
}

#[test]
fn a_progress_update_is_text_for_rules_the_panel_search_and_export() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "in-text", "condition: quokka\nscope: text\ninterruptMode: never");
    add_rule(&stage, "in-thinking", "condition: quokka\nscope: thinking");
    stage.model.on("look", [update("The quokka is in the shed.").and(shell("true")), say("Looked.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("look around").see("The quokka is in the shed.").see("Looked.");
    stage.model.wait(|request| request.has("Words of in-text."));
    assert_eq!(hits(&stage), [json!(["in-text", "text", false])]);

    panel.see("Looked.").press("1\r").see("The quokka is in the shed.");
    let found = stage.json(&["search", "quokka shed"]);
    assert_eq!(found.as_array().unwrap().len(), 1, "{found}");
    let export = stage.succeed(&["export", &claude.id]);
    assert!(
        export.lines().any(|line| line == "The quokka is in the shed.") && !export.contains("Thinking"),
        "{export}"
    );
}

#[test]
fn with_summaries_on_reasoning_is_thinking_and_an_update_is_still_text() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "in-text", "condition: wombat|quokka\nscope: text");
    add_rule(&stage, "in-thinking", "condition: wombat\nscope: thinking\ninterruptMode: never");
    stage.model.on("look", [think("A wombat?").and(update("A quokka.")).and(shell("true")), say("Looked.")]);
    stage.headless(&["look", "--allowedTools", "Bash", "--thinking-display", "summarized"]);
    assert_eq!(hits(&stage), [json!(["in-text", "text", false]), json!(["in-thinking", "thinking", false])]);
    assert_eq!(stage.log("rule")[0]["payload"]["matched"], "quokka");
}

#[test]
fn a_cut_in_an_update_drops_its_whole_run_of_thinking_and_is_billed_once() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "no-hedging", "condition: probably harmless\nscope: text\nrepeatGap: 0");
    let hedge = || update("That is probably harmless, so I go on.").and(shell("touch never"));
    let sound = update("I measure it.").and(shell("true"));
    let after_a_call = shell("true").and(think("")).and(hedge());
    let in_the_reply = say("It is probably harmless, whatever.");
    stage.model.on("go", [hedge().slowly(6, 40), hedge(), sound, after_a_call, in_the_reply, say("Measured.")]);
    let mut claude = stage.claude();
    claude.pty.enter("go on then").see("Measured.");
    stage.wait_for_turns(1);

    let last = stage.model.requests(Request::is_main).pop().unwrap();
    let expected: [&[&str]; 5] = [
        &["tool_use"],
        &["tool_use"],
        &["thinking", "thinking", "tool_use"],
        &["thinking", "tool_use", "tool_use"],
        &["thinking", "text", "tool_use"],
    ];
    assert_eq!(responses(&last), expected);
    assert_eq!(hits(&stage), vec![json!(["no-hedging", "text", true]); 4]);
    assert!(!claude.pty.output().contains("harmless") && !stage.project.join("never").exists());
    let cache_read = || stage.json(&["report", &claude.id])["turns"][0]["usage"]["cache_read"].clone();
    crate::support::until(
        || format!("six prompts, not {}", cache_read()),
        || (cache_read() == 6 * 20_000).then_some(()),
    );
}

#[test]
fn a_reminder_that_is_due_while_a_response_streams_does_not_split_it() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "careful", "condition: codename\nscope: tool:WebSearch\ninterruptMode: never");
    let search = call("WebSearch", json!({"query": "codename"}));
    stage.model.on("find it", [search.and(update("And now the other one.")).and(shell("true")).slowly(4, 60)]);
    stage.headless(&["find it", "--allowedTools", "Bash,WebSearch"]);
    let next = stage.model.wait(|request| request.is_main() && request.has("Words of careful."));
    assert_eq!(responses(&next), [["thinking", "tool_use", "thinking", "tool_use"]]);
}

#[test]
fn the_agent_tools_description_stays_the_same_through_a_switch_a_compaction_and_a_resume() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    claude.pty.enter("first words");
    stage.wait_for_turns(1);
    claude.pty.enter("/subagent-models off").see("is off.").enter("/compact").see("Compacted").enter("second words");
    stage.wait_for_turns(2);
    let id = claude.id.clone();
    claude.pty.enter("/exit").exit_code();
    let mut resumed = stage.claude_with(&["--resume", &id]);
    resumed.pty.enter("third words");
    stage.wait_for_turns(3);

    let description = |request: &Request| {
        let tools = request.body["tools"].as_array().unwrap();
        tools.iter().find(|tool| tool["name"] == "Agent").unwrap()["description"].to_string()
    };
    let mut sent: Vec<String> = stage.model.requests(Request::is_main).iter().map(description).collect();
    sent.dedup();
    assert!(sent.len() == 1 && sent[0].contains("any model id"), "{sent:#?}");
}
