//! Adds, updates and removes the bridge. Claude Code's settings are changed only by its own plugin commands.

use super::claude;
use super::files::{self, NAME, Plugin};
use crate::sys::paths::Paths;

/// Returns Claude Code's version.
pub fn add(paths: &Paths) -> anyhow::Result<String> {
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
    let installed = claude::plugins()?;
    for id in files::names_for(&version).iter().map(|name| claude::plugin_id(name)) {
        let verbs = match installed.iter().find(|known| known.id == id) {
            None => [Some("install"), None],
            Some(known) => {
                [(known.version != plugin.version).then_some("update"), (!known.enabled).then_some("enable")]
            }
        };
        verbs.into_iter().flatten().try_for_each(|verb| claude::run(&["plugin", verb, &id]).map(drop))?;
    }
    Ok(version)
}

/// After an upgrade of the binary. It installs and enables nothing that was not.
pub fn update(paths: &Paths) -> anyhow::Result<()> {
    let plugin = Plugin::new(paths)?;
    plugin.write()?;
    if claude::our_marketplace()?.as_ref() == Some(&plugin.marketplace) {
        for old in claude::plugins()?.iter().filter(|known| known.is_ours() && known.version != plugin.version) {
            claude::run(&["plugin", "update", &old.id])?;
        }
    }
    Ok(())
}

/// Returns whether it was there.
pub fn remove() -> anyhow::Result<bool> {
    let ours: Vec<_> = claude::plugins()?.into_iter().filter(claude::Installed::is_ours).collect();
    ours.iter().try_for_each(|plugin| claude::run(&["plugin", "uninstall", &plugin.id]).map(drop))?;
    if claude::our_marketplace()?.is_some() {
        claude::run(&["plugin", "marketplace", "remove", NAME])?;
    }
    Ok(!ours.is_empty())
}
