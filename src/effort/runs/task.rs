//! What a managed run is asked to do.

use std::path::PathBuf;
use std::time::Duration;

use crate::sys::config::Models;
use crate::sys::level::Level;
use crate::sys::prices::Prices;
use crate::sys::provider::Provider;

pub struct Task {
    pub prompt: String,
    pub provider: Provider,
    pub cwd: PathBuf,
    pub allow_write: bool,
    /// A program and its arguments; empty for none.
    pub check: Vec<String>,
    pub max_attempts: u32,
    pub timeout: Duration,
    pub effort: Level,
    pub reason: String,
    pub max_effort: Level,
    /// It wins over `models`.
    pub model: Option<String>,
    pub models: Models,
    pub prices: Prices,
    /// Our own cache folder.
    pub cache: PathBuf,
}

impl Task {
    pub fn model_at(&self, effort: Level) -> Option<&str> {
        self.model.as_deref().or(self.models.of(self.provider, effort))
    }
}
