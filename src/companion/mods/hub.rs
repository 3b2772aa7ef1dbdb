//! Steering: messages, stops and interrupts, from the control socket and from `/hub` inside Claude Code.

use std::collections::HashMap;

use super::words::split_word;
use super::{Event, Mod, Out, World};

use crate::api::reply::{Reply, Status};
use crate::api::socket::protocol::{Action, Write};
use crate::companion::bridge::hold::Hold;
use crate::companion::bridge::protocol::{
    AgentId, AgentInfo, AgentStatus, CallResult, Command, CommandAnswer, EndReason, HostCall, HostEvent, Part,
    Surfaces, Ticket,
};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::excerpt;

const HOST_PATIENCE: Millis = 5 * SECOND;
const PANE_ROWS: usize = 12;
const USAGE: &str = "Use /hub, /hub list or /hub send <agent id> <text>.";

#[derive(Default)]
pub struct Hub {
    /// Claude Code's own list drops agents that have ended, but a message can still wake them.
    agents: Vec<AgentInfo>,
    writes: HashMap<Ticket, Pending>,
    /// Commands that wait for the list of agents.
    commands: HashMap<Ticket, (Words, Hold<CommandAnswer>)>,
    chosen: Option<AgentId>,
    last_outcome: String,
    /// The latest turn was interrupted from here.
    has_interrupted: bool,
}

struct Pending {
    write: Write,

    /// The `/hub send` that waits for it.
    command: Option<Hold<CommandAnswer>>,
}

/// What follows `/hub`.
enum Words {
    Open,
    List,
    Send { recipient: String, text: String },
    Unknown,
}

impl Words {
    fn parse(args: &str) -> Self {
        let (verb, rest) = split_word(args);
        let (recipient, text) = split_word(rest);
        match verb {
            "" => Self::Open,
            "list" => Self::List,
            "send" if !text.is_empty() => Self::Send { recipient: recipient.to_owned(), text: text.to_owned() },
            _ => Self::Unknown,
        }
    }
}

/// A control of the pane.
enum Control {
    Choose(AgentId),
    Message,
}

impl Control {
    fn key(&self) -> String {
        match self {
            Self::Choose(agent_id) => format!("hub:{agent_id}"),
            Self::Message => "hub:send".to_owned(),
        }
    }

    fn from_key(key: &str) -> Option<Self> {
        match key.strip_prefix("hub:")? {
            "send" => Some(Self::Message),
            agent_id => Some(Self::Choose(agent_id.into())),
        }
    }
}

impl Mod for Hub {
    fn commands(&self) -> Vec<Command> {
        vec![Command { name: "hub", description: "See subagents and message one", hint: "[list | send <id> <text>]" }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        if let Some((args, ask)) = event.command("hub") {
            let ticket = out.call(None, HostCall::ListAgents);
            self.commands.insert(ticket, (Words::parse(args), ask.hold(HOST_PATIENCE)));
        }
        match event {
            Event::Write(write) => self.steer(write, None, world, out),
            Event::Done(ticket, result) => self.done(*ticket, result, world, out),
            Event::Host(HostEvent::AgentStarted { agent_id, description, .. }) => {
                self.learn(&AgentInfo {
                    id: agent_id.clone(),
                    description: description.clone(),
                    status: AgentStatus::Running,
                });
            }
            Event::Host(HostEvent::TurnEnded { agent_id: Some(id), reason, .. }) => {
                let status = match reason {
                    EndReason::Answer => AgentStatus::Completed,
                    EndReason::Aborted => AgentStatus::Stopped,
                    EndReason::Other(_) => AgentStatus::Failed,
                };
                self.set_status(id, status);
            }
            Event::Host(HostEvent::TurnStarted { .. }) => self.has_interrupted = false,
            // Unlike Esc, an interrupt by a plugin leaves a command running, and its end would start a turn.
            Event::Host(HostEvent::ToolDone { left_running: Some(task), .. }) if self.has_interrupted => {
                out.call(None, HostCall::StopAgent { agent_id: task.clone() });
            }
            Event::Host(HostEvent::Control { key, value }) => match (Control::from_key(key), value) {
                (Some(Control::Message), Some(text)) => {
                    if let Some(agent) = self.recipient() {
                        self.send(agent.id.clone(), text, None, world, out);
                    }
                }
                (Some(Control::Choose(agent_id)), None) => self.chosen = Some(agent_id),
                _ => {}
            },
            _ => {}
        }
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        let Some(recipient) = self.recipient() else {
            return surfaces.pane.push(vec![Part::dim("No subagents yet.")]);
        };
        let mut shown: Vec<&AgentInfo> = self.agents.iter().collect();
        while shown.len() > PANE_ROWS
            && let Some(ended) = shown.iter().position(|agent| agent.status != AgentStatus::Running)
        {
            shown.remove(ended);
        }
        for agent in shown {
            let button =
                Part::Button { key: Control::Choose(agent.id.clone()).key(), label: agent.description.clone() };
            surfaces.pane.push(vec![
                Part::plain(if agent.id == recipient.id { "▸" } else { " " }),
                button,
                Part::dim(agent.status.to_string()),
            ]);
        }
        let placeholder = format!("Message to {}", recipient.description);
        surfaces.pane.push(vec![Part::Field { key: Control::Message.key(), placeholder }]);
        surfaces.pane.push(vec![Part::dim(&self.last_outcome)]);
    }
}

impl Hub {
    fn recipient(&self) -> Option<&AgentInfo> {
        let chosen = self.agents.iter().find(|agent| Some(&agent.id) == self.chosen.as_ref());
        chosen.or(self.agents.last())
    }

