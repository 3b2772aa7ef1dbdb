//! Applies TTSR rules to the main conversation and to subagents: denies calls, reminds the model, and logs each hit.

mod cut;
mod late;
mod questions;
mod roll;
#[cfg(test)]
mod sequel_tests;
mod sequels;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::cut::{Cuts, RuleBook};
use self::late::Late;
use self::questions::{Case, Dossier};
use self::sequels::Sequels;
use super::decide;
use crate::api::log::{Payload, RuleEntry, StepEntry};
use crate::api::question::Decided;
use crate::api::socket::protocol::{Live, RuleStatus};
use crate::companion::bridge::hold::Hold;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    AgentId, Command, EndReason, Heard, HostCall, HostEvent, Missed, SaidRequest, ShellEditsAnswer, ShellEditsRequest,
    Surfaces, Ticket, ToolCallAnswer, ToolCallRequest,
};
use crate::companion::framework::tracking_wire::{Order, Report};
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, Signal, World};
use crate::rules::subject::{Source, Subject};
use crate::rules::{Action, Check, Logic, Outcome, Rule, RuleSet, worker};
use crate::session::call::ShellOutcome;
use crate::sys::clock::{Millis, SECOND};

const NAME: &str = "rules";
const PATIENCE: Millis = 5 * SECOND;
/// A large file can make a sound rule overrun once. One that does so this often is left out until it is reloaded.
const STRIKES: u32 = 3;

#[derive(Default)]
pub struct Rules {
    set: Arc<RuleSet>,
    kept: Kept,
    is_loaded: bool,
    spared_tools: Vec<&'static str>,
    runaways: HashMap<String, u32>,
    /// The rules that the log has as in force in this session.
    logged_files: BTreeSet<std::path::PathBuf>,
    /// For the panel. It is made anew only when something in it changes.
    statuses: Arc<[RuleStatus]>,
    checks: HashMap<Ticket, Checking>,
    /// Hooks that wait for the lines of a command's checkpoint.
    shells: HashMap<Ticket, (ShellEditsRequest, Hold<ShellEditsAnswer>)>,
    /// Hooks that wait until a note has been left.
    notes: HashMap<Ticket, Hold<Heard>>,
    /// By agent, `None` for the main conversation.
    dossiers: HashMap<Option<AgentId>, Dossier>,
    judging: HashMap<Ticket, Judging>,
    cuts: Cuts,
    late: Late,
}

/// A hook that waits while the patterns run.
struct Checking {
    agent_id: Option<AgentId>,
    held: Held,
}

enum Held {
    Call(Hold<ToolCallAnswer>),
    Prose(Hold<Heard>),
    ShellEdits(Hold<ShellEditsAnswer>),
    /// Its hook has long gone on.
    Nothing,
}

/// A dossier that is with the decision model.
struct Judging {
    agent_id: Option<AgentId>,
    prompt_id: Option<String>,
    dossier: Dossier,
}

