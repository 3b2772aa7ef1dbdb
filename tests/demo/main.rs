//! Makes the demo's recording and the README's pictures. `scripts/make-demo` runs the two in order.
#![allow(clippy::unwrap_used, reason = "helpers of tests may fail as tests do")]

#[allow(dead_code, reason = "most of it serves the stories")]
#[path = "../support/mod.rs"]
mod support;

mod pictures;
mod recorder;
mod session;
