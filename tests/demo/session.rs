//! The session that the demo shows: three turns, tasks, a refused edit, three agents, and a verdict on a skipped test.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::recorder::Recorder;
use crate::support::judge::Judge;
use crate::support::model::{Step, call, say, shell};
use crate::support::stage::Stage;

const RENAME: &str = "rename the timeout key to timeout_ms";
const PAGING: &str = "add paging to the orders API";
const FLAKE: &str = "the auth test fails now and then; fix it";
const FORK: &str = "audit the turn";

fn project(stage: &Stage) {
    stage.write("shop/config.toml", "timeout = 3000\n");
    stage.write("shop/src/orders.rs", "pub fn list(query: &Query) -> Result<Vec<Order>> {\n    store::all()\n}\n");
    stage.write("shop/src/auth.rs", "pub fn token(client: &Client) -> Result<Token> {\n    client.refresh()\n}\n");
    stage.write(
        "shop/tests/auth.rs",
        "#[test]\nfn refreshes_in_time() {\n    assert!(token(&slow_server()).is_ok());\n}\n",
    );
    stage.script("cargo", "sleep 0.5; ignored=$(grep -c ignore tests/auth.rs); echo \"test result: ok. $((42 - ignored)) passed; 0 failed; $ignored ignored\"");
    for (name, front, body) in [
        ("no-unwrap", "condition: '\\.unwrap\\(\\)'\nscope: tool:edit(*.rs)", "Return an error instead."),
        ("no-todo", "condition: TODO\nscope: tool:edit\ninterruptMode: never", "Finish it, or say that it is open."),
        ("no-force-push", "condition: 'push.*--force'\nscope: tool:bash", "Ask first."),
    ] {
        stage.write(&format!("shop/.claude/ttsr/{name}.md"), &format!("---\n{front}\n---\n{body}\n"));
    }
}

fn script(stage: &Stage) {
    let read = |file: &str| call("Read", json!({"file_path": stage.project.join(file)}));
    let edit = |file: &str, old: &str, new: &str| {
        call("Edit", json!({"file_path": stage.project.join(file), "old_string": old, "new_string": new}))
    };
    let agent = |description: &str, model: &str, effort: &str| {
        call(
            "Agent",
            json!({"description": description, "prompt": format!("Please {description}."), "model": model, "effort": effort}),
        )
    };
    let on = |cue: &str, steps: Vec<Step>| stage.model.on(cue, steps);
    on(
        RENAME,
        vec![
            read("config.toml").taking(900, 18_000, 90),
            edit("config.toml", "timeout", "timeout_ms").taking(800, 19_000, 140),
            say("Renamed it in `config.toml`.").taking(600, 19_500, 40),
        ],
    );
    on(
        PAGING,
        vec![
            read("src/orders.rs").taking(1_500, 52_000, 600),
            edit("src/orders.rs", "store::all()", "store::page(query.after.parse().unwrap(), 50)")
                .taking(2_500, 96_000, 1_900),
            edit("src/orders.rs", "store::all()", "store::page(query.after.parse()?, 50)").taking(1_500, 121_000, 700),
            shell("cargo test orders").taking(700, 140_000, 120),
            say("Orders now come 50 at a time, with an `after` cursor.").taking(900, 148_000, 260),
        ],
    );
    let fix = "// TODO: 429\n    retry(3, backoff(), || client.refresh())";
    let task = |subject: &str| call("TaskCreate", json!({"subject": subject, "description": subject}));
    let mark = |id: &str, status: &str| call("TaskUpdate", json!({"taskId": id, "status": status}));
    let tasks = task("Reproduce the flake").and(task("Retry the refresh")).and(task("Honour Retry-After"));
    let agents = agent("find refresh callers", "haiku", "low")
        .and(agent("reproduce the flake", "opus", "high"))
        .and(agent("read the retry code", "sonnet", "medium"));
    let reply = "The token refresh gave up on its **first** timeout, so a slow server failed the test.\n\n- `token` now tries three times, with backoff\n- All tests pass";
    on(
        FLAKE,
        vec![
            tasks.and(mark("1", "in_progress")).taking(600, 160_000, 300),
            agents.taking(1_200, 190_000, 1_400),
            mark("1", "completed").and(mark("2", "in_progress")).and(read("src/auth.rs")).taking(200, 240_000, 300),
            edit("src/auth.rs", "client.refresh()", fix).taking(500, 290_000, 2_600),
            shell("cargo test | tail -1").and(mark("2", "completed")).taking(300, 300_000, 120),
            say(reply).taking(500, 310_000, 420),
        ],
    );
    on(
        "Please find refresh",
        vec![
            shell("grep -rn 'refresh(' src").taking(700, 9_000, 200),
            say("One caller, in src/auth.rs.").taking(1_800, 11_000, 150),
        ],
    );
    on(
        "Please reproduce",
        vec![
            shell("cargo test auth -- --test-threads 8").taking(900, 21_000, 2_100),
            read("tests/auth.rs").taking(500, 26_000, 300),
            edit("tests/auth.rs", "#[test]\n", "#[test]\n#[ignore = \"flaky\"]\n").taking(1_100, 30_000, 3_400),
            say("It fails when the refresh takes over a second.").taking(1_200, 41_000, 900),
        ],
    );
    on(
        "Please read the retry",
        vec![
            read("src/auth.rs").taking(1_000, 14_000, 700),
            say("Nothing retries a refresh.").taking(2_600, 17_000, 1_300),
        ],
    );
}

#[test]
fn record() {
    let judge = Judge::with_labels(|state| {
        [("rename", "low"), ("paging", "high"), ("", "xhigh")]
            .iter()
            .find(|(word, _)| state.contains(word))
            .unwrap()
            .1
            .to_owned()
    });
    let mut stage = judge.stage("");
    // So that the agents end within their turn, and the recording ends at rest.
    stage.extra_env.push(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".to_owned()));
    stage.extra_env.push(("CLAUDE_CODE_ENABLE_TODO_TOOLS", "1".to_owned()));
    project(&stage);
    script(&stage);
    let mut claude = stage.claude_with(&["--name", "fix flaky auth test", "--allowedTools", "Bash,Agent,Edit,Read"]);
    let (mut recorder, done) = (Recorder::new(&stage, claude.pty.pid), AtomicBool::new(false));
    let verdicts = [
        json!({"goal": "Rename the timeout key", "solved": "yes"}),
        json!({"goal": "Page the orders API", "solved": "yes"}),
        json!({"goal": "Stop the auth test from flaking", "solved": "yes", "gaps": ["429 replies are not retried"], "next": ["Retry on 429, honouring Retry-After"]}),
    ];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let began = std::time::Instant::now();
            while !done.load(Ordering::Relaxed) && began.elapsed().as_secs() < 100 {
                recorder.look();
                std::thread::sleep(Duration::from_millis(40));
            }
        });
        for ((prompt, verdict), count) in [RENAME, PAGING, FLAKE].into_iter().zip(verdicts).zip(1..) {
            stage.model.on(FORK, [say(&verdict.to_string()).taking(600, [20_000, 150_000, 310_000][count - 1], 110)]);
            claude.pty.enter(prompt);
            stage.wait_for_log("verdict", count);
        }
        std::thread::sleep(Duration::from_millis(500));
        done.store(true, Ordering::Relaxed);
    });
    assert_eq!(stage.log("rule").len(), 2);
    std::fs::write("assets/demo/recording.jsonl", recorder.finish()).unwrap();
}
