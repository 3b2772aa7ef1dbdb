// Makes a turn go on after its response was cut.
//
// Claude Code asks the model again only after a tool call, so the response ends with a made-up Read of the rule's file,
// which is answered here. The rule itself goes as a note, which also reaches an agent that has no Read. Neither needs a
// `classic.*` hook, which managed settings skip.

import type { TurnStepChunk as Chunk, SessionAppendInput, TurnStepInput, TurnStepResult } from "claude-code";
import type { Host } from "./host.ts";
import type { Link } from "./link.ts";
import type { Surfaces } from "./protocol.ts";
import { type Cut, type Matcher, Tail } from "./stream.ts";

/** `src/session/claude/events.rs` knows the made-up call by this. */
const CALL_PREFIX = "toolu_rulecut_";
const STAND_IN = "The model did not ask for this file. A project rule cut the response, and its text follows.";

type Response = AsyncIterable<Chunk> & { result: Promise<TurnStepResult> };
/** A cut whose loop has not taken its next step yet. */
type Pending = Cut & { callId: string; isTold: boolean; noting?: Promise<void> };

export class Cutter {
  private readonly host: Host;
  private readonly link: Link;
  /** By agent. */
  private readonly pending = new Map<string | undefined, Pending>();
  private count = 0;

  constructor(host: Host, link: Link) {
    this.host = host;
    this.link = link;
  }

  stepBegan(agentId: string | undefined): void {
    if (this.pending.get(agentId)?.isTold === false) this.fail(agentId, "the rule's text was refused");
    this.pending.delete(agentId);
  }

  /** The response itself, unless some rule can cut it. */
  watch(step: TurnStepInput, response: Response, wants: Surfaces): Response {
    const agent_id = step.agentId;

    if (!wants.cuts_prose && !wants.cuts_calls) return response;
    const ask: Matcher["ask"] = (piece) => this.link.ask({ type: "stream", agent_id, ...piece });
    const tail = new Tail(response[Symbol.asyncIterator](), { ask, deadlines: this.host.deadlines, wants });
    const goOn = (cut: Cut) => this.goOn(step, cut);
    let result: TurnStepResult | undefined;
    return {
      async *[Symbol.asyncIterator]() {
        const cut = yield* tail.chunks();
        if (cut !== undefined) result = yield* goOn(cut);
      },
      get result() {
        return result === undefined ? response.result : Promise.resolve(result);
      },
    };
  }

  private async *goOn(step: TurnStepInput, cut: Cut): AsyncGenerator<Chunk, TurnStepResult> {
    const { agentId, turnId } = step;
    const callId = `${CALL_PREFIX}${Date.now().toString(36)}_${++this.count}`;
    this.link.tell({ type: "stream_cut", agent_id: agentId, call_id: callId });
    const pending: Pending = { ...cut, callId, isTold: false };
    this.pending.set(agentId, pending);
    pending.noting = this.leaveNote(agentId, pending);

    const call = { name: "Read", input: { file_path: cut.file } };
    yield { kind: "tool", index: cut.nextIndex, id: callId, name: call.name };
    yield { kind: "input", index: cut.nextIndex, json: JSON.stringify(call.input) };
    yield { kind: "stop", stopReason: "tool_use", usage: cut.usage };
    const answer = cut.shown.slice(0, cut.soundLength);
    return { turnId, index: step.index, answer, toolUses: [call], stopReason: "tool_use", usage: cut.usage };
  }

  /** The note is appended only once the response has ended, so nothing in the response may wait for it. */
  private async leaveNote(agentId: string | undefined, cut: Pending): Promise<void> {
    const message = { type: "user" as const, content: [{ type: "text", text: cut.note }] };
    const noted = await this.host.append({ message, ...(agentId !== undefined && { agentId }) }).catch(() => undefined);
    cut.isTold = noted !== undefined && noted.deny === undefined;
  }

  /** The start of a slow match has been shown. It is taken off the row, so that it is not stored or sent again. */
  withoutMatch(row: SessionAppendInput): SessionAppendInput {
    const cut = this.pending.get(row.agentId);
    if (cut === undefined || cut.shown === "") return row;
    const sound = cut.shown.slice(0, cut.soundLength);
    // The API refuses a text that is blank.
    const text = sound.trim() === "" ? "…" : sound;
    const content = row.message.content.map((block) => (block.text === cut.shown ? { ...block, text } : block));
    return { ...row, message: { ...row.message, content } };
  }

  /** The outcome of the made-up call. Nothing for any other. */
  async answer(agentId: string | undefined, callId: string) {
    const cut = this.pending.get(agentId);
    if (cut?.callId !== callId) return undefined;
    await cut.noting;
    const context = cut.isTold ? [] : [cut.note];
    cut.isTold = true;
    const file = { filePath: cut.file, content: STAND_IN, numLines: 1, startLine: 1, totalLines: 1 };
    return { result: { type: "text", file }, context };
  }

  turnEnded(agentId: string | undefined, reason: string): void {
    if (this.pending.delete(agentId) && reason === "answer") this.fail(agentId, "the turn did not go on");
  }

  private fail(agent_id: string | undefined, cause: string): void {
    this.link.tell({ type: "cut_failed", agent_id, cause });
  }
}
