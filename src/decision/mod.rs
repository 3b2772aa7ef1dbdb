//! The backends of the decision model: `system_one` asks that API, and `as_text` a plain model.

pub mod as_text;
mod endpoint;
mod proxy;
mod roots;
pub mod system_one;
#[cfg(test)]
mod tests;

pub use self::endpoint::{Backend, Endpoint};
