use std::sync::Arc;

use crossterm::event::{Event, KeyCode};
use serde_json::json;

use super::testing::{NOW, Rig};
use crate::api::reply::Reply;
use crate::api::socket::client::Failure;
use crate::api::socket::protocol::{Action, Write};
use crate::panel::state::effect::{Effect, Msg};
use crate::panel::state::outbox::Stage;
use crate::panel::state::shared::Followed;
use crate::session::sample;
use crate::sys::clock::SECOND;

fn only_write(effects: Vec<Effect>) -> Write {
    match <[Effect; 1]>::try_from(effects) {
        Ok([Effect::Write(_, write)]) => write,
        other => panic!("{other:?}"),
    }
}

#[test]
fn each_recipient_keeps_its_draft_and_history_comes_back() {
    let mut rig = Rig::new(60, 40);
    rig.press("s m a i n esc 2 s k i d");
    assert_eq!(
        only_write(rig.press("enter")).action,
        Action::Send { agent_id: Some("a3".into()), text: "kid".into(), now: false }
    );
    rig.press("1 s");
    assert_eq!(rig.app.send_box.composer.text(), "main");
    rig.press("ctrl-p");
    assert_eq!(rig.app.send_box.composer.text(), "kid");
    rig.press("ctrl-n ctrl-j 2 tab");
    assert_eq!(
        only_write(rig.press("enter")).action,
        Action::Send { agent_id: None, text: "main\n2".into(), now: true }
    );
}

#[test]
fn an_agent_that_is_only_called_for_takes_no_message_or_stop() {
    for key in ["s", "x"] {
        let mut rig = Rig::new(60, 40);
        rig.append(|main| main.call("high", "t9", "Agent", json!({"description": "late", "prompt": "late"})));
        assert_eq!(rig.press(&format!("2 {key}")), []);
        assert!(rig.screen().contains("this agent has not started yet"), "{}", rig.screen());
    }
}

#[test]
fn a_paste_never_submits_and_never_acts_as_keys() {
    let mut rig = Rig::new(60, 40);
    assert_eq!(rig.paste("q\r\nx\ty\x1b[2J\n"), []);
    rig.wait(SECOND);
    let unbracketed = [KeyCode::Char('a'), KeyCode::Enter, KeyCode::Char('b'), KeyCode::Enter];
    assert_eq!(rig.send(Msg::Input(unbracketed.map(|code| Event::Key(code.into())).into())), []);
    assert_eq!(rig.app.send_box.composer.text(), "q\nx\ty\na\nb\n");
}

#[test]
fn combined_emoji_are_sent_as_they_were_pasted() {
    let mut rig = Rig::new(60, 40);
    rig.paste("🇯🇵 👩‍👩‍👧");
    rig.wait(SECOND);
    assert_eq!(
        only_write(rig.press("enter")).action,
        Action::Send { agent_id: None, text: "🇯🇵 👩‍👩‍👧".into(), now: false }
    );
}

#[test]
fn a_failed_message_keeps_its_text_and_only_an_uncertain_one_its_id() {
    let mut rig = Rig::new(60, 40);
    let first = only_write(rig.press("s h i enter"));
    rig.send(Msg::Replied(first.id.clone(), Err(Failure::Unanswered)));
    assert_eq!(only_write(rig.press("s enter")), first);
    rig.send(Msg::Replied(first.id.clone(), Ok(Reply::failed("no"))));
    let third = only_write(rig.press("s enter"));
    assert!(third.action == first.action && third.id != first.id);
}

#[test]
fn one_receipt_confirms_one_of_two_identical_messages() {
    let mut rig = Rig::new(60, 40);
    rig.press("s g o enter s g o enter");
    rig.main.seconds = 201;
    rig.append(|main| main.record(json!({"type": "user", "origin": {"kind": "plugin"}, "message": {"content": "go"}})));
    rig.append(|main| main.answer("low", "ok"));
    let stages: Vec<_> = rig.app.send_box.outbox.messages.iter().map(|message| message.stage.clone()).collect();
    assert_eq!(stages, [Stage::Read(NOW + SECOND), Stage::Sending]);
}

#[test]
fn a_list_follows_until_it_is_moved_but_a_new_agent_never_takes_the_selection() {
    let mut rig = Rig::new(60, 40);
    rig.append(|main| main.prompt("newer"));
    assert!(rig.screen().contains("▌ 5"));
    rig.press("k");
    rig.append(|main| main.prompt("newest"));
    assert!(rig.screen().contains("▌ 4") && rig.screen().contains("5 of 7"));
    rig.press("G");
    assert!(rig.screen().contains("▌ 6"));
    rig.press("2");
    rig.append(|main| main.launch("low", "a9", "latecomer"));
    rig.wait(SECOND);
    assert_eq!(only_write(rig.press("x y")).action, Action::Stop { agent_id: "a3".into() });
}

#[test]
fn a_silent_agent_is_flagged_but_not_one_that_waits_for_its_child() {
    let mut rig = Rig::new(80, 40);
    rig.append(|main| main.launch("low", "a9", "silent"));
    rig.app.update(Msg::Tick, NOW + 600 * SECOND);
    assert!(
        rig.screen().contains("⚑ silent") && rig.screen().contains("quiet 10m") && rig.screen().contains("● reproduce")
    );
}

#[test]
fn there_is_no_timer_when_nothing_moves() {
    let mut rig = Rig::new(60, 40);
    assert_eq!(rig.app.next_tick(), Some(NOW + SECOND));
    let mut reader = sample::reader(rig.folder.path());
    reader.read_all();
    rig.send(Msg::Followed(Followed {
        session: Some(Arc::new(reader.session(None))),
        host: None,
        ..rig.app.shared.followed.clone()
    }));
    assert_eq!(rig.app.next_tick(), None);
}

#[test]
fn turns_that_came_while_one_was_read_are_followed_once_it_is_closed() {
    let mut rig = Rig::new(60, 20);
    rig.press("1 enter");
    rig.append(|sample| (0..30).fold(sample, |sample, turn| sample.prompt(&format!("later {turn}"))));
    assert!(!rig.screen().contains("later 29"));
    rig.press("esc");
    assert!(rig.screen().lines().any(|line| line.starts_with('▌') && line.contains("later 29")));
}
