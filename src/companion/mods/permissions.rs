//! Lets the person answer permission prompts and plans from the panel. Off unless the config says otherwise.
//!
//! Only a write that names a request approves it. Every other way out lets the hook go without an answer, and
//! Claude Code's own dialog, which stays up all the while, decides.

use std::collections::HashMap;
use std::sync::Arc;

use crate::api::reply::Reply;
use crate::api::socket::protocol::{Live, Permission};
use crate::api::socket::steering::Mode;
use crate::companion::bridge::hold::{Ask, Hold};
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    AgentId, CallId, HostEvent, PermissionAnswer, PermissionRequest, Surfaces, Ticket,
};
use crate::companion::framework::{Event, Mod, Out, World};
use crate::session::host::NO_PERMISSION_ANSWERS;
use crate::sys::clock::DAY;
use crate::sys::text::fingerprint;

#[derive(Default)]
pub struct Permissions {
    prompts: Vec<Prompt>,
    calls: HashMap<CallId, Call>,
    has_bypassed: bool,
}

/// An open permission prompt. To drop it leaves the decision to the dialog.
struct Prompt {
    shown: Arc<Permission>,
    /// The call that it is for, where that could be told: the event itself does not say.
    call_id: Option<CallId>,
    hold: Hold<PermissionAnswer>,
}

struct Call {
    order: Ticket,
    agent_id: Option<AgentId>,
    tool: String,
    input: u64,
}

impl Mod for Permissions {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        if !world.config.permissions.answer_from_panel || matches!(event, Event::SessionEnded) {
            self.prompts.clear();
        }
        match event {
            _ if !world.config.permissions.answer_from_panel => {}
            Event::SessionStarted if world.is_managed => out.warn(world, NO_PERMISSION_ANSWERS),
            Event::Host(HostEvent::Prompt { mode, .. }) => {
                self.has_bypassed |= mode.as_deref() == Some("bypassPermissions");
            }
            Event::Asked(Hook::ToolCall(request, ask)) => {
                let call = Call {
                    order: ask.ticket(),
                    agent_id: request.agent_id.clone(),
                    tool: request.tool.clone(),
                    input: fingerprint(&request.input),
                };
                self.calls.insert(request.call_id.clone(), call);
            }
            Event::Asked(Hook::Permission(request, ask)) => self.open(request, ask, world),
            // A yes in the dialog does not end our hook, so the call's end has to.
            Event::Host(HostEvent::ToolDone { call_id, agent_id, tool, .. }) => {
                self.calls.remove(call_id);
                self.prompts.retain(|prompt| prompt.call_id.as_ref() != Some(call_id));
                // A plan that was taken over from an earlier companion has no known call.
                self.close_plan(agent_id.as_deref(), tool);
            }
            Event::Host(HostEvent::TurnEnded { agent_id, .. }) => {
                self.calls.retain(|_, call| call.agent_id != *agent_id);
                self.prompts.retain(|prompt| prompt.shown.agent_id.as_deref() != agent_id.as_deref());
            }
            _ => {}
        }
    }

    fn draw(&self, world: &World, surfaces: &mut Surfaces) {
        surfaces.wants_permissions = world.config.permissions.answer_from_panel;
    }

    fn publish(&self, live: &mut Live) {
        live.permissions = self.prompts.iter().map(|prompt| prompt.shown.clone()).collect();
    }
}

impl Permissions {
    fn open(&mut self, request: &PermissionRequest, ask: &Ask<PermissionAnswer>, world: &World) {
        let mut shown = Permission {
            id: ask.ticket().number(),
            agent_id: request.agent_id.as_deref().map(str::to_owned),
            tool: request.tool.clone(),
            input: request.input.clone(),
            since: world.now,
            modes: Vec::new(),
        };
        if shown.is_plan() {
            // Nothing tells whether auto mode is available. Where it is not, Claude Code takes the default in its place.
            let bypass = (world.launch.may_bypass || self.has_bypassed).then_some(Mode::BypassPermissions);
            shown.modes = [Mode::Default, Mode::AcceptEdits, Mode::Auto].into_iter().chain(bypass).collect();
        }
        // The bridge asks again for a plan after it has missed a reply, and no longer waits for the first.
        self.close_plan(request.agent_id.as_deref(), &request.tool);
        let call_id = self.call_behind(request);
        self.prompts.push(Prompt { shown: Arc::new(shown), call_id, hold: ask.hold(DAY) });
    }

