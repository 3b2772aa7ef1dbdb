//! One way into every parser that was written here, for the fuzzer in `fuzz/` and for a seeded test. Not in a release.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use crate::api::question::Query;
use crate::decision::as_text;
use crate::rules::arguments::Arguments;
use crate::rules::stream::trial;
use crate::rules::subject::Subject;
use crate::session::SessionReader;
use crate::session::model::body::BodyReader;
use crate::sys::prices::Prices;

static PRICES: LazyLock<Arc<Prices>> = LazyLock::new(|| crate::sys::config::Config::default().prices().into());
const QUERY: &str = r#"{"state": "x", "questions": {"a": {"type": "noul", "instructions": "?"},
    "b": {"type": "choice", "instructions": "?", "criteria": {"low": null, "high": null}},
    "c": {"type": "score", "instructions": "?", "criteria": ["few", "many"]}}}"#;

/// The first byte names the parser, and the rest is its input.
pub fn feed(input: &[u8]) {
    let Some((parser, bytes)) = input.split_first() else { return };
    let text = String::from_utf8_lossy(bytes);
    match parser {
        b'T' => transcript(bytes),
        b'R' => drop(crate::rules::Rule::parse("rule", Path::new("rule.md"), &crate::sys::text::decode_file(bytes))),
        b'S' => Subject::of_call("Bash", &serde_json::json!({"command": text}))
            .into_iter()
            .for_each(|it| drop(it.with_redirections())),
        b'C' => drop(crate::sys::config::parse::<crate::sys::config::Config>(Path::new("config.toml"), &text)),
        b'L' => stream(&text),
        b'M' => {
            drop(as_text::read(&text, &serde_json::from_str::<Query>(QUERY).expect("a fixed query")));
            drop(crate::companion::mods::read_verdict(&text));
            let lines = crate::panel::widgets::markdown::render(
                &text,
                &crate::panel::widgets::theme::Theme::default(),
                bytes.len() % 40,
            );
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

fn transcript(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("session.jsonl");
    std::fs::write(&path, bytes).expect("a temporary file");
    let mut reader = SessionReader::new(&path, PRICES.clone()).with_work();
    reader.read_all();
    let session = reader.session(Some(0));
    assert!(session == SessionReader::snapshot_with_work(&path, &PRICES, Some(0)), "the two readers differ");
    for turn in &session.turns {
        let _ = BodyReader::new(session.source_of(turn), None).read();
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
