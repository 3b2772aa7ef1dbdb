//! Writes the embedded plugin to disk, as a marketplace that Claude Code can install from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use crate::paths::{Paths, write_atomically};

/// Claude Code reserves plugin names that begin with `claude-`.
pub const NAME: &str = "mods-tui";
const DESCRIPTION: &str = "Connects Claude Code to the claude-mods-tui panel and its mods";

macro_rules! sources {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../assets/plugin/", $name)))),+] };
}

const SOURCES: &[(&str, &str)] = &sources![
    "hooks/hooks.json",
    "hooks/register.ts",
    "hooks/link.ts",
    "hooks/host.ts",
    "hooks/draw.ts",
    "hooks/protocol.ts"
];

/// FNV-1a, which unlike the standard hasher is the same in every build.
fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", texts.into_iter().flat_map(str::bytes).fold(0x811c_9dc5, step))
}

/// Tells a bridge from those of other builds.
pub fn build_id() -> String {
    digest(SOURCES.iter().map(|(_, source)| *source))
}

pub struct Plugin {
    pub marketplace: PathBuf,
    pub folder: PathBuf,
    /// Changes with the sources and the binary's path: Claude Code copies a plugin anew only for a new version.
    pub version: String,
    settings: String,
}

impl Plugin {
    pub fn new(paths: &Paths) -> anyhow::Result<Self> {
        let binary = std::env::current_exe().context("cannot tell where this program is")?;
        let text = |path: &Path| path.to_str().map(|path| json!(path)).context("our paths must be valid UTF-8");
        let settings = format!(
            "export const BINARY: string = {};\nexport const MODS_HOME: string | null = {};\nexport const BUILD: string = \"{}\";\n",
            text(&binary)?,
            paths.mods_home.as_deref().map_or(Ok(json!(null)), text)?,
            build_id(),
        );
        let marketplace = paths.data.join("marketplace");
        let version = format!("{}-b{}", env!("CARGO_PKG_VERSION"), digest([settings.as_str()]));
        Ok(Self { folder: marketplace.join(NAME), marketplace, version, settings })
    }

    pub fn write(&self) -> anyhow::Result<()> {
        let author = json!({"name": "claude-mods-tui"});
        let manifest = json!({"name": NAME, "version": self.version, "description": DESCRIPTION, "author": author});
        let listing = json!({
            "name": NAME, "owner": author, "description": DESCRIPTION,
            "plugins": [{"name": NAME, "source": format!("./{NAME}"), "description": DESCRIPTION}],
        });
        let generated = [
            (self.folder.join("hooks/installed.ts"), self.settings.clone()),
            (self.folder.join(".claude-plugin/plugin.json"), format!("{manifest:#}\n")),
            (self.marketplace.join(".claude-plugin/marketplace.json"), format!("{listing:#}\n")),
        ];
        let sources = SOURCES.iter().map(|(name, source)| (self.folder.join(name), (*source).to_owned()));
        for (path, content) in sources.chain(generated) {
            // A running session reloads a plugin whose files are touched.
            if std::fs::read(&path).ok().as_deref() != Some(content.as_bytes()) {
                write_atomically(&path, content.as_bytes())
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        Ok(())
    }
}
