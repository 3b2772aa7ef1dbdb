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
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    AgentId, Command, CommandAnswer, EndReason, Heard, HostCall, HostEvent, SaidRequest, Surfaces, Ticket,
    ToolCallAnswer,
};
use crate::rules::subject::{Source, Subject};
use crate::rules::{Action, Check, Logic, Outcome, RuleSet};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::format;

const ERRORS_TOLD: usize = 5;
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
    checks: HashMap<Ticket, Checking>,
    /// Hooks that wait until a note has been left.
    notes: HashMap<Ticket, Hold<Heard>>,
    /// By agent, `None` for the main conversation.
    dossiers: HashMap<Option<AgentId>, Dossier>,
    judging: HashMap<Ticket, Judging>,
}

/// A hook that waits while the patterns run.
struct Checking {
    agent_id: Option<AgentId>,
    held: Held,
}

enum Held {
    Call(Hold<ToolCallAnswer>),
    Prose(Hold<Heard>),
}

/// A dossier that is with the decision model.
struct Judging {
    agent_id: Option<AgentId>,
    prompt_id: Option<String>,
    dossier: Dossier,
}

/// A hit whose rule may fire again by now.
struct Due<'a> {
    logic: &'a Logic,
    subject: &'a Subject,
    entry: RuleEntry,
    words: String,
}

/// What the command takes besides `on` and `off`.
#[derive(strum::EnumString)]
enum Words {
    #[strum(serialize = "")]
    List,
    #[strum(serialize = "reload")]
    Reload,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    turn: u32,
    fired: BTreeMap<String, Fired>,
    off: BTreeSet<String>,
    agent_types: BTreeMap<AgentId, String>,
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
        let is_on = world.config.rules.enabled && !self.set.rules.is_empty();
        match event {
            _ if let Some((args, ask)) = event.command("ttsr") => self.command(args, ask, world, out),
            Event::SessionStarted | Event::Moved => self.reload(out),
            Event::SessionEnded => {
                self.kept = Kept::default();
                self.dossiers.clear();
            }
            Event::Restored(memory) => self.kept = memory.recall(NAME, world, out),
            Event::Rules(set) => self.loaded(set, world, out),
            Event::Host(HostEvent::TurnStarted { .. }) => self.kept.turn += 1,
            Event::Host(HostEvent::AgentStarted { agent_id, agent_type, .. }) => {
                self.kept.agent_types.insert(agent_id.clone(), agent_type.clone());
            }
            Event::Host(HostEvent::TurnEnded { agent_id, reason, .. }) => self.judge(agent_id, reason, world, out),
            Event::Asked(Hook::ToolCall(call, ask)) if is_on => {
                let checking = Checking { agent_id: call.agent_id.clone(), held: Held::Call(ask.hold(PATIENCE)) };
                let subjects = Subject::of_typed_call(&call.tool, call.call(), || call.input.to_string());
                self.check(subjects, checking, out);
            }
            Event::Asked(Hook::Said(said, ask)) if is_on => {
                let checking = Checking { agent_id: said.agent_id.clone(), held: Held::Prose(ask.hold(PATIENCE)) };
                self.check(prose_of(said), checking, out);
            }
            Event::Checked(ticket, check, outcome) => self.checked(*ticket, check, outcome, world, out),
            Event::Done(ticket, _) => {
                self.notes.remove(ticket);
            }
            Event::Signal(Signal::Decided(ticket, result)) => self.judged(*ticket, result.as_ref().ok(), world, out),
            Event::Write(write) => self.write(write, world, out),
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
        memory.keep(NAME, &self.kept);
    }
}

impl Rules {
    fn command(&mut self, args: &str, ask: &Ask<CommandAnswer>, world: &World, out: &mut Out) {
        match args.parse() {
            Ok(Words::List) => ask.say(&self.listing(world)),
            Ok(Words::Reload) => {
                self.reload(out);
                ask.say("Reading the rule files anew.");
            }
            Err(_) => {}
        }
    }

