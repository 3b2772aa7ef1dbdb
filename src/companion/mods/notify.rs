//! Calls the person back: runs their own program once for each need, and when long work has ended.
//!
//! One call runs at a time, and their rate is bounded. A need that must wait is told later, if it still stands.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::companion::bridge::protocol::{CallResult, EndReason, HostEvent, Ticket};
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, Signal, World};
use crate::session::call::ToolCall;
use crate::session::fleet::attention::Kind;
use crate::session::fleet::{Card, project_of};
use crate::sys::clock::{self, HOUR, MINUTE, Millis, SECOND};
use crate::sys::text::{excerpt, format, mask};

const NAME: &str = "notify";
/// At most so many calls in so long.
const RATES: [(usize, Millis); 2] = [(5, MINUTE), (30, HOUR)];
/// An agent's report or a queued prompt starts the next turn within this time, and a need shows.
const SETTLING: Millis = 2 * SECOND;
const KEYS_KEPT: usize = 256;
const DETAIL_LENGTH: usize = 400;

#[derive(Default)]
pub struct Notify {
    kept: Kept,
    card: Option<Card>,
    /// The end of long work, until it has been told.
    done: Option<Call>,
    /// The main conversation's last answer. `None` after an interrupt: the person is there.
    answer: Option<String>,
    /// The open question. Claude Code may keep it from the transcript until it is answered.
    question: Option<String>,
    is_verifying: bool,
    settling: Option<Ticket>,
    calling: Option<Ticket>,
    resting: Option<Ticket>,
    has_failed: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Kept {
    /// The keys of the needs that have been told.
    told: VecDeque<u64>,
    /// When the last calls began, oldest first.
    calls: VecDeque<Millis>,
    working_since: Option<Millis>,
}

/// What the program reads. `docs/steering.md` names the fields.
#[derive(Serialize)]
struct Call {
    kind: Occasion,
    detail: String,
    #[serde(serialize_with = "clock::serialize")]
    since: Millis,
    session_id: String,
    title: Option<String>,
    cwd: String,
    /// All of it in one line.
    message: String,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Occasion {
    Done,
    #[serde(untagged)]
    Need(Kind),
}

impl Mod for Notify {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        let is_on = !world.config.notify.command.is_empty();
        match event {
            Event::Restored(memory) => self.kept = memory.recall(NAME, world, out),
            Event::SessionStarted | Event::Configured => out.effect(Effect::WatchNeeds(is_on)),
            Event::SessionEnded => {
                self.card = None;
                self.kept.working_since = None;
            }
            _ if !is_on => {}
            Event::Needs(card) => self.card = Some((*card).clone()),
            Event::Host(HostEvent::TurnStarted { .. }) => drop(self.kept.working_since.get_or_insert(world.now)),
            Event::Host(HostEvent::TurnEnded { agent_id, reason, answer, .. }) => {
                if agent_id.is_none() {
                    self.answer = (*reason != EndReason::Aborted).then(|| answer.clone());
                }
                self.settling = Some(out.timer(SETTLING));
            }
            Event::Host(HostEvent::Question(request)) => {
                if let ToolCall::Questions(questions) = ToolCall::from_input("AskUserQuestion", &request.input) {
                    self.question = questions.first().map(|question| question.text.clone());
                }
            }
            Event::Host(HostEvent::ToolDone { tool, .. }) if tool == "AskUserQuestion" => self.question = None,
            Event::Signal(Signal::Verifying) => self.is_verifying = true,
            Event::Signal(Signal::Verified { .. }) => {
                self.is_verifying = false;
                self.settling = Some(out.timer(SETTLING));
            }
            Event::Timer(ticket) if self.settling == Some(*ticket) => self.look_for_the_end(world),
            Event::Timer(ticket) if self.resting == Some(*ticket) => self.resting = None,
            Event::Done(ticket, result) if self.calling == Some(*ticket) => self.hear(result, world, out),
            _ => return,
        }
        if is_on {
            self.call_next(world, out);
        }
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.kept);
    }
}

impl Notify {
    fn look_for_the_end(&mut self, world: &World) {
        if world.running_turn().is_some() || world.roster.ids().len() > 0 || self.is_verifying {
            return;
        }
        let Some(began) = self.kept.working_since.take() else { return };
        let ended = world.now - SETTLING;
        let is_long = ended - began >= Millis::from(world.config.notify.long_seconds) * SECOND;
        // A need that came with the end has called the person already.
        let mut needs = self.card.iter().flat_map(|card| &card.needs);
        let has_need =
            needs.any(|need| need.kind != Kind::Context && (ended - SETTLING..=world.now).contains(&need.since));
        if let Some(answer) = self.answer.take().filter(|_| is_long && !has_need) {
            let words = format!("done after {}", format::duration(ended - began));
            self.done = Some(self.call(Occasion::Done, &words, &answer, ended, world));
        }
    }

