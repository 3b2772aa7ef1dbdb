//! Which edits an undo means.

use std::path::Path;

use anyhow::{Context, bail, ensure};

use crate::api::socket::undo::Undo;
use crate::session::changes::{Author, Candidate, Edit, Scope};
use crate::session::claude::locate::is_hosts_own;
use crate::session::{Agent, Session};
use crate::sys::paths::{absolute, within};
use crate::sys::text::excerpt;
use crate::worktree::real_path;

pub struct Selection<'a> {
    pub undo: &'a Undo,
    turn_at: Option<u64>,
    author: Option<Author>,
    /// Absolute.
    path: Option<String>,
    /// Such as `the changes of turn 3`.
    pub words: String,
}

/// By its id, a unique prefix of that, or its description. With `turn`, only among the agents of that turn.
pub fn agent_named<'a>(session: &'a Session, query: &str, turn: Option<(u32, u64)>) -> anyhow::Result<&'a Agent> {
    let is_named = |agent: &&Agent| {
        let has_prefix = !query.is_empty() && agent.id.as_deref().is_some_and(|id| id.starts_with(query));
        has_prefix || agent.description.eq_ignore_ascii_case(query)
    };
    let mut matches: Vec<&Agent> = session.agents.iter().filter(is_named).collect();
    matches.retain(|agent| turn.is_none_or(|(_, at)| agent.turn.map(|own| session.leading_turn(own)) == Some(at)));
    match (&matches[..], turn) {
        ([agent], _) => Ok(agent),
        ([], Some((number, _))) => bail!("turn {number} started no agent `{query}`"),
        ([], None) => bail!("the session has no agent `{query}`"),
        _ => {
            let line = |agent: &&Agent| format!("\n  {}  {}", agent.id.as_deref().unwrap_or("-"), agent.description);
            bail!("`{query}` matches several agents:{}", matches.iter().map(line).collect::<String>())
        }
    }
}

impl<'a> Selection<'a> {
    pub fn of(session: &Session, undo: &'a Undo) -> anyhow::Result<Self> {
        let names_something = undo.all || undo.turn.is_some() || undo.agent_id.is_some() || undo.call_id.is_some();
        ensure!(names_something, "say what to undo: a turn, an agent, a call, or all");
        ensure!(undo.hunk.is_none() || undo.path.is_some(), "a hunk needs its file's path");
        let turn_at = undo.turn.map(|number| session.numbered_turn(number).map(|turn| turn.at)).transpose()?;
        let mut whose = undo.turn.map_or_else(|| "this session".to_owned(), |number| format!("turn {number}"));
        let author = match undo.agent_id.as_deref() {
            None => None,
            Some("main") => Some(Author::Main),
            Some(query) => Some(Author::Agent(agent_named(session, query, undo.turn.zip(turn_at))?.key)),
        };
        if let Some(author) = author {
            whose = name_of(session, author);
        }
        if let Some(id) = &undo.call_id {
            let edits = session.changes.histories.values().flat_map(|history| history.edits.iter().flatten());
            let by = edits.flat_map(|edit| edit.candidates()).find(|candidate| *candidate.call_id == **id);
            let by = by.with_context(|| format!("no checkpoint has a change by the call `{}`", excerpt(id, 60)))?;
            whose = format!("one call of {}", name_of(session, by.author));
        }
        let folder = session.about.cwd.as_deref();
        let path = undo.path.as_deref().map(|path| {
            let whole = absolute(path, folder);
            let is_known = session.changes.histories.contains_key(&*whole);
            if is_known { whole } else { real_path(Path::new(&whole)).to_string_lossy().into_owned() }
        });
        let place = path.as_deref().map(|path| format!(" in {}", excerpt(within(path, folder).unwrap_or(path), 200)));
        let what = if undo.hunk.is_some() {
            "one hunk"
        } else if undo.wiped {
            "the wipe"
        } else if undo.since.is_some() {
            "the latest changes"
        } else {
            "the changes"
        };
        Ok(Self { undo, turn_at, author, path, words: format!("{what} of {whose}{}", place.unwrap_or_default()) })
    }

    /// The narrowest that holds it.
    pub fn scope(&self) -> Scope {
        match (self.author, self.turn_at) {
            (Some(Author::Agent(key)), _) => Scope::Agent(key),
            (_, Some(at)) => Scope::Turn(at),
            _ => Scope::Session,
        }
    }

    pub fn has_file(&self, file: &str) -> bool {
        match &self.path {
            Some(path) => Path::new(file).starts_with(path),
            None => self.undo.call_id.is_some() || !is_hosts_own(file),
        }
    }

    fn has_call(&self, candidate: &Candidate) -> bool {
        self.turn_at.is_none_or(|at| candidate.turn == Some(at))
            && self.author.is_none_or(|author| candidate.author == author)
            && self.undo.call_id.as_deref().is_none_or(|id| *candidate.call_id == *id)
    }

    pub fn may_have(&self, edit: &Edit) -> bool {
        let is_of_kind = !self.undo.wiped || edit.step().is_some_and(|step| step.is_wipe);
        is_of_kind && edit.time >= self.undo.since && edit.candidates().any(|candidate| self.has_call(&candidate))
    }

    pub fn has(&self, edit: &Edit) -> bool {
        let is_sure = !edit.may_be_outside() && edit.candidates().all(|candidate| self.has_call(&candidate));
        self.may_have(edit) && (is_sure || self.undo.uncertain)
    }
}

/// Such as `the agent "count the pears"`.
pub fn name_of(session: &Session, author: Author) -> String {
    match session.agents.iter().find(|agent| author == Author::Agent(agent.key)) {
        Some(agent) => format!("the agent \"{}\"", excerpt(&agent.description, 60)),
        None if author == Author::Main => "the main conversation".to_owned(),
        None => "an agent".to_owned(),
    }
}
