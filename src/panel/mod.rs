//! The terminal panel.

pub mod app;
pub mod runtime;
pub mod theme;
pub mod ui;
