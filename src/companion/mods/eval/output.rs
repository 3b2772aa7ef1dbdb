//! Fits what a cell printed and how it ended into one result.

use crate::sys::text::{self, format};

/// In characters.
pub const OUTPUT_LIMIT: usize = 50_000;

/// `ending` is the cell's value or its error.
pub fn compose(printed: &str, ending: &str) -> String {
    let kept_ending = text::head(ending, OUTPUT_LIMIT);
    let kept_printed = text::head(printed, OUTPUT_LIMIT - kept_ending.chars().count());
    let is_cut = kept_printed.len() < printed.len() || kept_ending.len() < ending.len();
    let mark = format!("[cut at {} characters]", format::tokens(OUTPUT_LIMIT as u64));
    // A flood must not push the ending out, and Claude Code shows only the start of a long result.
    let mut parts = if is_cut { vec![kept_ending, &mark, kept_printed] } else { vec![printed.trim_end(), ending] };
    parts.retain(|part| !part.is_empty());
    if parts.is_empty() { "(no output)".to_owned() } else { parts.join("\n") }
}
