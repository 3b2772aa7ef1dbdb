//! Gets every record out of one line, however damaged the rest of it is.

use std::sync::LazyLock;

use memchr::memmem;

use super::loose::Object;
use super::record::Record;
use super::skim::Skim;
use crate::sys::text::is_escaped;

/// Calls `on_record` for each record in the line. False when some of the line had to be skipped.
///
/// A record is large, so it is lent and not moved.
pub fn parse<'a>(bytes: &'a [u8], mut on_record: impl FnMut(&mut Record<'a>)) -> bool {
    if is_request_record(bytes) {
        return true;
    }
    if memchr::memchr(0, bytes).is_none() {
        return parse_stretch(bytes, &mut on_record);
    }
    // A hole that a crash left may have swallowed a newline, so what lies on its two sides is never one record.
    bytes.split(|byte| *byte == 0).filter(|stretch| !parse_stretch(stretch, &mut on_record)).count() == 0
}

fn parse_stretch<'a>(bytes: &'a [u8], on_record: &mut impl FnMut(&mut Record<'a>)) -> bool {
    let mut rest = trimmed(bytes);
    while !rest.is_empty() {
        let mut record = Record::default();
        let Some(after) = read_record(rest, &mut record) else {
            last_record(rest).as_mut().map(on_record);
            return false;
        };
        on_record(&mut record);
        rest = trimmed(after);
    }
    true
}

pub fn ends_in_record(bytes: &[u8]) -> bool {
    let bytes = trimmed(bytes);
    read_record(bytes, &mut Record::default()).is_some_and(<[u8]>::is_empty) || last_record(bytes).is_some()
}

/// Request records are most of a new transcript's bytes and say nothing that we show.
fn is_request_record(bytes: &[u8]) -> bool {
    // A record glued behind a torn one would be lost with it, so such a line takes the slow path.
    static UUID: LazyLock<memmem::Finder<'static>> = LazyLock::new(|| memmem::Finder::new(br#""uuid":"#));
    // Those without a uuid, such as titles, are short.
    let ends_in_short_record = || {
        let end = &bytes[bytes.len().saturating_sub(1024).max(1)..];
        memmem::find(end, br#"{"type":""#).is_some() && start_of_last_object(end).is_some()
    };
    bytes.starts_with(br#"{"type":"api-request"#)
        && bytes.ends_with(b"}")
        && UUID.find(bytes).is_none()
        && !ends_in_short_record()
}

/// A crash can leave a run of NULs where the file system had no data yet.
pub fn trimmed(mut bytes: &[u8]) -> &[u8] {
    loop {
        match bytes.trim_ascii() {
            [0, rest @ ..] | [rest @ .., 0] | [0xEF, 0xBB, 0xBF, rest @ ..] => bytes = rest,
            rest => return rest,
        }
    }
}

/// Reads the record that `bytes` begin with, and gives what follows it.
fn read_record<'a>(bytes: &'a [u8], record: &mut Record<'a>) -> Option<&'a [u8]> {
    let mut json = Skim::new(bytes);
    (bytes.starts_with(b"{") && record.fill(&mut json).is_ok()).then(|| json.rest())
}

/// The whole record that follows a torn one.
fn last_record(bytes: &[u8]) -> Option<Record<'_>> {
    let start = start_of_last_object(bytes)?;
    let mut record = Record::default();
    read_record(&bytes[start..], &mut record)?;
    // The object may as well be the last value inside the torn record.
    let could_be_value = matches!(bytes[..start].trim_ascii_end(), [.., b':' | b',' | b'[']);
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
