//! Which files a session changed, by how much, and who did it.
//!
//! There are two sources. The transcript gives a `Patch` for each edit, and `net_change` pieces those together as far as
//! they fit. Checkpoints give a file's whole `History`, from which `lineage` knows every line's author, and `share`
//! what a scope did. `Changes` has a row for each file in each scope. It holds no text: `reading::diff` fetches that.

pub(super) mod align;
mod gaps;
pub(super) mod lineage;
pub(super) mod net_change;
pub(super) mod patch;
pub(super) mod pieces;
pub mod quote;
pub mod read_only;
mod rows;
pub(super) mod share;
pub(super) mod shell_writes;
mod step;

pub use self::gaps::Gap;
pub use self::rows::*;
pub use self::step::Step;
