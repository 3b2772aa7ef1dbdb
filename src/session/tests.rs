use std::io::Write;

use proptest::prelude::*;
use serde_json::json;

use super::reading::body::{BodyReader, Item};
use super::sample::{Sample, read, reader};
use super::*;

fn main_file() -> Sample {
    Sample::new("s1", 0)
}

fn session_of(bytes: impl AsRef<[u8]>) -> Session {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("s1.jsonl"), bytes).unwrap();
    read(folder.path())
}

fn prompts(session: &Session) -> Vec<&str> {
    session.turns.iter().map(|turn| &*turn.prompt).collect()
}

fn notification(agent: &str, status: &str) -> String {
    format!(
        "<task-notification><task-id>{agent}</task-id><status>{status}</status><summary>it ended</summary></task-notification>"
    )
}

#[test]
fn only_typed_prompts_count_as_prompts() {
    let queued = json!({"type": "queued_command", "commandMode": "prompt", "prompt": "and the docs"});
    let sample = main_file()
        .prompt("<ide_opened_file>a.rs</ide_opened_file>fix it")
        .record(json!({"type": "queue-operation", "operation": "enqueue", "content": "and the docs"}))
        .record(json!({"type": "attachment", "attachment": queued}))
        .prompt("[Request interrupted by user]")
        .prompt("<command-message>model</command-message><command-name>/model</command-name><command-args>opus</command-args>")
        .prompt("<local-command-stdout>set</local-command-stdout>")
        .prompt("<bash-input>ls</bash-input>")
        .prompt(&notification("b1", "completed"))
        .record(json!({"type": "user", "isMeta": true, "message": {"content": "caveat"}}))
        .record(json!({"type": "user", "isMeta": true, "origin": {"kind": "plugin"}, "message": {"content": "a note"}}))
        .record(json!({"type": "user", "origin": {"kind": "plugin"}, "message": {"content": "from a mod"}}));
    let session = session_of(sample.text);
    assert_eq!(prompts(&session), ["fix it", "/model opus", "! ls", "it ended", "from a mod"]);
    assert_eq!((session.prompts, session.turns[0].added_prompts), (2, 1));
    assert_eq!(session.turns[0].work.outcome, Outcome::Interrupted);
    assert_eq!(session.about.title(), Some("fix it"));
}

#[test]
fn a_paste_loses_its_tags_and_a_batch_of_reports_is_one_turn() {
    let report = |id: &str| json!({"type": "user", "promptId": id, "timestamp": "2026-12-01T10:00:00Z", "message": {"content": notification(id, "completed")}});
    let sample =
        main_file().prompt("\n<pasted_content id=\"1\">\na log\n</pasted_content id=\"1\">\nwhy?").answer("low", "so");
    let session = session_of(sample.record(report("a")).record(report("b")).text);
    assert_eq!(prompts(&session), ["a log why?", "it ended"]);
    assert_eq!(session.turns[1].prompt_id.as_deref(), Some("b"));
}

#[test]
fn a_response_counts_once_at_its_maximum() {
    let line = |id: &str, model: &str, usage| json!({"type": "assistant", "message": {"id": id, "model": model, "usage": usage}});
    let advisor = json!([{"type": "message", "output_tokens": 40}, {"type": "advisor_message", "model": "gpt-6", "output_tokens": 100}]);
    let sample = main_file()
        .prompt("go")
        .record(line("a", "claude-opus-5-6", json!({"input_tokens": 5, "output_tokens": 1})))
        .record(line("b", "<synthetic>", json!({"input_tokens": 99})))
        .result("t", "", false)
        .record(line("a", "claude-opus-5-6", json!({"input_tokens": 5, "output_tokens": 40, "iterations": advisor})))
        .prompt("a gateway reuses the id")
        .record(line("a", "claude-opus-5-6", json!({"input_tokens": 7, "output_tokens": 2})));
    let session = session_of(sample.text);
    assert_eq!((session.total.usage.input, session.total.usage.output), (12, 142));
    assert_eq!(session.unpriced_models.iter().map(|model| &**model).collect::<Vec<_>>(), ["gpt-6"]);
}

