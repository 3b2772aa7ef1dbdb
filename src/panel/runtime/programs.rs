//! The other programs that the panel runs: the person's editor, and tmux.

pub fn edit(file: &std::path::Path) -> Result<(), String> {
    // The variable may hold arguments, so the shell reads it. The path is only ever an argument.
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
        .unwrap_or("vi".into());
    match std::process::Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(file).status() {
        Ok(status) if status.success() => Ok(()),
        _ => Err(format!("`{editor}` failed; set $EDITOR")),
    }
}

/// Brings the tmux pane in which a process runs to the front.
pub fn show_pane(pid: u32) -> Result<String, String> {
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
