//! Applies TTSR rules to the main conversation and to subagents: denies calls, reminds the model, and logs each hit.

mod questions;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::questions::{Case, Dossier};
use super::{Effect, Event, Memory, Mod, Out, Signal, World, decide};
use crate::api::log::{Payload, RuleEntry, StepEntry};
use crate::api::question::Decided;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{self, Live, RuleStatus};
use crate::companion::bridge::protocol::{Command, HostCall, HostEvent, Surfaces, Ticket};
use crate::rules::subject::{Source, Subject};
use crate::rules::{Action, Check, Outcome, RuleSet};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::format;

const NAME: &str = "rules";
const PATIENCE: Millis = 5 * SECOND;
/// A large file can make a sound rule overrun once. One that does so this often is left out until it is reloaded.
const STRIKES: u32 = 3;
/// Their calls need not wait for the companion while they are in no rule's scope.
const BUSIEST_TOOLS: [&str; 8] = ["Read", "Grep", "Glob", "Bash", "Edit", "Write", "WebFetch", "WebSearch"];

#[derive(Default)]
pub struct Rules {
    set: Arc<RuleSet>,
    kept: Kept,
    is_loaded: bool,
    spared_tools: Vec<&'static str>,
    runaways: HashMap<String, u32>,
    /// For the panel. It is made anew only when something in it changes.
    statuses: Arc<[RuleStatus]>,
    checks: HashMap<Ticket, (Ticket, Option<String>)>,
    /// Hooks that wait until a note has been left.
    notes: HashMap<Ticket, Ticket>,
    /// By agent, `None` for the main conversation.
    dossiers: HashMap<Option<String>, Dossier>,
    judging: HashMap<Ticket, (Option<String>, Option<String>, Dossier)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    turn: u32,
    fired: BTreeMap<String, Fired>,
    off: BTreeSet<String>,
    agent_types: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Fired {
    count: u32,
    turn: u32,
    time: Millis,
}

impl Mod for Rules {
    fn commands(&self) -> Vec<Command> {
        vec![Command { name: "ttsr", description: "List the rules, or reload them", hint: "[reload | on | off]" }]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match (event.command("ttsr"), event) {
            (Some(("", ask)), _) => out.say(ask, &self.listing(world)),
            (Some(("reload", ask)), _) => {
                self.reload(out);
                out.say(ask, "Reading the rule files anew.");
            }
            (_, Event::SessionStarted | Event::Moved) => self.reload(out),
            (_, Event::SessionEnded) => (self.kept, self.dossiers) = Default::default(),
            (_, Event::Restored(memory)) => self.kept = memory.rules.clone(),
            (_, Event::Rules(set)) => self.loaded(set, world, out),
            (_, Event::Host(event, ask)) => self.heard(event, *ask, world, out),
            (_, Event::Checked(ticket, check, outcome)) => self.checked(*ticket, check, outcome, world, out),
            (_, Event::Done(ticket, _)) => self.notes.remove(ticket).into_iter().for_each(|ask| out.release(ask)),
            (_, Event::Signal(Signal::Decided(ticket, result))) => {
                self.judged(*ticket, result.as_ref().ok(), world, out)
            }
            (_, Event::Write(write)) => {
                let reply = match &write.action {
                    protocol::Action::ReloadRules => {
                        self.reload(out);
                        Reply::noted("rules reloaded")
                    }
                    protocol::Action::SwitchRule { rule, enabled } => self.switch(rule, *enabled),
                    _ => return,
                };
                out.reply(world, write, reply);
            }
            _ => {}
        }
    }

    fn draw(&self, world: &World, surfaces: &mut Surfaces) {
        surfaces.wants_prose = world.config.rules.enabled && self.set.active().any(|(_, _, logic)| logic.hears_prose());
        surfaces.spares_calls = self.is_loaded && (!world.config.rules.enabled || self.set.active().next().is_none());
        surfaces.spared_tools.clone_from(&self.spared_tools);
    }

    fn publish(&self, live: &mut Live) {
        live.rules = self.statuses.clone();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.rules = self.kept.clone();
    }
}

impl Rules {
    fn reload(&mut self, out: &mut Out) {
        self.runaways.clear();
        out.effect(Effect::LoadRules);
    }

