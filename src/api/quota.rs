//! A subscription's windows of use. Every response tells how full they are, and the store shares that among sessions.

use serde::{Deserialize, Serialize};

use super::store::{Error, Record, Store};
use crate::sys::clock::{DAY, HOUR, MINUTE, Millis};
use crate::sys::config::Limit;
use crate::sys::text;

/// An older reading says too little about the present.
pub const FRESH: Millis = 10 * MINUTE;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// `five_hour`, `seven_day`, or another of Claude Code's names.
    pub kind: String,
    pub percent_used: f64,
    pub resets: Option<Millis>,
    /// When a response last said so.
    pub read: Millis,
    /// The recent changes, oldest first: when, and to what percentage.
    #[serde(default)]
    pub rises: Vec<(Millis, f64)>,
}

impl Window {
    pub fn limit(&self) -> Option<Limit> {
        format!("{}_percent", self.kind).parse().ok()
    }

    pub fn name(&self) -> String {
        match self.limit() {
            Some(Limit::FiveHourPercent) => "5-hour".to_owned(),
            Some(Limit::SevenDayPercent) => "weekly".to_owned(),
            _ => text::excerpt(&self.kind.replace('_', " "), 20),
        }
    }

    fn length(&self) -> Millis {
        if self.limit() == Some(Limit::FiveHourPercent) { 5 * HOUR } else { 7 * DAY }
    }

    /// When the reading no longer holds.
    pub fn end(&self) -> Millis {
        self.resets.unwrap_or(self.read + self.length())
    }

    /// When it will be full at the recent pace, if that is before it resets.
    pub fn full_at(&self) -> Option<Millis> {
        let &(since, from) = self.rises.first()?;
        let (span, rise) = (self.read - since, self.percent_used - from);
        // Readings come in whole points, so a single step up says nothing of the pace.
        if span < MINUTE || rise < 2.0 || self.percent_used >= 100.0 {
            return None;
        }
        let full = self.read + ((100.0 - self.percent_used) / rise * span as f64) as Millis;
        (full < self.end()).then_some(full)
    }

    fn take(&mut self, reading: &Self) {
        if reading.read <= self.read && reading.percent_used <= self.percent_used {
            return;
        }
        let is_same_window = self.resets.zip(reading.resets).is_none_or(|(one, other)| (one - other).abs() < MINUTE);
        if !is_same_window && reading.read <= self.read {
            return;
        }
        // A response tells how things stood when it began, so a slow one brings an old figure.
        let has_fallen = reading.percent_used < self.percent_used;
        let is_recent = reading.read - self.read < FRESH && reading.read < self.end();
        if is_recent && ((is_same_window && has_fallen) || reading.end() <= reading.read) {
            return;
        }
        let mut rises = if is_same_window && !has_fallen { std::mem::take(&mut self.rises) } else { Vec::new() };
        if rises.last().is_none_or(|(_, percent)| *percent != reading.percent_used) {
            rises.push((reading.read, reading.percent_used));
        }
        rises.retain(|(time, _)| reading.read - time <= self.length() / 5);
        *self = Self { rises, ..reading.clone() };
    }
}

/// Those of one sign-in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Windows(pub Vec<Window>);

impl Record for Windows {
    const KIND: &'static str = "quota";
}

impl Windows {
    pub fn take(&mut self, readings: &[Window]) {
        for reading in readings {
            match self.0.iter_mut().find(|known| known.kind == reading.kind) {
                Some(known) => known.take(reading),
                None => self.0.push(Window { rises: vec![(reading.read, reading.percent_used)], ..reading.clone() }),
            }
        }
    }

    /// Those that have not been reset since they were read.
    pub fn standing(&self, now: Millis) -> impl Iterator<Item = &Window> {
        self.0.iter().filter(move |window| now < window.end())
    }

    pub fn load(store: &Store, sign_in: &str) -> Result<Self, Error> {
        let rows = store.read::<Self>(Some(Store::NO_SESSION))?.readable;
        Ok(rows.into_iter().find(|row| row.key == sign_in).map(|row| row.value).unwrap_or_default())
    }

    pub fn share(store: &Store, sign_in: &str, readings: &[Window]) -> Result<(), Error> {
        store.change(|change| {
            let rows = change.read::<Self>(Some(Store::NO_SESSION))?.readable;
            let mut windows = rows.into_iter().find(|row| row.key == sign_in).map(|row| row.value).unwrap_or_default();
            windows.take(readings);
            change.put(Store::NO_SESSION, sign_in, &windows)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(readings: &[(Millis, f64, Millis)]) -> Window {
        let mut windows = Windows::default();
        for &(minute, percent_used, resets) in readings {
            let (kind, resets) = ("five_hour".to_owned(), Some(resets * MINUTE));
            windows.take(&[Window { kind, percent_used, resets, read: minute * MINUTE, rises: Vec::new() }]);
        }
        windows.0.remove(0)
    }

    #[test]
    fn the_pace_is_that_of_the_last_hour_and_counts_only_before_the_reset() {
        assert_eq!(after(&[(0, 40.0, 300), (10, 50.0, 300)]).full_at(), Some(60 * MINUTE));
        assert_eq!(after(&[(0, 40.0, 50), (10, 50.0, 50)]).full_at(), None);
        assert_eq!(after(&[(0, 40.0, 300), (1, 41.0, 300)]).full_at(), None);
        assert_eq!(after(&[(0, 1.0, 300), (100, 80.0, 300), (110, 82.0, 300)]).full_at(), Some(200 * MINUTE));
    }

    #[test]
    fn a_slow_response_lowers_nothing_and_a_new_window_starts_anew() {
        assert_eq!(after(&[(0, 81.0, 300), (1, 79.0, 300)]).percent_used, 81.0);
        assert_eq!(after(&[(301, 2.0, 600), (302, 90.0, 300)]).percent_used, 2.0);
        assert_eq!(after(&[(0, 81.0, 300), (60, 20.0, 300)]).percent_used, 20.0, "the plan was upgraded");
        assert_eq!(after(&[(299, 81.0, 300), (301, 2.0, 600)]).rises, [(301 * MINUTE, 2.0)]);
    }
}
