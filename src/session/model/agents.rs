//! Works out the subagents from three kinds of evidence, which may come in any order: the calls that started them,
//! their own threads, and reports of their ends.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::fold::{MAIN, is_abandoned};
use super::ledger::Owner;
use super::summary::{Agent, AgentStatus, Outcome, Work};
use super::thread::{EXCERPT, Thread};
use crate::session::claude::loose::{self, Text, object};
use crate::session::claude::record::{AgentResult, Block, Record};
use crate::session::claude::skim::Raw;
use crate::session::claude::{line, prompt, tool};
use crate::sys::clock::Millis;
use crate::sys::text::{excerpt, fingerprint};

#[derive(Default)]
pub struct Roster {
    calls: Vec<Call>,
    call_ids: HashSet<u64>,
    /// By call.
    results: HashMap<u64, CallResult>,
    /// By agent id.
    ends: HashMap<String, End>,
    /// Notifications whose time of queueing is known. Their delivery, which can be much later, says nothing new.
    enqueued: HashSet<u64>,
    /// By agent id.
    metas: HashMap<Arc<str>, Meta>,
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

struct CallResult {
    agent_id: Option<Arc<str>>,
    /// Stands in for the last answer of an agent whose own file is missing.
    report: Option<Arc<str>>,
    /// Absent when the agent was only launched.
    end: Option<End>,
}

#[derive(Clone, Copy)]
struct End {
    status: AgentStatus,
    time: Option<Millis>,
}

struct Meta {
    call: Option<u64>,
    description: Option<Arc<str>>,
    kind: Option<Arc<str>>,
    parent: Option<Arc<str>>,
}

fn short(text: &Text<'_>) -> Option<Arc<str>> {
    text.get().map(|text| excerpt(text, EXCERPT).into())
}

impl Roster {
    pub fn called(&mut self, id: &str, input: &tool::Input<'_>, caller: Owner, time: Option<Millis>) {
        self.call_ids.insert(fingerprint(id));
        self.calls.push(Call {
            id: fingerprint(id),
            prompt: fingerprint(input.prompt.text().trim()),
            description: short(&input.description),
            kind: short(&input.subagent_type),
            model: short(&input.model),
            caller,
            time,
        });
    }

    pub fn answered(&mut self, block: &Block<'_>, record: &Record<'_>, call_was_seen: bool) {
        let id = fingerprint(block.tool_use_id.text());
        if call_was_seen && !self.call_ids.contains(&id) {
            return;
        }
        let result: AgentResult<'_> = loose::part(record.tool_use_result).unwrap_or_default();
        let output = block.output();
        // A subagent's own file may hold only the text of a result.
        let launched = result.status.text().ends_with("launched")
            || result.status.get() == Some("teammate_spawned")
            || tool::is_launch(&output);
        let status = match block.is_error.is_set() {
            true if output.contains("interrupted") || output.contains("doesn't want to proceed") => {
                AgentStatus::Stopped
            }
            true => AgentStatus::Failed,
            false => AgentStatus::ended_as(result.status.text()).unwrap_or(AgentStatus::Completed),
        };
        let report = (!launched).then(|| excerpt(tool::report(&output), EXCERPT).into());
        let end = (!launched).then_some(End { status, time: record.time() });
        self.results.entry(id).or_insert(CallResult { agent_id: result.agent_id.get().map(Arc::from), report, end });
    }

    pub fn notified(&mut self, text: &str, time: Option<Millis>, is_enqueue: bool) {
        for notification in prompt::notifications(text) {
            let key = fingerprint((notification.task, notification.call, notification.status.name()));
            if is_enqueue {
                self.enqueued.insert(key);
            } else if self.enqueued.contains(&key) {
                continue;
            }
            self.ended(notification.task, notification.status, time);
        }
    }

    fn ended(&mut self, agent_id: &str, status: AgentStatus, time: Option<Millis>) {
        let end = self.ends.entry(agent_id.to_owned()).or_insert(End { status, time });
        if time >= end.time {
            *end = End { status, time };
        }
    }

    /// Takes an agent's `.meta.json`. False when it is not whole yet.
    pub fn describe(&mut self, agent_id: &str, bytes: &[u8]) -> bool {
        object! {
            struct File<'a> {
                b"toolUseId" => tool_use_id: Text<'a>,
                b"description" => description: Text<'a>,
                b"agentType" => agent_type: Text<'a>,
                b"parentAgentId" => parent_agent_id: Text<'a>,
            }
        }
        let Some(file) = loose::part::<File<'_>>(Some(Raw(line::trimmed(bytes)))) else { return false };
        let meta = Meta {
            call: file.tool_use_id.get().map(fingerprint),
            description: short(&file.description),
            kind: short(&file.agent_type),
            parent: short(&file.parent_agent_id),
        };
        self.metas.insert(agent_id.into(), meta);
        true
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
                Some(agent_id) => drop(by_agent.insert(agent_id, index)),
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

        let reports = [result.and_then(|result| result.end), id.as_deref().and_then(|id| self.ends.get(id).copied())];
        let woke = thread.and_then(|thread| thread.woke);
        let end = reports.into_iter().flatten().max_by_key(|end| end.time);
        let end = end.filter(|end| end.time.is_none() || end.time >= woke);
        work.last = work.last.or(end.and_then(|end| end.time)).or(work.started);
        let status = end.map(|end| end.status).unwrap_or(match work.outcome {
            Outcome::Done => AgentStatus::Completed,
            Outcome::Interrupted => AgentStatus::Stopped,
            Outcome::Error => AgentStatus::Failed,
            Outcome::Running if !is_abandoned(&work, host) => AgentStatus::Running,
            Outcome::Running | Outcome::Unknown => AgentStatus::Unknown,
        });
        if status != AgentStatus::Running {
            work.activity = None;
        }

        let caller = call.map(|call| (call.caller.thread as usize, call.caller.turn as usize));
        let described =
            call.and_then(|call| call.description.clone()).or(meta.and_then(|meta| meta.description.clone()));
        let prompt = turn.map(|turn| turn.prompt.clone()).filter(|prompt| !prompt.is_empty());
        Agent {
            key: call.map(|call| call.id).or(meta.and_then(|meta| meta.call)).unwrap_or_else(|| fingerprint(&id)),
            parent_id: caller.map_or_else(|| meta?.parent.clone(), |(thread, _)| all[thread].agent_id.clone()),
            depth: 0,
            description: described.or(prompt).or(id.clone()).unwrap_or_else(|| "agent".into()),
            kind: meta.and_then(|meta| meta.kind.clone()).or(call.and_then(|call| call.kind.clone())),
            turn: caller.filter(|(thread, _)| *thread == MAIN).map(|(_, turn)| all[MAIN].turns[turn].at),
            source: thread.and_then(|thread| thread.source.clone()),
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
        parent.iter().for_each(|parent| children[*parent].push(index));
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
