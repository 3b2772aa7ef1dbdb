//! The eval kernel's cells: one runs at a time, within its limits, and its host calls overlap.

mod request;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::request::{Request, Shape};
use super::{Effect, Event, Mod, Out, Signal, World, decide};
use crate::api::log::{EvalEntry, Payload};
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Cell, CellCallStatus, Live};
use crate::companion::bridge::protocol::{CallResult, CellCall, HostCall, HostEvent, Ticket};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text::{self, format};

pub const OUTPUT_LIMIT: usize = 50_000;
pub const NO_BUN: &str = "cannot run Bun; install it (`npm install -g bun`), or name it with `bun` under [eval]";

const MOST_CALLS: usize = 200;
const CELLS_KEPT: usize = 30;
/// A hook's own time is short, so the plugin that follows a cell is let go this often, and asks again.
const ROUND: Millis = 5 * SECOND;
const DESCRIPTION: &str = "Run TypeScript in a long-lived Bun process. Top-level declarations and imports stay for later cells, top-level \
    await works, and a trailing expression is the result. In scope: `tool.Read({file_path})` and every other tool, giving its text; \
    `completion(prompt, {model, system, schema})`; `agent(prompt, {description, type, model, effort, schema})`, giving the report, or with a \
    JSON Schema a checked value; `judge(state, question)`, giving the probability of yes; `console`. Calls under `Promise.all` overlap. \
    A cell may make 200 such calls and print 50,000 characters. A timeout or an interrupt empties the scope.";

/// To the kernel.
#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Order {
    Run { code: String },
    Result { id: u64, value: Value, error: Option<String> },
}

/// From the kernel.
#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Report {
    Printed { bytes: Vec<u8> },
    Call { id: u64, request: Value },
    Done { value: Option<String>, error: Option<String>, variables: Vec<(String, String)> },
    Gone { cause: String },
}

#[derive(Default)]
pub struct Eval {
    life: Option<Ticket>,
    running: Option<Running>,
    queue: VecDeque<(String, Cell, bool)>,
    cells: VecDeque<Arc<Cell>>,
    variables: Arc<[(String, String)]>,
    /// For each cell that a plugin follows: its waiting hook with that round's timer, and what it has not been told.
    followers: HashMap<String, Follower>,
}

#[derive(Default)]
struct Follower {
    waiting: Option<(Ticket, Ticket)>,
    calls: Vec<CellCall>,
    result: Option<Result<String, String>>,
    notes: Vec<String>,
}

struct Running {
    id: String,
    cell: Arc<Cell>,
    timer: Ticket,
    printed: Vec<u8>,
    /// Each open call: the kernel's id for it, its place in the cell's list, and what is to come back.
    open: HashMap<Ticket, (u64, usize, Shape)>,
    cost_usd: Option<f64>,
}

impl Mod for Eval {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::SessionStarted if world.config.eval.enabled => {
                off(world).iter().for_each(|cause| out.warn(world, cause))
            }
            Event::SessionEnded => self.reset("the session ended", world, out),
            Event::Host(HostEvent::EvalOffer, Some(ask)) if off(world).is_none() => out.say(*ask, DESCRIPTION),
            Event::Host(HostEvent::Cell { id, code, title, reset, typed }, Some(ask)) => {
                match (off(world), code.trim()) {
                    (Some(cause), _) => out.answer(*ask, |answer| answer.deny = Some(cause)),
                    (_, "vars" | "") if *typed => out.say(*ask, &self.listing()),
                    (_, "reset") if *typed => {
                        self.reset("it was reset", world, out);
                        out.say(*ask, "The kernel is empty.");
                    }
                    _ => {
                        let cell =
                            Cell { id: out.ticket(), title: title.clone(), code: code.clone(), ..Cell::default() };
                        self.queue.push_back((id.clone(), cell, *reset));
                        self.followers.insert(id.clone(), Follower::default());
                        self.wait(id, *ask, out);
                    }
                }
            }
            Event::Host(HostEvent::CellPoll { id }, Some(ask)) => self.wait(id, *ask, out),
            Event::Host(HostEvent::CellAborted { id }, _) => {
                self.queue.retain(|(queued, ..)| queued != id);
                if self.running.as_ref().is_some_and(|running| running.id == *id) {
                    self.reset("it was interrupted", world, out);
                }
                self.followers
                    .entry(id.clone())
                    .and_modify(|follower| _ = follower.result.get_or_insert(Err("it was interrupted".to_owned())));
            }
            Event::Timer(ticket) if self.running.as_ref().is_some_and(|running| running.timer == *ticket) => {
                self.reset(&format!("it ran for more than {}s", world.config.eval.timeout_seconds), world, out);
            }
            Event::Timer(ticket) => {
                let rounds = self
                    .followers
                    .values_mut()
                    .filter_map(|follower| follower.waiting.take_if(|(_, timer)| timer == ticket));
                rounds.for_each(|(ask, _)| out.release(ask));
            }
            Event::Kernel(life, report) if self.life == Some(*life) => self.reported(report, world, out),
            Event::Done(ticket, result) => self.returned(*ticket, world, out, |shape| match result {
                CallResult::Text { text, .. } | CallResult::Output { text, .. } => request::shaped(text, shape),
                other => Err(other.cause().to_owned()),
            }),
            Event::Signal(Signal::Decided(ticket, result)) => self.returned(*ticket, world, out, |shape| {
                let decided = result.as_ref().map_err(String::clone)?;
                Ok(if matches!(shape, Shape::Yes) {
                    decided.yes("answer").into()
                } else {
                    serde_json::to_value(&decided.answers).unwrap_or_default()
                })
            }),
            Event::Write(write) if write.action == Action::ResetKernel => {
                self.reset("it was interrupted from the panel", world, out);
                out.reply(world, write, Reply::noted("the kernel is empty"));
            }
            _ => return,
        }
        // A rule's reminder belongs to the model, not to the cell.
        if let (Event::Done(_, CallResult::Output { notes, .. }), Some(running)) = (event, &self.running) {
            self.followers
                .entry(running.id.clone())
                .and_modify(|follower| follower.notes.extend(notes.iter().cloned()));
        }
        self.advance(world, out);
    }

    fn publish(&self, live: &mut Live) {
        live.cells = self.cells.iter().chain(self.running.as_ref().map(|running| &running.cell)).cloned().collect();
        live.variables = self.variables.clone();
    }
}

