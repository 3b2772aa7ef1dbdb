// Serves the eval tool. It is a plugin of its own because `tool.run` and `agent.report` would fail the main bridge on
// older versions, and so that a cell's tool calls pass through that bridge's rules like anyone else's.
//
// `tool.run` comes after the permission check, and `$.agent.call` has one of its own. `tool.call` would have neither.

import type { EngineInterface, On } from "claude-code";
import type { AnswerTo, CallResult, CellAnswer, CellCall, CellRequest, HostEvent } from "./protocol.ts";

declare module "claude-code" {
  interface EngineInterface {
    modsBridge: { ask: <E extends HostEvent>(event: E) => Promise<AnswerTo<E> | null> };
  }
}

const TOOL = "mcp__mods-tui-eval__eval";
const DOWN = "The eval kernel is not answering, and its variables are lost. Try the cell again.";
const SCHEMA = {
  type: "object",
  required: ["code"],
  properties: {
    code: { type: "string", description: "TypeScript or JavaScript" },
    title: { type: "string", description: "A few words for the user" },
    reset: { type: "boolean", description: "Start from an empty scope" },
  },
};

/** The agents that cells started, and who waits for each one's report. */
const reports = new Map<string, (result: CallResult) => void>();

async function perform($: EngineInterface, call: CellCall, agentId: string | undefined): Promise<CallResult> {
  const input = call.input as Record<string, unknown>;
  const outcome = await $.agent.call({ tool: call.tool, input, ...(agentId !== undefined && { agentId }) });
  if (outcome.deny !== undefined || outcome.isError)
    return { type: "failed", cause: outcome.deny ?? outcome.text ?? "it failed" };
  const launched = Object(outcome.result) as { status?: string; agentId?: string };
  if (call.tool === "Agent" && launched.status === "async_launched") {
    return new Promise((resolve) => reports.set(launched.agentId ?? "", resolve));
  }
  return { type: "output", text: outcome.text ?? JSON.stringify(outcome.result), notes: [...(outcome.context ?? [])] };
}

/** Follows a cell to its end, making the calls that it asks for as they come. */
async function follow($: EngineInterface, cell: CellRequest, agentId?: string): Promise<CellAnswer | null> {
  let answer = await $.modsBridge.ask({ type: "cell", ...cell });
  while (answer !== null && answer.text === null && answer.deny === null) {
    for (const call of answer.calls) {
      void perform($, call, agentId)
        .catch((error: unknown): CallResult => ({ type: "failed", cause: String(error) }))
        .then((result) => $.modsBridge.ask({ type: "done", ticket: call.ticket, result }));
    }
    answer = await $.modsBridge.ask({ type: "cell_poll", id: cell.id });
  }
  return answer;
}

export function register(on: On): void {
  on("session.start", async ($, e, next) => {
    const started = await next(e);
    const description = (await $.modsBridge.ask({ type: "eval_offer" }))?.text;
    if (description) {
      await $.tool.register({ name: "eval", description, inputSchema: SCHEMA, isDeferred: false, runsCode: true });
    }
    await $.command.register({
      name: "eval",
      description: "Run code in the eval kernel",
      argumentHint: "<code> | vars | reset",
    });
    return started;
  });

  on("tool.run", { tool: TOOL }, async ($, e, next) => {
    const { code, title, reset } = e as { code?: string; title?: string; reset?: boolean };
    const id = e.tool_use_id;
    next.signal.addEventListener("abort", () => void $.modsBridge.ask({ type: "cell_aborted", id }));
    const answer = await follow($, { id, code: code ?? "", title, reset: reset === true, typed: false }, e.agentId);
    return answer?.text == null ? { deny: answer?.deny ?? DOWN } : { result: answer.text, context: answer.context };
  });

  on("command.run", { command: "eval" }, async ($, e, next) => {
    // A typed command needs no permission, so only the person may give it.
    if (!["composer", "sdk"].includes(e.origin.kind)) return { text: "/eval runs only when you type it." };
    const id = `typed-${Date.now()}`;
    next.signal.addEventListener("abort", () => void $.modsBridge.ask({ type: "cell_aborted", id }));
    const answer = await follow($, { id, code: e.args, reset: false, typed: true });
    return { text: answer?.text ?? answer?.deny ?? DOWN };
  });

  on("agent.report", (_$, e, next) => {
    const resolve = reports.get(e.agentId);
    if (resolve === undefined) return next(e);
    reports.delete(e.agentId);
    resolve(
      e.status === "completed"
        ? { type: "output", text: e.text, notes: [] }
        : { type: "failed", cause: `the agent ${e.status}: ${e.text}` },
    );
    return { consumed: "an eval cell started it" };
  });
}