    fn loaded(&mut self, set: &Arc<RuleSet>, world: &World, out: &mut Out) {
        if **set != *self.set {
            let errors = set.rules.iter().filter(|rule| rule.enabled).filter_map(|rule| rule.logic.as_ref().err());
            let is_new =
                |error: &&String| self.set.rules.iter().all(|known| known.logic.as_ref().err() != Some(*error));
            let mut new = errors.filter(is_new).filter(|_| world.config.rules.enabled);
            new.by_ref().take(5).for_each(|error| out.warn(world, error));
            if let more @ 1.. = new.count() {
                out.warn(world, &format!("and {more} more; `claude-mods-tui rules list` names them all"));
            }
            self.runaways.clear();
            self.set = set.clone();
        }
        self.is_loaded = true;
        let is_spared = |tool: &&str| set.active().all(|(_, _, logic)| !logic.hears_tool(tool));
        self.spared_tools = BUSIEST_TOOLS.into_iter().filter(is_spared).collect();
        self.restate();
    }

    fn restate(&mut self) {
        let status = |rule: &crate::rules::Rule| {
            let fired = self.kept.fired.get(&rule.name);
            let runaway = self.runaways.get(&rule.name).map(|times| runaway(*times));
            RuleStatus {
                name: rule.name.clone(),
                path: rule.path.display().to_string(),
                description: rule.description.clone(),
                enabled: rule.enabled && !self.kept.off.contains(&rule.name),
                error: rule.logic.as_ref().err().cloned().or(runaway),
                hits: fired.map_or(0, |fired| fired.count),
                last_hit: fired.map(|fired| fired.time),
            }
        };
        self.statuses = self.set.rules.iter().map(status).collect();
    }

    fn listing(&self, world: &World) -> String {
        let line = |status: &RuleStatus| {
            let state = if status.enabled { format::count(status.hits as usize, "hit") } else { "off".to_owned() };
            format!("\n{}  {}", status.name, status.error.as_ref().unwrap_or(&state))
        };
        let state = if world.config.rules.enabled { "loaded" } else { "loaded, but rules are off" };
        format!(
            "{} {state}.{}",
            format::count(self.statuses.len(), "rule"),
            self.statuses.iter().map(line).collect::<String>()
        )
    }

    fn switch(&mut self, name: &str, on: bool) -> Reply {
        match self.set.rules.iter().find(|rule| rule.name == name) {
            None => return Reply::failed("there is no such rule"),
            Some(rule) if !rule.enabled => return Reply::failed("its file has `enabled: false`"),
            Some(_) if on => self.kept.off.remove(name),
            Some(_) => self.kept.off.insert(name.to_owned()),
        };
        self.restate();
        Reply::noted(format!("{name} is {} for this session", if on { "on" } else { "off" }))
    }

    fn agent_type(&self, agent_id: Option<&String>) -> &str {
        agent_id.map_or("main", |id| self.kept.agent_types.get(id).map_or("sub", String::as_str))
    }

    fn heard(&mut self, event: &HostEvent, ask: Option<Ticket>, world: &World, out: &mut Out) {
        let is_on = world.config.rules.enabled && !self.set.rules.is_empty();
        let (agent_id, subjects) = match event {
            HostEvent::TurnStarted { .. } => return self.kept.turn += 1,
            HostEvent::AgentStarted { agent_id, agent_type, .. } => {
                return drop(self.kept.agent_types.insert(agent_id.clone(), agent_type.clone()));
            }
            HostEvent::TurnEnded { agent_id, reason, .. } => return self.judge(agent_id, reason, world, out),
            HostEvent::ToolCall { agent_id, tool, input, .. } if is_on => (agent_id, Subject::of_call(tool, input)),
            HostEvent::Said { agent_id, text, thinking } if is_on => {
                let said = [(Source::Text, text), (Source::Thinking, thinking)]
                    .into_iter()
                    .filter(|(_, text)| !text.is_empty());
                (agent_id, said.map(|(source, text)| Subject::new(source, None, text.clone())).collect())
            }
            _ => return,
        };
        let is_live = |name: &String| !self.kept.off.contains(name) && self.runaways.get(name) < Some(&STRIKES);
        if let Some((ask, check)) =
            ask.zip(self.set.check(subjects, self.agent_type(agent_id.as_ref()), |rule, _| is_live(&rule.name)))
        {
            let ticket = out.ticket();
            out.hold(ask, PATIENCE);
            out.effect(Effect::Check(ticket, check));
            self.checks.insert(ticket, (ask, agent_id.clone()));
        }
    }

