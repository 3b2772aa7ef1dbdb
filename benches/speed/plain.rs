//! The least that a reader built on serde_json would do: parse each line into a typed record, and nothing else.
#![allow(dead_code, reason = "the fields are there to be parsed")]

use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

/// With this variable set, the benchmark only parses the transcripts in the folder that it names.
pub const FOLDER: &str = "BENCH_PARSE_FOLDER";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    uuid: Option<&'a str>,
    timestamp: Option<&'a str>,
    request_id: Option<&'a str>,
    is_sidechain: Option<bool>,
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    model: Option<&'a str>,
    usage: Option<Usage>,
    content: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
}

pub fn parse_all(folder: &Path) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            parse_all(&path);
        } else if path.extension().is_some_and(|ending| ending == "jsonl") {
            parse_file(&path);
        }
    }
}

fn parse_file(path: &Path) {
    let mut file = BufReader::with_capacity(1 << 18, std::fs::File::open(path).unwrap());
    let mut line = Vec::new();
    while file.read_until(b'\n', &mut line).unwrap() > 0 {
        std::hint::black_box(serde_json::from_slice::<Record<'_>>(&line).unwrap());
        line.clear();
    }
}
