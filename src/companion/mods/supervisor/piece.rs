//! The piece of work that is to be judged: a turn, with its agents, its resume and the reports that follow it.

use std::collections::HashSet;

use crate::api::log::Source;
use crate::companion::bridge::protocol::{AgentId, EndReason, HostEvent};
use crate::companion::framework::World;

/// This many calls are real work even if none changed anything.
const MANY_CALLS: u32 = 8;

#[derive(Default)]
pub struct Piece {
    /// Counts the pieces of a session.
    pub number: u32,
    /// Of each of its turns.
    prompt_ids: Vec<String>,
    agents: HashSet<AgentId>,
    running_agents: HashSet<AgentId>,
    /// Since it was last considered.
    calls: u32,
    changed_something: bool,
    /// The last reply, once a turn has ended.
    answer: Option<String>,
    ended_normally: bool,
    is_due: bool,
}

/// What a check is about.
#[derive(Clone)]
pub struct Case {
    pub piece: u32,
    pub prompt_ids: Vec<String>,
    pub answer: String,
    /// Why it does not qualify, if it does not.
    pub exempt: Option<&'static str>,
}

impl Case {
    pub fn prompt_id(&self) -> Option<String> {
        self.prompt_ids.first().cloned()
    }
}

/// Whether the turn that has just started goes on with the work before it.
pub fn goes_on(world: &World) -> bool {
    world.turn.as_ref().is_some_and(|turn| matches!(turn.source, Source::Resume | Source::Notification))
}

impl Piece {
    pub fn next(&self) -> Self {
        Self { number: self.number + 1, ..Self::default() }
    }

    pub fn hear(&mut self, event: &HostEvent, world: &World) {
        match event {
            HostEvent::AgentStarted { agent_id, .. } => {
                self.agents.insert(agent_id.clone());
                self.running_agents.insert(agent_id.clone());
            }
            HostEvent::ToolDone { agent_id, tool, read_only, denied, error, .. }
                if agent_id.as_ref().is_none_or(|id| self.agents.contains(id)) =>
            {
                self.calls += 1;
                self.changed_something |=
                    !(*read_only || *denied || only_reads(tool) || error.as_deref().is_some_and(is_refusal));
            }
            HostEvent::TurnEnded { agent_id: Some(agent_id), .. } => {
                self.running_agents.remove(agent_id);
            }
            HostEvent::TurnEnded { agent_id: None, reason, answer, .. } => {
                self.prompt_ids.extend(world.prompt_id());
                self.answer = Some(answer.clone());
                self.ended_normally = *reason == EndReason::Answer;
                self.is_due = true;
            }
            _ => {}
        }
    }

    pub fn has_running_agents(&self) -> bool {
        !self.running_agents.is_empty()
    }

    /// `None` unless a turn has ended since it was last taken.
    pub fn take_due(&mut self) -> Option<Case> {
        if self.is_due { self.take() } else { None }
    }

    pub fn answer(&self) -> Option<&str> {
        self.answer.as_deref()
    }

    pub fn take(&mut self) -> Option<Case> {
        let exempt = if !self.ended_normally {
            Some("the turn did not finish normally")
        } else if !self.changed_something && self.calls < MANY_CALLS {
            Some("the turn changed nothing")
        } else {
            None
        };
        let case =
            Case { piece: self.number, prompt_ids: self.prompt_ids.clone(), answer: self.answer.clone()?, exempt };
        self.is_due = false;
        self.calls = 0;
        self.changed_something = false;
        Some(case)
    }
}

/// Older versions do not mark these as read-only themselves.
fn only_reads(tool: &str) -> bool {
    matches!(tool, "Read" | "Grep" | "Glob" | "WebFetch" | "WebSearch" | "ToolSearch" | "TodoWrite" | "AskUserQuestion")
}

fn is_refusal(error: &str) -> bool {
    ["Permission to use", "doesn't want to proceed", "requested permissions", "permission denied by"]
        .iter()
        .any(|words| error.contains(words))
}
