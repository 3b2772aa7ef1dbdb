//! The model's questions and plans, answered from the panel.

use serde_json::{Value, json};

use crate::QUIET;
use crate::support::model::{Gate, Step, call, say};
use crate::support::stage::Stage;
use crate::support::{signal, until};

const STORE: &str = "Which store should it use?";
const CHECKS: &str = "Which checks should run?";

fn answering() -> Stage {
    Stage::installed(&format!("{QUIET}[permissions]\nanswer_from_panel = true"))
}

fn question(text: &str, labels: [&str; 3], is_multiple: bool) -> Value {
    let options = labels.map(|label| json!({"label": label, "description": format!("about {label}")}));
    json!({"question": text, "header": "Setup", "options": options, "multiSelect": is_multiple})
}

fn store() -> Value {
    question(STORE, ["Postgres", "SQLite", "Files"], false)
}

fn ask(questions: &[Value]) -> Step {
    call("AskUserQuestion", json!({"questions": questions}))
}

fn propose(gate: &Gate) -> Step {
    call("ExitPlanMode", json!({})).after(gate)
}

/// Claude Code shows the plan that is in a file of its choosing, which it names to the model.
fn write_plan(stage: &Stage, title: &str, gate: &Gate) {
    let folder = format!("{}/.claude/plans/", stage.home.display());
    let told = stage.model.wait(|request| request.is_main() && request.has(&folder)).body["messages"].to_string();
    let (name, _) = told.split_once(&folder).unwrap().1.split_once(".md").unwrap();
    stage.write(&format!("{folder}{name}.md"), &format!("# {title}\n\n1. Move **every** table\n2. Run the tests"));
    gate.open();
}

/// Waits until the model is told this answer to this question.
#[track_caller]
fn wait_for_answer(stage: &Stage, question: &str, answer: &str) -> String {
    stage.model.wait(|request| request.has(&format!("\"{question}\"=\"{answer}\""))).session_id
}

fn open_id(stage: &Stage, list: &str) -> u64 {
    until(|| format!("one of `{list}` in {}", stage.state()), || stage.state()[list][0]["id"].as_u64())
}

