//! Mends JSON that Node wrote and serde_json would refuse.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

static ESCAPE: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(b"\\u"));

/// Whether a backslash applies to the byte at `at`.
pub fn is_escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1
}

/// Valid UTF-8 without half surrogate pairs, which Node writes when it cuts a string inside an emoji.
pub fn repaired_json(bytes: &[u8]) -> Cow<'_, str> {
    let mut text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut halves, mut paired) = (Vec::new(), None);
    for at in ESCAPE.find_iter(text.as_bytes()) {
        match unit(at).filter(|_| paired != Some(at) && !is_escaped(text.as_bytes(), at)) {
            Some(0xD800..0xDC00) if matches!(unit(at + 6), Some(0xDC00..0xE000)) => paired = Some(at + 6),
            Some(0xD800..0xE000) => halves.push(at),
            _ => {}
        }
    }
    for at in halves {
        text.to_mut().replace_range(at..at + 6, "\\ufffd");
    }
    text
}
