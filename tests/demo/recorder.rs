//! Watches a stage, and notes each change to its transcripts, its log, its companion's state and its registry entry.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::stage::Stage;

/// The rest is Claude Code's own text for the model, which the panel does not show.
const KEPT: [&str; 4] = ["user", "assistant", "system", "custom-title"];

pub struct Recorder<'a> {
    stage: &'a Stage,
    host: u32,
    socket: String,
    frames: Vec<Value>,
    lines_seen: HashMap<PathBuf, usize>,
    last: [Value; 2],
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

impl<'a> Recorder<'a> {
    pub fn new(stage: &'a Stage, host: u32) -> Self {
        Self {
            stage,
            host,
            socket: stage.socket(),
            frames: Vec::new(),
            lines_seen: HashMap::new(),
            last: Default::default(),
        }
    }

    pub fn look(&mut self) {
        let (at, projects) = (jiff::Timestamp::now().as_millisecond(), self.stage.home.join(".claude/projects"));
        for path in files(&projects) {
            let (text, seen) =
                (std::fs::read_to_string(&path).unwrap(), self.lines_seen.entry(path.clone()).or_default());
            let file =
                Path::new("shop").join(path.strip_prefix(&projects).unwrap().iter().skip(1).collect::<PathBuf>());
            for record in text.lines().skip(*seen).map_while(|line| serde_json::from_str::<Value>(line).ok()) {
                *seen += 1;
                if record["type"].as_str().is_none_or(|kind| KEPT.contains(&kind))
                    && record["isMeta"] != true
                    && record["subtype"] != "informational"
                {
                    self.frames.push(json!({"at": at, "type": "line", "file": file, "record": record}));
                }
            }
        }
        let registry = std::fs::read(self.stage.home.join(format!(".claude/sessions/{}.json", self.host))).unwrap();
        if let Ok(Value::Object(mut entry)) = serde_json::from_slice(&registry) {
            entry.retain(|name, _| {
                ["sessionId", "cwd", "name", "startedAt", "status", "statusUpdatedAt"].contains(&&**name)
            });
            self.note(0, at, json!({"type": "host", "entry": entry}));
        }
        let (mut stream, mut response) =
            (std::os::unix::net::UnixStream::connect(&self.socket).unwrap(), String::new());
        stream
            .write_all(b"GET /v1/state HTTP/1.0\r\n\r\n")
            .and_then(|()| stream.read_to_string(&mut response))
            .unwrap();
        let live: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        self.note(1, at, json!({"type": "state", "live": live}));
    }

    fn note(&mut self, slot: usize, at: i64, mut frame: Value) {
        if std::mem::replace(&mut self.last[slot], frame.clone()) != frame {
            frame["at"] = at.into();
            self.frames.push(frame);
        }
    }

    /// JSON Lines in order of time, with a made-up home folder.
    pub fn finish(mut self) -> String {
        for line in self.stage.succeed(&["log", "--json"]).lines() {
            let mut entry: Value = serde_json::from_str(line).unwrap();
            let time = entry.as_object_mut().unwrap().remove("time").unwrap();
            entry["at"] = time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond().into();
            entry["type"] = "entry".into();
            self.frames.push(entry);
        }
        self.frames.sort_by_key(|frame| frame["at"].as_i64());
        let home = self.stage.home.to_str().unwrap();
        let text: String = self.frames.iter().map(|frame| format!("{frame}\n")).collect();
        text.replace(home, "/home/demo").replace(&home.replace(['/', '.'], "-"), "-home-demo")
    }
}
