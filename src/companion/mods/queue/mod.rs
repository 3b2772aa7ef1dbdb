//! Prompts to the main conversation, and the queue in which they wait for a turn of their own.
//!
//! Claude Code merges the prompts that it is given during a turn, and an interrupt fires them. So it is given one at a
//! time, and only while it is idle. A turn that does not end with an answer holds the rest until the person says go.

mod line;
#[cfg(test)]
mod tests;

use self::line::{Line, Prompt};
use crate::api::queue::{CANCELLED, Held, Queued, StoredQueue};
use crate::api::reply::{Reply, Status};
use crate::api::socket::protocol::{Action, Live, Write};
use crate::companion::bridge::protocol::{CallResult, EndReason, HostEvent, Ticket};
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, Replying, Signal, World};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::{excerpt, format};

const MEMORY_KEY: &str = "queue";
/// How long a turn that seems about to begin is waited for. It may never come: its prompt can be taken back.
const TURN_PATIENCE: Millis = 2 * SECOND;
const NO_NOW: &str = "this Claude Code cannot send into a running turn, so it goes after the turn";

#[derive(Default)]
pub struct Queue {
    line: Line,
    submitted: Vec<Submitted>,
    /// The timer until which nothing is sent, unless a turn begins.
    awaiting_turn: Option<Ticket>,
    /// The line came from the companion before this one, so the store has nothing to add.
    is_inherited: bool,
    /// What the store holds.
    saved: Vec<Queued>,
    /// What the world has been told.
    is_moving: bool,
}

/// A prompt that Claude Code has been given, and has not taken in.
struct Submitted {
    ticket: Ticket,
    prompt: Prompt,
    /// It is to enter the running turn.
    now: bool,
}

impl Mod for Queue {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::Written(Action::Interrupt { prompt_id }) => self.hear_interrupt(prompt_id.as_deref(), world, out),
            Event::Written(_) => {}
            Event::Signal(Signal::SendStep { write, text }) => {
                let prompt = Prompt { step: Some(write.action.clone()), ..Prompt::new(&write.id, text) };
                self.send(prompt, false, world, out);
            }
            Event::Done(ticket, result) => self.done(*ticket, result, world, out),
            Event::Host(HostEvent::TurnStarted { .. }) => self.turn_started(world, out),
            Event::Host(HostEvent::TurnEnded { agent_id: None, reason, .. }) => self.turn_ended(reason, world, out),
            Event::Timer(ticket) if self.awaiting_turn == Some(*ticket) => self.awaiting_turn = None,
            Event::Restored(memory) => self.inherit(memory, world, out),
            Event::SessionStarted if !self.is_inherited => out.effect(Effect::ClaimQueue),
            Event::QueueFound(prompts) => self.take_leftovers(prompts, out),
            Event::SessionEnded => self.leave_session(world, out),
            _ => return,
        }
        self.advance(world, out);
        self.save(world, out);
        if self.is_moving != self.line.is_moving() {
            self.is_moving = self.line.is_moving();
            out.signal(Signal::QueueMoves(self.is_moving));
        }
    }

    fn publish(&self, live: &mut Live) {
        live.queue = self.line.waiting.iter().map(Prompt::shown).collect();
        live.queue_held = self.line.held;
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(MEMORY_KEY, &self.line);
    }
}

impl Queue {
    pub(super) fn take_prompt(
        &mut self,
        write: &Write,
        text: &str,
        now: bool,
        world: &World,
        out: &mut Out,
    ) -> Replying {
        line::check(text)?;
        self.send(Prompt::new(&write.id, text), now, world, out);
        Ok(None)
    }

    pub(super) fn edit(&mut self, id: &str, text: &str) -> Result<(), String> {
        self.line.edit(id, text)
    }

    pub(super) fn move_to(&mut self, id: &str, place: usize) -> Result<(), String> {
        self.line.move_to(id, place)
    }