/// A hit whose rule may fire again by now.
struct Due<'a> {
    rule: &'a Rule,
    logic: &'a Logic,
    subject: &'a Subject,
    entry: RuleEntry,
    words: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    turn: u32,
    fired: BTreeMap<String, Fired>,
    off: BTreeSet<String>,
    agent_types: BTreeMap<AgentId, String>,
    sequels: Sequels,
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
        let mut cuts = std::mem::take(&mut self.cuts);
        cuts.on(event, self, world, out);
        self.cuts = cuts;
        self.late.on(event, world, out);
        let is_on = world.config.rules.enabled && !self.set.rules.is_empty();
        match event {
            _ if let Some((args, ask)) = event.command("ttsr") => self.command(args, ask, world, out),
            Event::SessionStarted | Event::Moved => self.reload(out),
            Event::SessionEnded => {
                self.kept = Kept::default();
                self.dossiers.clear();
                self.logged_files.clear();
            }
            Event::Restored(memory) => self.kept = memory.recall(NAME, world, out),
            Event::Rules(set) => self.loaded(set, world, out),
            Event::Host(HostEvent::TurnStarted { .. }) => {
                self.kept.turn += 1;
                self.log_those_in_force(world, out);
            }
            Event::Host(HostEvent::Missed { event }) if is_on => self.check_late(event, world, out),
            Event::Host(HostEvent::StepBegun { agent_id }) => self.kept.sequels.step_begun(agent_id.as_deref()),
            Event::Host(HostEvent::AgentStarted { agent_id, agent_type, .. }) => {
                self.kept.agent_types.insert(agent_id.clone(), agent_type.clone());
            }
            Event::Host(HostEvent::TurnEnded { agent_id, reason, .. }) => {
                let in_force = self.names_in_force(world);
                self.kept.sequels.keep_only(|rule| in_force.contains(rule));
                self.kept.sequels.run_ended(agent_id.as_deref(), reason, world, out);
                self.judge(agent_id, reason, world, out);
            }
            Event::Asked(Hook::ToolCall(call, ask)) if is_on => {
                self.check(call_of(call), &call.agent_id, |within| Held::Call(ask.hold(within)), out);
            }
            Event::Asked(Hook::Said(said, ask)) if is_on => {
                self.check(prose_of(said), &said.agent_id, |within| Held::Prose(ask.hold(within)), out);
            }
            Event::Asked(Hook::ShellEdits(edits, ask)) if is_on => {
                let ticket = out.ticket();
                self.shells.insert(ticket, ((*edits).clone(), ask.hold(3 * PATIENCE)));
                if super::checkpoints::is_on(world) {
                    out.effect(Effect::Track(Order::ReadLines { ticket, call_id: edits.call_id.to_string() }));
                } else {
                    self.check_shell(ticket, None, world, out);
                }
            }
            Event::Tracked(Report::Lines(ticket, files)) => self.check_shell(*ticket, files.as_deref(), world, out),
            Event::Checked(ticket, check, outcome) => self.checked(*ticket, check, outcome, world, out),
            Event::Done(ticket, _) => {
                self.notes.remove(ticket);
            }
            Event::Signal(Signal::Decided(ticket, result)) => self.judged(*ticket, result.as_ref().ok(), world, out),
            _ => {}
        }
    }

    fn draw(&self, world: &World, surfaces: &mut Surfaces) {
        surfaces.wants_prose = world.config.rules.enabled && self.set.active().any(|(_, _, logic)| logic.hears_prose());
        surfaces.wants_shell_edits = world.config.rules.enabled
            && self.set.active().any(|(_, rule, logic)| logic.hears_shell_edits() && self.is_live(&rule.name));
        surfaces.spares_calls = self.is_loaded && (!world.config.rules.enabled || self.set.active().next().is_none());
        surfaces.spared_tools.clone_from(&self.spared_tools);
        self.cuts.draw(self, world, surfaces);
    }

    fn publish(&self, live: &mut Live) {
        live.rules = self.statuses.clone();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.kept);
    }
}

impl RuleBook for Rules {
    fn set(&self) -> &Arc<RuleSet> {
        &self.set
    }

    fn type_of(&self, agent_id: Option<&AgentId>) -> &str {
        self.agent_type(agent_id)
    }

    fn is_in_force(&self, rule: &Rule) -> bool {
        self.is_live(&rule.name)
    }

    fn is_due(&self, rule: &Rule, logic: &Logic, action: Action) -> bool {
        let last_fired = self.kept.fired.get(&rule.name).map(|fired| fired.turn);
        logic.repeat(action).allows(last_fired, self.kept.turn)
    }

    fn count_hit(&mut self, entry: RuleEntry, agent_id: Option<&str>, world: &World, out: &mut Out) {
        self.fire(entry, world.prompt_id(), agent_id, world, out);
    }

    fn count_runaway(&mut self, rule: &str, world: &World, out: &mut Out) {
        self.strike(rule, world, out);
    }
}

impl Rules {
    fn agent_type(&self, agent_id: Option<&AgentId>) -> &str {
        agent_id.map_or("main", |id| self.kept.agent_types.get(id).map_or("sub", String::as_str))
    }

    fn check_shell(&mut self, ticket: Ticket, files: Option<&[(String, String)]>, world: &World, out: &mut Out) {
        let Some((edits, hold)) = self.shells.remove(&ticket) else { return };
        let subjects = match files {
            Some(files) => Subject::of_added_lines(&edits.command, files.iter().cloned()),
            None => shell_edits_of(&edits, world, out),
        };
        self.check(subjects, &edits.agent_id, |_| Held::ShellEdits(hold), out);
    }

    fn check_late(&mut self, missed: &Missed, world: &World, out: &mut Out) {
        let (subjects, agent_id) = match missed {
            Missed::ToolCall(call) => {
                self.late.count_call(out);
                (call_of(call), &call.agent_id)
            }
            Missed::ShellEdits(edits) => (shell_edits_of(edits, world, out), &edits.agent_id),
            Missed::Said(said) => (prose_of(said), &said.agent_id),
        };
        self.check(subjects, agent_id, |_| Held::Nothing, out);
    }

    /// If no rule is concerned, the hook goes on at once. Else `hold` is told how long the check may take.
    fn check(
        &mut self,
        subjects: Vec<Subject>,
        agent_id: &Option<AgentId>,
        hold: impl FnOnce(Millis) -> Held,
        out: &mut Out,
    ) {
        let agent_type = self.agent_type(agent_id.as_ref());
        let Some(check) = self.set.check(subjects, agent_type, |rule, _| self.is_live(&rule.name)) else { return };
        let length = check.subjects.iter().map(|subject| subject.text.len()).sum();
        let held = hold(PATIENCE * Millis::from(worker::allowance(length)));
        let ticket = out.ticket();
        out.effect(Effect::Check(ticket, check));
        self.checks.insert(ticket, Checking { agent_id: agent_id.clone(), held });
    }

