//! Types running text into every state of the panel, and deliberate keys at every speed.

use crossterm::event::{Event, KeyCode};
use proptest::prelude::*;
use serde_json::json;

use super::testing::{Rig, entry};
use super::typing::{PAUSE, PAUSE_IN_SENTENCE};
use crate::api::queue::Held;
use crate::api::socket::protocol::{Action, Live};
use crate::panel::state::effect::{Effect, Msg};
use crate::session::host::Status;
use crate::sys::clock::{Millis, SECOND};

/// Milliseconds between keys. At 0 they come in one read.
const SPEEDS: [Millis; 4] = [0, 60, 150, 300];
const NOTICE: &str = "your typing went to the panel";

const TEXTS: &str = "yes|no|ok|Yes|No|OK|yep|nope|continue|next|make it so|Make it so|do it|done|go on|go ahead|\
why|quit|exit|proceed|please stop|pnpm test|python3 x.py|cs is fine|check|commit|very good|version 2|xml, not json|\
x is 3|, and then|, 2 more|1,2|2m|3d|5m|1st of all|2 sentences|4 x 4|ten|tea|team|Team|end|each one|email me|\
run the tests|redo|Run it|Edit the file|Next|ask me|as is|just stop|keep going|test|to do|fix the flaky test|\
Do it|what does x do?|a|and now send it|sure|stop|swap the order|send it|#include x|so what now|see above|show me the diff|sounds good, ship it|Stop|\
Switch to main|Please go on|Push it|PR 12|$5 at most|$ ls|I think so|Is it done|Build it|But why|\
Use it|Undo|Quit|QUIT|{ a: 1 }|} else| so it goes|é bom|first line\rsecond line|no\rsend it";

/// Each of these is a deliberate key, until Enter follows it.
const KEYS: &str = "y|n|m|d|k|x|c|e|v|p|q|r|w|R|E|N|M|,|,2|cs|xy|en|4x|U|QU|}|P|$";

const STATES: [&str; 14] = ["", "Q", "2", "2 enter", "4", "4 z", ": k e r enter", "S", "?", "x", ",", "e", "c", "p"];

/// A session with running agents, a verdict, a rule hit and a permission prompt, after `keys` and a pause.
fn rig(keys: &str, step: &str, size: (u16, u16)) -> Rig {
    let mut rig = Rig::new(size.0, size.1);
    rig.app.shared.settings.config.permissions.answer_from_panel = true;
    rig.app.shared.followed.host.as_mut().unwrap().status = Status::Waiting("permission".into());
    let hit = json!({"rule": "r", "file": "/r.md", "action": "deny", "agent": "main", "tool": "Bash", "before": "", "matched": "m", "after": "", "told": ""});
    rig.log(vec![entry(10, "rule", "prompt-12", hit)]);
    let verdict = json!({
        "goal": "Retry", "solved": "partly", "gaps": ["429"], "shortcuts": [], "needs_approval": [],
        "next": [step, "Honour Retry-After"], "latency_ms": 1, "stale": false,
    });
    rig.log(vec![entry(11, "verdict", "prompt-2", verdict.clone())]);
    rig.set_live(|live| {
        live.working = keys != "c";
        live.running_agents = serde_json::from_value(json!([{"id": "a2", "description": "two"}])).unwrap();
        live.queue = serde_json::from_value(json!([{"id": "a", "text": "one"}, {"id": "b", "text": "two"}])).unwrap();
        live.queue_held = Some(Held::Interrupted);
        live.offer =
            serde_json::from_value(json!({"id": 7, "prompt_id": "prompt-2", "since": 0, "verdict": verdict})).unwrap();
        live.permissions = serde_json::from_value(json!([{"id": 5, "tool": "Bash", "input": {}, "since": 0}])).unwrap();
        live.rules =
            serde_json::from_value(json!([{"name": "r", "path": "/r.md", "enabled": true, "hits": 1}])).unwrap();
    });
    rig.wait(SECOND);
    rig.press(keys);
    rig.screen();
    rig.wait(SECOND);
    rig
}

fn busy(keys: &str) -> Rig {
    rig(keys, "Run the tests", (60, 40))
}

fn event(character: char) -> Event {
    Event::Key(if character == '\r' { KeyCode::Enter } else { KeyCode::Char(character) }.into())
}

/// The effects up to the last key.
fn type_text(rig: &mut Rig, text: &str, gap: Millis) -> Vec<Effect> {
    if gap == 0 {
        return rig.send(Msg::Input(text.chars().map(event).collect()));
    }
    let mut effects = Vec::new();
    for character in text.chars() {
        effects.extend(rig.wait(gap));
        effects.extend(rig.send(Msg::Input(vec![event(character)])));
    }
    effects
}

fn type_and_wait(rig: &mut Rig, text: &str, gap: Millis) -> Vec<Effect> {
    let mut effects = type_text(rig, text, gap);
    effects.extend(rig.wait(PAUSE_IN_SENTENCE));
    effects
}

