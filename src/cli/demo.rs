//! `demo`: the panel on a recording, in a folder of its own that ends with it.

use anyhow::Context;

use super::playback::Player;
use super::{block_on, check_panel, failed};
use crate::panel::runtime;
use crate::session::target::Target;
use crate::sys::paths::Paths;

pub fn run(theme: Option<String>) -> anyhow::Result<()> {
    // Not TMPDIR, which can be too long for a socket.
    let folder = tempfile::Builder::new()
        .prefix("claude-mods-demo-")
        .tempdir_in("/tmp")
        .context("cannot make a folder in /tmp")?;
    let paths = Paths::all_in(folder.path());
    check_panel(&paths, theme.as_deref())?;
    block_on(async {
        let player = Player::start(&paths).map_err(failed)?;
        let options =
            runtime::Options { target: Target::Beside(std::process::id()), read_only: false, theme, is_demo: true };
        tokio::select! {
            result = runtime::run(paths, options) => result,
            Err(error) = player.play() => Err(failed(error)),
        }
    })
}
