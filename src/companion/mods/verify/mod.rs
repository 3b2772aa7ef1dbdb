//! Verify: runs the check that the person has confirmed for the project, one run at a time.
//!
//! A run asks for the sandbox, has the files looked at, runs in the bridge or beside the companion, and has the files
//! looked at again. `attempts` decides what follows it while the person wants it green.

mod attempts;

use self::attempts::{Next, Pursuit};
use crate::api::log::{Payload, Source, Stage, StepEntry, VerifyEntry};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, Write};
use crate::api::socket::verify::{ProjectCheck, Verification};
use crate::companion::bridge::protocol::{CallResult, EndReason, HostCall, HostEvent, Ticket};
use crate::companion::framework::verify_wire::{Aftermath, Order, Report};
use crate::companion::framework::{Effect, Event, Memory, Mod, Out, Replying, Signal, World};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::level::Level;
use crate::sys::text::{self, format};

const NAME: &str = "verify";
const LONGEST_COMMAND: usize = 4_000;
/// In characters: what is read for the names of tests, and what the state shows.
const KEPT_OUTPUT: usize = 200_000;
const SHOWN_OUTPUT: usize = 16_000;
const MOST_FILES: usize = 20;
/// An agent's report starts a turn within this time of its end, if it starts one.
const REPORT_PATIENCE: Millis = 2 * SECOND;

#[derive(Default)]
pub struct Verify {
    check: Option<ProjectCheck>,
    last: Option<Verification>,
    running: Option<Run>,
    pursuit: Option<Pursuit>,
    /// The call that submits an attempt.
    submitting: Option<Ticket>,
    effort: Option<Level>,
    /// When the work began that has not been verified.
    work_began: Option<Millis>,
    has_answered: bool,
    awaiting_report: Option<Ticket>,
    /// The shell lines of the work so far.
    commands: Vec<String>,
}

struct Run {
    /// Of the step that is awaited.
    ticket: Ticket,
    timer: Ticket,
    /// It is answered once the check is known to be able to run.
    write: Option<Write>,
    if_changed_since: Option<Millis>,
    is_sandboxed: bool,
    has_begun: bool,
    has_timed_out: bool,
    output: String,
    shown: Verification,
}

impl Mod for Verify {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::SessionStarted | Event::Moved => {
                let keeps_checkpoints = world.config.checkpoints.enabled && !world.launch.keeps_no_text;
                order(
                    Order::Follow {
                        session_id: world.session_id.clone(),
                        folder: world.cwd.clone(),
                        keeps_checkpoints,
                    },
                    out,
                );
                self.last.iter_mut().for_each(|last| last.stale = true);
            }
            Event::SessionEnded => {
                self.give_up("the session ended", world, out);
                *self = Self::default();
            }
            Event::Restored(memory) if memory.recall::<bool>(NAME, world, out) => {
                out.warn(world, "the companion restarted, so the check and the attempts at it were stopped");
            }
            Event::Host(event) => self.hear_host(event, world, out),
            Event::Verified(report) => self.hear(report, world, out),
            Event::Done(ticket, result) if self.awaits(*ticket) => self.done(result, world, out),
            Event::Done(ticket, CallResult::Failed { cause, .. }) if self.submitting == Some(*ticket) => {
                self.end_pursuit(&format!("stopped: {cause}"), world, out)
            }
            Event::Timer(ticket) if self.running.as_ref().is_some_and(|run| run.timer == *ticket) => {
                self.time_out(world, out)
            }
            Event::Timer(ticket) if self.awaiting_report == Some(*ticket) => self.after_work(world, out),
            Event::Signal(Signal::Settled) => self.after_work(world, out),
            Event::Signal(Signal::Chosen(level)) => self.effort = Some(*level),
            Event::Written(Action::Interrupt { .. }) => self.end_pursuit("stopped: you interrupted it", world, out),
            _ => {}
        }
    }

    fn publish(&self, live: &mut Live) {
        let running = self.running.as_ref().filter(|run| run.if_changed_since.is_none() || run.has_begun);
        live.project_check = self.check.clone();
        live.verification = running.map(|run| &run.shown).or(self.last.as_ref()).cloned();
        live.until_green = self.pursuit.as_ref().map(|pursuit| pursuit.attempts);
    }

    fn remember(&self, memory: &mut Memory) {
        memory.keep(NAME, &(self.running.is_some() || self.pursuit.is_some()));
    }
}

