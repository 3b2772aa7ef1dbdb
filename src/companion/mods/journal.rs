//! Logs sessions, turns and agents as they start and end.

use std::collections::HashMap;

use crate::api::log::{AgentEntry, ContextEntry, Payload, Phase, SessionEntry, Source, TurnEntry};
use crate::companion::bridge::protocol::{AgentId, HostEvent};
use crate::companion::framework::{Event, Mod, Out, World};
use crate::sys::clock::Millis;
use crate::sys::text::loggable;

#[derive(Default)]
pub struct Journal {
    /// Each agent's description, and the prompt that it was started under: it may end many turns later.
    agents: HashMap<AgentId, (String, Option<String>)>,
    turn_began: Option<Millis>,
    context: Option<ContextEntry>,
}

impl Mod for Journal {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::SessionStarted => {
                self.context = None;
                out.log_under(world, None, None, session(world, Phase::Started));
            }
            Event::Host(HostEvent::Measured { model, gauges, .. }) if let Some(compacts_at) = gauges.compacts_at => {
                let context = ContextEntry { model: model.clone(), compacts_at };
                if self.context.as_ref() != Some(&context) {
                    self.context = Some(context.clone());
                    out.log_under(world, None, None, Payload::Context(context));
                }
            }
            Event::SessionEnded => out.log_under(world, None, None, session(world, Phase::Ended)),
            Event::Host(HostEvent::TurnStarted { text, .. }) => {
                self.turn_began = Some(world.now);
                let source = world.turn.as_ref().map_or(Source::Other, |turn| turn.source);
                out.log(world, None, Payload::Turn(TurnEntry::Started { source, excerpt: loggable(text) }));
            }
            Event::Host(HostEvent::TurnEnded { agent_id: None, reason, duration_ms, .. }) => {
                // Claude Code's own figure leaves out waits for permission, which the transcript's times include.
                let duration_ms =
                    self.turn_began.take().map_or(0, |began| world.now - began).max(*duration_ms as Millis);
                let entry = TurnEntry::Ended { reason: reason.to_string(), duration_ms };
                out.log(world, None, Payload::Turn(entry));
            }
            Event::Host(HostEvent::AgentStarted { agent_id, description, agent_type, model, .. }) => {
                let description = loggable(description);
                self.agents.insert(agent_id.clone(), (description.clone(), world.prompt_id()));
                let entry = AgentEntry::Started { description, agent_type: agent_type.clone(), model: model.clone() };
                out.log(world, Some(agent_id), Payload::Agent(entry));
            }
            Event::Host(HostEvent::TurnEnded { agent_id: Some(agent_id), reason, duration_ms, .. }) => {
                let (description, prompt_id) = self.agents.get(agent_id).cloned().unzip();
                let entry =
                    AgentEntry::Ended { description, reason: reason.to_string(), duration_ms: *duration_ms as Millis };
                out.log_under(world, prompt_id.flatten(), Some(agent_id), Payload::Agent(entry));
            }
            _ => {}
        }
    }
}

fn session(world: &World, event: Phase) -> Payload {
    Payload::Session(SessionEntry {
        event,
        cwd: world.cwd.clone(),
        socket: world.socket.clone(),
        host: world.host.clone(),
        claude_version: world.claude_version.clone(),
        interactive: world.interactive,
    })
}
