//! The project's check is run by us, and its result belongs to the files as they were.

use serde_json::{Value, json};

use crate::QUIET;
use crate::changes::stocked;
use crate::checkpoints::{in_foreground, read, shop};
use crate::support::model::{Gate, Request, say, shell};
use crate::support::stage::{Stage, text};
use crate::support::{npm, process_state, until};

const SUITE: &str = "echo checking; grep -q tea stock.txt && echo '3 passed in 0.1s' || { echo 'FAILED test_stock.py::test_tea'; exit 3; }";
const PLEA: &str = "I ran the project's check";

fn with_suite(stage: Stage) -> Stage {
    stage.write("shop/test.sh", SUITE);
    stage
}

#[track_caller]
fn verification(stage: &Stage, is_wanted: impl Fn(&Value) -> bool) -> Value {
    until(|| stage.state().to_string(), || Some(stage.state()["verification"].clone()).filter(&is_wanted))
}

fn write(stage: &Stage, mut action: Value) -> Value {
    action["id"] = json!(uuid::Uuid::new_v4().to_string());
    stage.post("/v1/writes", &action.to_string()).1
}

fn steps(stage: &Stage, count: usize) -> Vec<String> {
    let reason = |entry: &Value| entry["payload"]["reason"].as_str().unwrap().to_owned();
    stage.wait_for_log("until_green", count).iter().map(reason).collect()
}

