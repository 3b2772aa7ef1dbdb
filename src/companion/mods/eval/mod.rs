//! The eval kernel's cells: one runs at a time, within its limits, and its host calls overlap.

mod followers;
mod output;
mod request;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use self::followers::Followers;
pub use self::output::OUTPUT_LIMIT;
use self::request::{Request, Shape};
use super::decide;
use crate::api::log::{EvalEntry, Payload};
use crate::api::question::Decided;
use crate::api::reply::Reply;
use crate::api::socket::protocol::{Action, Cell, CellCallStatus, Live};
use crate::companion::bridge::files::EVAL_FROM;
use crate::companion::bridge::hold::Ask;
use crate::companion::bridge::hook::Hook;
use crate::companion::bridge::protocol::{
    CallResult, CellAnswer, CellCall, CellId, CellRequest, HostCall, HostEvent, Ticket,
};
use crate::companion::framework::kernel_wire::{Order, Report};
use crate::companion::framework::{Effect, Event, Mod, Out, Signal, World};
use crate::sys::clock::{Millis, SECOND};
use crate::sys::text;

pub const NO_BUN: &str = "cannot run Bun; install it (`npm install -g bun`), or name it with `bun` under [eval]";

const MOST_CALLS: usize = 200;
const CELLS_KEPT: usize = 30;
const DESCRIPTION: &str = "Run TypeScript in a long-lived Bun process. Top-level declarations and imports stay for later cells, top-level \
    await works, and a trailing expression is the result. In scope: `tool.Read({file_path})` and every other tool, giving its text; \
    `completion(prompt, {model, system, schema})`; `agent(prompt, {description, type, model, effort, schema})`, giving the report, or with a \
    JSON Schema a checked value; `judge(state, question)`, giving the probability of yes; `console`. Calls under `Promise.all` overlap. \
    A cell may make 200 such calls and print 50,000 characters. A timeout or an interrupt empties the scope.";

#[derive(Default)]
pub struct Eval {
    life: Option<Ticket>,
    running: Option<Running>,
    queue: VecDeque<Queued>,
    cells: VecDeque<Arc<Cell>>,
    variables: Arc<[(String, String)]>,
    followers: Followers,
}

struct Queued {
    id: CellId,
    cell: Cell,
    /// It starts from an empty scope.
    reset: bool,
}

/// A host call that the kernel waits for.
struct OpenCall {
    kernel_id: u64,
    /// In the cell's list of calls.
    place: usize,
    shape: Shape,
}

/// What `/eval` takes besides code.
#[derive(strum::EnumString)]
enum Words {
    #[strum(serialize = "vars", serialize = "")]
    Variables,
    #[strum(serialize = "reset")]
    Reset,
}

struct Running {
    id: CellId,
    cell: Arc<Cell>,
    timer: Ticket,
    printed: Vec<u8>,
    open: HashMap<Ticket, OpenCall>,
    cost_usd: Option<f64>,
}

impl Mod for Eval {
    fn on(&mut self, event: &Event<'_>, world: &World, out: &mut Out) {
        match event {
            Event::SessionStarted
                if world.config.eval.enabled
                    && let Some(cause) = off(world) =>
            {
                out.warn(world, &cause)
            }
            Event::SessionEnded => self.reset("the session ended", world, out),
            Event::Asked(Hook::EvalOffer(ask)) if off(world).is_none() => {
                ask.answer(|answer| answer.text = Some(DESCRIPTION.to_owned()));
            }
            Event::Asked(Hook::Cell(request, ask)) => self.submit(request, ask, world, out),
            Event::Asked(Hook::CellPoll(poll, ask)) => self.followers.begin_round(&poll.id, ask, out),
            Event::Host(HostEvent::CellAborted { id }) => self.abort(id, world, out),
            Event::Timer(ticket) if self.running.as_ref().is_some_and(|running| running.timer == *ticket) => {
                self.reset(&format!("it ran for more than {}s", world.config.eval.timeout_seconds), world, out);
            }
            Event::Timer(ticket) => self.followers.end_round(*ticket),
            Event::Kernel(life, report) if self.life == Some(*life) => self.reported(report, world, out),
            Event::Done(ticket, result) => {
                self.returned(*ticket, world, out, |shape| value_of_result(result, shape));
                self.keep_notes(result);
            }
            Event::Signal(Signal::Decided(ticket, result)) => {
                self.returned(*ticket, world, out, |shape| value_of_decision(result, shape));
            }
            Event::Written(Action::ResetKernel) => {}
            _ => return,
        }
        if self.running.is_none()
            && let Some(next) = self.queue.pop_front()
        {
            self.start(next, world, out);
        }
        self.followers.tell();
    }

