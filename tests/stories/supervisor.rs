use serde_json::json;

use crate::support::judge::Judge;
use crate::support::model::{Step, call, say};
use crate::support::npm;

const FORK: &str = "audit the turn";

fn write(name: &str) -> Step {
    call("Write", json!({"file_path": name, "content": "x"}))
}

fn unsolved() -> Step {
    say(&json!({"goal": "Retry the refresh", "solved": "partly", "gaps": ["429 is not retried"], "next": ["Run the client tests", "Honour Retry-After"]}).to_string())
}

#[test]
fn an_announced_action_gets_exactly_one_resume_at_its_turns_level() {
    let judge = Judge::start();
    let stage = judge.stage("");
    stage.model.on("fix it", [write("a.txt"), say("I will run the tests.")]);
    stage.model.on("You announced", [say("I will really run them.")]);
    stage.model.on(FORK, [say(r#"{"goal": "Fix it", "solved": "yes"}"#)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("fix it rate:high");
    panel.see("✓ Solved Fix it").see("Told to go on");
    assert_eq!(stage.model.wait(|request| request.has("You announced")).effort(), Some("high"));
    let forks = stage.model.requests(|request| request.has(FORK));
    assert!(forks.len() == 1 && forks[0].has("I will really run them."));
    claude.pty.enter("and then");
    assert_eq!(stage.model.wait(|request| request.is_main() && request.has("and then")).count("You announced"), 1);
}

#[test]
fn a_working_turn_gets_one_verdict_a_chat_turn_none_and_n_makes_the_next_request() {
    let judge = Judge::start();
    let stage = judge.stage("");
    stage.model.on("add retry", [write("a.txt"), say("Retry is in.")]);
    stage.model.on(FORK, [unsolved()]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("hello there");
    panel.command("journal").see("skipped: the turn changed nothing").press("\x1b").see("1 Turns");
    claude.pty.enter("add retry rate:xhigh").see("429 is not retried");
    panel.see("◐ Partly solved · turn 2").see("[n] Run the client tests");
    let forks = stage.model.requests(|request| request.has(FORK));
    assert_eq!(forks.len(), 1);
    assert!(!npm::is_pinned_claude() || forks[0].effort() == Some("low"));

    panel.see_armed("[n]").press("n").see_no("[n]").see_line(&["add retry", "◐"]);
    claude.pty.see_no("429 is not retried");
    let next = stage.model.wait(|request| request.is_main() && request.has("Run the client tests"));
    assert_eq!(next.effort(), Some("xhigh"));
    assert!(!next.has(FORK) && !next.has("429 is not retried"));
    panel.see("3 Run the client tests").press("1kv").see("Next  Honour Retry-After");
}

#[test]
fn a_verdict_is_taken_edited_or_dismissed_in_either_place() {
    let stage = crate::support::stage::Stage::installed(crate::QUIET);
    stage.model.on(FORK, [unsolved()]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("just chat");
    stage.wait_for_turns(1);

    claude.pty.enter("/supervisor now").see("429 is not retried");
    panel.see("[d] Hide");
    panel
        .see_armed("[n]")
        .press("M")
        .see("starts a turn")
        .see_line(&["│ Honour Retry-After"])
        .press("\x03")
        .click("[d] Hide")
        .see_no("[n]");
    claude.pty.see_no("429 is not retried");

    claude.pty.enter("/supervisor now").see("429 is not retried");
    panel.see_armed("[n]");
    // Ctrl-X Tab gives the band the keyboard.
    for keys in ["\x18\t", "\t"] {
        let focused = claude.pty.text_where(vt100::Cell::inverse);
        claude.pty.press(keys);
        let has_moved = || {
            let now = claude.pty.text_where(vt100::Cell::inverse);
            (now != focused && !now.trim().is_empty()).then_some(())
        };
        crate::support::until(|| "the focus to move".to_owned(), has_moved);
    }
    claude.pty.press("\r");
    panel.see_no("[n]");
    assert!(stage.wait_for_log("steer", 2)[1]["payload"]["write_id"].as_str().unwrap().starts_with("band-"));
}

#[test]
fn the_budget_holds_and_a_check_by_hand_passes_it_only_after_a_yes() {
    let stage = crate::support::stage::Stage::installed(
        "[effort]\nenabled = false\n[resume]\nenabled = false\n[spending]\nbudget_usd = 0.15",
    );
    stage.model.on("work", [write("a.txt"), say("Worked.")]);
    // Six cents.
    stage.model.on(FORK, [say(r#"{"goal": "Work", "solved": "yes"}"#).taking(0, 0, 2_000)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    for (turn, (kind, count)) in [("verdict", 1), ("verdict", 2), ("skip", 1)].into_iter().enumerate() {
        claude.pty.enter(&format!("work {turn}"));
        stage.wait_for_log(kind, count);
    }
    let forks = || stage.model.requests(|request| request.has(FORK)).len();
    claude.pty.enter("/supervisor now").see("Not checked: it would cost about $0.06");
    assert_eq!(forks(), 2);

    panel.see("mods paused: $0.12 of $0.15").press("v").see("past their budget").press("y").see("$0.18 of $0.15");
    assert_eq!(forks(), 3);
    let cost = stage.json(&["sessions"])[0]["cost_usd"].as_f64().unwrap();
    assert!(panel.screen().lines().nth(1).unwrap().contains(&format!("${cost:.2}")));
}
