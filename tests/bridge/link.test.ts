// The link against a made-up host whose companion can die, stall or refuse. `tests/stories/link.rs` runs this with Bun.

import { expect, test } from "bun:test";
import { Deadlines } from "../../assets/plugin/hooks/deadlines.ts";
import { Link } from "../../assets/plugin/hooks/link.ts";
import { MOST_EVENTS } from "../../assets/plugin/hooks/outbox.ts";

class Companion {
  batches = [];
  died = Promise.withResolvers();
  ready = Promise.withResolvers();

  get events() {
    return this.batches.flat().map((numbered) => numbered.event);
  }
}

/** `intercept` may hold a request back, or answer in the companion's place. */
async function open(intercept = async () => undefined) {
  const companions = [];
  const after = (ms, then) => {
    const timer = setTimeout(then, ms);
    return { cancel: () => clearTimeout(timer) };
  };
  const host = {
    after,
    deadlines: new Deadlines(after),
    sessionId: async () => "s1",
    tell: () => undefined,
    async *spawn() {
      const companion = new Companion();
      const socket = String(companions.push(companion) - 1);
      if (socket !== "0") await companion.ready.promise;
      yield {
        stream: "stdout",
        text: `${JSON.stringify({ type: "ready", socket, token: "t", pid: 1, commands: [] })}\n`,
      };
      await companion.died.promise;
    },
    async fetch(_url, { body, socketPath }) {
      const { events } = JSON.parse(body);
      const reply = await intercept(events, Number(socketPath));
      if (reply !== undefined) return reply;
      companions[socketPath].batches.push(events);
      return { ok: true, status: 200, text: JSON.stringify({ type: "answer", answer: { deny: "a rule" } }) };
    },
  };
  const hello = async (successor) => ({ type: "hello", successor });
  const link = new Link(host, { hello, onPush: async () => undefined, onLost: () => undefined });
  await link.open();
  await link.ask({ type: "describe" });
  return { link, companions };
}

async function until(holds) {
  while (!holds()) await Bun.sleep(2);
}

const call = (id) => ({ type: "tool_call", call_id: id });
const control = (key) => ({ type: "control", key });

test("a successor is greeted first and alone, even if its predecessor's last reply comes late", async () => {
  const late = Promise.withResolvers();
  const { link, companions } = await open(async (events, companion) => {
    if (companion === 0 && events.some(({ event }) => event.call_id === "in flight")) await late.promise;
  });
  const inFlight = link.ask(call("in flight"));
  await Bun.sleep(0);
  companions[0].died.resolve();
  await until(() => companions.length === 2);
  companions[1].ready.resolve();
  await Bun.sleep(0);
  late.resolve();
  await inFlight;

  expect((await link.ask(call("next"))).deny).toBe("a rule");
  expect(companions[0].events[0]).toEqual({ type: "hello", successor: false });
  expect(companions[1].batches.map((batch) => batch.map(({ event }) => event.type))).toEqual([
    ["hello"],
    ["tool_call"],
  ]);
  expect(companions[1].events[0].successor).toBe(true);
});

test("a hello that fails is sent again before anything else", async () => {
  let failures = 1;
  const { link, companions } = await open(async () => {
    if (failures-- > 0) throw new Error("reset");
  });
  await until(() => companions[0].events.length > 0);
  await link.ask(call("a"));
  expect(companions[0].events[0].type).toBe("hello");
});

test("a refused event costs only itself, and is reported", async () => {
  const refusal = { ok: false, status: 400, text: JSON.stringify({ error: "bad request: no" }) };
  const { link, companions } = await open(async (events) =>
    events.some(({ event }) => event.key === "bad") ? refusal : undefined,
  );
  for (const key of ["a", "bad", "b", "c"]) link.note(control(key));
  expect((await link.ask(call("asked"))).deny).toBe("a rule");
  await until(() => companions[0].events.at(-1).type === "lost");

  const lost = { type: "lost", count: 1, cause: "the companion refused a `control` event: bad request: no" };
  expect(companions[0].events.slice(2)).toEqual([control("a"), control("b"), control("c"), call("asked"), lost]);
});

test("an event that ends each companion is given up, and costs only itself", async () => {
  const { link, companions } = await open(async (events, companion) => {
    if (!events.some(({ event }) => event.key === "deadly")) return;
    companions[companion].died.resolve();
    throw new Error("reset");
  });
  link.note(control("before"));
  link.note(control("deadly"));
  link.tell(control("after"));
  await until(() => {
    companions.at(-1).ready.resolve();
    return companions.at(-1).events.at(-1)?.type === "lost";
  });

  const heard = companions.flatMap((companion) => companion.events).filter((event) => event.type === "control");
  expect(heard).toEqual([control("before"), control("after")]);
  expect(companions.at(-1).events.at(-1).count).toBe(1);
}, 30_000);

test("noted events go out by themselves, and none is dropped while the companion answers", async () => {
  const { link, companions } = await open();
  for (let count = 0; count < 500; count++) link.note(control(String(count)));
  await until(() => companions[0].events.length === 502);
  expect(companions[0].events.at(-1)).toEqual(control("499"));
});

test("a long absence loses the least important events, and says how many", async () => {
  const { link, companions } = await open();
  companions[0].died.resolve();
  await until(() => companions.length === 2);
  link.tell(control("first"));
  for (let count = 0; count < MOST_EVENTS + 9; count++) link.note({ type: "step_done" });
  expect(await link.ask(call("unanswered"))).toBeUndefined();
  companions[1].ready.resolve();
  await until(() => companions[1].events.at(-1)?.type === "lost");

  expect(companions[1].events[1]).toEqual(control("first"));
  expect(companions[1].events.at(-1).count).toBe(11);
  expect(companions[1].events.some((event) => event.type === "tool_call")).toBe(false);
});
