//! Steps through JSON, and leaps over what is not asked for.
//!
//! Most of a transcript is tool output that a summary never shows. serde_json checks every escape in it, and refuses a
//! whole record for one bad byte or half a surrogate pair. Here an unwanted string costs only the search for its end,
//! and a wanted one is mended.

use std::borrow::Cow;

use wide::u8x32;

use crate::sys::text::{is_escaped, repaired_json};

/// Only values that are read count. Those that are passed over may nest without limit.
const DEEPEST: u8 = 64;
const BLOCK: usize = 32;

/// The text is not JSON.
#[derive(Debug)]
pub struct Broken;

pub type Read<T = ()> = Result<T, Broken>;

/// A value that was put aside unread.
#[derive(Clone, Copy)]
pub struct Raw<'a>(pub &'a [u8]);

impl<'a> Raw<'a> {
    pub fn json(self) -> Cow<'a, str> {
        repaired_json(self.0)
    }
}

/// Each method that reads a value expects that `peek` has shown its first byte.
pub struct Skim<'a> {
    bytes: &'a [u8],
    at: usize,
    depth: u8,
}

impl<'a> Skim<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0, depth: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Read<u8> {
        loop {
            match *self.bytes.get(self.at).ok_or(Broken)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Ok(byte),
            }
        }
    }

    #[inline(always)]
    pub fn text(&mut self) -> Read<Cow<'a, str>> {
        let (quoted, has_escapes) = self.string()?;
        match (!has_escapes).then(|| str::from_utf8(&quoted[1..quoted.len() - 1])) {
            Some(Ok(text)) => Ok(text.into()),
            _ => decoded(quoted).map(Cow::Owned),
        }
    }

    pub fn number(&mut self) -> Read<f64> {
        match self.word()? {
            digits if digits.len() < 20 && digits.iter().all(u8::is_ascii_digit) => {
                Ok(digits.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0')) as f64)
            }
            number => serde_json::from_slice(number).map_err(|_| Broken),
        }
    }

    /// `read` is given each key of an object, and must read or pass over its value.
    #[inline(always)]
    pub fn members(&mut self, mut read: impl FnMut(&mut Self, &[u8]) -> Read) -> Read {
        self.inside(b'}', |json| {
            let (quoted, has_escapes) = if json.peek()? == b'"' { json.string()? } else { return Err(Broken) };
            let spelt = has_escapes.then(|| decoded(quoted)).transpose()?;
            json.take(b':')?.then_some(()).ok_or(Broken)?;
            read(json, spelt.as_ref().map_or(&quoted[1..quoted.len() - 1], String::as_bytes))
        })
    }

    /// `read` must read or pass over each item of a list.
    pub fn items(&mut self, read: impl FnMut(&mut Self) -> Read) -> Read {
        self.inside(b']', read)
    }

    /// Any value. It is checked only so far as to tell a whole one from a torn one.
    pub fn pass_over(&mut self) -> Read<Raw<'a>> {
        self.peek()?;
        let start = self.at;
        let mut depth = 0_usize;
        loop {
            match self.peek()? {
                b'"' => {
                    self.string()?;
                    // A record that is glued behind a torn string seems to end that string with its first key.
                    if depth > 0 && !matches!(self.peek()?, b':' | b',' | b']' | b'}') {
                        return Err(Broken);
                    }
                }
                b'{' | b'[' => {
                    depth += 1;
                    self.at += 1;
                }
                b'}' | b']' if depth > 0 => {
                    depth -= 1;
                    self.at += 1;
                }
                b':' | b',' if depth > 0 => self.at += 1,
                _ => drop(self.word()?),
            }
            if depth == 0 {
                return Ok(Raw(&self.bytes[start..self.at]));
            }
        }
    }

    #[inline(always)]
    fn inside(&mut self, close: u8, mut read: impl FnMut(&mut Self) -> Read) -> Read {
        if self.depth == DEEPEST {
            return Err(Broken);
        }
        self.at += 1;
        self.depth += 1;
        let mut goes_on = self.peek()? != close;
        while goes_on {
            read(self)?;
            goes_on = self.take(b',')?;
        }
        self.depth -= 1;
        self.take(close)?.then_some(()).ok_or(Broken)
    }

    /// Steps over `byte` if it comes next.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> Read<bool> {
        let found = self.peek()? == byte;
        if found {
            self.at += 1;
        }
        Ok(found)
    }

    /// A string with its quotes, and whether it holds escapes.
    #[inline(always)]
    fn string(&mut self) -> Read<(&'a [u8], bool)> {
        let start = self.at;
        let (quote, has_escapes) = closing_quote(self.bytes, start + 1).ok_or(Broken)?;
        self.at = quote + 1;
        Ok((&self.bytes[start..self.at], has_escapes))
    }

    /// A number, `true`, `false` or `null`, unchecked.
    #[inline(always)]
    fn word(&mut self) -> Read<&'a [u8]> {
        let rest = self.rest();
        let length =
            rest.iter().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')).count();
        self.at += length;
        (length > 0).then_some(&rest[..length]).ok_or(Broken)
    }
}

