//! Tells whether a file lies on a network file system, where SQLite's write-ahead log is unsafe.

use std::path::Path;

const NETWORK_TYPES: [&str; 16] = [
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "smbfs",
    "afpfs",
    "webdav",
    "afs",
    "9p",
    "ceph",
    "lustre",
    "gpfs",
    "fuse.sshfs",
    "fuse.rclone",
    "fuse.glusterfs",
    "fuse.s3fs",
];

/// The file system's type, if it is a network one. The file need not exist yet.
pub fn network_type(path: &Path) -> Option<String> {
    let existing = path.ancestors().find_map(|place| place.canonicalize().ok())?;
    type_of(&existing).filter(|name| NETWORK_TYPES.contains(&name.as_str()))
}

#[cfg(target_os = "macos")]
fn type_of(path: &Path) -> Option<String> {
    let name = rustix::fs::statfs(path).ok()?.f_fstypename;
    Some(name.iter().take_while(|letter| **letter != 0).map(|letter| char::from(*letter as u8)).collect())
}

#[cfg(not(target_os = "macos"))]
fn type_of(path: &Path) -> Option<String> {
    let mounts = std::fs::read("/proc/self/mounts").ok()?;
    type_among(&String::from_utf8_lossy(&mounts), path)
}

/// The mount with the longest path counts, and among equals the latest.
#[cfg(not(target_os = "macos"))]
fn type_among(mounts: &str, path: &Path) -> Option<String> {
    let mount = |line: &str| {
        let mut fields = line.split(' ').skip(1);
        let place = fields.next()?.replace("\\040", " ");
        path.starts_with(&place).then_some((place.len(), fields.next()?.to_owned()))
    };
    mounts.lines().filter_map(mount).max_by_key(|(length, _)| *length).map(|(_, name)| name)
}

#[cfg(all(test, not(target_os = "macos")))]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_mount_counts() {
        let mounts = "/dev/a / ext4 rw 0 0\nauto /my\\040home autofs rw 0 0\nnas:/h /my\\040home nfs4 rw 0 0\nt /my\\040home/tmp tmpfs rw 0 0";
        let types = ["/my home/log.db", "/my home/tmp/log.db", "/my homework"]
            .map(|path| type_among(mounts, Path::new(path)).unwrap());
        assert_eq!(types, ["nfs4", "tmpfs", "ext4"]);
    }
}