impl Verify {
    pub(super) fn verify(
        &mut self,
        write: &Write,
        command: Option<&str>,
        automatic: Option<bool>,
        world: &World,
        out: &mut Out,
    ) -> Replying {
        if self.running.is_some() {
            return Err("a check is running already".to_owned());
        }
        let known = self.check.as_ref();
        let command = command.map(str::trim).or(known.map(|check| &*check.command));
        let command = command.ok_or("this project has no check yet; give its command")?;
        if command.is_empty() || command.len() > LONGEST_COMMAND || command.contains('\0') {
            return Err(format!("the command must have 1 to {LONGEST_COMMAND} bytes, and no NUL"));
        }
        let automatic = automatic.unwrap_or(known.is_some_and(|check| check.automatic));
        let check = ProjectCheck { command: command.to_owned(), automatic };
        if known != Some(&check) {
            order(Order::Remember(check.clone()), out);
            self.check = Some(check);
        }
        self.begin(Some(write), None, world, out);
        Ok(None)
    }

    pub(super) fn pursue(&mut self, write: &Write, most: Option<u32>, world: &World, out: &mut Out) -> Replying {
        let most = most.unwrap_or(attempts::USUAL);
        if !(1..=attempts::MOST).contains(&most) {
            return Err(format!("attempts must be from 1 to {}", attempts::MOST));
        }
        if self.pursuit.is_some() || world.running_turn().is_some() {
            return Err("the session is at work; wait for its turn to end".to_owned());
        }
        self.verify(write, None, None, world, out)?;
        self.pursuit = Some(Pursuit::new(most, world.now));
        Ok(None)
    }

    pub(super) fn stop(&mut self, world: &World, out: &mut Out) -> Result<Reply, String> {
        if self.running.is_none() && self.pursuit.is_none() {
            return Err("no check is running".to_owned());
        }
        self.give_up("you stopped it", world, out);
        Ok(Reply::noted("stopped"))
    }

    fn awaits(&self, ticket: Ticket) -> bool {
        self.running.as_ref().is_some_and(|run| run.ticket == ticket)
    }

    fn hear_host(&mut self, event: &HostEvent, world: &World, out: &mut Out) {
        match event {
            HostEvent::SandboxOutput { text } => self.add_output(text),
            HostEvent::Writing(request) if self.commands.len() < 500 => self.commands.extend(request.command.clone()),
            HostEvent::TurnStarted { .. } => {
                self.work_began.get_or_insert(world.now);
                let source = world.turn.as_ref().map(|turn| turn.source);
                if matches!(source, Some(Source::Typed | Source::Panel)) {
                    self.end_pursuit("stopped: you went on to something else", world, out);
                }
            }
            HostEvent::TurnEnded { agent_id: Some(_), .. } => self.awaiting_report = Some(out.timer(REPORT_PATIENCE)),
            HostEvent::TurnEnded { reason, .. } => {
                self.has_answered = *reason == EndReason::Answer;
                if !self.has_answered {
                    self.end_pursuit("stopped: the turn was interrupted, or failed", world, out);
                }
                order(Order::WatchAfter(std::mem::take(&mut self.commands)), out);
            }
            _ => {}
        }
    }

    fn after_work(&mut self, world: &World, out: &mut Out) {
        let is_at_rest = world.running_turn().is_none() && world.roster.ids().next().is_none();
        if !is_at_rest || !self.has_answered || self.running.is_some() {
            return;
        }
        let Some(began) = self.work_began.take() else { return };
        if self.pursuit.is_some() {
            self.begin(None, None, world, out);
        } else if self.check.as_ref().is_some_and(|it| it.automatic)
            && world.is_attended()
            && !world.has_waiting_prompt()
        {
            self.begin(None, Some(began), world, out);
        }
    }

