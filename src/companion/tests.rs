use serde_json::json;

use super::bridge::protocol::{HostCall, Surfaces};
use super::core::Core;
use super::framework::{Effect, Event, Mod, Out, World};
use super::testing::Bench;
use crate::api::reply::{Reply, Status};
use crate::sys::level::Effort;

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
    bench.event(json!({"type": "hello", "cwd": "/", "interactive": true, "version": "2.1.358", "model": "m", "successor": true, "managed": false}));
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
fn a_part_of_the_memory_that_cannot_be_read_is_named_and_the_rest_counts() {
    let mut bench = Bench::new("2.1.358", "");
    bench.write(json!({"id": "p", "action": "pause"}));
    let mut memory: serde_json::Value = serde_json::from_str(bench.memory().unwrap()).unwrap();
    memory["rules"] = json!(7);
    let successor = Bench::with_memory("2.1.358", "", Some(&memory.to_string()));
    assert!(successor.core.live().paused);
    let [notice] = &successor.summaries("notice")[..] else { panic!("one part was unreadable") };
    assert!(notice.contains("`rules`"), "{notice}");
}

#[test]
fn the_order_of_the_mods_does_not_change_what_they_draw() {
    let mut bench = Bench::new("2.1.358", "[limits]\nsession_usd = 1");
    let draw = |mods: Vec<&dyn Mod>, world: &World| {
        let mut surfaces = Surfaces::default();
        mods.iter().for_each(|it| it.draw(world, &mut surfaces));
        surfaces
    };
    for action in ["unpause", "pause"] {
        bench.write(json!({"id": action, "action": action}));
        let Core { mods, world, .. } = &bench.core;
        let drawn = draw(mods.each().collect(), world);
        assert_eq!(drawn.holds_steps, Some(true));
        assert_eq!(drawn, draw(mods.each().rev().collect(), world));
    }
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
    bench.core.mods.under_test.push(Box::new(Buggy));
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
