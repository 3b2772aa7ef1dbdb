//! Choosing an effort without a model, and using that choice outside a Claude Code session.

pub mod auto;
pub mod mcp;
pub mod policy;
pub mod runs;