    fn begin(&mut self, write: Option<&Write>, if_changed_since: Option<Millis>, world: &World, out: &mut Out) {
        let Some(check) = &self.check else { return };
        let ticket = out.call(None, HostCall::FindSandbox);
        let last = self.last.as_ref().map(|last| &last.run).filter(|last| last.command == text::mask(&check.command));
        let passed_at =
            last.and_then(|last| if last.outcome == Stage::Passed { Some(last.started) } else { last.passed_at });
        let run = VerifyEntry {
            command: text::mask(&check.command),
            started: world.now,
            passed_at,
            ..VerifyEntry::default()
        };
        let id = write.map_or_else(|| format!("own-{ticket}"), |write| write.id.clone());
        self.running = Some(Run {
            ticket,
            timer: out.timer(timeout(world)),
            write: write.cloned(),
            if_changed_since,
            is_sandboxed: false,
            has_begun: false,
            has_timed_out: false,
            output: String::new(),
            shown: Verification { id, run, ..Verification::default() },
        });
        out.signal(Signal::Verifying);
    }

    fn done(&mut self, result: &CallResult, world: &World, out: &mut Out) {
        let Some(run) = &mut self.running else { return };
        match result {
            CallResult::Sandbox { is_on } => {
                run.is_sandboxed = *is_on;
                if let Some(write) = run.write.take() {
                    out.reply(world, &write, Reply::ACCEPTED);
                }
                order(Order::Begin { ticket: run.ticket, if_changed_since: run.if_changed_since }, out);
            }
            CallResult::Exited { code } => self.exited(*code, None, world, out),
            other => self.fail(other.cause(), world, out),
        }
    }

    fn hear(&mut self, report: &Report, world: &World, out: &mut Out) {
        match report {
            Report::Project(check) => {
                self.check = check.clone().or(self.check.take().filter(|_| self.running.is_some()))
            }
            Report::Recalled(run) if self.last.is_none() => {
                self.last = Some(Verification { run: run.clone(), stale: true, ..Verification::default() });
            }
            Report::Stale => self.last.iter_mut().for_each(|last| last.stale = true),
            Report::Begun { ticket, is_needed: true } if self.awaits(*ticket) => self.launch(world, out),
            Report::Begun { ticket, .. } if self.awaits(*ticket) => {
                self.running = None;
                out.signal(Signal::Verified { result: None, has_failed: false, goes_on: false });
            }
            Report::Output(ticket, text) if self.awaits(*ticket) => self.add_output(text),
            Report::Exited(ticket, Ok(code)) if self.awaits(*ticket) => self.exited(*code, None, world, out),
            Report::Exited(ticket, Err(cause)) if self.awaits(*ticket) => self.fail(cause, world, out),
            Report::Ended(ticket, aftermath) if self.awaits(*ticket) => self.conclude(aftermath, world, out),
            _ => {}
        }
    }

    fn launch(&mut self, world: &World, out: &mut Out) {
        let (Some(run), Some(check)) = (&mut self.running, &self.check) else { return };
        run.has_begun = true;
        let argv = ["bash", "-c", &check.command].map(str::to_owned).to_vec();
        if run.is_sandboxed {
            run.ticket = out.call(None, HostCall::RunInSandbox { argv, cwd: world.cwd.clone() });
        } else {
            order(Order::Spawn { ticket: run.ticket, argv }, out);
        }
    }

    fn add_output(&mut self, more: &str) {
        let Some(run) = &mut self.running else { return };
        run.output = text::tail(&(std::mem::take(&mut run.output) + more), KEPT_OUTPUT).to_owned();
        run.shown.output = text::clean(text::tail(&run.output, SHOWN_OUTPUT)).into();
    }

    fn time_out(&mut self, world: &World, out: &mut Out) {
        let Some(run) = self.running.as_mut().filter(|run| run.shown.run.duration_ms == 0) else { return };
        let cause = format!("it was still running after {}", format::duration(timeout(world)));
        if !run.has_begun {
            return self.fail(&cause, world, out);
        }
        run.has_timed_out = true;
        kill(run, out);
        self.exited(None, Some(cause), world, out);
    }

