//! The session that the demo shows: six turns, a refused edit, a pull request, five agents, and a check that fails.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::recorder::Recorder;
use crate::support::judge::Judge;
use crate::support::model::{Step, call, say, shell};
use crate::support::stage::Stage;

const RENAME: &str = "rename the timeout key to timeout_ms";
const PAGING: &str = "add cursor paging to the orders API";
const SHIP: &str = "commit that and open a draft PR";
const FLAKE: &str = "why does the auth test fail now and then?";
const DOCS: &str = "document the new cursor in the API guide";
const FIX: &str = "go ahead with the retry, and cover it";
const FORK: &str = "audit the turn";

const CARGO: &str = r#"sleep 0.4
if [ "$*" = test ] && grep -q 'attempt < 2' src/auth.rs && grep -q gives_up tests/auth.rs; then
  echo 'test auth::gives_up_after_three_tries ... FAILED'
  echo 'test result: FAILED. 43 passed; 1 failed; 0 ignored'
  exit 101
fi
[ "$*" = test ] && count=42 || count=9
echo "test result: ok. $count passed; 0 failed; 0 ignored""#;

const PAGED: &str = "let after = query.after.as_deref().map(Cursor::decode).transpose()?;
    let limit = query.limit.unwrap_or(50).min(200);
    let mut orders = store::page(after, limit + 1)?;
    let next = (orders.len() > limit).then(|| Cursor::of(&orders[limit - 1]));
    orders.truncate(limit);
    Ok(Page { orders, next })";

const CURSOR: &str = "/// Where a page of orders ends.
pub struct Cursor {
    created: i64,
    id: u64,
}

impl Cursor {
    pub fn of(order: &Order) -> Self {
        Self { created: order.created, id: order.id }
    }

    pub fn decode(text: &str) -> Result<Self> {
        let (created, id) = text.split_once('.').context(\"no cursor\")?;
        Ok(Self { created: created.parse()?, id: id.parse()? })
    }
}
";

const RETRY: &str = "let mut attempt = 1;
    loop {
        match client.refresh() {
            // TODO: honour Retry-After on 429
            Err(error) if error.is_timeout() && attempt < 2 => {
                sleep(backoff(attempt));
                attempt += 1;
            }
            outcome => return outcome,
        }
    }";

const TESTS: &str = "#[test]
fn survives_one_timeout() {
    let server = slow_server().timing_out(1);
    assert!(token(&server.client()).is_ok());
}

#[test]
fn gives_up_after_three_tries() {
    let server = slow_server().timing_out(9);
    assert!(token(&server.client()).is_err());
    assert_eq!(server.requests(), 3);
}

#[test]
";

fn project(stage: &Stage) {
    stage.write("shop/config.toml", "timeout = 3000\n");
    stage.write("shop/docs/api.md", "# Orders\n\n`GET /orders` lists all orders.\n");
    stage.write("shop/src/orders.rs", "pub fn list(query: &Query) -> Result<Page> {\n    store::all()\n}\n");
    stage.write("shop/src/auth.rs", "pub fn token(client: &Client) -> Result<Token> {\n    client.refresh()\n}\n");
    stage.write(
        "shop/tests/auth.rs",
        "#[test]\nfn refreshes_in_time() {\n    assert!(token(&slow_server().client()).is_ok());\n}\n",
    );
    stage.script("cargo", CARGO);
    stage.script("gh", "echo https://github.com/example/shop/pull/212");
    for (name, front, body) in [
        ("no-unwrap", "condition: '\\.unwrap\\(\\)'\nscope: tool:edit(*.rs)", "Return an error instead."),
        ("no-todo", "condition: TODO\nscope: tool:edit\ninterruptMode: never", "Finish it, or say that it is open."),
        ("no-force-push", "condition: 'push.*--force'\nscope: tool:bash", "Ask first."),
    ] {
        stage.write(&format!("shop/.claude/ttsr/{name}.md"), &format!("---\n{front}\n---\n{body}\n"));
    }
    stage.write(".gitconfig", "[user]\nname = Pat\nemail = pat@example.com\n");
    let begin = "git init -qb orders-paging && git add . && git commit -qm 'Open the shop'";
    assert!(stage.command("/bin/sh", &["-c", begin]).status().unwrap().success());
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
            call("Write", json!({"file_path": stage.project.join("src/cursor.rs"), "content": CURSOR}))
                .taking(900, 70_000, 5_200),
            edit("src/orders.rs", "store::all()", &PAGED.replace("transpose()?", "transpose().unwrap()"))
                .taking(2_500, 96_000, 6_900),
            edit("src/orders.rs", "store::all()", PAGED).taking(1_500, 121_000, 2_700),
            shell("cargo test orders").taking(700, 140_000, 120),
            say("Orders now come 50 at a time, with an `after` cursor.").taking(900, 148_000, 260),
        ],
    );
    on(
        SHIP,
        vec![
            shell("git add -A && git commit -m 'Page the orders API' && gh pr create --draft --fill")
                .taking(700, 150_000, 300),
            say("The draft is up: https://github.com/example/shop/pull/212").taking(400, 151_000, 60),
        ],
    );
    let agents = agent("find refresh callers", "haiku", "low")
        .and(agent("reproduce the flake", "opus", "high"))
        .and(agent("read the retry code", "sonnet", "medium"));
    on(
        FLAKE,
        vec![
            agents.taking(1_200, 170_000, 9_400),
            say("The token refresh gives up on its **first** timeout. I would retry it.").taking(500, 195_000, 4_200),
        ],
    );
    on(
        "Please find refresh",
        vec![
            shell("grep -rn 'refresh(' src").taking(700, 9_000, 200),
            say("One caller, in src/auth.rs.").taking(800, 11_000, 150),
        ],
    );
    on(
        "Please reproduce",
        vec![
            shell("cargo test auth -- --test-threads 8").taking(900, 21_000, 6_100),
            say("It fails when the refresh takes over a second.").taking(700, 41_000, 2_900),
        ],
    );
    on(
        "Please read the retry",
        vec![
            read("src/auth.rs").taking(600, 14_000, 700),
            say("Nothing retries a refresh.").taking(900, 17_000, 1_300),
        ],
    );
    let guide = "lists orders, 50 at a time.\n\n- `limit`: up to 200\n- `after`: the `next` of the page before";
    on(
        DOCS,
        vec![
            read("docs/api.md").taking(400, 200_000, 90),
            edit("docs/api.md", "lists all orders.", guide).taking(600, 204_000, 900),
            say("The guide now describes `limit` and `after`.").taking(400, 206_000, 80),
        ],
    );
    let reply = "`token` now retries a refresh that times out, with backoff, and two new tests cover it.";
    on(
        FIX,
        vec![
            agent("add the retry", "opus", "high")
                .and(agent("write the tests", "sonnet", "medium"))
                .taking(600, 230_000, 3_300),
            say(reply).taking(500, 270_000, 1_420),
        ],
    );
    on(
        "Please add the retry",
        vec![
            read("src/auth.rs").taking(500, 24_000, 300),
            edit("src/auth.rs", "client.refresh()", RETRY).taking(1_600, 38_000, 7_600),
            say("A refresh that times out is tried again.").taking(600, 44_000, 400),
        ],
    );
    on(
        "Please write the tests",
        vec![
            read("tests/auth.rs").taking(600, 16_000, 300),
            edit("tests/auth.rs", "#[test]\n", TESTS).taking(900, 22_000, 3_400),
            say("Two tests: one timeout, and giving up.").taking(900, 25_000, 300),
        ],
    );
}

