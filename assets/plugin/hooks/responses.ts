// Knows which loops are streaming a response, keeps the thinking that each has stored, and makes notes wait for the end.
//
// On 2.1.288 a note that is appended while a response streams is stored inside it, and splits it in every later request.

import type { SessionAppendInput } from "claude-code";
import type { Thought } from "./protocol.ts";

type Streaming = { thoughts: Thought[]; waiting: (() => Promise<void>)[] };

export class Responses {
  /** By agent. */
  private readonly streaming = new Map<string | undefined, Streaming>();

  began(agentId: string | undefined): void {
    if (!this.streaming.has(agentId)) this.streaming.set(agentId, { thoughts: [], waiting: [] });
  }

  /** Only a stored row has the signature, which tells a progress update from reasoning. */
  stored(row: SessionAppendInput): void {
    for (const { type, thinking, signature } of row.message.content) {
      if (type !== "thinking" || !thinking) continue;
      this.streaming.get(row.agentId)?.thoughts.push({ text: String(thinking), signature: String(signature) });
    }
  }

  /** Does `work` at once, or when this loop's response has ended. */
  outside<T>(agentId: string | undefined, work: () => Promise<T>): Promise<T> {
    const response = this.streaming.get(agentId);
    if (response === undefined) return work();
    return new Promise((resolve, reject) => response.waiting.push(() => work().then(resolve, reject)));
  }

  /** Gives the response's thinking, once all that waited is done. */
  async ended(agentId: string | undefined): Promise<Thought[]> {
    const response = this.streaming.get(agentId);
    this.streaming.delete(agentId);
    for (const work of response?.waiting ?? []) await work();
    return response?.thoughts ?? [];
  }
}
