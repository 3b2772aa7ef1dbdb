//! `launch`: Claude Code with the bridge, and the panel beside it in tmux.
//!
//! Inside tmux this process splits its pane and then becomes Claude Code, so the panel knows it by its pid.
//! Outside, it starts a tmux server of its own, which has the caller's environment, and runs again in there.
//! Options are set on that server alone. On one that the person runs, it only says what to set.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::ensure;

use super::{failed, warn};
use crate::companion::bridge::claude;
use crate::companion::bridge::files::Plugin;
use crate::sys::paths::Paths;
use crate::sys::split;

/// What the panel must share with Claude Code. A new pane has the tmux server's environment, not ours.
const SHARED: [&str; 7] =
    ["HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_MODS_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "NO_COLOR"];
/// Arguments of tmux's `set`, for our own server.
const OPTIONS: [[&str; 3]; 8] = [
    ["-g", "mouse", "on"],
    // By default tmux drops what a program copies, and passes it on only to terminals that it knows.
    ["-s", "set-clipboard", "on"],
    ["-sa", "terminal-features", "*:clipboard"],
    // Before 3.5, tmux holds Esc back for half a second.
    ["-s", "escape-time", "10"],
    // For desktop notices, and Claude Code's pictures, which need both.
    ["-g", "allow-passthrough", "on"],
    ["-s", "focus-events", "on"],
    // So that Claude Code can tell Shift-Enter from Enter.
    ["-s", "extended-keys", "on"],
    ["-sa", "terminal-features", "xterm*:extkeys"],
];
/// A longer `escape-time` is felt.
const LONGEST_ESCAPE_MS: u32 = 50;

pub fn run(paths: &Paths, claude_args: &[OsString]) -> anyhow::Result<()> {
    ensure!(std::io::stdout().is_terminal(), "`launch` needs a terminal");
    let (binary, pid) = (std::env::current_exe()?, std::process::id().to_string());
    let version = claude::supported_version().map_err(failed)?;
    if !split::is_inside_tmux() {
        let error = own_server(&pid)
            .arg("new-session")
            .arg(literal(binary.as_ref()))
            .args(["launch", "--"])
            .args(claude_args.iter().map(|arg| literal(arg)))
            .exec();
        return Err(without_tmux(error));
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
    let output = split.arg(literal(binary.as_ref())).args(["--beside", &pid]).output().map_err(without_tmux)?;
    if !output.status.success() {
        return Err(failed(format!("tmux cannot split this pane: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    advise_on_options(paths);
    let error = Command::new("claude").args(plugin_args(&plugin, &version)).args(claude_args).exec();
    Err(failed(format!("{} ({error})", crate::sys::provider::Provider::Claude.missing())))
}

fn without_tmux(error: std::io::Error) -> anyhow::Error {
    let cause = match error.kind() {
        std::io::ErrorKind::NotFound => "tmux is not installed".to_owned(),
        _ => format!("cannot run tmux ({error})"),
    };
    failed(format!(
        "{cause}; {}, then run `claude-mods-tui install` once, `claude` on one side and `claude-mods-tui` on the other",
        split::advice()
    ))
}

/// A tmux command that starts a server and sets its options. They come before the session, because tmux acts on some
/// only when a terminal attaches.
fn own_server(pid: &str) -> Command {
    let mut tmux = Command::new("tmux");
    tmux.args(["-L", &format!("claude-mods-{pid}"), "start-server", ";"]);
    for option in OPTIONS {
        // With `-q`, an older tmux passes over an option that it lacks.
        tmux.args(["set", "-q"]).args(option).arg(";");
    }
    tmux
}

/// Names the options of the server around us that spoil copying or Esc. The same advice is given only once.
fn advise_on_options(paths: &Paths) {
    let mut needs = Vec::new();
    if server_option("set-clipboard").is_some_and(|value| value != "on") {
        needs.push("`set -s set-clipboard on` to copy");
    }
    let escape_ms = server_option("escape-time").and_then(|value| value.parse::<u32>().ok());
    if escape_ms.is_some_and(|millis| millis > LONGEST_ESCAPE_MS) {
        needs.push("`set -s escape-time 10` for Esc");
    }
    let advice = format!("tmux needs {}", needs.join(" and "));
    let last_advice = paths.log().with_file_name("tmux-advice");
    if needs.is_empty() || std::fs::read_to_string(&last_advice).is_ok_and(|last| last == advice) {
        return;
    }
    warn(&advice);
    // Claude Code covers that line until it ends, so the status line shows it too. Any key dismisses it.
    let _ = Command::new("tmux").args(["display-message", "-d", "5000", &advice]).output();
    // Should this fail, the advice only comes again.
    let _ = crate::sys::paths::write_atomically(&last_advice, advice.as_bytes());
}

fn server_option(name: &str) -> Option<String> {
    let output = Command::new("tmux").args(["show", "-sv", name]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn plugin_args(plugin: &Plugin, version: &str) -> Vec<OsString> {
    crate::companion::bridge::files::names_for(version)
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
