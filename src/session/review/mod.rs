//! The person's review of a session's changes.
//!
//! A `Mark` says that they have read a file as it then was. A `Surveyor` holds the marks against the disk and against
//! git, and gives a `Review`. `since` is the diff from a mark to the file now, and `commit` works out what committing
//! the reviewed files would do.

pub mod commit;
mod marks;
pub mod since;
mod survey;
#[cfg(test)]
mod tests;

pub use self::marks::Mark;
pub use self::survey::{FileState, Review, Surveyor};
