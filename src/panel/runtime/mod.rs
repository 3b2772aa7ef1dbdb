//! All of the panel's I/O: the terminal, the threads that follow files, and the jobs of panes.

mod background;
mod event_loop;
mod first_frame;
mod fleet_feed;
mod jobs;
mod known_checks;
mod link;
mod log_feed;
mod programs;
mod rerun;
mod review_feed;
mod reviewing;
mod stored;
mod terminal;
mod transcript_feed;
mod undoing;

pub use self::event_loop::{Options, run};
