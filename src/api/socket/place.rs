//! Where control sockets lie, and the checks on their folder.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::sys::paths::{Paths, children, create_private_dir};

/// macOS allows 104 bytes with the final NUL.
const LONGEST_PATH: usize = 103;
const NAME_LENGTH: usize = "/0123456789ab.sock".len();

pub fn folder(paths: &Paths) -> PathBuf {
    let preferred = paths.runtime.clone().filter(|folder| folder.as_os_str().len() + NAME_LENGTH <= LONGEST_PATH);
    preferred.unwrap_or_else(|| format!("/tmp/claude-mods-{}", rustix::process::geteuid().as_raw()).into())
}

/// Refuses a folder in which someone else could put, or reach, a socket.
pub fn check_folder(folder: &Path) -> anyhow::Result<()> {
    let name = folder.display();
    let facts = folder.symlink_metadata().with_context(|| format!("cannot use the socket folder {name}"))?;
    ensure!(facts.is_dir(), "the socket folder {name} is a link or a file; remove it");
    ensure!(facts.uid() == rustix::process::geteuid().as_raw(), "the socket folder {name} belongs to another user");
    ensure!(facts.mode() & 0o077 == 0, "the socket folder {name} is open to others; run `chmod 700` on it");
    Ok(())
}

/// A path for a new socket, in a folder that has been made, checked and cleared of dead ones.
pub fn prepare(paths: &Paths) -> anyhow::Result<PathBuf> {
    let folder = folder(paths);
    if folder.symlink_metadata().is_err() {
        create_private_dir(&folder).with_context(|| format!("cannot make the socket folder {}", folder.display()))?;
    }
    check_folder(&folder)?;
    children(&folder).filter(|path| is_dead(path)).for_each(|path| drop(std::fs::remove_file(path)));
    Ok(folder.join(format!("{}.sock", &uuid::Uuid::new_v4().simple().to_string()[..12])))
}

fn is_dead(socket: &Path) -> bool {
    // A socket that was bound a moment ago may not be listening yet.
    let age = socket.metadata().and_then(|facts| facts.modified()).ok().and_then(|time| time.elapsed().ok());
    socket.extension().is_some_and(|ending| ending == "sock")
        && age.is_some_and(|age| age.as_secs() > 60)
        && std::os::unix::net::UnixStream::connect(socket)
            .is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionRefused)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_loose_or_linked_folder_is_refused() {
        let home = tempfile::tempdir_in("/tmp").unwrap();
        let paths = Paths::all_in(home.path());
        let run = prepare(&paths).unwrap().parent().unwrap().to_owned();
        std::fs::set_permissions(&run, PermissionsExt::from_mode(0o755)).unwrap();
        assert!(prepare(&paths).unwrap_err().to_string().contains("open to others"));
        std::fs::remove_dir(&run).unwrap();
        std::os::unix::fs::symlink(home.path(), &run).unwrap();
        assert!(prepare(&paths).unwrap_err().to_string().contains("is a link"));
    }

    #[test]
    fn a_long_home_does_not_make_a_long_path() {
        let paths = Paths::all_in(&Path::new("/home").join("x".repeat(100)));
        assert!(folder(&paths).as_os_str().len() + NAME_LENGTH <= LONGEST_PATH);
    }
}
