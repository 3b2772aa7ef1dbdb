use serde_json::{Value, json};

use crate::QUIET;
use crate::support::model::{Gate, agent, say, shell};
use crate::support::pty::Pty;
use crate::support::stage::{BINARY, Stage, text};
use crate::support::until;

#[test]
fn install_and_uninstall_can_be_repeated_and_leave_other_settings_alone() {
    let stage = Stage::with_claude();
    let own = json!({"env": {"MINE": "1"}, "permissions": {"allow": ["Bash(ls)"]}});
    let settings = stage.write(".claude/settings.json", &own.to_string());
    let read = || serde_json::from_slice::<Value>(&std::fs::read(&settings).unwrap()).unwrap();
    assert!(text(&stage.run(&["doctor"]).stdout).contains("not installed; run `claude-mods-tui install`"));

    for _ in 0..2 {
        assert!(stage.succeed(&["install"]).contains("Cost"));
    }
    assert!(stage.succeed(&["doctor"]).contains("✓ bridge"));
    stage.headless(&["the first prompt"]);
    assert_eq!(stage.log("turn").len(), 2, "under -p the companion hears the whole turn");

    for _ in 0..2 {
        stage.succeed(&["uninstall"]);
    }
    stage.headless(&["not logged"]);
    assert_eq!(stage.log("turn").len(), 2);
    assert_eq!((&read()["env"], &read()["permissions"]), (&own["env"], &own["permissions"]));
    assert!(!read().to_string().contains("mods-tui"));
}

#[test]
fn install_from_another_place_takes_over() {
    let stage = Stage::installed("");
    let moved = stage.home.join("bin/it's \"moved\"");
    std::fs::hard_link(BINARY, &moved).or_else(|_| std::fs::copy(BINARY, &moved).map(drop)).unwrap();
    assert!(text(&stage.command(&moved, &["doctor"]).output().unwrap().stdout).contains("another binary"));
    assert!(stage.command(&moved, &["install"]).output().unwrap().status.success());
    let claude = stage.claude();
    assert_eq!(crate::support::children(claude.pty.pid, "moved").len(), 1);
}

#[test]
fn a_moved_program_is_found_on_the_path_or_where_it_last_ran() {
    let stage = Stage::with_claude();
    let places = ["first", "bin/claude-mods-tui", "third"].map(|place| stage.home.join(place));
    std::fs::hard_link(BINARY, &places[0]).or_else(|_| std::fs::copy(BINARY, &places[0]).map(drop)).unwrap();
    assert!(stage.command(&places[0], &["install"]).output().unwrap().status.success());
    // `Stage::claude` would run the program from its first place.
    let start = || Pty::spawn(&stage.command("claude", &[]), 200, 40);
    let assert_sound = |binary| {
        let findings = text(&stage.command(binary, &["doctor"]).output().unwrap().stdout);
        assert!(findings.contains("✓ bridge"), "{findings}");
    };

    std::fs::rename(&places[0], &places[1]).unwrap();
    let mut claude = start();
    claude.see("upgraded or moved");
    assert_sound(&places[1]);
    drop(claude);

    std::fs::rename(&places[1], &places[2]).unwrap();
    assert!(stage.command(&places[2], &["sessions"]).output().unwrap().status.success());
    let mut claude = start();
    claude.see("upgraded or moved");
    assert_sound(&places[2]);
    drop(claude);

    std::fs::remove_file(&places[2]).unwrap();
    start().see("is gone; run `claude-mods-tui install`");
}

#[test]
#[ignore = "`scripts/check-install` packs the tarballs, and names their folder in TEST_TARBALLS"]
fn from_npm_it_steers_a_subagent_without_rust_also_after_a_new_install_elsewhere() {
    let stage = Stage::with_claude();
    stage.configure(QUIET);
    let tarballs = std::fs::read_dir(std::env::var("TEST_TARBALLS").unwrap()).unwrap().map(|it| it.unwrap().path());
    let tarballs: Vec<_> = tarballs.filter(|path| path.extension().is_some_and(|it| it == "tgz")).collect();
    let shell_line = |line: &str| stage.command("/bin/sh", &["-c", line]).output().unwrap();
    for tool in ["node", "npm"] {
        let found = std::process::Command::new("sh").args(["-c", &format!("command -v {tool}")]).output().unwrap();
        stage.put_on_path(tool, text(&found.stdout).trim().as_ref());
    }
    assert_eq!(text(&shell_line("command -v cargo; command -v rustc").stdout), "");
    let install_under = |prefix: &str| {
        let folder = stage.home.join(prefix);
        let mut npm = stage.command("npm", &["install", "--global", "--offline", "--prefix", folder.to_str().unwrap()]);
        let output = npm.args(&tarballs).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        let _ = std::fs::remove_file(stage.home.join("bin/claude-mods-tui"));
        stage.put_on_path("claude-mods-tui", &folder.join("bin/claude-mods-tui"));
    };
    install_under("node 20");
    assert!(shell_line("claude-mods-tui install").status.success());

    for (round, message) in ["only the red ones", "now the green"].into_iter().enumerate() {
        let gate = Gate::default();
        stage.model.on(&format!("split {round}"), [agent("count", &format!("JOB {round}")), say("Started.")]);
        stage.model.on(&format!("JOB {round}"), [shell("true").after(&gate), say("Counted.")]);
        let mut claude = stage.claude();
        let mut panel = Pty::spawn(&stage.command("claude-mods-tui", &["--follow", &claude.id]), 80, 44);
        claude.pty.enter(&format!("split {round}"));
        let asked = stage.model.wait(|request| request.agent_id.is_some() && request.has(&format!("JOB {round}")));
        panel.see("1 running").pause().press("2").see("to: count").pause().press("s").pause().enter(message);
        panel.see("accepted");
        gate.open();
        assert_eq!(stage.model.wait(|request| request.has(message)).agent_id, asked.agent_id);

        // A new Node.js has a folder of its own for global packages.
        let _ = std::fs::remove_dir_all(stage.home.join("node 20"));
        install_under("node 22");
    }
}

