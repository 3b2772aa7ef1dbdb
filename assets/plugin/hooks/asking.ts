// Puts the model's questions and plans to the panel while Claude Code's own dialog shows them. The first answer wins.

import type { Host } from "./host.ts";
import type { Link } from "./link.ts";
import type { AnswerTo, HostEvent, QuestionRequest } from "./protocol.ts";

/** A companion that is lost is given this long to come back. After that the dialog alone decides. */
const RETRY_MS = [500, 1000, 1500, 3000];

type Call = { tool: string; agent_id: string | undefined };

export class Dialogs {
  private readonly link: Link;
  private readonly after: Host["after"];
  private readonly open = new Set<Call>();

  constructor(link: Link, after: Host["after"]) {
    this.link = link;
    this.after = after;
  }

  static belongTo(tool: string): boolean {
    return tool === "AskUserQuestion" || tool === "ExitPlanMode";
  }

  /** Runs a call that opens a dialog. A question ends early if the panel answers it. */
  async during<R>(tool: string, request: QuestionRequest, run: () => Promise<R>): Promise<R> {
    const call = { tool, agent_id: request.agent_id };
    this.open.add(call);
    try {
      const dialog = run();
      return await (tool === "AskUserQuestion" ? Promise.race([dialog, this.answer(call, request, dialog)]) : dialog);
    } finally {
      this.open.delete(call);
    }
  }

  /** The panel's answer to a permission prompt. That for a plan is asked of the next companion too. */
  async permission(request: Extract<HostEvent, { type: "permission" }>): Promise<AnswerTo<typeof request> | undefined> {
    const call = [...this.open].find((open) => open.tool === request.tool && open.agent_id === request.agent_id);
    return call === undefined ? this.link.ask(request) : this.askWhileOpen(call, request);
  }

  private async answer<R>(call: Call, request: QuestionRequest, dialog: Promise<R>): Promise<R> {
    const answers = (await this.askWhileOpen(call, { type: "question", ...request }).catch(() => undefined))?.answers;
    if (!answers) return dialog;
    const { questions } = request.input as { questions: unknown };
    return { result: { questions, answers } } as R;
  }

  private async askWhileOpen<E extends HostEvent>(call: Call, event: E): Promise<AnswerTo<E> | undefined> {
    let answer = await this.link.ask(event);
    for (const pause of RETRY_MS) {
      if (answer !== undefined) break;
      await new Promise<void>((resolve) => this.after(pause, resolve));
      if (!this.open.has(call)) break;
      answer = await this.link.ask(event);
    }
    return answer;
  }
}
