//! The `[limits]` table, and what counts as a value for each limit, wherever it is typed.

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::sys::text::{excerpt, format};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "session_usd")]
    pub session_usd: Option<f64>,
    /// For each subagent.
    #[serde(deserialize_with = "agent_usd")]
    pub agent_usd: Option<f64>,
    /// How many subagents may run at once.
    #[serde(deserialize_with = "agents")]
    pub agents: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Limit {
    SessionUsd,
    AgentUsd,
    Agents,
}

impl Limits {
    /// From this share of a spending limit on, the person is warned.
    pub const WARNING_SHARE: f64 = 0.8;

    pub fn get(&self, name: Limit) -> Option<f64> {
        match name {
            Limit::SessionUsd => self.session_usd,
            Limit::AgentUsd => self.agent_usd,
            Limit::Agents => self.agents.map(f64::from),
        }
    }

    /// For a value that has passed `Limit::check`.
    pub fn set(&mut self, name: Limit, value: Option<f64>) {
        match name {
            Limit::SessionUsd => self.session_usd = value,
            Limit::AgentUsd => self.agent_usd = value,
            Limit::Agents => self.agents = value.map(|count| count as u32),
        }
    }

    /// The lower of each limit.
    pub fn tighter(mut self, other: &Self) -> Self {
        for name in Limit::ALL {
            self.set(name, [self.get(name), other.get(name)].into_iter().flatten().reduce(f64::min));
        }
        self
    }
}

impl Limit {
    pub const ALL: [Self; 3] = [Self::SessionUsd, Self::AgentUsd, Self::Agents];

    pub fn title(self) -> &'static str {
        match self {
            Self::SessionUsd => "The session's limit",
            Self::AgentUsd => "Each agent's limit",
            Self::Agents => "The limit on agents at once",
        }
    }

    pub fn amount(self, value: Option<f64>) -> String {
        match value {
            None => "off".to_owned(),
            Some(count) if self == Self::Agents => count.to_string(),
            Some(dollars) => format::exact_dollars(dollars),
        }
    }

    pub fn check(self, value: f64) -> Result<f64, String> {
        let is_in_range = (0.0..=f64::from(u32::MAX)).contains(&value);
        if is_in_range && (self != Self::Agents || value.fract() == 0.0) { Ok(value) } else { Err(self.expectation()) }
    }

    /// What a person has typed: a number, or `off`.
    pub fn read(self, typed: &str) -> Result<Option<f64>, String> {
        let typed = typed.trim();
        if typed == "off" {
            return Ok(None);
        }
        match typed.trim_start_matches('$').parse() {
            Ok(value) => self.check(value).map(Some),
            Err(_) => Err(format!("{}, or `off`; `{}` is neither", self.expectation(), excerpt(typed, 20))),
        }
    }

    fn expectation(self) -> String {
        match self {
            Self::Agents => format!("`{self}` takes a whole number of 0 or more"),
            _ => format!("`{self}` takes a number of dollars, 0 or more, such as 5 or 0.50"),
        }
    }

    fn deserialize_value<'de, D: Deserializer<'de>>(self, input: D) -> Result<Option<f64>, D::Error> {
        let value = Option::<f64>::deserialize(input).map_err(|_| de::Error::custom(self.expectation()))?;
        value.map(|value| self.check(value)).transpose().map_err(de::Error::custom)
    }
}

fn session_usd<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    Limit::SessionUsd.deserialize_value(input)
}

fn agent_usd<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    Limit::AgentUsd.deserialize_value(input)
}

fn agents<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u32>, D::Error> {
    Ok(Limit::Agents.deserialize_value(input)?.map(|count| count as u32))
}
