//! The other programs that the panel runs: the person's editor, and tmux.

use std::path::Path;

use crate::sys::split;

pub fn edit(file: &Path, line: Option<u64>) -> Result<(), String> {
    // The variable may hold arguments, so the shell reads it. The path is only ever an argument.
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
        .unwrap_or("vi".into());
    match std::process::Command::new("sh")
        .args(["-c", &format!("{editor} \"$@\""), "sh"])
        .args(place(&editor, file, line))
        .status()
    {
        Ok(status) if status.success() => Ok(()),
        _ => Err(format!("`{editor}` failed; set $EDITOR")),
    }
}

/// Brings the tmux pane in which a process runs to the front. Without tmux, the person has to put it beside us.
pub fn show_pane(pid: u32) -> Result<String, String> {
    match select_tmux_pane(pid) {
        Err(_) if !split::is_inside_tmux() => Err(format!("not in tmux; {}", split::advice())),
        outcome => outcome,
    }
}

fn select_tmux_pane(pid: u32) -> Result<String, String> {
    let tmux = |args: &[&str]| {
        std::process::Command::new("tmux").args(args).output().ok().filter(|output| output.status.success())
    };
    let panes = tmux(&["list-panes", "-a", "-F", "#{pane_pid} #{pane_id}"]).ok_or("tmux is not running")?.stdout;
    let (panes, lineage) = (String::from_utf8_lossy(&panes), crate::sys::process::lineage(pid));
    let pane_of = |pid: u32| panes.lines().find_map(|line| line.strip_prefix(&format!("{pid} ")));
    let pane =
        lineage.iter().find_map(|process| pane_of(process.pid)).ok_or("it does not run in a pane of this tmux")?;
    tmux(&["select-window", "-t", pane, ";", "select-pane", "-t", pane]).ok_or("tmux could not select its pane")?;
    // This fails when no client is attached, and is needed only across tmux sessions.
    tmux(&["switch-client", "-t", pane]);
    Ok(format!("went to pane {pane}"))
}

/// The arguments that name a line of a file. Most editors take vi's form.
fn place(editor: &str, file: &Path, line: Option<u64>) -> Vec<std::ffi::OsString> {
    let Some(line) = line else { return vec![file.into()] };
    let mut joined = file.as_os_str().to_owned();
    joined.push(format!(":{line}"));
    let program = editor.split_whitespace().next().and_then(|path| path.rsplit('/').next());
    match program.unwrap_or_default() {
        "code" | "code-insiders" | "codium" | "cursor" => vec!["--goto".into(), joined],
        "subl" | "zed" | "hx" | "helix" => vec![joined],
        _ => vec![format!("+{line}").into(), file.into()],
    }
}
