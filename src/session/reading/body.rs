//! The text of one turn or one agent, read from disk when it is opened and kept up while it is.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

pub use super::call_change::Change;
use crate::session::call::{Detail, TaskStatus, TaskUpdate, ToolCall};
use crate::session::claude::events;
use crate::session::claude::tail::{Line, Tail};
use crate::session::event::{CallEnded, CallStarted, Event, Kind, Origin, Place, Prompt, TurnEnd};
use crate::session::turns::summary::{Part, Source};
use crate::sys::clock::Millis;
use crate::sys::text;
use crate::sys::text::fingerprint;

/// Limits on what is held in memory: items of one body, and characters of one text.
const ITEMS_KEPT: usize = 1_000;
const PROSE_KEPT: usize = 200_000;
const OUTPUT_KEPT: usize = 8_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    pub items: VecDeque<Arc<Item>>,
    /// Older items that were let go.
    pub dropped: usize,
}

impl Body {
    pub fn answer(&self) -> Option<&str> {
        self.items
            .iter()
            .rev()
            .find_map(|item| if let Item::Answer(text) = &**item { Some(text.as_str()) } else { None })
    }

    /// All of it as plain text, for the clipboard.
    pub fn plain(&self) -> String {
        let plain = |item: &Arc<Item>| match &**item {
            Item::Prompt { text, .. } => format!("> {text}"),
            Item::Call(call) => {
                let output = call.result.as_ref().map_or("", |result| &result.output);
                format!("{} {}\n{output}", call.tool, call.subject)
            }
            Item::Answer(text) | Item::Thinking(text) | Item::Output(text) | Item::Notice(text) | Item::Error(text) => {
                text.clone()
            }
        };
        self.items.iter().map(plain).collect::<Vec<_>>().join("\n\n")
    }
}

/// All its text is safe to print.
#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "most items are calls, and each is behind an `Arc`")]
pub enum Item {
    Prompt { origin: Origin, text: String },
    Answer(String),
    Thinking(String),
    Call(Call),
    Output(String),
    Notice(String),
    Error(String),
}

