//! A regex in JavaScript's dialect, matched as Node matches it: on UTF-16 units.

use std::cell::OnceCell;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::outline::{self, Outline, compile};
use crate::sys::text::excerpt;

const LONGEST: usize = 8_000;
const DEEPEST: usize = 64;
/// How far a look-ahead or a look-behind is sure to see in a stream, in UTF-16 units.
pub const LOOK_AROUND: usize = 200;

/// Which matches in a part of a stream are wanted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Search {
    pub from: usize,
    /// Enough text follows them that nothing can undo them.
    pub only_settled: bool,
}

impl Search {
    pub const WHOLE: Self = Self { from: 0, only_settled: false };
}

pub struct Pattern {
    exact: regress::Regex,
    outline: Option<Outline>,
    /// The outline, compiled when a text first holds its words.
    quick: OnceCell<Option<regex::bytes::Regex>>,
    written: String,
    /// Matches only where enough text follows. It is compiled when a stream first needs it.
    settled: OnceCell<Option<regress::Regex>>,
}

/// A text, with its UTF-16 form made only if a match has to be confirmed.
pub struct Haystack<'a> {
    pub text: &'a str,
    units: OnceCell<Vec<u16>>,
}

impl<'a> Haystack<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, units: OnceCell::new() }
    }

    fn byte_of(&self, unit: usize) -> usize {
        let mut units = 0;
        let mut chars = self.text.char_indices();
        chars
            .find(|(_, c)| {
                units += c.len_utf16();
                units > unit
            })
            .map_or(self.text.len(), |(at, _)| at)
    }
}

/// The flags of a leading `(?ims)`, and the rest.
fn split_flags(written: &str) -> (&str, &str) {
    let leading = written.strip_prefix("(?").and_then(|rest| rest.split_once(')'));
    leading.filter(|(flags, _)| !flags.is_empty() && flags.chars().all(|c| "ims".contains(c))).unwrap_or(("", written))
}

fn compile_written(written: &str) -> Result<regress::Regex, String> {
    let mut depth = 0_usize;
    let is_deep = written.replace("\\(", "").chars().any(|c| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        depth > DEEPEST
    });
    if written.len() > LONGEST || is_deep {
        return Err(format!("a regex may have at most {LONGEST} bytes and {DEEPEST} levels of groups"));
    }
    let (flags, source) = split_flags(written);
    compile(source, flags).map_err(|error| format!("bad regex `{}`: {error}", excerpt(written, 60)))
}

pub fn check(written: &str) -> Result<(), String> {
    compile_written(written).map(drop)
}

/// How many UTF-16 units must follow a match of this regex to settle it.
pub(super) fn reach(source: &str) -> usize {
    let mut reach = 0;
    let mut is_in_class = false;
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                let escaped = characters.next();
                if !is_in_class && matches!(escaped, Some('b' | 'B')) {
                    reach = 1;
                }
            }
            '[' => is_in_class = true,
            ']' => is_in_class = false,
            '$' if !is_in_class => reach = 1,
            '(' if !is_in_class && matches!(characters.as_str().get(..2), Some("?=" | "?!")) => return LOOK_AROUND,
            _ => {}
        }
    }
    reach
}

impl Pattern {
    pub fn new(written: &str) -> Result<Self, String> {
        let (flags, source) = split_flags(written);
        Ok(Self {
            exact: compile_written(written)?,
            outline: outline::of(source, flags),
            quick: OnceCell::new(),
            written: written.to_owned(),
            settled: OnceCell::new(),
        })
    }

    /// Groups of words in lower case. A matching text holds a word of each.
    pub fn needs(&self) -> &[Vec<String>] {
        self.outline.as_ref().map_or(&[], |outline| &outline.needs)
    }

    pub fn prepare(&self) -> Option<&regex::bytes::Regex> {
        let compile = |outline: &Outline| {
            regex::bytes::RegexBuilder::new(&outline.regex).unicode(false).size_limit(1 << 20).build().ok()
        };
        self.quick.get_or_init(|| compile(self.outline.as_ref()?)).as_ref()
    }

    /// The first match, in bytes. `backtracking` is told when the part that can take for ever begins, and ends.
    pub fn search(&self, haystack: &Haystack<'_>, search: Search, backtracking: impl Fn(bool)) -> Option<Range<usize>> {
        let text = haystack.text;
        let earliest = self.prepare().map_or(Some(0), |quick| Some(quick.find(text.as_bytes())?.start()))?;
        let start = text[..text.floor_char_boundary(earliest.max(search.from))].encode_utf16().count();
        let regex = if search.only_settled { self.settled()? } else { &self.exact };
        let units = haystack.units.get_or_init(|| text.encode_utf16().collect());
        backtracking(true);
        let found = regex.find_from_ucs2(units, start).next();
        backtracking(false);
        let found = found?;
        Some(haystack.byte_of(found.start())..haystack.byte_of(found.end()))
    }

    fn settled(&self) -> Option<&regress::Regex> {
        let (flags, source) = split_flags(&self.written);
        self.settled.get_or_init(|| compile(&format!("(?:{source})(?=[^]{{{}}})", reach(source)), flags).ok()).as_ref()
    }
}