#[test]
fn the_installed_plugin_passes_claude_codes_own_check() {
    let stage = Stage::installed("");
    for folder in ["mods/marketplace", "mods/marketplace/mods-tui"] {
        let output = stage
            .command("claude", &["plugin", "validate", stage.home.join(folder).to_str().unwrap()])
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", text(&output.stdout));
    }
}

#[test]
fn without_claude_code_install_and_doctor_say_so() {
    let mut stage = Stage::bare();
    stage.extra_env.push(("PATH", stage.home.join("bin").display().to_string()));
    assert!(stage.fail(2, &["install"]).contains("install Claude Code"));
    assert!(text(&stage.run(&["doctor"]).stdout).contains("✗ claude"));
}

fn launch(stage: &Stage) {
    std::process::Command::new("tmux").arg("-V").output().expect("this story needs tmux");
    let mut tmux = Pty::spawn(
        &stage.command(BINARY, &["launch", "--", "--permission-mode", "manual", "a prompt; with an end;"]),
        170,
        45,
    );
    stage.model.wait(|request| request.is_main() && request.has("a prompt; with an end;"));
    tmux.see("s to write").see_line(&["medium", "a prompt"]);
    change_pane(&mut tmux);
    tmux.press("s").see("starts a turn").pause().enter("from the pane").see("✓ read");
    stage.model.wait(|request| request.has("from the pane"));
    assert_eq!(stage.log("session").len(), 1, "one companion");
    change_pane(&mut tmux);
    tmux.enter("/exit");
    assert_eq!(tmux.exit_code(), 0);
}

#[test]
fn launch_needs_nothing_installed() {
    launch(&Stage::with_claude());
}

#[test]
fn without_tmux_launch_and_the_pane_key_say_how_to_split_this_terminal() {
    let mut stage = Stage::with_claude();
    let mut claude = Pty::spawn(&stage.command("claude", &["--permission-mode", "manual"]), 120, 40);
    claude.see("❯");
    stage.extra_env.push(("PATH", stage.home.join("bin").display().to_string()));
    stage.extra_env.push(("TERM_PROGRAM", "iTerm.app".to_owned()));
    Pty::spawn(&stage.command(BINARY, &["launch"]), 200, 10).see("tmux is not installed; in iTerm2, split with Cmd-D");

    let mut panel = Pty::spawn(&stage.command(BINARY, &["--read-only"]), 60, 40);
    panel.see("1 Turns").press("S").see("1 running").pause().press("w").see("not in tmux; in iTerm2, split with Cmd-D");
}

#[test]
fn launch_beside_an_installed_bridge_runs_it_once() {
    launch(&Stage::installed(""));
}

/// A tmux server in the stage's own folder of sockets. It ends with the story.
struct Server<'a> {
    stage: &'a Stage,
    name: String,
}

impl Server<'_> {
    fn command(&self, args: &[&str]) -> std::process::Command {
        self.stage.command("/usr/bin/env", &[&["tmux", "-L", &self.name], args].concat())
    }

    #[track_caller]
    fn ask(&self, args: &[&str]) -> String {
        let output = self.command(args).output().unwrap();
        assert!(output.status.success(), "tmux {args:?}: {}", text(&output.stderr));
        text(&output.stdout).trim().to_owned()
    }

    fn all_options(&self) -> [String; 5] {
        ["-s", "-g", "-gw", "-w", "-p"].map(|scope| self.ask(&["show", scope]))
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).output();
    }
}

/// What tmux has by default before 3.5.
const SLUGGISH: &str = "set -s escape-time 500\nset -s set-clipboard external\n";

