//! What is on disk. It knows nothing of transcripts or panes.
//!
//! The `Tracker` is told when calls begin and end. It reads the file that an edit tool names, has a `Tree` scanned
//! around any other call, and appends a `Checkpoint` to the session's `Store`. `git` asks a repository,
//! and runs nothing that a repository names. `restore` is the only code that writes to the person's files, and `commit`,
//! which runs the person's own git on their word, the only code that changes a repository.

mod authors;
pub mod branch;
mod checkpoint;
mod claims;
pub mod commit;
pub mod git;
mod neighbours;
mod reflog;
pub mod restore;
pub mod snapshot;
pub mod space;
mod store;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod tracker;
mod tree;
mod version;
mod wipe;

pub use self::checkpoint::{Call, Cause, Checkpoint, FileChange};
pub use self::claims::Claims;
pub use self::store::Store;
pub use self::tracker::{Command, Ending, Tracker};
pub use self::version::{ContentId, FileKind, Sighting, Version, is_binary, real_path};
pub use self::wipe::Manner;
