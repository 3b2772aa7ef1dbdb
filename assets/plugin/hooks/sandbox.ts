// Runs the project's check inside Claude Code's sandbox, which only a plugin can reach.

import type { Host } from "./host.ts";
import type { CallResult } from "./protocol.ts";

/** Older versions take `sandbox: true`, and run the command outside it all the same. */
const FIRST_VERSION = [2, 1, 358];
const KEPT = 100_000;

let stopRunning: (() => void) | undefined;

function isRecent(version: string): boolean {
  const differences = version.split(".").map((part, index) => Number.parseInt(part, 10) - (FIRST_VERSION[index] ?? 0));
  return (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

export async function findSandbox(host: Host): Promise<CallResult> {
  const isWanted = await host.wantsSandbox();
  if (!isRecent(await host.version())) {
    const cause = `its sandbox is on, and a check can run in that only from Claude Code ${FIRST_VERSION.join(".")} on`;
    return isWanted ? { type: "failed", cause } : { type: "sandbox", is_on: false };
  }
  try {
    for await (const _ of host.spawn({ argv: ["true"], sandbox: true }));
    return { type: "sandbox", is_on: true };
  } catch (error) {
    if (isWanted) throw error;
    return { type: "sandbox", is_on: false };
  }
}

/** Output is passed on in few events, however fast it comes. */
export async function runInSandbox(host: Host, argv: string[], cwd: string): Promise<CallResult> {
  const child = host.spawn({ argv, cwd, sandbox: true });
  const pieces = child[Symbol.asyncIterator]();
  stopRunning = () => void pieces.return?.(undefined as never);
  let unsent = "";
  const send = (): void => {
    if (unsent !== "") host.announce({ type: "sandbox_output", text: unsent });
    unsent = "";
  };
  for (let piece = await pieces.next(); !piece.done; piece = await pieces.next()) {
    if (unsent === "") host.after(100, send);
    unsent = (unsent + piece.value.text).slice(-KEPT);
  }
  send();
  return { type: "exited", code: (await child.result).code };
}

export function stopInSandbox(): void {
  stopRunning?.();
  stopRunning = undefined;
}
