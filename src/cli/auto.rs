//! `auto` and the OpenCode plugin's hook: the effort policy in each agent's own interface.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, bail};

use super::entry::PLUGIN_STEPS;
use super::{block_on, failed, launch, load_config, print_json, warn};
use crate::api::log::Writer;
use crate::companion::bridge::claude;
use crate::companion::bridge::files::Plugin;
use crate::effort::auto::{codex, opencode};
use crate::sys::config::Config;
use crate::sys::paths::Paths;
use crate::sys::provider::Provider;

/// Ends with the agent's own exit code.
pub fn run(paths: &Paths, provider: Provider, args: &[OsString]) -> anyhow::Result<()> {
    if !load_config(paths).effort.enabled {
        warn("auto effort is off; set `enabled = true` under [effort]");
    }
    match provider {
        Provider::Claude => {
            let (version, plugin) = (claude::supported_version().map_err(failed)?, Plugin::new(paths)?);
            plugin.write().map_err(failed)?;
            let mut claude = Command::new("claude");
            let error = claude
                .args(launch::plugin_args(&plugin, &version))
                .args(args)
                .env(crate::companion::AUTO_FLAG, "1")
                .exec();
            Err(failed(format!("{} ({error})", provider.missing())))
        }
        Provider::Codex => {
            let (status, troubles) = block_on(codex::run(paths, args)).map_err(failed)?;
            troubles.iter().for_each(|trouble| warn(trouble));
            std::process::exit(status.code().unwrap_or(2))
        }
        Provider::Opencode => bail!("OpenCode takes a plugin instead:\n{PLUGIN_STEPS}"),
    }
}

pub fn opencode_hook(paths: &Paths) -> anyhow::Result<()> {
    let question = serde_json::from_reader(std::io::stdin().lock()).context("cannot read the plugin's question")?;
    let (answer, entry) = opencode::answer(question, &Config::load(&paths.config_file()).config);
    print_json(&answer)?;
    entry.map_or(Ok(()), |entry| Writer::append_one(&paths.log(), entry)).map_err(failed)
}
