//! Cuts the middle out of long tool output before a line is parsed. It is most of what is left of a transcript once
//! request records are skipped, a fold needs only its start, and this is many times quicker than a JSON parser.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::text::is_escaped;

/// Enough for an excerpt in any script, or for one behind the preamble of an agent's report.
const HEAD: usize = 800;
/// A record that is glued behind a torn one begins in what looks like the end of a string.
const TAIL: usize = 16;
const BLOCK: usize = 32;

static RESULT: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(br#""type":"tool_result""#));

pub fn without_bulk(line: &[u8]) -> Cow<'_, [u8]> {
    let Some(mut quote) = RESULT.find(line).filter(|_| line.len() > HEAD) else { return Cow::Borrowed(line) };
    let (mut kept, mut copied, mut head) = (Vec::with_capacity(2 * HEAD), 0, HEAD);
    while let Some(next) = next_quote(line, quote + 1) {
        let start = std::mem::replace(&mut quote, next) + 1;
        match &line[start..next] {
            // Another record, whose text may be a prompt.
            b"message" => return Cow::Borrowed(line),
            // Of its copy of the output, only short fields are read.
            b"toolUseResult" => head = TAIL,
            text if text.len() > head + 16 * TAIL && line[..start].ends_with(b":\"") => {
                if let (Some(from), Some(to)) = (
                    (head..head + 4 * TAIL).find(|at| may_cut(text, *at)),
                    (text.len() - 5 * TAIL..text.len() - TAIL).rfind(|at| may_cut(text, *at)),
                ) {
                    kept.extend_from_slice(&line[copied..start + from]);
                    copied = start + to;
                }
            }
            _ => {}
        }
    }
    kept.extend_from_slice(&line[copied..]);
    Cow::Owned(kept)
}

/// Not inside an escape or a character.
fn may_cut(text: &[u8], at: usize) -> bool {
    !text[at - 6..at].contains(&b'\\') && text[at] & 0xC0 != 0x80
}

/// The next quote that is not escaped, from `from`, which is at least 2.
fn next_quote(bytes: &[u8], from: usize) -> Option<usize> {
    let is_bare = |at: &usize| bytes[*at] == b'"' && !is_escaped(bytes, *at);
    let mut at = from;
    while let Some(window) = bytes.get(at - 2..).and_then(<[u8]>::first_chunk::<{ BLOCK + 2 }>) {
        // Without branches, so that the compiler tests a whole block at once.
        let may_hold_one = (0..BLOCK)
            .fold(false, |any, i| any | ((window[i + 2] == b'"') & ((window[i + 1] != b'\\') | (window[i] == b'\\'))));
        if may_hold_one && let Some(found) = (at..at + BLOCK).find(is_bare) {
            return Some(found);
        }
        at += BLOCK;
    }
    (at..bytes.len()).find(is_bare)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn what_is_left_is_the_same_record_with_the_start_of_its_output(output in "([a-z ]{0,20}[\"\\\\\n\u{1}é界😀]{0,3}){50,400}") {
            let record = |output: &str| json!({"message": {"content": [{"type": "tool_result", "content": output}]}, "toolUseResult": {"stdout": output, "agentId": "a1"}});
            let line = record(&output).to_string();
            let left: Value = serde_json::from_slice(&without_bulk(line.as_bytes())).unwrap();
            prop_assert!(left["message"]["content"][0]["content"].as_str().unwrap().starts_with(crate::text::head(&output, 200)));
            prop_assert_eq!(&left["toolUseResult"]["agentId"], "a1");
            let glued = format!("{}{}", crate::text::head(&line, 2_000), json!({"message": {"content": output}}));
            prop_assert!(*without_bulk(glued.as_bytes()) == *glued.as_bytes());
        }
    }
}
