//! The text of one turn or one agent, read from disk when it is opened and kept up while it is.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::summary::{Origin, Part, Source};
use crate::session::claude::loose::{self, Loose, Text, object};
use crate::session::claude::prompt::{self, Said};
use crate::session::claude::record::{Block, Record};
use crate::session::claude::tail::{Line, Tail};
use crate::session::claude::{line, tool};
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
pub enum Item {
    Prompt { origin: Origin, text: String },
    Answer(String),
    Thinking(String),
    Call(Call),
    Output(String),
    Notice(String),
    Error(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub tool: String,
    pub subject: String,
    pub started: Option<Millis>,
    pub diff: Vec<DiffLine>,
    pub result: Option<CallResult>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallResult {
    pub time: Option<Millis>,
    pub failed: bool,
    pub output: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DiffLine {
    Same(String),
    Removed(String),
    Added(String),
    Gap,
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
    /// A compaction writes kept messages again with their old times, which are not later than this.
    compacted_at: Option<Millis>,
}

impl BodyReader {
    pub fn new(source: Source, cwd: Option<String>) -> Self {
        let (calls, early_results, chain) = Default::default();
        Self {
            tail: Tail::at(source.start),
            source,
            body: Body::default(),
            cwd,
            calls,
            early_results,
            chain,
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
        let (before, end) = (tail.offset(), self.source.end.unwrap_or(u64::MAX));
        let wants_one = self.source.part == Part::Summary;
        let done = std::cell::Cell::new(wants_one && !self.body.items.is_empty());
        let on_line = |found: Line<'_>| {
            if let (Line::Whole { bytes, .. }, false) = (found, done.get()) {
                line::parse(bytes, |record| self.record(&record));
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
                    ..Call::default()
                })
            });
        }
        Ok(true)
    }

    fn belongs(&mut self, record: &Record<'_>) -> bool {
        match self.source.part {
            Part::WholeFile | Part::SavedFiles => true,
            Part::MainThread | Part::Summary => !record.is_sidechain.is_set(),
            Part::Inline => {
                let follows = self.chain.is_empty() || self.chain.contains(&fingerprint(record.parent_uuid.text()));
                follows && record.is_sidechain.is_set() && self.chain.insert(fingerprint(record.uuid.text()))
            }
        }
    }

    fn record(&mut self, record: &Record<'_>) {
        if !self.belongs(record) {
            return;
        }
        let prose = |text: &str| kept(text, PROSE_KEPT);
        let is_copy = self.compacted_at.is_some() && record.time() < self.compacted_at;
        match (prompt::said(record), self.source.part) {
            (Some(Said::Summary(text)), Part::Summary) => self.push(Item::Answer(prose(&text))),
            (Some(Said::Summary(_)), _) | (_, Part::Summary) => {}
            _ if is_copy => {}
            (Some(Said::Prompt { origin: Origin::Notification, text, .. }), _) => {
                let headline = prompt::headline(Origin::Notification, &text);
                let text = format!("{headline}\n{}", prompt::tag(&text, "result").unwrap_or_default());
                self.push(Item::Prompt { origin: Origin::Notification, text: prose(&text) });
            }
            (Some(Said::Prompt { origin, text, .. }), _) => self.push(Item::Prompt { origin, text: prose(&text) }),
            (Some(Said::Message(text)), _) => self.push(Item::Prompt { origin: Origin::Plugin, text: prose(&text) }),
            (Some(Said::Output(text)), _) => self.push(Item::Output(kept(&text, OUTPUT_KEPT))),
            (Some(Said::Interrupt), _) => self.push(Item::Notice("interrupted".to_owned())),
            (None, _) if record.subtype.get() == Some("compact_boundary") => {
                self.compacted_at = self.body.items.back().and(record.time());
                self.push(Item::Notice("context compacted".to_owned()));
            }
            (None, _) => record.blocks().iter().for_each(|block| self.block(record, block)),
        }
    }

