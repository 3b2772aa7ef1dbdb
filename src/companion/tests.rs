use serde_json::json;

use super::bridge::protocol::{HostCall, Surfaces};
use super::core::Core;
use super::mods::{self, Effect, Event, Mod, Out, World};
use super::testing::Bench;
use crate::api::reply::{Reply, Status};
use crate::sys::config::Guarded;
use crate::sys::level::{Effort, Level};

#[test]
fn a_repeated_write_makes_one_call_and_gets_the_first_reply() {
    let mut bench = Bench::new("2.1.358", "");
    let write = json!({"id": "w", "action": "send", "agent_id": "a", "text": "use sk-ant-0123456789abcdef"});
    assert_eq!((bench.write(write.clone()), bench.write(write.clone())), (None, None));
    bench.finish(json!({"type": "ok"}));
    assert_eq!(bench.write(write), Some(Reply::ACCEPTED));
    assert_eq!(bench.calls().len(), 1);
    assert_eq!(bench.summaries("steer"), ["send accepted: use •••"]);
}

#[test]
fn a_write_never_lands_on_a_later_session_or_turn() {
    let mut bench = Bench::new("2.1.358", "");
    bench.start_turn("p1", "one", Some("composer"));
    bench.end_turn("p1", "answer", "");
    bench.start_turn("p2", "two", Some("composer"));
    assert_eq!(
        bench.write(json!({"id": "a", "action": "interrupt", "prompt_id": "p1"})).unwrap().status,
        Status::Failed
    );
    bench.session_id = "s2";
    bench.event(json!({"type": "session_started"}));
    assert_eq!(
        bench.write(json!({"id": "b", "session_id": "s1", "action": "send", "text": "x"})).unwrap().status,
        Status::Failed
    );
    assert_eq!(bench.calls(), []);
    assert_eq!(bench.logged("session").len(), 3);
}

#[test]
fn now_falls_back_visibly_where_the_host_cannot_do_it() {
    for (version, now) in [("2.1.358", true), ("2.2.0", true), ("2.1.288", false)] {
        let mut bench = Bench::new(version, "");
        bench.start_turn("p1", "one", Some("composer"));
        bench.write(json!({"id": "w", "action": "send", "text": "x", "now": true}));
        if now {
            bench.finish(json!({"type": "queued"}));
        }
        assert_eq!(bench.reply("w").unwrap().note.is_none(), now);
        bench.end_turn("p1", "answer", "");
        assert_eq!(bench.calls()[0].1, &HostCall::Submit { text: "x".into(), now });
    }
}

#[test]
fn hub_is_a_plain_table_when_headless_and_keeps_ended_agents() {
    let mut bench = Bench::new("2.1.358", "");
    bench.core.world.interactive = false;
    bench.event(
        json!({"type": "agent_started", "agent_id": "a1", "call_id": "c", "description": "look", "agent_type": "t", "model": "m"}),
    );
    bench.event(json!({"type": "turn_ended", "turn_id": "t", "agent_id": "a1", "reason": "answer", "answer": "", "duration_ms": 1}));
    let ask = bench.event(json!({"type": "command", "name": "hub", "args": ""}));
    bench.finish(json!({"type": "agents", "agents": []}));
    assert_eq!(bench.answer(ask).unwrap()["text"], "a1  completed  look");
}

#[test]
fn a_successor_without_a_memory_trusts_no_guarded_setting_and_a_gap_is_logged() {
    let mut bench = Bench::new("2.1.358", "[permissions]\nanswer_from_panel = true");
    assert!(bench.core.world.config.permissions.answer_from_panel);
    bench.session_id = "s2";
    bench.event(json!({"type": "hello", "cwd": "/", "interactive": true, "version": "2.1.358", "model": "m", "successor": true}));
    assert!(!bench.core.world.config.permissions.answer_from_panel);
    bench.event(json!({"type": "lost", "count": 3, "cause": "it was away"}));
    assert_eq!(bench.summaries("notice").last().unwrap(), "the log has a gap of 3 events: it was away");
}

#[test]
fn an_effort_that_claude_code_lowers_unannounced_is_logged_and_shown_as_sent() {
    let mut bench = Bench::new("2.1.358", "");
    bench.write(json!({"id": "p", "action": "pin", "scope": "next", "level": "max"}));
    bench.start_turn("p1", "one", Some("composer"));
    bench.step("p1", "claude-opus-5-6");
    bench.event(json!({"type": "step_done", "usage": {"input": 1, "output": 1, "cache_write": 0, "cache_read": 0}}));
    let ticket = bench.effects.iter().find_map(|effect| match effect {
        Effect::ReadSentEffort(ticket, _) => Some(*ticket),
        _ => None,
    });
    bench.core.dispatch(&Event::Sent(ticket.unwrap(), &Effort::from_word("high")));
    bench.settle();
    assert_eq!(bench.summaries("effort")[1], "high by pin: pinned for this turn; Claude Code sent high");
}

