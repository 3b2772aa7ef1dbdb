// Holds back the tail of a response while the companion matches it, and stops reading where the companion says.
//
// Chunks leave in the order in which they came. Without an answer, all that was held leaves and the rest passes.
//
// The service refuses a part of a run of adjacent thinking blocks, and Claude Code stores each block as it ends. So the
// end of a thinking block waits, with all behind it, until the run is over. A cut in the run then drops it whole.

import type { TurnStepChunk as Chunk, TurnUsage } from "claude-code";
import { type Deadlines, TIMED_OUT } from "./deadlines.ts";
import type { StreamAnswer, StreamRequest, Surfaces } from "./protocol.ts";

/** Text waits this long for the rest of a match. With the timer's own delay it stays below 100 ms. */
export const HOLD_MS = 60;
/** Chunks that come faster than this share a request. */
const ASK_EVERY_MS = 10;
/** A call that is short, or has arrived already, costs nothing more. It is refused whole, which the model can see. */
export const LONG_CALL = { length: 500, ms: 250 };

/** Engine chunks are opaque. This many in a row open a response or close a text or a call, and end no thinking. */
const PLAIN_ENGINE_CHUNKS = 2;

export type Matcher = {
  ask: (piece: Omit<StreamRequest, "agent_id">) => Promise<StreamAnswer | undefined>;
  deadlines: Deadlines;
  wants: Pick<Surfaces, "cuts_prose" | "cuts_calls">;
};

export type Cut = Extract<StreamAnswer, { type: "cut" }> & {
  /** The text that has left of the block that was cut, and how much of it lies before the match. */
  shown: string;
  soundLength: number;
  nextIndex: number;
  /** Known only if the response had ended. */
  usage: TurnUsage | null;
};

/** A text, a thought or a call's arguments. Lengths are in UTF-16 units. */
class Block {
  unsent = "";
  sent = 0;
  /** No match has been found that begins before this. */
  cleared = 0;
  shown = "";
  askAt: number | undefined;
  /** It began behind the end of another thinking block. */
  isBehindBarrier = false;

  readonly index: number;
  readonly source: string;
  readonly isCall: boolean;
  isWatched: boolean;

  constructor(index: number, source: string, isCall: boolean, isWatched: boolean) {
    this.index = index;
    this.source = source;
    this.isCall = isCall;
    this.isWatched = isWatched;
  }

  /** Half of a surrogate pair waits for its other half. */
  get sendable(): number {
    return this.unsent.length - Number(/[\ud800-\udbff]/.test(this.unsent.slice(-1)));
  }
}

type Prose = Extract<Chunk, { kind: "text" | "thinking" }>;
type Held = { chunk: Chunk; block?: undefined } | { chunk: Prose; block: Block; until: number };

export class Tail {
  private readonly source: AsyncIterator<Chunk>;
  private readonly matcher: Matcher;
  private readonly held: Held[] = [];
  private block: Block | undefined;
  private reading: Promise<IteratorResult<Chunk>> | undefined;
  private failure: { error: unknown } | undefined;
  private hasGivenUp = false;
  private engineChunksInARow = 0;
  /** The first chunk that may end a thinking block of a run that is not over. It waits, and so does all behind it. */
  private barrier: Held | undefined;
  private nextIndex = 0;
  private usage: TurnUsage | null = null;

  constructor(source: AsyncIterator<Chunk>, matcher: Matcher) {
    this.source = source;
    this.matcher = matcher;
  }

  /** Gives the chunks that may be shown. After a cut, the request has been closed. */
  async *chunks(): AsyncGenerator<Chunk, Cut | undefined> {
    try {
      for (;;) {
        const read = await this.read();
        const cut = await this.take(read);
        yield* this.release(cut !== undefined);
        if (cut !== undefined) return this.describe(cut);
        if (this.failure !== undefined) throw this.failure.error;
        if (read !== TIMED_OUT && read.done) return undefined;
      }
    } finally {
      await this.source.return?.().catch(() => undefined);
    }
  }

  /** A request cannot be closed while a read waits, so nothing is read ahead. */
  private async read(): Promise<IteratorResult<Chunk> | typeof TIMED_OUT> {
    this.reading ??= this.source.next().catch((error: unknown) => {
      this.failure = { error };
      return { done: true, value: undefined };
    });
    const wait = this.nextDuty() - performance.now();
    const read = await (wait === Infinity ? this.reading : this.matcher.deadlines.within(wait, this.reading));
    if (read !== TIMED_OUT) this.reading = undefined;
    return read;
  }

  /** When something has to be asked or released even if no chunk comes. */
  private nextDuty(): number {
    const first = this.held[0];
    const block = this.block;
    const release = first?.block && first.block.shown.length < first.block.cleared ? first.until : Infinity;
    const ask = block?.isWatched && !block.isCall && block.sendable > 0 ? (block.askAt ?? 0) : Infinity;
    return Math.min(release, ask);
  }