#[test]
fn record() {
    let judge = Judge::with_labels(|state| {
        [(FIX, "high"), (DOCS, "medium"), (FLAKE, "xhigh"), (SHIP, "low"), (PAGING, "high"), ("", "low")]
            .iter()
            .find(|(word, _)| state.contains(word))
            .unwrap()
            .1
            .to_owned()
    });
    let mut stage = judge.stage("[ci]\nenabled = false\n");
    // So that the agents end within their turn, and the recording ends at rest.
    stage.extra_env.push(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".to_owned()));
    project(&stage);
    script(&stage);
    let mut claude =
        stage.claude_with(&["--name", "paging and a flaky test", "--allowedTools", "Bash,Agent,Edit,Read,Write"]);
    stage.succeed(&["verify", "--automatic", "true", "--", "cargo", "test"]);
    let (mut recorder, done) = (Recorder::new(&stage, claude.pty.pid), AtomicBool::new(false));
    let turns = [
        (RENAME, "Rename the timeout key"),
        (PAGING, "Page the orders API"),
        (SHIP, "Open a draft pull request"),
        (FLAKE, "Explain the flaky auth test"),
        (DOCS, "Document the cursor"),
        (FIX, "Retry the token refresh"),
    ];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let began = std::time::Instant::now();
            while !done.load(Ordering::Relaxed) && began.elapsed().as_secs() < 100 {
                recorder.look();
                std::thread::sleep(Duration::from_millis(40));
            }
        });
        for ((prompt, goal), count) in turns.into_iter().zip(1..) {
            let verdict = json!({"goal": goal, "solved": "yes"}).to_string();
            stage.model.on(FORK, [say(&verdict).taking(600, 40_000 * count as u64, 110)]);
            claude.pty.enter(prompt);
            stage.wait_for_log("verdict", count);
        }
        std::thread::sleep(Duration::from_millis(500));
        done.store(true, Ordering::Relaxed);
    });
    assert_eq!(stage.log("rule").len(), 2);
    std::fs::write("assets/demo/recording.jsonl", recorder.finish()).unwrap();
}
