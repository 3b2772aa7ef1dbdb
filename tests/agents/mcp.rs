//! The MCP server, as the official TypeScript client and the agents themselves reach it.

use serde_json::{Value, json};

use crate::support::npm;
use crate::support::stage::{BINARY, Stage, text};

#[test]
fn the_official_client_lists_and_calls_the_three_tools() {
    let stage = Stage::bare();
    let modules = npm::install("@modelcontextprotocol/sdk", "1.32.3").join("../..");
    std::os::unix::fs::symlink(modules, stage.project.join("node_modules")).unwrap();
    stage.write("shop/client.mjs", include_str!("client.mjs"));
    let calls = json!([
        ["effort_recommend", {"prompt": "it deadlocks once a week", "provider": "codex", "maxEffort": "high"}],
        ["effort_observe", {"effort": "low", "kind": "test_failure"}],
        ["effort_observe", {"effort": "low", "kind": "test_failure", "repeatCount": 2}],
        ["effort_observe", {"effort": "low", "kind": "permission", "repeatCount": 2}],
        ["effort_capabilities", {}],
        ["effort_observe", {"effort": "huge", "kind": "passed"}],
    ]);
    let output = stage.command(npm::bun(), &["client.mjs", BINARY, &calls.to_string()]).output().unwrap();
    let seen: Value = serde_json::from_slice(&output.stdout).expect(&text(&output.stderr));
    assert_eq!(seen["readOnly"], json!(["effort_capabilities", "effort_observe", "effort_recommend"]));
    let results = seen["results"].as_array().unwrap();
    let advice: Value = results[..4].iter().map(|it| json!([it["action"], it["effort"]])).collect();
    assert_eq!(advice, json!([[null, "high"], ["retry", "low"], ["escalate", "medium"], ["stop", "low"]]));
    assert_eq!(results[4]["providers"][1]["installed"], false);
    assert!(results[..5].iter().all(|result| result["applied"] == false));
    assert!(results[5].to_string().contains("huge"));
    assert!(!stage.home.join("mods").exists());
}

#[test]
fn claude_code_and_codex_take_the_printed_entries() {
    let stage = Stage::with_claude();
    stage.model.on(
        "advise",
        [crate::support::model::call("mcp__claude-mods__effort_recommend", json!({"prompt": "fix the typo"}))],
    );
    stage.headless(&[
        "advise",
        "--allowedTools",
        "mcp__claude-mods",
        "--mcp-config",
        &stage.succeed(&["config", "claude"]),
    ]);
    stage.model.wait(|request| request.has("the change is given"));

    let (stage, _model) = crate::codex::stage("", &stage.succeed(&["config", "codex"]));
    assert!(text(&stage.command("codex", &["mcp", "get", "claude-mods"]).output().unwrap().stdout).contains(BINARY));
}
