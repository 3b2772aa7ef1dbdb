//! Numbers and times in the few columns that a narrow pane can spare.

use std::borrow::Borrow;

use jiff::tz::TimeZone;

use crate::sys::clock::{self, DAY, HOUR, MINUTE, Millis, SECOND};
use crate::sys::usage::{Tally, Usage};

pub fn tokens(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..9_950 => format!("{:.1}k", count as f64 / 1e3),
        9_950..999_500 => format!("{:.0}k", count as f64 / 1e3),
        999_500..9_950_000 => format!("{:.1}M", count as f64 / 1e6),
        9_950_000..999_500_000 => format!("{:.0}M", count as f64 / 1e6),
        _ => format!("{:.1}G", count as f64 / 1e9),
    }
}

pub fn usage(usage: &Usage) -> String {
    let new = tokens(usage.input.saturating_add(usage.cache_write));
    format!("{} cached · {new} new · {} out", tokens(usage.cache_read), tokens(usage.output))
}

pub fn dollars(amount: f64) -> String {
    match amount {
        _ if amount > 0.0 && amount < 0.005 => "<1¢".to_owned(),
        _ if amount < 99.995 => format!("${amount:.2}"),
        _ => format!("${amount:.0}"),
    }
}

/// An amount that a person has chosen, as they would write it.
pub fn exact_dollars(amount: f64) -> String {
    let with_cents = format!("{amount:.2}");
    if amount.fract() != 0.0 && with_cents.parse() == Ok(amount) {
        format!("${with_cents}")
    } else {
        format!("${amount}")
    }
}

/// A `+` marks a sum that leaves out unpriced responses, and `$?` one with no price at all.
pub fn cost(tally: &Tally) -> String {
    match tally.dollars() {
        Some(amount) if tally.unpriced > 0 => dollars(amount) + "+",
        Some(amount) => dollars(amount),
        None if tally.responses > 0 => "$?".to_owned(),
        None => String::new(),
    }
}

pub fn duration(span: Millis) -> String {
    let span = span.max(0);
    match span {
        ..SECOND => format!("0.{}s", span / 100),
        SECOND..MINUTE => format!("{}s", span / SECOND),
        MINUTE..HOUR => format!("{}m{:02}", span / MINUTE, span % MINUTE / SECOND),
        HOUR..DAY => format!("{}h{:02}", span / HOUR, span % HOUR / MINUTE),
        _ => format!("{}d", span / DAY),
    }
}

/// As `duration`, but never finer than a minute.
pub fn minutes(span: Millis) -> String {
    match span {
        ..MINUTE => "<1m".to_owned(),
        MINUTE..HOUR => format!("{}m", span / MINUTE),
        _ => duration(span),
    }
}

/// As `duration`, but exact below ten seconds.
pub fn latency(span: Millis) -> String {
    match span.max(0) {
        span @ ..SECOND => format!("{span}ms"),
        span @ ..10_000 => format!("{:.1}s", span as f64 / 1e3),
        span => duration(span),
    }
}

/// Time that is still running.
pub fn stopwatch(span: Millis) -> String {
    match span.max(0) {
        span @ ..HOUR => format!("{}:{:02}", span / MINUTE, span % MINUTE / SECOND),
        span => duration(span),
    }
}

pub fn local(time: Millis, zone: &TimeZone, pattern: &str) -> String {
    clock::timestamp(time).to_zoned_datetime(zone.clone()).strftime(pattern).to_string()
}

/// `3 turns`, `1 turn`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The parts that are there, with a dot between them.
pub fn dotted<T: Borrow<str>>(parts: impl IntoIterator<Item = Option<T>>) -> String {
    parts.into_iter().flatten().filter(|part| !part.borrow().is_empty()).collect::<Vec<_>>().join(" · ")
}

/// Such as `a.rs, b.rs and 3 more`. Safe to print.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let named: Vec<String> = names.iter().take(most).map(|name| super::clean::excerpt(name.as_ref(), 200)).collect();
    match names.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_stay_narrow_at_every_boundary() {
        assert_eq!(
            [999, 1_000, 9_949, 9_950, 999_499, 999_500].map(tokens),
            ["999", "1.0k", "9.9k", "10k", "999k", "1.0M"]
        );
        assert_eq!([0.0, 0.001, 0.42, 99.999].map(dollars), ["$0.00", "<1¢", "$0.42", "$100"]);
        assert_eq!([-5, 420, 4_200, 72_000, 3_900_000].map(duration), ["0.0s", "0.4s", "4s", "1m12", "1h05"]);
        assert_eq!([210, 1_250, 42_000].map(latency), ["210ms", "1.2s", "42s"]);
        assert_eq!(stopwatch(42_000), "0:42");
    }
}
