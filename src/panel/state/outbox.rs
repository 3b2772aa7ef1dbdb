//! Messages sent from this panel, and how far each has got.

use super::composer::Recipient;
use crate::api::queue::Queued;
use crate::session::{Receipt, Session};
use crate::sys::clock::{MINUTE, Millis, SECOND};

const KEPT: usize = 100;

#[derive(Debug)]
pub struct Message {
    pub write_id: String,
    pub recipient: Recipient,
    pub text: String,
    pub sent: Millis,
    /// It is to enter the running turn.
    pub now: bool,
    pub stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    Sending,
    /// With what was done in place of what was asked, or what it waits for.
    Accepted(Option<String>),
    Read(Millis),
    Failed {
        cause: String,
        /// It may still arrive.
        uncertain: bool,
    },
}

#[derive(Debug, Default)]
pub struct Outbox {
    pub messages: Vec<Message>,
    /// Receipts that stand for a message already, or were there before it.
    used: Vec<Receipt>,
}

impl Outbox {
    /// Returns the write id to use: the earlier one if this repeats a message that may still arrive.
    pub fn add(&mut self, mut message: Message, session: Option<&Session>) -> String {
        let is_replaced =
            |old: &mut Message| old.recipient == message.recipient && matches!(old.stage, Stage::Failed { .. });
        let replaced: Vec<Message> = self.messages.extract_if(.., is_replaced).collect();
        let is_retried =
            |old: &Message| old.text == message.text && matches!(old.stage, Stage::Failed { uncertain: true, .. });
        match replaced.into_iter().find(is_retried) {
            Some(old) => {
                message.write_id = old.write_id;
                message.sent = old.sent;
            }
            None => self.used = session.map(|session| session.receipts.clone()).unwrap_or_default(),
        }
        self.messages.drain(..self.messages.len().saturating_sub(KEPT));
        self.messages.push_mut(message).write_id.clone()
    }

    pub fn find(&mut self, write_id: &str) -> Option<&mut Message> {
        self.messages.iter_mut().find(|message| message.write_id == write_id)
    }

    /// The write ids of what was sent to an agent before `time`, and still waits.
    pub fn unread_by(&self, agent_id: Option<&str>, time: Millis) -> Vec<String> {
        let to_agent = self.messages.iter().filter(|message| message.recipient.agent_id.as_deref() == agent_id);
        let unread = to_agent.filter(|message| message.sent < time && matches!(message.stage, Stage::Accepted(_)));
        unread.map(|message| message.write_id.clone()).collect()
    }

    /// A queued message may be edited, and its receipt is known by its text.
    pub fn follow_edits(&mut self, queue: &[Queued]) {
        for queued in queue {
            if let Some(message) = self.find(&queued.id)
                && *message.text != *queued.text
            {
                message.text = queued.text.to_string();
            }
        }
    }

    /// When the newest message, having been read, leaves the screen.
    pub fn receipt_ends(&self) -> Option<Millis> {
        match self.messages.last()?.stage {
            Stage::Read(time) => Some(time + MINUTE),
            _ => None,
        }
    }

    /// A message is read once it stands in its recipient's transcript. Each receipt serves one message.
    pub fn take_receipts(&mut self, session: &Session) {
        let awaits = |stage: &Stage| !matches!(stage, Stage::Read(_) | Stage::Failed { uncertain: false, .. });
        for message in self.messages.iter_mut().filter(|it| awaits(&it.stage) && it.recipient.session_id == session.id)
        {
            let receipt = session.receipts.iter().find(|receipt| {
                receipt.agent_id.as_deref() == message.recipient.agent_id.as_deref()
                    && receipt.time >= message.sent - SECOND
                    && receipt.holds(&message.text)
                    && !self.used.iter().any(|used| used.is(receipt))
            });
            if let Some(receipt) = receipt {
                message.stage = Stage::Read(receipt.time);
                self.used.push(receipt.clone());
            }
        }
    }
}
