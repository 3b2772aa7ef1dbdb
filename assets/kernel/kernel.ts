// The eval kernel: runs cells in one global scope, and turns their host calls into messages to the companion.
//
// Commands come as JSON lines on stdin. Ours go to stdout behind a mark; all else that is printed is a cell's output.

import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { runInThisContext } from "node:vm";

type Command = { type: "run"; code: string } | { type: "result"; id: number; value: unknown; error: string | null };
type Waiter = { resolve: (value: unknown) => void; reject: (error: Error) => void };
type AgentOptions = { description?: string; type?: string; model?: string; effort?: string; schema?: object };
type CompletionOptions = { model?: string; system?: string; maxTokens?: number; schema?: object };

const MARK = `\u0000${process.argv[2]}`;
const SHOWN_LENGTH = 60_000;
const waiters = new Map<number, Waiter>();
const scope = globalThis as Record<string, unknown>;
// In this mode Bun's parser hoists top-level declarations and imports, and returns a trailing expression.
const transpiler = new Bun.Transpiler({ loader: "ts", target: "bun", replMode: true });
let lastId = 0;

function send(message: object): void {
  let bytes = Buffer.from(`${MARK}${JSON.stringify(message)}\n`);
  while (bytes.length > 0) {
    try {
      bytes = bytes.subarray(writeSync(1, bytes));
    } catch (error) {
      if ((error as { code?: string }).code !== "EAGAIN") throw error;
    }
  }
}

function call(request: object): Promise<unknown> {
  return new Promise((resolve, reject) => {
    send({ type: "call", id: ++lastId, request });
    waiters.set(lastId, { resolve, reject });
  });
}

Object.assign(scope, {
  require: createRequire(`${process.cwd()}/`),
  tool: new Proxy({}, { get: (_, name) => (input?: object) => call({ op: "tool", tool: name, input: input ?? {} }) }),
  completion: (prompt: string, options?: CompletionOptions) => call({ ...options, op: "completion", prompt }),
  agent: (prompt: string, options?: AgentOptions) => call({ ...options, op: "agent", prompt }),
  judge: (state: unknown, questions: unknown) => call({ op: "judge", state, questions }),
});
const builtIn = new Set(Object.getOwnPropertyNames(scope));

function variables(): [string, string][] {
  const names = Object.getOwnPropertyNames(scope).filter((name) => !builtIn.has(name) && !name.startsWith("import_"));
  const brief = (value: unknown): string =>
    Array.isArray(value) && value.length > 20
      ? `Array(${value.length})`
      : Bun.inspect(value, { depth: 1, compact: true });
  return names.slice(0, 200).map((name) => [name, brief(scope[name]).slice(0, 200)]);
}

function describe(error: unknown): string {
  const { name, message, errors, position } = Object(error) as Error & {
    errors?: unknown[];
    position?: { line: number };
  };
  if (errors?.length) return errors.map(describe).join("\n");
  if (position && name === "BuildMessage") return `SyntaxError: ${message} (line ${position.line})`;
  return message === undefined ? `Uncaught ${Bun.inspect(error)}` : `${name}: ${message}`;
}

async function run(code: string): Promise<void> {
  let [value, error]: (string | undefined)[] = [];
  try {
    const load = (name: string): Promise<never> => import(Bun.resolveSync(name, process.cwd())) as Promise<never>;
    const outcome = await runInThisContext(transpiler.transformSync(code), { importModuleDynamically: load });
    const result: unknown = await outcome?.value;
    if (result !== undefined)
      value = (typeof result === "string" ? result : Bun.inspect(result)).slice(0, SHOWN_LENGTH);
  } catch (thrown) {
    error = describe(thrown).slice(0, SHOWN_LENGTH);
  }
  send({ type: "done", value, error, variables: variables() });
}

// What a cell left running must not take the variables down with it.
for (const event of ["uncaughtException", "unhandledRejection"]) {
  process.on(event, (error) => console.error(describe(error)));
}

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line) as Command;
  if (command.type === "run") {
    void run(command.code);
  } else {
    const waiter = waiters.get(command.id);
    waiters.delete(command.id);
    if (command.error === null) waiter?.resolve(command.value);
    else waiter?.reject(new Error(command.error));
  }
}
process.exit(0);
