//! What all panes share, what comes in, and what can be asked for.

pub mod awaited;
pub mod bookmark;
pub mod broadcast;
pub mod comments;
pub mod composer;
pub mod effect;
pub mod fleet;
pub mod history;
pub mod job;
pub mod letters;
pub mod outbox;
pub mod request;
pub mod rule_form;
pub mod settings;
pub mod shared;