  private async take(read: IteratorResult<Chunk> | typeof TIMED_OUT): Promise<StreamAnswer | undefined> {
    if (read === TIMED_OUT) return this.askIfDue(false);
    const chunk = read.done ? undefined : read.value;
    if (chunk?.kind === "stop") this.usage = chunk.usage;
    if (chunk === undefined || this.endsBlock(chunk)) {
      const cut = await this.endBlock();
      if (cut !== undefined) return cut;
    }
    if (chunk === undefined || !this.mayBeInRun(chunk)) this.barrier = undefined;
    if (chunk === undefined) return undefined;
    this.hold(chunk);
    return this.askIfDue(chunk.kind === "input");
  }

  private mayBeInRun(chunk: Chunk): boolean {
    if (chunk.kind !== "thinking") return chunk.kind === "engine";
    // If the barrier stands in the middle of this very block, it has ended nothing.
    return this.block === undefined || this.block.isBehindBarrier;
  }

  private endsBlock(chunk: Chunk): boolean {
    if (chunk.kind === "engine") return false;
    if (chunk.kind === "stop" || chunk.kind === "tool" || chunk.index !== this.block?.index) return true;
    // A request that is tried again counts its blocks anew.
    return chunk.kind !== (this.block.isCall ? "input" : this.block.source);
  }

  private async endBlock(): Promise<StreamAnswer | undefined> {
    const block = this.block;
    if (block === undefined) return undefined;
    const isOpen = block.isWatched && !block.isCall && block.cleared < block.sent + block.unsent.length;
    const cut = isOpen ? await this.ask(block, true) : undefined;
    if (cut !== undefined) return cut;
    block.isWatched = false;
    this.block = undefined;
    return undefined;
  }

  private hold(chunk: Chunk): void {
    const { cuts_prose, cuts_calls } = this.matcher.wants;
    if ("index" in chunk) this.nextIndex = Math.max(this.nextIndex, chunk.index + 1);
    this.engineChunksInARow = chunk.kind === "engine" ? this.engineChunksInARow + 1 : 0;
    if (chunk.kind === "text" || chunk.kind === "thinking") {
      this.block ??= new Block(chunk.index, chunk.kind, false, cuts_prose && !this.hasGivenUp);
      this.block.isBehindBarrier ||= this.barrier !== undefined;
      this.block.unsent += chunk.text;
      this.held.push({ chunk, block: this.block, until: performance.now() + HOLD_MS });
      return;
    }
    if (chunk.kind === "tool") this.block = new Block(chunk.index, chunk.name, true, cuts_calls && !this.hasGivenUp);
    if (chunk.kind === "input" && this.block?.isWatched && chunk.json !== "") {
      this.block.unsent += chunk.json;
      this.block.askAt ??= performance.now() + LONG_CALL.ms;
    }
    // Claude Code drops a call whose end it never sees, so arguments need not wait.
    const held = { chunk };
    this.held.push(held);
    const followsThinking = chunk.kind === "engine" && this.block?.source === "thinking";
    if (cuts_prose && (followsThinking || this.engineChunksInARow > PLAIN_ENGINE_CHUNKS)) this.barrier ??= held;
  }

  private async askIfDue(isInArguments: boolean): Promise<StreamAnswer | undefined> {
    const block = this.block;
    if (!block?.isWatched || performance.now() < (block.askAt ?? 0)) return undefined;
    if (block.isCall && (!isInArguments || block.sent + block.unsent.length < LONG_CALL.length)) return undefined;
    return block.sendable > 0 ? this.ask(block, false) : undefined;
  }

  /** Gives the answer if it is a cut. */
  private async ask(block: Block, isLast: boolean): Promise<StreamAnswer | undefined> {
    const text = isLast ? block.unsent : block.unsent.slice(0, block.sendable);
    const { source, isCall } = block;
    const answer = await this.matcher.ask({
      source,
      is_call: isCall,
      text,
      is_first: block.sent === 0,
      is_last: isLast,
    });
    block.unsent = block.unsent.slice(text.length);
    block.sent += text.length;
    block.askAt = performance.now() + ASK_EVERY_MS;
    this.hasGivenUp ||= answer === undefined;
    if (answer?.type === "clear" || answer?.type === "cut") block.cleared = block.sent - answer.withheld;
    else block.isWatched = false;
    return answer?.type === "cut" ? answer : undefined;
  }

  private *release(isInAHurry: boolean): Generator<Chunk> {
    for (let first = this.held[0]; first !== undefined; first = this.held[0]) {
      if (first === this.barrier && !this.hasGivenUp) return;
      if (first.block !== undefined) {
        const { chunk, block, until } = first;
        const room = block.isWatched ? block.cleared - block.shown.length : Infinity;
        const isEarly = block.isWatched && !isInAHurry && performance.now() < until;
        if (chunk.text !== "" && (isEarly || room <= 0)) return;
        block.shown += chunk.text.slice(0, room);
        if (room < chunk.text.length && chunk.text !== "") {
          first.chunk = { kind: chunk.kind, index: chunk.index, text: chunk.text.slice(room) };
          yield { ...chunk, text: chunk.text.slice(0, room) };
          return;
        }
      }
      this.held.shift();
      yield first.chunk;
    }
  }

  private describe(answer: StreamAnswer): Cut | undefined {
    if (answer.type !== "cut") return undefined;
    const shown = this.block?.source === "text" ? this.block.shown : "";
    return { ...answer, shown, soundLength: this.block?.cleared ?? 0, nextIndex: this.nextIndex, usage: this.usage };
  }
}
