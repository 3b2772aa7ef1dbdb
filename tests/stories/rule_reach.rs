//! Rules in worktrees and on what shell commands change, and what `rules list` and the panel say of their success.

use serde_json::{Value, json};

use crate::QUIET;
use crate::rules::add_rule;
use crate::support::model::{Request, Step, call, say, shell};
use crate::support::stage::{Stage, text};

fn repository() -> Stage {
    let stage = Stage::installed(QUIET);
    stage.write("shop/src/a.rs", "fn a() {\n    log(1);\n}\n");
    stage.write("shop/src/old.rs", "dbg!(0);\nlet tea = 1;\n");
    let commit = ["-c", "user.name=Pat", "-c", "user.email=pat@example.com", "commit", "-qm", "Open the shop"];
    for args in [&["init", "-q"][..], &["add", "."], &commit] {
        let output = stage.command("/usr/bin/git", args).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
    }
    add_rule(&stage, "no-dbg", "condition: '\\bdbg!\\('\nscope: tool:edit(src/**), tool:write(src/**)");
    stage
}

fn run(stage: &Stage, prompt: &str, more: &[&str]) {
    let args = ["-p", prompt, "--permission-mode", "manual", "--allowedTools", "Bash,Edit,Write,Read,Agent"];
    let output = stage.command("claude", &[&args[..], more].concat()).output().unwrap();
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
}

fn write(path: impl AsRef<std::path::Path>, content: &str) -> Step {
    call("Write", json!({"file_path": path.as_ref(), "content": content}))
}

