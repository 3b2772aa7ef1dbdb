//! Rules that cut a response while it streams.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::QUIET;
use crate::rules::add_rule;
use crate::support::judge::Judge;
use crate::support::model::{Request, Step, call, say, think};
use crate::support::stage::Stage;
use crate::support::{signal, until};

const NO_HEDGING: &str = "condition: '\\bprobably harmless\\b'\nscope: text, thinking";
const TOLD: &str = "Words of no-hedging.";

/// It goes on for long after the match, so that a request that is not closed would be sent whole.
fn hedge() -> String {
    format!("I looked 😀 and it is probably harmless,{}", " whatever".repeat(200))
}

fn slow_hedge() -> Step {
    say(&hedge()).slowly(5, 30)
}

fn stage() -> Stage {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "no-hedging", NO_HEDGING);
    stage
}

fn has_no_hedge(text: &str) -> bool {
    !text.contains("proba") && !text.contains("harmless") && !text.contains("whatever")
}

#[track_caller]
fn assert_clean(request: &Request) {
    let replies = request.messages().iter().filter(|message| message["role"] == "assistant");
    let replies: String = replies.map(Value::to_string).collect();
    assert!(has_no_hedge(&replies), "{replies}");
}

fn transcripts(stage: &Stage) -> String {
    let files = ignore::WalkBuilder::new(stage.home.join(".claude/projects")).hidden(false).build().flatten();
    files.filter_map(|file| std::fs::read_to_string(file.path()).ok()).collect()
}

