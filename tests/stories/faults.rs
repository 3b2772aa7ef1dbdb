use rustix::process::Signal;

use crate::QUIET;
use crate::support::model::{Gate, say, shell};
use crate::support::stage::Stage;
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
    panel.wait_until("a second companion", |screen| started(screen) == 2).see("s to write");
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
