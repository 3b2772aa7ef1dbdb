//! Any model and effort for each subagent.
//!
//! The Agent tool's own schema takes only a few model names, so both values are taken off the call before it is
//! checked. The model is set again as the agent spawns, and the effort on the first step of each of its runs.

mod start;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::log::{Payload, StepEntry};
use crate::api::question;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Live, Write};
use crate::api::socket::steering::NewAgent;
use crate::api::store::Choices;
use crate::companion::bridge::hold::Ask;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    AgentId, CallId, HostEvent, StepAnswer, StepRequest, Ticket, ToolCallAnswer, ToolCallRequest,
};
use crate::companion::framework::{Event, Memory, Mod, Out, Replying, World};
use crate::session::call::ToolCall;
use crate::sys::level::Level;

const NAME: &str = "subagents";
const DESCRIPTION: &str = "\n\nBeyond the values in the schema, `model` takes any model id, and `effort` takes low, medium, high, \
    xhigh or max. Each applies to this call's agent alone, and overrides its definition. A fork keeps its parent's model.";

#[derive(Default)]
pub struct Subagents {
    kept: Kept,
    /// What each agent was spawned as, until its first step says at what effort.
    starting: BTreeMap<AgentId, String>,
    /// The person's writes that start an agent, until Claude Code has answered.
    starts: BTreeMap<Ticket, Write>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    /// From the panel, for agents that start from now on. It beats the call.
    pinned: Choice,
    by_call: BTreeMap<CallId, Choice>,
    /// For an agent that the person starts. It beats the pin.
    by_person: BTreeMap<CallId, Choice>,
    /// For each agent that is known.
    efforts: BTreeMap<AgentId, Option<Level>>,
    /// Older versions start a workflow's agents without a word, so these are first met at their first step.
    has_run_workflow: bool,
    /// For the agents whose model could not be set as they spawned.
    step_models: BTreeMap<AgentId, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Choice {
    model: Option<String>,
    effort: Option<Level>,
}

impl Mod for Subagents {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        let enabled = world.config.subagents.enabled;
        match event {
            Event::Chosen(choices) => {
                self.kept.pinned = Choice { model: choices.agent_model.clone(), effort: choices.agent_effort }
            }
            Event::Restored(memory) => self.kept = memory.recall(NAME, world, out),
            Event::SessionEnded => self.kept.pinned = Choice::default(),
            Event::Asked(Hook::Describe(ask)) if enabled => {
                ask.answer(|answer| answer.text = Some(DESCRIPTION.to_owned()))
            }
            Event::Asked(Hook::ToolCall(call, ask)) if enabled && matches!(call.call(), ToolCall::Agent(_)) => {
                self.called(call, ask, world, out)
            }
            Event::Host(HostEvent::ToolCall(call)) if matches!(call.call(), ToolCall::Workflow { .. }) => {
                self.kept.has_run_workflow = true
            }
            Event::Host(HostEvent::ToolDone { call_id, .. }) => {
                self.kept.by_call.remove(call_id);
            }
            Event::Asked(Hook::Spawning(spawning, ask)) if !spawning.fork => {
                let called_for = self.kept.by_call.get(&spawning.call_id).and_then(|choice| choice.model.clone());
                ask.answer(|answer| answer.model = self.kept.pinned.model.clone().or(called_for));
            }
            // The agents of one workflow share a call, so its choice stays until the call ends.
            Event::Host(HostEvent::AgentStarted { agent_id, call_id, description, .. }) => {
                if let Some(choice) = self.kept.by_person.remove(call_id) {
                    self.kept.efforts.insert(agent_id.clone(), choice.effort);
                    self.kept.step_models.extend(choice.model.map(|model| (agent_id.clone(), model)));
                }
                let called_for = self.kept.by_call.get(call_id).and_then(|choice| choice.effort);
                self.kept.efforts.entry(agent_id.clone()).or_insert(self.kept.pinned.effort.or(called_for));
                self.starting.insert(agent_id.clone(), description.clone());
            }
            Event::Asked(Hook::Step(step, ask)) => self.first_step(step, ask, world, out),
            Event::Done(ticket, result) if let Some(write) = self.starts.remove(ticket) => {
                self.kept.by_person.remove(&write.id.as_str().into());
                out.reply(world, &write, start::reply_to(result, world));
            }
            _ => {}
        }
    }

