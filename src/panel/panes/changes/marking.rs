//! Marks a file as reviewed, and says how far the review has got.

use std::sync::Arc;

use super::opened::Opened;
use crate::panel::pane::View;
use crate::panel::state::effect::Effect;
use crate::panel::state::request::{Attempt, Request};
use crate::panel::widgets::key_table::Verb;
use crate::session::changes::{ChangedFile, Scope};
use crate::session::review::{Mark, Review};
use crate::sys::text::{fingerprint, format};

/// Committed files are out of the count.
pub fn progress(files: &[Arc<ChangedFile>], review: &Review) -> String {
    let open: Vec<_> = files.iter().map(|file| review.of(file)).filter(|state| !state.is_committed).collect();
    let reviewed = open.iter().filter(|state| state.is_reviewed()).count();
    let all = format::count(files.len(), "file");
    match files.len() - open.len() {
        _ if open.iter().any(|state| state.mark.is_some()) => format!("{reviewed} of {} reviewed", open.len()),
        0 => all,
        _ if open.is_empty() => format!("{all}, committed"),
        committed => format!("{all}, {committed} committed"),
    }
}

pub fn toggle(files: &[Arc<ChangedFile>], opened: Option<&Opened>, view: View<'_>) -> Attempt {
    let shared = view.shared;
    shared.may_keep()?;
    let session = shared.session().ok_or("there is no session yet")?;
    let file = view.selected().and_then(|index| files.get(index)).ok_or("select a file first")?;
    let whole = session.changes.files(Scope::Session).iter().find(|whole| whole.absolute == file.absolute);
    let whole = whole.ok_or("nothing of this change is left")?;
    let state = *shared.review.files.get(&file.absolute).ok_or("the file has not been looked at yet")?;
    let effect = |mark| Effect::Mark { session_id: session.id.clone(), path: file.absolute.clone(), mark };
    if state.is_reviewed() {
        return Ok(Request::Effect(effect(None)));
    }
    if whole.edits.len() > file.edits.len() {
        return Err("this is only a part of the file's changes; mark it among all files".to_owned());
    }
    // The mark is on what was shown, which the disk may have left behind.
    let shown = match opened {
        Some(Opened { since_review: Some(read), .. }) => Some(read.version),
        Some(opened) => opened.file.last_recorded(),
        None => whole.last_recorded(),
    };
    let is_catching_up = state.mark.is_some_and(|mark| Some(mark.version) == shown);
    let version = shown.filter(|_| !is_catching_up).unwrap_or(state.version);
    let rows = &view.cursor.rows;
    let round = rows[view.cursor.position + 1..].iter().chain(&rows[..view.cursor.position]);
    let next = round.filter_map(|row| files.get(row.index)).find(|other| shared.review.of(other).is_waiting());
    let then = match next {
        _ if version != state.version => {
            Request::Say("the file has changed since that diff; review what is new".to_owned())
        }
        Some(next) => Request::Show { pane: Verb::Changes, row: fingerprint(&next.absolute), opened: view.is_reading },
        None => Request::Say(format!("all reviewed; {} commits", shared.settings.keymap.label(Verb::Commit))),
    };
    Ok(Request::Then(effect(Some(Mark { version, time: shared.now })), Box::new(then)))
}
