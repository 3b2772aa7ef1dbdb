//! What other programs rely on. A field may be added here, never changed or removed.

pub mod log;
pub mod question;
pub mod queue;
pub mod quota;
pub mod reply;
pub mod socket;
pub mod store;