impl Item {
    /// All that finding looks at.
    pub fn searchable(&self) -> String {
        match self {
            Self::Call(call) => {
                let mut typed = call.typed.clone();
                let mut parts: Vec<&str> = typed.texts_mut().into_iter().map(|text| text.as_str()).collect();
                parts.push(&call.tool);
                parts.extend(call.result.as_ref().map(|result| result.output.as_str()));
                parts.join("\n")
            }
            Self::Prompt { text, .. }
            | Self::Answer(text)
            | Self::Thinking(text)
            | Self::Output(text)
            | Self::Notice(text)
            | Self::Error(text) => text.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub id: String,
    /// What was asked for, with its texts cleaned and cut.
    pub typed: ToolCall,
    pub tool: String,
    pub subject: String,
    pub started: Option<Millis>,
    pub changes: Vec<Change>,
    pub result: Option<CallResult>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallResult {
    pub time: Option<Millis>,
    pub failed: bool,
    pub output: String,
}

pub struct BodyReader {
    pub source: Source,
    pub body: Body,
    cwd: Option<String>,
    tail: Tail,
    /// Each call's place among the items, dropped ones counted.
    calls: HashMap<u64, usize>,
    early_results: HashMap<u64, CallResult>,
    /// The uuids of an inline agent's records so far.
    chain: HashSet<u64>,
    /// Whether the record whose events are coming in is part of this body.
    is_wanted: bool,
    /// A compaction writes kept messages again with their old times, which are not later than this.
    compacted_at: Option<Millis>,
}

impl BodyReader {
    pub fn new(source: Source, cwd: Option<String>) -> Self {
        Self {
            tail: Tail::at(source.start),
            source,
            body: Body::default(),
            cwd,
            calls: HashMap::new(),
            early_results: HashMap::new(),
            chain: HashSet::new(),
            is_wanted: false,
            compacted_at: None,
        }
    }

    /// True when the file had something new.
    pub fn read(&mut self) -> io::Result<bool> {
        if self.source.part == Part::SavedFiles {
            return if self.body.items.is_empty() { self.read_saved_files() } else { Ok(false) };
        }
        let file = File::open(&self.source.path)?;
        if self.tail.is_outdated(&file) {
            *self = Self::new(self.source.clone(), self.cwd.take());
        }
        let mut tail = std::mem::replace(&mut self.tail, Tail::at(0));
        let before = tail.offset();
        let end = self.source.end.unwrap_or(u64::MAX);
        let wants_one = self.source.part == Part::Summary;
        let done = std::cell::Cell::new(wants_one && !self.body.items.is_empty());
        let on_line = |found: Line<'_>| {
            if let (Line::Whole { at, bytes }, false) = (found, done.get()) {
                events::of_line(at, bytes, |event| self.take(event));
                done.set(wants_one && !self.body.items.is_empty());
            }
        };
        let read = tail
            .read(&file, end, on_line, |_| if done.get() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
        self.tail = tail;
        read.map(|()| self.tail.offset() != before)
    }

    fn read_saved_files(&mut self) -> io::Result<bool> {
        let mut paths: Vec<_> = std::fs::read_dir(&self.source.path)?.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            let text = std::fs::read_to_string(&path)?;
            self.push(if path.extension().is_some_and(|ending| ending == "md") {
                Item::Answer(kept(&text, PROSE_KEPT))
            } else {
                let result = Some(CallResult { time: None, failed: false, output: kept(&text, OUTPUT_KEPT) });
                let tool = kept(&path.file_name().unwrap_or_default().to_string_lossy(), 80);
                Item::Call(Call {
                    tool,
                    subject: format!("{} bytes", text::format::tokens(text.len() as u64)),
                    result,
                    typed: ToolCall::Read { path: kept(&path.to_string_lossy(), 400) },
                    ..Call::default()
                })
            });
        }
        Ok(true)
    }

    fn belongs(&mut self, place: &Place<'_>) -> bool {
        let is_in_gap = self.source.gaps.iter().any(|gap| gap.contains(&place.at));
        !is_in_gap && super::turn_events::belongs(self.source.part, place, &mut self.chain)
    }

    fn take(&mut self, event: Event<'_>) {
        let Event { place, kind } = event;
        if let Kind::Record(_) = kind {
            let is_copy = self.compacted_at.is_some() && place.time() < self.compacted_at;
            self.is_wanted = self.belongs(place) && !is_copy;
        }
        if !self.is_wanted {
            return;
        }
        let prose = |text: &str| kept(text, PROSE_KEPT);
        if self.source.part == Part::Summary {
            if let Kind::Summary(text) = kind {
                self.push(Item::Answer(prose(text)));
            }
            return;
        }
        match kind {
            Kind::Prompt(prompt) => self.push(Item::Prompt { origin: prompt.origin, text: prompt_text(&prompt) }),
            Kind::Message(text) => self.push(Item::Prompt { origin: Origin::Plugin, text: prose(text) }),
            Kind::Output(text) => self.push(Item::Output(kept(text, OUTPUT_KEPT))),
            Kind::Reply(text) if !text.trim().is_empty() => self.push(Item::Answer(prose(text))),
            Kind::ApiError(text) if !text.trim().is_empty() => self.push(Item::Error(prose(text))),
            Kind::Thinking(thinking) => {
                let text = thinking.text();
                if !text.is_empty() {
                    self.push(Item::Thinking(kept(&text, OUTPUT_KEPT)));
                }
            }
            Kind::CallStarted(call) => self.call_started(place, &call),
            Kind::CallEnded(ended) => self.call_ended(place, &ended),
            Kind::TurnEnded(TurnEnd::Interrupted) => self.push(Item::Notice("interrupted".to_owned())),
            Kind::Cut(_) => self.push(Item::Notice("cut by a rule".to_owned())),
            Kind::Compacted(_) => {
                self.compacted_at = self.body.items.back().and(place.time());
                self.push(Item::Notice("context compacted".to_owned()));
            }
            _ => {}
        }
    }

    fn call_started(&mut self, place: &Place<'_>, call: &CallStarted<'_>) {
        let id = fingerprint(call.id);
        if self.calls.contains_key(&id) {
            return;
        }
        self.calls.insert(id, self.body.dropped + self.body.items.len());
        let mut typed = call.input.call();
        let subject = call.input.subject(self.cwd.as_deref()).unwrap_or_else(|| stand_in_subject(&typed, call));
        let limit = match typed {
            ToolCall::Plan { .. } => PROSE_KEPT,
            ToolCall::Edit { .. } | ToolCall::Write { .. } => 4 * OUTPUT_KEPT,
            _ => OUTPUT_KEPT,
        };
        for text in typed.texts_mut() {
            *text = kept(text, limit);
        }
        let result = self.early_results.remove(&id);
        self.push(Item::Call(Call {
            id: text::excerpt(call.id, 200),
            tool: call.input.label(),
            subject: kept(&subject, OUTPUT_KEPT),
            started: place.time(),
            changes: Change::of_call(&typed),
            typed,
            result,
        }));
    }

    fn call_ended(&mut self, place: &Place<'_>, ended: &CallEnded<'_>) {
        let output = both_ends(&ended.result.output());
        let result = CallResult { time: place.time(), failed: ended.failed, output };
        let id = fingerprint(ended.id);
        let Some(position) = self.calls.get(&id) else {
            self.early_results.insert(id, result);
            return;
        };
        let item = position.checked_sub(self.body.dropped).and_then(|index| self.body.items.get_mut(index));
        if let Some(Item::Call(call)) = item.map(Arc::make_mut) {
            let result = call.result.get_or_insert(result);
            // The tool's own output is a sentence for the model.
            if matches!(call.typed, ToolCall::Questions(_))
                && let Detail::Answers(answers) = ended.result.outcome().detail
            {
                let lines: Vec<String> = answers.iter().map(|given| format!("Answer: {}", given.answer)).collect();
                result.output = both_ends(&lines.join("\n"));
            }
            if matches!(call.typed, ToolCall::Shell { .. } | ToolCall::Edit { .. } | ToolCall::Write { .. }) {
                let recorded = Change::of_outcome(ended.result.outcome().detail);
                if !recorded.is_empty() {
                    call.changes = recorded;
                }
            }
        }
    }

    fn push(&mut self, item: Item) {
        let is_prompt = |item: &Item| matches!(item, Item::Prompt { .. });
        // A quick first response can reach the file before its prompt.
        if is_prompt(&item) && self.body.items.front().is_some_and(|first| !is_prompt(first)) {
            for position in self.calls.values_mut() {
                *position += 1;
            }
            return self.body.items.push_front(Arc::new(item));
        }
        self.body.items.push_back(Arc::new(item));
        // The first item stays: it is the prompt.
        if self.body.items.len() > ITEMS_KEPT {
            self.body.items.remove(1);
            self.body.dropped += 1;
        }
    }
}

/// The whole text of the prompt on the line at `at`.
pub fn prompt_at(file: &File, at: u64) -> Option<String> {
    let mut tail = Tail::at(at);
    let mut text = None;
    for size in [1 << 12, 1 << 16, u64::MAX - at] {
        let on_line = |found: Line<'_>| {
            if let Line::Whole { at: start, bytes } = found
                && start == at
            {
                events::of_line(at, bytes, |event| {
                    if let Kind::Prompt(prompt) = event.kind {
                        text = Some(prompt.headline.to_owned());
                    }
                });
            }
        };
        tail.read(file, at + size, on_line, |_| ControlFlow::Break(())).ok()?;
        if tail.offset() > at {
            break;
        }
    }
    text
}

fn kept(raw: &str, limit: usize) -> String {
    let raw = raw.trim_end().trim_start_matches('\n');
    let head = text::head(raw, limit);
    let mut shown = text::clean(head).into_owned();
    if head.len() < raw.len() {
        shown += &format!("\n… {} more bytes in the transcript", text::format::tokens((raw.len() - head.len()) as u64));
    }
    shown
}

/// A file's beginning says most, and a command's end.
fn both_ends(output: &str) -> String {
    let start = text::head(output, OUTPUT_KEPT / 2);
    let end = text::tail(output, OUTPUT_KEPT / 2);
    match output.len().checked_sub(start.len() + end.len()) {
        Some(left_out @ 1..) => format!(
            "{}\n… {} more bytes in the transcript\n{}",
            kept(start, OUTPUT_KEPT),
            text::format::tokens(left_out as u64),
            kept(end, OUTPUT_KEPT)
        ),
        _ => kept(output, OUTPUT_KEPT),
    }
}

fn prompt_text(prompt: &Prompt<'_>) -> String {
    let text = match prompt.result {
        Some(result) => kept(&format!("{}\n{result}", prompt.headline), PROSE_KEPT),
        None => kept(prompt.headline, PROSE_KEPT),
    };
    text + &"\n[image]".repeat(prompt.images)
}

/// For a call that names no command, path or the like.
fn stand_in_subject(typed: &ToolCall, call: &CallStarted<'_>) -> String {
    match typed {
        ToolCall::Tasks(TaskUpdate::List(todos)) => {
            let done = todos.iter().filter(|todo| todo.status == TaskStatus::Completed).count();
            format!("{done} of {} done", todos.len())
        }
        ToolCall::Other { fields, .. } if fields.is_empty() => String::new(),
        _ => call.input.json(),
    }
}