    fn publish(&self, live: &mut Live) {
        live.cells = self.cells.iter().chain(self.running.as_ref().map(|running| &running.cell)).cloned().collect();
        live.variables = self.variables.clone();
    }
}

/// Why no cell can run, if none can.
fn off(world: &World) -> Option<String> {
    if !world.config.eval.enabled {
        Some("Eval is off. Set `enabled = true` under [eval], and start Claude Code anew.".to_owned())
    } else if !world.is_at_least(EVAL_FROM) {
        Some("eval stays off: before 2.1.358 Claude Code cannot ask permission for a cell".to_owned())
    } else {
        None
    }
}

fn value_of_result(result: &CallResult, shape: &Shape) -> Result<Value, String> {
    match result {
        CallResult::Text { text, .. } | CallResult::Output { text, .. } => request::shaped(text, shape),
        other => Err(other.cause().to_owned()),
    }
}

fn value_of_decision(result: &Result<Decided, String>, shape: &Shape) -> Result<Value, String> {
    let decided = result.as_ref().map_err(String::clone)?;
    match shape {
        Shape::Yes => Ok(decided.yes("answer").into()),
        _ => Ok(serde_json::to_value(&decided.answers).unwrap_or_default()),
    }
}

impl Eval {
    pub(super) fn empty_kernel(&mut self, world: &World, out: &mut Out) -> Reply {
        self.reset("it was interrupted from the panel", world, out);
        Reply::noted("the kernel is empty")
    }

    fn listing(&self) -> String {
        let lines: Vec<String> =
            self.variables.iter().map(|(name, value)| format!("{name} = {}", text::excerpt(value, 200))).collect();
        if lines.is_empty() { "No variables.".to_owned() } else { lines.join("\n") }
    }

    fn submit(&mut self, request: &CellRequest, ask: &Ask<CellAnswer>, world: &World, out: &mut Out) {
        if let Some(cause) = off(world) {
            return ask.answer(|answer| answer.deny = Some(cause));
        }
        if request.typed
            && let Ok(words) = request.code.trim().parse()
        {
            let output = match words {
                Words::Variables => text::clean(&self.listing()).into_owned(),
                Words::Reset => {
                    self.reset("it was reset", world, out);
                    "The kernel is empty.".to_owned()
                }
            };
            return ask.answer(|answer| answer.text = Some(output));
        }
        let cell = Cell {
            id: out.ticket().number(),
            title: request.title.clone(),
            code: request.code.clone(),
            ..Cell::default()
        };
        self.queue.push_back(Queued { id: request.id.clone(), cell, reset: request.reset });
        self.followers.add(&request.id);
        self.followers.begin_round(&request.id, ask, out);
    }

    fn abort(&mut self, id: &CellId, world: &World, out: &mut Out) {
        self.queue.retain(|queued| queued.id != *id);
        if self.running.as_ref().is_some_and(|running| running.id == *id) {
            self.reset("it was interrupted", world, out);
        }
        if let Some(follower) = self.followers.of(id) {
            follower.result.get_or_insert(Err("it was interrupted".to_owned()));
        }
    }

