//! Pauses and limits together, where timing decides and a story cannot force it.

use serde_json::{Value, json};

use crate::api::reply::Status;
use crate::companion::bridge::protocol::{Push, Ticket};
use crate::companion::framework::{Costs, Effect, Event};
use crate::companion::testing::Bench;
use crate::sys::config;

/// A thousand tokens of output cost a dollar.
fn limited(limits: &str) -> String {
    format!("[prices.m]\ninput = 0\noutput = 1000\n[limits]\n{limits}\n")
}

fn ask(bench: &mut Bench) -> Ticket {
    bench.event(json!({"type": "clearance", "model": "m"}))
}

fn goes(bench: &mut Bench) -> bool {
    let ticket = ask(bench);
    bench.answer(ticket) == Some(&json!({"ask_again": false, "stop": null}))
}

fn spend_a_dollar(bench: &mut Bench) {
    bench.event(json!({"type": "step_done", "usage": {"input": 0, "output": 1000, "cache_write": 0, "cache_read": 0}}));
}

fn transcript_shows(bench: &mut Bench, dollars: f64) {
    let asked = bench.effects.iter().rev().find_map(|effect| match effect {
        Effect::ReadCosts(ticket) => Some(*ticket),
        _ => None,
    });
    bench.core.dispatch(&Event::Costs(asked.unwrap(), &Costs { main: dollars, ..Costs::default() }));
    bench.settle();
}

fn holds_steps(bench: &Bench) -> Option<bool> {
    bench.effects.iter().rev().find_map(|effect| match effect {
        Effect::Push(Push::Draw { surfaces }) => Some(surfaces.holds_steps),
        _ => None,
    })?
}

#[test]
fn steps_ask_only_while_something_can_hold_them() {
    let mut bench = Bench::new("2.1.358", "[limits]\nagents = 2");
    assert_eq!(holds_steps(&bench), Some(false));
    bench.write(json!({"id": "1", "action": "pause"}));
    assert_eq!(holds_steps(&bench), Some(true));
    bench.write(json!({"id": "2", "action": "unpause"}));
    assert_eq!(holds_steps(&bench), Some(false));
    assert!(!bench.effects.iter().any(|effect| matches!(effect, Effect::ReadCosts(_))));
}

#[test]
fn a_step_counts_once_whether_the_transcript_is_early_or_late() {
    let mut bench = Bench::new("2.1.358", &limited("session_usd = 4"));
    assert!(!goes(&mut bench), "the earlier spend is not known yet");
    transcript_shows(&mut bench, 1.0);

    assert!(goes(&mut bench));
    transcript_shows(&mut bench, 2.0);
    spend_a_dollar(&mut bench);
    assert!(goes(&mut bench));
    spend_a_dollar(&mut bench);
    transcript_shows(&mut bench, 2.0);
    assert!(goes(&mut bench));
    spend_a_dollar(&mut bench);
    assert!(!goes(&mut bench));

    let mut successor = bench.restart(&limited("session_usd = 4"));
    transcript_shows(&mut successor, 0.0);
    assert!(!goes(&mut successor));
    assert_eq!(successor.summaries("notice"), [""; 0]);
}

#[test]
fn a_limit_that_is_set_later_counts_a_step_that_no_transcript_has_yet() {
    let mut bench = Bench::new("2.1.358", &limited(""));
    bench.step("t", "m");
    spend_a_dollar(&mut bench);
    bench.configure(&limited("session_usd = 1"));
    transcript_shows(&mut bench, 0.0);
    assert!(!goes(&mut bench));
}

#[test]
fn a_raised_limit_survives_a_restart_and_yields_to_a_change_of_the_config() {
    let mut bench = Bench::new("2.1.358", &limited("session_usd = 1"));
    bench.write(json!({"id": "1", "action": "limit", "name": "session_usd", "value": 8}));
    let mut bench = bench.restart(&limited("session_usd = 1"));
    assert_eq!(bench.core.live().limits.session_usd, Some(8.0));
    bench.configure(&limited("session_usd = 3"));
    assert_eq!(bench.core.live().limits.session_usd, Some(3.0));
}

