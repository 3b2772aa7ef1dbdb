//! Pause and go on: keeps one agent, or every loop of the session, from sending its next request.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::api::log::HoldCause;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{AgentId, Command, EndReason, HostEvent, Surfaces, Urgency};
use crate::companion::framework::costs::Loop;
use crate::companion::framework::held_steps::HeldSteps;
use crate::companion::framework::{Event, Memory, Mod, Out, World};
use crate::sys::text::{excerpt, format};

const NAME: &str = "pause";
const REASON: &str = "paused by you";

#[derive(Default)]
pub struct Pause {
    paused: Paused,
    held: HeldSteps,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
struct Paused {
    session: bool,
    agents: BTreeSet<AgentId>,
}

impl Paused {
    fn covers(&self, whose: &Loop) -> bool {
        self.session || whose.as_ref().is_some_and(|id| self.agents.contains(id))
    }

    fn is_empty(&self) -> bool {
        !self.session && self.agents.is_empty()
    }
}

impl Mod for Pause {
    fn commands(&self) -> Vec<Command> {
        vec![
            Command {
                name: "pause",
                description: "Pause the session or an agent at its next step",
                hint: "[agent id]",
            },
            Command { name: "unpause", description: "Let what is paused go on", hint: "[agent id]" },
        ]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::Restored(memory) => self.paused = memory.recall(NAME, world, out),
            Event::SessionEnded => self.paused = Paused::default(),
            Event::Asked(Hook::Clearance(step, ask)) if self.paused.covers(&step.agent_id) => {
                self.held.hold(&step.agent_id, ask, HoldCause::Pause, REASON.to_owned(), world, out);
            }
            Event::Asked(Hook::Command(..)) => self.command(event, world, out),
            Event::Host(HostEvent::TurnEnded { agent_id, reason, .. }) => {
                self.held.release(|whose, _| whose == agent_id, world, out);
                if let Some(id) = agent_id {
                    self.paused.agents.remove(id);
                } else if *reason == EndReason::Aborted && !world.is_interrupted() {
                    self.escape(world, out);
                }
            }
            _ => {}
        }
        self.held.release(|whose, _| !self.paused.covers(whose), world, out);
    }

    fn draw(&self, world: &World, surfaces: &mut Surfaces) {
        // Before the greeting, this companion cannot know what its predecessor had paused.
        if !world.session_id.is_empty() {
            surfaces.hold_steps(!self.paused.is_empty());
        }
        if self.paused.session {
            surfaces.offer_status(Urgency::Paused, "‖ paused · /unpause goes on".to_owned());
        } else if !self.paused.agents.is_empty() {
            let agents = format::count(self.paused.agents.len(), "agent");
            surfaces.offer_status(Urgency::Paused, format!("‖ {agents} paused · /unpause goes on"));
        }
    }

    fn publish(&self, live: &mut Live) {
        live.paused = self.paused.session;
        live.paused_agents = self.paused.agents.iter().map(AgentId::to_string).collect();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.paused);
    }
}

impl Pause {
    pub(super) fn covers(&self, whose: &Loop) -> bool {
        self.paused.covers(whose)
    }

    fn command(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        let named = |word: &str| (!word.is_empty()).then(|| word.to_owned());
        let (action, reply, ask) = if let Some((args, ask)) = event.command("pause") {
            (Action::Pause { agent_id: named(args) }, self.pause(named(args).as_deref(), world), ask)
        } else if let Some((args, ask)) = event.command("unpause") {
            (Action::Unpause { agent_id: named(args) }, self.unpause(named(args).as_deref(), world), ask)
        } else {
            return;
        };
        ask.say(reply.note.as_deref().unwrap_or_default());
        let write = out.own_write("command", action);
        out.reply(world, &write, reply);
    }

    pub(super) fn pause(&mut self, agent_id: Option<&str>, world: &World) -> Reply {
        if let Some(id) = agent_id {
            return self.pause_agent(id.into(), world);
        }
        self.paused.session = true;
        Reply::noted("The session pauses at its next step")
    }

    pub(super) fn unpause(&mut self, agent_id: Option<&str>, world: &World) -> Reply {
        if let Some(id) = agent_id {
            return self.unpause_agent(&id.into(), world);
        }
        let note = if self.paused.is_empty() { "Nothing was paused" } else { "The session goes on" };
        self.paused = Paused::default();
        Reply::noted(note)
    }

    fn pause_agent(&mut self, id: AgentId, world: &World) -> Reply {
        if !world.roster.has(&id) {
            return not_running(&id);
        }
        let reply = Reply::noted(format!("The {} pauses at its next step", world.roster.name_of(&id)));
        self.paused.agents.insert(id);
        reply
    }

    fn unpause_agent(&mut self, id: &AgentId, world: &World) -> Reply {
        if !world.roster.has(id) {
            return not_running(id);
        }
        if self.paused.session {
            return Reply::failed("the whole session is paused; unpause that, without naming an agent");
        }
        let outcome = if self.paused.agents.remove(id) { "goes on" } else { "was not paused" };
        Reply::noted(format!("The {} {outcome}", world.roster.name_of(id)))
    }

    /// A turn that is aborted, and not by a write, was ended by Esc.
    fn escape(&mut self, world: &World, out: &mut Out) {
        if self.paused.is_empty() {
            return;
        }
        self.paused = Paused::default();
        let write = out.own_write("esc", Action::Unpause { agent_id: None });
        out.reply(world, &write, Reply::noted("Esc ended the pause"));
        out.tell("Esc ended the pause.");
    }
}

fn not_running(id: &AgentId) -> Reply {
    Reply::failed(format!("no agent with the id `{}` is running; /hub list has the ids", excerpt(id, 40)))
}
