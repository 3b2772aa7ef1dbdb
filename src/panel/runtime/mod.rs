//! All of the panel's I/O: the terminal, the threads that follow files, and the jobs of panes.

mod event_loop;
mod first_frame;
mod fleet_feed;
mod jobs;
mod link;
mod log_feed;
mod programs;
mod rerun;
mod stored;
mod terminal;
mod transcript_feed;
mod undoing;

pub use self::event_loop::{Options, run};
