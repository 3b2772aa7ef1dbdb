//! Resume on stop: when a turn announces an action and then ends, one prompt tells it to carry on.
//!
//! Only a turn that the person began can be resumed, and a resumed turn is not one, so this cannot loop.

use super::decide;
use crate::api::log::{Payload, Source, StepEntry};
use crate::api::question::{Decided, Query, Question};
use crate::companion::bridge::protocol::{CallResult, EndReason, HostEvent, Ticket, TurnId};
use crate::companion::framework::{Event, Mod, Out, Signal, World};
use crate::sys::text;

const ID: &str = "stop";
const QUESTION: &str = "This is the end of a coding agent's reply. Does it say that it will now do something, and then stop \
    without having done it? It is a no if it asks the user anything, offers options, or waits for work in the background.";
const PROMPT: &str = "You announced a step and stopped before taking it. Take it now.";

#[derive(Default)]
pub struct Resume {
    /// The open question, and the turn that it is about.
    asking: Option<(Ticket, TurnId)>,
    submitting: Option<Ticket>,
}

impl Mod for Resume {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::Host(HostEvent::TurnEnded { turn_id, agent_id: None, reason, answer, .. }) => {
                let is_persons = world.turn.as_ref().is_some_and(|turn| turn.source.is_persons());
                let may_resume = world.config.resume.enabled
                    && is_persons
                    && !world.queue_moves
                    && !world.is_interrupted()
                    && *reason == EndReason::Answer
                    && !answer.trim().is_empty();
                match world.decision_block() {
                    None if may_resume => {
                        let query = Query::single(ID, text::tail(answer, 2_000), ID, Question::noul(QUESTION));
                        self.asking = Some((out.decide(query, decide::PATIENCE), turn_id.clone()));
                        return;
                    }
                    Some(cause) if may_resume && world.may_run_unasked() => out.log(world, None, skip(&cause)),
                    _ => {}
                }
                out.signal(Signal::Settled);
            }
            Event::Signal(Signal::Decided(ticket, result)) => {
                if let Some((_, turn_id)) = self.asking.take_if(|(asked, _)| asked == ticket) {
                    self.decided(&turn_id, result, world, out);
                }
            }
            Event::Done(ticket, CallResult::Failed { cause, .. }) if self.submitting == Some(*ticket) => {
                out.log(world, None, Payload::Failure(StepEntry::new("resume", cause)));
                out.signal(Signal::Settled);
            }
            _ => {}
        }
    }
}

impl Resume {
    fn decided(&mut self, turn_id: &TurnId, result: &Result<Decided, String>, world: &World, out: &mut Out) {
        let stopped_short =
            result.as_ref().ok().and_then(|decided| decided.yes(ID)) >= Some(world.config.resume.threshold);
        let moved_on = world.turn.as_ref().is_none_or(|turn| turn.id != *turn_id) || world.has_waiting_prompt();
        if stopped_short && !moved_on && world.config.resume.enabled {
            self.submitting = Some(out.submit(None, PROMPT, Source::Resume, false));
            return out.log(
                world,
                None,
                Payload::Resume(StepEntry::new(
                    "resume",
                    "it announced an action and stopped, so it was told to go on",
                )),
            );
        }
        if stopped_short {
            out.log(world, None, skip("you had moved on"));
        }
        out.signal(Signal::Settled);
    }
}

fn skip(reason: &str) -> Payload {
    Payload::Skip(StepEntry::new("resume", reason))
}
