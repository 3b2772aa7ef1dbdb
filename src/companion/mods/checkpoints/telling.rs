//! Tells the model what was undone, so that it does not build on it: at once, or as its session is resumed.
//! An agent that has ended hears of it if it is woken.

use std::collections::HashMap;

use crate::companion::bridge::hold::Hold;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{AgentId, CallResult, Heard, HostCall, HostEvent, StepRequest, Ticket};
use crate::companion::framework::tracking_wire::{Order, Report, Untold};
use crate::companion::framework::{Effect, Event, Out, World};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::paths::within;
use crate::sys::text::format;

const PATIENCE: Millis = 2 * SECOND;
const MOST_PATHS: usize = 40;

#[derive(Default)]
pub struct Telling {
    /// `None` until the store has been asked.
    untold: Option<Vec<Untold>>,
    /// The store can name these again, in a report that was on its way.
    told: Vec<i64>,
    /// The session's start, while it waits for that, with its timer.
    start: Option<(Ticket, Hold<Heard>)>,
    notes: HashMap<Ticket, Note>,
    /// What agents that have ended are to hear if they are woken.
    for_agents: HashMap<AgentId, String>,
}

struct Note {
    undos: Vec<i64>,
    _start: Option<Hold<Heard>>,
}

impl Telling {
    pub fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::SessionEnded => *self = Self::default(),
            Event::Asked(Hook::Briefing(ask)) if self.untold.is_some() => {
                self.tell_main(|| Some(ask.hold(PATIENCE)), world, out)
            }
            Event::Asked(Hook::Briefing(ask)) if !world.launch.keeps_no_text => {
                self.start = Some((out.timer(PATIENCE), ask.hold(2 * PATIENCE)));
            }
            Event::Host(HostEvent::Step(StepRequest { agent_id: Some(id), .. }))
                if let Some(text) = self.for_agents.remove(id) =>
            {
                out.call(None, HostCall::Note { agent_id: Some(id.clone()), text });
            }
            Event::Timer(ticket) => drop(self.start.take_if(|(timer, _)| timer == ticket)),
            Event::Tracked(Report::Untold(untold)) => {
                self.untold = Some(untold.iter().filter(|undo| !self.told.contains(&undo.id)).cloned().collect());
                let start = self.start.take();
                self.tell_main(|| start.map(|(_, hold)| hold), world, out);
            }
            Event::Tracked(Report::Undone(_, Ok(undone))) => {
                let Some(text) = self.untold.iter().flatten().last().map(|undo| words(undo, world)) else { return };
                for id in world.roster.ids() {
                    out.call(None, HostCall::Note { agent_id: Some(id.clone()), text: text.clone() });
                }
                for id in undone.agents.iter().filter(|id| !world.roster.has(id)) {
                    self.for_agents.entry(id.clone()).or_default().push_str(&format!("{text}\n"));
                }
            }
            Event::Done(ticket, result) => {
                if let Some(note) = self.notes.remove(ticket).filter(|_| **result == CallResult::Ok) {
                    self.untold.iter_mut().for_each(|untold| untold.retain(|undo| !note.undos.contains(&undo.id)));
                    self.told.extend(&note.undos);
                    out.effect(Effect::Track(Order::Told(note.undos)));
                }
            }
            _ => {}
        }
    }

    fn tell_main(&mut self, start: impl FnOnce() -> Option<Hold<Heard>>, world: &World, out: &mut Out) {
        let is_under_way = |undo: &&Untold| self.notes.values().any(|note| note.undos.contains(&undo.id));
        let untold: Vec<&Untold> = self.untold.iter().flatten().filter(|undo| !is_under_way(undo)).collect();
        if untold.is_empty() {
            return;
        }
        let text = untold.iter().map(|undo| words(undo, world)).collect::<Vec<_>>().join("\n");
        let note = Note { undos: untold.iter().map(|undo| undo.id).collect(), _start: start() };
        self.notes.insert(out.call(None, HostCall::Note { agent_id: None, text }), note);
    }
}

fn words(undo: &Untold, world: &World) -> String {
    let names: Vec<&str> = undo.paths.iter().map(|path| within(path, Some(&world.cwd)).unwrap_or(path)).collect();
    let files = format::some_of(&names, MOST_PATHS);
    let Untold { words, .. } = undo;
    if undo.is_redo {
        format!(
            "The user took back their undo of {words}, so that is in place again. It changed: {files}. Read a file again before you rely on it."
        )
    } else {
        format!(
            "The user undid {words}. It changed: {files}. Do not build on what was undone, and do it again only if they ask. Read a file again before you rely on it."
        )
    }
}
