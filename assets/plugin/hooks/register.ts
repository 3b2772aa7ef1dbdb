// The bridge: forwards Claude Code's events to the companion and applies its answers. It decides nothing.
//
// It hooks only events that 2.1.288 has, because hooking one that a version lacks fails the whole module.

import type { EngineInterface, On } from "claude-code";
import { Dialogs } from "./asking.ts";
import { UnwrappedCalls } from "./calls.ts";
import { apply, outline } from "./compact.ts";
import { Cutter } from "./cut.ts";
import { Deadlines } from "./deadlines.ts";
import { draw, NOTHING_DRAWN, whileAway } from "./draw.ts";
import { type Host, run, usageOf } from "./host.ts";
import { Link } from "./link.ts";
import { Meter } from "./meter.ts";
import { Pauses } from "./pause.ts";
import type { AnswerTo, HostEvent, Missed, Push, StepAnswer, StepRequest, Surfaces, Thought } from "./protocol.ts";
import { Responses } from "./responses.ts";
import { stopInSandbox } from "./sandbox.ts";
import { credited, isCredited } from "./stops.ts";
import { Writes } from "./writes.ts";

const PANE = "hub";
/** Enough of a prompt or an answer for every mod, and far below the limit of one request. */
const TEXT_LIMIT = 16_000;
/** Their calls are never moved to the background, or do that by themselves. It must be a list of names: see `calls.ts`. */
const WRAPPED_TOOLS = [
  "Agent",
  "Task",
  "Workflow",
  "Bash",
  "PowerShell",
  "Edit",
  "MultiEdit",
  "Write",
  "NotebookEdit",
  "Read",
  "Grep",
  "Glob",
  "AskUserQuestion",
  "ExitPlanMode",
];
/** The companion asks git whether anything was pushed. */
const PUSH = /\bgit\s(.*\s)?push\b|\bgh\s+pr\s+create\b/;
/** After `/clear` or `/resume`, the new session's id is looked for this much later. */
const NEW_SESSION_MS = [100, 1000];

let link: Link | undefined;
let dialogs: Dialogs | undefined;
let surfaces = NOTHING_DRAWN;
const commands = new Set<string>();
/** For a companion that starts in the middle of a turn. */
const running: { turn_id?: string; prompt_id?: string; memory?: string } = {};
const unwrapped = new UnwrappedCalls();
const responses = new Responses();
/** What is added to the Agent tool's description. Thinking is bound to the tools, so a session asks for it once. */
let agentTool: { sessionId: string; addition: string } | undefined;
/** The ids under which the next turn's prompt has entered. Managed settings keep the first from us. */
let entered: { prompt_id?: string; row_id?: string } = {};
let meter: Meter | undefined;
let pauses: Pauses | undefined;
let cutter: Cutter | undefined;
let writes: Writes | undefined;
/** The effort and model of each running turn. They are asked for once: effort cannot be changed in the middle of a run. */
const choices = new Map<string, StepAnswer | undefined>();

/** `/resume` and `/branch` announce their session before `$.session.id()` gives it. */
let resuming: { from: string; to: string } | undefined;

