//! A session that is left running: a subscriber's quota, loops, and being called back.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::QUIET;
use crate::limits::main_requests;
use crate::pausing::wait_for_holds;
use crate::support::model::{Gate, Step, agent, call, say, shell};
use crate::support::stage::Stage;
use crate::support::until;

fn subscriber(config: &str) -> Stage {
    let mut stage = Stage::installed(config);
    stage.extra_env.push(("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token".to_owned()));
    stage
}

fn steps(count: usize, last: &str) -> Vec<Step> {
    (1..count).map(|number| shell(&format!("echo {number}"))).chain([say(last)]).collect()
}

#[test]
fn an_agent_sends_nothing_between_the_limit_and_the_reset_and_then_goes_on() {
    const WINDOW: u64 = 25;
    let mut stage = subscriber(&format!("{QUIET}[limits]\nfive_hour_percent = 80\n"));
    stage.extra_env.push(("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS", "10000".to_owned()));
    let gate = Gate::default();
    let mut job = steps(6, "The pears are counted.");
    job[0] = job[0].clone().after(&gate);
    stage.model.on("split the work", [agent("pears", "JOB pears"), say("Started.")]);
    stage.model.on("JOB pears", job);
    stage.model.meter(40, 0, 3_600);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work").see("Started.");
    panel.see_line(&["5-hour 40% used", "resets"]).see("weekly 12% used");
    // Claude Code asks for a few words on an agent's progress by itself, and no hook hears of that.
    let of_agent = || stage.model.requests(|request| request.agent_id.is_some() && !request.has("<recent_steps>"));
    stage.model.wait(|request| request.agent_id.is_some());

    let resets = Instant::now() + Duration::from_secs(WINDOW - 1);
    stage.model.meter(70, 5, WINDOW);
    gate.open();
    panel.see("‖ paused at a limit").see("5-hour 80% used").see("[$] go past").see("~");
    assert_eq!(stage.json(&["sessions"])[0]["needs"][0]["kind"], "limit");
    assert_eq!(of_agent().len(), 3);

    std::thread::sleep(resets.saturating_duration_since(Instant::now()));
    panel.see("✓ pears").see_no("go past");
    let requests = of_agent();
    assert_eq!(requests.len(), 6);
    assert!(requests[3].time > resets && requests.iter().all(|request| request.agent_id == requests[0].agent_id));
}

#[test]
fn two_sessions_stop_at_one_limit_and_the_one_that_is_let_past_goes_on_alone() {
    let stage = subscriber(QUIET);
    stage.model.on("first job", steps(5, "The first is done."));
    stage.model.on("second job", steps(2, "The second is done."));
    stage.model.meter(60, 10, 3_600);
    let (mut first, mut second) = (stage.claude(), stage.claude());
    let mut panel = stage.panel_for(&second);
    first.pty.enter("/limit five_hour_percent 80%").see("is now 80%, for all sessions");
    panel.see("s to write").press("$").see("The 5-hour limit (now 80%)").press("\x1b");
    first.pty.enter("first job").see("the 5-hour limit of 80% is reached");
    panel.see("5-hour 80% used");
    second.pty.enter("second job").see("Go past your limit in this session?");
    wait_for_holds(&stage, 2);
    assert_eq!(main_requests(&stage), 2);

    panel.see("[$] go past").press("$").see("Let this session go past").press("g");
    second.pty.see("The second is done.");
    let of_first = || stage.model.requests(|request| request.session_id == first.id && request.is_main()).len();
    assert_eq!(of_first(), 2);
    first.pty.enter("/limit pass").see("The first is done.");
}

#[test]
fn near_the_limit_the_mods_call_no_model() {
    let stage = subscriber("[limits]\nfive_hour_percent = 80\n");
    stage.model.on("do the work", steps(3, "The work is done."));
    stage.model.meter(76, 0, 3_600);
    let mut claude = stage.claude();
    claude.pty.enter("do the work").see("The work is done.").see("the mods call no model");
    stage.wait_for_log("skip", 1);
    let spent = stage.state()["spent_usd"].clone();
    claude.pty.enter("and more");
    stage.wait_for_turns(2);
    assert_eq!(stage.state()["spent_usd"], spent);
    assert_eq!(stage.log("verdict"), [] as [Value; 0]);
}

