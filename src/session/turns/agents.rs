//! Works out the subagents from three kinds of evidence, which may come in any order: the calls that started them,
//! their own threads, and reports of their ends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::summary::{Agent, Outcome, Work};
use super::thread::{EXCERPT, MAIN, Owner, Thread};
use crate::session::call::{AgentStatus, Detail, ToolCall};
use crate::session::changes::Lines;
use crate::session::event::{AgentNote, CallEnded, CallStarted, Place, TaskEnded};
use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, fingerprint};

#[derive(Default)]
pub struct Roster {
    calls: Vec<Call>,
    /// The calls whose results are worth decoding.
    call_ids: foldhash::HashSet<u64>,
    /// Those of them that have no result yet.
    unanswered: foldhash::HashSet<u64>,
    /// The calls that started workflows, by call.
    workflow_calls: HashMap<u64, Launch>,
    /// The calls that started or resumed each run of a workflow, by the run's id.
    runs: HashMap<String, Vec<u64>>,
    /// By call.
    results: HashMap<u64, CallResult>,
    /// By agent id, or by a teammate's name.
    ends: HashMap<String, End>,
    /// Notifications whose time of queueing is known. Their delivery, which can be much later, says nothing new.
    enqueued: HashSet<u64>,
    /// By agent id.
    metas: HashMap<Arc<str>, Meta>,
    /// When the person stopped an agent or another task, by its id.
    persons_stops: HashMap<String, Option<Millis>>,
}

struct Call {
    id: u64,
    prompt: u64,
    description: Option<Arc<str>>,
    kind: Option<Arc<str>>,
    model: Option<Arc<str>>,
    caller: Owner,
    time: Option<Millis>,
}

struct Launch {
    caller: Owner,
    time: Option<Millis>,
}

struct CallResult {
    agent_id: Option<Arc<str>>,
    teammate: Option<String>,
    /// Stands in for the last answer of an agent whose own file is missing.
    report: Option<Arc<str>>,
    /// Absent when the agent was only launched.
    end: Option<End>,
}

#[derive(Clone, Copy)]
pub struct End {
    pub status: AgentStatus,
    pub time: Option<Millis>,
}

struct Meta {
    call: Option<u64>,
    description: Option<Arc<str>>,
    kind: Option<Arc<str>>,
    parent: Option<Arc<str>>,
}

fn short(text: Option<String>) -> Option<Arc<str>> {
    text.filter(|text| !text.is_empty()).map(|text| excerpt(&text, EXCERPT).into())
}

impl Roster {
    pub fn called(&mut self, call: &CallStarted<'_>, caller: Owner, time: Option<Millis>) {
        let id = fingerprint(call.id);
        self.call_ids.insert(id);
        self.unanswered.insert(id);
        match call.input.call() {
            ToolCall::Agent(agent) => self.calls.push(Call {
                id,
                prompt: fingerprint(agent.prompt.trim()),
                description: short(agent.description),
                kind: short(agent.kind),
                model: short(agent.model),
                caller,
                time,
            }),
            ToolCall::Workflow { .. } => {
                self.workflow_calls.insert(id, Launch { caller, time });
            }
            _ => {}
        }
    }

    /// A result whose call has not been seen may turn out to be an agent's.
    pub fn answered(&mut self, ended: &CallEnded<'_>, place: &Place<'_>, call_was_seen: bool) {
        let call = fingerprint(ended.id);
        if call_was_seen && !self.call_ids.contains(&call) {
            return;
        }
        self.unanswered.remove(&call);
        let time = place.time();
        let outcome = ended.result.outcome();
        let mut result = CallResult { agent_id: None, teammate: None, report: None, end: None };
        let status = match outcome.detail {
            Detail::Workflow { run_id, .. } => {
                self.runs.entry(run_id).or_default().push(call);
                return;
            }
            Detail::Background { task_id, status } => {
                if status != AgentStatus::Running {
                    self.ended(&task_id, status, time);
                }
                return;
            }
            Detail::Agent { id, teammate, status } => {
                result.agent_id = id.map(Arc::from);
                result.teammate = teammate;
                status
            }
            _ if outcome.interrupted => AgentStatus::Stopped,
            _ if outcome.failed => AgentStatus::Failed,
            _ => AgentStatus::Completed,
        };
        if status != AgentStatus::Running {
            result.report = Some(excerpt(&outcome.output, EXCERPT).into());
            result.end = Some(End { status, time });
        }
        self.results.entry(call).or_insert(result);
    }

