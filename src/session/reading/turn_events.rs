//! Goes once through the events of one turn or one agent, for folds that are run on demand.

use std::collections::HashSet;
use std::io;

use crate::session::claude::walk::walk_range;
use crate::session::event::{Event, Kind, Place};
use crate::session::turns::summary::{Part, Source};
use crate::sys::text::fingerprint;

pub fn read(source: &Source, mut on_event: impl FnMut(Event<'_>)) -> io::Result<()> {
    let mut chain = HashSet::new();
    let mut compacted_at = None;
    let mut is_wanted = false;
    let range = source.start..source.end.unwrap_or(u64::MAX);
    walk_range(
        &source.path,
        range,
        |_| true,
        |event| {
            if let Kind::Record(_) = event.kind {
                // A compaction writes kept messages again with their old times. Only its summary is new.
                let is_copy = compacted_at.is_some() && event.place.time() < compacted_at;
                is_wanted = belongs(source.part, event.place, &mut chain) && !is_copy;
            }
            let is_summary =
                matches!(event.kind, Kind::Summary(_)) && belongs(source.part, event.place, &mut HashSet::new());
            if is_wanted && matches!(event.kind, Kind::Compacted(_)) {
                compacted_at = event.place.time();
            }
            if is_wanted || (is_summary && source.part != Part::Inline) {
                on_event(event);
            }
        },
    )
}

/// `chain` holds the records of an inline agent so far.
pub(super) fn belongs(part: Part, place: &Place<'_>, chain: &mut HashSet<u64>) -> bool {
    match part {
        Part::WholeFile | Part::SavedFiles => true,
        Part::MainThread | Part::Summary => !place.in_subagent,
        Part::Inline => {
            let follows = chain.is_empty() || chain.contains(&fingerprint(place.parent_id.unwrap_or_default()));
            if !follows || !place.in_subagent {
                return false;
            }
            chain.insert(fingerprint(place.id.unwrap_or_default()))
        }
    }
}