#[test]
fn a_line_without_a_request_id_belongs_to_its_response_and_two_request_ids_are_two_responses() {
    let line = |request: Option<&str>| json!({"type": "assistant", "requestId": request, "message": {"id": "a", "model": "claude-opus-5-6", "usage": {"input_tokens": 5}}});
    let input = |requests: &[Option<&str>]| {
        let sample = requests.iter().fold(main_file().prompt("go"), |sample, request| sample.record(line(*request)));
        session_of(sample.text).total.usage.input
    };
    assert_eq!(input(&[Some("r1"), None, None]), 5);
    assert_eq!(input(&[Some("r1"), Some("r2"), Some("r1"), Some("r2")]), 10);
}

#[test]
fn an_attempt_before_a_fallback_is_billed_at_its_own_price_if_it_gave_output() {
    let line =
        |model: &str, usage| json!({"type": "assistant", "message": {"id": "a", "model": model, "usage": usage}});
    for (output, dollars) in [(1_000, 0.125 + 0.05 + 0.005 + 0.05), (0, 0.005 + 0.05)] {
        let declined = json!({"type": "message", "model": "claude-fable-5", "cache_creation_input_tokens": 10_000, "output_tokens": output});
        let answered = json!({"type": "fallback_message", "cache_read_input_tokens": 10_000, "output_tokens": 2_000});
        let usage =
            json!({"cache_read_input_tokens": 10_000, "output_tokens": 2_000, "iterations": [declined, answered]});
        let sample = main_file()
            .prompt("go")
            .record(line("claude-fable-5", json!({"cache_creation_input_tokens": 10_000, "output_tokens": 1})))
            .record(line("claude-opus-4-8", usage));
        let total = session_of(sample.text).total;
        assert_eq!(total.usage.output, 2_000 + output);
        assert!((total.dollars().unwrap() - dollars).abs() < 1e-9, "{total:?}");
    }
}

#[test]
fn effort_is_read_in_every_spelling() {
    for (fields, effort) in [
        (json!({"effort": "xhigh", "perTurnEffort": "low"}), Some("xhigh")),
        (json!({"effort": null, "perTurnEffort": "low"}), Some("low")),
        (json!({"effort": {"level": "max"}}), Some("max")),
        (json!({"effort": 8000}), Some("8000")),
        (json!({"effort": "ultra"}), Some("ultra")),
        (json!({"effort": [1], "thinkingMetadata": {"level": "high"}}), None),
    ] {
        let mut record = json!({"type": "assistant", "message": {"content": "hi"}});
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let session = session_of(main_file().prompt("go").record(record).text);
        assert_eq!(session.turns[0].work.effort.as_ref().map(|effort| effort.name()), effort);
    }
}

#[test]
fn messages_written_again_after_a_compaction_count_once() {
    let before =
        main_file().prompt("one").call("low", "t1", "Bash", json!({})).result("t1", "", false).answer("low", "done");
    let copies = before.text.replace("\"s1-", "\"copy-");
    let boundary =
        json!({"type": "system", "subtype": "compact_boundary", "compactMetadata": {"preTokens": 9, "postTokens": 4}});
    let session = session_of(before.clone().record(boundary).text + &copies);
    assert_eq!(prompts(&session), ["one", "compacted"]);
    assert_eq!((session.prompts, session.turns[0].work.tools), (1, 1));
    assert_eq!(session.total, session_of(before.text).total);
    assert_eq!(session.latest.unwrap().context, 4);
}

#[test]
fn a_first_response_that_overtook_its_prompt_still_belongs_to_it() {
    let text = main_file().prompt("one").answer("low", "quick").text;
    let session = session_of(text.lines().rev().collect::<Vec<_>>().join("\n"));
    assert_eq!((prompts(&session), session.turns[0].work.answer.as_deref()), (vec!["one"], Some("quick")));
}

