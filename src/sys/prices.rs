//! The price and context window of each model, and the short name that a model id is known by.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::usage::{Tally, Usage};

/// Claude Code compacts this many tokens before the end of the window.
const KEPT_FREE: u64 = 33_000;
/// 2.1.288 uses the whole window of every model.
const USES_LESS_FROM: [u32; 3] = [2, 1, 289];

/// The window of a model whose id ends in `[1m]`.
const LONG_WINDOW: u64 = 1_000_000;

static BUNDLED: LazyLock<BTreeMap<String, Price>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../assets/prices.toml")).expect("the bundled price table is tested")
});
const WEB_SEARCH_MICRODOLLARS: f64 = 10_000.0;

/// Dollars a million tokens.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Factor,
    output: Factor,
    cache_write: Option<Factor>,
    cache_write_1h: Option<Factor>,
    cache_read: Option<Factor>,
    window: Option<u64>,
    /// How much of the window Claude Code uses, where that is not all.
    used_window: Option<u64>,
    /// The multiplier in fast mode.
    fast: Option<Factor>,
    long_prompt: Option<LongPrompt>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct LongPrompt {
    above: u64,
    times: Factor,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
struct Factor(f64);

impl TryFrom<f64> for Factor {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number.is_finite() && number >= 0.0).then_some(Self(number)).ok_or("expected a number of 0 or more")
    }
}

/// One response's counts, with everything else that its price depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Billed {
    pub usage: Usage,
    /// The part of `usage.cache_write` that lives for an hour.
    pub hour_writes: u64,
    pub web_searches: u64,
    pub fast: bool,
    pub us_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prices(BTreeMap<String, Price>);

impl Prices {
    pub fn with_overrides(overrides: &BTreeMap<String, Price>) -> Self {
        let mut table = BUNDLED.clone();
        table.extend(overrides.iter().map(|(model, price)| (short_name(model).to_owned(), price.clone())));
        Self(table)
    }

    pub fn of(&self, model: &str) -> Option<&Price> {
        self.0.get(short_name(model))
    }

    /// The size at which this version of Claude Code compacts the model's context, unless a setting says otherwise.
    pub fn compaction_point(&self, model: &str, version: Option<&str>, used: u64) -> Option<u64> {
        let price = self.of(model);
        let window = if model.ends_with("[1m]") { LONG_WINDOW } else { price?.window? };
        let uses_less = version.is_none_or(|version| crate::sys::text::version_is_at_least(version, USES_LESS_FROM));
        let used_window = if uses_less { price.and_then(|price| price.used_window) } else { None };
        // A context past one size shows that the session has the next.
        let sizes = [used_window, Some(window), used.checked_next_multiple_of(LONG_WINDOW)];
        let size = sizes.into_iter().flatten().find(|size| used <= *size).unwrap_or(used);
        Some(size.saturating_sub(KEPT_FREE).max(size / 2))
    }

    pub fn dollars(&self, model: &str, usage: Usage) -> Option<f64> {
        Billed { usage, ..Billed::default() }.tally(self.of(model)).dollars()
    }
}

impl Billed {
    pub fn tally(&self, price: Option<&Price>) -> Tally {
        let cost = price.map(|price| price.nanodollars(self));
        Tally { usage: self.usage, nanodollars: cost.unwrap_or(0), responses: 1, unpriced: u32::from(cost.is_none()) }
    }
}

impl Default for Prices {
    fn default() -> Self {
        Self::with_overrides(&BTreeMap::new())
    }
}

impl Price {
    fn nanodollars(&self, billed: &Billed) -> u64 {
        let usage = billed.usage;
        let hour_writes = billed.hour_writes.min(usage.cache_write);
        let write = self.cache_write.unwrap_or(self.input);
        let mut microdollars = usage.input as f64 * self.input.0
            + usage.output as f64 * self.output.0
            + (usage.cache_write - hour_writes) as f64 * write.0
            + hour_writes as f64 * self.cache_write_1h.unwrap_or(write).0
            + usage.cache_read as f64 * self.cache_read.unwrap_or(self.input).0;
        if billed.fast {
            microdollars *= self.fast.map_or(1.0, |times| times.0);
        }
        if billed.us_only {
            microdollars *= 1.1;
        }
        if let Some(long) = self.long_prompt.as_ref().filter(|long| usage.prompt() > long.above) {
            microdollars *= long.times.0;
        }
        microdollars += billed.web_searches as f64 * WEB_SEARCH_MICRODOLLARS;
        (microdollars * 1e3).round() as u64
    }
}