function hostOf($: EngineInterface): Host {
  return {
    spawn: (request) => $.process.spawn(request),
    fetch: (url, init) => $.http.fetch(url, init),
    after: (ms, then) => $.clock.after(ms, then),
    deadlines: new Deadlines((ms, then) => $.clock.after(ms, then)),
    sessionId: async () => {
      const id = await $.session.id();
      if (id !== resuming?.from) resuming = undefined;
      return resuming?.to ?? id;
    },
    model: () => $.session.model(),
    root: () => $.session.root(),
    usage: (request) => (request === undefined ? $.session.usage() : $.session.usage(request)),
    version: async () => (await $.session.version()).version,
    wantsSandbox: async () =>
      ((await $.settings.read()).sandbox as { enabled?: unknown } | undefined)?.enabled === true,
    tell: (text) => $.ui.log(text),
    message: (message) => $.session.send(message),
    append: (note) => responses.outside(note.agentId, () => $.session.append(note)),
    stallTimeout: () => $.env.get("CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS"),
    command: (command) => $.command.run(command),
    submit: (prompt) => $.prompt.submit(prompt),
    stop: async (agentId) => {
      const result = await $.tool.call({ tool: "TaskStop", task_id: agentId });
      writes?.ended(agentId, true);
      return result;
    },
    abort: (turn) => $.turn.abort(turn),
    agents: () => $.agent.list(),
    startAgent: (request) => $.agent.spawn(request),
    announce: (event) => link?.tell(event),
    complete: (request) => $.model.complete(request),
    fork: (request) => $.model.fork(request),
  };
}

async function hello($: EngineInterface, interactive: boolean, successor: boolean): Promise<HostEvent> {
  const [{ version }, model, cwd, policy] = await Promise.all([
    $.session.version(),
    $.session.model(),
    $.session.root(),
    $.settings.read({ source: "policy" }).catch(() => ({})),
  ]);
  const managed = Object.keys(policy).length > 0;
  return { type: "hello", cwd, interactive, version, model, successor, managed, ...running };
}

/** Older versions lack the call. */
async function promptIdOf($: EngineInterface): Promise<string | undefined> {
  try {
    return (await $.session.info()).promptId;
  } catch {
    return undefined;
  }
}

async function settingsOf($: EngineInterface): Promise<Pick<StepRequest, "cap" | "summaries">> {
  const settings: Record<string, unknown> = await $.settings.read().catch(() => ({}));
  const cap = typeof settings.maxEffortLevel === "string" ? settings.maxEffortLevel : undefined;
  return { cap, summaries: settings.showThinkingSummaries === true };
}

/** With no answer in time, the work goes on and the rules see it later. */
async function askRules<E extends Missed>(event: E): Promise<AnswerTo<E> | undefined> {
  const answer = await link?.ask(event);
  if (answer === undefined) link?.tell({ type: "missed", event });
  return answer;
}

function isSpared(tool: string): boolean {
  const hasNoRule = surfaces.spares_calls || surfaces.spared_tools.includes(tool);
  return (
    hasNoRule && !surfaces.wants_permissions && !["Agent", "Task", "Workflow"].includes(tool) && !Dialogs.belongTo(tool)
  );
}

async function remindersOfShellEdits(
  call: { call_id: string; agent_id?: string },
  input: object,
  result: unknown,
): Promise<string[]> {
  const diff = (result as { bashEditDiff?: unknown } | undefined)?.bashEditDiff ?? null;
  const command = String((input as { command?: unknown }).command);
  return (await askRules({ type: "shell_edits", ...call, command, diff }))?.context ?? [];
}

function endUnwrappedCalls(agentId: string | undefined): void {
  for (const done of unwrapped.endAll(agentId)) {
    void writes?.end(done.call_id, {});
    link?.note(done);
  }
}

function show($: EngineInterface, next: Surfaces): void {
  if (next.status !== surfaces.status) $.ui.status(next.status ?? undefined);
  surfaces = next;
  $.ui.invalidate("ui.render");
}

async function onPush($: EngineInterface, push: Push): Promise<void> {
  pauses?.hear(push);
  if (push.type === "notice") $.ui.log(push.text);
  if (push.type === "draw") show($, push.surfaces);
  if (push.type === "remember") running.memory = push.memory;
  if (push.type !== "ready") return;
  // The companion that started it has gone.
  stopInSandbox();
  for (const { name, description, hint } of push.commands.filter((command) => !commands.has(command.name))) {
    // Another plugin may have the name. `doctor` says so, and the other commands still work.
    await $.command.register({ name, description, argumentHint: hint, immediate: true }).then(
      () => commands.add(name),
      () => undefined,
    );
  }
  await meter?.measure();
}

