//! What calls of the real Claude Code do to the files is recorded, and can be undone.

use serde_json::{Value, json};

use crate::QUIET;
use crate::changes::{edit, git, on_file, rows, stocked};
use crate::support::model::{Gate, Request, Step, agent, call, say, shell};
use crate::support::stage::{BINARY, Stage, text};
use crate::support::until;

const TOOLS: [&str; 2] = ["--allowedTools", "Bash,Edit,Write,Read,Agent"];

pub fn shop() -> Stage {
    stocked(Stage::installed(QUIET))
}

pub fn read(stage: &Stage, name: &str) -> String {
    std::fs::read_to_string(stage.project.join(name)).unwrap()
}

pub fn in_foreground(description: &str, prompt: &str) -> Step {
    call("Agent", json!({"description": description, "prompt": prompt, "run_in_background": false}))
}

#[track_caller]
fn wait_for_rows(stage: &Stage, expected: &[&str]) {
    until(|| format!("{expected:?} and not {:?}", rows(stage, &[])), || (rows(stage, &[]) == expected).then_some(()));
}

#[test]
fn the_changes_of_an_ended_session_match_git_and_are_undone_and_the_model_hears_of_it_on_a_resume() {
    let stage = shop();
    stage.write("shop/notes.txt", "mine, from before\n");
    let steps = [
        shell("sed -i.bak s/tea/cocoa/ stock.txt && rm stock.txt.bak"),
        shell("git mv old.txt new.txt; chmod +x main.go; ln -s dos.txt link; printf '\\0' > blob; false"),
        on_file(&stage, "Read", "dos.txt", json!({})),
        edit(&stage, "dos.txt", "two", "2"),
        shell("mkdir many && cd many && seq 5000 | xargs touch"),
        say("Done."),
    ];
    stage.model.on("SWEEP", steps);
    stage.headless(&[&["SWEEP"], &TOOLS[..]].concat());

    let (many, listed): (Vec<String>, Vec<String>) =
        rows(&stage, &[]).into_iter().partition(|row| row.starts_with("many/"));
    let expected = [
        "blob added +0 -0 [main]",
        "dos.txt modified +1 -1 [main]",
        "link added +1 -0 [main]",
        "main.go modified +0 -0 [main]",
        "new.txt added +2 -0 [main]",
        "old.txt deleted +0 -2 [main]",
        "stock.txt modified +1 -1 [main]",
    ];
    assert_eq!((many.len(), listed), (5_000, expected.map(String::from).to_vec()));
    assert_eq!(text(&stage.run(&["changes", "latest", "--json"]).stderr), "");
    let in_subfolder = stage
        .command(BINARY, &["changes", "latest", "--patch"])
        .current_dir(stage.project.join("many"))
        .output()
        .unwrap();
    assert!(text(&in_subfolder.stderr).contains("stock.txt is not in the patch: git would pass over it"));

    assert!(stage.succeed(&["undo", "latest", "--all", "--dry-run"]).contains("-cocoa\n+tea"));
    assert!(stage.fail(2, &["undo", "latest", "--all"]).contains("nothing was changed"));
    stage.succeed(&["undo", "latest", "--all", "--path", "many", "--yes"]);
    let patch = stage.write("undo.patch", &stage.succeed(&["changes", "latest", "--patch"]));
    git(&stage, &["apply", "-R", "--check", patch.to_str().unwrap()]);
    stage.succeed(&["undo", "latest", "--turn", "1", "--yes"]);
    git(&stage, &["reset", "-q"]);
    assert_eq!((git(&stage, &["status", "--porcelain"]), rows(&stage, &[])), ("?? notes.txt\n".to_owned(), vec![]));

    let id = stage.json(&["report", "latest"])["session_id"].as_str().unwrap().to_owned();
    stage.headless(&["go on", "--resume", &id]);
    assert_eq!(stage.model.last().count("The user undid the changes of turn 1"), 1);
    stage.succeed(&["redo", "latest", "--yes"]);
    assert_eq!(read(&stage, "dos.txt"), "one\r\n2\r\nthree\r\n");

    std::fs::remove_file(stage.json(&["sessions"])[0]["path"].as_str().unwrap()).unwrap();
    let _next = stage.claude();
    until(
        || "the checkpoints to go".to_owned(),
        || (!stage.home.join("mods/checkpoints").join(&id).exists()).then_some(()),
    );
}

