//! Tests of the timeline and of the context's screen, with their jobs run in place.

use std::sync::{Arc, mpsc};

use super::testing::Rig;
use crate::panel::state::effect::Msg;
use crate::panel::state::job::Worker;
use crate::panel::widgets::key_table::Verb;
use crate::sys::paths::Paths;

fn screen_after(rig: &mut Rig, keys: &str, pane: Verb) -> String {
    rig.press(keys);
    let (_, job) = rig.app.jobs().into_iter().find(|(owner, _)| *owner == pane).unwrap();
    let (sender, news) = mpsc::channel();
    let wanted = Arc::new(());
    (job.work)(&mut Worker::new(Paths::all_in(rig.folder.path()), &wanted, move |found| sender.send(found).unwrap()));
    rig.send(Msg::News(pane, job.key, news.recv().unwrap()));
    rig.screen()
}

#[test]
fn the_timeline_has_a_lane_for_each_agent_and_leads_to_a_call() {
    let mut rig = Rig::new(80, 30);
    let running = screen_after(&mut rig, ": t i m e enter", Verb::Timeline);
    for part in ["turn 4", "reproduce the flake", "find refresh", "▃▃▃▃▃▃▃▃    42s"] {
        assert!(running.contains(part), "{part}\n{running}");
    }
    let earlier = screen_after(&mut rig, "[ [", Verb::Timeline);
    assert!(earlier.contains("turn 2") && earlier.contains("Bash ✗ cargo test client"), "{earlier}");
    rig.press("G enter");
    assert!(rig.screen().contains("Turn 2"));
    assert!(rig.app.jobs().iter().all(|(owner, _)| *owner != Verb::Timeline));
}

#[test]
fn the_context_names_its_parts_and_leads_to_an_output() {
    let mut rig = Rig::new(60, 40);
    let message = serde_json::json!({"id": "last", "model": "claude-opus-5-6", "usage": {"input_tokens": 320_000}});
    rig.append(|main| {
        main.result("t3", &"ok\n".repeat(900), false)
            .record(serde_json::json!({"type": "assistant", "message": message}))
    });
    let screen = screen_after(&mut rig, ": c o n t enter", Verb::Context);
    for part in ["320k tokens measured", "System prompt, tools", "Largest outputs"] {
        assert!(screen.contains(part), "{part}\n{screen}");
    }
    rig.press("G enter");
    assert!(rig.screen().contains("Turn 4"));
}
