//! `install` and `uninstall`. Claude Code's settings are changed only by its own plugin commands.

use super::{claude, failed, print};
use crate::bridge::files::{NAME, Plugin};
use crate::paths::Paths;

pub fn install(paths: &Paths) -> anyhow::Result<()> {
    let version = add(paths).map_err(failed)?;
    print(format!("Installed the bridge in Claude Code {version}. It starts with your next session.\n"))?;
    print(format!(
        "On now
  log        sessions, turns, agents and steering, in {}
  steering   from the panel, `claude-mods-tui send` and /hub
Cost: one small process for each session. No model calls, and nothing leaves this machine.

Run `claude-mods-tui` in a pane beside Claude Code. `claude-mods-tui uninstall` undoes this.",
        paths.log().display()
    ))?;
    Ok(())
}

fn add(paths: &Paths) -> anyhow::Result<String> {
    let version = claude::supported_version()?;
    let plugin = Plugin::new(paths)?;
    plugin.write()?;
    let known = claude::our_marketplace()?;
    if known.as_ref() != Some(&plugin.marketplace) {
        if known.is_some() {
            remove()?;
        }
        claude::run(&["plugin".as_ref(), "marketplace".as_ref(), "add".as_ref(), plugin.marketplace.as_os_str()])?;
    }
    let id = claude::plugin_id();
    let Some(installed) = claude::our_plugin()? else {
        return claude::run(&["plugin", "install", &id]).map(|_| version);
    };
    if installed.version != plugin.version {
        claude::run(&["plugin", "update", &id])?;
    }
    if !installed.enabled {
        claude::run(&["plugin", "enable", &id])?;
    }
    Ok(version)
}

pub fn uninstall(paths: &Paths) -> anyhow::Result<()> {
    let was_there = remove().map_err(failed)?;
    let _ = std::fs::remove_dir_all(Plugin::new(paths)?.marketplace);
    let outcome = if was_there {
        "Removed the bridge; running sessions keep it until they end."
    } else {
        "The bridge is not installed."
    };
    Ok(print(format!(
        "{outcome} Your config and log stay in {} and {}.",
        paths.config_file().display(),
        paths.log().display()
    ))?)
}

fn remove() -> anyhow::Result<bool> {
    let has_plugin = claude::our_plugin()?.is_some();
    if has_plugin {
        claude::run(&["plugin", "uninstall", &claude::plugin_id()])?;
    }
    if claude::our_marketplace()?.is_some() {
        claude::run(&["plugin", "marketplace", "remove", NAME])?;
    }
    Ok(has_plugin)
}
