use serde_json::json;

use crate::companion::bridge::protocol::HostCall;
use crate::companion::framework::Event;
use crate::companion::testing::Bench;
use crate::sys::level::Level;

const ALONE: &str = "[resume]\nenabled = false\n[effort]\nrater = 'local'\n";

fn turn(bench: &mut Bench, id: &str, tools: &[&str], reason: &str) {
    bench.start_turn(id, "rename it", Some("composer"));
    work(bench, id, tools, reason);
}

fn work(bench: &mut Bench, id: &str, tools: &[&str], reason: &str) -> Option<Level> {
    let ask = bench.step(id, "claude-opus-5-6");
    for tool in tools {
        bench.event(
            json!({"type": "tool_done", "call_id": "c", "tool": tool, "read_only": false, "denied": *tool == "Denied"}),
        );
    }
    bench.end_turn(id, reason, "I will run the tests.");
    bench.effort(ask)
}

fn judge(bench: &mut Bench, solved: &str) {
    let verdict = json!({"goal": "g", "solved": solved, "gaps": ["1", "2", "3", "4"], "next": ["rename more", "x".repeat(500), "c"]});
    let usage = json!({"input": 1, "output": 1, "cache_write": 1, "cache_read": 1});
    bench.finish(json!({"type": "text", "text": format!("Here {{it}} is:\n{verdict}\nDone."), "usage": usage}));
}

fn forks(bench: &Bench) -> usize {
    bench.calls().iter().filter(|(_, call)| matches!(call, HostCall::Fork { .. })).count()
}

#[test]
fn only_a_finished_turn_with_real_work_is_checked() {
    for (tools, reason, checked) in [
        (&[][..], "answer", false),
        (&["Read", "Denied"], "answer", false),
        (&["Read"; 7], "answer", false),
        (&["Read"; 8], "answer", true),
        (&["Edit"], "answer", true),
        (&["Edit"], "aborted", false),
    ] {
        let mut bench = Bench::new("2.1.358", ALONE);
        turn(&mut bench, "a", tools, reason);
        assert_eq!(
            (forks(&bench), bench.logged("skip").len()),
            (usize::from(checked), usize::from(!checked)),
            "{tools:?}"
        );
    }
}

#[test]
fn a_reply_for_an_older_turn_is_stale_and_the_newer_turn_is_checked_next_unless_the_cache_is_cold() {
    let mut bench = Bench::new("2.1.358", ALONE);
    ["a", "b"].into_iter().for_each(|id| turn(&mut bench, id, &["Edit"], "answer"));
    judge(&mut bench, "no");
    assert_eq!((forks(&bench), bench.core.live().offer), (2, None));
    judge(&mut bench, "partly");
    let verdict = bench.core.live().offer.unwrap().verdict;
    assert_eq!((verdict.gaps.len(), verdict.next.len(), verdict.next[1].chars().count()), (3, 2, 240));

    bench.core.world.gauges.cache_expires = Some(0);
    turn(&mut bench, "c", &["Edit"], "answer");
    assert_eq!(bench.summaries("skip"), ["skipped: the prompt cache has gone cold"]);
    bench.event(json!({"type": "command", "name": "supervisor", "args": "now"}));
    assert_eq!(forks(&bench), 3);
}

#[test]
fn a_next_step_is_taken_once_and_rises_after_two_unsolved_verdicts() {
    let mut bench = Bench::new("2.1.358", ALONE);
    turn(&mut bench, "a", &["Edit"], "answer");
    let levels = ["b", "c"].map(|id| {
        judge(&mut bench, "no");
        let offer = bench.core.live().offer.unwrap().id;
        assert_eq!(bench.write(json!({"id": id, "action": "take_step", "offer": offer, "step": 0})), None);
        assert!(
            bench
                .write(json!({"id": format!("{id}2"), "action": "take_step", "offer": offer, "step": 0}))
                .unwrap()
                .note
                .is_some()
        );
        bench.start_turn(id, "rename more", None);
        work(&mut bench, id, &["Edit"], "answer")
    });
    assert_eq!(levels, [Some(Level::Low), Some(Level::Medium)]);
}

#[test]
fn it_waits_for_the_one_resumed_turn_and_a_person_who_moved_on_gets_no_resume() {
    let mut bench = Bench::new("2.1.358", "[decision]\nendpoint = 'typesafe'\n[effort]\nrater = 'local'");
    turn(&mut bench, "a", &["Edit"], "answer");
    bench.decide("stop", json!({"type": "noul", "noul": 0.5}));
    let [(_, HostCall::Submit { text, .. })] = bench.calls()[..] else { panic!("only the resume was due") };
    bench.start_turn("b", &text.clone(), None);
    assert_eq!(work(&mut bench, "b", &[], "answer"), Some(Level::Low));
    assert_eq!((bench.queries().len(), forks(&bench)), (1, 1));

    turn(&mut bench, "c", &[], "answer");
    bench.event(json!({"type": "submitted", "text": "something else", "origin": "composer"}));
    bench.decide("stop", json!({"type": "noul", "noul": 0.9}));
    turn(&mut bench, "d", &[], "aborted");
    assert_eq!((bench.logged("resume").len(), bench.queries().len()), (1, 2));
}

#[test]
fn a_fork_that_answers_late_or_to_a_successor_or_in_vain_is_counted_and_logged() {
    let usage = json!({"input": 0, "output": 3_000, "cache_write": 0, "cache_read": 0});
    let answer = json!({"type": "text", "text": "{}", "usage": usage});
    let failure = json!({"type": "failed", "cause": "empty-reply", "usage": usage});
    for (case, result) in [("late", &answer), ("restarted", &answer), ("in vain", &failure)] {
        let mut bench = Bench::new("2.1.358", ALONE);
        turn(&mut bench, "a", &["Edit"], "answer");
        let ticket = bench.calls()[0].0;
        match case {
            "late" => bench.core.dispatch(&Event::Timer(ticket)),
            "restarted" => bench = bench.restart(ALONE),
            _ => {}
        }
        bench.event(json!({"type": "done", "ticket": ticket, "result": result}));
        let logged: f64 = bench.logged("failure").iter().filter_map(|payload| payload.cost()).sum();
        assert_eq!((bench.core.live().spent_usd, logged), (0.06, 0.06), "{case}");
    }
}

#[test]
fn a_verdict_waits_for_background_agents_and_a_notification_does_not_clear_it() {
    let mut bench = Bench::new("2.1.358", ALONE);
    bench.start_turn("a", "delegate", Some("composer"));
    bench.event(json!({"type": "agent_started", "agent_id": "x", "call_id": "c", "description": "d", "agent_type": "t", "model": "m"}));
    bench.end_turn("a", "answer", "Started.");
    bench.event(json!({"type": "tool_done", "call_id": "e", "agent_id": "x", "tool": "Edit", "read_only": false, "denied": false}));
    bench.event(json!({"type": "turn_ended", "turn_id": "t", "agent_id": "x", "reason": "answer", "answer": "", "duration_ms": 1}));
    assert_eq!(forks(&bench), 0);
    let mut report = |id: &str| {
        bench.start_turn(id, "<task-notification>", Some("task-notification"));
        bench.end_turn(id, "answer", "It is in.");
    };
    report("b");
    assert_eq!(forks(&bench), 1);
    judge(&mut bench, "no");
    bench.start_turn("c", "<task-notification>", Some("task-notification"));
    bench.end_turn("c", "answer", "A server stopped.");
    assert_eq!((forks(&bench), bench.core.live().offer.unwrap().prompt_id), (1, Some("a".to_owned())));
}
