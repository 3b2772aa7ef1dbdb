//! One text for all running agents. Each gets a message of its own, so each has its own receipt.

use super::composer::{Intent, Recipient};
use super::effect::Effect;
use super::outbox::{Message, Outbox, Stage};
use super::request::{Attempt, Request};
use super::shared::Shared;
use crate::api::socket::protocol::{Action, Write};
use crate::api::socket::steering::RunningAgent;

/// The companion's list, because the transcript lags, and a message to an agent that has ended would wake it.
pub fn audience(shared: &Shared) -> Result<&[RunningAgent], String> {
    shared.may_write()?;
    let agents = &shared.live().ok_or("not connected yet")?.running_agents;
    if agents.is_empty() { Err("no agent is running".to_owned()) } else { Ok(agents) }
}

pub fn open(shared: &Shared) -> Attempt {
    audience(shared)?;
    Ok(Request::intent(Intent::AllAgents))
}

pub fn send(text: &str, outbox: &mut Outbox, shared: &Shared) -> Attempt {
    let socket = shared.history.socket().ok_or("not connected yet")?;
    let mut effects = Vec::new();
    for agent in audience(shared)? {
        let recipient = Recipient { agent_id: Some(agent.id.clone()), ..shared.main_conversation() };
        let action = Action::Send { agent_id: recipient.agent_id.clone(), text: text.to_owned(), now: false };
        let mut write = Write::new(&recipient.session_id, action);
        let message = Message {
            write_id: write.id,
            recipient,
            text: text.to_owned(),
            sent: shared.now,
            now: false,
            stage: Stage::Sending,
        };
        write.id = outbox.add(message, shared.session());
        effects.push(Effect::Write(socket.into(), write));
    }
    Ok(Request::Effects(effects))
}

/// The newest messages, if they went out together.
pub fn newest(outbox: &Outbox) -> &[Message] {
    let Some(last) = outbox.messages.last() else { return &[] };
    let is_alike = |message: &&Message| message.sent == last.sent && message.text == last.text;
    let count = outbox.messages.iter().rev().take_while(is_alike).count();
    if count > 1 { &outbox.messages[outbox.messages.len() - count..] } else { &[] }
}