#[test]
fn a_reply_is_cut_and_its_turn_goes_on_with_the_rule_at_the_same_effort() {
    let judge = Judge::start();
    let stage = judge.stage("[resume]\nenabled = false\n[supervisor]\nenabled = false");
    add_rule(&stage, "no-hedging", NO_HEDGING);
    stage.model.on("is it safe", [slow_hedge(), say("I measured it: safe.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("is it safe rate:xhigh").see("I measured it: safe.");
    stage.wait_for_turns(1);

    let first = stage.model.wait(|request| request.is_main() && request.closed_early);
    let next = stage.model.wait(|request| request.is_main() && request.has(TOLD));
    assert_eq!([first.effort(), next.effort()], [Some("xhigh"); 2]);
    assert!(!first.has(TOLD) && next.count(TOLD) == 1 && next.has("I looked 😀 and it is "));
    assert_clean(&next);
    assert!(!claude.pty.output().contains("harmless") && !claude.pty.output().contains("whatever"));
    let screen = claude.pty.screen();
    assert!(has_no_hedge(&screen) && !screen.contains("Error"), "{screen}");

    let hit = stage.wait_for_log("rule", 1).remove(0)["payload"].take();
    assert_eq!(
        json!([hit["action"], hit["interrupted"], hit["matched"]]),
        json!(["remind", true, "probably harmless"])
    );
    panel.see_line(&["✂ no-hedging", "probably harmless"]).press("4g\r").see("Where it was cut");
    panel.see("The model said next").see("│ I measured it: safe.");

    let complied = || (stage.json(&["rules", "list"])[0]["complied"] == 1).then_some(());
    until(|| "the outcome of the hit".to_owned(), complied);

    let turns = stage.json(&["report", &claude.id])["turns"].take();
    assert_eq!(turns.as_array().unwrap().len(), 1, "{turns}");
    let turn = &turns[0];
    assert_eq!(json!([turn["outcome"], turn["effort"], turn["tool_calls"]]), json!(["done", "xhigh", 0]), "{turn}");
    assert_eq!(turn["usage"]["cache_read"], 2 * 20_000, "the cut request's prompt is paid for: {turn}");
    let export = stage.succeed(&["export", &claude.id]);
    assert!(export.contains("A rule cut the response here.") && !export.contains("Read"), "{export}");
    assert!(has_no_hedge(&export) && !transcripts(&stage).contains("probably harmless"), "{export}");
}

#[test]
fn a_slow_match_a_thought_and_a_last_word_are_cut_and_a_near_miss_arrives_whole() {
    let stage = stage();
    let cut_cases = [
        say("It is probably harmless, whatever else there may be to say.").slowly(4, 150),
        think(&hedge()).and(say("whatever")).slowly(5, 10),
        say("probably harmless"),
    ];
    for (number, step) in cut_cases.into_iter().enumerate() {
        let prompt = format!("case {number}");
        stage.model.on(&prompt, [step, say("Measured.")]);
        assert_eq!(stage.headless(&[&prompt, "--thinking-display", "summarized"]), "Measured.\n");
        assert_clean(&stage.model.wait(|request| request.has(&prompt) && request.has(TOLD)));
    }
    assert!(!transcripts(&stage).contains("probably harmless"));

    let near_miss = "It is probably harmlessly 😀 done.";
    stage.model.on("near miss", [think("Let me see.").and(say(near_miss)).slowly(23, 150)]);
    assert_eq!(stage.headless(&["near miss"]).trim_end(), near_miss);
    assert_eq!(stage.log("rule").len(), 3);
}

#[test]
fn a_reply_that_outlasts_the_ten_seconds_of_a_hook_is_still_watched() {
    let stage = stage();
    let sound: String = (0..70).map(|number| format!("w{number:02} ")).collect();
    stage.model.on("go slowly", [say(&format!("{sound}probably harmless, whatever")).slowly(4, 200), say("Measured.")]);
    assert_eq!(stage.headless(&["go slowly"]), "Measured.\n");
    let next = stage.model.wait(|request| request.has(TOLD));
    assert!(next.has(&sound));
    assert_clean(&next);
}

#[test]
fn a_subagent_is_cut_though_it_cannot_read_files() {
    let stage = stage();
    stage.write(
        "shop/.claude/agents/sheller.md",
        "---\nname: sheller\ndescription: Runs things\ntools: Bash\n---\nRun.",
    );
    for kind in ["general-purpose", "sheller"] {
        let job = format!("JOB {kind}");
        let prompt = format!("delegate to {kind}");
        let input = json!({"description": "helper", "prompt": job, "subagent_type": kind, "run_in_background": false});
        stage.model.on(&prompt, [call("Agent", input)]);
        stage.model.on(&job, [slow_hedge(), say("Measured by the helper.")]);
        stage.headless(&[&prompt, "--allowedTools", "Agent"]);
        let is_its = |request: &Request| request.agent_id.is_some() && request.has(&job);
        stage.model.wait(|request| is_its(request) && request.closed_early);
        assert_clean(&stage.model.wait(|request| is_its(request) && request.has(TOLD)));
        stage.model.wait(|request| request.is_main() && request.has(&prompt) && request.has("Measured by the helper."));
        let hit = stage.log("rule").pop().unwrap();
        assert_eq!(hit["payload"]["agent"], kind);
        let export = stage.succeed(&["export", hit["session_id"].as_str().unwrap()]);
        assert!(!export.contains("No such tool"), "{export}");
    }
}

#[test]
fn a_long_forbidden_write_is_not_paid_for_whole() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "no-dbg", "condition: '\\bdbg!\\(\"'\nscope: tool:write(*.rs)");
    let write = |name: &str| {
        let content = format!("fn a() {{\n    dbg!(\"it\");\n{}}}", "    // whatever\n".repeat(400));
        call("Write", json!({"file_path": stage.project.join(name), "content": content})).slowly(70, 20)
    };
    stage.model.on("write it", [write("a.rs"), write("a.txt"), say("Written.")]);
    assert_eq!(stage.headless(&["write it", "--allowedTools", "Write"]), "Written.\n");
    let requests = stage.model.requests(Request::is_main);
    assert_eq!(Vec::from_iter(requests.iter().map(|request| request.closed_early)), [true, false, false]);
    assert!(requests[1].has("Words of no-dbg.") && requests[1].has("a.rs") && !requests[1].has("dbg!("));
    assert_eq!(["a.rs", "a.txt"].map(|name| stage.project.join(name).exists()), [false, true]);
    let hit = stage.log("rule").remove(0)["payload"].take();
    assert_eq!(json!([hit["action"], hit["interrupted"], hit["path"]]), json!(["deny", true, "a.rs"]));
}

#[test]
fn a_model_that_insists_is_cut_once_or_as_often_as_the_cap_allows() {
    let stage = stage();
    stage.model.on("insist", vec![say("It is probably harmless."); 9]);
    let cuts = || stage.log("rule").iter().filter(|hit| hit["payload"]["interrupted"] == true).count();
    assert_eq!((stage.headless(&["insist"]).as_str(), cuts()), ("It is probably harmless.\n", 1));

    add_rule(&stage, "no-hedging", &format!("{NO_HEDGING}\nrepeatGap: 0"));
    assert_eq!((stage.headless(&["insist"]).as_str(), cuts()), ("It is probably harmless.\n", 1 + 5));
    assert_eq!(stage.log("rule").len(), 1 + 5 + 1, "past the cap, the rule reminds");
}

#[test]
fn a_companion_that_freezes_or_dies_in_a_reply_leaves_it_whole() {
    let stage = stage();
    let reply: String = (0..150).map(|number| format!("w{number} ")).collect::<String>() + "end";
    let mut claude = stage.claude();
    for (round, fault) in [Signal::STOP, Signal::KILL].into_iter().enumerate() {
        stage.wait_for_log("session", round + 1);
        let prompt = format!("count {round}");
        stage.model.on(&prompt, [say(&reply).slowly(7, 20)]);
        claude.pty.enter(&prompt);
        stage.model.wait(|request| request.is_main() && request.has(&prompt));
        signal(claude.companion(), fault);
        stage.wait_for_turns(round + 1);
    }
    let whole_replies = || stage.succeed(&["export", &claude.id]).matches(&reply).count();
    until(|| stage.succeed(&["export", &claude.id]), || (whole_replies() == 2).then_some(()));
}

#[test]
#[ignore = "it needs a private mount namespace; .ci/run has one"]
fn under_managed_settings_a_reply_is_still_cut() {
    let mut stage = stage();
    stage.manage(r#"{"maxEffortLevel": "high"}"#);
    stage.model.on("is it safe", [slow_hedge(), say("Measured.")]);
    assert_eq!(stage.headless(&["is it safe"]), "Measured.\n");
    stage.model.wait(|request| request.closed_early);
    assert_clean(&stage.model.wait(|request| request.has(TOLD)));
}
