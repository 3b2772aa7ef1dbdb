//! Turns mods on and off, from the panel or a slash command. The config file is the only place where that is kept.

use std::collections::HashMap;

use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Write};
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::protocol::{CallResult, Command, CommandAnswer, Ticket};
use crate::companion::framework::command_words::Position;
use crate::companion::framework::{Effect, Event, Mod, Out, Replying, World};
use crate::sys::clock::SECOND;
use crate::sys::config::Setting;
use crate::sys::config::Switch;

#[derive(Default)]
pub struct Switches {
    saving: HashMap<Ticket, Saving>,
}

struct Saving {
    switch: Switch,
    write: Write,
    /// The slash command that waits for it.
    command: Option<Hold<CommandAnswer>>,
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
        for switch in Switch::ALL {
            if let Some((args, ask)) = event.command(switch.about().command) {
                self.command(switch, args, ask, world, out);
            }
        }
        if let Event::Done(ticket, result) = event {
            self.saved(*ticket, result, world, out);
        }
    }
}

impl Switches {
    fn command(&mut self, switch: Switch, args: &str, ask: &Ask<CommandAnswer>, world: &World, out: &mut Out) {
        let Ok(position) = args.parse::<Position>() else {
            // A mod with a command of its own may say more, and comes later.
            return ask.say(&format!("{} Use /{} on or off.", state(switch, world), switch.about().command));
        };
        let on = position == Position::On;
        let write = out.own_write("command", Action::Switch { name: switch, enabled: on });
        self.save(&write, switch, on, Some(ask.hold(5 * SECOND)), out);
    }

    pub(super) fn switch(&mut self, write: &Write, switch: Switch, on: bool, out: &mut Out) -> Replying {
        self.save(write, switch, on, None, out);
        Ok(None)
    }

    fn save(&mut self, write: &Write, switch: Switch, on: bool, command: Option<Hold<CommandAnswer>>, out: &mut Out) {
        let ticket = out.ticket();
        out.effect(Effect::Save(ticket, Setting::Switch(switch, on)));
        self.saving.insert(ticket, Saving { switch, write: write.clone(), command });
    }

    fn saved(&mut self, ticket: Ticket, result: &CallResult, world: &World, out: &mut Out) {
        let Some(saving) = self.saving.remove(&ticket) else { return };
        let reply = match result {
            CallResult::Ok => Reply::noted(state(saving.switch, world)),
            failure => Reply::failed(failure.cause()),
        };
        if let Some(command) = saving.command {
            command.say(reply.note.as_deref().unwrap_or_default());
        }
        out.reply(world, &saving.write, reply);
    }
}

fn state(switch: Switch, world: &World) -> String {
    format!("{} is {}.", switch.about().title, if switch.is_on(&world.config) { "on" } else { "off" })
}
