//! `changes` on what the real Claude Code writes, and its patch in the hands of git.

use serde_json::{Value, json};

use crate::support::model::{Step, call, say, shell};
use crate::support::stage::{Stage, text};

const ORIGINALS: [(&str, &str); 5] = [
    ("main.go", "package main\n\nfunc main() {\n\tif open {\n\t\tsell(\"$1 & more\")\n\t}\n}\n"),
    ("dos.txt", "one\r\ntwo\r\nthree\r\n"),
    ("open end.txt", "first\nlast"),
    ("stock.txt", "\tjam\ntea\njam\n"),
    ("old.txt", "gone\n\tsoon\n"),
];

pub fn git(stage: &Stage, args: &[&str]) -> String {
    let output = stage.command("/usr/bin/git", args).output().unwrap();
    assert!(output.status.success(), "git {args:?}: {}", text(&output.stderr));
    text(&output.stdout)
}

pub fn stocked(stage: Stage) -> Stage {
    for (name, content) in ORIGINALS {
        stage.write(&format!("shop/{name}"), content);
    }
    git(&stage, &["init", "-q"]);
    git(&stage, &["add", "."]);
    git(&stage, &["-c", "user.name=Pat", "-c", "user.email=pat@example.com", "commit", "-qm", "Open the shop"]);
    stage
}

pub fn on_file(stage: &Stage, tool: &str, name: &str, mut input: Value) -> Step {
    input["file_path"] = json!(stage.project.join(name));
    call(tool, input)
}

pub fn edit(stage: &Stage, name: &str, old: &str, new: &str) -> Step {
    on_file(stage, "Edit", name, json!({"old_string": old, "new_string": new, "replace_all": true}))
}

fn run_claude(stage: &Stage, prompt: &str, records_shell: bool) {
    let settings = json!({"bashEditDiffEnabled": records_shell}).to_string();
    let args = ["-p", prompt, "--settings", &settings, "--allowedTools", "Bash,Edit,Write,Read,Agent"];
    let output = stage.command("claude", &[&["--permission-mode", "manual"], &args[..]].concat()).output().unwrap();
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
}

pub fn rows(stage: &Stage, options: &[&str]) -> Vec<String> {
    let files = stage.json(&[&["changes", "latest"], options].concat());
    let row = |file: &Value| {
        format!("{} {} +{} -{} {}", file["path"], file["status"], file["added"], file["removed"], file["authors"])
            .replace('"', "")
    };
    files.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn undo_with_git(stage: &Stage) {
    let patch = stage.succeed(&["changes", "latest", "--patch"]);
    let path = stage.write("undo.patch", &patch);
    git(stage, &["apply", "-R", path.to_str().unwrap()]);
    assert_eq!(git(stage, &["status", "--porcelain"]), "", "{patch}");
}

#[test]
fn git_undoes_the_edits_of_a_session_and_its_subagent() {
    let stage = stocked(Stage::with_claude());
    let read = |name: &str| on_file(&stage, "Read", name, json!({}));
    let task = json!({"description": "count stock", "prompt": "COUNT", "run_in_background": false});
    let by_agent = [
        read("stock.txt"),
        edit(&stage, "stock.txt", "jam", "honey"),
        read("main.go"),
        edit(&stage, "main.go", "wrap()", "wrap(paper)"),
        say("Counted."),
    ];
    stage.model.on("COUNT", by_agent);
    let by_main = [
        read("main.go").and(read("dos.txt")).and(read("open end.txt")),
        edit(&stage, "main.go", "\t\tsell(", "\t\twrap()\n\t\tsell("),
        edit(&stage, "main.go", "not in the file", "fails"),
        edit(&stage, "dos.txt", "two", "2\n2.5"),
        edit(&stage, "open end.txt", "last", "last\nand least"),
        on_file(&stage, "Write", "new.txt", json!({"content": "a\nb\n"})),
        edit(&stage, "new.txt", "b\n", "c\nd\n"),
        call("Agent", task),
        say("Done."),
    ];
    stage.model.on("TIDY", by_main);
    run_claude(&stage, "TIDY", false);

    let id = stage.json(&["report", "latest"])["agents"][0]["id"].as_str().unwrap().to_owned();
    let all = [
        "dos.txt modified +2 -1 [main]".to_owned(),
        format!("main.go modified +1 -0 [main,{id}]"),
        "new.txt added +3 -0 [main]".to_owned(),
        "open end.txt modified +2 -1 [main]".to_owned(),
        format!("stock.txt modified +2 -2 [{id}]"),
    ];
    assert_eq!(rows(&stage, &[]), all);
    assert_eq!(rows(&stage, &["--turn", "1"]), all);
    assert_eq!(rows(&stage, &["--agent", "count stock"]), [format!("main.go modified +1 -1 [{id}]"), all[4].clone()]);
    let plain = stage.succeed(&["changes", "latest"]);
    assert!(plain.contains("main, count stock") && !plain.contains("same time"), "{plain}");
    assert!(stage.fail(1, &["changes", "latest", "--turn", "9"]).contains("no turn 9"));
    assert!(stage.fail(1, &["changes", "latest", "--agent", "nobody"]).contains("no agent `nobody`"));
    undo_with_git(&stage);
}

#[test]
fn a_shell_commands_changes_are_listed_where_claude_code_records_them() {
    for records_shell in [true, false] {
        let stage = stocked(Stage::with_claude());
        let steps = [
            shell("git status --short | head -3"),
            shell("sed -i.bak s/tea/cocoa/ stock.txt && rm old.txt stock.txt.bak && printf 'x\\n\\ty' > made.txt"),
            shell("sed -i.bak s/two/2/ dos.txt && rm dos.txt.bak"),
            on_file(&stage, "Read", "stock.txt", json!({})),
            edit(&stage, "stock.txt", "cocoa", "coffee"),
            say("Done."),
        ];
        stage.model.on("SWEEP", steps);
        run_claude(&stage, "SWEEP", records_shell);
        let notes = text(&stage.run(&["changes", "latest", "--json"]).stderr);
        if !records_shell {
            assert_eq!(rows(&stage, &[]), ["old.txt deleted +0 -0 [main]", "stock.txt modified +1 -1 [main]"]);
            assert!(notes.contains("what `sed -i` wrote is not recorded"), "{notes}");
            continue;
        }
        let all = [
            "dos.txt modified +1 -1 [main]",
            "made.txt added +2 -0 [main]",
            "old.txt deleted +0 -2 [main]",
            "stock.txt modified +1 -1 [main]",
        ];
        assert_eq!(rows(&stage, &[]), all);
        assert_eq!(notes, "");
        undo_with_git(&stage);
    }
}
