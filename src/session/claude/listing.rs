//! A file's text, recovered from the numbered lines that Read showed the model.

use serde_json::Value;

use crate::session::call::Listing;
use crate::session::event::LazyInput;

/// Read stops here when the call sets no limit.
const DEFAULT_LIMIT: usize = 2000;

impl Listing {
    /// The most lines that a call of Read can give.
    pub fn limit_of(input: &dyn LazyInput) -> usize {
        let input: Value = serde_json::from_str(&input.json()).unwrap_or_default();
        input["limit"].as_u64().map_or(DEFAULT_LIMIT, |limit| limit as usize)
    }

    pub fn of_read(output: &str, limit: usize) -> Option<Self> {
        let (first, _) = output.split('\n').next().and_then(numbered)?;
        let mut lines = Vec::new();
        for line in output.split('\n') {
            match numbered(line) {
                Some((number, text)) if number.checked_sub(first) == Some(lines.len() as u64) => lines.push(text),
                _ => break,
            }
        }
        let reaches_end = lines.len() < limit;
        let mut text = lines.join("\n");
        if !reaches_end {
            text.push('\n');
        }
        Some(Self { skipped: first.saturating_sub(1), text, is_whole: reaches_end && first <= 1 })
    }
}

/// Older versions put an arrow after the number, newer ones a tab.
fn numbered(line: &str) -> Option<(u64, &str)> {
    let (number, text) = line.split_once(['\t', '→'])?;
    Some((number.trim_start().parse::<u32>().ok()?.into(), text))
}