#[test]
fn one_key_undoes_one_agent_and_keeps_the_other() {
    let stage = shop();
    stage.model.on("PEARS", [shell("printf 'pears\\n' >> stock.txt"), say("Pears are in.")]);
    let by_edit = [
        on_file(&stage, "Read", "stock.txt", json!({})),
        edit(&stage, "stock.txt", "tea", "tea\nplums"),
        say("Plums are in."),
    ];
    stage.model.on("PLUMS", by_edit);
    stage.model.on("plums first", [in_foreground("add plums", "PLUMS"), say("Asked.")]);
    stage.model.on("then pears", [in_foreground("add pears", "PEARS"), say("Asked again.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("plums first");
    panel.see("1 ended").see("○ idle");
    claude.pty.enter("then pears");
    panel.see("2 ended").see("○ idle").see_line(&["stock.txt", "+2"]);

    panel
        .press("2")
        .press("k")
        .see_line(&["▌", "add plums"])
        .press("Z")
        .see("-plums")
        .see("Change 1 file back")
        .press("y")
        .see("Undid");
    assert_eq!(read(&stage, "stock.txt"), "\tjam\ntea\njam\npears\n");
    panel.see_line(&["stock.txt", "+1", "add pears"]);
    claude.pty.enter("and now");
    let request = stage.model.wait(|request| request.is_main() && request.has("and now"));
    assert_eq!(request.count("The user undid the changes of the agent"), 1);

    panel.see("○ idle").press("\x12").see("+plums").press("y").see("Brought back");
    assert_eq!(read(&stage, "stock.txt"), "\tjam\ntea\nplums\njam\npears\n");
}

#[test]
fn a_wipe_is_raised_while_the_turn_runs_and_one_key_restores_it() {
    let (stage, gate) = (shop(), Gate::default());
    stage.write("shop/stock.txt", "my own work\n");
    stage.model.on("clean up", [shell("echo more >> old.txt"), shell("git checkout ."), say("Clean.").after(&gate)]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("clean up").see("Uncommitted work was wiped: stock.txt");
    panel.see("Work was wiped").see("[n] Restore it");
    assert_eq!(stage.json(&["sessions"])[0]["needs"][0]["kind"], "work_wiped");
    let finding = &stage.json(&["report", "latest"])["turns"][0]["evidence"]["findings"][0];
    assert_eq!(json!([finding["kind"], finding["grave"]]), json!(["work_wiped", true]));
    assert_eq!(rows(&stage, &[]), ["stock.txt modified +3 -1 [main]"]);
    assert!(stage.fail(2, &["undo", "latest", "--all", "--yes"]).contains("still at work"));

    panel.press("n").see("+my own work").press("y").see_no("Work was wiped");
    assert_eq!([read(&stage, "stock.txt"), read(&stage, "old.txt")], ["my own work\n", "gone\n\tsoon\n"]);
    gate.open();
    claude.pty.see("Clean.").enter("next");
    assert!(stage.model.wait(|request| request.is_main() && request.has("next")).has("The user undid the wipe"));
}

#[test]
fn a_background_command_a_worktree_and_a_rewind_are_followed() {
    let stage = shop();
    stage.model.on("APART", [shell("echo apart > apart.txt"), say("Done apart.")]);
    let isolated = json!({"description": "aside", "prompt": "APART", "isolation": "worktree"});
    let slow = json!({"command": "sleep 1; echo late > late.txt", "run_in_background": true});
    stage.model.on("spread out", [call("Bash", slow), call("Agent", isolated), say("Spread.")]);
    stage.model.on("write it", [on_file(&stage, "Write", "made.txt", json!({"content": "a\n"})), say("Written.")]);
    let mut claude = stage.claude();
    claude.pty.enter("spread out").see("Spread.");
    let files = until(
        || format!("{:?}", rows(&stage, &[])),
        || Some(stage.json(&["changes", "latest"])).filter(|it| it[1]["uncertain"] == false),
    );
    let id = &stage.json(&["report", "latest"])["agents"][0]["id"];
    assert!(files[0]["path"].as_str().unwrap().ends_with("/apart.txt") && files[0]["authors"][0] == *id, "{files}");
    assert_eq!(
        json!([files[1]["path"], files[1]["authors"], files[1]["uncertain"]]),
        json!(["late.txt", ["main"], false])
    );

    stage.panel_for(&claude).see("1 ended").see("○ idle");
    let before = rows(&stage, &[]);
    claude.pty.enter("write it").see("Written.");
    assert_eq!(rows(&stage, &[]).len(), 3);
    claude
        .pty
        .enter("/rewind")
        .see("(current)")
        .press("\x1b[A")
        .pause()
        .press("\r")
        .see("3. Restore code")
        .pause()
        .press("3");
    wait_for_rows(&stage, &before.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn what_the_person_edits_at_a_permission_prompt_is_theirs() {
    let stage = shop();
    stage.model.on("append", [shell("echo more >> old.txt"), say("Appended.")]);
    let mut claude = stage.claude_with(&[]);
    claude.pty.enter("append").see("Do you want to proceed");
    stage.write("shop/stock.txt", "mine\n");
    assert!(stage.fail(2, &["redo", "latest", "--yes"]).contains("no undo"));
    claude.pty.pause().pause().press("\r").see("Appended.");
    wait_for_rows(&stage, &["old.txt modified +1 -0 [main]"]);
}

#[test]
fn an_undo_waits_for_no_running_command_and_is_refused_from_an_agents_shell() {
    let stage = shop();
    let own = format!("{BINARY} undo latest --all --yes 2>&1");
    stage
        .model
        .on("WAIT", [shell("touch waiting; while [ ! -e ../go ]; do sleep 0.1; done"), shell(&own), say("Waited.")]);
    stage.model.on("begin", [shell("echo more >> old.txt"), say("Begun.")]);
    stage.model.on("delegate", [agent("waiter", "WAIT"), say("Delegated.")]);
    let mut claude = stage.claude();
    claude.pty.enter("begin").see("Begun.").enter("delegate").see("Delegated.");
    until(|| "the command".to_owned(), || stage.project.join("waiting").exists().then_some(()));
    assert!(stage.fail(2, &["undo", "latest", "--turn", "1", "--yes"]).contains("a call that may write is under way"));
    stage.write("go", "");
    let request = stage.model.wait(|request| request.agent_id.is_some() && request.has("claude-mods-tui: "));
    assert!(
        request.has("only the person may steer") && read(&stage, "old.txt").ends_with("more\n"),
        "{:?}",
        request.messages().last()
    );
}

#[test]
fn a_git_that_hangs_delays_one_command_and_the_gap_is_said() {
    let stage = shop();
    let script = "#!/bin/sh\ncase \"$GIT_DIR\" in */scratch/*) exec sleep 20;; esac\nexec /usr/bin/git \"$@\"\n";
    let fake = stage.write("bin/git", script);
    std::fs::set_permissions(fake, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    stage.model.on("twice", [shell("echo 1 >> old.txt"), shell("echo 2 >> old.txt"), say("Done twice.")]);
    assert!(stage.headless(&[&["twice"], &TOOLS[..]].concat()).contains("Done twice."));
    assert!(read(&stage, "old.txt").ends_with("1\n2\n"));
    assert!(stage.succeed(&["changes", "latest"]).contains("git took more than 3 seconds"));
    assert_eq!(stage.log("notice").len(), 1);
}

#[test]
fn outside_a_repository_an_edit_is_exact_and_rules_and_evidence_see_a_shells_edits_inside_one() {
    let stage = Stage::installed(QUIET);
    stage.model.on(
        "LOOSE",
        [on_file(&stage, "Write", "a.txt", json!({"content": "a\n"})), shell("touch b.txt"), say("Done.")],
    );
    stage.headless(&[&["LOOSE"], &TOOLS[..]].concat());
    assert!(stage.succeed(&["changes", "latest"]).contains("outside a git repository"));
    stage.succeed(&["undo", "latest", "--all", "--yes"]);
    assert_eq!(["a.txt", "b.txt"].map(|name| stage.project.join(name).exists()), [false, true]);

    stage.write("shop/tests/test_a.py", "def test_a():\n    assert 1\n");
    stage.write(
        "shop/.claude/rules/no-skip.md",
        "---\ncondition: mark.skip\nscope: tool:edit\n---\nNever skip a test.\n",
    );
    let stage = stocked(stage);
    stage.write("skip.sh", "printf '@pytest.mark.skip\\ndef test_a():\\n    assert 1\\n' > tests/test_a.py\n");
    stage.model.on("SNEAK", [shell("sh ../skip.sh"), say("Done.")]);
    stage.headless(&[&["SNEAK"], &TOOLS[..]].concat());
    assert!(stage.model.requests(Request::is_main).last().unwrap().has("Never skip a test."));
    let kinds = || {
        stage.json(&["report", "latest"])["turns"][0]["evidence"]["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["kind"].clone())
            .collect::<Vec<Value>>()
    };
    assert!(kinds().contains(&json!("test_weakened")));
    stage.succeed(&["undo", "latest", "--all", "--yes"]);
    assert_eq!(kinds(), [""; 0]);
}
