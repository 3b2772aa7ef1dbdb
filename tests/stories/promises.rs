//! What a release offered to other programs, every later one offers too.
//!
//! `tests/fixtures/<version>.contract` lists a release's commands, flags, JSON fields and socket routes, a line each.
//! `WRITE_CONTRACT=FILE` writes the list of the binary under test.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::judge::Judge;
use crate::support::model::{agent, call, say};
use crate::support::stage::{Stage, text};

type Lines = BTreeSet<String>;

fn fixtures(ending: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir("tests/fixtures").unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<PathBuf> = all.filter(|path| path.to_str().unwrap().ends_with(ending)).collect();
    assert!(!found.is_empty());
    found
}

fn add_commands(stage: &Stage, command: &[&str], lines: &mut Lines) {
    let help = stage.succeed(&[command, &["-h"]].concat());
    let name = command.join(" ");
    let mut section = "";
    for line in help.lines() {
        let Some(row) = line.strip_prefix("  ") else {
            section = line;
            continue;
        };
        let head = row.trim_start().split("  ").next().unwrap();
        match section {
            "Commands:" if head != "help" => {
                lines.insert(format!("command {name} {head}"));
                add_commands(stage, &[command, &[head]].concat(), lines);
            }
            "Options:" | "Arguments:" => {
                let flags = head.split([' ', ',']).filter(|word| word.starts_with('-'));
                lines.extend(flags.map(|flag| format!("flag {name} {flag}")));
                let values = row.split_once("[possible values: ").and_then(|(_, rest)| rest.split(']').next());
                lines.extend(
                    values
                        .into_iter()
                        .flat_map(|values| values.split(", "))
                        .map(|value| format!("value {name} {head} {value}")),
                );
            }
            _ => {}
        }
    }
}

/// Each field by its path, and with its type where it has a value.
fn add_fields(path: &str, value: &Value, lines: &mut Lines) {
    lines.insert(format!("field {path}"));
    let kind = match value {
        Value::Null => return,
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                add_fields(&format!("{path}[]"), item, lines);
            }
            "array"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                add_fields(&format!("{path}.{name}"), field, lines);
            }
            "object"
        }
    };
    lines.insert(format!("field {path}: {kind}"));
}

fn add_outputs(stage: &Stage, lines: &mut Lines) {
    // Codex is not on the PATH, and even that makes a run.
    stage.fail(2, &["run", "x", "--provider", "codex"]);
    let commands: [&[&str]; 11] = [
        &["report", "latest"],
        &["sessions"],
        &["stats"],
        &["search", "write"],
        &["recommend", "fix the flaky test in src/a.rs"],
        &["rules", "list"],
        &["rules", "test", "--path", "a.rs", "dbg!(1)"],
        &["rules", "test", "--session", "latest"],
        &["run", "x", "--provider", "claude", "--dry-run"],
        &["history"],
        &["decide", "Is it?", "some state"],
    ];
    for command in commands {
        add_fields(&format!("({})", command.join(" ")), &stage.json(command), lines);
    }
    for kind in ["session", "turn", "agent", "decision", "effort", "verdict", "rule", "run"] {
        for entry in stage.log(kind) {
            add_fields(&format!("log_{kind}"), &entry, lines);
        }
    }
}

