//! Tries rules away from a running session: on a text, or on all that a past session said and did.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use super::outcome::Hit;
use super::rule::Repeat;
use super::set::RuleSet;
use super::subject::{Source, Subject};
use super::worker::Worker;
use crate::api::log::RuleEntry;
use crate::session::call::{Detail, ToolCall};
use crate::session::claude::locate;
use crate::session::claude::walk::walk;
use crate::session::event::{Event, Kind};
use crate::session::{Agent, Part, Session};
use crate::sys::paths::{Paths, project_root};

/// A place where a rule would fire.
#[derive(Serialize)]
pub struct Firing {
    #[serde(flatten)]
    pub entry: RuleEntry,
    pub line: usize,
    pub turn: Option<u32>,
    /// It would fire only if the decision model said yes to this.
    pub question: Option<String>,
    /// The `at` of its turn.
    #[serde(skip)]
    pub turn_at: Option<u64>,
    #[serde(skip)]
    repeat: Repeat,
}

pub struct Tester {
    set: Arc<RuleSet>,
    worker: Worker,
    /// Rules that cannot fire, and patterns that were cut off.
    pub warnings: Vec<String>,
}

impl Tester {
    pub fn new(set: RuleSet) -> Self {
        let warnings = set.faults().collect();
        Self { set: Arc::new(set), worker: Worker::default(), warnings }
    }

    /// `agent` is `main`, or a subagent's type.
    pub fn test(&mut self, subjects: Vec<Subject>, agent: &str) -> Result<Vec<Firing>, String> {
        let Some(check) = self.set.check(subjects, agent, |_, _| true) else { return Ok(Vec::new()) };
        let outcome = check.run(&mut self.worker);
        for rule in outcome.runaways.iter().map(|index| &self.set.rules[*index]) {
            self.warnings.push(format!(
                "{}: the pattern of {} ran away and was cut off",
                rule.path.display(),
                rule.name
            ));
        }
        if let Some(cause) = outcome.failure {
            return Err(cause);
        }
        let firing = |hit: &Hit| {
            let logic = self.set.rules[hit.rule].logic.as_ref().ok()?;
            let entry = check.entry(hit, agent);
            let line = 1 + check.subjects[hit.subject].text.get(..hit.range.start)?.matches('\n').count();
            Some(Firing {
                repeat: logic.repeat_on(&check.subjects[hit.subject]),
                entry,
                line,
                turn: None,
                turn_at: None,
                question: logic.question.clone(),
            })
        };
        Ok(outcome.hits.iter().filter_map(firing).collect())
    }

    /// Oldest first. Once `is_wanted` turns false, the rest is passed over.
    pub fn replay(&mut self, session: &Session, is_wanted: impl Fn() -> bool) -> Result<Vec<Firing>, String> {
        let mut firings = self.replay_file(&session.path, None, session, &is_wanted)?;
        for agent in &session.agents {
            if let Some(source) = agent.source.as_ref().filter(|source| source.part == Part::WholeFile) {
                firings.extend(self.replay_file(&source.path, Some(agent), session, &is_wanted)?);
            }
        }
        firings.sort_by_key(|firing| firing.turn);
        drop_repeats(&mut firings);
        Ok(firings)
    }

    fn replay_file(
        &mut self,
        file: &Path,
        agent: Option<&Agent>,
        session: &Session,
        is_wanted: &impl Fn() -> bool,
    ) -> Result<Vec<Firing>, String> {
        let mut firings = Vec::new();
        let mut failure = None;
        let mut commands = HashMap::new();
        let on_event = |event: Event<'_>| {
            let Some(subjects) = subjects_of(&event.kind, &mut commands) else { return };
            let unnamed = if agent.is_some() || event.place.in_subagent { "sub" } else { "main" };
            let name = agent.and_then(|agent| agent.kind.as_deref()).unwrap_or(unnamed);
            let turn = agent.map_or(Some(event.place.at), |agent| agent.turn).and_then(|at| session.turn_at(at));
            let in_turn = |firing| Firing {
                turn: turn.and_then(|turn| turn.number),
                turn_at: turn.map(|turn| turn.at),
                ..firing
            };
            match self.test(subjects, name) {
                Ok(found) => firings.extend(found.into_iter().map(in_turn)),
                Err(cause) => failure = Some(cause),
            }
        };
        walk(file, |_| is_wanted(), on_event).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        failure.map_or(Ok(firings), Err)
    }
}

/// `commands` holds the shell commands that have no result yet, by their calls' ids.
fn subjects_of(kind: &Kind<'_>, commands: &mut HashMap<String, String>) -> Option<Vec<Subject>> {
    match kind {
        Kind::Reply(text) => Some(vec![Subject::new(Source::Text, None, (*text).to_owned())]),
        Kind::Thinking(thinking) => Some(vec![Subject::new(Source::Thinking, None, thinking.text().into_owned())]),
        Kind::CallStarted(started) => {
            let call = started.input.call();
            if let ToolCall::Shell { command, .. } = &call {
                commands.insert(started.id.to_owned(), command.clone());
            }
            Some(Subject::of_typed_call(started.tool, &call, || started.input.json()))
        }
        Kind::CallEnded(ended) => {
            let command = commands.remove(ended.id)?;
            if !ended.result.has_side_effects() {
                return None;
            }
            let Detail::Shell(outcome) = ended.result.outcome().detail else { return None };
            Some(Subject::of_shell_edits(&command, &outcome))
        }
        _ => None,
    }
}

/// Leaves out what a rule's `repeatMode` would have kept quiet.
fn drop_repeats(firings: &mut Vec<Firing>) {
    let mut last_fired = HashMap::new();
    firings.retain(|firing| {
        let turn = firing.turn.unwrap_or(0);
        let fires =
            firing.question.is_some() || firing.repeat.allows(last_fired.get(&firing.entry.rule).copied(), turn);
        if fires {
            last_fired.insert(firing.entry.rule.clone(), turn);
        }
        fires
    });
}

/// A project's sessions, and those beside `followed`. The newest come first.
pub fn past_sessions(paths: &Paths, project: &Path, followed: Option<PathBuf>, most: usize) -> Vec<PathBuf> {
    let mut folders = locate::folders_for(paths, project_root(project));
    folders.extend(followed.as_deref().and_then(Path::parent).map(Path::to_owned));
    folders.sort();
    folders.dedup();
    let mut sessions: Vec<PathBuf> = folders.iter().flat_map(|folder| locate::transcripts_in(folder)).collect();
    sessions.sort_by_cached_key(|path| std::cmp::Reverse(locate::modified(path)));
    sessions.truncate(most);
    sessions
}
