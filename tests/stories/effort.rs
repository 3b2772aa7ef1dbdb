//! Ratings that know the turn before, and the person's marks on them.

use serde_json::json;

use crate::support::judge::Judge;
use crate::support::model::say;
use crate::support::pty::Pty;

const EFFORT_ALONE: &str = "[resume]\nenabled = false\n[supervisor]\nenabled = false\n";
const OFFER: &str = "Two ways: 1. Rename the flag. 2. Track down the deadlock. Which one?";

#[test]
fn a_bare_2_is_rated_together_with_the_reply_that_offered_it() {
    let judge = Judge::with_labels(|state| if state.contains("deadlock") { "xhigh" } else { "low" }.to_owned());
    let stage = judge.stage(EFFORT_ALONE);
    stage.model.on("what next", [say(OFFER)]);
    let mut claude = stage.claude();
    claude.pty.enter("what next").see("Which one?");
    stage.wait_for_turns(1);
    claude.pty.enter("2");
    let request = stage.model.wait(|request| request.is_main() && request.effort() == Some("xhigh"));
    assert!(request.has("Which one?"));

    let heard = judge.heard.lock().unwrap();
    let states: Vec<&str> = heard.iter().map(|(_, body)| body["state"].as_str().unwrap()).collect();
    let second =
        format!("2\n\n(The last turn ran at low effort.)\n\n<end-of-last-reply>\n{OFFER}\n</end-of-last-reply>");
    assert_eq!(states, ["what next", &second]);
}

#[test]
fn a_resumed_session_still_knows_the_offer() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    stage.model.on("what next", [say(OFFER)]);
    stage.headless(&["what next"]);
    let session_id = stage.model.wait(|request| request.is_main()).session_id.clone();
    let mut claude = stage.claude_with(&["--resume", &session_id]);
    claude.pty.see("Which one?").enter("do both");
    stage.model.wait(|request| request.is_main() && request.has("do both"));
    let state = judge.heard.lock().unwrap()[0].1["state"].to_string();
    assert!(state.contains("do both") && state.contains(OFFER), "{state}");
    stage.model.excuse_a_new_tool("AskUserQuestion");
}

#[test]
fn too_low_is_logged_and_runs_the_whole_prompt_again_one_level_up() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    let prompt = format!("rate:low {}THE END", "and so on ".repeat(30));
    claude.pty.enter(&prompt);
    stage.wait_for_turns(1);
    panel.see("All done.").see("idle").command("too high").see("You marked turn 1: low effort was too high");
    panel.command("too low").see("Run it again one level up?").see("marked: low effort was too low").press("y");
    stage.model.wait(|request| request.is_main() && request.effort() == Some("medium"));
    stage.wait_for_turns(2);
    let turns = stage.json(&["search", "THE END"]);
    assert_eq!(turns.as_array().unwrap().len(), 2, "{turns}");

    let row = &stage.json(&["stats"])["by_effort"][0];
    assert_eq!(json!([row["effort"], row["too_low"], row["too_high"]]), json!(["low", 1, 0]));
    assert!(stage.succeed(&["stats"]).contains("Marked at low: 1 too low, 0 too high"));
    panel.command("stats").see("Marked at low: 1 too low, 0 too high");
}

#[test]
fn a_level_that_the_person_types_or_picks_beats_a_rating_until_they_hand_it_back() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    assert!(stage.succeed(&["install"]).contains("Ratings go above and below it, from low to xhigh; `floor`"));
    let mut claude = stage.claude();
    let mut turns = 0;
    let mut next_effort = |pty: &mut Pty| {
        turns += 1;
        let prompt = format!("rate:high job {turns}");
        pty.enter(&prompt);
        stage.wait_for_turns(turns);
        stage.model.wait(|request| request.is_main() && request.has(&prompt)).effort().unwrap().to_owned()
    };
    let pty = &mut claude.pty;
    assert_eq!(next_effort(pty), "high");
    pty.see("your default effort is medium. Ratings go above and below it");
    assert_eq!(next_effort(pty.enter("/effort max").see("Set effort level to max")), "max");
    assert_eq!(next_effort(pty.enter("/clear").see_no("job 2")), "max");
    assert_eq!(next_effort(pty.enter("/effort auto").see("set to auto")), "high");
    pty.enter("/effort").see("to adjust").pause().press("\x1b").see("Cancelled");
    assert_eq!(next_effort(pty), "high");
    pty.enter("/effort").see("to adjust").pause().press("\x1b[D").pause().press("\r").see("Set effort level to low");
    assert_eq!(next_effort(pty), "low");
    assert!(!pty.screen().contains("Ratings go above"));
}

#[test]
fn a_prompt_that_cannot_be_run_again_leaves_no_pin() {
    let judge = Judge::start();
    let stage = judge.stage(EFFORT_ALONE);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("/src/main.rs is slow rate:low");
    stage.wait_for_turns(1);
    panel.see("All done.").see("idle").command("too low").see("Run it again one level up?").press("y");
    panel.see("✗ a prompt from outside cannot begin with /");
    assert_eq!(stage.state()["pins"]["next"], json!(null));
}