/// A write that is understood gets 200, also where it then fails.
fn add_socket(stage: &Stage, lines: &mut Lines) {
    add_fields("GET_/v1/state", &stage.state(), lines);
    let query = json!({"state": "x", "purpose": "p", "questions": {"q": {"type": "noul", "instructions": "Is it?"}}});
    add_fields("POST_/v1/decide", &stage.post("/v1/decide", &query.to_string()).1, lines);
    let writes = [
        json!({"action": "send", "text": "", "agent_id": "none", "now": true}),
        json!({"action": "stop", "agent_id": "none"}),
        json!({"action": "interrupt", "prompt_id": "none"}),
        json!({"action": "pin", "scope": "agents", "level": "low"}),
        json!({"action": "agent_model", "model": "haiku"}),
        json!({"action": "rate", "text": "x"}),
        json!({"action": "reload_rules"}),
        json!({"action": "switch_rule", "rule": "no-dbg", "enabled": false}),
        json!({"action": "permit", "request": 1, "allow": false, "reason": "no"}),
        json!({"action": "reset_kernel"}),
        json!({"action": "take_step", "offer": 1, "step": 0}),
        json!({"action": "dismiss", "offer": 1}),
        json!({"action": "check"}),
        json!({"action": "switch", "name": "resume", "enabled": false}),
        json!({"action": "compact", "method": "shake", "focus": null}),
        json!({"action": "no_such_action"}),
    ];
    for mut write in writes {
        let shown = write.to_string();

        write["id"] = write["action"].clone();
        let (status, reply) = stage.post("/v1/writes", &write.to_string());
        lines.insert(format!("write {shown} {status}"));
        add_fields("POST_/v1/writes", &reply, lines);
    }
    add_fields("log_steer", &stage.log("steer")[0], lines);
}

#[test]
fn every_released_command_flag_field_and_route_is_still_there() {
    let judge = Judge::start();
    let mut stage = judge.stage("");
    crate::rules::add_rule(&stage, "no-dbg", "description: No debugging\ncondition: dbg\nscope: tool:write");
    let write =
        |name: &str, content: &str| call("Write", json!({"file_path": stage.project.join(name), "content": content}));
    stage.model.on("write it", [write("a.rs", "dbg!(1)"), write("a.rs", "1"), agent("helper", "JOB"), say("Written.")]);
    let verdict = json!({"goal": "Write", "solved": "partly", "gaps": ["g"], "shortcuts": ["s"], "needsApproval": ["a"], "next": ["n"]});
    stage.model.on("audit the turn", [say(&verdict.to_string())]);

    stage.extra_env.push(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".to_owned()));
    let mut claude = stage.claude();
    claude.pty.enter("write it");
    stage.wait_for_log("verdict", 1);

    let mut offered = Lines::new();
    add_commands(&stage, &[], &mut offered);
    add_outputs(&stage, &mut offered);
    add_socket(&stage, &mut offered);
    if let Some(file) = std::env::var_os("WRITE_CONTRACT") {
        std::fs::write(file, offered.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    for fixture in fixtures(".contract") {
        let promised = std::fs::read_to_string(&fixture).unwrap();
        let broken: Vec<&str> = promised.lines().filter(|line| !offered.contains(*line)).collect();
        assert!(promised.lines().count() > 400 && broken.is_empty(), "{}: {broken:#?}", fixture.display());
    }
}

#[test]
fn a_released_config_and_theme_load_without_a_complaint_and_keys_keep_their_meaning() {
    let manual = std::fs::read_to_string("docs/keys.md").unwrap();
    let changelog = std::fs::read_to_string("CHANGELOG.md").unwrap();
    for fixture in fixtures(".config.toml") {
        let config = std::fs::read_to_string(&fixture).unwrap();
        let theme = std::fs::read_to_string(fixture.to_str().unwrap().replace("config", "theme")).unwrap();
        let stage = Stage::bare();
        stage.configure(&config.replace("theme = \"terminal\"", "theme = \"own\""));
        stage.write("mods/themes/own.toml", &theme);
        assert_eq!(text(&stage.run(&["recommend", "x"]).stderr), "");
        let mut panel = stage.panel(&[]);
        panel.see("q quit");
        assert!(!panel.screen().contains(".toml"), "{}", panel.screen());

        // A unit test holds the manual to the table of keys.
        for (action, keys) in config.parse::<toml::Table>().unwrap()["keys"].as_table().unwrap() {
            let mut listed = manual.lines().flat_map(|line| line.trim_end_matches('.').split(", "));
            let bound = listed.find(|entry| entry.ends_with(&format!(" {action}")) || entry == action).unwrap();
            // The changelog names each key that has moved.
            let has_moved = |key: &str| changelog.contains(&format!("{action} = \"{key}\""));
            for key in keys.as_array().unwrap().iter().filter(|key| !has_moved(key.as_str().unwrap())) {
                assert!(bound.contains(&format!("`{}`", key.as_str().unwrap())), "{key} in {bound}");
            }
        }
    }
}