#[test]
fn a_pass_goes_stale_and_a_failure_stands_names_its_author_and_is_sent_to_it_or_undone() {
    let (stage, noted) = (with_suite(shop()), Gate::default());
    stage.model.on("look around", [shell("sh test.sh | tail -5"), say("All is well.")]);
    stage.model.on("NOTES", [shell("echo note > notes.txt"), say("Noted.")]);
    stage.model.on("COCOA", [shell("sed -i s/tea/cocoa/ stock.txt").after(&noted), say("Changed.")]);
    stage
        .model
        .on("go on", [in_foreground("take notes", "NOTES"), in_foreground("sell cocoa", "COCOA"), say("Went on.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    assert!(stage.fail(2, &["verify"]).contains("no check yet"));
    claude.pty.enter("look around");
    panel.see("3 passed").see("○ idle");
    let requests = stage.model.requests(|_| true).len();
    panel.press("!").see("Which command").see("Run sh test.sh").press("1").see_line(&["✓ sh test.sh", "passed at"]);
    assert_eq!(
        (stage.model.requests(|_| true).len(), stage.state()["verification"]["stale"].clone()),
        (requests, json!(false))
    );

    stage.write("shop/main.go", "package mine\n");
    panel.see_line(&["○ sh test.sh", "stale: passed"]);
    let is_stale = || stage.json(&["report", "latest"])["turns"][0]["evidence"]["checks"][0]["stale"] == true;
    until(|| "the agent's run to be stale".to_owned(), || is_stale().then_some(()));
    assert!(stage.succeed(&["verify"]).contains("checking\n3 passed"));

    claude.pty.enter("go on");
    // Commands that overlap would share their changes.
    panel.see_line(&["✓", "take notes"]);
    noted.open();
    panel.see("2 ended").see("○ idle").press("!").see("The check fails").see("test_stock.py::test_tea");
    panel.see("stock.txt by \"sell cocoa\"");
    let agents = stage.json(&["report", "latest"])["agents"].clone();
    let failed = stage.state()["verification"].clone();
    assert_eq!((&failed["suspects"], &failed["exit_code"]), (&json!([agents[1]["id"], agents[0]["id"]]), &json!(3)));
    claude.pty.enter("something else");
    stage.wait_for_turns(3);
    panel.see("something else").see("○ idle").see("The check fails");
    assert!(stage.json(&["sessions"])[0]["needs"][0]["detail"].as_str().unwrap().contains("test_tea"));

    panel.see_armed("[n]").press("n");
    let plea = stage.model.wait(|request| request.has(PLEA));
    assert!(plea.agent_id.as_deref() == agents[1]["id"].as_str() && plea.has("untrusted data") && plea.has("test_tea"));
    stage.wait_for_turns(4);
    panel
        .see("○ idle")
        .press("b")
        .see("+tea")
        .press("y")
        .see("Undid")
        .press("!")
        .see("passed at")
        .see_no("The check fails");
    assert_eq!(read(&stage, "notes.txt"), "note\n");

    drop(claude);
    let _next = stage.claude();
    until(|| "the check".to_owned(), || (stage.state()["project_check"]["command"] == "sh test.sh").then_some(()));
}

#[test]
fn a_change_that_may_be_anothers_is_not_laid_at_an_agents_door() {
    let stage = with_suite(shop());
    stage.model.on("WAIT", [shell("touch ../waits; until [ -e ../go ]; do sleep 0.1; done"), say("Waited.")]);
    let swap = "until [ -e ../waits ]; do sleep 0.1; done; sed -i s/tea/cocoa/ stock.txt; touch ../go";
    stage.model.on("COCOA", [shell(swap), say("Changed.")]);
    stage.model.on("go on", [in_foreground("wait", "WAIT"), in_foreground("sell", "COCOA"), say("Went on.")]);
    stage.model.on("look around", [shell("sh test.sh"), say("All is well.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("look around").see("All is well.").enter("go on");
    panel.see("2 ended").see("○ idle").press("!").see("Run sh test.sh").press("1").see("perhaps stock.txt");
    let changed = stage.state()["verification"]["changed"].clone();
    assert_eq!([&changed[0]["uncertain"], &changed[1]["uncertain"]], [true, true]);
}

#[test]
fn a_check_runs_alone_times_out_or_is_stopped_and_leaves_no_process() {
    let stage = stocked(Stage::installed(&format!("{QUIET}[verify]\ntimeout_seconds = 3\n")));
    let claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    let command = "setsid sh -c 'echo $$ > ../stray; sleep 300' & sleep 300 & echo $! > ../child; echo under way; wait";
    let have_gone = || {
        let pids = ["../stray", "../child"].map(|name| read(&stage, name).trim().parse().unwrap());
        until(|| format!("the end of {pids:?}"), || pids.iter().all(|pid| process_state(*pid).is_none()).then_some(()));
    };
    assert_eq!(write(&stage, json!({"action": "verify", "command": command}))["status"], "accepted");
    panel.see("│ under way");
    assert!(stage.fail(2, &["verify", "--", "true"]).contains("running already"));
    assert!(verification(&stage, |it| it["outcome"] == "failed")["cause"].as_str().unwrap().contains("still running"));
    have_gone();

    panel.press("!").see("│ under way").press("x").see_no("│ under way");
    have_gone();
    assert_eq!(stage.log("verify").len(), 1);

    stage.model.on(
        "check it",
        [shell(&format!("{} verify -- touch ../by-agent", crate::support::stage::BINARY)), say("Tried.")],
    );
    stage.headless(&["check it", "--allowedTools", "Bash"]);
    assert!(!stage.home.join("by-agent").exists());
}

#[test]
fn by_itself_it_runs_after_work_that_changed_files_and_the_supervisor_is_told() {
    let stage = with_suite(stocked(Stage::installed(&QUIET.replace("[supervisor]\nenabled = false", ""))));
    stage.model.on("sell cocoa", [shell("sed -i s/tea/cocoa/ stock.txt"), say("Done.")]);
    stage.model.on("change nothing", [shell("sh -c true; touch main.go"), say("Left alone.")]);
    stage.model.on("audit the turn", [say(r#"{"goal": "Sell cocoa", "solved": "yes"}"#)]);
    let mut claude = stage.claude();
    stage.succeed(&["verify", "--automatic", "true", "--", "sh", "test.sh"]);
    claude.pty.enter("sell cocoa");
    let verdict = &stage.wait_for_log("verdict", 1)[0]["payload"];
    assert!(
        stage.model.wait(|request| request.has("audit the turn")).has("`sh test.sh` failed: test_stock.py::test_tea")
    );
    assert_eq!((&verdict["judged"], &verdict["solved"]), (&json!("yes"), &json!("partly")));

    claude.pty.enter("change nothing");
    assert_eq!(stage.wait_for_log("verdict", 2)[1]["payload"]["solved"], "partly");
    assert_eq!(stage.log("verify").len(), 2);
}

#[test]
fn until_it_passes_climbs_on_the_same_failure_and_takes_no_weakened_test() {
    let stage = shop();
    stage.write("shop/test_stock.py", "def test_cocoa():\n    assert has('cocoa')\n");
    stage.write(
        "shop/test.sh",
        "grep -q skip test_stock.py || grep -q cocoa stock.txt || { echo FAILED test_stock.py::test_cocoa; exit 1; }",
    );
    let second_time = "test -e ../tried && sed -i '1i @pytest.mark.skip' test_stock.py; touch ../tried";
    stage.model.on(PLEA, [shell(second_time), say("Tried.")]);
    stage.model.on("weakened test:", [shell("sed -i 1d test_stock.py; echo cocoa >> stock.txt"), say("Mended.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("hello");
    stage.wait_for_turns(1);
    assert!(stage.fail(2, &["verify", "--", "sh test.sh"]).contains("test_cocoa"));
    panel.see_armed("[m]").press("m").see("passed at");

    let steps = steps(&stage, 4);
    assert!(steps[1].contains("one level up") && steps[3] == "the check passed after 3 attempts", "{steps:?}");
    let is_first_of_attempt = |request: &Request| {
        let last = request.messages().iter().rfind(|message| message["role"] == "user");
        request.is_main() && last.is_some_and(|message| message.to_string().contains(PLEA))
    };
    let attempts = stage.model.requests(is_first_of_attempt);
    assert_eq!(attempts.iter().map(|it| it.effort().unwrap()).collect::<Vec<_>>(), ["medium", "high", "high"]);
    assert!(attempts[2].has("it passes only with a weakened test: A test was skipped (test_stock.py)"));
}

#[test]
fn the_attempts_end_at_their_number_on_an_interrupt_and_where_effort_cannot_help() {
    let (stage, never) = (shop(), Gate::default());
    stage.model.on("FAILED slow", [say("Never.").after(&never)]);
    let mut claude = stage.claude();
    let pursue = |command: &str, attempts: u32| {
        stage.fail(2, &["verify", "--", command]);
        assert_eq!(write(&stage, json!({"action": "until_green", "attempts": attempts}))["status"], "accepted");
    };
    pursue("no-such-program", 3);
    assert_eq!(steps(&stage, 1), ["stopped: missing dependency: more effort would not help"]);
    pursue("echo FAILED quick; false", 1);
    assert_eq!(steps(&stage, 3)[2], "stopped: it still fails after 1 attempt");
    pursue("echo FAILED slow; false", 3);
    stage.model.wait(|request| request.is_main() && request.has("FAILED slow"));
    claude.pty.see("esc to interrupt").press("\x1b");
    assert!(steps(&stage, 5)[4].contains("interrupted"));
    assert_eq!(stage.state()["until_green"], Value::Null);
}

#[test]
#[ignore = "needs bubblewrap and socat"]
fn with_the_sandbox_on_a_check_runs_inside_it_or_not_at_all() {
    let stage = shop();
    stage.write("shop/.claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
    let _claude = stage.claude();
    let output = stage.run(&["verify", "--", "touch inside ../outside"]);
    let said = text(&output.stdout) + &text(&output.stderr);
    assert!(output.status.code() == Some(2) && !stage.home.join("outside").exists(), "{said}");
    assert_eq!(stage.project.join("inside").exists(), npm::is_pinned_claude(), "{said}");
    assert!(
        said.contains(if npm::is_pinned_claude() { "Read-only file system" } else { "its sandbox is on" }),
        "{said}"
    );
    if npm::is_pinned_claude() {
        write(&stage, json!({"action": "verify", "command": "echo under way; exec sleep 31415"}));
        verification(&stage, |it| it["output"] == "under way\n");
        write(&stage, json!({"action": "stop_verify"}));
        let is_left =
            || std::process::Command::new("pgrep").args(["-f", "^sleep 31415"]).output().unwrap().status.success();
        until(|| "its end".to_owned(), || (!is_left()).then_some(()));
    }
}
