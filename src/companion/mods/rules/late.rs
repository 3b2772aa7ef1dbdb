//! What went on while no companion answered, and meets the rules only now. The person is told how many calls that
//! was, and the model which of them broke a rule. Each is told once for a whole burst.

use std::collections::BTreeMap;

use crate::api::log::RuleEntry;
use crate::companion::bridge::protocol::{AgentId, HostCall, HostEvent, Ticket};
use crate::companion::framework::{Event, Out, World};
use crate::rules::Rule;
use crate::sys::clock::Millis;
use crate::sys::text::{self, format};

/// Calls that come this close together are counted in one notice.
const BURST: Millis = 300;
/// Of one rule, in one reminder.
const MOST_PLACES: usize = 50;

#[derive(Default)]
pub struct Late {
    calls: usize,
    burst: Option<Ticket>,
    /// By agent, and by the rule's words.
    places: BTreeMap<(Option<AgentId>, String), Vec<String>>,
}

impl Late {
    pub fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        let burst_is_over = match event {
            Event::Timer(ticket) => self.burst == Some(*ticket),
            Event::Host(HostEvent::TurnEnded { agent_id: None, .. }) | Event::SessionEnded => true,
            _ => false,
        };
        if burst_is_over && self.calls > 0 {
            let calls = format::count(std::mem::take(&mut self.calls), "tool call");
            let text = format!(
                "no rule checked {calls}: the companion was away or slow. The rules are applied now, and the model is \
                 reminded of any that it broke"
            );
            out.warn(world, &text);
        }
    }

    pub fn count_call(&mut self, out: &mut Out) {
        if self.calls == 0 {
            self.burst = Some(out.timer(BURST));
        }
        self.calls += 1;
    }

    /// Also writes into the entry what the model will be told.
    pub fn add_hit(&mut self, agent_id: &Option<AgentId>, rule: &Rule, entry: &mut RuleEntry) {
        let words = rule.late_words();
        entry.told = text::mask(text::head(&words, 2_000));
        let place = match &entry.path {
            Some(path) => format!("{} {path}", entry.tool),
            None => format!(
                "{} {}",
                entry.tool,
                text::excerpt(&[&*entry.before, &entry.matched, &entry.after].concat(), 200)
            ),
        };
        self.places.entry((agent_id.clone(), words)).or_default().push(place);
    }

    pub fn remind(&mut self, world: &World, out: &mut Out) {
        for ((agent_id, words), places) in std::mem::take(&mut self.places) {
            let mut text = format!("{words}\n\nWhere:");
            for place in places.iter().take(MOST_PLACES) {
                text += &format!("\n- {place}");
            }
            if places.len() > MOST_PLACES {
                text += &format!("\n- and {} more", places.len() - MOST_PLACES);
            }
            let note = match agent_id {
                Some(id) if !world.roster.has(&id) => {
                    HostCall::Note { agent_id: None, text: format!("About the work of the subagent {id}:\n{text}") }
                }
                agent_id => HostCall::Note { agent_id, text },
            };
            out.call(None, note);
        }
    }
}
