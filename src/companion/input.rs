//! Everything that wakes the companion's event loop.

use tokio::sync::{mpsc, oneshot};

use super::bridge::protocol::{Answer, Batch, CallResult, HostEvent, Response, Ticket};
use super::framework::kernel_wire::Report;
use crate::api::question::{Decided, Unanswered};
use crate::api::queue::Queued;
use crate::api::quota::Windows;
use crate::api::reply::Reply;
use crate::api::socket::protocol::Write;
use crate::api::store::Choices;
use crate::rules::{Check, Outcome};
use crate::session::event::LastTurn;
use crate::session::evidence::Finding;
use crate::session::fleet::Card;
use crate::sys::level::Effort;
use crate::sys::watch::Hint;

#[derive(strum::IntoStaticStr)]
pub enum Input {
    Batch(Batch, oneshot::Sender<Response>),
    /// The bridge comes for an answer that was pending.
    Collect(Ticket, oneshot::Sender<Answer>),
    Write(Write, oneshot::Sender<Reply>),
    Refused(Write, &'static str),
    /// A question from another program.
    Ask(HostEvent, oneshot::Sender<Answer>),
    Timer(Ticket),
    Fetched(Ticket, Result<Decided, Unanswered>),
    Sent(Ticket, Effort),
    Found(Ticket, Vec<Finding>),
    PromptFound {
        stand_in: String,
        prompt_id: Option<String>,
    },
    Done(Ticket, CallResult),
    /// What a session had cost before this companion.
    Spent(String, Result<f64, String>),
    /// How a session's last turn before this companion ended.
    LastTurn(String, Option<LastTurn>),
    QueueFound(String, Vec<Queued>),
    /// A session's choices, as another companion has changed them.
    Chosen(String, Choices),
    Windows(Windows),
    Needs(Box<Card>),
    Costs {
        session_id: String,
        ticket: Ticket,
        costs: super::framework::Costs,
    },
    Checked(Ticket, Check, Outcome),
    Kernel(Ticket, Report),
    Tracked(super::framework::tracking_wire::Report),
    Verified(super::framework::verify_wire::Report),
    Changed(Hint),
    LogFailed(String),
    Warning(String),
}

pub type Inputs = mpsc::UnboundedSender<Input>;
