//! No call gets past a rule in silence: not while the companion is away, and not by its size.

use rustix::process::Signal;
use serde_json::json;

use crate::QUIET;
use crate::rules::add_rule;
use crate::support::model::{Gate, Step, call, say, shell};
use crate::support::stage::{BINARY, Stage, text};
use crate::support::{children, signal, until};

const NO_DBG: &str = "condition: forbidden\nscope: tool:write";

fn write(name: &str, content: &str) -> Step {
    call("Write", json!({"file_path": name, "content": content}))
}

/// A stage whose companion cannot be started while the file at the returned path is away.
fn with_removable_binary() -> (Stage, std::path::PathBuf) {
    let stage = Stage::with_claude();
    stage.configure(QUIET);
    let copy = stage.home.join("bin/claude-mods-tui");
    std::fs::copy(BINARY, &copy).unwrap();
    assert!(stage.command(&copy, &["install"]).output().unwrap().status.success());
    add_rule(&stage, "no-dbg", NO_DBG);
    (stage, copy)
}

#[test]
fn calls_that_pass_while_the_companion_is_replaced_are_counted_and_the_model_is_reminded() {
    let (stage, binary) = with_removable_binary();
    let (away, back) = (Gate::default(), Gate::default());
    let writes = (1..=11).map(|number| write(&format!("{number}.txt"), "forbidden"));
    let burst = writes.fold(write("sound.txt", "fine"), Step::and);
    stage.model.on("write them", [burst.after(&away), shell("true").after(&back), say("Written.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("write them");
    stage.model.wait(|request| request.is_main());
    std::fs::rename(&binary, binary.with_extension("away")).unwrap();
    signal(claude.companion(), Signal::KILL);
    claude.pty.see("the companion is down");
    away.open();
    stage.model.wait(|request| request.has("11.txt"));
    std::fs::rename(binary.with_extension("away"), &binary).unwrap();

    claude.pty.see("no rule checked 12 tool calls");
    panel.see("no rule checked 12 tool calls").see_line(&["no-dbg", "11.txt"]);
    assert!(stage.wait_for_log("rule", 11).iter().all(|hit| hit["payload"]["action"] == "remind"));
    back.open();
    let reminded = stage.model.wait(|request| request.has("Words of no-dbg."));
    assert_eq!(["Words of no-dbg.", "- Write ", "- Write sound"].map(|words| reminded.count(words)), [1, 11, 0]);
}

#[test]
fn if_no_companion_comes_back_the_bridge_itself_gives_the_number() {
    let (stage, binary) = with_removable_binary();
    let away = Gate::default();
    stage.model.on("write it", [write("a.txt", "forbidden").after(&away), say("Written.")]);
    let mut run = stage.command(
        "claude",
        &["-p", "write it", "--allowedTools", "Write", "--output-format", "stream-json", "--verbose"],
    );
    let run = run.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()).spawn().unwrap();
    stage.model.wait(|request| request.is_main());
    std::fs::remove_file(binary).unwrap();
    signal(until(|| "a companion".to_owned(), || children(run.id(), "companion").pop()), Signal::KILL);
    away.open();
    let output = run.wait_with_output().unwrap();
    let said = text(&output.stdout) + &text(&output.stderr);
    assert!(said.contains("no rule has checked 1 of the model's calls"), "{said}");
}

#[test]
fn a_write_of_twenty_megabytes_is_denied_for_its_last_word() {
    let stage = Stage::installed(QUIET);
    add_rule(&stage, "no-dbg", NO_DBG);
    let content = "a line of plain wörds\n".repeat(20_000_000 / 23) + "forbidden";
    stage.model.on("write it", [write("big.txt", &content), say("Tried.")]);
    stage.headless(&["write it", "--allowedTools", "Write"]);
    assert!(!stage.project.join("big.txt").exists(), "{}", stage.succeed(&["log"]));
    assert_eq!(stage.log("rule")[0]["payload"]["action"], "deny");
}
