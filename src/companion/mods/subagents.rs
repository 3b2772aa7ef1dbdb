//! Any model and effort for each subagent.
//!
//! The Agent tool's own schema takes only a few model names, so both values are taken off the call before it is
//! checked. The model is set again as the agent spawns, and the effort on the first step of each of its runs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Event, Memory, Mod, Out, World};
use crate::api::log::{Payload, StepEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, PinScope};
use crate::companion::bridge::protocol::{HostEvent, Ticket};
use crate::session::claude::tool::starts_agent;
use crate::sys::level::Level;

const DESCRIPTION: &str = "\n\nBeyond the values in the schema, `model` takes any model id, and `effort` takes low, medium, high, \
    xhigh or max. Each applies to this call's agent alone, and overrides its definition. A fork keeps its parent's model.";

#[derive(Default)]
pub struct Subagents {
    kept: Kept,
    /// What each agent was spawned as, until its first step says at what effort.
    starting: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    /// From the panel, for agents that start from now on. It beats the call.
    pinned: Choice,
    by_call: BTreeMap<String, Choice>,
    /// For each agent that is known.
    efforts: BTreeMap<String, Option<Level>>,
    /// Older versions start a workflow's agents without a word, so these are first met at their first step.
    has_run_workflow: bool,
    workflow_models: BTreeMap<String, String>,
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
            Event::Restored(memory) => self.kept = memory.subagents.clone(),
            Event::SessionEnded => self.kept.pinned = Choice::default(),
            Event::Host(HostEvent::Describe, Some(ask)) if enabled => {
                out.answer(*ask, |answer| answer.text = Some(DESCRIPTION.to_owned()))
            }
            Event::Host(HostEvent::ToolCall { call_id, tool, input, .. }, Some(ask))
                if enabled && starts_agent(tool) =>
            {
                self.called(call_id, input, *ask, world, out);
            }
            Event::Host(HostEvent::ToolCall { tool, .. }, _) if tool == "Workflow" => self.kept.has_run_workflow = true,
            Event::Host(HostEvent::ToolDone { call_id, .. }, _) => drop(self.kept.by_call.remove(call_id)),
            Event::Host(HostEvent::Spawning { call_id, fork }, Some(ask)) => {
                let called_for = self.kept.by_call.get(call_id).and_then(|choice| choice.model.clone());
                out.answer(*ask, |answer| {
                    answer.model = self.kept.pinned.model.clone().or(called_for).filter(|_| !fork)
                });
            }
            // The agents of one workflow share a call, so its choice stays until the call ends.
            Event::Host(HostEvent::AgentStarted { agent_id, call_id, description, .. }, _) => {
                let called_for = self.kept.by_call.get(call_id).and_then(|choice| choice.effort);
                self.kept.efforts.entry(agent_id.clone()).or_insert(self.kept.pinned.effort.or(called_for));
                self.starting.insert(agent_id.clone(), description.clone());
            }
            Event::Host(HostEvent::Step { agent_id: Some(agent_id), model, effort, cap, .. }, Some(ask)) => {
                self.meet_workflow_agent(agent_id, world);
                let cap = cap.as_deref().and_then(|word| word.parse().ok()).unwrap_or(Level::Max);
                let chosen = self.kept.efforts.get(agent_id).copied().flatten().map(|level| level.min(cap));
                out.answer(*ask, |answer| {
                    answer.effort = chosen;
                    answer.model = self.kept.workflow_models.get(agent_id).cloned();
                });
                if let Some(description) = self.starting.remove(agent_id).filter(|_| enabled) {
                    let effort = chosen.map(Level::name).or(effort.as_deref()).unwrap_or("no");
                    out.tell(&format!("agent \"{description}\" started on {model} with {effort} effort"));
                }
            }
            Event::Write(write) => {
                match &write.action {
                    Action::Pin { scope: PinScope::Agents, level } => self.kept.pinned.effort = *level,
                    Action::AgentModel { model } => {
                        self.kept.pinned.model =
                            model.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned)
                    }
                    _ => return,
                }
                let Choice { model, effort } = &self.kept.pinned;
                let (model, effort) =
                    (model.as_deref().unwrap_or("their own model"), effort.map_or("their own", Level::name));
                out.reply(world, write, Reply::noted(format!("new agents start on {model} with {effort} effort")));
            }
            _ => {}
        }
    }

    fn publish(&self, live: &mut Live) {
        (live.pins.agents, live.pins.agent_model) = (self.kept.pinned.effort, self.kept.pinned.model.clone());
    }

    fn remember(&self, memory: &mut Memory) {
        memory.subagents = self.kept.clone();
    }
}

impl Subagents {
    fn meet_workflow_agent(&mut self, agent_id: &str, world: &World) {
        if !self.kept.has_run_workflow || self.kept.efforts.contains_key(agent_id) {
            return;
        }
        self.kept.efforts.insert(agent_id.to_owned(), self.kept.pinned.effort);
        if let Some(model) = &self.kept.pinned.model
            && !world.is_recent()
        {
            self.kept.workflow_models.insert(agent_id.to_owned(), model.clone());
        }
    }

    fn called(&mut self, call_id: &str, input: &serde_json::Value, ask: Ticket, world: &World, out: &mut Out) {
        let word = |name: &str| Some(crate::api::question::words(&input[name])).filter(|word| !word.is_empty());
        match word("effort").map(|word| word.parse::<Level>()).transpose() {
            Ok(effort) => {
                self.kept.by_call.insert(call_id.to_owned(), Choice { model: word("model"), effort });
                out.answer(ask, |answer| answer.without = vec!["model", "effort"]);
            }
            Err(cause) => {
                out.log(world, None, Payload::Failure(StepEntry::new("subagents", &cause)));
                out.answer(ask, |answer| answer.deny = Some(cause));
            }
        }
    }
}
