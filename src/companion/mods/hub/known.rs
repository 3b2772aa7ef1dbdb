//! The session's subagents, and which of them run.

use crate::api::socket::steering::RunningAgent;
use crate::companion::bridge::protocol::{AgentId, AgentInfo, AgentStatus};
use crate::sys::text::excerpt;

/// Claude Code's own list drops agents that have ended, but a message can still wake them.
#[derive(Default)]
pub struct KnownAgents {
    pub agents: Vec<AgentInfo>,
}

impl KnownAgents {
    pub fn started(&mut self, id: &str, description: &str) {
        self.learn(&AgentInfo { id: id.into(), description: description.to_owned(), status: AgentStatus::Running });
    }

    pub fn running(&self) -> Vec<RunningAgent> {
        let running = self.agents.iter().filter(|agent| agent.status == AgentStatus::Running);
        running.map(|agent| RunningAgent { id: agent.id.to_string(), description: agent.description.clone() }).collect()
    }

    pub fn learn(&mut self, agent: &AgentInfo) {
        match self.agents.iter_mut().find(|known| known.id == agent.id) {
            Some(known) => known.status.clone_from(&agent.status),
            None => self.agents.push(AgentInfo { description: excerpt(&agent.description, 60), ..agent.clone() }),
        }
    }

    pub fn set_status(&mut self, agent_id: &str, status: AgentStatus) {
        if let Some(agent) = self.agents.iter_mut().find(|agent| *agent.id == *agent_id) {
            agent.status = status;
        }
    }

    pub fn listing(&self) -> String {
        if self.agents.is_empty() {
            return "No subagents yet.".to_owned();
        }
        let row = |agent: &AgentInfo| format!("{}  {:<9}  {}", agent.id, agent.status, agent.description);
        self.agents.iter().map(row).collect::<Vec<_>>().join("\n")
    }

    /// `None` if the word begins the ids of several.
    pub fn agent_named(&self, word: &str) -> Option<AgentId> {
        let fitting: Vec<&AgentInfo> = self.agents.iter().filter(|agent| agent.id.starts_with(word)).collect();
        match fitting[..] {
            [agent] => Some(agent.id.clone()),
            // Claude Code also knows agents by name.
            [] => Some(word.into()),
            _ => None,
        }
    }
}
