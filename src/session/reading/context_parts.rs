//! What fills the main conversation's context since its last compaction.
//!
//! Only the whole is measured. The parts are estimated from their length, and made to add up to it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io;

use crate::session::claude::walk::walk_range;
use crate::session::event::{CallEnded, Event, Kind, Response};
use crate::session::turns::summary::Session;
use crate::sys::text::excerpt;

const LARGEST_KEPT: usize = 20;
/// Code and tool output take more tokens than prose does.
const BYTES_A_TOKEN: f64 = 3.3;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Content {
    /// The system prompt, the tools and the memory files.
    Start,
    Summary,
    Prompts,
    Replies,
    Thinking,
    Inputs,
    /// Of the tool with this name.
    Outputs(String),
    /// What was measured and is in no other part, such as reminders and images.
    Rest,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Portion {
    pub content: Content,
    pub tokens: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub call_id: String,
    /// The offset of its call's line.
    pub at: u64,
    pub tool: String,
    pub subject: String,
    pub tokens: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ContextParts {
    /// The size of the last request. Absent until a response has stated one.
    pub measured: Option<u64>,
    /// The largest first.
    pub portions: Vec<Portion>,
    pub largest: Vec<Output>,
}

impl ContextParts {
    pub fn of(session: &Session) -> io::Result<Self> {
        let start = session.turns.iter().rev().find(|turn| turn.compaction.is_some()).map_or(0, |turn| turn.at);
        let rewound: Vec<_> = session.turns.iter().filter(|turn| turn.rewound).collect();
        let is_rewound = |at: u64| {
            let earlier = &rewound[..rewound.partition_point(|turn| turn.at <= at)];
            earlier.last().is_some_and(|turn| turn.until.is_none_or(|until| at < until))
        };
        let mut fold = Fold { cwd: session.about.cwd.as_deref(), ..Fold::default() };
        walk_range(
            &session.path,
            start..u64::MAX,
            |_| true,
            |event| {
                let is_undone = is_rewound(event.place.at) && !matches!(event.kind, Kind::Summary(_));
                if !event.place.in_subagent && !is_undone {
                    fold.take(&event);
                }
            },
        )?;
        Ok(fold.finish())
    }

    pub fn total(&self) -> u64 {
        self.portions.iter().map(|portion| portion.tokens).sum()
    }
}

fn estimate(text: &str) -> u64 {
    (text.len() as f64 / BYTES_A_TOKEN).ceil() as u64
}

#[derive(Default)]
struct Fold<'a> {
    cwd: Option<&'a str>,
    compacted_at: Option<i64>,
    tokens: BTreeMap<Content, u64>,
    start: Option<u64>,
    measured: Option<u64>,
    /// The output tokens of each response. They include thinking that the transcript does not show.
    written: HashMap<String, u64>,
    open: HashMap<String, Output>,
    outputs: Vec<Output>,
}

impl Fold<'_> {
    fn take(&mut self, event: &Event<'_>) {
        match &event.kind {
            Kind::Compacted(_) => self.compacted_at = event.place.time(),
            Kind::Summary(text) => self.add(Content::Summary, estimate(text)),
            Kind::Prompt(prompt) => self.add(Content::Prompts, estimate(prompt.text)),
            Kind::Message(text) | Kind::Output(text) => self.add(Content::Prompts, estimate(text)),
            Kind::Reply(text) => self.add(Content::Replies, estimate(text)),
            Kind::Thinking(thinking) => self.add(Content::Thinking, estimate(&thinking.text())),
            // A response that the compaction kept still states its old size.
            Kind::Response(response) if event.place.time() >= self.compacted_at => self.measure(response),
            Kind::CallStarted(call) => {
                self.add(Content::Inputs, estimate(&call.input.json()));
                let output = Output {
                    call_id: call.id.to_owned(),
                    at: event.place.at,
                    tool: call.input.label(),
                    subject: excerpt(&call.input.subject(self.cwd).unwrap_or_default(), 400),
                    tokens: 0,
                };
                self.open.insert(call.id.to_owned(), output);
            }
            Kind::CallEnded(result) => self.take_output(result),
            _ => {}
        }
    }

    fn add(&mut self, content: Content, tokens: u64) {
        *self.tokens.entry(content).or_default() += tokens;
    }

    fn measure(&mut self, response: &Response<'_>) {
        let Some(billed) = &response.billed else { return };
        let size = response.context.unwrap_or(billed.usage.prompt());
        if size == 0 {
            return;
        }
        self.start.get_or_insert(size.saturating_sub(self.tokens.values().sum()));
        self.measured = Some(size);
        self.written.insert(response.id.unwrap_or_default().to_owned(), billed.usage.output);
    }

    fn take_output(&mut self, result: &CallEnded<'_>) {
        let tokens = estimate(&result.result.output());
        let Some(output) = self.open.remove(result.id) else { return };
        self.add(Content::Outputs(output.tool.clone()), tokens);
        self.outputs.push(Output { tokens, ..output });
    }

    fn finish(mut self) -> ContextParts {
        if let Some(measured) = self.measured {
            self.fit_to(measured);
        }
        let portions = self.tokens.into_iter().map(|(content, tokens)| Portion { content, tokens });
        let mut portions: Vec<_> = portions.filter(|portion| portion.tokens > 0).collect();
        portions.sort_by_key(|portion| Reverse(portion.tokens));
        self.outputs.retain(|output| output.tokens > 0);
        self.outputs.sort_by_key(|output| Reverse(output.tokens));
        self.outputs.truncate(LARGEST_KEPT);
        ContextParts { measured: self.measured, portions, largest: self.outputs }
    }

    fn fit_to(&mut self, measured: u64) {
        let start = self.start.unwrap_or(0).min(measured);
        let room = measured - start;
        let shown_thinking = self.tokens.remove(&Content::Thinking).unwrap_or(0);
        let said: u64 = [Content::Replies, Content::Inputs].iter().filter_map(|content| self.tokens.get(content)).sum();
        let written = self.written.values().fold(0, |sum: u64, tokens| sum.saturating_add(*tokens));
        let thinking = shown_thinking.max(written.saturating_sub(said));

        let estimated: u64 = self.tokens.values().sum();
        if estimated > room {
            let outputs = self.outputs.iter_mut().map(|output| &mut output.tokens);
            for tokens in self.tokens.values_mut().chain(outputs) {
                *tokens = (u128::from(*tokens) * u128::from(room) / u128::from(estimated)) as u64;
            }
        }
        // Some models drop the thinking of earlier turns, so it gets only the room that is left.
        let left = room - self.tokens.values().sum::<u64>();
        let thinking = thinking.min(left);
        self.add(Content::Thinking, thinking);
        self.add(Content::Rest, left - thinking);
        self.add(Content::Start, start);
    }
}