fn actions(effects: Vec<Effect>) -> Vec<Action> {
    let action = |effect| match effect {
        Effect::Write(_, write) => write.action,
        other => panic!("{other:?}"),
    };
    effects.into_iter().map(action).collect()
}

#[test]
fn running_text_has_no_effect_in_any_state_at_any_speed() {
    let unfinished = TEXTS.split('|').filter(|text| text.len() > 1).map(str::to_owned);
    let finished = TEXTS.split('|').chain(KEYS.split('|')).map(|text| format!("{text}\r"));
    let texts: Vec<String> = unfinished.chain(finished).collect();
    for state in STATES {
        let mut rig = busy(state);
        for (index, text) in texts.iter().enumerate() {
            for gap in [SPEEDS[0], SPEEDS[1 + index % 3]] {
                rig.press(&format!("esc esc esc esc 1 esc {state}"));
                rig.wait(SECOND);
                let effects = type_and_wait(&mut rig, text, gap);
                // Enter opens the session that is selected in the list, which writes nothing.
                let harmful: Vec<_> = effects.iter().filter(|effect| !matches!(effect, Effect::Follow(_))).collect();
                assert!(harmful.is_empty(), "{text:?} after `{state}` at {gap} ms: {harmful:?}");
            }
        }
    }
}

#[test]
fn running_text_neither_answers_a_question_nor_settles_a_plan() {
    let question = |is_multiple| {
        let options = json!([{"label": "a"}, {"label": "b"}, {"label": "c"}, {"label": "d"}]);
        let questions = json!([{"question": "Which?", "options": options, "multi_select": is_multiple}]);
        json!({"questions": [{"id": 5, "since": 0, "questions": questions}]})
    };
    let plan = json!({"permissions": [{"id": 5, "since": 0, "tool": "ExitPlanMode", "input": {"plan": "Do it"}}]});
    for (waiting, deliberate) in [(question(false), "2"), (question(true), "2\ry"), (plan, "y")] {
        let waiting: Live = serde_json::from_value(waiting).unwrap();
        let mut rig = busy("");
        rig.set_live(|live| {
            live.questions = waiting.questions;
            live.permissions = waiting.permissions;
        });
        let open = |rig: &mut Rig, state: &str| {
            rig.press(&format!("esc esc esc {state}"));
            rig.screen();
            rig.wait(SECOND);
        };
        for (index, text) in TEXTS.split('|').chain(KEYS.split('|')).chain(["pn", "ps aux"]).enumerate() {
            for state in ["", "p"] {
                open(&mut rig, state);
                assert_eq!(
                    type_and_wait(&mut rig, &format!("{text}\r"), SPEEDS[index % 4]),
                    [],
                    "{text:?} after `{state}`"
                );
            }
        }
        open(&mut rig, "p");
        assert_eq!(actions(type_and_wait(&mut rig, deliberate, SECOND)).len(), 1, "{deliberate}");
    }
}

#[test]
fn text_leaves_the_screen_and_the_drafts_as_they_were_and_is_told_of() {
    let mut rig = busy("");
    for text in ["yes", "make it so", "keep going", "2 more", "what does x do?", "swap\rthe order"] {
        rig.press("s d r a f t esc");
        let before = (rig.app.deck.focus, rig.app.deck.cursor().paused, rig.app.deck.detail.reader.expanded);
        assert_eq!(type_and_wait(&mut rig, &format!("{text}\r"), 100), [], "{text}");
        assert!(rig.screen().contains(NOTICE), "{text}:\n{}", rig.screen());
        assert_eq!((rig.app.deck.focus, rig.app.deck.cursor().paused, rig.app.deck.detail.reader.expanded), before);
        assert_eq!(actions(type_text(&mut rig, "s!\r", SECOND)), [message("draft!")], "{text}");
    }
}

fn message(text: &str) -> Action {
    Action::Send { agent_id: None, text: text.into(), now: false }
}

#[test]
fn after_a_pause_a_message_goes_with_its_enter_at_any_speed() {
    for gap in SPEEDS.into_iter().chain([SECOND]) {
        let mut rig = busy("s");
        assert_eq!(actions(type_text(&mut rig, "stop, quit and exit\r", gap)), [message("stop, quit and exit")]);
    }
}

#[test]
fn a_message_that_follows_s_with_no_pause_is_sent_only_by_a_y_that_stands_alone() {
    let asked = || {
        let mut rig = busy("");
        type_and_wait(&mut rig, "swap the", 100);
        assert_eq!(type_and_wait(&mut rig, " order\r", 100), []);
        assert!(rig.screen().contains("wap the order") && rig.screen().contains("Did you mean"), "{}", rig.screen());
        rig
    };
    assert_eq!(actions(type_and_wait(&mut asked(), "y", 0)), [message("wap the order")]);
    for more in ["yes", "y\r", "\r", "n"] {
        assert_eq!(type_and_wait(&mut asked(), more, 100), [], "{more}");
    }
    let mut rig = asked();
    type_and_wait(&mut rig, "n", 0);
    assert_eq!(actions(type_text(&mut rig, "s\r", 100)), [message("wap the orders")]);
}

