//! Generates transcripts of a given size, the same every time.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::stage::Stage;

pub const NEWEST: &str = "the newest prompt";

pub fn id(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}

/// Source-like text, with the escapes that real tool output has.
pub fn code(length: usize, seed: usize) -> String {
    let line = |n: usize| {
        format!("    let value_{n} = client.fetch(\"item/{}\", &options).map(parse)?; // step {n}\n", n * 7919 % 1000)
    };
    (seed..).map(line).take(length / 76 + 1).collect()
}

fn envelope(session: &str, uuid: &str, second: usize, fields: Value) -> Value {
    let time = jiff::Timestamp::from_second(1_790_000_000 + second as i64).unwrap().to_string();
    let mut record = json!({
        "parentUuid": null, "isSidechain": false, "cwd": "/src/shop", "sessionId": session, "version": "2.1.358", "gitBranch": "main",
        "uuid": uuid, "timestamp": time,
    });
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

fn response(id: &str, block: Value, stop: &str) -> Value {
    let usage = json!({"input_tokens": 6, "output_tokens": 310, "cache_creation_input_tokens": 1200, "cache_read_input_tokens": 80_000});
    let message = json!({"id": id, "role": "assistant", "model": "claude-opus-4-6", "content": [block], "stop_reason": stop, "usage": usage});
    json!({"type": "assistant", "requestId": id, "effort": "high", "message": message})
}

pub fn answer(text: &str) -> String {
    format!(
        "{}\n",
        envelope(&id(0), text, 9_000_000, response(text, json!({"type": "text", "text": text}), "end_turn"))
    )
}

/// Turns of six calls each, until the file has its size.
fn thread(path: &Path, session: &str, name: &str, bytes: usize, with_requests: bool) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let (mut file, mut written, mut count) = (BufWriter::new(std::fs::File::create(path).unwrap()), 0, 0);
    let mut put = |mut fields: Value| {
        count += 1;
        if fields["type"] != "api-request-blob" {
            fields["isSidechain"] = (name != session).into();
            fields = envelope(session, &format!("{name}-{count}"), count, fields);
        }
        let line = fields.to_string();
        writeln!(file, "{line}").unwrap();
        written += line.len();
        written
    };
    for turn in 0.. {
        let prompt = |text: String| json!({"type": "user", "promptId": format!("{name}-{turn}"), "message": {"role": "user", "content": text}});
        let mut size = put(prompt(format!("please look into matter {turn}")));
        for step in 0..6 {
            let (id, output) =
                (format!("{name}-{turn}-{step}"), code([400, 900, 1_500, 2_500, 4_000, 9_000][step], turn));
            put(response(&id, json!({"type": "text", "text": "I will read the next file."}), "tool_use"));
            put(response(
                &id,
                json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "cat src/lib.rs"}}),
                "tool_use",
            ));
            let content = json!([{"type": "tool_result", "tool_use_id": id, "content": output}]);
            size = put(
                json!({"type": "user", "message": {"role": "user", "content": content}, "toolUseResult": {"stdout": output}}),
            );
            if with_requests {
                size = put(
                    json!({"type": "api-request-blob", "sessionId": session, "message": {"role": "user", "content": code(20_000, step)}}),
                );
            }
        }
        if size >= bytes {
            put(prompt(NEWEST.to_owned()));
        }
        put(response(&format!("{name}-{turn}"), json!({"type": "text", "text": "That is done."}), "end_turn"));
        if size >= bytes {
            break;
        }
    }
}

/// The agents, if there are any, hold half of the bytes.
pub fn session(home: &Path, number: usize, bytes: usize, agents: usize, with_requests: bool) -> PathBuf {
    let (id, folder) = (id(number), home.join(format!(".claude/projects/-src-shop{}", number % 40)));
    for agent in (0..agents).map(|agent| format!("a{number}x{agent}")) {
        thread(
            &folder.join(format!("{id}/subagents/agent-{agent}.jsonl")),
            &id,
            &agent,
            bytes / 2 / agents,
            with_requests,
        );
    }
    let path = folder.join(format!("{id}.jsonl"));
    thread(&path, &id, &id, if agents > 0 { bytes / 2 } else { bytes }, with_requests);
    path
}

/// All of them in the first session, which is the worst case for the panel.
pub fn log(stage: &Stage, entries: u32) {
    // Any run makes the file, even one without its provider.
    stage.run(&["run", "x", "--provider", "codex"]);
    let insert = "WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < ?1)
        INSERT INTO entries (time, session_id, prompt_id, kind, payload)
        SELECT 1790000000000 + n, ?2, 'prompt-' || n / 4, 'effort',
            json_object('level', 'high', 'chosen_by', 'local_rating', 'reason', 'the cause is unknown: ' || n, 'changed', json('true'))
        FROM counter";
    rusqlite::Connection::open(stage.home.join("mods/decisions.db"))
        .unwrap()
        .execute(insert, (entries, id(0)))
        .unwrap();
}
