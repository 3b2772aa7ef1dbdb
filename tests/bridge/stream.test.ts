// The held tail and the way on after a cut, against a made-up response and companion.

import { expect, test } from "bun:test";
import { Cutter } from "../../assets/plugin/hooks/cut.ts";
import { Deadlines } from "../../assets/plugin/hooks/deadlines.ts";

const STEP = { turnId: "t", index: 0 };
const WANTS = { cuts_prose: true, cuts_calls: true };
const CLEAR = { type: "clear", withheld: 0 };
const STOP = { kind: "stop", stopReason: "end_turn", usage: { output_tokens: 9 } };
const text = (piece) => ({ kind: "text", index: 0, text: piece });

/** A function among `chunks` is waited for. */
function scene(chunks, answer, append = async () => ({})) {
  const seen = { asked: [], told: [], shown: [], isClosed: false };
  async function* respond() {
    try {
      for (const chunk of chunks) {
        if (typeof chunk === "function") await chunk(seen);
        else yield chunk;
      }
    } finally {
      seen.isClosed = true;
    }
  }
  const deadlines = new Deadlines((ms, then) => {
    const timer = setTimeout(then, ms);
    return { cancel: () => clearTimeout(timer) };
  });
  const link = {
    tell: (event) => seen.told.push(event),
    ask: async (piece) => {
      seen.asked.push(piece);
      return answer(seen.asked.map((asked) => asked.text).join(""), piece);
    },
  };
  const cutter = new Cutter({ deadlines, append }, link);
  const response = Object.assign(respond(), { result: Promise.resolve("the model's") });
  const play = async () => {
    const stream = cutter.watch(STEP, response, WANTS);
    for await (const chunk of stream) seen.shown.push(chunk);
    return stream.result;
  };
  return { seen, cutter, response, play };
}

const textOf = (chunks) => chunks.map((chunk) => chunk.text ?? "").join("");
const stallUntilShown = (wanted) => async (seen) => {
  while (textOf(seen.shown) !== wanted) await Bun.sleep(5);
};
const cutAtBad = (all) =>
  all.includes("bad") ? { type: "cut", withheld: all.length - all.indexOf("bad"), note: "No.", file: "r.md" } : CLEAR;

test("with no rule that cuts, the response itself is handed on", () => {
  const { cutter, response } = scene([], () => CLEAR);
  expect(cutter.watch(STEP, response, { cuts_prose: false, cuts_calls: false })).toBe(response);
});

test("text is released in a stall, except for a match that is not settled", async () => {
  const chunks = [
    text("a "),
    text("foo"),
    stallUntilShown("a "),
    text("d, foo"),
    stallUntilShown("a food, "),
    text("d"),
  ];
  const { seen, play } = scene([...chunks, STOP], (all) => ({ type: "clear", withheld: all.endsWith("foo") ? 3 : 0 }));
  expect(await play()).toBe("the model's");
  expect([textOf(seen.shown), seen.shown.at(-1)]).toEqual(["a food, food", STOP]);
});

test("without an answer every chunk passes in order, and nothing more is asked", async () => {
  const chunks = [{ kind: "engine", ref: 1 }, text("a"), text("b"), { ...text("c"), index: 1 }, STOP];
  const { seen, play } = scene(chunks, () => undefined);
  await play();
  expect([seen.shown, seen.asked.length]).toEqual([chunks, 1]);
});

test("a response that fails gives up what was held, and then its error", async () => {
  const { seen, play } = scene([text("a"), text("b"), () => Promise.reject(new Error("reset"))], () => CLEAR);
  await expect(play()).rejects.toThrow("reset");
  expect(textOf(seen.shown)).toBe("ab");
});

test("half of a surrogate pair is never sent alone", async () => {
  const { seen, play } = scene([text("a\ud83d"), stallUntilShown("a"), text("\ude00"), STOP], () => CLEAR);
  await play();
  expect([seen.asked.map((piece) => piece.text), textOf(seen.shown)]).toEqual([["a", "😀"], "a😀"]);
});

test("a burst shares its requests, and each character is sent once", async () => {
  const { seen, play } = scene([...Array(5000).fill(text("ab")), STOP], () => CLEAR);
  await play();
  expect([textOf(seen.asked).length, textOf(seen.shown).length]).toEqual([10_000, 10_000]);
  expect(seen.asked.length).toBeLessThan(2500);
});

test("a cut closes the response, and the start of a slow match is taken off its row", async () => {
  const never = () => new Promise(() => undefined);
  const { seen, cutter, play } = scene([text("so ba"), stallUntilShown("so ba"), text("d!"), never], cutAtBad);
  expect((await play()).answer).toBe("so ");
  expect([seen.isClosed, ...seen.shown.map((chunk) => chunk.kind)]).toEqual([true, "text", "tool", "input", "stop"]);
  const row = { message: { content: [{ type: "text", text: "so ba" }] } };
  expect(cutter.withoutMatch(row).message.content[0].text).toBe("so ");
  expect(cutter.withoutMatch({ ...row, agentId: "other" }).message).toBe(row.message);
});

test("the first thought of a run is shown as it comes, and its end waits for the rest of the run", async () => {
  const engine = (ref) => ({ kind: "engine", ref });
  const thought = (index, piece) => ({ kind: "thinking", index, text: piece });
  const start = [engine(1), engine(2), thought(0, "hm"), stallUntilShown("hm"), engine(3), engine(4), engine(5)];
  const cut = scene([...start, thought(1, "so bad"), STOP], cutAtBad);
  await cut.play();
  expect(cut.seen.shown.map((chunk) => chunk.ref ?? chunk.kind)).toEqual([1, 2, "thinking", "tool", "input", "stop"]);

  const whole = [...start, thought(1, "so good"), engine(6), STOP];
  const sound = scene(whole, () => CLEAR);
  await sound.play();
  expect(sound.seen.shown).toEqual(whole.filter((chunk) => typeof chunk !== "function"));
});

test("if the note is refused, the made-up call carries the rule", async () => {
  const { seen, cutter, play } = scene([text("bad"), STOP], cutAtBad, async () => ({ deny: "a policy" }));
  await play();
  expect(await cutter.answer(undefined, "toolu_real")).toBeUndefined();
  expect((await cutter.answer(undefined, seen.told[0].call_id)).context).toEqual(["No."]);
});

test("the companion hears of a turn that did not go on, or went on without the rule", async () => {
  const ends = {
    answered: ({ cutter }) => cutter.turnEnded(undefined, "answer"),
    interrupted: ({ cutter }) => cutter.turnEnded(undefined, "aborted"),
    untold: ({ cutter }) => cutter.stepBegan(undefined),
  };
  const failed = [];
  for (const [name, end] of Object.entries(ends)) {
    const played = scene([text("bad"), STOP], cutAtBad, () => Promise.reject(new Error("refused")));
    await played.play();
    end(played);
    if (played.seen.told.at(-1).type === "cut_failed") failed.push(name);
  }
  expect(failed).toEqual(["answered", "untold"]);
});