    fn send(&mut self, prompt: Prompt, now: bool, world: &World, out: &mut Out) {
        let write = prompt.write();
        if self.line.was_cancelled(&prompt.id) {
            return out.reply(world, &write, Reply::failed(CANCELLED));
        }
        if self.line.has(&prompt.id) {
            return out.reply(world, &write, queued(None));
        }
        // A prompt that may enter a turn is not taken as the person's, so it is asked for only where needed.
        let now = now && world.running_turn().is_some();
        if now && world.can_send_now() {
            return self.submit(prompt, true, out);
        }
        // It passes a held queue: after an interrupt, the person's next words are the correction.
        if self.is_idle(world) && !self.line.is_moving() {
            return self.submit(prompt, false, out);
        }
        let reply = match self.line.add(prompt) {
            Err(cause) => Reply::failed(cause),
            Ok(()) if now => queued(Some(NO_NOW)),
            Ok(()) if self.line.held.is_some() => queued(Some("the queue is held until you release it")),
            Ok(()) => queued(None),
        };
        out.reply(world, &write, reply);
    }

    pub(super) fn cancel(&mut self, id: &str, world: &World, out: &mut Out) -> Result<(), String> {
        let prompt = self.line.cancel(id)?;
        out.reply(world, &prompt.write(), Reply::failed(CANCELLED));
        Ok(())
    }

    pub(super) fn release(&mut self) -> Result<(), String> {
        match self.line.held.take() {
            Some(_) => Ok(()),
            None => Err("the queue is not held".to_owned()),
        }
    }

    /// The hub carries the interrupt out. The hold begins here, since the turn may end by itself first.
    fn hear_interrupt(&mut self, prompt_id: Option<&str>, world: &World, out: &mut Out) {
        if world.turn_to_interrupt(prompt_id).is_ok() {
            self.hold(Held::Interrupted, out);
        }
    }

    fn hold(&mut self, cause: Held, out: &mut Out) {
        if self.line.is_moving() {
            self.line.hold(cause);
            out.tell(&format!(
                "the queue of {} is held, because {}. Release it in the panel, or with `claude-mods-tui queue go`",
                format::count(self.line.waiting.len(), "prompt"),
                cause.words()
            ));
        }
    }

    fn is_idle(&self, world: &World) -> bool {
        world.running_turn().is_none() && self.awaiting_turn.is_none() && self.submitted.iter().all(|it| it.now)
    }

    fn advance(&mut self, world: &World, out: &mut Out) {
        if self.is_idle(world)
            && self.line.held.is_none()
            && let Some(prompt) = self.line.waiting.pop_front()
        {
            self.line.leaving = Some(prompt.clone());
            self.submit(prompt, false, out);
        }
    }

    fn submit(&mut self, prompt: Prompt, now: bool, out: &mut Out) {
        let ticket = out.submit(Some(&prompt.key()), &prompt.text, prompt.source(), now);
        self.submitted.push(Submitted { ticket, prompt, now });
    }

    fn done(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        let Some(place) = self.submitted.iter().position(|it| it.ticket == ticket) else { return };
        match result {
            CallResult::Queued => {
                let prompt = &self.submitted[place].prompt;
                // One from the line has had this reply.
                if !self.line.has(&prompt.id) {
                    out.reply(world, &prompt.write(), queued(None));
                }
            }
            CallResult::Failed { cause, .. } => self.refused(place, &with_remedy(cause), world, out),
            _ => {
                if !self.submitted[place].now && world.running_turn().is_none() {
                    self.awaiting_turn = Some(out.timer(TURN_PATIENCE));
                }
                self.entered(place, world, out);
            }
        }
    }

    fn entered(&mut self, place: usize, world: &World, out: &mut Out) {
        let prompt = self.submitted.remove(place).prompt;
        self.line.leaving.take_if(|leaving| leaving.id == prompt.id);
        out.reply(world, &prompt.write(), Reply::ACCEPTED);
    }

    /// A prompt from the line goes back to its head: its sender has long stopped waiting, and has no copy.
    fn refused(&mut self, place: usize, cause: &str, world: &World, out: &mut Out) {
        let mut prompt = self.submitted.remove(place).prompt;
        if self.line.leaving.take_if(|leaving| leaving.id == prompt.id).is_none() {
            return out.reply(world, &prompt.write(), Reply::failed(cause));
        }
        out.reply(world, &prompt.write(), queued(Some(&format!("Claude Code refused it: {cause}"))));
        prompt.refusals += 1;
        self.line.waiting.push_front(prompt);
        self.line.hold(Held::Refused);
        out.warn(world, &format!("the queue stays held, because Claude Code refused its next prompt: {cause}"));
    }

