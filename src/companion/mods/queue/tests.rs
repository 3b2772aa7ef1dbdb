use serde_json::json;

use crate::api::queue::Held;
use crate::api::reply::{Reply, Status};
use crate::companion::bridge::protocol::{HostCall, Push};
use crate::companion::framework::{Effect, Event};
use crate::companion::testing::Bench;

/// A turn runs, and each text waits under an id that equals it.
fn busy(texts: &[&str]) -> Bench {
    let mut bench = Bench::new("2.1.358", "");
    bench.start_turn("p0", "work", Some("composer"));
    for text in texts {
        assert_eq!(send(&mut bench, text).unwrap().status, Status::Queued);
    }
    bench
}

fn send(bench: &mut Bench, text: &str) -> Option<Reply> {
    bench.write(json!({"id": text, "action": "send", "text": text}))
}

fn submitted(bench: &Bench) -> Vec<&str> {
    let texts = bench.calls().into_iter().filter_map(|(_, call)| match call {
        HostCall::Submit { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

fn last_key(bench: &Bench) -> Option<&str> {
    bench.effects.iter().rev().find_map(|effect| match effect {
        Effect::Push(Push::Call { key, .. }) => key.as_deref(),
        _ => None,
    })
}

fn let_time_pass(bench: &mut Bench) {
    for effect in std::mem::take(&mut bench.effects) {
        if let Effect::Timer(ticket, _) = effect {
            bench.core.dispatch(&Event::Timer(ticket));
        }
    }
    bench.settle();
}

#[test]
fn one_prompt_goes_after_each_turn_and_no_resume_is_considered() {
    let mut without_queue = busy(&[]);
    without_queue.end_turn("p0", "answer", "I will now run the tests.");
    assert!(matches!(without_queue.calls()[..], [(_, HostCall::Complete { .. })]));

    let mut bench = busy(&["one", "two"]);
    bench.end_turn("p0", "answer", "I will now run the tests.");
    bench.finish(json!({"type": "ok"}));
    assert_eq!(submitted(&bench), ["one"]);
    assert_eq!(bench.calls().len(), 1);
    assert_eq!(bench.reply("one"), Some(Reply::ACCEPTED));
    bench.start_turn("p1", "one", None);
    bench.end_turn("p1", "answer", "");
    assert_eq!(submitted(&bench), ["one", "two"]);
}

#[test]
fn a_prompt_that_was_typed_in_claude_code_is_waited_for_but_not_for_ever() {
    let mut bench = busy(&["one"]);
    bench.event(json!({"type": "submitted", "text": "taken back", "origin": "composer"}));
    bench.end_turn("p0", "answer", "");
    assert!(submitted(&bench).is_empty());
    let_time_pass(&mut bench);
    assert_eq!(submitted(&bench), ["one"]);
}

#[test]
fn an_interrupt_holds_what_was_queued_before_it_even_if_the_turn_ends_first() {
    let mut bench = busy(&["one"]);
    bench.write(json!({"id": "i", "action": "interrupt"}));
    bench.end_turn("p0", "answer", "");
    assert_eq!(bench.core.live().queue_held, Some(Held::Interrupted));
    assert!(submitted(&bench).is_empty());

    let mut bench = busy(&[]);
    bench.write(json!({"id": "i", "action": "interrupt"}));
    send(&mut bench, "correction");
    bench.end_turn("p0", "aborted", "");
    assert_eq!(submitted(&bench), ["correction"]);
}

#[test]
fn a_refused_prompt_is_kept_and_tried_again_under_a_new_key() {
    let mut bench = busy(&["one"]);
    bench.end_turn("p0", "answer", "");
    bench.finish(json!({"type": "failed", "cause": "a hook said no"}));
    assert_eq!(bench.core.live().queue_held, Some(Held::Refused));
    bench.write(json!({"id": "go", "action": "release_queue"}));
    assert_eq!(last_key(&bench), Some("one#1"));
}

#[test]
fn a_prompt_that_was_refused_is_not_waited_for() {
    let mut bench = Bench::new("2.1.358", "");
    send(&mut bench, "refused");
    assert!(bench.core.world.has_waiting_prompt());
    bench.finish(json!({"type": "failed", "cause": "nobody has sent input since"}));
    assert!(!bench.core.world.has_waiting_prompt(), "it would keep every later turn from being resumed");
}

#[test]
fn a_turn_that_ends_just_before_its_interrupt_is_not_resumed() {
    let mut bench = busy(&[]);
    bench.write(json!({"id": "i", "action": "interrupt"}));
    bench.end_turn("p0", "answer", "I will now run the tests.");
    assert!(matches!(bench.calls()[..], [(_, HostCall::Abort { .. })]));
}

#[test]
fn a_new_companion_repeats_no_prompt_and_revives_none() {
    let mut bench = busy(&["one", "two", "three"]);
    bench.write(json!({"id": "c", "action": "cancel_queued", "queued": "three"}));
    bench.end_turn("p0", "answer", "");
    let mut bench = bench.restart("");
    assert_eq!(last_key(&bench), Some("one"));
    assert_eq!(send(&mut bench, "two").unwrap().status, Status::Queued);
    assert_eq!(send(&mut bench, "three").unwrap().status, Status::Failed);
    assert_eq!(bench.core.live().queue.len(), 1);
    assert_eq!(submitted(&bench), ["one"]);
}

#[test]
fn bad_changes_and_a_full_queue_are_refused_with_the_cause() {
    let mut bench = busy(&["one"]);
    for (write, cause) in [
        (json!({"id": "a", "action": "edit_queued", "queued": "one", "text": " "}), "empty"),
        (json!({"id": "b", "action": "edit_queued", "queued": "one", "text": "/clear"}), "cannot begin with /"),
        (json!({"id": "c", "action": "cancel_queued", "queued": "other"}), "not in the queue"),
        (json!({"id": "d", "action": "release_queue"}), "not held"),
        (json!({"id": "e", "action": "send", "text": "x".repeat(1 << 20)}), "1 MiB"),
    ] {
        assert!(bench.write(write).unwrap().note.unwrap().contains(cause), "{cause}");
    }
    for number in 1..50 {
        assert_eq!(send(&mut bench, &number.to_string()).unwrap().status, Status::Queued);
    }
    assert!(send(&mut bench, "last").unwrap().note.unwrap().contains("50 prompts"));
}
