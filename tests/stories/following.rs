use std::io::Write;

use crate::QUIET;
use crate::support::pty::Pty;
use crate::support::stage::{BINARY, Stage};

pub fn prompt_line(text: &str) -> String {
    serde_json::json!({"type": "user", "cwd": "/src/shop", "message": {"content": text}}).to_string() + "\n"
}

#[test]
fn clear_and_resume_are_followed() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    panel.see("no prompt yet");
    claude.pty.enter("before the clear");
    panel.see_line(&["medium", "before the clear"]).see("○ idle");
    claude.pty.enter("/clear");
    panel.see_no("before the clear").see("s to write").press("s").enter("after the clear").see("✓ read");
    let request = stage.model.wait(|request| request.is_main() && request.has("after the clear"));
    assert!(request.session_id != claude.id && !request.has("before the clear"));

    stage.wait_for_turns(2);
    claude.pty.enter(&format!("/resume {}", claude.id));
    panel.see_line(&["medium", "before the clear"]).see("s to write").press("s").enter("back again").see("✓ read");
    let request = stage.model.wait(|request| request.is_main() && request.has("back again"));
    assert_eq!(request.session_id, claude.id);

    drop(claude);
    panel.see("■ ended").see_no("to: main").see_no("s send").press("s").see("this session is not running");
    let _resumed = stage.claude_with(&["--resume", &request.session_id]);
    panel.see("s to write").press("s").enter("after the resume").see_line(&["✓ read", "after the resume"]);
    assert!(stage.model.wait(|request| request.is_main() && request.has("after the resume")).has("before the clear"));
}

#[test]
fn a_branch_can_be_steered_at_once() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("on the trunk");
    stage.wait_for_turns(1);
    panel.see_line(&["medium", "on the trunk"]).see("○ idle");
    panel.command("journal").see("finished after");
    claude.pty.enter("/branch");
    panel.see_no("finished after").press("\x1b").see("s to write").press("s").enter("on the branch").see("✓ read");
    let request = stage.model.wait(|request| request.is_main() && request.has("on the branch"));
    assert!(request.session_id != claude.id && request.has("on the trunk"));
}

#[test]
fn log_entries_land_on_the_right_turn_among_identical_prompts() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    for turn in 1..=3 {
        if turn == 2 {
            panel.press("s").enter("the same words");
        } else {
            claude.pty.enter("the same words");
        }
        stage.wait_for_turns(turn);
    }
    panel.see(" 3 the same words").see("all at medium effort");
    let started: Vec<_> =
        stage.log("turn").into_iter().filter(|entry| entry["payload"]["event"] == "started").collect();
    let turns = stage.json(&["report", &claude.id])["turns"].clone();
    for (index, source) in ["typed", "panel", "typed"].into_iter().enumerate() {
        assert!(started[index]["prompt_id"].is_string());
        assert_eq!(
            (&started[index]["prompt_id"], started[index]["payload"]["source"].as_str()),
            (&turns[index]["prompt_id"], Some(source))
        );
    }
    panel.command("journal").press("/turn:2 same").see("found").press("\rt").see_line(&["▌ 2 "]);
}

#[test]
fn an_empty_folder_teaches_and_each_new_session_is_followed() {
    let stage = Stage::with_claude();
    let mut panel = stage.panel(&[]);
    panel.see("No sessions in this folder yet");
    let mut first = stage.claude();
    first.pty.enter("in the first");
    panel.see_line(&["medium", "in the first"]).see("run `claude-mods-tui install`").press("s").see("✗ no bridge");
    let mut second = stage.claude();
    second.pty.enter("in the second");
    panel.see_line(&["medium", "in the second"]).see_no("in the first");
}

#[test]
fn a_file_is_waited_for_and_followed_as_it_grows_moves_shrinks_and_vanishes() {
    let stage = Stage::bare();
    let id = "11111111-2222-4333-8444-555555555555";
    let mut panel = stage.panel(&["--follow", id]);
    panel.see("no prompt yet");
    let path = stage.write(
        &format!(".claude/projects/-a/{id}.jsonl"),
        &(prompt_line("one \x1b]0;owned\x07\x1b[2Jtitle") + "garbage\n"),
    );
    panel.see("one title").see("1 line skipped");
    assert!(!panel.output().contains("owned"));

    let mut file = std::fs::OpenOptions::new().append(true).open(&path).unwrap();
    // The panel shows the whole line, so it has read the cut one behind it, which ends inside a character.
    let lines = prompt_line("a whole line") + &prompt_line("日本語 in pieces");
    let (first, second) = lines.as_bytes().split_at(lines.find('本').unwrap() + 1);
    file.write_all(first).unwrap();
    panel.see("a whole line");
    file.write_all(second).unwrap();
    panel.see("日本語 in pieces").see("1 line skipped");

    let moved = stage.write(&format!(".claude/projects/-b/{id}.tmp"), "").with_extension("jsonl");
    std::fs::rename(&path, &moved).unwrap();
    file.write_all(prompt_line("after the move").as_bytes()).unwrap();
    panel.see("after the move");
    std::fs::write(&moved, prompt_line("shrunk")).unwrap();
    panel.see("shrunk").see_no("after the move");
    std::fs::remove_file(&moved).unwrap();
    panel.see("the transcript is gone").see("shrunk");
}

#[test]
#[ignore = "it needs a Linux user namespace, which not every system grants; .ci/run tries"]
fn without_file_watches_the_panel_polls_and_says_so() {
    let stage = Stage::bare();
    let path = stage.write(".claude/projects/-a/s.jsonl", &prompt_line("before"));
    // The limit holds only inside the namespace.
    let limited = r#"echo 0 >/proc/sys/user/max_inotify_watches && exec "$@""#;
    let args = ["--map-root-user", "sh", "-c", limited, "sh", BINARY, "--follow", "s"];
    let mut panel = Pty::spawn(&stage.command("/usr/bin/unshare", &args), 80, 44);
    panel.see("before").see("out of file watches; polling once a second");
    std::fs::OpenOptions::new().append(true).open(path).unwrap().write_all(prompt_line("polled").as_bytes()).unwrap();
    panel.see("polled");
}

#[test]
fn a_large_session_ends_up_whole() {
    let stage = Stage::bare();
    let lines: String = (1..=4000).map(|turn| prompt_line(&format!("prompt {turn} {}", "x".repeat(3000)))).collect();
    let path = stage.write("big.jsonl", &lines);
    stage
        .panel(&["--follow", path.to_str().unwrap()])
        .see("4000 prompt 4000")
        .see_no("reading")
        .press("g")
        .see("▌   1 prompt 1 ");
}
