//! The mods' messages to each other.

use crate::api::log::Solved;
use crate::api::question::{Decided, Query};
use crate::api::socket::protocol::Write;
use crate::companion::bridge::protocol::Ticket;
use crate::sys::clock::Millis;
use crate::sys::level::Level;

/// What one mod tells the others.
#[derive(Debug)]
pub enum Signal {
    Ask {
        ticket: Ticket,
        query: Query,
        within: Millis,
    },
    Decided(Ticket, Result<Decided, String>),
    /// The turn that ended will not be resumed.
    Settled,
    /// The person took a next step. `raise` asks for one level more than the judged turn had.
    NextStep {
        raise: bool,
    },
    /// The queue is to send a next step, and to reply to the write that took it.
    SendStep {
        write: Write,
        text: String,
    },
    /// Whether the queue has a prompt that will go without another word from the person.
    QueueMoves(bool),
    LosesCache(String),
    /// Why the mods are to leave the rest of a subscription's window to the person, if they are.
    NearLimit(Option<String>),
    /// The effort of the main conversation's new turn.
    Chosen(Level),
    /// The next attempt at a failing check is to have this effort.
    Attempt(Level),
    /// The project's check has begun.
    Verifying,
    /// With its result in words, if it has one. `goes_on` says that another attempt follows.
    Verified {
        result: Option<String>,
        has_failed: bool,
        goes_on: bool,
    },
    /// The last turn has a verdict.
    Judged(Solved),
}
