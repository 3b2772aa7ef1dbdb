//! CI: after a push, has that commit's checks followed, and logs each change in how they stand.

use crate::api::log::{CiEntry, Payload, Stage};
use crate::api::socket::protocol::Live;
use crate::api::socket::verify::Ci;
use crate::companion::bridge::protocol::HostEvent;
use crate::companion::framework::verify_wire::Report;
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, World};

const NAME: &str = "ci";

#[derive(Default)]
pub struct CiWatch {
    /// The folder of the last push.
    following: Option<String>,
    last: Option<Ci>,
    has_warned: bool,
}

impl Mod for CiWatch {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::Host(HostEvent::Pushed { cwd }) => self.follow(cwd, world, out),
            Event::Restored(memory) if let Some(cwd) = memory.recall::<Option<String>>(NAME, world, out) => {
                self.follow(&cwd, world, out)
            }
            Event::Configured if !world.config.ci.enabled => self.stop(world, out),
            Event::SessionEnded => {
                self.stop(world, out);
                self.last = None;
            }
            Event::Verified(Report::Ci(Ok(ci))) if self.following.is_some() => self.take(ci.clone(), world, out),
            Event::Verified(Report::Ci(Err(cause))) => {
                if !self.has_warned {
                    out.warn(world, &format!("CI is not followed: {cause}"));
                }
                self.has_warned = true;
                self.stop(world, out);
            }
            _ => {}
        }
    }

    fn publish(&self, live: &mut Live) {
        live.ci = self.last.clone();
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &self.following);
    }
}

impl CiWatch {
    fn follow(&mut self, cwd: &str, world: &World, out: &mut Out) {
        if world.config.ci.enabled && world.is_attended() {
            out.effect(Effect::FollowCi(cwd.to_owned()));
            self.following = Some(cwd.to_owned());
        }
    }

    fn take(&mut self, ci: Ci, world: &World, out: &mut Out) {
        if self.last.as_ref().is_none_or(|last| last.run != ci.run) {
            out.log(world, None, Payload::Ci(ci.run.clone()));
            if ci.run.outcome == Some(Stage::Failed) {
                out.tell(&ci.run.in_words());
            }
        }
        self.last = Some(ci);
    }

    fn stop(&mut self, world: &World, out: &mut Out) {
        if self.following.take().is_some() {
            out.effect(Effect::StopCi);
        }
        if let Some(last) = self.last.clone().filter(|last| last.run.outcome == Some(Stage::Running)) {
            self.take(Ci { run: CiEntry { outcome: None, ..last.run }, ..last }, world, out);
        }
    }
}