    fn write(&mut self, write: &protocol::Write, world: &World, out: &mut Out) {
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

    fn warn_of_new_errors(&self, set: &RuleSet, world: &World, out: &mut Out) {
        let was_known = |error: &String| self.set.rules.iter().any(|known| known.logic.as_ref().err() == Some(error));
        let errors = set.rules.iter().filter(|rule| rule.enabled).filter_map(|rule| rule.logic.as_ref().err());
        let new: Vec<&String> = errors.filter(|error| !was_known(error)).collect();
        for error in new.iter().take(ERRORS_TOLD) {
            out.warn(world, error);
        }
        if new.len() > ERRORS_TOLD {
            let more = new.len() - ERRORS_TOLD;
            out.warn(world, &format!("and {more} more; `claude-mods-tui rules list` names them all"));
        }
    }

    fn reload(&mut self, out: &mut Out) {
        self.runaways.clear();
        out.effect(Effect::LoadRules);
    }

    fn loaded(&mut self, set: &Arc<RuleSet>, world: &World, out: &mut Out) {
        if **set != *self.set {
            if world.config.rules.enabled {
                self.warn_of_new_errors(set, world, out);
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

    fn agent_type(&self, agent_id: Option<&AgentId>) -> &str {
        agent_id.map_or("main", |id| self.kept.agent_types.get(id).map_or("sub", String::as_str))
    }

    /// If no rule is concerned, the hook goes on at once.
    fn check(&mut self, subjects: Vec<Subject>, checking: Checking, out: &mut Out) {
        let is_live = |name: &String| !self.kept.off.contains(name) && self.runaways.get(name) < Some(&STRIKES);
        let agent_type = self.agent_type(checking.agent_id.as_ref());
        let Some(check) = self.set.check(subjects, agent_type, |rule, _| is_live(&rule.name)) else { return };
        let ticket = out.ticket();
        out.effect(Effect::Check(ticket, check));
        self.checks.insert(ticket, checking);
    }

    fn checked(&mut self, ticket: Ticket, check: &Check, outcome: &Outcome, world: &World, out: &mut Out) {
        let Some(Checking { agent_id, held }) = self.checks.remove(&ticket) else { return };
        if let Some(cause) = &outcome.failure {
            out.log(world, agent_id.as_deref(), Payload::Failure(StepEntry::new(NAME, cause)));
        }
        for index in &outcome.runaways {
            self.strike(&check.set.rules[*index].name, world, out);
        }
        let mut due = self.due(check, outcome, agent_id.as_ref());
        let is_denied = due.iter().any(|hit| hit.entry.action == Action::Deny);
        if is_denied {
            // A call that is denied has done nothing to be reminded of, or asked about.
            due.retain(|hit| hit.entry.action == Action::Deny);
        }
        let mut told = Vec::new();
        for Due { logic, subject, entry, words } in due {
            if let Some(question) = logic.question.clone() {
                let case = Case { question, threshold: logic.threshold, entry, words, items: Vec::new() };
                self.dossiers.entry(agent_id.clone()).or_default().add(subject, case);
            } else {
                self.fire(entry, world.prompt_id(), agent_id.as_deref(), world, out);
                told.push(words);
            }
        }
        match held {
            Held::Call(hold) if is_denied => hold.answer(|answer| answer.deny = Some(told.join("\n\n"))),
            Held::Call(hold) => hold.answer(|answer| answer.context = told),
            Held::Prose(_) if told.is_empty() => {}
            Held::Prose(hold) => {
                let note = out.call(None, HostCall::Note { agent_id, text: told.join("\n\n") });
                self.notes.insert(note, hold);
            }
        }
    }

    fn strike(&mut self, rule: &str, world: &World, out: &mut Out) {
        let times = self.runaways.entry(rule.to_owned()).or_default();
        *times += 1;
        out.warn(world, &format!("rule {rule}: {}", runaway(*times)));
        self.restate();
    }

    fn due<'a>(&self, check: &'a Check, outcome: &Outcome, agent_id: Option<&AgentId>) -> Vec<Due<'a>> {
        let mut due = Vec::new();
        for hit in &outcome.hits {
            let rule = &check.set.rules[hit.rule];
            let subject = &check.subjects[hit.subject];
            let Ok(logic) = &rule.logic else { continue };
            let action = logic.action_on(subject);
            let last_fired = self.kept.fired.get(&rule.name).map(|fired| fired.turn);
            if logic.repeat(action).allows(last_fired, self.kept.turn) {
                let entry = check.entry(hit, self.agent_type(agent_id));
                due.push(Due { logic, subject, entry, words: rule.words(action) });
            }
        }
        due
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

    fn judge(&mut self, agent_id: &Option<AgentId>, reason: &EndReason, world: &World, out: &mut Out) {
        let Some(dossier) = self.dossiers.remove(agent_id) else { return };
        if *reason != EndReason::Answer || dossier.cases.is_empty() {
            return;
        }
        if let Some(cause) = world.decision_block() {
            let entry = StepEntry::new(NAME, &format!("question rules: {cause}"));
            return out.log(world, agent_id.as_deref(), Payload::Skip(entry));
        }
        let ticket = out.decide(dossier.query(), decide::PATIENCE);
        self.judging.insert(ticket, Judging { agent_id: agent_id.clone(), prompt_id: world.prompt_id(), dossier });
    }

    fn judged(&mut self, ticket: Ticket, decided: Option<&Decided>, world: &World, out: &mut Out) {
        let Some(Judging { agent_id, prompt_id, dossier }) = self.judging.remove(&ticket) else { return };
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

fn prose_of(said: &SaidRequest) -> Vec<Subject> {
    let parts = [(Source::Text, &said.text), (Source::Thinking, &said.thinking)];
    let spoken = parts.into_iter().filter(|(_, text)| !text.is_empty());
    spoken.map(|(source, text)| Subject::new(source, None, text.clone())).collect()
}

fn runaway(times: u32) -> String {
    let consequence =
        if times >= STRIKES { "so it is left out until rules are reloaded" } else { "and the call went on" };
    format!("its pattern ran away and was cut off ({times}×), {consequence}")
}