/// `us.anthropic.claude-opus-4-1-20250805-v1:0`, `anthropic/claude-4.1-opus` and `claude-opus-4-1[1m]` are all `opus-4-1`.
pub fn short_name(model: &str) -> &str {
    let mut name = model.split(['[', '@']).next().unwrap_or(model);
    name = name.strip_suffix("-v1:0").unwrap_or(name);
    if let Some((_, claude)) = name.rsplit_once("claude-") {
        // After a colon, a gateway names a revision or a variant.
        name = claude.split(':').next().unwrap_or(claude);
        name = without_last_part(name, |part| part == "latest" || part.strip_prefix('v').is_some_and(is_number));
    }
    name = without_last_part(name, |part| part.len() == 8 && is_number(part));
    if BUNDLED.contains_key(name) {
        return name;
    }
    bundled_spelling(name).unwrap_or(name)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn without_last_part(name: &str, is_mark: impl Fn(&str) -> bool) -> &str {
    match name.rsplit_once('-') {
        Some((stem, last)) if is_mark(last) => stem,
        _ => name,
    }
}

/// The table's name for a model that is written with dots, with a `-0`, or with its family on the other side.
fn bundled_spelling(name: &str) -> Option<&'static str> {
    let (numbers, family): (Vec<&str>, Vec<&str>) = name.split(['-', '.']).partition(|part| is_number(part));
    let version = numbers.strip_suffix(&["0"]).unwrap_or(&numbers).join("-");
    let family = family.join("-");
    let spellings = [format!("{family}-{version}"), format!("{version}-{family}")];
    spellings.iter().find_map(|spelling| BUNDLED.get_key_value(spelling)).map(|(known, _)| known.as_str())
}

/// How near a context is to its compaction, from 0 to 1.
pub fn share_of(used: u64, compacts_at: u64) -> f64 {
    (used as f64 / compacts_at.max(1) as f64).min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_lose_dates_and_provider_marks_but_match_whole() {
        for (id, name) in [
            ("claude-opus-4-1-20250805", "opus-4-1"),
            ("claude-opus-5-6[1m]", "opus-5-6"),
            ("us.anthropic.claude-sonnet-4-20250514-v1:0", "sonnet-4"),
            ("claude-3-5-haiku@20241022", "3-5-haiku"),
            ("gpt-6", "gpt-6"),
            ("us.anthropic.claude-opus-4-6-v1", "opus-4-6"),
            ("anthropic/claude-sonnet-4.5", "sonnet-4-5"),
            ("anthropic/claude-4.1-opus-20250805", "opus-4-1"),
            ("anthropic/claude-3.7-sonnet:thinking", "3-7-sonnet"),
            ("claude-3-5-haiku-latest", "3-5-haiku"),
            ("claude-sonnet-4-0", "sonnet-4"),
            ("llama3.1:8b", "llama3.1:8b"),
        ] {
            assert_eq!(short_name(id), name);
        }
        assert!(Prices::default().of("claude-opus-5-9").is_none());
    }

    #[test]
    fn lifetimes_speed_region_and_long_prompts_change_the_price() {
        let prices = Prices::default();
        let usage = Usage { input: 10, output: 50, cache_write: 1_000, cache_read: 20_000 };
        let plain = Billed { usage, ..Billed::default() };
        let cost = |model, billed: Billed| billed.tally(prices.of(model)).nanodollars;
        assert_eq!(cost("claude-opus-5-6", plain), 10_040_000);
        assert_eq!(cost("claude-opus-5-6", Billed { hour_writes: 1_000, ..plain }), 13_040_000);
        assert_eq!(cost("claude-opus-5-6", Billed { fast: true, ..plain }), 20_080_000);
        assert_eq!(cost("claude-opus-5-6", Billed { us_only: true, ..plain }), 11_044_000);
        let long = Billed { usage: Usage { input: 200_000, ..Usage::default() }, ..plain };
        assert_eq!(cost("claude-haiku-5-5", long), 100_000_000);
        assert_eq!(plain.tally(prices.of("gpt-6")).dollars(), None);
    }

    #[test]
    fn fast_mode_mythos_and_the_long_window_follow_claude_code() {
        let prices = Prices::default();
        let fast = Billed { usage: Usage { input: 1_000_000, ..Usage::default() }, fast: true, ..Billed::default() };
        for (model, dollars) in [("opus-4-8", 10.0), ("opus-4-7", 30.0), ("opus-4-6", 30.0), ("opus-4-5", 5.0)] {
            assert_eq!(fast.tally(prices.of(model)).dollars(), Some(dollars), "{model}");
        }
        for version in ["5", "5-1", "5-2"] {
            assert_eq!(prices.of(&format!("claude-mythos-{version}")), Some(&BUNDLED[&format!("fable-{version}")]));
        }
        let point = |model| prices.compaction_point(model, None, 50_000);
        assert_eq!(point("claude-sonnet-4-6"), Some(167_000));
        assert_eq!(point("claude-sonnet-4-6[1m]"), Some(967_000));
        assert_eq!(point("unlisted[1m]"), Some(967_000));
    }
}
