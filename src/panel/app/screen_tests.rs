use crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use proptest::prelude::*;
use serde_json::json;

use super::testing::{Rig, entry};
use crate::api::reply::Reply;
use crate::panel::panes::OnDisk;
use crate::panel::state::effect::{Effect, Msg};
use crate::panel::state::shared::{Followed, Link};
use crate::panel::widgets::key_table::Verb;
use crate::panel::widgets::keys::Keymap;
use crate::session::fleet::{Card, Summary};
use crate::session::host::Status;

/// `INSTA_UPDATE=always cargo test --lib ui` writes the snapshots anew.
fn snapshot(name: &str, prepare: impl Fn(&mut Rig)) {
    let screens = [(40, 12), (60, 40), (80, 24), (160, 50)].map(|(columns, rows)| {
        let mut rig = Rig::new(columns, rows);
        prepare(&mut rig);
        (columns, rig.screen())
    });
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| {
        screens.iter().for_each(|(columns, screen)| insta::assert_snapshot!(format!("{name}-{columns}"), screen))
    });
}

#[test]
fn overview() {
    snapshot("overview", |_| {});
}

#[test]
fn a_turn_and_an_agent_opened() {
    snapshot("turn", |rig| drop(rig.press("g j enter")));
    snapshot("agent", |rig| drop(rig.press("2 enter")));
}

#[test]
fn plans_tasks_questions_and_unknown_tools_are_never_raw_json() {
    let mut rig = Rig::new(60, 60);
    let todos =
        json!([{"content": "Empty it", "status": "completed"}, {"content": "Fill it", "status": "in_progress"}]);
    let questions =
        json!([{"question": "Which shelf?", "options": [{"label": "Top", "description": "near the light"}]}]);
    rig.append(|main| {
        main.prompt("plan")
            .call("low", "c1", "ExitPlanMode", json!({"plan": "# Sort\n\n- **jars**"}))
            .call("low", "c2", "TodoWrite", json!({"todos": todos}))
            .call("low", "c3", "TaskUpdate", json!({"taskId": "2", "status": "completed"}))
            .call("low", "c4", "AskUserQuestion", json!({"questions": questions}))
            .call("low", "c5", "mcp__shop__order", json!({"item": "salt"}))
    });
    rig.press("enter");
    let screen = rig.screen();
    for words in
        ["│ • jars", "✓ Empty it", "▸ Fill it", "✓ task 2 done", "? Which shelf?", "○ Top  near the light", "item salt"]
    {
        assert!(screen.contains(words), "{words}:\n{screen}");
    }
    assert!(!screen.contains('{'), "{screen}");
}

#[test]
fn writing_after_a_failure() {
    snapshot("send", |rig| {
        rig.press("2 k s");
        rig.paste("run it 50 times with 8 threads\nand keep the logs");
        let [Effect::Write(_, write)] = &rig.press("enter")[..] else { panic!() };
        rig.send(Msg::Replied(write.id.clone(), Ok(Reply::failed("the agent has no inbox"))));
        rig.press("s");
    });
}

fn verdict() -> serde_json::Value {
    json!({
        "goal": "Retry the token refresh with backoff", "solved": "partly", "gaps": ["429 replies are not retried"],
        "shortcuts": ["The failing test was not run again"], "needs_approval": [], "next": ["Run the client tests", "Honour Retry-After"],
        "usage": {"input": 5, "output": 120, "cache_write": 300, "cache_read": 41_000}, "cost_usd": 0.012, "latency_ms": 2100, "stale": false,
    })
}

fn decide(rig: &mut Rig) {
    let answer = json!({"type": "choice", "choice": "xhigh", "probabilities": {"low": 0.0, "medium": 0.01, "high": 0.06, "xhigh": 0.93}});
    let decision = json!({
        "purpose": "effort", "excerpt": "why does the auth test flake?", "questions": {"effort": "How much is still to be found out?"},
        "backend": "system-one", "model": "jev-1.13.0", "answers": {"effort": answer}, "latency_ms": 210, "cost_usd": 0.0001,
    });
    let effort = json!({"level": "xhigh", "chosen_by": "rating", "reason": "rated xhigh 0.93", "session_level": "medium", "changed": true});
    rig.log(vec![
        entry(10, "verdict", "prompt-2", verdict()),
        entry(11, "decision", "prompt-12", decision),
        entry(12, "effort", "prompt-12", effort),
    ]);
    let offer = json!({"id": 7, "prompt_id": "prompt-2", "since": 0, "verdict": verdict()});
    rig.set_live(|live| (live.offer, live.spent_usd) = (serde_json::from_value(offer).unwrap(), 0.012));
}

#[test]
fn a_verdict_and_a_decision() {
    snapshot("verdict", decide);
    snapshot("decision", |rig| {
        decide(rig);
        rig.press("3 enter");
    });
}

#[test]
fn a_next_step_is_sent_only_once_it_could_be_read() {
    for (rows, at_once) in [(40, true), (10, false)] {
        let mut rig = Rig::new(40, rows);
        decide(&mut rig);
        rig.screen();
        assert_eq!(rig.press("n"), [], "it has only just appeared");
        rig.app.shared.now += 1_000;
        assert_eq!(rig.press("n").len(), usize::from(at_once));
        assert!(rig.screen().contains("Run the client tests"));
    }
}

