// Keeps track of the tool calls that the bridge does not wrap.
//
// Claude Code cannot move a call to the background while a `tool.call` hook may wrap it. So the bridge wraps only the
// tools in its list, and meets all others, such as web and MCP tools, in `tool.check`. That event names no agent on
// older versions, and does not say when the call ends.

import type { HostEvent } from "./protocol.ts";

type ToolDone = Extract<HostEvent, { type: "tool_done" }>;
type Call = { agentId: string | undefined; done: ToolDone | undefined };

export class UnwrappedCalls {
  private readonly calls = new Map<string, Call>();

  /** The model has begun to write this call. */
  begun(callId: string, agentId: string | undefined): void {
    this.calls.set(callId, { agentId, done: undefined });
  }

  agentOf(callId: string): string | undefined {
    return this.calls.get(callId)?.agentId;
  }

  wasChecked(callId: string): boolean {
    return this.calls.get(callId)?.done !== undefined;
  }

  checked(done: ToolDone): void {
    this.calls.set(done.call_id, { agentId: done.agent_id, done });
  }

  /** A loop that takes its next step, or ends, has no call running. */
  endAll(agentId: string | undefined): ToolDone[] {
    const ended: ToolDone[] = [];
    for (const [callId, call] of this.calls) {
      if (call.agentId !== agentId) continue;
      this.calls.delete(callId);
      if (call.done !== undefined) ended.push(call.done);
    }
    return ended;
  }
}
