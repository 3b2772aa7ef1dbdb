use serde_json::json;

use crate::companion::bridge::protocol::HostCall;
use crate::companion::framework::Event;
use crate::companion::testing::Bench;
use crate::sys::level::Level;

const OPUS: &str = "claude-opus-5-6";
const JUDGE: &str = "[decision]\nendpoint = 'http://localhost:1'\nmodel = 'jev'\n[resume]\nenabled = false\n";

/// Runs a turn up to its level. `rating` is the judge's answer, if it is asked.
fn level_of(bench: &mut Bench, text: &str, origin: &str, rating: &str) -> Option<Level> {
    let id = format!("t{}", bench.effects.len());
    bench.start_turn(&id, text, Some(origin));
    let ask = bench.step(&id, OPUS);
    if bench.answer(ask).is_none() {
        bench.decide("effort", json!({"type": "choice", "choice": rating, "probabilities": {rating: 0.9}}));
    }
    bench.effort(ask)
}

#[test]
fn only_the_persons_own_words_are_rated_and_a_follow_up_keeps_the_level() {
    let mut bench = Bench::new("2.1.358", JUDGE);
    assert_eq!(level_of(&mut bench, &"why? ".repeat(2_000), "composer", "xhigh"), Some(Level::Xhigh));
    assert_eq!(level_of(&mut bench, "<task-notification>", "task-notification", "low"), None);
    assert_eq!(level_of(&mut bench, "go on", "composer", "low"), Some(Level::Xhigh));
    assert_eq!(level_of(&mut bench, "from elsewhere", "plugin", "low"), None);
    assert_eq!(level_of(&mut bench, "/review 12", "composer", "low"), None);
    let [(_, query)] = bench.queries()[..] else { panic!("one rating was due") };
    assert_eq!(query.state.as_str().unwrap().len(), 4_000);
    let offered = serde_json::to_value(&query.questions).unwrap()["effort"]["criteria"].clone();
    assert_eq!(offered.as_object().unwrap().keys().collect::<Vec<_>>(), ["low", "medium", "high", "xhigh"]);
}

#[test]
fn a_prompt_from_the_panel_is_rated_also_when_claude_code_tells_of_it_as_a_plugins() {
    let mut bench = Bench::new("2.1.358", JUDGE);
    let prompt = "why? ".repeat(2_000);
    bench.write(json!({"id": "1", "action": "send", "text": prompt}));
    assert_eq!(level_of(&mut bench, &prompt, "plugin", "xhigh"), Some(Level::Xhigh));
    assert_eq!(level_of(&mut bench, &prompt, "plugin", "xhigh"), None);
}

#[test]
fn a_tie_goes_down_and_a_late_rating_changes_nothing() {
    let mut bench = Bench::new("2.1.358", JUDGE);
    bench.start_turn("a", "hard?", Some("composer"));
    let ask = bench.step("a", OPUS);
    bench.decide("effort", json!({"type": "choice", "choice": "high", "probabilities": {"high": 0.5, "medium": 0.5}}));
    assert_eq!(bench.effort(ask), Some(Level::Medium));

    bench.start_turn("b", "slow?", Some("composer"));
    let ask = bench.step("b", OPUS);
    bench.core.dispatch(&Event::Timer(bench.queries()[1].0));
    bench.decide("effort", json!({"type": "choice", "choice": "high"}));
    assert_eq!(bench.effort(ask), None);
    assert_eq!(bench.summaries("effort")[1], "medium by session: no rating: no answer within 3s");
}

#[test]
fn pins_win_and_survive_a_restart_but_a_new_endpoint_waits_for_the_next_session() {
    let mut bench = Bench::new("2.1.358", "[effort]\nrater = 'local'\nceiling = 'high'");
    assert_eq!(level_of(&mut bench, "it hangs about once a week", "composer", ""), Some(Level::High));
    bench.write(json!({"id": "1", "action": "pin", "scope": "next", "level": "max"}));
    bench.write(json!({"id": "2", "action": "pin", "scope": "session", "level": "low"}));
    let mut bench = bench.restart(JUDGE);
    let levels = ["task-notification", "composer", "composer"].map(|origin| level_of(&mut bench, "words", origin, ""));
    assert_eq!(levels, [Some(Level::Low), Some(Level::Max), Some(Level::Low)]);

    assert_eq!(bench.core.world.config.decision.endpoint, None);
    assert!(bench.summaries("notice")[0].contains("next session"));
    bench.session_id = "s2";
    assert_eq!(level_of(&mut bench, "words", "composer", "high"), Some(Level::High));
}

#[test]
fn the_claude_backend_gets_one_stricter_retry_and_the_budget_pauses_the_rating() {
    let mut bench = Bench::new("2.1.358", "[spending]\nbudget_usd = 0.5");
    bench.start_turn("a", "words", Some("composer"));
    let ask = bench.step("a", OPUS);
    for (text, input) in [("I think it is hard", 200_000), (r#"{"effort": "high"}"#, 400_000)] {
        bench.finish(json!({"type": "text", "text": text, "usage": {"input": input, "output": 0, "cache_write": 0, "cache_read": 0}}));
    }
    assert!(matches!(bench.calls()[1].1, HostCall::Complete { prompt, .. } if prompt.contains("could not be parsed")));
    assert_eq!((bench.effort(ask), bench.summaries("decision")), (Some(Level::High), vec!["high".to_owned()]));
    assert_eq!(level_of(&mut bench, "more words", "composer", ""), None);
    assert!(bench.summaries("effort")[1].contains("budget of $0.50") && bench.summaries("notice").len() == 1);
}

#[test]
fn the_rater_hears_of_the_turn_before_also_after_a_restart() {
    let mut bench = Bench::new("2.1.358", JUDGE);
    assert_eq!(level_of(&mut bench, "look", "composer", "high"), Some(Level::High));
    let turn_id = bench.core.world.turn.as_ref().unwrap().id.to_string();
    bench.end_turn(&turn_id, "error", &format!("{}Shall I commit?", "é".repeat(2_000)));
    let mut bench = bench.restart(JUDGE);
    assert_eq!(level_of(&mut bench, "yes", "composer", "low"), Some(Level::Low));
    let state = bench.queries()[0].1.state.as_str().unwrap().to_owned();
    assert!(state.starts_with("yes\n\n(The last turn ran at high effort.)\n\n(The last turn failed"), "{state}");
    assert!(state.contains("Shall I commit?"));
    assert_eq!(state.matches('é').count(), 1_485);

    // An answer that gets no rating is still a follow-up.
    assert_eq!(level_of(&mut bench, "go on", "composer", "no level"), Some(Level::Low));
}

#[test]
fn an_unsolved_verdict_raises_the_next_local_rating() {
    let mut bench = Bench::new("2.1.358", "[effort]\nrater = 'local'");
    assert_eq!(level_of(&mut bench, "words", "composer", ""), Some(Level::Medium));
    bench.core.dispatch(&Event::Signal(&super::Signal::Judged(super::Solved::Partly)));
    assert_eq!(level_of(&mut bench, "other words", "composer", ""), Some(Level::High));
}

#[test]
fn a_mark_needs_a_prompt_id() {
    let mut bench = Bench::new("2.1.358", "");
    for (id, prompt_id) in [("1", "p1"), ("2", "")] {
        bench.write(
            json!({"id": id, "action": "mark_effort", "prompt_id": prompt_id, "level": "low", "direction": "too_low"}),
        );
    }
    assert_eq!(bench.summaries("effort_mark"), ["low effort was too low"]);
    assert!(bench.reply("2").unwrap().note.unwrap().contains("prompt_id"));
}
