//! Writes the embedded plugin to disk, as a marketplace that Claude Code can install from.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::json;

use crate::sys::paths::{Paths, write_atomically};
use crate::sys::text;

/// Claude Code reserves plugin names that begin with `claude-`.
pub const NAME: &str = "mods-tui";
/// It needs events that older versions lack, and which would fail the main plugin there.
pub const EVAL_NAME: &str = "mods-tui-eval";
/// The first version seen to ask permission for a plugin's tool and for the calls that it makes.
pub const EVAL_FROM: [u32; 3] = [2, 1, 358];
const EVAL_SOURCE: &str = include_str!("../../../assets/eval-plugin/hooks/register.ts");
const DESCRIPTION: &str = "Connects Claude Code to the claude-mods-tui panel and its mods";

macro_rules! sources {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../../assets/plugin/", $name)))),+] };
}

const SOURCES: &[(&str, &str)] = &sources![
    "hooks/hooks.json",
    "hooks/register.ts",
    "hooks/responses.ts",
    "hooks/link.ts",
    "hooks/outbox.ts",
    "hooks/asking.ts",
    "hooks/calls.ts",
    "hooks/host.ts",
    "hooks/meter.ts",
    "hooks/pause.ts",
    "hooks/compact.ts",
    "hooks/cut.ts",
    "hooks/stream.ts",
    "hooks/deadlines.ts",
    "hooks/draw.ts",
    "hooks/sandbox.ts",
    "hooks/stops.ts",
    "hooks/writes.ts",
    "hooks/protocol.ts"
];

/// FNV-1a, which unlike the standard hasher is the same in every build.
fn digest<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    format!("{:08x}", texts.into_iter().flat_map(str::bytes).fold(0x811c_9dc5, step))
}

/// Tells a bridge from those of other builds.
pub fn build_id() -> String {
    digest(SOURCES.iter().map(|(_, source)| *source).chain([EVAL_SOURCE]))
}

/// The plugins that a version of Claude Code can load.
pub fn names_for(version: &str) -> &'static [&'static str] {
    if text::version_is_at_least(version, EVAL_FROM) { &[NAME, EVAL_NAME] } else { &[NAME] }
}

pub struct Plugin {
    pub marketplace: PathBuf,
    /// Changes with the sources and the binary's path: Claude Code copies a plugin anew only for a new version.
    pub version: String,
    settings: String,
    binary: PathBuf,
    signpost: PathBuf,
}

impl Plugin {
    pub fn new(paths: &Paths) -> anyhow::Result<Self> {
        let binary = std::env::current_exe().context("cannot tell where this program is")?;
        let text = |path: &Path| path.to_str().map(|path| json!(path)).context("our paths must be valid UTF-8");
        let settings = format!(
            "export const BINARIES: string[] = [{}, {}, \"claude-mods-tui\"];\nexport const MODS_HOME: string | null = {};\nexport const BUILD: string = \"{}\";\n",
            text(&binary)?,
            text(&signpost(paths))?,
            paths.mods_home.as_deref().map_or(Ok(json!(null)), text)?,
            build_id(),
        );
        let marketplace = paths.data.join("marketplace");
        let version = format!("{}-b{}", env!("CARGO_PKG_VERSION"), digest([settings.as_str()]));
        Ok(Self { marketplace, version, settings, binary, signpost: signpost(paths) })
    }

    pub fn write(&self) -> anyhow::Result<()> {
        let author = json!({"name": "claude-mods-tui"});
        let listed = |name| json!({"name": name, "source": format!("./{name}"), "description": DESCRIPTION});
        let listing = json!({"name": NAME, "owner": author, "description": DESCRIPTION, "plugins": [listed(NAME), listed(EVAL_NAME)]});
        let manifest = |name| {
            (
                name,
                ".claude-plugin/plugin.json",
                json!({"name": name, "version": self.version, "description": DESCRIPTION, "author": author})
                    .to_string(),
            )
        };
        let shared = SOURCES.iter().filter(|(file, _)| ["hooks/hooks.json", "hooks/protocol.ts"].contains(file));
        let copies = SOURCES.iter().map(|source| (NAME, source)).chain(shared.map(|source| (EVAL_NAME, source)));
        let others = [
            (NAME, "hooks/installed.ts", self.settings.clone()),
            (EVAL_NAME, "hooks/register.ts", EVAL_SOURCE.to_owned()),
            manifest(NAME),
            manifest(EVAL_NAME),
            (".claude-plugin", "marketplace.json", listing.to_string()),
        ];
        for (folder, file, content) in
            copies.map(|(folder, (file, source))| (folder, *file, (*source).to_owned())).chain(others)
        {
            let path = self.marketplace.join(folder).join(file);
            // A running session reloads a plugin whose files are touched.
            if std::fs::read(&path).ok().as_deref() != Some(content.as_bytes()) {
                write_atomically(&path, content.as_bytes())
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        point(&self.signpost, &self.binary).with_context(|| format!("cannot write {}", self.signpost.display()))
    }
}

/// A link to the program. A bridge whose binary has gone tries it next, and then the `PATH`.
fn signpost(paths: &Paths) -> PathBuf {
    paths.data.join("marketplace/claude-mods-tui")
}

/// If the program has been moved since the bridge was installed, lets the bridge find it where it runs now.
pub fn follow_move(paths: &Paths) -> std::io::Result<()> {
    let signpost = signpost(paths);
    if signpost.is_symlink() && !signpost.exists() { point(&signpost, &std::env::current_exe()?) } else { Ok(()) }
}

/// In one step, since another process may do the same.
fn point(link: &Path, binary: &Path) -> std::io::Result<()> {
    let new = link.with_extension(std::process::id().to_string());
    std::os::unix::fs::symlink(binary, &new)?;
    std::fs::rename(new, link)
}
