//! What stands around and over the panes.

pub mod answers;
pub mod completion;
pub mod footer;
mod gauges;
pub mod header;
pub mod help;
pub mod new_agent;
pub mod outcome;
pub mod palette;
pub mod permission;
pub mod progress;
pub mod question;
pub mod send_box;
pub mod verdict;
pub mod work;
