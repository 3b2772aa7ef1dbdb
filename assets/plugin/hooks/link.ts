// The line to the companion: starts it, keeps events in order, and fails open.
//
// Every wait here has a deadline of its own. After one miss nothing is asked until the companion answers again, so
// a frozen one costs a single short pause.

import { TIMED_OUT } from "./deadlines.ts";
import { causeOf, type Host, run } from "./host.ts";
import { BINARY, BUILD, MODS_HOME } from "./installed.ts";
import type { Answer, Batch, HostEvent, Numbered, Push, Response } from "./protocol.ts";

const START_MS = 2000;
const REPLY_MS = 1000;
const PROBE_MS = 3000;
const ROUND_MS = 25_000;
const BACK_OFF_MS = [200, 1000, 3000, 10_000, 30_000];
/** A companion that has lived this long has earned a quick restart. */
const STEADY_MS = 30_000;
const OUTBOX_LIMIT = 200;
/** Claude Code limits a request to 4 MiB, and a character can take three bytes. */
const PART_LENGTH = 1_000_000;

const WITHIN_A_STEP = new Set<HostEvent["type"]>(["tool_call", "tool_done", "step_done"]);

type Ready = Extract<Push, { type: "ready" }>;

export type Owner = {
  hello: () => Promise<HostEvent>;
  onPush: (push: Push) => Promise<void>;
  onLost: () => void;
};

export class Link {
  private readonly host: Host;
  private readonly owner: Owner;
  private companion: Ready | undefined;
  private answering = false;
  /** Counts starts, so that the end of a companion that was replaced starts no other. */
  private generation = 0;
  private failures = 0;
  private startedAt = 0;
  private told = false;
  private closed = false;
  private number = 0;
  private sessionId: Promise<string> | undefined;
  /** Events that the companion has not confirmed. */
  private outbox: Numbered[] = [];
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
    void this.enqueue(event, () => this.flush(false));
  }

  /** Lets an event ride with the next one that is sent. */
  note(event: HostEvent): void {
    void this.enqueue(event, async () => undefined);
  }

  /** The companion's answer, or nothing if it has none in time. */
  async ask(event: HostEvent): Promise<Answer | undefined> {
    const response = await this.enqueue(event, async () => {
      const response = await this.flush(true);
      // Of the events that are asked about, only a turn's end still matters once its hook has gone on.
      if (event.type !== "turn_ended") this.outbox = this.outbox.filter((numbered) => numbered.event !== event);
      return response;
    });
    return response?.type === "pending" ? this.collect(response.ticket, response.within_ms) : response?.answer;
  }

  private enqueue(event: HostEvent, then: () => Promise<Response | undefined>): Promise<Response | undefined> {
    // `/clear` changes the id, but not in the middle of a step, and asking for it takes time.
    if (this.sessionId === undefined || !WITHIN_A_STEP.has(event.type)) this.sessionId = this.host.sessionId();
    const sessionId = this.sessionId;
    const step = async (): Promise<Response | undefined> => {
      this.outbox.push({ number: ++this.number, session_id: await sessionId, event });
      if (this.outbox.length > OUTBOX_LIMIT) this.outbox.shift();
      return then();
    };
    const done = this.queue.then(step).catch(() => undefined);
    this.queue = done;
    return done;
  }

  private async flush(asked: boolean): Promise<Response | undefined> {
    if (!this.answering || this.outbox.length === 0) return undefined;
    let events = `{"events":${JSON.stringify(this.outbox)}`;
    while (events.length > PART_LENGTH) {
      const splitsPair = /[\ud800-\udbff]/.test(events.charAt(PART_LENGTH - 1));
      const part = events.slice(0, PART_LENGTH - Number(splitsPair));
      if ((await this.post("part", part, REPLY_MS)) === undefined) return void this.recover();
      events = events.slice(part.length);
    }
    const askedUntil: Batch["asked_until"] = asked ? Date.now() + REPLY_MS : 0;
    const response = await this.post("events", `${events},"asked_until":${askedUntil}}`, REPLY_MS);
    if (response === undefined) {
      void this.recover();
      return undefined;
    }
    this.outbox = [];
    return response.ok ? (JSON.parse(response.text) as Response) : undefined;
  }

  private async collect(ticket: number, withinMs: number): Promise<Answer | undefined> {
    const deadline = Date.now() + withinMs;
    while (Date.now() < deadline) {
      const response = await this.post(`answers/${ticket}`, "", Math.min(ROUND_MS, deadline - Date.now()));
      if (response === undefined) break;
      if (response.status !== 504) return response.ok ? (JSON.parse(response.text) as Answer) : undefined;
    }
    void this.recover();
    return undefined;
  }

  private async post(route: string, body: string, ms: number): Promise<Awaited<ReturnType<Host["fetch"]>> | undefined> {
    if (this.companion === undefined) return undefined;
    const { socket: socketPath, token } = this.companion;
    const init = { method: "POST", body, socketPath, headers: { "x-bridge-token": token } };
    const request = this.host.fetch(`http://localhost/bridge/${route}`, init).catch(() => undefined);
    const response = await this.host.deadlines.within(ms, request);
    return response === TIMED_OUT ? undefined : response;
  }

  /** A busy machine can make a sound companion miss a deadline, so it gets one more chance. */
  private async recover(): Promise<void> {
    if (!this.answering) return;
    this.answering = false;
    const generation = this.generation;
    const probe = await this.post("events", '{"events":[]}', PROBE_MS);
    if (generation !== this.generation) return;
    if (probe === undefined) this.restart("it stopped answering", this.companion?.pid);
    else this.resume();
  }

  private resume(): void {
    this.answering = true;
    this.queue = this.queue.then(() => this.flush(false)).catch(() => undefined);
  }

  private restart(cause: string, frozenPid: number | undefined): void {
    if (this.closed) return;
    this.generation++;
    this.companion = undefined;
    this.answering = false;
    this.owner.onLost();
    if (Date.now() - this.startedAt > STEADY_MS) [this.failures, this.told] = [0, false];
    if (!this.told)
      this.host.tell(`the companion is down (${cause}). Claude Code goes on without it while it restarts.`);
    this.told = true;
    const pause = BACK_OFF_MS[Math.min(this.failures++, BACK_OFF_MS.length - 1)] ?? 0;
    this.host.after(pause, () => void this.start(frozenPid, () => undefined));
  }

  private async start(frozenPid: number | undefined, settled: () => void): Promise<void> {
    const generation = this.generation;
    const argv = [BINARY, "companion", "--bridge", BUILD];
    if (MODS_HOME !== null) argv.push("--home", MODS_HOME);
    if (frozenPid !== undefined) argv.push("--replaces", String(frozenPid));
    let [unread, complaint] = ["", ""];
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
    }
    if (generation === this.generation) this.restart(complaint.trim() || "it ended", undefined);
    settled();
  }

  private async onPush(push: Push, settled: () => void): Promise<void> {
    await this.owner.onPush(push).catch(() => undefined);
    if (push.type === "call") {
      void run(this.host, push.key, push.call, (result) => this.tell({ type: "done", ticket: push.ticket, result }));
    } else if (push.type === "ready") {
      const session_id = this.outbox[0]?.session_id ?? (await this.host.sessionId());
      this.outbox.unshift({ number: 0, session_id, event: await this.owner.hello() });
      this.companion = push;
      this.resume();
      settled();
    }
  }
}
