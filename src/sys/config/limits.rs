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
    /// Of a subscription's window.
    #[serde(deserialize_with = "five_hour_percent")]
    pub five_hour_percent: Option<f64>,
    #[serde(deserialize_with = "seven_day_percent")]
    pub seven_day_percent: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Limit {
    SessionUsd,
    AgentUsd,
    Agents,
    FiveHourPercent,
    SevenDayPercent,
}

impl Limits {
    /// From this share of a spending limit on, the person is warned.
    pub const WARNING_SHARE: f64 = 0.8;

    pub fn get(&self, name: Limit) -> Option<f64> {
        match name {
            Limit::SessionUsd => self.session_usd,
            Limit::AgentUsd => self.agent_usd,
            Limit::Agents => self.agents.map(f64::from),
            Limit::FiveHourPercent => self.five_hour_percent,
            Limit::SevenDayPercent => self.seven_day_percent,
        }
    }

    /// For a value that has passed `Limit::check`.
    pub fn set(&mut self, name: Limit, value: Option<f64>) {
        match name {
            Limit::SessionUsd => self.session_usd = value,
            Limit::AgentUsd => self.agent_usd = value,
            Limit::Agents => self.agents = value.map(|count| count as u32),
            Limit::FiveHourPercent => self.five_hour_percent = value,
            Limit::SevenDayPercent => self.seven_day_percent = value,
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
    pub const ALL: [Self; 5] =
        [Self::SessionUsd, Self::AgentUsd, Self::Agents, Self::FiveHourPercent, Self::SevenDayPercent];

    pub fn is_percent(self) -> bool {
        matches!(self, Self::FiveHourPercent | Self::SevenDayPercent)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::SessionUsd => "The session's limit",
            Self::AgentUsd => "Each agent's limit",
            Self::Agents => "The limit on agents at once",
            Self::FiveHourPercent => "The 5-hour limit",
            Self::SevenDayPercent => "The weekly limit",
        }
    }

    pub fn amount(self, value: Option<f64>) -> String {
        match value {
            None => "off".to_owned(),
            Some(count) if self == Self::Agents => count.to_string(),
            Some(percent) if self.is_percent() => format!("{percent}%"),
            Some(dollars) => format::exact_dollars(dollars),
        }
    }

    pub fn check(self, value: f64) -> Result<f64, String> {
        // 0.8 was surely meant as 80.
        let is_a_fraction = self.is_percent() && value > 0.0 && value < 1.0;
        let most = if self.is_percent() { 100.0 } else { f64::from(u32::MAX) };
        let is_in_range = (0.0..=most).contains(&value) && !is_a_fraction;
        if is_in_range && (self != Self::Agents || value.fract() == 0.0) { Ok(value) } else { Err(self.expectation()) }
    }

    /// What a person has typed: a number, or `off`.
    pub fn read(self, typed: &str) -> Result<Option<f64>, String> {
        let typed = typed.trim();
        if typed == "off" {
            return Ok(None);
        }
        let number = if self.is_percent() { typed.trim_end_matches(['%', ' ']) } else { typed.trim_start_matches('$') };
        match number.parse() {
            Ok(value) => self.check(value).map(Some),
            Err(_) => Err(format!("{}, or `off`; `{}` is neither", self.expectation(), excerpt(typed, 20))),
        }
    }

    fn expectation(self) -> String {
        match self {
            Self::Agents => format!("`{self}` takes a whole number of 0 or more"),
            _ if self.is_percent() => format!("`{self}` takes a percentage from 1 to 100, such as 80"),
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

fn five_hour_percent<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    Limit::FiveHourPercent.deserialize_value(input)
}

fn seven_day_percent<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    Limit::SevenDayPercent.deserialize_value(input)
}