    fn checked(&mut self, ticket: Ticket, check: &Check, outcome: &Outcome, world: &World, out: &mut Out) {
        let Some((ask, agent_id)) = self.checks.remove(&ticket) else { return };
        outcome
            .failure
            .iter()
            .for_each(|cause| out.log(world, agent_id.as_deref(), Payload::Failure(StepEntry::new(NAME, cause))));
        for rule in outcome.runaways.iter().map(|index| &check.set.rules[*index]) {
            let times = self.runaways.entry(rule.name.clone()).and_modify(|times| *times += 1).or_insert(1);
            out.warn(world, &format!("rule {}: {}", rule.name, runaway(*times)));
        }
        let mut due = Vec::new();
        for hit in &outcome.hits {
            let (rule, subject) = (&check.set.rules[hit.rule], &check.subjects[hit.subject]);
            let Ok(logic) = &rule.logic else { continue };
            let action = logic.action_on(subject);
            if logic.repeat(action).allows(self.kept.fired.get(&rule.name).map(|fired| fired.turn), self.kept.turn) {
                due.push((logic, subject, check.entry(hit, self.agent_type(agent_id.as_ref())), rule.words(action)));
            }
        }
        // A call that is denied has done nothing to be reminded of, or asked about.
        let denied = due.iter().any(|(_, _, entry, _)| entry.action == Action::Deny);
        let mut told = Vec::new();
        for (logic, subject, entry, words) in
            due.into_iter().filter(|(_, _, entry, _)| !denied || entry.action == Action::Deny)
        {
            if let Some(question) = logic.question.clone() {
                let case = Case { question, threshold: logic.threshold, entry, words, items: Vec::new() };
                self.dossiers.entry(agent_id.clone()).or_default().add(subject, case);
            } else {
                self.fire(entry, world.prompt_id(), agent_id.as_deref(), world, out);
                told.push(words);
            }
        }
        let is_prose = check.subjects.iter().all(|subject| matches!(subject.source, Source::Text | Source::Thinking));
        if is_prose && !told.is_empty() {
            self.notes.insert(out.call(None, HostCall::Note { agent_id, text: told.join("\n\n") }), ask);
        } else {
            out.answer(
                ask,
                |answer| if denied { answer.deny = Some(told.join("\n\n")) } else { answer.context = told },
            );
            out.release(ask);
        }
        if !outcome.runaways.is_empty() {
            self.restate();
        }
    }

    fn fire(
        &mut self,
        entry: RuleEntry,
        prompt_id: Option<String>,
        agent_id: Option<&str>,
        world: &World,
        out: &mut Out,
    ) {
        let fired = self.kept.fired.entry(entry.rule.clone()).or_default();
        *fired = Fired { count: fired.count + 1, turn: self.kept.turn, time: world.now };
        out.log_under(world, prompt_id, agent_id, Payload::Rule(entry));
        self.restate();
    }

    fn judge(&mut self, agent_id: &Option<String>, reason: &str, world: &World, out: &mut Out) {
        let Some(dossier) =
            self.dossiers.remove(agent_id).filter(|dossier| reason == "answer" && !dossier.cases.is_empty())
        else {
            return;
        };
        match world.decision_block() {
            Some(cause) => out.log(
                world,
                agent_id.as_deref(),
                Payload::Skip(StepEntry::new(NAME, &format!("question rules: {cause}"))),
            ),
            None => {
                drop(self.judging.insert(
                    out.decide(dossier.query(), decide::PATIENCE),
                    (agent_id.clone(), world.prompt_id(), dossier),
                ))
            }
        }
    }

    fn judged(&mut self, ticket: Ticket, decided: Option<&Decided>, world: &World, out: &mut Out) {
        let Some((agent_id, prompt_id, dossier)) = self.judging.remove(&ticket) else { return };
        let mut told = Vec::new();
        for (name, case) in dossier.cases {
            if let Some(yes) = decided.and_then(|decided| decided.yes(&name)).filter(|yes| *yes >= case.threshold) {
                self.fire(
                    RuleEntry { probability: Some(yes), ..case.entry },
                    prompt_id.clone(),
                    agent_id.as_deref(),
                    world,
                    out,
                );
                told.push(case.words);
            }
        }
        if !told.is_empty() {
            // A subagent has ended by now, so the conversation that relies on its work is told.
            let about = agent_id.map(|id| format!("About the work of the subagent {id}:\n")).unwrap_or_default();
            out.call(None, HostCall::Note { agent_id: None, text: about + &told.join("\n\n") });
        }
    }
}

fn runaway(times: u32) -> String {
    let consequence =
        if times >= STRIKES { "so it is left out until rules are reloaded" } else { "and the call went on" };
    format!("its pattern ran away and was cut off ({times}×), {consequence}")
}
