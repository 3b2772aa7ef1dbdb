//! A rule from a mistake.

use serde_json::json;

use crate::QUIET;
use crate::support::model::{call, say};
use crate::support::stage::Stage;

#[test]
fn a_rule_is_drafted_from_a_call_tried_on_past_sessions_saved_and_in_force_at_once() {
    let stage = Stage::installed(QUIET);
    let write =
        |name: &str, content: &str| call("Write", json!({"file_path": stage.project.join(name), "content": content}));
    stage.model.on(
        "earlier",
        [write("src/old.rs", "let y = dbg!(total);\n"), write("examples/e.rs", "dbg!(1)\n"), say("Written.")],
    );
    stage.headless(&["earlier", "--allowedTools", "Write"]);
    stage.write("shop/.claude/ttsr/no-dbg-x.md", "Somebody's notes.\n");
    stage.model.on("first", [write("src/a.rs", "dbg!(x);\n"), say("Written.")]);
    stage.model.on("second", [write("src/b.rs", "dbg!(z);\n"), say("Refused.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("first");
    stage.wait_for_turns(2);

    panel.see("src/a.rs").press("\r").see("Write src/a.rs").press("+").see_line(&["▌", "Write src/a.rs"]).press("D");
    panel.see(r"\bdbg!\(x\);").see("tool:edit(*.rs)").see("src/**").see("1 time in 2 sessions");
    panel.press("\x05\x7f\x7f\x7f\x7f").see("2 times in 2 sessions").see("src/old.rs").see_no("examples/e.rs");
    panel.press("(").see("✗").press("\x7f\t\t\t\t").see("⏎ save").press("Use tracing.").see("Use tracing.");
    panel.press("\r").see("choose another name");
    panel
        .press("\x1b[A")
        .see("⏎ next")
        .press("y\t")
        .see("⏎ save")
        .press("\r")
        .see("saved .claude/ttsr/no-dbg-xy.md")
        .see("1 loaded");
    assert_eq!(std::fs::read_to_string(stage.project.join(".claude/ttsr/no-dbg-x.md")).unwrap(), "Somebody's notes.\n");

    claude.pty.enter("second");
    stage.model.wait(|request| request.is_main() && request.has("no-dbg-xy") && request.has("Use tracing."));
    assert!(!stage.project.join("src/b.rs").exists());

    panel.press("C").see("E edit").press("\r").see("dbg!(x);").press("D").see("New rule").see(r"\bdbg!\(x\);");
}
