//! `/hub` inside Claude Code: its words, and the pane that it opens.

use super::known::KnownAgents;
use crate::companion::bridge::protocol::{AgentId, AgentInfo, AgentStatus, Part, Surfaces};
use crate::companion::framework::command_words::split_word;

const PANE_ROWS: usize = 12;

/// What follows `/hub`.
pub enum Words {
    Open,
    List,
    Send { recipient: String, text: String },
    Unknown,
}

impl Words {
    pub fn parse(args: &str) -> Self {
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
pub enum Control {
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

    pub fn from_key(key: &str) -> Option<Self> {
        match key.strip_prefix("hub:")? {
            "send" => Some(Self::Message),
            agent_id => Some(Self::Choose(agent_id.into())),
        }
    }
}

#[derive(Default)]
pub struct Pane {
    pub chosen: Option<AgentId>,
    pub last_outcome: String,
}

impl Pane {
    pub fn recipient<'a>(&self, known: &'a KnownAgents) -> Option<&'a AgentInfo> {
        let chosen = known.agents.iter().find(|agent| Some(&agent.id) == self.chosen.as_ref());
        chosen.or(known.agents.last())
    }

    pub fn draw(&self, known: &KnownAgents, surfaces: &mut Surfaces) {
        let Some(recipient) = self.recipient(known) else {
            return surfaces.pane.push(vec![Part::dim("No subagents yet.")]);
        };
        let mut shown: Vec<&AgentInfo> = known.agents.iter().collect();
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
