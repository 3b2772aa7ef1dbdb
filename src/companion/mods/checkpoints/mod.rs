//! Checkpoints: has each call that may write bracketed by a look at the files, and an undo written between calls.

mod telling;

use std::collections::{HashMap, HashSet};

use self::telling::Telling;
use crate::api::reply::Reply;
use crate::api::socket::protocol::Write;
use crate::api::socket::undo::Reversal;
use crate::companion::bridge::hold::Hold;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{CallId, Heard, HostEvent, Surfaces, Ticket, WritingRequest, Written};
use crate::companion::framework::costs::Loop;
use crate::companion::framework::tracking_wire::{Order, Report};
use crate::companion::framework::{Effect, Event, Mod, Out, Replying, World};
use crate::session::changes::read_only::is_read_only;
use crate::session::evidence::wipe_in_words;
use crate::sys::clock::{Millis, SECOND};
use crate::sys::paths::{absolute, within};
use crate::worktree::{Call, Command, Ending};

/// A command goes ahead after this long, scanned or not.
const SCAN_PATIENCE: Millis = 4 * SECOND;
/// For the calls under way before an undo, and for an edit's turn at its file. Either may be at a permission prompt.
const CALL_PATIENCE: Millis = 2 * SECOND;
const LONGEST_HOLD: Millis = 20 * SECOND;

#[derive(Default)]
pub struct Checkpoints {
    open: HashMap<CallId, Open>,
    /// The call of each command in the background, by its task's id.
    detached: HashMap<String, CallId>,
    /// Hooks that wait for a scan, each with its timer.
    scanning: HashMap<Ticket, (Ticket, Hold<Heard>)>,
    /// Calls that wait for an undo, or for another edit of their file.
    parked: Vec<Parked>,
    undoing: Option<Undoing>,
    telling: Telling,
    said: HashSet<String>,
}

enum Open {
    Edit { call: Call, path: String, overwrites: bool },
    Command,
    OnlyLooks,
}

struct Parked {
    request: WritingRequest,
    hold: Hold<Heard>,
    timer: Option<Ticket>,
}

struct Undoing {
    write: Write,
    /// Of its timer while calls are under way, and then of its order.
    ticket: Ticket,
    waiting: Option<(Reversal, Vec<Loop>)>,
}

pub fn is_on(world: &World) -> bool {
    world.config.checkpoints.enabled && !world.launch.keeps_no_text
}

impl Mod for Checkpoints {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        self.telling.on(event, world, out);
        match event {
            Event::SessionStarted | Event::Configured
                if !world.session_id.is_empty() && !world.launch.keeps_no_text =>
            {
                let cap = world.config.checkpoints.max_mb.saturating_mul(1 << 20);
                track(Order::Follow { session_id: world.session_id.clone(), cap }, out);
            }
            Event::SessionEnded => {
                for call_id in
                    self.detached.drain().map(|(_, call_id)| call_id).chain(self.open.drain().map(|(id, _)| id))
                {
                    end_command(&call_id, Ending::Stopped, world, out);
                }
                self.said.clear();
            }
            Event::Asked(Hook::Writing(request, ask)) if is_on(world) => {
                let parked = Parked { request: (*request).clone(), hold: ask.hold(LONGEST_HOLD), timer: None };
                self.parked.push(parked);
            }
            Event::Host(HostEvent::Written(written)) => self.end(written, world, out),
            Event::Host(HostEvent::TaskEnded { task_id, was_stopped }) => {
                if let Some(call_id) = self.detached.remove(&**task_id) {
                    end_command(
                        &call_id,
                        if *was_stopped { Ending::Stopped } else { Ending::Finished { since: None } },
                        world,
                        out,
                    );
                }
            }
            Event::Host(HostEvent::TurnStarted { .. } | HostEvent::TurnEnded { .. }) if is_on(world) => {
                track(Order::CatchUp, out)
            }
            Event::Timer(ticket) => self.give_up(*ticket, world, out),
            Event::Tracked(report) => self.hear(report, world, out),
            _ => {}
        }
        self.go_on(world, out);
    }

    fn draw(&self, world: &World, surfaces: &mut Surfaces) {
        surfaces.spares_writes = !is_on(world);
    }
}

impl Checkpoints {
    /// `at_work` are the loops that run, and are not paused.
    pub(super) fn reverse(
        &mut self,
        write: &Write,
        reversal: Reversal,
        at_work: Vec<Loop>,
        world: &World,
        out: &mut Out,
    ) -> Replying {
        if world.launch.keeps_no_text {
            return Err("this session keeps nothing on disk, so it has no checkpoints".to_owned());
        }
        if self.undoing.is_some() {
            return Err("another undo is under way".to_owned());
        }
        self.undoing = Some(Undoing {
            write: write.clone(),
            ticket: out.timer(CALL_PATIENCE),
            waiting: Some((reversal, at_work)),
        });
        Ok(None)
    }

    /// Starts whatever need wait no longer.
    fn go_on(&mut self, world: &World, out: &mut Out) {
        if let Some(undoing) = &mut self.undoing {
            let is_quiet = self.open.values().all(|open| matches!(open, Open::OnlyLooks));
            if let Some((reversal, at_work)) = undoing.waiting.take_if(|_| is_quiet) {
                undoing.ticket = out.ticket();
                track(Order::Reverse { ticket: undoing.ticket, reversal, at_work }, out);
            }
            return;
        }
        for mut parked in std::mem::take(&mut self.parked) {
            if path_of(&parked.request).is_some_and(|path| !self.edits_of(&path).is_empty()) {
                parked.timer.get_or_insert_with(|| out.timer(CALL_PATIENCE));
                self.parked.push(parked);
            } else {
                self.begin(parked, world, out);
            }
        }
    }

