//! The slow parts of a review: storing a mark, and working out and making a commit.

use crate::companion::saved::Owner;
use crate::panel::state::effect::Msg;
use crate::session::Session;
use crate::session::review::Mark;
use crate::session::review::commit::Plan;
use crate::sys::paths::Paths;
use crate::sys::text::format;
use crate::worktree::Store;

pub fn mark(
    paths: &Paths,
    session_id: &str,
    path: &str,
    mark: Option<Mark>,
    keeps_content: bool,
) -> anyhow::Result<()> {
    let Some(mark) = mark else { return Mark::clear(paths, session_id, path) };
    let folder = Store::folder(paths, session_id);
    // So that the content goes when the transcript does.
    if keeps_content && !folder.exists() {
        Owner::note(paths, &folder, None)?;
    }
    mark.set(paths, session_id, path, keeps_content)
}

pub fn plan(paths: &Paths, session: &Session, selected: Option<&str>) -> Msg {
    match Plan::of(session, selected, paths) {
        Ok(plan) => Msg::CommitPlanned(Box::new(plan)),
        Err(error) => Msg::Done(Err(format!("{error:#}"))),
    }
}

pub fn commit(paths: &Paths, plan: Box<Plan>) -> Msg {
    match plan.carry_out(paths) {
        Ok(None) => Msg::Done(Ok(format!("committed {}", format::count(plan.order.files.len(), "file")))),
        Ok(Some(output)) => Msg::CommitRefused(plan, output),
        Err(error) => Msg::Done(Err(format!("{error:#}"))),
    }
}
