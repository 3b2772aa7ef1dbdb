//! The companion by itself: its round trips and its memory.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::calls;
use crate::probe::binary;
use crate::probe::{median, millis, on_path, own_memory, row};
use crate::support::stage::{Stage, text};

/// Ten shapes that rules in use have, each with ten names.
pub fn regexes() -> Vec<String> {
    let shapes = [
        r"\bNAME!\(",
        r"(?i)remove NAME before merge",
        r"\.NAME\(\)",
        r"from ['\x22]NAME['\x22]",
        r"(?<![\w.])NAME\s*\(",
        r"\b(?:const|let|var)\s+NAME_\w+\s*=",
        r"//\s*@NAME-(?:ignore|nocheck)",
        r"^\s*import\s+NAME\b",
        r"NAME::new\((?!\))",
        r"client\.\w+\(.*NAME",
    ];
    let names = ["dbg", "unwrap", "eval", "lodash", "panic", "legacy", "sleep", "todo", "print", "exec"];
    shapes.iter().flat_map(|shape| names.map(|name| shape.replace("NAME", name))).collect()
}

pub fn measure() {
    println!("\nThe companion with no rules");
    alone(&[]);
    println!("\nThe companion with 100 rules");
    alone(&regexes());
}

/// One that is spoken to as by a bridge.
pub struct Companion {
    child: std::process::Child,
    socket: String,
    token: String,
    number: u64,
}

impl Companion {
    pub fn start(stage: &Stage) -> Self {
        // A companion that met another version's bridge would set about updating it.
        stage.run(&["auto", "claude", "--version"]);
        let settings =
            std::fs::read_to_string(stage.home.join("mods/marketplace/mods-tui/hooks/installed.ts")).unwrap();
        let build = settings.rsplit('"').nth(1).unwrap();
        let mut child =
            stage.command(binary(), &["companion", "--bridge", build]).stdout(Stdio::piped()).spawn().unwrap();
        let mut pushes = BufReader::new(child.stdout.take().unwrap()).lines();
        let ready: Value = serde_json::from_str(&pushes.next().unwrap().unwrap()).unwrap();
        std::thread::spawn(|| pushes.count());
        let [socket, token] = ["socket", "token"].map(|name| ready[name].as_str().unwrap().to_owned());
        let mut companion = Self { child, socket, token, number: 0 };
        companion.ask(&[
            json!({"type": "hello", "cwd": stage.project, "interactive": true, "successor": false, "managed": false, "version": "2.1.358", "model": "claude-opus-5-6"}),
        ]);
        companion
    }

    /// The time until the last event's hook may go on, and the answer.
    pub fn ask(&mut self, events: &[Value]) -> (f64, String) {
        let mut numbered = Vec::new();
        for event in events {
            self.number += 1;
            numbered.push(json!({"number": self.number, "session_id": "s", "event": event}));
        }
        let body = json!({"events": numbered, "asked_until": i64::MAX}).to_string();
        let began = Instant::now();
        let mut response = self.post("events", &body);
        if response["type"] == "pending" {
            response = self.post(&format!("answers/{}", response["ticket"].to_string().trim_matches('"')), "");
        }
        (millis(began), response.to_string())
    }

    fn post(&self, route: &str, body: &str) -> Value {
        let head = format!(
            "POST /bridge/{route} HTTP/1.0\r\nx-bridge-token: {}\r\ncontent-length: {}",
            self.token,
            body.len()
        );
        let mut stream = std::os::unix::net::UnixStream::connect(&self.socket).unwrap();
        let mut response = String::new();
        stream
            .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
            .and_then(|()| stream.read_to_string(&mut response))
            .unwrap();
        assert!(response.contains(" 200 "), "{response}");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        crate::support::signal(self.child.id(), rustix::process::Signal::TERM);
        self.child.wait().unwrap();
    }
}

fn alone(regexes: &[String]) {
    let (stage, content) = (Stage::with_claude(), calls::code(100_000, 0));
    stage.configure("[effort]\nrater = 'local'");
    for (number, regex) in regexes.iter().enumerate() {
        stage.write(
            &format!("shop/.claude/ttsr/{number}.md"),
            &format!("---\ncondition: {regex}\nscope: tool:edit, tool:write(*.rs)\n---\nNo."),
        );
    }
    let mut companion = Companion::start(&stage);
    let pid = companion.child.id();
    let mut ask = |events: &[Value]| companion.ask(events);
    let write = |content: &str| json!({"type": "tool_call", "call_id": "c", "tool": "Write", "input": {"file_path": "a.rs", "content": content}});
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert!(regexes.is_empty() || (0..9).any(|_| ask(&[write("dbg!(1)")]).1.contains("stopped this call")));
    row("a 100 KB write, round trip, ms", median(201, || ask(&[write(&content)]).0), node(&stage, regexes, &content));
    let turn = [
        json!({"type": "submitted", "text": "why is it slow?", "origin": "composer"}),
        json!({"type": "turn_started", "turn_id": "t", "text": "why is it slow?"}),
    ];
    let step = [json!({"type": "step", "turn_id": "t", "model": "claude-opus-5-6", "effort": "medium"})];
    row("a prompt with the local rater, round trips, ms", median(201, || ask(&turn).0 + ask(&step).0), None);
    row("own memory, MiB", own_memory(pid), None);
}

fn node(stage: &Stage, regexes: &[String], content: &str) -> Option<(&'static str, f64)> {
    const SCRIPT: &str = "const [all, text] = JSON.parse(require('fs').readFileSync(process.argv[1]));
        const regexes = all.map((it) => it.startsWith('(?i)') ? new RegExp(it.slice(4), 'i') : new RegExp(it));
        const time = () => { const t = performance.now(); regexes.forEach((it) => it.test(text)); return performance.now() - t };
        console.log(Array.from({length: 201}, time).sort((a, b) => a - b)[100])";
    let input = stage.write("input.json", &json!([regexes, content]).to_string());
    let output = stage.command(on_path("node")?, &["-e", SCRIPT, input.to_str().unwrap()]).output().unwrap();
    Some(("Node, matching alone", text(&output.stdout).trim().parse().unwrap()))
}