/// Where a block of bytes equals `byte`.
#[inline(always)]
fn places(block: &[u8; BLOCK], byte: u8) -> u8x32 {
    u8x32::from_array(*block).simd_eq(u8x32::splat(byte))
}

/// The first quote from `at` on that is not escaped, and whether an escape lies before it.
#[inline(always)]
fn closing_quote(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    while let Some(block) = bytes.get(at..)?.first_chunk() {
        let marks = (places(block, b'"') | places(block, b'\\')).to_bitmask();
        at += marks.trailing_zeros() as usize;
        match marks {
            0 => {}
            _ if bytes[at] == b'"' => return Some((at, false)),
            _ => return Some((next_bare_quote(bytes, at + 1)?, true)),
        }
    }
    let quote = next_bare_quote(bytes, at)?;
    Some((quote, bytes[at..quote].contains(&b'\\')))
}

/// Code is full of escapes, so this does not stop at each.
fn next_bare_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    let is_bare = |at: &usize| bytes[*at] == b'"' && !is_escaped(bytes, *at);
    while let Some(window) = bytes.get(at.wrapping_sub(2)..).and_then(<[u8]>::first_chunk::<{ BLOCK + 2 }>) {
        let (two_before, before, block) = (window.first_chunk()?, window[1..].first_chunk()?, window.last_chunk()?);
        let mut doubtful = (places(block, b'"') & (!places(before, b'\\') | places(two_before, b'\\'))).to_bitmask();
        while doubtful != 0 {
            if let Some(quote) = Some(at + doubtful.trailing_zeros() as usize).filter(is_bare) {
                return Some(quote);
            }
            doubtful &= doubtful - 1;
        }
        at += BLOCK;
    }
    (at..bytes.len()).find(is_bare)
}

#[cold]
fn decoded(quoted: &[u8]) -> Read<String> {
    serde_json::from_str(&repaired_json(quoted)).map_err(|_| Broken)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn read(json: &mut Skim<'_>) -> Read<Value> {
        let (mut members, mut items) = (serde_json::Map::new(), Vec::new());
        match json.peek()? {
            b'{' => json
                .members(|json, key| read(json).map(|it| drop(members.insert(String::from_utf8_lossy(key).into(), it))))
                .map(|()| members.into()),
            b'[' => json.items(|json| read(json).map(|item| items.push(item))).map(|()| items.into()),
            b'"' => json.text().map(Value::from),
            b'-' | b'0'..=b'9' => json.number().map(Value::from),
            _ => serde_json::from_slice(json.pass_over()?.0).map_err(|_| Broken),
        }
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || "([a-z {}:,]{0,40}[\"\\\\\n\u{1}é界😀]{0,3}){0,8}";
        let leaf = prop_oneof![
            any::<Option<bool>>().prop_map(Value::from),
            any::<i16>().prop_map(|number| json!(f64::from(number) / 8.0)),
            text().prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 40, 5, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..5).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn it_reads_what_serde_json_wrote_and_no_part_of_it(inner in any_json(), pretty: bool, cut: prop::sample::Index) {
            let whole = json!({"inner": inner});
            let text = if pretty { format!("{whole:#}") } else { whole.to_string() };
            // Whole numbers are written as Node writes them.
            let text = text.replace(".0,", ",");
            let twice = text.repeat(2);
            let mut json = Skim::new(twice.as_bytes());
            prop_assert_eq!(read(&mut json).unwrap(), whole);
            prop_assert_eq!(json.pass_over().unwrap().0, text.as_bytes());

            let torn = [&text.as_bytes()[..1 + cut.index(text.len() - 1)], br#"{"type":"user","text":"}}}}}}"}"#].concat();
            prop_assert!(read(&mut Skim::new(&torn)).is_err() && Skim::new(&torn).pass_over().is_err());
        }
    }

    #[test]
    fn depth_is_limited_only_where_it_is_read() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        assert!(read(&mut Skim::new(deep.as_bytes())).is_err());
        assert_eq!(Skim::new(deep.as_bytes()).pass_over().unwrap().0.len(), deep.len());
    }
}
