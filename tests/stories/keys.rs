use std::time::Duration;

use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, agent, say, shell};
use crate::support::pty::Pty;
use crate::support::stage::Stage;

const NOTICE: &str = "your typing went to the panel";

/// Types a line at one key every `gap` milliseconds, sees it turned away, and clears the notice.
fn mistype(panel: &mut Pty, line: &str, gap: u64) {
    panel.pause();
    for character in line.chars() {
        panel.press_at_once(&character.to_string());
        std::thread::sleep(Duration::from_millis(gap));
    }
    panel.see(NOTICE).press("\x1b").see_no(NOTICE);
}

#[test]
fn running_text_stops_and_switches_nothing_and_a_message_in_one_burst_is_confirmed() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("go on a trip", [agent("wander", "JOB wander"), shell("true").after(&gate)]);
    stage.model.on("JOB wander", [shell("true").after(&gate), say("Back.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("go on a trip");
    let wanderer = stage.model.wait(|request| request.agent_id.is_some()).agent_id;
    panel.see("1 running").press("2").see("to: wander");
    let lines = [("yes\r", 250), ("quit, 2 more", 60), ("what is it\r", 0)];
    for (line, gap) in lines {
        mistype(&mut panel, line, gap);
    }
    for line in ["x\r", "see the tests\r"] {
        panel.press(line).see("Did you mean").press("\x1b").see_no("Did you mean");
    }

    panel.press("2sturn back\r").see("Did you mean to enter this here?").press("y").see("· accepted");
    gate.open();
    assert_eq!(stage.model.wait(|request| request.has("turn back")).agent_id, wanderer);
    panel.see("✓ read");
    let writes = stage.log("steer");
    assert!(!writes.is_empty() && writes.iter().all(|write| write["payload"]["action"] == "send"), "{writes:?}");
}

#[test]
fn running_text_takes_no_next_step_and_a_long_step_is_read_to_its_end_first() {
    let stage = Stage::installed(QUIET);
    let step = format!("Run the client tests, {}and then report", "and look at each failure, ".repeat(7));
    let verdict = json!({"goal": "Retry", "solved": "partly", "gaps": ["429 is not retried"], "next": [step, "Rest"]});
    stage.model.on("audit the turn", [say(&verdict.to_string())]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("just chat");
    stage.wait_for_turns(1);
    claude.pty.enter("/supervisor now");
    panel.see("[n] Run the client tests").see_armed("[n]");
    let writes_before = stage.log("steer").len();
    for (line, gap) in [("no\r", 250), ("make it so\r", 100), ("done", 60), ("next\r", 0)] {
        mistype(&mut panel, line, gap);
    }
    panel.see("[n] Run the client tests");
    assert_eq!(stage.log("steer").len(), writes_before);

    panel.resize(40, 12).see("[v] more").press("n").see("Send this next step?").see("below");
    panel.press("y").see("scroll to its end first");
    panel.press("\x1b[F").see_no("below").see("report").press("y");
    stage.model.wait(|request| request.is_main() && request.has(&step));
}