    fn checked(&mut self, ticket: Ticket, check: &Check, outcome: &Outcome, world: &World, out: &mut Out) {
        let Some(Checking { agent_id, held }) = self.checks.remove(&ticket) else { return };
        if let Some(cause) = &outcome.failure {
            out.log(world, agent_id.as_deref(), Payload::Failure(StepEntry::new(NAME, cause)));
        }
        for index in &outcome.runaways {
            self.strike(&check.set.rules[*index].name, world, out);
        }
        for hit in &outcome.hits {
            self.kept.sequels.matched(&check.set.rules[hit.rule].name, agent_id.as_deref(), world, out);
        }
        let mut due = self.due(check, outcome, agent_id.as_ref());
        let is_late = matches!(held, Held::Nothing);
        if is_late {
            due.iter_mut().for_each(|hit| hit.entry.action = Action::Remind);
        }
        let is_denied = due.iter().any(|hit| hit.entry.action == Action::Deny);
        if is_denied {
            // A call that is denied has done nothing to be reminded of, or asked about.
            due.retain(|hit| hit.entry.action == Action::Deny);
        }
        let mut told = Vec::new();
        for Due { rule, logic, subject, mut entry, words } in due {
            if let Some(question) = logic.question.clone() {
                let case = Case { question, threshold: logic.threshold, entry, words, items: Vec::new() };
                self.dossiers.entry(agent_id.clone()).or_default().add(subject, case);
            } else if is_late {
                self.late.add_hit(&agent_id, rule, &mut entry);
                self.fire(entry, world.prompt_id(), agent_id.as_deref(), world, out);
            } else {
                self.fire(entry, world.prompt_id(), agent_id.as_deref(), world, out);
                told.push(words);
            }
        }
        match held {
            Held::Call(hold) if is_denied => hold.answer(|answer| answer.deny = Some(told.join("\n\n"))),
            Held::Call(hold) => hold.answer(|answer| answer.context = told),
            Held::ShellEdits(hold) => hold.answer(|answer| answer.context = told),
            Held::Nothing if self.checks.values().any(|other| matches!(other.held, Held::Nothing)) => {}
            Held::Nothing => self.late.remind(world, out),
            Held::Prose(_) if told.is_empty() => {}
            Held::Prose(hold) => {
                let note = out.call(None, HostCall::Note { agent_id, text: told.join("\n\n") });
                self.notes.insert(note, hold);
            }
        }
    }

    fn due<'a>(&self, check: &'a Check, outcome: &Outcome, agent_id: Option<&AgentId>) -> Vec<Due<'a>> {
        let mut due = Vec::new();
        for hit in &outcome.hits {
            let rule = &check.set.rules[hit.rule];
            let subject = &check.subjects[hit.subject];
            let Ok(logic) = &rule.logic else { continue };
            let action = logic.action_on(subject);
            let last_fired = self.kept.fired.get(&rule.name).map(|fired| fired.turn);
            if logic.repeat_on(subject).allows(last_fired, self.kept.turn) {
                let entry = check.entry(hit, self.agent_type(agent_id));
                due.push(Due { rule, logic, subject, entry, words: rule.words(action) });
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
        self.kept.sequels.open(&entry, prompt_id.clone(), agent_id, world, out);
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

fn call_of(call: &ToolCallRequest) -> Vec<Subject> {
    Subject::of_typed_call(&call.tool, call.call(), || call.input.to_string())
}

fn shell_edits_of(edits: &ShellEditsRequest, world: &World, out: &mut Out) -> Vec<Subject> {
    let outcome = ShellOutcome::from_diff(&edits.diff);
    if outcome.files_unknown || outcome.more_files > 0 {
        let cause = "Claude Code did not report all that a shell command changed, so some lines met no rule";
        out.log(world, edits.agent_id.as_deref(), Payload::Skip(StepEntry::new(NAME, cause)));
    }
    Subject::of_shell_edits(&edits.command, &outcome)
}

fn prose_of(said: &SaidRequest) -> Vec<Subject> {
    let mut subjects = Vec::new();
    for thought in &said.thoughts {
        let source = if thought.is_progress_update() { Source::Text } else { Source::Thinking };
        subjects.push(Subject::new(source, None, thought.text.clone()));
    }
    if !said.text.is_empty() {
        subjects.push(Subject::new(Source::Text, None, said.text.clone()));
    }
    subjects
}
