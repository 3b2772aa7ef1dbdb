//! `queue`: the prompts that wait for a turn, and changes to them.

use anyhow::ensure;

use super::send::companion_of;
use super::{failed, print};
use crate::api::queue::{Queued, StoredQueue};
use crate::api::reply::Status;
use crate::api::socket::client;
use crate::api::socket::protocol::{Action, Write};
use crate::api::store::Store;
use crate::session::claude::{locate, registry};
use crate::sys::paths::Paths;
use crate::sys::text::excerpt;

#[derive(clap::Args)]
pub struct Args {
    /// The session, which may have ended [default: the one running in this folder, or the only one running]
    #[arg(long, global = true)]
    session: Option<String>,
    /// Print the ids and whole texts as JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Release a held queue
    Go,
    /// Take a prompt out of the queue
    Cancel {
        /// Its id, or a unique prefix of that
        id: String,
    },
    /// Replace a prompt's text
    Edit {
        /// Its id, or a unique prefix of that
        id: String,
        /// The new text
        text: String,
    },
    /// Move a prompt
    Move {
        /// Its id, or a unique prefix of that
        id: String,
        /// Its new place, from 1
        place: std::num::NonZeroUsize,
    },
}

pub async fn run(paths: &Paths, args: Args) -> anyhow::Result<()> {
    let Some(change) = args.change else {
        let session_id = match &args.session {
            Some(query) => locate::resolve(paths, &registry::hosts(paths), query)?.id,
            None => companion_of(paths, None)?.0.id,
        };
        return list(&prompts_of(paths, &session_id)?, args.json);
    };
    let (found, socket) = companion_of(paths, args.session.as_deref())?;
    let prompts = prompts_of(paths, &found.id)?;
    let action = match change {
        Change::Go => Action::ReleaseQueue,
        Change::Cancel { id } => Action::CancelQueued { queued: whole_id(&prompts, id)? },
        Change::Edit { id, text } => Action::EditQueued { queued: whole_id(&prompts, id)?, text },
        Change::Move { id, place } => Action::MoveQueued { queued: whole_id(&prompts, id)?, to: place.get() - 1 },
    };
    let reply = client::write(&socket, &Write::new(&found.id, action)).await.map_err(failed)?;
    if reply.status == Status::Failed {
        return Err(failed(reply.note.unwrap_or_default()));
    }
    Ok(())
}

fn prompts_of(paths: &Paths, session_id: &str) -> anyhow::Result<Vec<Queued>> {
    let queues = Store::of(paths).read::<StoredQueue>(Some(session_id)).map_err(failed)?;
    if queues.unreadable > 0 {
        super::warn(&format!("a queue of this session in {} cannot be read", paths.store().display()));
    }
    Ok(queues.values().flat_map(|queue| queue.prompts).collect())
}

fn list(prompts: &[Queued], as_json: bool) -> anyhow::Result<()> {
    if as_json {
        print(serde_json::to_string_pretty(prompts)?)?;
        return Ok(());
    }
    for prompt in prompts {
        print(format!("{}  {}", excerpt(&prompt.id, 60), excerpt(&prompt.text, 200)))?;
    }
    Ok(())
}

/// The companion has the last word on an id that fits none.
fn whole_id(prompts: &[Queued], prefix: String) -> anyhow::Result<String> {
    let fitting: Vec<&Queued> = prompts.iter().filter(|prompt| prompt.id.starts_with(&prefix)).collect();
    if prefix.is_empty() || fitting.iter().any(|prompt| prompt.id == prefix) {
        return Ok(prefix);
    }
    ensure!(fitting.len() < 2, "`{}` begins the ids of several prompts", excerpt(&prefix, 60));
    Ok(fitting.first().map_or(prefix, |prompt| prompt.id.clone()))
}
