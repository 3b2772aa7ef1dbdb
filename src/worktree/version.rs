//! One file at one moment: what it is, and its bytes where they can be kept.

use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};

use crate::sys::clock::{self, Millis, SECOND};

/// A larger file is known only by its size and its times.
pub const LARGEST_FILE: u64 = 8 << 20;
/// A file's time can lag this far behind the clock.
pub const CLOCK_TICK: Millis = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentId(pub u128);

impl ContentId {
    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(u128::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index])))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Plain,
    Executable,
    /// Its content is where it points.
    Link,
}

#[derive(Clone, Copy, Debug, Eq, Serialize, Deserialize)]
pub struct Version {
    pub kind: FileKind,
    pub content: ContentId,
    /// To bring a deleted file back as private as it was. Git does not know them, so they make no difference.
    pub permissions: Option<u32>,
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.content == other.content
    }
}

/// What changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

/// A look at a path.
#[derive(Clone, Debug, Default)]
pub struct Sighting {
    /// Absent where there is no file.
    pub version: Option<Version>,
    /// Absent where they were not read, or are in the store.
    pub bytes: Option<Arc<[u8]>>,
    /// When the file last changed, or for a missing one its folder.
    pub changed: Millis,
    pub born: Option<Millis>,
    stamp: Option<Stamp>,
    /// It could have changed again within the same tick, and would have the same stamp.
    is_fresh: bool,
}

impl Sighting {
    pub fn of_bytes(kind: FileKind, bytes: Arc<[u8]>) -> Self {
        let version = Version { kind, content: ContentId::of(&bytes), permissions: None };
        Self { version: Some(version), bytes: Some(bytes), ..Self::default() }
    }

    /// A file whose bytes cannot be had. `name` tells it from others.
    pub fn of_unknown(kind: FileKind, name: &str) -> Self {
        let content = ContentId::of(format!("\0not kept\0{name}").as_bytes());
        Self { version: Some(Version { kind, content, permissions: None }), ..Self::default() }
    }

    pub fn take(path: &str) -> Self {
        Self::take_within(path, None, &mut { LARGEST_FILE })
    }

    /// Reads the file unless it is still as in `earlier`. What is read is taken off `room`.
    pub fn take_within(path: &str, earlier: Option<&Self>, room: &mut u64) -> Self {
        let facts = match fs::symlink_metadata(path) {
            Ok(facts) if facts.is_file() || facts.is_symlink() => facts,
            // A file in a folder that cannot be entered has not been deleted.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                return earlier.cloned().unwrap_or_else(|| Self::of_unknown(FileKind::Plain, path));
            }
            _ => return Self::of_missing(path),
        };
        let stamp = Stamp { inode: facts.ino(), length: facts.len(), changed: (facts.ctime(), facts.ctime_nsec()) };
        if let Some(earlier) = earlier.filter(|earlier| earlier.stamp == Some(stamp) && !earlier.is_fresh) {
            return earlier.clone();
        }
        let kind = match facts.mode() & 0o100 {
            _ if facts.is_symlink() => FileKind::Link,
            0 => FileKind::Plain,
            _ => FileKind::Executable,
        };
        // Some file systems count in steps of two seconds.
        let tick = if facts.ctime_nsec() == 0 { 2 * SECOND } else { CLOCK_TICK };
        let is_fresh = clock::now() - changed_at(&facts) <= tick;
        let was_read = earlier.is_some_and(|earlier| earlier.stamp == Some(stamp));
        let fits = was_read || facts.len() <= LARGEST_FILE.min(*room);
        let bytes = if fits { read(path, kind).ok() } else { None };
        *room = room.saturating_sub(bytes.as_ref().map_or(0, |bytes| bytes.len() as u64));
        let is_fresh = is_fresh && bytes.is_some();
        let mut sighting = match bytes {
            Some(bytes) => Self::of_bytes(kind, bytes.into()),
            None => Self::of_unknown(
                kind,
                &format!("{} {} {} {}", facts.ino(), facts.len(), facts.mtime(), facts.mtime_nsec()),
            ),
        };
        if let Some(version) = &mut sighting.version {
            version.permissions = Some(facts.mode() & 0o777);
        }
        let born = facts.created().ok().map(clock::from_system);
        Self { changed: changed_at(&facts), born, stamp: Some(stamp), is_fresh, ..sighting }
    }

    fn of_missing(path: &str) -> Self {
        let folder = Path::new(path).ancestors().skip(1).find_map(|folder| folder.metadata().ok());
        Self { changed: folder.as_ref().map_or(0, changed_at), ..Self::default() }
    }

    pub fn size(&self) -> u64 {
        self.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64)
    }

    pub fn without_bytes(&self) -> Self {
        Self { bytes: None, ..self.clone() }
    }

    pub fn of_version(version: Option<Version>) -> Self {
        Self { version, ..Self::default() }
    }
}

fn changed_at(facts: &Metadata) -> Millis {
    facts.ctime() * SECOND + facts.ctime_nsec() / 1_000_000
}

fn read(path: &str, kind: FileKind) -> io::Result<Vec<u8>> {
    if kind == FileKind::Link {
        return Ok(fs::read_link(path)?.into_os_string().into_vec());
    }
    // It may have become a link or a pipe since it was looked at.
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
    let file = fs::OpenOptions::new().read(true).custom_flags(flags).open(path)?;
    let mut bytes = Vec::new();
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(bytes) }
}

/// By git's test.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// The path with no link in it, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let resolved = |existing: &Path| {
        let mut real = existing.canonicalize().ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}