fn off(world: &World) -> Option<String> {
    match world.config.eval.enabled {
        false => Some("Eval is off. Set `enabled = true` under [eval], and start Claude Code anew.".to_owned()),
        true => (!world.is_at_least(crate::companion::bridge::files::EVAL_FROM))
            .then(|| "eval stays off: before 2.1.358 Claude Code cannot ask permission for a cell".to_owned()),
    }
}

impl Eval {
    fn listing(&self) -> String {
        let lines: Vec<String> =
            self.variables.iter().map(|(name, value)| format!("{name} = {}", text::excerpt(value, 200))).collect();
        if lines.is_empty() { "No variables.".to_owned() } else { lines.join("\n") }
    }

    fn wait(&mut self, id: &str, ask: Ticket, out: &mut Out) {
        let Some(follower) = self.followers.get_mut(id) else {
            return out.answer(ask, |answer| {
                answer.deny = Some("The kernel was restarted, and its variables are lost.".to_owned())
            });
        };
        let timer = out.ticket();
        out.hold(ask, ROUND + SECOND);
        out.effect(Effect::Timer(timer, ROUND));
        follower.waiting = Some((ask, timer));
    }

    /// Starts the next cell if none runs, and tells each waiting hook what is new.
    fn advance(&mut self, world: &World, out: &mut Out) {
        if self.running.is_none()
            && let Some((id, cell, reset)) = self.queue.pop_front()
        {
            if reset {
                self.reset("", world, out);
            }
            let (life, timer) = (*self.life.get_or_insert_with(|| out.ticket()), out.ticket());
            out.effect(Effect::Kernel(life, Order::Run { code: cell.code.clone() }));
            out.effect(Effect::Timer(timer, Millis::from(world.config.eval.timeout_seconds) * SECOND));
            let cell =
                Arc::new(Cell { started: world.now, code: text::head(&cell.code, OUTPUT_LIMIT).to_owned(), ..cell });
            self.running = Some(Running { id, cell, timer, printed: Vec::new(), open: HashMap::new(), cost_usd: None });
        }
        self.followers.retain(|_, follower| {
            let has_news = follower.result.is_some() || !follower.calls.is_empty();
            let Some((ask, _)) = follower.waiting.take_if(|_| has_news) else { return true };
            let is_over = follower.result.is_some();
            out.answer(ask, |answer| match follower.result.take() {
                Some(Ok(text)) => (answer.text, answer.context) = (Some(text), std::mem::take(&mut follower.notes)),
                Some(Err(cause)) => answer.deny = Some(cause),
                None => answer.calls = std::mem::take(&mut follower.calls),
            });
            out.release(ask);
            !is_over
        });
    }

    fn reset(&mut self, cause: &str, world: &World, out: &mut Out) {
        self.finish(
            None,
            Some(format!("The cell was stopped: {cause}. The kernel starts anew, without its variables.")),
            world,
            out,
        );
        self.variables = Arc::default();
        if self.life.take().is_some() {
            out.effect(Effect::StopKernel);
        }
    }

    fn reported(&mut self, report: &Report, world: &World, out: &mut Out) {
        match report {
            Report::Printed { bytes } => self.running.iter_mut().for_each(|running| running.printed.extend(bytes)),
            Report::Gone { cause } => self.reset(cause, world, out),
            Report::Done { value, error, variables } => {
                self.variables = variables.clone().into();
                self.finish(value.as_deref(), error.clone(), world, out);
            }
            Report::Call { id, request } => {
                let parsed = serde_json::from_value(request.clone()).map_err(|error| format!("bad call: {error}"));
                if let (Err(cause), Some(life)) =
                    (parsed.and_then(|request| self.call(*id, request, world, out)), self.life)
                {
                    out.effect(Effect::Kernel(life, Order::Result { id: *id, value: Value::Null, error: Some(cause) }));
                }
            }
        }
    }

