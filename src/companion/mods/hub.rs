//! Steering: messages, stops and interrupts, from the control socket and from `/hub` inside Claude Code.

use std::collections::HashMap;

use super::{Event, Mod, Out, World, split_word};
use crate::api::log::Source;
use crate::api::reply::{Reply, Status};
use crate::api::socket::protocol::{Action, Write};
use crate::companion::bridge::protocol::{AgentInfo, CallResult, Command, HostCall, HostEvent, Part, Surfaces, Ticket};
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
    /// Commands that wait for the list of agents: their hook and their arguments.
    commands: HashMap<Ticket, (Ticket, String)>,
    chosen: Option<String>,
    last_outcome: String,
    /// The latest turn was interrupted from here.
    has_interrupted: bool,
}

struct Pending {
    write: Write,
    /// What is done in place of what was asked.
    fallback: Option<&'static str>,
    /// The `/hub send` that waits for it.
    ask: Option<Ticket>,
}

impl Mod for Hub {
    fn commands(&self) -> Vec<Command> {
        vec![Command { name: "hub", description: "See subagents and message one", hint: "[list | send <id> <text>]" }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        if let Some((args, ask)) = event.command("hub") {
            out.hold(ask, HOST_PATIENCE);
            self.commands.insert(out.call(None, HostCall::ListAgents), (ask, args.to_owned()));
        }
        match event {
            Event::Write(write) => self.steer(write, None, world, out),
            Event::Done(ticket, result) => self.done(*ticket, result, world, out),
            Event::Host(HostEvent::AgentStarted { agent_id, description, .. }, _) => {
                self.learn(&AgentInfo {
                    id: agent_id.clone(),
                    description: description.clone(),
                    status: "running".into(),
                });
            }
            Event::Host(HostEvent::TurnEnded { agent_id: Some(id), reason, .. }, _) => match reason.as_str() {
                "answer" => self.set_status(id, "completed"),
                "aborted" => self.set_status(id, "stopped"),
                _ => self.set_status(id, "failed"),
            },
            Event::Host(HostEvent::TurnStarted { .. }, _) => self.has_interrupted = false,
            // Unlike Esc, an interrupt by a plugin leaves a command running, and its end would start a turn.
            Event::Host(HostEvent::ToolDone { left_running: Some(task), .. }, _) if self.has_interrupted => {
                out.call(None, HostCall::StopAgent { agent_id: task.clone() });
            }
            Event::Host(HostEvent::Control { key, value }, _) => match (key.strip_prefix("hub:"), value) {
                (Some("send"), Some(text)) => {
                    if let Some(agent) = self.recipient() {
                        self.send(agent.id.clone(), text, None, world, out);
                    }
                }
                (Some(agent_id), None) => self.chosen = Some(agent_id.to_owned()),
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
        while let Some(ended) =
            shown.iter().position(|agent| agent.status != "running").filter(|_| shown.len() > PANE_ROWS)
        {
            shown.remove(ended);
        }
        for agent in shown {
            let button = Part::Button { key: format!("hub:{}", agent.id), label: agent.description.clone() };
            surfaces.pane.push(vec![
                Part::plain(if agent.id == recipient.id { "▸" } else { " " }),
                button,
                Part::dim(&agent.status),
            ]);
        }
        let placeholder = format!("Message to {}", recipient.description);
        surfaces.pane.push(vec![Part::Field { key: "hub:send".to_owned(), placeholder }]);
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

    fn set_status(&mut self, agent_id: &str, status: &str) {
        self.agents.iter_mut().filter(|agent| agent.id == agent_id).for_each(|agent| agent.status = status.to_owned());
    }

    fn send(&mut self, agent_id: String, text: &str, ask: Option<Ticket>, world: &World, out: &mut Out) {
        let action = Action::Send { agent_id: Some(agent_id), text: text.to_owned(), now: false };
        self.steer(&Write { id: format!("hub-{}", out.ticket()), session_id: None, action }, ask, world, out);
    }

    fn steer(&mut self, write: &Write, ask: Option<Ticket>, world: &World, out: &mut Out) {
        let key = Some(write.id.as_str());
        let mut fallback = None;
        let ticket = match &write.action {
            Action::Send { text, .. } if text.trim().is_empty() => Err("the message is empty"),
            Action::Send { agent_id: Some(agent_id), text, .. } => {
                Ok(out.call(key, HostCall::Message { agent_id: agent_id.clone(), text: text.clone() }))
            }
            Action::Send { agent_id: None, text, .. } if text.trim_start().starts_with('/') => {
                Err("a prompt from outside cannot begin with /; type commands in Claude Code")
            }
            Action::Send { agent_id: None, text, now } => {
                // A prompt that may enter a turn is not taken as the person's, so it is asked for only where needed.
                let now = *now && world.running_turn().is_some();
                if now && !world.can_send_now() {
                    fallback = Some("this Claude Code cannot send into a running turn, so it goes after the turn");
                }
                Ok(out.submit(key, text, Source::Panel, now && world.can_send_now()))
            }
            Action::Stop { agent_id } => Ok(out.call(key, HostCall::StopAgent { agent_id: agent_id.clone() })),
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
                ask.into_iter().for_each(|ask| out.hold(ask, HOST_PATIENCE));
                self.writes.insert(ticket, Pending { write: write.clone(), fallback, ask });
            }
            Err(cause) => out.reply(world, write, Reply::failed(cause)),
        }
    }

    fn done(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        if let Some((ask, args)) = self.commands.remove(&ticket) {
            if let CallResult::Agents { agents } = result {
                agents.iter().for_each(|agent| self.learn(agent));
            }
            self.command(ask, &args, world, out);
            out.release(ask);
        }
        let Some(pending) = self.writes.remove(&ticket) else { return };
        let note = pending.fallback.map(str::to_owned);
        let reply = match result {
            // That is the model's tool, which the person cannot call.
            CallResult::Failed { cause, .. } => {
                Reply::failed(excerpt(&cause.replace("Use ListAgents", "Use `report` or /hub list"), 300))
            }
            CallResult::Queued => Reply { status: Status::Queued, note },
            _ => Reply { status: Status::Accepted, note },
        };
        if let Action::Send { agent_id: Some(agent_id), .. } = &pending.write.action {
            self.last_outcome =
                reply.note.as_ref().map_or_else(|| "Sent.".to_owned(), |cause| format!("Not sent: {cause}"));
            if reply.status == Status::Accepted {
                self.set_status(agent_id, "running");
            }
        }
        if let Some(ask) = pending.ask {
            out.say(ask, &self.last_outcome);
            out.release(ask);
        }
        out.reply(world, &pending.write, reply);
        if *result == CallResult::Queued {
            self.writes.insert(ticket, pending);
        }
    }

    fn command(&mut self, ask: Ticket, args: &str, world: &World, out: &mut Out) {
        let (verb, rest) = split_word(args);
        match (verb, split_word(rest)) {
            ("", _) if world.interactive => {
                self.last_outcome.clear();
                out.answer(ask, |answer| answer.open_pane = true);
            }
            ("" | "list", _) if self.agents.is_empty() => out.say(ask, "No subagents yet."),
            ("" | "list", _) => {
                let row = |agent: &AgentInfo| format!("{}  {:<9}  {}", agent.id, agent.status, agent.description);
                out.say(ask, &self.agents.iter().map(row).collect::<Vec<_>>().join("\n"));
            }
            ("send", (id, text)) if !text.is_empty() => {
                match self.agents.iter().filter(|agent| agent.id.starts_with(id)).collect::<Vec<_>>()[..] {
                    [agent] => self.send(agent.id.clone(), text, Some(ask), world, out),
                    // Claude Code also knows agents by name.
                    [] => self.send(id.to_owned(), text, Some(ask), world, out),
                    _ => out.say(ask, &format!("`{id}` begins the ids of several agents; see /hub list.")),
                }
            }
            _ => out.say(ask, USAGE),
        }
    }
}
