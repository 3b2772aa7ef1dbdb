//! Steering: messages, stops and interrupts, from the control socket and from `/hub` inside Claude Code.

mod command;
mod known;

use std::collections::HashMap;

use self::command::{Control, Pane, Words};
use self::known::KnownAgents;
use crate::api::reply::{Reply, Status};
use crate::api::socket::protocol::{Action, Live, Write};
use crate::api::socket::steering::{NewAgent, RunningAgent};
use crate::companion::bridge::hold::Hold;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    AgentId, AgentStatus, CallResult, Command, CommandAnswer, EndReason, HostCall, HostEvent, Surfaces, Ticket,
};
use crate::companion::framework::{Event, Memory, Mod, Out, Replying, World};
use crate::session;
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::excerpt;

const HOST_PATIENCE: Millis = 5 * SECOND;
const NAME: &str = "hub";
const USAGE: &str = "Use /hub, /hub list or /hub send <agent id> <text>.";

#[derive(Default)]
pub struct Hub {
    known: KnownAgents,
    pane: Pane,
    writes: HashMap<Ticket, Pending>,
    /// Commands that wait for the list of agents.
    commands: HashMap<Ticket, (Words, Hold<CommandAnswer>)>,
    has_warned_of_waking: bool,
}

struct Pending {
    write: Write,

    /// The `/hub send` that waits for it.
    command: Option<Hold<CommandAnswer>>,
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
            Event::Done(ticket, result) => self.done(*ticket, result, world, out),
            Event::Host(HostEvent::AgentStarted { agent_id, description, .. }) => {
                self.known.started(agent_id, description);
            }
            // A message from the model, or the end of its command, can wake an agent.
            Event::Asked(Hook::Step(step, _)) if let Some(id) = &step.agent_id => {
                self.known.set_status(id, AgentStatus::Running)
            }
            Event::Restored(memory) => {
                for agent in memory.recall::<Vec<RunningAgent>>(NAME, world, out) {
                    self.known.started(&agent.id, &agent.description);
                }
            }
            Event::Host(HostEvent::TurnEnded { agent_id: Some(id), reason, .. }) => {
                let status = match reason {
                    EndReason::Answer => AgentStatus::Completed,
                    EndReason::Aborted => AgentStatus::Stopped,
                    EndReason::Other(_) => AgentStatus::Failed,
                };
                self.known.set_status(id, status);
            }
            // Unlike Esc, an interrupt by a plugin leaves a command running, and its end would start a turn.
            Event::Host(HostEvent::ToolDone { left_running: Some(task), .. }) if world.is_interrupted() => {
                out.call(None, HostCall::StopAgent { agent_id: task.clone() });
                tell_of_stop(task, None, out);
            }
            Event::Host(HostEvent::Control { key, value }) => match (Control::from_key(key), value) {
                (Some(Control::Message), Some(text)) => {
                    if let Some(agent) = self.pane.recipient(&self.known) {
                        self.send(agent.id.clone(), text, None, world, out);
                    }
                }
                (Some(Control::Choose(agent_id)), None) => self.pane.chosen = Some(agent_id),
                _ => {}
            },
            _ => {}
        }
    }

    fn draw(&self, _: &World, surfaces: &mut Surfaces) {
        self.pane.draw(&self.known, surfaces);
    }

    fn publish(&self, live: &mut Live) {
        live.running_agents = self.known.running();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.known.running());
    }
}

impl Hub {
    fn send(
        &mut self,
        agent_id: AgentId,
        text: &str,
        command: Option<Hold<CommandAnswer>>,
        world: &World,
        out: &mut Out,
    ) {
        let action = Action::Send { agent_id: Some(agent_id.to_string()), text: text.to_owned(), now: false };
        let write = out.own_write("hub", action);
        let replying = self.message(&write, &agent_id, text, command, out);
        out.reply_if_known(world, &write, replying);
    }

    pub(super) fn message(
        &mut self,
        write: &Write,
        agent_id: &str,
        text: &str,
        command: Option<Hold<CommandAnswer>>,
        out: &mut Out,
    ) -> Replying {
        if text.trim().is_empty() {
            return Err("the message is empty".to_owned());
        }
        self.call_for(write, HostCall::Message { agent_id: agent_id.into(), text: text.to_owned() }, command, out)
    }

    pub(super) fn stop(&mut self, write: &Write, agent_id: &str, out: &mut Out) -> Replying {
        self.call_for(write, HostCall::StopAgent { agent_id: agent_id.into() }, None, out)
    }

    pub(super) fn interrupt(
        &mut self,
        write: &Write,
        prompt_id: Option<&str>,
        world: &World,
        out: &mut Out,
    ) -> Replying {
        let turn_id = world.turn_to_interrupt(prompt_id)?.id.clone();
        self.call_for(write, HostCall::Abort { turn_id }, None, out)
    }

    fn call_for(
        &mut self,
        write: &Write,
        call: HostCall,
        command: Option<Hold<CommandAnswer>>,
        out: &mut Out,
    ) -> Replying {
        self.writes.insert(out.call(Some(&write.id), call), Pending { write: write.clone(), command });
        Ok(None)
    }

    fn done(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        if let Some((words, hold)) = self.commands.remove(&ticket) {
            if let CallResult::Agents { agents } = result {
                for agent in agents {
                    self.known.learn(agent);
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
            self.pane.last_outcome =
                reply.note.as_ref().map_or_else(|| "Sent.".to_owned(), |cause| format!("Not sent: {cause}"));
            if reply.status == Status::Accepted {
                self.warn_of_waking(agent_id, world, out);
                self.known.set_status(agent_id, AgentStatus::Running);
            }
        }
        if let Action::Stop { agent_id } = &pending.write.action
            && reply.status == Status::Accepted
        {
            tell_of_stop(agent_id, Some(&format!("{}:note", pending.write.id)), out);
        }
        if let Some(command) = pending.command.take() {
            command.say(&self.pane.last_outcome);
        }
        out.reply(world, &pending.write, reply);
    }

    fn warn_of_waking(&mut self, agent_id: &str, world: &World, out: &mut Out) {
        let was_running = self.known.running().iter().any(|agent| *agent.id == *agent_id);
        if !world.is_recent() && !was_running && !self.has_warned_of_waking {
            self.has_warned_of_waking = true;
            out.warn(world, &format!("{}; `claude update` mends that", NewAgent::OUT_OF_REACH));
        }
    }

    fn command(&mut self, words: Words, hold: Hold<CommandAnswer>, world: &World, out: &mut Out) {
        match words {
            Words::Open if world.interactive => {
                self.pane.last_outcome.clear();
                hold.answer(|answer| answer.open_pane = true);
            }
            Words::Open | Words::List => hold.say(&self.known.listing()),
            Words::Send { recipient, text } => match self.known.agent_named(&recipient) {
                Some(agent_id) => self.send(agent_id, &text, Some(hold), world, out),
                None => hold.say(&format!("`{recipient}` begins the ids of several agents; see /hub list.")),
            },
            Words::Unknown => hold.say(USAGE),
        }
    }
}

/// Claude Code reports no command or workflow that we stop, to the model or to the transcript.
fn tell_of_stop(task_id: &str, key: Option<&str>, out: &mut Out) {
    out.call(key, HostCall::Note { agent_id: None, text: session::stop_note(task_id) });
}