    pub fn awaits_result(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub fn notified(&mut self, report: &TaskEnded<'_>, time: Option<Millis>) {
        let key = fingerprint((report.task_id, report.call_id, report.status.name()));
        if !report.is_delivery {
            self.enqueued.insert(key);
        } else if self.enqueued.contains(&key) {
            return;
        }
        self.ended(report.task_id, report.status, time);
    }

    pub fn ended(&mut self, agent_id: &str, status: AgentStatus, time: Option<Millis>) {
        let end = self.ends.entry(agent_id.to_owned()).or_insert(End { status, time });
        if time >= end.time {
            *end = End { status, time };
        }
    }

    pub fn stopped_by_person(&mut self, task_id: &str, time: Option<Millis>) {
        self.persons_stops.insert(task_id.to_owned(), time);
    }

    /// Whether the person stopped it after this time.
    pub fn was_stopped_by_person(&self, task_id: &str, since: Option<Millis>) -> bool {
        self.persons_stops.get(task_id).is_some_and(|time| *time >= since)
    }

    /// The end of a background command or a workflow, which unlike an agent never runs again under its id.
    pub fn end_of_task(&self, task_id: &str) -> Option<End> {
        let stop = self.persons_stops.get(task_id).map(|time| End { status: AgentStatus::Stopped, time: *time });
        self.ends.get(task_id).copied().or(stop)
    }

    pub fn describe(&mut self, agent_id: &str, note: AgentNote) {
        let meta = Meta {
            call: note.call_id.as_deref().map(fingerprint),
            description: short(note.description),
            kind: short(note.kind),
            parent: short(note.parent_id),
        };
        self.metas.insert(agent_id.into(), meta);
    }

    /// Who started the workflow that a thread belongs to. A run can be resumed, so the last start before it counts.
    fn workflow_caller(&self, thread: &Thread, started: Option<Millis>) -> Option<Owner> {
        let calls = self.runs.get(thread.workflow_run.as_deref()?)?;
        let mut launches = calls.iter().filter_map(|call| self.workflow_calls.get(call));
        let last_before = launches.clone().rfind(|launch| launch.time <= started);
        last_before.or(launches.next()).map(|launch| launch.caller)
    }

    /// The newest report of an agent's end, unless the agent has been given more to do since.
    fn end_of(&self, id: Option<&str>, call: Option<&Call>, thread: Option<&Thread>) -> Option<End> {
        let result = call.and_then(|call| self.results.get(&call.id));
        let by_id = id.and_then(|id| self.ends.get(id));
        // An earlier teammate may have had the same name.
        let by_name = result.and_then(|result| self.ends.get(result.teammate.as_ref()?));
        let by_name = by_name.filter(|end| end.time >= call.and_then(|call| call.time));
        let reports = [result.and_then(|result| result.end.as_ref()), by_id, by_name];
        let end = reports.into_iter().flatten().max_by_key(|end| end.time)?;
        let woke = thread.and_then(|thread| thread.woke);
        if end.time.is_none() || end.time >= woke { Some(*end) } else { None }
    }

    pub fn agents(&self, threads: &[Thread], host_started: Option<Millis>) -> Vec<Agent> {
        let visible = || threads.iter().skip(1).filter(|thread| !is_hidden(thread));
        let calls = self.link(visible());
        let claimed: HashSet<usize> = calls.iter().flatten().copied().collect();
        let with_thread = visible().zip(calls).map(|(thread, call)| (call.map(|call| &self.calls[call]), Some(thread)));
        let without = self.calls.iter().enumerate().filter(|(index, _)| !claimed.contains(index));
        let mut agents: Vec<_> = with_thread
            .chain(without.map(|(_, call)| (Some(call), None)))
            .map(|(call, thread)| {
                let agent = self.agent(call, thread, threads, host_started);
                // Calls made at one instant keep their order in the file.
                let place = call.and_then(|call| self.calls.element_offset(call));
                ((call.map_or(agent.work.started, |call| call.time), place, agent.id.clone()), agent)
            })
            .collect();
        agents.sort_by(|one, other| one.0.cmp(&other.0));
        in_tree_order(agents.into_iter().map(|(_, agent)| agent).collect())
    }

    /// For each thread, the call that started it: by its meta file, else by the call's result, else by its prompt.
    fn link<'a>(&self, threads: impl Iterator<Item = &'a Thread> + Clone) -> Vec<Option<usize>> {
        let mut by_id = HashMap::new();
        let mut by_agent = HashMap::new();
        let mut by_prompt: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, call) in self.calls.iter().enumerate().rev() {
            by_id.insert(call.id, index);
            match self.results.get(&call.id).and_then(|result| result.agent_id.clone()) {
                Some(agent_id) => {
                    by_agent.insert(agent_id, index);
                }
                None => by_prompt.entry(call.prompt).or_default().push(index),
            }
        }
        let mut claimed = HashSet::new();
        let certain = |thread: &Thread| {
            let id = thread.agent_id.as_ref()?;
            let call = self.metas.get(id).and_then(|meta| by_id.get(&meta.call?)).or(by_agent.get(id));
            call.copied().filter(|call| claimed.insert(*call))
        };
        let mut links: Vec<Option<usize>> = threads.clone().map(certain).collect();
        for (link, thread) in links.iter_mut().zip(threads).filter(|(link, _)| link.is_none()) {
            if let Some(candidates) = thread.first_prompt.and_then(|prompt| by_prompt.get_mut(&prompt)) {
                *link = std::iter::from_fn(|| candidates.pop()).find(|call| claimed.insert(*call));
            }
        }
        links
    }

    fn agent(&self, call: Option<&Call>, thread: Option<&Thread>, all: &[Thread], host: Option<Millis>) -> Agent {
        let result = call.and_then(|call| self.results.get(&call.id));
        let id = thread.map_or_else(|| result?.agent_id.clone(), |thread| thread.agent_id.clone());
        let meta = id.as_ref().and_then(|id| self.metas.get(id));
        let turn = thread.and_then(|thread| thread.turns.first());
        let mut work = turn.map_or_else(Work::default, |turn| turn.work.clone());
        work.started = work.started.or(call.and_then(|call| call.time));
        work.answer = work.answer.or(result.and_then(|result| result.report.clone()));
        work.model = work.model.or(call.and_then(|call| call.model.clone()));

        let end = self.end_of(id.as_deref(), call, thread);
        work.last = work.last.or(end.and_then(|end| end.time)).or(work.started);
        let status = end.map(|end| end.status).unwrap_or(match work.outcome {
            Outcome::Done => AgentStatus::Completed,
            Outcome::Interrupted => AgentStatus::Stopped,
            Outcome::Error => AgentStatus::Failed,
            Outcome::Running if !work.is_abandoned(host) => AgentStatus::Running,
            Outcome::Running | Outcome::Unknown => AgentStatus::Unknown,
        });
        if status != AgentStatus::Running {
            work.activity = None;
        }

        let caller = call.map(|call| call.caller).or_else(|| self.workflow_caller(thread?, work.started));
        let main_caller = caller.filter(|caller| caller.thread as usize == MAIN);
        let described =
            call.and_then(|call| call.description.clone()).or(meta.and_then(|meta| meta.description.clone()));
        let prompt = turn.map(|turn| turn.prompt.clone()).filter(|prompt| !prompt.is_empty());
        Agent {
            key: call.map(|call| call.id).or(meta.and_then(|meta| meta.call)).unwrap_or_else(|| fingerprint(&id)),
            parent_id: caller
                .map_or_else(|| meta?.parent.clone(), |caller| all[caller.thread as usize].agent_id.clone()),
            depth: 0,
            lines: Lines::default(),
            stopped_by_person: status == AgentStatus::Stopped
                && id.as_ref().is_some_and(|id| self.was_stopped_by_person(id, thread.and_then(|thread| thread.woke))),
            description: described.or(prompt).or(id.clone()).unwrap_or_else(|| "agent".into()),
            kind: meta.and_then(|meta| meta.kind.clone()).or(call.and_then(|call| call.kind.clone())),
            turn: main_caller.map(|caller| all[MAIN].turns[caller.turn as usize].at),
            source: thread.and_then(|thread| thread.source.clone()),
            workflow_run: thread.and_then(|thread| thread.workflow_run.clone()),
            id,
            status,
            work,
        }
    }
}

