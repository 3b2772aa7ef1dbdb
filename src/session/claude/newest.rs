//! Looks up one fact near the end of a transcript that is being written.

use std::fs::File;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::record::Record;
use super::tail::{Line, Tail};
use super::{events, line};
use crate::session::event::{Event, Kind, LastTurn};
use crate::session::target::Found;
use crate::sys::clock::Millis;
use crate::sys::level::Effort;
use crate::sys::paths::Paths;

/// A line lands up to 200 ms after its event.
const PATIENCE: Duration = Duration::from_secs(2);
const PAUSE: Duration = Duration::from_millis(60);
/// Room for a prompt with images, and the request records behind it.
const WINDOW: u64 = 8 << 20;

/// The `promptId` of the record with this `uuid`. It blocks until that is written.
pub fn prompt_id(paths: &Paths, session_id: &str, uuid: &str) -> Option<String> {
    wait_for(paths, session_id, uuid, |record| (record.uuid.text() == uuid).then(|| record.prompt_id.owned()))?
}

/// The effort of the main conversation's first response since a time. It blocks until that is written.
pub fn sent_effort(paths: &Paths, session_id: &str, since: Millis) -> Option<Effort> {
    wait_for(paths, session_id, "\"assistant\"", |record| {
        let is_response = record.kind.text() == "assistant" && !record.is_sidechain.is_set();
        (is_response && record.time() >= Some(since)).then(|| record.sent_effort().cloned())
    })?
}

/// `None` for a session that has no transcript yet. It does not wait for one.
pub fn last_turn(paths: &Paths, session_id: &str) -> Option<LastTurn> {
    let (file, mut tail) = open_near_end(paths, session_id)?;
    let mut last = LastTurn::default();
    let mut on_event = |event: Event<'_>| match event.kind {
        Kind::Response(response) if response.model.is_some() => last.effort = response.effort.cloned(),
        Kind::Reply(text) => {
            text.clone_into(&mut last.reply);
            last.ended_in_error = false;
        }
        Kind::ApiError(_) => last.ended_in_error = true,
        _ => {}
    };
    let on_line = |line: Line<'_>| {
        if let Line::Whole { at, bytes } = line {
            line::parse(bytes, |record| {
                if !record.is_sidechain.is_set() {
                    events::of_record(at, record, &mut on_event);
                }
            });
        }
    };
    tail.read(&file, u64::MAX, on_line, |_| ControlFlow::Continue(())).ok()?;
    Some(last)
}

/// Only lines that hold `mark` are parsed.
fn wait_for<T>(paths: &Paths, session_id: &str, mark: &str, pick: impl Fn(&Record<'_>) -> Option<T>) -> Option<T> {
    let began = Instant::now();
    let mut opened = None;
    let mut found = None;
    while found.is_none() && began.elapsed() < PATIENCE {
        std::thread::sleep(PAUSE);
        opened = opened.or_else(|| open_near_end(paths, session_id));
        let Some((file, tail)) = &mut opened else { continue };
        let on_line = |line: Line<'_>| {
            if let Line::Whole { bytes, .. } = line
                && found.is_none()
                && memchr::memmem::find(bytes, mark.as_bytes()).is_some()
            {
                line::parse(bytes, |record| found = pick(record));
            }
        };
        tail.read(file, u64::MAX, on_line, |_| ControlFlow::Continue(())).ok()?;
    }
    found
}

fn open_near_end(paths: &Paths, session_id: &str) -> Option<(File, Tail)> {
    let file = File::open(Found::with_id(paths, session_id).path?).ok()?;
    let tail = match file.metadata().ok()?.len().checked_sub(WINDOW) {
        Some(start) => Tail::after(&file, start).ok()?,
        None => Tail::at(0),
    };
    Some((file, tail))
}
