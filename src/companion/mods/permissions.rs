//! Lets the person answer Claude Code's permission prompts from the panel. Off unless the config says otherwise.
//!
//! Only a write that names a request approves it. Every other way out lets the hook go without an answer, and
//! Claude Code's own dialog, which stays up all the while, decides.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Event, Mod, Out, World};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Live, Permission, Write};
use crate::companion::bridge::protocol::{HostEvent, Surfaces, Ticket};
use crate::sys::clock::DAY;
use crate::sys::text::fingerprint;

#[derive(Default)]
pub struct Permissions {
    /// Each with the call that it is for, where that could be told: the event itself does not say.
    waiting: Vec<(Arc<Permission>, Option<String>)>,
    calls: HashMap<String, Call>,
}

struct Call {
    order: Ticket,
    agent_id: Option<String>,
    tool: String,
    input: u64,
}

impl Mod for Permissions {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        if !world.config.permissions.answer_from_panel || matches!(event, Event::SessionEnded) {
            self.let_go(out, |_, _| true);
        }
        match event {
            Event::Write(write @ Write { action: Action::Permit { request, allow, reason }, .. }) => {
                let reply = self.answer(*request, *allow, reason.as_deref(), out);
                out.reply(world, write, reply);
            }
            _ if !world.config.permissions.answer_from_panel => {}
            Event::SessionStarted if world.is_managed => {
                out.warn(world, crate::session::claude::managed::NO_PERMISSION_ANSWERS)
            }
            Event::Host(HostEvent::ToolCall { call_id, agent_id, tool, input }, Some(order)) => {
                let call =
                    Call { order: *order, agent_id: agent_id.clone(), tool: tool.clone(), input: fingerprint(input) };
                self.calls.insert(call_id.clone(), call);
            }
            Event::Host(HostEvent::Permission { agent_id, tool, input }, Some(ask)) => {
                let is_free = |id: &String| self.waiting.iter().all(|(_, taken)| taken.as_ref() != Some(id));
                let alike = self
                    .calls
                    .iter()
                    .filter(|(id, call)| call.agent_id == *agent_id && call.tool == *tool && is_free(id));
                let call_id = alike
                    .min_by_key(|(_, call)| (call.input != fingerprint(input), call.order))
                    .map(|(id, _)| id.clone());
                let request = Permission {
                    id: *ask,
                    agent_id: agent_id.clone(),
                    tool: tool.clone(),
                    input: input.clone(),
                    since: world.now,
                };
                out.hold(*ask, DAY);
                self.waiting.push((Arc::new(request), call_id));
            }
            // A yes in the dialog does not end our hook, so the call's end has to.
            Event::Host(HostEvent::ToolDone { call_id, .. }, _) => {
                self.calls.remove(call_id);
                self.let_go(out, |_, call| call == Some(call_id));
            }
            Event::Host(HostEvent::TurnEnded { agent_id, .. }, _) => {
                self.calls.retain(|_, call| call.agent_id != *agent_id);
                self.let_go(out, |request, _| request.agent_id == *agent_id);
            }
            _ => {}
        }
    }

    fn draw(&self, world: &World, surfaces: &mut Surfaces) {
        surfaces.wants_permissions = world.config.permissions.answer_from_panel;
    }

    fn publish(&self, live: &mut Live) {
        live.permissions = self.waiting.iter().map(|(request, _)| request.clone()).collect();
    }
}

impl Permissions {
    fn answer(&mut self, id: Ticket, allow: bool, reason: Option<&str>, out: &mut Out) -> Reply {
        let Some((request, _)) = self.waiting.iter().find(|(request, _)| request.id == id) else {
            return Reply::failed("that request is no longer open");
        };
        let note = format!(
            "{} {}, unless it was answered in Claude Code first",
            request.tool,
            if allow { "allowed once" } else { "denied" }
        );
        let reason = reason.filter(|reason| !reason.trim().is_empty()).unwrap_or("The user denied this.");
        out.answer(id, |answer| if allow { answer.allow = true } else { answer.deny = Some(reason.to_owned()) });
        self.let_go(out, |request, _| request.id == id);
        Reply::noted(note)
    }

    fn let_go(&mut self, out: &mut Out, is_over: impl Fn(&Permission, Option<&String>) -> bool) {
        self.waiting
            .extract_if(.., |(request, call)| is_over(request, call.as_ref()))
            .for_each(|(request, _)| out.release(request.id));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::api::reply::Status;
    use crate::companion::testing::Bench;

    const ON: &str = "[permissions]\nanswer_from_panel = true";

    fn request(bench: &mut Bench, call_id: &str) -> u64 {
        bench.event(json!({"type": "tool_call", "call_id": call_id, "tool": "Bash", "input": {"command": "make"}}));
        bench.event(json!({"type": "permission", "tool": "Bash", "input": {"command": "make"}}))
    }

    #[test]
    fn an_answer_never_approves_the_identical_request_after_it() {
        let mut bench = Bench::new("2.1.358", ON);
        let first = request(&mut bench, "a");
        bench.event(json!({"type": "tool_done", "call_id": "a", "tool": "Bash", "read_only": false, "denied": false}));
        let second = request(&mut bench, "b");
        assert_eq!(
            bench.write(json!({"id": "w", "action": "permit", "request": first, "allow": true})).unwrap().status,
            Status::Failed
        );
        assert_eq!((bench.answer(first).unwrap().allow, bench.answer(second)), (false, None));
    }

    #[test]
    fn turning_it_on_waits_for_the_next_session_even_across_a_restart() {
        let mut bench = Bench::new("2.1.358", "").restart(ON);
        let ask = request(&mut bench, "a");
        assert!(!bench.answer(ask).unwrap().allow && bench.core.live().permissions.is_empty());
    }
}