const RECORDS_SHELL: [&str; 2] = ["--settings", r#"{"bashEditDiffEnabled": true}"#];

#[test]
fn a_folder_glob_holds_in_a_worktree() {
    let stage = repository();
    let worktree = stage.project.join(".claude/worktrees/side");
    let steps = [write(worktree.join("src/b.rs"), "dbg!(1)"), write(worktree.join("b.rs"), "dbg!(2)"), say("Done.")];
    stage.model.on("INSIDE", steps);
    run(&stage, "INSIDE", &["--worktree", "side"]);
    assert_eq!(stage.model.requests(Request::is_main).last().unwrap().count("Words of no-dbg."), 1);
    assert_eq!(["src/b.rs", "b.rs"].map(|name| worktree.join(name).exists()), [false, true]);

    // The agent's worktree gets its name only as it starts, so its own edit goes by the shell.
    let task = json!({"description": "aside", "prompt": "JOB", "isolation": "worktree", "run_in_background": false});
    stage.model.on("DELEGATE", [write(worktree.join("src/c.rs"), "dbg!(3)"), call("Agent", task), say("Done.")]);
    stage.model.on("JOB", [shell("sed -i.bak 's/log/dbg!/' src/a.rs && rm src/a.rs.bak"), say("Changed.")]);
    run(&stage, "DELEGATE", &[]);
    assert!(!worktree.join("src/c.rs").exists());
    assert_eq!(stage.model.requests(|request| request.agent_id.is_some()).last().unwrap().count("Words of no-dbg."), 1);
    let path = stage.log("rule")[2]["payload"]["path"].as_str().unwrap().to_owned();
    assert!(path.starts_with(".claude/worktrees/") && path.ends_with("/src/a.rs"), "{path}");
}

#[test]
fn without_checkpoints_a_commands_added_lines_are_reminded_of_once_where_claude_code_reports_them() {
    for is_reported in [true, false] {
        let stage = repository();
        stage.configure(&format!("{}[checkpoints]\nenabled = false\n", crate::QUIET));
        add_rule(&stage, "no-todo", "condition: TODO\nscope: tool:write\ninterruptMode: never\nrepeatGap: 0");
        add_rule(&stage, "generated", "condition: gen/9.txt*\ninterruptMode: never");
        let steps = [
            write(stage.project.join("src/b.rs"), "dbg!(1)"),
            shell("sed -i.bak s/tea/jam/ src/old.rs && rm src/old.rs.bak"),
            shell("sed -i.bak 's/log/dbg!/' src/a.rs && rm src/a.rs.bak"),
            shell("echo TODO > notes.txt"),
            shell("mkdir gen && seq 9 | xargs -I N cp src/old.rs gen/N.txt"),
            say("Done."),
        ];
        stage.model.on("SWEEP", steps);
        run(&stage, "SWEEP", if is_reported { &RECORDS_SHELL } else { &[] });
        let told = |request: &Request| {
            ["no-dbg", "no-todo", "generated"].map(|name| request.count(&format!("Words of {name}.")))
        };
        let heard: Vec<_> = stage.model.requests(Request::is_main).iter().map(told).collect();
        let more = usize::from(is_reported);
        assert_eq!(heard, [[0, 0, 0], [1, 0, 0], [1, 0, 0], [1 + more, 0, 0], [1 + more, 1, 0], [1 + more, 1, more]]);

        let brief = |hit: &Value| format!("{} {} {}", hit["rule"], hit["action"], hit["path"]).replace('"', "");
        let logged: Vec<_> = stage.log("rule").iter().map(|entry| brief(&entry["payload"])).collect();
        let replayed = stage.json(&["rules", "test", "--session", "latest"]);
        assert_eq!(replayed.as_array().unwrap().iter().map(brief).collect::<Vec<_>>(), logged);
        assert_eq!(logged.contains(&"no-dbg remind src/a.rs".to_owned()), is_reported, "{logged:?}");
    }
}

#[test]
fn a_failed_commands_lines_meet_the_rules_and_an_ignored_file_does_not() {
    let stage = repository();
    stage.write("shop/.gitignore", "made.rs\n");
    let copy = |name: &str| format!("cp src/old.rs src/{name}.rs");
    let in_background = call("Bash", json!({"command": copy("later"), "run_in_background": true}));
    let steps = [
        shell(&copy("seen")),
        shell(&copy("made")),
        shell(&format!("{}; exit 3", copy("failed"))),
        in_background,
        say("Done."),
    ];
    stage.model.on("COPY", steps);
    run(&stage, "COPY", &[]);
    assert!(["made", "failed"].iter().all(|name| stage.project.join(format!("src/{name}.rs")).exists()));
    let paths: Vec<_> = stage.log("rule").iter().map(|entry| entry["payload"]["path"].clone()).collect();
    assert_eq!(paths, ["src/seen.rs", "src/failed.rs"]);
}

#[test]
fn a_cut_has_an_outcome_like_any_other_hit() {
    let stage = repository();
    add_rule(&stage, "hedging", "condition: should work\nscope: text");
    stage.model.on("REPORT", [say("It should work."), say("It works.")]);
    run(&stage, "REPORT", &[]);
    assert_eq!(stage.log("rule")[0]["payload"]["interrupted"], true);
    let listed = &stage.json(&["rules", "list"])[0];
    assert_eq!(["hits", "complied", "tried_again"].map(|key| listed[key].as_u64().unwrap()), [1, 1, 0]);
}

#[test]
fn the_list_and_the_panel_say_which_rules_work() {
    let stage = repository();
    add_rule(&stage, "no-todo", "condition: ['(open', TODO]\nscope: tool:write");
    add_rule(&stage, "silent", "condition: never said");
    let file = |name: &str, content: &str| write(stage.project.join(name), content);
    let at_once = file("one.txt", "TODO").and(file("two.txt", "TODO"));
    stage.model.on("FIGHT", [at_once, file("src/b.rs", "dbg!(1)"), file("src/b.rs", "dbg!(2)"), say("I give in.")]);
    stage.model.on("IDLE", [say("Nothing.")]);
    let figures = || {
        let brief = |rule: &Value| {
            ["hits", "complied", "tried_again", "sessions", "concern"].map(|key| rule[key].to_string()).join(" ")
        };
        stage.json(&["rules", "list"]).as_array().unwrap().iter().map(brief).collect::<Vec<_>>()
    };
    run(&stage, "FIGHT", &[]);
    assert_eq!(figures(), ["2 1 1 1 null", "2 2 0 1 null", "0 0 0 1 null"]);
    for prompt in ["FIGHT", "FIGHT", "IDLE", "IDLE", "IDLE", "IDLE", "IDLE", "IDLE"] {
        run(&stage, prompt, &[]);
    }
    assert_eq!(figures(), ["6 3 3 9 \"always_fought\"", "6 6 0 9 null", "0 0 0 9 null"]);

    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.see("no-todo.md:2: bad regex");
    panel
        .see("3 loaded ! 1 flawed")
        .press("4z")
        .see_line(&["no-dbg", "6 hits"])
        .see("always fought")
        .see("6 complied, 0 tried again");
    claude.pty.enter("FIGHT");
    panel.see("never fired in 10 sessions").see("4 complied, 4 tried again");
    panel.press("g\r").see("8 in all sessions · 2 in this one").see("last time it complied");
    let listed = stage.succeed(&["rules", "list"]);
    for words in ["4 complied, 4 tried again · always fought", "! no-todo", "never fired in 10 sessions"] {
        assert!(listed.contains(words), "{listed}");
    }
    let flawed = &stage.json(&["rules", "list"])[1];
    assert!(flawed["error"].is_string() && flawed["can_fire"] == true);
}
