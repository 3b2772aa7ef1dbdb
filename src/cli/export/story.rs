//! Tells a session in order: each turn with its verdict, and then the agents that it started.

use std::collections::HashMap;
use std::io;

use super::call::{self, Asked};
use super::page::{Block, Page};
use crate::api::log::VerdictEntry;
use crate::cli::output;
use crate::session::call::CallOutcome;
use crate::session::event::{Event, Kind, TurnEnd};
use crate::session::reading::turn_events;
use crate::session::{Agent, Origin, Session, Source, Turn, Work};
use crate::sys::prices::short_name;
use crate::sys::text::format::{self, dotted};
use crate::sys::usage::Tally;

/// By prompt id.
pub type Verdicts = HashMap<String, VerdictEntry>;

pub fn tell(page: &mut Page<'_>, session: &Session, verdicts: &Verdicts, notices: &[String]) -> io::Result<()> {
    let about = &session.about;
    page.put(Block::Title, about.title().filter(|title| !title.trim().is_empty()).unwrap_or("Session"));
    let prompts = format::count(session.prompts as usize, "prompt");
    let cost = format::cost(&session.total);
    page.put(
        Block::Note,
        &dotted([Some(session.id.as_str()), about.cwd.as_deref(), about.shown_branch(), Some(&prompts), Some(&cost)]),
    );
    if page.masks() {
        page.put(Block::Note, "Likely secrets are masked as •••. That goes by their shape, and can miss one.");
    }
    for notice in notices {
        page.put(Block::Note, notice);
    }

    let mut agents: HashMap<Option<u64>, Vec<&Agent>> = HashMap::new();
    for agent in &session.agents {
        agents.entry(agent.turn).or_default().push(agent);
    }
    for (index, turn) in session.turns.iter().enumerate() {
        // A compaction lies inside the turn before it, unless the file begins with it.
        if turn.compaction.is_some() && index > 0 {
            continue;
        }
        tell_turn(page, session, turn)?;
        if let Some(verdict) = turn.prompt_id.as_deref().and_then(|id| verdicts.get(id)) {
            tell_verdict(page, verdict);
        }
        for agent in agents.remove(&Some(turn.at)).unwrap_or_default() {
            tell_agent(page, session, agent)?;
        }
    }
    if let Some(others) = agents.remove(&None) {
        page.put(Block::Turn, "Agents of no known turn");
        for agent in others {
            tell_agent(page, session, agent)?;
        }
    }
    page.put(Block::End, "");
    page.check()
}

fn figures(work: &Work, total: &Tally) -> String {
    let started = work.started.map(|time| format::local(time, &jiff::tz::TimeZone::UTC, "%Y-%m-%d %H:%M UTC"));
    let took = work.duration().filter(|span| *span > 0).map(format::duration);
    let model = work.model.as_deref().map(short_name);
    let effort = work.effort.as_ref().map(|effort| effort.name());
    dotted([started.as_deref(), took.as_deref(), model, effort, Some(&format::cost(total))])
}

fn tell_turn(page: &mut Page<'_>, session: &Session, turn: &Turn) -> io::Result<()> {
    let mut source = session.source_of(turn);
    match turn.number {
        Some(number) if turn.cause.is_some() => page.put(Block::Turn, &format!("Report for turn {number}")),
        Some(number) => {
            page.put(Block::Turn, &format!("Turn {number}{}", if turn.rewound { " (rewound)" } else { "" }))
        }
        None => source.end = session.turns.iter().find(|turn| turn.compaction.is_none()).map(|first| first.at),
    }
    page.put(Block::Note, &figures(&turn.work, &turn.total()));
    tell_passage(page, session, &source)?;
    let findings = turn.evidence.iter().flat_map(|evidence| &evidence.findings);
    let lines: Vec<String> = findings.map(|finding| format!("- {}", finding.sentence())).collect();
    if !lines.is_empty() {
        page.put(Block::Subheading, "Findings");
        page.put(Block::Prose, &lines.join("\n"));
    }
    page.check()
}

fn tell_verdict(page: &mut Page<'_>, verdict: &VerdictEntry) {
    page.put(Block::Subheading, &format!("Verdict: {} {}", verdict.solved.mark(), verdict.solved.words()));
    let mut lines = vec![format!("- Goal: {}", verdict.goal)];
    lines.extend(verdict.findings().map(|(kind, finding)| format!("- {kind}: {finding}")));
    lines.extend(verdict.next.iter().map(|step| format!("- Next: {step}")));
    page.put(Block::Prose, &lines.join("\n"));
}

