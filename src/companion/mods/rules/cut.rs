//! Cuts a response while it streams. The bridge sends it in pieces, and each answer says how much may be shown.
//!
//! A cut is only offered. It counts, and is logged, when the bridge says that it has closed the request.

use std::collections::HashMap;
use std::sync::Arc;

use crate::api::log::{Payload, RuleEntry, StepEntry};
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    AgentId, CallId, HostCall, HostEvent, StreamAnswer, StreamRequest, Surfaces, Ticket,
};
use crate::companion::framework::{Effect, Event, Out, World};
use crate::rules::arguments::Arguments;
use crate::rules::stream::Stream;
use crate::rules::subject::{Source, Subject};
use crate::rules::{Action, Check, Logic, Outcome, Rule, RuleSet};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text;

const NAME: &str = "rules";
/// For each agent. Past it, a rule reminds or denies as if nothing could be cut.
const MOST_CUTS_IN_A_TURN: u32 = 5;
/// The text stands still for so long at most.
const PATIENCE: Millis = 2 * SECOND;

/// What cutting needs of the mod, which knows the rules and counts their hits.
pub trait RuleBook {
    fn set(&self) -> &Arc<RuleSet>;
    fn type_of(&self, agent_id: Option<&AgentId>) -> &str;
    /// It is not switched off, and has not run away too often.
    fn is_in_force(&self, rule: &Rule) -> bool;
    /// Its `repeatMode` lets it fire now.
    fn is_due(&self, rule: &Rule, logic: &Logic, action: Action) -> bool;
    fn count_hit(&mut self, entry: RuleEntry, agent_id: Option<&str>, world: &World, out: &mut Out);
    fn count_runaway(&mut self, rule: &str, world: &World, out: &mut Out);
}

#[derive(Default)]
pub struct Cuts {
    /// By agent, `None` for the main conversation.
    turns: HashMap<Option<AgentId>, Turn>,
    checks: HashMap<Ticket, Checking>,
    /// This Claude Code did not go on after a cut.
    is_impossible: bool,
    /// Thinking that streams may be a summary of reasoning. Else it is a progress update, and so text.
    streams_reasoning: bool,
}

#[derive(Default)]
struct Turn {
    cuts: u32,
    block: Option<Block>,
    /// The hits of the cut that was offered last.
    offered: Vec<RuleEntry>,
    note: String,
    /// They are not tried again on each piece.
    runaways: Vec<String>,
}

/// The text, thought or call that is being written.
struct Block {
    source: Source,
    arguments: Option<Arguments>,
    stream: Stream,
}

struct Checking {
    agent_id: Option<AgentId>,
    hold: Hold<StreamAnswer>,
}

impl Block {
    /// `None` for a call that cannot be read before it is whole.
    fn begin(piece: &StreamRequest, streams_reasoning: bool) -> Option<Self> {
        let source = match piece.source.as_str() {
            tool if piece.is_call => Source::Tool(tool.to_owned()),
            "thinking" if streams_reasoning => Source::Thinking,
            _ => Source::Text,
        };
        let arguments = if piece.is_call { Some(Arguments::of(&piece.source)?) } else { None };
        Some(Self { source, arguments, stream: Stream::default() })
    }

    fn grow(&mut self, piece: &StreamRequest) -> Subject {
        let mut path = None;
        match &mut self.arguments {
            Some(arguments) => {
                self.stream.push(&arguments.push(&piece.text), false);
                path.clone_from(&arguments.path);
            }
            None => self.stream.push(&piece.text, piece.is_last),
        }
        Subject::new(self.source.clone(), path, self.stream.text().to_owned())
    }
}

impl Cuts {
    pub fn on(&mut self, event: &Event<'_>, rules: &mut impl RuleBook, world: &World, out: &mut Out) {
        match event {
            Event::Host(HostEvent::Step(step)) => {
                self.streams_reasoning |= step.summaries == Some(true) || world.launch.asks_for_summaries;
            }
            // A gateway may send reasoning unasked.
            Event::Host(HostEvent::Said(said)) => {
                self.streams_reasoning |= said.thoughts.iter().any(|it| !it.is_progress_update());
            }
            Event::Asked(Hook::Step(..)) if self.may_cut(world) => Self::start_matcher(rules, out),
            Event::Asked(Hook::Stream(piece, ask)) if self.may_cut(world) => self.match_piece(piece, ask, rules, out),
            Event::Checked(ticket, check, outcome) => {
                if let Some(checking) = self.checks.remove(ticket) {
                    self.piece_matched(checking, check, outcome, rules, world, out);
                }
            }
            Event::Host(HostEvent::StreamCut { agent_id, call_id }) => {
                self.count_cut(agent_id, call_id, rules, world, out)
            }
            Event::Host(HostEvent::CutFailed { agent_id, cause }) => self.stop_cutting(agent_id, cause, world, out),
            Event::Host(HostEvent::TurnEnded { agent_id, .. }) => {
                self.turns.remove(agent_id);
            }
            Event::SessionEnded => self.turns.clear(),
            _ => {}
        }
    }