    fn call(&mut self, id: u64, request: Request, world: &World, out: &mut Out) -> Result<(), String> {
        let running = self.running.as_mut().ok_or("the cell that made this call has ended")?;
        if running.cell.calls.len() >= MOST_CALLS {
            return Err(format!("a cell may make at most {MOST_CALLS} host calls"));
        }
        let (label, shape) = (request.label(), request.shape()?);
        let mut through_plugin = |tool: &str, input: Value| {
            let call = CellCall { ticket: out.ticket(), tool: tool.to_owned(), input };
            self.followers
                .get_mut(&running.id)
                .map(|follower| follower.calls.push_mut(call).ticket)
                .ok_or("the cell has lost its caller")
        };
        let ticket = match request {
            Request::Tool { tool, .. } if tool.ends_with("__eval") => return Err("a cell cannot call eval".to_owned()),
            Request::Tool { tool, input } => through_plugin(&tool, input)?,
            Request::Agent { prompt, description, kind, model, effort, schema } => {
                let fields =
                    [("description", description), ("subagent_type", kind), ("model", model), ("effort", effort)];
                through_plugin("Agent", request::agent_input(request::with_schema(&prompt, schema.as_ref()), fields))?
            }
            _ if let Some(cause) = world.over_budget() => return Err(cause),
            Request::Completion { prompt, model, system, max_tokens, schema } => {
                let (model, prompt) =
                    (model.unwrap_or_else(|| "haiku".to_owned()), request::with_schema(&prompt, schema.as_ref()));
                let within_ms = Millis::from(world.config.eval.timeout_seconds) * SECOND;
                let max_tokens = max_tokens.unwrap_or(4_096);
                out.spend(world, "eval", HostCall::Complete { model, prompt, system, max_tokens, within_ms })?
            }
            Request::Judge { state, questions } => out.decide(request::query(state, questions)?, decide::PATIENCE),
        };
        running.open.insert(ticket, (id, running.cell.calls.len(), shape));
        Arc::make_mut(&mut running.cell).calls.push(CellCallStatus {
            label,
            started: world.now,
            ended: None,
            error: None,
        });
        Ok(())
    }

    fn returned(
        &mut self,
        ticket: Ticket,
        world: &World,
        out: &mut Out,
        value: impl FnOnce(&Shape) -> Result<Value, String>,
    ) {
        let Some((running, life)) = self.running.as_mut().zip(self.life) else { return };
        let Some((id, place, shape)) = running.open.remove(&ticket) else { return };
        if let Some(cost) = out.take_cost() {
            *running.cost_usd.get_or_insert(0.0) += cost;
        }
        let (value, error) = value(&shape).map_or_else(|cause| (Value::Null, Some(cause)), |value| (value, None));
        let status = &mut Arc::make_mut(&mut running.cell).calls[place];
        (status.ended, status.error) = (Some(world.now), error.as_deref().map(|cause| text::excerpt(cause, 200)));
        out.effect(Effect::Kernel(life, Order::Result { id, value, error }));
    }

    fn finish(&mut self, value: Option<&str>, error: Option<String>, world: &World, out: &mut Out) {
        let Some(Running { id, cell, printed, cost_usd, .. }) = self.running.take() else { return };
        // A flood must not push the value or the error out, and Claude Code shows only the start of a long result.
        let last = value.or(error.as_deref()).unwrap_or_default();
        let (printed, ending) = (String::from_utf8_lossy(&printed), text::head(last, OUTPUT_LIMIT));
        let shown = text::head(&printed, OUTPUT_LIMIT - ending.chars().count());
        let cut = (shown.len() < printed.len() || ending.len() < last.len())
            .then(|| format!("[cut at {} characters]", format::tokens(OUTPUT_LIMIT as u64)));
        let parts = cut
            .as_deref()
            .map_or([shown.trim_end(), ending, ""], |cut| [ending, cut, shown])
            .into_iter()
            .filter(|part| !part.is_empty());
        let output = Some(parts.collect::<Vec<_>>().join("\n"))
            .filter(|output| !output.is_empty())
            .unwrap_or_else(|| "(no output)".to_owned());
        let entry = EvalEntry {
            excerpt: text::loggable(cell.title.as_ref().unwrap_or(&cell.code)),
            error: error.as_deref().map(text::loggable),
            calls: cell.calls.len(),
            duration_ms: world.now - cell.started,
            cost_usd,
        };
        out.log(world, None, Payload::Eval(entry));
        let cell = Cell {
            ended: Some(world.now),
            failed: error.is_some(),
            output: text::head(&output, 8_000).to_owned(),
            ..Arc::unwrap_or_clone(cell)
        };
        self.followers
            .entry(id)
            .and_modify(|follower| follower.result = Some(if cell.failed { Err(output) } else { Ok(output) }));
        self.cells.push_back(Arc::new(cell));
        self.cells.drain(..self.cells.len().saturating_sub(CELLS_KEPT));
    }
}
