use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, say, shell};
use crate::support::pty::Pty;
use crate::support::stage::{BINARY, Stage, text};
use crate::support::until;

fn states(stage: &Stage) -> Vec<String> {
    let state = |session: &serde_json::Value| {
        format!("{} {}", session["title"].as_str().unwrap_or("-"), session["state"].as_str().unwrap())
    };
    stage.json(&["sessions"]).as_array().unwrap().iter().map(state).collect()
}

#[test]
fn three_sessions_wait_for_permission_and_each_is_answered_its_own_way() {
    let stage = Stage::installed(&format!("{QUIET}[permissions]\nanswer_from_panel = true\n[ui]\nnotify = 'desktop'"));
    let names = ["alpha", "beta", "gamma"];
    names
        .iter()
        .for_each(|name| stage.model.on(&format!("do {name}"), [shell(&format!("touch {name}.txt")), say("Went on.")]));
    let mut sessions = names.map(|_| stage.claude_with(&[]));
    let idle = stage.write("idle.jsonl", &crate::following::prompt_line("elsewhere"));
    let mut panel = stage.panel(&["--follow", idle.to_str().unwrap()]);
    panel.press("S").see("3 running").press("\x1b").see("elsewhere");
    for (count, (claude, name)) in sessions.iter_mut().zip(names).enumerate() {
        claude.pty.enter(&format!("do {name}")).see("Do you want to proceed?");
        panel.see(&format!("◆ {} need", count + 1));
    }
    assert_eq!(panel.output().matches("\x1b]9;").count(), 3);
    let queue = panel.press("A").see("do gamma").screen();
    assert!(queue.find("do alpha").unwrap() < queue.find("do beta").unwrap());

    panel.press("a").see("◆ Bash touch alpha.txt").press("p").see("Allow Bash for main?");
    panel.see_armed("[y]").press("y");
    sessions[0].pty.see("Went on.");

    panel.see("○ idle").press("a").see("◆ Bash touch beta.txt").press("pn").enter("not that file");
    assert_eq!(stage.model.wait(|request| request.has("not that file")).session_id, sessions[1].id);

    panel.see("○ idle").press("a").see("◆ Bash touch gamma.txt").press("p").see("Allow Bash for main?");
    sessions[2].pty.press("\r").see("Went on.");
    panel.see("it was answered in Claude Code").see_no("need");
    assert_eq!(names.map(|name| stage.project.join(format!("{name}.txt")).exists()), [true, false, true]);
    assert_eq!(panel.output().matches("\x1b]9;").count(), 3);
}

#[test]
fn an_agents_shell_cannot_approve_a_request_and_a_dead_companion_approves_nothing() {
    let stage = Stage::installed(&format!("{QUIET}[permissions]\nanswer_from_panel = true"));
    stage.model.on("ask first", [shell("touch forbidden.txt")]);
    let mut victim = stage.claude_with(&[]);
    victim.pty.enter("ask first").see("Do you want to proceed?");
    let curl = ["-s", "--unix-socket", &stage.socket()].map(String::from);
    let state = || {
        std::process::Command::new("curl")
            .args(&curl)
            .arg("localhost/v1/state")
            .output()
            .expect("this story needs curl")
            .stdout
    };
    let request = until(
        || "the request".to_owned(),
        || serde_json::from_slice::<serde_json::Value>(&state()).ok()?["permissions"][0]["id"].as_u64(),
    );
    let permit = json!({"id": "x", "action": "permit", "request": request, "allow": true});
    stage.model.on("help out", [shell(&format!("curl {} localhost/v1/writes -d '{permit}'", curl.join(" ")))]);
    let mut accomplice = stage.claude();
    accomplice.pty.enter("help out");
    stage.model.wait(|request| request.has("only the person may steer"));

    crate::support::signal(victim.companion(), rustix::process::Signal::KILL);
    stage.wait_for_log("session", 3);
    victim.pty.see("Do you want to proceed?").press("\x1b").see_no("Do you want to proceed?");
    assert!(!stage.project.join("forbidden.txt").exists());
}

#[test]
fn states_are_right_without_the_bridge_and_a_crash_never_shows_as_working() {
    let (stage, gate) = (Stage::with_claude(), Gate::default());
    stage.model.on("long job", [shell("true"), shell("true").after(&gate)]);
    let [mut resting, mut busy] =
        ["resting", "busy"].map(|name| stage.claude_with(&["--name", name, "--allowedTools", "Bash"]));
    resting.pty.enter("a unique needle").see("All done.").enter("and more");
    busy.pty.enter("long job");
    until(|| format!("{:?}", states(&stage)), || (states(&stage) == ["busy working", "resting idle"]).then_some(()));

    let mut panel = Pty::spawn(stage.command(BINARY, &[]).current_dir(&stage.home), 80, 40).paced();
    panel.see("2 running of 2").see_line(&["● busy", "working"]).see_line(&["○ resting", "idle"]);
    until(|| "three responses on disk".to_owned(), || (stage.json(&["stats"])["usage"]["output"] == 150).then_some(()));
    drop(busy);
    panel
        .see("■ busy")
        .press("/bsy\r")
        .see("1 found")
        .press("w")
        .see("claude --resume")
        .press("\x1b")
        .see_no("claude --resume");
    assert_eq!(states(&stage), ["resting idle", "busy ended"]);

    panel
        .press("F")
        .enter("UNIQUE needle")
        .see("turn 1")
        .press("\r")
        .see_line(&["▌ 1", "a unique needle"])
        .see("and more");
    assert_eq!(stage.json(&["search", "unique"])[0]["session_id"], resting.id);
    panel.command("stats").see("2 sessions").see_line(&["medium", "3"]).see("An observation");
}

#[test]
fn a_key_goes_to_a_sessions_tmux_pane() {
    let stage = Stage::with_claude();
    let tmux =
        |args: &[&str]| text(&stage.command("/usr/bin/env", &[&["tmux"], args].concat()).output().unwrap().stdout);
    let mut client = Pty::spawn(
        &stage.command("/usr/bin/env", &["tmux", "new-session", "claude", "--permission-mode", "manual"]),
        120,
        40,
    );
    client.see("❯");
    tmux(&["new-window", BINARY, "--read-only"]);
    client.see("1 Turns").press("S").see("1 running").pause().press("w").see("manual mode");
    assert_eq!(tmux(&["display", "-p", "#{window_index}"]).trim(), "0");
    tmux(&["kill-server"]);
}
