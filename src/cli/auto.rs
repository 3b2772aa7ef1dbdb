//! `auto`, `config` and the OpenCode plugin's hook: the effort policy in each agent's own interface.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::{block_on, failed, launch, load_config, print, print_json, warn};
use crate::auto::{codex, opencode};
use crate::bridge::claude;
use crate::bridge::files::Plugin;
use crate::config::Config;
use crate::log::Writer;
use crate::paths::Paths;
use crate::provider::Provider;

const PLUGIN_STEPS: &str = "mkdir -p ~/.config/opencode/plugins\n\
    claude-mods-tui config opencode --plugin > ~/.config/opencode/plugins/claude-mods.ts";

/// Ends with the agent's own exit code.
pub fn run(paths: &Paths, provider: Provider, args: &[OsString]) -> anyhow::Result<()> {
    if !load_config(paths).effort.enabled {
        warn("auto effort is off; set `enabled = true` under [effort]");
    }
    match provider {
        Provider::Claude => {
            let (version, plugin) = (claude::supported_version().map_err(failed)?, Plugin::new(paths)?);
            plugin.write().map_err(failed)?;
            let mut claude = Command::new("claude");
            let error = claude
                .args(launch::plugin_args(&plugin, &version))
                .args(args)
                .env(crate::companion::AUTO_FLAG, "1")
                .exec();
            Err(failed(format!("{} ({error})", provider.missing())))
        }
        Provider::Codex => {
            let (status, troubles) = block_on(codex::run(paths, args)).map_err(failed)?;
            troubles.iter().for_each(|trouble| warn(trouble));
            std::process::exit(status.code().unwrap_or(2))
        }
        Provider::Opencode => bail!("OpenCode takes a plugin instead:\n{PLUGIN_STEPS}"),
    }
}

pub fn config(provider: Provider, plugin: bool) -> anyhow::Result<()> {
    let binary = std::env::current_exe()?;
    if plugin {
        ensure!(
            provider == Provider::Opencode,
            "only OpenCode has a plugin file; for {provider}, see `auto {provider}`"
        );
        return Ok(std::io::stdout().write_all(opencode::plugin(&binary).as_bytes())?);
    }
    let binary = binary.to_string_lossy();
    let (entry, place) = match provider {
        Provider::Claude => (
            format!(
                "{:#}",
                json!({"mcpServers": {"claude-mods": {"type": "stdio", "command": binary, "args": ["mcp"]}}})
            ),
            "the project's .mcp.json".to_owned(),
        ),
        Provider::Codex => (
            format!("[mcp_servers.claude-mods]\ncommand = {}\nargs = [\"mcp\"]", toml::Value::from(&*binary)),
            "~/.codex/config.toml".to_owned(),
        ),
        Provider::Opencode => (
            format!(
                "{:#}",
                json!({"mcp": {"claude-mods": {"type": "local", "command": [binary, "mcp"], "enabled": true}}})
            ),
            format!("opencode.json. For automatic effort, also run:\n{PLUGIN_STEPS}"),
        ),
    };
    print(entry)?;
    warn(&format!("nothing was changed; add this to {place}"));
    Ok(())
}

pub fn opencode_hook(paths: &Paths) -> anyhow::Result<()> {
    let question = serde_json::from_reader(std::io::stdin().lock()).context("cannot read the plugin's question")?;
    let (answer, entry) = opencode::answer(question, &Config::load(&paths.config_file()).config);
    print_json(&answer)?;
    entry.map_or(Ok(()), |entry| Writer::append_one(&paths.log(), entry)).map_err(failed)
}
