//! The panel's records in the store: comments on lines, and how far each session has been seen.
//!
//! Another panel may have changed a comment since this one showed it, so a change that rests on it looks first.

use crate::api::store::{Change, Error, Store};
use crate::panel::state::bookmark::Seen;
use crate::panel::state::comments::{Comment, Progress};
use crate::sys::clock;

/// A store that cannot be read only means that nothing is marked as new.
pub fn seen(store: &Store, session_id: &str) -> Option<Seen> {
    store.read(Some(session_id)).ok()?.values().next()
}

pub fn mark_seen(store: &Store, session_id: &str, seen: Seen) -> Result<(), Error> {
    store.change(|change| change.put(session_id, "", &seen))
}

fn key_of(comment: &Comment) -> String {
    format!("{:016x}", comment.id)
}

fn put(change: &Change<'_>, comment: &Comment) -> anyhow::Result<()> {
    change.put(&comment.session_id, &key_of(comment), comment)
}

fn as_stored(change: &Change<'_>, session_id: &str) -> anyhow::Result<Vec<Comment>> {
    Ok(change.read(Some(session_id))?.values().collect())
}

pub fn keep_comment(store: &Store, comment: &Comment) -> Result<(), Error> {
    store.change(|change| put(change, comment))
}

pub fn drop_comment(store: &Store, comment: &Comment) -> Result<(), Error> {
    store.change(|change| change.remove::<Comment>(&comment.session_id, &key_of(comment)))
}

/// Stores a comment's receipt and its answer, unless it has been dropped, edited or sent anew meanwhile.
pub fn note_progress(store: &Store, comment: &Comment) -> Result<(), Error> {
    let write_id = |comment: &Comment| comment.delivery.as_ref().map(|delivery| delivery.write_id.clone());
    let is_the_same = |stored: &Comment| stored.id == comment.id && write_id(stored) == write_id(comment);
    store.change(|change| {
        let Some(stored) = as_stored(change, &comment.session_id)?.into_iter().find(is_the_same) else { return Ok(()) };
        let is_read = |comment: &Comment| matches!(comment.progress(), Some(Progress::Read(_)));
        let is_news =
            stored.delivery != comment.delivery || (comment.answer.is_some() && stored.answer != comment.answer);
        if !is_news || (is_read(&stored) && !is_read(comment)) {
            return Ok(());
        }
        put(change, &Comment { is_settled: stored.is_settled, ..comment.clone() })
    })
}

/// Stores that these are being sent. False, with nothing stored, if one of them is not as it was shown.
pub fn begin_sending(store: &Store, comments: &[Comment]) -> Result<bool, Error> {
    let Some(first) = comments.first() else { return Ok(false) };
    store.change(|change| {
        let mut stored = as_stored(change, &first.session_id)?;
        stored.iter_mut().for_each(|comment| comment.give_up_on_reply(clock::now()));
        let is_as_shown =
            |shown: &Comment| stored.iter().any(|it| it.id == shown.id && it.text == shown.text && it.is_unsent());
        if !comments.iter().all(is_as_shown) {
            return Ok(false);
        }
        comments.iter().try_for_each(|comment| put(change, comment))?;
        Ok(true)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::panel::state::comments::Delivery;
    use crate::sys::paths::Paths;

    #[test]
    fn what_another_panel_has_dropped_or_sent_is_not_sent_or_brought_back() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::of(&Paths::all_in(folder.path()));
        let quote =
            serde_json::json!({"path": "a", "absolute": "/a", "lines": [], "after_call": "c", "is_exact": true});
        let comment = serde_json::json!({"id": 1, "session_id": "s", "written": 0, "quote": quote, "authors": 1, "text": "why?", "failures": 0});
        let comment: Comment = serde_json::from_value(comment).unwrap();
        let with = |progress| {
            let delivery = Delivery { write_id: "w".to_owned(), agent_id: None, sent: clock::now(), progress };
            [Comment { delivery: Some(delivery), ..comment.clone() }]
        };
        keep_comment(&store, &comment).unwrap();
        assert_eq!([(); 2].map(|()| begin_sending(&store, &with(Progress::Sending)).unwrap()), [true, false]);

        drop_comment(&store, &comment).unwrap();
        note_progress(&store, &with(Progress::Accepted)[0]).unwrap();
        assert!(!begin_sending(&store, &with(Progress::Sending)).unwrap());
        assert_eq!(store.read::<Comment>(None).unwrap().values().count(), 0);
    }
}