/// Claude Code's own helpers, and files that are still empty.
fn is_hidden(thread: &Thread) -> bool {
    let helper = |id: &str| id.starts_with("acompact-") || id.starts_with("aprompt_suggestion-");
    // The oldest warm-ups begin with the answer.
    thread.first_prompt.is_none_or(|prompt| prompt == fingerprint("Warmup"))
        || thread.agent_id.as_deref().is_some_and(helper)
}

fn in_tree_order(agents: Vec<Agent>) -> Vec<Agent> {
    let places: HashMap<Arc<str>, usize> =
        agents.iter().enumerate().filter_map(|(index, agent)| Some((agent.id.clone()?, index))).collect();
    let parents: Vec<Option<usize>> =
        agents.iter().map(|agent| places.get(agent.parent_id.as_ref()?).copied()).collect();
    let mut children = vec![Vec::new(); agents.len()];
    for (index, parent) in parents.iter().enumerate().rev() {
        if let Some(parent) = parent {
            children[*parent].push(index);
        }
    }
    let mut waiting: Vec<Option<Agent>> = agents.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    // The second pass picks up agents whose parents form a circle.
    for root in (0..waiting.len()).filter(|index| parents[*index].is_none()).chain(0..waiting.len()) {
        let mut stack = vec![(root, 0, None)];
        while let Some((index, depth, turn)) = stack.pop() {
            let Some(agent) = waiting[index].take() else { continue };
            let turn = agent.turn.or(turn);
            ordered.push(Agent { depth, turn, ..agent });
            stack.extend(children[index].iter().map(|child| (*child, depth + 1, turn)));
        }
    }
    ordered
}
