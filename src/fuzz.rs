//! One way into every parser that was written here, for the fuzzer in `fuzz/` and for a seeded test. Not in a release.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::api::question::Query;
use crate::companion::mods;
use crate::decision::as_text;
use crate::panel::widgets::markdown;
use crate::panel::widgets::theme::Theme;
use crate::rules::Rule;
use crate::rules::arguments::Arguments;
use crate::rules::stream::trial;
use crate::rules::subject::Subject;
use crate::session::SessionReader;
use crate::session::changes::Scope;
use crate::session::reading::body::BodyReader;
use crate::session::reading::diff::{self, FileDiff};
use crate::session::reading::unified;
use crate::sys::config;
use crate::sys::config::Config;
use crate::sys::prices::Prices;
use crate::sys::text;

static PRICES: LazyLock<Arc<Prices>> = LazyLock::new(|| Config::default().prices().into());
const QUERY: &str = r#"{"state": "x", "questions": {"a": {"type": "noul", "instructions": "?"},
    "b": {"type": "choice", "instructions": "?", "criteria": {"low": null, "high": null}},
    "c": {"type": "score", "instructions": "?", "criteria": ["few", "many"]}}}"#;

/// The first byte names the parser, and the rest is its input.
pub fn feed(input: &[u8]) {
    let Some((parser, bytes)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    match parser {
        b'T' => transcript(bytes),
        b'R' => drop(Rule::parse("rule", Path::new("rule.md"), &text::decode_file(bytes))),
        b'S' => {
            Subject::of_call("Bash", &json!({"command": text})).into_iter().for_each(|it| drop(it.with_redirections()))
        }
        b'C' => drop(config::parse::<Config>(Path::new("config.toml"), &text)),
        b'L' => stream(&text),
        b'K' => check(&text),
        b'P' => edits(&text),
        b'M' => {
            drop(as_text::read(&text, &serde_json::from_str::<Query>(QUERY).expect("a fixed query")));
            drop(mods::read_verdict(&text));
            let lines = markdown::render(&text, &Theme::default(), bytes.len() % 40);
            assert!(
                !lines.iter().any(|line| line.to_string().contains(char::is_control)),
                "a control character gets through"
            );
        }
        _ => {}
    }
}

/// Each line is a piece of a reply, and of a call's arguments.
fn stream(text: &str) {
    const REGEXES: [&str; 4] = [r"\bshould work\b", "(?m)^Sorry$", "(?<!not )done(?!, and tested)", "😀{2}"];
    let pieces: Vec<&str> = text.split('\n').collect();
    let whole = pieces.concat();
    let streamed = trial::run(&REGEXES, &pieces);
    assert_eq!(streamed.cut, trial::run(&REGEXES, &[&whole]).cut, "the pieces change the cut");
    assert!(whole.starts_with(&streamed.released), "what was released is not the start of the text");

    let mut in_pieces = Arguments::of("Write").expect("a known tool");
    let mut at_once = Arguments::of("Write").expect("a known tool");
    let mut content = String::new();
    for piece in pieces {
        content += &in_pieces.push(piece);
    }
    assert_eq!(content, at_once.push(&whole), "the pieces change the arguments");
}

/// The first line is a command, the last the reply, and the rest the command's output.
fn check(text: &str) {
    let (command, rest) = text.split_once('\n').unwrap_or((text, ""));
    let (output, reply) = rest.rsplit_once('\n').unwrap_or((rest, ""));
    let mut records = vec![json!({"type": "user", "message": {"content": "check"}})];
    records.extend(call("c", "Bash", json!({"command": command}), output, json!({"stdout": output})));
    records.push(json!({"type": "assistant", "message": {"id": "m", "content": [{"type": "text", "text": reply}], "stop_reason": "end_turn"}}));
    transcript_of(&records);
}

/// Between the `|` stand a file's text, and then for each edit its old text, its new text and its recorded hunk.
fn edits(text: &str) {
    const PATH: &str = "/no/such/tests/a.rs";
    let parts: Vec<&str> = text.split('|').collect();
    let mut content = parts[0].to_owned();
    let mut records = vec![json!({"type": "user", "message": {"content": "edit"}})];
    for (number, [old, new, hunk]) in parts[1..].as_chunks().0.iter().take(8).enumerate() {
        let lines: Vec<&str> = hunk.lines().collect();
        let start = hunk.len() % 5;
        let patch = json!({"oldStart": start, "oldLines": lines.len(), "newStart": start, "newLines": lines.len(), "lines": lines});
        let input = json!({"file_path": PATH, "old_string": old, "new_string": new});
        let original = if number % 2 == 0 { Some(&content) } else { None };
        let result = json!({"filePath": PATH, "oldString": old, "newString": new, "originalFile": original, "structuredPatch": [patch]});
        records.extend(call(&number.to_string(), "Edit", input, "updated", result));
        content = content.replacen(old, new, 1);
    }
    transcript_of(&records);
}

fn call(id: &str, tool: &str, input: Value, output: &str, result: Value) -> [Value; 2] {
    let started = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
    let ended = json!({"type": "tool_result", "tool_use_id": id, "content": output});
    [
        json!({"type": "assistant", "message": {"id": id, "content": [started], "stop_reason": "tool_use"}}),
        json!({"type": "user", "message": {"content": [ended]}, "toolUseResult": result}),
    ]
}

fn transcript_of(records: &[Value]) {
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    transcript(lines.as_bytes());
}

fn transcript(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("session.jsonl");
    std::fs::write(&path, bytes).expect("a temporary file");
    let mut reader = SessionReader::new(&path, PRICES.clone()).with_told_work();
    reader.read_all();
    let session = reader.session(Some(0));
    assert!(
        session == SessionReader::new(&path, PRICES.clone()).with_told_work().into_snapshot(Some(0)),
        "the two readers differ"
    );
    for turn in &session.turns {
        let _ = BodyReader::new(session.source_of(turn), None).read();
    }
    for file in session.changes.files(Scope::Session).iter() {
        if let Ok(FileDiff::Text(diff)) = diff::read(file) {
            unified::patch(file, &file.path, &diff);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;

    fn seeds() -> Vec<Vec<u8>> {
        let mut files: Vec<_> = crate::sys::paths::children("fuzz/seeds".as_ref()).collect();
        files.sort();
        files.iter().map(|path| std::fs::read(path).unwrap()).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(2_000))]

        #[test]
        fn no_damage_to_a_sample_makes_its_parser_panic(mut input in prop::sample::select(seeds()), damages in prop::collection::vec(any::<(Index, Index, u8)>(), 0..6)) {
            for (here, there, byte) in damages {
                let [here, there] = [here, there].map(|index| 1 + index.index(input.len()));
                let piece: Vec<u8> = input[there..].iter().take(usize::from(byte % 32)).copied().collect();
                match byte % 3 {
                    0 => drop(input.splice(here..here, piece)),
                    1 => drop(input.drain(here..input.len().min(here + piece.len()))),
                    _ => input.insert(here, byte),
                }
            }
            super::feed(&input);
        }
    }
}