    pub fn draw(&self, rules: &impl RuleBook, world: &World, surfaces: &mut Surfaces) {
        if !self.may_cut(world) {
            return;
        }
        for (_, _, logic) in rules.set().active().filter(|(_, rule, _)| rules.is_in_force(rule)) {
            surfaces.cuts_prose |= logic.cuts_prose();
            surfaces.cuts_calls = surfaces.cuts_calls || logic.cuts_calls();
        }
    }

    fn may_cut(&self, world: &World) -> bool {
        world.config.rules.enabled && !self.is_impossible
    }

    /// The worker compiles the patterns while the model is being asked, so that the first words need not wait for it.
    fn start_matcher(rules: &impl RuleBook, out: &mut Out) {
        let blanks = [Source::Text, Source::Thinking].map(|source| Subject::new(source, None, " ".to_owned()));
        if let Some(check) = rules.set().check(blanks.into(), "main", |_, logic| logic.cuts_prose()) {
            let ticket = out.ticket();
            out.effect(Effect::Check(ticket, check));
        }
    }

    /// Left unanswered, the bridge lets the rest of the block pass.
    fn match_piece(&mut self, piece: &StreamRequest, ask: &Ask<StreamAnswer>, rules: &impl RuleBook, out: &mut Out) {
        let turn = self.turns.entry(piece.agent_id.clone()).or_default();
        if piece.is_first {
            turn.block = Block::begin(piece, self.streams_reasoning);
        }
        let Some(block) = &mut turn.block else { return };
        if turn.cuts >= MOST_CUTS_IN_A_TURN {
            return;
        }
        let subject = block.grow(piece);
        let stream = block.stream.clone();
        let runaways = turn.runaways.clone();
        let awaits_path = subject.writes() && subject.path.is_none();
        let is_wanted = |rule: &Rule, logic: &Logic| {
            let cuts = if piece.is_call { logic.cuts_calls() } else { logic.cuts_prose() };
            let action = if piece.is_call { Action::Deny } else { Action::Remind };

            cuts && rules.is_due(rule, logic, action) && rules.is_in_force(rule) && !runaways.contains(&rule.name)
        };
        match rules.set().check(vec![subject], rules.type_of(piece.agent_id.as_ref()), is_wanted) {
            Some(check) => {
                let ticket = out.ticket();
                out.effect(Effect::Check(ticket, check.of_stream(stream)));
                let checking = Checking { agent_id: piece.agent_id.clone(), hold: ask.hold(PATIENCE) };
                self.checks.insert(ticket, checking);
            }
            None if awaits_path => ask.answer(|answer| *answer = StreamAnswer::Clear { withheld: 0 }),
            None => {}
        }
    }

    fn piece_matched(
        &mut self,
        checking: Checking,
        check: &Check,
        outcome: &Outcome,
        rules: &mut impl RuleBook,
        world: &World,
        out: &mut Out,
    ) {
        let Checking { agent_id, hold } = checking;
        let runaways: Vec<String> = outcome.runaways.iter().map(|rule| check.set.rules[*rule].name.clone()).collect();
        for rule in &runaways {
            rules.count_runaway(rule, world, out);
        }
        if let Some(cause) = &outcome.failure {
            return out.log(world, agent_id.as_deref(), Payload::Failure(StepEntry::new(NAME, cause)));
        }
        let agent_type = rules.type_of(agent_id.as_ref()).to_owned();
        let (Some(turn), Some(stream)) = (self.turns.get_mut(&agent_id), &check.stream) else { return };
        turn.runaways.extend(runaways);
        let Some(first) = outcome.hits.iter().min_by_key(|hit| hit.range.start) else {
            let withheld = outcome.unsettled.map_or(0, |start| stream.units_from(start));
            return hold.answer(|answer| *answer = StreamAnswer::Clear { withheld });
        };
        turn.offered.clear();
        let mut notes = Vec::new();
        for hit in &outcome.hits {
            let words = words(&check.set.rules[hit.rule], &check.subjects[hit.subject]);
            let told = text::mask(text::head(&words, 2_000));
            turn.offered.push(RuleEntry { told, interrupted: true, ..check.entry(hit, &agent_type) });
            notes.push(words);
        }
        turn.note = notes.join("\n\n");
        let cut = StreamAnswer::Cut {
            withheld: stream.units_from(first.range.start),
            note: turn.note.clone(),
            file: check.set.rules[first.rule].path.display().to_string(),
        };
        hold.answer(|answer| *answer = cut);
    }