#[test]
fn a_question_takes_one_option_or_many_or_the_persons_own_words() {
    let stage = Stage::installed(QUIET);
    stage.model.on("ask one", [ask(&[store()]), say("Noted one.")]);
    stage.model.on("ask two", [ask(&[store(), question(CHECKS, ["Lint", "Types", "Tests"], true)]), say("Noted two.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);

    claude.pty.enter("ask one").see("about SQLite");
    panel.see_line(&["◆ Question", STORE, "answer"]).press("p").see("about SQLite").see_armed("[1-3]").press("2");
    wait_for_answer(&stage, STORE, "SQLite");
    claude.pty.see("Noted one.").see_no("about SQLite");

    claude.pty.enter("ask two");
    panel
        .see_line(&["◆ Question", STORE, "answer"])
        .press("s")
        .see("your answer")
        .see_armed("[⏎]")
        .enter("Redis, I think");
    panel.see(CHECKS).press("13").see("[x] Tests").press("\r").see("Send these answers?").press("y");
    wait_for_answer(&stage, STORE, "Redis, I think");
    wait_for_answer(&stage, CHECKS, "Lint, Tests");
    claude.pty.see("Noted two.");
    let actions: Vec<Value> = stage.log("steer").iter().map(|entry| entry["payload"]["action"].clone()).collect();
    assert_eq!(actions, ["answer", "answer"]);
}

#[test]
fn the_first_answer_wins_and_a_question_outlives_its_companion() {
    let stage = answering();
    stage.model.on("ask", [ask(&[store()]), say("Noted.")]);
    let mut claude = stage.claude();
    let mut panel = stage.panel_for(&claude);
    let answer = |id: &str, request: u64| {
        let write = json!({"id": id, "action": "answer", "request": request, "answers": {STORE: "Files"}});
        stage.post("/v1/writes", &write.to_string()).1["status"].clone()
    };

    claude.pty.enter("ask first").see("about SQLite");
    let first = open_id(&stage, "questions");
    panel.see("◆ Question").press("p").see("about SQLite");
    claude.pty.press_until("\r", "the dialog to close", |pty| pty.screen().contains("Noted."));
    wait_for_answer(&stage, STORE, "Postgres");
    panel.see("it was answered in Claude Code");
    assert_eq!(answer("late", first), "failed");

    claude.pty.enter("ask again");
    let second = open_id(&stage, "questions");
    signal(claude.companion(), rustix::process::Signal::KILL);
    stage.wait_for_log("session", 2);
    let third = open_id(&stage, "questions");
    assert_eq!(answer("stale", second), "failed");
    assert_eq!(answer("fresh", third), "accepted");
    wait_for_answer(&stage, STORE, "Files");
}

#[test]
fn a_plan_is_sent_back_and_then_approved_and_grants_nothing_more() {
    let stage = answering();
    let write = call("Write", json!({"file_path": stage.project.join("new.txt"), "content": "x"}));
    let gates = [Gate::default(), Gate::default()];
    stage.model.on("plan it", [propose(&gates[0]), propose(&gates[1]), write]);
    let mut claude = stage.claude_with(&["--permission-mode", "plan"]);
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("plan it");
    write_plan(&stage, "First draft", &gates[0]);
    panel.see_line(&["◆ Plan", "First draft", "review"]).press("p").see("1. Move every table");
    panel.press("n").see("send the plan back").enter("keep the old tables");
    assert!(stage.model.wait(|request| request.has("keep the old tables")).has("sent the plan back"));
    write_plan(&stage, "Second draft", &gates[1]);

    panel.see_line(&["◆ Plan", "Second draft", "review"]);
    signal(claude.companion(), rustix::process::Signal::KILL);
    stage.wait_for_log("session", 2);
    open_id(&stage, "permissions");
    assert_eq!(stage.state()["permissions"][0]["tool"], "ExitPlanMode");
    panel.see_line(&["◆ Plan", "Second draft", "review"]).press("p").see_armed("[y]").press("y");
    panel.see("Yes, and ask before edits").see_no("bypass").pause().press("y");
    let approved =
        stage.model.wait(|request| request.has("approved your plan") || request.has("approved exiting plan"));
    assert!(!approved.has("edited by user"), "{:?}", approved.messages().last());
    panel.see_line(&["◆ Write", "new.txt"]);
    claude.pty.see("Do you want to");
    assert_eq!(stage.state()["permissions"].as_array().unwrap().len(), 1);
}

#[test]
fn the_queue_opens_the_question_of_the_selected_session() {
    let stage = answering();
    stage.model.on("ask", [ask(&[store()])]);
    let mut sessions = [stage.claude(), stage.claude()];
    let mut panel = stage.panel_for(&sessions[0]);
    sessions[0].pty.enter("ask here").see("about SQLite");
    panel.see("◆ Question");
    sessions[1].pty.enter("ask there").see("about SQLite");

    panel.press("A").see("ask there").see("ask here").press("jp").see_armed("[1-3]").press("3");
    assert_eq!(wait_for_answer(&stage, STORE, "Files"), sessions[1].id);
    sessions[0].pty.see("about SQLite");
}

#[test]
fn a_plan_is_carried_out_in_the_mode_that_was_chosen() {
    let bypass = ["--allow-dangerously-skip-permissions"];
    for (flags, words, key, shown) in [
        (&[][..], "accept edits", "e", "accept edits on"),
        (&bypass, "bypass permissions", "b", "bypass permissions on"),
    ] {
        let mut stage = answering();
        stage.extra_env.push(("IS_SANDBOX", "1".to_owned()));
        let settings = ["--settings", r#"{"skipDangerousModePermissionPrompt": true}"#];
        let write = call("Write", json!({"file_path": stage.project.join("new.txt"), "content": "x"}));
        let gate = Gate::default();
        stage.model.on("plan it", [propose(&gate), write, say("It is written.")]);
        let mut claude = stage.claude_with(&[&["--permission-mode", "plan"], &settings[..], flags].concat());
        let mut panel = stage.panel_for(&claude);
        claude.pty.enter("plan it");
        write_plan(&stage, "A draft", &gate);
        claude.pty.see("Yes, manually approve edits");
        panel.see_line(&["◆ Plan", "review"]).press("p").see_armed("[y]").press("y").see(words).pause().press(key);
        claude.pty.see("It is written.").see(shown);
        assert!(stage.project.join("new.txt").exists());
    }
}

#[test]
fn without_the_setting_a_plan_and_a_permission_prompt_say_how_to_turn_it_on() {
    let stage = Stage::installed(QUIET);
    let gate = Gate::default();
    let write = call("Write", json!({"file_path": stage.project.join("new.txt"), "content": "x"}));
    stage.model.on("plan it", [propose(&gate), write]);
    let mut claude = stage.claude_with(&["--permission-mode", "plan"]);
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("plan it");
    write_plan(&stage, "A draft", &gate);
    panel.see_line(&["◆ Plan", "A draft", "read"]).press("p").see("1. Move every table").see("answer_from_panel");
    claude.pty.see("manually approve").press_until("2", "the prompt", |pty| pty.screen().contains("new.txt"));
    panel.see("asks for a permission").see("answer_from_panel");
    assert_eq!(stage.log("steer").len(), 0);
}
