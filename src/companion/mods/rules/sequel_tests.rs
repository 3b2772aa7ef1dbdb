//! What is logged of the model's conduct after a hit.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use crate::companion::framework::{Effect, Event};
use crate::companion::testing::Bench;
use crate::rules::{Outcome, Rule, RuleSet};

fn bench(front: &str) -> Bench {
    let mut bench = Bench::new("2.1.358", "");
    let rule = Rule::parse("r", Path::new("/r.md"), &format!("---\ncondition: x\n{front}\n---\nNo x.")).unwrap();
    bench.core.dispatch(&Event::Rules(&Arc::new(RuleSet { project: "/src".into(), rules: vec![rule] })));
    bench.start_turn("t1", "go", None);
    bench
}

/// Plays a run: `step`, a matching `call` or `text`, an `end` or `abort`, `off`, and a new `turn`. With `@`, it is a subagent's.
fn play(bench: &mut Bench, script: &str) {
    for word in script.split(' ') {
        let agent_id = word.strip_suffix('@').map(|_| "a1");
        let ended =
            |reason| json!({"type": "turn_ended", "turn_id": "t1", "reason": reason, "answer": "", "duration_ms": 1.0});
        let mut event = match word.trim_end_matches('@') {
            "step" => json!({"type": "step_begun"}),
            "call" => json!({"type": "tool_call", "call_id": "c", "tool": "Bash", "input": {"command": "x"}}),
            "text" => json!({"type": "said", "text": "x", "thoughts": []}),
            "end" => ended("answer"),
            "abort" => ended("aborted"),
            "turn" => json!({"type": "turn_started", "turn_id": "t1", "text": "more"}),
            "off" => {
                bench.write(json!({"id": "w", "action": "switch_rule", "rule": "r", "enabled": false}));
                continue;
            }
            other => panic!("{other}"),
        };
        event["agent_id"] = json!(agent_id);
        bench.event(event);
        if let Some(at) = bench.effects.iter().position(|effect| matches!(effect, Effect::Check(..))) {
            let Effect::Check(ticket, check) = bench.effects.remove(at) else { unreachable!() };
            let outcome = Outcome::of_first_rule();
            bench.core.dispatch(&Event::Checked(ticket, &check, &outcome));
            bench.settle();
        }
    }
}

#[test]
fn only_what_follows_in_the_same_run_once_the_model_has_heard_counts() {
    let reminds = "interruptMode: never";
    for (front, script, outcomes) in [
        ("", "step call step end", "complied"),
        ("", "step call step call step end", "tried again, complied"),
        ("", "step call call step end", "complied, complied"),
        ("", "step call step step@ call@ step@ end@ end", "complied, complied"),
        ("", "step call step end turn step call", "complied"),
        ("", "step call step abort turn step end", ""),
        ("", "step call step off step end", ""),
        (reminds, "step call step call step end", "tried again"),
        (reminds, "step text end", ""),
        (reminds, "step text end turn step text end", "tried again"),
        (reminds, "step@ text@ end@ step@ end@", ""),
    ] {
        let mut bench = bench(front);
        play(&mut bench, script);
        assert_eq!(bench.summaries("rule_outcome").join(", ").replace("r: the model ", ""), outcomes, "{script}");
        assert_eq!(bench.summaries("rules_loaded"), ["1 rule in force"], "{script}");
    }
}
