//! Tells a progress update from reasoning. Current models say what they do between tool calls in thinking blocks,
//! and Claude Code shows those as replies.

use base64::Engine;
use memchr::memmem;

/// In base64 characters. The header comes before the encrypted thinking, which can be very long.
const HEADER: usize = 512;

/// `display` is what the request asked for. Under `updates`, only a progress update has text.
pub fn is_progress_update(signature: &str, display: Option<&str>) -> bool {
    let start = &signature.as_bytes()[..signature.len().min(HEADER)];
    let header = base64::prelude::BASE64_STANDARD.decode(start).unwrap_or_default();
    // A signature is a protobuf. These are its field 8, with each word's length.
    let has = |field: &[u8]| memmem::find(&header, field).is_some();
    has(b"\x42\x09narration") || (display == Some("updates") && !has(b"\x42\x08thinking"))
}
