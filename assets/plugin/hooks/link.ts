// The line to the companion: starts it, greets it, keeps events in order, and fails open.
//
// Every wait here has a deadline of its own. After one miss nothing is asked until the companion answers again, so
// a frozen one costs a single short pause.

import { TIMED_OUT } from "./deadlines.ts";
import { causeOf, type Host, run } from "./host.ts";
import { BINARIES, BUILD, MODS_HOME } from "./installed.ts";
import { type Letter, Outbox } from "./outbox.ts";
import type { Answer, AnswerTo, Batch, HostEvent, Numbered, Push, Refusal, Response } from "./protocol.ts";

const START_MS = 2000;
const REPLY_MS = 1000;
const PROBE_MS = 3000;
const ROUND_MS = 25_000;
const BACK_OFF_MS = [200, 1000, 3000, 10_000, 30_000];
/** A companion that has lived this long has earned a quick restart. */
const STEADY_MS = 30_000;
/** Noted events are sent by themselves once there are this many. */
const MOST_NOTED = 50;
/** Claude Code limits a request to 4 MiB, and a character can take three bytes. */
const PART_LENGTH = 1_000_000;
/** An event that has gone unanswered this often may be what ends the companions. It gets one more try, alone. */
const SUSPECT_AFTER = 2;

const WITHIN_A_STEP = new Set<HostEvent["type"]>(["tool_call", "tool_done", "step_done", "stream", "stream_cut"]);

type Reply = Awaited<ReturnType<Host["fetch"]>>;
type Companion = Extract<Push, { type: "ready" }> & { isGreeted: boolean };

export type Owner = {
  /** Asked anew for each attempt, so that it is never out of date. */
  hello: (isSuccessor: boolean) => Promise<HostEvent>;
  onPush: (push: Push) => Promise<void>;
  onLost: () => void;
};

export class Link {
  private readonly host: Host;
  private readonly owner: Owner;
  private readonly outbox = new Outbox();
  private companion: Companion | undefined;
  private answering = false;
  /** Counts starts, so that the end of a companion that was replaced starts no other. */
  private generation = 0;
  private hasGreetedAny = false;
  private failures = 0;
  private startedAt = 0;
  private told = false;
  /** The last event that the person has been told no rule has seen. */
  private toldUpTo = 0;
  private closed = false;
  private sessionId: Promise<string> | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(host: Host, owner: Owner) {
    this.host = host;
    this.owner = owner;
  }

  /** Waits briefly for the companion: under `-p` the first prompt would else beat it. */
  async open(): Promise<void> {
    await this.host.deadlines.within(START_MS, new Promise<void>((settled) => void this.start(undefined, settled)));
  }

  /** Claude Code is about to end the companion, which is then no fault. */
  close(): void {
    this.closed = true;
  }

  /** Sends an event without waiting. */
  tell(event: HostEvent): void {
    void this.enqueue(event, () => this.flush(undefined));
  }

  /** Lets an event ride with the next one that is sent. */
  note(event: HostEvent): void {
    void this.enqueue(event, async () =>
      this.outbox.waiting.length >= MOST_NOTED ? this.flush(undefined) : undefined,
    );
  }

  /** The companion's answer, or nothing if it has none in time. */
  async ask<E extends HostEvent>(event: E): Promise<AnswerTo<E> | undefined> {
    const response = await this.enqueue(event, async (letter) => {
      const response = await this.flush(letter);
      // Of the events that are asked about, only these still matter once their hook has gone on.
      if (event.type !== "turn_ended" && event.type !== "done") this.outbox.remove([letter]);
      return response;
    });
    const answer = response?.type === "pending" ? this.collect(response.ticket, response.within_ms) : response?.answer;
    // The companion picks the answer's type from the table that `AnswerTo` is generated from.
    return (await answer) as AnswerTo<E> | undefined;
  }

  /** Waits briefly for a companion to take what no rule has seen. If none does, the person hears of it from here. */
  async handOverMissed(): Promise<void> {
    await this.queue;
    const missed = (): Letter[] =>
      this.outbox.waiting.filter((it) => it.type === "missed" && it.number > this.toldUpTo);
    const deadline = Date.now() + START_MS;
    // After a few failures a companion is not expected soon.
    while (missed().length > 0 && Date.now() < deadline && this.failures <= 2) {
      await new Promise<void>((resolve) => this.host.after(50, resolve));
    }
    const left = missed();
    if (left.length === 0) return;
    this.toldUpTo = left.at(-1)?.number ?? 0;
    this.host.tell(
      `the companion is away, so no rule has checked ${left.length} of the model's calls and replies yet.`,
    );
  }

