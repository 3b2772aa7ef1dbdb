//! The slow parts of an undo: working out its preview, and writing it where no companion does.

use crate::api::socket::undo::Reversal;
use crate::companion::undoing;
use crate::panel::state::effect::{DiffRow, Msg, Preview};
use crate::session::Session;
use crate::session::undo::{Plan, patch};
use crate::sys::paths::Paths;

pub fn preview(session: &Session, reversal: Reversal) -> Msg {
    let plan = match Plan::of(session, &reversal) {
        Ok(plan) => plan,
        Err(error) => return Msg::Done(Err(format!("{error:#}"))),
    };
    let mut diff = Vec::new();
    for (heading, lines) in patch::preview(&plan) {
        diff.push(DiffRow::File(heading));
        diff.extend(lines.into_iter().map(DiffRow::Line));
    }
    Msg::Previewed(Box::new(Preview { session_id: session.id.clone(), reversal, plan, diff }))
}

pub fn apply(paths: &Paths, session_id: &str, plan: &Plan) -> Msg {
    Msg::Done(undoing::without_companion(paths, session_id, plan).map_err(|error| format!("{error:#}")))
}