    fn edits_of(&self, file: &str) -> Vec<String> {
        let is_at_it = |open: &Open| matches!(open, Open::Edit { path, .. } if path == file);
        self.open.iter().filter(|(_, open)| is_at_it(open)).map(|(id, _)| id.to_string()).collect()
    }

    fn begin(&mut self, Parked { request, hold, .. }: Parked, world: &World, out: &mut Out) {
        let call = Call {
            id: request.call_id.to_string(),
            agent_id: request.agent_id.as_deref().map(str::to_owned),
            began: world.now,
        };
        let open = match (path_of(&request), request.command) {
            (Some(path), _) => {
                track(Order::BeginEdit { call: call.clone(), path: path.clone() }, out);
                Open::Edit { call, path, overwrites: request.overwrites }
            }
            (None, Some(line)) if is_read_only(&line) => Open::OnlyLooks,
            (None, line) => {
                let command = Command {
                    call,
                    cwd: request.cwd.unwrap_or_else(|| world.cwd.clone()).into(),
                    line: line.unwrap_or_default(),
                };
                let ticket = out.ticket();
                track(Order::BeginCommand { ticket, command, in_time_until: world.now + SCAN_PATIENCE }, out);
                self.scanning.insert(ticket, (out.timer(SCAN_PATIENCE), hold));
                Open::Command
            }
        };
        self.open.insert(request.call_id, open);
    }

    fn end(&mut self, written: &Written, world: &World, out: &mut Out) {
        self.parked.retain(|parked| parked.request.call_id != written.call_id);
        let took_place = !written.denied && !written.failed;
        let open = self.open.remove(&written.call_id);
        let is_unseen = !written.was_awaited || open.is_none();
        match open {
            Some(Open::Edit { call, path, overwrites }) => {
                let waiting = self.edits_of(&path);
                let original = written.original.clone();
                track(
                    Order::EndEdit { call, path, took_place: took_place && !is_unseen, overwrites, original, waiting },
                    out,
                );
            }
            Some(Open::Command) => {
                let since = written.ran_ms.map(|ran| world.now - ran as Millis);
                let ending = match &written.task_id {
                    _ if written.denied => Ending::Refused,
                    Some(task_id) => {
                        self.detached.insert(task_id.to_string(), written.call_id.clone());
                        Ending::Detached { since }
                    }
                    None => Ending::Finished { since },
                };
                end_command(&written.call_id, ending, world, out);
            }
            Some(Open::OnlyLooks) => return,
            None => {}
        }
        if is_unseen && !written.denied && !written.only_read && is_on(world) {
            let agent_id = written.agent_id.as_deref().map(str::to_owned);
            track(Order::Unseen(Call { id: written.call_id.to_string(), agent_id, began: world.now }), out);
        }
    }

    fn give_up(&mut self, timer: Ticket, world: &World, out: &mut Out) {
        self.scanning.retain(|_, (own, _)| *own != timer);
        if let Some(index) = self.parked.iter().position(|parked| parked.timer == Some(timer)) {
            self.parked[index].timer = None;
            if self.undoing.is_none() {
                let parked = self.parked.remove(index);
                self.begin(parked, world, out);
            }
        }
        if let Some(undoing) = self.undoing.take_if(|undoing| undoing.ticket == timer) {
            let cause = "nothing was changed: a call that may write is under way; wait for it, or pause the session";
            out.reply(world, &undoing.write, Reply::failed(cause));
        }
    }

    fn hear(&mut self, report: &Report, world: &World, out: &mut Out) {
        match report {
            Report::Scanned(ticket) => drop(self.scanning.remove(ticket)),
            Report::Undone(ticket, outcome) => {
                if let Some(undoing) = self.undoing.take_if(|undoing| undoing.ticket == *ticket) {
                    let reply = outcome.as_ref().map_or_else(Reply::failed, |undone| Reply::noted(&undone.summary));
                    out.reply(world, &undoing.write, reply);
                }
            }
            Report::Wiped { call, paths } => {
                let names: Vec<&str> =
                    paths.iter().map(|path| within(path, Some(&world.cwd)).unwrap_or(path)).collect();
                let restore = format!("claude-mods-tui undo {} --call {} --wiped", world.session_id, call.id);
                out.warn(world, &format!("{}. The panel restores it, as does `{restore}`", wipe_in_words(&names)));
            }
            Report::Trouble(text) if !self.said.contains(text) => {
                self.said.insert(text.clone());
                out.warn(world, text);
            }
            Report::Trouble(_) | Report::Lines(..) | Report::Untold(_) => {}
        }
    }
}

fn path_of(request: &WritingRequest) -> Option<String> {
    Some(absolute(request.path.as_deref()?, request.cwd.as_deref()))
}

fn end_command(call_id: &CallId, ending: Ending, world: &World, out: &mut Out) {
    track(Order::EndCommand { call_id: call_id.to_string(), ending, time: world.now }, out);
}

fn track(order: Order, out: &mut Out) {
    out.effect(Effect::Track(order));
}
