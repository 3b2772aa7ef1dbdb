//! Gets every record out of one line, however damaged the rest of it is.

use std::sync::LazyLock;

use memchr::memmem;

use super::record::Record;
use crate::text::{is_escaped, repaired_json};

/// Calls `on_record` for each record in the line. False when some of the line had to be skipped.
pub fn parse(bytes: &[u8], on_record: impl FnMut(Record<'_>)) -> bool {
    is_request_record(bytes) || records(&repaired_json(bytes), on_record)
}

/// Gives the text for `records`, with long tool output cut short, unless the line says nothing that we show.
pub fn with_short_text(bytes: &[u8], take: impl FnOnce(&str)) {
    if !is_request_record(bytes) {
        take(&repaired_json(&super::hollow::without_bulk(bytes)));
    }
}

/// As `parse`, for text that is known to be valid.
pub fn records<'a>(text: &'a str, mut on_record: impl FnMut(Record<'a>)) -> bool {
    let mut rest = trimmed(text);
    while !rest.is_empty() {
        let Some((record, length)) = first_record(rest) else {
            last_record(rest).map(on_record);
            return false;
        };
        on_record(record);
        rest = trimmed(&rest[length..]);
    }
    true
}

pub fn ends_in_record(bytes: &[u8]) -> bool {
    let text = repaired_json(bytes);
    let text = trimmed(&text);
    first_record(text).is_some_and(|(_, length)| length == text.len()) || last_record(text).is_some()
}

/// Request records are most of a new transcript's bytes and say nothing that we show.
fn is_request_record(bytes: &[u8]) -> bool {
    // A record glued behind a torn one would be lost with it, so such a line takes the slow path.
    static UUID: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(br#""uuid":"#));
    bytes.starts_with(br#"{"type":"api-request"#) && bytes.ends_with(b"}") && UUID.find(bytes).is_none()
}

/// A crash can leave a run of NULs where the file system had no data yet.
fn trimmed(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_ascii_whitespace() || c == '\u{feff}' || c == '\0')
}

fn first_record(text: &str) -> Option<(Record<'_>, usize)> {
    let mut records = serde_json::Deserializer::from_str(text).into_iter();
    let record = text.starts_with('{').then(|| records.next())??.ok()?;
    Some((record, records.byte_offset()))
}

/// The whole record that follows a torn one.
fn last_record(text: &str) -> Option<Record<'_>> {
    let start = start_of_last_object(text.as_bytes())?;
    let (record, _) = first_record(&text[start..])?;
    // The object may as well be the last value inside the torn record.
    let could_be_value = text[..start].trim_end().ends_with([':', ',', '[']);
    (record.kind.0.is_some() && (record.session_id.0.is_some() || !could_be_value)).then_some(record)
}

fn start_of_last_object(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut in_string) = (0_usize, false);
    for at in (0..bytes.len()).rev() {
        match bytes[at] {
            b'"' if !is_escaped(bytes, at) => in_string = !in_string,
            b'}' if !in_string => depth += 1,
            b'{' if !in_string && depth == 1 => return Some(at),
            b'{' if !in_string => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    None
}
