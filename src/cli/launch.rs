//! `launch`: Claude Code with the bridge, and the panel beside it in tmux.
//!
//! Inside tmux this process splits its pane and then becomes Claude Code, so the panel knows it by its pid.
//! Outside, it starts a tmux server of its own, which has the caller's environment, and runs again in there.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::ensure;

use super::failed;
use crate::bridge::claude;
use crate::bridge::files::Plugin;
use crate::paths::Paths;

const NO_TMUX: &str = "cannot run tmux; install it, or run `claude-mods-tui install` and split the terminal yourself";
/// What the panel must share with Claude Code. A new pane has the tmux server's environment, not ours.
const SHARED: [&str; 7] =
    ["HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_MODS_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "NO_COLOR"];

pub fn run(paths: &Paths, claude_args: &[OsString]) -> anyhow::Result<()> {
    ensure!(std::io::stdout().is_terminal(), "`launch` needs a terminal");
    let (binary, pid) = (std::env::current_exe()?, std::process::id().to_string());
    let version = claude::supported_version().map_err(failed)?;
    if std::env::var_os("TMUX").is_none_or(|value| value.is_empty()) {
        let mut tmux = Command::new("tmux");
        tmux.args(["-L", &format!("claude-mods-{pid}"), "new-session"])
            .arg(literal(binary.as_ref()))
            .args(["launch", "--"]);
        let error = tmux.args(claude_args.iter().map(|arg| literal(arg))).args([";", "set", "mouse", "on"]).exec();
        return Err(failed(format!("{NO_TMUX} ({error})")));
    }
    let plugin = Plugin::new(paths)?;
    plugin.write().map_err(failed)?;

    let columns = crossterm::terminal::size().map_or(120, |(columns, _)| columns);
    let mut split = Command::new("tmux");
    split.args(["split-window", "-h", "-d", "-l", &(columns * 2 / 5).clamp(40, 72).min(columns / 2).to_string()]);
    split.args(std::env::var("TMUX_PANE").iter().flat_map(|pane| ["-t", pane]));
    for name in SHARED {
        let mut setting = OsString::from(format!("{name}="));
        setting.push(std::env::var_os(name).unwrap_or_default());
        split.arg("-e").arg(literal(&setting));
    }
    let output = split.arg(literal(binary.as_ref())).args(["--beside", &pid]).output().map_err(|_| failed(NO_TMUX))?;
    if !output.status.success() {
        return Err(failed(format!("tmux cannot split this pane: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    let error = Command::new("claude").args(plugin_args(&plugin, &version)).args(claude_args).exec();
    Err(failed(format!("{} ({error})", crate::provider::Provider::Claude.missing())))
}

pub fn plugin_args(plugin: &Plugin, version: &str) -> Vec<OsString> {
    crate::bridge::files::names_for(version)
        .iter()
        .flat_map(|name| ["--plugin-dir".into(), plugin.marketplace.join(name).into()])
        .collect()
}

/// tmux takes an argument that ends in `;` as the end of a command.
fn literal(arg: &OsStr) -> OsString {
    arg.to_str()
        .and_then(|text| text.strip_suffix(';'))
        .map_or_else(|| arg.to_owned(), |stem| format!("{stem}\\;").into())
}