    fn learn(&mut self, agent: &AgentInfo) {
        match self.agents.iter_mut().find(|known| known.id == agent.id) {
            Some(known) => known.status.clone_from(&agent.status),
            None => self.agents.push(AgentInfo { description: excerpt(&agent.description, 60), ..agent.clone() }),
        }
    }

    fn set_status(&mut self, agent_id: &str, status: AgentStatus) {
        if let Some(agent) = self.agents.iter_mut().find(|agent| *agent.id == *agent_id) {
            agent.status = status;
        }
    }

    fn send(
        &mut self,
        agent_id: AgentId,
        text: &str,
        command: Option<Hold<CommandAnswer>>,
        world: &World,
        out: &mut Out,
    ) {
        let action = Action::Send { agent_id: Some(agent_id.to_string()), text: text.to_owned(), now: false };
        self.steer(&Write { id: format!("hub-{}", out.ticket()), session_id: None, action }, command, world, out);
    }

    fn steer(&mut self, write: &Write, command: Option<Hold<CommandAnswer>>, world: &World, out: &mut Out) {
        let key = Some(write.id.as_str());

        let ticket = match &write.action {
            Action::Send { agent_id: Some(_), text, .. } if text.trim().is_empty() => Err("the message is empty"),
            Action::Send { agent_id: Some(agent_id), text, .. } => {
                Ok(out.call(key, HostCall::Message { agent_id: agent_id.as_str().into(), text: text.clone() }))
            }

            Action::Stop { agent_id } => Ok(out.call(key, HostCall::StopAgent { agent_id: agent_id.as_str().into() })),
            Action::Interrupt { prompt_id } => match world.running_turn() {
                Some(turn) if prompt_id.is_none() || *prompt_id == turn.prompt_id => {
                    self.has_interrupted = true;
                    Ok(out.call(key, HostCall::Abort { turn_id: turn.id.clone() }))
                }
                Some(_) => Err("that turn has ended, and another is running"),
                None => Err("no turn is running"),
            },
            _ => return,
        };
        match ticket {
            Ok(ticket) => {
                self.writes.insert(ticket, Pending { write: write.clone(), command });
            }
            Err(cause) => out.reply(world, write, Reply::failed(cause)),
        }
    }

    fn done(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        if let Some((words, hold)) = self.commands.remove(&ticket) {
            if let CallResult::Agents { agents } = result {
                for agent in agents {
                    self.learn(agent);
                }
            }
            self.command(words, hold, world, out);
        }
        let Some(mut pending) = self.writes.remove(&ticket) else { return };

        let reply = match result {
            // That is the model's tool, which the person cannot call.
            CallResult::Failed { cause, .. } => {
                Reply::failed(excerpt(&cause.replace("Use ListAgents", "Use `report` or /hub list"), 300))
            }
            _ => Reply::ACCEPTED,
        };
        if let Action::Send { agent_id: Some(agent_id), .. } = &pending.write.action {
            self.last_outcome =
                reply.note.as_ref().map_or_else(|| "Sent.".to_owned(), |cause| format!("Not sent: {cause}"));
            if reply.status == Status::Accepted {
                self.set_status(agent_id, AgentStatus::Running);
            }
        }
        if let Some(command) = pending.command.take() {
            command.say(&self.last_outcome);
        }
        out.reply(world, &pending.write, reply);
    }

    fn command(&mut self, words: Words, hold: Hold<CommandAnswer>, world: &World, out: &mut Out) {
        match words {
            Words::Open if world.interactive => {
                self.last_outcome.clear();
                hold.answer(|answer| answer.open_pane = true);
            }
            Words::Open | Words::List => hold.say(&self.listing()),
            Words::Send { recipient, text } => match self.agent_named(&recipient) {
                Some(agent_id) => self.send(agent_id, &text, Some(hold), world, out),
                None => hold.say(&format!("`{recipient}` begins the ids of several agents; see /hub list.")),
            },
            Words::Unknown => hold.say(USAGE),
        }
    }

    fn listing(&self) -> String {
        if self.agents.is_empty() {
            return "No subagents yet.".to_owned();
        }
        let row = |agent: &AgentInfo| format!("{}  {:<9}  {}", agent.id, agent.status, agent.description);
        self.agents.iter().map(row).collect::<Vec<_>>().join("\n")
    }

    /// `None` if the word begins the ids of several.
    fn agent_named(&self, word: &str) -> Option<AgentId> {
        let fitting: Vec<&AgentInfo> = self.agents.iter().filter(|agent| agent.id.starts_with(word)).collect();
        match fitting[..] {
            [agent] => Some(agent.id.clone()),
            // Claude Code also knows agents by name.
            [] => Some(word.into()),
            _ => None,
        }
    }
}
