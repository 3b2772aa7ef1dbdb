//! Turns mods on and off, from the panel or a slash command. The config file is the only place where that is kept.

use std::collections::HashMap;

use super::{Effect, Event, Mod, Out, World};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Write};
use crate::companion::bridge::protocol::{CallResult, Command, Ticket};
use crate::sys::clock::SECOND;
use crate::sys::config::Switch;

#[derive(Default)]
pub struct Switches {
    /// Each change that is being saved, and the command that waits for it.
    saving: HashMap<Ticket, (Write, Option<Ticket>)>,
}

impl Mod for Switches {
    fn commands(&self) -> Vec<Command> {
        let command =
            |switch: Switch, description| Command { name: switch.about().command, description, hint: "[on | off]" };
        vec![
            command(Switch::Effort, "Choose each turn's effort by rating its prompt"),
            command(Switch::Resume, "Carry on when a turn announces an action and stops"),
            command(Switch::Subagents, "Let the Agent tool take any model id and an effort"),
        ]
    }

    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        for name in Switch::ALL {
            match event.command(name.about().command) {
                Some((word @ ("on" | "off"), ask)) => {
                    let action = Action::Switch { name, enabled: word == "on" };
                    out.hold(ask, 5 * SECOND);
                    self.save(
                        &Write { id: format!("command-{}", out.ticket()), session_id: None, action },
                        Some(ask),
                        out,
                    );
                }
                // A mod with a command of its own may say more, and comes later.
                Some((_, ask)) => {
                    out.say(ask, &format!("{} Use /{} on or off.", state(name, world), name.about().command))
                }
                None => {}
            }
        }
        match event {
            Event::Write(write) => self.save(write, None, out),
            Event::Done(ticket, result) => {
                let Some((write @ Write { action: Action::Switch { name, .. }, .. }, ask)) = self.saving.remove(ticket)
                else {
                    return;
                };
                let reply = if **result == CallResult::Ok {
                    Reply::noted(state(name, world))
                } else {
                    Reply::failed(result.cause())
                };
                if let Some(ask) = ask {
                    out.say(ask, reply.note.as_deref().unwrap_or_default());
                    out.release(ask);
                }
                out.reply(world, &write, reply);
            }
            _ => {}
        }
    }
}

impl Switches {
    fn save(&mut self, write: &Write, ask: Option<Ticket>, out: &mut Out) {
        if let Action::Switch { name, enabled } = write.action {
            let ticket = out.ticket();
            out.effect(Effect::Save(ticket, name, enabled));
            self.saving.insert(ticket, (write.clone(), ask));
        }
    }
}

fn state(switch: Switch, world: &World) -> String {
    format!("{} is {}.", switch.about().title, if switch.is_on(&world.config) { "on" } else { "off" })
}
