//! `config`: prints what to add to another agent's settings.

use std::io::Write;

use anyhow::ensure;
use serde_json::json;

use super::{print, warn};
use crate::effort::auto::opencode;
use crate::sys::provider::Provider;

pub const PLUGIN_STEPS: &str = "mkdir -p ~/.config/opencode/plugins\n\
    claude-mods-tui config opencode --plugin > ~/.config/opencode/plugins/claude-mods.ts";

pub fn run(provider: Provider, plugin: bool) -> anyhow::Result<()> {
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
