//! The two ways in which an undo gets written: by the session's companion, or directly once the session has none.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};

use super::framework::costs::Loop;
use super::framework::tracking_wire::Undone;
use crate::api::log::{Entry, Payload, SteerEntry, Writer};
use crate::api::reply::Reply;
use crate::api::socket::undo::{Reversal, Undo};
use crate::session::SessionReader;
use crate::session::changes::Author;
use crate::session::claude::registry;
use crate::session::host::Status;
use crate::session::target::Found;
use crate::session::undo::Plan;
use crate::sys::config::Checks;
use crate::sys::paths::Paths;
use crate::sys::process;
use crate::sys::text::loggable;
use crate::worktree::Cause;

/// No call is under way. `at_work` are the loops that will make another.
pub(super) fn in_companion(
    paths: &Paths,
    session_id: &str,
    reversal: &Reversal,
    at_work: &[Loop],
) -> anyhow::Result<Undone> {
    let transcript = Found::with_id(paths, session_id).path.context("the session has no transcript yet")?;
    let session =
        SessionReader::new(&transcript, Arc::default()).with_work(paths, &Checks::default()).into_snapshot(Some(0));
    let plan = Plan::of(&session, reversal)?;
    let agent_of = |author: &Author| session.agents.iter().find(|agent| *author == Author::Agent(agent.key));
    // One call is over and done with. More than that is work that its author is still building on.
    let is_one_call = matches!(reversal, Reversal::Undo(Undo { call_id: Some(_), .. }));
    for author in plan.authors.iter().filter(|_| !is_one_call) {
        let agent = agent_of(author);
        if at_work.iter().any(|it| it.as_deref() == agent.and_then(|agent| agent.id.as_deref())) {
            bail!(
                "nothing was changed: {} is still at work; pause or stop it first",
                agent.map_or("the turn", |it| &it.description)
            );
        }
    }
    let summary = plan.apply(reversal.plan())?;
    let agents = plan.authors.iter().filter_map(|author| Some(agent_of(author)?.id.as_deref()?.into())).collect();
    Ok(Undone { summary, agents })
}

/// The model is told when the session is resumed.
pub fn without_companion(paths: &Paths, session_id: &str, plan: &Plan) -> anyhow::Result<String> {
    let ancestors = process::lineage(std::process::id());
    let is_an_agents = registry::processes(paths).iter().any(|host| ancestors.iter().any(|ancestor| ancestor.is(host)));
    ensure!(!is_an_agents, "nothing was changed: this is refused from a shell inside Claude Code");
    let is_busy = registry::hosts(paths).iter().any(|host| host.runs(session_id) && host.status != Status::Idle);
    ensure!(!is_busy, "nothing was changed: the session is at work, and has no bridge that could hold it");
    let summary = plan.apply(None)?;
    let steer = SteerEntry {
        write_id: uuid::Uuid::new_v4().to_string(),
        action: if plan.cause == Cause::Undo { "undo" } else { "redo" }.to_owned(),
        excerpt: String::new(),
        reply: Reply::noted(loggable(&summary)),
    };
    let entry = Entry { session_id: Some(session_id.to_owned()), ..Entry::outside_a_session(Payload::Steer(steer)) };
    Ok(match Writer::append_one(&paths.log(), entry) {
        Ok(_) => summary,
        Err(error) => format!("{summary}. It is not in the log: {error}"),
    })
}
