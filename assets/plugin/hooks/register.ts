// The bridge: forwards Claude Code's events to the companion and applies its answers. It decides nothing.
//
// It hooks only events that 2.1.288 has, because hooking one that a version lacks fails the whole module.

import type { EngineInterface, On } from "claude-code";
import { draw } from "./draw.ts";
import { gaugesOf, type Host } from "./host.ts";
import { Link } from "./link.ts";
import type { HostEvent, Push, Surfaces } from "./protocol.ts";

const PANE = "hub";
/** Enough of a prompt or an answer for every mod, and far below the limit of one request. */
const TEXT_LIMIT = 16_000;
const NOTHING_DRAWN: Surfaces = { pane: [] };

let link: Link | undefined;
let surfaces = NOTHING_DRAWN;
const commands = new Set<string>();
/** For a companion that starts in the middle of a turn. */
const running: { turn_id?: string; prompt_id?: string } = {};

function hostOf($: EngineInterface): Host {
  return {
    spawn: (request) => $.process.spawn(request),
    fetch: (url, init) => $.http.fetch(url, init),
    after: (ms, then) => $.clock.after(ms, then),
    sessionId: () => $.session.id(),
    tell: (text) => $.ui.log(text),
    message: (message) => $.session.send(message),
    submit: (prompt) => $.prompt.submit(prompt),
    stop: (agentId) => $.tool.call({ tool: "TaskStop", task_id: agentId }),
    abort: (turn) => $.turn.abort(turn),
    agents: () => $.agent.list(),
  };
}

async function measure($: EngineInterface): Promise<void> {
  link?.tell({ type: "measured", model: await $.session.model(), gauges: gaugesOf(await $.session.usage()) });
}

function show($: EngineInterface, next: Surfaces): void {
  surfaces = next;
  $.ui.invalidate("ui.render");
}

async function onPush($: EngineInterface, push: Push): Promise<void> {
  if (push.type === "notice") $.ui.log(push.text);
  if (push.type === "draw") show($, push.surfaces);
  if (push.type !== "ready") return;
  for (const { name, description, hint } of push.commands.filter((command) => !commands.has(command.name))) {
    // Another plugin may have the name. `doctor` says so, and the other commands still work.
    await $.command.register({ name, description, argumentHint: hint, immediate: true }).then(
      () => commands.add(name),
      () => undefined,
    );
  }
  await measure($);
}

function onControl(key: string, value?: string): void {
  link?.tell({ type: "control", key, value });
}

export function register(on: On): void {
  on("session.start", async ($, e, next) => {
    const hello = async (): Promise<HostEvent> => {
      const [{ version }, model] = await Promise.all([$.session.version(), $.session.model()]);
      return { type: "hello", cwd: e.cwd, interactive: e.isInteractive, version, model, ...running };
    };
    if (link === undefined) {
      link = new Link(hostOf($), { hello, onPush: (push) => onPush($, push), onLost: () => show($, NOTHING_DRAWN) });
      await link.open();
    }
    return next(e);
  });

  on("classic.SessionStart", async ($, e, next) => {
    link?.note({ type: "session_started" });
    await measure($);
    return next(e);
  });

  on("session.measure", async ($, e, next) => {
    await measure($);
    return next(e);
  });

  on("prompt.submit", (_$, e, next) => {
    link?.note({ type: "submitted", text: e.text.slice(0, TEXT_LIMIT), origin: e.origin.kind });
    return next(e);
  });

  on("classic.UserPromptSubmit", (_$, e, next) => {
    running.prompt_id = e.prompt_id;
    link?.note({ type: "prompt", prompt_id: e.prompt_id });
    return next(e);
  });

  on("turn.start", (_$, e, next) => {
    if (e.agentId === undefined) {
      running.turn_id = e.turnId;
      link?.tell({ type: "turn_started", turn_id: e.turnId, text: e.text.slice(0, TEXT_LIMIT) });
    }
    return next(e);
  });

  on("turn.complete", async (_$, e, next) => {
    if (e.turnId === running.turn_id) running.turn_id = undefined;
    // Awaited, because under `-p` the process ends straight after.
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
    const started = await next(e);
    if (started.agentId !== undefined) {
      link?.tell({
        type: "agent_started",
        agent_id: started.agentId,
        description: e.description,
        agent_type: e.subagentType,
        model: started.model,
      });
    }
    return started;
  });

  on("command.run", async ($, e, next) => {
    if (!commands.has(e.command)) return next(e);
    const answer = await link?.ask({ type: "command", name: e.command, args: e.args });
    if (answer === undefined) return { text: "The companion is not answering. Try `claude-mods-tui doctor`." };
    if (answer.open_pane) await $.ui.open({ id: PANE, title: "Subagents", focus: true, closeOnEscape: true });
    return answer.text === null ? {} : { text: answer.text, isTextDisplayOnly: true };
  });

  on("ui.render", { component: "Pane", surface: "terminal" }, ($, e, next) =>
    e.requestId === PANE ? draw($.ui.resolve(e), surfaces.pane, onControl) : next(e),
  );
}