    fn block(&mut self, record: &Record<'_>, block: &Block<'_>) {
        match (record.kind.text(), block.kind.text()) {
            ("assistant", "text") if !block.text.text().trim().is_empty() => {
                let text = kept(block.text.text(), PROSE_KEPT);
                self.push(if record.is_api_error_message.is_set() { Item::Error(text) } else { Item::Answer(text) });
            }
            ("assistant", "thinking") => {
                if let Some(text) = loose::part::<std::borrow::Cow<'_, str>>(block.thinking).filter(|it| !it.is_empty())
                {
                    self.push(Item::Thinking(kept(&text, OUTPUT_KEPT)));
                }
            }
            ("assistant", "tool_use") if !self.calls.contains_key(&fingerprint(block.id.text())) => {
                let id = fingerprint(block.id.text());
                let json = || block.input.map(|raw| raw.json().into_owned()).filter(|json| json != "{}");
                let subject = tool::Input::of(block.input).subject(self.cwd.as_deref()).or_else(json);
                self.calls.insert(id, self.body.dropped + self.body.items.len());
                let call = Call {
                    tool: tool::short_name(block.name.text()),
                    subject: kept(&subject.unwrap_or_default(), OUTPUT_KEPT),
                    started: record.time(),
                    diff: diff_of_input(block.input),
                    result: self.early_results.remove(&id),
                };
                self.push(Item::Call(call));
            }
            ("user", "tool_result") => {
                let output = match block.output() {
                    // The rest tells the model how to treat the agent, at length.
                    output if tool::is_launch(&output) => "started in the background".to_owned(),
                    output if tool::is_hand_back(&output) => tool::report(&output).to_owned(),
                    output => output.replace("<tool_use_error>", "").replace("</tool_use_error>", ""),
                };
                let result = CallResult {
                    time: record.time(),
                    failed: block.is_error.is_set(),
                    output: kept(&output, OUTPUT_KEPT),
                };
                let id = fingerprint(block.tool_use_id.text());
                let Some(place) = self.calls.get(&id) else { return drop(self.early_results.insert(id, result)) };
                let item = place.checked_sub(self.body.dropped).and_then(|index| self.body.items.get_mut(index));
                if let Some(Item::Call(call)) = item.map(Arc::make_mut) {
                    call.result.get_or_insert(result);
                }
            }
            _ => {}
        }
    }

    fn push(&mut self, item: Item) {
        let is_prompt = |item: &Item| matches!(item, Item::Prompt { .. });
        // A quick first response can reach the file before its prompt.
        if is_prompt(&item) && self.body.items.front().is_some_and(|first| !is_prompt(first)) {
            self.calls.values_mut().for_each(|place| *place += 1);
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
        let on_line = |found: Line<'_>| match found {
            Line::Whole { at: start, bytes } if start == at => drop(line::parse(bytes, |record| {
                if let Some(Said::Prompt { origin, text: words, .. }) = prompt::said(&record) {
                    text = Some(prompt::headline(origin, &words).to_owned());
                }
            })),
            _ => {}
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

object! {
    struct Edit<'a> {
        b"old_string" => old_string: Text<'a>,
        b"new_string" => new_string: Text<'a>,
        b"new_source" => new_source: Text<'a>,
        b"content" => content: Text<'a>,
        b"edits" => edits: Loose<Vec<Edit<'a>>>,
    }
}

/// What an Edit, MultiEdit, NotebookEdit or Write changes.
fn diff_of_input(input: Option<crate::session::claude::skim::Raw<'_>>) -> Vec<DiffLine> {
    let input: Edit<'_> = loose::part(input).unwrap_or_default();
    let mut lines = Vec::new();
    for edit in input.edits.0.iter().flatten().chain([&input]) {
        let new = [&edit.new_string, &edit.new_source, &edit.content].into_iter().find_map(Text::get);
        let [old, new] = [edit.old_string.text(), new.unwrap_or_default()].map(|side| kept(side, 4 * OUTPUT_KEPT));
        let part = diff(&old, &new, 2);
        lines.extend((!lines.is_empty() && !part.is_empty()).then_some(DiffLine::Gap).into_iter().chain(part));
    }
    lines
}

pub fn diff(old: &str, new: &str, context: usize) -> Vec<DiffLine> {
    let [old, new] = [old, new].map(|side| side.lines().collect::<Vec<_>>());
    let mut lines = Vec::new();
    for group in similar::group_diff_ops(similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new), context) {
        lines.extend((!lines.is_empty()).then_some(DiffLine::Gap));
        lines.extend(group.iter().flat_map(|op| op.iter_changes(&old, &new)).map(|change| match change.tag() {
            similar::ChangeTag::Equal => DiffLine::Same(change.value().to_owned()),
            similar::ChangeTag::Delete => DiffLine::Removed(change.value().to_owned()),
            similar::ChangeTag::Insert => DiffLine::Added(change.value().to_owned()),
        }));
    }
    lines
}