#[test]
fn a_turn_that_was_cut_off_is_never_done() {
    let made_up = json!({"type": "assistant", "message": {"model": "<synthetic>", "content": "No response requested.", "stop_reason": "stop_sequence"}});
    let denied = json!({"type": "user", "toolDenialKind": "interrupted", "message": {"content": [{"type": "tool_result", "tool_use_id": "a"}]}});
    let sample = main_file().prompt("one").answer("low", "half an ans").prompt("[Request interrupted by user]");
    let sample = sample.prompt("two").call("low", "a", "Bash", json!({})).record(denied);
    let session =
        session_of(sample.prompt("three").call("low", "b", "Bash", json!({})).record(made_up).prompt("four").text);
    let outcomes: Vec<_> = session.turns.iter().map(|turn| turn.work.outcome).collect();
    assert_eq!(outcomes, [Outcome::Interrupted, Outcome::Interrupted, Outcome::Unknown, Outcome::Running]);
    assert_eq!(session.turns[2].work.duration(), Some(2_000));
}

#[test]
fn a_second_prompt_under_one_parent_is_a_rewind() {
    let again = json!({"type": "user", "parentUuid": "s1-2", "message": {"content": "instead"}});
    let session =
        session_of(main_file().prompt("one").answer("low", "a").prompt("two").answer("low", "b").record(again).text);
    assert_eq!(session.turns.iter().map(|turn| turn.rewound).collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(session.prompts, 3);
}

#[test]
fn damage_loses_nothing_else() {
    let line = |text: &str| format!(r#"{{"type":"user","sessionId":"s1","message":{{"content":"{text}"}}}}"#);
    let deep =
        format!(r#"{{"type":"user","x":{}{},"message":{{"content":"deep"}}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    let lines = [
        format!("\u{feff}{}\r", line("bom")),
        format!(r#"{{"type":"user","message":{{"content":"to{}"#, line(r#"behind \"}{ torn"#)),
        line("glued") + &line("together"),
        line(r"half \ud83d pair \\ud83d \ud83d\ude00"),
        deep,
        line(&"x".repeat(20 << 20)),
        r#"{"type":"from-the-future","message":7,"isSidechain":"no"}"#.to_owned(),
        "not json".to_owned(),
        "[1]".to_owned(),
        line("bad ? byte \\u001b[31mred"),
    ];
    let bytes: Vec<u8> = lines.join("\n").bytes().map(|byte| if byte == b'?' { 0xFF } else { byte }).collect();
    let session = session_of(bytes);
    let long = "x".repeat(200) + "…";
    let expected = [
        "bom",
        "behind \"}{ torn",
        "glued",
        "together",
        "half \u{fffd} pair \\ud83d 😀",
        "deep",
        &long,
        "bad \u{fffd} byte red",
    ];
    assert_eq!(prompts(&session), expected);
    assert_eq!(session.skipped_lines, 3);
}

#[test]
fn a_hole_of_zeros_joins_no_two_records() {
    let text = main_file().prompt("one").answer("low", "first half").prompt("two").answer("low", "second half").text;
    let mut bytes = text.clone().into_bytes();
    bytes[text.find("first half").unwrap()..text.find("second half").unwrap()].fill(0);
    bytes.extend(br#"{"type":"user","message":{"content":"last"}}"#.iter().chain(&[0; 99]));
    let session = session_of(bytes);
    assert_eq!((prompts(&session), session.skipped_lines, session.total.responses), (vec!["one", "last"], 1, 0));
}

#[test]
fn a_title_behind_a_torn_request_record_is_kept() {
    let torn = format!(r#"{{"type":"api-request-blob","message":{{"content":"{}"#, "x".repeat(5_000));
    let session = session_of(torn + r#"{"type":"custom-title","customTitle":"kept","sessionId":"s1"}"#);
    assert_eq!((session.about.title(), session.skipped_lines), (Some("kept"), 1));
}

#[test]
fn a_response_whose_lines_name_different_models_has_one_price() {
    let cost = |models: &[&str]| {
        let line = |model| json!({"type": "assistant", "message": {"id": "a", "model": model, "usage": {"output_tokens": 900}}});
        session_of(models.iter().fold(main_file().prompt("go"), |sample, model| sample.record(line(model))).text).total
    };
    assert_eq!(cost(&["opus-5-6", "haiku-5-5"]), cost(&["haiku-5-5"]));
    assert_eq!(cost(&["", "opus-5-6", ""]), cost(&["opus-5-6"]));
    assert!(cost(&["opus-5-6"]).dollars() > cost(&["haiku-5-5"]).dollars());
}

#[test]
fn a_file_that_shrinks_is_read_anew_and_one_that_vanishes_is_remembered() {
    let folder = tempfile::tempdir().unwrap();
    let mut reader = reader(folder.path());
    for (sample, expected) in
        [(main_file().prompt("one").prompt("two"), vec!["one", "two"]), (main_file().prompt("new"), vec!["new"])]
    {
        sample.save(folder.path());
        reader.read_all();
        assert_eq!(prompts(&reader.session(None)), expected);
    }
    std::fs::remove_file(reader.path()).unwrap();
    reader.read_all();
    let session = reader.session(None);
    assert_eq!((prompts(&session), session.trouble.as_deref()), (vec!["new"], Some("the transcript is gone")));
}

#[test]
fn a_preview_has_the_same_newest_turns() {
    let folder = tempfile::tempdir().unwrap();
    (0..400)
        .fold(main_file(), |sample, n| sample.prompt(&format!("turn {n}")).answer("low", &"a".repeat(5_000)))
        .save(folder.path());
    let whole = read(folder.path());
    let preview = SessionReader::preview(&whole.path, &Default::default()).session(Some(0));
    assert!(preview.turns.len() < 200);
    assert_eq!(preview.last_turn().unwrap(), &Turn { number: None, ..whole.last_turn().unwrap().clone() });
}

#[test]
fn an_agent_runs_ends_wakes_and_is_unknown_without_its_process() {
    let folder = tempfile::tempdir().unwrap();
    let status = || read(folder.path()).agents[0].status;
    let main = main_file().prompt("go").launch("low", "a1", "look around");
    let agent = Sample::new("a1", 3).prompt("look around");
    main.save(folder.path());
    agent.save(folder.path());
    assert_eq!(status(), AgentStatus::Running);

    let main = main
        .record(json!({"type": "queue-operation", "operation": "enqueue", "content": notification("a1", "killed")}));
    main.save(folder.path());
    assert_eq!(status(), AgentStatus::Stopped);

    let mut agent = agent;
    agent.seconds = 7;
    let message = json!({"type": "user", "isMeta": true, "origin": {"kind": "coordinator"}, "message": {"content": "A message:\ngo on"}});
    agent.record(message).save(folder.path());
    main.prompt(&notification("a1", "killed")).save(folder.path());
    assert_eq!(status(), AgentStatus::Running, "the late delivery of an old end says nothing");
    assert!(read(folder.path()).receipts[0].holds("go on"));

    let mut orphaned = reader(folder.path());
    orphaned.read_all();
    assert_eq!(orphaned.session(None).agents[0].status, AgentStatus::Unknown);
}

#[test]
fn agents_of_every_layout_form_one_tree() {
    let folder = tempfile::tempdir().unwrap();
    let inline = json!({"type": "user", "isSidechain": true, "parentUuid": null, "message": {"content": "old style"}});
    main_file()
        .prompt("go")
        .launch("low", "a1", "parent")
        .launch("low", "beside", "beside")
        .call("low", "t", "Task", json!({"description": "inline", "prompt": "old style"}))
        .record(inline)
        .save(folder.path());
    Sample::new("a1", 3).prompt("parent").launch("low", "a2", "child").save(folder.path());
    Sample::new("a2", 30).prompt("child").answer("low", "found").save(folder.path());
    Sample::new("warm", 0).prompt("Warmup").answer("low", "ready").save(folder.path());
    let write = |name: &str, sample: Sample| {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), sample.text).unwrap();
    };
    write("agent-beside.jsonl", Sample::new("beside", 7).prompt("beside").answer("low", "ok"));
    write("s1/subagents/workflows/run/agent-w.jsonl", Sample::new("w", 90).prompt("a workflow's"));
    write("s1/subagents/model-calls/agent-m.jsonl", Sample::new("m", 0).prompt("no agent"));

    let session = read(folder.path());
    let tree: Vec<_> = session.agents.iter().map(|agent| (agent.depth, &*agent.description)).collect();
    assert_eq!(tree, [(0, "parent"), (1, "child"), (0, "beside"), (0, "inline"), (0, "a workflow's")]);
    assert_eq!((session.total.responses, session.turns[0].total().responses), (7, 6));
}

#[test]
fn a_repeated_failure_is_counted_until_something_else_happens() {
    let fail =
        |sample: Sample, id: &str| sample.call("low", id, "Bash", json!({"command": "make"})).result(id, "no", true);
    let stuck = ["a", "b", "c"].into_iter().fold(main_file().prompt("go"), fail);
    assert_eq!(session_of(&stuck.text).turns[0].work.repeats, 3);
    let moved_on = stuck.call("low", "d", "Read", json!({"file_path": "/src/api-server/Makefile"}));
    assert_eq!(session_of(&moved_on.text).turns[0].work.activity.as_deref(), Some("Read Makefile"));
    assert_eq!(session_of(moved_on.result("d", "", false).text).turns[0].work.repeats, 0);
}

#[test]
fn a_body_joins_calls_with_results_in_either_order() {
    let folder = tempfile::tempdir().unwrap();
    let edit = json!({"file_path": "/etc/a", "old_string": "a\nb", "new_string": "a\nc"});
    main_file()
        .prompt("go")
        .result("t", "\x1b[1mok", false)
        .call("low", "t", "Edit", edit)
        .prompt("next")
        .save(folder.path());
    let session = read(folder.path());
    let mut reader = BodyReader::new(session.source_of(&session.turns[0]), None);
    assert!(reader.read().unwrap());
    let [_, Item::Call(call)] = reader.body.items.iter().map(|item| &**item).collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(call.result.as_ref().unwrap().output, "ok");
    use crate::session::call::HunkLine::{Added, Removed, Same};
    assert_eq!(call.changes[0].hunks[0].lines, [Same("a".into()), Removed("b".into()), Added("c".into())]);
}

#[test]
fn a_record_survives_behind_one_that_is_torn_at_any_byte() {
    let torn = main_file().call("low", "t1", "Bash", json!({"command": "echo \"}}é\\", "n": [1, null]})).text;
    let whole = main_file().prompt("kept }} whole").text;
    for cut in 1..torn.trim_end().len() {
        let session = session_of([&torn.as_bytes()[..cut], whole.as_bytes()].concat());
        assert_eq!((prompts(&session), session.skipped_lines), (vec!["kept }} whole"], 1), "cut at {cut}");
    }
    assert_eq!(prompts(&session_of(whole.replace('\n', "\r"))), ["kept }} whole"]);
}

#[test]
fn a_file_of_many_pieces_reads_the_same_on_all_cores() {
    let step = |sample: Sample, n: usize| {
        let (id, output) = (format!("t{n}"), "a \"line\"\n".repeat(if n == 7 { 200_000 } else { n * n % 5_000 }));
        sample.prompt(&format!("turn {n}")).call("low", &id, "Bash", json!({"command": n})).result(
            &id,
            &output,
            n.is_multiple_of(3),
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("s1.jsonl");
    std::fs::write(&path, (0..300).fold(main_file(), step).text + "{torn").unwrap();
    assert!(path.metadata().unwrap().len() > 4 << 20);
    let prices = Default::default();
    let session = SessionReader::snapshot(&path, &prices, Some(0));
    let mut in_order = SessionReader::new(&path, prices.clone());
    in_order.read_all();
    assert!(session.prompts == 300 && session == in_order.session(Some(0)));
}

#[test]
fn a_line_without_an_end_is_skipped_once_nothing_can_end_it() {
    let folder = tempfile::tempdir().unwrap();
    let text = main_file().prompt("one").prompt("two").text;
    let mut reader = reader(folder.path());
    std::fs::write(reader.path(), &text[..text.len() - 9]).unwrap();
    reader.read_all();
    assert_eq!((reader.session(Some(0)).skipped_lines, reader.session(None).skipped_lines), (0, 1));

    std::fs::write(reader.path(), &text).unwrap();
    reader.read_all();
    assert_eq!(reader.session(None).skipped_lines, 0);

    std::fs::create_dir_all(folder.path().join("s1/subagents/agent-a1.jsonl/in-the-way")).unwrap();
    reader.read_all();
    assert_eq!(reader.session(Some(0)).skipped_lines, 1);
}

#[test]
fn a_long_window_is_kept_until_another_model_answers() {
    let latest = |chosen: &str| {
        let choice = json!({"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": chosen}}});
        session_of(main_file().prompt("go").record(choice).answer("low", "a").answer("low", "b").text).latest.unwrap()
    };
    assert_eq!(&*latest("claude-opus-5-6[1m]").model, "claude-opus-5-6[1m]");
    assert_eq!(&*latest("claude-sonnet-4-6[1m]").model, "claude-opus-5-6");
}

#[test]
fn a_web_search_costs_a_cent() {
    let usage = json!({"server_tool_use": {"web_search_requests": 3}});
    let line = json!({"type": "assistant", "message": {"id": "a", "model": "claude-opus-5-6", "usage": usage}});
    let session = session_of(main_file().prompt("go").record(line.clone()).record(line).text);
    assert_eq!(session.total.dollars(), Some(0.03));
}

#[test]
fn a_body_shows_images_and_holds_typed_calls_that_are_safe_to_print() {
    let folder = tempfile::tempdir().unwrap();
    let content = json!([{"type": "text", "text": "What is this?"}, {"type": "image"}]);
    main_file()
        .record(json!({"type": "user", "message": {"content": content}}))
        .call("low", "t", "ExitPlanMode", json!({"plan": "# \x1b[31mSort\n1. Empty it"}))
        .save(folder.path());
    let session = read(folder.path());
    let mut reader = BodyReader::new(session.source_of(&session.turns[0]), None);
    reader.read().unwrap();
    assert_eq!(*reader.body.items[0], Item::Prompt { origin: Origin::Human, text: "What is this?\n[image]".into() });
    let Item::Call(plan) = &*reader.body.items[1] else { panic!() };
    assert_eq!((&*plan.id, &*plan.subject), ("t", "Sort"));
    assert_eq!(plan.typed, call::ToolCall::Plan { text: "# Sort\n1. Empty it".into() });
}

fn any_transcript() -> impl Strategy<Value = String> {
    prop::collection::vec((0..10_u8, "\\PC{0,12}"), 1..25).prop_map(|steps| {
        let step = |mut sample: Sample, (n, (kind, text)): (usize, (u8, String))| match kind {
            0 => sample.prompt(&text),
            1 => sample.answer("high", &text),
            2 => sample.call("low", &format!("t{n}"), "Bash", json!({"command": text})),
            3 => sample.result(&format!("t{}", n.saturating_sub(1)), &text, n % 2 == 0),
            4 => sample.launch("low", &format!("a{n}"), &text),
            5 => sample.record(json!({"type": "system", "subtype": "compact_boundary"})),
            6 => sample.notified(&format!("a{}", n.saturating_sub(text.len() % 4))),
            7 => sample.wrote("a\n", &text),
            8 => {
                sample.text += "{\"type\":\"user\",\"message\":{\"content\":[{\"type\":\"text\"}";
                sample
            }
            _ => {
                sample.text += &format!("{text}\r\n");
                sample
            }
        };
        steps.into_iter().enumerate().fold(main_file(), step).text
    })
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn any_chunking_gives_the_session_of_the_whole_file(text in any_transcript(), sizes in prop::collection::vec(1..400_usize, 1..20)) {
        let folder = tempfile::tempdir().unwrap();
        let mut file = std::fs::File::create(folder.path().join("s1.jsonl")).unwrap();
        let mut chunked = reader(folder.path());
        let (mut rest, mut sizes) = (text.as_bytes(), sizes.iter().cycle());
        while !rest.is_empty() {
            let chunk;
            (chunk, rest) = rest.split_at(rest.len().min(*sizes.next().unwrap()));
            file.write_all(chunk).unwrap();
            chunked.read_all();
            // Asking leaves no trace, also where the answer is that the work was abandoned.
            chunked.session(None);
        }
        prop_assert_eq!(chunked.session(Some(0)), read(folder.path()));
    }
}