    fn exited(&mut self, code: Option<i32>, cause: Option<String>, world: &World, out: &mut Out) {
        let Some(running) = &mut self.running else { return };
        let run = &mut running.shown.run;
        run.exit_code = code;
        run.cause = cause;
        run.duration_ms = (world.now - run.started).max(1);
        let ended = VerifyEntry { outcome: if code == Some(0) { Stage::Passed } else { Stage::Failed }, ..run.clone() };
        running.ticket = out.ticket();
        let attempts_since = self.pursuit.as_ref().filter(|it| it.attempts.made > 0).map(|pursuit| pursuit.since);
        order(
            Order::End { ticket: running.ticket, run: Box::new(ended), output: running.output.clone(), attempts_since },
            out,
        );
    }

    fn conclude(&mut self, aftermath: &Aftermath, world: &World, out: &mut Out) {
        let Some(Run { shown: mut result, has_timed_out, .. }) = self.running.take() else { return };
        let run = &mut result.run;
        if !aftermath.weakened.is_empty() {
            run.cause =
                Some(format!("it passes only with a weakened test: {}", format::some_of(&aftermath.weakened, 3)));
        }
        run.outcome = if run.exit_code == Some(0) && run.cause.is_none() { Stage::Passed } else { Stage::Failed };
        run.failed_tests = aftermath.failed_tests.iter().map(|name| text::loggable(name)).collect();
        for by in aftermath.changed.iter().filter_map(|file| file.by.as_ref()) {
            if !run.suspects.contains(by) {
                run.suspects.push(by.clone());
            }
        }
        run.changed = aftermath.changed.iter().take(MOST_FILES).cloned().collect();
        result.stale = aftermath.is_stale;
        out.log(world, None, Payload::Verify(result.run.clone()));
        let effort = self.effort.unwrap_or(Level::Medium);
        match self.pursuit.as_mut().map(|it| it.after(&result, has_timed_out, effort, world.config.effort.ceiling)) {
            Some(Next::Attempt { effort, reason }) => {
                out.log(world, None, Payload::UntilGreen(StepEntry::new(NAME, &reason)));
                out.signal(Signal::Attempt(effort));
                self.submitting = Some(out.submit(None, &result.plea(), Source::NextStep, false));
            }
            Some(Next::Stop(reason)) => self.end_pursuit(&reason, world, out),
            None => {}
        }
        out.signal(Signal::Verified {
            result: Some(result.run.in_words()),
            has_failed: result.run.outcome == Stage::Failed,
            goes_on: self.pursuit.is_some(),
        });
        self.last = Some(result);
    }

    fn fail(&mut self, cause: &str, world: &World, out: &mut Out) {
        if self.running.as_ref().is_some_and(|run| run.write.is_none()) {
            out.warn(world, &format!("the check did not run: {cause}"));
        }
        self.give_up(cause, world, out);
    }

    /// A run that is given up has no result, so the last one stands.
    fn give_up(&mut self, cause: &str, world: &World, out: &mut Out) {
        self.end_pursuit(&format!("stopped: {cause}"), world, out);
        let Some(run) = self.running.take() else { return };
        kill(&run, out);
        if let Some(write) = &run.write {
            out.reply(world, write, Reply::failed(format!("the check did not run: {cause}")));
        }
        self.last.iter_mut().for_each(|last| last.stale |= run.has_begun);
        out.signal(Signal::Verified { result: None, has_failed: false, goes_on: false });
    }

    fn end_pursuit(&mut self, reason: &str, world: &World, out: &mut Out) {
        if self.pursuit.take().is_some() {
            out.log(world, None, Payload::UntilGreen(StepEntry::new(NAME, reason)));
            out.tell(&format!("until it passes: {reason}"));
        }
    }
}

fn timeout(world: &World) -> Millis {
    Millis::from(world.config.verify.timeout_seconds.get()) * SECOND
}

fn kill(run: &Run, out: &mut Out) {
    if run.is_sandboxed {
        out.call(None, HostCall::StopInSandbox);
    } else {
        order(Order::Kill, out);
    }
}

fn order(order: Order, out: &mut Out) {
    out.effect(Effect::Verify(order));
}
