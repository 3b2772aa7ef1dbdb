//! Catching up, moving in an opened turn, and finding one's way.

use crossterm::event::Event;
use serde_json::json;

use super::testing::Rig;
use crate::panel::state::effect::Effect;
use crate::panel::state::effect::Msg;
use crate::sys::clock::{MINUTE, SECOND};

#[track_caller]
fn shows(rig: &mut Rig, words: &str) {
    let screen = rig.screen();
    assert!(screen.contains(words), "{words}:\n{screen}");
}

fn selected_line(rig: &mut Rig) -> String {
    rig.screen().lines().find(|line| line.contains('▌')).unwrap_or_default().to_owned()
}

#[test]
fn what_came_while_away_is_marked_summed_up_and_one_key_away_also_in_a_new_panel() {
    let mut rig = Rig::new(60, 40);
    assert!(!rig.screen().contains("new since"));
    let write = json!({"file_path": "/src/api-server/a.rs", "content": "one\ntwo\n"});
    rig.append(|main| {
        main.answer("low", "Found it.")
            .prompt("later")
            .call("low", "w", "Write", write)
            .result("w", "ok", false)
            .answer("low", "Done.")
    });
    shows(&mut rig, "New  2 turns · 1 file · $");
    rig.app = Rig::empty(60, 40).app;
    rig.append(|main| main);
    shows(&mut rig, "─ new since 14:03 ─");
    rig.press("u");
    assert!(selected_line(&mut rig).contains("why does the auth"));
    shows(&mut rig, "new since");
    rig.wait(MINUTE);
    assert!(!rig.screen().contains("new since"));
}

#[test]
fn a_report_from_the_background_folds_into_the_turn_that_started_the_work() {
    let mut rig = Rig::new(80, 60);
    let report = "<task-notification><task-id>a1</task-id><tool-use-id>a1</tool-use-id><status>completed</status><summary>outlined</summary></task-notification>";
    rig.append(|main| {
        main.answer("low", "Started.")
            .prompt("something else")
            .answer("low", "Unrelated.")
            .prompt(report)
            .answer("low", "The outline is in.")
    });
    rig.append(|main| main.prompt("continue").answer("low", "All is well.").prompt(&report.replace("a1", "unknown")));
    rig.append(|main| main.answer("low", "## Merged\n\nSee https://github.com/o/r/pull/212."));
    for row in ["4 why does the auth", "The outline is in.", "5 something else", "6 continue → Merged · See PR #212."]
    {
        shows(&mut rig, row);
    }
    assert!(!rig.screen().contains("outlined"));
    rig.press("k k l");
    shows(&mut rig, "Report: outlined");
    assert!(!rig.screen().contains("Unrelated."));
}

#[test]
fn the_current_task_stands_under_the_header() {
    let mut rig = Rig::new(60, 40);
    let todos = json!([{"content": "Read", "status": "completed"}, {"content": "Mend", "status": "in_progress"}, {"content": "Test", "status": "pending"}]);
    rig.append(|main| main.call("low", "l", "TodoWrite", json!({"todos": todos})).result("l", "ok", false));
    shows(&mut rig, "Tasks 1/3  ▸ Mend");
}

#[test]
fn in_an_opened_turn_each_call_opens_alone_and_errors_edits_and_words_are_found() {
    let mut rig = Rig::new(60, 24);
    let output: String = (0..3_000).map(|number| format!("line {number}\n")).collect();
    let edit = json!({"file_path": "/src/api-server/b.rs", "old_string": "a", "new_string": "b"});
    rig.append(|mut main| {
        main = main.prompt("many calls");
        for number in 0..20 {
            let id = format!("c{number}");
            main = main.call("low", &id, "Bash", json!({"command": format!("step {number}")})).result(
                &id,
                &output,
                number == 12,
            );
        }
        main.call("low", "e", "Edit", edit).result("e", "ok", false).answer("low", "Done.")
    });
    let mut press = |keys: &str| {
        rig.press(keys);
        rig.wait(SECOND);
        (selected_line(&mut rig), rig.screen())
    };
    let (_, screen) = press("enter");
    assert!(screen.contains("line 2999") && !screen.contains("line 0"), "a command shows its end:\n{screen}");
    assert!(press("j").0.contains("step 0"));
    assert!(press("enter").1.contains("│ line 0"));
    assert!(press("!").0.contains("✗ Bash step 12"));
    assert!(!press("").1.contains("│ line 0"), "the others stay short");
    assert!(press("+").0.contains("Edit b.rs"));
    let (line, screen) = press("/ p space 7 enter");
    assert!(line.contains("step 7") && screen.contains("Turn 5"), "{screen}");
}

#[test]
fn the_palette_finds_an_action_by_its_start_and_says_why_it_is_off() {
    let mut rig = Rig::new(60, 40);
    rig.press(": e f f");
    assert!(selected_line(&mut rig).contains("effort"));
    rig.press("enter");
    shows(&mut rig, "Pin the effort of");
    rig.press("esc");
    rig.app.shared.read_only = true;
    assert!(!rig.screen().contains("s send"));
    rig.press(": s e n d");
    shows(&mut rig, "off: read-only");
    rig.press("x y z");
    shows(&mut rig, "no match");
}

#[test]
fn help_is_one_screen_and_q_leaves_a_view_before_it_quits() {
    let mut rig = Rig::new(60, 24);
    rig.press("?");
    for line in ["In Turns", "Write to the selected agent", "Every other action", "and then quit"] {
        shows(&mut rig, line);
    }
    assert_eq!(rig.press("q z l q q S q l h"), []);
    shows(&mut rig, "2 Agents");
    assert_eq!(rig.press("q"), [Effect::Quit]);
    assert_eq!(rig.press("l ctrl-c"), [Effect::Quit]);
}

#[test]
fn the_overview_leads_with_what_was_shipped_and_the_recap() {
    let mut rig = Rig::new(60, 40);
    let ship = json!({"command": "git commit -m Fix && gh pr create --fill"});
    let output = "[fix-auth 1a2b3c4] Fix\nhttps://github.com/o/r/pull/212";
    rig.append(|main| main.call("low", "g", "Bash", ship).result("g", output, false).answer("low", "It is up."));
    shows(&mut rig, "1 commit · PR #212");
    shows(&mut rig, "│ It is up.");
    let recap =
        json!({"type": "system", "subtype": "away_summary", "content": "Next: merge. (disable recaps in /config)"});
    rig.append(|main| main.record(recap));
    assert!(rig.screen().lines().any(|line| line.trim() == "│ Next: merge."), "{}", rig.screen());
    rig.append(|main| main.prompt("merge it").answer("low", "Merged."));
    shows(&mut rig, "│ Merged.");
}

#[test]
fn a_paste_over_the_limit_is_refused_at_once() {
    let mut rig = Rig::new(60, 40);
    rig.press("s a");
    rig.send(Msg::Input(vec![Event::Paste("x".repeat(1 << 20))]));
    shows(&mut rig, "not pasted");
    assert_eq!(rig.app.send_box.composer.text(), "a");
}

#[test]
fn a_turn_that_ends_between_two_keys_is_not_new_and_opens_at_its_top() {
    let mut rig = Rig::new(60, 20);
    rig.press("1");
    rig.append(|main| main.answer("low", &"A line.\n\n".repeat(50)));
    rig.press("1");
    assert!(!rig.screen().contains("New "), "{}", rig.screen());
    rig.press("enter");
    shows(&mut rig, "❯ why does the auth");
}
