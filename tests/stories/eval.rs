use serde_json::json;

use crate::QUIET;
use crate::support::model::{Gate, Step, call, say};
use crate::support::stage::Stage;
use crate::support::{children, npm, process_state, until};

const TOOL: &str = "mcp__mods-tui-eval__eval";

fn cell(code: &str) -> Step {
    call(TOOL, json!({"code": code}))
}

fn stage(more: &str) -> Stage {
    let stage = Stage::installed(&format!("{QUIET}[eval]\nenabled = true\n{more}"));
    stage.put_on_path("bun", &npm::bun());
    stage
}

#[test]
fn variables_survive_and_after_each_kind_of_failure_the_next_cell_works() {
    let stage = stage("timeout_seconds = 4");
    let cells = [
        ("import {join} from 'node:path'; const {a} = await Promise.resolve({a: 20}); console.log('set' + 1)", "set1"),
        ("join('x', `${a + 22}`)", "x/42"),
        ("let = (", "SyntaxError"),
        ("for (let i = 0; i < 1e5; i++) console.log('flood'); 'kept' + a", "kept20"),
        ("while (true) {}", "ran for more than 4s"),
        ("process.exit(3)", "crashed or exited"),
        ("const b = 'fresh ' + typeof a; b", "fresh undefined"),
    ];
    stage.model.on("compute", cells.map(|(code, _)| cell(code)));
    let mut claude = stage.claude_with(&["--allowedTools", TOOL]);
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("compute");
    let last = stage.model.wait(|request| request.has("fresh undefined"));
    assert!(cells.iter().all(|(_, result)| last.has(result)) && last.count("flood") < 10_000);
    stage.wait_for_turns(1);
    claude.pty.enter("/eval vars").see("b = \"fresh undefined\"").enter("/eval await Bun.sleep(1e5)");
    panel
        .command("kernel")
        .see("▸ await Bun.sleep")
        .see("1 variable b")
        .press("xy")
        .see("✗ await Bun.sleep")
        .press("g\r")
        .see("= set1");

    claude.pty.see("interrupted from the panel").enter("/eval for (;;) {}");
    let companion = claude.companion();
    let bun = until(|| "the kernel".to_owned(), || children(companion, "kernel.ts").pop());
    crate::support::signal(companion, rustix::process::Signal::KILL);
    drop(claude);
    until(|| "Bun to end".to_owned(), || process_state(bun).is_none().then_some(()));
}

#[test]
fn a_completion_and_two_agents_overlap_and_only_the_cell_gets_the_reports() {
    let (stage, gate) = (stage(""), Gate::default());
    let code = "const schema = {type: 'object', required: ['n'], properties: {n: {type: 'number'}}};
        const all = await Promise.allSettled([completion('ASK'), agent('JOB one', {schema}), agent('JOB two', {schema}), judge('s', 'So?')]);
        all.map((it) => JSON.stringify(it.value) ?? it.reason.message.slice(0, 34)).join('|')";
    stage.model.on("fan out", [cell(code), say("Gathered.")]);
    // Longer than a hook's own time.
    stage.model.on("ASK", [say("completed").after(&gate).taking(12_000, 0, 50).also_without_tools()]);
    stage.model.on("JOB one", [say(r#"{"n": 1}"#).after(&gate)]);
    stage.model.on("JOB two", [say(r#"{"n": "private words"}"#).after(&gate)]);
    stage.model.on("You label material", [say(r#"{"answer": true}"#)]);
    let mut claude = stage.claude_with(&["--allowedTools", &format!("{TOOL},Agent")]);
    let mut panel = stage.panel_for(&claude);
    claude.pty.enter("fan out");
    stage.model.wait(|request| request.is_side_call() && request.has("ASK"));
    for job in ["JOB one", "JOB two"] {
        stage.model.wait(|request| request.agent_id.is_some() && request.has(job));
    }
    panel.see("2 running");

    gate.open();
    stage.model.wait(|request| {
        request.is_main() && request.has(r#""completed"|{"n":1}|the reply does not meet the schema|1"#)
    });
    claude.pty.see("Gathered.").enter("anything else");
    assert!(!stage.model.wait(|request| request.is_main() && request.has("anything else")).has("private words"));
}

#[test]
fn a_cell_needs_permission_and_its_calls_meet_prompts_deny_rules_and_ttsr() {
    let stage = stage("");
    crate::rules::add_rule(&stage, "no-ruled", "condition: touch ruled\nscope: tool:bash");
    let code = "await Bun.write('own.txt', 'x'); const said = [];
        for (const name of ['asked', 'denied', 'ruled']) said.push(await tool.Bash({command: 'touch ' + name}).catch((e) => e.message)); said";
    stage.model.on("try it", [cell(code)]);
    let mut claude = stage.claude_with(&["--disallowedTools", "Bash(touch denied)"]);
    claude.pty.enter("try it").see("Do you want to proceed?");
    assert!(!stage.project.join("own.txt").exists());
    claude.pty.press_until("\r", "the cell to start", |_| stage.project.join("own.txt").exists());
    claude.pty.see("touch asked").see("Do you want to proceed?");
    assert!(stage.project.join("own.txt").exists() && !stage.project.join("asked").exists());
    claude.pty.press_until("\r", "the command to run", |_| stage.project.join("asked").exists());
    stage.model.wait(|request| request.has("Words of no-ruled."));
    assert_eq!(["asked", "denied", "ruled"].map(|name| stage.project.join(name).exists()), [true, false, false]);
}

#[test]
fn eval_is_off_by_default_and_says_how_to_get_bun() {
    let stage = Stage::installed(QUIET);
    assert!(stage.headless(&["/eval 1"]).contains("Eval is off"));
    stage.headless(&["hello"]);
    assert!(!stage.model.last().body["tools"].to_string().contains(TOOL));
    stage.configure("[eval]\nenabled = true\nbun = '/nowhere/bun'");
    assert!(stage.headless(&["/eval 1"]).contains("npm install -g bun"));
    assert!(crate::support::stage::text(&stage.run(&["doctor"]).stdout).contains("npm install -g bun"));
}
