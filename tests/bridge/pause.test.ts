// A hold against a made-up companion, for waits that are too long for a story.

import { expect, test } from "bun:test";
import { Deadlines } from "../../assets/plugin/hooks/deadlines.ts";
import { Pauses } from "../../assets/plugin/hooks/pause.ts";

test("a hook that has used up its own time hands the wait on to a new step, and sends no request", async () => {
  const budget = { remainingMs: 10_000 };
  const link = {
    ask: async () => {
      budget.remainingMs -= 100;
      return { ask_again: true, stop: null };
    },
  };
  const pauses = new Pauses({ deadlines: new Deadlines(() => ({ cancel() {} })) }, link);
  pauses.hear({ type: "draw", surfaces: { holds_steps: true } });
  const waiting = pauses.wait({ turnId: "t", index: 3 }, "m", { signal: new AbortController().signal, budget });
  const madeUp = await Array.fromAsync((await waiting.next()).value);
  expect(madeUp.map((chunk) => chunk.kind)).toEqual(["text", "tool", "input", "stop"]);
  expect(budget.remainingMs).toBeGreaterThan(1000);
});
