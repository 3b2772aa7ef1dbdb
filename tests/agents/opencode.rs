//! The plugin in the real OpenCode.

use serde_json::{Value, json};

use crate::responses::Responses;
use crate::support::npm;
use crate::support::stage::{BINARY, Stage, text};

fn stage(more_config: Value) -> (Stage, Responses) {
    let (mut stage, model) = (Stage::bare(), Responses::start());
    stage.put_on_path(
        "opencode",
        &npm::install(&format!("opencode-{}", npm::platform()), "1.19.5").join("bin/opencode"),
    );
    let offline = ["OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_DEFAULT_PLUGINS", "OPENCODE_DISABLE_AUTOUPDATE"];
    stage.extra_env.extend(offline.map(|name| (name, "1".to_owned())));
    stage.extra_env.push(("npm_config_registry", model.url.clone()));
    let mut config: Value = serde_json::from_str(&stage.succeed(&["config", "opencode"])).unwrap();
    config["model"] = json!("openai/gpt-5.5");
    config["provider"] =
        json!({"openai": {"options": {"baseURL": format!("{}/v1", model.url), "apiKey": "made-up-key"}}});
    config["agent"] = more_config;
    stage.write(".config/opencode/opencode.json", &config.to_string());
    stage.write(PLUGIN, &stage.succeed(&["config", "opencode", "--plugin"]));
    (stage, model)
}

const PLUGIN: &str = ".config/opencode/plugins/claude-mods.ts";

fn run(stage: &Stage, args: &[&str]) {
    let output = stage.command("opencode", &[&["run"], args].concat()).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
}

#[test]
fn opencode_sends_the_chosen_effort_and_model() {
    let (stage, model) = stage(json!({}));
    stage.configure("[models.opencode]\nxhigh = \"openai/gpt-5.4\"\n");
    run(&stage, &["rename the flag"]);
    run(&stage, &["it deadlocks once a week"]);
    assert_eq!(model.sent(2), ["gpt-5.5 low", "gpt-5.4 xhigh"]);
    assert!(model.turns()[0]["tools"].to_string().contains("effort_recommend"));
    let levels: Vec<Value> = stage.log("effort").iter().map(|entry| entry["payload"]["level"].clone()).collect();
    assert_eq!(levels, ["low", "xhigh"]);
}

#[test]
fn an_explicit_setting_wins_and_an_error_changes_nothing() {
    let (stage, model) = stage(json!({"plan": {"reasoningEffort": "xhigh"}}));
    stage.configure("[models.opencode]\nlow = \"openai/gpt-5.4\"\n");
    run(&stage, &["--variant", "high", "rename the flag"]);
    run(&stage, &["--agent", "plan", "rename the flag"]);
    stage.write(PLUGIN, &stage.succeed(&["config", "opencode", "--plugin"]).replace(BINARY, "/absent"));
    run(&stage, &["rename the flag"]);
    assert_eq!(model.sent(3), ["gpt-5.5 high", "gpt-5.5 xhigh", "gpt-5.5 medium"]);
}