  private enqueue(
    event: HostEvent,
    then: (letter: Letter) => Promise<Response | undefined>,
  ): Promise<Response | undefined> {
    // `/clear` changes the id, but not in the middle of a step, and asking for it takes time.
    if (this.sessionId === undefined || !WITHIN_A_STEP.has(event.type)) this.sessionId = this.host.sessionId();
    const sessionId = this.sessionId;
    const done = this.queue.then(async () => then(this.outbox.add(await sessionId, event))).catch(() => undefined);
    this.queue = done;
    return done;
  }

  /** Sends all that waits, and gives the response to `asked`. */
  private async flush(asked: Letter | undefined): Promise<Response | undefined> {
    const companion = this.companion;
    if (!this.answering || companion === undefined) return undefined;
    if (!companion.isGreeted && !(await this.greet(companion))) return undefined;
    const last = this.outbox.waiting.at(-1);
    if (last === undefined) return undefined;
    for (const suspect of this.outbox.waiting.filter((letter) => letter.misses >= SUSPECT_AFTER)) {
      await this.deliver(companion, [suspect], undefined);
    }
    const response = await this.deliver(companion, [...this.outbox.waiting], asked);
    if (this.answering && this.outbox.reportLosses(last.sessionId)) this.resume();
    return response;
  }

  /** A request of its own, so that the companion has its rules before it is asked anything. */
  private async greet(companion: Companion): Promise<boolean> {
    const sessionId = this.outbox.waiting[0]?.sessionId ?? (await this.host.sessionId());
    const hello: Numbered = { number: 0, session_id: sessionId, event: await this.owner.hello(this.hasGreetedAny) };
    const reply = await this.send(companion, [JSON.stringify(hello)], false);
    if (reply?.ok === false) this.restart(`it refused the bridge: ${causeIn(reply)}`, companion.pid);
    companion.isGreeted = reply?.ok === true;
    this.hasGreetedAny ||= companion.isGreeted;
    return companion.isGreeted;
  }

  /** A batch that is refused is halved, until only the bad events are left to give up. */
  private async deliver(
    companion: Companion,
    letters: Letter[],
    asked: Letter | undefined,
  ): Promise<Response | undefined> {
    const last = letters.at(-1);
    if (last === undefined || !this.answering || companion !== this.companion) return undefined;
    const events = letters.map((letter) => letter.json);
    const reply = await this.send(companion, events, last === asked);
    if (reply === undefined) {
      for (const letter of letters) letter.misses++;
      if (last.misses > SUSPECT_AFTER) this.outbox.lose(last, `no companion got past a \`${last.type}\` event`);
      return undefined;
    }
    if (reply.ok) {
      this.outbox.remove(letters);
      return JSON.parse(reply.text) as Response;
    }
    if (letters.length === 1) {
      this.outbox.lose(last, `the companion refused a \`${last.type}\` event: ${causeIn(reply)}`);
      return undefined;
    }
    const half = Math.floor(letters.length / 2);
    await this.deliver(companion, letters.slice(0, half), asked);
    return this.deliver(companion, letters.slice(half), asked);
  }

  private async send(companion: Companion, events: string[], isAsked: boolean): Promise<Reply | undefined> {
    let unsent = `{"events":[${events.join(",")}]`;
    // The companion reads the parts only once it has them all.
    const replyMs = REPLY_MS * Math.ceil(unsent.length / (2 * PART_LENGTH));
    while (unsent.length > PART_LENGTH) {
      const splitsPair = /[\ud800-\udbff]/.test(unsent.charAt(PART_LENGTH - 1));
      const part = unsent.slice(0, PART_LENGTH - Number(splitsPair));
      if ((await this.post(companion, "part", part, REPLY_MS)) === undefined) return void this.recover(companion);
      unsent = unsent.slice(part.length);
    }
    const askedUntil: Batch["asked_until"] = isAsked ? Date.now() + replyMs : 0;
    const reply = await this.post(companion, "events", `${unsent},"asked_until":${askedUntil}}`, replyMs);
    if (reply === undefined) void this.recover(companion);
    return reply;
  }

