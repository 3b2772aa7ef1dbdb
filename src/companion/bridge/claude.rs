//! Runs Claude Code's own commands.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;

use super::files::NAME;
use crate::sys::process;
use crate::sys::provider::Provider;
use crate::sys::text::{self, excerpt};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);
pub const OLDEST: [u32; 3] = [2, 1, 288];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Installed {
    pub id: String,
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub enabled: bool,
    pub install_path: Option<std::path::PathBuf>,
}

pub fn plugin_id(name: &str) -> String {
    format!("{name}@{NAME}")
}

pub fn run<S: AsRef<OsStr>>(args: &[S]) -> anyhow::Result<String> {
    let mut command = Command::new("claude");
    let child = command
        .args(args)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context(Provider::Claude.missing())?;
    let pid = process::raw_pid(child.id());
    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let output = ended.recv_timeout(PATIENCE).map_err(|_| {
        let _ = pid.map(|pid| rustix::process::kill_process(pid, rustix::process::Signal::KILL));
        anyhow!("`claude` gave no answer in {} s", PATIENCE.as_secs())
    })??;
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let words: Vec<_> = args.iter().map(|arg| arg.as_ref().to_string_lossy()).collect();
    ensure!(
        output.status.success(),
        "`claude {}` failed: {}",
        words.join(" "),
        excerpt(&format!("{stderr} {stdout}"), 400)
    );
    Ok(stdout)
}

/// The version, if it is one that the bridge supports.
pub fn supported_version() -> anyhow::Result<String> {
    let version = run(&["--version"])?.split_whitespace().next().unwrap_or_default().to_owned();
    let oldest = OLDEST.map(|part| part.to_string()).join(".");
    ensure!(
        text::version_is_at_least(&version, OLDEST),
        "Claude Code {version} is older than {oldest}; run `claude update`"
    );
    Ok(version)
}

pub fn plugins() -> anyhow::Result<Vec<Installed>> {
    serde_json::from_str(&run(&["plugin", "list", "--json"])?).context("cannot read Claude Code's list of plugins")
}

impl Installed {
    pub fn is_ours(&self) -> bool {
        self.id.ends_with(&plugin_id(""))
    }
}

/// Where Claude Code thinks our marketplace is, if it knows one.
pub fn our_marketplace() -> anyhow::Result<Option<std::path::PathBuf>> {
    #[derive(Deserialize)]
    struct Marketplace {
        name: String,
        #[serde(default)]
        path: std::path::PathBuf,
    }
    let listed = run(&["plugin", "marketplace", "list", "--json"])?;
    let listed: Vec<Marketplace> =
        serde_json::from_str(&listed).context("cannot read Claude Code's list of marketplaces")?;
    Ok(listed.into_iter().find(|marketplace| marketplace.name == NAME).map(|marketplace| marketplace.path))
}