    /// A loop has one plan at a time. Nothing is closed for any other tool.
    fn close_plan(&mut self, agent_id: Option<&str>, tool: &str) {
        self.prompts.retain(|Prompt { shown, .. }| {
            !(shown.is_plan() && shown.tool == tool && shown.agent_id.as_deref() == agent_id)
        });
    }

    /// The oldest call that fits and has no prompt yet. One with the same input comes first.
    fn call_behind(&self, request: &PermissionRequest) -> Option<CallId> {
        let input = fingerprint(&request.input);
        let has_prompt = |id: &CallId| self.prompts.iter().any(|prompt| prompt.call_id.as_ref() == Some(id));
        let fits = |call: &Call| call.agent_id == request.agent_id && call.tool == request.tool;
        let candidates = self.calls.iter().filter(|(id, call)| fits(call) && !has_prompt(id));
        let (id, _) = candidates.min_by_key(|(_, call)| (call.input != input, call.order))?;
        Some(id.clone())
    }

    pub(super) fn answer(&mut self, id: u64, allow: bool, reason: Option<&str>, mode: Option<Mode>) -> Reply {
        let Some(place) = self.prompts.iter().position(|prompt| prompt.shown.id == id) else {
            return Reply::failed("that request is no longer open");
        };
        if mode.is_some_and(|mode| !self.prompts[place].shown.modes.contains(&mode)) {
            return Reply::failed("that request does not offer this mode");
        }
        let Prompt { shown, hold, .. } = self.prompts.remove(place);
        if shown.is_plan() {
            return answer_plan(hold, allow, reason, mode);
        }
        if allow {
            hold.answer(|answer| answer.allow = true);
        } else {
            let reason = reason.filter(|reason| !reason.trim().is_empty()).unwrap_or("The user denied this.");
            hold.answer(|answer| answer.deny = Some(reason.to_owned()));
        }
        let outcome = if allow { "allow it once" } else { "deny it" };
        // The dialog may have been answered already, and nothing tells of that until the call ends.
        Reply::noted(format!("Your answer on {} is sent: {outcome}", shown.tool))
    }
}

fn answer_plan(hold: Hold<PermissionAnswer>, allow: bool, reason: Option<&str>, mode: Option<Mode>) -> Reply {
    if allow {
        hold.answer(|answer| *answer = PermissionAnswer { allow, mode, deny: None });
    } else {
        let mut message = "The user sent the plan back, and has not approved it.".to_owned();
        if let Some(reason) = reason.filter(|reason| !reason.trim().is_empty()) {
            message += &format!(" They said:\n{reason}");
        }
        hold.answer(|answer| answer.deny = Some(message));
    }
    let outcome = if allow { "approved" } else { "sent back" };
    Reply::noted(format!("The plan is {outcome}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::api::reply::Status;
    use crate::companion::testing::Bench;

    const ON: &str = "[permissions]\nanswer_from_panel = true";

    fn request(bench: &mut Bench, call_id: &str) -> super::Ticket {
        bench.event(json!({"type": "tool_call", "call_id": call_id, "tool": "Bash", "input": {"command": "make"}}));
        bench.event(json!({"type": "permission", "tool": "Bash", "input": {"command": "make"}}))
    }

    #[test]
    fn a_plan_that_is_asked_about_again_is_answered_where_the_bridge_now_waits() {
        let mut bench = Bench::new("2.1.358", ON);
        let plan = json!({"type": "permission", "tool": "ExitPlanMode", "input": {"plan": "Rename it."}});
        bench.event(plan.clone());
        let second = bench.event(plan);
        let open: Vec<u64> = bench.core.live().permissions.iter().map(|shown| shown.id).collect();
        assert_eq!(open, [second.number()]);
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
        assert_eq!((&bench.answer(first).unwrap()["allow"], bench.answer(second)), (&json!(false), None));
    }

    #[test]
    fn turning_it_on_waits_for_the_next_session_even_across_a_restart() {
        let mut bench = Bench::new("2.1.358", "").restart(ON);
        let ask = request(&mut bench, "a");
        assert!(bench.answer(ask).unwrap()["allow"] == false && bench.core.live().permissions.is_empty());
    }
}
