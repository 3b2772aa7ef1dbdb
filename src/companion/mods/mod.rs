//! The mods. Each is a state machine: an event comes in, effects go out, and it does no I/O of its own.
//!
//! Every mod hears every event, in the order of `Mods`. A write goes to its one owner, in `Mods::take_write`.
//! `companion::framework` has what they are built on.

mod checkpoints;
mod ci;
mod compact;
mod decide;
mod effort;
pub mod eval;
mod hub;
mod journal;
mod limits;
mod notify;
mod pause;
mod permissions;
mod questions;
mod queue;
mod resume;
mod rules;
mod subagents;
mod supervisor;
mod switches;
mod verify;

pub use self::supervisor::check_over_budget;
#[cfg(any(test, fuzzing))]
pub use self::supervisor::verdict::read as read_verdict;
use super::bridge::protocol::Command;
use super::framework::{Mod, Out, Replying, World};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, PinScope, Write};
use crate::api::socket::undo::Reversal;

macro_rules! mods {
    ($($name:ident: $kind:ty,)+) => {
        #[derive(Default)]
        pub struct Mods {
            #[cfg(test)]
            pub under_test: Vec<Box<dyn Mod>>,
            $($name: $kind,)+
        }

        impl Mods {
            pub fn each(&self) -> impl DoubleEndedIterator<Item = &dyn Mod> {
                let all = [$(&self.$name as &dyn Mod,)+].into_iter();
                #[cfg(test)]
                let all = self.under_test.iter().map(|it| &**it).chain(all);
                all
            }

            pub fn each_mut(&mut self) -> impl Iterator<Item = &mut (dyn Mod + 'static)> {
                let all = [$(&mut self.$name as &mut dyn Mod,)+].into_iter();
                #[cfg(test)]
                let all = self.under_test.iter_mut().map(|it| &mut **it).chain(all);
                all
            }
        }
    };
}

mods! {
    journal: journal::Journal,
    // It answers each switch's command. A mod that has more to say there must come later.
    switches: switches::Switches,
    hub: hub::Hub,
    queue: queue::Queue,
    decide: decide::Decide,
    effort: effort::Effort,
    subagents: subagents::Subagents,
    pause: pause::Pause,
    limits: limits::Limits,
    checkpoints: checkpoints::Checkpoints,
    rules: rules::Rules,
    permissions: permissions::Permissions,
    questions: questions::Questions,
    compact: compact::Compact,
    eval: eval::Eval,
    resume: resume::Resume,
    verify: verify::Verify,
    ci: ci::CiWatch,
    notify: notify::Notify,
    supervisor: supervisor::Supervisor,
}

impl Mods {
    pub fn commands(&self) -> Vec<Command> {
        self.each().flat_map(Mod::commands).collect()
    }

    /// Hands a write to its owner. There is no catch-all, so a new action does not compile without one.
    pub fn take_write(&mut self, write: &Write, world: &World, out: &mut Out) -> Replying {
        let accepted = |()| Reply::ACCEPTED;
        let reply = match &write.action {
            Action::Send { agent_id: None, text, now } => return self.queue.take_prompt(write, text, *now, world, out),
            Action::Send { agent_id: Some(id), text, .. } => return self.hub.message(write, id, text, None, out),
            Action::Stop { agent_id } => return self.hub.stop(write, agent_id, out),
            Action::Interrupt { prompt_id } => return self.hub.interrupt(write, prompt_id.as_deref(), world, out),
            Action::StartAgent(agent) => return self.subagents.start(write, agent, world, out),
            Action::Rate { text } => return self.effort.rate_for(write, text, world, out),
            Action::Switch { name, enabled } => return self.switches.switch(write, *name, *enabled, out),
            Action::TakeStep { offer, step } => return self.supervisor.take_step(write, *offer, *step, out),
            Action::Undo(undo) => return self.reverse(write, Reversal::Undo(undo.clone()), world, out),
            Action::Redo(redo) => return self.reverse(write, Reversal::Redo(redo.clone()), world, out),
            Action::Verify { command, automatic } => {
                return self.verify.verify(write, command.as_deref(), *automatic, world, out);
            }
            Action::UntilGreen { attempts } => return self.verify.pursue(write, *attempts, world, out),

            Action::StopVerify => self.verify.stop(world, out)?,
            Action::EditQueued { queued, text } => self.queue.edit(queued, text).map(accepted)?,
            Action::MoveQueued { queued, to } => self.queue.move_to(queued, *to).map(accepted)?,
            Action::CancelQueued { queued } => self.queue.cancel(queued, world, out).map(accepted)?,
            Action::ReleaseQueue => self.queue.release().map(accepted)?,
            Action::Pause { agent_id } => self.pause.pause(agent_id.as_deref(), world),
            Action::Unpause { agent_id } => self.pause.unpause(agent_id.as_deref(), world),
            Action::Limit { name, value, all_sessions } => self.limits.set(*name, *value, *all_sessions, out),
            Action::PassLimit => self.limits.pass(world),
            Action::Pin { scope: PinScope::Next, level } => self.effort.pin_next(*level),
            Action::Pin { scope: PinScope::Session, level } => self.effort.pin_session(*level),
            Action::Pin { scope: PinScope::Agents, level } => self.subagents.pin_effort(*level),
            Action::AgentModel { model } => self.subagents.pin_model(model.as_deref()),
            Action::MarkEffort { prompt_id, mark } => effort::mark(prompt_id, *mark, world, out),
            Action::Check { over_budget } => self.supervisor.check_now(*over_budget, world, out),
            Action::Dismiss { offer } => self.supervisor.dismiss(*offer),
            Action::MarkWrong { prompt_id, finding } => {
                self.supervisor.mark_wrong(prompt_id, finding.clone(), world, out)
            }
            Action::Answer { request, answers } => self.questions.answer(*request, answers),
            Action::Permit { request, allow, reason, mode } => {
                self.permissions.answer(*request, *allow, reason.as_deref(), *mode)
            }
            Action::Compact { method, focus } => self.compact.start(write, *method, focus.as_deref(), world, out),
            Action::ResetKernel => self.eval.empty_kernel(world, out),
            Action::ReloadRules => self.rules.reload_for_write(out),
            Action::SwitchRule { rule, enabled } => self.rules.switch(rule, *enabled),
        };
        Ok(Some(reply))
    }

    fn reverse(&mut self, write: &Write, reversal: Reversal, world: &World, out: &mut Out) -> Replying {
        let running = world.roster.ids().cloned().map(Some).chain(world.running_turn().map(|_| None));
        let at_work = running.filter(|whose| !self.pause.covers(whose) && !self.limits.holds(whose)).collect();
        self.checkpoints.reverse(write, reversal, at_work, world, out)
    }
}
