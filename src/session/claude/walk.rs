//! Goes through everything that was said and called in one file, for replaying and searching. It keeps nothing.

use std::collections::HashSet;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use super::prompt::{self, Said};
use super::record::Record;
use super::skim::Raw;
use super::tail::{Line, Tail};
use super::{line, loose};
use crate::sys::text::fingerprint;

pub enum Utterance<'a> {
    Prompt(&'a str),
    Text(&'a str),
    Thinking(&'a str),
    Call { tool: &'a str, input: Raw<'a> },
}

/// Where an utterance stands.
#[derive(Clone, Copy)]
pub struct Place {
    pub at: u64,
    pub in_subagent: bool,
}

/// Only lines that `is_wanted` are parsed. What a compaction wrote again is passed over.
pub fn walk(
    path: &Path,
    is_wanted: impl Fn(&[u8]) -> bool,
    mut on: impl FnMut(Place, Utterance<'_>),
) -> std::io::Result<()> {
    let mut seen = HashSet::new();
    let mut on_record = |at: u64, record: Record<'_>| {
        let place = Place { at, in_subagent: record.is_sidechain.is_set() };
        let mut is_new = |text: &str| record.timestamp.get().is_none_or(|time| seen.insert(fingerprint((time, text))));
        match prompt::said(&record) {
            Some(Said::Prompt { origin, text, .. }) if is_new(&text) => {
                on(place, Utterance::Prompt(prompt::headline(origin, &text)))
            }
            Some(Said::Message(text)) if is_new(&text) => on(place, Utterance::Prompt(&text)),
            _ if record.kind.get() != Some("assistant") => {}
            _ => {
                for block in record.blocks() {
                    match (block.text.get(), block.input, loose::part::<std::borrow::Cow<'_, str>>(block.thinking)) {
                        (Some(text), ..) if is_new(text) => on(place, Utterance::Text(text)),
                        (_, Some(input), _) if is_new(block.id.text()) => {
                            on(place, Utterance::Call { tool: block.name.text(), input })
                        }
                        (.., Some(text)) if is_new(&text) => on(place, Utterance::Thinking(&text)),
                        _ => {}
                    }
                }
            }
        }
    };
    let on_line = |found: Line<'_>| match found {
        Line::Whole { at, bytes } if is_wanted(bytes) => drop(line::parse(bytes, |record| on_record(at, record))),
        _ => {}
    };
    Tail::at(0).read(&File::open(path)?, u64::MAX, on_line, |_| ControlFlow::Continue(()))
}
