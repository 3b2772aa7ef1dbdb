//! What the bridge adds to a tool call and to a reply in the real Claude Code, and how much of that is Claude Code's.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::companion::regexes;
use crate::probe::{binary, median, median_of, millis, row};
use crate::support::model::{Step, call, say};
use crate::support::stage::Stage;

const ROUNDS: usize = 15;
const STEPS: usize = 5;
/// In each step.
const CALLS: usize = 20;

/// The least that asking another process about a call can cost: one hook, and one request.
const ASKING_HOOK: &str = r#"
    on("tool.call", { tool: "Write" }, async ($, e, next) => {
        await $.http.fetch("http://localhost/", { method: "POST", body: JSON.stringify(e), socketPath: "SOCKET" });
        return next(e);
    });"#;
/// The bridge's other hooks that Claude Code calls on the way to a Write, with nothing in them.
const EMPTY_HOOKS: &str = r#"
    on("turn.step", async function* ($, e, next) { return yield* next(e); });
    on("session.append", { door: ["prompt", "delivery", "response"] }, ($, e, next) => next(e));
    on("tool.check", ($, e, next) => next(e));"#;

static BARE_REQUESTS: AtomicUsize = AtomicUsize::new(0);

pub fn measure() {
    println!("\nIn Claude Code");
    tool_calls();
    text_before_a_stall();
}

fn tool_calls() {
    let stages = [
        Stage::with_claude(),
        with_bridge(),
        without_checkpoints(),
        with_rule_for("edit"),
        with_rule_for("write"),
        with_bare_plugin(ASKING_HOOK),
        with_bare_plugin(&[ASKING_HOOK, EMPTY_HOOKS].concat()),
    ];
    let mut times: [Vec<f64>; 7] = Default::default();
    // In turns, so that a drift in the machine's speed falls on all.
    for round in 0..ROUNDS {
        for (times, stage) in times.iter_mut().zip(&stages) {
            times.push(call_time(stage, round));
        }
    }
    assert_eq!(BARE_REQUESTS.load(Ordering::Relaxed), 2 * ROUNDS * STEPS * CALLS, "a bare plugin missed calls");
    let [no_plugin, no_rules, unrecorded, out_of_scope, checked, one_hook, same_hooks] = times;
    row("a tool call without the bridge, ms", median_of(no_plugin.iter().copied()), None);
    let compare = |what: &str, times: &[f64], base: &[f64]| {
        let differences = times.iter().zip(base).map(|(time, base)| time - base);
        row(what, median_of(differences), None);
    };
    compare("added with no rules, ms", &no_rules, &no_plugin);
    compare("  of it by its checkpoint, ms", &no_rules, &unrecorded);
    compare("added in no rule's scope, ms", &out_of_scope, &no_plugin);
    compare("added when a rule checks it, ms", &checked, &no_plugin);
    compare("added by one hook with one request, ms", &one_hook, &no_plugin);
    compare("added by that and the other hooks, empty, ms", &same_hooks, &no_plugin);
    compare("a checked call, beyond those empty hooks, ms", &checked, &same_hooks);
}

fn text_before_a_stall() {
    let watched = with_bridge();
    for (number, regex) in regexes().iter().enumerate() {
        watched.write(
            &format!("shop/.claude/ttsr/{number}.md"),
            &format!("---\ncondition: {regex}\nscope: text\n---\nNo."),
        );
    }
    let delay = |stage: &Stage| median(5, || text_delay(stage));
    let peer = Some(("without the bridge", delay(&Stage::with_claude())));
    row("text before a stall, with no rules, ms", delay(&with_bridge()), peer);
    row("text before a stall, with 100 rules, ms", delay(&watched), peer);
}

/// The program that installs the bridge is the one that the bridge starts.
fn with_bridge() -> Stage {
    let stage = Stage::with_claude();
    let output = stage.command(binary(), &["install"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    stage
}

fn without_checkpoints() -> Stage {
    let stage = with_bridge();
    stage.configure("[checkpoints]\nenabled = false");
    stage
}

fn with_rule_for(tool: &str) -> Stage {
    let stage = with_bridge();
    stage.write("shop/.claude/ttsr/one.md", &format!("---\ncondition: never\nscope: tool:{tool}\n---\nNo."));
    stage
}

/// A plugin of these hooks, whose requests go to a server that does nothing.
fn with_bare_plugin(hooks: &str) -> Stage {
    let stage = Stage::with_claude();
    let socket = stage.home.join("bare.sock");
    let hooks = hooks.replace("SOCKET", socket.to_str().unwrap());
    stage.write("bare/.claude-plugin/plugin.json", r#"{"name": "bare"}"#);
    stage.write("bare/hooks/hooks.json", r#"{"modules": ["./register.ts"]}"#);
    stage.write("bare/hooks/register.ts", &format!("export function register(on) {{{hooks}\n}}"));
    let server = tiny_http::Server::http_unix(&socket).unwrap();
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            BARE_REQUESTS.fetch_add(1, Ordering::Relaxed);
            request.respond(tiny_http::Response::from_string("{}")).unwrap();
        }
    });
    stage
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
    let gaps = requests.windows(2).map(|pair| (pair[1].time - pair[0].time).as_secs_f64() * 1e3);
    median_of(gaps) / CALLS as f64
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
