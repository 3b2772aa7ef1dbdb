// The calls into Claude Code that the rest of the bridge needs, and the ones that the companion may ask for.

import type { CoreEngineInterface as Engine, ModelCompleteRequest, ModelForkResult, ModelUsage } from "claude-code";
import { type Deadlines, TIMED_OUT } from "./deadlines.ts";
import type { CallResult, HostCall, HostEvent, Usage } from "./protocol.ts";
import { findSandbox, runInSandbox, stopInSandbox } from "./sandbox.ts";
import { stopForPerson } from "./stops.ts";

/** Closures over `$`, which on older versions cannot itself cross an import. */
export type Host = {
  spawn: Engine["process"]["spawn"];
  fetch: Engine["http"]["fetch"];
  after: Engine["clock"]["after"];
  deadlines: Deadlines;
  sessionId: Engine["session"]["id"];
  model: Engine["session"]["model"];
  root: Engine["session"]["root"];
  usage: Engine["session"]["usage"];
  version: () => Promise<string>;
  wantsSandbox: () => Promise<boolean>;
  tell: (text: string) => void;
  message: Engine["session"]["send"];
  append: Engine["session"]["append"];
  /** In milliseconds, where the person has set one. */
  stallTimeout: () => Promise<string | undefined>;
  command: Engine["command"]["run"];
  submit: Engine["prompt"]["submit"];
  stop: (agentId: string) => Promise<{ deny?: string; isError?: true; text?: string }>;
  abort: Engine["turn"]["abort"];
  agents: Engine["agent"]["list"];
  startAgent: Engine["agent"]["spawn"];
  announce: (event: HostEvent) => void;
  complete: (request: ModelCompleteRequest) => Promise<ModelForkResult>;
  fork: Engine["model"]["fork"];
};

/** How long a prompt may take to enter before it is reported as queued. */
const QUEUED_AFTER_MS = 150;
const OK: CallResult = { type: "ok" };

export function causeOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function failedIf(cause: string | undefined): CallResult {
  return cause === undefined ? OK : { type: "failed", cause };
}

export function usageOf(usage: ModelUsage): Usage {
  return {
    input: usage.input_tokens,
    output: usage.output_tokens,
    cache_write: usage.cache_creation_input_tokens ?? 0,
    cache_read: usage.cache_read_input_tokens ?? 0,
  };
}

function textOf(result: ModelForkResult): CallResult {
  if (result.isAnswered)
    return { type: "text", text: result.text, usage: usageOf(result.usage), model: result.model ?? null };
  const cause = `the model gave no answer: ${result.reason}${"status" in result ? ` ${result.status}` : ""}`;
  return { type: "failed", cause, ...("usage" in result && { usage: usageOf(result.usage) }) };
}

/** Our own `agent.spawn` hook does not hear of this agent, so it is announced from here. */
async function startAgent(host: Host, call: Extract<HostCall, { op: "start_agent" }>): Promise<CallResult> {
  const { call_id, prompt, description, agent_type, model } = call;
  const started = await host.startAgent({ prompt, description, subagentType: agent_type, ...(model && { model }) });
  if (started.agentId === undefined) return failedIf(started.deny ?? "Claude Code started no agent");
  const agent_id = started.agentId;
  host.announce({ type: "agent_started", agent_id, call_id, description, agent_type, model: started.model });
  return { type: "agents", agents: [{ id: agent_id, description, status: "running" }] };
}

async function perform(host: Host, call: HostCall): Promise<CallResult> {
  switch (call.op) {
    case "message":
      return failedIf((await host.message({ to: { agentId: call.agent_id }, text: call.text })).reason);
    case "submit":
      return failedIf((await host.submit({ text: call.text, asUser: true, ...(call.now && { wait: false }) })).drop);
    case "start_agent":
      return startAgent(host, call);
    case "stop_agent": {
      const result = await stopForPerson(call.agent_id, host.stop);
      return failedIf(result.isError ? (result.text ?? "it could not be stopped") : result.deny);
    }
    case "abort":
      await host.abort({ turnId: call.turn_id });
      return OK;
    case "note": {
      const message = { type: "user" as const, content: [{ type: "text", text: call.text }] };
      await host.append({ message, ...(call.agent_id !== null && { agentId: call.agent_id }) });
      return OK;
    }
    case "command":
      await host.command({ command: call.name, args: call.args });
      return OK;
    case "find_sandbox":
      return findSandbox(host);
    case "run_in_sandbox":
      return runInSandbox(host, call.argv, call.cwd);
    case "stop_in_sandbox":
      stopInSandbox();
      return OK;
    case "list_agents":
      return { type: "agents", agents: await host.agents() };
    case "complete": {
      const { model, prompt, effort, system, max_tokens: maxTokens, within_ms: timeoutMs } = call;
      const named = { ...(effort !== null && { effort }), ...(system !== null && { system }) };
      return textOf(await host.complete({ model, prompt, maxTokens, timeoutMs, ...named }));
    }
    case "fork":
      return textOf(await host.fork({ prompt: call.prompt, ...(call.effort !== null && { effort: call.effort }) }));
    default:
      return failedIf("the bridge is older than the binary; restart Claude Code");
  }
}

const resultsByKey = new Map<string, Promise<CallResult>>();

/** Runs a call, once for each key, and reports its result. A prompt that has to wait is first reported as queued. */
export async function run(
  host: Host,
  key: string | null,
  call: HostCall,
  report: (result: CallResult) => void,
): Promise<void> {
  const earlier = key === null ? undefined : resultsByKey.get(key);
  const result = earlier ?? perform(host, call).catch((error: unknown) => failedIf(causeOf(error)));
  if (key !== null) resultsByKey.set(key, result);
  if (call.op === "submit" && (await host.deadlines.within(QUEUED_AFTER_MS, result)) === TIMED_OUT)
    report({ type: "queued" });
  report(await result);
}
