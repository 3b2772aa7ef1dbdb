//! What commands need before their own work: the config, a transcript, a terminal or a runtime.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{anyhow, bail, ensure};

use super::output::warn;
use crate::panel::widgets::theme::Theme;
use crate::session::claude::locate;
use crate::session::host::Host;
use crate::sys::config::Config;
use crate::sys::paths::Paths;

/// The config, after saying what is wrong with it.
pub fn load_config(paths: &Paths) -> Config {
    let loaded = Config::load(&paths.config_file());
    for problem in &loaded.problems {
        warn(&problem.to_string());
    }
    loaded.config
}

/// A session whose transcript exists.
pub fn transcript_of(paths: &Paths, hosts: &[Host], query: &str) -> anyhow::Result<PathBuf> {
    let found = locate::resolve(paths, hosts, query)?;
    match found.path {
        Some(path) if path.is_file() => Ok(path),
        Some(path) => bail!("there is no transcript at {}", path.display()),
        None => bail!("session {} has written no transcript yet", found.id),
    }
}

pub fn check_panel(paths: &Paths, theme: Option<&str>) -> anyhow::Result<()> {
    if let Some(name) = theme {
        Theme::load(name, &paths.themes()).map_err(|message| anyhow!(message))?;
    }
    ensure!(std::io::stdout().is_terminal(), "the panel needs a terminal; `report` and `log` serve scripts");
    Ok(())
}

pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}
