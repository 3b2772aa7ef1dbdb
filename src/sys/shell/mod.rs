//! Reads a shell command line with the tree-sitter Bash grammar. Nothing is run.
//!
//! `parse` gives the commands as they are nested, and `simple_commands` gives those that name a program, in order.
//! A line with a syntax error gives the commands that the grammar could still make out.

#![cfg_attr(not(test), allow(dead_code, unused_imports, reason = "rules need only a part of it"))]

mod command;
mod outline;
mod reader;
#[cfg(test)]
mod tests;
mod words;

pub use self::command::{Assignment, Command, Join, Kind, Redirection, Stream, simple_commands};
pub use self::reader::{TooInvolved, parse};
pub use self::words::unescape;
