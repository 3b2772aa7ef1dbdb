use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, Request, agent, call, say, shell};
use crate::support::stage::Stage;

#[test]
fn a_comment_arrives_in_its_authors_request_and_no_other() {
    let stage = Stage::installed(QUIET);
    let gate = Gate::default();
    let apples_file = stage.project.join("apples.rs");
    let write_apples =
        call("Write", json!({"file_path": apples_file, "content": "fn apples() {\n\tlet price = 3;\n}\n"}));
    let write_pears = call("Write", json!({"file_path": stage.project.join("pears.rs"), "content": "fn pears() {}\n"}));
    let mend = call("Edit", json!({"file_path": apples_file, "old_string": "= 3", "new_string": "= PRICE"}));
    stage.model.on(
        "split the work",
        [agent("price apples", "JOB apples"), agent("price pears", "JOB pears"), say("Started.")],
    );
    stage.model.on("JOB apples", [write_apples, say("Priced.")]);
    stage.model.on("JOB pears", [write_pears, shell("true").after(&gate), say("Priced.")]);
    stage.model.on("name this number", [call("Read", json!({"file_path": apples_file})), mend, say("Named.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("split the work");
    let agent_with = |job| stage.model.wait(|request| request.agent_id.is_some() && request.has(job)).agent_id;
    let apples = agent_with("JOB apples");
    let pears = agent_with("JOB pears");
    panel.see("2 files").see("1 running");

    panel.press("C\x1b[H\r").see("fn apples() {").press("Vj").see("2 lines selected");
    panel.press("#").see("for price apples").enter("name this number").see("○ unsent");
    panel.press("]").see("fn pears() {}").press("#").see("for price pears").enter("this body is empty").see("○ unsent");
    panel.press("\x03").exit_code();
    assert!(stage.model.requests(|request| request.has("The user says")).is_empty());

    let mut panel = stage.panel_for(&claude);
    panel
        .see("2 comments unsent")
        .press("=")
        .see("1 to \"price apples\" · wakes it")
        .see("1 to \"price pears\" · at its next step");
    panel.press("y").see_no("Send 2 comments").see_no("comments unsent").press("O");
    panel.see_line(&["· accepted", "to price pears"]);
    gate.open();
    let about_apples = stage.model.wait(|request| request.has("name this number"));
    let quoted = "apples.rs\", lines 1-2\n```\n1 +| fn apples() {\n2 +| \tlet price = 3;\n```\nThe user says:\n> name this number";
    assert!(about_apples.has(quoted), "{}", about_apples.body["messages"]);
    assert!(stage.model.wait(|request| request.has("this body is empty")).has("1 +| fn pears() {}"));
    panel.see_line(&["✓ read", "to price apples", "lines changed"]).see_line(&[
        "✓ read",
        "to price pears",
        "lines unchanged",
    ]);
    for (comment, author) in [("name this number", &apples), ("this body is empty", &pears)] {
        let holders = stage.model.requests(|request| request.has(comment));
        assert!(holders.iter().all(|request| request.agent_id == *author && request.count(comment) == 1), "{comment}");
    }
    assert_eq!(stage.log("steer").len(), 2);

    panel
        .press("C\x1b[F\r")
        .see("fn pears() {}")
        .press("#")
        .see("for price pears")
        .enter("who needs pears?")
        .see("○ unsent");
    panel.press("=").see("all to main").press("m");
    assert!(stage.model.wait(|request| request.has("who needs pears?")).is_main());
    panel.see_line(&["✓ read", "to main"]);
    let is_astray = |request: &Request| request.agent_id.is_some() && request.has("who needs pears?");
    assert!(stage.model.requests(is_astray).is_empty());
}
