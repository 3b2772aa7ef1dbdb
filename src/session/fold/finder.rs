//! Looks for a search's words in prompts, answers, commands, paths and edits, while they are folded.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};

use crate::session::call::{Purpose, ToolCall};
use crate::session::event::{CallStarted, Event, Glance, Kind};
use crate::session::turns::agents::Roster;
use crate::session::turns::thread::Thread;
use crate::sys::text::{excerpt, head, tail};

/// Every word must be in one text, in any case.
pub struct Query {
    words: Vec<String>,
    /// Letters that any matching line holds as they are, whatever JSON escapes.
    sieve: Option<Regex>,
}

/// A text that matches.
pub struct Match {
    pub at: u64,
    pub kind: String,
    pub snippet: String,
}

pub struct Finder {
    query: Arc<Query>,
    /// By the thread whose file they are in.
    found: HashMap<usize, Vec<Match>>,
    /// A compaction writes some texts again.
    seen: foldhash::HashSet<(usize, u64)>,
}

impl Finder {
    pub fn new(query: Arc<Query>) -> Self {
        Self { query, found: HashMap::new(), seen: Default::default() }
    }

    pub fn take(&mut self, file: usize, event: &Event<'_>) {
        let Some(found) = self.query.in_event(event) else { return };
        let is_new = event.identity().is_none_or(|identity| self.seen.insert((file, identity)));
        if is_new {
            self.found.entry(file).or_default().push(found);
        }
    }

    /// A search needs its hits, and what places them: prompts, each turn's first response, and the calls that start
    /// agents, with their results. `thread` is the one whose file holds the line.
    pub fn can_do_without(&self, line: &[u8], glance: Glance, thread: &Thread, roster: &Roster) -> bool {
        // A fork's task comes in a record of results.
        let lacks_task = thread.agent_id.is_some() && thread.first_prompt.is_none();
        let has_response = thread.turns.last().is_some_and(|turn| turn.work.tally.responses > 0);
        if lacks_task || !has_response {
            return false;
        }
        match glance {
            Glance::Results => !roster.awaits_result(),
            Glance::Response => !self.query.may_be_in(line),
            Glance::Other => false,
        }
    }

    /// In the file's order.
    pub fn found_in(&self, file: usize) -> &[Match] {
        self.found.get(&file).map_or(&[], Vec::as_slice)
    }
}

impl Query {
    pub fn new(text: &str) -> Self {
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|run| !run.is_empty());
        let longest = runs.max_by_key(|run| run.len());
        let sieve = longest.and_then(|run| RegexBuilder::new(run).unicode(false).case_insensitive(true).build().ok());
        Self { words: text.to_lowercase().split_whitespace().map(str::to_owned).collect(), sieve }
    }

    /// False when a text, or the JSON around it, surely does not match. It decodes nothing.
    pub fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.sieve.as_ref().is_none_or(|sieve| sieve.is_match(bytes))
    }

    pub fn in_event(&self, event: &Event<'_>) -> Option<Match> {
        let (kind, snippet) = match &event.kind {
            Kind::Prompt(prompt) => ("prompt".to_owned(), self.snippet(prompt.headline)?),
            Kind::Message(text) => ("prompt".to_owned(), self.snippet(text)?),
            Kind::Reply(text) | Kind::ApiError(text) => ("answer".to_owned(), self.snippet(text)?),
            Kind::CallStarted(call) if self.may_be_in(call.input.undecoded()) => {
                (call.input.label(), self.in_call(call)?)
            }
            _ => return None,
        };
        Some(Match { at: event.place.at, kind, snippet })
    }

    /// The text from a little before its first word.
    fn snippet(&self, text: &str) -> Option<String> {
        if !self.may_be_in(text.as_bytes()) {
            return None;
        }
        let lower = text.to_lowercase();
        let first = self.words.iter().map(|word| lower.find(word)).collect::<Option<Vec<_>>>()?.into_iter().min()?;
        let (before, rest) = text.split_at(text.floor_char_boundary(first));
        let lead = tail(before, 16);
        Some(excerpt(&format!("{}{lead}{}", if lead.len() < before.len() { "…" } else { "" }, head(rest, 400)), 200))
    }

    fn in_call(&self, call: &CallStarted<'_>) -> Option<String> {
        let in_subject = call.input.subject(None).and_then(|text| self.snippet(&text));
        if in_subject.is_some() || call.purpose != Purpose::Edit {
            return in_subject;
        }
        let typed = call.input.call();
        let snippet = match &typed {
            ToolCall::Write { content, .. } => self.snippet(content),
            ToolCall::Edit { replacements, .. } => {
                replacements.iter().flat_map(|edit| [&edit.new, &edit.old]).find_map(|text| self.snippet(text))
            }
            _ => None,
        }?;
        let file = typed.path().and_then(|path| Path::new(path).file_name()?.to_str());
        Some(file.map_or_else(|| snippet.clone(), |file| format!("{}: {snippet}", excerpt(file, 60))))
    }
}