    fn publish(&self, live: &mut Live) {
        live.pins.agents = self.kept.pinned.effort;
        live.pins.agent_model = self.kept.pinned.model.clone();
    }

    fn keep_choices(&self, choices: &mut Choices) {
        choices.agent_effort = self.kept.pinned.effort;
        choices.agent_model.clone_from(&self.kept.pinned.model);
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.kept);
    }
}

impl Subagents {
    fn first_step(&mut self, step: &StepRequest, ask: &Ask<StepAnswer>, world: &World, out: &mut Out) {
        let Some(agent_id) = &step.agent_id else { return };
        self.meet_workflow_agent(agent_id, world);
        let cap = step.cap.as_deref().and_then(|word| word.parse().ok()).unwrap_or(Level::Max);
        let chosen = self.kept.efforts.get(agent_id).copied().flatten().map(|level| level.min(cap));
        ask.answer(|answer| {
            answer.effort = chosen;
            answer.model = self.kept.step_models.get(agent_id).cloned();
        });
        if let Some(description) = self.starting.remove(agent_id)
            && world.config.subagents.enabled
        {
            let effort = chosen.map(Level::name).or(step.effort.as_deref()).unwrap_or("no");
            let model = self.kept.step_models.get(agent_id).unwrap_or(&step.model);
            out.tell(&format!("agent \"{description}\" started on {model} with {effort} effort"));
        }
    }

    pub(super) fn start(&mut self, write: &Write, agent: &NewAgent, world: &World, out: &mut Out) -> Replying {
        let call_id = CallId::from(write.id.as_str());
        let start = start::prepare(agent, self.kept.pinned.model.as_ref(), &call_id, world)?;
        let choice = Choice { model: start.model_at_steps, effort: agent.effort.or(self.kept.pinned.effort) };
        self.kept.by_person.insert(call_id, choice);
        self.starts.insert(out.call(Some(&write.id), start.call), write.clone());
        Ok(None)
    }

    pub(super) fn pin_effort(&mut self, level: Option<Level>) -> Reply {
        self.kept.pinned.effort = level;
        self.pinned()
    }

    pub(super) fn pin_model(&mut self, model: Option<&str>) -> Reply {
        self.kept.pinned.model = model.map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        self.pinned()
    }

    fn pinned(&self) -> Reply {
        let model = self.kept.pinned.model.as_deref().unwrap_or("their own model");
        let effort = self.kept.pinned.effort.map_or("their own", Level::name);
        Reply::noted(format!("new agents start on {model} with {effort} effort"))
    }

    fn meet_workflow_agent(&mut self, agent_id: &AgentId, world: &World) {
        if !self.kept.has_run_workflow || self.kept.efforts.contains_key(agent_id) {
            return;
        }
        self.kept.efforts.insert(agent_id.to_owned(), self.kept.pinned.effort);
        if let Some(model) = &self.kept.pinned.model
            && !world.is_recent()
        {
            self.kept.step_models.insert(agent_id.to_owned(), model.clone());
        }
    }

    fn called(&mut self, call: &ToolCallRequest, ask: &Ask<ToolCallAnswer>, world: &World, out: &mut Out) {
        // These are read as they came, because a value of the wrong type must be refused by name.
        let word = |name: &str| Some(question::words(&call.input[name])).filter(|word| !word.is_empty());
        match word("effort").map(|word| word.parse::<Level>()).transpose() {
            Ok(effort) => {
                self.kept.by_call.insert(call.call_id.clone(), Choice { model: word("model"), effort });
                ask.answer(|answer| answer.without = vec!["model", "effort"]);
            }
            Err(cause) => {
                out.log(world, None, Payload::Failure(StepEntry::new(NAME, &cause)));
                ask.answer(|answer| answer.deny = Some(cause));
            }
        }
    }
}
