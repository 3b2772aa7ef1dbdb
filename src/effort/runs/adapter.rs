//! What a run needs of a provider, and how a provider answers.

use crate::sys::level::Level;
use crate::sys::usage::Usage;

/// Why a provider cannot go on.
#[derive(Debug, thiserror::Error)]
#[error("{reason}{}", .detail.as_ref().map(|detail| format!(": {detail}")).unwrap_or_default())]
pub struct Blocked {
    /// In our own words, so it may be stored.
    pub(super) reason: String,
    pub(super) detail: Option<String>,
}

impl Blocked {
    pub(super) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), detail: None }
    }

    pub(super) fn with(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()).filter(|detail| !detail.is_empty()), ..self }
    }
}

/// What one attempt asks of a provider.
pub(super) struct Turn<'a> {
    pub(super) prompt: &'a str,
    pub(super) effort: Level,
    pub(super) model: Option<&'a str>,
    pub(super) conversation_id: Option<&'a str>,
}

/// What a provider tells on the way. It counts even if the attempt is cut short.
pub(super) enum Progress {
    Conversation(String),
    Model(String),
    /// More tokens.
    Used(Usage),
}

pub(super) trait Adapter {
    /// Returns the reply. The effort is sent as it is, or not at all.
    async fn attempt(&mut self, turn: Turn<'_>, progress: &mut impl FnMut(Progress)) -> Result<String, Blocked>;
    async fn finish(self);
}