#[test]
fn a_request_that_no_mod_answers_has_every_field_that_the_first_release_reads() {
    let call = json!({"type": "tool_call", "call_id": "c", "tool": "Bash", "input": {}});
    let command = json!({"type": "command", "name": "gone", "args": ""});
    let compact = json!({"type": "compact", "automatic": false, "instructions": "", "messages": []});
    for (event, expected) in [
        (call, json!({"deny": null, "context": [], "without": []})),
        (command, json!({"text": null, "open_pane": false})),
        (compact, json!({"deny": null, "tokens": null, "text": null, "replacements": []})),
    ] {
        for asked_until in [i64::MAX, -1] {
            let mut bench = Bench::new("2.1.358", "");
            let batch =
                json!({"events": [{"number": 9, "session_id": "s1", "event": event}], "asked_until": asked_until});
            let ask = bench.core.batch(serde_json::from_value(batch).unwrap());
            bench.settle();
            assert_eq!(bench.answer(ask), Some(&expected));
        }
    }
}

#[test]
fn the_first_releases_memory_is_read_and_a_part_that_is_not_is_named() {
    let memory = json!({
    "guarded": Guarded::default(),
    "cache_losers": ["opus-5-6"],
    "effort": {"next_pin": null, "session_pin": "low", "conversation": {"level": null, "may_fall": false}},
    "subagents": {"pinned": {"model": "m", "effort": null}, "by_call": {}, "efforts": {"a1": "high"}},
    "rules": 7,
    "offer": null,
    });
    let bench = Bench::with_memory("2.1.358", "", Some(&memory.to_string()));
    let pins = bench.core.live().pins;
    assert_eq!((pins.session, pins.agent_model.as_deref()), (Some(Level::Low), Some("m")));
    assert_eq!(bench.core.world.cache_losers, ["opus-5-6"]);
    let [notice] = &bench.summaries("notice")[..] else { panic!("one part was unreadable") };
    assert!(notice.contains("`rules`"), "{notice}");
}

#[test]
fn words_that_a_later_claude_code_brings_are_kept() {
    let mut bench = Bench::new("2.1.358", "");
    bench.start_turn("p1", "one", Some("telepathy"));
    bench.end_turn("p1", "out_of_ideas", "");
    assert!(serde_json::to_string(bench.logged("turn")[1]).unwrap().contains("out_of_ideas"));
    let ask = bench.event(json!({"type": "command", "name": "hub", "args": "list"}));
    bench.finish(json!({"type": "agents", "agents": [{"id": "a1", "description": "look", "status": "idle"}]}));
    assert_eq!(bench.answer(ask).unwrap()["text"], "a1  idle       look");
}

#[test]
fn a_mod_that_panics_is_named_once_and_the_others_go_on() {
    struct Buggy;
    impl Mod for Buggy {
        fn on(&mut self, _: &Event<'_>, _: &World, _: &mut Out) {
            panic!("out of range");
        }

        fn draw(&self, _: &World, _: &mut Surfaces) {
            panic!("nor can it draw");
        }
    }
    let mut bench = Bench::new("2.1.358", "");
    let mut all = mods::all();
    all.insert(0, Box::new(Buggy));
    bench.core = Core::with_mods(World::default(), all);
    bench.effects.clear();
    bench.start_turn("t", "go", Some("composer"));
    bench.end_turn("t", "answer", "");
    assert_eq!(bench.logged("turn").len(), 2);
    let notices = bench.summaries("notice");
    assert!(
        matches!(&notices[..], [only] if only.contains("`Buggy`") && only.ends_with("out of range")),
        "{notices:?}"
    );
}

#[test]
fn a_spend_that_cannot_be_recalled_is_asked_for_again_and_blocks_calls_until_it_is() {
    let mut bench = Bench::new("2.1.358", "");
    bench.core.recall_spend(Err("the log is locked".to_owned()));
    bench.start_turn("t", "go", Some("composer"));
    assert!(bench.core.world.decision_block().is_some());
    assert_eq!(bench.effects.iter().filter(|effect| matches!(effect, Effect::RecallSpend(_))).count(), 2);

    bench.core.recall_spend(Ok(1.5));
    bench.settle();
    assert_eq!((bench.core.world.decision_block(), bench.core.world.spent), (None, 1.5));
    let mut successor = bench.restart("");
    successor.core.recall_spend(Err("the log is locked".to_owned()));
    assert_eq!((successor.core.world.decision_block(), successor.core.world.spent), (None, 1.5));
}
