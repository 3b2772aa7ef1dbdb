//! Goes through the events of one file from its start, for folds that keep nothing, such as rule replay.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::ops::{ControlFlow, Range};
use std::path::Path;

use super::events;
use super::tail::{Line, Tail};
use crate::session::event::Event;

/// Only lines that `is_wanted` are parsed. What a compaction wrote again is passed over.
pub fn walk(path: &Path, is_wanted: impl Fn(&[u8]) -> bool, on_event: impl FnMut(Event<'_>)) -> std::io::Result<()> {
    walk_range(path, 0..u64::MAX, is_wanted, on_event)
}

/// As `walk`, for the lines between two offsets.
pub fn walk_range(
    path: &Path,
    range: Range<u64>,
    is_wanted: impl Fn(&[u8]) -> bool,
    mut on_event: impl FnMut(Event<'_>),
) -> std::io::Result<()> {
    let mut seen = HashSet::new();
    let mut on_new_event = |event: Event<'_>| {
        let is_new = event.identity().is_none_or(|identity| seen.insert(identity));
        if is_new {
            on_event(event);
        }
    };
    let on_line = |line: Line<'_>| {
        if let Line::Whole { at, bytes } = line
            && is_wanted(bytes)
        {
            events::of_line(at, bytes, &mut on_new_event);
        }
    };
    Tail::at(range.start).read(&File::open(path)?, range.end, on_line, |_| ControlFlow::Continue(()))
}

/// Whether an event passes `test`. Only lines that `is_wanted` are parsed, and none after the first that passes.
pub fn any(path: &Path, is_wanted: impl Fn(&[u8]) -> bool, test: impl Fn(&Event<'_>) -> bool) -> std::io::Result<bool> {
    let has_passed = Cell::new(false);
    let on_line = |line: Line<'_>| {
        if let Line::Whole { at, bytes } = line
            && !has_passed.get()
            && is_wanted(bytes)
        {
            events::of_line(at, bytes, |event| has_passed.set(has_passed.get() || test(&event)));
        }
    };
    let pause = |_| if has_passed.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    Tail::at(0).read(&File::open(path)?, u64::MAX, on_line, pause)?;
    Ok(has_passed.get())
}
