// Keeps a step waiting before its request, for as long as the companion says: a pause, or a spending limit.

import type { NextBudget, TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { TIMED_OUT } from "./deadlines.ts";
import type { Host } from "./host.ts";
import type { Link } from "./link.ts";
import type { ClearanceAnswer, Push } from "./protocol.ts";

/** How long a step waits for a companion to come back. It counts against the ten seconds that a hook has of its own. */
const PATIENCE_MS = 7000;
/** With less of its own time left, the hook hands the wait on to a new step. Else it would be skipped, and the step go. */
const RESERVE_MS = 1500;
/** Claude Code kills an agent that streams nothing for ten minutes, so one that waits streams an empty thought. */
const SIGN_OF_LIFE: TurnStepChunk = { kind: "thinking", index: 0, text: "" };
const SIGN_EVERY_MS = 30_000;
const RETRY_MS = 100;
const MAIN = "main";
const GONE = "the companion has not come back, so pauses and limits do not hold, and the work goes on.";
/** No tool has this name, so its call does nothing and needs no permission. */
const NO_TOOL = "Paused";
const GOING_ON = "I was paused here. The next call only marks the pause, and will fail.";

/** A step's response, made here and with no request. */
type MadeUp = AsyncGenerator<TurnStepChunk, TurnStepResult>;

/** What a hook's `next` says of the hook. */
type Hook = { signal: AbortSignal; budget: NextBudget };

export class Pauses {
  private readonly host: Host;
  private readonly link: Link;
  /** It stays as it is while the companion is away, so that a restart lets no step through. */
  private mustAsk = false;
  /** When the companion was first missed, unless it has answered since. */
  private missedSince: number | undefined;
  /** The loops for which a message has come since their step began. */
  private readonly messaged = new Set<string>();

  constructor(host: Host, link: Link) {
    this.host = host;
    this.link = link;
  }

  hear(push: Push): void {
    if (push.type === "draw") this.mustAsk = push.surfaces.holds_steps ?? this.mustAsk;
    if (push.type !== "call") return;
    if (push.call.op === "message" || push.call.op === "note") this.expectMessage(push.call.agent_id ?? undefined);
    if (push.call.op === "submit" && push.call.now) this.expectMessage(undefined);
  }

  expectMessage(agentId: string | undefined): void {
    this.messaged.add(agentId ?? MAIN);
  }

  /** Ends when the step may send its request, or else with the response that takes the request's place. */
  async *wait(step: TurnStepInput, model: string, hook: Hook): AsyncGenerator<TurnStepChunk, MadeUp | undefined> {
    const loop = step.agentId ?? MAIN;
    this.messaged.delete(loop);
    if (!this.mustAsk) return undefined;
    // A wait that was ended by Esc may have left a time from long ago.
    if (step.index === 0) this.missedSince = undefined;
    const clearance = unlessAborted(this.clearance(step, model, hook), hook.signal);
    const answer = step.agentId === undefined ? await clearance : yield* this.showingLife(clearance);
    if (hook.signal.aborted) return nothing(step);
    if (answer?.stop) return lastWords(step, answer.stop);
    return this.messaged.delete(loop) || answer?.ask_again ? extraStep(step) : undefined;
  }

  private async *showingLife<T>(work: Promise<T>): AsyncGenerator<TurnStepChunk, T> {
    const every = Math.min(Number(await this.host.stallTimeout()) / 4 || Infinity, SIGN_EVERY_MS);
    for (;;) {
      const outcome = await this.host.deadlines.within(every, work);
      if (outcome !== TIMED_OUT) return outcome;
      yield SIGN_OF_LIFE;
    }
  }

  /** An answer that still says `ask_again` means that this hook can wait no longer. */
  private async clearance(step: TurnStepInput, model: string, hook: Hook): Promise<ClearanceAnswer | undefined> {
    while (this.mustAsk && !hook.signal.aborted) {
      if (hook.budget.remainingMs < RESERVE_MS) return { ask_again: true, stop: null };
      const answer = await this.link.ask({ type: "clearance", agent_id: step.agentId, model });
      if (answer !== undefined) {
        this.missedSince = undefined;
        if (answer.ask_again) continue;
        return answer;
      }
      this.missedSince ??= performance.now();
      if (performance.now() - this.missedSince > PATIENCE_MS) this.giveUp();
      else await new Promise<void>((resolve) => this.host.after(RETRY_MS, resolve));
    }
    return undefined;
  }

  private giveUp(): void {
    if (this.mustAsk) this.host.tell(GONE);
    this.mustAsk = false;
    this.missedSince = undefined;
  }
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => resolve(undefined), { once: true });
    work.then(resolve, reject);
  });
}

function resultOf({ turnId, index }: TurnStepInput): TurnStepResult {
  return { turnId, index, answer: "", toolUses: [], stopReason: null, usage: null };
}

async function* nothing(step: TurnStepInput): MadeUp {
  yield* [];
  return resultOf(step);
}

async function* lastWords(step: TurnStepInput, text: string): MadeUp {
  yield { kind: "text", index: 0, text };
  return { ...resultOf(step), answer: text, stopReason: "end_turn" };
}

/**
 * Claude Code fixes a request's messages before the hook runs, and takes new ones only after a tool's result. A call
 * that does nothing makes it take them, so that they are in the first request that is sent.
 */
async function* extraStep(step: TurnStepInput): MadeUp {
  const id = `toolu_paused_${Date.now().toString(36)}${step.index}${Math.random().toString(36).slice(2, 8)}`;
  yield { kind: "text", index: 0, text: GOING_ON };
  yield { kind: "tool", index: 1, id, name: NO_TOOL };
  yield { kind: "input", index: 1, json: "{}" };
  yield { kind: "stop", stopReason: "tool_use", usage: null };
  return { ...resultOf(step), answer: GOING_ON, toolUses: [{ name: NO_TOOL, input: {} }], stopReason: "tool_use" };
}