#[test]
fn a_reading_that_never_comes_holds_steps_for_a_while_and_is_then_named() {
    let mut bench = Bench::new("2.1.358", &limited("session_usd = 1"));
    let step = ask(&mut bench);
    assert_eq!(bench.answer(step), None);

    let Some(&Effect::Timer(timer, _)) = bench.effects.iter().rfind(|effect| matches!(effect, Effect::Timer(..)))
    else {
        panic!("no timer");
    };
    bench.core.dispatch(&Event::Timer(timer));
    bench.settle();
    assert_eq!(bench.answer(step).unwrap()["ask_again"], true);
    assert!(bench.summaries("notice")[0].contains("count only"));
    assert!(goes(&mut bench));
    spend_a_dollar(&mut bench);
    assert!(!goes(&mut bench));
}

#[test]
fn an_interrupt_from_the_panel_leaves_the_pause() {
    let mut bench = Bench::new("2.1.358", "");
    bench.start_turn("t", "work", None);
    bench.write(json!({"id": "1", "action": "pause"}));
    let step = ask(&mut bench);
    bench.write(json!({"id": "2", "action": "interrupt"}));
    bench.end_turn("t", "aborted", "");
    assert!(bench.answer(step).is_some());
    assert!(bench.core.live().paused);
}

#[test]
fn esc_ends_the_pause_after_an_interrupt_that_was_refused() {
    let mut bench = Bench::new("2.1.358", "");
    bench.start_turn("t", "work", None);
    bench.write(json!({"id": "1", "action": "pause"}));
    let reply = bench.write(json!({"id": "2", "action": "interrupt", "prompt_id": "earlier"}));
    assert_eq!(reply.unwrap().status, Status::Failed);
    bench.end_turn("t", "aborted", "");
    assert!(!bench.core.live().paused);
}

#[test]
fn a_step_that_is_heard_too_late_asks_again() {
    let mut bench = Bench::new("2.1.358", "");
    bench.write(json!({"id": "1", "action": "pause"}));
    bench.core.world.now = 2_000;
    let event = json!({"number": 9, "session_id": "s1", "event": {"type": "clearance", "model": "m"}});
    let step = bench.core.batch(serde_json::from_value(json!({"events": [event], "asked_until": 1_000})).unwrap());
    bench.settle();
    assert_eq!(bench.answer(step).unwrap()["ask_again"], true);
}

#[test]
fn bad_values_are_refused_by_name() {
    for line in ["session_usd = -1", "session_usd = nan", "agent_usd = \"5\"", "agent_usd = inf", "agents = 1.5"] {
        let (config, problems) = config::parse::<config::Config>("c".as_ref(), &format!("[limits]\n{line}"));
        let key = line.split(' ').next().unwrap();
        assert!(problems[0].to_string().starts_with(&format!("c:2: `{key}` takes a")), "{problems:?}");
        assert_eq!(config.limits, config::Limits::default());
    }
    let mut bench = Bench::new("2.1.358", "");
    let writes: [Value; 2] = [
        json!({"id": "1", "action": "limit", "name": "agents", "value": -2}),
        json!({"id": "2", "action": "pause", "agent_id": "nobody"}),
    ];
    for write in writes {
        assert_eq!(bench.write(write).unwrap().status, Status::Failed);
    }
}

#[test]
fn an_agent_that_never_starts_gives_its_place_under_the_cap_back() {
    let mut bench = Bench::new("2.1.358", &limited("agents = 1"));
    let is_refused = |bench: &mut Bench| {
        let ticket = bench.event(json!({"type": "spawning", "call_id": "workflow", "fork": false}));
        bench.answer(ticket).unwrap()["deny"].is_string()
    };
    assert!(!is_refused(&mut bench));
    assert!(is_refused(&mut bench));
    bench.event(json!({"type": "agent_not_started", "call_id": "workflow"}));
    assert!(!is_refused(&mut bench));
}
