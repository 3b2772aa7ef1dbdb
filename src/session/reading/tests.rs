//! Tests of the folds that are run on demand: the timeline and what fills the context.

use serde_json::json;

use super::context_parts::{Content, ContextParts};
use super::timeline::{Activity, Timeline, busy_times, length};
use crate::session::sample::{self, Sample};
use crate::sys::clock::SECOND;

/// A sample puts two seconds between records by itself.
fn after(mut sample: Sample, seconds: i64) -> Sample {
    sample.seconds += seconds - 2;
    sample
}

#[test]
fn time_goes_to_the_model_to_tools_and_to_the_person_and_rest_to_nobody() {
    let folder = tempfile::tempdir().unwrap();
    let main = Sample::new("s1", 0).prompt("go").launch("high", "a1", "look");
    let main = after(main.call("high", "t1", "Bash", json!({"command": "make"})), 30).result("t1", "ok", false);
    let main = after(main.call("high", "t2", "ExitPlanMode", json!({"plan": "# Plan"})), 60).result("t2", "ok", false);
    let main = after(main.call("high", "t3", "Bash", json!({"command": "rm x"})), 10);
    main.result("t3", "The user doesn't want to proceed", true).answer("high", "done").save(folder.path());
    let agent = Sample::new("a1", 3).prompt("look").answer("low", "seen");
    after(agent, 3600).prompt("again").answer("low", "seen again").save(folder.path());

    let session = sample::read(folder.path());
    let timeline = Timeline::of(&session, &session.turns[0]);
    assert_eq!(Activity::ALL.map(|activity| timeline.lanes[0].total(activity) / SECOND), [10, 30, 70, 2]);
    assert_eq!(timeline.lanes[1].running_time(), 4 * SECOND);
    assert_eq!(session.agents[0].work.duration(), Some(4 * SECOND));
    assert_eq!(busy_times(&timeline.lanes).iter().map(length).collect::<Vec<_>>(), [112 * SECOND, 2 * SECOND]);
    assert_eq!(timeline.slowest.iter().map(|call| call.id.as_str()).collect::<Vec<_>>(), ["t2", "t1", "t3"]);
}

#[test]
fn the_parts_of_the_context_add_up_to_what_was_measured_since_the_compaction() {
    let folder = tempfile::tempdir().unwrap();
    let usage = json!({"input_tokens": 320_000, "output_tokens": 10});
    let last = json!({"id": "last", "model": "claude-opus-5-6", "content": [], "usage": usage});
    Sample::new("s1", 0)
        .prompt("old")
        .call("high", "t0", "Grep", json!({"pattern": "x"}))
        .result("t0", &"x".repeat(90_000), false)
        .record(json!({"type": "system", "subtype": "compact_boundary"}))
        .prompt("new")
        .call("high", "t1", "Read", json!({"file_path": "/src/api-server/big.rs"}))
        .result("t1", &"x".repeat(33_000), false)
        .record(json!({"type": "assistant", "message": last}))
        .save(folder.path());

    let filling = ContextParts::of(&sample::read(folder.path())).unwrap();
    assert_eq!(filling.measured, Some(320_000));
    assert_eq!(filling.total(), 320_000);
    assert_eq!((&filling.portions[0].content, filling.portions[0].tokens), (&Content::Start, 304_009));
    let largest: Vec<_> = filling.largest.iter().map(|output| (output.subject.as_str(), output.tokens)).collect();
    assert_eq!(largest, [("big.rs", 10_000)]);
}