#[test]
fn a_command_in_a_run_of_keys_is_asked_about_and_esc_cancels_one_that_waits() {
    let mut rig = busy("");
    assert_eq!(type_and_wait(&mut rig, "1d", 60), []);
    assert!(rig.screen().contains("Yes, go on sending `dismiss`"), "{}", rig.screen());
    assert_eq!(actions(type_and_wait(&mut rig, "y", 0)), [Action::Dismiss { offer: 7 }]);

    type_text(&mut rig, "n", 0);
    assert_eq!(rig.hurry("esc"), []);
    assert_eq!(rig.wait(SECOND), []);
}

#[test]
fn one_key_that_means_nothing_leaves_a_question_open() {
    let mut rig = busy("x");
    assert_eq!(type_and_wait(&mut rig, "w", 0), []);
    assert!(!rig.screen().contains(NOTICE));
    assert_eq!(actions(type_and_wait(&mut rig, "y", 0)).len(), 1);
}

#[test]
fn deliberate_keys_write_once_within_a_pause_at_any_speed() {
    let sequences = [
        ("n", "next step"),
        ("d", "dismiss"),
        ("xy", "interrupt"),
        ("enM", "pin"),
        (",2", "switch"),
        ("kjP", "pause"),
        ("vy", "check"),
    ];
    for (keys, name) in sequences {
        let slowly = actions(type_and_wait(&mut busy(""), keys, SECOND));
        assert_eq!(slowly.len(), 1, "{name}");
        for gap in SPEEDS {
            let mut rig = busy("");
            let mut effects = type_text(&mut rig, keys, gap);
            assert!(!effects.is_empty() || rig.screen().contains("… sending"), "{name} at {gap} ms");
            effects.extend(rig.wait(PAUSE));
            assert_eq!(actions(effects), slowly, "{name} at {gap} ms");
            assert_eq!(rig.app.typing.due(), None);
        }
    }
}

#[test]
fn a_pause_for_thought_does_not_end_a_sentence_but_esc_does() {
    let mut rig = busy("");
    type_text(&mut rig, "now let me ", 100);
    rig.wait(SECOND);
    assert_eq!(type_text(&mut rig, "scan it\r", 100), []);
    assert_eq!(rig.hurry("ctrl-c"), [Effect::Quit]);
    type_text(&mut rig, "hello", 100);
    assert_eq!(rig.hurry("esc d").len(), 1);
}

#[test]
fn a_panel_that_stalls_inside_a_word_still_takes_it_for_one() {
    let mut rig = busy("");
    type_text(&mut rig, "n", 0);
    rig.app.shared.now += 2 * SECOND;
    assert_eq!(type_and_wait(&mut rig, "o", 0), []);
}

#[test]
fn a_paste_with_enter_hard_behind_it_is_not_sent() {
    let mut rig = busy("");
    rig.paste("meant for the other pane");
    assert_eq!(type_and_wait(&mut rig, "\r", 0), []);
    assert!(rig.screen().contains("Did you mean"));
}

#[test]
fn a_long_next_step_is_sent_only_after_every_line_could_be_read() {
    let words: Vec<String> = (0..400).map(|number| format!("w{number:03}")).collect();
    for size in [(40, 12), (60, 20), (60, 40), (80, 24), (160, 12)] {
        let mut rig = rig("", &words.join(" "), size);
        assert_eq!(type_and_wait(&mut rig, "ny", 0), [], "it has not been drawn");
        rig.screen();
        assert_eq!(rig.press("y"), []);
        let mut seen = rig.screen();
        assert!(seen.contains("scroll to its end first") && seen.contains("lines below"), "{seen}");
        for _ in 0..words.len() {
            rig.press("space");
            seen += &rig.screen();
            if !rig.screen().contains(" below ") {
                break;
            }
        }
        assert!(words.iter().all(|word| seen.contains(word)), "{size:?}");
        assert_eq!(actions(rig.press("y")), [Action::TakeStep { offer: 7, step: 0 }]);
    }
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn no_sentence_of_these_words_writes_at_an_uneven_pace(
        state in prop::sample::select(&STATES[..]),
        words in prop::collection::vec(prop::sample::select(TEXTS.split('|').collect::<Vec<_>>()), 2..6),
        gaps in prop::collection::vec(1..PAUSE, 1..20),
    ) {
        let mut rig = busy(state);
        let mut effects = Vec::new();
        for (character, gap) in (words.join(" ") + "\r").chars().zip(gaps.iter().cycle()) {
            effects.extend(type_text(&mut rig, &character.to_string(), *gap));
        }
        effects.extend(rig.wait(PAUSE));
        prop_assert_eq!(effects, []);
    }
}
