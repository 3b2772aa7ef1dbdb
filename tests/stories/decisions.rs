use serde_json::json;

use crate::support::judge::{Judge, KEY};
use crate::support::model::{Request, agent, call, say, shell};
use crate::support::stage::{Claude, Stage};
use crate::support::{signal, until};

/// A key that is no character ends a run of keys, so what follows it is taken as typed for the box.
const END: &str = "\x1b[F";

const EFFORT_ALONE: &str = "[resume]\nenabled = false\n[supervisor]\nenabled = false\n";

/// Types a prompt, and returns the effort of its turn's first request.
fn effort_of(stage: &Stage, claude: &mut Claude, prompt: &str) -> Option<String> {
    let turns = stage.log("turn").len() / 2;
    claude.pty.enter(prompt);
    let request = stage.model.wait(|request| request.is_main() && request.has(prompt));
    stage.wait_for_turns(turns + 1);
    request.effort().map(str::to_owned)
}

#[test]
fn the_rated_level_is_on_every_request_of_the_turn_and_on_no_subagents() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    stage.model.on("find the flake", [shell("true"), agent("helper", "JOB help"), shell("true"), say("Found it.")]);
    stage.model.on("JOB help", [shell("true"), say("Helped.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("find the flake rate:xhigh").see("Found it.");
    panel.see_line(&["xhigh", "find the flake"]).see("Effort raised to xhigh (93% sure)").see("1 ended");
    let efforts = |wanted: fn(&Request) -> bool| {
        stage.model.requests(wanted).iter().map(|it| it.effort().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(efforts(|request| request.is_main() && !request.has("Found it."))[..4], ["xhigh"; 4]);
    assert_eq!(efforts(|request| request.agent_id.is_some() && !request.is_side_call()), ["medium"; 2]);

    panel
        .command("journal")
        .press("/mod:effort decision\r")
        .see("1 found")
        .see_line(&["effort", "xhigh 0.93", "jev", "ms"])
        .press("\r")
        .see_line(&["xhigh", "━", "0.93"])
        .press("t\r");
    panel.see("Turn 1").see("rated xhigh 0.93 · session medium");
    assert_eq!(judge.heard.lock().unwrap()[0].0, Some(format!("Bearer {KEY}")));
}

#[test]
fn a_pin_wins_a_follow_up_keeps_its_level_and_the_switch_is_live_and_saved() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    panel.press("enM").see("next turn: max");
    assert_eq!(effort_of(&stage, &mut claude, "one rate:low").unwrap(), "max");
    claude.pty.see("effort max (pin)");
    panel.see("pinned for this turn").see("automatic effort").press("s").enter("two rate:high");
    assert_eq!(stage.model.wait(|request| request.is_main() && request.has("two rate")).effort(), Some("high"));
    stage.wait_for_turns(2);
    assert_eq!(effort_of(&stage, &mut claude, "try again").unwrap(), "high");

    panel.press(":rate\r").see("rate a prompt").press(END).enter("not run rate:xhigh").see("✓ rated xhigh 0.93");
    claude.pty.enter("/effort-rate not run rate:low").see("rated low 0.93");
    panel.press(",2").see("Auto effort is off").see_no("automatic effort");
    assert_eq!(effort_of(&stage, &mut claude, "three rate:low").unwrap(), "medium");
    assert!(
        std::fs::read_to_string(stage.home.join("mods/config.toml")).unwrap().contains("[effort]\nenabled = false")
    );
    claude.pty.enter("/effort-auto on").see("Auto effort is on");
    assert_eq!(effort_of(&stage, &mut claude, "four rate:low").unwrap(), "low");
    assert_eq!(stage.model.requests(|request| request.is_main() && request.has("not run rate:xhigh")).len(), 0);
}

#[test]
fn a_model_that_would_lose_its_cache_is_left_alone_and_a_seen_miss_teaches_the_guard() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    let mut claude = stage.claude_with(&["--model", "claude-sonnet-4-6"]);
    assert_eq!(effort_of(&stage, &mut claude, "zero rate:low").unwrap(), "high");
    stage.panel_for(&claude).see("sonnet-4-6 would lose its prompt cache").press("es").see("paid for again");
    assert_eq!(judge.asked("effort"), 0);

    stage.model.on("second", [say("Missed.").missing_the_cache()]);
    let mut claude = stage.claude();
    let efforts = ["first rate:low", "second rate:high", "third rate:xhigh"]
        .map(|prompt| effort_of(&stage, &mut claude, prompt).unwrap());
    assert_eq!(efforts, ["low", "high", "medium"]);
    claude.pty.see("lost its prompt cache");
    stage
        .panel_for(&claude)
        .see_line(&["cache miss after the change of effort"])
        .press("k")
        .see("cache miss after the change of effort");
}

#[test]
fn a_judge_that_hangs_fails_or_talks_nonsense_changes_no_level_and_leaks_no_key() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    for (prompt, cause) in
        [("JUDGE-FAILS", "401 unknown key •••"), ("JUDGE-HANGS", "no answer"), ("rate:banana", "not offered")]
    {
        assert_eq!(effort_of(&stage, &mut claude, prompt).unwrap(), "medium");
        panel.see(cause);
    }
    claude.pty.see("no rating, so the session's effort stands");
    assert!(
        ![stage.succeed(&["log", "--json"]), panel.output(), claude.pty.output(), stage.succeed(&["doctor"])]
            .concat()
            .contains(KEY)
    );
}

#[test]
fn with_no_endpoint_haiku_rates_through_claude_code_and_a_plain_headless_run_asks_nothing() {
    let mut stage = Stage::installed("");
    stage.extra_env.push(("TYPESAFE_API_KEY", KEY.to_owned()));
    stage
        .model
        .on("do some work", [call("Write", json!({"file_path": "a.txt", "content": "x"})), say("I will test it.")]);
    stage.headless(&["do some work", "--allowedTools", "Write"]);
    assert_eq!(stage.model.requests(|_| true).len(), 2);

    stage.model.on("You label material", [say(r#"{"effort": "high", "stop": false, "answer": true}"#)]);
    let mut claude = stage.claude();
    assert_eq!(effort_of(&stage, &mut claude, "plan the cache").unwrap(), "high");
    let rating = stage.model.wait(|request| request.has("You label material"));
    assert!(rating.body["model"].as_str().unwrap().contains("haiku") && rating.has("plan the cache"));
    // The oldest version's `haiku` takes no effort, and does not think.
    let takes_effort = rating.body["model"] != "claude-haiku-4-5-20251001";
    assert_eq!(rating.effort(), takes_effort.then_some("low"), "{}", rating.body["model"]);
    stage.panel_for(&claude).command("journal").press("/mod:effort decision\r\r").see("◆ picked").see_no("1.00");
    assert_eq!(stage.succeed(&["decide", "Is it so?", "--", "it is"]), "yes\n");
}

#[test]
fn a_subagents_requests_carry_the_model_and_effort_asked_for() {
    let stage = Stage::installed(crate::QUIET);
    let start = |job: &str, model: &str, effort: &str| {
        call("Agent", json!({"description": job, "prompt": job, "model": model, "effort": effort}))
    };
    stage
        .model
        .on("delegate", [start("JOB one", "gpt-6", "low"), start("JOB bad", "haiku", "heroic"), say("Started.")]);
    stage.model.on("once more", [start("JOB two", "gpt-6", "low"), say("Started.")]);
    stage.model.on("JOB", [shell("true"), say("Did it.")]);
    let sent_with = |job: &str| {
        stage.model.wait(|request| request.agent_id.is_some() && request.has(job) && request.has("tool_result"));
        let requests = stage.model.requests(|request| request.agent_id.is_some() && request.has(job));
        requests
            .iter()
            .map(|request| format!("{} {}", request.body["model"].as_str().unwrap(), request.effort().unwrap()))
            .collect::<Vec<_>>()
    };
    let mut claude = stage.claude();
    claude.pty.enter("delegate").see("started on gpt-6 with low effort");
    assert_eq!(sent_with("JOB one"), ["gpt-6 low"; 2]);
    assert!(
        stage.model.wait(|request| request.has("`heroic` is not an effort")).body["tools"]
            .to_string()
            .contains("takes any model id")
    );

    let mut panel = stage.panel_for(&claude);
    panel.press("eah").see("new ones: high").press("em").see("model for new agents");
    panel.press(END).enter("claude-sonnet-5-5").see("new ones: claude-sonnet-5-5 high").see("○ idle");
    signal(claude.companion(), rustix::process::Signal::KILL);
    stage.wait_for_log("session", 2);
    claude.pty.enter("once more");
    assert_eq!(sent_with("JOB two"), ["claude-sonnet-5-5 high"; 2]);
}

#[test]
fn programs_commands_and_other_mods_can_ask_the_decision_model() {
    let judge = Judge::start();
    let stage = judge.stage(crate::QUIET);
    stage.write("other/.claude-plugin/plugin.json", r#"{"name": "other"}"#);
    stage.write("other/hooks/hooks.json", r#"{"modules": ["./register.ts"]}"#);
    stage.write("other/hooks/register.ts", include_str!("asking-mod.ts"));
    let mut claude = stage.claude_with(&["--plugin-dir", stage.home.join("other").to_str().unwrap()]);
    claude.pty.enter("I will ask");
    stage.model.wait(|request| request.has("the judge said 0.9"));
    claude.pty.enter("/decision ask Is it so? -- I will").see("yes 0.90");

    let question = json!({"state": {"text": "rate:b"}, "questions": {"q": {"type": "choice", "criteria": {"a": null, "b": null}}}});
    assert_eq!(stage.post("/v1/decide", &question.to_string()).1["answers"]["q"]["choice"], "b");
    assert_eq!(stage.post("/v1/decide", r#"{"state": "", "questions": {}}"#).0, 400);
    assert_eq!(stage.succeed(&["decide", "Which?", "--choice", "a,b", "rate:a"]), "a 0.93\n");
    assert_eq!(stage.json(&["decide", "So?", "no", "--session", &claude.id])["answers"]["answer"]["noul"], 0.08);
    assert!(stage.fail(2, &["decide", "So?", "JUDGE-FAILS"]).contains("401"));
    until(|| "six decisions".to_owned(), || (stage.log("decision").len() == 6).then_some(()));
}