#[test]
fn rule_hits_and_rules() {
    let hit = |rig: &mut Rig| {
        let hit = json!({
            "rule": "no-unwrap", "file": "/r/no-unwrap.md", "action": "deny", "agent": "main", "tool": "Edit", "path": "src/auth.rs",
            "before": "let token = cache.get()", "matched": ".unwrap()", "after": ";\nsend(token)", "told": "Return an error instead.",
        });
        rig.log(vec![entry(10, "rule", "prompt-12", hit)]);
        let rules = json!([
            {"name": "broken", "path": "/r/broken.md", "enabled": true, "hits": 0, "error": "/r/broken.md:2: bad regex `(open`"},
            {"name": "no-unwrap", "path": "/r/no-unwrap.md", "enabled": true, "hits": 1, "last_hit": 0},
        ]);
        rig.set_live(|live| live.rules = serde_json::from_value(rules).unwrap());
    };
    for (name, keys) in [("hits", "4"), ("hit", "4 enter"), ("rules", "4 z")] {
        snapshot(name, |rig| {
            hit(rig);
            rig.press(keys);
        });
    }
}

#[test]
fn all_sessions() {
    snapshot("sessions", |rig| {
        let summary = Summary { title: Some("an older one".into()), ..Summary::of(rig.app.shared.session().unwrap()) };
        let card = Card { id: "s0".into(), summary, since: Some(0), ..Default::default() };
        rig.press("S");
        rig.report(Verb::Sessions, OnDisk { cards: vec![card.into()], done: 0 });
    });
    snapshot("attention", |rig| drop(rig.press("A")));
}

#[test]
fn a_permission_is_shown_whole_and_allowed_only_after_its_end_was_seen() {
    let mut rig = Rig::new(60, 12);
    rig.app.shared.settings.config.permissions.answer_from_panel = true;
    rig.app.shared.followed.host.as_mut().unwrap().status = Status::Waiting("permission".into());
    let command = format!("{}ls \x1b]0;; rm -rf x", "true\n".repeat(30));
    let request = json!([{"id": 5, "tool": "Bash", "input": {"command": command}, "since": 0}]);
    rig.set_live(|live| live.permissions = serde_json::from_value(request).unwrap());
    rig.press("p");
    rig.screen();
    rig.app.shared.now += 1_000;
    assert_eq!(rig.press("y G"), []);
    assert!(rig.screen().contains("ls \\u{1b}]0;; rm -rf x"));
    assert_eq!(rig.press("y").len(), 1);
}

#[test]
fn overlays() {
    snapshot("stop", |rig| drop(rig.press("x")));
    snapshot("help", |rig| drop(rig.press("?")));
    snapshot("welcome", |rig| {
        *rig = Rig::empty(rig.app.shared.size.0, rig.app.shared.size.1);
        rig.send(Msg::Followed(Followed { searched: true, ..Followed::default() }));
        rig.report(Verb::Sessions, OnDisk { cards: Vec::new(), done: 0 });
    });
}

#[derive(Clone, Debug)]
enum Deed {
    Key(String),
    Paste(String),
    Event(Event),
}

fn any_deed() -> impl Strategy<Value = Deed> {
    let keymap = Keymap::default();
    let bound =
        keymap.browse.iter().chain(&keymap.compose).flat_map(|binding| &binding.keys).map(|key| key.written.clone());
    let keys: Vec<String> = bound.chain(["backspace", "delete", "n", "é"].map(String::from)).collect();
    let kinds = vec![MouseEventKind::Down(MouseButton::Left), MouseEventKind::ScrollUp, MouseEventKind::ScrollDown];
    let mouse = |(kind, column, row)| {
        Deed::Event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    };
    prop_oneof![
        8 => prop::sample::select(keys).prop_map(Deed::Key),
        1 => any::<String>().prop_map(Deed::Paste),
        2 => (prop::sample::select(kinds), 0..60_u16, 0..40_u16).prop_map(mouse),
        1 => (1..170_u16, 1..50_u16).prop_map(|(columns, rows)| Deed::Event(Event::Resize(columns, rows))),
        1 => (1..6_u16, 1..6_u16).prop_map(|(columns, rows)| Deed::Event(Event::Resize(columns, rows))),
    ]
}

proptest! {
    #![proptest_config(crate::seeded(40))]

    #[test]
    fn no_input_or_size_breaks_the_screen(deeds in prop::collection::vec(any_deed(), 1..60)) {
        let mut rig = Rig::new(60, 40);
        for deed in deeds {
            match deed {
                Deed::Key(name) => rig.press(&name),
                Deed::Paste(text) => rig.paste(&text),
                Deed::Event(event) => rig.send(Msg::Input(vec![event])),
            };
            prop_assert!(!rig.screen().chars().any(|c| c.is_control() && c != '\n'));
        }
    }
}

#[test]
fn a_spent_budget_stays_on_the_screen() {
    let mut rig = Rig::new(40, 30);
    rig.set_live(|live| live.spent_usd = 2.01);
    assert!(rig.screen().contains("mods paused: $2.01 of $2.00"), "{}", rig.screen());
}

#[test]
fn with_no_bridge_a_question_and_a_plan_are_read_from_the_transcript() {
    let question = json!({"questions": [{"question": "Which store?", "options": [{"label": "SQLite"}]}]});
    for (tool, input, text) in [
        ("AskUserQuestion", question, "• SQLite"),
        ("ExitPlanMode", json!({"plan": "Move **every** table"}), "Move every table"),
    ] {
        let mut rig = Rig::new(60, 40);
        rig.append(|sample| sample.call("high", "q", tool, input));
        rig.app.shared.followed.host.as_mut().unwrap().status = Status::Waiting("input needed".into());
        rig.app.shared.link = Link::Connecting;
        rig.app.shared.history = Default::default();
        rig.app.shared.history.loaded = true;
        assert_eq!(rig.press("p"), []);
        let screen = rig.screen();
        assert!(screen.contains(text) && screen.contains("Answer it in Claude Code: no bridge"), "{screen}");
    }
}