#[test]
fn on_launchs_own_server_copying_reaches_the_terminal_and_esc_is_quick() {
    let mut stage = Stage::with_claude();
    stage.write(".tmux.conf", SLUGGISH);
    // tmux does not know by itself that this kind of terminal can copy.
    stage.extra_env.push(("TERM", "screen-256color".to_owned()));
    let args = ["launch", "--", "--permission-mode", "manual", "copy this"];
    let mut terminal = Pty::spawn(&stage.command(BINARY, &args), 170, 45);
    let server = Server { stage: &stage, name: format!("claude-mods-{}", terminal.pid) };
    terminal.see("s to write").see_line(&["medium", "copy this"]);
    stage.wait_for_turns(1);

    server.ask(&["select-pane", "-R"]);
    terminal.press("y");
    let copied = || Some(terminal.output().split_once("\x1b]52;")?.1.split_once('\x07')?.0.to_owned());
    let answer_in_base64 = ";QWxsIGRvbmUu";
    assert_eq!(until(|| format!("a copy from:\n{}", terminal.screen()), copied), answer_in_base64);
    let options = ["escape-time", "mouse", "focus-events", "extended-keys", "allow-passthrough"];
    assert_eq!(options.map(|name| server.ask(&["show", "-gv", name])), ["10", "on", "on", "on", "on"]);
    assert!(!terminal.output().contains("tmux needs"));
}

#[test]
fn on_the_persons_own_server_launch_changes_nothing_and_says_what_to_set() {
    let stage = Stage::with_claude();
    stage.write(".tmux.conf", SLUGGISH);
    let server = Server { stage: &stage, name: "mine".to_owned() };
    let mut terminal = Pty::spawn(&server.command(&["new-session", "sh"]), 200, 45);
    terminal.see("[0]");
    let before = server.all_options();

    let advice = "tmux needs `set -s set-clipboard on` to copy and `set -s escape-time 10` for Esc";
    terminal.press(&format!("'{BINARY}' launch -- --permission-mode manual first\r"));
    terminal.wait_until("advice in the status line", |screen| screen.lines().last().unwrap().contains(advice));
    terminal.see_line(&["medium", "first"]);

    server.ask(&["new-window", BINARY, "launch", "--", "--permission-mode", "manual", "second"]);
    terminal.see_line(&["medium", "second"]);
    let messages = server.ask(&["show-messages"]);
    assert_eq!(messages.matches(&format!("message: {advice}")).count(), 1, "{messages}");
    assert_eq!(server.all_options(), before);
}

#[test]
fn the_demo_shows_all_five_things_and_touches_nothing() {
    let stage = Stage::bare();
    stage.script("claude", "touch ~/started");
    let mut demo = crate::support::pty::Pty::spawn(&stage.command(crate::support::stage::BINARY, &["demo"]), 60, 40);
    demo.see("DEMO").see("working").see("PR #212").see("2 running");
    demo.see("The check fails")
        .see("[n] Send it to \"add the retry\"")
        .see_line(&["high", "go ahead"])
        .see_line(&["M", "src/auth.rs"])
        .see_line(&["✓", "write the tests"])
        .see_line(&["! no-todo"])
        .see_line(&[":", "◐ Partly solved: Retry"]);
    demo.press("s").see("✗ demo: a recording takes no writes").command("runs").see("A demo does not ask");
    assert_eq!(demo.press("\x03").exit_code(), 0);
    let left = |folder: &str| std::fs::read_dir(stage.home.join(folder)).unwrap().count();
    assert_eq!([left(""), left("shop"), left("tmp")], [3, 0, 0]);
}

#[test]
fn the_man_page_has_each_command_with_its_flags() {
    let page = Stage::bare().succeed(&["man"]);
    assert!(
        [".TH claude-mods-tui 1", ".SS rules test", r"\-\-allow\-write"].iter().all(|part| page.contains(part)),
        "{page}"
    );
    assert!(!page.contains(".SS companion"));
}

/// Has tmux move the keyboard to the other of two panes, and waits for the cursor to follow.
fn change_pane(tmux: &mut Pty) {
    let is_right = |tmux: &Pty| tmux.inspect(|screen| screen.cursor_position().1 > screen.size().1.get() / 2);
    let was_right = is_right(tmux);
    tmux.press("\x02o");
    crate::support::until(|| "the other pane".to_owned(), || (is_right(tmux) != was_right).then_some(()));
}

#[test]
fn doctor_says_when_the_bridge_keeps_code_mode_from_starting() {
    let stage = Stage::installed("");
    let is_said = || stage.succeed(&["doctor"]).contains("Code Mode does not start beside the bridge");
    assert!(!is_said());
    stage.write("shop/.claude/settings.json", r#"{"env": {"CLAUDE_CODE_EXPERIMENTAL_CODE_MODE": "1"}}"#);
    // The oldest version has no Code Mode.
    assert_eq!(is_said(), crate::support::npm::is_pinned_claude());
}
