//! Making other people's text safe and short enough to show or store.

mod clean;
mod emoji;
pub mod format;
mod gist;
mod json;
pub mod quoting;
mod secrets;
mod width;

pub use self::clean::{clean, excerpt, for_screen, head, json_for_terminal, spelt_out, tail};
pub use self::gist::{gist, pull_request_in, with_short_links};
pub use self::json::{is_escaped, repaired_json};
pub use self::secrets::{loggable, mask, mask_parts};
pub use self::width::{fit, pad, width};

/// The candidate that `word` is most likely a misspelling of.
pub fn likely_spelling<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map(|(_, candidate)| candidate)
}

/// A file that a person saved, whatever their editor made of it: UTF-8 or UTF-16, a BOM, any line ending.
pub fn decode_file(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Compares a dotted version such as `2.1.358`.
pub fn version_is_at_least(version: &str, least: [u32; 3]) -> bool {
    version.split(['.', '-']).map_while(|part| part.parse::<u32>().ok()).ge(least)
}

/// A compact stand-in for an id or a text, where only equality matters.
pub fn fingerprint(value: impl std::hash::Hash) -> u64 {
    use std::hash::BuildHasher;
    foldhash::quality::FixedState::default().hash_one(value)
}

/// `/a/b/config.toml:3: bad` as `config.toml:3: bad`, for where the folder would crowd the message out.
pub fn without_folder(message: &str) -> &str {
    let place = message.split_once(": ").filter(|_| message.starts_with('/')).map_or("", |(place, _)| place);
    &message[place.rfind('/').map_or(0, |slash| slash + 1)..]
}

/// What stands between `<name>` and its end.
pub fn tag<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>")).map_or(rest, |(inside, _)| inside).trim())
}
