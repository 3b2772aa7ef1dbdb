use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use rustix::process::Signal;

use crate::QUIET;
use crate::support::model::{Gate, say, shell};
use crate::support::pty::Pty;
use crate::support::stage::{Stage, text};
use crate::support::{process_state, signal, until};

const TOLD: &str = "the companion is down";

fn survives(fault: impl Fn(&Stage, u32)) {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.model.on("do the work", [shell("echo one").after(&gate), shell("echo two"), say("The work is done.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    let victim = claude.companion();
    claude.pty.enter("do the work");
    stage.model.wait(|request| request.is_main());
    fault(&stage, victim);
    gate.open();
    claude.pty.see("The work is done.").see(TOLD);

    until(|| "the old companion to go".to_owned(), || process_state(victim).is_none().then_some(()));
    let started = |screen: &str| screen.matches("connected to Claude Code").count();
    panel
        .command("journal")
        .wait_until("a second companion", |screen| started(screen) == 2)
        .press("1")
        .see("s to write");
    panel.press("s").enter("steering is back").see("✓ read");
    stage.model.wait(|request| request.has("steering is back"));
    assert_eq!(claude.pty.screen().matches(TOLD).count(), 1);
}

#[test]
fn a_dead_companion_does_not_hold_a_turn_up() {
    survives(|_, companion| signal(companion, Signal::KILL));
}

#[test]
fn a_frozen_companion_does_not_hold_a_turn_up() {
    survives(|_, companion| signal(companion, Signal::STOP));
}

#[test]
fn a_call_that_passes_a_rule_while_the_companion_is_slow_does_not_pass_in_silence() {
    let (stage, gate) = (Stage::installed(QUIET), Gate::default());
    stage.write("shop/.claude/ttsr/no-touch.md", "---\ncondition: touch\nscope: tool:bash\n---\nHands off.");
    stage.model.on("do the work", [shell("touch forbidden").after(&gate), say("The work is done.")]);
    let mut claude = stage.claude();
    let companion = claude.companion();
    claude.pty.enter("do the work");
    stage.model.wait(|request| request.is_main());
    signal(companion, Signal::STOP);
    gate.open();
    until(|| "the call to go on".to_owned(), || stage.project.join("forbidden").exists().then_some(()));

    // On a busy machine the companion may have been replaced by now.
    if process_state(companion) == Some('T') {
        signal(companion, Signal::CONT);
    }
    claude
        .pty
        .wait_until("a word of it", |screen| screen.contains("no rule checked 1 tool call:") || screen.contains(TOLD));
}

#[test]
fn a_deleted_socket_does_not_hold_a_turn_up() {
    survives(|stage, _| std::fs::remove_file(stage.socket()).unwrap());
}

#[test]
fn a_message_to_a_frozen_companion_fails_keeps_its_text_and_arrives_once() {
    let stage = Stage::installed(QUIET);
    let claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    signal(claude.companion(), Signal::STOP);
    panel
        .press("s")
        .enter("precious words")
        .see("… sending")
        .see("✗ failed")
        .see("did not answer")
        .see("draft: precious words");
    panel.press("s").see("starts a turn").press("\r").see("… sending");
    signal(claude.companion(), Signal::CONT);
    panel.see("✓ read");
    stage.succeed(&["send", "the end"]);
    assert_eq!(stage.model.wait(|request| request.is_main() && request.has("the end")).count("precious words"), 1);
}

#[test]
fn the_companion_ends_with_claude_code_and_leaves_no_socket() {
    let stage = Stage::installed(QUIET);
    let claude = stage.claude();
    let companion = claude.companion();
    drop(claude);
    until(|| "the companion to end".to_owned(), || process_state(companion).is_none().then_some(()));
    assert!(!std::path::Path::new(&stage.socket()).exists());
    assert_eq!(stage.log("session")[1]["payload"]["event"], "ended");
}

#[test]
fn the_companion_answers_and_ends_in_a_flood_of_file_events() {
    let stage = Stage::installed(QUIET);
    // Each change then takes the companion longer than the next takes to come.
    for number in 0..1_000 {
        stage.write(&format!(".claude/ttsr/{number}.md"), &format!("---\ncondition: word{number}\n---\nNo."));
    }
    let claude = stage.claude();
    let companion = claude.companion();
    let is_over = std::sync::atomic::AtomicBool::new(false);
    let began = std::time::Instant::now();
    let flood = |name: &str| {
        // New folders of rules also need new watches.
        let folder = stage.project.join(name);
        while !is_over.load(std::sync::atomic::Ordering::Relaxed) && began.elapsed() < 2 * crate::support::PATIENCE {
            std::fs::create_dir_all(folder.join("ttsr")).unwrap();
            std::fs::write(stage.home.join(".claude/ttsr/draft.txt"), name).unwrap();
            std::fs::remove_dir_all(&folder).unwrap();
        }
    };
    std::thread::scope(|scope| {
        for name in [".claude", "a", "b"] {
            scope.spawn(move || flood(name));
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert_eq!(stage.post("/v1/writes", r#"{"id": "p", "action": "pause"}"#).1["status"], "accepted");
        drop(claude);
        until(|| "the companion to end".to_owned(), || process_state(companion).is_none().then_some(()));
        is_over.store(true, std::sync::atomic::Ordering::Relaxed);
    });
}

#[test]
#[ignore = "only root can act as another user; .ci/run does"]
fn to_another_user_doctor_names_the_folder_that_is_read_only() {
    let stage = Stage::installed(QUIET);
    stage.headless(&["make a log"]);
    let binary = stage.home.join("bin/ours");
    std::fs::copy(crate::support::stage::BINARY, &binary).unwrap();
    for (path, mode) in [("", 0o755), ("mods", 0o555), ("mods/decisions.db", 0o666)] {
        std::fs::set_permissions(stage.home.join(path), PermissionsExt::from_mode(mode)).unwrap();
    }
    let said = text(&stage.command(&binary, &["doctor"]).uid(65_534).output().unwrap().stdout);
    let cause = format!("the folder {}, which is read-only", stage.home.join("mods").display());
    assert!(said.lines().any(|line| line.starts_with("✗ log") && line.contains(&cause)), "{said}");
}

#[test]
fn the_socket_refuses_bad_requests_and_a_stalled_client_blocks_no_one() {
    let stage = Stage::installed(QUIET);
    let _claude = stage.claude();
    let mut stalled = std::os::unix::net::UnixStream::connect(stage.socket()).unwrap();
    std::io::Write::write_all(&mut stalled, b"POST /v1/writes HTTP/1.1\r\ncontent-length: 99\r\n\r\n{").unwrap();
    for (route, body, status, cause) in [
        ("/bridge/events", "{}".to_owned(), 403, "token"),
        ("/v1/writes", "{nope".to_owned(), 400, "line 1"),
        ("/v1/writes", r#"{"id":"a","action":"dance"}"#.to_owned(), 400, "dance"),
        ("/v1/writes", "x".repeat(2 << 20), 413, "limit"),
        ("/v2/writes", String::new(), 404, "no such route"),
    ] {
        let (got, refusal) = stage.post(route, &body);
        assert!(got == status && refusal["error"].as_str().unwrap().contains(cause), "{route}: {got} {refusal}");
    }
    stage.succeed(&["send", "still served"]);
    stage.model.wait(|request| request.has("still served"));
}

#[test]
fn a_wrong_token_is_refused() {
    let stage = Stage::installed(QUIET);
    let _claude = stage.claude();
    let args =
        ["-s", "--unix-socket", &stage.socket(), "-H", "x-bridge-token: guess", "-d", "{}", "localhost/bridge/events"];
    assert!(
        text(&std::process::Command::new("curl").args(args).output().unwrap().stdout)
            .contains("needs the bridge's token")
    );
}

#[test]
#[ignore = "only root can act as another user; .ci/run does"]
fn another_user_is_refused_even_if_the_folder_lets_them_in() {
    let stage = Stage::installed(QUIET);
    let (_claude, socket) = (stage.claude(), stage.socket());
    let as_nobody = || {
        let mut curl = std::process::Command::new("curl");
        curl.args(["-s", "--unix-socket", &socket, "localhost/v1/state"]).current_dir("/").uid(65_534).output().unwrap()
    };
    assert!(!as_nobody().status.success());
    let inside = std::path::Path::new(&socket).ancestors().filter(|path| path.starts_with(&stage.home));
    inside.for_each(|path| std::fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap());
    assert!(text(&as_nobody().stdout).contains("belongs to another user"));
}

#[test]
fn a_bridge_of_another_version_says_so_works_on_and_is_updated() {
    let stage = Stage::installed(QUIET);
    let plugin = stage.home.join("mods/marketplace/mods-tui");
    for (file, new, old) in [
        ("hooks/installed.ts", "BUILD: string = \"", "BUILD: string = \"old"),
        (".claude-plugin/plugin.json", "-b", "-old"),
    ] {
        let content = std::fs::read_to_string(plugin.join(file)).unwrap();
        std::fs::write(plugin.join(file), content.replacen(new, old, 1)).unwrap();
    }
    assert!(stage.command("claude", &["plugin", "update", "mods-tui@mods-tui"]).output().unwrap().status.success());
    assert!(stage.fail(2, &["doctor"]).contains("1 problem"));
    let mut claude = stage.claude();
    claude.pty.see("upgraded or moved since the bridge was installed; the bridge is now updated");
    until(|| "steering".to_owned(), || stage.run(&["send", "still steered"]).status.success().then_some(()));
    stage.model.wait(|request| request.has("still steered"));
    drop(claude);
    stage.succeed(&["doctor"]);
    stage.claude().pty.enter("hello").see("All done.");
    assert_eq!(stage.log("notice").len(), 1);
}

#[test]
fn a_locked_log_holds_no_turn_up_and_loses_nothing() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    let lock = rusqlite::Connection::open(stage.home.join("mods/decisions.db")).unwrap();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    claude.pty.enter("under the lock").see("All done.").see("locked");
    panel.see("under the lock");
    drop(lock);
    stage.wait_for_turns(1);
    assert_eq!(stage.log("turn")[0]["payload"]["excerpt"], "under the lock");
}

#[test]
fn a_log_that_cannot_be_used_is_named_and_left_alone_and_transcripts_still_show() {
    let sound = std::fs::read("tests/fixtures/0.1.0.db").unwrap();
    // The header's bytes: its magic, the format version, and the version needed to write, which holds for root too.
    for (offset, byte, cause) in [(0, 0, "damaged"), (63, 99, "newer"), (18, 3, "read-only")] {
        let stage = Stage::installed(QUIET);
        let (log, mut bytes) = (stage.home.join("mods/decisions.db"), sound.clone());
        bytes[offset] = byte;
        std::fs::write(&log, &bytes).unwrap();
        let mut claude = Pty::spawn(&stage.command("claude", &[]), 250, 40);
        claude.see(cause).enter("all the same").see("All done.");
        let mut panel = stage.panel(&[]);
        panel.see("all the same").see("All done.");
        if cause != "read-only" {
            panel.see(cause);
            assert!(stage.fail(2, &["log"]).contains(cause));
        }
        assert!(std::fs::read(&log).unwrap() == bytes, "{cause}");
    }
}

#[test]
fn an_exit_is_no_fault_and_starts_no_second_companion() {
    let stage = Stage::installed(QUIET);
    let mut claude = stage.claude();
    claude.pty.enter("hello").see("All done.").enter("/exit").exit_code();
    assert_eq!(stage.wait_for_log("session", 2).len(), 2);
    assert!(!claude.pty.output().contains(TOLD));
}
