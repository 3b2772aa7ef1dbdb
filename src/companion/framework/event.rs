//! Everything that a mod can hear.

use super::costs::Costs;
use super::kernel_wire::Report;
use super::{Memory, Signal};
use crate::api::question::{Decided, Unanswered};
use crate::api::queue::Queued;
use crate::api::socket::protocol::Action;
use crate::api::store::Choices;
use crate::companion::bridge::hold::Ask;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{CallResult, CommandAnswer, HostEvent, Ticket};
use crate::effort::policy::Rating;
use crate::rules::{Check, Outcome, RuleSet};
use crate::session::event::LastTurn;
use crate::session::evidence::Finding;
use crate::sys::level::Effort;

#[derive(Debug)]
pub enum Event<'a> {
    /// The companion has started on a session, or Claude Code has gone on to another.
    SessionStarted,
    SessionEnded,
    Host(&'a HostEvent),
    /// Follows `Host` if a hook still waits for the answer to that event.
    Asked(&'a Hook<'a>),
    Done(Ticket, &'a CallResult),
    /// The mod that owns this action has been given it.
    Written(&'a Action),
    Signal(&'a Signal),
    Timer(Ticket),
    Tracked(&'a super::tracking_wire::Report),
    Verified(&'a super::verify_wire::Report),
    Kernel(Ticket, &'a Report),
    /// The rule files have been read.
    Rules(&'a std::sync::Arc<RuleSet>),
    Checked(Ticket, &'a Check, &'a Outcome),
    Fetched(Ticket, &'a Result<Decided, Unanswered>),
    /// The effort that the transcript shows for a turn.
    Sent(Ticket, &'a Effort),
    /// What the calls of a piece of work show.
    Found(Ticket, &'a [Finding]),
    /// How the last turn of a resumed session ended.
    Recalled(&'a LastTurn),
    /// A prompt's rating by the local rules.
    Rated(Ticket, &'a Rating),
    /// What the session left in its queue when it last ended.
    QueueFound(&'a [Queued]),
    /// What the session's transcripts add up to.
    Costs(Ticket, &'a Costs),
    /// What the person chose for this session before a resume, or in another Claude Code that has it open.
    Chosen(&'a Choices),
    /// The subscription's windows, as the store has them.
    Windows(&'a crate::api::quota::Windows),
    /// The session as the list of sessions shows it, with what it needs the person for.
    Needs(&'a crate::session::fleet::Card),
    /// The config file has been read anew.
    Configured,
    /// Claude Code works in another folder now.
    Moved,
    /// This companion replaces one that died.
    Restored(&'a Memory),
}

impl<'a> Event<'a> {
    /// The arguments and the waiting hook, if this is the slash command `wanted`.
    pub fn command(&self, wanted: &str) -> Option<(&'a str, &'a Ask<CommandAnswer>)> {
        match *self {
            Self::Asked(Hook::Command(command, ask)) if command.name == wanted => Some((command.args.trim(), ask)),
            _ => None,
        }
    }
}