function onControl(key: string, value?: string): void {
  link?.tell({ type: "control", key, value });
}

/** `$.decisions.ask`, for other mods. */
async function decide(query: unknown): Promise<unknown> {
  const answer = await link?.ask({ type: "decide", query: JSON.stringify(query) });
  if (!answer?.text) throw new Error(answer?.deny ?? "the companion is not answering");
  return JSON.parse(answer.text);
}

export function register(on: On): void {
  // Claude Code 2.1.358 reserves `$.decision.ask`, and unloads a plugin that adds it.
  on("engine.create", async (_$, e, next) => {
    const built = await next(e);
    return {
      ...built,
      decisions: { ask: async (query: unknown) => decide(query) },
      modsBridge: {
        ask: async <E extends HostEvent>(event: E): Promise<AnswerTo<E> | null> => (await link?.ask(event)) ?? null,
      },
    };
  });

  on("session.start", async ($, e, next) => {
    if (link === undefined) {
      const host = hostOf($);
      meter = new Meter(host, (event) => link?.tell(event));
      link = new Link(host, {
        hello: (successor) => hello($, e.isInteractive, successor),
        onPush: (push) => onPush($, push),
        onLost: () => show($, whileAway(surfaces)),
      });
      pauses = new Pauses(host, link);
      dialogs = new Dialogs(link, host.after);
      cutter = new Cutter(host, link);
      writes = new Writes(link);
      await link.open();
      await link.ask({ type: "briefing" });
    }
    return next(e);
  });

  on("classic.SessionStart", async ($, e, next) => {
    if (["resume", "fork"].includes(e.source)) resuming = { from: await $.session.id(), to: e.session_id };
    link?.note({ type: "session_started" });
    await meter?.measure();
    return next(e);
  });

  on("session.measure", async (_$, e, next) => {
    await meter?.measure();
    return next(e);
  });

  on("prompt.submit", (_$, e, next) => {
    if (e.origin.kind === "composer" && !e.text.startsWith("/")) pauses?.expectMessage(undefined);
    const text = e.origin.kind === "task-notification" ? credited(e.text) : e.text;
    if (e.origin.kind === "task-notification") writes?.hear(text);
    link?.note({ type: "submitted", text: text.slice(0, TEXT_LIMIT), origin: e.origin.kind });
    return next(text === e.text ? e : { ...e, text });
  });

  on("session.end", ($, e, next) => {
    if (["clear", "resume"].includes(e.reason)) {
      for (const ms of NEW_SESSION_MS) $.clock.after(ms, () => void meter?.measure());
    } else {
      link?.close();
    }
    return next(e);
  });

  on("classic.UserPromptSubmit", (_$, e, next) => {
    entered.prompt_id = e.prompt_id;
    link?.note({
      type: "prompt",
      prompt_id: e.prompt_id,
      text: e.prompt.slice(0, TEXT_LIMIT),
      mode: e.permission_mode,
    });
    return next(e);
  });

  on("session.append", { door: ["prompt", "delivery", "queue", "response", "command"] }, (_$, e, next) => {
    if (e.door === "response") {
      responses.stored(e);
      return next(cutter?.withoutMatch(e) ?? e);
    }
    if (e.door === "command") {
      const text = e.message.content.map((block) => block.text ?? "").join("");
      link?.tell({ type: "command_row", text: text.slice(0, TEXT_LIMIT) });
      return next(e);
    }
    for (const block of e.message.content) writes?.hear(String(block.text ?? ""));
    if (e.door === "queue") return next(e);
    if (e.agentId === undefined && running.turn_id === undefined) entered.row_id = e.uuid;
    return next(e);
  });

  on("turn.start", async ($, e, next) => {
    // Our note on that stop is on its way. 2.1.288 would store it before a response whose request did not have it.
    if (isCredited(e.text)) responses.began(e.agentId);
    if (e.agentId === undefined) {
      const { prompt_id, row_id } = entered;
      entered = {};
      running.turn_id = e.turnId;
      void meter?.turnStarted();
      running.prompt_id = prompt_id ?? (await promptIdOf($));
      const text = e.text.slice(0, TEXT_LIMIT);
      link?.tell({ type: "turn_started", turn_id: e.turnId, text, prompt_id: running.prompt_id, row_id });
    }
    return next(e);
  });

  on("turn.step", async function* ($, e, next) {
    endUnwrappedCalls(e.agentId);
    cutter?.stepBegan(e.agentId);
    if (!choices.has(e.turnId)) {
      const step = { turn_id: e.turnId, agent_id: e.agentId, model: e.model, effort: e.effort?.toString() };
      choices.set(e.turnId, await link?.ask({ type: "step", ...step, ...(await settingsOf($)) }));
    }
    const choice = choices.get(e.turnId);
    // Claude Code announces a new reading of the quota only after the next step may have begun.
    if (surfaces.holds_steps) await meter?.measure();
    const madeUp = pauses && (yield* pauses.wait(e, choice?.model ?? e.model, next));
    if (madeUp !== undefined) return yield* madeUp;
    if (!surfaces.spares_calls) link?.note({ type: "step_begun", agent_id: e.agentId });
    const response = next({ ...e, model: choice?.model ?? e.model, ...(choice?.effort && { effort: choice.effort }) });
    const stream = cutter?.watch(e, response, surfaces) ?? response;
    let thoughts: Thought[];
    responses.began(e.agentId);
    try {
      for await (const chunk of stream) {
        if (chunk.kind === "tool") unwrapped.begun(chunk.id, e.agentId);
        yield chunk;
      }
    } finally {
      thoughts = await responses.ended(e.agentId);
    }
    const result = await stream.result;
    if (surfaces.wants_prose && (result.answer || thoughts.length > 0)) {
      await askRules({ type: "said", agent_id: e.agentId, text: result.answer, thoughts });
    }
    link?.note({ type: "step_done", agent_id: e.agentId, usage: result.usage ? usageOf(result.usage) : undefined });
    return result;
  });

  on("tool.describe", { tool: "Agent" }, async ($, e, next) => {
    const [described, sessionId] = await Promise.all([next(e), $.session.id()]);
    if (agentTool?.sessionId !== sessionId) {
      const answer = await link?.ask({ type: "describe" });
      // Another loop may have been answered meanwhile.
      if (agentTool?.sessionId !== sessionId) agentTool = { sessionId, addition: answer?.text ?? "" };
    }
    return { ...described, description: described.description + agentTool.addition };
  });

  on("tool.call", { tool: WRAPPED_TOOLS as "Bash"[] }, async ($, e, next) => {
    const { tool, tool_use_id: call_id, agentId: agent_id, ...input } = e;
    const madeUp = await cutter?.answer(agent_id, call_id);
    if (madeUp !== undefined) return madeUp;
    const answer = isSpared(tool) ? undefined : await askRules({ type: "tool_call", call_id, agent_id, tool, input });
    const kept = Object.entries(e).filter(([name]) => !answer?.without.includes(name));
    const proceed = () => next(answer?.without.length ? (Object.fromEntries(kept) as typeof e) : e);
    const panel = Dialogs.belongTo(tool) ? dialogs : undefined;
    if (!answer?.deny && !surfaces.spares_writes && Writes.mayWrite(tool)) {
      await writes?.begin({ call_id, agent_id }, tool, input, () => $.session.cwd());
    }
    const result = answer?.deny
      ? { deny: answer.deny }
      : await (panel?.during(tool, { call_id, agent_id, input }, proceed) ?? proceed()).catch(async (error) => {
          await writes?.end(call_id, { isError: true });
          throw error;
        });
    const error = result.isError ? result.text?.slice(0, 200) : undefined;
    const shell = result.result as { backgroundedByTurnAbort?: boolean; backgroundTaskId?: string } | undefined;
    const done: HostEvent = {
      type: "tool_done",
      call_id,
      agent_id,
      tool,
      read_only: !!result.isReadOnly,
      denied: !!result.deny,
      error,
      left_running: shell?.backgroundedByTurnAbort ? shell.backgroundTaskId : undefined,
    };
    // The panel must hear at once that a dialog has closed.
    if (Dialogs.belongTo(tool)) link?.tell(done);
    else link?.note(done);
    await writes?.end(call_id, result);
    if (result.deny !== undefined) return result;
    if (Writes.isShell(tool) && PUSH.test(String((input as { command?: unknown }).command))) {
      link?.tell({ type: "pushed", cwd: await $.session.cwd() });
    }
    const mayBreakRule = surfaces.wants_shell_edits && Writes.isShell(tool) && !result.isReadOnly;
    const reminders = mayBreakRule ? await remindersOfShellEdits({ call_id, agent_id }, input, result.result) : [];
    const context = [...(answer?.context ?? []), ...reminders];
    return context.length === 0 ? result : { ...result, context: [...(result.context ?? []), ...context] };
  });

  // Like `tool.call`, these would keep any tool that they match from moving to the background. 2.1.288 ignores the
  // list in that, but nothing else tells the time at a permission prompt, in which the person's edits are their own.
  on("classic.PostToolUse", { tool_name: WRAPPED_TOOLS }, (_$, e, next) => {
    writes?.timed(e.tool_use_id, e.duration_ms);
    return next(e);
  });

  on("classic.PostToolUseFailure", { tool_name: WRAPPED_TOOLS }, (_$, e, next) => {
    writes?.timed(e.tool_use_id, e.duration_ms);
    return next(e);
  });

  on("classic.PermissionRequest", async (_$, e, next) => {
    // A question asks for more than a yes, and is put to the panel in `tool.call`.
    if (!surfaces.wants_permissions || e.tool_name === "AskUserQuestion") return next(e);
    const others = await next(e);
    if (others.decision !== undefined) return others;
    const answer = await dialogs?.permission({
      type: "permission",
      agent_id: e.agent_id,
      tool: e.tool_name,
      input: e.tool_input,
    });
    if (answer?.deny) return { decision: { behavior: "deny", message: answer.deny } };
    if (answer?.allow !== true) return others;
    // For a plan, Claude Code ignores an approval that does not hand the input back.
    const plan = e.tool_name === "ExitPlanMode" && { updatedInput: e.tool_input as Record<string, unknown> };
    const change = answer.mode && { type: "setMode" as const, mode: answer.mode, destination: "session" as const };
    return { decision: { behavior: "allow", ...plan, ...(change && { updatedPermissions: [change] }) } };
  });

  on("session.compact", async ($, e, next) => {
    if (e.agentId !== undefined || e.trigger === "precompute") return next(e);
    const automatic = e.trigger === "auto";
    const instructions = e.instructions ?? "";
    const answer = await link?.ask({ type: "compact", automatic, instructions, messages: e.messages.map(outline) });
    if (answer === undefined) $.ui.log("the companion is not answering, so this is Claude Code's own compaction");
    return (answer && apply(answer, e.messages)) ?? next(e);
  });

  on("tool.check", async ($, e, next) => {
    const verdict = await next(e);
    const { tool, input, tool_use_id: call_id } = e;
    if (call_id !== undefined && !WRAPPED_TOOLS.includes(tool) && !unwrapped.wasChecked(call_id)) {
      const agent_id = e.agentId ?? unwrapped.agentOf(call_id);
      const answer = isSpared(tool) ? undefined : await askRules({ type: "tool_call", call_id, agent_id, tool, input });
      const denied = !!answer?.deny || verdict.decision === "deny";
      unwrapped.checked({ type: "tool_done", call_id, agent_id, tool, read_only: !!e.isReadOnly, denied });
      if (answer?.deny) return { decision: "deny", reason: answer.deny };
      if (!denied && !e.isReadOnly && !surfaces.spares_writes && Writes.mayWrite(tool)) {
        await writes?.begin({ call_id, agent_id }, tool, {}, () => $.session.cwd());
      }
      if (!denied && tool === "TaskStop") writes?.ended(String((input as { task_id?: unknown }).task_id), true);
      for (const text of answer?.context ?? []) {
        // Not awaited: the response may stream for longer than a hook may take.
        void run(hostOf($), null, { op: "note", agent_id: agent_id ?? null, text }, () => undefined);
      }
    }
    if (call_id !== undefined) await writes?.checked(call_id, verdict.decision === "ask");
    // A rule that says to ask is the person's own, and stands.
    if (tool !== "Read" || verdict.decision !== "ask" || verdict.rule !== undefined) return verdict;
    const path = String((e.input as { file_path?: unknown }).file_path);
    return (await link?.ask({ type: "read_check", path }))?.allow ? { decision: "allow" } : verdict;
  });

  on("turn.complete", async (_$, e, next) => {
    choices.delete(e.turnId);
    await responses.ended(e.agentId);
    cutter?.turnEnded(e.agentId, e.reason);
    endUnwrappedCalls(e.agentId);
    if (e.turnId === running.turn_id) {
      running.turn_id = undefined;
      entered = {};
    }
    // Awaited, because under `-p` the process ends straight after.
    if (e.agentId === undefined) await link?.handOverMissed();
    await link?.ask({
      type: "turn_ended",
      turn_id: e.turnId,
      agent_id: e.agentId,
      reason: e.reason,
      answer: e.answer.slice(-TEXT_LIMIT),
      duration_ms: e.durationMs,
    });
    return next(e);
  });

  on("agent.spawn", async (_$, e, next) => {
    const { model, deny } = (await link?.ask({ type: "spawning", call_id: e.tool_use_id, fork: e.fork })) ?? {};
    if (deny) return { deny };
    let outcome: HostEvent = { type: "agent_not_started", call_id: e.tool_use_id };
    try {
      const started = await next(model ? { ...e, model } : e);
      if (started.agentId !== undefined) {
        outcome = {
          type: "agent_started",
          agent_id: started.agentId,
          call_id: e.tool_use_id,
          description: e.description,
          agent_type: e.subagentType,
          model: started.model,
        };
      }
      return started;
    } finally {
      link?.tell(outcome);
    }
  });

  on("command.run", async ($, e, next) => {
    if (!commands.has(e.command)) {
      // It may change the folder, the session, the model or where the context is compacted.
      const result = await next(e);
      meter?.forgetCompactionPoint();
      await meter?.measure();
      return result;
    }
    const answer = await link?.ask({ type: "command", name: e.command, args: e.args });
    if (answer === undefined) return { text: "The companion is not answering. Try `claude-mods-tui doctor`." };
    if (answer.open_pane) await $.ui.open({ id: PANE, title: "Subagents", focus: true, closeOnEscape: true });
    return answer.text === null ? {} : { text: answer.text, isTextDisplayOnly: true };
  });

  on("ui.render", { component: "AbovePrompt", surface: "terminal" }, async ($, e, next) => {
    const others = await next(e);
    if (e.props.hasSurvey || surfaces.band.length === 0) return others;
    const kit = $.ui.resolve(e);
    return kit.Box({ flexDirection: "column", children: [others, draw(kit, surfaces.band, onControl)] });
  });

  on("ui.render", { component: "Pane", surface: "terminal" }, ($, e, next) =>
    e.requestId === PANE ? draw($.ui.resolve(e), surfaces.pane, onControl) : next(e),
  );
}