  private async collect(ticket: number, withinMs: number): Promise<Answer | undefined> {
    const companion = this.companion;
    if (companion === undefined) return undefined;
    const deadline = Date.now() + withinMs;
    while (Date.now() < deadline) {
      const reply = await this.post(companion, `answers/${ticket}`, "", Math.min(ROUND_MS, deadline - Date.now()));
      if (reply === undefined) break;
      if (reply.status !== 504) return reply.ok ? (JSON.parse(reply.text) as Answer) : undefined;
    }
    void this.recover(companion);
    return undefined;
  }

  private async post(companion: Companion, route: string, body: string, ms: number): Promise<Reply | undefined> {
    const init = { method: "POST", body, socketPath: companion.socket, headers: { "x-bridge-token": companion.token } };
    const request = this.host.fetch(`http://localhost/bridge/${route}`, init).catch(() => undefined);
    const reply = await this.host.deadlines.within(ms, request);
    return reply === TIMED_OUT ? undefined : reply;
  }

  /** A busy machine can make a sound companion miss a deadline, so it gets one more chance. */
  private async recover(companion: Companion): Promise<void> {
    if (!this.answering || companion !== this.companion) return;
    this.answering = false;
    const probe = await this.post(companion, "events", '{"events":[]}', PROBE_MS);
    if (companion !== this.companion) return;
    if (probe === undefined) this.restart("it stopped answering", companion.pid);
    else this.resume();
  }

  private resume(): void {
    this.answering = true;
    this.queue = this.queue.then(() => this.flush(undefined)).catch(() => undefined);
  }

  private restart(cause: string, frozenPid: number | undefined): void {
    if (this.closed) return;
    this.generation++;
    this.companion = undefined;
    this.answering = false;
    this.owner.onLost();
    if (Date.now() - this.startedAt > STEADY_MS) {
      this.failures = 0;
      this.told = false;
    }
    if (!this.told)
      this.host.tell(`the companion is down (${cause}). Claude Code goes on without it while it restarts.`);
    this.told = true;
    const pause = BACK_OFF_MS[Math.min(this.failures++, BACK_OFF_MS.length - 1)] ?? 0;
    this.host.after(pause, () => void this.start(frozenPid, () => undefined));
  }

  /** `place` says which of the places where the program may be is tried. */
  private async start(frozenPid: number | undefined, settled: () => void, place = 0): Promise<void> {
    const generation = this.generation;
    // A companion updates a bridge that is not of its own build.
    const argv = [BINARIES[place] ?? "", "companion", "--bridge", place === 0 ? BUILD : "moved"];
    if (MODS_HOME !== null) argv.push("--home", MODS_HOME);
    if (frozenPid !== undefined) argv.push("--replaces", String(frozenPid));
    let unread = "";
    let complaint = "";
    try {
      this.startedAt = Date.now();
      for await (const piece of this.host.spawn({ argv })) {
        if (piece.stream === "stderr") complaint = (complaint + piece.text).slice(-300);
        if (piece.stream === "stderr" || generation !== this.generation) continue;
        const lines = (unread + piece.text).split("\n");
        unread = lines.pop() ?? "";
        for (const line of lines) await this.onPush(JSON.parse(line) as Push, settled);
      }
    } catch (error) {
      complaint = causeOf(error);
      if (/ENOENT|not found/i.test(complaint)) {
        if (place + 1 < BINARIES.length) return this.start(frozenPid, settled, place + 1);
        complaint = `${BINARIES[0]} is gone; run \`claude-mods-tui install\` from its new place`;
      }
    }
    if (generation === this.generation) this.restart(complaint.trim() || "it ended", undefined);
    settled();
  }

  private async onPush(push: Push, settled: () => void): Promise<void> {
    await this.owner.onPush(push).catch(() => undefined);
    if (push.type === "call") {
      void run(this.host, push.key, push.call, (result) => this.tell({ type: "done", ticket: push.ticket, result }));
    } else if (push.type === "ready") {
      this.companion = { ...push, isGreeted: false };
      this.resume();
      settled();
    }
  }
}

function causeIn(reply: Reply): string {
  try {
    return (JSON.parse(reply.text) as Refusal).error.slice(0, 200);
  } catch {
    return `status ${reply.status}`;
  }
}