    fn keep_notes(&mut self, result: &CallResult) {
        if let CallResult::Output { notes, .. } = result
            && let Some(running) = &self.running
            && let Some(follower) = self.followers.of(&running.id)
        {
            follower.notes.extend_from_slice(notes);
        }
    }

    fn start(&mut self, Queued { id, mut cell, reset }: Queued, world: &World, out: &mut Out) {
        if reset {
            self.reset("", world, out);
        }
        let life = *self.life.get_or_insert_with(|| out.ticket());
        out.effect(Effect::Kernel(life, Order::Run { code: cell.code.clone() }));
        let timer = out.timer(Millis::from(world.config.eval.timeout_seconds) * SECOND);
        cell.started = world.now;
        cell.code = text::head(&cell.code, OUTPUT_LIMIT).to_owned();
        self.running = Some(Running {
            id,
            cell: Arc::new(cell),
            timer,
            printed: Vec::new(),
            open: HashMap::new(),
            cost_usd: None,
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
            Report::Printed { bytes } => {
                if let Some(running) = &mut self.running {
                    running.printed.extend(bytes);
                }
            }
            Report::Gone { cause } => self.reset(cause, world, out),
            Report::Done { value, error, variables } => {
                self.variables = variables.clone().into();
                self.finish(value.as_deref(), error.clone(), world, out);
            }
            Report::Call { id, request } => {
                let parsed = serde_json::from_value(request.clone()).map_err(|error| format!("bad call: {error}"));
                let made = parsed.and_then(|request| self.call(*id, request, world, out));
                if let Err(cause) = made
                    && let Some(life) = self.life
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
        let label = request.label();
        let shape = request.shape()?;
        let mut through_plugin = |tool: &str, input: Value| -> Result<Ticket, &'static str> {
            let follower = self.followers.of(&running.id).ok_or("the cell has lost its caller")?;
            let ticket = out.ticket();
            follower.calls.push(CellCall { ticket, tool: tool.to_owned(), input });
            Ok(ticket)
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
                let model = model.unwrap_or_else(|| "haiku".to_owned());
                let prompt = request::with_schema(&prompt, schema.as_ref());
                let within_ms = Millis::from(world.config.eval.timeout_seconds) * SECOND;
                let max_tokens = max_tokens.unwrap_or(4_096);
                out.spend(
                    world,
                    "eval",
                    HostCall::Complete { model, prompt, effort: None, system, max_tokens, within_ms },
                )?
            }
            Request::Judge { state, questions } => out.decide(request::query(state, questions)?, decide::PATIENCE),
        };
        running.open.insert(ticket, OpenCall { kernel_id: id, place: running.cell.calls.len(), shape });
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
        let Some(OpenCall { kernel_id: id, place, shape }) = running.open.remove(&ticket) else { return };
        if let Some(cost) = out.take_cost() {
            *running.cost_usd.get_or_insert(0.0) += cost;
        }
        let (value, error) = match value(&shape) {
            Ok(value) => (value, None),
            Err(cause) => (Value::Null, Some(cause)),
        };
        let status = &mut Arc::make_mut(&mut running.cell).calls[place];
        status.ended = Some(world.now);
        status.error = error.as_deref().map(|cause| text::excerpt(cause, 200));
        out.effect(Effect::Kernel(life, Order::Result { id, value, error }));
    }

    fn finish(&mut self, value: Option<&str>, error: Option<String>, world: &World, out: &mut Out) {
        let Some(Running { id, cell, printed, cost_usd, .. }) = self.running.take() else { return };
        let ending = value.or(error.as_deref()).unwrap_or_default();
        let output = output::compose(&String::from_utf8_lossy(&printed), ending);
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
        if let Some(follower) = self.followers.of(&id) {
            follower.result = Some(if cell.failed { Err(output) } else { Ok(output) });
        }
        self.cells.push_back(Arc::new(cell));
        self.cells.drain(..self.cells.len().saturating_sub(CELLS_KEPT));
    }
}