#[test]
fn on_an_api_key_a_limit_in_percent_says_that_it_cannot_apply() {
    let stage = Stage::installed(&format!("{QUIET}[limits]\nseven_day_percent = 1\n"));
    stage.model.on("do the work", steps(2, "The work is done."));
    stage.claude().pty.enter("do the work").see("The work is done.").see("cannot apply");
}

#[test]
fn a_loop_is_a_need_that_a_message_can_end_and_polling_is_none() {
    let stage = Stage::installed(QUIET);
    let gate = Gate::default();
    let round = |step: Step| [vec![step; 6], vec![shell("true").after(&gate), say("Over.")]].concat();
    stage
        .model
        .on("split the work", [agent("stuck", "JOB stuck").and(agent("patient", "JOB patient")), say("Started.")]);
    stage.model.on("JOB stuck", round(shell("ls")));
    stage.model.on("JOB patient", round(shell("sleep 0.1; ls")));
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work");
    until(|| "both rounds".to_owned(), || (stage.model.requests(|it| it.agent_id.is_some()).len() == 14).then_some(()));
    panel.see("◆ Loop stuck got the same result 6 times");
    let needs = &stage.json(&["sessions"])[0]["needs"];
    assert_eq!((needs.as_array().unwrap().len(), &needs[0]["kind"]), (1, &json!("loop")));
    panel.press("p").see("It is in a loop").press("s").see("to: stuck").pause().enter("look elsewhere").see("accepted");
    gate.open();
    stage.model.wait(|request| request.has("JOB stuck") && request.agent_id.is_some() && request.has("look elsewhere"));
    panel.see_no("◆ Loop");
}

#[test]
fn with_no_panel_the_persons_program_hears_of_each_need_once_and_of_long_work() {
    let config = |file: &str| format!("{QUIET}[notify]\ncommand = ['tee', '-a', '{file}']\nlong_seconds = 1\n");
    let stage = Stage::installed(&config("calls"));
    let text = "Which `$(touch owned)`?";
    let options = json!([{"label": "a", "description": "a"}, {"label": "b", "description": "b"}]);
    let questions = json!([{"question": text, "header": "Pick", "multiSelect": false, "options": options}]);
    stage
        .model
        .on("ask me", [call("AskUserQuestion", json!({"questions": questions})), shell("sleep 1"), say("Thanks.")]);
    let calls = |count: usize| {
        let read = || std::fs::read_to_string(stage.home.join("calls")).unwrap_or_default();
        let parse = || read().lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
        until(read, || Some(parse()).filter(|calls| calls.len() >= count))
    };
    let mut claude = stage.claude();
    stage.configure(&config("elsewhere"));
    claude.pty.see("takes effect when the next").enter("ask me").see("Pick");
    let asked = &calls(1)[0];
    assert_eq!([&asked["kind"], &asked["detail"], &asked["session_id"]], ["question", text, &claude.id]);
    claude.pty.press_until("\r", "the answer", |pty| !pty.screen().contains("Type something")).see("Thanks.");
    let all = calls(2);
    assert_eq!((all.len(), &all[1]["kind"], &all[1]["detail"]), (2, &json!("done"), &json!("Thanks.")));
    assert!(!stage.home.join("owned").exists() && !stage.home.join("elsewhere").exists());
}

#[test]
fn a_program_that_hangs_is_stopped_and_named_and_an_open_menu_is_no_need() {
    let stage = Stage::installed(&format!("{QUIET}[notify]\ncommand = ['sleep', '600']\nlong_seconds = 0\n"));
    let mut claude = stage.claude();
    claude.pty.enter("hello").see("stopped after 10 s");
    assert_eq!(crate::support::children(claude.companion(), "sleep"), [0; 0]);
    claude.pty.enter("/model").see("Select model");
    let entry = stage.home.join(format!(".claude/sessions/{}.json", stage.json(&["sessions"])[0]["pid"]));
    let read = || std::fs::read_to_string(&entry).unwrap_or_default();
    until(read, || read().contains("waitingFor").then_some(()));
    assert_eq!(stage.json(&["sessions"])[0]["needs"], json!([]));
}
