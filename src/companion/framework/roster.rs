//! The subagents that are running now.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::companion::bridge::protocol::{AgentId, ClearanceRequest, HostEvent, StepRequest};
use crate::sys::text::{excerpt, loggable};

/// Each with its description, or with its id if it was woken or started without a word.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster(BTreeMap<AgentId, String>);

impl Roster {
    /// Names reach the log in notices, so a session that keeps no text knows its agents `by_id`.
    pub fn observe(&mut self, event: &HostEvent, by_id: bool) {
        match event {
            HostEvent::AgentStarted { agent_id, description, .. } if !by_id => {
                self.0.insert(agent_id.clone(), excerpt(&loggable(description), 60));
            }
            HostEvent::AgentStarted { agent_id: id, .. }
            | HostEvent::Step(StepRequest { agent_id: Some(id), .. })
            | HostEvent::Clearance(ClearanceRequest { agent_id: Some(id), .. }) => {
                self.0.entry(id.clone()).or_insert_with(|| id.to_string());
            }
            HostEvent::TurnEnded { agent_id: Some(id), .. } => {
                self.0.remove(id);
            }
            _ => {}
        }
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = &AgentId> {
        self.0.keys()
    }

    pub fn has(&self, id: &AgentId) -> bool {
        self.0.contains_key(id)
    }

    /// For a sentence: `agent "count the pears"`.
    pub fn name_of(&self, id: &AgentId) -> String {
        format!("agent \"{}\"", self.0.get(id).map_or(&**id, String::as_str))
    }
}
