//! What passes between the mods and the threads that run the project's check and follow the forge's.

use crate::api::log::{ChangedSince, VerifyEntry};
use crate::api::socket::verify::{Ci, ProjectCheck};
use crate::companion::bridge::protocol::Ticket;
use crate::sys::clock::Millis;

#[derive(Debug, PartialEq)]
pub enum Order {
    /// `Report::Recalled` and `Report::Project` follow.
    Follow {
        session_id: String,
        folder: String,
        keeps_checkpoints: bool,
    },
    Remember(ProjectCheck),
    /// Looks at the files before a run. With a time, there is no run unless they have changed since that, or since the last.
    Begin {
        ticket: Ticket,
        if_changed_since: Option<Millis>,
    },
    /// `Report::Output` follows, and then `Report::Exited`.
    Spawn {
        ticket: Ticket,
        argv: Vec<String>,
    },
    Kill,
    /// `Report::Ended` follows. Tests that were weakened from `attempts_since` on keep it from passing.
    End {
        ticket: Ticket,
        run: Box<VerifyEntry>,
        output: String,
        attempts_since: Option<Millis>,
    },
    /// An agent may have run a check in these lines, which a later change to the files makes stale.
    WatchAfter(Vec<String>),
    /// The files may have changed where no watch reaches.
    Look,
}

#[derive(Debug)]
pub enum Report {
    Project(Option<ProjectCheck>),
    Recalled(VerifyEntry),
    Begun {
        ticket: Ticket,
        is_needed: bool,
    },
    Output(Ticket, String),
    /// With its status, unless a signal ended it. The error says why it did not start.
    Exited(Ticket, Result<Option<i32>, String>),
    Ended(Ticket, Aftermath),
    /// The files are no longer those of the last run.
    Stale,
    /// How the checks of the commit that was pushed last stand.
    Ci(Result<Ci, String>),
}

#[derive(Debug, Default)]
pub struct Aftermath {
    /// The files were changed while it ran.
    pub is_stale: bool,
    pub failed_tests: Vec<String>,
    pub weakened: Vec<String>,
    /// The latest first.
    pub changed: Vec<ChangedSince>,
}