fn tell_agent(page: &mut Page<'_>, session: &Session, agent: &Agent) -> io::Result<()> {
    page.put(Block::Subheading, &format!("Agent: {}", agent.description));
    let parent = agent.parent_id.as_deref().and_then(|id| session.agent(id));
    let parent = parent.map(|parent| format!("started by {}", parent.description));
    let figures = figures(&agent.work, &agent.work.tally);
    page.put(
        Block::Note,
        &dotted([agent.kind.as_deref(), Some(agent.status.name()), parent.as_deref(), Some(&figures)]),
    );
    match &agent.source {
        Some(source) => tell_passage(page, session, source),
        None => {
            page.put(Block::Note, "It has no transcript.");
            page.check()
        }
    }
}

fn tell_passage(page: &mut Page<'_>, session: &Session, source: &Source) -> io::Result<()> {
    let mut teller = Teller { page, cwd: session.about.cwd.as_deref(), open: Vec::new(), early: Vec::new() };
    let read = turn_events::read(source, |event| teller.take(event));
    teller.tell_open_calls();
    for Early { outcome, .. } in teller.early {
        page.put(Block::Open { failed: outcome.failed }, "The result of an earlier call");
        page.put(Block::Code, &outcome.output);
        page.put(Block::Close, "");
    }
    if let Err(error) = read {
        let notice = format!("cannot read {}: {error}", source.path.display());
        output::warn(&notice);
        page.put(Block::Note, &notice);
    }
    page.check()
}

/// A call is held only until its result comes, so that the two stand together.
struct Teller<'a, 'p> {
    page: &'a mut Page<'p>,
    cwd: Option<&'a str>,
    open: Vec<Asked>,
    early: Vec<Early>,
}

/// A result whose call has not been seen.
struct Early {
    id: String,
    outcome: CallOutcome,
}

impl Teller<'_, '_> {
    fn take(&mut self, event: Event<'_>) {
        match event.kind {
            Kind::Prompt(prompt) => {
                let is_typed = matches!(prompt.origin, Origin::Human | Origin::Plugin);
                self.page.put(Block::Prompt, if is_typed { prompt.text } else { prompt.headline });
                self.page.put(Block::Prose, prompt.result.unwrap_or_default());
                if prompt.images > 0 {
                    self.page
                        .put(Block::Note, &format!("With {}, left out here.", format::count(prompt.images, "image")));
                }
            }
            Kind::Message(text) => self.page.put(Block::Prompt, text),
            Kind::Output(text) | Kind::ApiError(text) => self.page.put(Block::Code, text),
            Kind::Reply(text) => self.page.put(Block::Prose, text),
            Kind::Thinking(thinking) => self.aside("Thinking", &thinking.text()),
            Kind::Cut(_) => self.page.put(Block::Note, "A rule cut the response here."),
            Kind::Compacted(_) => self.page.put(Block::Note, "The context was compacted."),
            Kind::Summary(text) => self.aside("Summary", text),
            Kind::CallStarted(started) => {
                let asked = Asked::new(&started, self.cwd);
                match self.early.iter().position(|early| early.id == asked.id) {
                    Some(index) => call::tell(self.page, &asked, Some(&self.early.remove(index).outcome)),
                    None => self.open.push(asked),
                }
            }
            Kind::CallEnded(ended) => {
                let outcome = ended.result.outcome();
                match self.open.iter().position(|asked| asked.id == ended.id) {
                    Some(index) => call::tell(self.page, &self.open.remove(index), Some(&outcome)),
                    None => self.early.push(Early { id: ended.id.to_owned(), outcome }),
                }
            }
            Kind::TurnEnded(TurnEnd::Interrupted) => {
                self.tell_open_calls();
                self.page.put(Block::Note, "Interrupted.");
            }
            _ => {}
        }
    }

    fn aside(&mut self, label: &str, text: &str) {
        if !text.trim().is_empty() {
            self.page.put(Block::Open { failed: false }, label);
            self.page.put(Block::Prose, text);
            self.page.put(Block::Close, "");
        }
    }

    fn tell_open_calls(&mut self) {
        for asked in self.open.drain(..) {
            call::tell(self.page, &asked, None);
        }
    }
}