    fn turn_started(&mut self, world: &World, out: &mut Out) {
        self.awaiting_turn = None;
        let source = world.turn.as_ref().map(|turn| turn.source);
        if let Some(place) = self.submitted.iter().position(|it| !it.now && Some(it.prompt.source()) == source) {
            self.entered(place, world, out);
        }
    }

    fn turn_ended(&mut self, reason: &EndReason, world: &World, out: &mut Out) {
        match reason {
            // What was sent after the interrupt is meant to follow it.
            _ if world.is_interrupted() => {}
            EndReason::Answer => {}
            EndReason::Aborted => self.hold(Held::Interrupted, out),
            EndReason::Other(_) => self.hold(Held::TurnFailed, out),
        }
        // What waits in Claude Code's own queue goes first, or the two would be merged.
        if self.line.is_moving() && world.expects_prompt() {
            self.awaiting_turn = Some(out.timer(TURN_PATIENCE));
        }
    }

    fn inherit(&mut self, memory: &Memory, world: &World, out: &mut Out) {
        self.line = memory.recall(MEMORY_KEY, world, out);
        self.is_inherited = true;
        // The predecessor may have died before its last change was stored.
        self.saved = self.as_stored(world).prompts;
        out.effect(Effect::SaveQueue(self.as_stored(world)));
        if let Some(prompt) = self.line.leaving.clone() {
            // If the bridge has had its key, it only repeats the result.
            self.submit(prompt, false, out);
        }
        // What happened while no companion ran is still to be heard, and an interrupt may be part of it.
        if self.line.is_moving() {
            self.awaiting_turn = Some(out.timer(TURN_PATIENCE));
        }
    }

    fn take_leftovers(&mut self, prompts: &[Queued], out: &mut Out) {
        self.saved = prompts.to_vec();
        self.line.waiting.extend(prompts.iter().map(|left| Prompt::new(&left.id, &left.text)));
        self.hold(Held::LeftOver, out);
    }

    /// The prompts stay in the store, for whoever resumes the session.
    fn leave_session(&mut self, world: &World, out: &mut Out) {
        if !self.saved.is_empty() {
            out.effect(Effect::SaveQueue(StoredQueue { host: None, ..self.as_stored(world) }));
        }
        for prompt in &self.line.waiting {
            out.reply(world, &prompt.write(), queued(Some("the session ended; it is kept for when you resume")));
        }
        if !self.line.waiting.is_empty() {
            let text = format!(
                "the session ended with {} in its queue. The panel's Queue shows what is left, and resuming the session brings it back",
                format::count(self.line.waiting.len(), "prompt")
            );
            out.warn(world, &text);
        }
        *self = Self { submitted: std::mem::take(&mut self.submitted), is_moving: self.is_moving, ..Self::default() };
    }

    fn as_stored(&self, world: &World) -> StoredQueue {
        StoredQueue {
            session_id: world.session_id.clone(),
            cwd: world.cwd.clone(),
            prompts: self.line.leaving.iter().chain(&self.line.waiting).map(Prompt::shown).collect(),
            host: Some(world.host.clone()),
        }
    }

    fn save(&mut self, world: &World, out: &mut Out) {
        let queue = self.as_stored(world);
        if queue.prompts != self.saved {
            self.saved.clone_from(&queue.prompts);
            out.effect(Effect::SaveQueue(queue));
        }
    }
}

/// After Esc, newer versions take no prompt from a plugin until the person has typed one.
fn with_remedy(cause: &str) -> String {
    let cause = excerpt(cause, 300);
    if cause.contains("nobody has sent input since") {
        format!("{cause}; type one prompt in Claude Code first")
    } else {
        cause
    }
}

fn queued(note: Option<&str>) -> Reply {
    Reply { status: Status::Queued, note: note.map(str::to_owned) }
}
