//! A scratch home in which the real Claude Code and our binary run with an empty environment.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use super::model::Model;
use super::pty::Pty;
use super::{npm, until};

pub const BINARY: &str = match option_env!("TEST_BINARY") {
    Some(installed) => installed,
    None => env!("CARGO_BIN_EXE_claude-mods-tui"),
};
const KEY: &str = "made-up-key";

pub struct Stage {
    pub home: PathBuf,
    pub project: PathBuf,
    pub model: Model,
    pub extra_env: Vec<(&'static str, String)>,
    is_managed: bool,
    _scratch: tempfile::TempDir,
}

pub struct Claude {
    pub id: String,
    pub pty: Pty,
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Stage {
    /// Without Claude Code.
    pub fn bare() -> Self {
        let scratch = tempfile::tempdir_in("/tmp").unwrap();
        let home = scratch.path().canonicalize().unwrap();
        let stage = Self {
            project: home.join("shop"),
            home,
            model: Model::start(),
            extra_env: Vec::new(),
            is_managed: false,
            _scratch: scratch,
        };
        ["shop", "bin", "tmp"].iter().for_each(|folder| std::fs::create_dir(stage.home.join(folder)).unwrap());
        stage
    }

    /// With Claude Code, but not the bridge.
    pub fn with_claude() -> Self {
        let stage = Self::bare();
        stage.put_on_path("claude", &npm::claude());
        let settings = json!({
            "hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": {"approved": [KEY], "rejected": []},
            "projects": {stage.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        stage.write(".claude.json", &settings.to_string());
        stage
    }

    pub fn installed(config: &str) -> Self {
        let stage = Self::with_claude();
        stage.configure(config);
        stage.succeed(&["install"]);
        stage
    }

    pub fn put_on_path(&self, name: &str, program: &Path) {
        std::os::unix::fs::symlink(program, self.home.join("bin").join(name)).unwrap();
    }

    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.home.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn configure(&self, config: &str) {
        self.write("mods/config.toml", config);
    }

    /// From now on each program finds these managed settings, in a mount namespace of its own.
    pub fn manage(&mut self, settings: &str) {
        self.write("etc/claude-code/managed-settings.json", settings);
        self.is_managed = true;
    }

    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let (home, program) = (self.home.display(), self.home.join("bin").join(program));
        let mut command = Command::new(&program);
        if self.is_managed {
            command = Command::new("/usr/bin/unshare");
            let script = r#"mount -t overlay overlay -o "lowerdir=$HOME/etc:/etc" /etc && exec "$@""#;
            command.args(["--map-root-user", "--mount", "sh", "-c", script, "sh"]).arg(program);
        }
        command.args(args).current_dir(&self.project).stdin(Stdio::null()).env_clear().envs([
            ("PATH", format!("{home}/bin:/usr/bin:/bin:/opt/homebrew/bin").as_str()),
            ("HOME", &home.to_string()),
            ("TMPDIR", &format!("{home}/tmp")),
            ("TMUX_TMPDIR", &format!("{home}/tmp")),
            ("CLAUDE_MODS_HOME", &format!("{home}/mods")),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("ANTHROPIC_BASE_URL", &self.model.url),
            ("ANTHROPIC_API_KEY", KEY),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ]);
        command.envs(self.extra_env.iter().cloned());
        if self.extra_env.iter().any(|(name, _)| *name == "CLAUDE_CODE_OAUTH_TOKEN") {
            command.env_remove("ANTHROPIC_API_KEY");
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.command(BINARY, args).output().unwrap()
    }

    #[track_caller]
    pub fn succeed(&self, args: &[&str]) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args:?}: {}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stdout)
    }

    /// Returns what it said on stderr.
    #[track_caller]
    pub fn fail(&self, code: i32, args: &[&str]) -> String {
        let output = self.run(args);
        assert_eq!(output.status.code(), Some(code), "{args:?}: {}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stderr)
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.succeed(&[args, &["--json"]].concat())).unwrap()
    }

    pub fn log(&self, kind: &str) -> Vec<Value> {
        self.succeed(&["log", "--json", "--kind", kind])
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn wait_for_log(&self, kind: &str, count: usize) -> Vec<Value> {
        let describe = || format!("{count} `{kind}` entries in:\n{}", self.succeed(&["log"]));
        until(describe, || Some(self.log(kind)).filter(|entries| entries.len() >= count))
    }

    #[track_caller]
    pub fn wait_for_turns(&self, count: usize) {
        let ended = || self.log("turn").iter().filter(|entry| entry["payload"]["event"] == "ended").count();
        until(|| format!("{count} ended turns in:\n{}", self.succeed(&["log"])), || (ended() >= count).then_some(()));
    }

    pub fn claude(&self) -> Claude {
        self.claude_with(&["--allowedTools", "Bash,Agent,Edit,Write,Read"])
    }

    pub fn claude_with(&self, args: &[&str]) -> Claude {
        let mut pty = Pty::spawn(&self.command("claude", &[&["--permission-mode", "manual"], args].concat()), 120, 50);
        pty.see("❯");
        let entry = self.home.join(format!(".claude/sessions/{}.json", pty.pid));
        let registered = || serde_json::from_slice::<Value>(&std::fs::read(&entry).ok()?).ok();
        let id = until(|| "the registry entry".to_owned(), registered)["sessionId"].as_str().unwrap().to_owned();
        if self.home.join("mods/marketplace").exists() {
            let connected =
                || self.log("session").iter().any(|entry| entry["payload"]["host"]["pid"] == pty.pid).then_some(());
            until(|| format!("the companion of:\n{}", pty.screen()), connected);
        }
        Claude { id, pty }
    }

    pub fn headless(&self, args: &[&str]) -> String {
        let output = self.command("claude", &[&["--permission-mode", "manual", "-p"], args].concat()).output().unwrap();
        assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
        text(&output.stdout)
    }

    pub fn panel(&self, args: &[&str]) -> Pty {
        Pty::spawn(&self.command(BINARY, args), 80, 44).paced()
    }

    /// A panel that follows this session and can write to it.
    pub fn panel_for(&self, claude: &Claude) -> Pty {
        let mut panel = self.panel(&["--follow", &claude.id]);
        panel.see("s to write");
        panel
    }

    /// The newest companion's socket.
    pub fn socket(&self) -> String {
        self.log("session").last().unwrap()["payload"]["socket"].as_str().unwrap().to_owned()
    }

    /// Posts to the newest companion as a script would.
    pub fn post(&self, route: &str, body: &str) -> (u16, Value) {
        self.request("POST", route, body)
    }

    pub fn state(&self) -> Value {
        self.request("GET", "/v1/state", "").1
    }

    fn request(&self, method: &str, route: &str, body: &str) -> (u16, Value) {
        use std::io::{Read, Write};
        let mut stream = std::os::unix::net::UnixStream::connect(self.socket()).unwrap();
        let _ = write!(stream, "{method} {route} HTTP/1.0\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        let mut response = Vec::new();
        let _ = stream.read_to_end(&mut response);
        let response = text(&response);
        (response[9..12].parse().unwrap(), serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap())
    }
}

impl Drop for Stage {
    /// Claude Code's agents view starts a daemon and workers, which outlive their terminal.
    fn drop(&mut self) {
        let home = format!("HOME={}\0", self.home.display());
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let pid = entry.file_name().to_string_lossy().parse().ok().and_then(rustix::process::Pid::from_raw);
            let is_ours = || {
                std::fs::read(entry.path().join("environ")).is_ok_and(|environment| text(&environment).contains(&home))
            };
            if let Some(pid) = pid.filter(|_| self.home.join(".claude/jobs").exists() && is_ours()) {
                let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
            }
        }
    }
}

impl Claude {
    #[track_caller]
    pub fn companion(&self) -> u32 {
        until(|| "a companion".to_owned(), || super::children(self.pty.pid, "companion").pop())
    }
}
