//! What the companion and the bridge add to a tool call and to a prompt.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::{Value, json};

use crate::calls;
use crate::probe::binary;
use crate::probe::{median, millis, on_path, peak_memory, row};
use crate::support::model::{Step, call, say};
use crate::support::stage::{Stage, text};

const ROUNDS: usize = 9;
const STEPS: usize = 5;
/// In each step.
const CALLS: usize = 20;

static BARE_REQUESTS: AtomicUsize = AtomicUsize::new(0);

/// Ten shapes that rules in use have, each with ten names.
fn regexes() -> Vec<String> {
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
    println!("\nIn Claude Code");
    let with_rule_for = |tool: &str| {
        let stage = Stage::installed("");
        stage.write("shop/.claude/ttsr/one.md", &format!("---\ncondition: never\nscope: tool:{tool}\n---\nNo."));
        stage
    };
    let stages =
        [with_rule_for("write"), with_rule_for("edit"), Stage::installed(""), with_bare_plugin(), Stage::with_claude()];
    let mut times: [Vec<f64>; 5] = Default::default();
    // In turns, so that a drift in the machine's speed falls on all.
    for round in 0..ROUNDS {
        times.iter_mut().zip(&stages).for_each(|(times, stage)| times.push(call_time(stage, round)));
    }
    let [in_scope, out_of_scope, without_rules, one_request, bare] =
        times.map(|mut times| median(ROUNDS, || times.remove(0)));
    assert_eq!(BARE_REQUESTS.load(Ordering::Relaxed), ROUNDS * STEPS * CALLS, "the bare plugin missed calls");
    let peer = Some(("without the bridge", bare));
    row("a tool call with no rules, ms", without_rules, peer);
    row("a tool call in no rule's scope, ms", out_of_scope, peer);
    row("a tool call that a rule checks, ms", in_scope, peer);
    row("  with a bare plugin that makes one request, ms", one_request, peer);

    let watched = Stage::installed("");
    for (number, regex) in regexes().iter().enumerate() {
        watched.write(
            &format!("shop/.claude/ttsr/{number}.md"),
            &format!("---\ncondition: {regex}\nscope: text\n---\nNo."),
        );
    }
    let delay = |stage: &Stage| median(5, || text_delay(stage));
    let peer = Some(("without the bridge", delay(&stages[4])));
    row("text before a stall, with no rules, ms", delay(&stages[2]), peer);
    row("text before a stall, with 100 rules, ms", delay(&watched), peer);
}

/// The least that asking another process about a call can cost: one hook, one request, and a server that does nothing.
fn with_bare_plugin() -> Stage {
    const HOOK: &str = r#"export function register(on) {
        on("tool.call", { tool: "Write" }, async ($, e, next) => {
            await $.http.fetch("http://localhost/", { method: "POST", body: JSON.stringify(e), socketPath: "SOCKET" });
            return next(e);
        });
    }"#;
    let stage = Stage::with_claude();
    let socket = stage.home.join("bare.sock");
    stage.write("bare/.claude-plugin/plugin.json", r#"{"name": "bare"}"#);
    stage.write("bare/hooks/hooks.json", r#"{"modules": ["./register.ts"]}"#);
    stage.write("bare/hooks/register.ts", &HOOK.replace("SOCKET", socket.to_str().unwrap()));
    let server = tiny_http::Server::http_unix(&socket).unwrap();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            BARE_REQUESTS.fetch_add(1, Ordering::Relaxed);
            request.respond(tiny_http::Response::from_string("{}")).unwrap();
        }
    });
    stage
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
    // A companion that met another version's bridge would set about updating it.
    stage.run(&["auto", "claude", "--version"]);
    let settings = std::fs::read_to_string(stage.home.join("mods/marketplace/mods-tui/hooks/installed.ts")).unwrap();
    let build = settings.rsplit('"').nth(1).unwrap();
    let mut child = stage.command(binary(), &["companion", "--bridge", build]).stdout(Stdio::piped()).spawn().unwrap();
    let mut pushes = BufReader::new(child.stdout.take().unwrap()).lines();
    let ready: Value = serde_json::from_str(&pushes.next().unwrap().unwrap()).unwrap();
    std::thread::spawn(|| pushes.count());
    let mut number = 0;
    let mut ask = |events: &[Value]| {
        let numbered: Vec<_> = events
            .iter()
            .map(|event| (number += 1, json!({"number": number, "session_id": "s", "event": event})).1)
            .collect();
        let (body, token) =
            (json!({"events": numbered, "asked_until": i64::MAX}).to_string(), ready["token"].as_str().unwrap());
        let request = format!(
            "POST /bridge/events HTTP/1.0\r\nx-bridge-token: {token}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        let (began, mut response) = (Instant::now(), String::new());
        let mut stream = std::os::unix::net::UnixStream::connect(ready["socket"].as_str().unwrap()).unwrap();
        stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut response)).unwrap();
        assert!(response.contains(" 200 "), "{response}");
        (millis(began), response)
    };
    ask(&[
        json!({"type": "hello", "cwd": stage.project, "interactive": true, "version": "2.1.358", "model": "claude-opus-5-6"}),
    ]);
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
    row("peak memory, MiB", peak_memory(child.id()), None);
    row("  of it not mapped from files, MiB", crate::probe::own_memory(child.id()), None);
    drop((child.kill(), child.wait()));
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

/// The median time from one request to the next, for each call between them. Writes run one after another.
fn call_time(stage: &Stage, round: usize) -> f64 {
    let write = |name: String| call("Write", json!({"file_path": stage.project.join(name), "content": "x"}));
    let step =
        |step: usize| (0..CALLS).map(|number| write(format!("{round}-{step}-{number}"))).reduce(Step::and).unwrap();
    let prompt = format!("write round {round}");
    stage.model.on(&prompt, (0..STEPS).map(step).collect::<Vec<_>>());
    let plugin = stage.home.join("bare");
    let mut args = vec![&*prompt, "--allowedTools", "Write"];
    if plugin.exists() {
        args.extend(["--plugin-dir", plugin.to_str().unwrap()]);
    }
    stage.headless(&args);
    let requests = stage.model.requests(|request| request.is_main() && request.has(&prompt));
    let mut gaps = requests.windows(2).map(|pair| (pair[1].time - pair[0].time).as_secs_f64() * 1e3);
    median(requests.len() - 1, || gaps.next().unwrap()) / CALLS as f64
}

/// The time from when the model sends a reply's first words to when Claude Code prints them. Nothing follows for a while.
fn text_delay(stage: &Stage) -> f64 {
    const PAUSE_MS: u64 = 200;
    stage.model.on("speak", [say("first words, and more").slowly(11, PAUSE_MS)]);
    let args = ["-p", "speak", "--verbose", "--output-format", "stream-json", "--include-partial-messages"];
    let mut child = stage.command("claude", &args).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    assert!(lines.any(|line| line.contains("first words")));
    let since_request = millis(stage.model.requests(|request| request.is_main()).pop().unwrap().time);
    assert!(lines.count() > 0 && child.wait().unwrap().success());
    // The model pauses before the message, before the block and before the words.
    since_request - 3.0 * PAUSE_MS as f64
}
