//! What the bridge and the companion say to each other. It is private: both come from one binary.
//!
//! The bridge posts `Batch`es to the control socket, and the companion prints `Push`es on its stdout.
//! `assets/plugin/hooks/protocol.ts` is generated from these types.

mod answers;
mod calls;
mod events;
mod ids;
mod surfaces;
mod words;

use serde::{Deserialize, Serialize};

pub use self::answers::*;
pub use self::calls::*;
pub use self::events::*;
pub use self::ids::{AgentId, CallId, CellId, Ticket, TurnId};
pub use self::surfaces::*;
pub use self::words::*;
use crate::sys::clock::Millis;

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Batch {
    pub events: Vec<Numbered>,
    /// Present when a hook waits for an answer to the last event: the time at which it gives up.
    pub asked_until: Option<Millis>,
}

/// A batch whose reply was missed is sent again, and the number tells what was heard already.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Numbered {
    pub number: u64,
    pub session_id: String,
    pub event: HostEvent,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Response {
    Answer {
        answer: Answer,
    },
    /// The answer is to be fetched by its ticket, for at most this long.
    Pending {
        ticket: Ticket,
        within_ms: Millis,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Push {
    Ready {
        socket: String,
        token: String,
        pid: u32,
        commands: Vec<Command>,
    },
    /// The bridge outlives companions, so it is the one to run a call with a `key` only once.
    Call {
        ticket: Ticket,
        key: Option<String>,
        call: HostCall,
    },
    /// A line for the person, which the model does not see.
    Notice {
        text: String,
    },
    Draw {
        surfaces: Surfaces,
    },
    /// To be handed to the next companion, if this one dies.
    Remember {
        memory: String,
    },
}
