//! The turns that the person marked as too low or too high, and the setting that their marks point to.

use std::iter::repeat_n;

use serde::Serialize;

use crate::sys::config;
use crate::sys::level::Level;

/// Marks lean one way if there are this many, and more than twice as many as the other way.
const LEANING: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Bound {
    Floor,
    Ceiling,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    pub setting: Bound,
    pub level: Level,
}

/// The marks of the turns that ran at one level.
pub struct Marks {
    pub level: Level,
    pub too_low: usize,
    pub too_high: usize,
}

/// It moves the middle marked turn by one level, unless the config does so already. `rows` go from low to high.
pub fn suggest(rows: &[Marks], config: &config::Effort) -> Option<Suggestion> {
    let too_low: Vec<Level> = rows.iter().flat_map(|row| repeat_n(row.level, row.too_low)).collect();
    let too_high: Vec<Level> = rows.iter().flat_map(|row| repeat_n(row.level, row.too_high)).collect();
    if let Some(marked) = middle_if_leaning(&too_low, &too_high) {
        let level = Level::ALL.into_iter().find(|level| *level > marked)?;
        let setting = if level > config.ceiling { Bound::Ceiling } else { Bound::Floor };
        return if level > config.floor { Some(Suggestion { setting, level }) } else { None };
    }
    let marked = middle_if_leaning(&too_high, &too_low)?;
    let level = Level::ALL.into_iter().rfind(|level| *level < marked)?;
    let setting = if level < config.floor { Bound::Floor } else { Bound::Ceiling };
    if level < config.ceiling { Some(Suggestion { setting, level }) } else { None }
}

fn middle_if_leaning(these: &[Level], others: &[Level]) -> Option<Level> {
    if these.len() >= LEANING && these.len() > 2 * others.len() { Some(these[these.len() / 2]) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(effort: &str, too_low: usize, too_high: usize, floor: Level) -> Option<String> {
        let row = Marks { level: effort.parse().unwrap(), too_low, too_high };
        let config = config::Effort { floor, ceiling: Level::Xhigh, ..config::Effort::default() };
        suggest(&[row], &config).map(|it| format!("{} {}", it.setting, it.level))
    }

    #[test]
    fn marks_that_lean_one_way_name_the_setting_that_would_have_moved_those_turns() {
        assert_eq!(advice("low", 3, 1, Level::Low).unwrap(), "floor medium");
        assert_eq!(advice("xhigh", 3, 0, Level::Low).unwrap(), "ceiling max");
        assert_eq!(advice("xhigh", 0, 3, Level::Low).unwrap(), "ceiling high");
        assert_eq!(advice("medium", 0, 3, Level::Medium).unwrap(), "floor low");
    }

    #[test]
    fn few_marks_mixed_marks_and_a_setting_already_made_suggest_nothing() {
        assert_eq!(advice("low", 2, 0, Level::Low), None);
        assert_eq!(advice("high", 4, 2, Level::Low), None);
        assert_eq!(advice("low", 3, 0, Level::Medium), None);
        assert_eq!(advice("max", 3, 0, Level::Low), None);
    }
}
