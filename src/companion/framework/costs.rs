//! A session's cost, by loop.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::companion::bridge::protocol::AgentId;

/// An agent's loop, or with `None` the main conversation's.
pub type Loop = Option<AgentId>;

/// In dollars.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {
    pub main: f64,
    pub agents: BTreeMap<AgentId, f64>,
}

impl Costs {
    pub fn total(&self) -> f64 {
        self.main + self.agents.values().sum::<f64>()
    }

    pub fn of(&self, whose: &Loop) -> f64 {
        whose.as_ref().map_or(self.main, |id| self.agents.get(id).copied().unwrap_or(0.0))
    }

    pub fn of_mut(&mut self, whose: Loop) -> &mut f64 {
        match whose {
            Some(id) => self.agents.entry(id).or_default(),
            None => &mut self.main,
        }
    }

    pub fn raise_all(&mut self, other: &Self) {
        self.raise(None, other.main);
        for (id, dollars) in &other.agents {
            self.raise(Some(id.clone()), *dollars);
        }
    }

    /// Never lowers it.
    pub fn raise(&mut self, whose: Loop, dollars: f64) {
        let known = self.of_mut(whose);
        *known = known.max(dollars);
    }
}