    fn call(&self, kind: Occasion, words: &str, detail: &str, since: Millis, world: &World) -> Call {
        let detail = if world.launch.keeps_no_text { String::new() } else { excerpt(&mask(detail), DETAIL_LENGTH) };
        let title = self.card.as_ref().and_then(|card| card.summary.title.as_deref()).map(mask);
        let message = format::dotted([project_of(&world.cwd), Some(words), Some(&detail)]);
        Call { kind, detail, since, session_id: world.session_id.clone(), title, cwd: world.cwd.clone(), message }
    }

    /// With its key. What was so before this Claude Code started is no news.
    fn next_need(&self, world: &World) -> Option<(u64, Call)> {
        let card = self.card.as_ref()?;
        let news = card.host.as_ref()?.started..=world.now;
        let need = card.needs.iter().find(|need| news.contains(&need.since) && !self.kept.told.contains(&need.key))?;
        let detail = self.question.as_ref().filter(|_| need.kind == Kind::Question).unwrap_or(&need.detail);
        Some((need.key, self.call(Occasion::Need(need.kind), need.kind.words(), detail, need.since, world)))
    }

    fn earliest_call(&self) -> Option<Millis> {
        RATES.iter().filter_map(|(count, span)| Some(self.kept.calls.iter().nth_back(count - 1)? + span)).max()
    }

    fn call_next(&mut self, world: &World, out: &mut Out) {
        let need = self.next_need(world);
        if self.calling.is_some() || self.resting.is_some() || (need.is_none() && self.done.is_none()) {
            return;
        }
        if let Some(earliest) = self.earliest_call().filter(|earliest| world.now < *earliest) {
            self.resting = Some(out.timer(earliest - world.now));
            return;
        }
        self.kept.told.extend(need.as_ref().map(|(key, _)| key));
        self.kept.told.drain(..self.kept.told.len().saturating_sub(KEYS_KEPT));
        self.kept.calls.retain(|time| world.now - time < HOUR);
        self.kept.calls.push_back(world.now);
        let call = need.map(|(_, call)| call).or_else(|| self.done.take());
        let ticket = out.ticket();
        let input = serde_json::to_string(&call).unwrap_or_default();
        out.effect(Effect::Notify { ticket, command: world.config.notify.command.clone(), input });
        self.calling = Some(ticket);
    }

    fn hear(&mut self, result: &CallResult, world: &World, out: &mut Out) {
        self.calling = None;
        let has_failed = *result != CallResult::Ok;
        if has_failed && !self.has_failed {
            out.warn(world, &format!("the `command` under [notify] failed: {}", result.cause()));
        }
        self.has_failed = has_failed;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::companion::testing::Bench;
    use crate::session::fleet::attention::Need;

    /// Lets every call end, and gives the details that have been told so far.
    fn told(bench: &mut Bench) -> Vec<String> {
        let mut details = Vec::new();
        loop {
            bench.settle();
            let mut calls = bench.effects.iter().filter_map(|effect| match effect {
                Effect::Notify { ticket, input, .. } => Some((*ticket, input.clone())),
                _ => None,
            });
            let Some((ticket, input)) = calls.nth(details.len()) else { return details };
            let call: serde_json::Value = serde_json::from_str(&input).unwrap();
            details.push(call["detail"].as_str().unwrap().to_owned());
            bench.core.dispatch(&Event::Done(ticket, &CallResult::Ok));
        }
    }

    #[test]
    fn a_flood_of_needs_waits_and_those_that_still_stand_are_told_once() {
        let mut bench = Bench::new("2.1.358", "[notify]\ncommand = ['pager']");
        let card = |keys: &[u64]| {
            let need =
                |&key: &u64| Need { key, kind: Kind::StuckAgent, since: 0, detail: key.to_string(), agent: None };
            Card { needs: keys.iter().map(need).collect(), host: Some(Default::default()), ..Card::default() }
        };
        bench.core.dispatch(&Event::Needs(&card(&[1, 2, 3, 4, 5, 6, 7])));
        assert_eq!(told(&mut bench), ["1", "2", "3", "4", "5"]);
        bench.core.dispatch(&Event::Needs(&card(&[1, 7])));
        let Some(&Effect::Timer(timer, MINUTE)) = bench.effects.iter().rfind(|it| matches!(it, Effect::Timer(..)))
        else {
            panic!("no timer");
        };
        bench.core.world.now += MINUTE;
        bench.core.dispatch(&Event::Timer(timer));
        assert_eq!(told(&mut bench), ["1", "2", "3", "4", "5", "7"]);
    }
}
