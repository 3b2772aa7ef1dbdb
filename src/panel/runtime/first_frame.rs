//! Lets the feeds put off what the first frame does not show, so that it has the cores to itself.

use std::sync::{Arc, OnceLock};

#[derive(Clone, Default)]
pub struct FirstFrame(Arc<OnceLock<()>>);

impl FirstFrame {
    pub fn is_drawn(&self) -> bool {
        self.0.get().is_some()
    }

    pub fn mark_drawn(&self) {
        self.0.get_or_init(|| ());
    }

    /// Blocks the thread until it is drawn.
    pub fn wait(&self) {
        self.0.wait();
    }
}
