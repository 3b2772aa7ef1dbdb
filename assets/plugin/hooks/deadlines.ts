// Deadlines that share one timer. Setting a timer and cancelling it are each a trip to Claude Code's main thread, which
// a tool call would otherwise pay for.

import type { CoreEngineInterface as Engine } from "claude-code";

export const TIMED_OUT = Symbol("timed out");

type After = Engine["clock"]["after"];
type Wait = { until: number; miss: () => void };

export class Deadlines {
  private readonly after: After;
  private readonly waits = new Set<Wait>();
  private alarm: { at: number; timer: ReturnType<After> } | undefined;

  constructor(after: After) {
    this.after = after;
  }

  within<T>(ms: number, work: Promise<T>): Promise<T | typeof TIMED_OUT> {
    return new Promise((resolve, reject) => {
      const wait = { until: performance.now() + ms, miss: () => resolve(TIMED_OUT) };
      this.waits.add(wait);
      // A timer that is lost must not take every later deadline with it.
      if (this.alarm !== undefined && this.alarm.at < performance.now()) this.ring();
      this.ringBy(wait.until);
      work.then(resolve, reject).finally(() => this.waits.delete(wait));
    });
  }

  private ringBy(at: number): void {
    if (this.alarm !== undefined && this.alarm.at <= at) return;
    this.alarm?.timer.cancel();
    this.alarm = { at, timer: this.after(Math.max(Math.ceil(at - performance.now()), 0), () => this.ring()) };
  }

  private ring(): void {
    this.alarm = undefined;
    for (const wait of this.waits) {
      if (wait.until > performance.now()) this.ringBy(wait.until);
      else if (this.waits.delete(wait)) wait.miss();
    }
  }
}
