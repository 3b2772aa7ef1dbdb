//! Limits on spending and on agents.

use rustix::process::Signal;
use serde_json::json;

use crate::QUIET;
use crate::pausing::{wait_for_holds, write};
use crate::support::model::{Gate, Request, Step, agent, say, shell};
use crate::support::signal;
use crate::support::stage::Stage;

/// With these prices, a response costs a dollar for each 1,000 tokens that it writes, and nothing else.
pub fn config(limits: &str) -> String {
    let price = "input = 0\noutput = 1000\ncache_write = 0\ncache_read = 0\n";
    format!("{QUIET}[prices.opus-5-5]\n{price}[prices.opus-5-6]\n{price}[limits]\n{limits}\n")
}

fn for_a_dollar(step: Step) -> Step {
    step.taking(0, 0, 1000)
}

/// Steps of a dollar each.
pub fn work(steps: usize) -> Vec<Step> {
    let mut work = vec![for_a_dollar(shell("true")); steps - 1];
    work.push(for_a_dollar(say("The work is done.")));
    work
}

pub fn main_requests(stage: &Stage) -> usize {
    stage.model.requests(Request::is_main).len()
}

#[test]
fn a_session_waits_at_its_limit_through_a_restart_until_the_panel_or_the_config_raises_it() {
    let stage = Stage::installed(&config("session_usd = 5"));
    stage.model.on("do the work", work(9));
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("do the work").see("reached its limit of $5 · /limit raises it");
    panel.see("$5.00 of $5").see_line(&["shop", "‖ paused"]).see("[$] raise");
    assert_eq!(main_requests(&stage), 5);
    assert_eq!(stage.json(&["sessions"])[0]["needs"][0]["kind"], "limit");

    signal(claude.companion(), Signal::KILL);
    wait_for_holds(&stage, 2);
    assert_eq!(main_requests(&stage), 5);
    let notices = stage.log("notice");
    assert_eq!(notices.len(), 1, "{notices:?}");
    assert_eq!(notices[0]["payload"]["text"], "the session has passed 80% of its limit: $4.00 of $5");

    stage.configure(&config("session_usd = \"ten\""));
    claude.pty.see("takes a number of dollars");
    panel.see("$5.00 of $5").see("s to write").press("$").see("(now $5)").press("s").see("a number, or off");
    assert_eq!(main_requests(&stage), 5);
    panel.enter("6.50").see("$7.00 of $6.50");
    wait_for_holds(&stage, 3);
    assert_eq!(main_requests(&stage), 7);

    stage.configure(&config("session_usd = 20"));
    claude.pty.see("The work is done.");
    panel.see("$9.00 of $20").see_no("[$] raise");
    assert_eq!(stage.json(&["sessions"])[0]["needs"], json!([]));
}

#[test]
fn an_agent_waits_at_its_own_limit_while_a_cheaper_one_finishes() {
    let stage = Stage::installed(&config("agent_usd = 2"));
    stage.model.on("split the work", [agent("dear", "JOB dear"), agent("cheap", "JOB cheap"), say("Started.")]);
    stage.model.on("JOB dear", work(4));
    stage.model.on("JOB cheap", [shell("true"), shell("true"), shell("true"), say("Cheap is done.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work");
    panel.see("✓ cheap").see("‖ paused at a limit").see("agent \"dear\" has reached its limit of $2");
    let dear = || stage.model.requests(|request| request.agent_id.is_some() && request.has("JOB dear")).len();
    assert_eq!(dear(), 2);
    claude.pty.enter("/limit agent_usd off");
    panel.see("✓ dear");
    assert_eq!(dear(), 4);
}

#[test]
fn a_limit_that_is_set_later_counts_what_was_spent_and_esc_ends_its_hold() {
    let stage = Stage::installed(&config(""));
    stage.model.on("do the work", work(3));
    let mut claude = stage.claude();
    claude.pty.enter("do the work").see("The work is done.");
    let limit = json!({"id": "l", "action": "limit", "name": "session_usd", "value": 3});
    assert_eq!(write(&stage, limit)["status"], "accepted");
    claude.pty.enter("and more").see("reached its limit of $3 ·").press("\x1b").see_no("/limit raises it");
    stage.wait_for_turns(2);
    assert_eq!(main_requests(&stage), 3);
    assert_eq!(stage.json(&["sessions"])[0]["needs"], json!([]));
}

#[test]
fn with_no_person_present_it_stops_with_a_message_also_after_a_resume() {
    let stage = Stage::installed(&config("session_usd = 3"));
    stage.model.on("first part", work(2));
    stage.model.on("second part", work(9));
    assert!(stage.headless(&["first part", "--allowedTools", "Bash"]).contains("The work is done."));
    let output = stage.headless(&["second part", "--continue", "--allowedTools", "Bash"]);
    assert!(
        output.starts_with("Stopped before the work was done: the session has reached its limit of $3"),
        "{output}"
    );
    let result = stage.headless(&["third part", "--continue", "--output-format", "json"]);
    let result: serde_json::Value = serde_json::from_str(&result).unwrap();
    assert!(result["result"].as_str().unwrap().starts_with("Stopped before the work was done"), "{result}");
    assert_eq!(main_requests(&stage), 3);
}

#[test]
fn past_the_cap_a_new_agent_is_refused_until_one_has_ended() {
    let stage = Stage::installed(&config("agents = 2"));
    let gate = Gate::default();
    let three = agent("one", "JOB one").and(agent("two", "JOB two")).and(agent("three", "JOB three"));
    stage.model.on("split the work", [three, say("Started.")]);
    stage.model.on("try again", [agent("four", "JOB four"), say("Started again.")]);
    stage.model.on("JOB", [say("Counted.").after(&gate)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work").see("Started.");
    let told = stage.model.wait(|request| request.is_main() && request.has("Wait until one has finished"));
    assert_eq!(told.count("limit is 2 agents at once"), 1);
    panel.see("2 running");
    gate.open();
    stage.wait_for_log("agent", 4);
    assert_eq!(stage.model.requests(|request| request.agent_id.is_some()).len(), 2);
    claude.pty.enter("try again");
    stage.model.wait(|request| request.agent_id.is_some() && request.has("JOB four"));
}
