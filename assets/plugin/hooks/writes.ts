// Brackets each call that may write, so that the companion can look at the files before it and after it.

import type { Link } from "./link.ts";
import type { WritingRequest, Written } from "./protocol.ts";

const EDIT_TOOLS = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
const SHELL_TOOLS = ["Bash", "PowerShell"];
/** How Claude Code tells the model that the person said no. */
const REFUSAL = /^The user doesn't want to proceed/;

type Input = { file_path?: unknown; notebook_path?: unknown; command?: unknown };
type Result = { deny?: string; isError?: true; isReadOnly?: boolean; result?: unknown; text?: string };
type Open = { agent_id?: string; looked: Promise<boolean>; wasAwaited: boolean; asksPerson?: true; ran_ms?: number };

export class Writes {
  private readonly link: Link;
  private readonly open = new Map<string, Open>();

  constructor(link: Link) {
    this.link = link;
  }

  static isShell(tool: string): boolean {
    return SHELL_TOOLS.includes(tool);
  }

  /** Of the tools that the bridge does not wrap, only those of MCP servers can reach the files. An eval cell's calls come one by one. */
  static mayWrite(tool: string): boolean {
    return EDIT_TOOLS.includes(tool) || Writes.isShell(tool) || /^mcp__(?!mods-tui)/.test(tool);
  }

  /** An edit goes on at once: its file is read while Claude Code prepares it, and `checked` waits for that. */
  async begin(
    call: Pick<WritingRequest, "call_id" | "agent_id">,
    tool: string,
    input: Input,
    folder: () => Promise<string>,
  ): Promise<void> {
    const path = EDIT_TOOLS.includes(tool) ? String(input.file_path ?? input.notebook_path) : undefined;
    const command = Writes.isShell(tool) ? String(input.command) : undefined;
    const look = async (): Promise<boolean> => {
      const cwd = path?.startsWith("/") ? undefined : await folder();
      const event = { type: "writing" as const, ...call, cwd, path, command, overwrites: tool === "Write" };
      return (await this.link.ask(event)) !== undefined;
    };
    const open: Open = { agent_id: call.agent_id, looked: look().catch(() => false), wasAwaited: false };
    this.open.set(call.call_id, open);
    if (path === undefined) open.wasAwaited = await open.looked;
  }

  async checked(callId: string, asksPerson: boolean): Promise<void> {
    const open = this.open.get(callId);
    if (open === undefined) return;
    if (asksPerson) open.asksPerson = true;
    open.wasAwaited = await open.looked;
  }

  /** How long it ran, without its permission prompt. Managed settings keep this from us. */
  timed(callId: string, ms: number | undefined): void {
    const open = this.open.get(callId);
    if (open?.asksPerson) open.ran_ms = ms;
  }

  async end(call_id: string, result: Result): Promise<void> {
    const open = this.open.get(call_id);
    if (open === undefined) return;
    this.open.delete(call_id);
    await open.looked;
    const detail = result.result as { backgroundTaskId?: string; originalFile?: string | null } | undefined;
    const written: Written = {
      call_id,
      agent_id: open.agent_id,
      was_awaited: open.wasAwaited,
      denied: result.deny !== undefined || (!!result.isError && REFUSAL.test(result.text ?? "")),
      failed: !!result.isError,
      only_read: !!result.isReadOnly,
      ran_ms: open.ran_ms,
      task_id: detail?.backgroundTaskId,
      original: (open.asksPerson && detail?.originalFile) || undefined,
    };
    this.link.tell({ type: "written", ...written });
  }

  /** A text that may report the end of background tasks. */
  hear(text: string): void {
    for (const [, task_id, status] of text.matchAll(/<task-id>(.*?)<\/task-id>[\s\S]*?<status>(.*?)<\/status>/g)) {
      if (task_id !== undefined) this.ended(task_id, status !== "completed" && status !== "failed");
    }
  }

  ended(task_id: string, was_stopped: boolean): void {
    this.link.tell({ type: "task_ended", task_id, was_stopped });
  }
}
