//! What passes between the mods and the thread that keeps the checkpoints.

use super::costs::Loop;
use crate::api::socket::undo::Reversal;
use crate::companion::bridge::protocol::{AgentId, Ticket};
use crate::sys::clock::Millis;
use crate::worktree::{Call, Command, Ending};

#[derive(Debug, PartialEq)]
pub enum Order {
    /// From now on, this session, with a cap in bytes. `Report::Untold` follows.
    Follow {
        session_id: String,
        cap: u64,
    },
    /// The file is read before the hook goes on.
    BeginEdit {
        call: Call,
        path: String,
    },
    EndEdit {
        call: Call,
        path: String,
        took_place: bool,
        overwrites: bool,
        /// The file's text as the tool found it.
        original: Option<String>,
        /// Other edits of that file that have begun.
        waiting: Vec<String>,
    },
    /// `Report::Scanned` follows.
    BeginCommand {
        ticket: Ticket,
        command: Command,
        in_time_until: Millis,
    },
    EndCommand {
        call_id: String,
        ending: Ending,
        time: Millis,
    },
    /// It ran with nobody looking.
    Unseen(Call),
    CatchUp,
    /// `Report::Lines` follows.
    ReadLines {
        ticket: Ticket,
        call_id: String,
    },
    /// `Report::Undone` follows, after `Report::Untold`.
    Reverse {
        ticket: Ticket,
        reversal: Reversal,
        at_work: Vec<Loop>,
    },
    Told(Vec<i64>),
}

#[derive(Debug)]
pub enum Report {
    Scanned(Ticket),
    /// Each file that a command changed, with the lines that it added. `None` where it has no checkpoint.
    Lines(Ticket, Option<Vec<(String, String)>>),
    Undone(Ticket, Result<Undone, String>),
    /// The undos that the model has not heard of.
    Untold(Vec<Untold>),
    Wiped {
        call: Call,
        paths: Vec<String>,
    },
    Trouble(String),
}

#[derive(Debug)]
pub struct Undone {
    pub summary: String,
    /// Whose work it was.
    pub agents: Vec<AgentId>,
}

#[derive(Clone, Debug)]
pub struct Untold {
    pub id: i64,
    pub is_redo: bool,
    pub words: String,
    pub paths: Vec<String>,
}