    fn count_cut(
        &mut self,
        agent_id: &Option<AgentId>,
        call_id: &CallId,
        rules: &mut impl RuleBook,
        world: &World,
        out: &mut Out,
    ) {
        let turn = self.turns.entry(agent_id.clone()).or_default();
        turn.cuts += 1;
        let is_last = turn.cuts == MOST_CUTS_IN_A_TURN;
        for entry in std::mem::take(&mut turn.offered) {
            let entry = RuleEntry { cut_id: Some(call_id.to_string()), ..entry };
            rules.count_hit(entry, agent_id.as_deref(), world, out);
        }
        if is_last {
            let cause = format!("{MOST_CUTS_IN_A_TURN} responses were cut, so the rest of this turn is not");
            out.log(world, agent_id.as_deref(), Payload::Skip(StepEntry::new(NAME, &cause)));
        }
    }

    fn stop_cutting(&mut self, agent_id: &Option<AgentId>, cause: &str, world: &World, out: &mut Out) {
        if let Some(turn) = self.turns.get(agent_id).filter(|turn| !turn.note.is_empty()) {
            out.call(None, HostCall::Note { agent_id: agent_id.clone(), text: turn.note.clone() });
        }
        if !self.is_impossible {
            out.warn(world, &format!("rules cannot cut a response here ({cause}), so from now on they only remind"));
        }
        self.is_impossible = true;
    }
}

/// What the model is told. It does not repeat what matched.
fn words(rule: &Rule, subject: &Subject) -> String {
    let what_happened = match &subject.source {
        Source::Text => "cut your reply where it began to break the rule. Go on from there".to_owned(),
        Source::Thinking => "cut your thinking where it began to break the rule. Think again".to_owned(),
        Source::Tool(_) | Source::Redirection | Source::ShellEdit => {
            let target = subject.path.as_ref().map(|path| format!(" for {path}")).unwrap_or_default();
            format!("stopped your {} call{target} while you wrote it, so it never ran. Go on", subject.source_name())
        }
    };
    let body = rule.guidance();
    format!(
        "The project rule \"{}\" {what_happened}, and follow the rule rather than work round it.\n\n{body}",
        rule.name
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::companion::bridge::protocol::Push;
    use crate::companion::testing::Bench;

    fn with_rule(front: &str) -> Bench {
        let rule = Rule::parse("rule", "rule.md".as_ref(), &format!("---\n{front}\n---\nNo.")).unwrap();
        let mut bench = Bench::new("2.1.358", "");
        bench.core.dispatch(&Event::Rules(&Arc::new(RuleSet { rules: vec![rule], ..RuleSet::default() })));
        bench.settle();
        bench
    }

    /// Whether the bridge is asked for prose, and for calls.
    fn wanted(bench: &Bench) -> [bool; 2] {
        let drawn = bench.effects.iter().rev().find_map(|effect| match effect {
            Effect::Push(Push::Draw { surfaces }) => Some([surfaces.cuts_prose, surfaces.cuts_calls]),
            _ => None,
        });
        drawn.unwrap()
    }

    #[test]
    fn only_a_rule_that_can_cut_asks_for_the_stream() {
        let cases = [
            ("", [true, true]),
            ("interruptMode: prose-only", [true, false]),
            ("interruptMode: tool-only", [false, true]),
            ("interruptMode: never", [false, false]),
            ("scope: thinking", [true, false]),
            ("scope: tool:write", [false, true]),
            ("question: Is it so?", [false, false]),
        ];
        for (key, expected) in cases {
            assert_eq!(wanted(&with_rule(&format!("condition: bad\n{key}"))), expected, "{key}");
        }
    }

    #[test]
    fn a_host_that_does_not_go_on_is_named_once_and_rules_then_remind() {
        let mut bench = with_rule("condition: bad");
        for _ in 0..2 {
            bench.event(json!({"type": "cut_failed", "cause": "the turn did not go on"}));
        }
        let notices = bench.summaries("notice");
        assert!(matches!(&notices[..], [only] if only.contains("they only remind")), "{notices:?}");
        assert_eq!(wanted(&bench), [false, false]);
        bench.event(json!({"type": "said", "text": "bad", "thoughts": []}));
        assert!(matches!(bench.effects.last(), Some(Effect::Check(..))));
    }
}
