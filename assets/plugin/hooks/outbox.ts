// The events that no companion has confirmed yet, and the count of those that had to be given up.

import type { HostEvent, Numbered } from "./protocol.ts";

/** Hours of a busy session without a companion. */
export const MOST_EVENTS = 10_000;
const MOST_CHARACTERS = 64_000_000;
/** These only refine what other events say, so they are the first to go. */
const MINOR = new Set<HostEvent["type"]>(["measured", "step_done", "tool_done"]);

/** `misses` counts the requests that carried it and got no reply. */
export type Letter = { number: number; sessionId: string; type: HostEvent["type"]; json: string; misses: number };

export class Outbox {
  private letters: Letter[] = [];
  private lastNumber = 0;
  private characters = 0;
  private readonly losses = new Map<string, number>();

  get waiting(): readonly Letter[] {
    return this.letters;
  }

  add(sessionId: string, event: HostEvent): Letter {
    const numbered: Numbered = { number: ++this.lastNumber, session_id: sessionId, event };
    const letter = { number: numbered.number, sessionId, type: event.type, json: JSON.stringify(numbered), misses: 0 };
    this.letters.push(letter);
    this.characters += letter.json.length;
    while (this.letters.length > MOST_EVENTS || (this.characters > MOST_CHARACTERS && this.letters.length > 1)) {
      const victim = this.letters.find((waiting) => MINOR.has(waiting.type)) ?? this.letters[0];
      if (victim !== undefined) this.lose(victim, "the companion was away for too long");
    }
    return letter;
  }

  remove(gone: readonly Letter[]): void {
    const numbers = new Set(gone.map((letter) => letter.number));
    const kept: Letter[] = [];
    for (const letter of this.letters) {
      if (numbers.has(letter.number)) this.characters -= letter.json.length;
      else kept.push(letter);
    }
    this.letters = kept;
  }

  lose(letter: Letter, cause: string): void {
    this.remove([letter]);
    // The report of a loss that is itself refused must not start a chain of reports.
    if (letter.type !== "lost") this.losses.set(cause, (this.losses.get(cause) ?? 0) + 1);
  }

  /** Turns the losses so far into events. False if there were none. */
  reportLosses(sessionId: string): boolean {
    const losses = [...this.losses];
    this.losses.clear();
    for (const [cause, count] of losses) this.add(sessionId, { type: "lost", count, cause });
    return losses.length > 0;
  }
}
